"""Score two names of organizations."""

import re
from collections.abc import Iterator

from rapidfuzz.distance import OSA

from connectionlens.names.institutions import is_institution_word
from connectionlens.names.legal_forms import get_legal_form_tokens
from connectionlens.names.name_match import (
    DOUBLE_TYPO_SCORE,
    MAX_VARIANT_SCORE,
    NO_MATCH,
    SERIAL_NUMBER,
    NameMatch,
    build_match,
    compare_concatenated,
    select_best,
)
from connectionlens.names.organization import (
    OrganizationName,
    compute_acronym,
    get_generic_words,
    get_known_acronym,
    is_brand,
    load_organization_words,
    parse_organization,
)
from connectionlens.names.token_alignment import align_tokens
from connectionlens.names.token_similarity import AlignmentMode

#: An organization's name may have one typo per this many letters, even in a short word.
_LETTERS_PER_TYPO = 12
_MAX_SHORT_BRAND_LENGTH = 6
_ALTERNATIVE_FACTOR = 0.88
_ALTERNATIVE_SEPARATOR = re.compile(r"(?<=\w\w\w) ?/ ?(?=\w\w)")
_ARABIC_ARTICLES = ("al", "el")
#: Unlike `(France)`, a remark starts in lower case.
_REMARK = re.compile(r" \([a-z][^)]*\)")


def compare_organizations(query: str, name: str, mode: AlignmentMode) -> NameMatch:
    """Score the organization `query` against `name`, and against its parts."""
    return select_best(_compare_whole_names(query, name, mode), *_compare_alternatives(query, name, mode))


def _compare_alternatives(query: str, name: str, mode: AlignmentMode) -> Iterator[NameMatch]:
    """Compare with `query` each side of a `name` such as `Norvex Front/Halden Army`, or `name` without a remark."""
    sides = _ALTERNATIVE_SEPARATOR.split(name)
    for alternative in sides if len(sides) == 2 else [_REMARK.sub("", name)]:
        if alternative != name and parse_organization(alternative).is_linkable:
            score, reasons, *_ = _compare_whole_names(query, alternative, mode)
            yield NameMatch(
                round(score * _ALTERNATIVE_FACTOR, 3),
                (*reasons, f"compared with its part {alternative}"),
                is_variant=False,
            )


def _compare_whole_names(query: str, name: str, mode: AlignmentMode) -> NameMatch:
    left, right = parse_organization(query), parse_organization(name)
    if not left.tokens or not right.tokens:
        return NO_MATCH
    if left.fingerprint == right.fingerprint:
        if left.legal_form == right.legal_form:
            return NameMatch(0.96, ("same name, written another way",))
        if left.legal_form and right.legal_form:
            return NameMatch(0.85, ("same name, another legal form",), is_variant=False)
        return NameMatch(0.96, ("same name but for the legal form",))
    for shorter, longer, text in ((left, right, name), (right, left, query)):
        letters = shorter.fingerprint
        if get_known_acronym(longer) == letters:
            return NameMatch(0.9, (f"{letters.upper()} is a known acronym of the other",))
        if 2 < len(letters) < 9 and not shorter.legal_form and letters == compute_acronym(text, longer):
            return NameMatch(0.75, (f"{letters.upper()} is the other's initials",))
    return select_best(
        _compare_organization_tokens(left, right, mode),
        compare_concatenated(left.tokens, right.tokens),
        _compare_long_names(left, right),
        compare_concatenated((*left.tokens, left.legal_form), right.tokens),
        compare_concatenated(left.tokens, (*right.tokens, right.legal_form)),
    )


def _compare_long_names(left: OrganizationName, right: OrganizationName) -> NameMatch:
    """Compare names that differ in one word, too short or too changed to align, by their edit distance."""
    differing = set(left.tokens) ^ set(right.tokens)
    agreeing = set(left.content_tokens) - differing
    max_distance = min(2, len(left.fingerprint) // _LETTERS_PER_TYPO)
    if len(differing) != 2 or get_generic_words().issuperset(agreeing) or min(map(len, differing)) < 3:
        return NO_MATCH
    distance = OSA.distance(left.fingerprint, right.fingerprint, score_cutoff=max_distance)
    if distance > max_distance or load_organization_words("territories").issuperset(differing):
        return NO_MATCH
    reason = " is within two letters of ".join(sorted(differing))
    return NameMatch(DOUBLE_TYPO_SCORE, (reason,), is_variant=False)


def _compare_organization_tokens(
    left: OrganizationName, right: OrganizationName, mode: AlignmentMode
) -> NameMatch:
    pairs, left_extra, right_extra = align_tokens(left.content_tokens, right.content_tokens, mode)
    # An abbreviation counts only beside a token that is spelled out in both names.
    if all(abs(len(pair.left) - len(pair.right)) > 1 and pair.score < MAX_VARIANT_SCORE for pair in pairs):
        return NO_MATCH
    extra = left_extra + right_extra
    # Many short brands differ by one letter.
    if (
        len(pairs) == 1
        and pairs[0].score < MAX_VARIANT_SCORE
        and len(pairs[0].left) <= _MAX_SHORT_BRAND_LENGTH
    ):
        is_transposition = sorted(pairs[0].left) == sorted(pairs[0].right)
        is_supported = is_transposition or left.legal_form == right.legal_form != ""
        pairs = [pairs[0]._replace(score=pairs[0].score * (0.9 if is_supported else 0.85))]
    if not extra:
        return build_match(pairs)
    if all(pair.left in get_generic_words() or pair.right in get_generic_words() for pair in pairs):
        return build_match(pairs, 0.3, "only generic words agree")
    if left_extra and right_extra:
        reason = f"{' '.join(left_extra)} is not {' '.join(right_extra)}"
        if all(map(_is_descriptor, extra)):
            return build_match(pairs, 0.85, reason)
        return build_match(
            pairs,
            0.7 if len(left_extra) == len(right_extra) and all(map(SERIAL_NUMBER.fullmatch, extra)) else 0.4,
            reason,
        )
    shorter, longer = (right, left) if left_extra else (left, right)
    return build_match(pairs, _score_extension(shorter, longer, extra), f"one name adds {' '.join(extra)}")


def _is_descriptor(token: str) -> bool:
    """Return whether `token` is freely added to a name: `Group`, or part of a legal form at any position."""
    return token in load_organization_words("descriptors") or (
        len(token) > 1 and token in get_legal_form_tokens()
    )


def _score_extension(shorter: OrganizationName, longer: OrganizationName, extra: list[str]) -> float:
    """Return the score factor of `longer`, which has every token of `shorter` and the tokens `extra`."""
    if load_organization_words("descriptors").union(shorter.tokens, _ARABIC_ARTICLES).issuperset(extra):
        return 0.88
    if all(token in load_organization_words("territories") or _is_descriptor(token) for token in extra):
        return 0.82
    if any(is_institution_word(token) or SERIAL_NUMBER.fullmatch(token) for token in extra):
        return 0.6
    tokens_per_extra = 2 if get_generic_words().issuperset(extra) else 3
    if len(shorter.content_tokens) >= tokens_per_extra * len(extra):
        return 0.76
    # Two names with legal forms are both complete, so an added word makes another company.
    if shorter.legal_form and longer.legal_form:
        return 0.6
    is_prefix = longer.tokens[: len(shorter.tokens)] == shorter.tokens
    return 0.72 if is_prefix and is_brand(shorter.tokens) else 0.55
