"""Metapaths between two entity types, distinguished by the fields that they pass through.

A path is one segment, or two segments in different records that share an entity or a value. Two-segment
paths are counted without enumeration, because there can be billions.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from connectionlens.explore.graph.csr import Int64Array
from connectionlens.explore.metapaths.labels import format_field_label, format_metapath
from connectionlens.explore.metapaths.segments import (
    END,
    END_NODE,
    SIGNATURE,
    START,
    START_NODE,
    RelationSignature,
    SegmentIndex,
)
from connectionlens.explore.results import Page, PathKind, PathRow, StepKind
from connectionlens.explore.snapshot import Snapshot
from connectionlens.explore.vertex_details import VertexDetails
from connectionlens.model.entity import EntityType
from connectionlens.model.errors import UsageError
from connectionlens.model.write_batch import compute_content_id
from connectionlens.storage import revision_cache
from connectionlens.storage.database import Database
from connectionlens.storage.fields import get_fields

#: The signature indices of a metapath's one or two segments.
Metapath = tuple[int, ...]
#: By signature index, a few segments whose two nodes are not in separate list items.
_Samples = dict[int, list[list[int]]]

#: Increment on any change to `_Summary`, or to how it is computed.
_FORMAT_VERSION = 1
#: The number of segments per signature that are read to distinguish fields from co-occurrence.
_SAMPLE_SIZE = 3
#: What a segment of each kind adds to a metapath's rank cost, from the strongest kind to the weakest. Two
#: relations cost more than one pair of fields, and a co-occurrence more than any two stated segments.
_RANK_COSTS = {StepKind.RELATION: 2, StepKind.TIE: 2, StepKind.FIELDS: 3, StepKind.COOCCURRENCE: 7}
#: A metapath with less than this fraction of the paths of the largest one of its cost ranks after all others.
_RARE_FRACTION = 0.001


class _Summary(NamedTuple):
    """The ranked metapaths of a revision, which take seconds to count. It serializes to JSON, and has no text."""

    signatures: Sequence[tuple[bool, Sequence[int]]]
    step_kinds: Sequence[str]
    #: The signatures that have a segment within one list item.
    same_item_indices: list[int]
    counts: list[tuple[Metapath, int]]


class MetapathIndex:
    def __init__(self, db: Database, snapshot: Snapshot, start: EntityType, end: EntityType) -> None:
        self._db, self._snapshot, self._types = db, snapshot, (start, end)
        fields = get_fields(db)
        labels = [
            format_field_label(fields[id_]) if id_ in fields else ""
            for id_ in snapshot.vertices.field_ids.tolist()
        ]
        # Fields with equal labels are one field here, so that no two kinds read the same.
        self._field_labels = sorted(set(labels))
        label_indices = np.array([bisect_left(self._field_labels, label) for label in labels], np.int32)
        self._segments = SegmentIndex(snapshot, label_indices)
        # A signature identifies a field by the index of its label.
        format_version = f"{_FORMAT_VERSION}.{compute_content_id(repr(self._field_labels)):x}"
        summary = _Summary(
            *revision_cache.load_or_compute(db, f"paths.{start}.{end}", format_version, self._compute_summary)
        )
        indices = self._segments.index_signatures(summary.signatures)
        self._step_kinds = dict(zip(indices, map(StepKind, summary.step_kinds), strict=True))
        self._same_item_indices = {indices[index] for index in summary.same_item_indices}
        self._counts = {
            tuple(indices[index] for index in metapath): count for metapath, count in summary.counts
        }
        self._ranked = list(self._counts)

    @cached_property
    def _first(self) -> Int64Array:
        return self._segments.find_intermediate_segments(self._types[0])

    @cached_property
    def _second(self) -> Int64Array:
        start, end = self._types
        return self._first if start == end else self._segments.find_intermediate_segments(end)

    def _compute_summary(self) -> _Summary:
        segments, intermediate_segments = self._segments, (self._first, self._second)
        field_segments = segments.iter_field_segments(*self._types, None, same_item_only=True)
        samples = _sample_segments(chain(field_segments, intermediate_segments))
        signatures, relation_counts = np.unique(
            segments.find_relation_segments(*self._types)[SIGNATURE], return_counts=True
        )
        direct_counts = dict(zip(signatures.tolist(), relation_counts.tolist(), strict=True))
        direct_counts |= segments.count_field_segments(*self._types)
        counts: dict[Metapath, int] = {(signature,): count for signature, count in direct_counts.items()}
        counts.update(self._count_two_segment_paths().items())
        step_kinds = self._classify_signatures(samples)
        return _Summary(
            [(isinstance(signature, RelationSignature), signature) for signature in segments.signatures],
            step_kinds,
            list(samples),
            [(metapath, counts[metapath]) for metapath in _rank_metapaths(counts, step_kinds)],
        )

    def list_kinds(self, limit: int | None) -> Page[PathKind]:
        def build_kind(number: int, metapath: Metapath) -> PathKind:
            label = format_metapath(
                [self._segments.signatures[index] for index in metapath], *self._types, self._field_labels
            )
            weakest_kind = max((self._step_kinds[index] for index in metapath), key=list(_RANK_COSTS).index)
            return PathKind(number, label, weakest_kind, self._counts[metapath])

        return Page((build_kind(*item) for item in enumerate(self._ranked[:limit], 1)), len(self._ranked))

    def list_rows(self, number: int, limit: int | None, offset: int) -> Page[PathRow]:
        if not 1 <= number <= len(self._ranked):
            raise UsageError(f"Path kind {number} is out of range; expected 1 to {len(self._ranked)}.")
        metapath = self._ranked[number - 1]
        all_rows = (
            self._iter_direct_rows(*metapath)
            if len(metapath) == 1
            else self._iter_two_segment_rows(*metapath)
        )
        rows = list(islice(all_rows, offset, None if limit is None else offset + limit))
        details = VertexDetails(
            self._db, self._snapshot, (vertex for row in rows for vertex in row if vertex >= 0)
        )

        def build_row(
            start: int, end: int, start_node: int, end_node: int, via: int, via_node: int
        ) -> PathRow:
            origin, target = (
                details.build_shared_node(start, start_node),
                details.build_shared_node(end, end_node),
            )
            first, last = details.get_node_details(start_node), details.get_node_details(end_node)
            intermediate = details.build_shared_node(via, via_node).label if via >= 0 else None
            locations = first.source, first.location, last.source, last.location
            ids = origin.id, target.id, str(first.id), str(last.id)
            return PathRow(origin.label, target.label, intermediate, *locations, *ids)

        return Page((build_row(*row) for row in rows), self._counts[metapath])

    def _count_two_segment_paths(self) -> dict[tuple[int, int], int]:
        """Count the segment pairs that share an intermediate vertex but neither their record nor their start."""
        from scipy.sparse import coo_array, csr_array

        segments, first_count, signature_count = (
            np.hstack((self._first, self._second)),
            self._first.shape[1],
            len(self._segments.signatures),
        )
        records = self._snapshot.vertices.records[segments[START_NODE]]
        total = csr_array((signature_count, signature_count), dtype=np.int64)
        for sign, shared in (
            (1, ()),
            (-1, (records,)),
            (-1, (segments[START],)),
            (1, (records, segments[START])),
        ):
            groups = segments[END]
            for column in shared:
                groups = np.unique(groups * self._snapshot.graph.vertex_count + column, return_inverse=True)[
                    1
                ]
            matrix_shape = groups.max(initial=0) + 1, signature_count
            first_matrix, second_matrix = (
                coo_array(
                    (np.ones_like(groups[side]), (groups[side], segments[SIGNATURE, side])), matrix_shape
                )
                for side in (slice(first_count), slice(first_count, None))
            )
            total += sign * (first_matrix.T @ second_matrix)
        counts = {
            (int(first), int(second)): int(count) for (first, second), count in total.todok().items() if count
        }
        if self._first is not self._second:
            return counts
        return {
            (first, second): count // 2 if first == second else count
            for (first, second), count in counts.items()
            if first <= second
        }

    def _classify_signatures(self, samples: _Samples) -> list[StepKind]:
        """Return the step kind of each signature."""
        signatures = self._segments.signatures
        # Read the text only for signatures that the tree structure does not decide.
        undecided = {
            index: sample
            for index, sample in samples.items()
            if not isinstance(signatures[index], RelationSignature)
            and all(segment[START_NODE] != segment[END_NODE] for segment in sample)
        }
        nodes = (node for sample in undecided.values() for segment in sample for node in segment[START_NODE:])
        details = VertexDetails(self._db, self._snapshot, nodes)

        def is_field_pair(start: int, end: int, start_node: int, end_node: int) -> bool:
            endpoints = [details.build_endpoint(start_node, start), details.build_endpoint(end_node, end)]
            return details.classify_endpoints(endpoints) is StepKind.FIELDS

        def classify_signature(index: int) -> StepKind:
            if isinstance(signature := signatures[index], RelationSignature):
                return StepKind.TIE if signature.relation_type < 0 else StepKind.RELATION
            is_fields = index in undecided and all(is_field_pair(*segment) for segment in undecided[index])
            return StepKind.FIELDS if is_fields else StepKind.COOCCURRENCE

        return list(map(classify_signature, range(len(signatures))))

    def _iter_direct_rows(self, index: int) -> Iterator[list[int]]:
        signature = self._segments.signatures[index]
        batches: Iterable[Int64Array]
        if isinstance(signature, RelationSignature):
            batches = [self._segments.find_relation_segments(*self._types)]
        else:
            batches = self._segments.iter_field_segments(
                *self._types, signature, index in self._same_item_indices
            )
        for segments in batches:
            yield from (
                [*segment, -1, -1]
                for segment in segments[:SIGNATURE, segments[SIGNATURE] == index].T.tolist()
            )

    def _iter_two_segment_rows(self, first: int, second: int) -> Iterator[list[int]]:
        """Yield the paths of two signatures, those through the lowest-degree intermediate vertices first."""
        first_segments, second_segments = (
            self._first[:, self._first[SIGNATURE] == first],
            self._second[:, self._second[SIGNATURE] == second],
        )
        starts, stops = (
            second_segments[END].searchsorted(first_segments[END], side) for side in ("left", "right")
        )
        records, mirrored = self._snapshot.vertices.records, self._first is self._second and first == second
        for index in (stops - starts).argsort(kind="stable").tolist():
            start, via, node, via_node, _ = first_segments[:, index].tolist()
            ends, _, end_nodes, _, _ = second_segments[:, starts[index] : stops[index]]
            is_distinct = (records[end_nodes] != records[node]) & (
                ends > start if mirrored else ends != start
            )
            for end, end_node in zip(
                ends[is_distinct].tolist(), end_nodes[is_distinct].tolist(), strict=True
            ):
                yield [start, end, node, end_node, via, via_node]


def _rank_metapaths(counts: dict[Metapath, int], step_kinds: list[StepKind]) -> list[Metapath]:
    """Order by rank cost and then by path count. The long tail of each cost goes to the end."""
    segment_costs = [_RANK_COSTS[kind] for kind in step_kinds]
    costs = {metapath: sum(segment_costs[index] for index in metapath) for metapath in counts}
    max_counts: dict[int, int] = {}
    for metapath, count in counts.items():
        max_counts[costs[metapath]] = max(count, max_counts.get(costs[metapath], 0))

    def get_sort_key(metapath: Metapath) -> tuple[bool, int, int, Metapath]:
        cost, count = costs[metapath], counts[metapath]
        return (
            count < _RARE_FRACTION * max_counts[cost] and cost > min(max_counts),
            cost,
            -count,
            metapath,
        )

    return sorted(counts, key=get_sort_key)


def _sample_segments(batches: Iterable[Int64Array]) -> _Samples:
    samples: _Samples = {}
    for segments in batches:
        order = segments[SIGNATURE].argsort(kind="stable")
        signatures, starts, counts = np.unique(
            segments[SIGNATURE, order], return_index=True, return_counts=True
        )
        for signature, start, count in zip(signatures.tolist(), starts, counts, strict=True):
            sample = order[start : start + count : -(-count // _SAMPLE_SIZE)]
            samples.setdefault(signature, segments[:SIGNATURE, sample].T.tolist())
    return samples
