"""NumPy primitives for index pairs and grouped arrays."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Int64Array = NDArray[np.int64]
Float64Array = NDArray[np.float64]
BoolArray = NDArray[np.bool_]


class IndexPairs(NamedTuple):
    """Pairs of indices, stored as two parallel arrays."""

    left: Int64Array
    right: Int64Array

    @classmethod
    def from_keys(cls, keys: Int64Array) -> Self:
        return cls(keys >> 32, keys & 0xFFFFFFFF)

    @classmethod
    def union(cls, *parts: "IndexPairs") -> Self:
        """Return the sorted, distinct pairs of `parts`."""
        keys = np.sort(np.concatenate([np.empty(0, np.int64), *(part.keys for part in parts)]))
        return cls.from_keys(keys[find_run_starts(keys)])

    @property
    def keys(self) -> Int64Array:
        """One int64 per pair, with the same sort order as the pairs."""
        return self.left.astype(np.int64, copy=False) << 32 | self.right

    @property
    def size(self) -> int:
        return len(self.left)

    def take(self, selector: Int64Array | BoolArray | slice) -> "IndexPairs":
        return IndexPairs(self.left[selector], self.right[selector])

    def to_set(self) -> set[tuple[int, int]]:
        return set(zip(self.left.tolist(), self.right.tolist(), strict=True))

    def swap_sides(self) -> "IndexPairs":
        return IndexPairs(self.right, self.left)

    def sort_endpoints(self) -> "IndexPairs":
        """Return the pairs with the lower index on the left."""
        return IndexPairs(np.minimum(self.left, self.right), np.maximum(self.left, self.right))


class KeyIndex:
    """An inverted index from key to array positions. The key -1 is null and has no entries."""

    def __init__(self, keys: Int64Array) -> None:
        present = np.flatnonzero(keys >= 0)
        self._positions = present[np.argsort(keys[present], kind="stable")]
        # A trailing empty entry serves both the null key and out-of-range keys.
        self._counts = np.append(np.bincount(keys[present]), 0)
        self._offsets = np.cumsum(self._counts) - self._counts

    def count_matches(self, query_keys: Int64Array) -> Int64Array:
        return self._counts[np.minimum(query_keys, len(self._counts) - 1)]

    def find_matches(self, query_keys: Int64Array) -> IndexPairs:
        """Return the (query position, indexed position) pairs with equal keys, in query order."""
        counts = self.count_matches(query_keys)
        positions = self._positions[concatenate_ranges(self._offsets.take(query_keys, mode="clip"), counts)]
        return IndexPairs(np.repeat(np.arange(len(query_keys)), counts), positions)


def find_run_starts(keys: Int64Array) -> Int64Array:
    """Return the start index of each run of equal `keys`."""
    return np.flatnonzero(np.concatenate([np.ones(min(1, len(keys)), bool), keys[1:] != keys[:-1]]))


def concatenate_ranges(start_indices: Int64Array, lengths: Int64Array) -> Int64Array:
    """Concatenate `arange(start, start + length)` for each start index and length."""
    return np.repeat(start_indices - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum())


def rank_within_groups(groups: Int64Array, scores: Float64Array) -> Int64Array:
    """Return the zero-based rank of each score within its group, in descending order."""
    order = np.lexsort((-scores, groups))
    start_indices = find_run_starts(groups[order])
    positions = np.empty(len(order), np.int64)
    positions[order] = concatenate_ranges(
        np.zeros_like(start_indices), np.diff(start_indices, append=len(order))
    )
    return positions


def pair_equal_keys(
    keys: Int64Array, left_row_count: int | None = None, window_size: int | None = None
) -> IndexPairs:
    """Return the pairs of indices with equal `keys`. A negative key is null.

    If `left_row_count` is set, return only left-right pairs. If `window_size` is set, apply a sliding
    window to each block, giving at most that many pairs per row.
    """
    rows = np.flatnonzero(keys >= 0)
    grouped = IndexPairs.from_keys(
        np.sort(IndexPairs(np.unique(keys[rows], return_inverse=True)[1], rows).keys)
    )
    rows, start_indices, window_size = grouped.right, find_run_starts(grouped.left), window_size or len(keys)
    sizes, positions = np.diff(start_indices, append=len(rows)), np.arange(len(rows))
    if left_row_count is None or not len(rows):
        partner_starts, counts = (
            positions + 1,
            np.minimum(np.repeat(start_indices + sizes, sizes) - positions - 1, window_size),
        )
    else:
        left = np.add.reduceat(rows < left_row_count, start_indices)
        start_indices, left, right = (
            np.repeat(array, sizes) for array in (start_indices, left, sizes - left)
        )
        # Widen the window when the block has more right rows than left rows.
        partner_counts = np.minimum(right, window_size * -(-right // np.maximum(left, 1)))
        partner_starts = (
            start_indices
            + left
            + (right - partner_counts) * (positions - start_indices) // np.maximum(left - 1, 1)
        )
        counts = partner_counts * (rows < left_row_count)
    return IndexPairs(np.repeat(rows, counts), rows[concatenate_ranges(partner_starts, counts)])


def list_group_rows(groups: Int64Array) -> list[Int64Array]:
    """Return the row indices of each group, ordered by first row. A negative group is null."""
    rows = np.flatnonzero(groups >= 0)
    groups, rows = IndexPairs.union(IndexPairs(groups[rows], rows))
    first_rows = find_run_starts(groups)
    row_groups = np.split(rows, first_rows[1:])
    return [row_groups[position] for position in np.argsort(rows[first_rows]).tolist()]


def sigmoid(log_odds: Float64Array) -> Float64Array:
    """The logistic function."""
    return np.asarray(1 / (1 + np.exp(-np.clip(log_odds, -60, 60))))
