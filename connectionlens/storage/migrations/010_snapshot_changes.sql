-- A bounded log of changes, from which a query patches a cached snapshot instead of rebuilding it.
-- Triggers write it, so no stage can forget to. Deleting all rows is always safe: it forces a rebuild.
CREATE TABLE snapshot_change (
    -- The number of revisions since the log was last emptied.
    generation bigint NOT NULL,
    -- See connectionlens.storage.snapshot_changes.ChangeKind.
    kind text NOT NULL,
    id bigint,
    name_key bigint,
    revision uuid
);
CREATE INDEX ON snapshot_change (generation);

-- The trigger's argument is a query for (kind, id, name_key) over its transition tables.
CREATE FUNCTION log_snapshot_changes() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    logged_count bigint;
BEGIN
    -- Without a logged revision, no snapshot can be patched.
    IF EXISTS (SELECT FROM snapshot_change) THEN
        EXECUTE format('INSERT INTO snapshot_change SELECT (SELECT max(generation) FROM snapshot_change), *
                        FROM (%s) changes LIMIT 20000', TG_ARGV[0]);
        GET DIAGNOSTICS logged_count = ROW_COUNT;
        IF logged_count = 20000 THEN
            DELETE FROM snapshot_change;
        END IF;
    END IF;
    RETURN NULL;
END $$;

CREATE FUNCTION log_snapshot_revision() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    IF EXISTS (SELECT FROM snapshot_change OFFSET 100000) THEN
        DELETE FROM snapshot_change;
    END IF;
    INSERT INTO snapshot_change (generation, kind, revision)
    SELECT coalesce(max(generation), 0) + 1, 'revision', NEW.revision FROM snapshot_change;
    RETURN NULL;
END $$;

CREATE TRIGGER log_revision AFTER UPDATE OF revision ON graph_state
FOR EACH ROW EXECUTE FUNCTION log_snapshot_revision();

CREATE TRIGGER log_insert AFTER INSERT ON pending_stage REFERENCING NEW TABLE AS changed
EXECUTE FUNCTION log_snapshot_changes($$SELECT DISTINCT 'source', source_id, 0 FROM changed$$);
CREATE TRIGGER log_delete AFTER DELETE ON pending_stage REFERENCING OLD TABLE AS changed
EXECUTE FUNCTION log_snapshot_changes($$SELECT DISTINCT 'source', source_id, 0 FROM changed$$);
CREATE TRIGGER log_update AFTER UPDATE ON field_value REFERENCING NEW TABLE AS changed
EXECUTE FUNCTION log_snapshot_changes($$SELECT DISTINCT 'source', source_id, 0 FROM changed$$);

CREATE TRIGGER log_insert AFTER INSERT ON foreign_key REFERENCING NEW TABLE AS changed
EXECUTE FUNCTION log_snapshot_changes($$SELECT DISTINCT 'source', source_id_of(root_id), 0 FROM changed$$);
CREATE TRIGGER log_delete AFTER DELETE ON foreign_key REFERENCING OLD TABLE AS changed
EXECUTE FUNCTION log_snapshot_changes($$SELECT DISTINCT 'source', source_id_of(root_id), 0 FROM changed$$);

CREATE TRIGGER log_delete AFTER DELETE ON entity REFERENCING OLD TABLE AS changed
EXECUTE FUNCTION log_snapshot_changes($$SELECT 'entity', id, 0 FROM changed$$);
CREATE TRIGGER log_insert AFTER INSERT ON similarity_link REFERENCING NEW TABLE AS changed
EXECUTE FUNCTION log_snapshot_changes($$SELECT DISTINCT 'entity', unnest(ARRAY[origin, target]), 0 FROM changed$$);
CREATE TRIGGER log_delete AFTER DELETE ON similarity_link REFERENCING OLD TABLE AS changed
EXECUTE FUNCTION log_snapshot_changes($$SELECT DISTINCT 'entity', unnest(ARRAY[origin, target]), 0 FROM changed$$);

CREATE TRIGGER log_delete AFTER DELETE ON local_entity REFERENCING OLD TABLE AS changed
EXECUTE FUNCTION log_snapshot_changes($$SELECT 'name', entity_id, name_key FROM changed$$);
CREATE TRIGGER log_update AFTER UPDATE ON local_entity REFERENCING OLD TABLE AS earlier NEW TABLE AS changed
EXECUTE FUNCTION log_snapshot_changes($$
    SELECT entry.* FROM earlier JOIN changed USING (id), LATERAL (VALUES
        ('reassignment', earlier.entity_id, earlier.name_key), ('entity', changed.entity_id, 0)) entry
    WHERE earlier.entity_id <> changed.entity_id$$);

-- These find the values that join at a name, and the entity that they join at, without a scan.
CREATE INDEX ON field_value (join_key) WHERE join_key IS NOT NULL;
CREATE INDEX ON local_entity (name_key) WHERE type IN ('organization', 'email', 'uri');

UPDATE graph_state SET revision = gen_random_uuid();
