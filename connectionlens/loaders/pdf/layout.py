"""Layout analysis: group a page's words into paragraphs and tables, by gaps and drawing order."""

import math
import re
from collections import Counter
from functools import reduce
from itertools import groupby
from statistics import median
from typing import TypeAlias

from connectionlens.loaders.pdf.blocks import Block, BlockKind
from connectionlens.loaders.pdf.lines import MIN_CELL_GAP, TextBox, merge_line_boxes
from connectionlens.loaders.pdf.paragraphs import Dehyphenator, group_paragraphs

#: The lines of a cell, and the cells of a row. A line of prose is a row of one cell.
Cell: TypeAlias = list[TextBox]
Row: TypeAlias = list[Cell]

_MAX_CELL_LINES = 8
_PAGE_NOTE = re.compile(r"^\D{0,8}\d+(?:\D{1,5}\d+)?\W*$|(?i:\b(?:continu|cont.d|suite|fortsetzung))")
# A list marker or form label, which is not a data column.
_LIST_LABEL = re.compile(r"\W{1,2}|[\[(]?\w{1,3}[.)\]°]|.*:")


def analyze_layout(
    words: list[TextBox], dehyphenator: Dehyphenator, open_columns: list[TextBox]
) -> tuple[list[Block], list[TextBox]]:
    """Return the paragraphs and tables of a page in reading order, and the columns of a table that ends it.

    `open_columns` are the columns of the table that ends the previous page, if any.
    """
    dehyphenator.add_words(word.text for word in words)
    blocks: list[Block] = []
    prose: list[TextBox] = []
    last_columns: list[TextBox] = []

    def flush_prose() -> None:
        paragraphs = group_paragraphs(merge_line_boxes(prose, math.inf), dehyphenator)
        blocks.extend(Block(BlockKind.PARAGRAPH, text) for text in paragraphs)
        prose.clear()

    for run in _group_row_runs(_group_rows(merge_line_boxes(words, MIN_CELL_GAP))):
        is_continuation = not blocks and _is_margin_text(prose) and _fits_columns(run, open_columns)
        columns = open_columns if is_continuation else _detect_columns(run)
        boxes = [box for row in run for cell in row for box in cell]
        if not columns:
            prose += boxes
        elif _is_prose(run, columns):
            # Two columns of text that were drawn line by line across the page.
            prose += sorted(boxes, key=lambda box: _find_column_index(box, columns))
        else:
            flush_prose()
            blocks.append(
                Block(BlockKind.TABLE, "", _build_table(run, columns, dehyphenator), is_continuation)
            )
            last_columns = columns
    last_columns = last_columns if _is_margin_text(prose) else []
    flush_prose()
    return blocks, last_columns


def _is_margin_text(lines: list[TextBox]) -> bool:
    """Return whether `lines` are at most a page number or a "continued" note."""
    return len(lines) <= 1 and all(_PAGE_NOTE.search(line.text) for line in lines)


def _fits_columns(run: list[Row], columns: list[TextBox]) -> bool:
    """Return whether each cell of `run` lies in exactly one of `columns`, and some row fills most of them."""
    return 2 * max(map(len, run)) > max(len(columns), 2) and all(
        sum(cell[0].compute_overlap(column) > 0 for column in columns) == 1 for row in run for cell in row
    )


def _group_rows(boxes: list[TextBox]) -> list[Row]:
    rows: list[Row] = []
    for box in boxes:
        row = rows[-1] if rows else None
        if row and len(row) > 1 and _is_next_line(row[-1][-1], box) and box.left > row[-2][0].right:
            row[-1].append(box)
        elif row and len(row) > 1 and _is_next_cell(row[-1], box, row):
            row.append([box])
        elif first := _find_first_cell(rows, box):
            rows[-len(first) :] = [[first, [box]]]
        else:
            rows.append([[box]])
    return rows


def _is_next_line(previous: TextBox, box: TextBox) -> bool:
    return (
        box.compute_overlap(previous) > 0
        and -0.5 * previous.height < box.top - previous.bottom < 0.6 * previous.height
    )


def _is_next_cell(cell: Cell, box: TextBox, row: Row) -> bool:
    """Return whether `box` starts the cell to the right of `cell`."""
    is_aligned = any(box.is_on_same_line(line) for other in row for line in other)
    return is_aligned and box.left > max(line.right for line in cell)


