"""Chooses what the benchmarks query in a graph, and writes the files that they load, screen and link."""

import csv
import gzip
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from benchmarks.measure import DATA
from benchmarks.watchlist import read_ofac_names
from connectionlens.lens import Lens

SCREENED_NAME_COUNT = 200
_TABLE_COLUMNS = ("name", "country_codes", "countries", "status")
_EXAMPLE_COUNT = 120


class Inputs(NamedTuple):
    #: The organization with the most partners, a person who has a tie to it, and the person in the most sources.
    organization: str
    person: str
    other_person: str
    #: The ids of the organization, and of the node that states the tie.
    organization_id: str
    node_id: str
    largest_sources: list[str]
    pdf_checksum: str
    #: It holds `names.txt`, `table.csv` and `examples.csv`.
    directory: Path


def prepare_inputs(lens: Lens, directory: Path, row_count: int) -> Inputs:
    """Write the files to `directory`. The table has the first `row_count` ICIJ intermediaries."""
    tie = next(
        tie
        for entity in lens.entities(type="organization", order="relations", limit=100)
        for tie in lens.ties(f"id:{entity.id}", limit=1)
    )
    people = lens.entities(type="person", order="sources", limit=2)
    other_person = next(entity.name for entity in people if entity.id != tie.person_id)
    (directory / "names.txt").write_text(
        "\n".join([tie.person, *read_ofac_names()[: SCREENED_NAME_COUNT - 1]])
    )
    _write_tables(directory, row_count)
    sources = sorted(lens.sources(), key=lambda source: -source.nodes)
    return Inputs(
        tie.organization,
        tie.person,
        other_person,
        tie.organization_id,
        tie.node,
        [source.source for source in sources[:2]],
        next(source.checksum for source in sources if source.format == "pdf"),
        directory,
    )


def _write_tables(directory: Path, row_count: int) -> None:
    with gzip.open(DATA / "icij" / "panama_papers.nodes.intermediary.csv.gz", "rt", newline="") as file:
        rows = [[row[name] for name in _TABLE_COLUMNS] for row in islice(csv.DictReader(file), row_count)]
    examples = [(name, int(status == "ACTIVE")) for name, *_, status in rows[:_EXAMPLE_COUNT]]
    for name, lines in (
        ("table.csv", [_TABLE_COLUMNS, *rows]),
        ("examples.csv", [("name", "label"), *examples]),
    ):
        with (directory / name).open("w", newline="") as file:
            csv.writer(file).writerows(lines)
