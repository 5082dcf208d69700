"""Arguments, options and file output shared by the `table` commands."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TextIO

from typer import Argument, Context, Option

import connectionlens
from connectionlens.cli.output import print_message
from connectionlens.model.csv_writer import escape_formula, write_csv
from connectionlens.model.errors import LensError, UsageError
from connectionlens.model.table import Table

if TYPE_CHECKING:
    from connectionlens.api.tables import TableApi

TableArgument = Annotated[
    str, Argument(metavar="TABLE", help="A file, FILE#SHEET, or a loaded collection of records.")
]
NullOption = Annotated[
    list[str] | None,
    Option("--null", metavar="COLUMN=VALUE", help="Count this value as missing. May be repeated."),
]
KeepOption = Annotated[
    list[str] | None,
    Option(
        "--keep",
        metavar="COLUMN=VALUE",
        help="Treat this value as real, overriding null detection. May be repeated.",
    ),
]
OtherTablesOption = Annotated[
    list[str] | None,
    Option(
        "--with", metavar="[NAME=]TABLE", help="Another table that a rule or a query names. May be repeated."
    ),
]
DependencyOption = Annotated[
    list[str] | None,
    Option("--fd", metavar="RULE", help='A dependency, such as "name, born -> city". May be repeated.'),
]


def open_tables(context: Context, db: str | None) -> "TableApi":
    """Return `lens.table`. The graph, if it is opened, is closed when the command ends."""
    return context.with_resource(connectionlens.open(db)).table


def read_table(operations: "TableApi", name: str, encoding: str | None) -> Table:
    return operations.read(name, encoding, print_message)


def _split_alias(argument: str) -> tuple[str, str]:
    """Split `NAME=TABLE` into (name, table). The name is empty if `argument` has no alias."""
    alias, equals, name = argument.partition("=")
    return (alias, name) if equals and not Path(argument).exists() else ("", argument)


def read_tables(operations: "TableApi", arguments: Iterable[str] | None, encoding: str | None) -> list[Table]:
    """Read the table of each `[NAME=]TABLE` argument."""
    tables = []
    for alias, name in map(_split_alias, arguments or ()):
        table = read_table(operations, name, encoding)
        tables.append(replace(table, name=alias or table.name))
    return tables


def parse_null_overrides(
    null: Iterable[str] | None, keep: Iterable[str] | None
) -> dict[str, dict[str, bool]]:
    """Parse `--null` and `--keep` into a mapping from column name to value to `is_null`."""
    overrides: dict[str, dict[str, bool]] = {}
    for option, texts, missing in (("--null", null, True), ("--keep", keep, False)):
        for text in texts or ():
            column_name, equals, value = map(str.strip, text.partition("="))
            if not equals or not column_name:
                raise UsageError(f"{option} {text!r}: expected COLUMN=VALUE.")
            if overrides.setdefault(column_name, {}).setdefault(value, missing) is not missing:
                raise UsageError(f"{text!r} is given to both --null and --keep.")
    return overrides


def validate_output_path(output_path: Path | None, *inputs: str | Path | None) -> None:
    """Raise `UsageError` if `output_path` is the same file as one of `inputs`."""
    if output_path is None or not output_path.exists():
        return
    for name in (_split_alias(str(argument))[1] for argument in inputs if argument):
        # Any `#` may start a sheet name or a record path.
        files = (Path(name[: end.start()]).expanduser() for end in re.finditer("#|$", name))
        if any(file.is_file() and output_path.samefile(file) for file in files):
            raise UsageError(
                f"{output_path} is an input file and cannot be overwritten. Choose another output path."
            )


def validate_csv_output_path(output_path: Path | None, *inputs: str | Path | None) -> None:
    """Raise `UsageError` if `output_path` is an input or does not end in `.csv`."""
    validate_output_path(output_path, *inputs)
    if output_path and output_path.suffix.lower() != ".csv":
        raise UsageError(f"--out {output_path}: the output format is CSV, so the file name must end in .csv.")


@contextmanager
def open_output_file(path: Path) -> Iterator[TextIO]:
    """Open `path` for writing. A CSV file gets a byte order mark, which Excel needs to detect UTF-8."""
    encoding = "utf-8-sig" if path.suffix.lower() == ".csv" else "utf-8"
    try:
        with path.open("w", encoding=encoding, newline="") as file:
            yield file
    except OSError as error:
        raise LensError(f"Cannot write {path}: {error.strerror}.") from error


def write_table(path: Path, table: Table) -> None:
    """Write `table` as CSV, and report the number of values escaped against formula injection."""
    with open_output_file(path) as file:
        write_csv(file, list(table.columns), table.rows())
    if escaped_count := sum(
        escape_formula(cell) != cell for cells in table.columns.values() for cell in set(cells)
    ):
        print_message(f"Formula-like values escaped with a leading apostrophe: {escaped_count:,}.")


def format_truncated_list(items: Sequence[object], separator: str = ", ", max_count: int = 8) -> str:
    """Join the first `max_count` items, followed by the count of the others."""
    suffix = f" and {len(items) - max_count:,} more" if len(items) > max_count else ""
    return separator.join(map(str, items[:max_count])) + suffix


def make_unique_column_name(column_name: str, existing_names: Collection[str]) -> str:
    """Prefix `column_name` with underscores until it is not in `existing_names`."""
    return (
        make_unique_column_name(f"_{column_name}", existing_names)
        if column_name in existing_names
        else column_name
    )
