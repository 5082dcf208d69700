"""RDF in six syntaxes. Consecutive triples with one subject form a record."""

import io
import json
import re
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from lxml import etree
from pyoxigraph import BlankNode, DefaultGraph, Literal, NamedNode, Quad, RdfFormat, parse

from connectionlens.loaders import limits, xml_parser
from connectionlens.loaders.source import BlockStream, Source
from connectionlens.model.errors import InputError
from connectionlens.model.tree import NO_POSITION, ROOT, Field, Kind, Tree

_XSD_STRING = "http://www.w3.org/2001/XMLSchema#string"
_XML_LITERAL = "http://www.w3.org/1999/02/22-rdf-syntax-ns#XMLLiteral"
# The parser gives each unnamed blank node a random label of this form.
_GENERATED_BLANK_LABEL = re.compile(r"[0-9a-f]{20,32}")
_RDF_END_TAG = re.compile(rb"</(?:[\w.-]+:)?RDF\s*>\s*\Z")
_LONE_SURROGATE_ESCAPE = re.compile(r"(\\\\|\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w)|\\u[dD][89a-fA-F]\w\w")


def load_lines(source: Source, tree: Tree) -> None:
    """Load N-Triples or N-Quads. A malformed line is reported and skipped."""
    if not _QuadWriter(tree, RdfFormat.N_QUADS).add_quads(_parse_quad_lines(source)) and source.warnings:
        raise InputError(source.warnings[0])


def load_turtle(source: Source, tree: Tree) -> None:
    """Load Turtle or its superset TriG."""
    _load_quads(
        source,
        tree,
        (_replace_lone_surrogates(text).encode() for text in source.iter_line_blocks()),
        RdfFormat.TRIG,
    )


def load_xml(source: Source, tree: Tree) -> None:
    _load_quads(source, tree, _iter_validated_xml(source), RdfFormat.RDF_XML)


def _iter_validated_xml(source: Source) -> Iterator[bytes]:
    """Yield the XML as UTF-8. pyoxigraph neither limits entity expansion nor detects truncation, so lxml checks."""
    checked, end = False, b""
    for block in xml_parser.iter_utf8_blocks(source):
        if not checked and b"<!ENTITY" in end + block:
            checked = _validate_xml(source)
        end = (end + block[-200:])[-200:]
        yield block
    if not checked and not _RDF_END_TAG.search(end):
        _validate_xml(source)


def _validate_xml(source: Source) -> bool:
    for root, _ in xml_parser.parse_incrementally(source):
        del root[:-1]
    return True


