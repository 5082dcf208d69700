"""OLE compound files, the container of doc, xls, ppt and msg files and of encrypted Office Open XML."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from connectionlens.loaders.library_errors import PASSWORD_ERROR, translate_errors
from connectionlens.loaders.source import Source
from connectionlens.model.errors import InputError

OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"

_FORMAT_BY_STREAM = {
    "WordDocument": "doc",
    "PowerPoint Document": "ppt",
    "Workbook": "spreadsheet",
    "Book": "spreadsheet",
    "__properties_version1.0": "msg",
}
#: The streams in which an embedded object stores a complete file.
_FILE_STREAMS = ("package", "contents")
_NATIVE_STREAM = "\x01ole10native"


@contextmanager
def open_compound_file(source: Source) -> Iterator[Any]:
    """Open `source` as an `olefile.OleFileIO` that raises on truncated streams."""
    import olefile

    with (
        translate_errors("OLE file", OSError, ValueError, IndexError, OverflowError, struct.error),
        source.open_seekable() as file,
        olefile.OleFileIO(file) as container,
    ):
        if any(container.nb_sect <= sector <= olefile.MAXREGSECT for sector in container.fat):
            raise OSError("the allocation table refers to sectors past the end of the file")
        yield container


def detect_format(source: Source) -> str:
    """Return the format name of a compound file, from the names of its top-level streams."""
    with open_compound_file(source) as container:
        if container.exists("EncryptedPackage") or container.exists("EncryptedSummary"):
            raise InputError(PASSWORD_ERROR)
        return next((name for stream, name in _FORMAT_BY_STREAM.items() if container.exists(stream)), "ole")


def iter_embedded_files(source: Source) -> Iterator[tuple[str, bytes]]:
    """Yield the name and content of each file embedded in a compound file. Report other embedded documents."""
    with open_compound_file(source) as container:
        for path in container.listdir():
            if path[-1].lower() in _FILE_STREAMS:
                yield "/".join(path), container.openstream(path).read()
            elif path[-1].lower() == _NATIVE_STREAM:
                yield _parse_native_stream(container.openstream(path).read())
            elif len(path) > 1 and path[-1] in _FORMAT_BY_STREAM:
                source.report(
                    f"embedded {_FORMAT_BY_STREAM[path[-1]]} object is not read; save it as a separate file"
                )


def _parse_native_stream(stream: bytes) -> tuple[str, bytes]:
    """Return the file in an Object Packager stream: label, source path, temporary path, size and content."""
    label, _, remainder = stream[6:].split(b"\0", 2)
    (path_length,) = struct.unpack_from("<I", remainder, 4)
    (size,) = struct.unpack_from("<I", remainder, 8 + path_length)
    return label.decode("cp1252", "replace"), remainder[12 + path_length :][:size]
