"""Reclusters the local entities that a change affects, partition by partition, on the workers.

Only the local entities that merge keys connect to an added or removed one are reclustered. They are reclustered
from scratch, so the result depends neither on the order of loading nor on the partitions. The workers compute, and
this process streams their input and output through its own transaction, so a failed task leaves nothing behind.
"""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from connectionlens.model.arrays import sort_distinct
from connectionlens.model.results import ProgressCallback, ProgressEvent
from connectionlens.parallel.executor import WorkerPool
from connectionlens.pipeline import entity_decisions
from connectionlens.pipeline.clustering_tasks import (
    ClusteringTask,
    LinkTask,
    ResolverSettings,
    cluster_partition,
    link_blocks,
    pack_stored_rows,
)
from connectionlens.pipeline.entity_decisions import ReferenceConstraint
from connectionlens.pipeline.member_store import (
    PARTITION_MEMBER_COUNT,
    Int64Array,
    MemberState,
    MemberStore,
    MemberTable,
    partition_members,
    split_array,
    unpack_members,
)
from connectionlens.storage import entities, local_entities, resolution_input
from connectionlens.storage.database import Database

T = TypeVar("T")
R = TypeVar("R")

#: The number of ids or keys in one statement.
_STATEMENT_SIZE = 100_000
#: Below this number of local entities, starting worker processes costs more than it saves.
_MIN_MEMBERS_FOR_PROCESSES = 40_000
_ENTITIES_PER_LINK_TASK = 10_000


@contextmanager
def open_reclustering(
    db: Database, workers: WorkerPool, progress: ProgressCallback
) -> Iterator["Reclustering"]:
    # The file has no name, so no text outlives the process.
    with tempfile.TemporaryFile(dir=db.cache_directory) as file:
        yield Reclustering(db, workers, progress, MemberStore(file))