def _build_json_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Build a dict in which a repeated key keeps all its values."""
    members: dict[str, Any] = {}
    for key, item in pairs:
        if key in members and not key.startswith("@"):
            item = [members[key], item]
        members[key] = 1.1 if key == "@version" else item
    return members


def load_json(source: Source, tree: Tree) -> None:
    """Load JSON-LD with an inline context."""
    try:
        # As numbers, 1234.50 would become 1.2345E3, and a long identifier would be rounded.
        document = json.loads(
            "".join(source.texts()),
            strict=False,
            object_pairs_hook=_build_json_object,
            parse_float=str,
            parse_int=lambda digits: int(digits) if len(digits) < 16 else digits,
        )
    except ValueError as error:
        raise InputError(f"not valid JSON: {error}") from error
    # JSON-LD drops the keys that its context leaves out, unless there is a default vocabulary.
    for top_value in document if isinstance(document, list) else [document]:
        if isinstance(top_value, dict):
            context = top_value.get("@context", [])
            top_value["@context"] = [
                {"@vocab": "urn:key:"},
                *(context if isinstance(context, list) else [context]),
            ]
    if not _load_quads(source, tree, [json.dumps(document).encode()], RdfFormat.JSON_LD):
        raise InputError("JSON-LD document contains no triples")


def _load_quads(source: Source, tree: Tree, blocks: Iterable[bytes], syntax: RdfFormat) -> int:
    base = Path(source.name).absolute().as_uri()
    try:
        return _QuadWriter(tree, syntax).add_quads(
            parse(io.BufferedReader(BlockStream(blocks), 2**16), syntax, base_iri=base, lenient=True)
        )
    except SyntaxError as error:
        raise InputError(f"not valid {syntax.name.replace('TriG', 'Turtle or TriG')}: {error.msg}") from error
    except MemoryError as error:
        raise InputError(f"a term exceeds the RDF parser's size limit: {error}") from error


def _replace_lone_surrogates(text: str) -> str:
    if "\\uD" not in text and "\\ud" not in text:
        return text
    return _LONE_SURROGATE_ESCAPE.sub(lambda match: match[1] or "\ufffd", text)


def _parse_quad_lines(source: Source) -> Iterator[Quad]:
    read = partial(parse, format=RdfFormat.N_QUADS, lenient=True)
    start = 1
    for text in map(_replace_lone_surrogates, source.iter_line_blocks()):
        try:
            yield from list(read(text))
        except (SyntaxError, MemoryError):
            for number, line in enumerate(io.StringIO(text, newline=""), start):
                try:
                    yield from list(read(line.lstrip("\ufeff")))
                except (SyntaxError, MemoryError) as error:
                    cause = re.sub(r"^Parser error[^:]*: ", "", str(error.args[0]))
                    source.report(f"line {number}: not a valid statement: {cause}")
        start += text.count("\n")


def _canonicalize_xml(markup: str) -> str:
    """Return an XML literal in exclusive canonical form. pyoxigraph leaves unused namespaces in it."""
    try:
        return etree.tostring(etree.fromstring(f"<x>{markup}</x>"), method="c14n", exclusive=True).decode()[
            3:-4
        ]
    except etree.LxmlError:
        return markup


class _QuadWriter:
    def __init__(self, tree: Tree, syntax: RdfFormat) -> None:
        self._tree = tree
        self._canonical_type = _XML_LITERAL if syntax == RdfFormat.RDF_XML else ""
        self._fields: dict[tuple[str, str | None], int] = {}
        self._blank_node_labels: dict[str, str] = {}

    def add_quads(self, quads: Iterable[Quad]) -> int:
        """Add the quads and return their count."""
        tree, fields = self._tree, self._fields
        subject: Any = None
        graph: Any = None
        node = field = number = 0
        for number, (new_subject, predicate, target, new_graph) in enumerate(quads, 1):
            if new_graph != graph:
                graph, subject = new_graph, None
                name = "" if isinstance(graph, DefaultGraph) else self._format_term(graph)
                field = tree.field(Field("resource", "resource", Kind.RESOURCE, detail=name, record=True))
            if new_subject != subject:
                subject = new_subject
                node = tree.add(ROOT, field, self._format_term(subject), NO_POSITION)
            if isinstance(target, Literal):
                text = target.value.replace("\0", "\ufffd") or None
                if text and len(text) > limits.MAX_VALUE_LENGTH:
                    raise limits.make_length_error(f"triple {number}")
                detail = f"@{language}" if (language := target.language) else target.datatype.value
                if text and detail == self._canonical_type:
                    text = _canonicalize_xml(text)
            else:
                text, detail = self._format_term(target), None
            key = predicate.value, detail
            tree.add(node, fields.get(key) or self._register_field(*key), text, number)
            tree.checkpoint()
        return number

    def _register_field(self, predicate: str, detail: str | None) -> int:
        iri = predicate.replace("\0", "\ufffd")
        name = re.split("[/#:]", iri.rstrip("/#"))[-1]
        kind = Kind.REFERENCE if detail is None else Kind.LITERAL
        qualifier = "" if detail in (None, _XSD_STRING) else str(detail).replace("\0", "\ufffd")
        field_index = self._fields[predicate, detail] = self._tree.field(
            Field(iri, name, kind, "triple ", "%s", qualifier)
        )
        return field_index

    def _format_term(self, term: Any) -> str:
        if isinstance(term, NamedNode):
            return term.value.replace("\0", "\ufffd") or "<>"
        if not isinstance(term, BlankNode):
            parts = (str(part) if isinstance(part, Literal) else self._format_term(part) for part in term)
            return f"<<( {' '.join(parts)} )>>"
        label = term.value
        if _GENERATED_BLANK_LABEL.fullmatch(label):
            # Numbered in order of appearance, so that parsing is deterministic.
            return self._blank_node_labels.setdefault(label, f"_:unnamed-{len(self._blank_node_labels) + 1}")
        return f"_:{label}"
