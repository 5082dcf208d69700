"""Record linkage: accuracy on public data sets, robustness to the shape of the table, and time against Splink.

Usage: python -m benchmarks.linking [SECTION...]. The default runs all sections. `splink` needs `pip install splink`.
"""

import csv
import importlib.util
import os
import random
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import connectionlens
from benchmarks.linkage_datasets import (
    OFAC_TYPES,
    PERSON_TABLE_NAMES,
    TABLE_PAIR_NAMES,
    add_text_column,
    generate_ofac_duplicates,
    generate_typo_lists,
    load_ofac_aliases,
    load_task,
    read_dataset,
    remove_overlap,
    stack_tables,
)
from benchmarks.measure import DATA, print_table, run_command, run_lens
from connectionlens.model.table import Table
from connectionlens.tables.linkage import text_deduplication
from training.train_deduplication_model import build_examples, fit_weights

METRIC_NAMES = ("Precision", "Recall", "F1")
TITLE_RULE = '[[match]]\nwhen = "dblp.title ~ scholar.title"\nleast = {}\n'
COLLECTIVE_RULES = """
[[match]]
when = "dblp_authors.name = scholar_authors.name"

[[match]]
when = "dblp.title ~ scholar.title"
least = {}
through = ["dblp.id -> dblp_authors.paper", "scholar.id -> scholar_authors.paper"]
"""
#: `lens.table` without a graph.
OPERATIONS = connectionlens.open(os.devnull).table


def compute_metrics(predicted, true_pairs):
    hit_count = len(predicted & true_pairs)
    return (
        hit_count / max(len(predicted), 1),
        hit_count / len(true_pairs),
        2 * hit_count / (len(predicted) + len(true_pairs)),
    )


def score_task(task, **options):
    """Link with the defaults. Return precision, recall, F1 and the CPU seconds."""
    start = time.process_time()
    columns = OPERATIONS.link(*task.tables, **options).columns()
    seconds = time.process_time() - start
    return *compute_metrics(
        set(zip(columns["left"], columns["right"], strict=True)), task.true_pairs
    ), seconds


