-- See connectionlens.storage.source_partitions.SourcePartition. A small source is one partition and has no row.
CREATE TABLE source_partition (
    start_id bigint PRIMARY KEY,
    stop_id bigint NOT NULL,
    min_node_id bigint NOT NULL,
    max_node_id bigint NOT NULL
);

-- The field values whose status a decision changed, if nothing else in the source has changed.
ALTER TABLE pending_stage ADD field_value_ids bigint[];

-- Such a change invalidates only some nodes of a snapshot, which the stages log.
DROP TRIGGER log_insert ON pending_stage;
DROP TRIGGER log_delete ON pending_stage;
DROP TRIGGER log_update ON field_value;
CREATE TRIGGER log_insert AFTER INSERT ON pending_stage REFERENCING NEW TABLE AS changed
EXECUTE FUNCTION log_snapshot_changes($$SELECT DISTINCT 'source', source_id, 0 FROM changed WHERE field_value_ids IS NULL$$);
CREATE TRIGGER log_update AFTER UPDATE ON pending_stage REFERENCING NEW TABLE AS changed
EXECUTE FUNCTION log_snapshot_changes($$SELECT DISTINCT 'source', source_id, 0 FROM changed WHERE field_value_ids IS NULL$$);
CREATE TRIGGER log_delete AFTER DELETE ON pending_stage REFERENCING OLD TABLE AS changed
EXECUTE FUNCTION log_snapshot_changes($$SELECT DISTINCT 'source', source_id, 0 FROM changed WHERE field_value_ids IS NULL$$);
