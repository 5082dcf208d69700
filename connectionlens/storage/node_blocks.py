"""Encodes and decodes the rows of `node_block`, whose layout the migration `compact_storage` describes."""

import io
import struct
from collections.abc import Iterable
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from connectionlens.model.write_batch import CELL, FIELD, NODE_INDEX, PARENT, POSITION, RECORD, SOURCE_SHIFT
from connectionlens.storage.binary_copy import Columns, read_columns
from connectionlens.storage.copy_format import build_binary_stream, format_array, split_binary_cells
from connectionlens.storage.database import Database

_OFFSET_BITS = 7
_INDEX_MASK = (1 << SOURCE_SHIFT) - 1
#: In the order of the columns of `WriteBatch.nodes`.
_COLUMN_NAMES = ("id", "parent_id", "record_id", "field_id", "field_value_id", "position")
#: The dictionary-encoded columns in table order, each with its element type.
_ELEMENT_TYPES = {FIELD: ">i8", PARENT: ">i4", RECORD: ">i4", CELL: ">i4", POSITION: ">i4"}
_TYPE_OIDS = {">i8": 20, ">i4": 23}
#: The column count, and the length and value of `first_id`.
_ROW_HEADER = struct.Struct(">hiq")
#: An array's length in bytes, dimension count, null flag, element type, element count and lower bound.
_ARRAY_HEADER = struct.Struct(">6i")
_MIGRATION_BATCH_SIZE = 500_000


def encode_nodes(node_ids: NDArray[np.int64], nodes: NDArray[np.int64]) -> bytes:
    """Return the binary COPY rows for `nodes`, which has the columns of `WriteBatch.nodes`, and their ids."""
    if not len(node_ids):
        return b""
    order = np.argsort(node_ids, kind="stable")
    node_ids = node_ids[order]
    first_ids = node_ids >> _OFFSET_BITS << _OFFSET_BITS
    is_block_start = np.diff(first_ids, prepend=-1) != 0
    block_numbers, starts = np.cumsum(is_block_start) - 1, np.flatnonzero(is_block_start)
    arrays, code_columns = [], [(node_ids - first_ids).astype(np.uint8).tobytes()]
    for column, element_type in _ELEMENT_TYPES.items():
        column_dictionaries, codes = _encode_dictionaries(block_numbers, nodes[order, column], element_type)
        arrays.append(column_dictionaries)
        code_columns.append(codes)
    parts: list[bytes] = []
    for first_id, (start, stop), dictionaries in zip(
        first_ids[starts].tolist(),
        pairwise([*starts.tolist(), len(node_ids)]),
        zip(*arrays, strict=True),
        strict=True,
    ):
        length = (stop - start).to_bytes(4)
        parts += (_ROW_HEADER.pack(1 + len(arrays) + len(code_columns), 8, first_id), *dictionaries, length)
        parts.append(length.join([codes[start:stop] for codes in code_columns]))
    return b"".join(parts)


def write_node_rows(db: Database, rows: bytes) -> None:
    db.copy_in("node_block", build_binary_stream([rows]), "binary")


