-- Standard names for internal tables and columns, and stage status in a table of its own.
-- The documented relations (nodes, edges, entity, mention, entity_link) keep their names and columns.

DROP VIEW readable_cell;

ALTER TABLE graph RENAME TO graph_state;
ALTER TABLE graph_state RENAME sweep_owed TO gc_pending;
ALTER TABLE graph_state RENAME erasure_owed TO purge_pending;
ALTER TABLE graph_state RENAME seconds TO stage_seconds;

ALTER TABLE source RENAME nodes TO node_count;
ALTER TABLE source RENAME problems TO warnings;
ALTER TABLE source RENAME waiting TO pending_reason;

ALTER TABLE content RENAME TO source_blob;
ALTER TABLE source_blob RENAME source TO source_id;
ALTER TABLE source_blob RENAME number TO chunk_index;
ALTER TABLE source_blob RENAME bytes TO compressed_data;

ALTER TABLE path RENAME TO source_path;
ALTER TABLE source_path RENAME name TO path;
ALTER TABLE source_path RENAME source TO source_id;
ALTER TABLE source_path RENAME problem TO error;
ALTER TABLE source_path RENAME loaded TO loaded_at;

ALTER TABLE field RENAME step TO location_step;
ALTER TABLE field RENAME counter TO position_format;
ALTER TABLE field RENAME detail TO qualifier;

ALTER TABLE text RENAME TO text_value;

ALTER TABLE lexicon RENAME TO text_index;
ALTER TABLE text_index RENAME text TO text_id;
ALTER TABLE text_index RENAME words TO tokens;

ALTER TABLE node RENAME parent TO parent_id;
ALTER TABLE node RENAME record TO record_id;
ALTER TABLE node RENAME field TO field_id;
ALTER TABLE node RENAME cell TO field_value_id;

ALTER TABLE record RENAME TO record_identifier;
ALTER TABLE record_identifier RENAME id TO record_id;

ALTER TABLE link RENAME TO node_link;

ALTER TABLE cell RENAME TO field_value;
ALTER TABLE field_value RENAME field TO field_id;
ALTER TABLE field_value RENAME text TO text_id;
ALTER TABLE field_value RENAME key TO join_key;
ALTER TABLE field_value RENAME reading TO extraction_id;
ALTER TABLE field_value RENAME source TO source_id;
ALTER TABLE field_value RENAME count TO occurrence_count;
ALTER TABLE field_value RENAME certainty TO confidence;
ALTER TABLE field_value RENAME judged TO detected_status;
ALTER TABLE field_value RENAME overruled TO override_status;
ALTER TABLE field_value RENAME task TO extraction_mode;
ALTER TABLE field_value RENAME evidence TO attribute_type;
ALTER TABLE field_value RENAME silent TO masked_spans;
ALTER TABLE field_value RENAME nodes TO node_indices;

ALTER TABLE survey RENAME TO field_sample;
ALTER TABLE field_sample RENAME source TO source_id;
ALTER TABLE field_sample RENAME field TO field_id;
ALTER TABLE field_sample RENAME outcome TO result_summary;

ALTER TABLE reading RENAME TO extraction;
ALTER TABLE extraction RENAME seconds TO duration_seconds;

ALTER TABLE finding RENAME TO entity_span;
ALTER TABLE entity_span RENAME reading TO extraction_id;
ALTER TABLE entity_span RENAME start TO start_offset;
ALTER TABLE entity_span RENAME stop TO end_offset;
ALTER TABLE entity_span RENAME name TO surface_form;

ALTER TABLE decision RENAME subject TO payload;
ALTER TABLE decision RENAME made TO created_at;
ALTER TABLE decision RENAME undone TO is_undone;

ALTER TABLE entity RENAME words TO tokens;

ALTER TABLE sighting RENAME TO local_entity;
ALTER TABLE local_entity RENAME entity TO entity_id;
ALTER TABLE local_entity RENAME key TO name_key;
ALTER TABLE local_entity RENAME scope TO scope_node_id;
ALTER TABLE local_entity RENAME gone TO is_deleted;
ALTER TABLE local_entity RENAME ground TO match_basis;
ALTER TABLE local_entity RENAME details TO attributes;

ALTER TABLE sighting_block RENAME TO blocking_key;
ALTER TABLE blocking_key RENAME block TO key_hash;
ALTER TABLE blocking_key RENAME sighting TO local_entity_id;

