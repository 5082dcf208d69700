"""Recall, false alarms and speed of `screen` on the OFAC and UN sanctions lists, beside rapidfuzz.

python -m benchmarks.screening
"""

import csv
import gzip
import json
import random
import re
import tempfile
import time
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from lxml import etree
from rapidfuzz import fuzz, process

import connectionlens
from benchmarks.measure import DATA, print_table
from connectionlens.names.name_match import MIN_CANDIDATE_SCORE
from connectionlens.names.similarity import compare_names
from connectionlens.text.normalization import normalize_text

UNRELATED_COUNT = 2000
ALARM_SCORE = 0.8
UN_NAME_TAGS = ("FIRST_NAME", "SECOND_NAME", "THIRD_NAME", "FOURTH_NAME")
UN_ALIAS_TAGS = ("INDIVIDUAL_ALIAS", "ENTITY_ALIAS", "NAME_ORIGINAL_SCRIPT")
OFAC_ALIAS_REMARK = re.compile(r"[afn]\.k\.a\. '.+?'(?:; |\.\s*$)")
BASELINE_SCORERS = {"token_sort_ratio": fuzz.token_sort_ratio, "token_set_ratio": fuzz.token_set_ratio}


class ListedParty(NamedTuple):
    """A listed person or company: its name as written and in natural order, and its aliases."""

    written_name: str
    name: str
    aliases: list[str]

    @property
    def is_held_out(self) -> bool:
        return zlib.crc32(self.written_name.encode()) % 2 == 1


def read_csv_rows(path: Path) -> list[list[str]]:
    with gzip.open(path, "rt", encoding="utf-8", newline="") as lines:
        return [row for row in csv.reader(lines) if len(row) > 3]


def prepare_ofac(data: Path, directory: Path) -> Iterator[ListedParty]:
    """Yield the people and companies of the SDN list, and write it to `directory` without aliases."""
    aliases = defaultdict(list)
    for number, _, _, alias, *_ in read_csv_rows(data / "registers" / "ofac" / "alt.csv.gz"):
        aliases[number].append(alias)
    rows = read_csv_rows(data / "registers" / "ofac" / "sdn.csv.gz")
    with (directory / "sdn.csv").open("w", newline="") as output:
        csv.writer(output).writerows(
            [*row[:-1], OFAC_ALIAS_REMARK.sub("", row[-1]) or "-0- "] for row in rows
        )
    for number, name, kind, *_ in rows:
        if kind not in ("vessel", "aircraft"):
            natural_name = " ".join(name.split(", ", 1)[::-1]) if kind == "individual" else name
            yield ListedParty(name, natural_name, aliases[number])


def prepare_un(data: Path, directory: Path) -> Iterator[ListedParty]:
    """Yield the people and companies of the UN list, and write it to `directory` without aliases or comments."""
    with gzip.open(data / "registers" / "un_sanctions" / "UN_consolidated.xml.gz") as file:
        tree = etree.parse(file)
    for element in tree.iter("INDIVIDUAL", "ENTITY"):
        # The list writes `na` for a missing part of a name.
        parts = (
            part for tag in UN_NAME_TAGS if (part := (element.findtext(tag) or "").strip()).lower() != "na"
        )
        name = " ".join(" ".join(parts).split())
        aliases = (alias.text or "" for alias in element.iter("ALIAS_NAME", "NAME_ORIGINAL_SCRIPT"))
        yield ListedParty(name, name, [alias.strip() for alias in aliases if alias.strip()])
    etree.strip_elements(tree, *UN_ALIAS_TAGS, "COMMENTS1")
    tree.write(directory / "un.xml", encoding="utf-8", xml_declaration=True)


