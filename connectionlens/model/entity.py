"""Entity types, entity spans and extraction requests."""

from collections.abc import Callable, Sequence
from enum import StrEnum
from typing import NamedTuple

#: Sorted (start, end) offsets into a text, in code points.
TextSpans = tuple[tuple[int, int], ...]


class EntityType(StrEnum):
    PERSON = "person"
    ORGANIZATION = "organization"
    LOCATION = "location"
    DATE = "date"
    EMAIL = "email"
    URI = "uri"
    #: A named record of any other type, such as a vessel or a product. NER never produces it.
    THING = "thing"


#: The relation types of a tie between a person and an organization.
TIE_RELATIONS = ("employment", "fees", "grant", "shares", "patent", "board", "other")


class EntitySpan(NamedTuple):
    """A named entity at `text[start:end]`."""

    start: int
    end: int
    type: EntityType
    confidence: float


class EntityCountConstraint(NamedTuple):
    """One term of an entity profile: `Organization+` has `min_count=1` and `max_count=None`."""

    type: EntityType
    min_count: int
    max_count: int | None


EntityProfile = tuple[EntityCountConstraint, ...]

#: The extraction mode that matches only dates, e-mail addresses and URIs.
PATTERNS_MODE = "patterns"


class ExtractionRequest(NamedTuple):
    """The input of one extraction. The resulting spans depend only on these fields and the model."""

    text: str
    #: A language code, to run its model; an entity type, if the text is one name; or `PATTERNS_MODE`.
    mode: str
    #: The spans of `text` that are excluded from extraction.
    masked_spans: TextSpans = ()


#: Returns the entity spans of each request. Results are cached.
ExtractFunction = Callable[[Sequence[ExtractionRequest]], list[list[EntitySpan]]]
