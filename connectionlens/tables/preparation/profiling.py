"""Table profiling: types, nulls, selectivity, keys, outliers and duplicates."""

import math
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from connectionlens import nulls
from connectionlens.model.column import NullLabel, NullStatus
from connectionlens.model.table import Table
from connectionlens.tables.missing_values import NullOverrides, blank_nulls, select_overrides
from connectionlens.tables.preparation import quality_checks
from connectionlens.tables.preparation.type_inference import ColumnType, TypedColumn, infer_column_types

_MAX_EXAMPLES = 5
_BIN_COUNT = 16
#: Record linkage dominates the profiling time, so it is skipped above this row count.
MAX_LINKED_ROWS = 20_000


@dataclass(frozen=True, slots=True)
class NullValue:
    value: str
    count: int
    reason: str


@dataclass(frozen=True, slots=True)
class NumericSummary:
    """Summary statistics of a numeric column."""

    minimum: float
    median: float
    mean: float
    maximum: float
    #: Counts in equal-width bins from `low` to `high`, excluding outliers.
    histogram: list[int]
    low: float
    high: float


@dataclass(frozen=True, slots=True)
class ColumnProfile:
    """The profile of one column. Integer fields count cells, except `distinct`."""

    column: str
    type: ColumnType
    rows: int
    #: `empty` plus `disguised`.
    missing: int
    empty: int
    disguised: int
    #: Suspected nulls. They are excluded from `missing` until the user confirms them.
    suspected: int
    distinct: int
    #: Distinct values divided by non-null cells.
    selectivity: float
    key: bool
    outliers: int
    #: Type violations.
    misfits: int
    #: Cells that differ from a more frequent value only in case, accents or whitespace.
    variants: int
    disguised_values: list[NullValue]
    suspected_values: list[NullValue]
    #: Example values, keyed by `outliers`, `misfits` and `variants`.
    examples: dict[str, list[str]]
    commonest: dict[str, int]
    numbers: NumericSummary | None


@dataclass(frozen=True, slots=True)
class Profile:
    """The result of `table profile`."""

    table: str
    rows: int
    columns: list[ColumnProfile]
    keys: list[tuple[str, ...]]
    #: The number of exact duplicate rows.
    duplicates: int
    #: The number of other rows that match an earlier row. None if record linkage was skipped.
    near_duplicates: int | None
    #: Warnings about how the table was parsed.
    notes: list[str]
    _typed_columns: dict[str, TypedColumn] = field(repr=False, compare=False)

    @property
    def quality(self) -> dict[str, float]:
        """The metric of each quality dimension, from 0 to 1."""
        cells = self.rows * len(self.columns)
        missing = sum(column.missing for column in self.columns)
        inaccurate_count = sum(column.outliers + column.misfits + column.variants for column in self.columns)
        return {
            "completeness": 1 - missing / max(cells, 1),
            "accuracy": 1 - inaccurate_count / max(cells - missing, 1),
            "uniqueness": 1 - self.duplicates / max(self.rows, 1),
        }

    def summary(self) -> list[str]:
        """Return the table-level statistics as display lines."""
        near_duplicate_text = (
            "" if self.near_duplicates is None else f" Possible near duplicates: {self.near_duplicates:,}."
        )
        keys = "; ".join(map(" + ".join, self.keys)) or "none of one or two columns"
        size = f"Rows: {self.rows:,}. Columns: {len(self.columns):,}."
        return [f"{size} Duplicate rows: {self.duplicates:,}.{near_duplicate_text}", f"Keys: {keys}."]


