"""Score two tokens of names, allowing for romanization, typos, nicknames and abbreviations."""

import re
from enum import IntEnum, auto
from functools import cache, lru_cache
from typing import NamedTuple, Self

from rapidfuzz.distance import OSA, Prefix

from connectionlens.names.organization import get_dictionary_words, is_acronym_of
from connectionlens.names.person import differ_in_gender, get_given_names
from connectionlens.names.phonetics import (
    compute_abjad_skeleton,
    compute_coarse_key,
    compute_consonant_skeleton,
    compute_phonetic_key,
)
from connectionlens.text.word_lists import load_word_file, load_word_map, split_terms

_NUMERAL = re.compile(r"0*(\d+)(?:st|nd|rd|th)?")
_PINYIN_CONTRAST = re.compile("(?<=[zcs])h|(?<=[ei]n)g(?![aeiou])")
#: Digits that OCR or obfuscation puts for letters.
_LOOKALIKES = str.maketrans("01l34579", "oiieastg")
_MIN_VARIANT_SCORE = 0.9
#: Two longer tokens may differ by any one sound.
_MAX_SHORT_TOKEN_LENGTH = 8
_VOWELS = frozenset("aeiou")
_NO_SCORE = (0.0, "")


class AlignmentMode(IntEnum):
    """Which variations two names may have."""

    #: Initials and nicknames.
    PERSON = auto()
    #: Pinyin has one spelling per syllable, so a different letter is nearly always a different name.
    PINYIN = auto()
    #: Abbreviated words and spelled-out numbers.
    ORGANIZATION = auto()
    #: Missing vowels, because one name is in a script such as Arabic or Devanagari.
    ABJAD = auto()


#: Reading a member from its enum class costs as much as a function call.
_PERSON, _PINYIN, _ORGANIZATION, _ABJAD = AlignmentMode


class TokenPair(NamedTuple):
    """Two aligned tokens. `reason` is a true statement about them, and is empty if they are equal."""

    score: float
    reason: str
    left: str
    right: str

    @property
    def is_variant(self) -> bool:
        """Whether the tokens are one word in two notations, as opposed to a typo, an initial or a nickname."""
        if self.score >= _MIN_VARIANT_SCORE:
            return True
        left, right = analyze_token(self.left.replace(" ", "")), analyze_token(self.right.replace(" ", ""))
        return left.coarse.key == right.coarse.key or (
            left.sounds.has_same_consonants(right.sounds) and sorted(left.text) != sorted(right.text)
        )


class _Sounds(NamedTuple):
    key: str
    skeleton: str
    #: The first sound, or "" for any vowel.
    onset: str

    @classmethod
    def from_spelling(cls, key: str, spelling: str) -> Self:
        onset = compute_phonetic_key(spelling)[:1]
        return cls(key, compute_consonant_skeleton(spelling), "" if onset in _VOWELS else onset)

    def has_same_consonants(self, other: Self) -> bool:
        return self.skeleton == other.skeleton != "" and self.onset == other.onset


class TokenFeatures(NamedTuple):
    """What the comparison of tokens needs to know of each, since one token is compared with many."""

    text: str
    number: str | None
    sounds: _Sounds
    coarse: _Sounds
    #: The phonetic keys with `j` and with `ch` read as in German.
    german_keys: tuple[str, ...]
    #: Two tokens that `compare_tokens` matches, in any mode, share one of these keys.
    pairing_keys: frozenset[str]


