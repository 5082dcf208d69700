-- The records that a [[version]] rule covers. Records with the same key_hash are versions of one another.
CREATE TABLE record_version (
    record_id bigint PRIMARY KEY,
    key_hash bigint NOT NULL,
    -- See connectionlens.model.record_version.VersionKind.
    kind text NOT NULL,
    -- One sortable string per `order` path of the rule; empty where the record has no value.
    sort_key text[] NOT NULL,
    is_superseded boolean NOT NULL DEFAULT false
);
CREATE INDEX ON record_version (key_hash);

-- The nodes of superseded records move here from node_indices. So they stay searchable, and yield no mention,
-- join or relation.
ALTER TABLE field_value ADD superseded_node_indices integer[] NOT NULL DEFAULT '{}';

INSERT INTO pending_stage
SELECT 'versions', id FROM source WHERE node_count > 0 AND preset IN ('pubmed', 'medline', 'hatvp', 'jats');
