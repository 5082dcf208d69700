"""Accuracy and speed of entity resolution.

    python -m benchmarks.resolution [--full]

No model runs: rules give the type of each name column. `--full` resolves a million names instead of 100,000.
"""

import csv
import gzip
import json
import random
import resource
import sys
import tempfile
import time
from collections import defaultdict
from itertools import combinations
from pathlib import Path

from lxml import etree

import connectionlens
from benchmarks.measure import DATA, print_table, run_command
from connectionlens.names.person import get_given_names
from connectionlens.pipeline.member_store import deserialize_local_entities
from connectionlens.resolution.attributes import AttributeKind
from connectionlens.resolution.local_entity import group_by
from connectionlens.resolution.resolver import Resolver
from connectionlens.storage import local_entities
from connectionlens.text.normalization import normalize_text

RULES = """
[[field]]
path = "**"
holds = "skip"

[[field]]
path = ["person", "FAU"]
holds = "person"

[[field]]
path = "company"
holds = "organization"
"""
NAMES_PER_FILE = 100_000


def load_with_rules(lens, directory: Path, *paths: Path) -> None:
    (directory / "rules.toml").write_text(RULES)
    lens.load(paths, rules=directory / "rules.toml", jobs=1)


def write_table(path: Path, headers, rows) -> Path:
    with path.open("w", newline="") as output:
        csv.writer(output).writerows([headers, *rows])
    return path


def load_persons(db):
    entity_ids = db.fetch_column("SELECT id FROM entity WHERE type = 'person'")
    return deserialize_local_entities(local_entities.get_local_entities_by_entity(db, entity_ids))


def measure_companies(lens, directory: Path) -> None:
    with (DATA / "pharma" / "company_spellings.csv").open() as lines:
        groups = {" ".join(spelling.split()): group for spelling, group in csv.reader(lines)}
    load_with_rules(
        lens, directory, write_table(directory / "companies.csv", ["company"], ([name] for name in groups))
    )
    spellings = defaultdict(set)
    for entity_id, text in lens._db.fetch_rows(
        """SELECT m.entity, v.body FROM mention m CROSS JOIN get_node(m.node) n
           JOIN field_value v ON v.id = n.field_value_id"""
    ):
        spellings[entity_id].add(" ".join(text.split()))
    merged = [pair for names in spellings.values() for pair in combinations(names, 2)]
    linked = [
        (min(spellings[origin]), min(spellings[target]))
        for origin, target in lens._db.fetch_rows("SELECT origin, target FROM entity_link")
    ]
    rows = [
        (title, len(pairs), sum(groups[left] == groups[right] for left, right in pairs) / len(pairs))
        for title, pairs in (("merged", merged), ("linked", linked))
    ]
    print_table(
        f"{len(groups)} company spellings", ["Pairs of spellings", "Count", "Fraction in one group"], rows
    )


def measure_deputies(lens, directory: Path) -> None:
    declarations_path, deputies_path = (
        DATA / "hatvp" / "declarations.xml.gz",
        DATA / "parliament" / "deputes.json.gz",
    )
    load_with_rules(lens, directory, declarations_path, deputies_path)
    declared_dates = defaultdict(set)
    with gzip.open(declarations_path) as file:
        for person in etree.parse(file).iter("declarant"):
            date = "-".join(reversed((person.findtext("dateNaissance") or "").strip().split("/")))
            declared_dates[normalize_text(f"{person.findtext('prenom')} {person.findtext('nom')}")].add(date)
    deputies = json.loads(gzip.decompress(deputies_path.read_bytes()))
    deputy_dates = {normalize_text(deputy["nom"]): deputy["date_naissance"] for deputy in deputies}
    expected = {name for name, date in deputy_dates.items() if date in declared_dates.get(name, ())}

    dated = (member for member in load_persons(lens._db) if member.get_values(AttributeKind.BIRTH_DATE))
    clusters = group_by(dated, lambda member: member.entity_id).values()
    merged = {
        normalize_text(member.name.text)
        for members in clusters
        if len({member.source_id for member in members}) > 1
        for member in members
    }
    dates_by_cluster = (
        {date for member in members for date in member.get_values(AttributeKind.BIRTH_DATE)}
        for members in clusters
    )
    homonym_count = sum(
        len(dates | {deputy_dates.get(name, min(dates))}) > 1 for name, dates in declared_dates.items()
    )
    print_table(
        "Deputies and their declarations",
        ["Measure", "Value"],
        [
            ("deputies who declared under their name and birth date", len(expected)),
            ("fraction of them merged with their declaration", len(expected & merged) / len(expected)),
            ("others merged under a variant of their name", len(merged & deputy_dates.keys() - expected)),
            ("names with several birth dates", homonym_count),
            ("entities with several birth dates", sum(len(dates) > 1 for dates in dates_by_cluster)),
        ],
    )