@lru_cache(maxsize=1 << 17)
def analyze_token(token: str) -> TokenFeatures:
    number, key, coarse_key = _parse_number(token), compute_phonetic_key(token), compute_coarse_key(token)
    sounds = _Sounds.from_spelling(key, token)
    coarse = sounds if coarse_key == key == token else _Sounds.from_spelling(coarse_key, coarse_key)
    readings = token.replace("j", "y"), token.replace("ch", "kh")
    # An initial, an abbreviation and a stem keep the first letter. An edit of it keeps the last two, or swaps two.
    keys = {
        token,
        f"<{token[:1].translate(_LOOKALIKES)}",
        f">{token[-2:]}",
        f"^{min(token[:2], token[1::-1])}",
    }
    keys.update([f"={compute_abjad_skeleton(spelling)}" for spelling in {token, *readings}])
    keys.update((f"~{coarse.skeleton}", f"#{number or token}"), get_listed_variants(token))
    if len(token) > _MAX_SHORT_TOKEN_LENGTH:
        keys.update((f"({key[:2]}", f"){key[-2:]}", "*" if len(key) < 6 else token))
    return TokenFeatures(
        token, number, sounds, coarse, tuple(map(compute_phonetic_key, readings)), frozenset(keys)
    )


def compare_tokens(left: str, right: str, mode: AlignmentMode) -> TokenPair | None:
    """Return the score of two normalized tokens with its reason, or None if they are different words."""
    if left == right:
        return TokenPair(1, "", left, right)
    shorter, longer = (left, right) if len(left) <= len(right) else (right, left)
    score, relation = _score_tokens(analyze_token(shorter), analyze_token(longer), mode)
    return TokenPair(score, f"{shorter} {relation} {longer}", left, right) if score else None


def _score_tokens(first: TokenFeatures, second: TokenFeatures, mode: AlignmentMode) -> tuple[float, str]:
    """Score the token `first` against one that is no shorter. Each rule needs one of the `pairing_keys`."""
    shorter, longer = first.text, second.text
    is_person, is_organization = mode is _PERSON, mode is _ORGANIZATION
    if shorter.isdigit() or longer.isdigit() or (is_organization and first.number):
        return (0.94, "is") if first.number == second.number else _NO_SCORE
    if is_person and longer in _load_surname_spellings().get(shorter, ()):
        return 0.9, "is another spelling of"
    if shorter == longer[0] and (is_person or mode is _PINYIN):
        return 0.85, "is the initial of"
    if mode is _PINYIN:
        is_similar = len(shorter) > 4 and _merge_pinyin_sounds(shorter) == _merge_pinyin_sounds(longer)
        return (0.75, "sounds similar to") if is_similar else _NO_SCORE
    if len(shorter) < 2:
        return _NO_SCORE
    if is_person and longer in _load_nickname_variants().get(shorter, ()):
        result = 0.88, "is a nickname for"
    else:
        result = _score_spellings(first, second, mode)
    return _NO_SCORE if result[0] and is_person and differ_in_gender(shorter, longer) else result


def _score_spellings(first: TokenFeatures, second: TokenFeatures, mode: AlignmentMode) -> tuple[float, str]:
    shorter, longer = first.text, second.text
    if _have_same_pronunciation(first, second):
        return 0.94, "sounds like"
    if (
        len(shorter) > 3
        and not (shorter.isalpha() and longer.isalpha())
        and shorter.translate(_LOOKALIKES) == longer.translate(_LOOKALIKES)
    ):
        return 0.89, "looks like"
    if mode is _ABJAD:
        is_similar = compute_abjad_skeleton(shorter) == compute_abjad_skeleton(longer) != ""
        return (0.92, "has the consonants of") if is_similar else _NO_SCORE
    if mode is _ORGANIZATION and _is_abbreviation(shorter, longer):
        return 0.92, "abbreviates"
    result = _score_typo(first, second, min_length=3 if mode is _PERSON else 4)
    if mode is _PERSON:
        return (
            (0.85, "sounds similar to")
            if result[0] < 0.85 and first.coarse.key == second.coarse.key
            else result
        )
    if not result[0] and Prefix.similarity(shorter, longer) >= max(6, len(longer) - 3):
        return 0.85, "has the stem of"
    return result


def _have_same_pronunciation(left: TokenFeatures, right: TokenFeatures) -> bool:
    """Return whether two tokens have one phonetic key, with `j` and `ch` read as in English or as in German."""
    left_keys, right_keys = left.german_keys, right.german_keys
    return (
        left.sounds.key == right.sounds.key
        or (left_keys[0] == right_keys[0] and ("j" in left.text) != ("j" in right.text))
        or (left_keys[1] == right_keys[1] and ("ch" in left.text) != ("ch" in right.text))
    )


