"""Resolves a foreign key to links from referencing values to referenced records."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from connectionlens.rules.path_patterns import PathPattern
from connectionlens.rules.selectors import Selectors
from connectionlens.rules.structure import ForeignKeyRule
from connectionlens.schema.profile import combine_keys, encode_field
from connectionlens.schema.selection import ValueSelector
from connectionlens.schema.source_tree import SourceTree, TreeField


class KeyColumn(NamedTuple):
    """The occurrences of a field's values, as parallel arrays."""

    #: The name of the field.
    label: str
    keys: NDArray[np.int64]
    node_ids: NDArray[np.int64]
    #: The id of the record or list item that each value belongs to.
    item_ids: NDArray[np.int64]
    record_ids: NDArray[np.int64]

    @classmethod
    def from_fields(cls, tree: SourceTree, field_indices: Sequence[int]) -> "KeyColumn":
        """Return the values of the first field, combined with those of the others in the same or an enclosing item."""
        main_field, *other_fields = (tree.fields[index] for index in field_indices)
        nodes = main_field.value_nodes
        items = tree.find_ancestors(nodes, main_field.collection)
        columns = [_encode_values(tree, main_field)]
        for tree_field in other_fields:
            keys_by_item = np.full(len(tree.node_ids), -1)
            other_nodes = tree_field.value_nodes
            keys_by_item[tree.find_ancestors(other_nodes, tree_field.collection)] = _encode_values(
                tree, tree_field
            )
            columns.append(keys_by_item[tree.find_ancestors(nodes, tree_field.collection)])
        return cls(
            main_field.field.name,
            combine_keys(columns),
            tree.node_ids[nodes],
            tree.node_ids[items],
            tree.record_ids[nodes],
        )


def _encode_values(tree: SourceTree, tree_field: TreeField) -> NDArray[np.int64]:
    text_indices, keys = encode_field(tree, tree_field)
    keys_by_index = np.zeros(text_indices.max(initial=0) + 1, np.int64)
    keys_by_index[text_indices] = keys
    return keys_by_index[tree.text_indices[tree_field.value_nodes]]


class KeyLinks(NamedTuple):
    origin_ids: NDArray[np.int64]
    target_ids: NDArray[np.int64]
    #: The fraction of the distinct references that have a target.
    coverage: float


def resolve_links(references: KeyColumn, targets: KeyColumn) -> KeyLinks:
    """Link each reference to the item with its key. Of several such items, prefer one in the same record."""
    order = np.argsort(targets.keys, kind="stable")
    keys, item_ids, record_ids = targets.keys[order], targets.item_ids[order], targets.record_ids[order]
    starts, ends = keys.searchsorted(references.keys), keys.searchsorted(references.keys, "right")
    is_matched = ends > starts
    first_rows = np.unique(references.keys, return_index=True)[1]
    coverage = float(is_matched[first_rows].mean()) if len(first_rows) else 0
    for index in np.flatnonzero(ends - starts > 1).tolist():
        start, record_id = starts[index], references.record_ids[index]
        same_record = start + record_ids[start : ends[index]].searchsorted(record_id)
        if same_record < ends[index] and record_ids[same_record] == record_id:
            starts[index] = same_record
    target_ids = item_ids[starts[is_matched]]
    is_other_item = target_ids != references.item_ids[is_matched]
    return KeyLinks(references.node_ids[is_matched][is_other_item], target_ids[is_other_item], coverage)


def list_declared_patterns(rules: Sequence[ForeignKeyRule], keys: Selectors) -> set[PathPattern]:
    """Return the patterns of all fields that `select_declared_fields` reads."""
    selectors = [*keys, *(selector for rule in rules for selector in rule.field)]
    for selector in selectors:
        selectors += (*selector.when, *selector.unless)
    return {pattern for selector in selectors for pattern in selector.paths}.union(
        *(rule.list_plain_patterns() for rule in rules)
    )


def select_declared_fields(
    tree: SourceTree, rules: Iterable[ForeignKeyRule], keys: Selectors
) -> set[TreeField]:
    """Return the fields of `rules` and `keys`, and remove from them the values that fail a rule's conditions."""
    selector = ValueSelector(tree)
    declared_fields = {tree_field for key in keys for tree_field in selector.find_fields(key)}
    for rule in rules:
        declared_fields.update(selector.match_fields(rule.list_plain_patterns()))
        for field_selector in rule.field:
            for tree_field in selector.find_fields(field_selector):
                if field_selector.when or field_selector.unless:
                    nodes = tree_field.value_nodes
                    tree_field.value_nodes = nodes[
                        [selector.meets_conditions(field_selector, n) for n in nodes.tolist()]
                    ]
                declared_fields.add(tree_field)
    return declared_fields
