"""Similarity links between organizations: spelling variants, members of one group, and acronyms."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from connectionlens.model.entity import EntityType
from connectionlens.names.institutions import is_institution_word
from connectionlens.names.legal_forms import Tokens, is_local_form
from connectionlens.names.organization import (
    OrganizationName,
    get_known_acronym,
    is_brand,
    load_organization_words,
)
from connectionlens.names.person import get_given_names
from connectionlens.names.similarity import compare_names
from connectionlens.resolution.attributes import AttributeKind
from connectionlens.resolution.link_types import BlockMember, LinkLabel, ScoredPair
from connectionlens.text.normalization import normalize_text
from connectionlens.text.word_lists import load_word_set

#: A name that adds a token scores less than this, and one that misspells a token scores more.
_MIN_TYPO_SCORE = 0.77
#: A first token that starts more stems than this is a dictionary word, not a brand.
_MAX_STEMS_PER_BRAND = 12
_QUALIFIER_START = re.compile(r"\(| [-–] |:")

#: A label, a confidence and its reasons.
_Classification = tuple[LinkLabel, float, str]


class _Organization(NamedTuple):
    member: BlockMember
    name: OrganizationName


def _select_organizations(members: list[BlockMember]) -> list[_Organization]:
    """Return the linkable organizations, by token count and then with no legal form first."""
    organizations = [
        _Organization(member, member.name.parts)
        for member in members
        if isinstance(member.name.parts, OrganizationName) and member.name.is_linkable
    ]
    return sorted(
        organizations, key=lambda organization: (len(organization.name.tokens), organization.name.legal_form)
    )


def link_spelling_variants(members: list[BlockMember], have_same_fingerprint: bool) -> Iterator[ScoredPair]:
    """Link each name to the shortest name of the block, so that the link count is linear."""
    organizations = _select_organizations(members)
    for member, name in organizations[1:]:
        base_member, base = organizations[0]
        if (name.fingerprint == base.fingerprint) != have_same_fingerprint:
            continue
        if is_local_form(name.legal_form) != is_local_form(base.legal_form):
            continue
        if have_same_fingerprint:
            # An acronym with no support means something else in each source.
            if base_member.name.is_source_local:
                continue
            confidence, reasons = _score_legal_forms(name.legal_form, base.legal_form)
            site_count = sum(
                bool(side.cluster.attributes.get(AttributeKind.SITE)) for side in (member, base_member)
            )
            if site_count == 1 and len(organizations) == 2:
                confidence, reasons = 0.8, "same name, but only one of them is given with a town or country"
        elif len(base.fingerprint) > 5 and sorted(name.content_tokens) == sorted(base.content_tokens):
            confidence, reasons = 0.75, "same words, in another order or with other small words"
        elif len(base.fingerprint) > 6:
            confidence, reasons = 0.65, "names that sound alike"
        else:
            continue
        yield ScoredPair(member, base_member, LinkLabel.SAME_ENTITY, confidence, reasons)


def _score_legal_forms(legal_form: str, base_form: str) -> tuple[float, str]:
    if legal_form == base_form:
        return 0.5, "same name, which several organizations have"
    return (
        (0.6, "same name with another legal form")
        if base_form
        else (0.8, "same name with a legal form, of several in use")
    )


def link_brand_members(members: list[BlockMember]) -> Iterator[ScoredPair]:
    """Link the organizations whose names start with one brand."""
    is_toponym = any(member.name.parts is None for member in members)
    by_stem: defaultdict[Tokens, list[_Organization]] = defaultdict(list)
    for organization in _select_organizations(members):
        stem = organization.name.stem
        if not is_local_form(organization.name.legal_form) and (len(stem) > 1 or not is_toponym):
            by_stem[stem].append(organization)
    for stem, ((base_member, base), *others) in by_stem.items():
        for member, name in others:
            if name.fingerprint != base.fingerprint and (classification := _classify_same_stem(name, base)):
                yield ScoredPair(member, base_member, *classification)
        if len(by_stem) <= _MAX_STEMS_PER_BRAND and (parent := _find_parent_organization(stem, by_stem)):
            added_tokens = stem[len(parent.name.stem) :]
            if classification := _classify_name_extension(base_member, parent.member, added_tokens, base):
                yield ScoredPair(base_member, parent.member, *classification)


def _is_named_after(added_tokens: Iterable[str]) -> bool:
    """Return whether the tokens make a hospital, school or foundation, which is not the company in its name."""
    return any(
        is_institution_word(token) and token not in load_organization_words("descriptors")
        for token in added_tokens
    )


def _classify_name_extension(
    member: BlockMember, parent: BlockMember, added_tokens: Tokens, name: OrganizationName
) -> _Classification | None:
    """Classify the relation of `member`, parsed as `name`, to the `parent` whose name is its prefix."""
    text, parent_text = member.name.text, parent.name.text
    if compare_names(text, parent_text, EntityType.ORGANIZATION).score >= _MIN_TYPO_SCORE:
        return LinkLabel.SAME_ENTITY, 0.7, "names that differ by a typo or by spacing"
    if _is_named_after(token for token in name.tokens if token not in parent.name.key):
        return None
    if len(added_tokens) > 2 and normalize_text(_QUALIFIER_START.split(text, 1)[0]) == normalize_text(
        parent_text
    ):
        return LinkLabel.SAME_ENTITY, 0.7, "one name adds an explanation"
    # `SMAEP de Lagny`, `SDEC 23` and `INSA Lyon` are instances of a type of body, not members of a group.
    if added_tokens[0].isdigit() or added_tokens[0] in load_organization_words("connectors"):
        return None
    if not text.isupper() and all(local_entity.name.initialism for local_entity in parent.cluster.members):
        return None
    return LinkLabel.SAME_GROUP, 0.6, "one name starts with the other"


def _classify_same_stem(name: OrganizationName, base: OrganizationName) -> _Classification | None:
    """Classify the relation of `name` to `base`, the shortest name with the same stem."""
    territories, descriptors = load_organization_words("territories"), load_organization_words("descriptors")
    added, dropped = set(name.tokens) - set(base.tokens), set(base.tokens) - set(name.tokens)
    has_brand = is_brand(base.stem)
    if added | dropped <= descriptors and (has_brand or not dropped):
        return (
            LinkLabel.SAME_ENTITY,
            0.8 if has_brand else 0.6,
            "names that differ by a word such as Group or Pharma",
        )
    is_extension = name.tokens[: len(base.tokens)] == base.tokens and added <= territories | descriptors
    if not (has_brand or is_extension) or _is_named_after(added | dropped):
        return None
    if added & territories and dropped <= descriptors:
        return LinkLabel.SUBSIDIARY, 0.85, "its name adds a territory to the other's"
    if dropped <= descriptors:
        return LinkLabel.SAME_GROUP, 0.7, "one name adds a trade to the other"
    return LinkLabel.SAME_GROUP, 0.6, "same brand, in another trade or territory"


def _find_parent_organization(
    stem: Tokens, by_stem: Mapping[Tokens, list[_Organization]]
) -> _Organization | None:
    """Return the organization whose whole name, apart from descriptors, is the longest prefix of `stem`."""
    for length in range(len(stem) - 1, 0, -1):
        prefix = stem[:length]
        if prefix in by_stem and is_brand(prefix):
            parent = by_stem[prefix][0]
            if set(parent.name.tokens) - set(prefix) <= load_organization_words("descriptors"):
                return parent
    return None


def link_acronyms(letters: str, members: list[BlockMember]) -> Iterator[ScoredPair]:
    """Link the organizations written as `letters` to the single long name that the letters stand for."""
    acronyms = [member for member in members if member.name.initialism == letters]
    long_names = [
        _Organization(member, member.name.parts)
        for member in members
        if not member.name.initialism and isinstance(member.name.parts, OrganizationName)
    ]
    defined = [
        member
        for member, name in long_names
        if letters in member.cluster.attributes[AttributeKind.ACRONYM] or get_known_acronym(name) == letters
    ]
    # An acronym with two expansions would connect them.
    if len(defined or long_names) != 1:
        return
    expansion = defined[0] if defined else long_names[0].member
    is_word = (
        letters in load_word_set("names/corpus_vocabulary", "everyday", "ordinary")
        or letters in get_given_names()
    )
    for acronym in acronyms:
        shares_source = not _get_source_ids(expansion).isdisjoint(_get_source_ids(acronym))
        is_local = acronym.name.is_source_local
        if defined and (shares_source or not is_local):
            yield ScoredPair(
                acronym,
                expansion,
                LinkLabel.SAME_ENTITY,
                0.6 if is_local else 0.85,
                "a known acronym of the other",
            )
        elif not defined and shares_source and not is_word:
            yield ScoredPair(
                acronym,
                expansion,
                LinkLabel.SAME_ENTITY,
                0.55,
                "the initials of the other, and of no other name here",
            )


def _get_source_ids(member: BlockMember) -> set[int]:
    return {local_entity.source_id for local_entity in member.cluster.members}
