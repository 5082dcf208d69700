"""Splits sources into partitions of whole records: the unit of work of entity resolution and relation extraction."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from connectionlens.model.tree import Kind
from connectionlens.model.write_batch import DERIVED_NODE_OFFSET, SOURCE_SHIFT, get_id_range, get_source_id
from connectionlens.storage.binary_copy import Columns
from connectionlens.storage.copy_format import format_array
from connectionlens.storage.database import Database
from connectionlens.storage.node_blocks import read_node_columns

#: Types are corrected by the statistics of one partition, so this size is part of the definition of the graph.
PARTITION_NODE_COUNT = 50_000
#: Partitions are enlarged until reading all of them scans the source at most this many times.
_MAX_SCAN_RATIO = 4


class SourcePartition(NamedTuple):
    """The nodes whose record id is in `range(start_id, stop_id)`."""

    start_id: int
    stop_id: int
    #: Bounds of their ids, without `DERIVED_NODE_OFFSET`. The bounds of partitions overlap if records interleave.
    min_node_id: int
    max_node_id: int
    #: The `stop_id` of the source's last partition.
    source_stop_id: int

    @property
    def source_id(self) -> int:
        return get_source_id(self.start_id)

    @property
    def node_count(self) -> int:
        return self.stop_id - self.start_id


def list_partitions(
    db: Database, source_ids: Iterable[int], changed_values: Mapping[int, Collection[int]]
) -> list[SourcePartition]:
    """Return the partitions of `source_ids` by id; of a source in `changed_values`, those with these field values."""
    partitions: list[SourcePartition] = []
    for source_id, node_count in db.fetch_rows(
        "SELECT id, node_count FROM source WHERE id = ANY(%s::integer[]) ORDER BY id",
        [format_array(source_ids)],
    ):
        root_id = source_id << SOURCE_SHIFT
        if node_count <= PARTITION_NODE_COUNT:
            stop_id = root_id + node_count
            partitions.append(SourcePartition(root_id, stop_id, root_id, stop_id - 1, stop_id))
            continue
        if not (stored := _read_partitions(db, source_id)):
            db.copy_rows("source_partition", _plan_partitions(db, root_id, node_count))
            stored = _read_partitions(db, source_id)
        if source_id in changed_values:
            record_ids = _get_record_ids(db, changed_values[source_id])
            stored = [stored[index] for index in np.unique(find_partition_indices(stored, record_ids))]
        partitions += stored
    return partitions


def group_partitions(
    partitions: Iterable[SourcePartition], min_node_count: int
) -> Iterator[list[SourcePartition]]:
    """Yield consecutive `partitions` in groups. All but the last have at least `min_node_count` nodes."""
    group: list[SourcePartition] = []
    node_count = 0
    for partition in partitions:
        group.append(partition)
        node_count += partition.node_count
        if node_count >= min_node_count:
            yield group
            group, node_count = [], 0
    if group:
        yield group


def find_partition_indices(
    partitions: Sequence[SourcePartition], record_ids: Sequence[int] | NDArray[np.int64]
) -> NDArray[np.int64]:
    """Return, for each of `record_ids`, the index of the last of `partitions` that starts at or before it."""
    start_ids = np.array([partition.start_id for partition in partitions], np.int64)
    return start_ids.searchsorted(np.asarray(record_ids, np.int64), "right") - 1


def select_partition_rows(
    partitions: Sequence[SourcePartition], table: str, node_column: str, columns: str
) -> str:
    """Return a FROM item `n` with the `columns`, including `record_id`, of the rows of `table` in `partitions`."""
    arrays = ", ".join(f"'{format_array(column)}'::bigint[]" for column in zip(*partitions, strict=True))
    return f"""(SELECT n.* FROM unnest({arrays}) p (start_id, stop_id, min_node_id, max_node_id, source_stop_id),
                    unnest(ARRAY[0, {DERIVED_NODE_OFFSET}]) id_offset, LATERAL (
                        SELECT {columns} FROM {table}
                        WHERE {node_column} BETWEEN min_node_id + id_offset AND max_node_id + id_offset OFFSET 0) n
                WHERE n.record_id >= start_id AND n.record_id < stop_id) n"""


def list_node_id_ranges(partitions: Iterable[SourcePartition]) -> list[tuple[int, int]]:
    """Return inclusive id ranges that cover the nodes of `partitions`."""
    return [
        (p.min_node_id + offset, p.max_node_id + offset)
        for p in partitions
        for offset in (0, DERIVED_NODE_OFFSET)
    ]


def read_partition_nodes(db: Database, partitions: Sequence[SourcePartition]) -> Columns:
    """Return the columns of the nodes of `partitions`, which must be ordered by id."""
    nodes = read_node_columns(db, list_node_id_ranges(partitions))
    indices = find_partition_indices(partitions, nodes["record_id"])
    stop_ids = np.array([partition.stop_id for partition in partitions], np.int64)
    is_member = (indices >= 0) & (nodes["record_id"] < stop_ids[indices])
    return {name: column[is_member] for name, column in nodes.items() if name != "position"}


def _read_partitions(db: Database, source_id: int) -> list[SourcePartition]:
    sql = "SELECT *, max(stop_id) OVER () FROM source_partition WHERE start_id BETWEEN %s AND %s ORDER BY 1"
    return db.fetch_as(SourcePartition, sql, get_id_range(source_id))


def _plan_partitions(db: Database, root_id: int, node_count: int) -> list[list[int]]:
    """Return the rows of `source_partition` for the source whose first node is `root_id`."""
    # The pages or paragraphs of one document are one scope of coreference, so they stay together.
    boundary_ids = db.fetch_column(
        """SELECT DISTINCT CASE WHEN (SELECT kind FROM field WHERE id = r.field_id) = ANY(%s)
                                THEN r.parent_id ELSE r.id END
           FROM generate_series(%s::bigint, %s, %s) boundary_id, get_node(boundary_id) n, get_node(n.record_id) r
           ORDER BY 1""",
        [[Kind.PAGE, Kind.PARAGRAPH], root_id, root_id + node_count - 1, PARTITION_NODE_COUNT],
    )
    # The bounds are those of whole blocks, which need no decoding.
    bounds = db.fetch_rows(
        f"""SELECT min(record_id), min(base_id + get_byte(offsets, 0)),
                   max(base_id + get_byte(offsets, length(offsets) - 1))
            FROM (SELECT first_id & ~{DERIVED_NODE_OFFSET} AS base_id, offsets,
                         {root_id} + unnest(record_indices) AS record_id
                  FROM node_block WHERE first_id BETWEEN %s AND %s) b
            GROUP BY width_bucket(record_id, %s::bigint[]) ORDER BY 1""",
        [*get_id_range(get_source_id(root_id)), format_array(boundary_ids)],
    )
    start_ids, min_ids, max_ids = np.array(bounds, np.int64).T
    # Records are scattered in an unsorted RDF file.
    while (max_ids - min_ids).sum() > _MAX_SCAN_RATIO * node_count:
        pair_starts, start_ids = np.arange(0, len(start_ids), 2), start_ids[::2]
        min_ids, max_ids = (
            np.minimum.reduceat(min_ids, pair_starts),
            np.maximum.reduceat(max_ids, pair_starts),
        )
    stop_ids = np.r_[start_ids[1:], max_ids.max() + 1]
    return list(np.stack((start_ids, stop_ids, min_ids, max_ids), axis=1).tolist())


def _get_record_ids(db: Database, field_value_ids: Iterable[int]) -> list[int]:
    return db.fetch_column(
        """SELECT DISTINCT (SELECT record_id FROM get_node(first_node_id(source_id) + node_index))
           FROM field_value, unnest(node_indices) node_index WHERE id = ANY(%s::bigint[])""",
        [format_array(field_value_ids)],
    )
