"""Column type inference."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from itertools import repeat

import numpy as np

from connectionlens.model.errors import UsageError
from connectionlens.model.table import Table
from connectionlens.tables.preparation.matrix import Series
from connectionlens.tables.preparation.units import get_unit, parse_quantity
from connectionlens.text.dates import is_numeric_date
from connectionlens.text.normalization import tokenize_field_name
from connectionlens.text.numbers import NumberFormat, ParsedNumber, count_decimal_marks

#: Minimum fraction of cells of one type; the other cells are type violations.
_MIN_TYPE_FRACTION = 0.8
MAX_CATEGORIES = 100
_BOOLEAN_VALUE_SETS = [
    set(pair.split()) for pair in ("0 1", "false true", "no yes", "n y", "non oui", "faux vrai")
]
_FLOAT_LITERAL_PATTERN = re.compile(r"[-+]?\d*\.?\d*([eE][-+]?\d+)?")
#: Column name tokens that mark digits as identifiers or category codes, not quantities.
_IDENTIFIER_NAME_PATTERN = re.compile(r"id|identifi\w+|(tele)?phone|tel|fax|sire[nt]|isbn|pmid")
_CODE_NAME_PATTERN = re.compile(r"(zip|post)?codes?|zip|postal|insee")
_MIN_COUNTER_LENGTH = 20


class ColumnType(StrEnum):
    NUMBER = "number"
    BOOLEAN = "boolean"
    CATEGORY = "category"
    DATE = "date"
    IDENTIFIER = "identifier"
    TEXT = "text"
    EMPTY = "empty"


@dataclass(frozen=True)
class TypedColumn:
    """A column's stripped cells and inferred type."""

    name: str
    type: ColumnType
    cells: list[str]
    #: The frequency of each non-null value.
    counts: Counter[str]
    #: The values that are not of the column's type.
    type_violations: frozenset[str] = frozenset()
    numbers: dict[str, float] = field(default_factory=dict)
    style: NumberFormat = field(default_factory=NumberFormat)
    #: A value such as `1,234`, if the table gives no evidence of its decimal mark.
    ambiguous_value: str = ""

    @property
    def is_model_input(self) -> bool:
        """Whether the column can be used as a predictor and be imputed."""
        return self.type in (ColumnType.NUMBER, ColumnType.BOOLEAN, ColumnType.CATEGORY)

    @property
    def ambiguity_message(self) -> str:
        """The message that reports `ambiguous_value`."""
        return (
            f"In {self.name!r}, {self.ambiguous_value!r} may have decimals or a thousands separator. "
            f"Assuming the decimal mark {self.style.decimal_mark!r}: set it with --decimal . or --decimal ,"
        )

    @cached_property
    def formatted_values(self) -> list[str]:
        """The values that `float` would reject or misparse."""
        return [
            value
            for value, number in self.numbers.items()
            if not _FLOAT_LITERAL_PATTERN.fullmatch(value) or float(value) != number
        ]

    @cached_property
    def labels(self) -> list[str]:
        return [value for value, _ in self.counts.most_common()]

    @cached_property
    def series(self) -> Series:
        return (
            self._encode_series(self.numbers, 0) if self.type is ColumnType.NUMBER else self.encode_classes()
        )

    def encode_classes(self) -> Series:
        return self._encode_series({label: code for code, label in enumerate(self.labels)}, len(self.labels))

    def format_value(self, value: float) -> str:
        """Format a value of `series` as a cell."""
        return self.style.format_number(value) if self.type is ColumnType.NUMBER else self.labels[int(value)]

    def _encode_series(self, codes: Mapping[str, float], level_count: int) -> Series:
        return Series(np.fromiter(map(codes.get, self.cells, repeat(np.nan)), float), level_count)


def infer_column_types(table: Table, decimal: str | None = None) -> dict[str, TypedColumn]:
    """Infer the column types of `table`, whose nulls are blank. `decimal` is the decimal mark for `1,234`."""
    if decimal not in (None, ".", ","):
        raise UsageError(f"decimal must be '.' or ','; got {decimal!r}.")
    cells = {name: list(map(str.strip, column)) for name, column in table.columns.items()}
    counts = {name: Counter(filter(None, column)) for name, column in cells.items()}
    parsed_numbers = {name: _parse_numbers(name, values) for name, values in counts.items()}
    marks = sum(
        (count_decimal_marks(parsed_values.values()) for parsed_values in parsed_numbers.values()),
        Counter[str](),
    )
    decimal = decimal or (next(iter(marks)) if len(marks) == 1 else None)
    return {
        name: _build_numeric_column(name, cells[name], counts[name], parsed_numbers[name], decimal)
        if parsed_numbers[name]
        else _build_text_column(name, cells[name], counts[name])
        for name in cells
    }


