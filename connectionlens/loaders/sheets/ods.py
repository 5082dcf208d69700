"""Displayed numbers, comments, links and merged cells of an ods workbook."""

import re
from functools import partial
from zipfile import ZipFile

from connectionlens.loaders import ooxml
from connectionlens.loaders.grid import MAX_MERGED_SPAN, parse_span
from connectionlens.loaders.sheets.metadata import MergedRange, SheetMetadata, format_percentage
from connectionlens.loaders.source import Source
from connectionlens.loaders.xml_parser import Element, parse_incrementally

CONTENT_PART = "content.xml"

_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_ZERO_PADDED = re.compile(r"0\d[\d -]*")
_MAX_ROW_COUNT = 2**24


def read_metadata(package: ZipFile) -> dict[str, SheetMetadata]:
    """Return the metadata by sheet name."""
    metadata_by_name: dict[str, SheetMetadata] = {}
    row_counts: dict[str, int] = {}
    for root, is_complete in parse_incrementally(
        Source(CONTENT_PART, ooxml.read_part(package, CONTENT_PART))
    ):
        rows = list(root.iter(f"{_TABLE}table-row"))
        # The last row may be incomplete. The others are deleted once read, so that memory stays flat.
        for row in rows if is_complete else rows[:-1]:
            name = next((table.get(f"{_TABLE}name") for table in row.iterancestors(f"{_TABLE}table")), "")
            row_index = row_counts.get(name, 0)
            repeat_count = parse_span(row.get(f"{_TABLE}number-rows-repeated", ""), limit=_MAX_ROW_COUNT)
            row_indices = range(row_index, row_index + min(repeat_count, MAX_MERGED_SPAN))
            _read_row(row, row_indices, metadata_by_name.setdefault(name, SheetMetadata()))
            row_counts[name] = row_index + repeat_count
            row.getparent().remove(row)
    return metadata_by_name


def _read_row(row: Element, row_indices: range, metadata: SheetMetadata) -> None:
    row_index, column_index = row_indices[0], 0
    for cell in row:
        repeat_count = parse_span(cell.get(f"{_TABLE}number-columns-repeated", ""), limit=_MAX_ROW_COUNT)
        value_type = cell.get(f"{_OFFICE}value-type")
        displayed = cell.findtext("{*}p", "") if value_type == "float" else ""
        if value_type == "percentage" or _ZERO_PADDED.fullmatch(displayed):
            formatter = partial(_replace_text, displayed) if displayed else format_percentage
            column_indices = range(column_index, column_index + min(repeat_count, MAX_MERGED_SPAN))
            for index in row_indices:
                metadata.formatters[index + 1] += [(column, formatter) for column in column_indices]
        if len(cell.attrib) > 1:
            row_span, column_span = (
                parse_span(cell.get(f"{_TABLE}number-{axis}-spanned", "")) for axis in ("rows", "columns")
            )
            if row_span * column_span > 1:
                metadata.merged_ranges.append(
                    MergedRange(
                        row_index, column_index, row_index + row_span - 1, column_index + column_span - 1
                    )
                )
        for element in cell.iter(f"{_OFFICE}annotation", "{*}a"):
            if url := ooxml.get_attribute(element, "href"):
                metadata.links[row_index + 1].append(url)
            else:
                text = "\n".join("".join(paragraph.itertext()) for paragraph in element.iter("{*}p"))
                metadata.add_comment(row_index, column_index, text)
        column_index += repeat_count


def _replace_text(displayed: str, _unformatted: str) -> str:
    return displayed
