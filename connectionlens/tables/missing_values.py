"""Null handling for tables: detected disguised missing values and user overrides."""

import unicodedata
from collections.abc import Collection, Mapping

from connectionlens import nulls
from connectionlens.model.column import NullLabel, NullStatus
from connectionlens.model.errors import build_unknown_name_error
from connectionlens.model.table import Table

#: Per column, either the values to treat as null, or a mapping from value to `is_null`: `{"NA": False}`.
NullOverrides = Mapping[str, Collection[str] | Mapping[str, bool]]
NullLabelsByColumn = Mapping[str, Mapping[str, NullLabel]]


def clean_cell(cell: str) -> str:
    """Return `cell` without surrounding whitespace, in Unicode normalization form C."""
    return unicodedata.normalize("NFC", cell.strip())


def normalize_overrides(overrides: NullOverrides | None) -> dict[str, dict[str, bool]]:
    """Return `overrides` as a mapping from column name to stripped value to `is_null`."""
    normalized = {}
    for column_name, values in (overrides or {}).items():
        value_list = [values] if isinstance(values, str) else sorted(values)
        normalized[column_name] = {
            clean_cell(value): values[value] if isinstance(values, Mapping) else True for value in value_list
        }
    return normalized


def blank_nulls(
    table: Table, overrides: NullOverrides | None = None, null_labels: NullLabelsByColumn | None = None
) -> Table:
    """Return a copy of `table` with disguised missing values blanked. Suspected nulls are kept.

    Pass `null_labels` to reuse an earlier detection result.
    """
    missing = find_missing_values(
        table, overrides, nulls.detect_table_nulls(table) if null_labels is None else null_labels
    )
    return Table(table.name, {key: _blank_cells(cells, missing[key]) for key, cells in table.columns.items()})


def find_missing_values(
    table: Table, overrides: NullOverrides | None, null_labels: NullLabelsByColumn
) -> dict[str, set[str]]:
    """Return, per column, the non-blank raw cells that are treated as null."""
    missing = {
        column_name: {
            value
            for value, label in null_labels.get(column_name, {}).items()
            if label.status is NullStatus.NULL
        }
        for column_name in table.columns
    }
    for column_name, values in select_overrides(table, [table], overrides).items():
        for value, is_missing in values.items():
            cells = _find_raw_cells(table, column_name, value, "--null" if is_missing else "--keep")
            missing[column_name] = (
                missing[column_name] | cells if is_missing else missing[column_name] - cells
            )
    return missing


def _find_raw_cells(table: Table, column_name: str, value: str, option: str) -> set[str]:
    """Return the raw cells of the column that equal `value` after stripping whitespace."""
    cells = set(table.column(column_name, option))
    if raw_cells := {cell for cell in cells if clean_cell(cell) == value}:
        return raw_cells
    raise build_unknown_name_error(f"value of {column_name}", value, cells, option)


def _blank_cells(cells: list[str], missing: set[str]) -> list[str]:
    blanks = dict.fromkeys([*missing, *filter(str.isspace, cells)], "")
    return list(map(blanks.get, cells, cells) if blanks else cells)


def select_overrides(
    table: Table, tables: Collection[Table], overrides: NullOverrides | None
) -> dict[str, dict[str, bool]]:
    """Return the `overrides` that apply to `table`, keyed by its column names.

    Raise `UsageError` unless each column and value occurs in at least one of `tables`.
    """
    selected: dict[str, dict[str, bool]] = {}
    for name, values in normalize_overrides(overrides).items():
        owners = [other for other in tables if other.find_column_name(name)]
        if not owners:
            known_names = {column_name for other in tables for column_name in other.columns}
            raise build_unknown_name_error("column", name, known_names, "--null or --keep")
        if column_name := table.find_column_name(name):
            all_values = {clean_cell(cell) for other in owners for cell in set(other.column(name))}
            foreign_values = all_values.difference(map(clean_cell, set(table.columns[column_name])))
            selected.setdefault(column_name, {}).update(
                (value, is_null) for value, is_null in values.items() if value not in foreign_values
            )
    return selected


def drop_absent_overrides(
    tables: Collection[Table], overrides: NullOverrides | None
) -> dict[str, dict[str, bool]]:
    """Return the `overrides` whose column and value occur in `tables`. Saved overrides may name others."""
    present = {}
    for name, values in normalize_overrides(overrides).items():
        cells = {clean_cell(cell) for table in tables for cell in set(table.columns.get(name, ()))}
        if present_values := {value: is_null for value, is_null in values.items() if value in cells}:
            present[name] = present_values
    return present
