"""Cross-validation of imputation methods by downstream prediction."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from connectionlens.tables.preparation.imputation import build_predictors, impute_columns
from connectionlens.tables.preparation.matrix import Array, Series, build_design_matrix
from connectionlens.tables.preparation.regressors import Regressor, predict_knn, predict_ridge

FOLD_COUNT = 5
#: One linear and one local model represent the user's analysis if its algorithm is unknown.
DEFAULT_MODELS = (predict_ridge, predict_knn)


class Scores(NamedTuple):
    """Score matrices with one row per downstream model and one column per imputation method."""

    #: R² for a numeric target; the Brier skill score for classes. It is continuous, unlike accuracy, so it
    #: separates methods on a few hundred rows.
    skill: Array
    accuracy: Array


def cross_predict(regressor: Regressor, x: Array, y: Array) -> Array:
    """Return out-of-fold predictions. The rows must already be shuffled."""
    folds = np.arange(len(x)) % FOLD_COUNT
    predicted = np.empty_like(y)
    for fold in range(min(FOLD_COUNT, len(x))):
        is_held_out = folds == fold
        predicted[is_held_out] = regressor(x[~is_held_out], y[~is_held_out], x[is_held_out])
    return predicted


def compute_skill_score(predicted: Array, y: Array) -> float:
    """Return R²: 1 for a perfect prediction, 0 for predicting the mean."""
    total_variance = np.square(y - y.mean(axis=0)).sum()
    return float(1 - np.square(y - predicted).sum() / total_variance) if total_variance else 0.0


def score_methods(
    columns: Mapping[str, Series],
    names: Collection[str],
    target: Series,
    methods: Sequence[str],
    seed: int,
    models: Sequence[Regressor] = DEFAULT_MODELS,
) -> Scores:
    """Impute the columns `names` with each method, then cross-validate each downstream model on the same folds."""
    predictors, y = build_predictors(columns), target.to_outcome_matrix()
    incomplete = {name: columns[name] for name in names}
    scores = Scores(*np.empty((2, len(models), len(methods))))
    for method_index, method in enumerate(methods):
        imputed_predictors = predictors | build_predictors(
            impute_columns(incomplete, predictors, method, seed)
        )
        x = build_design_matrix(list(imputed_predictors.values()), len(y))
        for model_index, model in enumerate(models):
            predicted = cross_predict(model, x, y)
            scores.skill[model_index, method_index] = compute_skill_score(predicted, y)
            scores.accuracy[model_index, method_index] = np.mean(predicted.argmax(axis=1) == target.values)
    return scores


def mask_random_cells(column: Series, rate: float, rng: np.random.Generator) -> Series:
    """Return `column` with the fraction `rate` of its cells set to null at random."""
    values = column.values.copy()
    values[rng.permutation(len(values))[: round(rate * len(values))]] = np.nan
    return Series(values, column.level_count)


def compute_borda_scores(scores: Array) -> Array:
    """Return each method's (column's) fraction of pairwise wins over all rankings (rows). A tie counts half."""
    margins = np.sign(np.round(scores[:, :, None] - scores[:, None, :], 12))
    points: Array = 0.5 + margins.sum(axis=2).mean(axis=0) / (2 * (scores.shape[1] - 1))
    return points


def compute_top_three_probability(points: Array) -> Array:
    """Return each method's probability of ranking in the top three under random tie-breaking. NaN is excluded."""
    better_counts = (points[..., None, :] > points[..., :, None]).sum(axis=-1)
    tie_counts = (points[..., None, :] == points[..., :, None]).sum(axis=-1)
    return np.where(tie_counts > 0, np.clip((3 - better_counts) / np.maximum(tie_counts, 1), 0, 1), 0.0)
