"""An in-memory index of one stored source: its nodes by field, and its fields as a tree."""

import dataclasses
from collections.abc import Iterator
from functools import cached_property
from pathlib import PurePosixPath

import numpy as np
from numpy.typing import NDArray

from connectionlens.model.arrays import sort_distinct
from connectionlens.model.source_nodes import SourceNodes
from connectionlens.model.tree import NON_DATA_PATHS, Field, Kind

#: Indices into the node arrays of a `SourceTree`.
Positions = NDArray[np.int64]

_ANONYMOUS_RECORD_PATHS = ("", "/*", "row")
_ANONYMOUS_ITEM_NAMES = ("item", "row", "record", "entry", "data", "results")
_STRUCTURED_KINDS = (Kind.CELL, Kind.VALUE, Kind.ELEMENT, Kind.ATTRIBUTE, Kind.NAME)
_DOCUMENT_KINDS = (Kind.DOCUMENT, Kind.PAGE, Kind.PARAGRAPH, Kind.MESSAGE, Kind.RESOURCE)


@dataclasses.dataclass(slots=True, eq=False)
class TreeField:
    """A field of a source. Fields that differ only in their location step, such as map entries, are merged."""

    index: int
    field: Field
    field_ids: list[int]
    nodes: Positions
    #: Those of `nodes` that have a non-null value.
    value_nodes: Positions
    parent: "TreeField | None" = None
    children: list["TreeField"] = dataclasses.field(default_factory=list)
    #: True if its nodes are records or list items, with fields of their own.
    is_collection: bool = False
    is_record: bool = False

    def iter_ancestors(self) -> Iterator["TreeField"]:
        """Yield this field and its ancestors, nearest first."""
        ancestor: TreeField | None = self
        while ancestor:
            yield ancestor
            ancestor = ancestor.parent

    @property
    def collection(self) -> "TreeField":
        """The nearest collection at or above this field. The file is a collection."""
        return next(ancestor for ancestor in self.iter_ancestors() if ancestor.is_collection)

    @property
    def record_field(self) -> "TreeField":
        return next(ancestor for ancestor in self.iter_ancestors() if ancestor.is_record)

    def list_value_fields(self) -> list["TreeField"]:
        """Return the fields with values that belong to this collection and to no nested one, in document order."""
        members = [self]
        for member in members:
            members.extend(child for child in member.children if not child.is_collection)
        return sorted(
            (member for member in members if len(member.value_nodes)), key=lambda member: member.index
        )


