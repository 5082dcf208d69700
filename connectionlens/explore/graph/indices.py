"""Vertex and edge indices, which have 32 bits unless the graph needs 64, and operations on sorted arrays of them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from connectionlens.explore.graph.csr import BoolArray, IndexArray, Int64Array

#: It leaves room for the vertices and edges that a patch adds.
MAX_NARROW_COUNT = (1 << 31) - (1 << 24)
#: Up to this number of members, comparing with each is faster than a binary search.
_MAX_COMPARED_MEMBERS = 16


def select_index_dtype(count: int) -> np.dtype[Any]:
    """Return the data type for indices below `count`."""
    return np.dtype(np.int32 if count <= MAX_NARROW_COUNT else np.int64)


def pack_pairs(high: IndexArray, low: IndexArray) -> NDArray[Any]:
    """Return keys that sort like the pairs of non-negative indices. Only keys whose `low` has one type compare."""
    if low.dtype == np.int32:
        return high.astype(np.int64) << 32 | low
    # Complex numbers sort lexicographically, and hold two integers of 53 bits.
    return high + 1j * low


def unpack_pairs(keys: NDArray[Any]) -> tuple[Int64Array, Int64Array]:
    if keys.dtype == np.int64:
        return keys >> 32, keys & 0xFFFFFFFF
    return keys.real.astype(np.int64), keys.imag.astype(np.int64)


def contains_each(values: NDArray[Any], members: NDArray[Any]) -> BoolArray:
    """Return `np.isin(values, members)` for sorted distinct `members`, without sorting `values`."""
    if len(members) <= _MAX_COMPARED_MEMBERS:
        is_member = np.zeros(len(values), np.bool_)
        for member in members.tolist():
            is_member |= values == member
        return is_member
    if values.dtype == np.int32 and members[0] >= 0 and members[-1] < 16 * len(values):
        table = np.zeros(members[-1] + 3, np.bool_)
        table[members + 1] = True
        return np.asarray(table.take(values + 1, mode="clip"), np.bool_)
    return np.asarray(members.take(members.searchsorted(values), mode="clip") == values, np.bool_)
