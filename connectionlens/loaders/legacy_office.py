"""Binary Word and PowerPoint files (doc, ppt), from the document model of office-oxide."""

import base64
from collections.abc import Iterator
from typing import Any, Literal

import office_oxide

from connectionlens.loaders import ole, superscripts
from connectionlens.loaders.document import DocumentWriter
from connectionlens.loaders.grid import SpannedCell, expand_spans
from connectionlens.loaders.library_errors import translate_errors
from connectionlens.loaders.source import Source
from connectionlens.model.errors import InputError
from connectionlens.model.tree import Tree

#: An element of the library's document model.
_Element = dict[str, Any]

_PROPERTY_NAMES = {
    "title": "title",
    "subject": "subject",
    "author": "creator",
    "last_modified_by": "lastModifiedBy",
    "description": "description",
    "company": "company",
}
#: The record header of an ExOleObjAtom in [MS-PPT].
_EMBEDDED_OBJECT_RECORD = b"\x01\x00\xc3\x0f\x18\x00\x00\x00"
_NOTE_TYPES = ("footnote", "endnote", "comment")


def load_doc(source: Source, tree: Tree) -> None:
    model = _parse_document(source, "doc")
    writer = DocumentWriter(source, tree)
    _add_element(writer, model["sections"], "paragraph")
    _add_file_parts(writer, source, model)


def load_ppt(source: Source, tree: Tree) -> None:
    model = _parse_document(source, "ppt")
    with ole.open_compound_file(source) as container:
        if _EMBEDDED_OBJECT_RECORD in container.openstream("PowerPoint Document").read():
            source.report("embedded OLE objects are not read; save the file as pptx")
    for slide_number, slide in enumerate(model["sections"], 1):
        _add_element(DocumentWriter.for_slide(source, tree, slide_number), slide, "paragraph")
    _add_file_parts(DocumentWriter.for_properties(source, tree), source, model)


def _parse_document(source: Source, format_name: Literal["doc", "ppt"]) -> _Element:
    with translate_errors(f"{format_name} file", office_oxide.OfficeOxideError, ValueError):
        model = office_oxide.Document.from_bytes(source.read_bytes(), format_name).to_ir()
    for warning in model["metadata"].get("warnings") or ():
        if "were flattened" not in warning:  # Nested tables lose their layout, and no text.
            source.report(warning)
    return model


def _add_file_parts(writer: DocumentWriter, source: Source, model: _Element) -> None:
    """Add the properties and the embedded objects."""
    metadata = model["metadata"]
    # The library takes the first heading for the title of a file that has none.
    if any(section.get("title") == metadata.get("title") for section in model["sections"]):
        metadata["title"] = None
    properties = {name: metadata.get(key) for key, name in _PROPERTY_NAMES.items()}
    writer.add_properties(properties | {"keywords": ", ".join(metadata.get("keywords") or ())})
    for name, content in ole.iter_embedded_files(source):
        writer.add_attachment(name, content)


def _add_element(writer: DocumentWriter, element: object, label: str) -> None:
    if isinstance(element, list):
        for item in element:
            _add_element(writer, item, label)
    if not isinstance(element, dict):
        return
    element_type = element.get("type")
    if element_type in ("paragraph", "heading", "code_block"):
        writer.add_text(label, _extract_text(element))
    elif element_type == "table":
        rows = (map(_build_spanned_cell, row["cells"]) for row in element["rows"])
        writer.add_table(list(expand_spans(rows)), label)
    elif element_type != "image":
        label = (
            next((name for name in (element.get("marker"), element_type) if name in _NOTE_TYPES), None)
            or label
        )
        for key, child in element.items():
            part_label = next((name for name in ("header", "footer", "note") if name in key), label)
            if key == "speaker_notes" and isinstance(child, str):
                writer.add_text(part_label, child)
            else:
                _add_element(writer, child, part_label)
        return
    _add_links_and_pictures(writer, element)


def _iter_descendants(element: object) -> Iterator[_Element]:
    if isinstance(element, dict):
        yield element
        element = list(element.values())
    for child in element if isinstance(element, list) else ():
        if isinstance(child, dict | list):
            yield from _iter_descendants(child)


def _extract_text(element: _Element) -> str:
    parts = []
    for run in _iter_descendants(element):
        text = "\n" if run.get("type") == "line_break" else run.get("text", "")
        is_superscript = run.get("vertical_align") == "superscript"
        parts.append(superscripts.START + text + superscripts.END if is_superscript else text)
    return "".join(parts)


def _build_spanned_cell(cell: _Element) -> SpannedCell:
    paragraphs = (item for item in _iter_descendants(cell) if item.get("type") in ("paragraph", "heading"))
    text = "\n".join(filter(None, map(_extract_text, paragraphs)))
    return SpannedCell(text, cell.get("row_span", 1), cell.get("col_span", 1))


def _add_links_and_pictures(writer: DocumentWriter, element: _Element) -> None:
    descendants = list(_iter_descendants(element))
    for url in dict.fromkeys(run["hyperlink"] for run in descendants if run.get("hyperlink")):
        writer.add_link(url)
    for image in descendants:
        if image.get("type") == "image":
            data = image.get("data") or b""
            writer.add_picture(
                f"image.{image.get('format')}",
                base64.b64decode(data) if isinstance(data, str) else bytes(data),
            )


def load_embedded_object(source: Source, tree: Tree) -> None:
    """Load a compound file that only wraps another file, as the embedded objects of a docx file do."""
    if not (files := list(ole.iter_embedded_files(source))):
        raise InputError("unsupported kind of OLE file; convert it to PDF")
    writer = DocumentWriter(source, tree)
    for name, content in files:
        writer.add_attachment(name, content)
