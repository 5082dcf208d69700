"""The graph as arrays in one memory-mapped file: patched in memory after a small change, rebuilt after a large one."""

import threading
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import chain, islice
from operator import indexOf
from pathlib import Path
from typing import Any, TypeVar, cast, get_type_hints

import numpy as np
from numpy.typing import ArrayLike

from connectionlens.explore.graph.array_file import read_arrays, write_arrays
from connectionlens.explore.graph.builder import build_tables
from connectionlens.explore.graph.compaction import compact_tables
from connectionlens.explore.graph.csr import BoolArray, IndexArray, Int64Array
from connectionlens.explore.graph.overlay import plan_patch
from connectionlens.explore.graph.steiner import SearchBuffers
from connectionlens.explore.graph.tables import SnapshotTables
from connectionlens.model.arrays import expand_key_ranges
from connectionlens.model.entity import EntityType
from connectionlens.model.write_batch import SOURCE_SHIFT
from connectionlens.storage import fields, maintenance, revision_cache, schema, snapshot_changes
from connectionlens.storage.database import Database
from connectionlens.storage.graph_arrays import ENTITY_TYPES, read_graph_arrays
from connectionlens.storage.scratch_arrays import ScratchSpace

T = TypeVar("T")

#: Increment on any change to the arrays or the edge costs.
_FORMAT_VERSION = 11
_CACHE_NAME = "snapshot"


