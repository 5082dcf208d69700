"""The sheets of a workbook as tables."""

import datetime
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from typing import NamedTuple

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
)

from connectionlens.loaders import ooxml
from connectionlens.loaders.archives import ZIP_SIGNATURE, open_zip
from connectionlens.loaders.attachments import add_picture
from connectionlens.loaders.grid import MAX_MERGED_SPAN, TableLayout, add_table, select_table_name
from connectionlens.loaders.library_errors import translate_errors
from connectionlens.loaders.sheets import ods, xlsb, xlsx
from connectionlens.loaders.sheets.metadata import MergedRange, SheetMetadata
from connectionlens.loaders.source import Source, sanitize_text, value
from connectionlens.loaders.table_headers import Row
from connectionlens.loaders.table_regions import detect_tables, name_tables
from connectionlens.loaders.text import DOCUMENT_FIELD
from connectionlens.model.errors import InputError
from connectionlens.model.tree import ROOT, Field, Kind, Tree

_COMMENT_FIELD = Field("comment", "comment", Kind.PARAGRAPH, ", comment ", "%s", record=True)
_TEXT_BOX_FIELD = Field("text box", "text box", Kind.PARAGRAPH, "text box ", "%s", record=True)
_LINK_FIELD = Field("link", "link", Kind.REFERENCE, ", link")


class _Sheet(NamedTuple):
    name: str
    #: By table name: the sheet's name, then `NAME (2)` and so on.
    tables: dict[str, TableLayout]
    metadata: SheetMetadata


def load(source: Source, tree: Tree) -> None:
    with _open_sheets(source) as sheets:
        for sheet in sheets:
            _report_uncalculated_formulas(source, sheet)
            _add_sheet(tree, sheet)
    if source.head.startswith(ZIP_SIGNATURE):
        _add_drawings(source, tree)


def read_layout(source: Source, name: str) -> TableLayout:
    """Return the table `name`, or else the only table. Single-column notes do not count as a table."""
    with _open_sheets(source) as sheets:
        sheet_by_table = {table_name: sheet for sheet in sheets for table_name in sheet.tables}
    wide_tables = [key for key, sheet in sheet_by_table.items() if len(sheet.tables[key].column_names) > 1]
    name = (
        wide_tables[0]
        if len(wide_tables) == 1 and not name
        else select_table_name(source.name, name, list(sheet_by_table))
    )
    _report_uncalculated_formulas(source, sheet_by_table[name])
    return sheet_by_table[name].tables[name]


def _add_sheet(tree: Tree, sheet: _Sheet) -> None:
    def add_links(row_number: int, row_node: int) -> None:
        for url in sheet.metadata.links.pop(row_number, ()):
            tree.add(row_node, tree.field(_LINK_FIELD), value(url))

    node = tree.add(ROOT, tree.field(Field("sheet", sheet.name, Kind.TABLE, f"sheet {sheet.name}")))
    for name, layout in sheet.tables.items():
        add_table(tree, node, layout, name, ", ", searchable=True, on_row=add_links)
    for position, comment in enumerate(sheet.metadata.comments, 1):
        tree.add(node, tree.field(_COMMENT_FIELD), value(comment), position)


def _add_drawings(source: Source, tree: Tree) -> None:
    """Add the text boxes and the text in the pictures of a zip-based workbook."""
    with open_zip(source) as package:
        parts = sorted(package.namelist())
        drawings = (part for part in parts if part.startswith("xl/drawings/drawing"))
        shapes = (shape for part in drawings for shape in ooxml.parse_part(package, part).iter("{*}txBody"))
        texts = ("\n".join("".join(line.itertext()) for line in shape.iter("{*}p")) for shape in shapes)
        for position, text in enumerate(filter(None, map(value, texts)), 1):
            tree.add(ROOT, tree.field(_TEXT_BOX_FIELD), text, position)
        pictures = (part for part in parts if part.startswith(("xl/media/", "Pictures/")) and part[-1] != "/")
        for position, part in enumerate(pictures, 1):
            picture = source.create_child(part, ooxml.read_part(package, part))
            add_picture(
                source, tree, tree.add(ROOT, tree.field(DOCUMENT_FIELD)), picture, f"picture {position}"
            )


