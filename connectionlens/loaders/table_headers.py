"""Detect the title rows and the header of a table from a sample of its first rows."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest
from statistics import median_high

#: A row number as a spreadsheet displays it, and the row's cells.
Row = tuple[int, Sequence[str]]
#: The widths of horizontally merged cells, by (row number, column index).
ColumnSpans = Mapping[tuple[int, int], int]

SAMPLE_ROW_COUNT = 60
YEAR_PATTERN = re.compile(r"(?:19|20)\d\d")
#: A number, date, e-mail address or URL.
TYPED_VALUE = re.compile(r"[-+$€£(]?\s?\d[\d\s.,:/TZ+%€$)-]*|\S+@\S+\.\w+|https?://\S+")

_MAX_TITLE_ROWS = 12
_COMMENT_PREFIXES = ("# ", "```")
_UNIT = re.compile(
    r"\(.{1,20}\)|\[.{1,20}\]|(?!n/?a$)[^\W\d_]{0,3}[^\W\d_]|[kmM]?[$€£%]|[^\W\d]{1,4}[/-][\w/-]{1,7}", re.I
)
_DIGITS = re.compile(r"\d+")


def count_nonblank(cells: Iterable[str]) -> int:
    return sum(map(bool, map(str.strip, cells)))


def count_title_rows(sample: list[Row]) -> int:
    """Return the number of leading rows that are a title, an export date, a note or column group names."""
    width = median_high(count_nonblank(cells) for _, cells in sample[len(sample) // 2 :])
    candidates = range(1, min(_MAX_TITLE_ROWS, len(sample)))
    gaps = [index for index in candidates if sample[index][0] > sample[index - 1][0] + 1]
    start = 0
    while start < len(candidates) and _is_title_row(sample[start:], width, any(gap > start for gap in gaps)):
        start += 1
    # Notes as wide as the table are recognizable only by a blank row and a certain header below them.
    if gaps and len(gaps) < 4 and not has_header(sample[start:]):
        return next((gap for gap in gaps if gap > start and has_header(sample[gap:])), start)
    return start


def _is_title_row(rows: list[Row], width: int, precedes_blank_row: bool) -> bool:
    """Return whether the first of `rows` is a title, in a table whose rows typically have `width` values."""
    cells = [cell.strip() for cell in rows[0][1]]
    count = count_nonblank(cells)
    if cells[0].startswith(_COMMENT_PREFIXES) and (count < width or count == 1):
        return True
    # A short row can also be a header with unnamed columns, most often the first.
    if count >= width or (not cells[0] and count == width - 1):
        return False
    is_detached = precedes_blank_row or not all(cells[:count])
    if count == 1 or (2 * count < width and is_detached):
        return True
    is_note = cells[0].endswith(":") or any(map(TYPED_VALUE.fullmatch, cells))
    return (is_detached or is_note) and bool(has_header(rows[1:]))


def has_header(sample: Sequence[Row]) -> bool | None:
    """Return True if the first row differs in type from the rest, False if it is alike, and None if unclear."""
    first_row = sample[0][1]
    body = [cells for _, cells in sample[1:SAMPLE_ROW_COUNT] if cells != first_row]
    is_alike = is_different = False
    for first_cell, column in zip(map(str.strip, first_row), zip_longest(*body, fillvalue=""), strict=False):
        cells = list(filter(None, map(str.strip, column)))
        is_year_label = YEAR_PATTERN.fullmatch(first_cell) and not all(map(YEAR_PATTERN.fullmatch, cells))
        if not first_cell or not cells or is_year_label:
            continue
        if TYPED_VALUE.fullmatch(first_cell):
            is_alike = is_alike or is_typed_column(cells) or _recurs_in(first_cell, cells)
        elif _recurs_in(first_cell, cells):
            is_alike = True
        else:
            is_different = is_different or is_typed_column(cells)
    is_alike = is_alike or (_is_identical_pair(first_row) and sum(map(_is_identical_pair, body)) > 5)
    return None if is_alike == is_different else is_different


def _recurs_in(cell: str, cells: list[str]) -> bool:
    """Return whether `cells` repeat `cell`, or mostly differ from it only in their digits."""
    patterns = _DIGITS.sub("0", "\0".join(cells)).split("\0") if _DIGITS.search(cell) else cells
    return cells.count(cell) > 1 or 2 * patterns.count(_DIGITS.sub("0", cell)) > len(cells)


def is_typed_column(cells: Sequence[str]) -> bool:
    """Return whether nearly all of the non-blank `cells` are typed values."""
    return sum(map(bool, map(TYPED_VALUE.fullmatch, cells))) > 0.8 * len(cells)


def is_units_row(rows: Sequence[Row]) -> bool:
    """Return whether the first of `rows`, which follows a header, only gives units such as `EUR` or `(kg)`."""
    cells = {index: cell for index, cell in enumerate(map(str.strip, rows[0][1])) if cell} if rows else {}
    if not cells or 0 in cells or not all(map(_UNIT.fullmatch, cells.values())):
        return False
    columns = (
        [row[index].strip() for _, row in rows[1:] if index < len(row) and row[index].strip()]
        for index in cells
    )
    return all(map(is_typed_column, columns))


def _is_identical_pair(cells: Sequence[str]) -> bool:
    return len(cells) == 2 and cells[0] == cells[1]


def combine_header_rows(sample: Sequence[Row], spans: ColumnSpans) -> list[str] | None:
    """Return the column names if the first two rows of `sample` are one header: group names above column names."""
    if len(sample) < 3 or sample[1][0] != sample[0][0] + 1:
        return None
    row_number = sample[0][0]
    pairs = [
        (group.strip(), name.strip()) for group, name in zip_longest(sample[0][1], sample[1][1], fillvalue="")
    ]
    names = [name for _, name in pairs if name]
    group_indices = [index for index, (group, _) in enumerate(pairs) if group]
    is_header = has_header(sample[1:])
    if (
        is_header is False
        or group_indices == [0]  # A title.
        or not any(name and not group for group, name in pairs)
        or any(TYPED_VALUE.fullmatch(name) and not YEAR_PATTERN.fullmatch(name) for name in names)
    ):
        return None
    is_merged = any((row_number, index) in spans for index in group_indices)
    has_repeated_names = len(set(names)) < len(names)
    has_tall_cell = any(group and name in ("", group) for group, name in pairs)
    if not (
        (is_merged and (is_header or has_repeated_names or has_tall_cell or len(group_indices) > 1))
        or (has_repeated_names and (is_header or len(names) - len(set(names)) > 1))
        or (
            has_tall_cell
            and is_header
            and not pairs[0][0].endswith(":")
            and not any(TYPED_VALUE.fullmatch(group) for group, _ in pairs)
        )
    ):
        return None
    if not has_repeated_names and not has_tall_cell:
        return [name for _, name in pairs]  # The names are complete and distinct without their groups.
    column_names = []
    current_group, group_end = "", 0
    for index, (group, name) in enumerate(pairs):
        if group:
            is_single = is_merged or name in ("", group)
            current_group, group_end = (
                group,
                index + spans.get((row_number, index), 1 if is_single else len(pairs)),
            )
        prefix = current_group if index < group_end and (name or group) and current_group != name else ""
        column_names.append(f"{prefix} {name}".strip())
    return column_names
