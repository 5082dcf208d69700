"""Rows of cells from any format: their layout, and their conversion to nodes or to a `Table`."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest
from typing import NamedTuple

from connectionlens.loaders.table_headers import (
    SAMPLE_ROW_COUNT,
    ColumnSpans,
    Row,
    combine_header_rows,
    count_title_rows,
    has_header,
    is_units_row,
)
from connectionlens.loaders.table_totals import split_totals
from connectionlens.model.errors import InputError
from connectionlens.model.table import Table
from connectionlens.model.tree import NO_POSITION, Field, Kind, Tree

#: The maximum number of rows or columns that a merged cell spans.
MAX_MERGED_SPAN = 1000


class TableLayout(NamedTuple):
    """A table's rows by role."""

    column_names: list[str]
    body: Iterator[Row]
    #: The rows above the header.
    title_rows: Sequence[Row] = ()
    header_rows: Sequence[Row] = ()
    #: False if the header may be a data row, or has text that is in no column name.
    is_header_certain: bool = True
    total_rows: Sequence[Row] = ()
    #: The number of the table's first column, if other tables are on its left.
    first_column: int = 1

    def read_all_rows(self) -> "TableLayout":
        """Return the layout with its body in memory, so that its file can be closed."""
        return self._replace(body=iter(list(self.body)))


class SpannedCell(NamedTuple):
    text: str
    row_span: int = 1
    column_span: int = 1


def parse_span(text: str, default: int = 1, limit: int = MAX_MERGED_SPAN) -> int:
    """Parse an attribute such as `colspan`."""
    digits = re.match(r"\s*([1-9][0-9]{0,8})", text)
    return min(int(digits[1]), limit) if digits else default


def expand_spans(rows: Iterable[Iterable[SpannedCell]]) -> Iterator[list[str]]:
    """Yield each row's cell texts by column. A cell that spans rows repeats in each of them."""
    spanning: dict[int, tuple[int, str]] = {}
    for row_index, row in enumerate(rows):
        spanning = {column: (end, text) for column, (end, text) in spanning.items() if end > row_index}
        texts = {column: text for column, (_, text) in spanning.items()}
        column = 0
        for text, row_span, column_span in row:
            while column in texts:
                column += 1
            texts[column] = text
            if row_span > 1:
                end = row_index + row_span
                spanning |= {column + step: (end, "" if step else text) for step in range(column_span)}
            column += column_span
        yield [texts.get(column, "") for column in range(max(texts, default=-1) + 1)]


def is_form(rows: Iterable[Sequence[str]]) -> bool:
    """Return whether a document's table is a page layout or label-value pairs, and not a list of records."""
    wide_rows = [cells for row in rows if len(cells := [cell.strip() for cell in row if cell.strip()]) > 1]
    return len(wide_rows) < 2 or 2 * sum(cells[0].endswith(":") for cells in wide_rows) > len(wide_rows)


def lay_out(rows: Iterable[Row], headed: bool | None = None, spans: ColumnSpans | None = None) -> TableLayout:
    """Detect the titles and the header. `headed` is True if the format states that there is a header.

    Totals rows are detected only if `rows` is a list; any other iterable is streamed.
    """
    is_in_memory = isinstance(rows, list)
    rows = (row for row in rows if row[1] and (row[1][0].strip() or "".join(row[1]).strip()))
    sample = list(islice(rows, SAMPLE_ROW_COUNT))
    if not sample:
        return TableLayout([], rows)
    start = count_title_rows(sample)
    body: Iterator[Row]
    # A row of group names is short, so it may have been counted as the last title.
    for header_start in range(max(start - 1, 0), start + 1):
        if names := combine_header_rows(sample[header_start:], spans or {}):
            start, header_rows, headed = header_start, sample[header_start : header_start + 2], True
            break
    else:
        headed = headed or has_header(sample[start:])
        header_rows = [] if headed is False else [sample[start]]
        names = list(sample[start][1]) if header_rows else [""] * len(sample[start][1])
    has_units = bool(header_rows) and is_units_row(sample[start + len(header_rows) :])
    header_rows = sample[start : start + len(header_rows) + has_units]
    body = chain(sample[start + len(header_rows) :], rows)
    if header_rows and (headed or len(names) > 1):
        headers = [cells for _, cells in header_rows]
        body = (row for row in body if row[1] not in headers)  # Concatenated exports repeat the header.
    total_rows: list[Row] = []
    if is_in_memory:
        data_rows, total_rows = split_totals(list(body))
        body = iter(data_rows)
    return TableLayout(
        make_unique_names(names),
        body,
        sample[:start],
        header_rows,
        bool(headed) and len(header_rows) == 1,
        total_rows,
    )


