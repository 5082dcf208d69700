-- Nodes in blocks, texts in their field values, and a full-text index in segments. Every row now belongs to one
-- partition of one load, so workers write without coordination.
-- After this file, storage.schema fills node_block and the index, and drops legacy_node.

-- A view refers to a table by its identity, so these definitions are run again below, against the new relations.
CREATE TEMPORARY TABLE dependent_view AS
SELECT name, pg_get_viewdef(name::regclass) AS definition
FROM unnest(ARRAY['join_value', 'edge_base', 'record_link']) name;

DROP VIEW extractable_value;
DROP TABLE text_index;
ALTER TABLE node RENAME TO legacy_node;
ALTER TABLE field_value RENAME TO legacy_field_value;

-- A write that a worker has yet to commit. The worker deletes the row in that transaction, and writes nothing if the
-- row is gone. So a task that runs twice writes once, and deleting the row cancels a task that outlived its command.
CREATE TABLE pending_write (id bigint PRIMARY KEY);

-- Sources are registered in the order of their ids, after their rows are written. So the rows of a greater source id
-- than any registered one belong to an unfinished load, and the views over these tables hide them.
ALTER TABLE node_link RENAME TO node_link_row;
CREATE VIEW node_link AS SELECT * FROM node_link_row WHERE source_id_of(origin) <= (SELECT max(id) FROM source);

-- Some nodes whose ids differ from first_id only in the lowest 7 bits, which `offsets` lists.
-- Each column is dictionary-encoded: the i-th byte of its codes is the zero-based index of the i-th node's value.
CREATE TABLE node_block (
    first_id bigint NOT NULL,
    field_ids bigint[] NOT NULL,
    -- These three are node indices within the source. A value index of 0 means no value.
    parent_indices integer[] NOT NULL,
    record_indices integer[] NOT NULL,
    value_indices integer[] NOT NULL,
    positions integer[] NOT NULL,
    offsets bytea NOT NULL,
    field_codes bytea NOT NULL,
    parent_codes bytea NOT NULL,
    record_codes bytea NOT NULL,
    value_codes bytea NOT NULL,
    position_codes bytea NOT NULL
);
-- A lookup reads a PLAIN column in place, without a copy.
ALTER TABLE node_block ALTER field_ids SET STORAGE PLAIN, ALTER parent_indices SET STORAGE PLAIN,
    ALTER record_indices SET STORAGE PLAIN, ALTER value_indices SET STORAGE PLAIN, ALTER positions SET STORAGE PLAIN,
    ALTER offsets SET STORAGE PLAIN, ALTER field_codes SET STORAGE PLAIN, ALTER parent_codes SET STORAGE PLAIN,
    ALTER record_codes SET STORAGE PLAIN, ALTER value_codes SET STORAGE PLAIN, ALTER position_codes SET STORAGE PLAIN;
CREATE INDEX ON node_block (first_id);

-- The planner inlines these functions, unless an argument contains a subquery.
CREATE FUNCTION get_nodes(min_id bigint, max_id bigint)
RETURNS TABLE (id bigint, parent_id bigint, record_id bigint, field_id bigint, field_value_id bigint, "position" integer)
LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT first_id + get_byte(offsets, slot),
           (first_id & -4294967296) + parent_indices[get_byte(parent_codes, slot) + 1],
           (first_id & -4294967296) + record_indices[get_byte(record_codes, slot) + 1],
           field_ids[get_byte(field_codes, slot) + 1],
           coalesce((first_id & -4294967296) + nullif(value_indices[get_byte(value_codes, slot) + 1], 0), 0),
           positions[get_byte(position_codes, slot) + 1]
    FROM node_block, generate_series(0, length(offsets) - 1) slot
    WHERE first_id BETWEEN min_id & -128 AND max_id AND first_id + get_byte(offsets, slot) BETWEEN min_id AND max_id;
END;

CREATE FUNCTION find_node_slot(offsets bytea, node_id bigint) RETURNS integer LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN position(set_byte('\x00', 0, (node_id & 127)::integer) IN offsets) - 1;

-- `OFFSET 0` forces an index lookup per call, even while the table has no statistics.
CREATE FUNCTION get_node(node_id bigint)
RETURNS TABLE (id bigint, parent_id bigint, record_id bigint, field_id bigint, field_value_id bigint, "position" integer)
LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT node_id,
           (first_id & -4294967296) + parent_indices[get_byte(parent_codes, slot) + 1],
           (first_id & -4294967296) + record_indices[get_byte(record_codes, slot) + 1],
           field_ids[get_byte(field_codes, slot) + 1],
           coalesce((first_id & -4294967296) + nullif(value_indices[get_byte(value_codes, slot) + 1], 0), 0),
           positions[get_byte(position_codes, slot) + 1]
    FROM (SELECT *, find_node_slot(offsets, node_id) AS slot FROM node_block WHERE first_id = node_id & -128) block
    WHERE slot >= 0 OFFSET 0;
END;

-- For scans only: a condition on `id` uses no index. Use get_node and get_nodes for lookups.
CREATE VIEW node AS
SELECT * FROM get_nodes(0, 9223372036854775807) WHERE source_id_of(id) <= (SELECT max(id) FROM source);

