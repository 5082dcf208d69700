"""Evaluates selectors and rule scopes on a source tree."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from connectionlens.model.tree import Kind
from connectionlens.rules.path_patterns import PathPattern, PathPatterns
from connectionlens.rules.selectors import Selector, Selectors
from connectionlens.rules.structure import RuleScope, matches_source
from connectionlens.schema.source_tree import SourceTree, TreeField


class SelectedValue(NamedTuple):
    """A selected text. The offsets give the span of the node's value from which it comes."""

    node: int
    text: str
    start: int
    end: int


class _Binding(NamedTuple):
    """The value nodes of a selector for one anchor field, grouped by their common ancestor with the anchor."""

    ancestor_field: TreeField
    #: The sorted ancestors and a sentinel. The nodes of the i-th are `nodes[offsets[i]:offsets[i + 1]]`.
    ancestors: Sequence[int]
    offsets: Sequence[int]
    nodes: Sequence[int]


class ValueSelector:
    """Selects values relative to an anchor node.

    A path selects the nearest matching fields: those below the anchor, or else those below its nearest ancestor that
    has any. From an ancestor it never enters another list, so one list item cannot take the values of a sibling.
    """

    def __init__(self, tree: SourceTree) -> None:
        self.tree = tree
        self._fields_by_pattern: dict[str, dict[TreeField, list[TreeField]]] = {}
        self._bindings: dict[tuple[Selector, int], list[_Binding]] = {}
        self._groups: dict[tuple[TreeField, ...], _Binding] = {}

    def select_first(self, selectors: Selectors, anchor: int) -> list[SelectedValue]:
        """Return the values of the first of `selectors` that selects any."""
        for selector in selectors:
            if values := self.select(selector, anchor):
                return values
        return []

    def select(self, selector: Selector, anchor: int) -> list[SelectedValue]:
        if selector.text:
            return (
                [SelectedValue(anchor, selector.text, 0, 0)]
                if self.meets_conditions(selector, anchor)
                else []
            )
        tree = self.tree
        bindings = self._bindings.get((selector, anchor_index := tree.node_fields.item(anchor)))
        if bindings is None:
            bindings = self._bindings[selector, anchor_index] = self._bind_selector(
                selector, tree.fields[anchor_index]
            )
        values: list[SelectedValue] = []
        for ancestor_field, ancestors, offsets, nodes in bindings:
            index = bisect_left(ancestors, ancestor := tree.find_ancestor(anchor, ancestor_field))
            for node in nodes[offsets[index] : offsets[index + 1]] if ancestors[index] == ancestor else ():
                if not (selector.when or selector.unless) or self.meets_conditions(selector, node):
                    values += _extract_values(selector, node, tree.get_text(node))
        if selector.join is not None and values:
            values = self._join_by_item(values, selector.join)
        if selector.format:
            values = [value._replace(text=selector.format.format(value.text)) for value in values]
        return values

    def find_fields(self, selector: Selector) -> list[TreeField]:
        """Return every field that `selector` can select from, whatever the anchor."""
        by_index = [self.tree.fields[index] for index in selector.field_indices]
        return by_index + self.match_fields(selector.paths)

    def find_anchored_fields(self, selector: Selector, anchor_field: TreeField) -> list[TreeField]:
        """Return the fields that `selector` selects from for the nodes of `anchor_field`."""
        return [
            member for _, members in self._find_nearest_fields(selector, anchor_field) for member in members
        ]

    def match_fields(self, patterns: PathPatterns) -> list[TreeField]:
        root = self.tree.fields[0]
        return [member for pattern in patterns for member in self._index_pattern(pattern).get(root, ())]

    def find_anchor_fields(self, scope: RuleScope, main_selectors: Selectors) -> list[TreeField]:
        """Return the anchor fields of a rule, of which `main_selectors` select the name or the object."""
        if scope.field_index is not None:
            return [self.tree.fields[scope.field_index]]
        return [
            anchor_field
            for anchor_field in self._match_anchor_fields(scope, main_selectors)
            if self.is_in_source(scope.source, anchor_field)
        ]

    def is_in_source(self, source_glob: str, tree_field: TreeField) -> bool:
        tree = self.tree
        return not source_glob or matches_source(
            source_glob, tree.info.path, tree.get_collection_name(tree_field.record_field)
        )

    def _match_anchor_fields(self, scope: RuleScope, main_selectors: Selectors) -> list[TreeField]:
        if scope.paths:
            return [
                tree_field
                for tree_field in self.tree.fields
                if tree_field.field.kind not in (Kind.ARRAY, Kind.FILE)
                and any(pattern.matches(tree_field.field) for pattern in scope.paths)
            ]
        anchor_fields = {
            anchor_field
            for selector in main_selectors
            for pattern in selector.paths
            for value_field in self.match_fields((pattern,))
            for anchor_field in _iter_default_anchors(pattern, value_field)
        }
        return sorted(anchor_fields, key=lambda anchor_field: anchor_field.index)

    def iter_anchors(self, scope: RuleScope, anchor_field: TreeField) -> Iterator[int]:
        """Yield the nodes of `anchor_field` that meet the conditions of `scope`."""
        for node in anchor_field.nodes.tolist():
            if self.meets_conditions(scope, node):
                yield node

    def meets_conditions(self, conditions: Selector | RuleScope, node: int) -> bool:
        if not (conditions.when or conditions.unless):
            return True
        return all(self.select(selector, node) for selector in conditions.when) and not self.select_first(
            conditions.unless, node
        )

    def _bind_selector(self, selector: Selector, anchor_field: TreeField) -> list[_Binding]:
        return [
            self._group_nodes(ancestor_field, value_fields)
            for ancestor_field, value_fields in self._find_nearest_fields(selector, anchor_field)
        ]

    def _find_nearest_fields(
        self, selector: Selector, anchor_field: TreeField
    ) -> Iterator[tuple[TreeField, list[TreeField]]]:
        """Yield the nearest fields of each path of `selector`, with their common ancestor with `anchor_field`."""
        ancestors = list(anchor_field.iter_ancestors())
        for index in selector.field_indices:
            value_field = self.tree.fields[index]
            yield next(field for field in value_field.iter_ancestors() if field in ancestors), [value_field]
        for pattern in selector.paths:
            fields_by_ancestor = self._index_pattern(pattern)
            descendants = fields_by_ancestor.get(anchor_field, [])
            if pattern.is_relative:
                descendants = [
                    field
                    for field in descendants
                    if pattern.matches_descendant(anchor_field.field, field.field)
                ]
            if descendants:
                yield anchor_field, descendants
            elif not pattern.is_relative:
                for ancestor in ancestors[1:]:
                    collection = ancestor.collection
                    if fields := [
                        f
                        for f in fields_by_ancestor.get(ancestor, ())
                        if (f.parent or f).collection is collection
                    ]:
                        yield ancestor, fields
                        break

    def _index_pattern(self, pattern: PathPattern) -> dict[TreeField, list[TreeField]]:
        """Return, for each field, the fields with values at or below it that match `pattern`."""
        if pattern.source_text not in self._fields_by_pattern:
            fields_by_ancestor = self._fields_by_pattern[pattern.source_text] = defaultdict(list)
            for tree_field in self.tree.fields:
                if len(tree_field.value_nodes) and pattern.matches_value_field(tree_field.field):
                    for ancestor in tree_field.iter_ancestors():
                        fields_by_ancestor[ancestor].append(tree_field)
        return self._fields_by_pattern[pattern.source_text]

    def _group_nodes(self, ancestor_field: TreeField, value_fields: list[TreeField]) -> _Binding:
        cache_key = (ancestor_field, *value_fields)
        if cache_key not in self._groups:
            nodes = np.sort(np.concatenate([value_field.value_nodes for value_field in value_fields]))
            ancestors = self.tree.find_ancestors(nodes, ancestor_field)
            order = ancestors.argsort(kind="stable")
            ancestors = np.r_[ancestors[order], len(self.tree.node_ids)]
            offsets = np.flatnonzero(np.diff(ancestors, prepend=-1))
            columns = ancestors[offsets], offsets, nodes[order]
            self._groups[cache_key] = _Binding(
                ancestor_field, *(column.astype(np.int32).data for column in columns)
            )
        return self._groups[cache_key]

    def _join_by_item(self, values: Iterable[SelectedValue], separator: str) -> list[SelectedValue]:
        values_by_item: defaultdict[int, list[SelectedValue]] = defaultdict(list)
        for value in values:
            collection = self.tree.get_field(value.node).collection
            values_by_item[self.tree.find_ancestor(value.node, collection)].append(value)
        return [
            parts[0]._replace(text=separator.join(part.text for part in parts))
            for parts in values_by_item.values()
        ]


def _iter_default_anchors(pattern: PathPattern, value_field: TreeField) -> Iterator[TreeField]:
    if not pattern.is_relative:
        yield value_field.collection
        return
    for ancestor in value_field.iter_ancestors():
        if ancestor.parent and pattern.matches_descendant(ancestor.field, value_field.field):
            yield ancestor
            return


def _extract_values(selector: Selector, node: int, text: str) -> list[SelectedValue]:
    if selector.pattern:
        spans = [match.span(match.lastindex or 0) for match in selector.pattern.finditer(text)]
        values = [SelectedValue(node, text[start:end], start, end) for start, end in spans if start < end]
    else:
        stripped = text.strip()
        start = text.find(stripped)
        values = [SelectedValue(node, stripped, start, start + len(stripped))] if stripped else []
    if not selector.values:
        return values
    return [
        value._replace(text=replacement)
        for value in values
        if (replacement := selector.values.get(value.text.casefold()))
    ]
