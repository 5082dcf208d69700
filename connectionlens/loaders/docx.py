"""Word documents: body, notes, comments, page headers, diagrams, links, tracked deletions and properties."""

import posixpath
import re
from collections.abc import Iterator
from zipfile import ZipFile

from connectionlens.loaders import ooxml, superscripts
from connectionlens.loaders.archives import open_zip
from connectionlens.loaders.document import DocumentWriter
from connectionlens.loaders.grid import is_form, parse_span
from connectionlens.loaders.source import Source
from connectionlens.loaders.xml_parser import Element, get_local_name
from connectionlens.model.tree import Tree

_LABEL_BY_PART_TYPE = {
    "header": "header",
    "footer": "footer",
    "footnotes": "footnote",
    "endnotes": "endnote",
    "comments": "comment",
    "diagramData": "diagram",
}
_TEXT_BY_TAG = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_HYPERLINK_FIELD_CODE = re.compile(r'\s*HYPERLINK\s+"(\w+:[^"]+)"')
_SKIPPED_TAGS = {"pPr", "txbxContent", "moveFrom", "del"}


def load(source: Source, tree: Tree) -> None:
    with open_zip(source) as package:
        main_part = ooxml.find_part(package, "officeDocument") or "word/document.xml"
        relationships = sorted(ooxml.iter_relationships(package, main_part), key=lambda item: item.target)
        writer = DocumentWriter(source, tree)
        add_part(writer, package, main_part, "paragraph")
        for relationship in relationships:
            if label := _LABEL_BY_PART_TYPE.get(relationship.kind):
                add_part(writer, package, relationship.target, label)
        writer.add_properties(ooxml.read_properties(package))


def add_part(writer: DocumentWriter, package: ZipFile, part: str, label: str) -> None:
    """Add the text, links and embedded files of a WordprocessingML or DrawingML part."""
    root = ooxml.parse_part(package, part)
    # A text box is stored twice; the fallback copy is for older applications.
    for fallback in list(root.iter("{*}Fallback")):
        fallback.clear()
    _add_blocks(writer, root, label)
    for code in root.iter("{*}instrText"):
        if link := _HYPERLINK_FIELD_CODE.match(code.text or ""):
            writer.add_link(link[1])
    for author in dict.fromkeys(
        ooxml.get_attribute(comment, "author") for comment in root.iter("{*}comment")
    ):
        writer.add_text("commenter", author)
    for _, kind, target in ooxml.iter_relationships(package, part):
        if kind == "hyperlink":
            writer.add_link(target)
        elif kind in ("package", "oleObject", "aFChunk"):
            writer.add_attachment(posixpath.basename(target), ooxml.read_part(package, target))
        elif kind == "image" and target in package.NameToInfo:
            writer.add_picture(posixpath.basename(target), ooxml.read_part(package, target))
        elif kind == "chart":
            chart = ooxml.parse_part(package, target)
            texts = dict.fromkeys(element.text for element in chart.iter("{*}t", "{*}v") if element.text)
            writer.add_text("chart", "\n".join(texts))


def _add_blocks(writer: DocumentWriter, element: Element, label: str) -> None:
    for child in element:
        name = get_local_name(child)
        if name == "p":
            writer.add_text(label, _extract_text(child))
        elif name == "del":
            writer.add_text("deletion", "".join(run.text or "" for run in child.iter("{*}delText")))
        elif (
            name == "tbl" and child.find(".//{*}tbl") is None and not is_form(rows := list(_iter_rows(child)))
        ):
            writer.add_table(rows)
            writer.add_text("deletion", " ".join(run.text or "" for run in child.iter("{*}delText")))
            continue
        if name != "p" or next(child.iter("{*}txbxContent", "{*}del"), None) is not None:
            _add_blocks(writer, child, label)


def _extract_text(element: Element) -> str:
    parts = []
    is_superscript = False
    for child in element:
        name = get_local_name(child)
        if name == "t":
            parts.append(child.text or "")
        elif name == "rPr":
            is_superscript = _is_superscript(child)
        elif name not in _SKIPPED_TAGS:
            parts.append(_TEXT_BY_TAG.get(name) or _extract_text(child))
    text = "".join(parts)
    return superscripts.START + text + superscripts.END if is_superscript and text else text


def _is_superscript(properties: Element) -> bool:
    """Return whether run `properties` raise the text: by `baseline` in DrawingML, else by a child element."""
    return properties.get("baseline", "0")[:1] not in "0-" or any(
        ooxml.get_attribute(child, "val") in ("superscript", "FootnoteReference", "EndnoteReference")
        for child in properties.iterchildren("{*}vertAlign", "{*}rStyle")
    )


def _iter_rows(table: Element) -> Iterator[list[str]]:
    """Yield each row's cell texts by column. A vertically merged cell repeats in each of its rows."""
    previous_row: list[str] = []
    for row in table.iter("{*}tr"):
        cells = [""] * parse_span(ooxml.get_attribute(row.find("{*}trPr/{*}gridBefore"), "val"), default=0)
        for cell in row.iter("{*}tc"):
            text = "\n".join(filter(None, map(_extract_text, cell.iter("{*}p"))))
            merge = cell.find("{*}tcPr/{*}vMerge")
            is_merged = cell.get("vMerge") or (
                merge is not None and ooxml.get_attribute(merge, "val") != "restart"
            )
            if is_merged and len(cells) < len(previous_row):
                text = text or previous_row[len(cells)]
            width = parse_span(ooxml.get_attribute(cell.find("{*}tcPr/{*}gridSpan"), "val"))
            cells += [text, *[""] * (width - 1)]
        yield cells
        previous_row = cells
