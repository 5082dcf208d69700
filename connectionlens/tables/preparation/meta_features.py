"""Meta-features for the imputation recommender, computed from the incomplete table."""

from collections.abc import Mapping

import numpy as np

from connectionlens.tables.preparation.cross_validation import FOLD_COUNT, compute_skill_score, cross_predict
from connectionlens.tables.preparation.imputation import build_predictors
from connectionlens.tables.preparation.matrix import Array, Series, build_design_matrix
from connectionlens.tables.preparation.regressors import Regressor, predict_knn, predict_ridge

#: The sample size of the training trials; inference uses the same.
SAMPLE_ROW_COUNT = 300
META_FEATURE_NAMES = (
    "missing",
    "categorical",
    "distinct",
    "commonest",
    "skew",
    "offset",
    "linear_fit",
    "neighbour_fit",
    "relevance",
    "unique_relevance",
    "columns",
)


def compute_meta_features(columns: Mapping[str, Series], name: str, target: Series | None) -> list[float]:
    """Return the meta-features of column `name`. Target-dependent features are NaN without `target`."""
    column, predictors = columns[name], build_predictors(columns)
    if not column.is_observed.any():
        return [np.nan] * len(META_FEATURE_NAMES)
    is_observed = column.is_observed
    observed_values, own_matrix = column.values[is_observed], predictors[name][is_observed]
    other_matrix = build_design_matrix(
        [block for other_name, block in predictors.items() if other_name != name], len(is_observed)
    )[is_observed]
    relevance = unique_relevance = np.nan
    if target:
        y = target[is_observed].to_outcome_matrix()
        relevance = _score_regressor(predict_ridge, own_matrix, y)
        unique_relevance = _score_regressor(
            predict_ridge, np.hstack([own_matrix, other_matrix]), y
        ) - _score_regressor(predict_ridge, other_matrix, y)
    counts = np.unique(observed_values, return_counts=True)[1]
    return [
        1 - is_observed.mean(),
        bool(column.level_count),
        np.log(len(counts)),
        counts.max() / counts.sum(),
        0 if column.level_count else np.log1p(abs(np.mean(own_matrix**3))),
        0 if column.level_count else np.log1p(abs(observed_values.mean()) / (observed_values.std() or 1)),
        _score_regressor(predict_ridge, other_matrix, own_matrix),
        _score_regressor(predict_knn, other_matrix, own_matrix),
        relevance,
        unique_relevance,
        np.log(len(predictors)),
    ]


def _score_regressor(regressor: Regressor, x: Array, y: Array) -> float:
    return max(0.0, compute_skill_score(cross_predict(regressor, x, y), y)) if len(x) >= FOLD_COUNT else 0.0
