"""Meta-learning recommender: predicts the best imputation methods from meta-features."""

import csv
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from connectionlens.tables.preparation import regressors
from connectionlens.tables.preparation.cross_validation import compute_top_three_probability
from connectionlens.tables.preparation.imputation import CANDIDATE_METHODS
from connectionlens.tables.preparation.matrix import Array
from connectionlens.tables.preparation.meta_features import META_FEATURE_NAMES

TRIALS_PATH = Path(__file__).parent / "data" / "trials.csv"
_MEASURES = ("points", "points_8", "skill", "accuracy")
TRIAL_COLUMN_NAMES = (
    "table",
    "column",
    *META_FEATURE_NAMES,
    *(f"{m}:{method}" for m in _MEASURES for method in CANDIDATE_METHODS),
)


@dataclass(frozen=True)
class MetaDataset:
    """One row per trial. Each measure has one column per candidate method; NaN if inapplicable."""

    tables: Array
    features: Array
    #: Borda scores over all repeats, and over the first eight (Staiano's protocol).
    points: Array
    points_8: Array
    skill: Array
    accuracy: Array

    def __getitem__(self, rows: Array) -> "MetaDataset":
        return MetaDataset(*(array[rows] for array in vars(self).values()))

    def predict_top_three(self, features: Array) -> Array:
        """Return each method's probability of being in the top three, per row of `features`."""
        # A feature that is NaN in the input is also masked in the training data.
        scale = np.where(np.isnan(features).any(axis=0), np.inf, self.features.std(axis=0))
        mean = self.features.mean(axis=0)
        x_train, x_new = (
            np.nan_to_num((x - mean) / np.where(scale, scale, 1)) for x in (self.features, features)
        )
        x_new = x_new.clip(x_train.min(axis=0), x_train.max(axis=0))
        targets = compute_top_three_probability(self.points)
        predictions = [
            regressor(x_train, targets, x_new)
            for regressor in (
                regressors.predict_ridge,
                regressors.predict_knn,
                regressors.predict_extra_trees,
            )
        ]
        return np.asarray(np.mean(predictions, axis=0).clip(0, 1))


@cache
def load_trials(column_level: bool) -> MetaDataset:
    """Load the column-level trials if `column_level`, else the table-level trials."""
    with TRIALS_PATH.open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file) if bool(row["column"]) == column_level]
    numbers = np.array(
        [[float(row[column_name] or "nan") for column_name in TRIAL_COLUMN_NAMES[2:]] for row in rows]
    )
    measures = np.hsplit(numbers[:, len(META_FEATURE_NAMES) :], len(_MEASURES))
    return MetaDataset(
        np.array([row["table"] for row in rows]), numbers[:, : len(META_FEATURE_NAMES)], *measures
    )
