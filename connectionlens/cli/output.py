"""Prints results on standard output and messages on standard error."""

import dataclasses
import json
import re
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from enum import StrEnum
from functools import cache
from itertools import chain, islice
from typing import Any

from connectionlens.model.csv_writer import write_csv
from connectionlens.model.errors import IncompleteGraphWarning

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_MAX_RICH_TABLE_ROWS = 300
#: A cell that is longer than the median of its column by more than this does not widen the column.
_MAX_EXCESS_WIDTH = 48


class OutputFormat(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"


def strip_control_characters(text: str) -> str:
    """Replace terminal escape and bidirectional control characters in `text` with spaces."""
    return _CONTROL_CHARACTERS.sub(" ", text)


def print_message(message: str) -> None:
    """Print `message` on standard error."""
    print(strip_control_characters(message), file=sys.stderr)


def convert_to_mapping(row: Any) -> Mapping[str, Any]:
    """Return the public attributes of the result object `row`, without trailing underscores (`from_` becomes
    `from`).
    """
    if isinstance(row, Mapping):
        return row
    return {key: getattr(row, name) for key, name in _list_public_attributes(row.__class__)}


@cache
def _list_public_attributes(row_type: Any) -> list[tuple[str, str]]:
    names = (field.name for field in dataclasses.fields(row_type))
    return [(name.rstrip("_"), name) for name in names if not name.startswith("_")]


def print_json(value: object) -> None:
    print(json.dumps(value, default=convert_to_mapping, ensure_ascii=False))


def print_rows(rows: Iterable[object], output_format: OutputFormat, columns: Sequence[str]) -> None:
    """Print dataclasses or mappings. A table shows only `columns`; JSON and CSV contain every attribute."""
    mappings = map(convert_to_mapping, rows)
    if output_format is OutputFormat.JSON:
        print_json(list(mappings))
    elif output_format is OutputFormat.CSV:
        first_rows = list(islice(mappings, 1))
        cells = (map(_format_csv_cell, row.values()) for row in chain(first_rows, mappings))
        write_csv(sys.stdout, list(first_rows[0] if first_rows else columns), cells)
    else:
        _print_table(columns, [[format_value(row[column]) for column in columns] for row in mappings])


def _format_csv_cell(value: object) -> object:
    if isinstance(value, list | tuple) and all(isinstance(item, str) for item in value):
        return "; ".join(value)
    if isinstance(value, list | tuple | dict):
        return json.dumps(value, default=convert_to_mapping, ensure_ascii=False)
    return value


def format_value(value: object) -> str:
    """Format `value` as a single-line table cell."""
    if isinstance(value, float):
        return f"{value:.3g}" if abs(value) < 100 else f"{value:.0f}"
    return "" if value is None else " ".join(strip_control_characters(str(_format_csv_cell(value))).split())


def pad_column(texts: Sequence[str]) -> list[str]:
    """Pad `texts` to the length of the longest, ignoring outliers, which are not truncated."""
    lengths = sorted(map(len, set(texts)))
    max_width = lengths[len(lengths) // 2] + _MAX_EXCESS_WIDTH
    width = max(length for length in lengths if length <= max_width)
    return [text.ljust(width) for text in texts]


def _print_table(columns: Sequence[str], rows: list[list[str]]) -> None:
    if not rows:
        print_message("No result.")
    elif sys.stdout.isatty() and len(rows) <= _MAX_RICH_TABLE_ROWS:
        from rich import box
        from rich.console import Console
        from rich.table import Column, Table

        table = Table(
            *(Column(strip_control_characters(name), overflow="fold") for name in columns),
            box=box.SIMPLE_HEAD,
        )
        for row in rows:
            table.add_row(*row)
        Console(markup=False, emoji=False, highlight=False).print(table)
    else:
        # One line per row: fast for large results, and suitable for `grep` and `less`.
        cells = map(pad_column, zip(map(strip_control_characters, columns), *rows, strict=True))
        print("\n".join("  ".join(line).rstrip() for line in zip(*cells, strict=True)))


@contextmanager
def report_incomplete_graph() -> Iterator[None]:
    """Print each distinct `IncompleteGraphWarning` of the block when it ends, after the command's output."""
    messages: dict[str, None] = {}
    show_warning = warnings.showwarning

    def collect_warning(
        message: Warning | str, category: type[Warning], *details: Any, **options: Any
    ) -> None:
        if category is IncompleteGraphWarning:
            messages[str(message)] = None
        else:
            show_warning(message, category, *details, **options)

    with warnings.catch_warnings(action="always", category=IncompleteGraphWarning):
        warnings.showwarning = collect_warning
        try:
            yield
        finally:
            for message in messages:
                print_message(message)
