"""Score a query name against a known name, for lookup and screening.

The comparison is far more permissive than entity resolution: it finds candidates, and gives the reasons.
"""

import re
from functools import lru_cache

from connectionlens.model.entity import EntityType
from connectionlens.names.name_match import (
    MAX_VARIANT_SCORE,
    NO_MATCH,
    SERIAL_NUMBER,
    NameMatch,
    select_best,
)
from connectionlens.names.organization import parse_organization
from connectionlens.names.organization_similarity import compare_organizations
from connectionlens.names.parser import PROPER_NAME_TYPES, clean_whitespace, parse_name
from connectionlens.names.person import differ_in_gender, parse_person
from connectionlens.names.person_similarity import compare_persons
from connectionlens.names.scripts import is_abjad, is_ideographic
from connectionlens.names.token_similarity import AlignmentMode
from connectionlens.text.normalization import normalize_text

MAX_TOKENS = 24
#: A column of fixed width cuts a name after at least this many letters.
_MIN_TRUNCATED_LENGTH = 18
_IDEOGRAPHIC_LEGAL_FORM = re.compile("(?:股份)?有限(?:[责責]任)?公司|(?:株式|有限|合同)会社|주식회사")


def compare_names(query: str, name: str, entity_type: str) -> NameMatch:
    """Score `query` against the `name` of an entity of `entity_type`."""
    (query, normalized_query), (name, normalized_name) = _normalize_name(query), _normalize_name(name)
    if not normalized_query or not normalized_name:
        return NO_MATCH
    if is_ideographic(query) and is_ideographic(name):
        return _compare_ideographic(query.replace(" ", ""), name.replace(" ", ""))
    if normalized_query == normalized_name:
        return NameMatch(1, ("same spelling",))
    if _have_same_key(query, name, entity_type):
        return NameMatch(0.98, ("same name, written another way",))
    if (
        entity_type not in PROPER_NAME_TYPES
        or max(normalized_query.count(" "), normalized_name.count(" ")) >= MAX_TOKENS
    ):
        return NO_MATCH
    is_person = entity_type == EntityType.PERSON
    mode = AlignmentMode.PERSON if is_person else AlignmentMode.ORGANIZATION
    if is_abjad(query) != is_abjad(name):
        mode = AlignmentMode.ABJAD
    truncation = _compare_truncated(normalized_query, normalized_name)
    if is_person:
        match = select_best(
            compare_persons(parse_person(query), parse_person(name), mode),
            truncation,
        )
        # A given name that is also a title, such as `Imam`, is removed only in natural order.
        has_same_tokens = match.is_surname_only and sorted(normalized_query.split()) == sorted(
            normalized_name.split()
        )
        return NameMatch(MAX_VARIANT_SCORE, ("same words, in another order",)) if has_same_tokens else match
    return select_best(compare_organizations(query, name, mode), truncation)


@lru_cache(maxsize=1 << 14)
def _normalize_name(text: str) -> tuple[str, str]:
    """Return `text` with clean white space, and its normalized form."""
    text = clean_whitespace(text)
    return text, normalize_text(text)


def _have_same_key(left: str, right: str, entity_type: str) -> bool:
    """Compare the keys of two names whose normalized forms differ. Their tokens rule out most pairs at less cost."""
    if entity_type == EntityType.PERSON and set(parse_person(left).tokens) != set(parse_person(right).tokens):
        return False
    if (
        entity_type == EntityType.ORGANIZATION
        and parse_organization(left).key != parse_organization(right).key
    ):
        return False
    return parse_name(entity_type, left).key == parse_name(entity_type, right).key


def _compare_ideographic(left: str, right: str) -> NameMatch:
    if left == right:
        return NameMatch(1, ("same spelling",))
    left, right = (_IDEOGRAPHIC_LEGAL_FORM.sub("", text) for text in (left, right))
    if left and left == right:
        return NameMatch(0.9, ("same name but for the legal form",))
    # Simplified and traditional characters have one reading. So do many different names of two characters.
    if len(left) > 2 and normalize_text(left) == normalize_text(right):
        return NameMatch(0.75, ("other characters with the same reading",), is_variant=False)
    return NO_MATCH


def _compare_truncated(left: str, right: str) -> NameMatch:
    """Compare normalized names of which one may end within the last words of the other."""
    shorter, longer = (left, right) if len(left) <= len(right) else (right, left)
    if len(shorter) < _MIN_TRUNCATED_LENGTH or not longer.startswith(shorter):
        return NO_MATCH
    is_cut = longer[len(shorter) - 1 : len(shorter) + 1].isalpha()
    last_tokens = shorter.rpartition(" ")[2], longer[shorter.rfind(" ") + 1 :].partition(" ")[0]
    if not is_cut or any(map(SERIAL_NUMBER.fullmatch, last_tokens)):
        return NO_MATCH
    if differ_in_gender(*last_tokens) or 3 * len(shorter) < 2 * len(longer):
        return NO_MATCH
    return NameMatch(0.78, ("one name is the start of the other",), is_variant=False)
