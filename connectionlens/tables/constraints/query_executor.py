"""Query execution on the unrepaired tables, with the provenance rows of each answer."""

import operator
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from fnmatch import translate
from functools import cache
from typing import Any, NamedTuple

from connectionlens.model.errors import InputError, UsageError, build_unknown_name_error
from connectionlens.model.table import Table
from connectionlens.tables.catalog import Catalog
from connectionlens.tables.constraints.sql_parser import (
    Aggregate,
    AggregateFunction,
    ColumnReference,
    Comparison,
    Condition,
    Junction,
    Operand,
    Operator,
    SelectStatement,
)
from connectionlens.tables.encoding import EncodedTable
from connectionlens.tables.missing_values import clean_cell
from connectionlens.text.numbers import parse_numbers

#: One row index per table in FROM.
RowCombination = tuple[int, ...]
RowPredicate = Callable[[RowCombination], bool]

MAX_COMBINATIONS = 10_000_000
_ORDER_OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_COMPARISON_OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    "=": operator.eq,
    "!=": operator.ne,
    **_ORDER_OPERATORS,
}


class ResolvedColumn(NamedTuple):
    """A column of the table at `source_index` in FROM."""

    source_index: int
    column: str


class QueryPlan:
    """A query with resolved table and column names."""

    def __init__(self, select: SelectStatement, catalog: Catalog, default: Table) -> None:
        self._sources: dict[str, Table] = {} if select.sources else {default.name.lower(): default}
        for name, alias, location in select.sources:
            table = catalog.get_table(name, location)
            if (alias := (alias or table.name).lower()) in self._sources:
                raise UsageError(
                    f"{location}: duplicate table alias {alias!r}. Each table needs a unique alias."
                )
            self._sources[alias] = table
        self.tables = [table.name for table in self._sources.values()]
        outputs = select.columns or [
            (ColumnReference(alias, column, ""), "")
            for alias, table in self._sources.items()
            if not select.aggregates
            for column in table.columns
        ]
        self._outputs = [self._resolve_column(name) for name, _ in outputs]
        self.aggregates = select.aggregates
        self._aggregate_inputs = [
            self._resolve_column(item.column) for item in select.aggregates if item.column
        ]
        if (select.aggregates or select.group_by) and {*map(self._resolve_column, select.group_by)} != {
            *self._outputs
        }:
            raise UsageError(
                "Query: GROUP BY must list exactly the selected columns that are not aggregates."
            )
        unqualified_names = [
            column_name or column_ref.column
            for (_, column_name), column_ref in zip(outputs, self._outputs, strict=True)
        ]
        self.column_names = [
            f"{list(self._sources)[column_ref.source_index]}.{column_name}"
            if unqualified_names.count(column_name) > 1
            else column_name
            for column_name, column_ref in zip(unqualified_names, self._outputs, strict=True)
        ]
        self._conditions = [
            (part, self._resolve_columns(part))
            for part in _split_conjuncts(Junction(True, select.conditions))
        ]

    def list_input_columns(self) -> Iterator[tuple[str, str]]:
        """Yield the (table, column) pairs that the query reads."""
        for column_ref in {
            *self._outputs,
            *self._aggregate_inputs,
            *(column_ref for _, column_refs in self._conditions for column_ref in column_refs),
        }:
            yield self.tables[column_ref.source_index], column_ref.column

    def execute(self, tables: Mapping[str, EncodedTable]) -> dict[tuple[str, ...], list[RowCombination]]:
        """Return each answer with every row combination that produces it."""
        self._get_cells = cache(
            lambda column_ref: tables[self.tables[column_ref.source_index]].decode_cells(column_ref.column)
        )
        combinations: list[RowCombination] = [()]
        for source_index, name in enumerate(self.tables):
            combinations = self._join_table(combinations, source_index, tables[name].row_count)
        outputs = [(column_ref.source_index, self._get_cells(column_ref)) for column_ref in self._outputs]
        answers = defaultdict(list)
        for rows in combinations:
            answers[tuple([cells[rows[source_index]] for source_index, cells in outputs])].append(rows)
        return answers

    def compile_aggregate(self, aggregate: Aggregate) -> Callable[[RowCombination], float]:
        """Return the function that gives the contribution of a row combination. Call it after `execute`."""
        if aggregate.column is None:
            return lambda _: 1
        get_text = self._compile_text_operand(aggregate.column)
        if aggregate.function is AggregateFunction.COUNT:
            return lambda rows: bool(get_text(rows))
        get_number, column = self._compile_number_operand(aggregate.column, False), aggregate.column

        def get_summand(rows: RowCombination) -> float:
            if (number := get_number(rows)) is None and (text := get_text(rows)):
                raise InputError(
                    f"{column.location}: cannot sum the non-numeric value {text!r} of {column.column}. "
                    "Exclude it with WHERE or --null."
                )
            return number or 0

        return get_summand

    def _join_table(
        self, combinations: list[RowCombination], source_index: int, row_count: int
    ) -> list[RowCombination]:
        """Hash-join one more table: apply its filters, probe on the equalities, then apply residual predicates."""
        filters, keys, residual_predicates = [], [], []
        for condition, column_refs in self._conditions:
            if max((column_ref.source_index for column_ref in column_refs), default=0) != source_index:
                continue
            if all(column_ref.source_index == source_index for column_ref in column_refs):
                filters.append(self._compile_predicate(condition))
            elif isinstance(condition, Comparison) and condition.operator is Operator.EQUAL:
                keys.append(sorted(column_refs))
            else:
                residual_predicates.append(self._compile_predicate(condition))
        rows = list(range(row_count))
        for predicate in filters:
            rows = [row for row in rows if predicate((row,) * (source_index + 1))]
        index = defaultdict(list)
        for row in rows:
            if all(key := tuple([self._get_cells(inner_column)[row] for _, inner_column in keys])):
                index[key].append(row)
        partners = [
            index.get(
                tuple(
                    [
                        self._get_cells(outer_column)[outer_rows[outer_column.source_index]]
                        for outer_column, _ in keys
                    ]
                ),
                [],
            )
            for outer_rows in combinations
        ]
        if source_index and sum(map(len, partners)) > MAX_COMBINATIONS:
            raise InputError(
                f"Joining {self.tables[source_index]} gives more than {MAX_COMBINATIONS:,} combinations of rows. "
                "Join on an equality of columns, or narrow the query with WHERE."
            )
        joined = (
            (*outer_rows, row)
            for outer_rows, matches in zip(combinations, partners, strict=True)
            for row in matches
        )
        return (
            [rows for rows in joined if all(predicate(rows) for predicate in residual_predicates)]
            if residual_predicates
            else list(joined)
        )

    def _compile_predicate(self, condition: Condition) -> RowPredicate:
        if isinstance(condition, Junction):
            predicates, combine = (
                [self._compile_predicate(part) for part in condition.parts],
                all if condition.is_conjunction else any,
            )
            return lambda rows: combine(predicate(rows) for predicate in predicates)
        left, operator_name, right = condition
        get_left_text, get_right_text = self._compile_text_operand(left), self._compile_text_operand(right)
        if operator_name in (Operator.IS_NULL, Operator.IS_NOT_NULL):
            return lambda rows: bool(get_left_text(rows)) == (operator_name is Operator.IS_NOT_NULL)
        if operator_name in (Operator.LIKE, Operator.NOT_LIKE):
            match_pattern = _compile_like_pattern(str(right)).match
            return lambda rows: (
                bool(cell := get_left_text(rows))
                and bool(match_pattern(cell)) != (operator_name is Operator.NOT_LIKE)
            )
        compare = _COMPARISON_OPERATORS[operator_name]

        def compare_texts(rows: RowCombination) -> bool:
            return bool(
                (left_value := get_left_text(rows))
                and (right_value := get_right_text(rows))
                and compare(left_value, right_value)
            )

        numeric = float in (type(left), type(right))
        if not numeric and operator_name not in _ORDER_OPERATORS:
            return compare_texts
        get_left_number, get_right_number = (
            self._compile_number_operand(left, numeric),
            self._compile_number_operand(right, numeric),
        )

        def compare_numbers(rows: RowCombination) -> bool:
            left_value, right_value = get_left_number(rows), get_right_number(rows)
            if left_value is not None and right_value is not None:
                return compare(left_value, right_value)
            return (operator_name is Operator.NOT_EQUAL or not numeric) and compare_texts(rows)

        return compare_numbers

    def _compile_text_operand(self, operand: Operand) -> Callable[[RowCombination], str]:
        if not isinstance(operand, ColumnReference):
            return lambda _: str(operand)
        column_ref = self._resolve_column(operand)
        cells = self._get_cells(column_ref)
        return lambda rows: cells[rows[column_ref.source_index]]

    def _compile_number_operand(
        self, operand: Operand, required: bool
    ) -> Callable[[RowCombination], float | None]:
        get_text = self._compile_text_operand(operand)
        if isinstance(operand, float):
            return lambda _: operand
        numbers = parse_numbers(
            set(self._get_cells(self._resolve_column(operand)))
            if isinstance(operand, ColumnReference)
            else {operand}
        )
        if (
            required
            and not numbers
            and isinstance(operand, ColumnReference)
            and any(self._get_cells(self._resolve_column(operand)))
        ):
            raise UsageError(
                f"{operand.location}: {operand.column} has no numeric values. String literals need single quotes."
            )
        return lambda rows: numbers.get(get_text(rows))

    def _resolve_columns(self, condition: Condition) -> list[ResolvedColumn]:
        if isinstance(condition, Junction):
            return [column_ref for part in condition.parts for column_ref in self._resolve_columns(part)]
        return [
            self._resolve_column(side)
            for side in (condition.left, condition.right)
            if isinstance(side, ColumnReference)
        ]

    def _resolve_column(self, name: ColumnReference) -> ResolvedColumn:
        if name.alias and name.alias.lower() not in self._sources:
            raise build_unknown_name_error("table", name.alias, self._sources, name.location)
        column_refs = [
            ResolvedColumn(source_index, column)
            for source_index, (alias, table) in enumerate(self._sources.items())
            if name.alias.lower() in ("", alias)
            for column in table.columns
        ]
        matches = [column_ref for column_ref in column_refs if column_ref.column == name.column] or [
            column_ref
            for column_ref in column_refs
            if clean_cell(column_ref.column).casefold() == clean_cell(name.column).casefold()
        ]
        if not matches:
            error = build_unknown_name_error(
                "column", name.column, (column_ref.column for column_ref in column_refs), name.location
            )
            raise UsageError(f"{error} String literals need single quotes.")
        if len(matches) > 1:
            raise UsageError(
                f"{name.location}: ambiguous column {name.column!r}. Qualify it as TABLE.{name.column}."
            )
        return matches[0]


def _split_conjuncts(condition: Condition) -> Iterator[Condition]:
    if isinstance(condition, Junction) and (condition.is_conjunction or len(condition.parts) == 1):
        for part in condition.parts:
            yield from _split_conjuncts(part)
    else:
        yield condition


def _compile_like_pattern(pattern: str) -> re.Pattern[str]:
    # `fnmatch.translate` produces patterns without catastrophic backtracking.
    wildcards = {"%": "*", "_": "?", "*": "[*]", "?": "[?]", "[": "[[]"}
    return re.compile(translate("".join(wildcards.get(character, character) for character in pattern)), re.I)
