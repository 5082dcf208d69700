"""Correct the types of a source's entity spans, and discard the spans that are not names."""

from collections import Counter
from collections.abc import Container, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from connectionlens.model.entity import EntityType
from connectionlens.model.mention import ValueSpan
from connectionlens.model.write_batch import DERIVED_NODE_OFFSET
from connectionlens.names.boundaries import skip_addressee, skip_job_title
from connectionlens.names.classification import has_organization_marker, is_cited_author, may_be_town
from connectionlens.names.false_positives import (
    abbreviates_term,
    has_organization_form,
    is_non_name,
    starts_timestamp,
)
from connectionlens.names.institutions import is_eponym, is_institution
from connectionlens.names.parser import PROPER_NAME_TYPES, ParsedName, clean_whitespace, parse_name
from connectionlens.names.person import is_given_name
from connectionlens.names.territories import parse_territory
from connectionlens.names.titles import get_gendered_title
from connectionlens.names.towns import locate_town
from connectionlens.text.normalization import tokenize

#: A source with this many persons written like `Varga IK` has a bibliography.
_MIN_CITED_AUTHORS = 10
_MIN_RETYPING_COUNT = 2
_MIN_SENTENCE_WORD_COUNT = 5
#: In short values, which give the tagger little context, most organizations with a lower confidence are no names.
_MIN_CERTAIN_CONFIDENCE, _MAX_SHORT_VALUE_BYTES = 0.8, 100


class TypedSpan(NamedTuple):
    """A span with its name, parsed under the corrected type."""

    span: ValueSpan
    name: ParsedName
    #: For a person: the text is no name, unless it is the short form of a full name in the same record.
    needs_antecedent: bool = False


def type_spans(spans: Sequence[ValueSpan], skipped_value_ids: Container[int] = ()) -> Iterator[TypedSpan]:
    """Yield the `spans` of one source that are names, in their order. Skipped values only count."""
    spans = list(map(_trim_span, spans))
    term_acronyms = _find_term_acronyms(spans)
    node_counts: Counter[tuple[str, str]] = Counter()
    for span in spans:
        node_counts[span.type, span.text] += span.node_count
    rule_typed = {(span.type, span.text) for span in spans if span.is_typed_by_rule}
    certain_texts = {
        span.text
        for span in spans
        if span.confidence >= _MIN_CERTAIN_CONFIDENCE or span.value_size_bytes > _MAX_SHORT_VALUE_BYTES
    }

    citation_count = sum(
        entity_type == EntityType.PERSON and is_cited_author(text) for entity_type, text in node_counts
    )

    def is_mistyped_person(raw_text: str) -> bool:
        """Return whether the source shows that the supposed organization `raw_text` is a person."""
        if citation_count >= _MIN_CITED_AUTHORS and is_cited_author(raw_text):
            return True
        is_mostly_person = (
            node_counts[EntityType.PERSON, raw_text] > node_counts[EntityType.ORGANIZATION, raw_text]
        )
        return is_mostly_person and not is_mistyped_organization(EntityType.PERSON, raw_text)

    def is_mistyped_organization(entity_type: str, raw_text: str) -> bool:
        """Return whether the source shows that the supposed person or location `raw_text` is an organization."""
        count, organization_count = (
            node_counts[entity_type, raw_text],
            node_counts[EntityType.ORGANIZATION, raw_text],
        )
        if organization_count < _MIN_RETYPING_COUNT or (entity_type, raw_text) in rule_typed:
            return False
        if entity_type == EntityType.LOCATION:
            return organization_count > count and not (
                parse_territory(raw_text) or locate_town(raw_text, None)
            )
        tokens = tokenize(raw_text)
        # A firm that is named after its partners has surnames only.
        is_firm_name = len(tokens) > 1 and not any(len(token) < 3 or is_given_name(token) for token in tokens)
        return is_firm_name and 2 * organization_count >= count

    @cache
    def parse_span(entity_type: str, raw_text: str) -> tuple[ParsedName, bool]:
        text = clean_whitespace(raw_text)
        if entity_type not in PROPER_NAME_TYPES:
            return parse_name(entity_type, text), False
        is_typed_by_rule = (entity_type, raw_text) in rule_typed
        is_tagged_organization = entity_type == EntityType.ORGANIZATION and not is_typed_by_rule
        if is_tagged_organization and (
            raw_text in term_acronyms or (is_mistyped_person(raw_text) and not has_organization_marker(text))
        ):
            return parse_name(entity_type, text), True
        if entity_type != EntityType.ORGANIZATION and is_mistyped_organization(entity_type, raw_text):
            entity_type = EntityType.ORGANIZATION
        elif entity_type == EntityType.PERSON:
            entity_type = EntityType.ORGANIZATION if has_organization_marker(text) else entity_type
        elif entity_type == EntityType.LOCATION:
            entity_type = (
                EntityType.ORGANIZATION if not is_typed_by_rule and is_institution(text) else entity_type
            )
        elif not is_typed_by_rule and not text.isupper() and parse_territory(text):
            entity_type = EntityType.LOCATION
        elif (
            not is_typed_by_rule
            and node_counts[EntityType.LOCATION, raw_text] > node_counts[entity_type, raw_text]
        ):
            entity_type = EntityType.LOCATION if may_be_town(text) else entity_type
        return parse_name(entity_type, text), is_non_name(entity_type, text, is_typed_by_rule)

    for span in spans:
        if span.field_value_id in skipped_value_ids:
            continue
        if span.type == EntityType.PERSON:
            # A name composed from a given name field and a family name field needs no check.
            if span.field_value_id & DERIVED_NODE_OFFSET:
                yield TypedSpan(span, parse_name(span.type, clean_whitespace(span.text)))
                continue
            if is_eponym(span.left_context, span.right_context) or starts_timestamp(span.right_context):
                continue
        name, is_rejected = parse_span(span.type, span.text)
        if name.type == EntityType.PERSON:
            if is_rejected and name.text.isupper() and _context_explains_capitals(span):
                is_rejected = is_non_name(name.type, name.text.title())
            # One word that fills a cell is more often a category or a region than a surname.
            is_doubtful = span.is_whole_value and not (span.is_typed_by_rule or name.is_linkable)
            yield TypedSpan(span, name, is_rejected or is_doubtful)
        elif is_rejected:
            continue
        elif (
            span.text in certain_texts
            or name.type != EntityType.ORGANIZATION
            or has_organization_form(name.text, span.is_whole_value)
        ):
            yield TypedSpan(span, name)
        elif locate_town(name.text, None):
            yield TypedSpan(span, parse_name(EntityType.LOCATION, name.text))


