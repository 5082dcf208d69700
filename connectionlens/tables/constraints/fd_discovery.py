"""Discovery of approximate functional dependencies."""

from collections.abc import Iterator
from dataclasses import dataclass
from heapq import nlargest
from itertools import combinations

import numpy as np

from connectionlens.model.errors import UsageError
from connectionlens.model.table import Table
from connectionlens.rules.dependencies import Dependency, Term
from connectionlens.tables.arrays import Float64Array, Int64Array, find_run_starts
from connectionlens.tables.encoding import NULL_CODE, EncodedTable
from connectionlens.tables.missing_values import NullOverrides

#: Larger tables are evaluated on a sample of groups with about this many rows.
_SAMPLE_SIZE = 10_000
#: Two-column left sides are tried only up to this many columns, since their number is quadratic.
_MAX_COLUMNS_FOR_PAIRS = 30
#: Bounds the number of left sides, which keeps the time linear in the column count.
MAX_LEFT_COLUMNS = 60
_MIN_REPEATED_ROWS = 5


@dataclass(frozen=True, slots=True)
class Suggestion:
    """A dependency in `--fd` syntax."""

    dependency: str
    #: Among rows that repeat a left side, the fraction with the modal right side.
    holds: float
    #: The fraction of the table's rows that repeat a left side.
    support: float


def suggest_dependencies(
    table: Table, *, least: float = 0.9, confirmed: NullOverrides | None = None
) -> list[Suggestion]:
    """Return the dependencies with one or two left columns that hold for at least the fraction `least` of rows."""
    if not 0 < least <= 1:
        raise UsageError(f"least must be greater than 0 and at most 1; got {least}.")
    encoded = EncodedTable(table, confirmed)
    max_left_size = 2 if len(encoded.codes) <= _MAX_COLUMNS_FOR_PAIRS else 1
    suggestions = [
        Suggestion(str(dependency), round(confidence, 4), round(support, 4))
        for dependency, confidence, support in find_approximate_dependencies(
            encoded, least, max_left_size, list(encoded.codes)
        )
    ]
    return sorted(
        suggestions, key=lambda suggestion: (-suggestion.holds * suggestion.support, suggestion.dependency)
    )


def find_approximate_dependencies(
    table: EncodedTable, min_confidence: float, max_left_size: int, right_columns: list[str]
) -> Iterator[tuple[Dependency, float, float]]:
    """Yield (dependency, confidence, support) for each dependency on one of `right_columns`.

    A left side must halve the error rate of each of its subsets; otherwise every column would determine a
    nearly constant column.
    """
    left_columns = _select_left_columns(table)
    codes = np.array([table.codes[column] for column in right_columns]).reshape(
        len(right_columns), table.row_count
    )
    error_rates: dict[tuple[str, ...], Float64Array] = {}
    for left in (left for size in range(max_left_size + 1) for left in combinations(left_columns, size)):
        subsets = combinations(left, len(left) - 1) if left else ()
        subset_rates = np.min([np.ones(len(codes)), *(error_rates[subset] for subset in subsets)], axis=0)
        # A pair is tested only if neither of its columns determines the right side alone.
        indices = np.flatnonzero(subset_rates > (1 - min_confidence if len(left) > 1 else 0))
        error_rates[left] = rates = np.zeros(len(codes))
        if not len(indices):
            continue
        terms = tuple(map(Term, left))
        groups = table.group_by_terms(terms)
        rows, sampling_rate = _sample_repeated_rows(groups)
        repeat_counts, exception_counts = _count_exceptions(groups[rows], codes[np.ix_(indices, rows)])
        support = np.zeros(len(codes))
        support[indices] = (
            repeat_counts / sampling_rate / max(table.row_count, 1) * (repeat_counts >= _MIN_REPEATED_ROWS)
        )
        rates[indices] = exception_counts / np.maximum(repeat_counts, 1)
        is_supported = (support > 0) & (support >= 0.05 * len(left))
        rates *= is_supported
        for index in np.flatnonzero(
            is_supported & (1 - rates >= min_confidence) & (2 * rates < subset_rates)
        ):
            if left and right_columns[index] not in left:
                dependency = Dependency(terms, (Term(right_columns[index]),))
                yield dependency, float(1 - rates[index]), min(float(support[index]), 1)


def _select_left_columns(table: EncodedTable) -> list[str]:
    """Return up to `MAX_LEFT_COLUMNS` columns, those with the most repeated values, in table order."""
    repeated_counts = {
        column: int((np.bincount(codes + 1)[1:] > 1).sum()) for column, codes in table.codes.items()
    }
    selected = set(nlargest(MAX_LEFT_COLUMNS, repeated_counts, key=repeated_counts.__getitem__))
    return [column for column in table.codes if column in selected]


def _sample_repeated_rows(groups: Int64Array) -> tuple[Int64Array, float]:
    """Sample the rows of non-singleton groups. Return the row indices and the sampling rate."""
    rows = np.flatnonzero((groups != NULL_CODE) & (np.bincount(groups + 1)[groups + 1] > 1))
    if len(rows) <= _SAMPLE_SIZE:
        return rows, 1
    rng = np.random.default_rng(0)
    # Small groups are sampled whole and large ones are subsampled, so that repeats are preserved.
    sampling_rate = _SAMPLE_SIZE / len(rows)
    row_rates = np.clip(20 / np.bincount(groups[rows]).clip(1), sampling_rate, 1)
    is_sampled_group = rng.random(len(row_rates)) < sampling_rate / row_rates
    return rows[
        is_sampled_group[groups[rows]] & (rng.random(len(rows)) < row_rates[groups[rows]])
    ], sampling_rate


def _count_exceptions(groups: Int64Array, codes: Int64Array) -> tuple[Int64Array, Int64Array]:
    """Return, per row of `codes`, the counts of repeated cells and of cells that differ from their group's mode."""
    group_count, code_count = groups.max(initial=0) + 1, codes.max(initial=0) + 1
    column_groups = np.arange(len(codes))[:, None] * group_count + groups
    keys, counts = np.unique((column_groups * code_count + codes)[codes != NULL_CODE], return_counts=True)
    group_starts = find_run_starts(keys // code_count)
    columns = keys[group_starts] // code_count // group_count
    cell_counts = (codes != NULL_CODE).sum(axis=1)
    modal_counts = np.bincount(columns, np.maximum.reduceat(counts, group_starts), len(codes))
    return cell_counts - np.bincount(columns, minlength=len(codes)), cell_counts - modal_counts.astype(
        np.int64
    )
