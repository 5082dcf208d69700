"""Results of `search`, `overlap` and `screen`."""

from collections.abc import Iterable
from dataclasses import dataclass

from connectionlens.model.entity import TextSpans
from connectionlens.model.results import Page


@dataclass(frozen=True, slots=True)
class Hit:
    """A value that matches a search query."""

    source: str
    location: str
    field: str
    #: The whole value, the excerpt around the match, and the match offsets in that excerpt.
    text: str
    passage: str
    highlights: TextSpans
    #: `real`, `null`, `suspected` or `redacted`.
    status: str
    node: str
    record: str
    #: Whether a later version or a deletion supersedes its record.
    superseded: bool


@dataclass(frozen=True, slots=True)
class Facet:
    """The number of hits that one filter value would leave."""

    #: What to pass to `search` as `sources`, `formats`, `entity`, or `since` and `until`.
    value: str
    label: str
    count: int


class SearchResult(Page[Hit]):
    """One page of hits."""

    def __init__(
        self, hits: Iterable[Hit], total: int, facets: dict[str, tuple[Facet, ...]], suggestion: str | None
    ) -> None:
        super().__init__(hits, total)
        #: If requested: the counts by `source`, `format`, `entity` and `year`, over all pages.
        self.facets = facets
        #: If there is no hit: a respelled query that has hits.
        self.suggestion = suggestion


@dataclass(frozen=True, slots=True)
class Overlap:
    """An entity that two sets of sources both name."""

    id: str
    name: str
    type: str
    #: A quotation from each side.
    left: str
    right: str
    #: Where each quotation stands, and how many values of that side name the entity.
    left_source: str
    left_location: str
    left_node: str
    left_mentions: int
    right_source: str
    right_location: str
    right_node: str
    right_mentions: int


@dataclass(frozen=True, slots=True)
class ScreeningMatch:
    """A name from a screened list and one candidate match. `match` is None if there is none."""

    name: str
    match: str | None
    score: float
    reason: str
    #: The entity's id, or the node's if the name was only found in a value.
    id: str | None = None
    type: str | None = None
    mentions: int = 0
    #: The name's 1-based row number in the list.
    row: int = 0
