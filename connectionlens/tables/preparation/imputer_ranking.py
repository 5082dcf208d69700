"""Ranking of imputation methods for a table or a column."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from connectionlens.tables.preparation.cross_validation import (
    FOLD_COUNT,
    compute_skill_score,
    compute_top_three_probability,
    mask_random_cells,
    score_methods,
)
from connectionlens.tables.preparation.imputation import (
    CANDIDATE_METHODS,
    build_predictors,
    impute_columns,
    list_candidate_methods,
)
from connectionlens.tables.preparation.matrix import Array, Series
from connectionlens.tables.preparation.meta_features import SAMPLE_ROW_COUNT, compute_meta_features
from connectionlens.tables.preparation.recommender import load_trials
from connectionlens.tables.preparation.regressors import Regressor

_TOP_K = 3
_REPEAT_COUNT = 8
_MAX_VALIDATION_ROWS = 600
_HOLDOUT_FRACTION = 0.2
#: About the width of the widest training table. It keeps the time linear in the column count.
_MAX_COLUMNS = 60
MIN_VALIDATION_ROWS = 4 * FOLD_COUNT


@dataclass(frozen=True, slots=True)
class ImputerCandidate:
    """A ranked imputation method."""

    method: str
    #: The predicted probability of being among the top three methods.
    chance: float
    #: The cross-validated skill score, if requested: 1 is perfect, 0 equals predicting the mean.
    score: float | None = None


def rank_imputers(
    columns: Mapping[str, Series],
    names: Sequence[str],
    target: Series | None,
    check: bool,
    models: Sequence[Regressor],
) -> list[ImputerCandidate]:
    """Return the top imputation methods for the columns `names`, best first.

    `check` reorders them by cross-validation with the downstream `models`.
    """
    rng = np.random.default_rng(0)
    names = names[:_MAX_COLUMNS]
    columns = {name: columns[name] for name in (*islice(columns, _MAX_COLUMNS), *names)}
    usable = np.flatnonzero(target.is_observed) if target else np.arange(len(columns[names[0]].values))

    def draw_sample(max_row_count: int) -> tuple[dict[str, Series], Sequence[str], Series | None]:
        rows = rng.choice(usable, min(max_row_count, len(usable)), replace=False)
        return {name: column[rows] for name, column in columns.items()}, names, target and target[rows]

    if len(names) == 1:
        sample, _, sample_target = draw_sample(SAMPLE_ROW_COUNT)
        features = np.array([compute_meta_features(sample, names[0], sample_target)])
        estimates = load_trials(column_level=True).predict_top_three(features)[0]
    else:
        # For a whole table, meta-features predict no better than the mean over all trials.
        estimates = compute_top_three_probability(load_trials(column_level=False).points).mean(axis=0)
    probabilities = dict(zip(CANDIDATE_METHODS, estimates.round(3).tolist(), strict=True))
    methods = sorted(
        list_candidate_methods([columns[name] for name in names]), key=lambda method: -probabilities[method]
    )[:_TOP_K]
    if not check:
        return [ImputerCandidate(method, probabilities[method]) for method in methods]
    scores = np.mean(
        [
            _score_imputers(*draw_sample(_MAX_VALIDATION_ROWS), methods, models, rng)
            for _ in range(_REPEAT_COUNT)
        ],
        axis=0,
    )
    order = np.argsort(-scores, kind="stable")
    return [
        ImputerCandidate(methods[index], probabilities[methods[index]], round(float(scores[index]), 4))
        for index in order
    ]


def _score_imputers(
    columns: dict[str, Series],
    names: Sequence[str],
    target: Series | None,
    methods: list[str],
    models: Sequence[Regressor],
    rng: np.random.Generator,
) -> Array:
    """Score `methods` by downstream prediction of `target` or, without one, by reconstruction of masked cells."""
    seed = int(rng.integers(2**32))
    if target:
        return np.asarray(score_methods(columns, names, target, methods, seed, models).skill.mean(axis=0))
    masked = {name: mask_random_cells(columns[name], _HOLDOUT_FRACTION, rng) for name in names}
    predictors = build_predictors(columns | masked)
    imputed_tables = [impute_columns(masked, predictors, method, seed) for method in methods]
    return np.array(
        [
            np.mean([_score_reconstruction(columns[name], masked[name], imputed[name]) for name in names])
            for imputed in imputed_tables
        ]
    )


def _score_reconstruction(truth: Series, masked: Series, imputed: Series) -> float:
    rows = truth.is_observed & ~masked.is_observed & imputed.is_observed
    if not rows.any():
        return 0.0
    return compute_skill_score(
        Series(imputed.values[rows], truth.level_count).to_outcome_matrix(), truth[rows].to_outcome_matrix()
    )
