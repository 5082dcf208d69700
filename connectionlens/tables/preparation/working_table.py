"""The mutable copy of a table that a pipeline modifies, with its change log."""

from collections.abc import Mapping
from itertools import compress
from typing import NamedTuple

from connectionlens.model.errors import UsageError
from connectionlens.model.table import Table
from connectionlens.tables.missing_values import NullOverrides, blank_nulls
from connectionlens.tables.preparation.matrix import Array
from connectionlens.tables.preparation.type_inference import (
    TypedColumn,
    infer_column_types,
    reinfer_column_type,
)


class Change(NamedTuple):
    """A changed cell, a removed row (no column) or a removed column (no row)."""

    #: The 1-based row number in the input, excluding the header.
    row: int | None
    column: str | None
    old: str | None
    new: str | None
    reason: str


class WorkingTable:
    """The output cells, and a parallel copy with nulls blanked."""

    def __init__(
        self, table: Table, target: str, overrides: NullOverrides | None, decimal: str | None
    ) -> None:
        self.output_table = Table(table.name, {name: list(cells) for name, cells in table.columns.items()})
        self.clean_table = blank_nulls(table, overrides)
        self.target = target
        #: The input row number of each remaining row.
        self.row_numbers = list(range(1, len(table) + 1))
        self.changes: list[Change] = []
        self.notes: list[str] = []
        self._typed_columns = infer_column_types(self.clean_table, decimal)
        self._stale_columns: set[str] = set()
        # Stored up front, since a step may remove the cells that determine the decimal mark.
        self._decimal_marks = {
            name: column.style.decimal_mark if column.numbers and not column.ambiguous_value else decimal
            for name, column in self._typed_columns.items()
        }
        self._predictors: dict[str, Array] = {}

    def get_typed_column(self, name: str) -> TypedColumn:
        if name in self._stale_columns:
            self._stale_columns.remove(name)
            self._typed_columns[name] = reinfer_column_type(
                self._typed_columns[name], self.clean_table.columns[name], self._decimal_marks[name]
            )
        return self._typed_columns[name]

    def get_unambiguous_column(self, name: str) -> TypedColumn:
        """Return a column for computation. An ambiguous `1,234` raises `UsageError`; `1.234` adds a note."""
        column = self.get_typed_column(name)
        if "," in column.ambiguous_value:
            raise UsageError(column.ambiguity_message)
        if column.ambiguous_value and column.ambiguity_message not in self.notes:
            self.notes.append(column.ambiguity_message)
        return column

    def get_predictors(self) -> dict[str, Array]:
        """Return the predictor matrices, computed before any imputed value was written."""
        for name in self.clean_table.columns:
            if (
                name not in self._predictors
                and name != self.target
                and self.get_typed_column(name).is_model_input
            ):
                self._predictors[name] = self.get_typed_column(name).series.to_predictor_matrix()
        return self._predictors

    def set_cells(self, name: str, cells: Mapping[int, str], reason: str, is_estimate: bool = False) -> None:
        """Write `cells`, keyed by row index, to column `name`."""
        output_cells, clean_cells = self.output_table.columns[name], self.clean_table.columns[name]
        # Reuse the column's whitespace padding, so that no new distinct value is created.
        padded = {cell.strip(): cell for cell in reversed(clean_cells)} if cells else {}
        for row, value in cells.items():
            cell = padded.get(value, value)
            if cell != output_cells[row]:
                self.changes.append(Change(self.row_numbers[row], name, output_cells[row], cell, reason))
            output_cells[row] = clean_cells[row] = cell
        if cells:
            self._stale_columns.add(name)
            if not is_estimate:
                self._predictors.pop(name, None)

    def replace_values(self, name: str, values: Mapping[str, str], reason: str) -> None:
        """Replace the values of column `name` according to the mapping `values`."""
        cells = enumerate(self.get_typed_column(name).cells)
        self.set_cells(name, {row: values[cell] for row, cell in cells if cell in values}, reason)

    def rewrite_numbers(self, name: str, values: Mapping[str, str], reason: str) -> None:
        """Replace values with numbers that use a decimal point."""
        self.replace_values(name, values, reason)
        self._decimal_marks[name] = "."

    def drop_rows(self, reasons: Mapping[int, str]) -> None:
        if not reasons:
            return
        self.changes += [
            Change(self.row_numbers[row], None, None, None, reason) for row, reason in reasons.items()
        ]
        is_kept = [row not in reasons for row in range(len(self.row_numbers))]
        self.row_numbers = list(compress(self.row_numbers, is_kept))
        for cells in (*self.output_table.columns.values(), *self.clean_table.columns.values()):
            cells[:] = compress(cells, is_kept)
        self._stale_columns.update(self.clean_table.columns)
        self._predictors.clear()

    def drop_column(self, name: str) -> None:
        self.changes.append(Change(None, name, None, None, "column removed"))
        del self.output_table.columns[name], self.clean_table.columns[name]
        self._predictors.pop(name, None)
