"""Number formats, comments and uncalculated formulas of an xlsx workbook."""

import re
from zipfile import ZipFile

from connectionlens.loaders import ooxml
from connectionlens.loaders.sheets.metadata import (
    BUILT_IN_FORMATS,
    CellFormatter,
    SheetMetadata,
    find_formatter,
)

WORKBOOK_PART = "xl/workbook.xml"

_CELL_TAG = rb'c r="([A-Z]{1,3})(\d{1,9})"'
# An empty cached value is a real result if the formula's type is string.
_UNCALCULATED_FORMULA = re.compile(
    _CELL_TAG + rb'(?![^>]* t="str")[^>]*><f(?:[^>]*/>|[^>]*>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)


def read_metadata(package: ZipFile) -> dict[str, SheetMetadata]:
    """Return the metadata by sheet name."""
    parts = ooxml.get_targets(package, WORKBOOK_PART)
    styles_part = ooxml.find_part(package, "styles", WORKBOOK_PART)
    formatters = _read_formatters(package, styles_part) if styles_part else {}
    return {
        sheet.get("name"): _read_sheet_metadata(package, part, formatters)
        for sheet in ooxml.parse_part(package, WORKBOOK_PART).iter("{*}sheet")
        if (part := parts.get(ooxml.get_attribute(sheet, "id")))
    }


def _read_formatters(package: ZipFile, part: str) -> dict[bytes, CellFormatter]:
    """Return the formatters by style index."""
    root = ooxml.parse_part(package, part)
    codes = {str(format_id): code for format_id, code in BUILT_IN_FORMATS.items()}
    codes |= {entry.get("numFmtId"): entry.get("formatCode", "") for entry in root.iter("{*}numFmt")}
    return {
        b"%d" % index: formatter
        for index, style in enumerate(root.iterfind("{*}cellXfs/*"))
        if (formatter := find_formatter(codes.get(style.get("numFmtId"), "")))
    }


def _read_sheet_metadata(
    package: ZipFile, part: str, formatters: dict[bytes, CellFormatter]
) -> SheetMetadata:
    content = ooxml.read_part(package, part)
    # Both elements follow the cells.
    trailer = content[max(content.rfind(b"sheetData"), 0) :]
    metadata = SheetMetadata(
        has_unread_merges=b"mergeCell" in trailer, has_unread_links=b"hyperlink" in trailer
    )
    if formatters:
        styled_cell = re.compile(
            _CELL_TAG + rb'(?![^>]* t="[^n])[^>]* s="(%s)"[^>/]*>' % b"|".join(formatters)
        )
        for column, row, style in styled_cell.findall(content):
            metadata.formatters[int(row)].append((_parse_column_index(column), formatters[style]))
    if b"</f>" in content:
        metadata.uncalculated_cells = [
            (column + row).decode() for column, row in _UNCALCULATED_FORMULA.findall(content)
        ]
    metadata.comments = [
        f"{comment.get('ref')}: {''.join(run.text or '' for run in comment.iter('{*}t'))}"
        for _, kind, target in ooxml.iter_relationships(package, part)
        if kind == "comments"
        for comment in ooxml.parse_part(package, target).iter("{*}comment")
    ]
    return metadata


def _parse_column_index(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters))) - 1
