"""The Fellegi-Sunter model, fitted by expectation maximization (EM) without labels.

The weight of a comparison level is log(m / u), where m is its probability among matches and u among non-matches.
EM estimates m and the number of matches. `u_probabilities` estimates u.

Unconstrained EM finds the largest class of correlated pairs, which may be colleagues or neighbors. To prevent
that, matches must mostly agree in the identifying columns.
"""

from typing import NamedTuple

import numpy as np

from connectionlens.tables.arrays import Float64Array, IndexPairs, rank_within_groups, sigmoid
from connectionlens.tables.linkage.clustering import (
    MIN_REPEAT_RATE,
    estimate_repeat_fractions,
    normalize_one_to_one,
)
from connectionlens.tables.linkage.comparison_levels import ComparisonLevel, LevelMatrix
from connectionlens.tables.linkage.input_rows import LinkageRows
from connectionlens.tables.linkage.u_probabilities import SurprisalModel

_MAX_TRAINING_PAIRS = 60_000
_EM_ITERATIONS = 15
#: The prior m probability of each level, for short fields, descriptions, and a name that is the only evidence.
_M_PRIOR = np.array([0.02, 0.01, 0.04, 0.1, 0.82, 0.01])
_DESCRIPTION_M_PRIOR = np.array([0.55, 0.05, 0.05, 0.05, 0.29, 0.01])
_NAME_LIST_M_PRIOR = np.array([0.01, 0.01, 0.04, 0.3, 0.63, 0.01])
#: The weight of the prior, in pairs.
_M_PRIOR_WEIGHT = 50
#: Maximum ratio of disagreeing to agreeing matches in an identifying column.
_MAX_DISAGREEMENT_RATE = 0.15
_MAX_TAIL_RATIO = 0.8
#: Descriptions are often boilerplate, so their weight is capped, in nats.
_MAX_DESCRIPTION_WEIGHT = 4
#: Pseudo-count of non-matching pairs, which keeps the match prior of a tiny table low.
_PRIOR_NON_MATCH_COUNT = 30
#: Upper bound of the estimated fraction of a table's rows that have a match.
_MAX_OVERLAP = 0.97
#: Across two tables, EM uses this many best pairs of each row.
_TRAINING_PAIRS_PER_ROW = 3


class MatchWeights(NamedTuple):
    """The terms of the match log odds of pairs."""

    #: Shape (column count, pair count).
    columns: Float64Array
    prior: float

    @property
    def total(self) -> Float64Array:
        return np.asarray(self.columns.sum(axis=0) + self.prior)


