"""Renders a page of a PDF or a scan to PNG, so that the browser never parses the document.

Rendering runs in a subprocess, because PDFium is not thread-safe and a malformed file can crash or hang
it.
"""

import io
import subprocess
import sys
from typing import TYPE_CHECKING

from connectionlens.model.errors import InputError

if TYPE_CHECKING:
    from PIL.Image import Image

_MAX_SIDE_PIXELS = 1600
_RENDER_TIMEOUT_SECONDS = 30


def render_page_png(content: bytes, page_number: int, attachment: str = "", suffix: str = "") -> bytes:
    """Render page `page_number` (1-based) of the file `content`, or of the file at the location `attachment` in it.

    `suffix` is that of the file name, and helps to detect the format of a container.
    """
    command = [sys.executable, "-P", "-m", __name__, str(page_number), attachment, suffix]
    try:
        return subprocess.run(
            command, input=content, capture_output=True, timeout=_RENDER_TIMEOUT_SECONDS, check=True
        ).stdout
    except subprocess.SubprocessError as error:
        raise InputError(f"Cannot render page {page_number} of this file.") from error


def _render_page(content: bytes, page_index: int) -> "Image":
    import pypdfium2
    from PIL import Image, ImageOps

    if b"%PDF" in content[:1024]:
        page = pypdfium2.PdfDocument(content)[page_index]
        return page.render(scale=_MAX_SIDE_PIXELS / max(page.get_size())).to_pil()  # type: ignore[no-any-return]
    image = Image.open(io.BytesIO(content), formats=["PNG", "JPEG", "TIFF", "GIF", "WEBP"])
    image.seek(page_index)
    return ImageOps.contain(
        ImageOps.exif_transpose(image).convert("RGBA"), (_MAX_SIDE_PIXELS, _MAX_SIDE_PIXELS)
    )


def main() -> None:
    content, (page_number, attachment, suffix) = sys.stdin.buffer.read(), sys.argv[1:]
    if attachment:
        from connectionlens.loaders.attachment_lookup import read_attachment
        from connectionlens.loaders.source import Source

        content = read_attachment(Source(f"container{suffix}", content), attachment)
    _render_page(content, int(page_number) - 1).save(sys.stdout.buffer, "PNG", compress_level=1)


if __name__ == "__main__":
    main()
