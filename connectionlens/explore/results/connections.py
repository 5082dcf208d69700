"""Results of `connect`, `neighbours` and `paths`."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import TYPE_CHECKING

from connectionlens.model.entity import TextSpans

if TYPE_CHECKING:
    import networkx


@dataclass(frozen=True, slots=True)
class Suggestion:
    """An entity that may match a name in a query."""

    id: str
    name: str
    type: str
    mentions: int
    #: What distinguishes it from a listed entity with the same name. Empty if there is none.
    description: str = ""


@dataclass(frozen=True, slots=True)
class ResolvedTerm:
    """The entities and values that one term of a query resolved to."""

    text: str
    #: False if the term matches no vertex that can be connected.
    found: bool
    #: True if it matches several entities. All of them are searched; an id selects one.
    ambiguous: bool
    entities: tuple[Suggestion, ...]
    #: The number of other values that contain its words.
    values: int
    #: The number of nulls and negated statements that contain its words. These are never connected.
    nulls: int
    #: Entities with a similar name, which were not searched.
    suggestions: tuple[Suggestion, ...]


@dataclass(frozen=True, slots=True)
class Node:
    id: str
    #: An entity's type; `record`; `shared value`; or `text`, for the words of a keyword.
    kind: str
    label: str
    source: str | None = None
    location: str | None = None


class EdgeBasis(StrEnum):
    """The origin of an edge: a file's structure, entity extraction, or an inference."""

    STATED = "stated"
    EXTRACTED = "extracted"
    INFERRED = "inferred"


@dataclass(frozen=True, slots=True)
class Edge:
    """An edge from a record to its content or link target, or between two entities."""

    from_: str
    to: str
    #: The field's name, the link's label, or the role and type of a relation.
    label: str
    #: An `EdgeBasis` value, as a plain string: the GraphML writer of NetworkX rejects subclasses of `str`.
    basis: str
    confidence: float
    #: The reason for an inferred edge, or a caveat.
    note: str = ""
    quotation: str = ""
    #: The offsets of the names in `quotation`.
    highlights: TextSpans = ()
    source: str | None = None
    #: The SHA-256 of the source.
    checksum: str | None = None
    location: str | None = None
    field: str | None = None
    #: The ids of the quoted node and of its record.
    node: str | None = None
    record: str | None = None
    #: Whether the quotation starts, or ends, in the middle of a sentence.
    cut_before: bool = False
    cut_after: bool = False


class StepKind(StrEnum):
    #: A relation between a person and an organization that the record declares.
    TIE = "tie"
    #: A typed relation between any two entities that a structured record states.
    RELATION = "relation"
    #: Values in fields of the same record, or of the same item in it.
    FIELDS = "fields"
    #: A link between records that the file states, such as a foreign key.
    LINK = "link"
    #: Mentioned in the same sentence, or only in the same record. No relation is stated.
    SENTENCE = "same sentence"
    COOCCURRENCE = "co-occurrence"
    #: A similarity link between two entities.
    INFERRED = "inferred"


class Strength(StrEnum):
    #: Every step is a relation, a link or a pair of fields, and no person is matched by name alone.
    STRONG = "strong"
    #: Some step is a co-occurrence, a guess, or a person matched by name alone.
    MODERATE = "moderate"
    #: Unrelated names are connected in the same way, such as through a country or a category.
    WEAK = "weak"


@dataclass(frozen=True, slots=True)
class Step:
    """The part of an answer that lies in one record, or one inferred link."""

    kind: StepKind
    #: The ids of the nodes that it joins, the start node first.
    ends: tuple[str, ...]
    #: A description of what the step does and does not show.
    note: str
    record: Node | None
    edges: tuple[Edge, ...]


@dataclass(frozen=True, slots=True)
class Answer:
    """A tree of records and entities, with the nodes inside each record contracted."""

    #: In (0, 1]. It ranks the answers to one query and is not a probability.
    score: float
    nodes: tuple[Node, ...]
    edges: tuple[Edge, ...]
    steps: tuple[Step, ...]
    #: The id of the node that matches each query term.
    matches: tuple[str, ...]
    strength: Strength
    #: The index in `steps` of the step that proves least, and why. None if there is no step.
    weakest_step: int | None
    weakness: str
    #: A one-line heading: the record of a direct connection, or else the intermediates.
    summary: str

    def to_networkx(self) -> "networkx.MultiDiGraph":
        return _build_networkx_graph([self])


@dataclass(frozen=True, slots=True)
class Connections:
    #: False after a timeout, or if there is no answer and there are `warnings`. An empty result means
    #: "not connected" only if this is true.
    complete: bool
    answers: tuple[Answer, ...]
    terms: tuple[ResolvedTerm, ...]
    #: The number of weak answers that `weak=True` adds, or has added.
    weak_count: int = 0
    #: The number of answers that were skipped because of a rejected step.
    rejected_count: int = 0
    #: A label for each `avoid` term.
    avoided: tuple[str, ...] = ()
    timed_out: bool = False
    #: Why the graph is incomplete. See `gaps`.
    warnings: tuple[str, ...] = ()

    def to_networkx(self) -> "networkx.MultiDiGraph":
        """Return the union of all answers as one graph."""
        return _build_networkx_graph(self.answers)


@dataclass(frozen=True, slots=True)
class Neighbours:
    """One page of the edges incident to a node. `nodes` excludes that node."""

    nodes: tuple[Node, ...]
    edges: tuple[Edge, ...]
    #: The edge count of all pages.
    total: int


@dataclass(frozen=True, slots=True)
class PathKind:
    """A metapath: a sequence of fields that connects entities of two types."""

    #: Its 1-based rank, which `path_rows` takes.
    number: int
    path: str
    kind: StepKind
    count: int


@dataclass(frozen=True, slots=True)
class PathRow:
    """One instance of a metapath. `via` is set if the path crosses two records."""

    from_: str
    to: str
    via: str | None
    source: str
    location: str
    to_source: str
    to_location: str
    from_id: str
    to_id: str
    #: The ids of the nodes at the two locations.
    node: str
    to_node: str


def _build_networkx_graph(answers: Iterable[Answer]) -> "networkx.MultiDiGraph":
    import networkx

    def get_attributes(item: Node | Edge, *excluded_keys: str) -> dict[str, object]:
        # GraphML and GEXF can write neither None nor a tuple.
        return {
            key: value
            for key, value in asdict(item).items()
            if value is not None and key not in excluded_keys
        }

    graph, answers = networkx.MultiDiGraph(), list(answers)
    graph.add_nodes_from((node.id, get_attributes(node, "id")) for answer in answers for node in answer.nodes)
    for edge in dict.fromkeys(edge for answer in answers for edge in answer.edges):
        graph.add_edge(edge.from_, edge.to, **get_attributes(edge, "from_", "to", "highlights"))
    return graph
