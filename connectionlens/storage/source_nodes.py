"""Reads whole sources back as arrays."""

import io
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

from connectionlens.model.arrays import sort_distinct
from connectionlens.model.source_nodes import SourceInfo, SourceNodes
from connectionlens.model.tree import Field, Kind, Link
from connectionlens.model.write_batch import DERIVED_NODE_OFFSET, SOURCE_SHIFT, get_id_range
from connectionlens.storage.copy_format import format_array, split_binary_cells
from connectionlens.storage.database import Database
from connectionlens.storage.node_blocks import read_node_columns
from connectionlens.storage.scratch_arrays import ScratchSpace

FieldFilter = Callable[[SourceInfo, Field], bool]

#: Small sources are read together, up to this many nodes.
_BATCH_NODE_COUNT = 200_000
_VALUE_CHUNK_NODE_COUNT = 16_384
_VALUE_DTYPE = np.dtype([("id", ">i8"), ("text_id", ">i8"), ("is_null", "?")])
_IN_SOURCE = "{0} >= first_node_id(s.id) AND {0} < first_node_id(s.id + 1) OFFSET 0"


def list_source_infos(db: Database) -> dict[int, SourceInfo]:
    """Return the sources that have nodes, by id."""
    sql = "SELECT id, name, checksum, preset, settings, node_count, format FROM source WHERE node_count > 0 ORDER BY id"
    return {info.id: info for info in db.fetch_as(SourceInfo, sql)}


def iter_source_nodes(
    db: Database,
    infos: Iterable[SourceInfo],
    max_text_length: int,
    needs_values: FieldFilter = lambda *_: True,
) -> Iterator[SourceNodes]:
    """Yield the nodes of each of `infos`.

    Values are cut after `max_text_length` characters, and omitted for the fields that `needs_values` rejects.
    """
    batch: list[SourceInfo] = []
    node_count = 0
    for info in infos:
        if batch and node_count + info.node_count > _BATCH_NODE_COUNT:
            yield from _read_batch(db, batch, max_text_length, needs_values)
            batch, node_count = [], 0
        batch.append(info)
        node_count += info.node_count
    if batch:
        yield from _read_batch(db, batch, max_text_length, needs_values)


def plan_id_ranges(node_counts: Iterable[tuple[int, int]], block_length: int) -> list[list[tuple[int, int]]]:
    """Cover the sources of `node_counts`, in id order, with blocks of inclusive ranges of about `block_length` ids."""
    blocks: list[list[tuple[int, int]]] = [[]]
    capacity = block_length
    for source_id, node_count in sorted(node_counts):
        for first_id in source_id << SOURCE_SHIFT, (source_id << SOURCE_SHIFT) + DERIVED_NODE_OFFSET:
            for start in range(0, node_count, block_length):
                if capacity <= 0:
                    blocks.append([])
                    capacity = block_length
                length = min(block_length, node_count - start)
                blocks[-1].append((first_id + start, first_id + start + length - 1))
                capacity -= length
    return blocks


