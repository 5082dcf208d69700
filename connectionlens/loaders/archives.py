"""Archives (zip, tar, 7z, rar), and the document formats that are zip files."""

import ctypes
import io
import lzma
import os
import tarfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import PurePosixPath
from typing import IO, Any, NamedTuple

from connectionlens.loaders import limits, programs
from connectionlens.loaders.library_errors import PASSWORD_ERROR, translate_errors
from connectionlens.loaders.source import BLOCK_SIZE, BlockStream, Source, sanitize_text
from connectionlens.model.errors import InputError

ZIP_SIGNATURE = b"PK\x03\x04"
_EMPTY_ZIP_SIGNATURE = b"PK\x05\x06"
_CORRUPTION_ERRORS = (
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    NotImplementedError,
    OSError,
    ValueError,
)
_FORMAT_BY_MAIN_PART = {
    "word/document.xml": "docx",
    "word/document2.xml": "docx",
    "xl/workbook.xml": "spreadsheet",
    "xl/workbook.bin": "spreadsheet",
    "ppt/presentation.xml": "pptx",
    "META-INF/container.xml": "epub",
}
_FORMAT_BY_OPENDOCUMENT_TYPE = {
    b"spreadsheet": "spreadsheet",
    b"text": "odt",
    b"presentation": "odp",
    b"graphics": "odp",
}
_LIBARCHIVE_SIGNATURES = (b"7z\xbc\xaf\x27\x1c", b"Rar!\x1a\x07")
_LINK_ERROR = "member is a symbolic link or a device and is not followed"
_IGNORED_NAMES = {".ds_store", "thumbs.db", "desktop.ini", "__macosx", ".git", ".hg", ".svn", ".localized"}


class ArchiveMember(NamedTuple):
    """A file in an archive. Consume `blocks` before advancing to the next member."""

    name: str
    blocks: Iterator[bytes]


class ExpansionBudget:
    """Limits the total expanded size of an archive and the archives nested in it."""

    def __init__(self, compressed_bytes: int) -> None:
        self._compressed_bytes, self._expanded_bytes = compressed_bytes, 0

    def add_expanded_bytes(self, size: int) -> None:
        self._expanded_bytes += size
        limits.check_expansion(self._compressed_bytes, self._expanded_bytes)


def is_ignored_name(name: str) -> bool:
    """Return whether `name` is a metadata file or directory of an operating system, editor or version control."""
    return name.lower() in _IGNORED_NAMES or name.startswith(("~$", "._", ".~lock."))


def translate_archive_errors() -> AbstractContextManager[None]:
    return translate_errors("archive", *_CORRUPTION_ERRORS)


@contextmanager
def open_zip(source: Source) -> Iterator[zipfile.ZipFile]:
    """Open a zip file after checking its declared size against the expansion limit."""
    with source.open_seekable() as file:
        with translate_archive_errors():
            archive = zipfile.ZipFile(file)
        limits.check_expansion(source.size, sum(info.file_size for info in archive.infolist()))
        yield archive


def detect_office_format(source: Source) -> str:
    """Return the format name of a zip-based document."""
    with open_zip(source) as archive, translate_archive_errors():
        names = archive.NameToInfo
        if any(info.flag_bits & 1 for info in archive.infolist()):
            raise InputError(PASSWORD_ERROR)
        if "mimetype" in names and b"opendocument." in (media_type := archive.read("mimetype")):
            if "META-INF/manifest.xml" in names and b"encryption-data" in archive.read(
                "META-INF/manifest.xml"
            ):
                raise InputError(PASSWORD_ERROR)
            document_type = media_type.strip().rpartition(b".")[2].partition(b"-")[0]
            if format_name := _FORMAT_BY_OPENDOCUMENT_TYPE.get(document_type):
                return format_name
    for part, format_name in _FORMAT_BY_MAIN_PART.items():
        if part in names:
            return format_name
    raise InputError("unsupported kind of office document; save it as PDF, docx or xlsx")


def is_archive(source: Source) -> bool:
    if not source.head.startswith((ZIP_SIGNATURE, _EMPTY_ZIP_SIGNATURE)):
        return source.head.startswith(_LIBARCHIVE_SIGNATURES) or source.head[257:262] == b"ustar"
    with open_zip(source) as archive:
        names = archive.NameToInfo
    is_package = "mimetype" in names and any(
        part in names for part in ("content.xml", "encrypted-package", "META-INF/container.xml")
    )
    return not is_package and "[Content_Types].xml" not in names


