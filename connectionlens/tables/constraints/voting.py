"""Weighted majority vote among the rows that must agree on a cell."""

from itertools import permutations
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from connectionlens.tables.arrays import Float64Array, Int64Array, find_run_starts
from connectionlens.tables.constraints.typo_detection import VariantIndex
from connectionlens.tables.encoding import NULL_CODE

Number = TypeVar("Number", bound=np.generic)

#: A variant adds this fraction of its votes to its canonical value, too little to beat a clear majority.
_VARIANT_VOTE_FRACTION = 0.5
#: Variants are detected among this many most frequent values of a group, which bounds the cost.
_MAX_COMPARED_VALUES = 12
_TIE_TOLERANCE = 1e-9


class VoteResult(NamedTuple):
    """The vote result of each row's group."""

    #: The winning code, or `NULL_CODE` for a tie or an empty vote.
    winner: Int64Array
    #: The winner's normalized margin excluding the row's own vote, in [0, 1).
    margin: Float64Array
    #: The number of rows with the winning value, and with any value.
    support_count: Int64Array
    voter_count: Int64Array


class MajorityVote:
    """The values of one column in each row group. Votes can be counted repeatedly with different weights."""

    def __init__(self, groups: Int64Array, codes: Int64Array, variant_index: VariantIndex) -> None:
        self.groups, self.codes = groups, codes
        self.rows = np.flatnonzero((groups != NULL_CODE) & (codes != NULL_CODE))
        code_count = codes.max(initial=0) + 1
        # An option is a distinct (group, value) pair. Options are sorted by group.
        options, self.option_indices, self._counts = np.unique(
            groups[self.rows] * code_count + codes[self.rows], return_inverse=True, return_counts=True
        )
        self._option_groups, self._option_codes = np.divmod(options, code_count)
        self._group_starts = find_run_starts(self._option_groups)
        self._group_sizes = np.diff(self._group_starts, append=len(options))
        self._variants, self._canonical_options = self._find_variants(variant_index)

    def count_votes(self, weights: Float64Array, break_ties: bool = False) -> VoteResult:
        votes = np.bincount(self.option_indices, weights[self.rows], len(self._option_groups))
        total = self._broadcast_to_rows(np.add.reduceat(votes, self._group_starts), 0)
        highest = np.repeat(np.maximum.reduceat(votes, self._group_starts), self._group_sizes)
        # Variants never decide a tie: both values may be real.
        is_tied = np.add.reduceat(votes > highest - _TIE_TOLERANCE, self._group_starts, dtype=np.int64) > 1
        votes = votes + np.bincount(
            self._canonical_options, _VARIANT_VOTE_FRACTION * votes[self._variants], len(votes)
        )
        order = np.lexsort((-votes, self._option_groups))
        first, second = order[self._group_starts], order[self._group_starts + (self._group_sizes > 1)]
        margin = votes[first] - np.where(self._group_sizes > 1, votes[second], 0)
        margin[is_tied] = 0
        winner = self._broadcast_to_rows(
            np.where((margin > _TIE_TOLERANCE) | break_ties, self._option_codes[first], NULL_CODE), NULL_CODE
        )
        leave_one_out_margin = self._broadcast_to_rows(margin, 0) - weights * (winner == self.codes)
        return VoteResult(
            winner,
            leave_one_out_margin.clip(0) / (total + 1),
            self._broadcast_to_rows(self._counts[first], 0),
            self._broadcast_to_rows(np.add.reduceat(self._counts, self._group_starts), 0),
        )

    def _broadcast_to_rows(self, by_group: NDArray[Number], default: int) -> NDArray[Number]:
        values_by_group = np.full(self.groups.max(initial=0) + 2, default, by_group.dtype)
        values_by_group[self._option_groups[self._group_starts]] = by_group
        return values_by_group[self.groups]

    def _find_variants(self, variant_index: VariantIndex) -> tuple[Int64Array, Int64Array]:
        """Return the indices of variant options, and of their canonical options."""
        order = np.lexsort((-self._counts, self._option_groups)).tolist()
        values = self._option_codes.tolist()
        is_contested = self._group_sizes > 1
        pairs = [
            (variant, canonical)
            for start, size in zip(
                self._group_starts[is_contested].tolist(),
                self._group_sizes[is_contested].tolist(),
                strict=True,
            )
            for variant, canonical in permutations(order[start : start + min(size, _MAX_COMPARED_VALUES)], 2)
            if variant_index.is_variant_of(values[variant], values[canonical])
        ]
        variants, canonical = np.array(pairs, np.int64).reshape(-1, 2).T
        return variants, canonical
