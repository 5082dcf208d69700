-- Composite foreign keys, the basis of relations, and relations with an unnamed party.

-- See connectionlens.model.schema.KeyPart.
ALTER TABLE foreign_key ADD other_parts json NOT NULL DEFAULT '[]';
-- See connectionlens.model.relation.RecordRelation.
ALTER TABLE record_relation ADD key_coverage real, ADD null_name text;

-- Every typed relation. A party that is no entity has no id, and `null_name` is its text.
-- Two keyed records that resolve to one entity keep the relation between them.
CREATE VIEW listed_relation AS
SELECT node_id, record_id, s.entity_id AS subject_id, o.entity_id AS object_id, r.type AS relation_type, role, amount,
       currency, share, start_date, end_date, NULL::integer AS year, quote, NULL::integer AS start_offset,
       NULL::integer AS end_offset, NULL::text AS tie_relation,
       CASE WHEN key_coverage IS NULL THEN 'stated' ELSE 'inferred' END AS basis, false AS is_ambiguous,
       CASE WHEN key_coverage IS NULL THEN confidence ELSE least(confidence, 0.95::real) END AS confidence,
       key, NULL::text AS organization_name, key_coverage,
       CASE WHEN s.id IS NULL OR o.id IS NULL THEN coalesce(null_name, (
           SELECT value FROM subject_value WHERE ordinal = 0
              AND subject_id = CASE WHEN s.id IS NULL THEN subject_local_id ELSE object_local_id END)) END AS null_name
FROM record_relation r
LEFT JOIN local_entity s ON s.id = r.subject_local_id LEFT JOIN local_entity o ON o.id = r.object_local_id
WHERE s.entity_id IS DISTINCT FROM o.entity_id OR s.id IS NOT NULL AND r.type <> 'message'
  AND (SELECT bool_and(key <> '') FROM subject WHERE id IN (subject_local_id, object_local_id))
UNION ALL
SELECT node_id, record_id, p.entity_id, o.entity_id, m.type, role, amount, currency, share, start_date, end_date, year,
       NULL, start_offset, end_offset, relation_type, 'extracted', is_ambiguous, confidence, '', organization_name,
       NULL, NULL
FROM relation_mention m
JOIN local_entity p ON p.id = m.person_local_id JOIN local_entity o ON o.id = m.organization_local_id
WHERE NOT is_reversed
UNION ALL
SELECT node_id, record_id, o.entity_id, p.entity_id, m.type, role, amount, currency, share, start_date, end_date, year,
       NULL, start_offset, end_offset, relation_type, 'extracted', is_ambiguous, confidence, '', organization_name,
       NULL, NULL
FROM relation_mention m
JOIN local_entity p ON p.id = m.person_local_id JOIN local_entity o ON o.id = m.organization_local_id
WHERE is_reversed;

-- The relations that connect two entities.
CREATE OR REPLACE VIEW relation_edge AS SELECT * FROM listed_relation WHERE subject_id <> object_id;

CREATE OR REPLACE VIEW edge_base AS
SELECT n.parent_id AS origin, n.id AS target, f.name AS label, 'stated' AS basis, 1::real AS confidence,
       n.id <> n.record_id AND n.parent_id <> first_node_id(source_id_of(n.id)) AS connects
FROM node n JOIN field f ON f.id = n.field_id
WHERE n.id <> n.parent_id
UNION ALL
SELECT origin_id, target_id, label, basis, confidence, true FROM record_link
UNION ALL
SELECT m.node_id, m.target, CASE WHEN m.is_whole_value THEN 'is' ELSE 'mentions' END,
       CASE WHEN m.is_whole_value THEN 'stated' ELSE 'extracted' END, m.confidence, coalesce(e.joins, true)
FROM mention_edge m LEFT JOIN entity e ON e.id = m.target
UNION ALL
SELECT person_id, organization_id, relation_type, 'extracted', max(confidence), bool_and(p.joins AND o.joins)
FROM entity_relation JOIN entity p ON p.id = person_id JOIN entity o ON o.id = organization_id
GROUP BY person_id, organization_id, relation_type
UNION ALL
SELECT subject_id, object_id, coalesce(nullif(role, ''), relation_type), max(basis), max(confidence), true
FROM relation_edge WHERE tie_relation IS NULL GROUP BY 1, 2, 3
UNION ALL
SELECT origin, target, label, 'inferred', confidence, a.joins AND b.joins
FROM entity_link JOIN entity a ON a.id = origin JOIN entity b ON b.id = target;

INSERT INTO pending_stage SELECT 'schema', source_id_of(root_id) FROM source_profile ON CONFLICT DO NOTHING;
DELETE FROM source_profile;
