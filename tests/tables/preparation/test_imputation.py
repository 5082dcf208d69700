import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor

from benchmarks.preparation import cross_validate_policies
from connectionlens.tables.preparation import regressors
from connectionlens.tables.preparation.cross_validation import (
    compute_borda_scores,
    compute_top_three_probability,
)
from connectionlens.tables.preparation.imputation import IMPUTERS, build_predictors, impute_columns
from connectionlens.tables.preparation.matrix import Series
from connectionlens.tables.preparation.recommender import load_trials
from training.run_imputation_trials import read_csv_table, run_table_trials

NAN = np.nan


def impute_series(column, method, **others):
    return impute_columns({"x": column}, build_predictors({"x": column, **others}), method)["x"].values


@pytest.mark.parametrize(
    ("method", "value"), [("mean", 5), ("median", 3), ("mode", 1), ("constant", 0), ("previous", 16)]
)
def test_univariate_method_imputes_expected_value(method, value):
    assert impute_series(Series(np.array([1, 1, 3, 4, 16, NAN])), method)[-1] == value


@pytest.mark.parametrize("method", ["neighbours", "regression", "matching", "forest"])
def test_model_based_methods_recover_numbers_and_categories(method):
    x = np.random.default_rng(0).uniform(0, 10, 200)
    is_missing = np.arange(200) % 10 == 0
    numbers = impute_series(Series(np.where(is_missing, NAN, 2 * x)), method, other=Series(x))
    categories = impute_series(Series(np.where(is_missing, NAN, x > 5), 2), method, other=Series(x))
    assert np.abs(numbers - 2 * x)[is_missing].mean() < 0.4
    assert (categories == (x > 5))[is_missing].mean() >= 0.9


@given(st.lists(st.sampled_from([0, 1, 2, NAN]), max_size=12), st.sampled_from(list(IMPUTERS)), st.booleans())
def test_imputation_fills_all_nulls_and_preserves_observed_values(cells, method, categorical):
    values = np.array([1.0, *cells])
    result = impute_series(Series(values, 3 * categorical), method, other=Series(values[::-1]))
    is_observed = ~np.isnan(values)
    assert not np.isnan(result).any()
    assert (result[is_observed] == values[is_observed]).all()


def test_regressors_match_scikit_learn():
    x, y, x_new = np.random.default_rng(0).normal(size=(3, 60, 4))
    assert regressors.predict_ridge(x, y, x_new) == pytest.approx(Ridge(alpha=5).fit(x, y).predict(x_new))
    assert regressors.predict_knn(x, y, x_new) == pytest.approx(
        KNeighborsRegressor(10).fit(x, y).predict(x_new)
    )


def test_tied_methods_share_ranks():
    assert compute_borda_scores(np.array([[3, 1, 1], [3, 2, 1]])).tolist() == [1, 0.375, 0.125]
    assert compute_top_three_probability(np.array([9, 5, 5, 5, 5, 1, NAN])).tolist() == [
        1,
        0.5,
        0.5,
        0.5,
        0.5,
        0,
        0,
    ]


def test_held_out_table_does_not_affect_its_recommendation():
    trials = load_trials(column_level=True)
    trials = trials[np.isin(trials.tables, np.unique(trials.tables)[:6])]
    is_held_out = trials.tables == trials.tables[0]
    before = cross_validate_policies(trials)
    trials.points[is_held_out] *= -1
    for policy, picks in cross_validate_policies(trials).items():
        assert (picks[is_held_out] == before[policy][is_held_out]).all()


def test_training_script_reproduces_bundled_trials(data):
    first = next(run_table_trials(read_csv_table(data / "complete_tables" / "iris.csv")))
    trials = load_trials(column_level=False)
    shipped = trials.skill[trials.tables == "iris"][0]
    # Equidistant neighbors may be ordered differently on another CPU.
    assert [float(v) for key, v in first.items() if key.startswith("skill:")] == pytest.approx(
        shipped, abs=0.01
    )
