"""Parse an organization's name: `The Norvex-Alta S.A.` has the tokens norvex, alta and the legal form `sa`."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache, partial
from typing import NamedTuple

from connectionlens.names.legal_forms import Tokens, is_legal_form, is_local_form, split_legal_form
from connectionlens.names.person import get_given_names, get_known_names
from connectionlens.names.scripts import romanize
from connectionlens.text.normalization import normalize_text, tokenize
from connectionlens.text.word_lists import load_word_map, load_word_set

#: Return the union of the named lists of `data/organizations.toml`.
load_organization_words = partial(load_word_set, "names/organizations")

#: The periods of `S.A.` and the apostrophes of `Moody's` and `Int'l`.
_MARK_IN_WORD = re.compile(r"(?<=\b\w)\.(?=\w\b)|(?<=\w\w)'(?=\w\b)")
_PARENTHESIZED_ACRONYM = re.compile(r"\(([A-Z]{2,8})\)\s*$")
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z]{3})(?=[A-Z][a-z]{2})")


class OrganizationName(NamedTuple):
    """The normalized tokens of a name, and its canonical legal form or ""."""

    tokens: Tokens
    legal_form: str

    @property
    def fingerprint(self) -> str:
        """The concatenated tokens, because `EUSA Pharma` and `Eusapharma` are one name."""
        return "".join(self.tokens)

    @property
    def key(self) -> str:
        return f"organization:{self.fingerprint}:{self.legal_form}"

    @property
    def content_tokens(self) -> list[str]:
        """The tokens without connectors such as `of` and `de`."""
        connectors = load_organization_words("connectors")
        return [token for token in self.tokens if token not in connectors]

    @property
    def stem(self) -> Tokens:
        """The tokens without surrounding industry and territory words: norvex for `Groupe Norvex Pharma UK`."""
        start, end = 0, len(self.tokens)
        while start < end and self.tokens[start] in load_organization_words("descriptors"):
            start += 1
        while start < end and self.tokens[end - 1] in load_organization_words(
            "industry_words", "territories"
        ):
            end -= 1
        stem = self.tokens[start:end]
        # `Bank of China` and `Institut de France` are generic without their territory.
        if get_generic_words().issuperset(stem) or stem[-1] in load_organization_words("connectors"):
            return self.tokens
        return stem

    @property
    def is_linkable(self) -> bool:
        """False for names that many organizations share, such as `Department of Surgery`, `SCI` or `JM`."""
        fingerprint = self.fingerprint
        if is_local_form(self.legal_form) and _is_generic_property_name(self.tokens):
            return False
        if fingerprint.isdigit() or _is_generic_name(self.tokens):
            # `General Medical Ltd` is a registered name, although each token is generic.
            is_generic_token = fingerprint.isdigit() or fingerprint in get_generic_words()
            return bool(self.legal_form) and (len(self.tokens) > 1 or not is_generic_token)
        if self.legal_form:
            return not is_legal_form(fingerprint.upper())
        if len(fingerprint) < 3:
            return not fingerprint.isalpha() or fingerprint in load_organization_words("two_letter_names")
        is_country = len(fingerprint) > 3 and fingerprint in load_organization_words("territories")
        return not is_country and not is_legal_form(fingerprint.upper())


@cache
def get_generic_words() -> frozenset[str]:
    """Return the tokens that occur in the names of many unrelated organizations."""
    expansions = load_word_map("names/organizations", "abbreviations")
    tokens = load_organization_words("generic", "industry_words", "connectors")
    return tokens | {expansions.get(token, token) for token in tokens}


@cache
def get_dictionary_words() -> frozenset[str]:
    """Return the generic tokens and the English and French dictionary words."""
    tokens = (
        get_generic_words()
        | load_word_set("names/corpus_vocabulary", "everyday", "ordinary")
        | load_organization_words("local_adjectives", "unit_heads", "unit_tails")
    )
    return tokens - load_organization_words("territories")


def is_dictionary_word(token: str) -> bool:
    """Return whether the normalized `token` is an ordinary word in a language of the NER corpora."""
    return token in get_dictionary_words() or token in load_word_set("names/token_statistics", "dictionary")


def get_known_acronym(name: OrganizationName) -> str:
    """Return the widely known acronym of `name` in lower case, or ""."""
    return load_word_map("names/organizations", "acronyms").get(" ".join(name.tokens), "")


def _is_generic_name(tokens: Tokens) -> bool:
    is_local = not load_organization_words("local_adjectives").isdisjoint(tokens)
    if not (all(map(is_dictionary_word, tokens)) if is_local else get_dictionary_words().issuperset(tokens)):
        return _is_subdivision(tokens) or _is_eponymous_school(tokens)
    name = OrganizationName(tokens, "")
    if " ".join(tokens) in load_organization_words("well_known") or get_known_acronym(name):
        return False
    if not tokens or is_local:
        return not ends_in_toponym(tokens)
    if len(tokens) == 1:
        return tokens[0] in get_generic_words() or tokens[0] in load_word_set(
            "names/corpus_vocabulary", "everyday"
        )
    content_count = len(name.content_tokens)
    if content_count > 2 and not load_organization_words("national_adjectives").isdisjoint(tokens[1:]):
        return False
    if content_count == 2 < len(tokens) and tokens[0] in load_organization_words("generic_heads"):
        return True
    if tokens[0] in load_organization_words("unit_heads") or tokens[-1] in load_organization_words(
        "unit_tails"
    ):
        return True
    # Three industry words form a plausible company name: `Global Health Partners`.
    is_company_name = len(tokens) > 2 and load_organization_words("industry_words").issuperset(tokens)
    return get_generic_words().issuperset(tokens) and not is_company_name


def ends_in_toponym(tokens: Sequence[str]) -> bool:
    """Return whether `tokens` end in a toponym made of dictionary words: `Conseil régional Grand Est`."""
    toponyms = load_organization_words("dictionary_toponyms")
    return any("".join(tokens[start:]) in toponyms for start in range(len(tokens)))


def _is_subdivision(tokens: Tokens) -> bool:
    """Return whether the name is unique only within an institution: `Section 28`, `Division of Glycobiology`."""
    if len(tokens) in (3, 4) and tokens[1] == "of":
        return tokens[0] in load_organization_words("unit_tails")
    is_numbered = len(tokens) > 1 and tokens[1].isdigit() and len(tokens[1]) < 3
    return is_numbered and tokens[0] in load_organization_words("unit_heads", "unit_tails")


def _is_generic_property_name(tokens: Tokens) -> bool:
    """Return whether hundreds of property companies have the name: `SCI du Moulin`, `SCI Les Tilleuls`."""
    has_only_articles = len(tokens) > 1 and load_organization_words("connectors").issuperset(tokens[:-1])
    return has_only_articles or get_dictionary_words().issuperset(tokens)


def _is_eponymous_school(tokens: Tokens) -> bool:
    return (
        len(tokens) > 2
        and tokens[0] in load_organization_words("school_heads")
        and (tokens[-2] in get_given_names() or tokens[-2] in ("saint", "sainte"))
        and tokens[-3] != "de"
        and get_dictionary_words().issuperset(tokens[1:-2])
    )


@lru_cache(maxsize=1 << 14)
def parse_organization(text: str) -> OrganizationName:
    """Parse `text` as an organization's name, independently of case, accents, punctuation and script."""
    stop_words = load_organization_words("stop_words")
    expansions = load_word_map("names/organizations", "abbreviations")
    text = romanize(text[: text.rindex("(")] if extract_stated_acronym(text) else text)
    tokens = tokenize(_MARK_IN_WORD.sub("", text) if "." in text or "'" in text else text)
    return OrganizationName(
        *split_legal_form(
            tuple([expansions.get(token, token) for token in tokens if token not in stop_words])
        )
    )


