"""Scores discovered foreign keys against the true ones, and measures the cost of discovery.

python -m benchmarks.structure.keys accuracy|development|held_out|cost|scaling
"""

import csv
import random
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from unittest.mock import patch

import psutil

import connectionlens
from benchmarks.measure import DATA, print_table
from benchmarks.process_usage import get_tree_cpu_seconds
from benchmarks.structure.datasets import READERS
from benchmarks.structure.schema_generator import generate_schemas
from connectionlens.model.schema import ForeignKey
from connectionlens.pipeline import schema_stage
from connectionlens.pipeline.context import StageContext

DATABASES = ("northwind", "sakila", "mondial")
#: Table, column, referenced table and referenced column.
KeyNames = tuple[str, ...]


def read_true_keys(directory: Path) -> set[KeyNames]:
    return {tuple(line.split("\t")) for line in (directory / "foreign_keys.tsv").read_text().splitlines()[1:]}


def _get_key_names(key: ForeignKey) -> KeyNames:
    return Path(key.source).stem, key.field, Path(key.target_source).stem, key.target_field


def _print_crossing_keys(keys: Iterable[ForeignKey]) -> None:
    crossing = [key for key in keys if Path(key.source).parent != Path(key.target_source).parent]
    print(f"\nKeys between datasets: {len(crossing)}", *crossing, sep="\n")


def list_discovered_keys(lens: connectionlens.Lens, directory: Path) -> set[KeyNames]:
    """Return the keys of the sources in `directory`."""
    return {_get_key_names(key) for key in lens.schema().foreign_keys if Path(key.source).parent == directory}


def _measure_load(files: Iterable[Path], directory: Path) -> tuple[float, float]:
    """Return the CPU seconds, with the server's, of the schema stage and of the rest of a load without entities."""
    graph, run_stage, stage_seconds = Path(tempfile.mkdtemp(dir=directory)), schema_stage.run_schema_stage, []

    def measure_cpu(function: Callable[[], object]) -> float:
        server = psutil.Process(int((graph / "server/data/postmaster.pid").read_text().split()[0]))
        start = time.process_time() + get_tree_cpu_seconds(server)
        function()
        return time.process_time() + get_tree_cpu_seconds(server) - start

    def run_measured_stage(context: StageContext) -> None:
        stage_seconds.append(measure_cpu(lambda: run_stage(context)))

    with (
        connectionlens.open(graph) as lens,
        patch.object(schema_stage, "run_schema_stage", run_measured_stage),
    ):
        lens.create()
        total_seconds = measure_cpu(lambda: lens.load(list(files), entities=False, jobs=1))
    return sum(stage_seconds), total_seconds - sum(stage_seconds)


def measure_accuracy(directory: Path) -> None:
    rows = []
    with connectionlens.open(directory / "graph") as lens:
        files = [
            path
            for name, read in READERS.items()
            if "intermediaries" not in name
            for path in read(DATA / name).files
        ]
        lens.load(files, entities=False, presets=False, jobs=1)
        for name in DATABASES:
            expected, actual = (
                read_true_keys(DATA / "databases" / name),
                list_discovered_keys(lens, DATA / "databases" / name),
            )
            correct_count = len(expected & actual)
            rows.append(
                (name, len(expected), len(actual), correct_count / len(actual), correct_count / len(expected))
            )
        keys = lens.schema().foreign_keys
    print_table(
        "Foreign keys, all datasets in one graph",
        ["Database", "True", "Discovered", "Precision", "Recall"],
        rows,
    )
    _print_crossing_keys(keys)


def measure_generated(set_name: str, directory: Path) -> None:
    """Load all generated schemas of one set into one graph, and score its keys and typed relations."""
    schemas, rows = list(generate_schemas(set_name, directory / "files")), []
    with connectionlens.open(directory / "graph") as lens:
        lens.load(directory / "files", jobs=1)
        keys, relations = lens.schema().foreign_keys, [row for row in lens.relations() if row.type != "other"]
    for schema in schemas:
        discovered = {_get_key_names(key) for key in keys if Path(key.source).parent == schema.directory}
        typed = {
            (row.subject, row.type, row.object, row.amount)
            for row in relations
            if Path(row.source).parent == schema.directory
        }
        counts = len(schema.keys), len(discovered), len(schema.keys & discovered)
        rows.append(
            (schema.directory.name, *counts, len(schema.relations), len(typed), len(schema.relations & typed))
        )
    rows.append(("all", *(sum(row[column] for row in rows) for column in range(1, len(rows[0])))))
    headers = ["Schema", "True keys", "Discovered", "Right", "True relations", "Typed", "Right"]
    print_table(f"Generated schemas: {set_name}", headers, rows)
    _print_crossing_keys(keys)


def measure_cost(directory: Path) -> None:
    rows = []
    for name, read_dataset in READERS.items():
        discovery_seconds, other_seconds = _measure_load(read_dataset(DATA / name).files, directory)
        rows.append((name, other_seconds, discovery_seconds, f"{discovery_seconds / other_seconds:.0%}"))
    total_other, total_discovery = (sum(row[column] for row in rows) for column in (1, 2))
    rows.append(("all", total_other, total_discovery, f"{total_discovery / total_other:.0%}"))
    print_table(
        "Cost of the schema stage",
        ["Dataset", "Rest of the load, CPU s", "Schema stage, CPU s", "Added"],
        rows,
    )


def _write_tables(directory: Path, table_count: int, row_count: int) -> Sequence[Path]:
    """Write invented tables, each with a serial key, two references to earlier tables, a count and a code."""
    generator = random.Random(1)
    directory.mkdir()
    names = ["".join(generator.choices("bcdfghjklmnpqrtvwxz", k=8)) for _ in range(table_count)]
    for index, name in enumerate(names):
        targets = generator.sample(names[:index], min(index, 2))
        with (directory / f"{name}.csv").open("w", newline="") as file:
            writer = csv.writer(file)
            writer.writerow([f"{name}_id", *(f"{target}_id" for target in targets), "seats", "serial"])
            for row in range(1, row_count + 1):
                references = (generator.randint(1, row_count) for _ in targets)
                writer.writerow(
                    [row, *references, generator.randint(1, 50), f"S{generator.getrandbits(40):x}"]
                )
    return sorted(directory.iterdir())


def measure_scaling(directory: Path) -> None:
    sizes = [(20, 1000), (20, 10_000), (200, 1000)]
    # The first load imports the modules.
    seconds = [
        _measure_load(_write_tables(directory / str(index), *size), directory)[0]
        for index, size in enumerate([(2, 10), *sizes])
    ][1:]
    rows = [(*size, duration, duration / seconds[0]) for size, duration in zip(sizes, seconds, strict=True)]
    print_table("Growth of the schema stage", ["Tables", "Rows each", "CPU s", "Ratio"], rows)


def main() -> None:
    measures = {
        "accuracy": measure_accuracy,
        **{name: partial(measure_generated, name) for name in ("development", "held_out")},
        "cost": measure_cost,
        "scaling": measure_scaling,
    }
    for name in sys.argv[1:] or measures:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory:
            measures[name](Path(directory))


if __name__ == "__main__":
    main()
