"""The loaders' reader: a file as decompressed bytes or as decoded text."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import tempfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import chain
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any

from connectionlens.loaders import charsets, limits
from connectionlens.model.errors import InputError

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

BLOCK_SIZE = 2**18
_DECOMPRESSOR_BY_SIGNATURE: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b\x08": gzip.open,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
    b"\xfd7zXZ\0": lzma.open,
}
_COMPRESSED_SUFFIX = re.compile(r"\.(?:gz|bz2|xz)$")
_LINE_END = re.compile(r"[\r\n]")
_INVALID_CHARACTERS = re.compile("[\0\ud800-\udfff]")

# Unlike "replace", this handler distinguishes an undecodable byte from a U+FFFD in the file.
_UNDECODABLE_MARKER = "\udcff"
codecs.register_error("connectionlens.mark", lambda error: (_UNDECODABLE_MARKER, error.end))


def sanitize_text(text: str) -> str:
    """Replace what PostgreSQL cannot store (NUL and lone surrogates) with U+FFFD."""
    return text if text.isascii() and "\0" not in text else _INVALID_CHARACTERS.sub("\ufffd", text)


def value(text: str | None) -> str | None:
    """Return `text` sanitized for a node, or None if it is blank."""
    if not text or text.isspace():
        return None
    if len(text) > limits.MAX_VALUE_LENGTH:
        raise limits.make_length_error(f"at {sanitize_text(text[:30])!r}")
    return sanitize_text(text)


def _remove_line_boms(lines: str) -> str:
    """Remove the byte-order marks that concatenated files leave at the start of a line."""
    return lines.removeprefix("\ufeff").replace("\n\ufeff", "\n")


def decode_binary_value(source: "Source", location: str, content: bytes) -> str:
    """Return a database's binary value as text if it is UTF-8. Otherwise report it and return ""."""
    try:
        return value(content.decode()) or ""
    except UnicodeDecodeError:
        source.report(f"{location}: binary values are left out")
        return ""


class BlockStream(io.RawIOBase):
    """A readable file object over an iterable of byte blocks."""

    def __init__(self, blocks: Iterable[bytes]) -> None:
        self._blocks = filter(None, blocks)
        self._remainder = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        target = memoryview(buffer)
        remainder = self._remainder or memoryview(next(self._blocks, b""))
        size = min(len(target), len(remainder))
        target[:size], self._remainder = remainder[:size], remainder[size:]
        return size


