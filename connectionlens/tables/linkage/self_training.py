"""Unsupervised scoring of free-text rows across two tables by self-training.

Mutual-best pairs are positive pseudo-labels. Pairs whose rows both have another mutual-best partner are
hard negatives. A logistic regression then learns which features (model number, year, price) separate them
in these tables.
"""

import numpy as np

from connectionlens.tables.arrays import BoolArray, Float64Array, IndexPairs, sigmoid
from connectionlens.tables.linkage.clustering import compute_margin, normalize_one_to_one
from connectionlens.tables.linkage.features import Features

#: Prior mean of the regression weights. It dominates on small tables.
_PRIOR_WEIGHTS = {
    "trigram similarity": 8.0,
    "left codes absent": -2.0,
    "right codes absent": -2.0,
    "left numbers absent": -1.0,
    "right numbers absent": -1.0,
}
_PRIOR_BIAS = -4.0
_MIN_SIMILARITY = 0.25
#: Fraction of rows with an unambiguous partner at which the regression needs no prior correction.
_REFERENCE_OVERLAP = 0.3
#: Lower bound of the prior correction, so that nearly identical rows match at any overlap.
_MIN_OVERLAP_LOG_ODDS = -8
_NEWTON_ITERATIONS = 12


def score_by_self_training(pairs: IndexPairs, features: Features, smaller_row_count: int) -> Float64Array:
    """Return the match log odds of each pair."""
    matrix = np.column_stack([*features.values(), np.ones(pairs.size)])
    similarity = features["trigram similarity"]
    is_match = normalize_one_to_one(pairs, 20 * (similarity - _MIN_SIMILARITY)) > 0.5
    is_training_pair = np.isin(pairs.left, pairs.left[is_match]) & np.isin(pairs.right, pairs.right[is_match])
    prior_weights = np.array([*(_PRIOR_WEIGHTS.get(name, 0) for name in features), _PRIOR_BIAS])
    log_odds = matrix @ _fit_logistic_regression(
        matrix[is_training_pair], is_match[is_training_pair], prior_weights
    )
    overlap = _estimate_overlap_log_odds(pairs, similarity, smaller_row_count)
    return np.asarray(log_odds + max(overlap, _MIN_OVERLAP_LOG_ODDS))


def _estimate_overlap_log_odds(pairs: IndexPairs, similarity: Float64Array, smaller_row_count: int) -> float:
    """Return the prior correction for the estimated overlap: in disjoint tables a best partner is no match."""
    is_unambiguous = (similarity > 0.5) & (
        np.minimum(compute_margin(pairs.left, similarity, 0), compute_margin(pairs.right, similarity, 0))
        > 0.1
    )
    return min(
        3, float(5.5 * np.log((is_unambiguous.sum() + 1) / (smaller_row_count + 2) / _REFERENCE_OVERLAP))
    )


def _fit_logistic_regression(
    matrix: Float64Array, is_match: BoolArray, prior_weights: Float64Array
) -> Float64Array:
    """Fit by Newton's method with a unit normal prior around `prior_weights` (scikit-learn has no prior mean)."""
    weights = prior_weights.copy()
    for _ in range(_NEWTON_ITERATIONS):
        probability = sigmoid(matrix @ weights)
        hessian = (matrix.T * (probability * (1 - probability))) @ matrix + np.eye(len(prior_weights))
        step = np.linalg.solve(hessian, matrix.T @ (is_match - probability) - (weights - prior_weights))
        weights += step / max(1, abs(step).max() / 2)
    return weights