def _context_explains_capitals(span: ValueSpan) -> bool:
    """Return whether `span` follows a title (`M. VARGA`) or is in an upper-case sentence, so is no acronym."""
    context = f"{span.left_context} {span.right_context}"
    is_in_sentence = context.isupper() and len(context.split()) >= _MIN_SENTENCE_WORD_COUNT
    return is_in_sentence or bool(get_gendered_title(span.left_context))


def _trim_span(span: ValueSpan) -> ValueSpan:
    """Remove a job title or an addressee from the start of an organization. No rule vouches for the remainder."""
    if span.type != EntityType.ORGANIZATION:
        return span
    if not (
        offset := skip_job_title(span.text) or (0 if span.is_typed_by_rule else skip_addressee(span.text))
    ):
        return span
    return span._replace(
        start=span.start + offset,
        text=span.text[offset:],
        is_typed_by_rule=False,
        left_context=span.left_context + span.text[:offset],
    )


def _find_term_acronyms(spans: Sequence[ValueSpan]) -> set[str]:
    """Return the supposed organizations that a text defines as the acronym of something that is no name."""
    definitions: dict[str, bool] = {}
    for previous, span in zip((None, *spans), spans, strict=False):
        if span.type == EntityType.ORGANIZATION and span.left_context.endswith("(") and " " not in span.text:
            follows_name = bool(
                previous and previous.field_value_id == span.field_value_id and span.start - previous.end <= 2
            )
            is_term = not follows_name and abbreviates_term(span.text.lower(), span.left_context)
            definitions[span.text] = definitions.get(span.text, True) and is_term
    return {text for text, is_term in definitions.items() if is_term and sum(map(str.isupper, text)) > 1}
