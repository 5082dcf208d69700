"""Pairs of mentions in the same record, with their lowest common ancestors.

A mention is identified by its edge index in `VertexTable.mention_nodes` and `mention_targets`.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from connectionlens.explore.graph.csr import BoolArray, IndexArray, Int64Array
from connectionlens.explore.snapshot import Snapshot
from connectionlens.model.arrays import expand_ranges

_PAIR_BATCH_SIZE = 500_000


class CooccurringPairs(NamedTuple):
    """Parallel arrays with one element per pair of mentions."""

    left: Int64Array
    right: Int64Array
    #: The lowest common ancestor, and the path length between the two nodes in edges.
    ancestors: Int64Array
    distances: Int64Array
    #: See `Snapshot.are_in_separate_items`.
    in_separate_items: BoolArray


def iter_cooccurring_pairs(
    snapshot: Snapshot, left: Int64Array, right: Int64Array
) -> Iterator[CooccurringPairs]:
    """Yield, in batches, each `left` mention paired with each `right` mention of another target in its record."""
    records = snapshot.mentions.records
    return _join_mentions(snapshot, left, records[left], right, records[right])


def iter_same_item_pairs(
    snapshot: Snapshot, left: Int64Array, right: Int64Array
) -> Iterator[CooccurringPairs]:
    """Yield only the co-occurring pairs that are not in separate list items, in time linear in their number.

    In such a pair, the innermost item of one mention is among the items that enclose the other.
    """
    left_mentions, left_items, is_left_innermost = _expand_items(snapshot, left)
    right_mentions, right_items, is_right_innermost = _expand_items(snapshot, right)
    yield from _join_mentions(
        snapshot, left_mentions[is_left_innermost], left_items[is_left_innermost], right_mentions, right_items
    )
    yield from _join_mentions(
        snapshot,
        left_mentions[~is_left_innermost],
        left_items[~is_left_innermost],
        right_mentions[is_right_innermost],
        right_items[is_right_innermost],
    )


def expand_ancestors(snapshot: Snapshot, mentions: Int64Array) -> tuple[Int64Array, IndexArray]:
    """Return a (mention, node) pair for each mention's node and for each of its ancestors, level by level."""
    nodes, parents = snapshot.vertices.mention_nodes[mentions], snapshot.vertices.parents
    mention_levels, node_levels = [mentions], [nodes]
    while len(nodes):
        has_parent = parents[nodes] != nodes
        mention_levels.append(mentions := mentions[has_parent])
        node_levels.append(nodes := parents[nodes[has_parent]])
    return np.concatenate(mention_levels), np.concatenate(node_levels)


def _expand_items(snapshot: Snapshot, mentions: Int64Array) -> tuple[Int64Array, IndexArray, BoolArray]:
    """Return a (mention, item, is innermost) triple for each enclosing list item. The root counts as an item."""
    vertices = snapshot.vertices
    mentions, nodes = expand_ancestors(snapshot, mentions)
    is_item = vertices.is_list_field[vertices.fields[nodes]] | (vertices.parents[nodes] == nodes)
    mentions, items = mentions[is_item], nodes[is_item]
    is_innermost = np.zeros(len(mentions), np.bool_)
    is_innermost[np.unique(mentions, return_index=True)[1]] = True
    return mentions, items, is_innermost


def _join_mentions(
    snapshot: Snapshot, left: Int64Array, left_keys: IndexArray, right: Int64Array, right_keys: IndexArray
) -> Iterator[CooccurringPairs]:
    """Yield, in batches, the pairs of mentions that have equal keys and different targets."""
    order = right_keys.argsort(kind="stable")
    right, right_keys, targets = right[order], right_keys[order], snapshot.vertices.mention_targets
    starts, stops = right_keys.searchsorted(left_keys), right_keys.searchsorted(left_keys, "right")
    batch_starts = np.flatnonzero(np.diff((stops - starts).cumsum() // _PAIR_BATCH_SIZE)) + 1
    for batch in np.split(np.arange(len(left)), batch_starts):
        right_positions, batch_positions = expand_ranges(starts[batch], stops[batch])
        left_mentions, right_mentions = left[batch][batch_positions], right[right_positions]
        is_distinct = targets[left_mentions] != targets[right_mentions]
        yield _find_lowest_common_ancestors(snapshot, left_mentions[is_distinct], right_mentions[is_distinct])


def _find_lowest_common_ancestors(
    snapshot: Snapshot, left: Int64Array, right: Int64Array
) -> CooccurringPairs:
    """Move the higher-indexed node of each pair to its parent until they meet. Parents have lower indices."""
    vertices = snapshot.vertices
    left_nodes, right_nodes = vertices.mention_nodes[left], vertices.mention_nodes[right]
    left_in_list, right_in_list = np.zeros((2, len(left)), np.bool_)
    distances = np.zeros(len(left), np.int32)
    # Finished pairs stay in the arrays, because compacting costs more than processing them.
    while True:
        deeper = np.maximum(left_nodes, right_nodes)
        parents = vertices.parents.take(deeper)
        is_active = (left_nodes != right_nodes) & (parents != deeper)
        if not is_active.any():
            break
        is_list_item, index_step = (
            vertices.is_list_field.take(vertices.fields.take(deeper)) & is_active,
            (deeper - parents) * is_active,
        )
        is_left = left_nodes > right_nodes
        left_in_list |= is_list_item & is_left
        right_in_list |= is_list_item & ~is_left
        left_nodes -= index_step * is_left
        right_nodes -= index_step * ~is_left
        distances += is_active
    has_ancestor = left_nodes == right_nodes
    ancestors, distances = left_nodes[has_ancestor].astype(np.int64), distances[has_ancestor].astype(np.int64)
    return CooccurringPairs(
        left[has_ancestor],
        right[has_ancestor],
        ancestors,
        distances,
        (left_in_list & right_in_list)[has_ancestor],
    )
