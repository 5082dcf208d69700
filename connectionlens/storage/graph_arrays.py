"""Reads the graph, or a part of it, into NumPy arrays through COPY's binary format."""

from collections.abc import Collection, Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from connectionlens.model.entity import EntityType
from connectionlens.model.relation import RelationType
from connectionlens.storage import scratch_arrays
from connectionlens.storage.binary_copy import Columns, read_columns
from connectionlens.storage.copy_format import format_array
from connectionlens.storage.database import Database
from connectionlens.storage.node_blocks import read_node_columns
from connectionlens.storage.scratch_arrays import ScratchSpace
from connectionlens.storage.source_nodes import plan_id_ranges

#: An entity type or a relation type is encoded as its index in these tuples.
ENTITY_TYPES, RELATION_TYPES = tuple(EntityType), tuple(RelationType)
_INT64, _INT32, _BOOL, _FLOAT32 = "i8", "i4", "?", "f4"
#: The `mention_edge` view for given nodes. The planner cannot push a node filter into the view itself.
_SELECTED_MENTION_EDGES = """
    SELECT node_id, target, bool_or(is_whole_value), max(confidence) FROM (
        SELECT n.id AS node_id, coalesce(k.entity_id, v.join_key) AS target, true AS is_whole_value,
               1::real AS confidence
        FROM unnest({ids}) requested, get_node(requested) n,
             LATERAL (SELECT join_key FROM field_value WHERE id = n.field_value_id AND status = 'real' OFFSET 0) v,
             LATERAL (SELECT min(entity_id) AS entity_id, count(*) FROM entity_key WHERE name_key = v.join_key) k
        WHERE v.join_key IS NOT NULL AND k.count <= 1
          AND NOT EXISTS (SELECT FROM record_version WHERE record_id = n.record_id AND is_superseded)
        UNION ALL
        SELECT node, entity, false, confidence FROM mention WHERE node = ANY({ids})
    ) edges GROUP BY 1, 2"""


class GraphArrays(NamedTuple):
    #: Ordered by id. A record is its own parent, because no path leads from a record to its container.
    nodes: Columns
    #: Ordered by id.
    entities: Columns
    #: Ordered by node, then by target.
    mention_edges: Columns
    #: Ordered by target, then by origin.
    links: Columns
    #: The nodes that name the subject of a record, ordered by node.
    subject_names: Columns
    #: Ordered by the lower entity id, then by the higher one.
    similarity_links: Columns
    #: One row per (node, subject, object), in that order, whatever the number of roles. A tie has type -1.
    relations: Columns


def read_graph_arrays(db: Database, scratch: ScratchSpace | None = None) -> GraphArrays:
    source_ids = db.fetch_column("SELECT id FROM source WHERE node_count > 0")
    return GraphArrays(
        read_nodes(db, source_ids, scratch or ScratchSpace()),
        read_entities(db, None),
        _read_mention_edges(db, None),
        _read_links(db, None),
        _read_subject_names(db, None),
        _read_similarity_links(db, None),
        _read_relations(db, None),
    )


def read_partial_arrays(
    db: Database, new_nodes: Columns, node_ids: Collection[int], entity_ids: Collection[int]
) -> GraphArrays:
    """Return the edges that leave `node_ids`, the similarity links of `entity_ids`, and the entities of both."""
    mention_edges, links = _read_mention_edges(db, node_ids), _read_links(db, node_ids)
    subject_names = _read_subject_names(db, links["target"].tolist())
    similarity_links, relations = _read_similarity_links(db, entity_ids), _read_relations(db, node_ids)
    id_columns = (
        *(mention_edges["target"], subject_names["entity"], relations["subject"], relations["object"]),
        *(similarity_links["lower"], similarity_links["higher"]),
    )
    entities = read_entities(db, {*entity_ids, *np.concatenate(id_columns).tolist()})
    return GraphArrays(new_nodes, entities, mention_edges, links, subject_names, similarity_links, relations)


def read_nodes(db: Database, source_ids: Collection[int], scratch: ScratchSpace) -> Columns:
    """Return the nodes of `source_ids`. They are read one block at a time."""
    node_counts = db.fetch_rows(
        "SELECT id, node_count FROM source WHERE id = ANY(%s::integer[]) ORDER BY id",
        [format_array(source_ids)],
    )
    blocks = plan_id_ranges(node_counts, scratch_arrays.BLOCK_LENGTH)
    return scratch.collect_blocks(
        map(partial(_read_node_ranges, db), blocks), sum(count for _, count in node_counts)
    )


def _read_node_ranges(db: Database, id_ranges: list[tuple[int, int]]) -> Columns:
    nodes = read_node_columns(db, id_ranges)
    ids, record_ids = nodes["id"], nodes["record_id"]
    parent_ids = np.where(ids == record_ids, ids, nodes["parent_id"])
    return {"id": ids, "parent": parent_ids, "record": record_ids, "field": nodes["field_id"]}


