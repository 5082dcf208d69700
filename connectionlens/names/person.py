"""Parse a person's name, and decide whether two names can denote one person."""

import re
from functools import cache, lru_cache, partial
from itertools import accumulate, chain, permutations
from typing import NamedTuple

from connectionlens.names.particles import PARTICLES
from connectionlens.names.phonetics import compute_phonetic_key
from connectionlens.names.scripts import romanize
from connectionlens.names.titles import is_degree, is_rank, is_title, parse_generation, strip_rank
from connectionlens.text.normalization import tokenize
from connectionlens.text.word_lists import load_word_map, load_word_set

_load_words = partial(load_word_set, "names/persons")

_IGNORED_TEXT = re.compile(r"\([^)]*\)|'s$|\bet al\b")
_APOSTROPHE = re.compile(r"(?<=\w)['`](?=\w)")
#: A romanized Chinese, Korean or Vietnamese given name.
_SYLLABLES = re.compile(
    r"(?:(?:[zcstpnk]h|tr|ts|hs|ng|[b-df-hj-np-tv-z])?[aeiouyw]{1,4}(?:n[gh]?|[klmt])?){1,2}"
)
_WORD = re.compile(r"[^\s.]+")
_PLAIN_WORD = re.compile(r"[A-Z](?:[a-z]+(?:-?[A-Za-z][a-z]+)?)?")
_FEMININE_SURNAME = re.compile(r"\w{3,}(?:ov|ev|in)a")


class PersonName(NamedTuple):
    """The normalized tokens and initials of a name, given names first where the spelling shows the order."""

    tokens: tuple[str, ...]
    #: False for a surname or given name alone, with or without initials.
    is_full: bool
    generation: str = ""

    @property
    def key(self) -> str:
        """A key that is equal whether the surname is written first or last."""
        tokens = self.tokens
        # Order is significant if every token is a given name: `Thomas Bernard` is not `Bernard Thomas`.
        if self.is_full and not get_given_names().issuperset(tokens):
            tokens = min(tokens[index:] + tokens[:index] for index in range(len(tokens)))
        return f"person:{' '.join(tokens)}:{self.generation}{'' if self.is_full else '?'}"

    @property
    def content_tokens(self) -> list[str]:
        """The tokens that are neither initials nor particles."""
        particles = get_particles()
        return [token for token in self.tokens if len(token) > 1 and token not in particles]

    @property
    def is_common(self) -> bool:
        """Whether the name is so frequent that a merge requires a shared attribute."""
        return _is_common(self)


@lru_cache(maxsize=1 << 14)
def _is_common(name: PersonName) -> bool:
    if not name.is_full:
        return True
    for surname, given_name in permutations((name.tokens[0], name.tokens[-1])):
        if surname in _load_words("very_common_surnames") and (
            len(name.tokens) > 2 or given_name in get_given_names() or _SYLLABLES.fullmatch(given_name)
        ):
            return True
    return _load_words("common_surnames", "common_given").issuperset(name.content_tokens)


@cache
def get_particles() -> frozenset[str]:
    """Return the normalized particles of person names."""
    return PARTICLES | _load_words("particles", "patronymic_particles")


@cache
def get_given_names() -> frozenset[str]:
    """Return the frequent given names."""
    return load_word_set("names/corpus_vocabulary", "given") | _load_words("common_given", "male", "female")


def get_common_surnames() -> frozenset[str]:
    """Return the surnames that very many people have."""
    return _load_words("very_common_surnames", "common_surnames")


@cache
def get_known_names() -> frozenset[str]:
    """Return the frequent given names and surnames."""
    return get_given_names() | get_common_surnames()


def is_given_name(token: str) -> bool:
    """Return whether the normalized `token` is attested as a given name, however rare."""
    return token in get_given_names() or token in load_word_set("names/token_statistics", "given")


def get_formal_name(token: str) -> str:
    """Return the given name of which `token` is a frequent nickname, or `token` itself."""
    return load_word_map("names/persons", "nicknames").get(token, token)


def differ_in_gender(left: str, right: str) -> bool:
    """Return whether two similar tokens are a masculine and a feminine form: `Mario`, `Maria`; `Orlov`, `Orlova`."""
    shorter, longer = sorted((left, right), key=len)
    if longer[:-1] == shorter and _FEMININE_SURNAME.fullmatch(longer):
        return True
    # `Alexandre` and `Serge` are the French for `Alexander` and `Sergei`.
    if sorted(left) == sorted(right) or longer.endswith(("ei", "ey")):
        return False
    endings = {left[-1], right[-1]}
    return len(endings) > 1 and not endings.isdisjoint("ae") and get_given_names().issuperset((left, right))


