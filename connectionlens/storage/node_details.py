"""Looks up the content of given nodes, and the non-tree edges incident to them."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from connectionlens.model.column import NullStatus
from connectionlens.model.write_batch import SOURCE_SHIFT
from connectionlens.storage.copy_format import format_array
from connectionlens.storage.database import Database

#: The match basis of a mention that only its name assigns to its entity.
NAME_MATCH_BASIS = "name"
_NUMERIC_PATTERN = re.compile("[0-9 .,:-]*")
#: A row's cells directly follow it, and SQLite allows 2,000 columns.
_MAX_ROW_NODES = 2000


class NodeDetails(NamedTuple):
    """A node with its location, its value and the value's null label."""

    id: int
    parent: int
    record: int
    source: str
    checksum: str
    location: str
    field: str
    name: str
    kind: str
    identifier: str | None
    value: str | None
    status: str | None
    reason: str | None
    masked_spans: list[int] | None
    attribute_type: str | None


class MentionRow(NamedTuple):
    node: int
    entity: int
    type: str
    start: int
    stop: int
    confidence: float


class RelationRow(NamedTuple):
    """A row of the `relation_edge` view: a relation from a structured record, or a tie."""

    node: int
    record: int
    subject: int
    object: int
    type: str
    role: str
    amount: float | None
    currency: str | None
    share: str | None
    start_date: str | None
    end_date: str | None
    year: int | None
    #: The quotation is either `quote`, or the span from `start` to `stop` of the node's value.
    quote: str | None
    start: int | None
    stop: int | None
    #: The relation's name in `ties`, or None if it is not a tie.
    tie_relation: str | None
    basis: str
    unclear: bool
    confidence: float
    #: The lowest coverage of the discovered foreign keys that identify its parties.
    key_coverage: float | None


class SimilarityLinkRow(NamedTuple):
    origin: int
    target: int
    label: str
    confidence: float
    reasons: str


class NodeLinkRow(NamedTuple):
    origin: int
    target: int
    label: str
    #: `stated`, or `inferred` for a discovered foreign key.
    basis: str
    confidence: float


class SubjectIdentity(NamedTuple):
    """What identifies the subject that a node names or that its relation involves."""

    #: The match basis of a person, or `decision`. Empty otherwise.
    basis: str
    key: str
    identifiers: list[str]


class SourceLabel(NamedTuple):
    path: str
    format: str


def get_node_details(db: Database, node_ids: Iterable[int]) -> dict[int, NodeDetails]:
    # `OFFSET 0` forces an index lookup per node, and avoids planning a six-table join on every call.
    rows = db.fetch_as(
        NodeDetails,
        """SELECT n.id, n.parent_id, n.record_id, s.name, s.checksum, location(n.id), f.path, f.name, f.kind,
                  (SELECT identifier FROM record_identifier WHERE record_id = n.id),
                  v.body, v.status, v.reason, v.masked_spans, v.attribute_type
           FROM unnest(%s::bigint[]) requested CROSS JOIN get_node(requested) n
           CROSS JOIN LATERAL (SELECT name, checksum FROM source WHERE id = source_id_of(n.id) OFFSET 0) s
           CROSS JOIN LATERAL (SELECT path, name, kind FROM field WHERE id = n.field_id OFFSET 0) f
           LEFT JOIN LATERAL (SELECT * FROM field_value WHERE id = n.field_value_id OFFSET 0) v ON true""",
        [format_array(set(node_ids))],
    )
    return {row.id: row for row in rows}


def get_mentions(db: Database, node_ids: Collection[int]) -> list[MentionRow]:
    """Return the mentions in `node_ids`, in text order."""
    rows = _select_by_any_column(
        db, "SELECT node, entity, type, start, stop, confidence FROM mention", node=node_ids
    )
    return sorted(map(MentionRow._make, rows), key=lambda mention: (mention.node, mention.start))


def get_match_bases(db: Database, pairs: Collection[tuple[int, int]]) -> dict[tuple[int, int], str]:
    """Return, for each (entity id, record id), the weakest basis on which the record's mention is that entity."""
    # The scope of a person is a record. The scope of any other local entity is its source.
    source_scopes = {record_id: record_id >> SOURCE_SHIFT << SOURCE_SHIFT for _, record_id in pairs}
    rows = db.fetch_rows(
        """SELECT entity_id, scope_node_id, match_basis FROM local_entity
           WHERE entity_id = ANY(%s::bigint[]) AND scope_node_id = ANY(%s::bigint[])
             AND (type = 'person' OR match_basis = 'decision')
           ORDER BY match_basis = 'name', match_basis""",
        [
            format_array(entity_id for entity_id, _ in pairs),
            format_array({*source_scopes, *source_scopes.values()}),
        ],
    )
    bases = {(entity_id, scope_id): basis for entity_id, scope_id, basis in rows}
    return {
        (entity_id, record_id): bases.get((entity_id, record_id))
        or bases.get((entity_id, source_scopes[record_id]), NAME_MATCH_BASIS)
        for entity_id, record_id in pairs
    }