class Snapshot:
    """Vertex indices cover nodes, entities, shared values and relations, in that order, each sorted by id."""

    def __init__(self, revision: str, tables: SnapshotTables) -> None:
        self.revision = revision
        self.graph, self.vertices, self.mentions, self.links, self.relations, self.similarities = tables
        self.first_entity, self.first_value, self.first_relation = map(int, self.vertices.section_starts)
        #: Indexing a memoryview is several times faster than indexing an array, and creating one is slow.
        self._parents, self._mention_nodes = self.vertices.parents.data, self.vertices.mention_nodes.data
        #: Zeroed buffers for two-term searches. Mapping new ones makes a search several times slower.
        self.buffer_pool: list[SearchBuffers] = []
        self._derived: dict[object, Any] = {}

    def get_derived(self, compute: Callable[[Database, "Snapshot"], T], db: Database) -> T:
        """Return `compute(db, self)`, memoized for the lifetime of this snapshot."""
        if compute not in self._derived:
            self._derived[compute] = compute(db, self)
        return cast(T, self._derived[compute])

    def get_node_vertices(self, ids: ArrayLike) -> Int64Array:
        """Return the vertex indices of the nodes with `ids`, which must exist."""
        return self.vertices.ids.find_nodes(ids)

    def get_entity_vertices(self, ids: ArrayLike) -> Int64Array:
        section = self.vertices.other_ids[: self.first_value - self.first_entity]
        return section.searchsorted(np.asarray(ids, np.int64)) + self.first_entity

    def find_vertex(self, id_: int) -> int | None:
        """Return the vertex index of the entity, shared value or node with `id_`, or None."""
        ids, first_entity = self.vertices.ids, self.first_entity
        for start, stop in (first_entity, self.first_value), (self.first_value, self.first_relation):
            index = start + int(ids.other_ids[start - first_entity : stop - first_entity].searchsorted(id_))
            if index < stop and ids[index] == id_:
                return index
        node = int(ids.find_nodes(id_))
        return node if node < first_entity and ids[node] == id_ and self.vertices.records[node] >= 0 else None

    def get_record_vertices(self, record: int) -> Int64Array:
        """Return the node and relation vertices of `record`."""
        relations = (
            np.flatnonzero(self.vertices.records[self.first_relation :] == record) + self.first_relation
        )
        return np.concatenate((self.get_record_nodes(record), relations))

    def get_record_nodes(self, record: int) -> Int64Array:
        source_id = self.vertices.ids[record] >> SOURCE_SHIFT if record < self.first_entity else 0
        nodes = self.get_source_nodes(source_id)
        return np.flatnonzero(self.vertices.records[nodes] == record) + int(nodes.start)

    def get_source_nodes(self, source_id: int) -> slice:
        """Return the range of the node vertices of a source."""
        return slice(
            *self.get_node_vertices([source_id << SOURCE_SHIFT, (source_id + 1) << SOURCE_SHIFT]).tolist()
        )

    def get_entity_type(self, vertex: int) -> EntityType | None:
        is_entity = self.first_entity <= vertex < self.first_value
        return ENTITY_TYPES[self.vertices.types[vertex - self.first_entity]] if is_entity else None

    def get_entity_types(self, vertices: IndexArray) -> Int64Array:
        """Return each vertex's index in `ENTITY_TYPES`, or -1 for a vertex that is not an entity."""
        types = np.full(len(vertices), -1)
        is_entity = (vertices >= self.first_entity) & (vertices < self.first_value)
        types[is_entity] = self.vertices.types[vertices[is_entity] - self.first_entity]
        return types

    def has_entity_type(self, vertices: IndexArray, *entity_types: EntityType) -> BoolArray:
        return np.isin(self.get_entity_types(vertices), list(map(ENTITY_TYPES.index, entity_types)))

    def is_linkable(self, vertices: IndexArray) -> BoolArray:
        """Return which of `vertices` an answer may pass through. Dates and generic names are excluded."""
        return self.graph.components[vertices] >= 0

    def is_shared_vertex(self, vertex: int) -> bool:
        """Return whether `vertex` is an entity or a shared value."""
        return self.first_entity <= vertex < self.first_relation

    def get_mention_edges(self, nodes: Int64Array) -> tuple[Int64Array, Int64Array]:
        """Return the mention edge indices of `nodes`, and for each edge the position of its node in `nodes`."""
        return expand_key_ranges(self.vertices.mention_nodes, nodes)

    def get_party_mentions(self, records: IndexArray) -> tuple[Int64Array, Int64Array]:
        """Return the edges from `records` to linkable people and organizations, and each edge's record position."""
        record_order, sorted_records = self._mentions_by_record
        positions, record_positions = expand_key_ranges(sorted_records, records)
        edges = record_order[positions]
        targets = self.vertices.mention_targets[edges]
        is_party = self.has_entity_type(
            targets, EntityType.PERSON, EntityType.ORGANIZATION
        ) & self.is_linkable(targets)
        return edges[is_party], record_positions[is_party]

    @cached_property
    def _mentions_by_record(self) -> tuple[Int64Array, IndexArray]:
        """The mention edge indices in record order, and their records. Node order is nearly that order already."""
        order = self.mentions.records.argsort(kind="stable")
        return order, self.mentions.records[order]

    def is_region(self, vertex: int) -> bool:
        """Return whether `vertex` is a location other than a street address, such as a town or a country."""
        is_location = self.get_entity_type(vertex) == EntityType.LOCATION
        return is_location and not self.vertices.is_address[vertex - self.first_entity]

    def find_mention_edge(self, node: int, target: int) -> int:
        """Return the index of the mention edge from `node` to `target`, which must exist."""
        start = bisect_left(self._mention_nodes, node)
        return start + indexOf(self.vertices.mention_targets.data[start:], target)

    def find_link(self, left: int, right: int) -> int | None:
        """Return the index in `links` of a link between two adjacent vertices, in either direction, or None."""
        parents, node_count = self._parents, self.first_entity
        if left >= node_count or right >= node_count or parents[left] == right or parents[right] == left:
            return None
        origins = self.links.origins.data
        for origin, target in (left, right), (right, left):
            incoming = self.get_incoming_links(target)
            index = bisect_left(origins, origin, incoming.start, incoming.stop)
            if index in incoming and origins[index] == origin:
                return index
        return None

    def get_incoming_links(self, node: int) -> range:
        targets = self.links.targets.data
        return range(bisect_left(targets, node), bisect_right(targets, node))

    def get_similarity(self, left: int, right: int) -> float:
        """Return the confidence of the similarity link between two entities, which must exist."""
        lower, higher, confidences = (column.data for column in self.similarities)
        start, stop = bisect_left(lower, min(left, right)), bisect_right(lower, min(left, right))
        return float(confidences[bisect_left(higher, max(left, right), start, stop)])

    def get_ancestors(self, node: int) -> list[int]:
        """Return `node` and its ancestors up to the record's root."""
        ancestors = [node]
        while (node := self._parents[node]) != ancestors[-1]:
            ancestors.append(node)
        return ancestors

    def are_in_separate_items(self, left: int, right: int) -> bool:
        """Return whether two nodes are in different list items, such as those of two authors."""
        left_path, right_path = set(self.get_ancestors(left)), set(self.get_ancestors(right))
        is_list_field, fields = self.vertices.is_list_field, self.vertices.fields
        branches = left_path - right_path, right_path - left_path
        return all(any(is_list_field[fields[node]] for node in branch) for branch in branches)


