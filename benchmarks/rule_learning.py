"""DLearn against learning with no matching dependencies, and against repairing first, on five folds.

python -m benchmarks.rule_learning
"""

import random
import time
from statistics import mean

from benchmarks.measure import DATA, print_table
from connectionlens.loaders import read_table
from connectionlens.model.table import Table
from connectionlens.rules.dependencies import read_dependencies
from connectionlens.tables.constraints import repair_table
from connectionlens.tables.learning import Learner

TASKS = {
    "scholar_year": {
        "tables": {"scholar": "dblp_scholar/tableB_subset.csv.gz", "dblp": "dblp_scholar/tableA.csv"},
        "match": "scholar.title ~ dblp.title",
        "fd": ["scholar: id -> title", "dblp: id -> title, year"],
    },
    "walmart_accessories": {
        "tables": {"walmart": "walmart_amazon/tableA.csv", "amazon": "walmart_amazon/tableB.csv.gz"},
        "match": "walmart.title ~ amazon.title",
        "fd": ["walmart: id -> title", "amazon: id -> title, category"],
    },
}


def select_rows(table, row_indices):
    return Table(
        table.name,
        {column_name: [cells[row] for row in row_indices] for column_name, cells in table.columns.items()},
    )


def split_folds(examples):
    """Return the (train, test) example tables of each fold."""
    folds = examples.columns["fold"]
    unlabeled = Table(examples.name, {key: cells for key, cells in examples.columns.items() if key != "fold"})
    return [
        [
            select_rows(unlabeled, [row for row, row_fold in enumerate(folds) if (row_fold == fold) == test])
            for test in (False, True)
        ]
        for fold in sorted(set(folds))
    ]


def inject_violations(table, dependencies, fraction):
    """Duplicate `fraction` of the rows, replacing one constrained cell with another row's value."""
    rng = random.Random(0)
    constrained_columns = [dependency.right[0].column for dependency in dependencies]
    columns = {column_name: cells.copy() for column_name, cells in table.columns.items()}
    for row in rng.sample(range(len(table)), round(fraction * len(table))):
        corrupted_column = rng.choice(constrained_columns)
        for column_name, cells in table.columns.items():
            columns[column_name].append(rng.choice(cells) if column_name == corrupted_column else cells[row])
    # Shuffle, so that row order does not reveal the correct value.
    row_count = len(columns[constrained_columns[0]])
    return select_rows(Table(table.name, columns), rng.sample(range(row_count), row_count))


def cross_validate(make_learner, folds):
    """Return the mean F1 over `folds` and the total CPU seconds."""
    start, scores = time.process_time(), []
    learner = make_learner()
    for train, test in folds:
        predictions = [
            example_match.fits for example_match in learner.apply(learner.learn(train).theory, test)
        ]
        truth = [label == "1" for label in test.columns["label"]]
        scores.append(2 * sum(map(min, predictions, truth)) / (sum(predictions) + sum(truth)))
    return mean(scores), time.process_time() - start


def compare_learners(name, task, fraction):
    dependencies = read_dependencies(task["fd"]) if fraction else []
    tables = []
    for alias, path in task["tables"].items():
        table = Table(alias, read_table(DATA / "linkage" / path).columns)
        table_dependencies = [dependency for dependency in dependencies if dependency.table == alias]
        tables.append(inject_violations(table, table_dependencies, fraction) if fraction else table)

    def create_repair_first_learner():
        """Baseline: materialize one repair, and match each title with its nearest neighbor only."""
        repaired = (
            [repair_table(t, dependencies, discover=False, force=True).table for t in tables]
            if fraction
            else tables
        )
        return Learner(repaired, match=task["match"], top=1)

    folds = split_folds(read_table(DATA / "learning" / f"{name}.csv"))
    dlearn_f1, seconds = cross_validate(lambda: Learner(tables, fd=dependencies, match=task["match"]), folds)
    repair_first_f1, first_seconds = cross_validate(create_repair_first_learner, folds)
    no_md_f1, _ = cross_validate(lambda: Learner(tables, fd=dependencies), folds)
    return (
        name,
        f"{fraction:.0%}",
        dlearn_f1,
        no_md_f1,
        repair_first_f1,
        seconds,
        first_seconds,
        seconds / first_seconds,
    )


def benchmark_uw_cse():
    directory = DATA / "learning" / "uwcse"

    def read_examples(fold, part):
        positives, negatives = (
            read_table(directory / "examples" / f"advisedby_fold{fold}_{part}_{s}.csv")
            for s in ("pos", "neg")
        )
        columns = {
            column_name: cells + negatives.columns[column_name]
            for column_name, cells in positives.columns.items()
        }
        return Table("advisedby", columns | {"label": ["1"] * len(positives) + ["0"] * len(negatives)})

    tables = [read_table(path) for path in sorted((directory / "bk").glob("*.csv"))]
    folds = [(read_examples(fold, "train"), read_examples(fold, "test")) for fold in range(1, 6)]
    return cross_validate(lambda: Learner(tables), folds)


if __name__ == "__main__":
    shares = 0, 0.05, 0.1, 0.2
    headings = (
        "Task",
        "Violating",
        "DLearn",
        "No MDs",
        "Repair first",
        "CPU s",
        "Repair first, s",
        "Ratio",
    )
    print_table(
        "F1",
        headings,
        (compare_learners(name, task, fraction) for name, task in TASKS.items() for fraction in shares),
    )
    print_table("UW-CSE", ("F1", "CPU s"), [benchmark_uw_cse()])
