"""Repair quality on the cleaning corpora, and the time to check and query large tables.

python -m benchmarks.constraints [quality|speed]
"""

import csv
import random
import sqlite3
import sys
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

from benchmarks.measure import DATA, print_table, run_lens
from connectionlens.model.table import Table
from connectionlens.rules.dependencies import read_dependencies
from connectionlens.tables.constraints import check_table, query_consistent_answers, repair_table

DATASET_NAMES = ("hospital", "flights")


def read_csv_table(path):
    with path.open(encoding="utf-8", newline="") as file:
        column_names, *rows = csv.reader(file)
    return Table.from_rows(path.stem, column_names, rows)


def score_repair(dirty, repaired, clean):
    """Return cell-level precision, recall and F1. Columns are compared by position."""
    cells = [
        triple
        for rows in zip(dirty.rows(), repaired.rows(), clean.rows(), strict=True)
        for triple in zip(*rows, strict=True)
    ]
    changed_count = sum(old != new for old, new, _ in cells)
    error_count = sum(old != true for old, _, true in cells)
    corrected_count = sum(old != new == true for old, new, true in cells)
    return (
        corrected_count / max(changed_count, 1),
        corrected_count / error_count,
        2 * corrected_count / (changed_count + error_count),
    )


def repair_by_majority(table, dependencies):
    """Baseline: assign each group its modal value, one dependency at a time."""
    columns = dict(table.columns)
    for dependency in dependencies:
        right = dependency.right[0].column
        keys = list(zip(*(columns[term.column] for term in dependency.left), strict=True))
        votes = defaultdict(Counter)
        for key, cell in zip(keys, columns[right], strict=True):
            votes[key][cell] += bool(cell)
        columns[right] = [votes[key].most_common(1)[0][0] for key in keys]
    return Table(table.name, columns)


def inject_errors(clean, column_names, columns, rate):
    """Inject error types that the corpus lacks: a deletion, a substitution, another row's value, a null."""
    rng = random.Random(0)

    def corrupt_cell(cell, cells):
        position = rng.randrange(len(cell))
        typos = (
            cell[:position] + cell[position + 1 :],
            cell[:position] + rng.choice("aeinrst") + cell[position + 1 :],
        )
        return rng.choice([*typos, rng.choice(cells), ""])

    return Table(
        clean.name,
        {
            column_name: [
                corrupt_cell(cell, cells) if column_name in columns and rng.random() < rate else cell
                for cell in cells
            ]
            for column_name, cells in zip(column_names, clean.columns.values(), strict=True)
        },
    )


def select_flight_half(dirty, clean, second):
    """Select the rows of half the flights. The source weighting formula was tuned on the first half."""
    flights = sorted(set(dirty.columns["flight"]))
    random.Random(0).shuffle(flights)
    keep = [(flight in flights[:50]) != second for flight in dirty.columns["flight"]]
    return [
        Table.from_rows(
            table.name,
            table.columns,
            [row for row, is_kept in zip(table.rows(), keep, strict=True) if is_kept],
        )
        for table in (dirty, clean)
    ]


def benchmark_repair_quality():
    rows = []
    for name in DATASET_NAMES:
        directory = DATA / "cleaning" / name
        dirty, clean = read_csv_table(directory / "dirty.csv"), read_csv_table(directory / "clean.csv")
        dependencies = read_dependencies(rules=directory / "dependencies.txt")
        cases = {name: (dirty, clean)}
        if name == "flights":
            cases["flights, held-out half"] = select_flight_half(dirty, clean, second=True)
        else:
            constrained_columns = {column for dependency in dependencies for column in dependency.columns}
            for rate in (0.05, 0.2):
                cases[f"hospital, {rate:.0%} other errors"] = (
                    inject_errors(clean, dirty.columns, constrained_columns, rate),
                    clean,
                )
        for case, (input_table, truth) in cases.items():
            start = time.process_time()
            repaired = repair_table(input_table, dependencies).table
            seconds = time.process_time() - start
            declared_only = repair_table(input_table, dependencies, discover=False).table
            baseline_scores = [
                score_repair(input_table, table, truth)[2]
                for table in (declared_only, repair_by_majority(input_table, dependencies))
            ]
            rows.append(
                (
                    case,
                    *score_repair(input_table, repaired, truth),
                    *baseline_scores,
                    seconds,
                )
            )
    column_names = "Table", "Precision", "Recall", "F1", "`--no-discover`", "Majority vote", "CPU s"
    print_table("Repair", column_names, rows)


def generate_payments(row_count):
    """Generate a synthetic table in which 1% of the rows violate each of two dependencies."""
    rng = random.Random(0)
    rows = []
    for _ in range(row_count):
        firm, zip_code = rng.randrange(row_count // 10), rng.randrange(5000)
        name = f"Firm {firm}" if rng.random() > 0.01 else f"Frim {firm}"
        city = f"City {zip_code // 5}" if rng.random() > 0.01 else "Springfield"
        rows.append((f"F{firm}", name, str(10000 + zip_code), city, str(rng.randrange(10, 9000))))
    return ("firm", "name", "zip", "city", "amount"), rows


def check_with_sqlite(column_names, rows):
    """Baseline: find the violating groups with SQLite."""
    db = sqlite3.connect(":memory:")
    db.execute(f"CREATE TABLE t ({', '.join(column_names)})")
    db.executemany("INSERT INTO t VALUES (?, ?, ?, ?, ?)", rows)
    sql = "SELECT {0}, group_concat(rowid) FROM t GROUP BY {0} HAVING count(DISTINCT {1}) > 1"
    return [
        violations
        for pair in (("firm", "name"), ("zip", "city"))
        for violations in db.execute(sql.format(*pair))
    ]


def measure_cpu_time(function, *arguments):
    start = time.process_time()
    result = function(*arguments)
    return time.process_time() - start, result


def benchmark_speed():
    fds, results = ["firm -> name", "zip -> city"], []
    for row_count in (100_000, 1_000_000):
        column_names, rows = generate_payments(row_count)
        table = Table.from_rows("payments", column_names, rows)
        baseline_seconds, expected = measure_cpu_time(check_with_sqlite, column_names, rows)
        seconds, violations = measure_cpu_time(check_table, table, fds)
        assert len(violations) == len(expected)
        with tempfile.TemporaryDirectory() as directory:
            path = Path(directory, "payments.csv")
            path.write_text("\n".join(map(",".join, [column_names, *rows])))
            command = run_lens("table", "check", path, "--fd", fds[0], "--fd", fds[1], "--format", "json")
        results.append((f"{row_count:,}", command.seconds, seconds, baseline_seconds))
    results.append(
        ("ratio", *(large / small for small, large in zip(results[0][1:], results[1][1:], strict=True)))
    )
    print_table("Check", ("Rows", "Command, s", "`check`, CPU s", "SQLite, CPU s"), results)
    table = Table.from_rows("payments", *generate_payments(100_000))
    rows = [
        ("repair", measure_cpu_time(repair_table, table, fds)[0]),
        (
            "query, by rewriting",
            measure_cpu_time(query_consistent_answers, table, "SELECT firm, amount", fds[:1])[0],
        ),
        (
            "query, by clingo",
            measure_cpu_time(query_consistent_answers, table, "SELECT firm, city WHERE amount > 8900", fds)[
                0
            ],
        ),
    ]
    print_table("100,000 rows", ("Operation", "CPU s"), rows)


if __name__ == "__main__":
    for part in sys.argv[1:] or ("quality", "speed"):
        {"quality": benchmark_repair_quality, "speed": benchmark_speed}[part]()
