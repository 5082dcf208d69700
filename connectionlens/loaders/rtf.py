"""Rich Text Format, through striprtf."""

import re
from collections.abc import Iterator
from itertools import groupby

from striprtf.striprtf import rtf_to_text

from connectionlens.loaders import superscripts
from connectionlens.loaders.document import DocumentWriter
from connectionlens.loaders.library_errors import translate_errors
from connectionlens.loaders.source import Source
from connectionlens.model.tree import Tree

# striprtf returns plain text. These control characters carry the structure through it.
_CELL_END, _ROW_END, _LINE_BREAK, _PART_START = "\x1f", "\x1e", "\x1d", "\x1c"
_MARKER_BY_CONTROL_WORD = {"cell": _CELL_END, "row": _ROW_END, "line": _LINE_BREAK}
_CONTROL_WORD = re.compile(r"\\\\|\\(cell|row|line)(?![a-z]) ?")
_SUPERSCRIPT = re.compile(r"\\super(?![a-z])((?:\\[a-z]+-?\d* ?|\s)*+)([^\\{}]+)")
#: The groups that striprtf discards although they have content, by control word.
_LABEL_BY_DESTINATION = {
    "header": "header",
    "footer": "footer",
    "footnote": "footnote",
    "annotation": "comment",
    "atnauthor": "commenter",
    "author": "creator",
    "operator": "lastModifiedBy",
    "title": "title",
    "pict": "picture",
    "objdata": "object",
}
_DESTINATION = re.compile(rf"\{{\s*(?:\\\*\s*)?\\({'|'.join(_LABEL_BY_DESTINATION)})[lrf]?(?![a-z]) ?")
_BRACE = re.compile(r"\\.|[{}]", re.S)
# An isolated replacement character is a bullet in a symbol font.
_CORRUPT_WORD = re.compile(r"\w\ufffd|\ufffd[\w\ufffd]")
_PICTURE_TYPE = re.compile(r"\\(png|jpeg)blip")
_PICTURE_DATA = re.compile(r"[\s}]([0-9a-fA-F][0-9a-fA-F\s]{100,})")


def convert_to_text(markup: str) -> str:
    """Return the text of an RTF document whose bytes were decoded as Latin-1."""
    # Raw 8-bit bytes are in the code page of the current font, like escaped ones.
    markup = re.sub(r"[\x80-\xff]", lambda match: f"\\'{ord(match[0]):x}", markup)
    with translate_errors("RTF file", LookupError, ValueError):
        return str(rtf_to_text(markup, errors="replace"))


def load(source: Source, tree: Tree) -> None:
    markup = source.read_bytes().decode("latin-1")
    markup = markup[markup.find("{") :]
    if (end := _find_group_end(markup, 1)) is None:
        source.report("RTF file is truncated: its outermost group is not closed")
    markup = _CONTROL_WORD.sub(lambda match: _MARKER_BY_CONTROL_WORD.get(match[1], match[0]), markup[:end])
    markup = _SUPERSCRIPT.sub(rf"\\super\1{superscripts.START}\2{superscripts.END}", markup)
    groups = list(_iter_destinations(markup))
    text_groups = [(label, group) for label, group in groups if label not in ("picture", "object")]
    # The groups are appended to the document's group, so that they share its code page and font table.
    body, *texts = convert_to_text(
        markup + "".join(f"{_PART_START}{{{group}}}" for _, group in text_groups) + "}"
    ).split(_PART_START)
    writer = DocumentWriter(source, tree)
    _add_text(writer, body, "paragraph")
    for label, text in dict.fromkeys(zip((label for label, _ in text_groups), texts, strict=False)):
        _add_text(writer, text, label)
    if _CORRUPT_WORD.search(body):
        source.report("some text is not valid in the code page that the file declares")
    if any(label == "object" for label, _ in groups):
        source.report("embedded OLE object is not read; save the file as docx")
    _add_pictures(source, writer, [group for label, group in groups if label == "picture"])


def _add_pictures(source: Source, writer: DocumentWriter, groups: list[str]) -> None:
    raster_count = 0
    for group in groups:
        if image_type := _PICTURE_TYPE.search(group):
            raster_count += 1
            digits = "".join(max(_PICTURE_DATA.findall(group), key=len, default="").split())
            writer.add_picture(f"image.{image_type[1]}", bytes.fromhex(digits[: len(digits) // 2 * 2]))
    # Word follows each PNG or JPEG picture with a WMF copy for older applications.
    if len(groups) > 2 * raster_count:
        source.report("text in WMF and EMF pictures is not read")


def _find_group_end(markup: str, start: int) -> int | None:
    """Return the offset of the brace that closes the group which is open at `start`."""
    depth = 1
    for token in _BRACE.finditer(markup, start):
        depth += (token[0] == "{") - (token[0] == "}")
        if not depth:
            return token.start()
    return None


def _iter_destinations(markup: str) -> Iterator[tuple[str, str]]:
    """Yield the label and content of each outermost group in `_LABEL_BY_DESTINATION`."""
    offset: int | None = 0
    while offset is not None and (match := _DESTINATION.search(markup, offset)):
        offset = _find_group_end(markup, match.end())
        yield _LABEL_BY_DESTINATION[match[1]], markup[match.end() : offset]


def _add_text(writer: DocumentWriter, text: str, label: str) -> None:
    """Add paragraphs, and a table for each sequence of rows."""
    blocks: list[str | list[str]] = []
    for segment in text.replace("\r", "").split(_ROW_END):
        first_cell, *cells = segment.split(_CELL_END)
        *paragraphs, first_cell = first_cell.split("\n")
        blocks += paragraphs
        blocks.append(
            [cell.replace(_LINE_BREAK, "\n").strip() for cell in (first_cell, *cells[:-1])]
            if cells
            else first_cell
        )
        blocks += cells[-1].split("\n") if cells and cells[-1].strip() else []
    for is_table, group in groupby(blocks, key=lambda block: isinstance(block, list)):
        if is_table:
            writer.add_table(list(group), label)
        else:
            for paragraph in group:
                writer.add_text(label, str(paragraph).replace(_LINE_BREAK, "\n"))