def read_entities(db: Database, entity_ids: Collection[int] | None) -> Columns:
    query = f"""SELECT id, {_encode_enum("type", ENTITY_TYPES)}, joins, length(tokens), name ~ '[0-9]'
                FROM entity WHERE {_build_filter("id", entity_ids)} ORDER BY id"""
    return read_columns(db, query, id=_INT64, type=_INT32, joins=_BOOL, token_count=_INT32, has_digit=_BOOL)


def _read_mention_edges(db: Database, node_ids: Collection[int] | None) -> Columns:
    query = "SELECT node_id, target, is_whole_value, confidence FROM mention_edge"
    if node_ids is not None:
        query = _SELECTED_MENTION_EDGES.format(ids=_format_ids(node_ids))
    dtypes = {"node": _INT64, "target": _INT64, "is_whole_value": _BOOL, "confidence": _FLOAT32}
    return read_columns(db, f"{query} ORDER BY 1, 2", **dtypes)


# While a stage is unfinished, derived rows can refer to deleted nodes and entities. The queries below skip those.


def _read_links(db: Database, origin_ids: Collection[int] | None) -> Columns:
    query = f"""SELECT origin_id, target_id, bool_or(basis = 'stated'), max(confidence)::real FROM record_link
                WHERE {_build_filter("origin_id", origin_ids)}
                  AND EXISTS (SELECT FROM get_node(origin_id)) AND EXISTS (SELECT FROM get_node(target_id))
                GROUP BY 2, 1 ORDER BY 2, 1"""
    return read_columns(db, query, origin=_INT64, target=_INT64, is_stated=_BOOL, confidence=_FLOAT32)


def _read_subject_names(db: Database, node_ids: Collection[int] | None) -> Columns:
    """Return the names of all subjects, or of those in the records of `node_ids`."""
    record_filter = "true" if node_ids is None else "false"
    if node_ids:
        record_filter = (
            f"v.record_id IN (SELECT record_id FROM unnest({_format_ids(node_ids)}) i, get_node(i))"
        )
    query = f"""SELECT v.node_id, l.entity_id FROM subject_value v JOIN local_entity l ON l.id = v.subject_id
                WHERE {record_filter} AND v.kind IN ('name', 'label') AND l.entity_id IN (SELECT id FROM entity)
                ORDER BY 1, 2"""
    return read_columns(db, query, node=_INT64, entity=_INT64)


def _read_similarity_links(db: Database, entity_ids: Collection[int] | None) -> Columns:
    query = f"""SELECT least(origin, target), greatest(origin, target), max(confidence) FROM similarity_link
                WHERE ({_build_filter("origin", entity_ids)} OR {_build_filter("target", entity_ids)})
                  AND origin IN (SELECT id FROM entity) AND target IN (SELECT id FROM entity)
                GROUP BY 1, 2 ORDER BY 1, 2"""
    return read_columns(db, query, lower=_INT64, higher=_INT64, confidence=_FLOAT32)


def _read_relations(db: Database, node_ids: Collection[int] | None) -> Columns:
    query = f"""SELECT node_id, subject_id, object_id,
                       min(CASE WHEN tie_relation IS NULL THEN {_encode_enum("relation_type", RELATION_TYPES)}
                                ELSE -1 END),
                       bool_or(basis = 'stated'), bool_and(is_ambiguous), max(confidence)::real
                FROM relation_edge
                WHERE {_build_filter("node_id", node_ids)} AND EXISTS (SELECT FROM get_node(node_id))
                  AND subject_id <> object_id
                  AND subject_id IN (SELECT id FROM entity) AND object_id IN (SELECT id FROM entity)
                GROUP BY 1, 2, 3 ORDER BY 1, 2, 3"""
    id_dtypes = dict.fromkeys(("node", "subject", "object"), _INT64)
    return read_columns(
        db, query, **id_dtypes, type=_INT32, is_stated=_BOOL, is_ambiguous=_BOOL, confidence=_FLOAT32
    )


def _build_filter(column: str, ids: Iterable[int] | None) -> str:
    return "true" if ids is None else f"{column} = ANY({_format_ids(ids)})"


def _format_ids(ids: Iterable[int]) -> str:
    """Return `ids` as an SQL literal, since COPY takes no parameters."""
    return f"'{format_array(ids)}'::bigint[]"


def _encode_enum(column: str, members: tuple[str, ...]) -> str:
    """Return the SQL expression for the zero-based index of `column` in `members`."""
    return f"array_position('{{{','.join(members)}}}'::text[], {column}) - 1"