class Source:
    """A file or an attachment, which can be read repeatedly."""

    def __init__(
        self,
        name: str,
        content: Path | bytes,
        encoding: str | None = None,
        depth: int = 0,
        charset_label: str | None = None,
    ) -> None:
        self.name = name
        self.content = content
        #: The value of `--encoding`.
        self.encoding = encoding
        #: The number of enclosing archives and messages.
        self.depth = depth
        #: The encodings other than UTF-8 with which this file and the files in it were decoded.
        self.used_encodings: set[str] = set()
        #: The charset label that the enclosing message declares.
        self._charset_label = charset_label
        self.suffix = PurePath(_COMPRESSED_SUFFIX.sub("", name.lower())).suffix
        self._warnings: dict[str, None] = {}
        self._unlisted_warning_count = 0
        self._warning_prefix = ""
        self._bytes_read = 0

    def create_child(self, name: str, content: bytes, charset_label: str | None = None) -> "Source":
        """Return the source of a file embedded in this one."""
        child = Source(name, content, self.encoding, self.depth + 1, charset_label)
        child.used_encodings = self.used_encodings
        return child

    def decode_part(self, content: bytes, charset_label: str | None, warning_prefix: str = "") -> str:
        """Decode a part of this file that has an encoding of its own, such as the body of a message."""
        if charsets.is_plain_utf8(content, charset_label):
            return sanitize_text(content.decode().lstrip("\ufeff"))
        part = self.create_child("", content, charset_label)
        text = "".join(part.texts())
        self.report_child_warnings(part, warning_prefix)
        return text

    def report_child_warnings(self, child: "Source", prefix: str) -> None:
        for warning in child.warnings:
            self.report(prefix + warning)

    def report(self, warning: str) -> None:
        """Record a warning about a part that could not be read. The source's status becomes `partial`."""
        if len(self._warnings) < limits.MAX_LISTED_WARNINGS:
            self._warnings[sanitize_text(self._warning_prefix + warning)] = None
        else:
            self._unlisted_warning_count += 1

    @contextmanager
    def prefix_warnings(self, prefix: str) -> Iterator[None]:
        """Start the warnings that are reported in this context with `prefix`, such as a message number."""
        self._warning_prefix = prefix
        try:
            yield
        finally:
            self._warning_prefix = ""

    def clear_warnings(self) -> None:
        self._warnings, self._unlisted_warning_count = {}, 0

    @property
    def warnings(self) -> list[str]:
        return [
            *self._warnings,
            *([f"and {self._unlisted_warning_count:,} more"] if self._unlisted_warning_count else []),
        ]

    @property
    def size(self) -> int:
        """The stored size in bytes, before decompression."""
        return len(self.content) if isinstance(self.content, bytes) else self.content.stat().st_size

    def get_progress(self) -> float:
        """Return the fraction of the file that the current pass has read."""
        return self._bytes_read / max(self._bytes_read, self.size, 1)

    @cached_property
    def head(self) -> bytes:
        """The first block; the entire content of a small file."""
        return next(self._read_blocks(), b"")

    @property
    def fits_one_block(self) -> bool:
        return len(self.head) < BLOCK_SIZE

    def blocks(self) -> Iterator[bytes]:
        """Yield the decompressed bytes in blocks."""
        return iter([self.head]) if self.fits_one_block else self._read_blocks()

    def read_bytes(self) -> bytes:
        """Return all the decompressed bytes."""
        return b"".join(self.blocks())

    @contextmanager
    def open_path(self) -> Iterator[Path]:
        """Yield an absolute path to the decompressed bytes, in a temporary file if necessary."""
        if self.path:
            yield self.path.absolute()
            return
        with tempfile.NamedTemporaryFile() as file:
            file.writelines(self.blocks())
            file.flush()
            yield Path(file.name)

    def open_seekable(self) -> io.BufferedReader | io.BytesIO:
        """Open the decompressed bytes as a seekable file."""
        return self.path.open("rb") if self.path else io.BytesIO(self.read_bytes())

    @cached_property
    def path(self) -> Path | None:
        """The path of the file, or None if the content is in memory or compressed."""
        if isinstance(self.content, bytes):
            return None
        with self.content.open("rb") as file:
            return None if file.read(16).startswith(tuple(_DECOMPRESSOR_BY_SIGNATURE)) else self.content

    def _read_blocks(self) -> Iterator[bytes]:
        try:
            with (
                io.BytesIO(self.content)
                if isinstance(self.content, bytes)
                else self.content.open("rb") as raw
            ):
                start = raw.read(16)
                raw.seek(0)
                decompress = next(
                    (f for magic, f in _DECOMPRESSOR_BY_SIGNATURE.items() if start.startswith(magic)), None
                )
                file = decompress(raw) if decompress else raw
                while block := file.read(BLOCK_SIZE):
                    limits.check_expansion(raw.tell(), file.tell())
                    self._bytes_read = raw.tell()
                    yield block
        except (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile) as error:
            raise InputError(f"compressed data is corrupt or truncated: {error}") from error
        except OSError as error:
            raise InputError(f"cannot read file: {error.strerror or error}") from error

    def texts(self, charset_label: str | None = None) -> Iterator[str]:
        """Yield the sanitized text in blocks. `charset_label` is the encoding that the file declares."""
        encoding = charsets.get_bom_encoding(self.head) or charsets.detect_encoding(
            self.blocks(), self.encoding, charset_label or self._charset_label
        )
        try:
            b"a".decode(encoding, "ignore")
        except (LookupError, UnicodeError) as error:
            raise InputError(f"unknown encoding {encoding!r}; pass a valid one with --encoding") from error
        self.used_encodings |= {codecs.lookup(encoding).name} - {charsets.UTF8}
        blocks = codecs.iterdecode(self.blocks(), encoding, "connectionlens.mark")
        line_count = 0
        try:
            for text in chain([next(blocks, "").lstrip("\ufeff")], blocks):
                if (offset := text.find(_UNDECODABLE_MARKER)) >= 0:
                    line_number = line_count + text.count("\n", 0, offset) + 1
                    self.report(
                        f"line {line_number}: not valid {encoding}; pass the right one with --encoding"
                    )
                line_count += text.count("\n")
                yield text.replace(_UNDECODABLE_MARKER, "\ufffd").replace("\0", "\ufffd")
        except UnicodeError as error:
            raise InputError(f"not valid {encoding} ({error}); pass the right one with --encoding") from error

    def iter_line_blocks(self) -> Iterator[str]:
        """Yield the text in blocks that end at a line boundary."""
        pending: list[str] = []
        line_length = 0
        for text in self.texts():
            # A final \r may be the first half of \r\n.
            end = (text.rfind("\n") + 1) or (text.rfind("\r", 0, -1) + 1)
            line_end = _LINE_END.search(text)
            if line_length + (line_end.start() if line_end else len(text)) > limits.MAX_VALUE_LENGTH:
                raise limits.make_length_error(f"at {next(filter(None, pending), text)[:30]!r}")
            if end:
                yield _remove_line_boms("".join([*pending, text[:end]]))
                pending, line_length = [], 0
            pending.append(text[end:])
            line_length += len(text) - end
        yield _remove_line_boms("".join(pending))

    def lines(self) -> Iterator[str]:
        """Yield the lines with their original line endings."""
        return chain.from_iterable(io.StringIO(text, newline="") for text in self.iter_line_blocks())
