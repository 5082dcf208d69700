"""The id of each vertex. Node ids are mostly consecutive, so they are run-length encoded."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import Self, overload

import numpy as np
from numpy.typing import ArrayLike

from connectionlens.explore.graph.csr import IndexArray, Int64Array
from connectionlens.storage.scratch_arrays import iter_blocks


class VertexIds:
    """A read-only array of ids, indexed by vertex.

    Run `i` has the nodes from `run_starts[i]` to `run_starts[i + 1]`, with consecutive ids from `run_ids[i]`. The first
    run is empty. `other_ids` are those of the vertices after the last node.
    """

    def __init__(self, run_starts: IndexArray, run_ids: Int64Array, other_ids: Int64Array) -> None:
        self.run_starts, self.run_ids, self.other_ids = run_starts, run_ids, other_ids
        self.node_count = run_starts.item(-1)

    @classmethod
    def create_empty(cls) -> Self:
        return cls(np.zeros(2, np.int32), np.zeros(1, np.int64), np.zeros(0, np.int64))

    def __len__(self) -> int:
        return self.node_count + len(self.other_ids)

    @overload
    def __getitem__(self, vertices: int) -> int: ...
    @overload
    def __getitem__(self, vertices: IndexArray | Sequence[int] | slice) -> Int64Array: ...
    def __getitem__(self, vertices: int | IndexArray | Sequence[int] | slice) -> int | Int64Array:
        if isinstance(vertices, int | np.integer):
            if vertices >= self.node_count:
                return self.other_ids.item(vertices - self.node_count)
            run = bisect_right(self.run_starts.data, vertices) - 1
            return self.run_ids.item(run) + int(vertices) - self.run_starts.item(run)
        if isinstance(vertices, slice):
            vertices = np.arange(*vertices.indices(len(self)))
        indices = np.asarray(vertices, self.run_starts.dtype)
        runs = self.run_starts[:-1].searchsorted(indices, "right") - 1
        ids: Int64Array = self.run_ids[runs] + (indices - self.run_starts[runs])
        is_other = indices >= self.node_count
        ids[is_other] = self.other_ids[indices[is_other] - self.node_count]
        return ids

    def find_nodes(self, node_ids: ArrayLike) -> Int64Array:
        """Return the number of nodes with a lower id than each of `node_ids`, which for a node is its vertex."""
        ids = np.maximum(np.asarray(node_ids, np.int64), 0)
        runs = self.run_ids.searchsorted(ids, "right") - 1
        return np.minimum(self.run_starts[runs] + (ids - self.run_ids[runs]), self.run_starts[runs + 1])

    def extend_nodes(self, node_ids: Int64Array, other_ids: Int64Array, dtype: np.dtype) -> "VertexIds":
        """Return these nodes, then the sorted, higher `node_ids`, then `other_ids`. Vertices have type `dtype`."""
        starts, first_ids = [self.run_starts[:-1]], [self.run_ids]
        for block in iter_blocks(len(node_ids)):
            previous_id = node_ids[block.start - 1] if block.start else -2
            rows = np.flatnonzero(np.diff(node_ids[block], prepend=previous_id) != 1) + block.start
            starts.append(rows + self.node_count)
            first_ids.append(node_ids[rows])
        starts.append(np.array([self.node_count + len(node_ids)]))
        return VertexIds(np.concatenate(starts, dtype=dtype), np.concatenate(first_ids), other_ids)