def reinfer_column_type(previous: TypedColumn, cells: list[str], decimal: str | None) -> TypedColumn:
    """Infer the type of a modified column. It may become numeric; otherwise it keeps its type."""
    inferred = infer_column_types(Table("", {previous.name: cells}), decimal)[previous.name]
    if inferred.type in (previous.type, ColumnType.NUMBER, ColumnType.EMPTY) or not previous.is_model_input:
        return inferred
    if previous.type is not ColumnType.NUMBER:
        return replace(inferred, type=previous.type)
    parsed_numbers = {value: parsed for value in inferred.counts if (parsed := parse_quantity(value))}
    return (
        _build_numeric_column(previous.name, inferred.cells, inferred.counts, parsed_numbers, decimal)
        if parsed_numbers
        else inferred
    )


def _is_boolean(counts: Counter[str]) -> bool:
    return len(counts) <= 6 and {value.lower() for value in counts} in _BOOLEAN_VALUE_SETS


def _name_matches(pattern: re.Pattern[str], column_name: str) -> bool:
    return any(map(pattern.fullmatch, tokenize_field_name(column_name)))


def _is_identifier(column_name: str, counts: Counter[str]) -> bool:
    """Return whether the column has an identifier name, or its values count the rows from 0 or 1."""
    return _name_matches(_IDENTIFIER_NAME_PATTERN, column_name) or (
        len(counts) >= max(_MIN_COUNTER_LENGTH, _MIN_TYPE_FRACTION * counts.total())
        and all(value == str(number) for number, value in enumerate(counts, "0" not in counts))
    )


def _parse_numbers(name: str, counts: Counter[str]) -> dict[str, ParsedNumber]:
    """Parse the values of a numeric column. Return an empty mapping if the column is not numeric."""
    if _is_boolean(counts) or _is_identifier(name, counts) or _name_matches(_CODE_NAME_PATTERN, name):
        return {}
    parsed_numbers = {}
    violation_budget = counts.total() - _MIN_TYPE_FRACTION * counts.total()
    for value, count in counts.items():
        if parsed := parse_quantity(value):
            parsed_numbers[value] = parsed
        elif value.isdigit() or (violation_budget := violation_budget - count) < 0:
            # One non-numeric digit string (`01000`) marks the whole column as codes.
            return {}
    units = {get_unit(parsed) for parsed in parsed_numbers.values()}
    return parsed_numbers if len(units - {""}) <= 1 else {}


def _build_numeric_column(
    name: str,
    cells: list[str],
    counts: Counter[str],
    parsed_numbers: dict[str, ParsedNumber],
    decimal: str | None,
) -> TypedColumn:
    marks = count_decimal_marks(parsed_numbers.values())
    known_mark = next(iter(marks)) if len(marks) == 1 else decimal
    mark = known_mark or max(".,", key=marks.__getitem__)
    ambiguous = (
        ""
        if known_mark
        else next((value for value in parsed_numbers if parsed_numbers[value].is_ambiguous), "")
    )
    numbers = {value: parsed.get_value(mark) for value, parsed in parsed_numbers.items()}
    most_frequent = parsed_numbers[max(parsed_numbers, key=counts.__getitem__)]
    decimals = max(
        0 if numbers[value].is_integer() else parsed_numbers[value].decimals for value in parsed_numbers
    )
    style = NumberFormat(mark, decimals, most_frequent.prefix, most_frequent.suffix)
    type_violations = frozenset(counts.keys() - parsed_numbers.keys())
    return TypedColumn(name, ColumnType.NUMBER, cells, counts, type_violations, numbers, style, ambiguous)


def _build_text_column(name: str, cells: list[str], counts: Counter[str]) -> TypedColumn:
    if not counts:
        return TypedColumn(name, ColumnType.EMPTY, cells, counts)
    non_dates = frozenset(value for value in counts if not is_numeric_date(value))
    if sum(map(counts.__getitem__, non_dates)) <= (1 - _MIN_TYPE_FRACTION) * counts.total():
        return TypedColumn(name, ColumnType.DATE, cells, counts, non_dates)
    if _is_boolean(counts):
        column_type = ColumnType.BOOLEAN
    elif _is_identifier(name, counts):
        column_type = ColumnType.IDENTIFIER
    elif len(counts) <= min(MAX_CATEGORIES, _MIN_TYPE_FRACTION * counts.total()):
        column_type = ColumnType.CATEGORY
    elif _name_matches(_CODE_NAME_PATTERN, name) or all(
        " " not in value and not value.isalpha() for value in counts
    ):
        column_type = ColumnType.IDENTIFIER
    else:
        column_type = ColumnType.TEXT
    return TypedColumn(name, column_type, cells, counts)
