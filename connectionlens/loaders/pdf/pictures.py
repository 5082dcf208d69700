"""Select and render the pictures of a PDF page that may contain text."""

from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from connectionlens.loaders.pdf.lines import TextBox

#: left, bottom, right, top in page coordinates.
Bounds = tuple[float, float, float, float]

_DOTS_PER_INCH = 300
_MAX_PIXELS = 40_000_000
#: A smaller picture is an icon. The longer side of one line of text exceeds these.
_MIN_LONG_SIDE_PIXELS, _MIN_SHORT_SIDE_PIXELS = 150, 16
_MIN_LONG_SIDE_POINTS = 60
#: A picture with text-layer words in at least half of its horizontal bands is a background, or already OCRed.
_BAND_COUNT = 10


def can_contain_text(width: int, height: int) -> bool:
    """Return whether a picture of this size in pixels is large enough for OCR."""
    return max(width, height) >= _MIN_LONG_SIDE_PIXELS and min(width, height) >= _MIN_SHORT_SIDE_PIXELS


def find_unread_region(page: pdfium.PdfPage, words: list[TextBox]) -> Bounds | None:
    """Return the bounds of the pictures whose content the text layer `words` does not cover, if any."""
    regions = []
    for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]):
        left, bottom, right, top = bounds = _get_page_bounds(image)
        if (
            not can_contain_text(*image.get_px_size())
            or max(right - left, top - bottom) < _MIN_LONG_SIDE_POINTS
        ):
            continue
        bands = {
            int(_BAND_COUNT * (-word.top - bottom) / (top - bottom))
            for word in words
            if left <= word.left < right and bottom < -word.top <= top
        }
        if 2 * len(bands) < _BAND_COUNT:
            regions.append(bounds)
    if not regions or _has_invisible_text(page):
        return None
    lefts, bottoms, rights, tops = zip(*regions, strict=True)
    return min(lefts), min(bottoms), max(rights), max(tops)


def render_page(page: pdfium.PdfPage, region: Bounds | None = None) -> Any:
    """Return a grayscale Pillow image of `page`, or of `region` without the text layer. This modifies `page`."""
    if region:
        for text in page.get_objects([raw.FPDF_PAGEOBJ_TEXT]):
            raw.FPDFTextObj_SetTextRenderMode(text, raw.FPDF_TEXTRENDERMODE_INVISIBLE)
        left, bottom, right, top = region
        page_left, page_bottom, page_right, page_top = page.get_bbox()
        left, bottom, right, top = (
            max(left, page_left),
            max(bottom, page_bottom),
            min(right, page_right),
            min(top, page_top),
        )
        if left < right and bottom < top:
            page.set_cropbox(left, bottom, right, top)
            page.set_rotation(page.get_rotation())  # Makes PDFium recompute the page size from the crop box.
    width, height = page.get_size()
    scale = min(_DOTS_PER_INCH / 72, (_MAX_PIXELS / max(width * height, 1)) ** 0.5)
    return page.render(
        scale=scale, grayscale=True, draw_annots=not region, may_draw_forms=not region
    ).to_pil()


def _get_page_bounds(image: pdfium.PdfObject) -> Bounds:
    """Return the bounds of `image` on the page. PDFium gives them relative to the enclosing form object."""
    bounds: Bounds = image.get_bounds()
    while image := image.container:
        bounds = image.get_matrix().on_rect(*bounds)
    return bounds


def _has_invisible_text(page: pdfium.PdfPage) -> bool:
    """Return whether `page` has the invisible text layer that OCR software adds to a scan."""
    modes = map(raw.FPDFTextObj_GetTextRenderMode, page.get_objects([raw.FPDF_PAGEOBJ_TEXT]))
    return raw.FPDF_TEXTRENDERMODE_INVISIBLE in modes