def get_subject_identities(
    db: Database, pairs: Collection[tuple[int, int]]
) -> dict[tuple[int, int], SubjectIdentity]:
    """Return, for each (entity id, node id), the subject by which the node refers to the entity, if it has one."""
    rows = db.fetch_rows(
        """SELECT p.entity_id, p.node_id,
                  CASE WHEN l.type = 'person' OR match_basis = 'decision' THEN match_basis ELSE '' END, s.key,
                  ARRAY(SELECT value FROM subject_value WHERE subject_id = s.id AND kind = 'identifier')
           FROM unnest(%s::bigint[], %s::bigint[]) p (entity_id, node_id), LATERAL (
               SELECT local_entity_id FROM mention_span WHERE node_id = p.node_id
               UNION SELECT unnest(ARRAY[subject_local_id, object_local_id]) FROM record_relation
                     WHERE node_id = p.node_id) m (id),
               LATERAL (SELECT * FROM local_entity WHERE id = m.id OFFSET 0) l,
               LATERAL (SELECT * FROM subject WHERE id = m.id OFFSET 0) s
           WHERE l.entity_id = p.entity_id ORDER BY s.id DESC""",
        [format_array(entity_id for entity_id, _ in pairs), format_array(node_id for _, node_id in pairs)],
    )
    return {(entity_id, node_id): SubjectIdentity(*identity) for entity_id, node_id, *identity in rows}


def get_relations(
    db: Database, nodes: Collection[int] = (), entities: Collection[int] = ()
) -> list[RelationRow]:
    """Return the relations that are stated in one of `nodes` or involve one of `entities`."""
    select = """SELECT node_id, record_id, subject_id, object_id, relation_type, role, amount::float8, currency, share,
                       start_date, end_date, year, quote, start_offset, end_offset, tie_relation, basis,
                       is_ambiguous, confidence, round(key_coverage::numeric, 4)::float8 FROM relation_edge"""
    rows = _select_by_any_column(db, select, node_id=nodes, subject_id=entities, object_id=entities)
    return sorted(
        map(RelationRow._make, rows), key=lambda row: (row.node, row.unclear, row.start or 0, repr(row))
    )


def get_similarity_links(db: Database, entity_ids: Collection[int]) -> list[SimilarityLinkRow]:
    """Return the similarity links of `entity_ids`, one per pair, by descending confidence."""
    select = "SELECT origin, target, label, confidence, reasons FROM entity_link"
    rows = _select_by_any_column(db, select, origin=entity_ids, target=entity_ids)
    return sorted(map(SimilarityLinkRow._make, rows), key=lambda link: (-link.confidence, link))


def get_node_links(
    db: Database, origin_ids: Collection[int], target_ids: Collection[int]
) -> list[NodeLinkRow]:
    """Return the links that leave one of the nodes `origin_ids` or enter one of `target_ids`."""
    select = "SELECT origin_id, target_id, label, basis, confidence FROM record_link"
    return sorted(
        map(NodeLinkRow._make, _select_by_any_column(db, select, origin_id=origin_ids, target_id=target_ids))
    )


def get_source_labels(db: Database, source_ids: Collection[int] | None) -> dict[int, SourceLabel]:
    """Return the path and format of `source_ids`, or of all sources if None."""
    rows = db.fetch_rows(
        "SELECT id, name, format FROM source WHERE %(ids)s::bigint[] IS NULL OR id = ANY(%(ids)s)",
        {"ids": None if source_ids is None else format_array(source_ids)},
    )
    return {source_id: SourceLabel(*label) for source_id, *label in rows}


def find_placeholder_records(db: Database, record_ids: Collection[int]) -> set[int]:
    """Return the `record_ids` that contain a null and otherwise only numbers, like a lookup row for `Unknown`."""
    if not record_ids:
        return set()
    values: defaultdict[int, list[tuple[str, str]]] = defaultdict(list)
    for record_id, status, text in db.fetch_rows(
        """SELECT requested.id, v.status, left(v.body, 100)
           FROM unnest(%s::bigint[]) requested (id), get_nodes(requested.id, requested.id + %s) n,
                LATERAL (SELECT * FROM field_value WHERE id = n.field_value_id OFFSET 0) v
           WHERE n.record_id = requested.id""",
        [format_array(record_ids), _MAX_ROW_NODES],
    ):
        values[record_id].append((status, text))
    return {
        record_id
        for record_id, rows in values.items()
        if any(status == NullStatus.NULL for status, _ in rows)
        and all(status == NullStatus.NULL or _NUMERIC_PATTERN.fullmatch(text) for status, text in rows)
    }


def find_records_by_identifier(db: Database, identifier: str) -> list[int]:
    if not identifier.isprintable():
        return []
    return db.fetch_column("SELECT record_id FROM record_identifier WHERE identifier = %s", [identifier])


def _select_by_any_column(
    db: Database, select: str, **ids_by_column: Collection[int]
) -> set[tuple[Any, ...]]:
    """Return the rows of `select` in which any column of `ids_by_column` has one of its ids."""
    parameters = {column: format_array(ids) for column, ids in ids_by_column.items() if ids}
    sql = " UNION ALL ".join(
        f"{select} WHERE {column} = ANY(%({column})s::bigint[])" for column in parameters
    )
    return set(db.fetch_rows(sql, parameters)) if parameters else set()
