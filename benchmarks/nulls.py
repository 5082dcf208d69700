"""Score and time null detection: `python -m benchmarks.nulls [PART...]`.

The default parts are `tables` and `statements`. `filters` times a build of 800 statements with each filter,
and `forest` scores the paper's forest at three sample sizes.
"""

import csv
import os
import random
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

import connectionlens
from benchmarks import nulls_accuracy
from benchmarks.measure import DATA, print_table
from benchmarks.nulls_accuracy import ConfusionCounts
from connectionlens.loaders import read_table
from connectionlens.nulls import detect_table_nulls

FOREST_SAMPLE_SIZES = (200, 823, 1600)
TIMED_STATEMENT_COUNT = 800
OPTIONS_BY_FILTER: dict[str, dict[str, object]] = {
    "off": {"filter": "off"},
    "auto": {},
    "profile": {"filter": "profile"},
    "forest": {"filter": "forest", "sample_size": 200},
}
T = TypeVar("T")


def measure_cpu_time(function: Callable[[], T]) -> tuple[float, T]:
    """Return the CPU seconds of `function` and its child processes, and its result."""
    start = time.process_time() + sum(os.times()[2:4])
    result = function()
    return time.process_time() + sum(os.times()[2:4]) - start, result


def load_statements(file_name: str, texts: list[str], **load_options: object) -> tuple[float, set[str]]:
    """Load `texts` into a new graph. Return the CPU seconds, without the server's, and the null texts."""
    with tempfile.TemporaryDirectory() as directory, connectionlens.open(f"{directory}/graph") as lens:
        path = Path(directory) / file_name
        return measure_cpu_time(partial(nulls_accuracy.load_null_texts, lens, path, texts, **load_options))


def report_labeled_statements() -> None:
    statements = nulls_accuracy.read_labeled_statements(DATA)
    held_out = [statement for statement in statements if statement.is_held_out]
    runs = [(file_name, "auto") for file_name in nulls_accuracy.FORMATTERS]
    rows = []
    for file_name, mode in [*runs, ("statements.xml", "profile"), ("statements.xml", "forest")]:
        options = OPTIONS_BY_FILTER[mode]
        _, null_texts = load_statements(file_name, [statement.text for statement in statements], **options)
        for subset_name, subset in (("held-out half", held_out), ("all", statements)):
            counts = nulls_accuracy.score_statements(subset, null_texts)
            rows.append((file_name, mode, subset_name, counts.precision, counts.recall, counts.f1, *counts))
    column_names = ("File", "Filter", "Labels", "Precision", "Recall", "F1", "Kept", "Nulls passed", "Lost")
    print_table("Model-labelled statements", column_names, rows)


def list_distinct_statements() -> list[str]:
    return sorted(set(nulls_accuracy.read_statements(DATA).values()))


def report_filters() -> None:
    texts = random.Random(0).sample(list_distinct_statements(), TIMED_STATEMENT_COUNT)
    load_statements("statements.xml", texts[:20], jobs=1)  # Excludes model start-up from the timings.
    seconds = {
        mode: load_statements("statements.xml", texts, jobs=1, **options)[0]
        for mode, options in OPTIONS_BY_FILTER.items()
    }
    rows = [(mode, seconds[mode], f"{1 - seconds[mode] / seconds['off']:.0%}") for mode in seconds]
    print_table(f"Building {len(texts):,} distinct statements", ("Filter", "CPU, s", "Saved"), rows)


def report_forest() -> None:
    texts = list_distinct_statements()
    _, profile_nulls = load_statements("statements.xml", texts, filter="profile")
    rows = []
    for sample_size in FOREST_SAMPLE_SIZES:
        _, forest_nulls = load_statements("statements.xml", texts, filter="forest", sample_size=sample_size)
        counts = ConfusionCounts.from_pairs(
            (text not in forest_nulls, text not in profile_nulls) for text in texts
        )
        rows.append((sample_size, counts.recall))
    print_table("The paper's forest, with the profile as truth", ("Sample", "Recall"), rows)


def report_tables() -> None:
    directory = DATA / "null_tables"
    truth = list(csv.DictReader((directory / "truth.tsv").read_text().splitlines(), delimiter="\t"))
    rows = []
    for name, completeness in sorted({row["file"]: row["labels_for_file"] for row in truth}.items()):
        table = read_table(next(directory.glob(f"{name}*")))
        seconds, labels = measure_cpu_time(partial(detect_table_nulls, table))
        flagged = {(column.strip(), value.strip()) for column in labels for value in labels[column]}
        expected = {(row["column"], row["disguised_value"]) for row in truth if row["file"] == name}
        precision = len(flagged & expected) / len(flagged) if completeness == "complete" else "partial labels"
        rows.append((name, f"{len(flagged & expected)} of {len(expected)}", len(flagged), precision, seconds))
    print_table("Tables", ("Table", "Known values found", "Flagged", "Precision", "CPU, s"), rows)


PARTS = {
    "tables": report_tables,
    "statements": report_labeled_statements,
    "filters": report_filters,
    "forest": report_forest,
}

if __name__ == "__main__":
    for part in sys.argv[1:] or ("tables", "statements"):
        PARTS[part]()
