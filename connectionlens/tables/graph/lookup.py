"""Resolution of a table name: a file, a sheet of a file, or the records of a loaded source."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from connectionlens.model.errors import InputError, StorageError, UsageError, validate_choice
from connectionlens.model.table import Table
from connectionlens.model.tree import NON_DATA_PATHS, Kind
from connectionlens.text.plurals import format_count

if TYPE_CHECKING:
    from connectionlens.storage.database import Database
    from connectionlens.storage.reports import RecordValue

MessageCallback = Callable[[str], None]

_MAX_LISTED_PATHS = 8


class RecordColumns(NamedTuple):
    record_ids: list[int]
    columns: dict[str, list[str]]


def find_table(
    get_database: Callable[[], "Database"],
    name: str,
    encoding: str | None,
    on_message: MessageCallback | None,
) -> Table:
    """Read the file `name` if it is one table, else its loaded records. If neither exists, raise the file's error."""
    from connectionlens import loaders

    path = Path(name).expanduser()
    file_path, sheet_name = loaders.split_table_name(path)
    try:
        return replace(loaders.read_table(path, encoding), source=str(file_path.absolute()))
    except InputError as file_error:
        if sheet_name:
            raise
        source_name, separator, record_path = name.partition("#")
        try:
            source_path, values = _fetch_record_values(get_database(), source_name)
        except (StorageError, UsageError) as lookup_error:
            if separator:
                raise UsageError(f"Cannot read the loaded records {name}: {lookup_error}") from lookup_error
            raise file_error from None
        # Loaded rows mix all sheets, and would hide that a part of the file is unreadable.
        if (
            not separator
            and Path(source_path).is_file()
            and any(value.record_path == Kind.ROW for value in values)
        ):
            raise
    counts = Counter(value.record_path for value in values)
    if not counts:
        raise InputError(f"{source_path} has no records.")
    record_path = (
        validate_choice("path of records", record_path, counts)
        if record_path
        else counts.most_common(1)[0][0]
    )
    columns = _pivot_records(value for value in values if value.record_path == record_path).columns
    table = Table(Path(source_path).name, columns, source_path)
    if on_message:
        other_paths = ", ".join(
            other for other, _ in counts.most_common(_MAX_LISTED_PATHS) if other != record_path
        )
        hint = f" For other records, pass {source_name}#PATH: {other_paths}." if other_paths else ""
        location = f" at {record_path}" if other_paths or "/" in record_path else ""
        on_message(
            f"Read {format_count(len(table), 'record')}{location} of {table.name}, as it was loaded.{hint}"
        )
    return table


def pivot_source(db: "Database", source_id: int) -> dict[str, RecordColumns]:
    """Return the records of a loaded source, by the path of their root."""
    from connectionlens.storage import reports

    values_by_path = defaultdict(list)
    for value in reports.list_values_by_record(db, source_id):
        values_by_path[value.record_path].append(value)
    return {record_path: _pivot_records(values) for record_path, values in values_by_path.items()}


def _pivot_records(values: Iterable["RecordValue"]) -> RecordColumns:
    """Return the record ids and the columns of `values`. The values of a repeated field are joined by `; `."""
    row_by_record: dict[int, int] = {}
    cells: defaultdict[str, defaultdict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
    for record_id, record_path, field_path, text in values:
        if not (record_path == Kind.ROW and field_path in NON_DATA_PATHS):
            row = row_by_record.setdefault(record_id, len(row_by_record))
            cells[get_column_name(record_path, field_path)][row].append(text)
    rows = range(len(row_by_record))
    columns = {name: ["; ".join(texts.get(row, ())) for row in rows] for name, texts in cells.items()}
    return RecordColumns(list(row_by_record), columns)


def get_column_name(record_path: str, field_path: str) -> str:
    """Return the column name of a field. It has no array steps, so it equals the name in the unloaded file."""
    return field_path.removeprefix(f"{record_path}/").replace("/*", "")


def _fetch_record_values(db: "Database", source_name: str) -> tuple[str, list["RecordValue"]]:
    from connectionlens.storage import reports, sources
    from connectionlens.storage.source_lookup import match_source_path

    source_ids = sources.get_current_paths(db)
    source_path = match_source_path(source_name, source_ids)
    return source_path, reports.list_values_by_record(db, source_ids[source_path])
