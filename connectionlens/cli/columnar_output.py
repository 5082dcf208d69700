"""Fast output of large column-oriented results: each distinct value is formatted once."""

import json
import sys
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from itertools import islice
from types import SimpleNamespace
from typing import TextIO, cast

from connectionlens.cli.output import OutputFormat, format_value, pad_column, print_rows
from connectionlens.model.csv_writer import write_csv

_MIN_COLUMNAR_ROWS = 1000
_BATCH_SIZE = 10_000


def print_columns(columns: Mapping[str, Sequence[Hashable]], output_format: OutputFormat) -> None:
    """Print `columns`, which have equal lengths, exactly as `print_rows` would print their rows."""
    if all(len(values) <= _MIN_COLUMNAR_ROWS for values in columns.values()):
        rows = zip(*columns.values(), strict=True)
        print_rows((dict(zip(columns, row, strict=True)) for row in rows), output_format, list(columns))
    elif output_format is OutputFormat.JSON:
        _write_lines(
            _format_lines(columns, _format_json_members, ", ", has_header=False), "[{", "}, {", "}]\n"
        )
    elif output_format is OutputFormat.CSV:
        _write_lines(_format_lines(columns, _format_csv_cells, ",", has_header=True), "", "\r\n", "\r\n")
    else:
        _write_lines(
            map(str.rstrip, _format_lines(columns, _format_table_cells, "  ", has_header=True)),
            "",
            "\n",
            "\n",
        )


def _format_lines(
    columns: Mapping[str, Sequence[Hashable]],
    format_values: Callable[[str, list[Hashable]], list[str]],
    separator: str,
    has_header: bool,
) -> Iterable[str]:
    cells = []
    for column_name, values in columns.items():
        column = [column_name, *values] if has_header else values
        distinct = list(set(column))
        cells.append(
            map(dict(zip(distinct, format_values(column_name, distinct), strict=True)).__getitem__, column)
        )
    return map(separator.join, zip(*cells, strict=True))


def _format_json_members(column_name: str, values: list[Hashable]) -> list[str]:
    encode = json.JSONEncoder(ensure_ascii=False).encode
    key = encode(column_name)
    return [f"{key}: {encode(value)}" for value in values]


def _format_csv_cells(column_name: str, values: list[Hashable]) -> list[str]:
    lines: list[str] = []
    write_csv(cast(TextIO, SimpleNamespace(write=lines.append)), [column_name], zip(values))
    return [line.removesuffix("\r\n") for line in lines[1:]]


def _format_table_cells(column_name: str, values: list[Hashable]) -> list[str]:
    return pad_column([format_value(value) for value in values])


def _write_lines(lines: Iterable[str], prefix: str, separator: str, suffix: str) -> None:
    remaining = iter(lines)
    while batch := list(islice(remaining, _BATCH_SIZE)):
        sys.stdout.write(prefix + separator.join(batch))
        prefix = separator
    sys.stdout.write(suffix)
