"""Regressors with the signature `(x_train, y_train, x_new) -> y_new`.

They are fitted thousands of times on a few hundred rows, where scikit-learn's input validation dominates.
"""

from collections.abc import Callable

import numpy as np

from connectionlens.tables.preparation.matrix import Array

Regressor = Callable[[Array, Array, Array], Array]

_RIDGE_PENALTY = 5.0
_NEIGHBOR_COUNT = 10
_DISTANCE_BATCH_SIZE = 2**21
_TREE_COUNT = 20


def predict_ridge(x: Array, y: Array, x_new: Array) -> Array:
    """Ridge regression."""
    x_mean, y_mean = x.mean(axis=0), y.mean(axis=0)
    centered = x - x_mean
    weights = np.linalg.solve(
        centered.T @ centered + _RIDGE_PENALTY * np.eye(x.shape[1]), centered.T @ (y - y_mean)
    )
    predicted: Array = (x_new - x_mean) @ weights + y_mean
    return predicted


def predict_knn(x: Array, y: Array, x_new: Array) -> Array:
    """k-nearest-neighbor regression, with k = 10, or fewer for a very small training set."""
    neighbor_count = max(1, min(_NEIGHBOR_COUNT, len(x) // 4))
    half_norms = np.square(x).sum(axis=1) / 2
    batches = np.array_split(x_new, 1 + len(x_new) * len(x) // _DISTANCE_BATCH_SIZE)
    nearest = (
        np.argpartition(half_norms - batch @ x.T, neighbor_count - 1)[:, :neighbor_count] for batch in batches
    )
    return np.vstack([y[rows].mean(axis=1) for rows in nearest])


def predict_extra_trees(x: Array, y: Array, x_new: Array) -> Array:
    """Extremely randomized trees."""
    from sklearn import config_context
    from sklearn.tree import ExtraTreeRegressor

    x, x_new = np.asfortranarray(x, np.float32), np.ascontiguousarray(x_new, np.float32)
    tree = ExtraTreeRegressor(max_features=0.5, min_samples_leaf=3, random_state=np.random.RandomState(0))
    total = np.zeros((len(x_new), y.shape[1]))
    with config_context(skip_parameter_validation=True):
        for _ in range(_TREE_COUNT):
            total += tree.fit(x, y, check_input=False).predict(x_new, check_input=False).reshape(total.shape)
    return total / _TREE_COUNT


#: The regressors by their name in the technique catalog.
REGRESSORS: dict[str, Regressor] = {"ridge": predict_ridge, "knn": predict_knn, "trees": predict_extra_trees}
