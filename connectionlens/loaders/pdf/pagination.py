"""What spans pages: running headers and footers, and sentences and tables that continue on the next page."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from connectionlens.loaders.pdf.blocks import Block, BlockKind
from connectionlens.loaders.pdf.layout import analyze_layout
from connectionlens.loaders.pdf.lines import (
    MIN_CELL_GAP,
    TextBox,
    enclose_boxes,
    group_lines,
    merge_line_boxes,
)
from connectionlens.loaders.pdf.paragraphs import SENTENCE_END, Dehyphenator

#: Running text is compared with the pages up to this distance, since odd and even pages can differ.
_MAX_PAGE_DISTANCE = 2
_MAX_MARGIN_LINES = 3
#: A detached line this close to the edge is a header or footer even if no other page repeats it.
_MARGIN_FRACTION = 0.075
_MIN_PROSE_WORDS = 6
_MAX_FOOTNOTE_BLOCKS = 4
_NUMBER = re.compile(r"\d{1,9}")
_FIRST_SENTENCE = re.compile(r".{0,600}?(?:[^\W\dA-Z]{3}|\d|\))[.!?][\"”»’)]*(?=\s|$)|.{0,600}[.!?:;]$", re.S)


@dataclass
class Page:
    number: int
    words: list[TextBox]
    #: The vertical extent of the page in the coordinates of `words`, if it is known.
    extent: tuple[float, float] | None = None
    #: Blocks from outside the text flow, such as annotations.
    extra_blocks: list[Block] = field(default_factory=list)

    @cached_property
    def lines(self) -> list[list[TextBox]]:
        """The words by line, from the top of the page to the bottom."""
        return [
            sorted(line, key=lambda word: word.left)
            for line in group_lines(sorted(self.words, key=lambda word: word.top))
        ]

    def is_in_margin(self, line: TextBox) -> bool:
        if not self.extent:
            return False
        top, bottom = self.extent
        margin = _MARGIN_FRACTION * (bottom - top)
        return (
            top <= line.top < line.bottom < top + margin or bottom - margin < line.top < line.bottom <= bottom
        )

    @cached_property
    def margin_lines(self) -> list[TextBox]:
        return [
            _merge_line(line) for line in (*self.lines[:_MAX_MARGIN_LINES], *self.lines[-_MAX_MARGIN_LINES:])
        ]


def assemble_pages(pages: Iterable[Page]) -> Iterator[tuple[int, list[Block]]]:
    """Yield the number and blocks of each page. Only a few pages are in memory at once."""
    dehyphenator = Dehyphenator()
    previous_number, previous_blocks = 0, list[Block]()
    open_columns: list[TextBox] = []
    for page, neighbors in _iter_windows(pages):
        header = _find_running_lines(page, page.lines, neighbors)
        footer = _find_running_lines(page, page.lines[len(header) :][::-1], neighbors)[::-1]
        margin_words = {word for line in (*header, *footer) for word in line}
        body_words = [word for word in page.words if word not in margin_words] if margin_words else page.words
        body, open_columns = analyze_layout(body_words, dehyphenator, open_columns)
        _complete_last_sentence(previous_blocks, body, dehyphenator)
        if previous_number:
            yield previous_number, previous_blocks
        previous_number = page.number
        previous_blocks = [
            *(Block(BlockKind.HEADER, _merge_line(line).text) for line in header),
            *body,
            *(Block(BlockKind.FOOTER, _merge_line(line).text) for line in footer),
            *page.extra_blocks,
        ]
    if previous_number:
        yield previous_number, previous_blocks


def _iter_windows(pages: Iterable[Page]) -> Iterator[tuple[Page, list[Page]]]:
    """Yield each page with the pages before and after it."""
    earlier: deque[Page] = deque(maxlen=_MAX_PAGE_DISTANCE)
    later: deque[Page] = deque()
    remaining = iter(pages)
    while True:
        while len(later) <= _MAX_PAGE_DISTANCE and (page := next(remaining, None)):
            later.append(page)
        if not later:
            return
        current = later.popleft()
        yield current, [*earlier, *later]
        earlier.append(current)


def _merge_line(words: list[TextBox]) -> TextBox:
    return enclose_boxes(words, " ".join(word.text for word in words))


def _find_running_lines(page: Page, lines: list[list[TextBox]], neighbors: list[Page]) -> list[list[TextBox]]:
    """Return the first of `lines`, which start at a page edge, that recur on `neighbors` apart from the body."""
    running_count = 0
    for count, (words, next_words) in enumerate(pairwise(lines[: _MAX_MARGIN_LINES + 1]), 1):
        line, next_line = _merge_line(words), _merge_line(next_words)
        gap = max(next_line.top - line.bottom, line.top - next_line.bottom)
        if not (neighbors and page.is_in_margin(line) and gap > 1.5 * line.height) and not any(
            _is_repetition(line, other, neighbor.number - page.number)
            for neighbor in neighbors
            for other in neighbor.margin_lines
        ):
            break
        cell_count, next_cell_count = (
            len(merge_line_boxes(row, MIN_CELL_GAP)) for row in (words, next_words)
        )
        is_table_row = min(cell_count, next_cell_count) > 1 and gap < 2 * line.height
        if gap > 0.5 * line.height and not is_table_row:
            running_count = count
    return lines[:running_count]


def _is_repetition(line: TextBox, other: TextBox, page_distance: int) -> bool:
    """Return whether two lines have the same position and text, except for a page number."""
    if not line.is_on_same_line(other) or _NUMBER.sub("0", line.text) != _NUMBER.sub("0", other.text):
        return False
    numbers = zip(_NUMBER.findall(line.text), _NUMBER.findall(other.text), strict=True)
    return all(int(other_number) - int(number) in (0, page_distance) for number, other_number in numbers)


def _complete_last_sentence(
    previous_blocks: list[Block], body: list[Block], dehyphenator: Dehyphenator
) -> None:
    """Move the rest of a sentence from the start of `body` to the paragraph that it continues."""
    if (
        not body
        or body[0].kind != BlockKind.PARAGRAPH
        or not (remainder := _FIRST_SENTENCE.match(body[0].text))
    ):
        return
    indices = [
        index
        for index, block in enumerate(previous_blocks)
        if block.kind in (BlockKind.PARAGRAPH, BlockKind.TABLE)
    ]
    # A lowercase start is certainly a continuation, even if footnotes come between.
    for index in indices[::-1][: _MAX_FOOTNOTE_BLOCKS if remainder[0][0].islower() else 1]:
        text = previous_blocks[index].text
        words = text.rpartition("\n")[2].split()
        is_prose = len(words) >= _MIN_PROSE_WORDS and 2 * sum(word[0].isupper() for word in words) < len(
            words
        )
        if is_prose and not SENTENCE_END.search(text[-6:]):
            previous_blocks[index] = Block(BlockKind.PARAGRAPH, dehyphenator.join_lines(text, remainder[0]))
            rest = body[0].text[remainder.end() :].lstrip()
            body[:1] = [Block(BlockKind.PARAGRAPH, rest)] if rest else []
            return
