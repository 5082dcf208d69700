"""Convert a plain text or HTML body to numbered lines, in which `>` marks quoted text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from connectionlens.loaders import html
from connectionlens.loaders.mail.message import Body
from connectionlens.loaders.mail.quotes import Line
from connectionlens.loaders.xml_parser import Element

#: Stands for an HTML block that has a table or links, and no text of its own.
OBJECT_PLACEHOLDER = "\ufffc"

_SIGNATURE_SEPARATOR = "-- "
_LINE_END = re.compile(r"\r\n?|\n")


@dataclass
class BodyLines:
    lines: list[Line] = field(default_factory=list)
    #: What the line numbers count in the original: lines of plain text, or paragraphs of HTML.
    unit: str = "line"
    #: By number: the data table, and the link targets, of an HTML paragraph.
    tables: dict[int, Element] = field(default_factory=dict)
    links: dict[int, list[str]] = field(default_factory=dict)
    pictures: list[bytes] = field(default_factory=list)


def split_lines(body: Body) -> BodyLines:
    if body.is_html:
        return _split_html(body.text)
    lines = list(map(Line._make, enumerate(_LINE_END.split(body.text), 1)))
    return BodyLines(list(_unwrap_flowed(lines, body.deletes_flowed_space)) if body.is_flowed else lines)


def _unwrap_flowed(lines: list[Line], deletes_space: bool) -> Iterator[Line]:
    """Join the lines of `format=flowed` text (RFC 3676): a trailing space continues a line at equal quote depth."""
    pieces: list[str] = []
    first_number, prefix = 0, ""
    for number, text in lines:
        marks = text[: len(text) - len(text.lstrip(">"))]
        text = text[len(marks) :].removeprefix(" ")
        if pieces and marks != prefix:
            yield _build_line(first_number, prefix, pieces)
        if not pieces:
            first_number, prefix = number, marks
        is_continued = text.endswith(" ") and text != _SIGNATURE_SEPARATOR
        pieces.append(text[:-1] if is_continued and deletes_space else text)
        if not is_continued:
            yield _build_line(first_number, prefix, pieces)
    if pieces:
        yield _build_line(first_number, prefix, pieces)


def _build_line(number: int, quote_marks: str, pieces: list[str]) -> Line:
    """Return one line made of `pieces`, which is emptied."""
    text = "".join(pieces)
    pieces.clear()
    return Line(number, f"{quote_marks} {text}" if quote_marks else text)


def _split_html(markup: str) -> BodyLines:
    page = html.parse_page(markup)
    result = BodyLines(unit="paragraph", pictures=list(html.iter_embedded_pictures(page)))
    for number, block in enumerate(html.iter_blocks(page), 1):
        if block.table is not None:
            result.tables[number] = block.table
        if block.links:
            result.links[number] = block.links
        prefix = "> " * block.quote_depth
        result.lines += [
            Line(number, prefix + line) for line in (block.text or OBJECT_PLACEHOLDER).split("\n")
        ]
        result.lines.append(Line(number, ""))
    return result