@cache
def _get_non_brand_words() -> frozenset[str]:
    return (
        get_dictionary_words()
        | get_known_names()
        | load_organization_words("territories", "common_brand_words")
    )


def is_brand(stem: Tokens) -> bool:
    """Return whether `stem` has an invented word, so that the names that start with it are related."""
    if not load_organization_words("generic", "connectors").isdisjoint((stem[0], stem[-1])):
        return False
    return any(len(token) > 3 and token.isalpha() and token not in _get_non_brand_words() for token in stem)


def extract_stated_acronym(text: str) -> str:
    """Return the lower-case acronym that ends a name such as `Orthopaedic Spine Development (OSD)`, or ""."""
    match = _PARENTHESIZED_ACRONYM.search(text) if ")" in text else None
    return match[1].lower() if match and is_acronym_of(match[1].lower(), text[: match.start()]) else ""


def is_acronym_of(letters: str, text: str) -> bool:
    """Return whether `letters` are a subsequence of `text` that starts with its first letter."""
    normalized = normalize_text(text)
    remaining_letters = iter(normalized)
    return normalized[:1] == letters[0] and all(letter in remaining_letters for letter in letters)


def compute_acronym(text: str, name: OrganizationName) -> str:
    """Return the initials of `text`, whose parsed form is `name`: `gsk` for `GlaxoSmithKline`."""
    spaced_text, boundary_count = _CAMEL_CASE_BOUNDARY.subn(" ", text)
    return "".join(
        [token[0] for token in (parse_organization(spaced_text) if boundary_count else name).content_tokens]
    )
