"""PDF content outside the text layer: comments, form values, links and attached files."""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from connectionlens.loaders.pdf.blocks import Block, BlockKind


def iter_annotations(page: pdfium.PdfPage) -> Iterator[Block]:
    """Yield the comments, filled form fields and link targets of `page`."""
    for annotation in _iter_annotation_handles(page):
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        if kind == raw.FPDF_ANNOT_LINK:
            action = raw.FPDFLink_GetAction(raw.FPDFAnnot_GetLink(annotation))
            if target := _read_string(raw.FPDFAction_GetURIPath, page.pdf, action, encoding="utf-8"):
                yield Block(BlockKind.LINK, target)
        if text := _read_string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents"):
            yield Block(BlockKind.ANNOTATION, text)
        if kind == raw.FPDF_ANNOT_WIDGET:
            name, text = _read_form_field(page.pdf, annotation)
            if text not in ("", "Off"):
                yield Block(BlockKind.ANNOTATION, f"{name}: {text}".removeprefix(": "))


def iter_attachments(document: pdfium.PdfDocument) -> Iterator[pdfium.PdfAttachment]:
    """Yield the document-level attachments, then the file attachment annotations of each page."""
    yield from map(document.get_attachment, range(document.count_attachments()))
    for index in range(len(document)):
        try:
            page = document[index]
        except pdfium.PdfiumError:
            continue  # The page error was reported during text extraction.
        with closing(page):
            for annotation in _iter_annotation_handles(page):
                if file := raw.FPDFAnnot_GetFileAttachment(annotation):
                    yield pdfium.PdfAttachment(file, document)


def _iter_annotation_handles(page: pdfium.PdfPage) -> Iterator[Any]:
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        yield annotation
        raw.FPDFPage_CloseAnnot(annotation)


def _read_form_field(document: pdfium.PdfDocument, widget: Any) -> tuple[str, str]:
    """Return a form field's name and value. Inherited ones are available only through the form environment."""
    form = document.formenv
    if form and (text := _read_string(raw.FPDFAnnot_GetFormFieldValue, form, widget)):
        return _read_string(raw.FPDFAnnot_GetFormFieldName, form, widget), text
    return _read_string(raw.FPDFAnnot_GetStringValue, widget, b"T"), _read_string(
        raw.FPDFAnnot_GetStringValue, widget, b"V"
    )


def _read_string(function: Callable[..., int], *arguments: object, encoding: str = "utf-16-le") -> str:
    """Call a PDFium string getter twice: for the buffer size, then for the content."""
    size = function(*arguments, None, 0)
    buffer = (raw.FPDF_WCHAR * size)()
    function(*arguments, buffer, size)
    return ctypes.string_at(buffer, size).decode(encoding, "replace").strip("\0 \r\n")
