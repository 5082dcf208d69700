"""Split a sheet into its tables, which can be stacked or side by side."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise, zip_longest
from typing import NamedTuple

from connectionlens.loaders.grid import TableLayout, lay_out
from connectionlens.loaders.table_headers import (
    SAMPLE_ROW_COUNT,
    TYPED_VALUE,
    ColumnSpans,
    Row,
    count_nonblank,
    count_title_rows,
    has_header,
    is_typed_column,
)

#: Only this many groups of adjacent columns are compared, which keeps the time linear in the width.
_MAX_COLUMN_GROUPS = 100
#: A data row with this in a numeric column looks like a header.
_PLACEHOLDER = re.compile(r"[-–—?.]+|#?n[./]?[acd]\.?|nil|none|null|unknown|pending|tb[acd]|#\w+[!?]", re.I)


class _Profile(NamedTuple):
    """What the first rows of a candidate table look like."""

    title_count: int
    header: list[str]
    #: The non-blank cells below the header, by column.
    columns: list[list[str]]
    has_header: bool | None

    @property
    def used_columns(self) -> list[int]:
        pairs = zip_longest(self.header, self.columns)
        return [index for index, (name, cells) in enumerate(pairs) if name or cells]

    @property
    def typed_columns(self) -> dict[int, bool]:
        return {index: is_typed_column(cells) for index, cells in enumerate(self.columns) if cells}


def detect_tables(rows: list[Row], spans: ColumnSpans | None = None) -> list[TableLayout]:
    """Return the tables among `rows`, from top to bottom and from left to right."""
    spans_by_row = defaultdict(list)
    for (row_number, column), width in (spans or {}).items():
        spans_by_row[row_number].append((column, width))
    layouts = []
    for band in _split_stacked([row for row in rows if any(map(str.strip, row[1]))]):
        for first_column, region in _split_side_by_side(band):
            parts = [region] if region is band else _split_stacked(region)
            shifted = {
                (number, column - first_column): width
                for number, _ in region
                for column, width in spans_by_row.get(number, ())
            }
            layouts += [
                lay_out(part, spans=shifted)._replace(first_column=first_column + 1) for part in parts
            ]
    return layouts


def name_tables(name: str, layouts: list[TableLayout]) -> dict[str, TableLayout]:
    """Return `layouts` by name: `name`, then `name (2)` and so on."""
    return {
        f"{name} ({number})".lstrip() if number > 1 else name: layout
        for number, layout in enumerate(layouts, 1)
    }


def _build_profile(rows: Sequence[Row]) -> _Profile:
    sample = list(rows[:SAMPLE_ROW_COUNT])
    title_count = count_title_rows(sample)
    header, *body = ([cell.strip() for cell in cells] for _, cells in sample[title_count:])
    columns = [list(filter(None, column)) for column in zip_longest(*body, fillvalue="")]
    return _Profile(title_count, header, columns, has_header(sample[title_count:]))


def _split_stacked(rows: list[Row]) -> list[list[Row]]:
    """Split `rows` at the blank rows that are followed by another table, and not by more of the same table."""
    starts = [index for index in range(len(rows)) if _starts_block(rows, index)]
    tables: list[list[Row]] = []
    profile: _Profile | None = None
    # Blocks of one column are titles of the next table, or notes below the last one.
    pending: list[Row] = []
    for start, end in pairwise([*starts, len(rows)]):
        block = rows[start:end]
        if len(block) < 2 or all(count_nonblank(cells) < 2 for _, cells in block):
            pending += block
            continue
        is_title = [count_nonblank(cells) < 2 for _, cells in pending]
        titles = pending[len(is_title) - [*is_title[::-1], False].index(False) :]
        if not tables:
            tables = [pending + block]
        else:
            profile, block_profile = profile or _build_profile(tables[0]), _build_profile(block)
            tables[-1] += pending[: len(pending) - len(titles)]
            is_detached = bool(titles or block_profile.title_count) or block[0][0] > tables[-1][-1][0] + 2
            if _is_preamble(tables[-1]):
                tables[-1] += titles + block
                profile = block_profile
            elif _starts_new_table(profile, block_profile, is_detached):
                tables.append(titles + block)
                profile = block_profile
            else:
                tables[-1] += titles + block
        pending = []
    return [*tables[:-1], tables[-1] + pending] if tables else [pending] if pending else []


def _starts_block(rows: list[Row], index: int) -> bool:
    """Return whether the row at `index` follows a blank row, or is a title between two tables."""
    if not index or rows[index][0] > rows[index - 1][0] + 1:
        return True
    cells = rows[index][1]
    return (
        not any(cells[1:])
        and index + 2 < len(rows)
        and min(count_nonblank(rows[index + step][1]) for step in (-1, 1)) > 1
        and bool(has_header(rows[index + 1 : index + 6]))
    )


def _is_preamble(rows: list[Row]) -> bool:
    """Return whether `rows` are a few `label: value` notes, such as the export date above a table."""
    labels = (cells[0].strip() for _, cells in rows if count_nonblank(cells) > 1)
    return len(rows) < 10 and all(label.endswith(":") or label.startswith("#") for label in labels)


def _starts_new_table(previous: _Profile, block: _Profile, is_detached: bool) -> bool:
    """Return whether `block` has a header of its own. `is_detached`: a title or several blank rows precede it."""
    names, previous_names = (list(filter(None, profile.header)) for profile in (block, previous))
    if block.has_header is False or names == previous_names or len(names) < 2:
        return False
    if any(map(_PLACEHOLDER.fullmatch, names)):
        return False
    previous_types = previous.typed_columns
    text_in_typed_column = any(
        name and previous_types.get(index) and not TYPED_VALUE.fullmatch(name)
        for index, name in enumerate(block.header)
    )
    typed_in_typed_column = any(
        previous_types.get(index) and TYPED_VALUE.fullmatch(name) for index, name in enumerate(block.header)
    )
    if typed_in_typed_column and not block.has_header:
        return False
    has_label_above_phrases = any(
        name and " " not in name and len(cells) > 1 and all(" " in cell for cell in cells)
        for name, cells in zip(block.header, block.columns, strict=False)
    )
    return bool(
        block.has_header
        or text_in_typed_column
        or set(names) & set(previous_names)
        or not set(block.used_columns) <= set(previous.used_columns)
        or (has_label_above_phrases and (is_detached or all(" " not in name for name in names)))
    )


def _split_side_by_side(rows: list[Row]) -> Iterator[tuple[int, list[Row]]]:
    """Yield the first column index and the rows of each table that a blank column separates from the next."""
    width = max(len(cells) for _, cells in rows)
    blank_columns = set(range(width))
    for _, cells in rows:
        if not (
            blank_columns := {
                index for index in blank_columns if index >= len(cells) or not cells[index].strip()
            }
        ):
            break
    runs = [
        list(run) for is_blank, run in groupby(range(width), key=blank_columns.__contains__) if not is_blank
    ]
    starts = [0]
    for previous_run, run in pairwise(runs[:_MAX_COLUMN_GROUPS]):
        if len(run) > 1 and _are_separate(
            _slice_columns(rows, starts[-1], previous_run[-1] + 1), _slice_columns(rows, run[0], run[-1] + 1)
        ):
            starts.append(run[0])
    if len(starts) == 1:
        yield 0, rows
    else:
        yield from ((start, _slice_columns(rows, start, end)) for start, end in pairwise([*starts, width]))


def _slice_columns(rows: list[Row], start: int, end: int) -> list[Row]:
    sliced = [(number, list(cells[start:end])) for number, cells in rows]
    rows = [row for row in sliced if any(map(str.strip, row[1]))]
    width = max(index for _, cells in rows for index, cell in enumerate(cells, 1) if cell.strip())
    return [(number, cells[:width]) for number, cells in rows]


def _are_separate(left_rows: list[Row], right_rows: list[Row]) -> bool:
    """Return whether two groups of columns are tables of their own, and not one table with a spacer column."""
    left, right = _build_profile(left_rows), _build_profile(right_rows)
    if len(left.used_columns) < 2 or right.has_header is False or not left.columns or not right.columns:
        return False
    left_numbers = [number for number, _ in left_rows[left.title_count :]]
    right_numbers = [number for number, _ in right_rows[right.title_count :]]
    if left_numbers[0] != right_numbers[0] or right_numbers[-1] > left_numbers[-1]:
        return True
    # Optional columns of one table have blank rows in between, or hold no names of their own.
    if right_numbers != left_numbers[: len(right_numbers)] or all(right.typed_columns.values()):
        return False
    left_types, right_types = list(left.typed_columns.values()), list(right.typed_columns.values())
    return bool(
        len(right_numbers) < len(left_numbers)
        or (left.title_count and right.title_count)
        or set(filter(None, left.header)) & set(right.header)
        # Each side has names and then amounts.
        or (left_types[-1] and not all(left_types) and not right_types[0] and right_types[-1])
    )
