"""Accuracy of imputation advice on held-out tables, and preparation speed.

Usage: python -m benchmarks.preparation [--full]
"""

import sys
import time

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, KNNImputer

from benchmarks.measure import DATA, print_table
from connectionlens.loaders import read_table
from connectionlens.model.table import Table
from connectionlens.tables.preparation.advice import advise_preparation
from connectionlens.tables.preparation.cross_validation import (
    compute_top_three_probability,
    mask_random_cells,
)
from connectionlens.tables.preparation.imputation import CANDIDATE_METHODS, build_predictors, impute_columns
from connectionlens.tables.preparation.matrix import Series
from connectionlens.tables.preparation.pipeline_runner import prepare_table
from connectionlens.tables.preparation.profiling import profile_table
from connectionlens.tables.preparation.recommender import load_trials
from connectionlens.tables.preparation.type_inference import infer_column_types


def cross_validate_policies(trials):
    """Return each policy's method weights per trial, under leave-one-table-out cross-validation."""
    applies = ~np.isnan(trials.points)
    names = ("Recommender", "Always the most often best", "Always the most often in the best three")
    preferences = np.zeros((len(names), *applies.shape))
    has_features = not np.isnan(trials.features).all()
    for table in np.unique(trials.tables):
        is_held_out = trials.tables == table
        training_trials = trials[~is_held_out]
        best = training_trials.points == np.nanmax(training_trials.points, axis=1, keepdims=True)
        if has_features:
            preferences[0, is_held_out] = training_trials.predict_top_three(trials.features[is_held_out])
        preferences[1, is_held_out] = (best / best.sum(axis=1, keepdims=True)).sum(axis=0)
        preferences[2, is_held_out] = compute_top_three_probability(training_trials.points).sum(axis=0)
    one_hot = np.eye(len(CANDIDATE_METHODS))
    mean, mode = map(CANDIDATE_METHODS.index, ("mean", "mode"))
    policies = list(zip(names, one_hot[np.where(applies, preferences, -1).argmax(axis=2)], strict=True))
    return dict(policies[0 if has_features else 1 :]) | {
        "Mean, or mode for categories": one_hot[np.where(applies[:, mean], mean, mode)],
        "A method at random": applies / applies.sum(axis=1, keepdims=True),
    }


def bootstrap_interval(hits, tables):
    """Return a 95% bootstrap interval, resampling whole tables because their trials are correlated."""
    _, groups = np.unique(tables, return_inverse=True)
    sums, sizes = np.bincount(groups, hits), np.bincount(groups)
    draws = np.random.default_rng(0).integers(len(sums), size=(2000, len(sums)))
    return "{:.0%} to {:.0%}".format(*np.quantile(sums[draws].sum(1) / sizes[draws].sum(1), [0.025, 0.975]))


def benchmark_advice(trials):
    rankings = (trials.points, trials.points_8, trials.accuracy)
    for policy, weights in cross_validate_policies(trials).items():
        hits = [(weights * compute_top_three_probability(ranking)).sum(axis=1) for ranking in rankings]
        hit_rates = [f"{hit.mean():.1%}" for hit in hits]
        regrets = (
            np.nansum(weights * (np.nanmax(scores, axis=1, keepdims=True) - scores), axis=1).mean()
            for scores in (trials.skill, trials.accuracy)
        )
        yield (
            policy,
            hit_rates[0],
            bootstrap_interval(hits[0], trials.tables),
            *hit_rates[1:],
            *(f"{100 * x:.2f}" for x in regrets),
        )


def measure_cpu_time(function, *arguments, **options):
    start = time.process_time()
    result = function(*arguments, **options)
    return time.process_time() - start, result


def benchmark_imputers(name):
    """Compare our imputers with scikit-learn's on standardized columns with 20% of the cells masked."""
    *columns, _ = infer_column_types(read_table(DATA / "complete_tables" / f"{name}.csv")).values()
    truth = np.hstack([column.series.to_predictor_matrix() for column in columns])
    rng = np.random.default_rng(0)
    masked = {str(n): mask_random_cells(Series(values), 0.2, rng) for n, values in enumerate(truth.T)}
    matrix = np.column_stack([column.values for column in masked.values()])
    trees = ExtraTreesRegressor(20, max_features=0.5, min_samples_leaf=3, random_state=0)
    # One iteration, like ours. The tolerance only suppresses the convergence warning.
    baselines = {
        "neighbours": KNNImputer(n_neighbors=10),
        "regression": IterativeImputer(max_iter=1, tol=1e9),
        "forest": IterativeImputer(trees, max_iter=1, tol=1e9),
    }

    def run_imputer(method):
        return np.column_stack(
            [c.values for c in impute_columns(masked, build_predictors(masked), method).values()]
        )

    for method, baseline in baselines.items():
        runs = measure_cpu_time(run_imputer, method), measure_cpu_time(baseline.fit_transform, matrix)
        errors = (float(np.sqrt(np.square(imputed - truth)[np.isnan(matrix)].mean())) for _, imputed in runs)
        yield name, method, *(seconds for seconds, _ in runs), *errors


def benchmark_scaling(adult, rows):
    row_indices = np.random.default_rng(0).integers(len(adult), size=rows).tolist()
    table = Table(
        "adult", {name: [cells[row] for row in row_indices] for name, cells in adult.columns.items()}
    )
    profiling, _ = measure_cpu_time(profile_table, table)
    advising, advice = measure_cpu_time(
        advise_preparation, table, goal="classification", target=list(table.columns)[-1]
    )
    return rows, profiling, advising, measure_cpu_time(prepare_table, table, advice.pipeline)[0]


def main():
    rankings = ("In the best three", "95% interval", "After 8 repeats", "Ranked by accuracy")
    for scope in ("tables", "columns"):
        trials = load_trials(column_level=scope == "columns")
        column_names = ("Policy", *rankings, "Skill lost", "Accuracy lost")
        print_table(
            f"Advice for {scope}, {len(trials.tables)} trials", column_names, benchmark_advice(trials)
        )
    column_names = ("Table", "Method", "CPU seconds", "scikit-learn's", "Error", "scikit-learn's")
    print_table(
        "Imputers", column_names, (row for name in ("phoneme", "vehicle") for row in benchmark_imputers(name))
    )
    adult = read_table(DATA / "null_tables" / "adult.csv.gz")
    benchmark_scaling(adult, 1000)  # Warm-up, to exclude import time.
    sizes = (10_000, 100_000, 1_000_000) if "--full" in sys.argv else (10_000, 100_000)
    print_table(
        "CPU seconds",
        ("Rows", "profile", "advise", "prepare"),
        (benchmark_scaling(adult, rows) for rows in sizes),
    )


if __name__ == "__main__":
    main()
