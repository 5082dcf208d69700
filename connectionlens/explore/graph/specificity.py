"""Decide from the graph's own statistics which mentions and links identify something.

A category (`Private Limited Company`), template text (`DOB`) or a publisher's URL recurs in a large fraction of
the records that have its field. Two records that share such a value are not connected by it.
"""

from typing import NamedTuple

import numpy as np

from connectionlens.explore.graph.csr import BoolArray, Float64Array, IndexArray, Int64Array
from connectionlens.explore.graph.indices import pack_pairs, unpack_pairs
from connectionlens.explore.graph.tables import VertexTable
from connectionlens.model.arrays import sort_distinct
from connectionlens.model.entity import EntityType
from connectionlens.model.write_batch import SOURCE_SHIFT
from connectionlens.storage.binary_copy import Columns
from connectionlens.storage.graph_arrays import ENTITY_TYPES
from connectionlens.storage.scratch_arrays import iter_blocks

#: A target in fewer records than this is never generic, however small the collection.
_MIN_GENERIC_RECORDS = 10
#: The fraction of a field's records from which a target is generic: as the whole value, and inside a text.
_CATEGORY_FRACTION, _TEMPLATE_FRACTION = 0.05, 0.01
#: If this fraction of a field's mentions is generic, the field is categorical and its rare values are generic too.
_CATEGORICAL_FIELD_FRACTION = 0.8
#: If this fraction of a field's mentions names a party to a typed relation, the field holds parties.
_PARTY_FIELD_FRACTION = 0.5
_MIN_ADDRESS_TOKENS = 4


class FieldEdges(NamedTuple):
    """Edges from nodes to entities, shared values or other nodes, as parallel arrays."""

    nodes: IndexArray
    targets: IndexArray
    is_whole_value: BoolArray
    #: Whether the target is a person or an organization in its own right, such as a party to a typed relation.
    is_party: BoolArray


def find_addresses(entities: Columns) -> BoolArray:
    """Return which of `entities` are street addresses: a town or a country has no digit and few tokens."""
    is_location = entities["type"] == ENTITY_TYPES.index(EntityType.LOCATION)
    return np.asarray(is_location & entities["has_digit"] & (entities["token_count"] >= _MIN_ADDRESS_TOKENS))


def find_generic_edges(vertices: VertexTable, edges: FieldEdges, first_node: int) -> BoolArray:
    """Return the mask of `edges` whose target is a category or template text.

    Each field is measured twice: over all nodes from `first_node` on, and within the edge's source.
    """
    field_count, node_count = len(vertices.field_ids), len(vertices.fields)
    edge_fields, edge_records = vertices.fields[edges.nodes], vertices.records[edges.nodes]
    is_counted_field, block_pairs = np.bincount(edge_fields, minlength=field_count) > 0, []
    for block in iter_blocks(node_count, first_node) if len(edge_fields) else ():
        fields, records = vertices.fields[block], vertices.records[block]
        is_counted = is_counted_field[fields]
        block_pairs.append(
            sort_distinct(records[is_counted].astype(np.int64) * field_count + fields[is_counted])
        )
    pairs = sort_distinct(np.concatenate([np.zeros(0, np.int64), *block_pairs]))
    pair_records, pair_fields = np.divmod(pairs, max(1, field_count))
    is_generic = _classify_edges(edges, edge_records, edge_fields.astype(np.int64), np.bincount(pair_fields))

    def encode_source_field(records: IndexArray, fields: IndexArray) -> Int64Array:
        return np.add((vertices.ids[records] >> SOURCE_SHIFT) * field_count, fields, dtype=np.int64)

    source_fields, record_counts = np.unique(
        encode_source_field(pair_records, pair_fields), return_counts=True
    )
    groups = source_fields.searchsorted(encode_source_field(edge_records, edge_fields))
    return is_generic | _classify_edges(edges, edge_records, groups, record_counts)


def _classify_edges(
    edges: FieldEdges, records: IndexArray, groups: Int64Array, group_record_counts: Int64Array
) -> BoolArray:
    """Return the mask of generic `edges`. `group_record_counts` counts the records with a node in each group."""
    _, pair_indices = np.unique(pack_pairs(groups, edges.targets), return_inverse=True)
    record_counts = count_distinct(pair_indices, records)[pair_indices]
    min_fractions = np.where(edges.is_whole_value, _CATEGORY_FRACTION, _TEMPLATE_FRACTION)
    is_generic = record_counts >= np.maximum(
        _MIN_GENERIC_RECORDS, min_fractions * group_record_counts[groups]
    )
    is_generic |= _compute_group_means(groups, is_generic) >= _CATEGORICAL_FIELD_FRACTION
    is_party_field = _compute_group_means(groups, edges.is_party) >= _PARTY_FIELD_FRACTION
    return is_generic & ~(is_party_field & edges.is_party)


def count_distinct(keys: IndexArray, values: IndexArray, key_count: int = 0) -> Int64Array:
    """Return, indexed by key, the number of distinct `values`."""
    distinct_keys, _ = unpack_pairs(sort_distinct(pack_pairs(keys, values)))
    return np.bincount(distinct_keys, minlength=key_count)


def _compute_group_means(groups: Int64Array, flags: BoolArray) -> Float64Array:
    """Return, for each element, the fraction of its group for which `flags` is set."""
    return np.bincount(groups, flags)[groups] / np.bincount(groups)[groups]