def read_node_columns(db: Database, id_ranges: Iterable[tuple[int, int]]) -> Columns:
    """Return the columns of the view `node` for the inclusive `id_ranges`, ordered by id.

    It is about five times as fast as reading `get_nodes`.
    """
    bounds = np.array(sorted(id_ranges), np.int64).reshape(-1, 2)
    buffer = io.BytesIO()
    db.copy_out(
        f"""SELECT b.* FROM unnest('{format_array(bounds[:, 0].tolist())}'::bigint[],
                                   '{format_array(bounds[:, 1].tolist())}'::bigint[]) r (min_id, max_id),
                LATERAL (SELECT * FROM node_block WHERE first_id BETWEEN min_id & -128 AND max_id OFFSET 0) b""",
        buffer,
        "binary",
    )
    cells = split_binary_cells(buffer.getvalue(), 2 + 2 * len(_ELEMENT_TYPES))
    first_id_cells, offset_cells = cells[0], cells[1 + len(_ELEMENT_TYPES)]
    node_counts = np.fromiter(map(len, offset_cells), np.int64)
    ids = np.frombuffer(b"".join(first_id_cells), ">i8").repeat(node_counts)
    ids = ids + np.frombuffer(b"".join(offset_cells), np.uint8)
    # Two ranges can share a block. An id is in a range if more ranges start than end before it.
    order = np.unique(ids, return_index=True)[1]
    order = order[
        bounds[:, 0].searchsorted(ids[order], "right") > np.sort(bounds[:, 1]).searchsorted(ids[order])
    ]
    columns = {"id": ids[order]}
    source_offsets = columns["id"] & ~_INDEX_MASK
    for index, (column, element_type) in enumerate(_ELEMENT_TYPES.items(), 1):
        dictionaries = [cell[_ARRAY_HEADER.size - 4 :] for cell in cells[index]]
        elements = np.frombuffer(b"".join(dictionaries), _build_element_dtype(element_type))
        sizes = np.fromiter(map(len, dictionaries), np.int64) // elements.itemsize
        codes = np.frombuffer(b"".join(cells[1 + len(_ELEMENT_TYPES) + index]), np.uint8)
        values = elements["value"].astype(np.int64)[
            ((np.cumsum(sizes) - sizes).repeat(node_counts) + codes)[order]
        ]
        if column in (PARENT, RECORD, CELL):
            values += source_offsets * (values > 0) if column == CELL else source_offsets
        columns[_COLUMN_NAMES[column]] = values
    return {name: columns[name] for name in _COLUMN_NAMES}


def count_stored_nodes(db: Database, min_source_id: int, max_source_id: int) -> dict[int, int]:
    """Return the node count of each source within the inclusive bounds that has nodes, registered or not."""
    sql = """SELECT source_id_of(first_id), sum(length(offsets)) FROM node_block
             WHERE first_id >= %s AND first_id < %s GROUP BY 1"""
    return dict(db.fetch_rows(sql, [min_source_id << SOURCE_SHIFT, (max_source_id + 1) << SOURCE_SHIFT]))


def migrate_nodes(db: Database) -> None:
    """Copy the rows of `legacy_node`, one per node, into `node_block`."""
    select = f"SELECT {', '.join(_COLUMN_NAMES)}::bigint FROM legacy_node"
    last_id = 0
    while True:
        query = f"{select} WHERE id > {last_id} ORDER BY id LIMIT {_MIGRATION_BATCH_SIZE}"
        columns = read_columns(db, query, **dict.fromkeys(_COLUMN_NAMES, "i8"))
        if not len(node_ids := columns["id"]):
            break
        nodes = np.column_stack(list(columns.values()))
        nodes[:, [NODE_INDEX, PARENT, RECORD, CELL]] &= _INDEX_MASK
        write_node_rows(db, encode_nodes(node_ids, nodes))
        last_id = int(node_ids[-1])


def _build_element_dtype(element_type: str) -> np.dtype[np.void]:
    return np.dtype([("length", ">i4"), ("value", element_type)])


def _encode_dictionaries(
    block_numbers: NDArray[np.int64], values: NDArray[np.int64], element_type: str
) -> tuple[list[bytes], bytes]:
    """Return each block's distinct `values` as a binary array, and each value's index in its block's array."""
    size = np.dtype(element_type).itemsize
    keys = np.unique(values, return_inverse=True)[1] if size == 8 else values & _INDEX_MASK
    distinct_keys, ranks = np.unique(block_numbers << 32 | keys, return_inverse=True)
    bounds = np.searchsorted(distinct_keys >> 32, np.arange(block_numbers[-1] + 2))
    elements = np.empty(len(distinct_keys), _build_element_dtype(element_type))
    elements["length"], elements["value"][ranks] = size, values
    data, stride, type_oid = elements.tobytes(), elements.itemsize, _TYPE_OIDS[element_type]
    dictionaries = [
        _ARRAY_HEADER.pack(20 + (stop - start) * stride, 1, 0, type_oid, stop - start, 1)
        + data[start * stride : stop * stride]
        for start, stop in pairwise(bounds.tolist())
    ]
    return dictionaries, (ranks - bounds[block_numbers]).astype(np.uint8).tobytes()