def profile_table(
    table: Table, *, confirmed: NullOverrides | None = None, decimal: str | None = None
) -> Profile:
    """Profile `table`. `confirmed` contains null overrides; `decimal` is the decimal mark for `1,234`."""
    null_labels = nulls.detect_table_nulls(table)
    for column_name, values in select_overrides(table, [table], confirmed).items():
        null_labels[column_name] = {
            value: label
            for value, label in null_labels.get(column_name, {}).items()
            if values.get(value.strip(), True)
        }
    clean = blank_nulls(table, confirmed, null_labels)
    typed = infer_column_types(clean, decimal)
    keys = quality_checks.find_keys(typed.values())
    key_set = set(keys)
    columns = [
        _profile_column(column, table.columns[name], null_labels.get(name, {}), (name,) in key_set)
        for name, column in typed.items()
    ]
    duplicate_rows = quality_checks.find_duplicate_rows(table.columns.values())
    notes = [column.ambiguity_message for column in typed.values() if column.ambiguous_value]
    near_duplicate_count = None
    # Without a text column, similar rows are usually distinct observations.
    if any(column.type is ColumnType.TEXT for column in typed.values()):
        if len(table) <= MAX_LINKED_ROWS:
            near_duplicate_count = len(
                quality_checks.find_near_duplicate_rows(clean).keys() - duplicate_rows.keys()
            )
        else:
            notes.append(f"Past {MAX_LINKED_ROWS:,} rows, look for near duplicates with `table link`.")
    return Profile(
        table.name, len(table), columns, keys, len(duplicate_rows), near_duplicate_count, notes, typed
    )


def _profile_column(
    column: TypedColumn, raw_cells: list[str], null_labels: dict[str, NullLabel], is_key: bool
) -> ColumnProfile:
    disguised, suspected = [], []
    for value, count in Counter(raw_cells).most_common():
        label = null_labels.get(value)
        if (trimmed := value.strip()) and trimmed not in column.counts:
            reason = label.reason if label and label.status is NullStatus.NULL else "confirmed by you"
            disguised.append(NullValue(trimmed, count, reason))
        elif label and label.status is NullStatus.SUSPECTED:
            suspected.append(NullValue(trimmed, count, label.reason))
    issues = {
        "outliers": quality_checks.find_outliers(column),
        "misfits": sorted(column.type_violations),
        "variants": list(quality_checks.find_variants(column)),
    }
    cells = {issue: sum(map(column.counts.__getitem__, values)) for issue, values in issues.items()}
    present_count, disguised_count = column.counts.total(), sum(null.count for null in disguised)
    return ColumnProfile(
        column=column.name,
        type=column.type,
        rows=len(raw_cells),
        missing=len(raw_cells) - present_count,
        empty=len(raw_cells) - present_count - disguised_count,
        disguised=disguised_count,
        suspected=sum(null.count for null in suspected),
        distinct=len(column.counts),
        selectivity=len(column.counts) / max(present_count, 1),
        key=is_key,
        outliers=cells["outliers"],
        misfits=cells["misfits"],
        variants=cells["variants"],
        disguised_values=disguised,
        suspected_values=suspected,
        examples={issue: values[:_MAX_EXAMPLES] for issue, values in issues.items() if values},
        commonest=dict(column.counts.most_common(_MAX_EXAMPLES)),
        numbers=_summarize_numbers(column) if column.type is ColumnType.NUMBER else None,
    )


def _summarize_numbers(column: TypedColumn) -> NumericSummary:
    values = column.series.values[column.series.is_observed]
    low, high = quality_checks.compute_fences(column)
    inliers = values[(low <= values) & (values <= high)]
    low, high = float(inliers.min()), float(inliers.max())
    bins = _BIN_COUNT
    if not column.style.decimals:
        # Use integer bin widths, since unequal integer counts per bin cause aliasing.
        width = math.ceil((high - low + 1) / _BIN_COUNT)
        bins = math.ceil((high - low + 1) / width)
        high = low + bins * width - 1
    counts = np.histogram((inliers - low) / (high - low or 1), bins, (0, 1))[0].tolist()
    minimum, median, mean, maximum = map(
        float, (values.min(), np.median(values), values.mean(), values.max())
    )
    return NumericSummary(minimum, median, mean, maximum, counts, low, high)
