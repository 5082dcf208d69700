"""The name index of a whole graph: a memory-mapped base, and a small segment for the spellings added since.

Parsing a name costs far more than copying its postings, so only new spellings are parsed. The slot of a spelling
that has left the graph stays in the base, inactive, until the next merge or purge.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from connectionlens.explore.graph.array_file import read_arrays, write_arrays
from connectionlens.explore.graph.csr import BoolArray, Int64Array
from connectionlens.explore.graph.indices import contains_each
from connectionlens.model.arrays import expand_key_ranges, sort_distinct
from connectionlens.names.index import INDEXED_TYPES, build_segment, get_comparison_type
from connectionlens.names.postings import Postings, Segment, Slots, renumber_slots
from connectionlens.parallel.executor import WorkerPool
from connectionlens.parallel.garbage_collection import raise_gc_threshold
from connectionlens.storage import entity_spellings, maintenance, revision_cache, schema, snapshot_changes
from connectionlens.storage.database import Database

_CACHE_NAME = "names"
#: Increment on any change to the file, or to the keys of a name.
_FORMAT_VERSION = 4
#: Each process reads the changed entities again, so above these limits the changes are merged into the base.
_MAX_CHANGED_NODES, _MAX_NEW_SPELLINGS = 100_000, 2000
#: The number of names that one task parses.
_BATCH_SIZE = 40_000
#: The approximate cost of indexing, and the cost below which it is left to the first lookup.
_SECONDS_PER_ENTITY, _MIN_PREPARED_SECONDS = 50e-6, 1


class NameCache(NamedTuple):
    revision: str
    segments: list[Segment]
    #: By slot, the hash from `entity_spellings`.
    spelling_hashes: Int64Array
    #: Each spelling of each entity, as parallel arrays sorted by slot.
    entity_slots: Slots
    entity_ids: Int64Array

    def build_postings(self, entity_ids: Int64Array | None = None) -> Postings:
        """Return the postings of all entities, or of the sorted `entity_ids`."""
        return Postings(self.segments, self.mark_active_slots(entity_ids))

    def mark_active_slots(self, entity_ids: Int64Array | None = None) -> BoolArray:
        is_active = np.zeros(len(self.spelling_hashes), np.bool_)
        rows = slice(None) if entity_ids is None else contains_each(self.entity_ids, entity_ids)
        is_active[self.entity_slots[rows]] = True
        return is_active

    def get_entity_ids(self, slots: Slots) -> Int64Array:
        return self.entity_ids[expand_key_ranges(self.entity_slots, slots)[0]]


#: The indices of graphs on a server, which have no file: `remove` on another machine could not erase it.
_caches_in_memory: WeakKeyDictionary[Database, NameCache] = WeakKeyDictionary()


def load_name_cache(db: Database, workers: WorkerPool) -> NameCache:
    """Return the index of the revision that the caller's snapshot transaction sees."""
    base = _read_base(db) if db.directory else _caches_in_memory.get(db)
    if base and base.revision == schema.get_revision(db):
        return base
    changed_ids = _list_changed_entity_ids(db, base.revision) if base else None
    cache = _patch_cache(db, base or _create_empty_cache(), changed_ids, workers)
    if (
        base
        and changed_ids is not None
        and len(cache.spelling_hashes) - len(base.spelling_hashes) <= _MAX_NEW_SPELLINGS
    ):
        return cache
    _store_base(db, cache := _compact_cache(cache))
    return cache


@contextmanager
def retain_name_cache(db: Database, workers: WorkerPool) -> Iterator[None]:
    """Around a purge, which deletes the file: store the index again afterwards, without the removed names."""
    with db.transaction(snapshot=True):
        cache = _compact_cache(load_name_cache(db, workers)) if db.directory and _read_base(db) else None
    yield
    if cache and not maintenance.is_purge_pending(db):
        _store_base(db, cache)


def prepare_name_cache(db: Database, workers: WorkerPool, max_seconds: float) -> None:
    """Build the index now if a lookup would have to wait for it, unless that takes more than about `max_seconds`."""
    seconds = entity_spellings.estimate_entity_count(db) * _SECONDS_PER_ENTITY / workers.concurrency
    if db.directory and _MIN_PREPARED_SECONDS < seconds < max_seconds:
        with db.transaction(snapshot=True):
            load_name_cache(db, workers)


def _get_format_version() -> str:
    return f"{version('connectionlens')}.{_FORMAT_VERSION}"


