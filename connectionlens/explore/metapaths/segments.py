"""Path segments: pairs of entities in one record. Segments through the same fields share a signature."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from connectionlens.explore.graph.cooccurrence import (
    CooccurringPairs,
    expand_ancestors,
    iter_cooccurring_pairs,
    iter_same_item_pairs,
)
from connectionlens.explore.graph.csr import BoolArray, Int32Array, Int64Array
from connectionlens.explore.graph.indices import pack_pairs
from connectionlens.explore.snapshot import Snapshot
from connectionlens.model.entity import EntityType
from connectionlens.storage.graph_arrays import ENTITY_TYPES

#: The rows of a segment array: two shared vertices, the node that mentions each, and the signature index.
START, END, START_NODE, END_NODE, SIGNATURE = range(5)


class FieldSignature(NamedTuple):
    """The fields of a segment's start node, lowest common ancestor and end node."""

    start: int
    ancestor: int
    end: int
    #: The end's index in `ENTITY_TYPES`, or -1 for a shared value.
    end_type: int


class RelationSignature(NamedTuple):
    """A segment that is a typed relation."""

    #: For a tie, the field of the node that declares it. Otherwise -1: the type is enough to tell relations apart.
    field: int
    #: As in `RelationTable.types`.
    relation_type: int
    #: 1 if the segment runs from the object to the subject, else 0. Always 0 for a tie.
    is_reversed: int
    end_type: int


Signature = FieldSignature | RelationSignature