def _merge_pinyin_sounds(token: str) -> str:
    """Return `token` without the contrasts that southern speakers omit: `zh`, `ch`, `sh` and a final `ng`."""
    return _PINYIN_CONTRAST.sub("", token)


def _score_typo(first: TokenFeatures, second: TokenFeatures, min_length: int) -> tuple[float, str]:
    """Score an edit: it matters less in a long token, and less in a vowel than in a consonant."""
    (shorter, _, sounds, coarse, _, _), (longer, _, other_sounds, other_coarse, _, _) = first, second
    has_same_consonants = sounds.has_same_consonants(other_sounds)
    if (len(shorter) >= min_length or has_same_consonants) and OSA.distance(shorter, longer) == 1:
        # Two known given names, such as `Harry` and `Larry`, are less likely to be a typo.
        if not has_same_consonants and get_given_names().issuperset((shorter, longer)):
            return 0.75, "is one letter from"
        is_minor = len(longer) > 5 or (has_same_consonants and len(longer) > 3)
        return 0.88 if is_minor else 0.82 if len(longer) > 3 else 0.75, "is one letter from"
    if has_same_consonants:
        key_distance = OSA.distance(sounds.key, other_sounds.key)
        if len(longer) > 3 and key_distance == 1:
            return 0.88, "has the consonant sounds of"
        # Companies invent short words, many of which share three consonants.
        if len(sounds.skeleton) >= min_length and min(key_distance, 4) <= len(longer) // 4 + 1:
            return 0.82, "has the consonant sounds of"
    if coarse.key == other_coarse.key and len(longer) >= min_length:
        return 0.85, "sounds similar to"
    if (
        len(shorter) > 5
        and coarse.has_same_consonants(other_coarse)
        and OSA.distance(coarse.key, other_coarse.key) == 1
    ):
        return 0.8, "sounds similar to"
    if len(shorter) > _MAX_SHORT_TOKEN_LENGTH and OSA.distance(sounds.key, other_sounds.key) == 1:
        return 0.78, "is one sound from"
    return _NO_SCORE


def _is_abbreviation(shorter: str, longer: str) -> bool:
    """Return whether `shorter` truncates (`tech`) or contracts (`svcs`) the dictionary word `longer`."""
    if len(longer) - len(shorter) < 2 or longer not in get_dictionary_words():
        return False
    if longer.startswith(shorter):
        return len(shorter) > 2
    return sum(letter in _VOWELS for letter in shorter[1:]) <= len(shorter) // 5 and is_acronym_of(
        shorter, longer
    )


def _parse_number(token: str) -> str | None:
    """Return the digits of the cardinal, ordinal or Roman numeral `token`, or None."""
    if numeral := _NUMERAL.fullmatch(token):
        return numeral[1]
    return load_word_map("names/organizations", "numbers").get(token)


def get_listed_variants(token: str) -> set[str]:
    """Return the variants of `token` that no rule gives: nicknames, formal names and traditional spellings."""
    return _load_nickname_variants().get(token, set()) | _load_surname_spellings().get(token, set())


@cache
def _load_surname_spellings() -> dict[str, set[str]]:
    variants: dict[str, set[str]] = {}
    for surname, spellings in load_word_file("names/persons")["surname_spellings"].items():
        for spelling in split_terms(spellings):
            variants.setdefault(surname, set()).add(spelling)
            variants.setdefault(spelling, set()).add(surname)
    return variants


@cache
def _load_nickname_variants() -> dict[str, set[str]]:
    variants: dict[str, set[str]] = {}
    for file in ("names/persons", "names/nicknames"):
        for name, nicknames in load_word_file(file)["nicknames"].items():
            for nickname in split_terms(nicknames) if name in get_given_names() else ():
                if len(nickname) < len(name):
                    variants.setdefault(name, set()).add(nickname)
                    variants.setdefault(nickname, set()).add(name)
    return variants
