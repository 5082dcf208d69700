"""Similarity links between persons."""

from collections.abc import Iterable, Iterator
from itertools import combinations, product, starmap

from connectionlens.names.person import (
    PersonName,
    are_names_compatible,
    compute_match_signatures,
    differ_in_gender,
    get_common_surnames,
    get_given_names,
)
from connectionlens.names.phonetics import compute_phonetic_key
from connectionlens.names.romanizations import is_pinyin
from connectionlens.resolution.attributes import AttributeKind, AttributeSet, is_date_typo
from connectionlens.resolution.link_types import BlockMember, LinkLabel, ScoredPair
from connectionlens.resolution.merge_rules import MAX_BLOCK_SIZE

#: In a larger block, a similar name alone makes no pair likely.
MAX_NAME_ONLY_BLOCK_SIZE = 6
#: In a smaller block, filtering the pairs costs as much as scoring them.
_MIN_FILTERED_BLOCK_SIZE = 3
_MIN_AFFILIATION_SIMILARITY = 0.5

#: A confidence and its reasons.
_Score = tuple[float, str]


def link_persons(members: list[BlockMember]) -> Iterator[ScoredPair]:
    """Yield the likely duplicates among the persons of one block."""
    if len(members) <= MAX_BLOCK_SIZE:
        for left, right in _list_candidate_pairs(members):
            if score := _score_persons(left, right, allow_name_only=len(members) <= MAX_NAME_ONLY_BLOCK_SIZE):
                yield ScoredPair(left, right, LinkLabel.SAME_ENTITY, *score)


def _list_candidate_pairs(members: list[BlockMember]) -> Iterable[tuple[BlockMember, BlockMember]]:
    """Omit the pairs that share no ORCID and whose names can neither be compatible nor sound alike."""
    if len(members) < _MIN_FILTERED_BLOCK_SIZE:
        return combinations(members, 2)
    signatures = []
    for member in members:
        name, orcids = member.name.parts, member.cluster.attributes[AttributeKind.ORCID]
        first_forms, forms = (
            compute_match_signatures(name) if isinstance(name, PersonName) else (set(), set())
        )
        signatures.append((member, first_forms and first_forms | orcids, forms | orcids))
    return [
        (left, right)
        for (left, left_first, left_forms), (right, right_first, right_forms) in combinations(signatures, 2)
        if left_first is None
        or right_first is None
        or not (left_first.isdisjoint(right_forms) and right_first.isdisjoint(left_forms))
    ]


def _score_persons(left: BlockMember, right: BlockMember, allow_name_only: bool) -> _Score | None:
    left_name, right_name = left.name.parts, right.name.parts
    if not isinstance(left_name, PersonName) or not isinstance(right_name, PersonName):
        return None
    left_attributes, right_attributes = left.cluster.attributes, right.cluster.attributes
    has_same_key = left.name.key == right.name.key
    if left_attributes[AttributeKind.ORCID] & right_attributes[AttributeKind.ORCID]:
        # Publishers sometimes attach an author's ORCID to a co-author.
        shared_tokens = set(left_name.content_tokens) & set(right_name.content_tokens) - get_given_names()
        return (0.8, "same ORCID under different names") if shared_tokens else None
    is_compatible = has_same_key or are_names_compatible(left_name, right_name)
    if not is_compatible and not _sound_alike(left_name, right_name):
        return None
    if left_attributes.contradicts(right_attributes):
        is_typo = (
            has_same_key
            and not left_name.is_common
            and _has_birth_date_typo(left_attributes, right_attributes)
        )
        return (0.6, "same name; birth dates that a typo would explain") if is_typo else None
    are_full = left_name.is_full and right_name.is_full
    if not are_full and (
        min(len(left_name.tokens), len(right_name.tokens)) < 2
        or left_name.tokens[-1] in get_common_surnames()
    ):
        return None
    reason = "same name" if has_same_key else "names that sound alike"
    if is_compatible and not has_same_key:
        reason = (
            "names that differ in order, middle names, nicknames or hyphens"
            if are_full
            else "surname and initials agree"
        )
    is_common = left_name.is_common or right_name.is_common
    if evidence := _score_attributes(left_attributes, right_attributes, is_common):
        return evidence[0], f"{reason}; {evidence[1]}"
    if not are_full or not allow_name_only or (is_compatible and left.cluster.conflicts_with(right.cluster)):
        return None
    if left_attributes.differs_in(AttributeKind.COUNTRY, right_attributes):
        return (0.4, "same name, but different countries") if has_same_key and not is_common else None
    is_elsewhere = any(
        left_attributes[kind] and right_attributes[kind]
        for kind in (AttributeKind.AFFILIATION, AttributeKind.ADDRESS)
    )
    if is_common:
        return (0.5, "same name, but a common one") if has_same_key and not is_elsewhere else None
    if has_same_key:
        return 0.5, "same name, which several people have"
    return 0.55 if is_elsewhere or not is_compatible else 0.7, reason


def _score_attributes(left: AttributeSet, right: AttributeSet, is_common_name: bool) -> _Score | None:
    birth_date = left.find_shared_birth_date(right)
    # Many people with a common name share any birth year.
    if birth_date and (len(birth_date) > len("1970") or not is_common_name):
        return 0.85, f"both born {birth_date}"
    if left[AttributeKind.ADDRESS] & right[AttributeKind.ADDRESS]:
        return 0.75, "same address"
    if left.count_shared_coauthors(right) >= 1:
        return 0.85, "co-authors in common"
    if left.compute_affiliation_similarity(right) >= _MIN_AFFILIATION_SIMILARITY:
        return 0.75, "similar affiliations"
    return None


def _has_birth_date_typo(left: AttributeSet, right: AttributeSet) -> bool:
    if left[AttributeKind.ORCID] or left.differs_in(AttributeKind.IDENTIFIER, right):
        return False
    return any(
        starmap(is_date_typo, product(left[AttributeKind.BIRTH_DATE], right[AttributeKind.BIRTH_DATE]))
    )


def _sound_alike(left: PersonName, right: PersonName) -> bool:
    left_only, right_only = set(left.tokens) - set(right.tokens), set(right.tokens) - set(left.tokens)
    if not left.is_full or not right.is_full or not left_only or len(left_only) != len(right_only):
        return False
    if sorted(map(compute_phonetic_key, left_only)) != sorted(map(compute_phonetic_key, right_only)):
        return False
    is_gender_variant = any(starmap(differ_in_gender, product(left_only, right_only)))
    return not is_gender_variant and not all(map(is_pinyin, left.tokens + right.tokens))
