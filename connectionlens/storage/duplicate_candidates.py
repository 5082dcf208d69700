"""The pairs of entities that await review: similarity links, and matches proposed by record linkage."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from connectionlens.storage.copy_format import format_array, format_text_array
from connectionlens.storage.database import Database

_PROPOSED_ENTITIES = """match_proposal p,
    LATERAL (SELECT entity FROM mention WHERE node = p.left_node_id ORDER BY start LIMIT 1) l,
    LATERAL (SELECT entity FROM mention WHERE node = p.right_node_id ORDER BY start LIMIT 1) r"""


class CandidateRow(NamedTuple):
    left_id: int
    left_name: str
    left_mention_count: int
    right_id: int
    right_name: str
    right_mention_count: int
    type: str
    confidence: float
    reasons: str
    shares_source: bool


class RecordName(NamedTuple):
    """A person or organization whose name is the whole value of a node in a record."""

    record_id: int
    node_id: int
    type: str
    entity_id: int
    name: str


def list_candidates(db: Database, label: str) -> list[CandidateRow]:
    """Return the similarity links with `label` and the proposals that were not rejected, one row per pair."""
    return db.fetch_as(
        CandidateRow,
        f"""SELECT DISTINCT ON (a.id, b.id)
                   a.id, a.name, a.mentions, b.id, b.name, b.mentions, a.type, confidence, reasons, EXISTS (
                       SELECT source_id_of(id) FROM local_entity WHERE entity_id = a.id
                       INTERSECT SELECT source_id_of(id) FROM local_entity WHERE entity_id = b.id)
            FROM (SELECT origin, target, confidence, reasons FROM entity_link WHERE label = %s
                  UNION ALL
                  SELECT least(l.entity, r.entity), greatest(l.entity, r.entity), p.confidence, p.reasons
                  FROM {_PROPOSED_ENTITIES}
                  WHERE l.entity <> r.entity
                    AND NOT EXISTS (SELECT FROM decision WHERE id = p.rejected_by AND NOT is_undone)) pair
            JOIN entity a ON a.id = pair.origin JOIN entity b ON b.id = pair.target
            ORDER BY a.id, b.id, confidence DESC""",
        [label],
    )


def add_proposals(db: Database, proposals: Sequence[tuple[int, int, float]], reasons: str) -> None:
    """Store `proposals`, each a distinct (left node id, right node id) with its confidence."""
    if proposals:
        left_ids, right_ids, confidences = zip(*proposals, strict=True)
        db.execute(
            """INSERT INTO match_proposal SELECT *, %s FROM unnest(%s::bigint[], %s::bigint[], %s::real[])
               ON CONFLICT (left_node_id, right_node_id)
               DO UPDATE SET confidence = excluded.confidence, reasons = excluded.reasons""",
            [
                reasons,
                format_array(left_ids),
                format_array(right_ids),
                format_text_array(list(map(str, confidences))),
            ],
        )


def reject_proposals(db: Database, left_id: int, right_id: int, decision_id: int) -> None:
    """Mark the proposals that pair the entities `left_id` and `right_id` as rejected by `decision_id`."""
    db.execute(
        f"""UPDATE match_proposal SET rejected_by = %s WHERE (left_node_id, right_node_id) IN (
                SELECT p.left_node_id, p.right_node_id FROM {_PROPOSED_ENTITIES}
                WHERE ARRAY[l.entity, r.entity] @> ARRAY[%s, %s]::bigint[])""",
        [decision_id, left_id, right_id],
    )


def get_record_names(db: Database, record_ids: Iterable[int]) -> list[RecordName]:
    """Return the whole-value names in `record_ids`, in document order."""
    return db.fetch_as(
        RecordName,
        """SELECT m.record, m.node, m.type, m.entity, m.name
           FROM (SELECT DISTINCT source_id_of(id) AS id FROM unnest(%(ids)s::bigint[]) id) source
           JOIN mention m ON m.node >= first_node_id(source.id) AND m.node < first_node_id(source.id + 1)
           WHERE m.record IN (SELECT unnest(%(ids)s::bigint[])) AND m.type IN ('person', 'organization')
             AND 2 * (m.stop - m.start) > (SELECT length(body) FROM field_value
                                           WHERE id = (SELECT field_value_id FROM get_node(m.node)))
           ORDER BY m.node""",
        {"ids": format_array(record_ids)},
    )
