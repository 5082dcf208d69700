"""Implementations of the preparation techniques."""

from collections.abc import Callable

import numpy as np

from connectionlens.model.errors import UsageError
from connectionlens.tables.preparation import quality_checks
from connectionlens.tables.preparation.imputation import impute_columns
from connectionlens.tables.preparation.pipeline import Step
from connectionlens.tables.preparation.technique_catalog import load_technique_catalog
from connectionlens.tables.preparation.type_inference import ColumnType
from connectionlens.tables.preparation.value_bounds import constrain_estimates
from connectionlens.tables.preparation.working_table import WorkingTable
from connectionlens.text.numbers import format_plain_number

_MISSING_CATEGORY = "missing"
_SCALED_DECIMALS = 6


def apply_step(step: Step, table: WorkingTable) -> None:
    """Apply `step` to `table` in place."""
    if step.action in ROW_ACTIONS:
        find_rows, verb = ROW_ACTIONS[step.action]
        table.drop_rows(
            {row: f"{verb} row {table.row_numbers[first]}" for row, first in find_rows(table).items()}
        )
        return
    for name in _select_step_columns(step, table):
        COLUMN_ACTIONS[step.action](table, name, step)


def _select_step_columns(step: Step, table: WorkingTable) -> list[str]:
    """Return the column of `step`, or all applicable columns. A step with a method excludes the target by default."""
    if step.column:
        if step.column not in table.output_table.columns:
            raise UsageError(f"{step.location}: an earlier step removed the column {step.column!r}.")
        column_type = table.get_typed_column(step.column).type
        if column_type is ColumnType.EMPTY and step.method not in ("", "constant"):
            table.notes.append(f"{step.location}: {step.column!r} has no non-null values and is unchanged.")
            return []
        if step.method and column_type not in (types := load_technique_catalog().methods[step.method].types):
            raise UsageError(
                f"{step.location}: {step.method} needs a column of type {' or '.join(types)}, "
                f"and {step.column!r} is of type {column_type}."
            )
        return [step.column]
    if not step.method:
        return list(table.output_table.columns)
    predictors = [table.get_typed_column(name) for name in table.output_table.columns if name != table.target]
    return [
        column.name
        for column in predictors
        if (column.is_model_input if step.action == "impute" else column.type is ColumnType.NUMBER)
    ]


def _find_missing_rows(table: WorkingTable, name: str) -> list[int]:
    return [row for row, cell in enumerate(table.clean_table.columns[name]) if not cell]


def _blank_nulls(table: WorkingTable, name: str, step: Step) -> None:
    table.set_cells(name, dict.fromkeys(_find_missing_rows(table, name), ""), "disguised missing value")


def _confirm_nulls(table: WorkingTable, name: str, step: Step) -> None:
    values = {value.strip() for value in step.values}
    rows = [row for row, cell in enumerate(table.output_table.columns[name]) if cell.strip() in values]
    table.set_cells(name, dict.fromkeys(rows, ""), "confirmed as missing")
    if not rows:
        table.notes.append(
            f"{step.location}: no cell of {name!r} equals {' or '.join(map(repr, step.values))}."
        )


def _unify_spellings(table: WorkingTable, name: str, step: Step) -> None:
    table.replace_values(
        name, quality_checks.find_variants(table.get_typed_column(name)), "most frequent spelling"
    )


def _blank_type_violations(table: WorkingTable, name: str, step: Step) -> None:
    column = table.get_typed_column(name)
    table.replace_values(name, dict.fromkeys(column.type_violations, ""), f"not a {column.type}")


def _normalize_numbers(table: WorkingTable, name: str, step: Step) -> None:
    column = table.get_unambiguous_column(name)
    table.rewrite_numbers(
        name,
        {value: format_plain_number(column.numbers[value]) for value in column.formatted_values},
        "plain number",
    )


def _limit_outliers(table: WorkingTable, name: str, step: Step) -> None:
    column = table.get_unambiguous_column(name)
    outliers = set(quality_checks.find_outliers(column))
    if step.method == "drop":
        table.drop_rows(
            {row: f"outlier in {name}: {cell}" for row, cell in enumerate(column.cells) if cell in outliers}
        )
    elif step.method == "blank":
        table.replace_values(name, dict.fromkeys(outliers, ""), "outlier")
    else:
        get_number = column.numbers.__getitem__
        inliers = [value for value in column.numbers if value not in outliers]
        low, high = min(inliers, key=get_number), max(inliers, key=get_number)
        table.replace_values(
            name,
            {value: low if get_number(value) < get_number(low) else high for value in outliers},
            "outlier, clipped",
        )


def _drop_incomplete_rows(table: WorkingTable, name: str, step: Step) -> None:
    table.drop_rows(dict.fromkeys(_find_missing_rows(table, name), f"no {name}"))


def _drop_column(table: WorkingTable, name: str, step: Step) -> None:
    table.drop_column(name)


def _impute_column(table: WorkingTable, name: str, step: Step) -> None:
    if not (missing_rows := _find_missing_rows(table, name)):
        return
    column, predictors = table.get_typed_column(name), table.get_predictors()
    if step.method == "constant":
        default = column.style.format_number(0) if column.type is ColumnType.NUMBER else _MISSING_CATEGORY
        cells = dict.fromkeys(missing_rows, step.values[0] if step.values else default)
    else:
        column = table.get_unambiguous_column(name)
        values = impute_columns({name: column.series}, predictors, step.method)[name].values
        if column.type is ColumnType.NUMBER:
            others = (table.get_typed_column(other) for other in predictors if other != name)
            values = constrain_estimates(
                column, values, (other for other in others if other.type is ColumnType.NUMBER)
            )
        estimates = zip(missing_rows, values[missing_rows].tolist(), strict=True)
        cells = {row: column.format_value(value) for row, value in estimates if not np.isnan(value)}
    table.set_cells(name, cells, f"imputed by {step.method}", is_estimate=True)


def _scale_column(table: WorkingTable, name: str, step: Step) -> None:
    column = table.get_unambiguous_column(name)
    values = column.series.values[column.series.is_observed]
    offset, scale = (
        (values.mean(), values.std()) if step.method == "standard" else (values.min(), np.ptp(values))
    )
    scaled = {
        value: format_plain_number(round(float((number - offset) / (scale or 1)), _SCALED_DECIMALS))
        for value, number in column.numbers.items()
    }
    table.rewrite_numbers(name, scaled, f"scaled ({step.method})")


ROW_ACTIONS: dict[str, tuple[Callable[[WorkingTable], dict[int, int]], str]] = {
    "drop-duplicates": (
        lambda table: quality_checks.find_duplicate_rows(table.output_table.columns.values()),
        "repeats",
    ),
    "drop-near-duplicates": (
        lambda table: quality_checks.find_near_duplicate_rows(table.clean_table),
        "resembles",
    ),
}
COLUMN_ACTIONS: dict[str, Callable[[WorkingTable, str, Step], None]] = {
    "blank-nulls": _blank_nulls,
    "confirm-nulls": _confirm_nulls,
    "unify-spellings": _unify_spellings,
    "blank-misfits": _blank_type_violations,
    "plain-numbers": _normalize_numbers,
    "limit-outliers": _limit_outliers,
    "drop-incomplete-rows": _drop_incomplete_rows,
    "drop-column": _drop_column,
    "impute": _impute_column,
    "scale": _scale_column,
}
