"""Attributes of an entity other than its name, and their agreement or conflict."""

import re
from collections import defaultdict
from collections.abc import Iterable
from enum import StrEnum
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from connectionlens.names.identifiers import (
    IDENTIFIER_PATTERN,
    compute_email_key,
    normalize_identifier,
    parse_orcid,
)
from connectionlens.names.organization import get_generic_words, load_organization_words
from connectionlens.names.territories import parse_country
from connectionlens.text.dates import is_dummy_date, parse_date
from connectionlens.text.normalization import tokenize
from connectionlens.text.word_lists import load_word_map

#: The scheme of a number in an unspecified register. Two registers may issue the same number.
UNKNOWN_SCHEME = "registration"
#: Schemes in which one entity can have several codes.
_MULTI_VALUED_SCHEMES = ("passport", "iban", "phone", "siret", "isin", "vat")
_EMAIL_PATTERN = re.compile(r"(?:Electronic address:\s*)?\S+@\S+")
_FULL_DATE_LENGTH = len("1970-12-31")


class AttributeKind(StrEnum):
    """The kinds of attribute. The values are stored in `local_entity.attributes` and in decisions."""

    ORCID = "orcid"
    BIRTH_DATE = "birth_date"
    EMAIL = "email"
    AFFILIATION = "affiliation"
    ADDRESS = "address"
    COUNTRY = "country"
    #: Of a town, the ISO 3166-2 code of its state or province.
    STATE = "state"
    #: Of an institution, the `names.towns.Site` of its address.
    SITE = "site"
    #: `scheme:code`.
    IDENTIFIER = "identifier"
    #: Local entities with an equal subject key are one entity, whatever their names.
    SUBJECT_KEY = "subject_key"
    #: The surface form of another name of the entity.
    ALIAS = "alias"
    #: The key of the address for which the name is the display name in a mail header.
    MAILBOX = "mailbox"
    #: The domain of that address.
    MAIL_DOMAIN = "mail_domain"
    #: The name key of another person in the same field of the same record.
    COAUTHOR = "peer"
    COMMON_NAME_COAUTHOR = "common_peer"
    #: Of a long name, the acronym that a text gives for it; of that acronym, the long name's fingerprint.
    ACRONYM = "acronym"
    EXPANSION = "expansion"


class Attribute(NamedTuple):
    """An `AttributeKind` and a normalized value."""

    kind: str
    value: str


def parse_attribute(kind: str, text: str, month_first: bool = False) -> Attribute | None:
    """Normalize `text` as an attribute of `kind`. Return None if it is invalid or not informative."""
    value = None
    match kind:
        case AttributeKind.ORCID:
            value = parse_orcid(text)
        case AttributeKind.BIRTH_DATE:
            value = _parse_birth_date(text, month_first)
        case AttributeKind.EMAIL:
            address = IDENTIFIER_PATTERN.match(text)
            value = compute_email_key(address["email"]) if address and address["email"] else None
        case AttributeKind.AFFILIATION:
            value = _normalize_affiliation(text)
        case AttributeKind.ADDRESS:
            tokens = tokenize(text)
            value = " ".join(tokens) if len(tokens) > 2 and not "".join(tokens).isalpha() else None
        case AttributeKind.COUNTRY:
            value = parse_country(text)
        case AttributeKind.IDENTIFIER:
            scheme, _, code = text.partition(":")
            if scheme == AttributeKind.ORCID:
                return parse_attribute(AttributeKind.ORCID, code)
            value = f"{scheme}:{normalized}" if (normalized := normalize_identifier(scheme, code)) else None
    return Attribute(kind, value) if value else None


def _parse_birth_date(text: str, month_first: bool) -> str | None:
    date = parse_date(text, month_first, allow_serial=True)
    # The Unix epoch is a dummy date, but also how registers write the birth year 1970.
    if date is None or (date.year != 1970 and is_dummy_date(date.isoformat())):
        return None
    return date.isoformat()


def get_reliable_date(date: str) -> str:
    """Return the ISO `date`, or only its year for 1 January, which registers use for an unknown day."""
    return date.removesuffix("-01-01")


