"""Bring the tables of an earlier snapshot up to date by reading only what has changed since."""

from collections import Counter
from collections.abc import Callable, Collection
from functools import partial

import numpy as np

from connectionlens.explore.graph.builder import update_tables
from connectionlens.explore.graph.csr import IndexArray, Int64Array
from connectionlens.explore.graph.indices import contains_each
from connectionlens.explore.graph.specificity import find_addresses
from connectionlens.explore.graph.tables import SnapshotTables
from connectionlens.explore.graph.vertex_numbering import StaleVertices
from connectionlens.model.arrays import expand_ranges
from connectionlens.model.write_batch import SOURCE_SHIFT
from connectionlens.storage import graph_arrays, snapshot_changes
from connectionlens.storage.database import Database
from connectionlens.storage.scratch_arrays import ScratchSpace
from connectionlens.storage.snapshot_changes import Changes

#: A smaller graph is rebuilt in about the time that a patch takes.
MIN_BASE_NODES = 50_000
#: Each process reads the changed nodes again, so above either limit one rebuild is cheaper.
MAX_CHANGED_NODES, MAX_CHANGED_FRACTION = 100_000, 0.05


def plan_patch(db: Database, base: SnapshotTables, changes: Changes) -> Callable[[], SnapshotTables] | None:
    """Return a function that consumes `base` and returns the current tables, or None if a rebuild is cheaper."""
    return _Overlay(db, base, changes).plan_patch()


class _Overlay:
    def __init__(self, db: Database, base: SnapshotTables, changes: Changes) -> None:
        self._db, self._base, self._changes = db, base, changes
        self._first_entity, first_value, self._first_relation = base.vertices.section_starts.tolist()
        self._ids = base.vertices.ids
        self._entity_ids, self._value_ids, self._relation_ids = np.split(
            self._ids.other_ids, [first_value - self._first_entity, self._first_relation - self._first_entity]
        )
        remaining_count = MAX_CHANGED_FRACTION * self._first_entity - base.vertices.patched_counts.item()
        self._max_node_count = min(MAX_CHANGED_NODES, remaining_count)

    def plan_patch(self) -> Callable[[], SnapshotTables] | None:
        db, node_counts = self._db, self._changes.node_counts
        if self._first_entity < MIN_BASE_NODES or sum(node_counts.values()) > self._max_node_count:
            return None
        source_ids = [source_id for source_id, count in node_counts.items() if count]
        new_source_ids = [
            source_id for source_id in source_ids if not len(self._find_source_nodes([source_id]))
        ]
        # New nodes are appended, so their ids must be the highest.
        if any(source_id << SOURCE_SHIFT < self._ids[self._first_entity - 1] for source_id in new_source_ids):
            return None
        source_names = snapshot_changes.list_source_names(db, source_ids)
        source_names += snapshot_changes.list_node_names(db, self._changes.node_ids)
        entity_ids = self._changes.entity_ids.union(entity_id for _, entity_id in source_names)
        stale = self._find_stale_vertices(entity_ids, {name_key for name_key, _ in source_names})
        if len(stale.nodes) > self._max_node_count:
            return None
        return partial(self._build_tables, stale, new_source_ids, entity_ids)

    def _build_tables(
        self, stale: StaleVertices, new_source_ids: list[int], entity_ids: set[int]
    ) -> SnapshotTables:
        db = self._db
        new_nodes = graph_arrays.read_nodes(db, new_source_ids, ScratchSpace())
        node_ids = np.r_[self._ids[np.setdiff1d(stale.nodes, stale.deleted_nodes)], new_nodes["id"]].tolist()
        return update_tables(
            self._base, stale, graph_arrays.read_partial_arrays(db, new_nodes, node_ids, entity_ids)
        )

    def _find_stale_vertices(self, entity_ids: set[int], name_keys: set[int]) -> StaleVertices:
        vertices, links, relations = self._base.vertices, self._base.links, self._base.relations
        touched_entities = _find_indices(self._entity_ids, entity_ids) + self._first_entity
        stale_entities = self._find_stale_entities(entity_ids)
        deleted_nodes = self._find_source_nodes(
            [id_ for id_, count in self._changes.node_counts.items() if not count]
        )
        is_stale_relation = contains_each(relations.subjects, stale_entities) | contains_each(
            relations.objects, stale_entities
        )
        node_groups = (
            self._find_source_nodes(self._changes.node_counts),
            self._find_nodes(self._changes.node_ids),
            self._find_rejoined_nodes(name_keys),
            vertices.mention_nodes[contains_each(vertices.mention_targets, stale_entities)],
            self._ids.find_nodes(self._relation_ids[is_stale_relation]),
            links.origins[
                contains_each(links.subjects, stale_entities) | contains_each(links.targets, deleted_nodes)
            ],
        )
        stale_nodes = np.unique(np.concatenate(node_groups))
        return StaleVertices(stale_nodes, deleted_nodes, stale_entities, touched_entities)

    def _find_stale_entities(self, entity_ids: set[int]) -> IndexArray:
        """Return the entities of the base that lost mentions, were deleted, or differ from their current row."""
        vertices, rows = self._base.vertices, graph_arrays.read_entities(self._db, entity_ids)
        columns = rows["id"], rows["type"], rows["joins"], find_addresses(rows)
        current = {id_: state for id_, *state in zip(*(column.tolist() for column in columns), strict=True)}
        stale_indices = [
            index
            for index in _find_indices(self._entity_ids, entity_ids).tolist()
            if (entity_id := int(self._entity_ids[index])) in self._changes.reassigned_entity_ids
            or current.get(entity_id)
            != [vertices.types[index], vertices.is_linkable[index], vertices.is_address[index]]
        ]
        return np.array([index + self._first_entity for index in stale_indices], np.int64)

    def _find_rejoined_nodes(self, name_keys: set[int]) -> IndexArray:
        """Return the nodes whose whole value now joins at another vertex, because a name changed its entity."""
        dropped_names = self._changes.dropped_names
        names = snapshot_changes.list_joining_names(
            self._db, name_keys.union(key for key, _ in dropped_names)
        )
        entity_counts = Counter(key for key, _ in names)
        join_keys = {key for key, _ in dropped_names - names}
        join_keys.update(key for key, count in entity_counts.items() if count > 1)
        join_keys.update(self._value_ids[_find_indices(self._value_ids, entity_counts)].tolist())
        return self._find_nodes(snapshot_changes.list_joining_nodes(self._db, join_keys))

    def _find_nodes(self, node_ids: Collection[int]) -> IndexArray:
        """Return the vertices of those `node_ids` that the base has."""
        ids = np.fromiter(node_ids, np.int64, len(node_ids))
        return expand_ranges(self._ids.find_nodes(ids), self._ids.find_nodes(ids + 1))[0]

    def _find_source_nodes(self, source_ids: Collection[int]) -> IndexArray:
        first_ids = np.array(sorted(source_ids), np.int64) << SOURCE_SHIFT
        starts, stops = self._ids.find_nodes([first_ids, first_ids + (1 << SOURCE_SHIFT)])
        return expand_ranges(starts, stops)[0]


def _find_indices(sorted_ids: Int64Array, ids: Collection[int]) -> IndexArray:
    """Return the sorted indices of those `ids` that are in `sorted_ids`."""
    requested_ids = np.unique(np.fromiter(ids, np.int64, len(ids)))
    return sorted_ids.searchsorted(requested_ids[contains_each(requested_ids, sorted_ids)])
