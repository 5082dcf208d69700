"""Load reports and the result rows of graph listings."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Generic, NamedTuple, TypeVar

from connectionlens.model.schema import UnlinkedReference

T = TypeVar("T")


class Page(list[T], Generic[T]):
    """One page of result rows. `total` is the row count of all pages."""

    def __init__(self, rows: Iterable[T], total: int) -> None:
        super().__init__(rows)
        self.total = total


@dataclass(frozen=True, slots=True)
class CoverageWarning:
    """A reason why an empty result may be incomplete."""

    text: str
    #: The operation that resolves or explains it: `load`, `extract` or `sources`.
    operation: str


class ProgressEvent(NamedTuple):
    """The progress of a stage. `total` is 0 while it is unknown."""

    stage: str
    done: float = 0
    total: float = 0
    #: Whether the operation is blocked by another process.
    is_waiting: bool = False
    #: The position of the stage's phase in a load or an extraction, from 1. Otherwise 0.
    phase_number: int = 0
    phase_count: int = 0
    #: The estimated remaining time of the whole operation.
    seconds_left: float | None = None
    #: Whether `seconds_left` omits a model whose speed is not known yet.
    is_lower_bound: bool = False


ProgressCallback = Callable[[ProgressEvent], None]


@dataclass
class Report:
    """The result of a load or an extraction. Files are identified by absolute path."""

    loaded: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    #: Files whose content equals that of another file. The content is stored once, with both paths.
    copies: list[str] = field(default_factory=list)
    #: Paths whose previous version was removed from the graph. `recover` restores its bytes.
    superseded: list[str] = field(default_factory=list)
    #: The error message of each file that failed to load.
    failed: dict[str, str] = field(default_factory=dict)
    #: The warnings of each partly loaded file.
    partial: dict[str, list[str]] = field(default_factory=dict)
    #: By language, the reason why its texts are pending.
    pending: dict[str, str] = field(default_factory=dict)
    #: The path patterns of the rules file that match no field of the graph.
    unused_rules: list[str] = field(default_factory=list)
    #: The references of the loaded files that match few records or none.
    unlinked: list[UnlinkedReference] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)
    #: The number of records that a later version or a deletion superseded. They stay searchable.
    superseded_records: int = 0
    #: The character encoding of each loaded text file that is not UTF-8.
    encodings: dict[str, str] = field(default_factory=dict)
    #: By watchlist, the number of hits that this operation found or added a source to.
    watchlist_hits: dict[str, int] = field(default_factory=dict)

    @property
    def complete(self) -> bool:
        return not (self.failed or self.partial or self.pending)

    def add_stage_seconds(self, stage: str, seconds: float) -> None:
        self.seconds[stage] = self.seconds.get(stage, 0) + seconds

    @contextmanager
    def time_stage(self, stage: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.add_stage_seconds(stage, time.perf_counter() - started)


@dataclass(frozen=True, slots=True)
class Source:
    """A loaded path and its status."""

    source: str
    #: `loaded`, `partial` or `failed`; `superseded` for an earlier version.
    status: str
    nodes: int
    problem: str | None
    format: str | None
    preset: str | None
    #: SHA-256 of the file.
    checksum: str | None
    models: list[str]
    loaded: str
    #: The character encoding of a text file that is not UTF-8.
    encoding: str | None


@dataclass(frozen=True, slots=True)
class Overview:
    """The part of `Stats` that needs no count of the whole graph."""

    sources: int
    entities: int
    seconds: dict[str, float]
    entities_by_type: dict[str, int]


@dataclass(frozen=True, slots=True)
class Stats:
    sources: int
    nodes: int
    edges: int
    #: Distinct texts.
    values: int
    #: Distinct pairs of a field and a null value.
    nulls: int
    entities: int
    #: Distinct texts with pending extraction.
    pending: int
    #: The last build's time by stage. `parse`, `nulls` and `store` overlap.
    seconds: dict[str, float]
    entities_by_type: dict[str, int]


@dataclass(frozen=True, slots=True)
class Null:
    """The null label of one value of a field."""

    field: str
    value: str
    count: int
    reason: str
    #: `null`, `suspected`, `redacted`, or `real` for a low-confidence value that was kept.
    status: str
    certainty: float


@dataclass(frozen=True, slots=True)
class FieldNullCount:
    """The part of `FieldSummary` that needs no comparison of values."""

    field: str
    values: int
    nulls: int
    null_share: float


@dataclass(frozen=True, slots=True)
class FieldSummary:
    """The null counts and extraction cost of a field, over all sources."""

    field: str
    values: int
    distinct: int
    nulls: int
    null_share: float
    #: The extraction mode: a language model, one entity type, patterns only, or none.
    read_as: str
    #: The result of field type inference on a sample.
    decision: str | None
    characters: int
    #: The number of characters of its distinct values that skipped NER.
    spared: int
    seconds: float


class EntityOrder(StrEnum):
    """The count by which entities are ranked. Each value is a field of `Entity`."""

    MENTIONS = "mentions"
    RELATIONS = "relations"
    SOURCES = "sources"


@dataclass(frozen=True, slots=True)
class Entity:
    id: str
    name: str
    type: str
    mentions: int
    #: The number of distinct partners in its ties and relations.
    relations: int
    #: The number of sources that name it.
    sources: int


@dataclass(frozen=True, slots=True)
class Mention:
    """An entity mention: `text` is the slice from `start` to `end` of the stored value."""

    entity: str
    name: str
    type: str
    text: str
    start: int
    end: int
    confidence: float
    source: str
    location: str


@dataclass(frozen=True, slots=True)
class Tie:
    """A relation between a person and an organization. `organization` is the surface form in the record."""

    person: str
    organization: str
    relation: str
    #: The record's identifier, such as a PMID; else its location.
    record: str
    source: str
    location: str
    quote: str
    year: int | None
    #: True if the mention matches several people, including this one.
    unclear: bool
    person_id: str
    organization_id: str
    node: str
    #: The other locations at which the same record states the tie.
    also: list[str]
    #: These are as in `Relation`.
    type: str
    role: str
    amount: float | None
    currency: str | None
    share: str | None
    start: str | None
    end: str | None


@dataclass(frozen=True, slots=True)
class Node:
    id: str
    parent: str | None
    record: str
    kind: str
    field: str
    detail: str
    text: str | None
    source: str
    location: str


@dataclass(frozen=True, slots=True)
class Decision:
    """A review decision of the user."""

    id: int
    action: str
    summary: str
    made: str
    undone: bool
