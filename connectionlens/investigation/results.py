"""The result types of watchlist and case operations. Timestamps are ISO 8601 strings."""

from dataclasses import dataclass
from enum import StrEnum

from connectionlens.explore.results import Edge, Node, Step


class SourceState(StrEnum):
    """What has happened to the sources behind a hit or a case item."""

    CURRENT = "current"
    #: A changed version of the file was loaded.
    SUPERSEDED = "superseded"
    REMOVED = "removed"


@dataclass(frozen=True, slots=True)
class Watchlist:
    watchlist: str
    #: The numbers of listed names, of hits that are not dismissed, and of those hits that are new.
    names: int
    hits: int
    new: int
    created: str


@dataclass(frozen=True, slots=True)
class WatchlistHit:
    """A listed name and an entity or value that it matches. The first eight attributes are those of `screen`."""

    name: str
    #: None if all its sources were removed.
    match: str | None
    score: float
    reason: str
    id: str | None
    type: str | None
    mentions: int
    row: int
    watchlist: str
    first_seen: str
    #: The number that `dismiss` takes.
    hit: int
    new: bool
    dismissed: bool
    status: SourceState
    sources: list[str]
    #: The sources that make the hit new.
    new_sources: list[str]


class ItemKind(StrEnum):
    ANSWER = "answer"
    ENTITY = "entity"
    RECORD = "record"


class Verdict(StrEnum):
    UNCHECKED = "unchecked"
    VERIFIED = "verified"
    FALSE = "false"


@dataclass(frozen=True, slots=True)
class ItemContent:
    """The copy of a part of the graph that a case item stores."""

    nodes: tuple[Node, ...]
    #: The ids of the nodes that the item is about.
    matches: tuple[str, ...]
    edges: tuple[Edge, ...] = ()
    steps: tuple[Step, ...] = ()
    #: An entity's first mentions, or a record's values.
    quotations: tuple[Edge, ...] = ()


@dataclass(frozen=True, slots=True)
class CaseNote:
    id: int
    #: The numbers of the item and the step that it is about, if any.
    item: int | None
    step: int | None
    text: str
    added: str


@dataclass(frozen=True, slots=True)
class CaseItem:
    number: int
    kind: ItemKind
    title: str
    added: str
    status: SourceState
    content: ItemContent
    #: One for each of `content.steps`.
    verdicts: tuple[Verdict, ...]


@dataclass(frozen=True, slots=True)
class Case:
    case: str
    items: tuple[CaseItem, ...]
    notes: tuple[CaseNote, ...]
    #: The diagram: the union of all items, without the steps marked false.
    nodes: tuple[Node, ...]
    edges: tuple[Edge, ...]


@dataclass(frozen=True, slots=True)
class CaseSummary:
    case: str
    items: int
    notes: int
    created: str
