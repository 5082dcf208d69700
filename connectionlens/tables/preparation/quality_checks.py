"""Data quality checks: outliers, spelling variants, duplicate rows and candidate keys."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import combinations, islice

import numpy as np

from connectionlens.model.table import Table
from connectionlens.tables.preparation.matrix import Array
from connectionlens.tables.preparation.type_inference import ColumnType, TypedColumn

#: Tukey's outer fences. The inner fences (1.5) flag a tenth of a typical column of amounts.
_FENCE_FACTOR = 3.0
_ACCENT_PATTERN = re.compile("[\u0300-\u036f]")
_MAX_KEY_COLUMNS = 30
_MAX_COMPOSITE_KEYS = 5


def compute_fences(column: TypedColumn) -> tuple[float, float]:
    """Return the lower and upper outlier bounds of `column`."""
    values = column.series.values[column.series.is_observed]
    low, high = np.quantile(values, [0.25, 0.75])
    margin = _FENCE_FACTOR * ((high - low) or values.std())
    return float(low - margin), float(high + margin)


def find_outliers(column: TypedColumn) -> list[str]:
    """Return the values outside the fences, farthest first."""
    if column.type is not ColumnType.NUMBER:
        return []
    low, high = compute_fences(column)
    distances = {
        value: max(low - number, number - high)
        for value, number in column.numbers.items()
        if not low <= number <= high
    }
    return sorted(distances, key=distances.__getitem__, reverse=True)


def find_variants(column: TypedColumn) -> dict[str, str]:
    """Map each value to a more frequent one that differs only in case, accents or whitespace."""
    if column.type not in (ColumnType.BOOLEAN, ColumnType.CATEGORY, ColumnType.TEXT):
        return {}
    canonical_values: dict[str, str] = {}
    variants = {}
    for value in column.labels:
        # Punctuation is significant: `A+` differs from `A-`.
        unaccented = (
            value if value.isascii() else _ACCENT_PATTERN.sub("", unicodedata.normalize("NFD", value))
        )
        if (first := canonical_values.setdefault(" ".join(unaccented.casefold().split()), value)) != value:
            variants[value] = first
    return variants


def find_duplicate_rows(columns: Iterable[Sequence[str]]) -> dict[int, int]:
    """Map each duplicate row index to the index of its first occurrence."""
    first_rows: dict[tuple[str, ...], int] = {}
    rows = enumerate(zip(*columns, strict=True))
    return {row: first for row, cells in rows if (first := first_rows.setdefault(cells, row)) != row}


def find_near_duplicate_rows(table: Table) -> dict[int, int]:
    """Map each row that record linkage clusters with an earlier row to the first row of its cluster."""
    from connectionlens.tables.linkage.linker import link_tables

    return {row: first for first, *non_keys in link_tables(table).clusters() for row in non_keys}


def find_keys(columns: Iterable[TypedColumn]) -> list[tuple[str, ...]]:
    """Return the non-null unique columns, then the unique pairs of other non-null columns."""
    # Real-valued columns are unique by coincidence.
    complete = [
        column
        for column in columns
        if column.counts.total() == len(column.cells) > 1 and not column.style.decimals
    ]
    simple_keys: list[tuple[str, ...]] = [
        (column.name,) for column in complete if len(column.counts) == len(column.cells)
    ]
    non_keys = sorted(
        (column for column in complete if len(column.counts) < len(column.cells)),
        key=lambda column: -len(column.counts),
    )
    codes = {column.name: column.encode_classes().values for column in non_keys[:_MAX_KEY_COLUMNS]}
    # A pair with fewer possible combinations is less likely to be unique by coincidence.
    column_pairs = combinations((column for column in complete if column.name in codes), 2)
    pairs = (
        (left.name, right.name)
        for left, right in sorted(column_pairs, key=lambda pair: len(pair[0].counts) * len(pair[1].counts))
        if len(left.counts) * len(right.counts) >= len(left.cells)
        and _is_unique(codes[left.name] * len(right.counts) + codes[right.name])
    )
    return [*simple_keys, *islice(pairs, _MAX_COMPOSITE_KEYS)]


def _is_unique(codes: Array) -> bool:
    return bool(np.diff(np.sort(codes)).all())
