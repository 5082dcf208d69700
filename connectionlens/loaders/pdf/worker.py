"""The subprocess that parses PDFs and images.

It reads requests from standard input, and answers each with lines of JSON and then an empty line.
"""

import base64
import io
import json
import logging
import math
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import pypdfium2 as pdfium

from connectionlens.loaders.library_errors import translate_errors
from connectionlens.loaders.pdf import annotations, bidi, ocr, pictures, text_layer
from connectionlens.loaders.pdf.blocks import Block, BlockKind
from connectionlens.loaders.pdf.client import RequestKind
from connectionlens.loaders.pdf.lines import TextBox, merge_line_boxes
from connectionlens.loaders.pdf.pagination import Page, assemble_pages
from connectionlens.loaders.pdf.paragraphs import Dehyphenator, group_paragraphs
from connectionlens.model.errors import InputError

_PROPERTY_NAMES = ("Title", "Author", "Subject", "Keywords")
_IMAGE_FORMATS = ["PNG", "JPEG", "TIFF", "GIF", "WEBP", "BMP"]
#: A page is a scan with a stamp or legend if pictures that the text layer does not cover exceed this fraction.
_MIN_SCAN_AREA = 0.5


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Exits without a traceback.
    logging.disable()  # pypdfium2 logs a warning for every form that also has an XFA version.
    handlers = {
        RequestKind.PDF: _send_pdf,
        RequestKind.IMAGE: _send_image,
        RequestKind.PICTURE: _send_picture,
    }
    for line in sys.stdin.buffer:
        request = json.loads(line)
        try:
            handlers[request["kind"]](request["path"] or sys.stdin.buffer.read(request["size"]))
        except InputError as error:
            _send_reply(error=str(error))
        print(flush=True)


def _send_reply(**reply: object) -> None:
    print(json.dumps(reply), flush=True)


def _send_pages(pages: Iterator[Page]) -> None:
    for page_number, blocks in assemble_pages(pages):
        _send_reply(page=page_number, blocks=blocks)


def _finish_page(page: Page, warnings: list[str]) -> Page:
    """Send the warnings of `page`, and a progress reply that restarts the page timeout."""
    for warning in warnings:
        _send_reply(warning=f"page {page.number}: {warning}")
    _send_reply(extracted=page.number)
    page.words = bidi.order_words(page.words)
    return page


def _send_pdf(content: str | bytes) -> None:
    with (
        translate_errors("PDF", pdfium.PdfiumError, UnicodeError),
        closing(pdfium.PdfDocument(content)) as document,
    ):
        if document.get_formtype() == pdfium.raw.FORMTYPE_XFA_FULL:
            _send_reply(warning="dynamic XFA form content is not read; print it to a plain PDF")
        else:
            document.init_forms()
        _send_pages(_finish_page(*_extract_page(document, index)) for index in range(len(document)))
        if properties := {name: text for name in _PROPERTY_NAMES if (text := _get_property(document, name))}:
            _send_reply(properties=properties)
        for attachment in annotations.iter_attachments(document):
            name = attachment.get_name()
            try:
                _send_reply(file=name, content=base64.b64encode(attachment.get_data()).decode())
            except pdfium.PdfiumError:
                _send_reply(warning=f"attachment {name}: empty, corrupt or not embedded in the file")


def _get_property(document: pdfium.PdfDocument, name: str) -> str:
    try:
        return str(document.get_metadata_value(name)).strip()
    except UnicodeError:
        return ""


def _extract_page(document: pdfium.PdfDocument, index: int) -> tuple[Page, list[str]]:
    """Return the content of the page at `index`, and warnings about what could not be read."""
    try:
        with closing(document[index]) as pdf_page:
            words = text_layer.extract_words(pdf_page)
            page = Page(
                index + 1, words, extra_blocks=list(dict.fromkeys(annotations.iter_annotations(pdf_page)))
            )
            if not words:
                if not next(pdf_page.get_objects(), None):
                    return page, ["page is blank"]
                page.words, warnings = ocr.recognize_image(pictures.render_page(pdf_page), is_picture=False)
                return page, warnings
            _, page_bottom, _, page_top = pdf_page.get_bbox()
            page.extent = -page_top, -page_bottom
            if not (region := pictures.find_unread_region(pdf_page, words)):
                return page, []
            left, bottom, right, top = region
            is_scan = (right - left) * (top - bottom) > _MIN_SCAN_AREA * math.prod(pdf_page.get_size())
            result = ocr.recognize_image(pictures.render_page(pdf_page, region), is_picture=True)
            if is_scan and result.words:
                page.words, page.extent = result.words, None
                page.extra_blocks += [Block(BlockKind.ANNOTATION, text) for text in _group_texts(words)]
            else:
                page.extra_blocks += [Block(BlockKind.PICTURE, text) for text in _group_texts(result.words)]
            return page, [f"picture: {warning}" for warning in result.warnings]
    except pdfium.PdfiumError as error:
        return Page(index + 1, []), [f"page is corrupt: {error}"]


def _group_texts(words: list[TextBox]) -> list[str]:
    return list(group_paragraphs(merge_line_boxes(bidi.order_words(words), math.inf), Dehyphenator()))


def _send_image(content: str | bytes) -> None:
    results = (ocr.recognize_image(frame, is_picture=False) for frame in _iter_frames(content))
    _send_pages(
        _finish_page(Page(number, words), warnings) for number, (words, warnings) in enumerate(results, 1)
    )


def _send_picture(content: str | bytes) -> None:
    for frame in _iter_frames(content):
        if pictures.can_contain_text(*frame.size):
            words, warnings = ocr.recognize_image(frame, is_picture=True)
            for warning in warnings:
                _send_reply(warning=warning)
            _send_reply(texts=_group_texts(words))


def _iter_frames(content: str | bytes) -> Iterator[Any]:
    """Yield the pages of an image file, upright and on a white background."""
    from PIL import Image, ImageOps, ImageSequence, UnidentifiedImageError

    with translate_errors("image", OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        try:
            image = Image.open(
                content if isinstance(content, str) else io.BytesIO(content), formats=_IMAGE_FORMATS
            )
        except UnidentifiedImageError as error:
            raise InputError(
                "not a PNG, JPEG, TIFF, GIF, WebP or BMP image, so its text is not read"
            ) from error
        with image:
            # The frames of a TIFF are pages; those of the other formats are an animation.
            for frame in ImageSequence.Iterator(image) if image.format == "TIFF" else [image]:
                upright = ImageOps.exif_transpose(frame).convert("RGBA")
                yield Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright)


if __name__ == "__main__":
    try:
        main()
    except BrokenPipeError:
        os._exit(0)  # The load has ended. A normal exit would flush standard output, and fail again.
