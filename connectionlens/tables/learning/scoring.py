"""The clause scoring function."""

import math
from dataclasses import dataclass
from functools import cached_property

from connectionlens.tables.arrays import BoolArray

#: Length penalty, in negatives. A literal that excludes no negative is dropped.
_LITERAL_COST = 0.5


@dataclass(frozen=True)
class Objective:
    #: Masks over the examples. A positive that an earlier rule covers is in neither.
    positive: BoolArray
    negative: BoolArray
    #: The cost of a negative, in positives. None if the negatives are unlabeled rows.
    negative_weight: float | None
    #: The number of columns that a literal can reference.
    column_count: int

    def score_clause(self, positive_count: int, negative_count: int, literal_count: int) -> float:
        """Return the covered positives minus the weighted covered negatives.

        Unlabeled rows may include positives, so in that case the score is the significance minus a
        description length penalty per literal.
        """
        if self.negative_weight is None:
            return self.compute_significance(positive_count, negative_count) - (literal_count - 1) * math.log(
                2 * self.column_count
            )
        return positive_count - self.negative_weight * (negative_count + literal_count * _LITERAL_COST)

    def compute_significance(self, positive_count: int, negative_count: int) -> float:
        """Return the negative log of the hypergeometric probability of this coverage."""
        positives, negatives = self._class_sizes
        if positive_count * negatives <= negative_count * positives:
            return 0
        log_combinations = _compute_log_binomial(positives, positive_count) + _compute_log_binomial(
            negatives, negative_count
        )
        return (
            _compute_log_binomial(positives + negatives, positive_count + negative_count) - log_combinations
        )

    @cached_property
    def _class_sizes(self) -> tuple[int, int]:
        return int(self.positive.sum()), int(self.negative.sum())


def _compute_log_binomial(population_size: int, sample_size: int) -> float:
    return (
        math.lgamma(population_size + 1)
        - math.lgamma(sample_size + 1)
        - math.lgamma(population_size - sample_size + 1)
    )