def is_full_date(date: str) -> bool:
    """Return whether the ISO `date` reliably gives a day."""
    return len(get_reliable_date(date)) == _FULL_DATE_LENGTH


def is_date_typo(left: str, right: str) -> bool:
    """Return whether two full dates differ by one digit after the decade, or by swapping day and month."""
    differing = [index for index, (a, b) in enumerate(zip(left, right, strict=False)) if a != b]
    is_swapped = left == f"{right[:4]}-{right[8:]}-{right[5:7]}"
    return len(left) == len(right) == _FULL_DATE_LENGTH and (
        is_swapped or (len(differing) == 1 and differing[0] > 2)
    )


@lru_cache(maxsize=1 << 10)
def _normalize_affiliation(text: str) -> str | None:
    expansions = load_word_map("names/organizations", "abbreviations")
    text = _EMAIL_PATTERN.sub(" ", text) if "@" in text else text
    tokens = {expansions.get(token, token) for token in tokenize(text) if not token.isdigit()}
    tokens -= load_organization_words("connectors", "stop_words")
    is_specific = tokens - get_generic_words() - load_organization_words("territories")
    return " ".join(sorted(tokens)) if is_specific else None


@lru_cache(maxsize=1 << 12)
def _tokenize_affiliation(affiliation: str) -> frozenset[str]:
    return frozenset(affiliation.split())


class AttributeSet(defaultdict[str, set[str]]):
    """The attribute values of one or more local entities, by kind."""

    def __init__(self, attributes: Iterable[Attribute] = ()) -> None:
        super().__init__(set)
        for kind, value in attributes:
            self[kind].add(value)

    def merge_from(self, other: "AttributeSet") -> None:
        for kind, values in other.items():
            self[kind] |= values

    def differs_in(self, kind: AttributeKind, other: "AttributeSet") -> bool:
        """Return whether both sets have values of `kind`, and none in common."""
        left, right = self.get(kind), other.get(kind)
        return bool(left and right and left.isdisjoint(right))

    def contradicts(self, other: "AttributeSet") -> bool:
        """Return whether an ORCID, an identifier or a birth date proves that these are two entities."""
        if self.differs_in(AttributeKind.ORCID, other) or self._has_conflicting_identifier(other):
            return True
        has_dates = self.get(AttributeKind.BIRTH_DATE) and other.get(AttributeKind.BIRTH_DATE)
        return bool(has_dates) and not self.find_shared_birth_date(other)

    def find_shared_birth_date(self, other: "AttributeSet") -> str:
        """Return the longest ISO prefix on which a birth date of each set agrees in full, or ""."""
        pairs = product(self._select_precise_birth_dates(), other._select_precise_birth_dates())
        return max((min(a, b) for a, b in pairs if a.startswith(b) or b.startswith(a)), key=len, default="")

    def compute_affiliation_similarity(self, other: "AttributeSet") -> float:
        """Return the highest Jaccard similarity between an affiliation of each set."""
        left, right = (map(_tokenize_affiliation, side[AttributeKind.AFFILIATION]) for side in (self, other))
        return max((len(a & b) / len(a | b) for a, b in product(left, right)), default=0)

    def count_shared_coauthors(self, other: "AttributeSet") -> float:
        """Return the number of shared co-authors. One with a common name counts for a third."""
        kind, common_kind = AttributeKind.COAUTHOR, AttributeKind.COMMON_NAME_COAUTHOR
        return len(self[kind] & other[kind]) + len(self[common_kind] & other[common_kind]) / 3

    def _select_precise_birth_dates(self) -> list[str]:
        """Omit `1970` beside `1970-12-31`, because any date of that year would agree with it."""
        dates = set(map(get_reliable_date, self[AttributeKind.BIRTH_DATE]))
        return [
            date for date in dates if not any(other != date and other.startswith(date) for other in dates)
        ]

    def _has_conflicting_identifier(self, other: "AttributeSet") -> bool:
        if not self.differs_in(AttributeKind.IDENTIFIER, other):
            return False
        left, right = (
            {value.partition(":")[0] for value in side[AttributeKind.IDENTIFIER]} for side in (self, other)
        )
        return bool((left & right).difference(_MULTI_VALUED_SCHEMES))
