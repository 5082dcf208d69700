-- Foreign keys, subjects and typed relations. `root_id` is the id of a source's first node.

-- See connectionlens.schema.profile.SourceProfile.
CREATE TABLE source_profile (
    root_id bigint PRIMARY KEY,
    statistics text NOT NULL,
    encoded_values bytea NOT NULL
);
ALTER TABLE source_profile ALTER encoded_values SET STORAGE EXTERNAL;

-- The [[foreign_key]], [[subject]] and [[relation]] sections of the user's rules files. They apply to the whole graph.
CREATE TABLE structure_rules (
    path text PRIMARY KEY,
    sections json NOT NULL
);

-- See connectionlens.model.schema.StoredKey. A row outlives its target until the schema stage runs.
CREATE TABLE foreign_key (
    id bigint PRIMARY KEY,
    root_id bigint NOT NULL,
    field_index integer NOT NULL,
    path text NOT NULL,
    collection text NOT NULL,
    target_root_id bigint NOT NULL,
    target_field_index integer NOT NULL,
    target_path text NOT NULL,
    target_collection text NOT NULL,
    status text NOT NULL,
    label text NOT NULL,
    coverage real NOT NULL,
    link_count integer NOT NULL
);

-- From a referencing value to the referenced record or list item.
CREATE TABLE key_link (
    origin_id bigint NOT NULL,
    target_id bigint NOT NULL,
    foreign_key_id bigint NOT NULL
);
CREATE INDEX ON key_link (origin_id);
CREATE INDEX ON key_link (target_id);

CREATE TABLE dangling_reference (
    root_id bigint NOT NULL,
    path text NOT NULL,
    value_count integer NOT NULL,
    unmatched_count integer NOT NULL,
    example text NOT NULL
);

CREATE VIEW record_link AS
SELECT origin AS origin_id, target AS target_id, label, 'stated' AS basis, 1::real AS confidence FROM node_link
UNION ALL
SELECT l.origin_id, l.target_id, k.label, CASE k.status WHEN 'discovered' THEN 'inferred' ELSE 'stated' END,
       CASE k.status WHEN 'discovered' THEN 0.95 ELSE 1 END::real
FROM key_link l JOIN foreign_key k ON k.id = l.foreign_key_id;

-- See connectionlens.schema.field_roles.FieldRole.
CREATE TABLE field_role (
    root_id bigint NOT NULL,
    field_id bigint NOT NULL,
    role text NOT NULL,
    skips_extraction boolean NOT NULL,
    PRIMARY KEY (root_id, field_id)
);

DROP VIEW extractable_value;
CREATE VIEW extractable_value AS
SELECT * FROM field_value v
WHERE extraction_id IS NOT NULL AND status IN ('real', 'redacted') AND cardinality(node_indices) > 0
  AND NOT EXISTS (SELECT FROM field_role r
                  WHERE r.root_id = first_node_id(v.source_id) AND r.field_id = v.field_id AND r.skips_extraction);

-- See connectionlens.model.subject. Entity resolution gives each subject a local entity with the same id.
CREATE TABLE subject (
    id bigint PRIMARY KEY,
    record_id bigint NOT NULL,
    type text NOT NULL,
    key text NOT NULL
);

CREATE TABLE subject_value (
    subject_id bigint NOT NULL,
    ordinal integer NOT NULL,
    node_id bigint NOT NULL,
    record_id bigint NOT NULL,
    kind text NOT NULL,
    value text NOT NULL,
    start_offset integer NOT NULL,
    end_offset integer NOT NULL
);
CREATE INDEX ON subject_value (subject_id);

-- See connectionlens.model.relation.RecordRelation.
CREATE TABLE record_relation (
    node_id bigint NOT NULL,
    record_id bigint NOT NULL,
    subject_local_id bigint NOT NULL,
    object_local_id bigint NOT NULL,
    type text NOT NULL,
    role text NOT NULL,
    amount numeric,
    currency text,
    share text,
    start_date text,
    end_date text,
    quote text NOT NULL,
    key text NOT NULL,
    confidence real NOT NULL
);
CREATE INDEX ON record_relation (node_id);
CREATE INDEX ON record_relation (subject_local_id);
CREATE INDEX ON record_relation (object_local_id);

-- With `is_reversed`, the organization is the subject, as the payer of a fee is.
ALTER TABLE relation_mention ADD type text NOT NULL DEFAULT 'other', ADD is_reversed boolean NOT NULL DEFAULT false,
    ADD role text NOT NULL DEFAULT '', ADD amount numeric, ADD currency text, ADD share text,
    ADD start_date text, ADD end_date text;
UPDATE relation_mention
SET role = relation_type, is_reversed = relation_type IN ('fees', 'grant'),
    type = CASE relation_type WHEN 'employment' THEN 'employment' WHEN 'fees' THEN 'payment' WHEN 'grant' THEN 'payment'
                              WHEN 'shares' THEN 'ownership' WHEN 'board' THEN 'membership' ELSE 'other' END;

-- Every typed relation, between entities. A tie has no `quote`, but offsets into the value of its node.
CREATE VIEW relation_edge AS
SELECT node_id, record_id, s.entity_id AS subject_id, o.entity_id AS object_id, r.type AS relation_type, role, amount,
       currency, share, start_date, end_date, NULL::integer AS year, quote, NULL::integer AS start_offset,
       NULL::integer AS end_offset, NULL::text AS tie_relation, 'stated' AS basis, false AS is_ambiguous,
       confidence, key, NULL::text AS organization_name
FROM record_relation r
JOIN local_entity s ON s.id = r.subject_local_id JOIN local_entity o ON o.id = r.object_local_id
WHERE s.entity_id <> o.entity_id
UNION ALL
SELECT node_id, record_id, p.entity_id, o.entity_id, m.type, role, amount, currency, share, start_date, end_date, year,
       NULL, start_offset, end_offset, relation_type, 'extracted', is_ambiguous, confidence, '', organization_name
FROM relation_mention m
JOIN local_entity p ON p.id = m.person_local_id JOIN local_entity o ON o.id = m.organization_local_id
WHERE NOT is_reversed
UNION ALL
SELECT node_id, record_id, o.entity_id, p.entity_id, m.type, role, amount, currency, share, start_date, end_date, year,
       NULL, start_offset, end_offset, relation_type, 'extracted', is_ambiguous, confidence, '', organization_name
FROM relation_mention m
JOIN local_entity p ON p.id = m.person_local_id JOIN local_entity o ON o.id = m.organization_local_id
WHERE is_reversed;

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
SELECT subject_id, object_id, coalesce(nullif(role, ''), relation_type), 'stated', max(confidence), true
FROM relation_edge WHERE tie_relation IS NULL GROUP BY 1, 2, 3
UNION ALL
SELECT origin, target, label, 'inferred', confidence, a.joins AND b.joins
FROM entity_link JOIN entity a ON a.id = origin JOIN entity b ON b.id = target;

ALTER TABLE decision DROP CONSTRAINT decision_action_check;

INSERT INTO pending_stage
SELECT 'schema', id FROM source
WHERE node_count > 0 AND preset NOT IN ('pubmed', 'medline', 'jats')
  AND format IN ('csv', 'json', 'jsonl', 'xml', 'spreadsheet', 'sqlite')
ON CONFLICT DO NOTHING;
