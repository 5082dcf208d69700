"""Train the weights for deduplicating free-text rows, on the two-table linkage data sets stacked as one table.

Usage: python -m training.train_deduplication_model
"""

import json
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from benchmarks.linkage_datasets import TABLE_PAIR_NAMES, read_dataset, stack_tables
from connectionlens.tables.arrays import BoolArray, Float64Array, sigmoid
from connectionlens.tables.linkage.blocking import generate_candidates
from connectionlens.tables.linkage.features import compute_features
from connectionlens.tables.linkage.linkage_input import LinkageInput
from connectionlens.tables.linkage.text_deduplication import (
    MIN_SIMILARITY,
    WEIGHTS_PATH,
    compute_deduplication_features,
)

#: The sign of each weight is fixed. Otherwise the model learns that matches come from sources with different styles.
WEIGHT_SIGNS = {
    "intercept": -1,
    "max coverage": 1,
    "min numbers absent": -1,
    "min codes absent": -1,
    "max codes present": 1,
    "gap to nearest": -1,
    "title similarity": 1,
    "specific title": 1,
    "number conflicts": -1,
    "amount conflict": -1,
    "small title substitution": -1,
}
#: The other data sets have unlabeled duplicates in their right table, so pairs within it are not used.
_DUPLICATE_FREE_NAMES = ("dblp_acm", "abt_buy")
_L2_PENALTY = 1e-4


class Examples(NamedTuple):
    features: Float64Array
    is_match: BoolArray


def build_examples(dataset_name: str) -> Examples:
    """Return the candidate pairs of a stacked data set."""
    tables, true_pairs = stack_tables(dataset_name)
    linkage_input = LinkageInput.from_tables(tables)
    rows = linkage_input.rows
    pairs = generate_candidates(rows).pairs
    pair_features = compute_features(rows, pairs)
    is_similar = pair_features["trigram similarity"] >= MIN_SIMILARITY
    pairs = pairs.take(is_similar)
    features = compute_deduplication_features(
        rows, pairs, {name: x[is_similar] for name, x in pair_features.items()}
    )
    row_ids = np.array(linkage_input.row_ids[0], object)[rows.input_indices]
    id_pairs = zip(row_ids[pairs.left], row_ids[pairs.right], strict=True)
    is_match = np.array([pair in true_pairs or pair[::-1] in true_pairs for pair in id_pairs])
    is_right = rows.input_indices >= len(read_dataset(f"{dataset_name}/tableA"))
    is_labeled = (
        is_match | ~(is_right[pairs.left] & is_right[pairs.right]) | (dataset_name in _DUPLICATE_FREE_NAMES)
    )
    return Examples(
        np.column_stack([features[name] for name in WEIGHT_SIGNS])[is_labeled], is_match[is_labeled]
    )


def fit_weights(datasets: Iterable[Examples]) -> dict[str, float]:
    """Fit a sign-constrained logistic regression in which each data set has the same total of positives."""
    datasets = list(datasets)
    features, is_match = (np.concatenate(arrays) for arrays in zip(*datasets, strict=True))
    sample_weights = np.concatenate([np.full(len(labels), 1 / labels.sum()) for _, labels in datasets])

    def compute_loss(weights: Float64Array) -> tuple[float, Float64Array]:
        log_odds = features @ weights
        loss = (
            sample_weights @ (np.logaddexp(0, log_odds) - is_match * log_odds)
            + _L2_PENALTY * weights @ weights
        )
        return loss, features.T @ (
            sample_weights * (sigmoid(log_odds) - is_match)
        ) + 2 * _L2_PENALTY * weights

    bounds = [(0, None) if sign > 0 else (None, 0) for sign in WEIGHT_SIGNS.values()]
    weights = minimize(compute_loss, np.zeros(len(bounds)), jac=True, bounds=bounds).x
    return dict(zip(WEIGHT_SIGNS, weights.round(2).tolist(), strict=True))


if __name__ == "__main__":
    WEIGHTS_PATH.write_text(
        json.dumps(fit_weights(map(build_examples, TABLE_PAIR_NAMES)), indent=1) + "\n", "utf-8"
    )