def _read_batch(
    db: Database, infos: list[SourceInfo], max_text_length: int, needs_values: FieldFilter
) -> list[SourceNodes]:
    sources = f"unnest('{format_array(info.id for info in infos)}'::bigint[]) s (id)"
    # Decoding takes several times the memory of its result, so a large source is read in blocks.
    blocks = plan_id_ranges(((info.id, info.node_count) for info in infos), _BATCH_NODE_COUNT)
    nodes = ScratchSpace().collect_blocks(
        map(partial(read_node_columns, db), blocks), sum(info.node_count for info in infos)
    )
    del nodes["position"]
    rows_by_source = {info.id: slice(*nodes["id"].searchsorted(get_id_range(info.id))) for info in infos}
    field_ids_by_source = {
        key: sort_distinct(nodes["field_id"][rows]).tolist() for key, rows in rows_by_source.items()
    }
    fields = _read_fields(
        db, {field_id for field_ids in field_ids_by_source.values() for field_id in field_ids}
    )
    is_needed = {
        info.id: {field_id: needs_values(info, fields[field_id]) for field_id in field_ids_by_source[info.id]}
        for info in infos
    }
    value_field_ids = {field_id for flags in is_needed.values() for field_id, flag in flags.items() if flag}
    values, texts = _read_values(db, blocks, value_field_ids, max_text_length)
    text_indices, is_null = _index_texts(nodes["id"], nodes.pop("field_value_id"), values)
    superseded_ids = db.fetch_column(
        f"""SELECT r.* FROM {sources}, LATERAL (SELECT record_id FROM record_version
                                                WHERE is_superseded AND {_IN_SOURCE.format("record_id")}) r"""
    )
    text_indices[np.isin(nodes["record_id"], superseded_ids)] = -1
    null_text_indices = np.where(is_null, text_indices, -1)
    text_indices[is_null] = -1
    links_by_source: defaultdict[int, list[Link]] = defaultdict(list)
    link_sql = (
        f"SELECT l.* FROM {sources}, LATERAL (SELECT * FROM node_link WHERE {_IN_SOURCE.format('origin')}) l"
    )
    for link in db.fetch_as(Link, link_sql):
        links_by_source[link.origin >> SOURCE_SHIFT].append(link)
    results = []
    for info in infos:
        rows = rows_by_source[info.id]
        columns = (nodes[name][rows] for name in ("id", "parent_id", "record_id", "field_id"))
        node_ids, parent_ids, record_ids, field_ids = columns
        # Another source of the batch may need a field of the same name.
        text_indices[rows][
            np.isin(field_ids, [key for key in value_field_ids if not is_needed[info.id].get(key, True)])
        ] = -1
        results.append(
            SourceNodes(
                info,
                node_ids,
                parent_ids,
                record_ids,
                field_ids,
                text_indices[rows],
                null_text_indices[rows],
                texts,
                fields,
                links_by_source[info.id],
            )
        )
    return results


def _index_texts(
    node_ids: NDArray[np.int64], value_ids: NDArray[np.int64], values: NDArray[np.void]
) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """Return the row in `values` of each node's text, or -1, and whether it is null. Equal texts share one row."""
    # The id of a field value is that of its first node.
    first_nodes = node_ids.searchsorted(values["id"].astype(np.int64))
    _, first_rows, codes = np.unique(
        values["text_id"].astype(np.int64), return_index=True, return_inverse=True
    )
    rows, is_null = np.full(len(node_ids), -1), np.zeros(len(node_ids), bool)
    rows[first_nodes], is_null[first_nodes] = first_rows[codes], values["is_null"]
    value_positions = node_ids.searchsorted(value_ids)
    return rows[value_positions], is_null[value_positions]


def _read_values(
    db: Database, blocks: list[list[tuple[int, int]]], field_ids: Iterable[int], max_text_length: int
) -> tuple[NDArray[np.void], list[str]]:
    """Return the rows of `_VALUE_DTYPE` and the texts of the values. Aggregates avoid a Python object per cell."""
    rows, texts, field_array = bytearray(), [], format_array(field_ids)
    for id_ranges in blocks:
        min_ids, max_ids = map(format_array, zip(*id_ranges, strict=True))
        db.copy_out(
            f"""SELECT string_agg(int8send(v.id) || int8send(v.text_id) || boolsend(v.status = 'null'), ''),
                       string_agg(textsend(left(v.body, {max_text_length})), '\\x00')
                FROM unnest('{min_ids}'::bigint[], '{max_ids}'::bigint[]) r (min_id, max_id),
                     LATERAL (SELECT * FROM field_value WHERE id BETWEEN min_id AND max_id OFFSET 0) v
                WHERE v.field_id = ANY('{field_array}'::bigint[]) GROUP BY v.id / {_VALUE_CHUNK_NODE_COUNT}""",
            buffer := io.BytesIO(),
            "binary",
        )
        row_chunks, text_chunks = split_binary_cells(buffer.getvalue(), 2)
        rows += b"".join(row_chunks)
        texts += [text for chunk in text_chunks for text in chunk.decode().split("\0")]
    return np.frombuffer(rows, _VALUE_DTYPE), texts


def _read_fields(db: Database, field_ids: Iterable[int]) -> dict[int, Field]:
    rows = db.fetch_rows(
        "SELECT id, path, name, kind, qualifier FROM field WHERE id = ANY(%s::bigint[])",
        [format_array(field_ids)],
    )
    return {
        field_id: Field(path, name, Kind(kind), detail=qualifier)
        for field_id, path, name, kind, qualifier in rows
    }
