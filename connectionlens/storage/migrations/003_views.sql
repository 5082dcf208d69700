-- What a person declares with an organization. Both are sightings, so that a tie follows a merge or a split.
-- Start and stop give the quotation in the node's value. With `unclear`, it fits several people, and this is one.
CREATE TABLE declaration (
    node bigint NOT NULL,
    record bigint NOT NULL,
    person bigint NOT NULL,
    organization bigint NOT NULL,
    organization_name text NOT NULL,
    relation text NOT NULL,
    year integer,
    start integer NOT NULL,
    stop integer NOT NULL,
    unclear boolean NOT NULL,
    confidence real NOT NULL
);
CREATE INDEX ON declaration (node);
CREATE INDEX ON declaration (person);
CREATE INDEX ON declaration (organization);

CREATE VIEW tie AS
SELECT node, record, p.entity AS person, o.entity AS organization, relation, year, start, stop, unclear, confidence
FROM declaration d JOIN sighting p ON p.id = d.person JOIN sighting o ON o.id = d.organization;

CREATE INDEX ON link (target);

-- Finds the few texts that are so long that their words may be spread over several rows.
CREATE INDEX ON lexicon (text) WHERE length(words) >= 3000;

-- The cells that join records. They meet at the entity that their value names, else at the value's key.
-- A value that names several entities, because the user split them, joins through its mentions alone.
CREATE VIEW joining_cell AS
SELECT c.id, c.source, c.text, c.nodes, coalesce(k.entity, c.key) AS target, k.entity IS NOT NULL AS named
FROM cell c
LEFT JOIN (SELECT key, min(entity) AS entity, count(*) AS entities FROM entity_key GROUP BY key) k USING (key)
WHERE c.key IS NOT NULL AND c.status = 'real' AND coalesce(k.entities, 1) = 1;

-- An edge from each node to what its value is, and to each other entity that its text names.
CREATE VIEW naming AS
SELECT node, target, bool_or(stated) AS stated, max(confidence) AS confidence
FROM (
    SELECT (source::bigint << 32) + unnest(nodes) AS node, target, true AS stated, 1::real AS confidence
    FROM joining_cell
    UNION ALL
    SELECT node, entity, false, confidence FROM mention
) named
GROUP BY node, target;

CREATE VIEW nodes AS
SELECT n.id, f.kind, coalesce(t.body, CASE WHEN n.id = n.parent THEN s.name ELSE f.name END) AS label,
       s.name AS source, location(n.id) AS location, f.path AS field, n.record, c.status
FROM node n
LEFT JOIN field f ON f.id = n.field
LEFT JOIN source s ON s.id = (n.id >> 32)::integer
LEFT JOIN cell c ON c.id = n.cell
LEFT JOIN text t ON t.id = c.text
UNION ALL
SELECT id, type, name, NULL, NULL, NULL, NULL, NULL FROM entity
UNION ALL
SELECT c.target, 'shared value', min(t.body), NULL, NULL, NULL, NULL, NULL
FROM joining_cell c JOIN text t ON t.id = c.text
WHERE NOT c.named
GROUP BY c.target;

CREATE VIEW bare_edge AS
SELECT n.parent AS origin, n.id AS target, f.name AS label, 'stated' AS basis, 1::real AS confidence,
       n.id <> n.record AND n.parent & 4294967295 <> 0 AS connects
FROM node n JOIN field f ON f.id = n.field
WHERE n.id <> n.parent
UNION ALL
SELECT origin, target, label, 'stated', 1::real, true FROM link
UNION ALL
SELECT m.node, m.target, CASE WHEN m.stated THEN 'is' ELSE 'mentions' END,
       CASE WHEN m.stated THEN 'stated' ELSE 'extracted' END, m.confidence, coalesce(e.joins, true)
FROM naming m LEFT JOIN entity e ON e.id = m.target
UNION ALL
SELECT person, organization, relation, 'extracted', max(confidence), bool_and(p.joins AND o.joins)
FROM tie JOIN entity p ON p.id = person JOIN entity o ON o.id = organization
GROUP BY person, organization, relation
UNION ALL
SELECT origin, target, label, 'inferred', confidence, a.joins AND b.joins
FROM entity_link JOIN entity a ON a.id = origin JOIN entity b ON b.id = target;

-- The counts are outer joins, which the planner drops from a query that does not ask for the specificity.
CREATE VIEW edges AS
SELECT origin, target, label, basis, confidence, (2.0 / (leaving + entering))::real AS specificity, connects
FROM bare_edge
LEFT JOIN (SELECT origin, label, count(*) AS leaving FROM bare_edge GROUP BY 1, 2) o USING (origin, label)
LEFT JOIN (SELECT target, label, count(*) AS entering FROM bare_edge GROUP BY 1, 2) t USING (target, label);
