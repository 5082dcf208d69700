"""Assign vertex indices to the rows read from PostgreSQL, on top of the tables of a base snapshot."""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from connectionlens.explore.graph.array_file import replace_tail
from connectionlens.explore.graph.csr import IndexArray, Int32Array, Int64Array
from connectionlens.explore.graph.indices import contains_each, select_index_dtype
from connectionlens.explore.graph.merging import RowMerge
from connectionlens.explore.graph.specificity import find_addresses
from connectionlens.explore.graph.tables import VertexTable
from connectionlens.model.arrays import expand_key_ranges, sort_distinct
from connectionlens.model.write_batch import SOURCE_SHIFT
from connectionlens.storage.binary_copy import Columns
from connectionlens.storage.graph_arrays import GraphArrays
from connectionlens.storage.scratch_arrays import ScratchSpace, iter_blocks


class StaleVertices(NamedTuple):
    """The vertices of a base snapshot whose edges the new rows replace. Each array is sorted."""

    #: Their mention edges, outgoing links and relations are replaced.
    nodes: IndexArray
    #: The subset of `nodes` that no longer exists.
    deleted_nodes: IndexArray
    #: They are dropped, and created anew if the rows have them. All their neighbors are stale.
    entities: IndexArray
    #: Their similarity links are replaced.
    similar_entities: IndexArray


class VertexNumbering:
    """The merged vertex table. New nodes follow those of `base`, and all later vertices are renumbered.

    The per-vertex arrays of `base` may be overwritten from its first entity on.
    """

    def __init__(
        self, base: VertexTable, stale: StaleVertices, rows: GraphArrays, scratch: ScratchSpace
    ) -> None:
        self.first_new_node, old_first_value, old_first_relation = base.section_starts.tolist()
        max_vertex_count = sum(len(next(iter(columns.values()))) for columns in rows)
        #: The data type of vertex indices.
        self.dtype = base.parents.dtype if self.first_new_node else select_index_dtype(max_vertex_count)
        old_entity_ids, old_value_ids, old_relation_ids = np.split(
            base.other_ids,
            [old_first_value - self.first_new_node, old_first_relation - self.first_new_node],
        )
        #: The node vertex of each relation of `base`.
        self.old_relation_nodes = base.ids.find_nodes(old_relation_ids).astype(self.dtype)
        nodes = _NewNodes(rows.nodes, base, self.dtype, scratch)
        #: For each new node, the number of children that its parent has in its field, or 0 if it has no parent.
        self.sibling_counts = nodes.sibling_counts

        is_kept = np.ones(len(old_entity_ids), np.bool_)
        is_kept[stale.entities - self.first_new_node] = False
        is_new = ~contains_each(rows.entities["id"], old_entity_ids)
        is_new |= contains_each(rows.entities["id"], old_entity_ids[~is_kept])
        entities = RowMerge.from_sorted_keys(old_entity_ids, is_kept, rows.entities["id"][is_new])
        self._entity_ids: Int64Array = entities.merge_column(old_entity_ids, rows.entities["id"][is_new])
        target_ids = rows.mention_edges["target"]
        is_entity_target = contains_each(target_ids, self._entity_ids)
        new_value_ids = sort_distinct(target_ids[~is_entity_target])
        new_value_ids = new_value_ids[~contains_each(new_value_ids, old_value_ids)]
        values = RowMerge.from_sorted_keys(
            old_value_ids, np.ones(len(old_value_ids), np.bool_), new_value_ids
        )
        value_ids = values.merge_column(old_value_ids, new_value_ids)
        is_kept = ~contains_each(self.old_relation_nodes, stale.nodes)
        self.relation_merge = RowMerge.from_sorted_keys(old_relation_ids, is_kept, rows.relations["node"])
        relation_ids = self.relation_merge.merge_column(old_relation_ids, rows.relations["node"])

        section_starts = np.cumsum([self.first_new_node + len(nodes.ids), len(entities), len(values)])
        self._first_entity, first_value, first_relation = section_starts.tolist()
        sections = entities, values, self.relation_merge
        new_rows = [merge.new_rows + start for merge, start in zip(sections, section_starts, strict=True)]
        #: The merge of the entities and shared values.
        self.shared_merge = RowMerge(
            np.r_[entities.is_kept, values.is_kept], np.concatenate(new_rows[:2]) - self._first_entity
        )
        self._tail_merge = RowMerge(
            np.r_[self.shared_merge.is_kept, self.relation_merge.is_kept],
            np.concatenate(new_rows) - self._first_entity,
        )
        self._renumbered = self._tail_merge.renumber_old_rows(self._first_entity, self.dtype)
        self._ids = base.ids.extend_nodes(
            nodes.ids, np.r_[self._entity_ids, value_ids, relation_ids], self.dtype
        )
        shared_records = np.full(first_relation - self._first_entity, -1, self.dtype)
        records = replace_tail(
            base.records,
            self.first_new_node,
            nodes.records,
            shared_records,
            np.zeros(len(relation_ids), self.dtype),
            scratch=scratch,
        )
        records[first_relation:] = records[self.find_nodes(relation_ids)]
        records[stale.deleted_nodes] = -1

        mention_nodes = self.find_nodes(rows.mention_edges["node"])
        mention_targets = np.where(
            is_entity_target, self.find_entities(target_ids), value_ids.searchsorted(target_ids) + first_value
        )
        is_kept = np.ones(len(base.mention_nodes), np.bool_)
        is_kept[expand_key_ranges(base.mention_nodes, stale.nodes)[0]] = False
        self.mention_merge = RowMerge.from_sorted_keys(base.mention_nodes, is_kept, mention_nodes)
        self.vertices = VertexTable(
            section_starts,
            base.patched_counts + len(stale.nodes) + len(nodes.ids)
            if self.first_new_node
            else np.zeros(1, np.int64),
            self._ids.run_starts,
            self._ids.run_ids,
            self._ids.other_ids,
            records,
            replace_tail(base.parents, self.first_new_node, nodes.parents),
            replace_tail(
                base.fields.astype(nodes.fields.dtype, copy=False), self.first_new_node, nodes.fields
            ),
            nodes.field_ids,
            nodes.is_list_field,
            entities.merge_column(base.types, rows.entities["type"][is_new].astype(np.int8)),
            entities.merge_column(base.is_linkable, rows.entities["joins"][is_new]),
            entities.merge_column(base.is_address, find_addresses(rows.entities)[is_new]),
            self.mention_merge.merge_column(base.mention_nodes, mention_nodes),
            self.mention_merge.merge_column(
                self.renumber_vertices(base.mention_targets), mention_targets.astype(self.dtype)
            ),
            self.mention_merge.merge_column(base.is_whole_value, rows.mention_edges["is_whole_value"]),
        )

    def build_tail_merge(self) -> RowMerge:
        """Return the merge of all vertices after the nodes of the base."""
        node_count, merge = self._first_entity - self.first_new_node, self._tail_merge
        return RowMerge(merge.is_kept, np.r_[:node_count, merge.new_rows + node_count])

    def find_nodes(self, node_ids: Int64Array) -> IndexArray:
        return self._ids.find_nodes(node_ids).astype(self.dtype)

    def find_entities(self, entity_ids: Int64Array) -> IndexArray:
        return np.asarray(self._entity_ids.searchsorted(entity_ids) + self._first_entity, self.dtype)

    def renumber_vertices(self, old_vertices: IndexArray) -> IndexArray:
        """Return the new indices of entities, shared values or relations of the base. A dropped one has -1."""
        return np.asarray(self._renumbered.take(old_vertices - self.first_new_node), self.dtype)