def _report_uncalculated_formulas(source: Source, sheet: _Sheet) -> None:
    if cells := sheet.metadata.uncalculated_cells:
        source.report(
            f"sheet {sheet.name}: {len(cells):,} formulas, from {cells[0]} on, have no saved result; "
            "open the file in a spreadsheet program and save it"
        )


def _read_metadata(source: Source) -> dict[str, SheetMetadata]:
    if not source.head.startswith(ZIP_SIGNATURE):
        from connectionlens.loaders.sheets import xls

        return xls.read_metadata(source)
    with open_zip(source) as package:
        if xlsx.WORKBOOK_PART in package.NameToInfo:
            return xlsx.read_metadata(package)
        if xlsb.WORKBOOK_PART in package.NameToInfo:
            return xlsb.read_metadata(package)
        return ods.read_metadata(package)


@contextmanager
def _open_sheets(source: Source) -> Iterator[Iterator[_Sheet]]:
    with (
        translate_errors("spreadsheet", CalamineError, OSError),
        source.open_seekable() as file,
        CalamineWorkbook.from_filelike(file) as workbook,
    ):
        metadata = defaultdict(SheetMetadata, _read_metadata(source))
        yield (_read_sheet(workbook, name, metadata[name]) for name in workbook.sheet_names)


def _read_sheet(workbook: CalamineWorkbook, name: str, metadata: SheetMetadata) -> _Sheet:
    try:
        sheet = workbook.get_sheet_by_name(
            name, load_merged_cells=metadata.has_unread_merges, load_hyperlinks=metadata.has_unread_links
        )
    except CalamineError as error:
        raise InputError(
            f"sheet {name} is corrupt or too large: {error}; "
            "delete any stray cells far to the right or below, or save it as CSV"
        ) from error
    for link in sheet.hyperlinks if metadata.has_unread_links else ():
        metadata.links[link.range[0][0] + 1] += [link.target] if link.target else []
    if metadata.has_unread_merges:
        metadata.merged_ranges += [MergedRange(*start, *end) for start, end in sheet.merged_cell_ranges]
    first_column = sheet.start[1] if sheet.start else 0
    spans = {
        (top + 1, left - first_column): right - left + 1
        for top, left, _, right in metadata.merged_ranges
        if right > left
    }
    layouts = detect_tables(list(_iter_rows(sheet, metadata)), spans)
    return _Sheet(sanitize_text(name), name_tables(sanitize_text(name), layouts), metadata)


def _iter_rows(sheet: CalamineSheet, metadata: SheetMetadata) -> Iterator[Row]:
    """Yield the rows from the first used column. A vertically merged cell repeats in each of its rows."""
    if sheet.start is None:
        return
    first_column = sheet.start[1]
    merged_columns_by_row = defaultdict(list)
    for top, left, bottom, _ in metadata.merged_ranges:
        for row_number in range(top + 2, min(bottom, top + MAX_MERGED_SPAN) + 2):
            merged_columns_by_row[row_number].append(left)
    previous_cells: list[str] = []
    rows: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
    for row_number, row in enumerate(rows, 1):
        cells = [sanitize_text(cell) if isinstance(cell, str) else _format_cell(cell) for cell in row]
        for column, formatter in metadata.formatters.get(row_number, ()):
            if 0 <= (index := column - first_column) < len(cells):
                cells[index] = formatter(cells[index])
        for column in merged_columns_by_row.get(row_number, ()):
            if 0 <= (index := column - first_column) < len(previous_cells) and any(cells):
                cells[index] = cells[index] or previous_cells[index]
        if any(cells):
            yield row_number, cells
        previous_cells = cells


def _format_cell(cell: object) -> str:
    """Return the text of a typed cell, with dates in ISO 8601."""
    match cell:
        case float():
            # A spreadsheet displays 15 digits. Further ones are rounding error, except in an integer.
            text = str(int(cell)) if cell.is_integer() and abs(cell) <= 2**53 else f"{cell:.15g}"
            return f"{Decimal(text):f}" if 1e15 <= abs(cell) < 1e21 else text
        case bool():
            return str(cell).upper()
        case CellError():
            return cell.value
        case datetime.datetime():
            return cell.isoformat(" ", "seconds").removesuffix(" 00:00:00")
        case datetime.time():
            return cell.isoformat("seconds")
        case datetime.timedelta():
            minutes, seconds = divmod(abs(round(cell.total_seconds())), 60)
            return f"{'-' * (cell.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(cell)
