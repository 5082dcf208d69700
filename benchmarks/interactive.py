"""Times search operators against a one-word search, and the first `connect` after a small change.

python -m benchmarks.interactive DB     on a disposable copy of a local graph, which it modifies

Times are the CPU time of this process plus that of its PostgreSQL backend, so they need Linux and a local server.
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import connectionlens
from benchmarks.measure import print_table

REPEAT_COUNT = 3
PAGE_SIZE = 20
#: For a rare and for a frequent word: the word, which is the baseline, and queries around it.
QUERIES = {
    "sanofi": ["sanofi OR vivendi", "sanofy~"],
    "university": [
        "university OR hospital",
        "(university OR hospital) NOT medic*",
        "universty~",
        '"university hospital"~5',
    ],
}


def measure_cpu_milliseconds(lens: connectionlens.Lens, function: Callable[[], object]) -> float:
    schedstat = Path(f"/proc/{lens._db.fetch_value('SELECT pg_backend_pid()')}/schedstat")

    def get_nanoseconds() -> int:
        return time.process_time_ns() + int(schedstat.read_text().split()[0])

    start = get_nanoseconds()
    function()
    return (get_nanoseconds() - start) / 1e6


def measure_searches(lens: connectionlens.Lens) -> None:
    def measure_search(query: str, facets: bool) -> tuple[int, float]:
        """Return the hit count and the median time."""
        hit_counts = []

        def run_search() -> None:
            hit_counts.append(lens.search(query, facets=facets, limit=PAGE_SIZE).total)

        milliseconds = [measure_cpu_milliseconds(lens, run_search) for _ in range(REPEAT_COUNT)]
        return hit_counts[0], statistics.median(milliseconds)

    rows = []
    for word, queries in QUERIES.items():
        hit_count, baseline = measure_search(word, facets=False)
        rows.append([word, "no", hit_count, baseline, "1.0x"])
        for query in queries:
            hit_count, milliseconds = measure_search(query, facets=True)
            rows.append([query, "yes", hit_count, milliseconds, f"{milliseconds / baseline:.1f}x"])
    print_table("Search", ["Query", "Facets", "Hits", "CPU ms", "Ratio"], rows)


def measure_small_changes(lens: connectionlens.Lens, directory: Path) -> None:
    first, second, third = (f"id:{entity.id}" for entity in lens.entities(type="person", limit=3))
    organization = lens.entities(type="organization", limit=1)[0].name
    (row_file := directory / "row.csv").write_text(
        f'company,registration number\n"{organization}",KX-5501937\n'
    )
    connect = partial(lens.connect, first, organization, k=1)

    def rebuild() -> None:
        for file in lens._db.cache_directory.glob("snapshot-*"):
            file.unlink()
        del lens._snapshot_cache

    changes: dict[str, Callable[[], object]] = {
        "no snapshot": rebuild,
        "no change": lambda: None,
        "a one-row load": lambda: lens.load(row_file, models={"en": "none"}, jobs=1),
        "a merge": lambda: lens.review.merge(second, third),
        "a null decision": lambda: lens.review.null("KX-5501937"),
    }
    connect()
    rows = [
        [name, *(measure_cpu_milliseconds(lens, step) for step in (change, connect))]
        for name, change in changes.items()
    ]
    print_table(f"{lens.stats().nodes:,} nodes", ["After", "Change, CPU ms", "`connect`, CPU ms"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("db")
    with connectionlens.open(parser.parse_args().db) as lens, tempfile.TemporaryDirectory() as directory:
        measure_searches(lens)
        measure_small_changes(lens, Path(directory))


if __name__ == "__main__":
    main()
