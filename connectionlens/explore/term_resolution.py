"""Resolve a query term (a name, a keyword or an id) to the entities and values that it denotes."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from math import log2

import numpy as np

from connectionlens.explore.graph import edge_weights
from connectionlens.explore.graph.csr import BoolArray, Int64Array
from connectionlens.explore.graph.steiner import TerminalGroup
from connectionlens.explore.name_lookup import find_similar_entities
from connectionlens.explore.phrases import NormalizedText, Phrase, parse_phrase
from connectionlens.explore.results import ResolvedTerm, Suggestion
from connectionlens.explore.snapshot import Snapshot
from connectionlens.model.column import NullStatus
from connectionlens.model.entity import EntityType, TextSpans
from connectionlens.model.errors import UsageError
from connectionlens.names.name_match import MIN_CANDIDATE_SCORE, MIN_EQUIVALENT_SCORE
from connectionlens.names.organization import parse_organization
from connectionlens.names.parser import PROPER_NAME_TYPES
from connectionlens.names.person import adds_middle_initials, parse_person
from connectionlens.names.similarity import compare_names
from connectionlens.storage import entities as entity_storage
from connectionlens.storage import node_details, text_index
from connectionlens.storage.copy_format import parse_ranges
from connectionlens.storage.database import Database
from connectionlens.storage.entities import EntityRow
from connectionlens.text.normalization import normalize_text
from connectionlens.text.word_lists import load_word_map

NAMED_TYPES = (*PROPER_NAME_TYPES, EntityType.THING)
_ID_PATTERN = re.compile(r"(?P<prefix>id:)?(?P<number>-?\d{1,19})(?::\w+)?")
_MAX_SUGGESTIONS = 8
_CANDIDATES_PER_COMPLETION = 40
#: Minimum score at which a term resolves to a variant spelling that has no typo.
_MIN_VARIANT_SCORE = 0.8
#: A keyword in a longer value says less about that value.
_MAX_SHORT_VALUE_LENGTH = 200

ScoredEntity = tuple[EntityRow, float]


@dataclass
class TermMatches:
    """The entities and values that one query term matches."""

    text: str
    phrase: Phrase | None = None
    #: The entities that the term denotes, and those that only resemble it.
    entities: list[ScoredEntity] = field(default_factory=list)
    similar_entities: list[EntityRow] = field(default_factory=list)
    #: The start cost of each matching node or shared value, by vertex.
    values: dict[int, int] = field(default_factory=dict)
    null_count: int = 0

    def to_resolved_term(self) -> ResolvedTerm:
        entities = sorted(
            (entity for entity, _ in self.entities), key=lambda entity: (not entity.joins, -entity.mentions)
        )
        # One name tagged with two types is a tagging error, not an ambiguity.
        is_ambiguous = len({entity.type for entity in entities}) < len(entities)
        similar = build_suggestions(self.similar_entities[:_MAX_SUGGESTIONS])
        is_found = bool(entities or self.values)
        return ResolvedTerm(
            self.text,
            is_found,
            is_ambiguous,
            build_suggestions(entities),
            len(self.values),
            self.null_count,
            similar,
        )

    def to_terminal_group(self, snapshot: Snapshot) -> TerminalGroup:
        vertices = snapshot.get_entity_vertices([entity.id for entity, _ in self.entities]).tolist()
        # An unlinkable entity has few mentions and so cheap edges, which must not outrank a linkable homonym.
        mention_count = sum(entity.mentions for entity, _ in self.entities if entity.joins)
        penalty = (
            edge_weights.KEYWORD_COST + edge_weights.COST_PER_BIT * log2(mention_count)
            if mention_count
            else 0
        )
        costs = [
            round(edge_weights.MAX_MISMATCH_PENALTY * (1 - score) + penalty * (not entity.joins))
            for entity, score in self.entities
        ]
        return TerminalGroup(np.array([*vertices, *self.values]), np.array([*costs, *self.values.values()]))

    def find_spans(self, text: str, masked_offsets: list[int]) -> TextSpans:
        """Return the occurrences of the term in `text` that overlap no masked span."""
        spans = NormalizedText(text).find_spans(self.phrase) if self.phrase else ()
        masks = parse_ranges(masked_offsets)
        return tuple(
            span for span in spans if not any(start < span[1] and span[0] < end for start, end in masks)
        )


def build_suggestions(entities: Iterable[EntityRow]) -> tuple[Suggestion, ...]:
    return tuple(Suggestion(str(entity.id), entity.name, entity.type, entity.mentions) for entity in entities)


def complete_name(db: Database, prefix: str, limit: int) -> tuple[Suggestion, ...]:
    """Return up to `limit` entities that match `prefix`, those whose name starts with it first."""
    query = " ".join(Phrase.from_text(prefix).words)
    entities = entity_storage.find_by_tokens(db, query, prefix=True, limit=_CANDIDATES_PER_COMPLETION * limit)
    entities.sort(
        key=lambda entity: (
            entity.type not in NAMED_TYPES,
            not normalize_text(entity.name).startswith(query),
        )
    )
    return build_suggestions(entities[:limit])


def get_vertex_index(db: Database, snapshot: Snapshot, public_id: str) -> int:
    """Return the index in `snapshot` of the node, entity or shared value with `public_id`."""
    vertex = _find_vertex(db, snapshot, str(public_id))
    if vertex is None:
        raise UsageError(
            f"Nothing in the graph has the id {public_id}. Its source may have been removed or replaced."
        )
    return vertex


def resolve_term(db: Database, snapshot: Snapshot, text: str, entities: bool = True) -> TermMatches:
    """Return the entities that `text` names, if `entities`, and the other values that contain it as a phrase."""
    if id_matches := _resolve_id(db, snapshot, text.strip()):
        return id_matches
    matches = TermMatches(text, phrase := parse_phrase(text))
    if entities:
        _select_entities(matches, _find_candidates(db, text, phrase, MIN_CANDIDATE_SCORE))
    _add_value_matches(db, snapshot, matches, phrase)
    if not matches.entities and not matches.values and not matches.null_count:
        variants, matches.similar_entities = _find_variants(db, text)
        if entities:
            matches.entities = variants
    return matches


def find_named_entities(db: Database, text: str) -> list[EntityRow]:
    """Return the entity with the id `text`, or those whose name has its tokens or is equivalent to it."""
    if (id_match := _ID_PATTERN.fullmatch(text.strip())) and id_match["prefix"]:
        if not (entities := entity_storage.find_by_ids(db, _parse_id(text))):
            raise UsageError(f"No entity has the {text}. Its sources may have been removed.")
        return entities
    return [entity for entity, _ in _find_candidates(db, text, parse_phrase(text), MIN_EQUIVALENT_SCORE)]


def find_related_entities(db: Database, text: str) -> list[EntityRow]:
    """Return what else `text` may denote: by a similarity link or a known acronym, or else by a similar name."""
    if not (named := find_named_entities(db, text)):
        return [entity for entity, _ in find_similar_entities(db, text)][:_MAX_SUGGESTIONS]
    named_ids = [entity.id for entity in named]
    equivalent_ids = [entity.id for entity in named if _score_entity(text, entity) >= MIN_EQUIVALENT_SCORE]
    links = node_details.get_similarity_links(db, equivalent_ids or named_ids)
    related_ids = {entity_id for link in links for entity_id in (link.origin, link.target)}
    query = " ".join(parse_organization(text).tokens)
    for expansion, acronym in load_word_map("names/organizations", "acronyms").items():
        if query in (expansion, acronym):
            counterparts = entity_storage.find_by_tokens(db, acronym if query == expansion else expansion)
            related_ids.update(entity.id for entity in counterparts)
    return entity_storage.find_by_ids(db, related_ids.difference(named_ids))


def find_excluded_vertices(db: Database, snapshot: Snapshot, text: str) -> Int64Array:
    """Return the vertices that `text` denotes as an id, a record identifier, a name or a whole value."""
    vertices = snapshot.get_node_vertices(node_details.find_records_by_identifier(db, text.strip())).tolist()
    if (vertex := _find_vertex(db, snapshot, text)) is not None:
        vertices = [vertex]
    if vertices:
        return np.concatenate([vertices, *map(snapshot.get_record_vertices, vertices)])
    matches, query = resolve_term(db, snapshot, text), normalize_text(text)
    postings = text_index.find_postings(db, matches.phrase.terms) if matches.phrase else []
    max_size = 4 * len(text) + _MAX_SHORT_VALUE_LENGTH
    texts = text_index.get_texts(db, (posting for posting in postings if posting.size_bytes < max_size))
    node_ids = [
        node_id
        for posting in postings
        if normalize_text(texts.get(posting.text_id, "")) == query
        for node_id in posting.node_ids
    ]
    if not node_ids and not matches.entities:
        hint = f" Did you mean {matches.similar_entities[0].name!r}?" if matches.similar_entities else ""
        raise UsageError(f"Nothing in the graph is called {text!r}, so it cannot be avoided.{hint}")
    entity_vertices = snapshot.get_entity_vertices([entity.id for entity, _ in matches.entities])
    return np.concatenate((snapshot.get_node_vertices(node_ids), entity_vertices))


def _find_variants(db: Database, text: str) -> tuple[list[ScoredEntity], list[EntityRow]]:
    """Return the entities whose name is `text` in another script or romanization, and the other similar ones."""
    similar = find_similar_entities(db, text)
    best_score = similar[0][1].score if similar else 0
    variants = [
        (entity, match.score)
        for entity, match in similar
        if match.score == best_score >= _MIN_VARIANT_SCORE and match.is_variant
    ]
    variant_ids = {entity.id for entity, _ in variants}
    return variants, [entity for entity, _ in similar if entity.id not in variant_ids]


def _score_entity(query: str, entity: EntityRow) -> float:
    if normalize_text(query) in map(normalize_text, entity.spellings):
        return 1.0
    return max(
        compare_names(query.strip('"“”* '), spelling, entity.type).score for spelling in entity.spellings
    )


def _parse_id(text: str) -> list[int]:
    """Return a list with the 64-bit id that `text` spells, or an empty list."""
    id_match = _ID_PATTERN.fullmatch(text.strip())
    return [number] if id_match and not abs(number := int(id_match["number"])) >> 63 else []


def _find_vertex(db: Database, snapshot: Snapshot, text: str) -> int | None:
    """Return the vertex with the id `text`, following the redirect of a retired entity id."""
    for number in _parse_id(text):
        if (vertex := snapshot.find_vertex(number)) is not None:
            return vertex
        for successor_id in entity_storage.get_successor_ids(db, [number]).values():
            return snapshot.find_vertex(successor_id)
    return None


def _resolve_id(db: Database, snapshot: Snapshot, text: str) -> TermMatches | None:
    """Resolve `text` as an id. Without `id:`, only an entity or a shared value matches: it may be a phone number."""
    id_match = _ID_PATTERN.fullmatch(text)
    if not id_match or not (id_match["prefix"] or _find_vertex(db, snapshot, text) is not None):
        return None
    vertex = get_vertex_index(db, snapshot, text)
    if snapshot.first_entity <= vertex < snapshot.first_value:
        return TermMatches(text, entities=[(entity_storage.find_by_ids(db, _parse_id(text))[0], 1.0)])
    return (
        TermMatches(text, values={vertex: 0})
        if id_match["prefix"] or snapshot.is_shared_vertex(vertex)
        else None
    )


def _find_candidates(db: Database, text: str, phrase: Phrase, min_score: float) -> list[ScoredEntity]:
    """Return the entities that have all tokens of `text`, or lack some and reach `min_score`, best first."""
    candidates = {
        entity.id: (entity, _score_entity(text, entity))
        for entity in entity_storage.find_by_tokens(db, text, phrase.is_prefix)
    }
    if not phrase.is_prefix and not any(score == 1 and entity.joins for entity, score in candidates.values()):
        # The graph may lack the title, the initials or the legal form of the query.
        for tokens in {
            frozenset(parse_person(text).content_tokens),
            frozenset(parse_organization(text).tokens),
        }:
            for entity in (
                entity_storage.find_by_tokens(db, " ".join(tokens)) if tokens < set(phrase.words) else ()
            ):
                if (score := _score_entity(text, entity)) >= min_score:
                    candidates[entity.id] = entity, score
    return sorted(candidates.values(), key=lambda item: (-item[1], -item[0].mentions, item[0].id))


def _select_entities(matches: TermMatches, candidates: list[ScoredEntity]) -> None:
    """Select the entities with the whole name. If there is none, as for a surname, select all partial matches."""
    has_whole_name = "*" not in matches.text and any(
        score >= MIN_EQUIVALENT_SCORE and entity.joins for entity, score in candidates
    )
    query = parse_person(matches.text)
    persons = {
        entity.id: parse_person(entity.name) for entity, _ in candidates if entity.type == EntityType.PERSON
    }
    has_namesake = any(person.key == query.key for person in persons.values())
    for entity, score in candidates:
        person = persons.get(entity.id)
        # A son may have his father's name as an alias.
        is_other_generation = person and has_namesake and person.generation != query.generation
        if not is_other_generation and (
            score >= MIN_EQUIVALENT_SCORE
            or (person and adds_middle_initials(person, query))
            or (not has_whole_name and _is_partial_match(matches, entity, score))
        ):
            matches.entities.append((entity, score))
        elif entity.type in NAMED_TYPES:
            matches.similar_entities.append(entity)


def _is_partial_match(matches: TermMatches, entity: EntityRow, score: float) -> bool:
    """Return whether a spelling of `entity` contains the phrase, or is a person's name that the term abbreviates."""
    if entity.type == EntityType.EMAIL:
        return " " in matches.text and normalize_text(entity.name.partition("@")[0]) == normalize_text(
            matches.text
        )
    if not matches.phrase or entity.type not in NAMED_TYPES:
        return False
    if entity.type == EntityType.PERSON and score >= MIN_CANDIDATE_SCORE:
        return True
    return any(NormalizedText(spelling).contains(matches.phrase) for spelling in entity.spellings)


