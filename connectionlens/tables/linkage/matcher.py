"""Scoring of candidate pairs with the applicable model, and clustering of the result."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from connectionlens.model.errors import InputError
from connectionlens.tables.arrays import (
    BoolArray,
    Float64Array,
    IndexPairs,
    Int64Array,
    pair_equal_keys,
    sigmoid,
)
from connectionlens.tables.linkage.classifier import classify_pairs
from connectionlens.tables.linkage.clustering import (
    MIN_REPEAT_RATE,
    MUST_LINK_STRENGTH,
    cluster_pairs,
    estimate_repeat_fractions,
    normalize_one_to_one,
)
from connectionlens.tables.linkage.comparison_levels import compare_pairs
from connectionlens.tables.linkage.conflicts import find_conflicts
from connectionlens.tables.linkage.features import compute_features
from connectionlens.tables.linkage.fellegi_sunter import FellegiSunter
from connectionlens.tables.linkage.input_rows import LinkageRows
from connectionlens.tables.linkage.self_training import score_by_self_training
from connectionlens.tables.linkage.statistics import ClassifierType
from connectionlens.tables.linkage.text_deduplication import score_duplicates
from connectionlens.tables.similarity_join import MAX_PAIRS

_EXACT_COPY_LOG_ODDS = 3.5
#: Maximum log odds of a pair with a conflict. The pair is offered for labeling, but not linked.
_CONFLICT_LOG_ODDS = -1


class LabeledPairs(NamedTuple):
    """The user's labels, for sorted, distinct pairs."""

    pairs: IndexPairs
    is_match: BoolArray


class ClusterPairs(NamedTuple):
    """All pairs within each cluster."""

    pairs: IndexPairs
    probability: Float64Array
    #: Whether the pair is below the threshold, and matches only transitively.
    is_indirect: BoolArray


@dataclass(frozen=True)
class ScoredPairs:
    """Sorted, distinct pairs and their match probabilities."""

    pairs: IndexPairs
    probability: Float64Array
    method: str
    #: Set if this model produced `probability`.
    fellegi_sunter: FellegiSunter | None = None

    @classmethod
    def create_empty(cls) -> Self:
        return cls(IndexPairs.union(), np.empty(0), "nothing to compare")


def score_candidates(
    rows: LinkageRows, candidates: IndexPairs, labels: LabeledPairs, classifier_type: ClassifierType
) -> ScoredPairs:
    """Score with Fellegi-Sunter, or a regression for free text. With `labels`, rescore with a classifier."""
    pairs = IndexPairs.union(candidates, labels.pairs)
    if not pairs.size:
        return ScoredPairs.create_empty()
    features = compute_features(rows, pairs) if rows.is_free_text or labels.pairs.size else {}
    min_log_odds = np.where(rows.find_exact_copies(pairs), _EXACT_COPY_LOG_ODDS, -np.inf)
    model = None
    if rows.is_free_text and rows.left_row_count is None:
        method = "pretrained regression"
        log_odds = np.maximum(score_duplicates(rows, pairs, features), min_log_odds)
        probability = sigmoid(log_odds)
    elif rows.is_free_text:
        method = "self-trained regression"
        log_odds = np.maximum(score_by_self_training(pairs, features, min(rows.row_counts)), min_log_odds)
        left_rate, right_rate = np.maximum(estimate_repeat_fractions(pairs, log_odds) ** 2, MIN_REPEAT_RATE)
        probability = normalize_one_to_one(pairs, log_odds, (left_rate, right_rate))
    else:
        levels = compare_pairs(rows, pairs)
        method, model = "Fellegi-Sunter", FellegiSunter(rows, pairs, levels)
        weights = model.compute_weights(pairs, levels)
        log_odds = np.maximum(weights.total, min_log_odds)
        is_conflict = find_conflicts(rows, pairs, levels, weights)
        np.minimum(log_odds, _CONFLICT_LOG_ODDS, out=log_odds, where=is_conflict)
        probability = model.compute_probability(pairs, log_odds)
        features |= {f"weight {index}": column for index, column in enumerate(weights.columns)}
    if not labels.pairs.size:
        return ScoredPairs(pairs, probability, method, model)
    labeled_indices = np.searchsorted(pairs.keys, labels.pairs.keys)
    predicted = classify_pairs(
        classifier_type, pairs, features | {"odds": log_odds}, probability, labeled_indices, labels.is_match
    )
    if predicted is None:
        method += f" (too few examples to train the {classifier_type} classifier)"
    else:
        probability, model = predicted, None
        method = f"the {classifier_type} classifier, trained on {len(labeled_indices):,} labels"
    probability[labeled_indices] = labels.is_match
    return ScoredPairs(pairs, probability, method, model)


def cluster_rows(
    rows: LinkageRows, scored: ScoredPairs, labels: LabeledPairs, threshold: float
) -> Int64Array:
    """Return each row's cluster id. Labels override scores, and cannot-link overrides must-link."""
    strength = scored.probability.copy()
    if rows.left_row_count is None:
        # Windowed blocking connects many exact copies too sparsely to reach the minimum link density.
        strength[rows.find_exact_copies(scored.pairs) & (strength >= threshold)] = MUST_LINK_STRENGTH
    labeled_indices = np.searchsorted(scored.pairs.keys, labels.pairs.keys)
    strength[labeled_indices] = np.where(labels.is_match, MUST_LINK_STRENGTH, -np.inf)
    return cluster_pairs(len(rows), rows.left_row_count, scored.pairs, strength, threshold)


def expand_clusters(
    left_row_count: int | None, cluster_ids: Int64Array, scored: ScoredPairs, threshold: float
) -> ClusterPairs:
    """Return all pairs within each cluster.

    An indirect pair gets a probability between `threshold` and 1, by the mean link probability of its two rows.
    """
    row_count = len(cluster_ids)
    sizes = np.bincount(cluster_ids, minlength=row_count)
    partner_counts = sizes[cluster_ids] - 1
    if left_row_count is not None:
        left_sizes = np.bincount(cluster_ids[:left_row_count], minlength=row_count)
        is_left = np.arange(row_count) < left_row_count
        partner_counts = np.where(is_left, (sizes - left_sizes)[cluster_ids], left_sizes[cluster_ids])
    if partner_counts.sum() > 2 * MAX_PAIRS:
        raise InputError(
            f"The clusters contain more than {MAX_PAIRS:,} pairs; the largest has {sizes.max():,} rows. "
            "Remove duplicate rows first, or compare more columns."
        )
    pairs = IndexPairs.union(pair_equal_keys(cluster_ids, left_row_count))
    probability = np.zeros(pairs.size)
    is_internal = cluster_ids[scored.pairs.left] == cluster_ids[scored.pairs.right]
    probability[np.searchsorted(pairs.keys, scored.pairs.keys[is_internal])] = scored.probability[is_internal]
    cohesion = sum(np.bincount(side, probability, row_count) for side in pairs) / np.maximum(
        partner_counts, 1
    )
    is_indirect = probability < threshold
    indirect_probability = threshold + (1 - threshold) * np.sqrt(cohesion[pairs.left] * cohesion[pairs.right])
    return ClusterPairs(pairs, np.where(is_indirect, indirect_probability, probability), is_indirect)
