"""The u probabilities of Fellegi-Sunter: how surprising each agreement is among non-matches.

Agreement on a rare value is more surprising than on a frequent one. An agreement that follows from another
among non-matches, such as a town from an employer, contributes only its conditional surprisal.
"""

from typing import NamedTuple

import numpy as np

from connectionlens.tables.arrays import BoolArray, Float64Array, IndexPairs, pair_equal_keys
from connectionlens.tables.linkage.comparison_levels import ComparisonLevel, LevelMatrix, compare_pairs
from connectionlens.tables.linkage.encoded_column import EncodedColumn
from connectionlens.tables.linkage.input_rows import MAX_RELATED_COLUMNS, LinkageRows
from connectionlens.tables.linkage.name_comparison import NameComparator

_RANDOM_PAIR_COUNT = 30_000
_AGREEING_PAIR_COUNT = 1000
#: The prior u probability of each level in an open-vocabulary column. It dominates on small tables.
_U_PRIOR = np.array([0.98, 0.015, 0.003, 0.001, 0.0005, 0.0005])
#: By level, the log of the surprisal range that it spans. It converts a tail probability to a density.
_LOG_LEVEL_WIDTHS = np.array([1.0, 0.6, 1.0, 0.7])
#: Within one table, similar names are more often relatives or editions than duplicates. In nats.
_DEDUPLICATION_PENALTY = 1.5
#: The surprisal of a name is at most the log of the pair count plus this margin.
_NAME_SURPRISAL_MARGIN = 4
#: If other columns are substantial evidence, the tokens of a name add at most this to its frequency surprisal.
_MAX_NAME_BONUS = 3.5
_DISAGREEING_LEVELS = range(ComparisonLevel.SIMILAR)
_EQUAL_LEVELS = range(ComparisonLevel.EQUAL, ComparisonLevel.EQUAL + 1)
_NEAR_LEVELS = range(ComparisonLevel.SIMILAR, ComparisonLevel.EQUAL)
_AGREEING_LEVELS = range(ComparisonLevel.LOOSE, ComparisonLevel.EQUAL + 1)


class ColumnDependence(NamedTuple):
    """Given a level in `cause_levels` in column `cause`, a non-match has `effect_levels` with `probability`."""

    cause: int
    cause_levels: range
    effect: int
    effect_levels: range
    probability: float


class SurprisalModel:
    """Computes -log u per column and pair."""

    def __init__(self, rows: LinkageRows, identifying_columns: list[int]) -> None:
        self._rows = rows
        random_levels = compare_pairs(
            rows, rows.sample_random_pairs(min(_RANDOM_PAIR_COUNT, 20 * rows.pair_count))
        )
        self._u = [
            _estimate_u_probabilities(column, levels, rows)
            for column, levels in zip(rows.columns, random_levels, strict=True)
        ]
        self._value_surprisals = [
            _compute_value_surprisals(column, rows, [index] == identifying_columns[:1])
            for index, column in enumerate(rows.columns)
        ]
        self._dependences = _find_column_dependences(rows, identifying_columns, random_levels)
        self._dependences += _find_name_dependences(rows)

    def compute_surprisal(self, pairs: IndexPairs, levels: LevelMatrix) -> Float64Array:
        surprisal = np.empty(levels.shape)
        comparator = self._rows.name_comparator
        for index, column in enumerate(self._rows.columns):
            by_level = np.append(-np.log(self._u[index]), 0)
            by_level[ComparisonLevel.EQUAL] = np.inf
            surprisal[index] = by_level[levels[index]]
            if comparator and column is comparator.column:
                self._refine_name_surprisal(comparator, pairs, levels[index], surprisal[index])
            # Being similar to a value is no more surprising than being equal to it.
            for side in pairs:
                np.minimum(surprisal[index], self._value_surprisals[index][side], out=surprisal[index])
        for cause, cause_levels, effect, effect_levels, probability in self._dependences:
            is_implied = _has_level(levels[cause], cause_levels) & _has_level(levels[effect], effect_levels)
            np.minimum(surprisal[effect], -np.log(probability), out=surprisal[effect], where=is_implied)
        return surprisal

    def _refine_name_surprisal(
        self, comparator: NameComparator, pairs: IndexPairs, levels: LevelMatrix, surprisal: Float64Array
    ) -> None:
        """Replace the per-level `surprisal` of similar names with a per-pair estimate, in place."""
        # A shared surname also occurs between relatives, who agree in other columns too.
        min_level = ComparisonLevel.DIFFERENT if self._rows.is_name_list else ComparisonLevel.SIMILAR
        indices = np.flatnonzero((levels >= min_level) & (levels < ComparisonLevel.EQUAL))
        codes = IndexPairs(*(comparator.column.codes[side] for side in pairs.take(indices)))
        surprisal[indices] = comparator.compute_surprisal(codes) - _LOG_LEVEL_WIDTHS[levels[indices]]
        if self._rows.left_row_count is None:
            surprisal[indices] -= _DEDUPLICATION_PENALTY * ~comparator.compare(codes).is_typo


