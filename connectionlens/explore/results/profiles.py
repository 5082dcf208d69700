"""Results of `show` and `record`."""

from dataclasses import dataclass, field

from connectionlens.explore.results.connections import Edge, Neighbours, Node, ResolvedTerm, StepKind
from connectionlens.model.entity import TextSpans
from connectionlens.model.relation import Relation


@dataclass(frozen=True, slots=True)
class RecordMention:
    """A mention, at `value[start:end]`."""

    entity: str
    type: str
    start: int
    end: int
    confidence: float


@dataclass(frozen=True, slots=True)
class RecordNode:
    """A node of a record's tree."""

    id: str
    #: None for the record's root node.
    parent: str | None
    depth: int
    kind: str
    name: str
    field: str
    location: str
    value: str | None
    #: The value's null label, and the spans that are excluded from named-entity recognition.
    status: str | None
    reason: str
    silent: TextSpans
    mentions: tuple[RecordMention, ...]


@dataclass(frozen=True, slots=True)
class Record:
    id: str
    label: str
    identifier: str | None
    source: str
    checksum: str
    location: str
    #: In document order, each node after its parent.
    parts: tuple[RecordNode, ...]
    #: Whether a later version or a deletion supersedes it.
    superseded: bool


@dataclass(frozen=True, slots=True)
class DeclaredTie:
    person: str
    organization: str
    relation: str
    year: int | None
    unclear: bool
    evidence: Edge


@dataclass(frozen=True, slots=True)
class CooccurringEntity:
    """An entity that occurs in the same records as the profiled entity."""

    node: Node
    records: int
    #: The step kind of their closest co-occurrence.
    kind: StepKind


@dataclass(frozen=True, slots=True)
class SourceSummary:
    """An entity's occurrences in one source. Counts are complete; lists may be truncated."""

    source: str
    mention_count: int
    mentions: tuple[Edge, ...]
    tie_count: int
    ties: tuple[DeclaredTie, ...]
    neighbours: tuple[CooccurringEntity, ...]
    neighbour_count: int
    #: The typed relations other than `ties`.
    relation_count: int
    relations: tuple[Relation, ...]


@dataclass(frozen=True, slots=True)
class EntityProfile:
    """An entity with its spellings, similarity links and occurrences by source."""

    id: str
    name: str
    type: str
    mentions: int
    spellings: tuple[str, ...]
    #: False for a generic name, through which no answer passes.
    joins: bool
    #: Its similarity links: probable duplicates and parent organizations.
    alike: Neighbours
    sources: tuple[SourceSummary, ...]
    #: The values that structured records give it, by kind: `birth_date`, `identifier`, `country`...
    attributes: dict[str, tuple[str, ...]] = field(hash=False)
    #: Its dated ties and relations, oldest first. If truncated, the latest ones.
    timeline: tuple[Relation, ...] = ()
    timeline_count: int = 0


@dataclass(frozen=True, slots=True)
class ShowResult:
    """The entities that a name resolves to: several for homonyms, none for an unknown name."""

    term: ResolvedTerm
    entities: tuple[EntityProfile, ...]
