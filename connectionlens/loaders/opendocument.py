"""OpenDocument text, presentations and drawings (odt, odp, odg)."""

import posixpath
from collections.abc import Iterator
from zipfile import ZipFile

from connectionlens.loaders import ooxml, superscripts
from connectionlens.loaders.archives import open_zip
from connectionlens.loaders.document import DocumentWriter
from connectionlens.loaders.grid import SpannedCell, expand_spans, parse_span
from connectionlens.loaders.source import Source
from connectionlens.loaders.xml_parser import Element, get_local_name
from connectionlens.model.tree import Tree

_LABEL_BY_TAG = {
    "annotation": "comment",
    "note-body": "footnote",
    "notes": "note",
    "deletion": "deletion",
    "header": "header",
    "header-first": "header",
    "footer": "footer",
    "footer-first": "footer",
}
_TEXT_BY_TAG = {"s": " ", "tab": "\t", "line-break": "\n", "page-number": " "}
#: Elements that occur inside a paragraph and contain paragraphs of their own.
_NESTED_TAGS = {"annotation", "note", "frame", "custom-shape", "g", "rect", "ellipse"}
_PROPERTY_BY_TAG = {
    "title": "title",
    "subject": "subject",
    "initial-creator": "creator",
    "creator": "lastModifiedBy",
    "keyword": "keywords",
    "description": "description",
}


def load(source: Source, tree: Tree) -> None:
    with open_zip(source) as package:
        content = ooxml.parse_part(package, "content.xml")
        reader = _ContentReader(package, content)
        if slides := content.findall("{*}body/*/{*}page"):
            for slide_number, slide in enumerate(slides, 1):
                reader.add_blocks(DocumentWriter.for_slide(source, tree, slide_number), slide, "paragraph")
            writer = DocumentWriter.for_properties(source, tree)
        else:
            writer = DocumentWriter(source, tree)
            reader.add_blocks(writer, content.findall("{*}body"), "paragraph")
            if "styles.xml" in package.NameToInfo:
                reader.add_blocks(
                    writer, ooxml.parse_part(package, "styles.xml").findall("{*}master-styles"), "header"
                )
        if "meta.xml" in package.NameToInfo:
            entries = ooxml.parse_part(package, "meta.xml").iterfind("{*}meta/*")
            writer.add_properties(
                {
                    name: entry.text
                    for entry in entries
                    if (name := _PROPERTY_BY_TAG.get(get_local_name(entry)))
                }
            )


class _ContentReader:
    def __init__(self, package: ZipFile, content: Element) -> None:
        self._package = package
        self._superscript_styles = {
            ooxml.get_attribute(properties.getparent(), "name")
            for properties in content.iter("{*}text-properties")
            if ooxml.get_attribute(properties, "text-position").startswith(("super", *"123456789"))
        }

    def add_blocks(self, writer: DocumentWriter, elements: Element, label: str) -> None:
        for element in elements:
            name = get_local_name(element)
            if name in ("p", "h"):
                writer.add_text(label, self._extract_text(element))
                self._add_nested(writer, element, label)
            elif name == "table" and element.find(".//{*}table") is None:
                writer.add_table(list(expand_spans(self._iter_rows(element))), label)
                self._add_nested(writer, element, label)
            elif name == "creator":
                writer.add_text("commenter", element.text)
            elif name in ("image", "object", "object-ole"):
                self._add_embedded(writer, element)
            else:
                self.add_blocks(writer, element, _LABEL_BY_TAG.get(name, label))

    def _add_nested(self, writer: DocumentWriter, element: Element, label: str) -> None:
        """Add the links, notes, comments and frames inside a paragraph or table."""
        for child in element:
            if (name := get_local_name(child)) in _NESTED_TAGS:
                self.add_blocks(writer, [child], label)
                continue
            if name == "a":
                writer.add_link(ooxml.get_attribute(child, "href"))
            self._add_nested(writer, child, label)

    def _add_embedded(self, writer: DocumentWriter, element: Element) -> None:
        part = posixpath.normpath(ooxml.get_attribute(element, "href"))
        if (object_part := f"{part}/content.xml") in self._package.NameToInfo:
            self.add_blocks(writer, ooxml.parse_part(self._package, object_part).findall("{*}body"), "object")
        elif part in self._package.NameToInfo and not part.startswith("ObjectReplacements"):
            add_file = writer.add_picture if get_local_name(element) == "image" else writer.add_attachment
            add_file(posixpath.basename(part), ooxml.read_part(self._package, part))

    def _extract_text(self, element: Element) -> str:
        parts = [element.text or ""]
        for child in element:
            if (name := get_local_name(child)) not in _NESTED_TAGS:
                text = _TEXT_BY_TAG.get(name) or self._extract_text(child)
                is_superscript = ooxml.get_attribute(child, "style-name") in self._superscript_styles
                parts.append(superscripts.START + text + superscripts.END if is_superscript else text)
            parts.append(child.tail or "")
        return "".join(parts)

    def _iter_rows(self, table: Element) -> Iterator[list[SpannedCell]]:
        for row in table.iter("{*}table-row"):
            cells: list[SpannedCell] = []
            for cell in row.iterchildren("{*}table-cell"):
                row_span, column_span, repeat_count = (
                    parse_span(ooxml.get_attribute(cell, f"number-{name}"))
                    for name in ("rows-spanned", "columns-spanned", "columns-repeated")
                )
                cells += [
                    SpannedCell("\n".join(self._iter_paragraphs(cell)), row_span, column_span)
                ] * repeat_count
            yield cells

    def _iter_paragraphs(self, element: Element) -> Iterator[str]:
        for child in element:
            if (name := get_local_name(child)) in ("p", "h"):
                yield self._extract_text(child)
            elif name not in _NESTED_TAGS:
                yield from self._iter_paragraphs(child)
