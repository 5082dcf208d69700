"""Conflicts that prevent an unsupervised match of structured rows, however high its Fellegi-Sunter weight is."""

import numpy as np

from connectionlens.tables.arrays import BoolArray, IndexPairs
from connectionlens.tables.linkage.comparison_levels import ComparisonLevel, LevelMatrix
from connectionlens.tables.linkage.fellegi_sunter import MatchWeights
from connectionlens.tables.linkage.input_rows import MAX_RELATED_COLUMNS, LinkageRows

#: The weight of the other columns, in nats, from which a substituted word in a name does not prevent a match.
_MIN_DECISIVE_WEIGHT = 12
#: A column with at least this absolute weight, in nats, is evidence for or against a pair.
_MIN_EVIDENCE_WEIGHT = 2


def find_conflicts(
    rows: LinkageRows, pairs: IndexPairs, levels: LevelMatrix, weights: MatchWeights
) -> BoolArray:
    """Return which of `pairs` are different people, members of a series, or homonyms."""
    return (
        _find_name_conflicts(rows, levels)
        | _find_series_members(rows, pairs, weights)
        | _find_homonyms(rows, weights)
    )


def _find_name_conflicts(rows: LinkageRows, levels: LevelMatrix) -> BoolArray:
    """Return which pairs name different people, who may still share an address, a URL or an account."""
    indices = [
        index
        for index, column in enumerate(rows.short_columns[:MAX_RELATED_COLUMNS])
        if column.has_person_names
    ]
    if rows.is_name_list or not indices:
        return np.zeros(levels.shape[1], bool)
    # A full name suffices. Of split names, two parts must differ.
    part_counts = np.array([1 + rows.columns[index].is_name for index in indices])
    name_levels = levels[indices]
    has_agreement = ((name_levels > ComparisonLevel.LOOSE) & (name_levels < ComparisonLevel.MISSING)).any(
        axis=0
    )
    return np.asarray((part_counts @ (name_levels == ComparisonLevel.DIFFERENT) >= 2) & ~has_agreement)


def _find_series_members(rows: LinkageRows, pairs: IndexPairs, weights: MatchWeights) -> BoolArray:
    """Return which pairs of one table are volumes, funds or sister companies that share little but part of a name."""
    is_member, index, comparator = np.zeros(pairs.size, bool), rows.name_column_index, rows.name_comparator
    if rows.left_row_count is None and comparator and index == 0 and not comparator.column.has_person_names:
        codes = IndexPairs(*(comparator.column.codes[side] for side in pairs))
        is_weak = weights.columns[1:].sum(axis=0) < _MIN_DECISIVE_WEIGHT
        indices = np.flatnonzero(is_weak & (np.minimum(*codes) >= 0) & (codes.left != codes.right))
        is_member[indices] = comparator.compare(codes.take(indices)).is_substitution
    return is_member


def _find_homonyms(rows: LinkageRows, weights: MatchWeights) -> BoolArray:
    """Return which pairs agree only in the name, and differ in a date on which matches usually agree."""
    date_indices = [index for index, column in enumerate(rows.columns) if column.is_date]
    if rows.name_column_index != 0 or not date_indices:
        return np.zeros(weights.columns.shape[1], bool)
    has_other_date = (weights.columns[date_indices] < -_MIN_EVIDENCE_WEIGHT).any(axis=0)
    return np.asarray(has_other_date & (weights.columns[1:] < _MIN_EVIDENCE_WEIGHT).all(axis=0))