def sample_unrelated_names(data: Path, count: int = UNRELATED_COUNT) -> list[str]:
    """Return names from other corpora: half UK shareholders, a quarter authors, a quarter drug companies."""
    generator = random.Random(0)
    with gzip.open(data / "registers" / "psc" / "psc.jsonl.gz", "rt") as lines:
        shareholders = {json.loads(line)["data"].get("name", "") for line in lines} - {""}
    authors = set()
    for path in sorted((data / "pubmed").rglob("*.xml*")):
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        pairs = re.findall(r"<LastName>([^<&]*)</LastName>\s*<ForeName>([^<&]*)<", content.decode())
        authors.update(f"{given} {family}" for family, given in pairs)
    with (data / "pharma" / "company_spellings.csv").open() as lines:
        companies = {row[0].strip() for row in csv.reader(lines)}
    quotas = ((shareholders, count // 2), (authors, count // 4), (companies, count // 4))
    return [name for names, quota in quotas for name in generator.sample(sorted(names), quota)]


def screen_parties(lens, queries: Sequence[tuple[str, ListedParty]]) -> list[float]:
    """Return, for each (query, party), the score with which `screen` reports that party's entity."""
    entity_ids = defaultdict(set)
    for entity_id, spelling in lens._db.fetch_rows("SELECT id, unnest(spellings) FROM entity"):
        entity_ids[spelling].add(str(entity_id))
    scores = [0.0] * len(queries)
    for match in lens.screen([query for query, _ in queries]):
        if match.id in entity_ids[" ".join(queries[match.row - 1][1].written_name.split())]:
            scores[match.row - 1] = max(scores[match.row - 1], match.score)
    return scores


def get_best_scores(lens, names: Sequence[str]) -> list[float]:
    scores = [0.0] * len(names)
    for match in lens.screen(names):
        scores[match.row - 1] = max(scores[match.row - 1], match.score)
    return scores


def compute_fraction(scores: Sequence[float], min_score: float) -> float:
    return sum(score >= min_score for score in scores) / len(scores)


def measure_lists(lens, parties: list[ListedParty]) -> None:
    own_scores = screen_parties(lens, [(party.name, party) for party in parties])
    unrelated = sample_unrelated_names(DATA)
    start = time.process_time()
    alarm_scores = get_best_scores(lens, unrelated)
    cpu_seconds = time.process_time() - start
    print_table(
        "Listed and unrelated names",
        ["Measure", "Count", "Of"],
        [
            ("listed names found", sum(score >= MIN_CANDIDATE_SCORE for score in own_scores), len(parties)),
            (
                "listed names found at 0.8 or more",
                sum(score >= ALARM_SCORE for score in own_scores),
                len(parties),
            ),
            (
                "unrelated names matched at 0.8 or more",
                sum(score >= ALARM_SCORE for score in alarm_scores),
                len(unrelated),
            ),
        ],
    )
    aliases = [(alias, party) for party in parties if party.is_held_out for alias in party.aliases]
    alias_scores = screen_parties(lens, aliases)
    thresholds = (ALARM_SCORE, MIN_CANDIDATE_SCORE)
    alarm_rates = [compute_fraction(alarm_scores, threshold) for threshold in thresholds]
    rows = [("screen", *(compute_fraction(alias_scores, threshold) for threshold in thresholds), cpu_seconds)]
    listed_names = [normalize_text(party.name) for party in parties]
    for title, scorer in BASELINE_SCORERS.items():
        start = time.process_time()
        best_scores = sorted(
            (process.extractOne(normalize_text(name), listed_names, scorer=scorer)[1] for name in unrelated),
            reverse=True,
        )
        cpu_seconds = time.process_time() - start
        pair_scores = [scorer(alias, party.name, processor=normalize_text) for alias, party in aliases]
        # The lowest threshold that gives no more false alarms than `screen`.
        cutoffs = [best_scores[round(rate * len(unrelated))] + 1e-9 for rate in alarm_rates]
        rows.append(
            (
                f"rapidfuzz {title}",
                *(compute_fraction(pair_scores, cutoff) for cutoff in cutoffs),
                cpu_seconds,
            )
        )
    headers = [f"Recall at {rate:.2%} false alarms" for rate in alarm_rates]
    print_table(
        f"{len(aliases)} withheld aliases", ["Matcher", *headers, "CPU seconds for the unrelated names"], rows
    )


def compute_f1(predictions: Sequence[bool], labels: Sequence[bool]) -> float:
    return 2 * sum(map(all, zip(predictions, labels, strict=True))) / (sum(predictions) + sum(labels))


def read_name_pairs(data: Path, is_held_out: bool) -> list[dict[str, str]]:
    with (data / "linkage" / "name_pairs.csv").open() as lines:
        return [
            row
            for row in csv.DictReader(lines)
            if zlib.crc32(f"{row['name1']}|{row['name2']}".encode()) % 2 == is_held_out
        ]


def score_name_pairs(pairs: list[dict[str, str]]) -> float:
    """Return the F1 of the name comparison that `screen` uses, at its default threshold."""
    scores = (
        compare_names(
            row["name1"], row["name2"], "person" if row["schema"] == "Person" else "organization"
        ).score
        for row in pairs
    )
    return compute_f1(
        [score >= MIN_CANDIDATE_SCORE for score in scores], [row["is_match"] == "true" for row in pairs]
    )


def measure_name_pairs() -> None:
    def score_baseline(pairs: list[dict[str, str]], cutoff: int) -> float:
        ratios = (
            fuzz.token_sort_ratio(row["name1"], row["name2"], processor=normalize_text) for row in pairs
        )
        return compute_f1([ratio >= cutoff for ratio in ratios], [row["is_match"] == "true" for row in pairs])

    halves = {"development": read_name_pairs(DATA, False), "held out": read_name_pairs(DATA, True)}
    cutoff = max(range(50, 100), key=lambda cutoff: score_baseline(halves["development"], cutoff))
    rows = [
        (title, len(pairs), score_name_pairs(pairs), score_baseline(pairs, cutoff))
        for title, pairs in halves.items()
    ]
    print_table("Name pairs", ["Half", "Pairs", "F1", "F1 of rapidfuzz token_sort_ratio"], rows)


def main() -> None:
    measure_name_pairs()
    with (
        tempfile.TemporaryDirectory() as temp_directory,
        connectionlens.open(Path(temp_directory) / "db") as lens,
    ):
        (directory := Path(temp_directory) / "lists").mkdir()
        parties = [*prepare_ofac(DATA, directory), *prepare_un(DATA, directory)]
        lens.load(directory, jobs=1)
        measure_lists(lens, parties)


if __name__ == "__main__":
    main()
