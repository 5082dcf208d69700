"""Corrects the span boundaries that every tagger gets wrong."""

import re
from collections.abc import Iterator

from connectionlens.extraction.tokenization import INVISIBLE_CHARACTERS
from connectionlens.model.entity import EntitySpan, EntityType
from connectionlens.names.boundaries import extend_name_span, is_journal_citation, match_leading_person
from connectionlens.names.legal_forms import is_legal_form, match_legal_form_suffix

_MIN_CONFIDENCE = 0.5
_EDGE_CHARACTERS = f" \t\r\n\u00a0\u202f,;:/*&-‐–—'’‘\"“”«»„®™†‡{INVISIBLE_CHARACTERS}"
_LIST_SEPARATOR = re.compile(r";|(?<=\w\w)\s?/\s?(?=\w\w)")
#: In statements joined without punctuation, the next author's initials follow a company. `U.S.` is not initials.
_TRAILING_INITIALS = re.compile(r"(?<=[a-z]) ((?!U\.)(?:[A-Z]\.){2,3})$")
_PREDICATE = re.compile(r" (?:is|was|has|had|reports|declares|receive[sd]|serve[sd])\b")
_TRAILING_CONNECTORS = re.compile(r",?(?: (?:of|for|and|the|de|du|des|la|et))+$")


def postprocess_spans(segment: str, spans: list[EntitySpan]) -> list[EntitySpan]:
    """Drop uncertain spans, split lists, trim punctuation, and extend names over their suffixes."""
    results: list[EntitySpan] = []
    items = [
        item for span in spans if span.confidence >= _MIN_CONFIDENCE for item in _split_list(segment, span)
    ]
    for piece in (piece for item in items for piece in _split_person(segment, item)):
        span = _trim_span(segment, piece)
        if results and span.start < results[-1].end:
            # The previous name was extended into this one.
            results[-1] = results[-1]._replace(end=max(results[-1].end, span.end))
        elif _can_be_name(segment[span.start : span.end]) and not is_journal_citation(segment, span.end):
            results.append(_extend_span(segment, span, results[-1].end if results else 0))
    return results


def _split_list(segment: str, span: EntitySpan) -> Iterator[EntitySpan]:
    for separator in _LIST_SEPARATOR.finditer(segment, span.start, span.end):
        yield span._replace(end=separator.start())
        span = span._replace(start=separator.end())
    yield span


def _split_person(segment: str, span: EntitySpan) -> list[EntitySpan]:
    """Recover a person that is tagged as an organization, or as part of one."""
    if span.type is not EntityType.ORGANIZATION:
        return [span]
    if offsets := match_leading_person(segment, span.start):
        person_end, organization_start = offsets
        person = span._replace(end=person_end, type=EntityType.PERSON)
        return (
            [person, span._replace(start=organization_start)] if organization_start < span.end else [person]
        )
    initials = _TRAILING_INITIALS.search(segment, span.start, span.end)
    if initials and not is_legal_form(initials[1]) and _PREDICATE.match(segment, span.end):
        return [
            span._replace(end=initials.start()),
            span._replace(start=initials.start(1), type=EntityType.PERSON),
        ]
    return [span]


def _trim_span(segment: str, span: EntitySpan) -> EntitySpan:
    name = segment[span.start : span.end].lstrip(f"{_EDGE_CHARACTERS}.)]")
    start = span.end - len(name)
    name = _TRAILING_CONNECTORS.sub("", name.rstrip(f"{_EDGE_CHARACTERS}(["))
    if name.count("(") > name.count(")") and segment.startswith(")", start + len(name)):
        name += ")"
    elif name.endswith(")") and "(" not in name:
        name = name[:-1].rstrip(_EDGE_CHARACTERS)
    return EntitySpan(start, start + len(name), span.type, span.confidence)


def _extend_span(segment: str, span: EntitySpan, min_start: int) -> EntitySpan:
    entity_type = span.type
    start, end = extend_name_span(segment, span.start, span.end, entity_type)
    while suffix_end := match_legal_form_suffix(segment, end):
        # After a person or a town, `Co.` is a county and two capitals are initials or a state.
        suffix = segment[end:suffix_end].strip(", .")
        if entity_type is not EntityType.ORGANIZATION and len(suffix.replace(".", "")) <= 2:
            break
        end, entity_type = suffix_end, EntityType.ORGANIZATION
    return EntitySpan(max(start, min_start), end, entity_type, span.confidence)


def _can_be_name(name: str) -> bool:
    if not any(map(str.isalpha, name)) or (name.isascii() and sum(map(str.isalnum, name)) < 2):
        return False
    # `S.A.` and `AB` are also initials.
    return not is_legal_form(name) or (name.isupper() and len(name.replace(".", "")) == 2)