ALTER TABLE occurrence RENAME TO mention_span;
ALTER TABLE mention_span RENAME node TO node_id;
ALTER TABLE mention_span RENAME record TO record_id;
ALTER TABLE mention_span RENAME sighting TO local_entity_id;
ALTER TABLE mention_span RENAME start TO start_offset;
ALTER TABLE mention_span RENAME stop TO end_offset;
ALTER TABLE mention_span RENAME name TO surface_form;

ALTER TABLE likeness RENAME TO similarity_link;
ALTER TABLE similarity_link RENAME block TO key_hash;

ALTER TABLE declaration RENAME TO relation_mention;
ALTER TABLE relation_mention RENAME node TO node_id;
ALTER TABLE relation_mention RENAME record TO record_id;
ALTER TABLE relation_mention RENAME person TO person_local_id;
ALTER TABLE relation_mention RENAME organization TO organization_local_id;
ALTER TABLE relation_mention RENAME relation TO relation_type;
ALTER TABLE relation_mention RENAME start TO start_offset;
ALTER TABLE relation_mention RENAME stop TO end_offset;
ALTER TABLE relation_mention RENAME unclear TO is_ambiguous;

ALTER VIEW entity_key RENAME key TO name_key;
ALTER VIEW entity_key RENAME entity TO entity_id;

ALTER VIEW tie RENAME TO entity_relation;
ALTER VIEW entity_relation RENAME node TO node_id;
ALTER VIEW entity_relation RENAME record TO record_id;
ALTER VIEW entity_relation RENAME person TO person_id;
ALTER VIEW entity_relation RENAME organization TO organization_id;
ALTER VIEW entity_relation RENAME relation TO relation_type;
ALTER VIEW entity_relation RENAME start TO start_offset;
ALTER VIEW entity_relation RENAME stop TO end_offset;
ALTER VIEW entity_relation RENAME unclear TO is_ambiguous;

ALTER VIEW joining_cell RENAME TO join_value;
ALTER VIEW join_value RENAME source TO source_id;
ALTER VIEW join_value RENAME text TO text_id;
ALTER VIEW join_value RENAME nodes TO node_indices;
ALTER VIEW join_value RENAME named TO is_entity;

ALTER VIEW naming RENAME TO mention_edge;
ALTER VIEW mention_edge RENAME node TO node_id;
ALTER VIEW mention_edge RENAME stated TO is_whole_value;

ALTER VIEW bare_edge RENAME TO edge_base;

ALTER INDEX entity_words_idx RENAME TO entity_tokens_idx;
ALTER INDEX lexicon_words_idx RENAME TO text_index_tokens_idx;

-- A source owns the ids from first_node_id(source_id) up to, and excluding, first_node_id(source_id + 1).
-- The planner inlines both functions.
CREATE FUNCTION source_id_of(node_id bigint) RETURNS integer LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (node_id >> 32)::integer;
CREATE FUNCTION first_node_id(source_id bigint) RETURNS bigint LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN source_id << 32;

-- The field values whose entity spans become mentions.
CREATE VIEW extractable_value AS
SELECT * FROM field_value
WHERE extraction_id IS NOT NULL AND status IN ('real', 'redacted') AND cardinality(node_indices) > 0;

-- A pipeline stage (connectionlens.model.stage.StageName) that has yet to run for a source.
-- The row of a deleted source stays until the stage has processed the deletion.
CREATE TABLE pending_stage (
    stage text NOT NULL,
    source_id integer NOT NULL,
    PRIMARY KEY (stage, source_id)
);
INSERT INTO pending_stage
SELECT 'extract', id FROM source s WHERE NOT extracted AND (NOT unified OR EXISTS (
    SELECT FROM extractable_value v
    WHERE id >= first_node_id(s.id) AND id < first_node_id(s.id + 1)
      AND NOT EXISTS (SELECT FROM extraction WHERE id = v.extraction_id)))
UNION SELECT 'unify', id FROM source WHERE NOT unified
UNION SELECT 'unify', source_id_of(id) FROM local_entity WHERE is_deleted;
ALTER TABLE source DROP extracted, DROP unified;

-- Empty for UTF-8, for binary formats, and for sources loaded before this migration.
ALTER TABLE source ADD encoding text NOT NULL DEFAULT '';

-- A `queued` path was given to a load that has not stored it yet.
ALTER TABLE source_path DROP CONSTRAINT path_state_check,
    ADD CHECK (state IN ('current', 'superseded', 'failed', 'queued'));

-- The paths of an unfinished removal, so that the same command can resume it. The purge truncates the table.
CREATE TABLE removed_path (path text NOT NULL);

-- The purge deletes a row here and checks that VACUUM FULL drops it, which shows that no snapshot can still see
-- the rows deleted before it.
CREATE TABLE purge_probe (id integer);
