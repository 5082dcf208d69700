"""vCard 2.1, 3.0 and 4.0. Each card is a record, and each property a field."""

import io
import quopri
import re
from collections import Counter
from collections.abc import Iterator

from vobject.base import ParseError, getLogicalLines, parseLine

from connectionlens.loaders.source import Source, value
from connectionlens.model.errors import InputError
from connectionlens.model.tree import NO_POSITION, ROOT, Field, Kind, Tree

_CARD_FIELD = Field("vcard", "card", Kind.DOCUMENT, "card ", "%s", record=True)
#: Properties that describe the file format, or that hold media or keys and no text.
_SKIPPED_PROPERTIES = {
    "VERSION",
    "PRODID",
    "PHOTO",
    "LOGO",
    "SOUND",
    "KEY",
    "X-MS-CARDPICTURE",
    "X-MS-OL-DESIGN",
}
_COMPONENT = re.compile(r"(?:\\.|[^;\\])+", re.S)
_ESCAPE = re.compile(r"\\([nN,;:\\\"])")


def load(source: Source, tree: Tree) -> None:
    card_number = 0
    for card_number, properties in enumerate(_iter_cards(source), 1):
        card = tree.add(ROOT, tree.field(_CARD_FIELD), None, card_number)
        fields = list(_iter_fields(properties))
        totals, counts = Counter(name for name, _ in fields), Counter[str]()
        for name, text in fields:
            counts[name] += 1
            field = tree.field(Field(f"vcard/{name}", name, Kind.ATTRIBUTE, f", {name}", " %s"))
            tree.add(card, field, text, counts[name] if totals[name] > 1 else NO_POSITION)
        tree.checkpoint()
    if not card_number:
        raise InputError("file contains no vCard")


def _iter_cards(source: Source) -> Iterator[list[tuple[str, str]]]:
    """Yield the (name, decoded value) pairs of each card."""
    properties: list[tuple[str, str]] = []
    is_open = False
    text = "".join(source.texts())
    for line, line_number in getLogicalLines(io.StringIO(text, newline=None), allowQP=True):
        try:
            name, parameters, content, _ = parseLine(line.lstrip("\ufeff"), line_number)
        except ParseError:
            # vCard 2.1 does not require the continuation lines of base64 data to be indented.
            if not re.fullmatch(r"[A-Za-z0-9+/=]+", line):
                source.report(f"line {line_number}: not a vCard property")
            continue
        if (name := name.upper()) in ("BEGIN", "END"):
            is_open = name == "BEGIN"
            if properties:
                yield properties
            properties = []
        elif name not in _SKIPPED_PROPERTIES:
            options = {key.upper(): "".join(values) for key, *values in parameters}
            if "QUOTED-PRINTABLE" in (*options, options.get("ENCODING", "").upper()):
                decoded = quopri.decodestring(content.encode())
                content = source.decode_part(decoded, options.get("CHARSET"), f"line {line_number}, {name}: ")
            properties.append((name, content))
    if is_open:
        source.report("file is truncated: its last card has no END line")
    if properties:
        yield properties


def _iter_fields(properties: list[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """Yield (field name, text) pairs. Structured values are formatted, and `N` replaces a missing `FN`."""
    has_full_name = any(name == "FN" and content.strip() for name, content in properties)
    for name, content in properties:
        if name == "N" and not has_full_name:
            family, given, additional, *_ = (*content.split(";"), "", "")
            name, content = "FN", " ".join(filter(None, (given, additional, family)))
        elif name == "ORG" and (components := _COMPONENT.findall(content)):
            content = components[0]
            if units := value(_unescape_value(", ".join(components[1:]))):
                yield "ORG-UNIT", units
        elif name in ("N", "ADR"):
            content = ", ".join(_COMPONENT.findall(content))
        if text := value(_unescape_value(content)):
            yield name, text


def _unescape_value(content: str) -> str:
    return _ESCAPE.sub(lambda match: "\n" if match[1] in "nN" else match[1], content).strip()
