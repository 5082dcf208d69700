"""Measures what a watchlist of 10,000 names adds to a small load.

    python -m benchmarks.watchlist            on the sample
    python -m benchmarks.watchlist --db DIR   on a copy of this graph, whose server must be stopped

The list is a seeded sample of the OFAC names. Each load is a new `connectionlens load` process. The time of its
watchlist stage, imports included, is compared with the rest of the same command, so both share any machine load.
"""

import argparse
import csv
import gzip
import random
from pathlib import Path

from benchmarks.measure import DATA, open_graph_copy, print_table, run_lens, time_call
from connectionlens.lens import Lens
from connectionlens.model.stage import StageName

NAME_COUNT = 10_000


def read_ofac_names() -> list[str]:
    with gzip.open(DATA / "registers" / "ofac" / "sdn.csv.gz", "rt", encoding="latin-1", newline="") as file:
        names = sorted({row[1] for row in csv.reader(file) if len(row) > 1})
    return random.Random(0).sample(names, NAME_COUNT)


def write_small_inputs(directory: Path, names: list[str]) -> list[Path]:
    """Write a one-row table and a three-sentence note that each name a listed entity, and one article."""
    with (directory / "row.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("name", "city", "amount"), (names[0], "Lyon", 1200)])
    (directory / "note.txt").write_text(
        f"Ida Brandvold joined Norvex Labs in Oslo. She met {names[1]} in March. Talmor Trust paid for the trip."
    )
    return [directory / "row.csv", directory / "note.txt", write_article(directory)]


def write_article(directory: Path) -> Path:
    """Copy one JATS article with a comment added, because a load skips a file whose bytes the graph has."""
    article = gzip.decompress(min((DATA / "jats").glob("*.nxml.gz")).read_bytes())
    (path := directory / "article.nxml").write_bytes(article + b"<!-- a copy -->")
    return path


def measure_load(path: Path, lens: Lens) -> list[object]:
    checksums = {source.checksum for source in lens.sources()}
    result = run_lens("load", path, "--db", lens.address, "--jobs", 1)
    # The stored times are those of the last load that read a file.
    if checksums.issuperset(source.checksum for source in lens.sources()):
        raise SystemExit(f"{path.name} was not loaded, or the graph already had its content.")
    stage_seconds = lens.overview().seconds[StageName.WATCHLISTS]
    other_seconds = result.seconds - stage_seconds
    return [path.name, other_seconds, stage_seconds, f"{stage_seconds / other_seconds:.0%}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--db", help="a graph directory")
    options, names = parser.parse_args(), read_ofac_names()
    with open_graph_copy(options.db) as (lens, directory):
        # The first load of a graph that an earlier version built can redo the keys of other sources.
        (directory / "first.txt").write_text("Ida Brandvold lives in Oslo.")
        lens.load(directory / "first.txt", jobs=1)
        for file in Path(lens.address).glob("server/cache/names-*"):
            file.unlink()
        index_seconds, _ = time_call(lambda: lens.screen(names[:1]))
        add_seconds, watchlist = time_call(lambda: lens.watchlist.add(names, "ofac"))
        print_table(
            f"{lens.stats().nodes:,} nodes; name index: {index_seconds:.1f} s; "
            f"`add`: {add_seconds:.1f} s, {watchlist.hits:,} hits",
            ["File", "Rest of the load, s", "Watchlist stage, s", "Added"],
            [measure_load(path, lens) for path in write_small_inputs(directory, names)],
        )


if __name__ == "__main__":
    main()
