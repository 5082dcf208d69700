"""Number formats, comments and links of an xls workbook, through xlrd."""

import io
import struct

import xlrd

from connectionlens.loaders.sheets.metadata import SheetMetadata, find_formatter
from connectionlens.loaders.source import Source


def read_metadata(source: Source) -> dict[str, SheetMetadata]:
    """Return the metadata by sheet name."""
    try:
        book = xlrd.open_workbook(
            file_contents=source.read_bytes(), formatting_info=True, ragged_rows=True, logfile=io.StringIO()
        )
    except (
        xlrd.XLRDError,
        xlrd.compdoc.CompDocError,
        AssertionError,
        LookupError,
        ValueError,
        struct.error,
    ) as error:
        source.report(f"number formats and comments are not read: {error}")
        return {}
    formatters = [
        find_formatter(book.format_map[style.format_key].format_str or "") for style in book.xf_list
    ]
    metadata_by_name = {}
    for sheet in book.sheets():
        metadata = metadata_by_name[sheet.name] = SheetMetadata(has_unread_merges=True)
        for row_index in range(sheet.nrows) if any(formatters) else ():
            for column_index, cell in enumerate(sheet.row(row_index)):
                if cell.ctype in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE) and (
                    formatter := formatters[cell.xf_index]
                ):
                    metadata.formatters[row_index + 1].append((column_index, formatter))
        for (row_index, column_index), note in sorted(sheet.cell_note_map.items()):
            metadata.add_comment(row_index, column_index, note.text)
        for link in sheet.hyperlink_list:
            if link.type == "url":
                metadata.links[link.frowx + 1].append(link.url_or_path)
    return metadata_by_name
