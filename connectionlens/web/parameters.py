"""Request parameters shared by the routes."""

import re
from typing import Annotated, Literal

from fastapi import Body, Depends, Query
from starlette.concurrency import run_in_threadpool

from connectionlens.export.path_redaction import PathRedactor
from connectionlens.lens import Lens
from connectionlens.model.errors import UsageError
from connectionlens.web.pagination import ColumnFilter, FilterOperator, TableQuery
from connectionlens.web.state import AppStateDependency

#: The OpenAPI description of a request whose body is a file.
FILE_BODY = {"requestBody": {"required": True, "content": {"application/octet-stream": {}}}}

Offset = Annotated[int, Query(ge=0, le=10**9)]
Limit = Annotated[int, Query(ge=1, le=1000)]
RepeatedQueryParameter = Annotated[list[str] | None, Query()]

_NO_NUL_PATTERN = r"^[^\x00]*$"
BodyText = Annotated[str, Body(pattern=_NO_NUL_PATTERN, embed=True)]
OptionalBodyText = Annotated[str | None, Body(pattern=_NO_NUL_PATTERN, embed=True)]

_FILTER_PATTERN = re.compile(r"(\w+)([=~@])(.*)", re.DOTALL)
_FILTER_SYNTAX = "`column~some words`, `column=exact value` or `id_column@entity name`"


async def _parse_table_query(
    state: AppStateDependency,
    filter: Annotated[list[str] | None, Query(description=_FILTER_SYNTAX)] = None,
    sort: Annotated[str, Query(description="A column; `-column` for descending order")] = "",
    offset: Offset = 0,
    limit: Limit = 50,
    format: Annotated[Literal["json", "csv"], Query(description="`csv` has the rows of all pages")] = "json",
) -> TableQuery:
    filters = [await run_in_threadpool(parse_filter, state.lens, expression) for expression in filter or ()]
    if format == "json":
        return TableQuery(tuple(filters), sort, offset, limit)
    redactor = PathRedactor(await run_in_threadpool(state.lens.relative_paths))
    return TableQuery(tuple(filters), sort, csv_redactor=redactor)


TableQueryDependency = Annotated[TableQuery, Depends(_parse_table_query)]


def parse_filter(lens: Lens, expression: str) -> ColumnFilter:
    """Parse `expression`. The operand of `@` is a name, or `id:ID` optionally followed by a space and a label."""
    if not (match := _FILTER_PATTERN.fullmatch(expression)):
        raise UsageError(f"Invalid filter {expression!r}. Expected {_FILTER_SYNTAX}.")
    column, operator, operand = match[1], FilterOperator(match[2]), match[3]
    if operator is not FilterOperator.IS_ENTITY:
        return ColumnFilter(column, operator, operand)
    name = operand.split()[0] if operand.startswith("id:") else operand
    return ColumnFilter(column, operator, name, frozenset(entity.id for entity in lens.entities(name)))
