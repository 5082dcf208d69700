"""FAHES's random disguised-value detector: a valid value, such as a form default, that is missing at random.

Where one field predicts another, as a state predicts a city, the rows of a real value are a biased sample
of the table. The rows of a default value have the distribution of all other rows together.
"""

from collections.abc import Iterator, Sequence
from heapq import nlargest

import numpy as np
from numpy.typing import NDArray

from connectionlens.model.column import Column, LabeledValue, NullLabel, NullStatus

Codes = NDArray[np.int64]

_MIN_ROW_COUNT = 200
_MAX_ROW_COUNT = 5000
_MIN_VALUE_COUNT = 5
#: Only this many most frequent values of a field get their own level, so that each has enough rows.
_LEVEL_COUNT = 30
_MAX_FIELD_COUNT = 60


def detect_inliers(columns: Sequence[Column]) -> Iterator[LabeledValue]:
    """Yield each probable default value."""
    single_valued_indices = [
        column_index for column_index, column in enumerate(columns) if _is_single_valued(column)
    ][:_MAX_FIELD_COUNT]
    levels = {
        column_index: _compute_frequency_ranks(columns[column_index])
        for column_index in single_valued_indices
    }
    for column_index in (
        column_index for column_index in single_valued_indices if _has_dominant_mode(columns[column_index])
    ):
        step = len(levels[column_index]) // _MAX_ROW_COUNT + 1
        records, sampled_levels = columns[column_index].record_indices[::step], levels[column_index][::step]
        for other_index in single_valued_indices:
            if other_index != column_index and _is_mode_unbiased(
                sampled_levels,
                _look_up_levels(records, columns[other_index].record_indices, levels[other_index]),
            ):
                other_name = columns[other_index].field.name
                reason = f"may be a form's default: unlike other values, it is independent of {other_name}"
                yield LabeledValue(
                    column_index,
                    int(np.argmax(columns[column_index].counts)),
                    NullLabel(NullStatus.SUSPECTED, reason, 0.6),
                )
                break


def _is_single_valued(column: Column) -> bool:
    records = column.record_indices
    if len(records) < _MIN_ROW_COUNT or not 1 < len(column.values) < len(records) / 2:
        return False
    return bool((records[1:] > records[:-1]).all())


def _has_dominant_mode(column: Column) -> bool:
    if len(column.values) < _MIN_VALUE_COUNT:
        return False
    top_count, second_count = nlargest(2, column.counts)
    return top_count >= max(2 * second_count, 50) and top_count <= 0.8 * len(column.record_indices)


def _compute_frequency_ranks(column: Column) -> Codes:
    """Return the frequency rank of each occurrence's value, capped at `_LEVEL_COUNT`."""
    ranks = np.argsort(np.argsort(-np.array(column.counts), kind="stable"))
    return np.minimum(ranks, _LEVEL_COUNT)[column.codes]


def _look_up_levels(requested_records: Codes, records: Codes, levels: Codes) -> Codes:
    """Return the level of each of `requested_records`, or -1 where the record has no value."""
    positions = np.searchsorted(records, requested_records).clip(max=len(records) - 1)
    return np.where(records[positions] == requested_records, levels[positions], -1)


def _is_mode_unbiased(levels: Codes, other_levels: Codes) -> bool:
    is_comparable = (levels < _LEVEL_COUNT) & (other_levels >= 0)
    column_count = _LEVEL_COUNT + 1
    contingency_table = np.bincount(
        levels[is_comparable] * column_count + other_levels[is_comparable],
        minlength=_LEVEL_COUNT * column_count,
    ).reshape(_LEVEL_COUNT, column_count)
    mode_counts, other_counts = (
        contingency_table[0],
        contingency_table[1:][contingency_table[1:].sum(axis=1) >= 5],
    )
    if mode_counts.sum() < 50 or len(other_counts) < _MIN_VALUE_COUNT - 1:
        return False
    marginal = other_counts.sum(axis=0) / other_counts.sum()
    bias = _compute_bias(other_counts, marginal)
    # A default is also the true value of some rows, so a small bias remains.
    return bias >= 0.5 and _compute_bias(mode_counts[None], marginal) <= bias / 3


def _compute_bias(groups: Codes, marginal: NDArray[np.float64]) -> float:
    """Return the mean total variation distance of `groups` from `marginal`, minus its expected value."""
    sizes = groups.sum(axis=1, keepdims=True)
    distance = np.abs(groups / sizes - marginal).sum(axis=1) / 2
    expected_distance = np.sqrt(marginal * (1 - marginal) / (2 * np.pi * sizes)).sum(axis=1)
    return float(np.average(distance - expected_distance, weights=sizes[:, 0]))
