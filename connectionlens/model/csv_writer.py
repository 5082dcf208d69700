"""CSV output that is safe to open in a spreadsheet."""

import csv
import re
from collections.abc import Iterable, Sequence
from typing import TextIO

_FORMULA_PATTERN = re.compile(r"\s*[=@]|\s*[+-](?![\d.,\s]*(?:[eE][+-]?\d+)?$)|[\t\r]")


def escape_formula(cell: object) -> object:
    """Return `cell`, prefixed with an apostrophe if a spreadsheet would evaluate it as a formula."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA_PATTERN.match(cell) else cell


def write_csv(output: TextIO, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write `header` and `rows` to `output`. For Excel, open the file as `utf-8-sig` with `newline=""`."""
    writer = csv.writer(output)
    writer.writerow(map(escape_formula, header))
    writer.writerows(map(escape_formula, row) for row in rows)