class FellegiSunter:
    """The model fitted to candidate `pairs` and their comparison `levels`."""

    def __init__(self, rows: LinkageRows, pairs: IndexPairs, levels: LevelMatrix) -> None:
        self._rows = rows
        self._identifying_columns = _select_identifying_columns(rows)
        self._surprisal_model = SurprisalModel(rows, self._identifying_columns)
        is_description = np.arange(len(rows.columns)) >= len(rows.short_columns)
        self._m_prior = np.where(is_description[:, None], _DESCRIPTION_M_PRIOR, _M_PRIOR)
        if rows.is_name_list:
            self._m_prior[rows.name_column_index] = _NAME_LIST_M_PRIOR
        self._m = self._m_prior
        self._prior = float(-np.log(len(rows) + _PRIOR_NON_MATCH_COUNT))
        #: The estimated fraction of left and right rows that have a match.
        self._overlaps = np.zeros(2)
        if rows.left_row_count is None:
            step = 1 + pairs.size // _MAX_TRAINING_PAIRS
            self._fit_parameters(pairs.take(slice(None, None, step)), levels[:, ::step].copy(), step)
        else:
            log_odds = self.compute_weights(pairs, levels).total
            ranks = np.minimum(*(rank_within_groups(side, log_odds) for side in pairs))
            indices = np.flatnonzero(ranks < _TRAINING_PAIRS_PER_ROW)
            self._fit_parameters(pairs.take(indices), levels[:, indices], 1)

    def compute_weights(self, pairs: IndexPairs, levels: LevelMatrix) -> MatchWeights:
        return self._combine_weights(levels, self._surprisal_model.compute_surprisal(pairs, levels))

    def compute_probability(
        self, pairs: IndexPairs, log_odds: Float64Array, iteration_count: int = 15
    ) -> Float64Array:
        """Return match probabilities. Across two tables, the pairs of each row compete.

        The more rows have a match, the higher the odds that a remaining row matches its best remaining partner.
        """
        if self._rows.left_row_count is None:
            return sigmoid(log_odds)
        # The odds of an additional match of a row, relative to the odds of its first match.
        fractions = np.minimum(estimate_repeat_fractions(pairs, log_odds), _MAX_OVERLAP)
        rates = fractions / (1 - fractions) * (1 - self._overlaps) / np.maximum(self._overlaps, 0.2)
        left_rate, right_rate = np.clip(rates, MIN_REPEAT_RATE, 1)
        overlap_log_odds = -np.log1p(-self._overlaps).sum()
        return normalize_one_to_one(
            pairs, log_odds + overlap_log_odds, (left_rate, right_rate), iteration_count
        )

    def _fit_parameters(self, pairs: IndexPairs, levels: LevelMatrix, sampling_step: int) -> None:
        rows = self._rows
        surprisal = self._surprisal_model.compute_surprisal(pairs, levels)
        for iteration in range(_EM_ITERATIONS):
            weights = self._combine_weights(levels, surprisal)
            if not iteration and rows.left_row_count is not None:
                # Two sources may disagree throughout a column, so only the leading column counts against a pair.
                np.maximum(weights.columns[1:], -1, out=weights.columns[1:])
            probability = self.compute_probability(pairs, weights.total, iteration_count=4)
            self._update_m(levels, probability)
            match_count = sampling_step * probability.sum()
            self._prior = float(np.log((match_count + 1) / (rows.pair_count + _PRIOR_NON_MATCH_COUNT)))
            if rows.left_row_count is not None:
                matched_counts = [np.minimum(np.bincount(side, probability), 1).sum() for side in pairs]
                self._overlaps = np.minimum(matched_counts / (np.array(rows.row_counts) + 5), _MAX_OVERLAP)

    def _update_m(self, levels: LevelMatrix, probability: Float64Array) -> None:
        counts = np.array([np.bincount(row, probability, len(ComparisonLevel))[:-1] for row in levels], float)
        counts += _M_PRIOR_WEIGHT * self._m_prior
        # Across two tables, one-to-one competition also holds EM to the true matches.
        constrained_count = None if self._rows.left_row_count is None else int(not self._rows.is_name_list)
        for index in self._identifying_columns[:constrained_count]:
            disagreeing, agreeing = np.split(counts[index], [ComparisonLevel.SIMILAR])
            disagreeing *= min(1, _MAX_DISAGREEMENT_RATE * agreeing.sum() / disagreeing.sum())
        if self._rows.is_name_list and self._rows.left_row_count is not None:
            _extrapolate_tail(counts[self._rows.name_column_index])
        self._m = counts / counts.sum(axis=1, keepdims=True)

    def _combine_weights(self, levels: LevelMatrix, surprisal: Float64Array) -> MatchWeights:
        weights = surprisal.copy()
        has_only_dates = all(column.is_date for column in self._rows.columns)
        for index, column in enumerate(self._rows.columns):
            weights[index] += np.append(np.log(self._m[index]), 0).take(levels[index])
            if column.is_serial or has_only_dates:
                # Serial numbers and timestamps show that two rows were entered together, not that they match.
                np.minimum(weights[index], 0, out=weights[index])
        descriptions = weights[len(self._rows.short_columns) :]
        np.minimum(descriptions, _MAX_DESCRIPTION_WEIGHT, out=descriptions)
        if self._identifying_columns:
            # Rows without identifying values often share defaults, which is no evidence of a match.
            is_anonymous = (levels[self._identifying_columns] == ComparisonLevel.MISSING).all(axis=0)
            np.minimum(weights, 0, out=weights, where=is_anonymous)
        return MatchWeights(weights, self._prior)


def _extrapolate_tail(level_counts: Float64Array) -> None:
    """Raise the counts of the lowest levels to a geometric tail, in place.

    Very dissimilar aliases cannot be detected, so EM alone underestimates them and converges on too few matches.
    """
    ratio = level_counts[ComparisonLevel.SIMILAR] / level_counts[ComparisonLevel.CLOSE :].sum()
    for level in (ComparisonLevel.LOOSE, ComparisonLevel.DIFFERENT):
        level_counts[level] = max(level_counts[level], level_counts[level + 1] * min(ratio, _MAX_TAIL_RATIO))


def _select_identifying_columns(rows: LinkageRows) -> list[int]:
    """Return the indices of up to three columns that are nearly as selective as the most selective one."""
    collisions = {
        index: column.collision_probability
        for index, column in enumerate(rows.short_columns)
        if column.amounts is None and not column.is_serial
    }
    best = next(iter(collisions.values()), 0)
    return [index for index, collision in collisions.items() if collision <= best**0.6][:3]