class SnapshotCache:
    """A thread-safe cache of the most recent snapshot."""

    def __init__(self) -> None:
        self._latest: Snapshot | None = None
        #: The mapped file and its modification time when its checksum was verified.
        self._verified_file: tuple[Path, int] | None = None
        self._lock = threading.Lock()

    def get_current(self, db: Database) -> Snapshot:
        """Return the snapshot of the revision that the caller's read-only transaction sees."""
        revision = schema.get_revision(db)
        with self._lock:
            if not self._latest or self._latest.revision != revision or self._is_file_modified():
                self._verified_file = None
                self._latest = Snapshot(revision, self._prepare_tables(db, revision)())
            return self._latest

    def refresh_file(self, db: Database) -> None:
        """Rebuild the cached file, unless it is current or can be patched."""
        self._prepare_tables(db, schema.get_revision(db))

    def _prepare_tables(self, db: Database, revision: str) -> Callable[[], SnapshotTables]:
        """Return a function that gives the tables of `revision`. It patches an earlier file if few rows changed."""
        if patch := self.find_patch(db, revision):
            return patch
        scratch = ScratchSpace(db.cache_directory)
        tables = revision_cache.load_or_compute(
            db,
            _CACHE_NAME,
            _FORMAT_VERSION,
            lambda: build_tables(read_graph_arrays(db, scratch), scratch),
            self._read_file,
            write_tables,
        )
        return lambda: tables

    def find_patch(self, db: Database, revision: str) -> Callable[[], SnapshotTables] | None:
        """Return a function that patches the file of an earlier revision, or None if too much has changed since."""
        for base_revision, file in revision_cache.list_files(db, _CACHE_NAME, _FORMAT_VERSION).items():
            if base_revision != revision and (changes := snapshot_changes.read_changes(db, base_revision)):
                try:
                    base = self._read_file(file)
                except (OSError, ValueError):
                    continue
                if patch := plan_patch(db, base, changes):
                    return patch
        return None

    def _read_file(self, file: Path) -> SnapshotTables:
        tables = read_tables(file)
        self._verified_file = file, file.stat().st_mtime_ns
        return tables

    def _is_file_modified(self) -> bool:
        """Return whether the file was written in place, which would show through the mapping."""
        if not self._verified_file:
            return False
        file, modification_time = self._verified_file
        try:
            return file.stat().st_mtime_ns != modification_time
        except OSError:
            # The mapping of a deleted file stays valid.
            return False


def refresh_snapshot(db: Database) -> None:
    """Build the snapshot now, so that the next query does not have to."""
    with db.transaction(snapshot=True):
        SnapshotCache().refresh_file(db)


@contextmanager
def retain_snapshot(db: Database) -> Iterator[None]:
    """Around a purge, which empties the cache: store the snapshot again afterwards, if a patch can update it."""
    with db.transaction(snapshot=True):
        patch = SnapshotCache().find_patch(db, schema.get_revision(db))
        tables = patch and compact_tables(patch(), fields.get_fields(db), ScratchSpace(db.cache_directory))
    yield
    if tables and not maintenance.is_purge_pending(db):
        revision_cache.load_or_compute(
            db, _CACHE_NAME, _FORMAT_VERSION, lambda: tables, read_tables, write_tables
        )


def read_tables(file: Path) -> SnapshotTables:
    """Memory-map a snapshot file. Raise `ValueError` if it is truncated or corrupt."""
    arrays = iter(read_arrays(file))
    table_types = get_type_hints(SnapshotTables).values()
    return SnapshotTables(
        *(table_type(*islice(arrays, len(table_type._fields))) for table_type in table_types)
    )


def write_tables(file: Path, tables: SnapshotTables) -> None:
    write_arrays(file, chain.from_iterable(tables))