def _read_base(db: Database) -> NameCache | None:
    for revision, file in revision_cache.list_files(db, _CACHE_NAME, _get_format_version()).items():
        with suppress(OSError, ValueError):
            spelling_hashes, entity_slots, entity_ids, *arrays = read_arrays(file)
            return NameCache(
                revision, [Segment.from_arrays(arrays)], spelling_hashes, entity_slots, entity_ids
            )
    return None


def _store_base(db: Database, cache: NameCache) -> None:
    if db.directory:
        revision_cache.store_file(db, _CACHE_NAME, _get_format_version(), cache, _write_cache)
    else:
        _caches_in_memory[db] = cache


def _compact_cache(cache: NameCache) -> NameCache:
    """Merge the segments of `cache`, and delete its inactive slots."""
    segment, is_active = Segment.concatenate(cache.segments), cache.mark_active_slots()
    return cache._replace(
        segments=[segment if is_active.all() else segment.select_slots(is_active)],
        spelling_hashes=cache.spelling_hashes[is_active],
        entity_slots=renumber_slots(cache.entity_slots, is_active),
    )


def _write_cache(file: Path, cache: NameCache) -> None:
    (segment,) = cache.segments
    write_arrays(file, (cache.spelling_hashes, cache.entity_slots, cache.entity_ids, *segment.list_arrays()))


def _create_empty_cache() -> NameCache:
    no_ids = np.empty(0, np.int64)
    return NameCache("", [build_segment([])], no_ids, np.empty(0, np.int32), no_ids)


def _list_changed_entity_ids(db: Database, revision: str) -> set[int] | None:
    """Return a superset of the entities that changed since `revision`, or None if any may have."""
    changes = snapshot_changes.read_changes(db, revision)
    if not changes or sum(changes.node_counts.values()) > _MAX_CHANGED_NODES:
        return None
    names = snapshot_changes.list_source_names(db, changes.node_counts)
    names += snapshot_changes.list_node_names(db, changes.node_ids)
    return changes.entity_ids.union(entity_id for _, entity_id in names)


def _patch_cache(
    db: Database, base: NameCache, changed_ids: Collection[int] | None, workers: WorkerPool
) -> NameCache:
    """Return `base` with the current spellings of the entities `changed_ids`, or of all entities if None."""
    current = entity_spellings.read_spelling_hashes(db, INDEXED_TYPES, changed_ids)
    hashes, first_rows, inverse = np.unique(current["hash"], return_index=True, return_inverse=True)
    slots = np.full(len(hashes), -1, np.int32)
    known_slots = np.flatnonzero(contains_each(base.spelling_hashes, hashes))
    slots[hashes.searchsorted(base.spelling_hashes[known_slots])] = known_slots
    # In the order of their entities, a batch reads fewer rows.
    new_indices = np.flatnonzero(slots < 0)
    new_indices = new_indices[first_rows[new_indices].argsort()]
    slots[new_indices] = len(base.spelling_hashes) + np.arange(len(new_indices))
    batches = _read_names(db, hashes[new_indices], current["entity_id"][first_rows[new_indices]])
    new_segments = list(workers.map(_index_names, batches, large=len(new_indices) > _BATCH_SIZE))

    stale_ids = base.entity_ids if changed_ids is None else np.fromiter(changed_ids, np.int64)
    is_kept = ~contains_each(base.entity_ids, sort_distinct(stale_ids))
    kept_slots, order = base.entity_slots[is_kept], slots[inverse].argsort()
    positions = kept_slots.searchsorted(new_slots := slots[inverse[order]])
    return NameCache(
        schema.get_revision(db),
        base.segments + new_segments,
        np.concatenate((base.spelling_hashes, hashes[new_indices])),
        np.insert(kept_slots, positions, new_slots),
        np.insert(base.entity_ids[is_kept], positions, current["entity_id"][order]),
    )


def _read_names(db: Database, hashes: Int64Array, entity_ids: Int64Array) -> Iterator[list[tuple[str, str]]]:
    """Yield the spellings with `hashes`, which belong to `entity_ids`, in batches, each with its entity's type."""
    for start in range(0, len(hashes), _BATCH_SIZE):
        batch = slice(start, start + _BATCH_SIZE)
        spellings = entity_spellings.get_spellings(db, entity_ids[batch].tolist())
        yield list(map(spellings.__getitem__, hashes[batch].tolist()))


@raise_gc_threshold()
def _index_names(names: list[tuple[str, str]]) -> Segment:
    return build_segment(
        [(spelling, get_comparison_type(spelling, entity_type)) for spelling, entity_type in names]
    )
