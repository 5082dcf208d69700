"""Microsoft Access databases (mdb, accdb), through the programs of MDB Tools."""

import csv
import os
import re
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from connectionlens.loaders import limits, programs
from connectionlens.loaders.grid import TableLayout, make_unique_names, select_table_name
from connectionlens.loaders.relational import ForeignKey, add_links, add_rows
from connectionlens.loaders.source import Source, sanitize_text
from connectionlens.model.errors import InputError
from connectionlens.model.tree import Tree

_EXPORT_OPTIONS = (
    "--date-format=%Y-%m-%d",
    "--datetime-format=%Y-%m-%d %H:%M:%S",
    "--bin=hex",
    "--boolean-words",
)
_BINARY_COLUMN = re.compile(r"^\s*\[(.+)\]\s+(?:OLE|Binary)\b", re.M)
_MIDNIGHT = re.compile(r"\d{4}-\d\d-\d\d 00:00:00")
_MIN_PAGE_BYTES = 2048


def load(source: Source, tree: Tree) -> None:
    with source.open_path() as path:
        database = _Database(source, path)
        row_nodes: dict[str, Sequence[int]] = {}
        for name in database.list_tables():
            try:
                row_nodes[name] = add_rows(tree, name, database.read_layout(name))
            except InputError as error:
                source.report(f"table {name}: {error}")
        for key in database.iter_foreign_keys():
            if key.table in row_nodes and key.target_table in row_nodes:
                add_links(tree, key, row_nodes, database.read_columns)


def read_layout(source: Source, name: str) -> TableLayout:
    with source.open_path() as path:
        database = _Database(source, path)
        layout = database.read_layout(select_table_name(source.name, name, database.list_tables()))
        return layout.read_all_rows()


class _Database:
    def __init__(self, source: Source, path: Path) -> None:
        if path.stat().st_size % _MIN_PAGE_BYTES:
            raise InputError("Access database is truncated: it ends inside a page")
        self._source, self._path = source, path

    def list_tables(self) -> list[str]:
        return sorted(name for line in self._run_program("mdb-tables", ["-1"]) if (name := line.rstrip("\n")))

    def read_layout(self, table: str) -> TableLayout:
        binary_columns = _BINARY_COLUMN.findall(
            "".join(self._run_program("mdb-schema", [f"--table={table}"]))
        )
        rows = self._export_table(table)
        names = next(rows, [])

        def format_cell(name: str, cell: str) -> str:
            if cell and name in binary_columns:
                self._source.report(f"table {table}: binary values are left out")
                return ""
            return cell[:10] if len(cell) == 19 and _MIDNIGHT.match(cell) else cell

        return TableLayout(
            make_unique_names(names), enumerate((list(map(format_cell, names, row)) for row in rows), 1)
        )

    def read_columns(self, table: str, columns: list[str]) -> Iterator[list[str | None]]:
        rows = self._export_table(table)
        names = [name.casefold() for name in next(rows, [])]
        if not {column.casefold() for column in columns} <= set(names):
            raise InputError(f"Access database is corrupt: table {table} lacks a column of the key {columns}")
        indices = [names.index(column.casefold()) for column in columns]
        # Access compares keys without case.
        return ([row[index].casefold() or None for index in indices] for row in rows)

    def iter_foreign_keys(self) -> Iterator[ForeignKey]:
        entries = defaultdict(list)
        for entry in csv.DictReader(self._run_program("mdb-export", [], "MSysRelationships")):
            entries[entry["szRelationship"], entry["szObject"], entry["szReferencedObject"]].append(entry)
        for (_, table, target_table), pairs in entries.items():
            columns, target_columns = (
                [pair[key] for pair in pairs] for key in ("szColumn", "szReferencedColumn")
            )
            yield ForeignKey(table, columns, target_table, target_columns)

    def _export_table(self, table: str) -> Iterator[list[str]]:
        # A row whose only column is NULL is an empty line.
        return (row or [""] for row in csv.reader(self._run_program("mdb-export", _EXPORT_OPTIONS, table)))

    def _run_program(self, name: str, options: Sequence[str], *arguments: str) -> Iterator[str]:
        """Yield the output lines of the program `name`. Its error messages become warnings."""
        program = programs.find_program(name, programs.format_install_hint("mdbtools", "mdbtools"))
        locale = {
            "LC_ALL": "C.UTF-8" if os.uname().sysname == "Linux" else "en_US.UTF-8",
            "MDBICONV": "UTF-8",
        }
        with (
            tempfile.TemporaryFile() as error_file,
            subprocess.Popen(
                [program, *options, "--", self._path, *arguments],
                stdout=subprocess.PIPE,
                stderr=error_file,
                cwd=programs.WORKING_DIRECTORY,
                env=os.environ | locale,
            ) as process,
            programs.kill_after(process, limits.FILE_TIMEOUT_SECONDS),
        ):
            assert process.stdout
            try:
                for line in process.stdout:
                    yield sanitize_text(line.decode(errors="replace"))
                process.wait()
            finally:
                process.kill()
            error_file.seek(0)
            message = error_file.readline(500).decode(errors="replace").strip()
        if process.returncode:
            raise InputError(f"Access database is corrupt, truncated or protected by a password: {message}")
        if message:
            self._source.report(f"{name}: {message}")
