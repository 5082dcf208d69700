"""Approximate lookup of entities by name."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from connectionlens.explore.name_cache import NameCache, load_name_cache
from connectionlens.names.index import INDEXED_TYPES, NameIndex, get_comparison_type
from connectionlens.names.name_match import NameMatch
from connectionlens.names.postings import Postings
from connectionlens.parallel.executor import WorkerPool
from connectionlens.parallel.garbage_collection import raise_gc_threshold
from connectionlens.storage import entities
from connectionlens.storage.database import Database
from connectionlens.storage.entities import EntityRow

#: Sources with at most this many entities get an index of their own, and so need none of the whole graph.
_MAX_SEPARATE_ENTITY_COUNT = 50_000
#: Fewer queries are answered before a worker process has started.
_MIN_QUERIES_PER_WORKER = 250

SlotMatches = list[tuple[int, NameMatch]]


class IndexedEntity(NamedTuple):
    """An entity in the index. Unlinkable entities with one name are represented by the first."""

    id: int
    type: str
    name: str
    mention_count: int
    is_linkable: bool


class EntityMatch(NamedTuple):
    """An entity, and its spelling that matches a query best."""

    entity: IndexedEntity
    spelling: str
    match: NameMatch


class EntityIndex:
    """The names of all entities, or of those in `source_ids`. Use it within one snapshot transaction."""

    def __init__(self, db: Database, workers: WorkerPool, source_ids: Collection[int] | None = None) -> None:
        self._db, self._workers, self.source_ids = db, workers, source_ids
        self._cache: NameCache | None = None
        entity_ids = None if source_ids is None else entities.list_source_entity_ids(db, source_ids)
        #: The sorted ids of the entities of `source_ids`.
        self.entity_ids = None if entity_ids is None else np.array(entity_ids, np.int64)
        if entity_ids is not None and len(entity_ids) <= _MAX_SEPARATE_ENTITY_COUNT:
            self._rows, self.name_index = index_entities(db, entity_ids)
        else:
            self._cache = load_name_cache(db, workers)
            self.name_index = NameIndex(self._cache.build_postings(self.entity_ids))

    def search(self, queries: Sequence[str]) -> Iterator[list[EntityMatch]]:
        """Yield, for each of `queries`, each entity that matches it once, best first."""
        slot_matches = self._search_slots(queries)
        slots = np.array(sorted({slot for matches in slot_matches for slot, _ in matches}), np.int32)
        names = dict(zip(slots.tolist(), self.name_index.postings.get_names(slots), strict=True))
        if self._cache:
            entity_ids = self._cache.get_entity_ids(slots)
            if self.entity_ids is not None:
                entity_ids = np.intersect1d(entity_ids, self.entity_ids)
            self._rows = entities.find_by_ids(self._db, entity_ids.tolist())
        rows_by_name: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
        for index, row in enumerate(self._rows):
            for name in _list_names(row):
                rows_by_name[name].append(index)
        for matches in slot_matches:
            named_matches = [(names[slot], match) for slot, match in matches]
            row_indices = sorted({index for name, _ in named_matches for index in rows_by_name[name]})
            yield list(_match_rows(named_matches, map(self._rows.__getitem__, row_indices)))

    def _search_slots(self, queries: Sequence[str]) -> list[SlotMatches]:
        task_count = min(self._workers.concurrency, len(queries) // _MIN_QUERIES_PER_WORKER)
        if task_count < 2:
            with raise_gc_threshold():
                return list(map(self.name_index.search, queries))
        tasks = [(self.name_index.postings, queries[start::task_count]) for start in range(task_count)]
        results = list(self._workers.map(_search_postings, tasks, large=True))
        return [results[index % task_count][index // task_count] for index in range(len(queries))]


@raise_gc_threshold()
def _search_postings(task: tuple[Postings, Sequence[str]]) -> list[SlotMatches]:
    postings, queries = task
    return list(map(NameIndex(postings).search, queries))


def index_entities(db: Database, entity_ids: Iterable[int]) -> tuple[list[EntityRow], NameIndex]:
    """Return those of `entity_ids` that have a name to look up, and an index of their spellings."""
    rows = [row for row in entities.find_by_ids(db, entity_ids) if row.type in INDEXED_TYPES]
    return rows, NameIndex.from_names(list(dict.fromkeys(name for row in rows for name in _list_names(row))))


def find_similar_entities(db: Database, query: str) -> list[tuple[EntityRow, NameMatch]]:
    """Return the entities that the misspelled or differently written `query` may denote, best first."""
    with WorkerPool() as workers:
        (entity_matches,) = EntityIndex(db, workers).search([query])
    matches = {entity.id: match for entity, _, match in entity_matches}
    return sorted(
        ((entity, matches[entity.id]) for entity in entities.find_by_ids(db, matches)),
        key=lambda item: -item[1].score,
    )


def _match_rows(
    matches: list[tuple[tuple[str, str], NameMatch]], rows: Iterable[EntityRow]
) -> Iterator[EntityMatch]:
    """Yield each entity of `rows` with the best of the `matches` of its spellings."""
    entities_by_spelling, seen_ids = _group_entities_by_spelling(rows), set()
    # Equal scores are ordered by spelling, since the order of the index depends on the history of the graph.
    for name, match in sorted(matches, key=lambda item: (-item[1].score, item[0])):
        for entity in entities_by_spelling[name]:
            if entity.id not in seen_ids:
                seen_ids.add(entity.id)
                yield EntityMatch(entity, name[0], match)


def _list_names(entity: EntityRow) -> list[tuple[str, str]]:
    """Return each spelling of `entity`, with the type as which it is compared."""
    return [(spelling, get_comparison_type(spelling, entity.type)) for spelling in entity.spellings]


def _group_entities_by_spelling(rows: Iterable[EntityRow]) -> dict[tuple[str, str], list[IndexedEntity]]:
    """Return the entities by spelling and by the type as which it is compared."""
    distinct: dict[object, EntityRow] = {}
    for entity in rows:
        key = entity.id if entity.joins else (entity.name, entity.type)
        if first := distinct.get(key):
            spellings = list(dict.fromkeys(first.spellings + entity.spellings))
            entity = first._replace(mentions=first.mentions + entity.mentions, spellings=spellings)
        distinct[key] = entity
    entities_by_spelling: defaultdict[tuple[str, str], list[IndexedEntity]] = defaultdict(list)
    for entity in distinct.values():
        indexed = IndexedEntity(entity.id, entity.type, entity.name, entity.mentions, entity.joins)
        for name in _list_names(entity):
            entities_by_spelling[name].append(indexed)
    return entities_by_spelling
