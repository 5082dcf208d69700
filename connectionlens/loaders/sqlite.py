"""SQLite files: a row is a record, and a foreign key is a link."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from connectionlens.loaders.grid import TableLayout, make_unique_names, select_table_name
from connectionlens.loaders.relational import ForeignKey, add_links, add_rows
from connectionlens.loaders.source import Source, decode_binary_value, sanitize_text, value
from connectionlens.model.errors import InputError
from connectionlens.model.tree import Tree


def load(source: Source, tree: Tree) -> None:
    with _open_database(source) as database:
        row_nodes = {
            name: add_rows(tree, name, _build_layout(source, database, name))
            for name in _list_tables(database)
        }
        for key in _iter_foreign_keys(database, list(row_nodes)):
            add_links(tree, key, row_nodes, partial(_select_rows, database))


def read_layout(source: Source, name: str) -> TableLayout:
    with _open_database(source) as database:
        layout = _build_layout(source, database, select_table_name(source.name, name, _list_tables(database)))
        return layout.read_all_rows()


@contextmanager
def _open_database(source: Source) -> Iterator[sqlite3.Connection]:
    """Open the database read-only, without taking a lock or touching a file beside it."""
    log_path = Path(f"{source.path}-wal")
    if source.path and log_path.is_file() and log_path.stat().st_size:
        source.report(
            f"the latest changes are still in {Path(source.name).name}-wal; "
            "open and close the database in SQLite to include them"
        )
    uri = f"{source.path.absolute().as_uri()}?mode=ro&immutable=1" if source.path else ":memory:"
    try:
        with closing(sqlite3.connect(uri, uri=True)) as database:
            if not source.path:
                content = source.read_bytes()
                database.deserialize(
                    content[:18] + b"\1\1" + content[20:]
                )  # Reset the WAL flags: an in-memory database has no log.
            database.text_factory = partial(_decode_text, source)
            database.execute("PRAGMA trusted_schema = OFF")
            yield database
    except (sqlite3.Error, UnicodeError) as error:
        raise InputError(f"not a readable SQLite database: {error}") from error


def _decode_text(source: Source, content: bytes) -> str:
    try:
        return sanitize_text(content.decode())
    except UnicodeDecodeError:
        if source.encoding:
            return source.decode_part(content, None)
        # One value is too short for encoding detection.
        source.report("some text is not valid utf-8; pass its encoding with --encoding")
        return sanitize_text(content.decode(errors="replace"))


def _list_tables(database: sqlite3.Connection) -> list[str]:
    """List the data tables. Of a full-text index's shadow tables, only `…_content` holds text."""
    rows = database.execute("SELECT name, type FROM pragma_table_list ORDER BY name")
    return [
        name
        for name, kind in rows
        if (kind == "table" and not name.startswith("sqlite_"))
        or (kind == "shadow" and name.endswith("_content"))
    ]


def _quote_identifier(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))


def _get_primary_key(database: sqlite3.Connection, table: str) -> list[str]:
    query = "SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk"
    return [name for (name,) in database.execute(query, [table])]


def _select_rows(database: sqlite3.Connection, table: str, columns: Sequence[str]) -> sqlite3.Cursor:
    """Select `columns` of every row, in an order that does not depend on `columns`."""
    query = f"SELECT {', '.join(map(_quote_identifier, columns))} FROM {_quote_identifier(table)} NOT INDEXED"
    # NOT INDEXED does not keep SQLite from reading a WITHOUT ROWID table through one of its indexes.
    if database.execute("SELECT 1 FROM pragma_table_list(?) WHERE wr", [table]).fetchone():
        query += " ORDER BY " + ", ".join(
            f"{_quote_identifier(key)} COLLATE BINARY" for key in _get_primary_key(database, table)
        )
    return database.execute(query)


def _build_layout(source: Source, database: sqlite3.Connection, table: str) -> TableLayout:
    # hidden = 3 is a stored generated column. A virtual one would execute SQL from the file, as a view
    # would.
    query = "SELECT name FROM pragma_table_xinfo(?) WHERE hidden IN (0, 3)"
    columns = [name for (name,) in database.execute(query, [table])]

    def format_cell(cell: object) -> str:
        if isinstance(cell, bytes):
            return decode_binary_value(source, f"table {table}", cell)
        return "" if cell is None else value(str(cell)) or ""

    rows = ([format_cell(cell) for cell in row] for row in _select_rows(database, table, columns))
    return TableLayout(make_unique_names(columns), enumerate(rows, 1))


def _iter_foreign_keys(database: sqlite3.Connection, tables: list[str]) -> Iterator[ForeignKey]:
    for table in tables:
        keys = defaultdict(list)
        # The second pragma gives the target's name as it was created, since a key may spell it in any case.
        query = """SELECT id, target.name, "from", "to" FROM pragma_foreign_key_list(?) AS key,
            pragma_table_list(key."table") AS target ORDER BY id, seq"""
        for number, target, column, target_column in database.execute(query, [table]):
            keys[number, target].append((column, target_column))
        for (_, target), pairs in keys.items():
            target_columns = [name for _, name in pairs if name] or _get_primary_key(database, target)
            if target in tables and len(target_columns) == len(pairs):
                yield ForeignKey(table, [column for column, _ in pairs], target, target_columns)