def _estimate_u_probabilities(
    column: EncodedColumn, random_levels: LevelMatrix, rows: LinkageRows
) -> Float64Array:
    counts = np.bincount(random_levels, minlength=len(ComparisonLevel))[: ComparisonLevel.MISSING]
    smoothed = counts * min(1, rows.pair_count / len(random_levels))
    smoothed = smoothed + (1 + 1000 * _estimate_novelty_rate(column)) * _U_PRIOR
    return np.asarray(smoothed / smoothed.sum())


def _estimate_novelty_rate(column: EncodedColumn) -> float:
    """Return 0 for a closed set of values, up to 1 if each additional row would add a new value."""
    return min(1, 1.5 * column.selectivity) ** 4


def _compute_value_surprisals(column: EncodedColumn, rows: LinkageRows, is_leading: bool) -> Float64Array:
    """Return, per row, the negative log probability that a non-match has the same value."""
    # Frequencies in a small table overestimate the probability, so unseen rows are added.
    unseen_count = _estimate_novelty_rate(column) * (300 if is_leading or column.is_numeric else 20)
    if rows.left_row_count is None:
        counts, totals = [column.counts - 1], [column.counts.sum()]
    else:
        # A company is frequent in a table of payments but unique in a register: the rarer side counts.
        counts = column.count_by_table(rows.left_row_count)
        totals = [table_counts.sum() for table_counts in counts]
    surprisals = np.max(
        [
            np.log((total + unseen_count) / np.maximum(count, 1))
            for count, total in zip(counts, totals, strict=True)
        ],
        axis=0,
    )
    unique_surprisal = np.log(max(totals) + unseen_count)
    is_only_column = len(rows.short_columns) == 1 and is_leading
    if is_only_column:
        # Without other columns, a repeated value is one entity mentioned repeatedly.
        surprisals = np.full(len(surprisals), np.log(len(rows) + unseen_count) + 2)
    bonus = np.zeros(len(surprisals))
    if is_leading and (is_only_column or column.selectivity > 0.2):
        # A long value rarely repeats by coincidence.
        bonus = np.clip([(len(value) - 6) / 3 for value in column.values], 0, _MAX_NAME_BONUS)
    if rows.name_comparator and column is rows.name_comparator.column and rows.is_name_list:
        max_surprisal = np.log(rows.pair_count) + _NAME_SURPRISAL_MARGIN
        name_surprisals = np.minimum(rows.name_comparator.value_information, max_surprisal)
        bonus = np.maximum(bonus, name_surprisals - unique_surprisal - 2 * is_only_column)
    return np.append(surprisals + bonus, 0)[column.codes]


