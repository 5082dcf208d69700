"""Imputation methods. None reads the target column, which prevents target leakage."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from connectionlens.tables.preparation import regressors
from connectionlens.tables.preparation.matrix import Array, Series, build_design_matrix, sample_rows

#: Bounds the training set, which keeps the time linear in the row count.
_MAX_DONORS = 5000
_DONOR_POOL_SIZE = 5


@dataclass(frozen=True)
class _ImputationTask:
    """A column to impute, and its predictors."""

    column: Series
    get_predictors: Callable[[], Array]
    rng: np.random.Generator

    @property
    def observed_values(self) -> Array:
        values: Array = self.column.values[self.column.is_observed]
        return values

    def sample_donors(self) -> Array:
        return sample_rows(np.flatnonzero(self.column.is_observed), _MAX_DONORS, self.rng)


def _impute_mode(task: _ImputationTask) -> float:
    values, counts = np.unique(task.observed_values, return_counts=True)
    return float(values[counts.argmax()])


def _impute_mean(task: _ImputationTask) -> float:
    return _impute_mode(task) if task.column.level_count else float(task.observed_values.mean())


def _impute_median(task: _ImputationTask) -> float:
    return _impute_mode(task) if task.column.level_count else float(np.median(task.observed_values))


def _impute_constant(task: _ImputationTask) -> float:
    """Return 0 for a numeric column, or the first unused code for a categorical one."""
    return task.column.level_count


def _impute_random(task: _ImputationTask) -> Array:
    return task.rng.choice(task.observed_values, int((~task.column.is_observed).sum()))


def _impute_previous(task: _ImputationTask) -> Array:
    is_observed = task.column.is_observed
    last_observed = np.maximum.accumulate(np.where(is_observed, np.arange(len(is_observed)), 0))
    values: Array = task.column.values[last_observed[~is_observed]]
    return values


def _impute_by_regressor(regressor: regressors.Regressor, task: _ImputationTask) -> Array:
    x, donors = task.get_predictors(), task.sample_donors()
    outcomes = regressor(x[donors], task.column[donors].to_outcome_matrix(), x[~task.column.is_observed])
    if task.column.level_count:
        return np.asarray(outcomes.argmax(axis=1))
    # A linear model can extrapolate outside the observed range, such as to a negative age.
    return np.asarray(outcomes[:, 0].clip(task.observed_values.min(), task.observed_values.max()))


def _impute_by_mean_matching(task: _ImputationTask) -> Array:
    """Predictive mean matching: copy the value of a random donor among those with the closest prediction."""
    from scipy.spatial import KDTree

    x, donors = task.get_predictors(), task.sample_donors()
    predicted = regressors.predict_ridge(x[donors], task.column[donors].to_outcome_matrix(), x)
    ranks = list(range(1, min(_DONOR_POOL_SIZE, len(donors)) + 1))
    _, closest = KDTree(predicted[donors]).query(predicted[~task.column.is_observed], ranks)
    donor_indices = closest[np.arange(len(closest)), task.rng.integers(len(ranks), size=len(closest))]
    return task.column[donors[donor_indices]].values


IMPUTERS: dict[str, Callable[[_ImputationTask], Array | float]] = {
    "mean": _impute_mean,
    "median": _impute_median,
    "mode": _impute_mode,
    "constant": _impute_constant,
    "random": _impute_random,
    "neighbours": partial(_impute_by_regressor, regressors.predict_knn),
    "regression": partial(_impute_by_regressor, regressors.predict_ridge),
    "matching": _impute_by_mean_matching,
    "forest": partial(_impute_by_regressor, regressors.predict_extra_trees),
    "previous": _impute_previous,
}
#: `previous` depends on row order, which trials on shuffled rows cannot evaluate.
CANDIDATE_METHODS = tuple(method for method in IMPUTERS if method != "previous")


def list_candidate_methods(columns: Collection[Series]) -> list[str]:
    """Return the applicable methods. For categorical columns, mean and median equal the mode and are omitted."""
    numeric = any(not column.level_count for column in columns)
    return [method for method in CANDIDATE_METHODS if numeric or method not in ("mean", "median")]


def impute_columns(
    columns: Mapping[str, Series], predictors: Mapping[str, Array], method: str, seed: int = 0
) -> dict[str, Series]:
    """Impute each of `columns` from the other `predictors`. An all-null column is unchanged."""
    rng = np.random.default_rng(seed)

    def impute_column(name: str, column: Series) -> Series:
        is_observed = column.is_observed
        if is_observed.all() or not is_observed.any():
            return column
        other_blocks = [block for other_name, block in predictors.items() if other_name != name]
        values = column.values.copy()
        values[~is_observed] = IMPUTERS[method](
            _ImputationTask(column, partial(build_design_matrix, other_blocks, len(values)), rng)
        )
        return Series(values, column.level_count + bool(column.level_count and method == "constant"))

    return {name: impute_column(name, column) for name, column in columns.items()}


def build_predictors(columns: Mapping[str, Series]) -> dict[str, Array]:
    return {name: column.to_predictor_matrix() for name, column in columns.items()}