def measure_authors(lens, directory: Path) -> None:
    """Cluster the authors again without their ORCIDs, which are the ground truth."""
    load_with_rules(lens, directory, DATA / "pubmed", DATA / "medline")
    authors = load_persons(lens._db)
    orcids = {author: orcid for author in authors for orcid in author.get_values(AttributeKind.ORCID)}
    for author in authors:
        author.attributes = tuple(
            attribute for attribute in author.attributes if attribute.kind != AttributeKind.ORCID
        )
    Resolver(authors, dict(lens._db.fetch_rows("SELECT id, checksum FROM source")), [])

    def collect_pairs(get_key) -> set:
        return {pair for members in group_by(orcids, get_key).values() for pair in combinations(members, 2)}

    true_pairs = collect_pairs(orcids.get)
    predictions = {
        "entities": collect_pairs(lambda author: author.entity_id),
        "equal names": collect_pairs(lambda author: normalize_text(author.name.text)),
    }
    rows = [
        (title, len(pairs), len(pairs - true_pairs), len(pairs & true_pairs) / len(true_pairs))
        for title, pairs in predictions.items()
    ]
    print_table(
        f"{len(orcids)} authorships with an ORCID", ["Clustering", "Pairs merged", "False", "Recall"], rows
    )


def generate_name_rows(name_count: int):
    """Yield rows of an invented person and company. Each name occurs twice on average, in varied spellings."""
    generator = random.Random(name_count)
    given_names = sorted(get_given_names())
    syllables = [
        onset + vowel + coda for onset in "bdfgklmnprstv" for vowel in "aeiou" for coda in ("", "n", "r")
    ]
    words = ["".join(generator.choices(syllables, k=3)).title() for _ in range(name_count // 2)]
    people = [
        (generator.choice(given_names).title(), surname, generator.randrange(1940, 2000))
        for surname in words[::2]
    ]
    for _ in range(name_count // 2):
        given, surname, year = generator.choice(people)
        person = generator.choice(
            (f"{given} {surname}", f"{surname.upper()}, {given}", f"{given} K. {surname}")
        )
        suffix = generator.choice(("", " SA", " S.A.", " France", " Group"))
        yield (
            person,
            f"{year}-03-14" if generator.random() < 0.5 else "",
            words[generator.randrange(1, len(words), 2)] + suffix,
        )


def resolve_generated_names(name_count: int) -> None:
    with (
        tempfile.TemporaryDirectory() as temp_directory,
        connectionlens.open(Path(temp_directory) / "db") as lens,
    ):
        directory, rows, rows_per_file = (
            Path(temp_directory),
            list(generate_name_rows(name_count)),
            NAMES_PER_FILE // 2,
        )
        paths = [
            write_table(
                directory / f"{start}.csv",
                ["person", "birth_date", "company"],
                rows[start : start + rows_per_file],
            )
            for start in range(0, len(rows), rows_per_file)
        ]
        del rows
        start_time = time.process_time()
        load_with_rules(lens, directory, *paths)
        peak_megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(
            json.dumps([name_count, lens.stats().entities, time.process_time() - start_time, peak_megabytes])
        )


def measure_scaling(name_counts) -> None:
    rows = [
        json.loads(run_command(sys.executable, "-m", "benchmarks.resolution", count).output)
        for count in name_counts
    ]
    print_table(
        "Invented names", ["Names", "Entities", "CPU seconds of the load, in Python", "Peak MB"], rows
    )


def main(arguments) -> None:
    if arguments and arguments[0].isdigit():
        resolve_generated_names(int(arguments[0]))
        return
    # This runs first, because a child process inherits its parent's peak memory.
    measure_scaling((100_000, 1_000_000) if "--full" in arguments else (10_000, 100_000))
    for measure in (measure_companies, measure_deputies, measure_authors):
        with (
            tempfile.TemporaryDirectory() as temp_directory,
            connectionlens.open(Path(temp_directory) / "db") as lens,
        ):
            measure(lens, Path(temp_directory))


if __name__ == "__main__":
    main(sys.argv[1:])
