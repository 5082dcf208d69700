"""Connection search: resolve the query terms, select the best trees between them, and build the answers."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from connectionlens.explore import filters, term_resolution
from connectionlens.explore.answer_builder import AnswerFactory
from connectionlens.explore.graph import edge_weights
from connectionlens.explore.graph.csr import BoolArray
from connectionlens.explore.graph.steiner import SearchLimits, SteinerTree
from connectionlens.explore.results import Connections, Step
from connectionlens.explore.snapshot import Snapshot
from connectionlens.explore.term_resolution import TermMatches
from connectionlens.explore.tree_selection import TreeSelector
from connectionlens.explore.vertex_details import VertexDetails
from connectionlens.model.errors import UsageError
from connectionlens.storage.database import Database

MIN_TERM_COUNT, MAX_TERM_COUNT = 2, 5


@dataclass(frozen=True)
class ConnectQuery:
    names: Sequence[str]
    k: int
    avoid: Sequence[str]
    sources: Sequence[str]
    max_records: int | None
    stated_only: bool
    timeout: float
    include_weak: bool
    #: An answer with a step for which this returns true is skipped.
    is_step_rejected: Callable[[Step], bool] | None

    def __post_init__(self) -> None:
        if not MIN_TERM_COUNT <= len(self.names) <= MAX_TERM_COUNT:
            raise UsageError(
                f"Expected {MIN_TERM_COUNT} to {MAX_TERM_COUNT} names, not {len(self.names)}. "
                'Quote a name that has several words: "Ada Lovelace".'
            )
        k, max_records, timeout = self.k, self.max_records, self.timeout
        if k < 1 or (max_records is not None and max_records < 1) or not timeout >= 0:
            raise UsageError(
                f"Expected k >= 1, max_records >= 1 and timeout >= 0; got {k=}, {max_records=}, {timeout=}."
            )


def find_connections(db: Database, snapshot: Snapshot, query: ConnectQuery) -> Connections:
    deadline = time.monotonic() + query.timeout
    term_matches = [_resolve_term(db, snapshot, name, query.stated_only) for name in query.names]
    terms = tuple(matches.to_resolved_term() for matches in term_matches)
    excluded, avoided_labels = _build_excluded_mask(db, snapshot, query)
    if not all(term.found for term in terms):
        return Connections(True, (), terms, avoided=avoided_labels)
    factory = AnswerFactory(db, snapshot, term_matches, query.stated_only)

    def find_rejected_vertices(tree: SteinerTree) -> list[int] | None:
        return (
            factory.find_rejected_vertices(tree, query.is_step_rejected) if query.is_step_rejected else None
        )

    groups = [matches.to_terminal_group(snapshot) for matches in term_matches]
    common_word_terms = [
        index
        for index, matches in enumerate(term_matches)
        if not query.stated_only and _is_common_word(matches)
    ]
    selector = TreeSelector(
        snapshot, groups, query.k, query.max_records, find_rejected_vertices, common_word_terms
    )
    limits = SearchLimits(edge_weights.MAX_COST_GAP, deadline, excluded, query.stated_only)
    selection = selector.select_trees(limits, query.include_weak)
    answers = factory.build_answers(selection.meaningful + selection.weak * query.include_weak)
    return Connections(
        complete=selection.is_complete,
        answers=tuple(answers),
        terms=terms,
        weak_count=len(selection.weak),
        rejected_count=selection.rejected_count,
        avoided=avoided_labels,
        timed_out=not selection.is_complete,
    )


def _is_common_word(matches: TermMatches) -> bool:
    """Return whether a one-word entity name, such as `Orange`, occurs more often as a word than as that entity."""
    mention_count = sum(entity.mentions for entity, _ in matches.entities)
    return bool(matches.phrase and matches.phrase.is_one_word) and 0 < mention_count < len(matches.values)


def _resolve_term(db: Database, snapshot: Snapshot, text: str, stated_only: bool) -> TermMatches:
    """Resolve a name or an id. With `stated_only`, the values that spell its entities become terminals too.

    Most edges from a value to an entity are extracted, so a stated-only search could not leave the entity.
    """
    matches = term_resolution.resolve_term(db, snapshot, text)
    if not stated_only or not matches.entities:
        return matches
    name = text if matches.phrase else matches.entities[0][0].name
    value_matches = term_resolution.resolve_term(db, snapshot, name, entities=False)
    entity_ids = {entity.id for entity, _ in matches.entities}
    homonym_ids = {
        entity.id for entity, _ in term_resolution.resolve_term(db, snapshot, name).entities
    } - entity_ids
    is_homonym = np.isin(snapshot.vertices.mention_targets, snapshot.get_entity_vertices(list(homonym_ids)))
    homonym_nodes = set(snapshot.vertices.mention_nodes[is_homonym].tolist())
    values = {node: cost for node, cost in value_matches.values.items() if node not in homonym_nodes}
    return replace(matches, phrase=value_matches.phrase, values=values)


def _build_excluded_mask(
    db: Database, snapshot: Snapshot, query: ConnectQuery
) -> tuple[BoolArray | None, tuple[str, ...]]:
    """Return the mask of the vertices that the query excludes, or None, and a label for each `avoid` term."""
    if not query.avoid and not query.sources:
        return None, ()
    vertices, labels = snapshot.vertices, []
    excluded = np.zeros(snapshot.graph.vertex_count, np.bool_)
    if (source_ids := filters.resolve_source_ids(db, query.sources)) is not None:
        excluded[: snapshot.first_entity] = True
        for source_id in source_ids:
            excluded[snapshot.get_source_nodes(source_id)] = False
        excluded[snapshot.first_relation :] = excluded[vertices.records[snapshot.first_relation :]]
    for text in query.avoid:
        avoided = term_resolution.find_excluded_vertices(db, snapshot, text).astype(np.int64)
        excluded[avoided] = True
        is_name = any(map(str.isalpha, text.strip().removeprefix("id:").partition(":")[0]))
        labels.append(text if is_name else _format_vertex_label(db, snapshot, int(avoided[0])))
    return excluded, tuple(labels)


def _format_vertex_label(db: Database, snapshot: Snapshot, vertex: int) -> str:
    if not snapshot.is_shared_vertex(vertex):
        return VertexDetails(db, snapshot, [vertex]).build_record_node(vertex).label
    value_nodes = snapshot.vertices.mention_nodes[snapshot.vertices.mention_targets == vertex][:1].tolist()
    details = VertexDetails(db, snapshot, [vertex, *value_nodes])
    return details.build_shared_node(vertex, value_nodes[0] if value_nodes else vertex).label
