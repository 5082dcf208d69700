-- An entity id that a merge, a split or a reload retired, and the entity that has most of its mentions.
CREATE TABLE entity_redirect (
    old_id bigint PRIMARY KEY,
    entity_id bigint NOT NULL
);

-- Two nodes whose names record linkage matched. Their entities are a pair in the review queue.
CREATE TABLE match_proposal (
    left_node_id bigint NOT NULL,
    right_node_id bigint NOT NULL,
    confidence real NOT NULL,
    reasons text NOT NULL,
    -- The split that rejected the pair. The pair returns to the queue if that decision is undone.
    rejected_by integer,
    PRIMARY KEY (left_node_id, right_node_id)
);

-- Name keys and blocking keys have changed, so every source must be resolved again.
INSERT INTO pending_stage SELECT 'unify', id FROM source WHERE node_count > 0 ON CONFLICT DO NOTHING;