def is_title_compatible(name: PersonName, gendered_title: str) -> bool:
    """Return whether `gendered_title` (`mr`, `mrs` or "") agrees with the given name of `name`."""
    return not gendered_title or name.tokens[0] not in _load_words(
        "female" if gendered_title == "mr" else "male"
    )


@lru_cache(maxsize=1 << 14)
def parse_person(text: str) -> PersonName:
    """Parse `text` as a person's name, independently of titles, order, case, accents and script."""
    plain_parts = list(map(_tokenize_plain_word, text.split(" ")))
    # Most names are capitalized words around any middle initials, which need none of the steps below.
    if all(plain_parts) and len(plain_parts[0][0]) > 1 < len(plain_parts[-1][0]):
        return PersonName(tuple(chain.from_iterable(plain_parts)), _is_full(plain_parts))
    text = _APOSTROPHE.sub("", strip_rank(_IGNORED_TEXT.sub(" ", romanize(text))))
    segments = [
        words
        for segment in text.split(",")
        if (words := [word for word in _WORD.findall(segment) if not is_title(word)])
    ]
    while len(segments) > 1 and " " in text.partition(",")[0].strip() and is_degree("".join(segments[-1])):
        segments.pop()
    generation = ""
    for words in segments:
        if (len(words) > 2 or len(segments) > 1) and (suffix := parse_generation(words[-1])):
            generation = suffix
            words.pop()
    segments = [words for words in segments if words]
    words = [word for segment in (reversed(segments) if len(segments) == 2 else segments) for word in segment]
    if len(words) > 2 and text.startswith("M. ") and _may_be_given(words[1]):
        del words[0]  # Monsieur
    is_mixed_case = not text.isupper()
    # In `JO, Yong Chol`, the capitals before the comma are a surname and not initials.
    surname_words = segments[0] if len(segments) == 2 else []
    parts = [
        part
        for word in words
        if (part := tokenize(word) if word in surname_words else _split_word(word, words, is_mixed_case))
    ]
    if len(segments) == 1 and len(parts) == len(words):
        parts = _reorder_given_name_first(parts, words)
    return PersonName(tuple(token for part in parts for token in part), _is_full(parts), generation)


@lru_cache(maxsize=1 << 16)
def _tokenize_plain_word(word: str) -> list[str]:
    """Return the tokens of an initial or a capitalized `word` that is no title, rank or generation, else none."""
    is_plain = _PLAIN_WORD.fullmatch(word) and not (is_title(word) or is_rank(word) or parse_generation(word))
    return tokenize(word) if is_plain else []


def _is_likely_given(token: str) -> bool:
    return token in _load_words("common_given") or (
        token in get_given_names() and token not in get_common_surnames()
    )


def _may_be_given(word: str) -> bool:
    token = "".join(tokenize(word)[:1])
    is_unlikely = len(token) < 2 or token in get_common_surnames() or token in get_particles()
    return token in get_given_names() or not is_unlikely


def _split_word(word: str, words: list[str], is_mixed_case: bool) -> list[str]:
    """Return the tokens of `word`, or its letters if it is a run of initials such as `JM`."""
    tokens = tokenize(word)
    if len(tokens) != 1 or not word.isupper() or len(word) > 3 or not tokens[0].isalpha():
        return tokens
    token = tokens[0]
    if token in get_common_surnames() or token in get_particles() or token in _load_words("common_given"):
        return tokens
    has_vowel = not set(token).isdisjoint("aeiouy")
    if has_vowel and (len(token) == 3 or (len(token) == 2 < len(words) and not is_mixed_case)):
        # In `Anne GAY` the capitals are the surname; in `Martin JAB` they are initials.
        others = (other for other in words if other is not word)
        if not is_mixed_case or any(not get_given_names().isdisjoint(tokenize(other)) for other in others):
            return tokens
    return list(token)