def _find_column_dependences(
    rows: LinkageRows, identifying_columns: list[int], random_levels: LevelMatrix
) -> list[ColumnDependence]:
    """Estimate conditional agreement for each column in which most agreeing pairs are non-matches."""
    samples = [_sample_agreeing_pairs(column) for column in rows.columns[:MAX_RELATED_COLUMNS]]
    levels = compare_pairs(rows, IndexPairs(*map(np.concatenate, zip(*samples, strict=True))))
    boundaries = np.cumsum([sample.size for sample in samples])[:-1]
    random_near_rates = _compute_level_rates(random_levels, _NEAR_LEVELS)
    dependences = []
    for cause, sample_levels in enumerate(np.split(levels, boundaries, axis=1)):
        identity_levels = sample_levels[[index for index in identifying_columns if index != cause]]
        is_non_match = (_compute_level_rates(identity_levels.T, _DISAGREEING_LEVELS, 1e-9) > 0.49) | (
            _compute_level_rates(sample_levels.T, _DISAGREEING_LEVELS) > 0.6
        )
        if rows.name_column_index == 0 and cause:
            is_non_match &= sample_levels[0] <= ComparisonLevel.LOOSE
        non_matches = sample_levels[:, is_non_match]
        if non_matches.shape[1] < max(3, sample_levels.shape[1] / 2):
            continue
        equal_rates, near_rates = (
            _compute_level_rates(non_matches, span) for span in (_EQUAL_LEVELS, _NEAR_LEVELS)
        )
        cause_order = rows.columns[cause].collision_probability, cause
        for effect, column in enumerate(rows.columns):
            # Of two columns that imply each other, only the less selective one is discounted.
            is_less_selective = (column.collision_probability, effect) > cause_order
            if is_less_selective and equal_rates[effect] > max(0.1, 1.5 * column.collision_probability):
                dependences.append(
                    ColumnDependence(cause, _EQUAL_LEVELS, effect, _EQUAL_LEVELS, equal_rates[effect])
                )
            if near_rates[effect] > max(0.1, 2 * random_near_rates[effect]):
                dependences.append(
                    ColumnDependence(cause, _EQUAL_LEVELS, effect, _NEAR_LEVELS, near_rates[effect])
                )
    return dependences


def _find_name_dependences(rows: LinkageRows) -> list[ColumnDependence]:
    """Estimate how often rows with related names, such as relatives, agree in each category and description."""
    comparator, cause = rows.name_comparator, rows.name_column_index
    if comparator is None or cause is None or len(rows.columns) == 1:
        return []
    row_by_code = np.empty(len(comparator.column.values) + 1, np.int64)
    row_by_code[comparator.column.codes] = np.arange(len(rows))
    levels = compare_pairs(
        rows, IndexPairs(*(row_by_code[side] for side in comparator.sample_related_values()))
    )
    rates = _compute_level_rates(levels, _AGREEING_LEVELS, prior_count=10)
    return [
        ColumnDependence(cause, _AGREEING_LEVELS, effect, _AGREEING_LEVELS, rates[effect])
        for effect, column in enumerate(rows.columns)
        if effect != cause and rates[effect] > 0.05 and (column.selectivity < 0.2 or column.is_text)
    ]


def _has_level(levels: LevelMatrix, span: range) -> BoolArray:
    return (levels >= span.start) & (levels < span.stop)


def _compute_level_rates(levels: LevelMatrix, span: range, prior_count: float = 1) -> Float64Array:
    """Return, per row of `levels`, the fraction of its non-missing levels that are in `span`."""
    comparable_counts = (levels != ComparisonLevel.MISSING).sum(axis=1)
    return np.asarray(_has_level(levels, span).sum(axis=1) / (comparable_counts + prior_count))


def _sample_agreeing_pairs(column: EncodedColumn) -> IndexPairs:
    rows = np.random.default_rng(0).permutation(len(column.codes))[: 10 * _AGREEING_PAIR_COUNT]
    pairs = pair_equal_keys(column.codes[rows], window_size=1)
    step = 1 + pairs.size // _AGREEING_PAIR_COUNT
    return IndexPairs(rows[pairs.left], rows[pairs.right]).take(slice(None, None, step))