CREATE OR REPLACE FUNCTION location(node_id bigint) RETURNS text LANGUAGE sql STABLE STRICT
BEGIN ATOMIC
    WITH RECURSIVE ancestor (id, path) AS (
        VALUES (node_id, '')
        UNION ALL
        SELECT n.parent_id,
               (SELECT location_step(f.location_step, f.position_format, n.position) FROM field f
                WHERE f.id = n.field_id) || a.path
        FROM ancestor a, get_node(a.id) n
        WHERE n.parent_id <> n.id
    )
    SELECT path FROM ancestor WHERE id & 4294967295 = 0;
END;

-- The table under the view `field_value`. NULL takes no space, so it stands for each column's most frequent value.
CREATE TABLE field_value_row (
    id bigint NOT NULL,
    field_id bigint NOT NULL,
    text_id bigint NOT NULL,
    join_key bigint,
    extraction_id bigint,
    confidence real,
    node_indices integer[],
    superseded_node_indices integer[],
    masked_spans integer[],
    detected_status text,
    override_status text,
    reason text,
    extraction_mode text,
    attribute_type text,
    body text NOT NULL
);
ALTER TABLE field_value_row ALTER node_indices SET STORAGE EXTERNAL;
INSERT INTO field_value_row
SELECT v.id, field_id, text_id, join_key, extraction_id, nullif(confidence, 1),
       nullif(node_indices, ARRAY[(v.id & 4294967295)::integer]), nullif(superseded_node_indices, '{}'),
       nullif(masked_spans, '{}'), nullif(detected_status, 'real'), override_status, nullif(reason, ''),
       extraction_mode, attribute_type, body
FROM legacy_field_value v JOIN text_value t ON t.id = v.text_id ORDER BY v.id;
ALTER TABLE field_value_row ADD PRIMARY KEY (id);
CREATE INDEX ON field_value_row (join_key) WHERE join_key IS NOT NULL;
CREATE STATISTICS field_value_status ON (coalesce(override_status, detected_status, 'real')) FROM field_value_row;

CREATE VIEW field_value AS
SELECT id, field_id, text_id, join_key, extraction_id, source_id_of(id) AS source_id,
       coalesce(cardinality(node_indices), 1) + coalesce(cardinality(superseded_node_indices), 0) AS occurrence_count,
       coalesce(confidence, 1::real) AS confidence, coalesce(detected_status, 'real') AS detected_status,
       override_status, coalesce(override_status, detected_status, 'real') AS status, coalesce(reason, '') AS reason,
       extraction_mode, attribute_type, coalesce(masked_spans, '{}') AS masked_spans,
       coalesce(node_indices, ARRAY[(id & 4294967295)::integer]) AS node_indices,
       coalesce(superseded_node_indices, '{}') AS superseded_node_indices, body
FROM field_value_row
WHERE source_id_of(id) <= (SELECT max(id) FROM source);

CREATE VIEW extractable_value AS
SELECT * FROM field_value v
WHERE extraction_id IS NOT NULL AND status IN ('real', 'redacted') AND cardinality(node_indices) > 0
  AND NOT EXISTS (SELECT FROM field_role r
                  WHERE r.root_id = first_node_id(v.source_id) AND r.field_id = v.field_id AND r.skips_extraction);

-- The full-text index of some small sources, or of a partition of one large source. The id is that of its first
-- field value, and its postings are relative to it.
CREATE TABLE text_index_segment (
    id bigint PRIMARY KEY,
    source_ids integer[] NOT NULL
);

-- Consecutive tokens of a segment, with their postings. See connectionlens.storage.index_encoding.
CREATE TABLE text_index_block (
    segment_id bigint NOT NULL,
    last_token text COLLATE "C" NOT NULL,
    tokens text COLLATE "C" NOT NULL,
    postings bytea NOT NULL,
    PRIMARY KEY (segment_id, last_token)
);
ALTER TABLE text_index_block ALTER tokens SET STORAGE MAIN, ALTER postings SET STORAGE EXTERNAL;

DO $$
DECLARE
    dependent record;
BEGIN
    FOR dependent IN SELECT * FROM dependent_view LOOP
        EXECUTE format('CREATE OR REPLACE VIEW %I AS %s', dependent.name, dependent.definition);
    END LOOP;
END $$;
DROP TABLE dependent_view;

CREATE OR REPLACE VIEW nodes AS
SELECT n.id, f.kind, coalesce(v.body, CASE WHEN n.id = n.parent_id THEN s.name ELSE f.name END) AS label,
       s.name AS source, location(n.id) AS location, f.path AS field, n.record_id AS record, v.status
FROM node n
LEFT JOIN field f ON f.id = n.field_id
LEFT JOIN source s ON s.id = source_id_of(n.id)
LEFT JOIN field_value v ON v.id = n.field_value_id
UNION ALL
SELECT id, type, name, NULL, NULL, NULL, NULL, NULL FROM entity
UNION ALL
SELECT j.target, 'shared value', min(v.body), NULL, NULL, NULL, NULL, NULL
FROM join_value j JOIN field_value_row v ON v.id = j.id
WHERE NOT j.is_entity
GROUP BY j.target;

DROP TABLE legacy_field_value, text_value;
