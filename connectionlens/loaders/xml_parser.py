"""Incremental XML parsing with lxml. External DTDs and entities are never opened."""

import re
from collections import Counter
from collections.abc import Iterator
from html.entities import html5
from typing import Any, TypeAlias

from lxml import etree

from connectionlens.loaders import limits
from connectionlens.loaders.source import BLOCK_SIZE, Source
from connectionlens.model.errors import InputError
from connectionlens.model.tree import NO_POSITION

# The lxml stubs type every text as `str | bytes`, and lack the pull parser.
Element: TypeAlias = Any

# A declaration that is legible as ASCII is not in UTF-16, whatever it says.
_DECLARED_ENCODING = re.compile(
    rb"""\s*<\?xml[^>]*encoding\s*=\s*["'](?i:(?!utf-?(?:16|32)|unicode))([\w.:-]+)"""
)
_DECLARATION = re.compile(r"\s*<\?xml\s[^>]*>")
_ROOT_TAG = re.compile(
    r"<!--.*?-->|<!ENTITY(?:\"[^\"]*\"|'[^']*'|[^>])*>|<(?:[\w.-]+:)?([^\W\d][\w.-]*)[\s/>]", re.S
)
_CONTROL_BYTES = bytes(set(range(32)) - set(b"\t\n\r"))
_CONTROL_PATTERN = re.compile(b"[%s]" % _CONTROL_BYTES)
_INVALID_REFERENCE = re.compile(
    rb"&#(?:x0*(?:[0-8BCEF]|1[0-9A-F]|D[89A-F][0-9A-F]{2})|0*(?:[0-8]|1[124-9]|2\d|3[01]|5[567]\d{3}));", re.I
)
_NAMED_REFERENCE = re.compile(rb"&(\w+;)")
_HTML_ENTITY_DECLARATIONS = {
    name.encode(): '<!ENTITY {} "{}">'.format(
        name[:-1], "".join(f"&#38;#{ord(character)};" for character in text)
    )
    for name, text in html5.items()
    if name.endswith(";") and name[:-1] not in ("amp", "lt", "gt", "quot", "apos")
}


class _OfflineDtdResolver(etree.Resolver):
    """Resolves every external DTD to declarations of the HTML named characters."""

    def __init__(self, source: Source) -> None:
        self._head, self._is_complete = source.head, source.fits_one_block

    def resolve(self, url: str, public_id: str, context: object = None) -> Any:
        names = _HTML_ENTITY_DECLARATIONS.keys()
        # Parsing all the declarations would take longer than parsing a small file.
        used = (
            names & _NAMED_REFERENCE.findall(self._head.replace(b"\0", b"")) if self._is_complete else names
        )
        return self.resolve_string(
            " " + "".join(map(_HTML_ENTITY_DECLARATIONS.__getitem__, used)), context, base_url=None
        )


def iter_utf8_blocks(source: Source) -> Iterator[bytes]:
    """Yield the document as UTF-8 without its declaration, with U+FFFD for characters that XML forbids."""
    declared = _DECLARED_ENCODING.match(source.head)
    remainder = b""
    for block_index, text in enumerate(source.texts(declared[1].decode() if declared else None)):
        if not block_index and (declaration := _DECLARATION.match(text)):
            text = "\n" * declaration[0].count("\n") + text[declaration.end() :]
        block = remainder + text.encode()
        end = block.rfind(b"&", -12)
        block, remainder = (block[:end], block[end:]) if end >= 0 else (block, b"")
        yield _replace_invalid_characters(block)
    if remainder:
        yield _replace_invalid_characters(remainder)


def _replace_invalid_characters(block: bytes) -> bytes:
    if len(block.translate(None, _CONTROL_BYTES)) < len(block):
        block = _CONTROL_PATTERN.sub("\ufffd".encode(), block)
    return _INVALID_REFERENCE.sub(_replace_invalid_reference, block)


def _replace_invalid_reference(match: re.Match[bytes]) -> bytes:
    digits = match[0][2:-1].lower()
    is_valid = digits.isdigit() and int(digits) > 31 and not 0xD800 <= int(digits) <= 0xDFFF
    return match[0] if is_valid else "\ufffd".encode()


def get_local_name(element: Element) -> str:
    return str(element.tag.rpartition("}")[2])


def enumerate_children(element: Element) -> Iterator[tuple[Element, int]]:
    """Yield each child with its XPath position."""
    totals, counts = Counter(child.tag for child in element), Counter[str]()
    for child in element:
        counts[child.tag] += 1
        yield child, counts[child.tag] if totals[child.tag] > 1 else NO_POSITION


def _find_root_name(text: str) -> str | None:
    """Return the local name of the first element in `text`."""
    return next((match[1] for match in _ROOT_TAG.finditer(text) if match[1]), None)


def exceeds_max_depth(root: Element | None) -> bool:
    """Return whether the last element below `root`, where a failed parser stopped, exceeds `MAX_DEPTH`."""
    return root is not None and bool(root.xpath("." + "/*[last()]" * limits.MAX_DEPTH))


def _make_syntax_error(line: int, column: int, cause: str) -> InputError:
    return InputError(f"line {line}, column {column}: not well-formed XML: {cause}")


def _check_entities(parser: Any) -> None:
    """Raise on an undeclared entity. lxml checks only its last log entry, so a later warning would hide it."""
    for error in parser.feed_error_log.filter_types([etree.ErrorTypes.WAR_UNDECLARED_ENTITY]):
        raise _make_syntax_error(error.line, error.column, error.message)


def parse_incrementally(source: Source) -> Iterator[tuple[Element, bool]]:
    """Yield (root, is_complete) after each block. The caller may delete children of the root."""
    parser: Any = None
    root = None
    text_length = 0
    try:
        for block in iter_utf8_blocks(source):
            if parser is None:
                name = _find_root_name(block[:BLOCK_SIZE].decode(errors="ignore"))
                parser = etree.XMLPullParser(
                    events=["start"],
                    # An event costs as much as the parsing of its element, and only the root's is needed.
                    tag=f"{{*}}{name}" if name else None,
                    encoding="utf-8",
                    remove_comments=True,
                    remove_pis=True,
                    resolve_entities="internal",  # type: ignore[arg-type]
                    load_dtd=True,
                    no_network=True,
                    huge_tree=True,
                    collect_ids=False,
                )
                parser.resolvers.add(_OfflineDtdResolver(source))
            text_length = 0 if b"<" in block else text_length + len(block)
            if text_length > limits.MAX_VALUE_LENGTH:
                raise limits.make_length_error("in an element")
            parser.feed(block)
            _check_entities(parser)
            for _, element in parser.read_events():
                root = element.getroottree().getroot() if root is None else root
            if root is not None:
                yield root, False
        root = parser.close()
        _check_entities(parser)
        yield root, True
    except etree.XMLSyntaxError as error:
        if exceeds_max_depth(next((element for _, element in parser.read_events()), root)):
            raise limits.make_depth_error(f"line {error.position[0]}") from error
        raise _make_syntax_error(
            *error.position, re.sub(r", line \d+, column \d+$", "", error.msg)
        ) from error
