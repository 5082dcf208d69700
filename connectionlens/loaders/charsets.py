"""Character encodings: chardet detects them, and webencodings resolves their labels."""

import codecs
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from itertools import chain

import webencodings

UTF8 = "utf-8"

_ENCODING_BY_BOM = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: UTF8,
}
#: Text in these encodings can consist of ASCII bytes without being ASCII text.
_ASCII_INCOMPATIBLE_PREFIXES = ("utf-16", "utf-32", "utf-7", "iso2022", "hz")
#: The candidates are what Windows, DOS, macOS and Unix programs write. Rarer ones only cause wrong detections.
_LATIN_ENCODINGS = ("cp850", "cp1250", "cp1252", "cp1254", "cp1257", "iso8859-2", "mac-roman")
_NON_LATIN_ENCODINGS = (
    *("cp866", "cp874", "cp932", "cp949", "cp1251", "cp1253", "cp1255", "cp1256"),
    *("iso8859-5", "iso8859-7", "koi8-r", "koi8-u", "euc-jp", "gb18030", "big5"),
)
#: Three consecutive non-ASCII characters. Text with none is in the Latin script.
_NON_LATIN_WORD = re.compile(rb"(?:[\x80-\xff][@-~]?){3}")
_SAMPLE_BYTES = 2**16
_NON_ASCII_BYTES = bytes(range(128, 256))


def get_bom_encoding(head: bytes) -> str:
    """Return the encoding that a byte-order mark at the start of `head` indicates, or ""."""
    return next((name for mark, name in _ENCODING_BY_BOM.items() if head.startswith(mark)), "")


@lru_cache(maxsize=256)
def resolve_label(label: str) -> str:
    """Return the Python codec for a charset label, as browsers interpret it, or "" if it is unknown."""
    with suppress(LookupError, ValueError):
        encoding = webencodings.lookup(label)
        name = encoding.codec_info.name if encoding and encoding.name != "replacement" else label
        b"a".decode(name, "replace")  # Raises for a codec that is not a text encoding.
        # The WHATWG GBK decoder is the GB18030 decoder.
        return codecs.lookup(name).name.replace("gbk", "gb18030")
    return ""


def is_plain_utf8(content: bytes, label: str | None) -> bool:
    """Return whether all of `content` is valid UTF-8, so that `detect_encoding` has nothing to decide."""
    try:
        content.decode()
    except UnicodeDecodeError:
        return False
    return not (label and resolve_label(label).startswith(_ASCII_INCOMPATIBLE_PREFIXES))


def detect_encoding(blocks: Iterable[bytes], override: str | None, label: str | None) -> str:
    """Return the encoding of bytes that have no byte-order mark.

    Valid UTF-8 takes precedence over `override` (the `--encoding` option, which covers a whole directory) and
    over `label` (the file's declaration, which often outlives a conversion).
    """
    declared = resolve_label(label) if label else ""
    if not override and declared.startswith(_ASCII_INCOMPATIBLE_PREFIXES):
        return declared
    if not (lines := _sample_non_ascii_lines(blocks)):
        return override or UTF8
    # A majority vote, so that one corrupt byte affects only its own line.
    if 2 * sum(map(_is_utf8, lines)) > len(lines):
        return UTF8
    if override or declared not in ("", UTF8):
        return override or declared
    import chardet

    sample = b"".join(lines)
    candidates = _LATIN_ENCODINGS + (_NON_LATIN_ENCODINGS if _NON_LATIN_WORD.search(sample) else ())
    detection = chardet.detect(sample, include_encodings=candidates, compat_names=False)
    return codecs.lookup(detection["encoding"] or "cp1252").name


def _sample_non_ascii_lines(blocks: Iterable[bytes]) -> list[bytes]:
    """Return the first lines that are not ASCII. A block boundary also ends a line, but never inside a character."""
    lines: list[bytes] = []
    sampled_bytes = 0
    remainder = b""
    for block in chain(blocks, [b"\n"]):
        if not remainder and block.isascii():
            continue
        block = remainder + block
        end = len(block.rstrip(_NON_ASCII_BYTES))
        remainder = block[end:]
        for line in block[:end].splitlines():
            if not line.isascii():
                lines.append(line + b"\n")
                sampled_bytes += len(line)
                if sampled_bytes > _SAMPLE_BYTES:
                    return lines
        if len(remainder) > _SAMPLE_BYTES:
            return [*lines, remainder]
    return lines


def _is_utf8(line: bytes) -> bool:
    """Return whether `line` is valid UTF-8. One with no line ending may end inside a character."""
    try:
        codecs.utf_8_decode(line, "strict", False)
    except UnicodeDecodeError:
        return False
    return True
