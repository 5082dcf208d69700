"""Text boxes on a page, and their merging into lines."""

from collections.abc import Iterable
from typing import NamedTuple

#: A gap wider than this many line heights may separate two cells.
MIN_CELL_GAP = 0.75


class TextBox(NamedTuple):
    """Text with its bounding box. `top` is less than `bottom`."""

    text: str
    left: float
    top: float
    right: float
    bottom: float

    @property
    def height(self) -> float:
        return self.bottom - self.top

    def is_on_same_line(self, other: "TextBox") -> bool:
        if self.top == other.top < self.bottom == other.bottom:  # Consecutive words in one font.
            return True
        vertical_overlap = min(self.bottom, other.bottom) - max(self.top, other.top)
        return vertical_overlap > 0.4 * min(self.height, other.height)

    def compute_overlap(self, other: "TextBox") -> float:
        """Return the horizontal overlap with `other`; negative if there is a gap."""
        return min(self.right, other.right) - max(self.left, other.left)

    def merge(self, other: "TextBox") -> "TextBox":
        """Return the union box, with the height of the longer text so that superscripts do not affect it."""
        longer = self if len(self.text) >= len(other.text) else other
        is_adjacent = other.left - self.right < 0.05 * longer.height and not other.text[0].isalnum()
        text = f"{self.text}{'' if is_adjacent else ' '}{other.text}"
        return TextBox(
            text, min(self.left, other.left), longer.top, max(self.right, other.right), longer.bottom
        )


def merge_line_boxes(boxes: Iterable[TextBox], max_gap: float) -> list[TextBox]:
    """Merge each box into the previous one if it follows on the same line within `max_gap` line heights."""
    merged: list[TextBox] = []
    for box in boxes:
        last = merged[-1] if merged else None
        if last and box.is_on_same_line(last) and last.left <= box.left <= last.right + max_gap * last.height:
            merged[-1] = last.merge(box)
        else:
            merged.append(box)
    return merged


def group_lines(boxes: Iterable[TextBox]) -> list[list[TextBox]]:
    """Group consecutive `boxes` that are on the same line."""
    lines: list[list[TextBox]] = []
    for box in boxes:
        if not lines or not box.is_on_same_line(lines[-1][-1]):
            lines.append([])
        lines[-1].append(box)
    return lines


def enclose_boxes(boxes: list[TextBox], text: str) -> TextBox:
    """Return the bounding box of `boxes`, with `text`."""
    _, lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return TextBox(text, min(lefts), min(tops), max(rights), max(bottoms))


def rotate_upright(box: TextBox, quarter_turns: int) -> TextBox:
    """Return `box` in the coordinates of text that is rotated clockwise by `quarter_turns`."""
    text, left, top, right, bottom = box
    match quarter_turns % 4:
        case 1:
            return TextBox(text, top, -right, bottom, -left)
        case 2:
            return TextBox(text, -right, -bottom, -left, -top)
        case 3:
            return TextBox(text, -bottom, left, -top, right)
    return box
