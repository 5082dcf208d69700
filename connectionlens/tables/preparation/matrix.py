"""Numeric column representation for imputers and regressors."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

#: Caps the one-hot width, so that the design matrix does not grow with the table.
_MAX_INDICATORS = 20


@dataclass(frozen=True, slots=True)
class Series:
    """Numeric values, or category codes in descending order of frequency. NaN is null."""

    values: Array
    #: The number of categories; 0 for a numeric column.
    level_count: int = 0

    def __getitem__(self, rows: Array) -> "Series":
        return Series(self.values[rows], self.level_count)

    @property
    def is_observed(self) -> Array:
        return ~np.isnan(self.values)

    def to_outcome_matrix(self) -> Array:
        """Return the column as a target matrix: the values, or their one-hot encoding."""
        column = self.values[:, None]
        return (column == np.arange(self.level_count)).astype(float) if self.level_count else column

    def to_predictor_matrix(self) -> Array:
        """Return the column centered and scaled to unit total variance, with nulls set to the mean."""
        is_observed = self.is_observed
        block = Series(self.values, min(self.level_count, _MAX_INDICATORS)).to_outcome_matrix()
        if not is_observed.any():
            return np.zeros_like(block)
        block = np.where(is_observed[:, None], block - block[is_observed].mean(axis=0), 0.0)
        scaled: Array = block / (np.sqrt(np.square(block).sum() / is_observed.sum()) or 1.0)
        return scaled


def build_design_matrix(blocks: list[Array], row_count: int) -> Array:
    """Concatenate predictor `blocks`. Without blocks, return a zero column."""
    return np.hstack(blocks) if blocks else np.zeros((row_count, 1))


def sample_rows(rows: Array, max_count: int, rng: np.random.Generator) -> Array:
    """Return at most `max_count` of `rows`, shuffled."""
    return rng.permutation(rows)[:max_count]
