-- Who is named where. An occurrence belongs to a sighting, and a sighting to an entity, so that regrouping
-- rewrites a few sightings and no occurrence.

-- The id is a hash of content, so it does not depend on the order of loading.
CREATE TABLE entity (
    id bigint PRIMARY KEY,
    type text NOT NULL,
    name text NOT NULL,
    mentions integer NOT NULL,
    -- False for dates, bare surnames, initials and names that fit many, which never link records.
    joins boolean NOT NULL,
    -- Every way in which it is written, the most frequent first, and the folded words of those.
    spellings text[] NOT NULL,
    words tsvector NOT NULL
);
CREATE INDEX ON entity USING gin (words);

-- A person's name in one record, or any other name in one source. See connectionlens.linking.sightings.
-- Its id is in the range of its source, like a node's.
CREATE TABLE sighting (
    id bigint PRIMARY KEY,
    entity bigint NOT NULL,
    -- The hash of its name's key. A cell that holds the same name, address or URI has the same.
    key bigint NOT NULL,
    -- The node within which the name is taken to mean one thing.
    scope bigint NOT NULL,
    -- True from the removal of its source until the entities are brought up to date.
    gone boolean NOT NULL DEFAULT false,
    type text NOT NULL,
    -- What ties it to the rest of its entity: name, orcid, birth date, affiliation, co-authors or decision.
    ground text NOT NULL,
    -- Its spellings with their counts, and the evidence about it.
    details json NOT NULL
);
CREATE INDEX ON sighting (entity);
CREATE INDEX ON sighting (id) WHERE gone;

-- Only sightings that share a block are compared.
CREATE TABLE sighting_block (
    block bigint NOT NULL,
    sighting bigint NOT NULL
);
CREATE INDEX ON sighting_block (block);

CREATE TABLE occurrence (
    node bigint NOT NULL,
    record bigint NOT NULL,
    sighting bigint NOT NULL,
    start integer NOT NULL,
    stop integer NOT NULL,
    confidence real NOT NULL,
    name text NOT NULL
);
CREATE INDEX ON occurrence (node);
CREATE INDEX ON occurrence (sighting);

-- A place where a name is written. With `by_name`, nothing but the name says that it is this entity.
CREATE VIEW mention AS
SELECT o.node, o.record, o.start, o.stop, o.confidence, s.type, o.name, s.entity, s.ground,
       s.ground = 'name' AND s.type NOT IN ('email', 'uri') AS by_name
FROM occurrence o JOIN sighting s ON s.id = o.sighting;

-- The entity that a cell's key stands for, where a whole value is also a name found in text.
CREATE VIEW entity_key AS
SELECT DISTINCT key, entity FROM sighting WHERE type IN ('organization', 'email', 'uri');

-- An inferred edge, as found in one block.
CREATE TABLE likeness (
    block bigint NOT NULL,
    origin bigint NOT NULL,
    target bigint NOT NULL,
    -- `likely the same as`, or `subsidiary of`.
    label text NOT NULL,
    confidence real NOT NULL,
    reasons text NOT NULL
);
CREATE INDEX ON likeness (block);
CREATE INDEX ON likeness (origin);
CREATE INDEX ON likeness (target);

CREATE VIEW entity_link AS
SELECT DISTINCT ON (origin, target) origin, target, label, confidence, reasons
FROM likeness
ORDER BY origin, target, confidence DESC, reasons;
