"""Dictionary encoding of tables, for grouping rows in linear time."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import count

import numpy as np

from connectionlens import nulls
from connectionlens.model.column import Column, NullFilterMode
from connectionlens.model.dictionary_encoding import factorize
from connectionlens.model.table import Table
from connectionlens.rules.dependencies import Dependency, Term
from connectionlens.tables.arrays import Int64Array
from connectionlens.tables.missing_values import NullOverrides, clean_cell, find_missing_values

#: The code of a null cell, and the group id of an ungrouped row.
NULL_CODE = -1


class EncodedTable:
    """Per column, an integer code for each row and a text for each code. `NULL_CODE` maps to the empty text."""

    def __init__(self, table: Table, overrides: NullOverrides | None = None) -> None:
        self.row_count = len(table)
        self.codes: dict[str, Int64Array] = {}
        self.texts: dict[str, list[str]] = {}
        self._codes_by_text: dict[str, dict[str, int]] = {}
        # Each cell is hashed once. Null detection and stripping run on the distinct values.
        columns = {
            column_name: Column.from_cells(column_name, cells) for column_name, cells in table.columns.items()
        }
        labels = nulls.detect_nulls(list(columns.values()), NullFilterMode.AUTO)
        labels_by_column = {
            column_name: {column.values[position]: label for position, label in column_labels.items()}
            for (column_name, column), column_labels in zip(columns.items(), labels, strict=True)
        }
        for column_name, missing in find_missing_values(table, overrides, labels_by_column).items():
            column = columns[column_name]
            texts = ["" if value in missing else clean_cell(value) for value in column.values]
            distinct_texts, codes = factorize(["", *texts])
            self.codes[column_name] = np.full(self.row_count, NULL_CODE)
            self.codes[column_name][column.record_indices] = codes[1:][column.codes] - 1
            self.texts[column_name] = [*distinct_texts[1:], ""]

    def encode_value(self, column_name: str, text: str) -> int:
        """Return the code of `text`, adding it to the column's dictionary if absent."""
        if not (text := clean_cell(text)):
            return NULL_CODE
        if column_name not in self._codes_by_text:
            self._codes_by_text[column_name] = dict(zip(self.texts[column_name][:-1], count()))
        index = self._codes_by_text[column_name]
        if text not in index:
            index[text] = len(index)
            self.texts[column_name].insert(NULL_CODE, text)
        return index[text]

    def decode_cells(self, column_name: str, rows: Int64Array | slice = slice(None)) -> list[str]:
        return list(map(self.texts[column_name].__getitem__, self.codes[column_name][rows].tolist()))

    def get_row_keys(self, terms: Sequence[Term]) -> dict[int, tuple[str, ...]]:
        """Map each row that satisfies `terms` to its cells in the columns without a required value."""
        rows = np.flatnonzero(self.group_by_terms(terms) != NULL_CODE)
        columns = [self.decode_cells(term.column, rows) for term in terms if not term.value]
        return dict(zip(rows.tolist(), zip(*columns, strict=True), strict=True))

    def group_by_terms(self, terms: Iterable[Term]) -> Int64Array:
        """Return a group id per row, shared by rows that agree on `terms`; `NULL_CODE` if a term is not satisfied."""
        return group_rows(
            self.codes,
            [(column, self.encode_value(column, value)) for column, value in terms],
            self.row_count,
        )

    def find_conflict_groups(self, dependency: Dependency) -> Int64Array:
        """Return the group id of each row that violates the functional `dependency`, else `NULL_CODE`."""
        ((column, required),) = dependency.right
        codes = self.codes[column]
        groups = np.where(codes == NULL_CODE, NULL_CODE, self.group_by_terms(dependency.left))
        if required:
            return np.where(codes != self.encode_value(column, required), groups, NULL_CODE)
        group_value = np.zeros(groups.max(initial=0) + 2, np.int64)
        group_value[groups] = codes
        is_mixed = np.zeros(len(group_value), bool)
        is_mixed[groups[codes != group_value[groups]]] = True
        return np.where(is_mixed[groups], groups, NULL_CODE)


def group_rows(
    columns: Mapping[str, Int64Array], terms: Iterable[tuple[str, int]], row_count: int
) -> Int64Array:
    """Group rows by encoded `columns`. Each term is a column name and a required code, or `NULL_CODE` for any."""
    groups, is_match = np.zeros(row_count, np.int64), np.ones(row_count, bool)
    for column_name, required in terms:
        codes = columns[column_name]
        is_match &= codes != NULL_CODE if required == NULL_CODE else codes == required
        groups = groups * (codes.max(initial=0) + 2) + codes + 1
        if groups.max(initial=0) > 2 * row_count:
            groups = np.unique(groups, return_inverse=True)[1]
    return np.where(is_match, groups, NULL_CODE)
