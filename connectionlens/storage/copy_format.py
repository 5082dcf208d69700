"""Encoders for COPY's text and binary formats. `csv.writer` cannot distinguish an empty string from NULL."""

import io
from collections.abc import Iterable

NULL = r"\N"
_BINARY_HEADER = b"PGCOPY\n\xff\r\n\0" + bytes(8)
_BINARY_TRAILER = b"\xff\xff"


def escape_text(text: str) -> str:
    return text.replace("\\", "\\\\").replace("\t", "\\t").replace("\n", "\\n").replace("\r", "\\r")


def format_array(integers: Iterable[int]) -> str:
    return "{" + ",".join(map(str, integers)) + "}"


def format_row(row: Iterable[object]) -> str:
    """Return `row` as one line of the text format. Pass array values through `format_array` first."""
    columns = [escape_text(v) if isinstance(v, str) else NULL if v is None else str(v) for v in row]
    return "\t".join(columns) + "\n"


def encode_rows(rows: Iterable[Iterable[object]]) -> bytes:
    return "".join(map(format_row, rows)).encode()


def build_binary_stream(rows: Iterable[bytes]) -> io.BytesIO:
    """Add the binary format's header and trailer to `rows`.

    Each row is its column count, followed by each column's length and bytes.
    """
    return io.BytesIO(b"".join((_BINARY_HEADER, *rows, _BINARY_TRAILER)))


def split_binary_cells(data: bytes, column_count: int) -> list[list[bytes]]:
    """Return the cells of each column of `data`, a stream in the binary format that has no NULL."""
    columns: list[list[bytes]] = [[] for _ in range(column_count)]
    offset = len(_BINARY_HEADER)
    while offset < len(data) - len(_BINARY_TRAILER):
        offset += 2
        for cells in columns:
            start = offset + 4
            offset = start + int.from_bytes(data[offset:start])
            cells.append(data[start:offset])
    return columns


def format_ranges(ranges: Iterable[tuple[int, int]]) -> str:
    """Return (start, end) pairs as one flat array literal."""
    return format_array(bound for pair in ranges for bound in pair)


def parse_ranges(bounds: list[int]) -> tuple[tuple[int, int], ...]:
    """Return the (start, end) pairs of the flat array `bounds`."""
    return tuple(zip(bounds[::2], bounds[1::2], strict=True))


def format_text_array(texts: list[str]) -> str:
    """Return the PostgreSQL array literal of the non-empty list `texts`."""
    return '{"' + '","'.join([text.replace("\\", "\\\\").replace('"', '\\"') for text in texts]) + '"}'
