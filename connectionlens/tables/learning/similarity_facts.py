"""Similarity facts: the value pairs that a matching dependency allows a repair to unify."""

from typing import NamedTuple

import numpy as np

from connectionlens.model.errors import InputError
from connectionlens.rules.matching_dependencies import Condition, MatchingDependency
from connectionlens.tables.arrays import Float64Array, IndexPairs, Int64Array, KeyIndex, rank_within_groups
from connectionlens.tables.encoding import NULL_CODE, group_rows
from connectionlens.tables.learning.clauses import orient_conditions
from connectionlens.tables.learning.facts import FactBase, RepairLiteral
from connectionlens.tables.similarity_join import (
    MAX_PAIRS,
    apply_tf_idf,
    build_ngram_matrix,
    compute_dot_products,
    find_similar_pairs,
)
from connectionlens.text.normalization import normalize_text

#: With several conditions, the first generates this many times more candidates for the others to filter.
_OVERSAMPLING_FACTOR = 6


class SimilarityJoinResult(NamedTuple):
    #: (source position, target row version) pairs.
    pairs: IndexPairs
    similarity: Float64Array
    #: The difference from the source's best similarity.
    gap: Float64Array
    repair_literals: list[RepairLiteral]


class SimilarityFacts:
    """The `top_k` most similar values in table `target` for each value on the other side of a matching dependency."""

    def __init__(self, facts: FactBase, rule: MatchingDependency, target: str, top_k: int) -> None:
        conditions = sorted(orient_conditions(rule, target), key=lambda condition: condition.exact)
        self._namespaces = [(rule, side) for side in ((0, 1) if rule.tables[1] == target else (1, 0))]
        self._sources, sources = _encode_side(facts, conditions, 0)
        targets_by_row, targets = _encode_side(facts, conditions, 1)
        self._targets = KeyIndex(targets_by_row)
        pairs, scores = _find_matching_values(sources, targets, conditions, rule.min_similarity, top_k)
        is_top_k = rank_within_groups(pairs.left, scores) < top_k
        best_scores = np.zeros(len(sources[0]))
        np.maximum.at(best_scores, pairs.left, scores)
        self._pairs, self._scores, self._gaps = (
            pairs.take(is_top_k),
            scores[is_top_k],
            (best_scores[pairs.left] - scores)[is_top_k],
        )
        self._index = KeyIndex(self._pairs.left)

    def join_versions(self, versions: Int64Array) -> SimilarityJoinResult:
        positions, pair_indices = self._index.find_matches(self._sources[versions])
        match_indices, rows = self._targets.find_matches(self._pairs.right[pair_indices])
        pair_indices = pair_indices[match_indices]
        source, target = self._pairs.take(pair_indices)
        # Each value is unified with at most one other value, on both sides.
        repair_literals = [
            RepairLiteral(self._namespaces[0], source, target),
            RepairLiteral(self._namespaces[1], target, source),
        ]
        return SimilarityJoinResult(
            IndexPairs(positions[match_indices], rows),
            self._scores[pair_indices],
            self._gaps[pair_indices],
            repair_literals,
        )


def _encode_side(
    facts: FactBase, conditions: list[Condition], side: int
) -> tuple[Int64Array, list[list[str]]]:
    """Encode one side's columns as a composite value. Return its code per row and its text per condition."""
    attributes = [condition.right if side else condition.left for condition in conditions]
    relation = facts.get_relation(attributes[0].table)
    groups = group_rows(
        relation.codes, [(attribute.column, NULL_CODE) for attribute in attributes], len(relation.rows)
    )
    distinct, first_rows, codes = np.unique(groups, return_index=True, return_inverse=True)
    first_rows = first_rows[distinct != NULL_CODE]
    texts = [
        [facts.texts[code] for code in relation.codes[attribute.column][first_rows].tolist()]
        for attribute in attributes
    ]
    return codes - (NULL_CODE in distinct), texts


def _find_matching_values(
    sources: list[list[str]],
    targets: list[list[str]],
    conditions: list[Condition],
    min_similarity: float,
    top_k: int,
) -> tuple[IndexPairs, Float64Array]:
    """Return the value pairs that satisfy all `conditions`, and the minimum similarity of each."""
    if not (sources[0] and targets[0]):
        return IndexPairs.union(), np.empty(0)
    source_count = len(sources[0])
    texts = [source + target for source, target in zip(sources, targets, strict=True)]
    if exact := [
        map(normalize_text, cells)
        for cells, condition in zip(texts, conditions, strict=True)
        if condition.exact
    ]:
        codes: dict[tuple[str, ...], int] = {}
        keys = np.array(
            [codes.setdefault(key, len(codes)) if all(key) else NULL_CODE for key in zip(*exact, strict=True)]
        )
        index = KeyIndex(keys[source_count:])
        if index.count_matches(keys[:source_count]).sum() > MAX_PAIRS:
            raise InputError(
                f"A match has more than {MAX_PAIRS:,} candidate pairs. Use a more selective condition."
            )
        pairs = index.find_matches(keys[:source_count])
        scores, unscored = np.ones(pairs.size), texts[: -len(exact)]
    else:
        similar_pairs = find_similar_pairs(
            sources[0], targets[0], top_k * (_OVERSAMPLING_FACTOR if len(texts) > 1 else 1), min_similarity
        )
        left, right, scores = np.array(similar_pairs).reshape(-1, 3).T
        pairs, unscored = IndexPairs(left.astype(np.int64), right.astype(np.int64)), texts[1:]
    for cells in unscored:
        trigrams = apply_tf_idf(build_ngram_matrix(list(map(normalize_text, cells)), 3))
        scores = np.minimum(
            scores,
            compute_dot_products(trigrams, IndexPairs(pairs.left, pairs.right + source_count)).round(6),
        )
    return pairs.take(scores >= min_similarity), scores[scores >= min_similarity]