class SourceTree:
    """Nodes are identified by their position in the arrays, and fields by their index in `fields`."""

    def __init__(self, source: SourceNodes) -> None:
        self._source, self.info, self.links = source, source.info, source.links
        self.node_ids, self.record_ids = source.node_ids, source.record_ids
        self.texts, self.text_indices = source.texts, source.text_indices
        self.parents = self.find_positions(source.parent_ids)
        self.node_fields, self.fields = self._index_fields(source)
        #: By field index, the sorted indices in `texts` of a field's values, and those values encoded as keys.
        self.encoded_keys: dict[int, tuple[Positions, NDArray[np.int64]]] = {}
        self._link_fields()
        self._drop_non_data_rows()

    def build_null_tree(self) -> "SourceTree | None":
        """Return a tree with the same nodes and fields whose only values are the nulls, or None if there are none."""
        indices = self._source.null_text_indices
        return SourceTree(self._source._replace(text_indices=indices)) if indices.max() >= 0 else None

    def find_positions(self, node_ids: NDArray[np.int64]) -> Positions:
        return self.node_ids.searchsorted(node_ids)

    def get_text(self, node: int) -> str:
        text_index = self.text_indices.item(node)
        return self.texts[text_index] if text_index >= 0 else ""

    def get_field(self, node: int) -> TreeField:
        return self.fields[self.node_fields.item(node)]

    def list_distinct_indices(self, tree_field: TreeField) -> Positions:
        """Return the indices in `texts` of the distinct values of `tree_field`, in document order."""
        indices = self.text_indices[tree_field.value_nodes]
        return indices[np.sort(np.unique(indices, return_index=True)[1])]

    def list_distinct_texts(self, tree_field: TreeField, max_count: int | None = None) -> list[str]:
        """Return the distinct values of `tree_field` in document order, evenly sampled down to `max_count`."""
        indices = self.list_distinct_indices(tree_field)
        step = len(indices) // max_count + 1 if max_count else 1
        return [self.texts[index] for index in indices[::step].tolist()]

    def count_distinct_texts(self, tree_field: TreeField) -> int:
        return len(self.list_distinct_indices(tree_field))

    def find_ancestors(self, nodes: Positions, ancestor_field: TreeField) -> Positions:
        """Return the ancestor-or-self in `ancestor_field` of each of `nodes`, or the root if there is none."""
        ancestors = nodes.copy()
        while (pending := (self.node_fields[ancestors] != ancestor_field.index) & (ancestors > 0)).any():
            ancestors[pending] = self.parents[ancestors[pending]]
        return ancestors

    def find_ancestor(self, node: int, ancestor_field: TreeField) -> int:
        while node and self.node_fields.item(node) != ancestor_field.index:
            node = self.parents.item(node)
        return node

    @cached_property
    def collections(self) -> list[TreeField]:
        """The collections that have values."""
        return [item for item in self.fields if item.is_collection and item.list_value_fields()]

    @cached_property
    def structured_collections(self) -> list[TreeField]:
        """The collections of tables, JSON and XML, without those inside text documents, mail and RDF."""
        return [
            collection
            for collection in self.collections
            if not any(ancestor.field.kind in _DOCUMENT_KINDS for ancestor in collection.iter_ancestors())
            and collection.list_value_fields()[0].field.kind in _STRUCTURED_KINDS
        ]

    def get_collection_name(self, collection: TreeField) -> str:
        return format_collection_name(collection.field, self.info.path)

    def _index_fields(self, source: SourceNodes) -> tuple[Positions, list[TreeField]]:
        """Return the field index of each node, and the fields in order of first occurrence."""
        field_ids = sort_distinct(source.field_ids)
        id_indices = field_ids.searchsorted(source.field_ids)
        first_nodes = np.full(len(field_ids), len(id_indices))
        np.minimum.at(first_nodes, id_indices, np.arange(len(id_indices)))
        ids_by_field: dict[tuple[str, Kind, str], list[int]] = {}
        field_indices = np.zeros(len(field_ids), np.int64)
        index_by_field: dict[tuple[str, Kind, str], int] = {}
        for id_index in np.argsort(first_nodes).tolist():
            source_field = source.fields[field_id := field_ids.item(id_index)]
            identity = source_field.path, source_field.kind, source_field.detail
            ids_by_field.setdefault(identity, []).append(field_id)
            field_indices[id_index] = index_by_field.setdefault(identity, len(index_by_field))
        node_fields = field_indices[id_indices]
        order = np.argsort(node_fields.astype(np.min_scalar_type(len(ids_by_field))), kind="stable")
        groups = np.split(order, np.bincount(node_fields).cumsum()[:-1])
        return node_fields, [
            TreeField(index, source.fields[ids[0]], ids, nodes, nodes[self.text_indices[nodes] >= 0])
            for index, (ids, nodes) in enumerate(zip(ids_by_field.values(), groups, strict=True))
        ]

    def _link_fields(self) -> None:
        for tree_field in self.fields[1:]:
            tree_field.parent = self.get_field(self.parents.item(tree_field.nodes[0]))
            tree_field.parent.children.append(tree_field)
        for tree_field in self.fields:
            tree_field.is_record = bool(
                self.node_ids[tree_field.nodes[0]] == self.record_ids[tree_field.nodes[0]]
            )
            tree_field.is_collection = tree_field.is_record or self._is_list_item(tree_field)

    def _drop_non_data_rows(self) -> None:
        non_data_fields = [
            tree_field for tree_field in self.fields if tree_field.field.path in NON_DATA_PATHS
        ]
        for tree_field in non_data_fields:
            tree_field.value_nodes = tree_field.value_nodes[:0]
        if non_data_fields:
            rows = self.parents[np.concatenate([tree_field.nodes for tree_field in non_data_fields])]
            for field_index in sort_distinct(self.node_fields[rows]).tolist():
                row_field = self.fields[field_index]
                row_field.nodes = row_field.nodes[~np.isin(row_field.nodes, rows)]

    def _is_list_item(self, tree_field: TreeField) -> bool:
        if not tree_field.parent or not tree_field.children or tree_field.field.kind is Kind.ARRAY:
            return False
        parents = self.parents[tree_field.nodes]
        return tree_field.parent.field.kind is Kind.ARRAY or bool((parents[1:] == parents[:-1]).any())


def format_collection_name(collection_field: Field, source_path: str) -> str:
    """Return the name of the table, sheet or list, or else the file name without its suffixes."""
    if collection_field.kind is Kind.ROW and collection_field.detail:
        return collection_field.detail
    if (
        collection_field.path not in _ANONYMOUS_RECORD_PATHS
        and collection_field.name not in _ANONYMOUS_ITEM_NAMES
    ):
        return collection_field.name
    path = PurePosixPath(source_path)
    return (path.with_suffix("") if path.suffix in (".gz", ".bz2", ".xz", ".zst") else path).stem