def make_unique_names(names: Iterable[str]) -> list[str]:
    """Return `names` trimmed and with duplicates numbered. An empty name becomes its column number."""
    unique_names: dict[str, None] = {}
    duplicate_counts: dict[str, int] = {}
    for column_number, text in enumerate(names, 1):
        name = candidate = " ".join(text.split()) or str(column_number)
        while candidate in unique_names:
            duplicate_counts[name] = duplicate_counts.get(name, 1) + 1
            candidate = f"{name} ({duplicate_counts[name]})"
        unique_names[candidate] = None
    return list(unique_names)


def select_table_name(file_name: str, requested: str, names: Sequence[str]) -> str:
    """Return the one of `names` that matches `requested` without case, or the only one if `requested` is empty."""
    matches = [name for name in names if not requested or name.strip().lower() == requested.strip().lower()]
    if requested in matches or len(matches) == 1:
        return requested if requested in matches else matches[0]
    if not names:
        raise InputError("file is empty")
    cause = f"file has no table {requested!r}" if requested else "file has several tables"
    raise InputError(f"{cause}; name one of {', '.join(names)}, as in '{file_name}#{names[0]}'")


class TableWriter:
    """Adds the rows of one table to a tree. `name` distinguishes its fields from those of other tables."""

    def __init__(
        self, tree: Tree, parent: int, column_names: Sequence[str], name: str = "", lead: str = ""
    ) -> None:
        self._tree, self._parent, self._table_name = tree, parent, name
        self._row_field = tree.field(Field("row", "row", Kind.ROW, f"{lead}row ", "%s", name, record=True))
        self._set_column_names(column_names)

    def _set_column_names(self, column_names: Sequence[str]) -> None:
        self._column_names = column_names
        self._column_fields = [
            self._tree.field(Field(name, name, Kind.CELL, f", column {name}", detail=self._table_name))
            for name in column_names
        ]

    def add_row(self, number: int, cells: Sequence[str]) -> int:
        """Add a row and return its node."""
        if len(cells) > len(self._column_fields):
            self._set_column_names(
                make_unique_names([*self._column_names, *[""] * (len(cells) - len(self._column_fields))])
            )
        tree = self._tree
        tree.checkpoint()
        row = tree.add(self._parent, self._row_field, None, number)
        batch = tree.batch
        fields: Sequence[int] = self._column_fields
        if len(cells) < len(fields) or not all(map(str.strip, cells)):
            fields = [field for field, cell in zip(fields, cells, strict=False) if cell.strip()]
            cells = [cell for cell in cells if cell.strip()]
        batch.parents += [row] * len(cells)
        batch.positions += [NO_POSITION] * len(cells)
        batch.fields += fields
        batch.texts += cells
        return row

    def add_non_data_row(self, number: int, cells: Sequence[str], label: str, first_column: int) -> int:
        """Add a row whose cells belong to no column, and return its node."""
        row = self._tree.add(self._parent, self._row_field, None, number)
        field = self._tree.field(Field(f"({label})", label, Kind.CELL, ", column ", "%s"))
        for column, cell in enumerate(cells, first_column):
            if cell.strip():
                self._tree.add(row, field, cell, column)
        return row


def add_table(
    tree: Tree,
    parent: int,
    layout: TableLayout,
    name: str = "",
    lead: str = "",
    searchable: bool = False,
    on_row: Callable[[int, int], None] = lambda number, node: None,
) -> None:
    """Add a table. `lead` precedes `row` in locations; `on_row` is called with each row's number and node.

    The header gets nodes if it may be data, or if it must be `searchable` as a document's text is.
    """
    writer = TableWriter(tree, parent, layout.column_names, name, lead)
    for number, cells in layout.title_rows:
        on_row(number, writer.add_non_data_row(number, cells, "title", layout.first_column))
    for number, cells in layout.header_rows if searchable or not layout.is_header_certain else ():
        on_row(number, writer.add_non_data_row(number, cells, "heading", layout.first_column))
    for number, cells in layout.body:
        on_row(number, writer.add_row(number, cells))
    for number, cells in layout.total_rows:
        on_row(number, writer.add_non_data_row(number, cells, "total", layout.first_column))


def to_table(name: str, layout: TableLayout) -> Table:
    """Return the body of `layout` as columns."""
    columns: list[list[str]] = [[] for _ in layout.column_names]
    row_count = 0
    # Small batches: with many live row lists, garbage collection takes longer than parsing.
    while rows := [cells for _, cells in islice(layout.body, 200)]:
        parts = list(zip_longest(*rows, fillvalue=""))
        columns += [[""] * row_count for _ in parts[len(columns) :]]
        for column, part in zip_longest(columns, parts, fillvalue=[""] * len(rows)):
            column += part
        row_count += len(rows)
    column_names = layout.column_names + [""] * (len(columns) - len(layout.column_names))
    # A delimiter at the end of every line is not a column.
    while len(columns) > 1 and column_names[-1] in ("", str(len(columns))) and not any(columns[-1]):
        del columns[-1], column_names[-1]
    return Table(name, dict(zip(make_unique_names(column_names), columns, strict=True)))