def _reorder_given_name_first(parts: list[list[str]], words: list[str]) -> list[list[str]]:
    """Rotate `parts` for the surname-first forms `Martin JM`, `Martin Jean M.` and `MARTIN Jean`."""
    is_initial = [len(max(part, key=len)) == 1 for part in parts]
    if is_initial and is_initial[-1] and not is_initial[0]:
        end = len(parts) - is_initial[::-1].index(False)
        offset = next((index for index in range(1, end) if _is_likely_given(parts[index][0])), end)
    else:
        is_upper = [word.isupper() and not initial for word, initial in zip(words, is_initial, strict=True)]
        offset = is_upper.index(False) if is_upper and is_upper[0] and not is_upper[-1] else 0
    return parts[offset:] + parts[:offset]


def _is_full(parts: list[list[str]]) -> bool:
    spelled_parts = [part for part in parts if len(max(part, key=len)) > 1]
    content_parts = [part for part in spelled_parts if not get_particles().issuperset(part)]
    # `Ben Carter` and `Minh Le` contain no particle.
    if len(spelled_parts) == len(parts) == 2 and len(content_parts) == 1:
        return spelled_parts[0] in (["ben"], ["al"]) or spelled_parts[0] is content_parts[0]
    if len(content_parts) < 2 or any(token.isdigit() for part in parts for token in part):
        return False
    tokens = {token for part in content_parts for token in part}
    if tokens <= load_word_set("names/corpus_vocabulary", "everyday") and tokens.isdisjoint(
        get_known_names()
    ):
        return False
    # `J. Robert Oppenheimer` is a full name, and `J. Garcia Lopez` is not.
    return parts[0] is spelled_parts[0] or _is_likely_given(spelled_parts[0][0])


def are_names_compatible(left: PersonName, right: PersonName) -> bool:
    """Return whether the names differ only by initials, order, hyphens or additional names."""
    if left.generation != right.generation and left.generation and right.generation:
        return False
    if sorted(left.tokens) == sorted(right.tokens) and left.key == right.key:
        return True
    shorter, unmatched = sorted((_align_spacing(left, right), _align_spacing(right, left)), key=len)
    missing = []
    for token in shorter:
        if token in unmatched and len(token) > 1:
            unmatched.remove(token)
        else:
            missing.append(token)
    if len(missing) == len(shorter):
        return False
    # If only the surname is shared, the first names must agree: `Jerome Dorn` is not `James J. Dorn`.
    if missing and len(missing) + 1 == len(shorter) and not _is_abbreviation(missing[0], unmatched[0]):
        return False
    for token in missing:
        counterpart = next((other for other in unmatched if _is_abbreviation(token, other)), None)
        if counterpart is None:
            return False
        unmatched.remove(counterpart)
    return True


def compute_match_signatures(name: PersonName) -> tuple[set[str] | None, set[str]]:
    """Return the forms of the first token of `name`, or None if it matches anything, and the forms of all tokens.

    If two names are compatible or sound alike, the first set of one intersects the second set of the other.
    """

    def list_forms(index: int) -> list[str]:
        token = name.tokens[index]
        return [*map(compute_phonetic_key, (token, get_formal_name(token))), *accumulate(name.tokens[index:])]

    forms = list(map(list_forms, range(len(name.tokens))))
    is_wildcard = not forms or len(name.tokens[0]) == 1 or name.tokens[0] in get_particles()
    return None if is_wildcard else {*forms[0], name.tokens[0][0]}, set(chain.from_iterable(forms))


def adds_middle_initials(name: PersonName, base: PersonName) -> bool:
    """Return whether `name` is the full name `base` plus initials after the first name: `Ines K. Varga`."""
    tokens = (*name.tokens[:1], *(token for token in name.tokens[1:] if len(token) > 1))
    return base.is_full and name._replace(tokens=tokens).key == base.key


def _align_spacing(name: PersonName, reference: PersonName) -> list[str]:
    """Return the tokens of `name` without particles, with `xiao ming` joined if `reference` has `xiaoming`."""
    tokens: list[str] = []
    for token in name.tokens:
        if tokens and tokens[-1] + token in reference.tokens:
            tokens[-1] += token
        else:
            tokens.append(token)
    content_tokens = [token for token in tokens if token not in get_particles() or len(token) == 1]
    return content_tokens if len(content_tokens) > 1 else tokens


def _is_abbreviation(left: str, right: str) -> bool:
    shorter, longer = sorted((left, right), key=len)
    return shorter == longer[0] or get_formal_name(shorter) == longer
