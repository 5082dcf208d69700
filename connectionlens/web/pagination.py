"""Filters, sorts and paginates result rows in memory, and writes them as CSV."""

import dataclasses
import io
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from operator import attrgetter
from typing import Any, Generic, NamedTuple, TypeVar

from fastapi import Response

from connectionlens.export.path_redaction import PathRedactor
from connectionlens.model.csv_writer import write_csv
from connectionlens.model.errors import validate_choice
from connectionlens.text.normalization import normalize_text
from connectionlens.web.uploads import strip_upload_prefix

T = TypeVar("T")


@dataclass(frozen=True)
class ResultPage(Generic[T]):
    """One page of rows, and the row count of all pages."""

    rows: list[T]
    total: int


class FilterOperator(StrEnum):
    EQUALS = "="
    CONTAINS = "~"
    IS_ENTITY = "@"


class ColumnFilter(NamedTuple):
    column: str
    operator: FilterOperator
    operand: str
    #: For `IS_ENTITY`, `operand` is a name or `id:ID`, and these are the ids of the entities that it matches.
    entity_ids: frozenset[str] = frozenset()


@dataclass(frozen=True)
class TableQuery:
    filters: tuple[ColumnFilter, ...] = ()
    #: A column name, prefixed with `-` for descending order. Empty for the rows' own order.
    sort: str = ""
    offset: int = 0
    limit: int = 50
    #: If set, the rows of all pages are returned as CSV, with local paths made relative by it.
    csv_redactor: PathRedactor | None = None

    @property
    def entity_name(self) -> str | None:
        """The operand of the first entity filter. Only rows that involve those entities need to be read."""
        return next(
            (item.operand for item in self.filters if item.operator is FilterOperator.IS_ENTITY), None
        )

    @property
    def is_slice(self) -> bool:
        """Whether the query only selects a range of the rows, in their own order."""
        return not (self.filters or self.sort or self.csv_redactor)


class CachedTable(Generic[T]):
    """Rows of one dataclass type. The last filtered and sorted selection is cached for pagination."""

    def __init__(self, row_type: type[T], rows: Sequence[T]) -> None:
        self._columns = [field.name for field in dataclasses.fields(row_type)]  # type: ignore[arg-type]
        self._rows = rows
        self._normalize = cache(normalize_text)
        self._last_selection: tuple[Hashable, Sequence[T]] = (None, ())

    def execute_query(self, query: TableQuery) -> ResultPage[T] | Response:
        """Return the requested page, or a CSV response with the rows of all pages."""
        cached_key, rows = self._last_selection
        if cached_key != (key := (query.filters, query.sort)):
            rows = self._select_rows(query.filters, query.sort)
            self._last_selection = key, rows
        if not query.csv_redactor:
            return ResultPage(list(rows[query.offset : query.offset + query.limit]), len(rows))
        get_values, redact_text = attrgetter(*self._columns), query.csv_redactor.redact_text
        csv_rows = ([_format_cell(value, redact_text) for value in get_values(row)] for row in rows)
        return build_csv_response([column.rstrip("_") for column in self._columns], csv_rows)

    def _select_rows(self, filters: tuple[ColumnFilter, ...], sort: str) -> Sequence[T]:
        rows = self._rows
        for column_filter in filters:
            rows = list(filter(self._compile_filter(column_filter), rows))
        if not sort:
            return rows
        get_value = self._get_accessor(sort.removeprefix("-"))

        def get_sort_key(row: T) -> Any:
            value = _format_cell(get_value(row), strip_upload_prefix)
            return self._normalize(value) if isinstance(value, str) else value

        non_null_rows = [row for row in rows if get_value(row) is not None]
        non_null_rows.sort(key=get_sort_key, reverse=sort.startswith("-"))
        return non_null_rows + [row for row in rows if get_value(row) is None]

    def _compile_filter(self, column_filter: ColumnFilter) -> Callable[[T], bool]:
        column, operator, operand, entity_ids = column_filter
        get_value = self._get_accessor(column)
        if operator is not FilterOperator.CONTAINS:
            accepted_values = {operand} if operator is FilterOperator.EQUALS else entity_ids
            return lambda row: _format_text(get_value(row)) in accepted_values
        words = normalize_text(operand).split()

        @cache
        def contains_operand(text: str) -> bool:
            # An upload's temporary directory is not displayed, so it must not match.
            text = strip_upload_prefix(text)
            return all(word in self._normalize(text) for word in words) if words else operand.strip() in text

        # A path between two records passes a source filter if either of its ends does.
        has_two_sources = column == "source" and "to_source" in self._columns
        accessors = [get_value, self._get_accessor("to_source")] if has_two_sources else [get_value]
        return lambda row: any(contains_operand(_format_text(accessor(row))) for accessor in accessors)

    def _get_accessor(self, column: str) -> Callable[[T], Any]:
        return attrgetter(validate_choice("column", column, self._columns))


def build_csv_response(header: Sequence[str], rows: Iterable[Iterable[object]]) -> Response:
    """Return a CSV file with a byte order mark, without which Excel does not detect UTF-8."""
    output = io.StringIO()
    write_csv(output, header, rows)
    return Response(output.getvalue().encode("utf-8-sig"), media_type="text/csv")


def _format_cell(value: object, transform_text: Callable[[str], str] = str) -> object:
    """Flatten a collection to one string, and apply `transform_text` to each string in `value`."""
    if isinstance(value, dict):
        value = [f"{key}: {item}" for key, item in value.items()]
    if isinstance(value, list | tuple):
        return "; ".join(transform_text(str(item)) for item in value)
    return transform_text(value) if isinstance(value, str) else value


def _format_text(value: object) -> str:
    return "" if value is None else str(_format_cell(value))
