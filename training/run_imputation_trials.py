"""Regenerate the imputation recommender's training data from complete tables with the class column last.

Usage: python -m training.run_imputation_trials DIRECTORY

A trial masks a fraction of the cells of a table or a column, imputes them with each method, and
cross-validates two classifiers. The rankings of all classifiers and repeats are combined by Borda count.
"""

import argparse
import csv
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from connectionlens.model.table import Table
from connectionlens.tables.preparation.cross_validation import (
    compute_borda_scores,
    mask_random_cells,
    score_methods,
)
from connectionlens.tables.preparation.imputation import list_candidate_methods
from connectionlens.tables.preparation.matrix import Series, sample_rows
from connectionlens.tables.preparation.meta_features import (
    META_FEATURE_NAMES,
    SAMPLE_ROW_COUNT,
    compute_meta_features,
)
from connectionlens.tables.preparation.recommender import TRIAL_COLUMN_NAMES, TRIALS_PATH
from connectionlens.tables.preparation.type_inference import infer_column_types

MISSING_RATES = (0.1, 0.3, 0.5)
#: With Staiano's eight repeats, the ranking for one column of a wide table is mostly noise.
REPEAT_COUNT = 24
MAX_COLUMNS_PER_TABLE = 16


def run_table_trials(table: Table) -> Iterator[dict[str, object]]:
    """Yield one result for the whole table and for each sampled column, at each missing rate."""
    *predictors, class_column = infer_column_types(table).values()
    columns = {column.name: column.series for column in predictors if len(column.counts) > 1}
    rng = np.random.default_rng(zlib.crc32(table.name.encode()))
    for name in ["", *sample_rows(np.array(list(columns)), MAX_COLUMNS_PER_TABLE, rng).tolist()]:
        for rate in MISSING_RATES:
            measures = run_trial(
                columns, class_column.encode_classes(), [name] if name else list(columns), rate, rng
            )
            yield {"table": table.name, "column": name} | {
                key: f"{value:.5g}" for key, value in measures.items()
            }


def run_trial(
    columns: dict[str, Series], target: Series, masked_names: list[str], rate: float, rng: np.random.Generator
) -> dict[str, float]:
    methods = list_candidate_methods([columns[name] for name in masked_names])

    def create_masked_sample() -> tuple[dict[str, Series], list[str], Series]:
        rows = sample_rows(np.arange(len(target.values)), SAMPLE_ROW_COUNT, rng)
        sampled = {name: column[rows] for name, column in columns.items()}
        return (
            sampled | {name: mask_random_cells(sampled[name], rate, rng) for name in masked_names},
            masked_names,
            target[rows],
        )

    # Meta-features come from a separate sample, which is excluded from the ranking that they predict.
    sample, _, sample_target = create_masked_sample()
    features: dict[str, float] = {}
    if len(masked_names) == 1:
        features = dict(
            zip(
                META_FEATURE_NAMES, compute_meta_features(sample, masked_names[0], sample_target), strict=True
            )
        )
    repeats = [score_methods(*create_masked_sample(), methods, seed) for seed in range(1, REPEAT_COUNT + 1)]
    skill, accuracy = (np.array(scores) for scores in zip(*repeats, strict=True))
    measures = {
        "points": compute_borda_scores(np.concatenate(skill)),
        "points_8": compute_borda_scores(np.concatenate(skill[:8])),
        "skill": skill.mean(axis=(0, 1)),
        "accuracy": accuracy.mean(axis=(0, 1)),
    }
    return features | {
        f"{measure}:{method}": value
        for measure, values in measures.items()
        for method, value in zip(methods, values, strict=True)
    }


def read_csv_table(path: Path) -> Table:
    column_names, *rows = csv.reader(path.read_text("utf-8").splitlines())
    return Table.from_rows(path.stem, column_names, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--out", type=Path, default=TRIALS_PATH)
    arguments = parser.parse_args()
    rows: list[dict[str, object]] = []
    for path in sorted(arguments.directory.glob("*.csv")):
        print(path.name, file=sys.stderr)
        rows += run_table_trials(read_csv_table(path))
    if not rows:
        parser.error(f"no CSV file in {arguments.directory}")
    with arguments.out.open("w", encoding="utf-8", newline="") as output_file:
        writer = csv.DictWriter(output_file, TRIAL_COLUMN_NAMES, lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


if __name__ == "__main__":
    main()
