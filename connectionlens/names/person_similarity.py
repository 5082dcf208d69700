"""Score two names of persons."""

import math

from rapidfuzz.distance import OSA

from connectionlens.names.name_match import (
    DOUBLE_TYPO_SCORE,
    MAX_VARIANT_SCORE,
    MIN_CANDIDATE_SCORE,
    NO_MATCH,
    NameMatch,
    build_match,
    compare_concatenated,
    select_best,
)
from connectionlens.names.person import PersonName, differ_in_gender, get_particles
from connectionlens.names.phonetics import compute_phonetic_key
from connectionlens.names.romanizations import compute_respellings, is_pinyin
from connectionlens.names.titles import parse_generation
from connectionlens.names.token_alignment import align_tokens
from connectionlens.names.token_similarity import AlignmentMode, TokenPair
from connectionlens.text.word_lists import load_word_set

#: The score of a weak lead: a query that is only a person's surname.
SURNAME_ONLY_SCORE = 0.6
_GENERATION_SCORE = 0.75


def compare_persons(query: PersonName, name: PersonName, mode: AlignmentMode) -> NameMatch:
    """Score the person `query` against `name`."""
    query, name = _extract_generation(query, name.generation), _extract_generation(name, query.generation)
    if query.generation != name.generation and query.generation and name.generation:
        return NameMatch(0.4, (f"{query.generation} is not {name.generation}",))
    if all(map(is_pinyin, query.tokens + name.tokens)) and _has_chinese_surname(query):
        matches = [_compare_person_tokens(query, name, AlignmentMode.PINYIN)]
    else:
        matches = [
            _compare_person_tokens(query, name, mode),
            compare_concatenated(query.tokens, name.tokens),
        ]
    match = select_best(*matches, _compare_romanizations(query, name), _compare_romanizations(name, query))
    if query.generation == name.generation or match.score < MIN_CANDIDATE_SCORE:
        return match
    # A suffix exists to tell a son from his father.
    reasons = (
        *(match.reasons if match.score < MAX_VARIANT_SCORE else ()),
        f"only one name has {query.generation or name.generation}",
    )
    return NameMatch(min(match.score, _GENERATION_SCORE), reasons, is_variant=False)


def _extract_generation(name: PersonName, generation: str) -> PersonName:
    """Return `name` with the suffix `generation` if it has that before its surname, as in `Aldo Jr. TOLVANE`."""
    tokens = tuple(token for token in name.tokens if parse_generation(token) != generation)
    return (
        name._replace(tokens=tokens, generation=generation)
        if generation and 0 < len(tokens) < len(name.tokens)
        else name
    )


def _compare_romanizations(name: PersonName, other: PersonName) -> NameMatch:
    text = " ".join(other.tokens)
    if not (system := compute_respellings(name.tokens).get(text.replace(" ", ""))):
        return NO_MATCH
    # `Chang Wei` may be `Zhang Wei`, but is a name in Pinyin too.
    is_certain = not all(map(is_pinyin, other.tokens))
    return NameMatch(
        0.9 if is_certain else 0.75,
        (f"{text} is {' '.join(name.tokens)} in {system}",),
        is_variant=is_certain,
    )


def _has_chinese_surname(name: PersonName) -> bool:
    return not load_word_set("names/persons", "very_common_surnames").isdisjoint(name.tokens)


def _compare_person_tokens(query: PersonName, name: PersonName, mode: AlignmentMode) -> NameMatch:
    def is_particle(token: str) -> bool:
        return len(token) > 1 and token in get_particles()

    alignment = align_tokens(query.tokens, name.tokens, mode)
    pairs = [pair for pair in alignment.pairs if not (is_particle(pair.left) and is_particle(pair.right))]
    query_extra, name_extra = (
        [token for token in tokens if not is_particle(token)] for tokens in alignment[1:]
    )
    spelled_pairs = [pair for pair in pairs if min(len(pair.left), len(pair.right)) > 1]
    if not spelled_pairs:
        return NO_MATCH
    if query_extra and name_extra:
        left, right = " ".join(query_extra), " ".join(name_extra)
        if mode is AlignmentMode.PERSON and " " not in left + right and _is_double_typo(pairs, left, right):
            match = build_match(pairs, DOUBLE_TYPO_SCORE, f"{left} is close to {right}")
            return match._replace(score=DOUBLE_TYPO_SCORE)
        return build_match(pairs, 0.4, f"{left} is not {right}")
    if _has_swapped_patronymic(query, name):
        return build_match(pairs, 0.5, "father and son are the other way round")
    extra, longer = (query_extra, query.tokens) if query_extra else (name_extra, name.tokens)
    if not extra:
        match = build_match(pairs)
        # Each part of a long name may be romanized in another way.
        is_romanization = len(spelled_pairs) > 2 and match.is_variant
        return match._replace(score=max(match.score, MIN_CANDIDATE_SCORE * is_romanization))
    is_surname_only = (
        len(pairs) == 1 and not query_extra and pairs[0].score >= MAX_VARIANT_SCORE and longer[0] in extra
    )
    if is_surname_only:
        return build_match(pairs, SURNAME_ONLY_SCORE, "only the surname is given")._replace(
            is_surname_only=True
        )
    # A middle initial that matches the other first name does not compensate for a different first name.
    if len(pairs) < 2 or (len(spelled_pairs) < 2 and longer[0] in extra):
        return build_match(pairs, 0.55, "only one part of the name agrees")
    # A middle name is omitted more often than a first name or a surname.
    factor = math.prod(0.88 if token in (longer[0], longer[-1]) else 0.94 for token in extra)
    return build_match(pairs, factor, f"one name adds {' '.join(extra)}")


def _is_double_typo(pairs: list[TokenPair], left: str, right: str) -> bool:
    """Return whether the tokens `left` and `right` are two edits apart, in names that agree well in `pairs`."""
    is_supported = all(pair.score == 1 for pair in pairs) or (
        len(pairs) > 1 and all(pair.is_variant for pair in pairs)
    )
    shorter, longer = sorted((left, right), key=len)
    distance = OSA.distance(shorter, longer, score_cutoff=2)
    if len(shorter) > 5 and len(pairs) > 1:
        distance = min(distance, OSA.distance(compute_phonetic_key(left), compute_phonetic_key(right)) + 1)
    is_close = len(shorter) > 1 and len(longer) > 2 and distance <= 2
    return is_supported and is_close and not differ_in_gender(shorter, longer)


def _has_swapped_patronymic(left: PersonName, right: PersonName) -> bool:
    """Return whether the names are like `Omar bin Ali` and `Ali bin Omar`."""
    particles = load_word_set("names/persons", "patronymic_particles")
    if min(len(left.tokens), len(right.tokens)) < 3 or not particles.issuperset(
        (left.tokens[1], right.tokens[1])
    ):
        return False
    return left.tokens[0] == right.tokens[2] != right.tokens[0] == left.tokens[2]