def _find_first_cell(rows: list[Row], box: TextBox) -> Cell:
    """Return the last lines of `rows` as a cell, if `box` starts a second cell beside them."""
    cell: Cell = []
    for row in reversed(rows[-_MAX_CELL_LINES:]):
        line = row[0][0]
        if len(row) > 1 or line.right >= box.left or (cell and not _is_next_line(line, cell[0])):
            break
        cell.insert(0, line)
        if line.is_on_same_line(box):
            return cell
    return []


def _group_row_runs(rows: list[Row]) -> list[list[Row]]:
    """Group adjacent multi-cell rows, with the single cells between them. Any other line is its own group."""
    runs: list[list[Row]] = []
    start = end = 0
    for index, row in enumerate(rows):
        if len(row) == 1:
            continue
        between = [other[0][0] for other in rows[end:index]]
        if not (start < end and len(between) <= 2 and _is_next_row(rows[end - 1], between, row)):
            runs += [rows[start:end], *([other] for other in rows[end:index])]
            start = index
        end = index + 1
    return [run for run in (*runs, rows[start:end], *([other] for other in rows[end:])) if run]


def _is_next_row(previous: Row, between: list[TextBox], row: Row) -> bool:
    bottom = max(cell[-1].bottom for cell in previous)
    first = row[0][0]
    is_close = -first.height < first.top - bottom < (2.5 + 2 * len(between)) * first.height
    return is_close and not any(sum(box.compute_overlap(cell[0]) > 0 for cell in row) > 1 for box in between)


def _detect_columns(run: list[Row]) -> list[TextBox]:
    """Return the column extents of `run`, or [] if it is not a table."""
    widths = Counter(len(row) for row in run if len(row) > 1)
    full_rows = [
        row for row in run if widths[len(row)] > 1 and len(row) == max(w for w in widths if widths[w] > 1)
    ]
    columns: list[TextBox] = []
    for box in sorted((box for row in full_rows for cell in row for box in cell), key=lambda box: box.left):
        if columns and box.left < columns[-1].right:
            columns[-1] = columns[-1]._replace(right=max(box.right, columns[-1].right))
        else:
            columns.append(box)
    if len(columns) < 2 or len(columns) < len(full_rows[0]) - 1 or len(columns) + widths.total() < 5:
        return []
    labels = sum(bool(_LIST_LABEL.fullmatch(row[0][0].text)) for row in full_rows)
    return [] if len(columns) == 2 and labels * 2 > len(full_rows) else columns


def _is_prose(run: list[Row], columns: list[TextBox]) -> bool:
    """Return whether every column has long lines, many of which start mid-sentence."""
    boxes = sorted((_find_column_index(cell[0], columns), cell[0].text) for row in run for cell in row)
    texts = [[text for _, text in group] for _, group in groupby(boxes, key=lambda pair: pair[0])]
    return all(
        median(len(text.split()) for text in column) >= 4
        and sum(t[0].islower() for t in column) * 3 >= len(column)
        for column in texts
    )


def _find_column_index(box: TextBox, columns: list[TextBox]) -> int:
    return max(range(len(columns)), key=lambda index: box.compute_overlap(columns[index]))


def _build_table(run: list[Row], columns: list[TextBox], dehyphenator: Dehyphenator) -> list[list[str]]:
    grid: list[list[str]] = []
    previous = None
    for row in run:
        cells: dict[int, str] = {}
        for cell in row:
            index = _find_column_index(cell[0], columns)
            cells[index] = reduce(dehyphenator.join_lines, (box.text for box in cell), cells.get(index, ""))
        # In a table drawn line by line, a wrapped cell appears as a short row directly below its row.
        first = row[0][0]
        is_tight = previous is not None and first.top - previous < 0.15 * first.height
        if not (is_tight and len(cells) * 2 <= len(columns) and (0 not in cells or first.text[0].islower())):
            grid.append([""] * len(columns))
        for index, text in cells.items():
            grid[-1][index] = dehyphenator.join_lines(grid[-1][index], text)
        previous = max(cell[-1].bottom for cell in row)
    return grid