class Reclustering:
    """Add the new members to `store` and the ids of obsolete ones to `removed_ids`, then call `run` once."""

    def __init__(
        self, db: Database, workers: WorkerPool, progress: ProgressCallback, store: MemberStore
    ) -> None:
        self._db, self._workers, self._progress, self.store = db, workers, progress, store
        self.removed_ids: list[int] = []

    def run(self, changed_constraints: Sequence[ReferenceConstraint] = ()) -> None:
        """Apply the change. `changed_constraints` are those of a decision that was just made or undone."""
        if not (self.store.member_count or self.removed_ids or changed_constraints):
            return
        db = self._db
        self._remove_members()
        is_populated = local_entities.has_local_entities(db)
        constraints = entity_decisions.list_constraints(db)
        # A split also suppresses links, in blocks that merge keys need not reach.
        required = [*changed_constraints, *(item for item in constraints if not item.must_link)]
        key_groups = [_to_array(item.compute_key_hashes()) for item in (*required, *constraints)]
        if is_populated:
            self._add_affected_members(key_groups[: len(required)], key_groups[len(required) :])
        table = self.store.build_table()
        settings = self._build_settings(table, constraints, key_groups)
        partitions = partition_members(table, key_groups)
        key_hashes, max_block_sizes, is_deferred = self._find_deferred_blocks(table, partitions, is_populated)
        self._delete_results(table, key_hashes)
        self._cluster_partitions(table, partitions, settings, key_hashes[is_deferred])
        self._add_blocking_keys(table)
        self._link_blocks(settings, key_hashes[is_deferred], max_block_sizes[is_deferred])

    def _map_tasks(
        self, label: str, function: Callable[[T], R], tasks: Iterable[T], count: int
    ) -> Iterator[R]:
        """Yield the results of `tasks`, of which there are about `count`, and report progress under `label`."""
        is_large = self.store.member_count + len(self.removed_ids) > _MIN_MEMBERS_FOR_PROCESSES
        for index, result in enumerate(self._workers.map(function, tasks, is_large), 1):
            yield result
            if count > 1:
                self._progress(ProgressEvent(label, min(index, count), count))

    def _remove_members(self) -> None:
        """Move the removed local entities from the database to the store."""
        db, needs_scan = self._db, False
        id_arrays = list(split_array(_to_array(set(self.removed_ids)), PARTITION_MEMBER_COUNT))
        tasks = (local_entities.read_ids_as_json(db, ids.tolist()) for ids in id_arrays)
        for batch, has_format_3_row in self._map_tasks(
            "Removing names", pack_stored_rows, tasks, len(id_arrays)
        ):
            self.store.add_batch(batch, MemberState.REMOVED)
            local_entities.delete_local_entities(db, ids := batch.ids.tolist())
            key_count = local_entities.delete_blocking_keys(db, sort_distinct(batch.key_hashes).tolist(), ids)
            needs_scan |= has_format_3_row or key_count != len(batch.key_hashes)
        if needs_scan:
            local_entities.delete_orphan_blocking_keys(db)

    def _add_affected_members(self, required: list[Int64Array], key_groups: list[Int64Array]) -> None:
        """Add the stored local entities that merge keys and `key_groups` connect to the members or to `required`."""
        db, visited_keys, loaded_ids = self._db, _to_array(()), _to_array(())
        while True:
            keys = sort_distinct(np.concatenate([self.store.list_merge_keys(), *required]))
            while reached := [
                index for index, group in enumerate(key_groups) if _has_common_value(keys, group)
            ]:
                required += [key_groups.pop(index) for index in reversed(reached)]
                keys = sort_distinct(np.concatenate([keys, *required]))
            if not len(frontier := np.setdiff1d(keys, visited_keys, assume_unique=True)):
                return
            id_lists = (
                local_entities.list_block_members(db, chunk.tolist())
                for chunk in split_array(frontier, _STATEMENT_SIZE)
            )
            new_ids = np.setdiff1d(
                sort_distinct(np.concatenate(list(map(_to_array, id_lists)))), loaded_ids, assume_unique=True
            )
            visited_keys, loaded_ids = keys, np.r_[loaded_ids, new_ids]
            id_arrays = list(split_array(new_ids, PARTITION_MEMBER_COUNT))
            tasks = (local_entities.read_ids_as_json(db, ids.tolist()) for ids in id_arrays)
            for batch, _ in self._map_tasks("Reading similar names", pack_stored_rows, tasks, len(id_arrays)):
                self.store.add_batch(batch, MemberState.AFFECTED)

    def _build_settings(
        self, table: MemberTable, constraints: list[ReferenceConstraint], key_groups: list[Int64Array]
    ) -> ResolverSettings:
        checksums = {source.id: source.checksum for source in resolution_input.list_sources(self._db)}
        if not constraints:
            return ResolverSettings(checksums, [])
        is_decided = np.isin(table.key_hashes, np.concatenate(key_groups)) & table.is_merge_key
        indices = sort_distinct(table.key_members[is_decided]).astype(np.int64)
        candidates = unpack_members(
            self.store.read_members(table, indices[table.states[indices] != MemberState.REMOVED])
        )
        return ResolverSettings(
            checksums, entity_decisions.resolve_references(self._db, constraints, candidates)
        )

    def _find_deferred_blocks(
        self, table: MemberTable, partitions: NDArray[np.int32], is_populated: bool
    ) -> tuple[Int64Array, NDArray[np.uint16], NDArray[np.bool_]]:
        """Return the distinct keys, their size limits, and which of their blocks are not within one partition."""
        order = table.key_hashes.argsort()
        sorted_hashes = table.key_hashes[order]
        starts = np.flatnonzero(np.r_[True, sorted_hashes[1:] != sorted_hashes[:-1]][: len(order)])
        key_hashes, key_partitions = sorted_hashes[starts], partitions[table.key_members[order]]
        is_deferred = np.minimum.reduceat(key_partitions, starts) != np.maximum.reduceat(
            key_partitions, starts
        )
        if is_populated:
            # All stored members of a merge key's block are loaded.
            is_loaded = np.logical_or.reduceat(table.is_merge_key[order], starts)
            for chunk in split_array(key_hashes[~is_loaded & ~is_deferred], _STATEMENT_SIZE):
                stored_hashes = local_entities.find_existing_blocks(self._db, chunk.tolist())
                is_deferred[key_hashes.searchsorted(_to_array(stored_hashes))] = True
        return key_hashes, table.max_block_sizes[order[starts]], is_deferred

    def _delete_results(self, table: MemberTable, key_hashes: Int64Array) -> None:
        """Delete the entities of the stored members, and the links of those entities and of the blocks `key_hashes`."""
        db = self._db
        for entity_ids in split_array(
            sort_distinct(table.entity_ids[table.states != MemberState.ADDED]), _STATEMENT_SIZE
        ):
            local_entities.delete_similarity_links(db, (), entity_ids.tolist())
            entities.delete_entities(db, entity_ids.tolist())
        for chunk in (
            split_array(key_hashes, _STATEMENT_SIZE) if local_entities.has_local_entities(db) else ()
        ):
            local_entities.delete_similarity_links(db, chunk.tolist(), ())

    def _cluster_partitions(
        self,
        table: MemberTable,
        partitions: NDArray[np.int32],
        settings: ResolverSettings,
        deferred_hashes: Int64Array,
    ) -> None:
        db = self._db
        is_deferred = np.isin(table.key_hashes, deferred_hashes)
        deferred_hashes, deferred_partitions = (
            table.key_hashes[is_deferred],
            partitions[table.key_members[is_deferred]],
        )
        order = partitions.argsort(kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(partitions[order])) + 1) if len(order) else []
        tasks = (
            ClusteringTask(
                settings,
                [
                    self.store.read_members(table, indices[table.states[indices] == state])
                    for state in MemberState
                ],
                deferred_hashes[deferred_partitions == partitions[indices[0]]],
            )
            for indices in groups
        )
        for result in self._map_tasks("Merging names", cluster_partition, tasks, len(groups)):
            entities.add_entities(db, result.entity_data)
            entities.add_redirects(db, result.successors)
            local_entities.reassign_local_entities(db, result.reassignments)
            local_entities.add_local_entities(db, result.local_entity_data)
            local_entities.add_similarity_links(db, result.link_data)

    def _add_blocking_keys(self, table: MemberTable) -> None:
        rows = np.flatnonzero((table.states == MemberState.ADDED)[table.key_members])
        # An index grows fastest in key order.
        chunks = list(split_array(rows[table.key_hashes[rows].argsort()], _STATEMENT_SIZE))
        for index, chunk in enumerate(chunks):
            if len(chunks) > 1:
                self._progress(ProgressEvent("Indexing names", index, len(chunks)))
            local_entities.add_blocking_keys(
                self._db, table.key_hashes[chunk], table.ids[table.key_members[chunk]]
            )

    def _link_blocks(
        self, settings: ResolverSettings, key_hashes: Int64Array, max_sizes: NDArray[np.uint16]
    ) -> None:
        chunk_size = _ENTITIES_PER_LINK_TASK // 10

        def iter_tasks() -> Iterator[LinkTask]:
            task_hashes: set[int] = set()
            task_entity_ids: set[int] = set()
            for start in range(0, len(key_hashes), chunk_size):
                if len(key_hashes) > chunk_size:
                    self._progress(ProgressEvent("Comparing similar names", start, len(key_hashes)))
                chunk = slice(start, start + chunk_size)
                size_limits = dict(zip(key_hashes[chunk].tolist(), max_sizes[chunk].tolist(), strict=True))
                for key_hash, entity_ids in local_entities.list_shared_blocks(self._db, size_limits):
                    if not 0 < size_limits[key_hash] < len(entity_ids):
                        task_hashes.add(key_hash)
                        task_entity_ids.update(entity_ids)
                    if len(task_entity_ids) >= _ENTITIES_PER_LINK_TASK:
                        yield LinkTask(
                            settings,
                            task_hashes,
                            local_entities.read_entities_as_json(self._db, task_entity_ids),
                        )
                        task_hashes, task_entity_ids = set(), set()
            if task_hashes:
                yield LinkTask(
                    settings, task_hashes, local_entities.read_entities_as_json(self._db, task_entity_ids)
                )

        for link_data in self._map_tasks("", link_blocks, iter_tasks(), 0):
            local_entities.add_similarity_links(self._db, link_data)


def _to_array(values: Iterable[int]) -> Int64Array:
    return np.fromiter(values, np.int64)


def _has_common_value(sorted_values: Int64Array, others: Int64Array) -> bool:
    return bool((sorted_values.searchsorted(others) != sorted_values.searchsorted(others, "right")).any())
