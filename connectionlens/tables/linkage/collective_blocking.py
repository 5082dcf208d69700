"""Collective blocking: apply matching dependencies to a fixpoint.

Blocks only merge and rules are monotone, so the result is independent of rule order and row order.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from connectionlens.model.errors import InputError, UsageError, build_unknown_name_error
from connectionlens.model.table import Table
from connectionlens.rules.matching_dependencies import Attribute, Condition, MatchingDependency, Reference
from connectionlens.tables.arrays import IndexPairs, Int64Array
from connectionlens.tables.linkage.encoded_column import EncodedColumn
from connectionlens.tables.similarity_join import (
    MAX_PAIRS,
    build_incidence_matrix,
    compute_dot_products,
    find_similar_pairs,
)

_MAX_SIMILAR_VALUES = 30


class CollectiveBlocker:
    """Assigns a block id to each row of each table. A block may contain rows of several tables."""

    def __init__(self, tables: Mapping[str, Table], rules: Sequence[MatchingDependency]) -> None:
        sizes = [len(table) for table in tables.values()]
        self._row_offsets = dict(zip(tables, np.cumsum([0, *sizes]).tolist(), strict=False))
        self._block_ids = np.arange(sum(sizes))
        self._rules = rules
        self.apply_rules(tables)

    def apply_rules(self, tables: Mapping[str, Table]) -> bool:
        """Apply the rules to `tables`, whose rows are those of the initial tables. Return whether a block grew."""
        self._tables, rules, block_count = tables, self._rules, len(np.unique(self._block_ids))
        for rule in rules:
            if not rule.through:
                self._apply_rule(rule)
        # A list, not a generator: `any` must not short-circuit within an iteration.
        while any([self._apply_rule(rule) for rule in rules if rule.through]):  # noqa: C419
            pass
        return len(np.unique(self._block_ids)) < block_count

    def get_block_ids(self, table: str) -> Int64Array:
        return self._block_ids[self._row_offsets[table] :][: len(self._tables[table])]

    def _get_cells(self, attribute: Attribute, location: str) -> list[str]:
        if not attribute.table:
            raise UsageError(f"{location}: column {attribute.column!r} must be qualified as 'table.column'.")
        if attribute.table not in self._tables:
            raise build_unknown_name_error("table", attribute.table, self._tables, location)
        return self._tables[attribute.table].column(attribute.column, location)

    def _apply_rule(self, rule: MatchingDependency) -> bool:
        """Merge the blocks of the pairs that satisfy `rule`. Return whether any block changed."""
        columns = [self._encode_condition(condition, rule.location) for condition in rule.conditions]
        if not all(column.values for column in columns):
            return False
        left_row_count = len(self._tables[rule.tables[0]])
        pairs = self._generate_candidates(rule, columns, left_row_count)
        for condition, column in zip(rule.conditions, columns, strict=True):
            codes = IndexPairs(column.codes[pairs.left], column.codes[left_row_count + pairs.right])
            is_satisfied = codes.left == codes.right
            if not condition.exact:
                is_satisfied |= compute_dot_products(column.trigrams, codes).round(6) >= rule.min_similarity
            pairs = pairs.take(is_satisfied & (codes.left >= 0) & (codes.right >= 0))
        endpoint_blocks = (
            self.get_block_ids(rule.tables[0])[pairs.left],
            self.get_block_ids(rule.tables[1])[pairs.right],
        )
        size = len(self._block_ids)
        components = connected_components(
            build_incidence_matrix(*endpoint_blocks, (size, size)), directed=False
        )[1]
        self._block_ids = components[self._block_ids].astype(np.int64)
        return bool((endpoint_blocks[0] != endpoint_blocks[1]).any())

    def _encode_condition(self, condition: Condition, location: str) -> EncodedColumn:
        return EncodedColumn.from_cells(
            "", self._get_cells(condition.left, location) + self._get_cells(condition.right, location)
        )

    def _generate_candidates(
        self, rule: MatchingDependency, columns: list[EncodedColumn], left_row_count: int
    ) -> IndexPairs:
        """Generate candidates from shared referenced blocks, else equality conditions, else a similarity join."""
        exact = [
            column.codes
            for column, condition in zip(columns, rule.conditions, strict=True)
            if condition.exact
        ]
        if rule.through:
            references = {reference.source.table: reference for reference in rule.through}
            left, right = (
                self._find_referenced_blocks(references[table], rule.location) for table in rule.tables
            )
        elif exact:
            keys = np.unique(exact, axis=1, return_inverse=True)[1]
            one_hot = _build_one_hot_matrix(np.where(np.min(exact, axis=0) < 0, -1, keys), len(keys))
            left, right = one_hot[:left_row_count], one_hot[left_row_count:]
        else:
            one_hot = _build_one_hot_matrix(columns[0].codes, len(columns[0].values))
            left, right = (
                one_hot[:left_row_count] @ _build_similarity_matrix(columns[0], rule.min_similarity),
                one_hot[left_row_count:],
            )
        if left.sum(axis=0) @ right.sum(axis=0) > MAX_PAIRS:
            raise InputError(
                f"{rule.location}: more than {MAX_PAIRS:,} candidate pairs. Use a more selective condition."
            )
        return IndexPairs(*(side.astype(np.int64) for side in (left @ right.T).nonzero()))

    def _find_referenced_blocks(self, reference: Reference, location: str) -> sparse.csr_array:
        """Return the incidence matrix from each source row to the blocks of the rows that it references."""
        source, target = (self._get_cells(attribute, location) for attribute in reference)
        key_codes = {"": -1}
        keys = np.array(
            [key_codes.setdefault(cell.strip(), len(key_codes)) for cell in source + target], np.int64
        )
        one_hot = _build_one_hot_matrix(keys, len(key_codes))
        blocks = _build_one_hot_matrix(self.get_block_ids(reference.target.table), len(self._block_ids))
        return one_hot[: len(source)] @ (one_hot[len(source) :].T @ blocks).sign()


def _build_similarity_matrix(column: EncodedColumn, min_similarity: float) -> sparse.csr_array:
    size = len(column.values)
    # The join computes slightly different IDF weights, so its threshold is relaxed; the exact test follows.
    similar_pairs = find_similar_pairs(
        column.values, column.values, _MAX_SIMILAR_VALUES, 0.9 * min_similarity
    )
    left_codes, right_codes = (
        np.array([*range(size), *(pair[side] for pair in similar_pairs)]) for side in (0, 1)
    )
    matrix = build_incidence_matrix(left_codes, right_codes, (size, size))
    return (matrix + matrix.T).sign()


def _build_one_hot_matrix(codes: Int64Array, size: int) -> sparse.csr_array:
    rows = np.flatnonzero(codes >= 0)
    return build_incidence_matrix(rows, codes[rows], (len(codes), size))