def match_mutual_best_trigrams(task):
    """Baseline: the pairs of names that are each other's nearest neighbor by trigram TF-IDF."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    left, right = (table.columns["name"] for table in task.tables)
    vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3)).fit(left + right)
    similarity = (vectorizer.transform(left) @ vectorizer.transform(right).T).toarray()
    best_left = similarity.argmax(axis=0)
    return {
        (str(row + 1), str(best + 1))
        for row, best in enumerate(similarity.argmax(axis=1))
        if best_left[best] == row
    }


def benchmark_unsupervised():
    rows = []
    for name in (*PERSON_TABLE_NAMES, *TABLE_PAIR_NAMES):
        task = load_task(name)
        rows.append(
            (name, *score_task(task), *(score_task(add_text_column(task, size))[2] for size in (12, 40)))
        )
    print_table("No labels", ("Set", *METRIC_NAMES, "CPU s", "F1 with 12 more words", "F1 with 40"), rows)


def benchmark_names():
    sizes = ((50, 1), (500, 1), (50_000, 1), (5000, 0.5), (5000, 0.02))
    rows = [
        (f"{size:,}", f"{overlap:.0%}", *score_task(generate_typo_lists(size, overlap)))
        for size, overlap in sizes
    ]
    print_table("Name lists with one typo per name", ("Rows", "Overlap", *METRIC_NAMES, "CPU s"), rows)
    rows = []
    for entity_type in OFAC_TYPES:
        task = load_ofac_aliases(entity_type)
        baseline_f1 = compute_metrics(match_mutual_best_trigrams(task), task.true_pairs)[2]
        rows.append((entity_type, len(task.true_pairs), *score_task(task)[:3], baseline_f1))
    rows.append(("duplicates with remarks", 50, *score_task(generate_ofac_duplicates())[:3], ""))
    print_table("OFAC", ("Set", "True pairs", *METRIC_NAMES, "Baseline F1"), rows)


def benchmark_no_matches():
    tables = [OPERATIONS.read(path) for path in sorted(DATA.glob("databases/*/*.csv"))]
    paired_counts = {table.name: sum(map(len, OPERATIONS.link(table).clusters())) for table in tables}
    rows = [
        (table.name, len(table), paired_counts[table.name]) for table in tables if paired_counts[table.name]
    ]
    rows.append((f"all {len(tables)} tables", sum(map(len, tables)), sum(paired_counts.values())))
    tasks = [remove_overlap(load_task(name)) for name in TABLE_PAIR_NAMES[:3]] + [
        generate_typo_lists(5000, 0)
    ]
    rows += [
        (f"disjoint {name}", min(map(len, task.tables)), len(OPERATIONS.link(*task.tables)))
        for name, task in zip((*TABLE_PAIR_NAMES[:3], "name lists"), tasks, strict=True)
    ]
    print_table("Tables without matches", ("Set", "Rows", "Paired rows, or pairs"), rows)


def benchmark_stacked_tables():
    """Each data set is scored with weights trained on the other four."""
    examples = {name: build_examples(name) for name in TABLE_PAIR_NAMES}
    rows = []
    for name in TABLE_PAIR_NAMES:
        weights = fit_weights(examples[other] for other in examples if other != name)
        with patch.object(text_deduplication, "load_weights", return_value=weights):
            rows.append((name, *score_task(stack_tables(name))[:3]))
    print_table("Two tables of titles as one", ("Set", *METRIC_NAMES), rows)


def benchmark_supervised(name="walmart_amazon"):
    task, train, test = load_task(name), read_dataset(f"{name}/train"), read_dataset(f"{name}/test")
    rows = []
    for model in ("forest", "svm", "tree", "rules"):
        linkage = OPERATIONS.link(*task.tables, labels=train, model=model)
        errors = linkage.errors(test)
        rows.append(
            (
                model,
                errors.precision,
                errors.recall,
                errors.f1,
                linkage.errors(read_dataset(f"{name}/matches")).f1,
            )
        )
    print_table(f"{name}, test.csv", ("Model", *METRIC_NAMES, "F1 of all pairs"), rows)


def benchmark_active_learning(name="walmart_amazon"):
    (tables, true_pairs), labels, rows = load_task(name), [], []
    for _ in range(5):
        linkage = OPERATIONS.link(
            *tables, labels=Table.from_rows("labels", "abc", labels) if labels else None
        )
        rows.append((len(labels), *compute_metrics({match[:2] for match in linkage}, true_pairs)))
        labels += [(*question[:2], str(question[:2] in true_pairs)) for question in linkage.questions(25)]
    print_table(f"{name}, active learning", ("Labels", *METRIC_NAMES), rows)


def benchmark_collective_blocking():
    tables, true_pairs = load_task("dblp_scholar")
    papers = [Table(name, table.columns) for name, table in zip(("dblp", "scholar"), tables, strict=True)]
    authors = [
        Table.from_rows(
            f"{table.name}_authors",
            ("paper", "name"),
            (
                (row[0], name)
                for row in table.select_columns(["id", "authors"]).rows()
                for name in row[1].split(" , ")
            ),
        )
        for table in papers
    ]
    rules_by_title = {
        "titles ≥ 0.8": TITLE_RULE.format(0.8),
        "titles ≥ 0.8, or ≥ 0.6 and a shared author": TITLE_RULE.format(0.8) + COLLECTIVE_RULES.format(0.6),
        "titles ≥ 0.6": TITLE_RULE.format(0.6),
    }
    rows = []
    with tempfile.TemporaryDirectory() as directory:
        for title, rules in rules_by_title.items():
            (path := Path(directory, "rules.toml")).write_text(rules)
            pairs = {match[:2] for match in OPERATIONS.link(*papers, rules=path, others=authors)}
            rows.append((title, len(pairs & true_pairs), len(true_pairs - pairs), len(pairs - true_pairs)))
    print_table("Blocking dblp_scholar", ("Rules", "Found", "Missed", "False"), rows)


def benchmark_wide_tables():
    """30 rows of names, numbers and categories."""
    rng, names = random.Random(0), generate_typo_lists(500).tables[0].columns["name"]
    pools = names, list(map(str, range(100, 600))), names[:6]
    seconds = []
    for column_count in (10, 200, 2000):
        table = Table(
            "wide", {f"c{index}": rng.choices(pools[index % 3], k=30) for index in range(column_count)}
        )
        seconds.append([])
        for operation in (
            OPERATIONS.profile,
            lambda table: OPERATIONS.link(table).columns(),
            OPERATIONS.suggest,
        ):
            start = time.process_time()
            operation(table)
            seconds[-1].append(time.process_time() - start)
    # The first size only warms up the imports.
    _, narrow, wide = seconds
    rows = [
        (200, *narrow),
        (2000, *wide),
        ("ratio", *(large / small for small, large in zip(narrow, wide, strict=True))),
    ]
    print_table("CPU seconds", ("Columns", "profile", "link", "check --suggest"), rows)


def benchmark_against_splink():
    """Whole commands: each reads the CSV file, links it, and prints every pair of each cluster."""
    (table,), true_pairs = load_task("historical_50k")
    rows = []
    with tempfile.TemporaryDirectory() as directory:
        with (path := Path(directory, "people.csv")).open("w", newline="") as file:
            csv.writer(file).writerows([table.columns, *table.rows()])
        # Both tools get compiled modules for their second run, as an installation has.
        os.environ.update(PYTHONPYCACHEPREFIX=directory, PYTHONDONTWRITEBYTECODE="")
        commands = {
            "ConnectionLens": lambda: run_lens("table", "link", path, "--id", "id", "--format", "csv")
        }
        if importlib.util.find_spec("splink"):
            commands["Splink"] = lambda: run_command(sys.executable, "-m", "benchmarks.linking_splink", path)
        for tool, command in commands.items():
            command()
            start = sum(os.times()[2:4])
            result = command()
            cpu_seconds = sum(os.times()[2:4]) - start
            pairs = {
                tuple(sorted(row[:2], key=int)) for row in list(csv.reader(result.output.splitlines()))[1:]
            }
            rows.append((tool, compute_metrics(pairs, true_pairs)[2], cpu_seconds, result.megabytes))
    print_table("historical_50k", ("Tool", "F1", "CPU s", "MB"), rows)


SECTIONS = {
    "unsupervised": benchmark_unsupervised,
    "names": benchmark_names,
    "no-matches": benchmark_no_matches,
    "stacked": benchmark_stacked_tables,
    "supervised": benchmark_supervised,
    "active-learning": benchmark_active_learning,
    "collective": benchmark_collective_blocking,
    "wide": benchmark_wide_tables,
    "splink": benchmark_against_splink,
}

if __name__ == "__main__":
    for section in sys.argv[1:] or SECTIONS:
        SECTIONS[section]()
