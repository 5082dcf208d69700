"""Number formats, comments and merged cells of an xlsb workbook. Record layouts are those of [MS-XLSB]."""

import struct
from collections.abc import Iterator
from enum import IntEnum
from zipfile import ZipFile

from connectionlens.loaders import ooxml
from connectionlens.loaders.library_errors import translate_errors
from connectionlens.loaders.sheets.metadata import (
    BUILT_IN_FORMATS,
    CellFormatter,
    MergedRange,
    SheetMetadata,
    find_formatter,
)

WORKBOOK_PART = "xl/workbook.bin"


class _RecordType(IntEnum):
    ROW = 0
    CELL_RK = 2
    CELL_REAL = 5
    FORMULA_NUMBER = 9
    NUMBER_FORMAT = 44
    STYLE = 47
    SHEET = 156
    MERGED_RANGE = 176
    BEGIN_CELL_STYLES = 617
    BEGIN_COMMENT = 635
    COMMENT_TEXT = 637


_NUMERIC_CELL_TYPES = {_RecordType.CELL_RK, _RecordType.CELL_REAL, _RecordType.FORMULA_NUMBER}


def read_metadata(package: ZipFile) -> dict[str, SheetMetadata]:
    """Return the metadata by sheet name."""
    parts = ooxml.get_targets(package, WORKBOOK_PART)
    styles_part = ooxml.find_part(package, "styles", WORKBOOK_PART)
    metadata_by_name = {}
    with translate_errors("xlsb file", struct.error, IndexError):
        formatters = _read_formatters(package, styles_part) if styles_part else []
        for record_type, data in _iter_records(package, WORKBOOK_PART):
            if record_type == _RecordType.SHEET and (part := parts.get(part_id := _read_string(data, 8))):
                name = _read_string(data, 12 + 2 * len(part_id))
                metadata_by_name[name] = _read_sheet_metadata(package, part, formatters)
    return metadata_by_name


def _iter_records(package: ZipFile, part: str) -> Iterator[tuple[int, bytes]]:
    content = ooxml.read_part(package, part)
    offset = 0
    while offset < len(content):
        record_type, offset = _read_varint(content, offset)
        size, offset = _read_varint(content, offset)
        yield record_type, content[offset : offset + size]
        offset += size


def _read_varint(content: bytes, offset: int) -> tuple[int, int]:
    """Return the base-128 integer at `offset`, and the offset after it."""
    number = 0
    for shift in range(0, 28, 7):
        number |= (content[offset] & 0x7F) << shift
        offset += 1
        if content[offset - 1] < 0x80:
            break
    return number, offset


def _read_string(data: bytes, offset: int) -> str:
    (length,) = struct.unpack_from("<I", data, offset)
    return data[offset + 4 :][: 2 * length].decode("utf-16-le", "replace")


def _read_formatters(package: ZipFile, part: str) -> list[CellFormatter | None]:
    """Return the formatters by style index."""
    codes = dict(BUILT_IN_FORMATS)
    formatters: list[CellFormatter | None] = []
    for record_type, data in _iter_records(package, part):
        if record_type == _RecordType.NUMBER_FORMAT:
            codes[int.from_bytes(data[:2], "little")] = _read_string(data, 2)
        elif record_type == _RecordType.BEGIN_CELL_STYLES:
            formatters.clear()  # The preceding STYLE records define named styles, which cells do not index.
        elif record_type == _RecordType.STYLE:
            formatters.append(find_formatter(codes.get(int.from_bytes(data[2:4], "little"), "")))
    return formatters


def _read_sheet_metadata(
    package: ZipFile, part: str, formatters: list[CellFormatter | None]
) -> SheetMetadata:
    metadata = SheetMetadata()
    row_index = column_index = 0
    comment_parts = [
        target for _, kind, target in ooxml.iter_relationships(package, part) if kind == "comments"
    ]
    for record_type, data in (
        record for name in (part, *comment_parts) for record in _iter_records(package, name)
    ):
        if record_type == _RecordType.ROW:
            (row_index,) = struct.unpack_from("<I", data)
        elif record_type in _NUMERIC_CELL_TYPES:
            style_index = int.from_bytes(data[4:7], "little")
            if style_index < len(formatters) and (formatter := formatters[style_index]):
                metadata.formatters[row_index + 1].append((int.from_bytes(data[:4], "little"), formatter))
        elif record_type == _RecordType.MERGED_RANGE:
            top, bottom, left, right = struct.unpack_from("<4I", data)
            metadata.merged_ranges.append(MergedRange(top, left, bottom, right))
        elif record_type == _RecordType.BEGIN_COMMENT:
            _, row_index, _, column_index = struct.unpack_from("<4I", data)
        elif record_type == _RecordType.COMMENT_TEXT:
            metadata.add_comment(row_index, column_index, _read_string(data, 1))
    return metadata
