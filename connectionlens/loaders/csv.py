"""CSV and TSV, with dialect detection and recovery from unbalanced quotes."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice, tee
from typing import NamedTuple

from connectionlens.loaders import limits
from connectionlens.loaders.grid import TableLayout, add_table, lay_out
from connectionlens.loaders.source import Source
from connectionlens.loaders.table_headers import Row
from connectionlens.loaders.table_regions import detect_tables, name_tables
from connectionlens.model.errors import InputError
from connectionlens.model.tree import ROOT, Tree

csv.field_size_limit(limits.MAX_VALUE_LENGTH)

# In order of preference: a comma often occurs inside a value, and a tab seldom does.
_DELIMITERS = "\t;|,"
_SAMPLE_ROWS = 60
_SEPARATOR_HINT = re.compile(r'"?sep=([^"\r\n])"?\r?\n?')
_ESCAPED_QUOTE = re.compile(r'\\"[^"\t;|,\r\n]')
# csv.reader would drop a backslash that escapes nothing, as in a Windows path.
_BACKSLASH = re.compile(r'\\([\\"\t;|,\r\n])?')
_ROWS_PER_BATCH = 2000
#: The code fence of a table copied from Markdown, and the DOS end-of-file character.
_NON_DATA_ROWS = (["```"], ["\x1a"])


class Dialect(NamedTuple):
    delimiter: str
    skipinitialspace: bool = False
    escapechar: str | None = None


_SINGLE_COLUMN_DIALECT = Dialect("\x1f")


def load(source: Source, tree: Tree) -> None:
    for name, layout in name_tables("", _read_layouts(source)).items():
        add_table(tree, ROOT, layout, name)


def read_layout(source: Source) -> TableLayout:
    first_layout, *other_layouts = _read_layouts(source)
    if other_layouts:
        raise InputError(
            f"file has {len(other_layouts) + 1} tables, with the columns "
            f"{first_layout.column_names} and {other_layouts[0].column_names}; save each as a file of its own"
        )
    return first_layout


def _read_layouts(source: Source) -> list[TableLayout]:
    """Return the tables of a file. A small one may be an exported sheet with several; a large one is streamed."""
    rows = (row for row in _iter_rows(source) if row[1] not in _NON_DATA_ROWS)
    layouts = detect_tables(list(rows)) if source.fits_one_block else [lay_out(rows)]
    if not layouts or not layouts[0].column_names:
        raise InputError("file is empty")
    return layouts


def is_table(sample: str) -> bool:
    """Return whether `sample`, from a file with no table suffix, is delimited data and not prose."""
    dialect, uniformity = _sniff_dialect(sample)
    lines = [line for line in sample.splitlines()[:_SAMPLE_ROWS] if line.strip()]
    spaced_count = sum(
        line.count(f"{dialect.delimiter} ") + line.startswith(dialect.delimiter) for line in lines
    )
    unspaced_count = sum(line.rstrip().rstrip(",;").count(dialect.delimiter) for line in lines) - spaced_count
    return len(lines) > 1 and uniformity >= 0.9 and unspaced_count > max(spaced_count, len(lines) * 0.6)


def _sniff_dialect(sample: str) -> tuple[Dialect, float]:
    """Return the dialect with the most uniform row width, and the fraction of rows that have that width.

    Title rows and decimal commas mislead `csv.Sniffer`, which also raises on a single column.
    """
    dialects = [Dialect(delimiter) for delimiter in _DELIMITERS if delimiter in sample]
    dialects += [d._replace(skipinitialspace=True) for d in dialects if f'{d.delimiter} "' in sample]
    if _ESCAPED_QUOTE.search(sample):
        dialects += [dialect._replace(escapechar="\\") for dialect in dialects]
    scores = {dialect: _score_dialect(sample, dialect) for dialect in dialects}
    best = max(scores, key=scores.__getitem__, default=None)
    if not best or not scores[best][0]:
        return _SINGLE_COLUMN_DIALECT, 0
    # A space after every delimiter is padding.
    is_padded = not re.search(rf"{re.escape(best.delimiter)}[^ \r\n]", sample)
    return best._replace(skipinitialspace=best.skipinitialspace or is_padded), scores[best][0]


def _score_dialect(sample: str, dialect: Dialect) -> tuple[float, int]:
    """Return the fraction of rows with the most common width, and minus the count of quotes left in cells."""
    reader = csv.reader(io.StringIO(sample, newline=""), **dialect._asdict())
    try:
        rows = [row for row in islice(reader, _SAMPLE_ROWS) if row]
    except csv.Error as error:
        raise limits.make_length_error(f"line {reader.line_num}") from error
    widths = Counter(len(row) for row in rows)
    single_cell_count = widths.pop(1, 0)
    if not widths:
        return 0, 0
    # Below a one-cell header, commas inside the values are not delimiters.
    if len(rows[0]) == 1 and (
        single_cell_count * 2 > len(rows) or (dialect.delimiter == "," and _is_single_column(rows))
    ):
        return 0, 0
    return max(widths.values()) / len(rows), -sum(cell.count('"') for row in rows for cell in row)


def _is_single_column(rows: list[list[str]]) -> bool:
    """Return whether every comma belongs to a name (`Martin, Alice`) or is a decimal separator."""
    split_rows = [row for row in rows if len(row) > 1]
    is_decimal = all(len(row) == 2 and row[0][-1:].isdigit() and row[1][:1].isdigit() for row in split_rows)
    return is_decimal or all(cell.startswith(" ") for row in split_rows for cell in row[1:])


def _iter_rows(source: Source) -> Iterator[Row]:
    lines = source.lines()
    sample_lines = list(islice(lines, 2 * _SAMPLE_ROWS))
    if sample_lines and (hint := _SEPARATOR_HINT.fullmatch(sample_lines[0])):
        dialect, sample_lines = Dialect(hint[1]), sample_lines[1:]
    else:
        dialect, _ = _sniff_dialect("".join(sample_lines))
    remaining: Iterator[str] = chain(sample_lines, lines)
    if dialect.escapechar:
        remaining = (
            _BACKSLASH.sub(lambda match: match[0] if match[1] else r"\\", line) for line in remaining
        )
    row_number, row = 0, list[str]()
    while True:
        # A lenient reader lets an unbalanced quote consume later rows. A strict one raises; resume at that
        # line.
        remaining, replay = tee(remaining)
        reader = csv.reader(remaining, strict=True, **dialect._asdict())
        consumed_line_count = 0
        try:
            for row in islice(reader, _ROWS_PER_BATCH):
                row_number, consumed_line_count = row_number + 1, reader.line_num
                yield row_number, row
            if not consumed_line_count:
                return
        except csv.Error as error:
            row_lines_length = sum(map(len, islice(tee(replay)[1], consumed_line_count, reader.line_num)))
            if row_lines_length > csv.field_size_limit():
                raise limits.make_length_error(f"row {row_number + 1}") from error
            remaining = replay
            width, row_number = len(row), row_number + 1
            row = _split_line(next(islice(remaining, consumed_line_count, None)), dialect.delimiter)
            if len(row) != width and row_number > 1:
                source.report(
                    f"row {row_number}: a quote is not closed, so cells may be in the wrong columns"
                )
            yield row_number, row


def _split_line(line: str, delimiter: str) -> list[str]:
    """Split one line into cells. A quote that does not enclose a whole cell is literal text."""
    escaped_delimiter = re.escape(delimiter)
    cells = re.findall(
        f' *"((?:[^"]|"")*+)" *{escaped_delimiter}|([^{escaped_delimiter}]*){escaped_delimiter}',
        line.rstrip("\r\n") + delimiter,
    )
    return [unquoted or quoted.replace('""', '"') for quoted, unquoted in cells]
