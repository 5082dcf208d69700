"""Routes that open a table, and that check and repair it against functional dependencies.

A `table` parameter is an id from `POST /tables`, or the path of a loaded source, optionally followed by `#` and
the path of its records.
"""

import secrets
from dataclasses import astuple, dataclass, fields
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from connectionlens.model.errors import InputError, UsageError
from connectionlens.model.table import Table
from connectionlens.tables.constraints import Change, Suggestion, Violation
from connectionlens.web.pagination import ResultPage, build_csv_response
from connectionlens.web.parameters import FILE_BODY, TableQueryDependency
from connectionlens.web.state import AppState, AppStateDependency
from connectionlens.web.uploads import sanitize_path, save_request_body

router = APIRouter(prefix="/tables", tags=["tables"])

MAX_TABLE_BYTES = 200 * 10**6
#: Opening one more table discards the oldest.
MAX_UPLOADED_TABLES = 8

DependencyList = Annotated[list[str], Query(description='Functional dependencies, such as "zip -> city"')]


@dataclass(frozen=True)
class OpenTable:
    table: Table
    #: Which records of a loaded source were read.
    notes: list[str]


@dataclass(frozen=True)
class TableExcerpt:
    name: str
    columns: list[str]
    row_count: int
    #: The requested rows, by row number.
    rows: dict[int, list[str]]
    notes: list[str]


def open_table(state: AppState, reference: str) -> OpenTable:
    """Return the uploaded or loaded table `reference`. No other file is ever read."""
    if table := state.uploaded_tables.get(reference):
        return OpenTable(table, [])

    def read_loaded_records() -> OpenTable:
        paths = [row.source for row in state.lens.sources() if f"{reference}#".startswith(f"{row.source}#")]
        if not paths:
            raise HTTPException(
                404, "This table is no longer open, or is not a loaded source. Open it again."
            )
        notes: list[str] = []
        return OpenTable(
            state.lens.table.read(f"{reference}#" if reference in paths else reference, tell=notes.append),
            notes,
        )

    return state.cache.get_or_compute((OpenTable, reference), read_loaded_records)


def build_table_response(table: Table) -> Response:
    return build_csv_response(list(table.columns), zip(*table.columns.values(), strict=True))


@router.post("", status_code=201, openapi_extra=FILE_BODY)
async def upload_table(state: AppStateDependency, request: Request, name: str, sheet: str = "") -> str:
    """Read the table in the request body, of up to 200 MB, without adding it to the graph. Return its id."""
    with state.uploads.create_temp_directory() as directory:
        await save_request_body(request, path := directory / sanitize_path(name), MAX_TABLE_BYTES)
        try:
            table = await run_in_threadpool(state.lens.table.read, Path(f"{path}#{sheet}") if sheet else path)
        except (InputError, UsageError) as error:
            raise InputError(str(error).replace(f"{directory}/", "")) from error
    if not len(table):
        raise InputError(f"{name} contains no row.")
    state.uploaded_tables[table_id := secrets.token_hex(8)] = table
    for oldest_id in list(state.uploaded_tables)[:-MAX_UPLOADED_TABLES]:
        del state.uploaded_tables[oldest_id]
    return table_id


@router.get("/rows")
def get_table_rows(
    state: AppStateDependency, table: str, row: Annotated[list[int] | None, Query(max_length=1000)] = None
) -> TableExcerpt:
    """Return the table's name and columns, and the rows with the 1-based numbers `row`."""
    opened = open_table(state, table)
    columns, row_count = opened.table.columns, len(opened.table)
    rows = {
        number: [cells[number - 1] for cells in columns.values()]
        for number in row or ()
        if 1 <= number <= row_count
    }
    return TableExcerpt(opened.table.name, list(columns), row_count, rows, opened.notes)


@router.get("/dependencies")
def suggest_dependencies(state: AppStateDependency, table: str) -> list[Suggestion]:
    """List the functional dependencies that hold for most rows."""
    return state.cache.get_or_compute(
        (Suggestion, table), lambda: state.lens.table.suggest(open_table(state, table).table)
    )


@router.get("/violations", response_model=ResultPage[Violation])
def list_violations(
    state: AppStateDependency, query: TableQueryDependency, table: str, fd: DependencyList
) -> ResultPage[Violation] | Response:
    """List the groups of rows that violate the dependencies `fd`."""

    def check_table(reference: str, *dependencies: str) -> list[Violation]:
        return state.lens.table.check(open_table(state, reference).table, dependencies)

    return state.cache.get_table(Violation, check_table, table, *fd).execute_query(query)


@router.get("/repair", response_class=Response)
def download_repair(
    state: AppStateDependency, table: str, fd: DependencyList, output: Literal["table", "changes"] = "table"
) -> Response:
    """Return as CSV a copy of the table repaired against `fd`, or the log of its changes."""
    repair = state.lens.table.repair(open_table(state, table).table, fd)
    if output == "table":
        return build_table_response(repair.table)
    return build_csv_response([field.name for field in fields(Change)], map(astuple, repair.changes))