class SegmentIndex:
    """Enumerates and counts segments, and assigns an index in `signatures` to each new signature."""

    def __init__(self, snapshot: Snapshot, label_indices: Int32Array) -> None:
        """`label_indices` maps each field of `snapshot` to its label. Signatures identify a field by that index."""
        self._snapshot = snapshot
        self._node_fields = label_indices[snapshot.vertices.fields]
        self.signatures: list[Signature] = []
        # Keyed by class too, since named tuples of different classes compare equal.
        self._signature_indices: dict[tuple[type, Signature], int] = {}
        vertices, relations = snapshot.vertices, snapshot.relations
        parties = np.stack((relations.subjects, relations.objects)).astype(np.int64)
        parties = np.hstack((parties, parties[::-1]))
        nodes = np.tile(snapshot.get_node_vertices(vertices.ids[snapshot.first_relation :]), 2)
        self._is_reversed = np.repeat([False, True], len(relations.types))
        types = np.tile(relations.types.astype(np.int32), 2)
        columns = np.where(types < 0, self._node_fields[nodes], -1), types, self._is_reversed & (types >= 0)
        signatures = self._index_columns(RelationSignature, *columns, snapshot.get_entity_types(parties[1]))
        self._relations = np.vstack((parties, nodes, nodes, signatures))

    def find_relation_segments(self, start: EntityType, end: EntityType) -> Int64Array:
        has_type = self._snapshot.has_entity_type
        is_selected = has_type(self._relations[START], start) & has_type(self._relations[END], end)
        return self._relations[:, is_selected & ~(self._is_reversed & (start == end))]

    def iter_field_segments(
        self, start: EntityType, end: EntityType, signature: FieldSignature | None, same_item_only: bool
    ) -> Iterator[Int64Array]:
        """Yield the segments between two entity types, or only those between the fields of `signature`."""
        vertices, left, right = self._snapshot.vertices, self._find_mentions(start), self._find_mentions(end)
        if signature:
            left = left[self._node_fields[vertices.mention_nodes[left]] == signature.start]
            right = right[self._node_fields[vertices.mention_nodes[right]] == signature.end]
        iter_pairs = iter_same_item_pairs if same_item_only else iter_cooccurring_pairs
        for segments in map(self._build_segments, iter_pairs(self._snapshot, left, right)):
            # For equal types, each pair is generated in both directions. Keep one.
            start_fields, end_fields = self._node_fields[segments[START_NODE:SIGNATURE]]
            is_forward = np.where(
                start_fields == end_fields, segments[START] < segments[END], start_fields < end_fields
            )
            yield segments[:, is_forward | (start != end)]

    def count_field_segments(self, start: EntityType, end: EntityType) -> dict[int, int]:
        """Return the segment count by signature index, without enumerating the pairs, which can be billions.

        The pairs whose lowest common ancestor is a node are the pairs below it, minus those below each child.
        """
        from scipy.sparse import coo_array

        vertices, field_count = self._snapshot.vertices, len(self._snapshot.vertices.field_ids)
        mention_fields = self._node_fields[vertices.mention_nodes].astype(np.int64)
        left, left_nodes = expand_ancestors(self._snapshot, self._find_mentions(start))
        right, right_nodes = expand_ancestors(self._snapshot, self._find_mentions(end))
        if not len(left) or not len(right):
            return {}
        has_parent = vertices.parents[left_nodes] != left_nodes
        ancestors = np.concatenate((left_nodes, vertices.parents[left_nodes[has_parent]]))
        signs = np.repeat([1, -1], [len(left), has_parent.sum()])
        left, left_nodes = np.r_[left, left[has_parent]], np.r_[left_nodes, left_nodes[has_parent]]
        field_pairs, columns = np.unique(
            mention_fields[left] * field_count + self._node_fields[ancestors], return_inverse=True
        )

        def count_pairs(left_keys: Int32Array | Int64Array, right_keys: Int32Array | Int64Array) -> coo_array:
            keys, rows = np.unique(np.r_[left_keys, right_keys], return_inverse=True)
            left_matrix = coo_array((signs, (columns, rows[: len(left)])), (len(field_pairs), len(keys)))
            right_entries = np.ones(len(right), np.int64), (rows[len(left) :], mention_fields[right])
            return left_matrix @ coo_array(right_entries, (len(keys), field_count))

        counts = count_pairs(left_nodes, right_nodes)
        if start == end:
            targets = vertices.mention_targets
            counts -= count_pairs(
                pack_pairs(targets[left], left_nodes), pack_pairs(targets[right], right_nodes)
            )
        signature_counts = {}
        for (pair_index, end_field), count in counts.todok().items():
            start_field, ancestor_field = divmod(int(field_pairs[pair_index]), field_count)
            if count and (start != end or start_field <= end_field):
                signature = FieldSignature(
                    start_field, ancestor_field, int(end_field), ENTITY_TYPES.index(end)
                )
                is_symmetric = start == end and start_field == end_field
                signature_counts[self._index_signature(signature)] = int(count // (1 + is_symmetric))
        return signature_counts

    def find_intermediate_segments(self, start: EntityType) -> Int64Array:
        """Return the segments from `start` to a vertex that can join two records, sorted by that vertex.

        Locations, generic values and entities in other list items, such as co-authors, are excluded.
        """
        snapshot, mentions = self._snapshot, self._snapshot.mentions
        shared_vertices = np.arange(snapshot.first_entity, snapshot.first_relation)
        can_join = (mentions.record_counts > 1) | (mentions.counterpart_counts > 1)
        can_join &= snapshot.is_linkable(shared_vertices) & ~snapshot.has_entity_type(
            shared_vertices, EntityType.LOCATION
        )
        right = np.flatnonzero(
            can_join[snapshot.vertices.mention_targets - snapshot.first_entity] & ~mentions.is_generic
        )
        is_selected = snapshot.has_entity_type(self._relations[START], start)
        relations = self._relations[:, is_selected & can_join[self._relations[END] - snapshot.first_entity]]
        pairs = iter_same_item_pairs(snapshot, self._find_mentions(start), right)
        segments = np.hstack([relations, *map(self._build_segments, pairs)])
        return segments[:, segments[END].argsort(kind="stable")]

    def index_signatures(self, rows: Iterable[tuple[bool, Sequence[int]]]) -> list[int]:
        """Return the index of each signature, given as whether it is a `RelationSignature` and its fields."""
        return [
            self._index_signature(RelationSignature(*fields) if is_relation else FieldSignature(*fields))
            for is_relation, fields in rows
        ]

    def _find_mentions(self, entity_type: EntityType) -> Int64Array:
        return np.flatnonzero(
            self._snapshot.has_entity_type(self._snapshot.vertices.mention_targets, entity_type)
        )

    def _build_segments(self, pairs: CooccurringPairs) -> Int64Array:
        vertices, mentions = self._snapshot.vertices, np.stack((pairs.left, pairs.right))
        targets, nodes = vertices.mention_targets[mentions], vertices.mention_nodes[mentions]
        fields = self._node_fields
        columns = (
            fields[nodes[0]],
            fields[pairs.ancestors],
            fields[nodes[1]],
            self._snapshot.get_entity_types(targets[1]),
        )
        return np.vstack((targets, nodes, self._index_columns(FieldSignature, *columns)))

    def _index_columns(
        self, signature_type: type[Signature], *columns: Int32Array | Int64Array | BoolArray
    ) -> Int64Array:
        """Return the signature index of each row of `columns`, whose values are at least -1."""
        table = np.stack(columns).astype(np.int64)
        codes = np.ravel_multi_index(tuple(table + 1), tuple(table.max(axis=1, initial=0) + 2))
        _, first_rows, inverse = np.unique(codes, return_index=True, return_inverse=True)
        indices = [self._index_signature(signature_type(*row)) for row in table[:, first_rows].T.tolist()]
        return np.array(indices, np.int64)[inverse]

    def _index_signature(self, signature: Signature) -> int:
        index = self._signature_indices.setdefault((type(signature), signature), len(self.signatures))
        if index == len(self.signatures):
            self.signatures.append(signature)
        return index