def iter_members(source: Source, budget: ExpansionBudget) -> Iterator[ArchiveMember]:
    """Yield the members of an archive, except ignored names. An unreadable one raises when its blocks are read."""
    if source.depth >= limits.MAX_CONTAINER_DEPTH:
        raise InputError(
            f"archives are nested more than {limits.MAX_CONTAINER_DEPTH} deep, which is the limit"
        )
    if source.head.startswith(_LIBARCHIVE_SIGNATURES):
        entries = _iter_libarchive_entries(source)
    else:
        entries = _iter_zip_entries(source) if source.head.startswith(b"PK") else _iter_tar_entries(source)
    path_counts = Counter[str]()
    for name, size, blocks in entries:
        budget.add_expanded_bytes(size)
        parts = [part for part in PurePosixPath(sanitize_text(name).replace("\\", "/")).parts if part != "/"]
        if not any(map(is_ignored_name, parts)):
            # The name is for display only, and must not collide with a path inside or outside the archive.
            path = "/".join("_.._" if part == ".." else part for part in parts)
            path_counts[path] += 1
            duplicate_suffix = f" ({path_counts[path]})" if path_counts[path] > 1 else ""
            yield ArchiveMember(f"{source.name}/{path}{duplicate_suffix}", blocks)


class _Entry(NamedTuple):
    name: str
    #: The declared size after decompression.
    size: int
    blocks: Iterator[bytes]


def _read_blocks(file: IO[bytes] | None) -> Iterator[bytes]:
    if file is None:
        raise InputError(_LINK_ERROR)
    with translate_archive_errors():
        yield from iter(partial(file.read, BLOCK_SIZE), b"")


def _iter_zip_entries(source: Source) -> Iterator[_Entry]:
    def read_member(info: zipfile.ZipInfo) -> Iterator[bytes]:
        if info.flag_bits & 1:
            raise InputError(PASSWORD_ERROR)
        with translate_archive_errors():
            yield from _read_blocks(None if info.external_attr >> 28 == 0o12 else archive.open(info))

    with open_zip(source) as archive:
        for info in sorted(archive.infolist(), key=lambda info: info.filename):
            if info.filename and not info.is_dir():
                yield _Entry(_decode_zip_name(info), info.file_size, read_member(info))


def _iter_libarchive_entries(source: Source) -> Iterator[_Entry]:
    """Yield the entries of a 7z or rar archive."""
    try:
        import libarchive
    except (OSError, AttributeError, TypeError) as error:
        hint = programs.format_install_hint("libarchive13", "libarchive")
        raise InputError(f"libarchive is not installed; {hint}") from error

    def read_member(entry: Any) -> Iterator[bytes]:
        if not entry.isreg:
            raise InputError(_LINK_ERROR)
        # The binding does not wrap this function, and libarchive returns encrypted rar data without an error.
        if libarchive.ffi.libarchive.archive_entry_is_encrypted(ctypes.c_void_p(entry._entry_p)):
            raise InputError(PASSWORD_ERROR)
        remaining_bytes = entry.size or 0
        with translate_errors("archive", libarchive.ArchiveError):
            for block in entry.get_blocks(BLOCK_SIZE):
                if (remaining_bytes := remaining_bytes - len(block)) < 0:
                    raise InputError("archive is corrupt: a member is larger than its declared size")
                yield block

    with (
        source.open_path() as path,
        translate_errors("archive", libarchive.ArchiveError),
        libarchive.file_reader(str(path)) as archive,
    ):
        for entry in archive:
            if not entry.isdir:
                yield _Entry(os.fsdecode(entry.pathname or ""), entry.size or 0, read_member(entry))


def _decode_zip_name(info: zipfile.ZipInfo) -> str:
    """Decode a member's name. macOS and Linux write UTF-8 without setting the UTF-8 flag."""
    try:
        return info.filename if info.flag_bits & 0x800 else info.filename.encode("cp437").decode()
    except UnicodeError:
        return info.filename


def _iter_tar_entries(source: Source) -> Iterator[_Entry]:
    with (
        translate_archive_errors(),
        tarfile.open(fileobj=io.BufferedReader(BlockStream(source.blocks())), mode="r|") as archive,
    ):
        for info in archive:
            if not info.isdir():
                yield _Entry(
                    info.name, info.size, _read_blocks(archive.extractfile(info) if info.isfile() else None)
                )
        # tarfile treats a corrupt or missing header as the end of the archive; a real end is a zero block.
        if archive.fileobj and not archive.fileobj.read(tarfile.BLOCKSIZE).startswith(
            bytes(tarfile.BLOCKSIZE)
        ):
            raise tarfile.ReadError("end-of-archive marker is missing")
