"""Tables as facts, annotated with the repair literals under which they hold."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from connectionlens.model.errors import InputError, build_unknown_name_error
from connectionlens.model.table import Table
from connectionlens.rules.dependencies import Dependency
from connectionlens.tables.arrays import (
    BoolArray,
    IndexPairs,
    Int64Array,
    KeyIndex,
    find_run_starts,
)
from connectionlens.tables.encoding import NULL_CODE, group_rows

_INTEGER_PATTERN = re.compile(r"(-?[0-9]+)[.,]00?")
_ACCENT_PATTERN = re.compile("[\u0300-\u036f\u200b-\u200d\ufeff]")
MAX_ALTERNATIVES = 2_000_000


class RepairLiteral(NamedTuple):
    """One repair literal per fact: the fact holds if `variable` is assigned `value`.

    Variables are numbered within `namespace`. An unconditional fact has the variable `NULL_CODE`.
    """

    namespace: tuple[object, ...]
    variable: Int64Array
    value: Int64Array

    def take(self, indices: Int64Array) -> "RepairLiteral":
        return RepairLiteral(self.namespace, self.variable[indices], self.value[indices])


@dataclass
class Relation:
    """A table with one version of each row per possible repair."""

    name: str
    codes: dict[str, Int64Array]
    #: The source row index of each version.
    rows: Int64Array
    repair_literals: list[RepairLiteral] = field(default_factory=list)
    #: Per constrained column, the rows whose cell is changed by some repair.
    disputed: dict[str, BoolArray] = field(default_factory=dict)
    _indexes: dict[str, KeyIndex] = field(default_factory=dict)

    def get_column(self, column_name: str) -> Int64Array:
        if column_name not in self.codes:
            raise build_unknown_name_error(f"column of {self.name}", column_name, self.codes)
        return self.codes[column_name]

    def get_index(self, column_name: str) -> KeyIndex:
        if column_name not in self._indexes:
            self._indexes[column_name] = KeyIndex(self.get_column(column_name))
        return self._indexes[column_name]


class FactBase:
    """Relations with one shared dictionary encoding that ignores case, accents and a trailing `.0`."""

    def __init__(self, tables: Mapping[str, Table], dependencies: Sequence[Dependency]) -> None:
        self._codes = {"": NULL_CODE}
        #: The first spelling of each code.
        self.texts: list[str] = []
        self.relations = {
            name: self._build_relation(
                table, [dependency for dependency in dependencies if dependency.table == name]
            )
            for name, table in tables.items()
        }
        self._table_value_count = len(self.texts)
        self._added_codes: set[int] = set()

    def add_column(self, relation: Relation, name: str, cells: Sequence[str]) -> None:
        """Add a column with one of `cells` for each row version of `relation`."""
        relation.codes[name] = self.encode_cells(cells)
        self._added_codes.update(relation.codes[name].tolist())

    def encode_cells(self, cells: Sequence[str]) -> Int64Array:
        codes = {cell: self.encode_value(cell) for cell in dict.fromkeys(cells)}
        return np.fromiter(map(codes.__getitem__, cells), np.int64, len(cells))

    def encode_value(self, text: str) -> int:
        key = (
            text
            if text.isascii()
            else _ACCENT_PATTERN.sub("", unicodedata.normalize("NFKD", text)).replace("’", "'")
        )
        key = " ".join(key.casefold().split())
        if integer_match := _INTEGER_PATTERN.fullmatch(key):
            key = integer_match[1]
        code = self._codes.setdefault(key, len(self.texts))
        if code == len(self.texts):
            self.texts.append(text.strip())
        return code

    def contains_value(self, text: str) -> bool:
        code = self.encode_value(text)
        return code < self._table_value_count or code in self._added_codes

    def get_relation(self, name: str) -> Relation:
        if name not in self.relations:
            raise build_unknown_name_error("table", name, self.relations)
        return self.relations[name]

    def _build_relation(self, table: Table, dependencies: list[Dependency]) -> Relation:
        original_codes = {
            column_name: self.encode_cells(cells) for column_name, cells in table.columns.items()
        }
        relation = Relation(table.name, original_codes, np.arange(len(table)))
        by_column = defaultdict(list)
        for dependency in dependencies:
            by_column[dependency.right[0].column].append(dependency)
        for column, column_dependencies in by_column.items():
            classes, cells = self._find_equivalence_classes(original_codes, column_dependencies)
            options = _find_modal_values(classes, cells)
            index, classes = KeyIndex(options.left), classes[relation.rows]
            if index.count_matches(classes).sum() > len(table) + MAX_ALTERNATIVES:
                raise InputError(
                    f"{column_dependencies[0].location}: {column_dependencies[0]} has more than "
                    f"{MAX_ALTERNATIVES:,} repair alternatives. Remove it."
                )
            versions, chosen = index.find_matches(classes)
            is_ambiguous = index.count_matches(classes[versions]) > 1
            literal = RepairLiteral(
                (table.name, column),
                np.where(is_ambiguous, classes[versions], NULL_CODE),
                options.right[chosen],
            )
            rows = relation.rows[versions]
            changed = np.isin(np.arange(len(table)), rows[literal.value != original_codes[column][rows]])
            relation = Relation(
                table.name,
                {column_name: codes[versions] for column_name, codes in relation.codes.items()}
                | {column: literal.value},
                rows,
                [earlier_literal.take(versions) for earlier_literal in relation.repair_literals]
                + [literal] * bool(is_ambiguous.any()),
                relation.disputed | {column: changed},
            )
        return relation

    def _find_equivalence_classes(
        self, original_codes: dict[str, Int64Array], dependencies: list[Dependency]
    ) -> tuple[Int64Array, Int64Array]:
        """Return the equivalence class of each row in the constrained column, and the value that the row votes for."""
        cells = original_codes[dependencies[0].right[0].column]
        required, row_count = np.full(len(cells), NULL_CODE), len(cells)
        adjacency = sparse.eye_array(row_count)
        for dependency in dependencies:
            groups = group_rows(
                original_codes,
                [(column, self.encode_value(value)) for column, value in dependency.left],
                row_count,
            )
            rows = np.flatnonzero(groups != NULL_CODE)
            if value := dependency.right[0].value:
                required[rows] = self.encode_value(value)
            else:
                representatives = np.zeros(groups.max(initial=0) + 1, np.int64)
                representatives[groups[rows]] = rows
                adjacency += sparse.coo_array(
                    (np.ones(len(rows)), (rows, representatives[groups[rows]])), shape=(row_count, row_count)
                )
        classes = connected_components(adjacency, directed=False)[1].astype(np.int64)
        return classes, np.where(np.isin(classes, classes[required != NULL_CODE]), required, cells)


def _find_modal_values(classes: Int64Array, cells: Int64Array) -> IndexPairs:
    """Return a (class, value) pair for each modal value of each class; `NULL_CODE` for a class of nulls."""
    keys, counts = np.unique(IndexPairs(classes, cells + 1).keys, return_counts=True)
    options = IndexPairs.from_keys(keys)
    counts[options.right == 0] = 0
    class_starts = find_run_starts(options.left)
    modal_options = options.take(
        counts
        == np.repeat(np.maximum.reduceat(counts, class_starts), np.diff(class_starts, append=len(keys)))
    )
    return IndexPairs(modal_options.left, modal_options.right - 1)