def _add_value_matches(db: Database, snapshot: Snapshot, matches: TermMatches, phrase: Phrase) -> None:
    if not (postings := text_index.find_postings(db, phrase.terms)):
        return
    posting_indices = np.arange(len(postings)).repeat([len(posting.node_indices) for posting in postings])
    nodes = snapshot.get_node_vertices([node_id for posting in postings for node_id in posting.node_ids])
    # A recognized name is represented by its entity, and `Jean Martin-Dupont` must not match Jean Martin.
    entity_ids = [entity.id for entity, _ in matches.entities]
    entity_ids += (entity.id for entity in matches.similar_entities if entity.type == EntityType.PERSON)
    is_selected = ~_mask_mentioning_nodes(snapshot, nodes, snapshot.get_entity_vertices(entity_ids))
    remaining = {index: postings[index] for index in posting_indices[is_selected].tolist()}
    texts = text_index.get_texts(
        db,
        (posting for posting in remaining.values() if not phrase.is_one_word or posting.masked_spans),
    )
    is_usable = np.zeros(len(postings), np.bool_)
    for index, posting in remaining.items():
        text = texts.get(posting.text_id)
        if text is None or NormalizedText(text).contains(phrase):
            is_masked = (
                text is not None
                and posting.masked_spans
                and not matches.find_spans(text, posting.masked_spans)
            )
            is_usable[index] = posting.status != NullStatus.NULL and not is_masked
            matches.null_count += 0 if is_usable[index] else len(posting.node_indices)
    is_selected &= is_usable[posting_indices]
    sizes = np.array([posting.size_bytes for posting in postings])[posting_indices[is_selected]]
    # The cost equals that of an edge from an entity with as many mentions, so that neither outranks the other.
    bits = log2(max(1, len(nodes))) + np.log2(np.maximum(1, sizes / _MAX_SHORT_VALUE_LENGTH))
    costs = edge_weights.KEYWORD_COST + edge_weights.COST_PER_BIT * bits
    matches.values = dict(zip(nodes[is_selected].tolist(), costs.astype(int).tolist(), strict=True))


def _mask_mentioning_nodes(snapshot: Snapshot, nodes: Int64Array, entities: Int64Array) -> BoolArray:
    """Return which of `nodes` have a mention edge to one of `entities`."""
    mask = np.zeros(len(nodes), np.bool_)
    edges, node_indices = snapshot.get_mention_edges(nodes)
    mask[node_indices[np.isin(snapshot.vertices.mention_targets[edges], entities)]] = True
    return mask
