"""Merge new rows into the sorted columns of an earlier snapshot."""

from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from connectionlens.explore.graph.csr import BoolArray, IndexArray, Int64Array

#: From this mean length on, copying each run of old rows is faster than applying a mask.
_MIN_RUN_LENGTH = 200


class RowMerge:
    """The merge of the kept rows of a table with new rows, to be applied column by column."""

    def __init__(self, is_kept: BoolArray, new_rows: Int64Array) -> None:
        """`new_rows` has the index of each new row in the merged table."""
        self.is_kept, self.new_rows = is_kept, new_rows
        self._kept_count = int(np.count_nonzero(is_kept))
        #: The (old index, new index, length) of each run of old rows that stay adjacent, if there are few.
        self._runs: list[list[int]] | None = None
        if (len(is_kept) - self._kept_count + len(new_rows)) * _MIN_RUN_LENGTH < self._kept_count:
            # For each dropped row and each new row, the number of kept rows before it.
            drops, insertions = (rows - np.arange(len(rows)) for rows in (np.flatnonzero(~is_kept), new_rows))
            bounds = np.unique(np.r_[0, drops, insertions, self._kept_count])
            starts = (bounds[:-1] + ranks.searchsorted(bounds[:-1], "right") for ranks in (drops, insertions))
            self._runs = np.column_stack((*starts, np.diff(bounds))).tolist()

    @classmethod
    def from_sorted_keys(cls, old_keys: NDArray[Any], is_kept: BoolArray, new_keys: NDArray[Any]) -> Self:
        positions = old_keys.searchsorted(new_keys.astype(old_keys.dtype) if len(old_keys) else new_keys)
        dropped_counts = np.flatnonzero(~is_kept).searchsorted(positions)
        return cls(is_kept, positions - dropped_counts + np.arange(len(new_keys)))

    def __len__(self) -> int:
        return self._kept_count + len(self.new_rows)

    def merge_column(self, old_column: NDArray[Any], new_column: NDArray[Any]) -> NDArray[Any]:
        """Return the merged column, with the data type of `new_column`."""
        if not self._kept_count:
            return new_column
        column = np.empty(len(self), new_column.dtype)
        column[self.new_rows] = new_column
        if self._runs is None:
            column[self._mask_old_rows()] = old_column[self.is_kept]
        for old_start, start, length in self._runs or ():
            column[start : start + length] = old_column[old_start : old_start + length]
        return column

    def renumber_old_rows(self, first_index: int, dtype: DTypeLike) -> IndexArray:
        """Return, for each old row, `first_index` plus its index in the merged table, or -1 if it was dropped."""
        indices = np.full(len(self.is_kept), -1, dtype)
        if self._runs is None:
            indices[self.is_kept] = np.flatnonzero(self._mask_old_rows()) + first_index
        for old_start, start, length in self._runs or ():
            first = first_index + start
            indices[old_start : old_start + length] = np.arange(first, first + length, dtype=dtype)
        return indices

    def _mask_old_rows(self) -> BoolArray:
        is_old = np.ones(len(self), np.bool_)
        is_old[self.new_rows] = False
        return is_old