class _NewNodes:
    """The per-node columns of whole sources whose ids are above those of `base`, and the extended field table."""

    def __init__(self, rows: Columns, base: VertexTable, dtype: DTypeLike, scratch: ScratchSpace) -> None:
        self.ids, first_index = rows["id"], len(base.parents)
        node_count = len(self.ids)
        self.parents, self.records = (scratch.allocate_zeros(node_count, dtype) for _ in range(2))
        new_field_ids = sort_distinct(
            np.concatenate(
                [self.ids[:0], *(sort_distinct(rows["field"][block]) for block in iter_blocks(node_count))]
            )
        )
        self.field_ids = np.concatenate((base.field_ids, np.setdiff1d(new_field_ids, base.field_ids)))
        self.fields = scratch.allocate_zeros(node_count, np.min_scalar_type(-1 - len(self.field_ids)))
        field_order = self.field_ids.argsort()
        for block in iter_blocks(node_count):
            # No connection passes through a file's root node.
            parent_ids = rows["parent"][block]
            parent_ids = np.where(parent_ids % (1 << SOURCE_SHIFT) == 0, self.ids[block], parent_ids)
            self.parents[block] = self.ids.searchsorted(parent_ids) + first_index
            self.records[block] = self.ids.searchsorted(rows["record"][block]) + first_index
            self.fields[block] = field_order[self.field_ids[field_order].searchsorted(rows["field"][block])]

        self.sibling_counts: Int32Array = scratch.allocate_zeros(node_count, np.int32)
        self._count_siblings(first_index)
        self.is_list_field = np.zeros(len(self.field_ids), np.bool_)
        self.is_list_field[np.flatnonzero(base.is_list_field)] = True
        for block in iter_blocks(node_count):
            self.is_list_field[self.fields[block][self.sibling_counts[block] > 1]] = True

    def _count_siblings(self, first_index: int) -> None:
        """Store, for each node that has a parent, the number of children that the parent has in the node's field."""

        def compute_keys(block: slice) -> tuple[Int64Array, Int64Array]:
            parents = self.parents[block].astype(np.int64) - first_index
            return parents, parents * len(self.field_ids) + self.fields[block]

        # Parents precede their children. The children outside their parent's block are counted first.
        remote_keys = [np.zeros(0, np.int64)]
        for block in iter_blocks(len(self.ids)):
            parents, keys = compute_keys(block)
            remote_keys.append(keys[parents < block.start])
        split_keys, split_counts = np.unique(np.concatenate(remote_keys), return_counts=True)
        for block in iter_blocks(len(self.ids)):
            parents, keys = compute_keys(block)
            is_child, counts = parents != np.arange(block.start, block.stop), self.sibling_counts[block]
            is_split = is_child & contains_each(keys, split_keys)
            np.add.at(split_counts, split_keys.searchsorted(keys[is_split & (parents >= block.start)]), 1)
            counts[is_split] = split_counts[split_keys.searchsorted(keys[is_split])]
            children = np.flatnonzero(is_child & ~is_split)
            children = children[keys[children].argsort(kind="stable")]
            run_lengths = np.diff(np.flatnonzero(np.diff(keys[children], prepend=-1)), append=len(children))
            counts[children] = run_lengths.repeat(run_lengths)
