"""Scores `ties` against coi/ties.jsonl through a full load of those records."""

import json
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import connectionlens
from benchmarks.measure import DATA, print_table
from connectionlens.model.results import Tie
from connectionlens.text.normalization import tokenize

TiePair = tuple[str, str]


def is_same_tie(left: TiePair, right: TiePair) -> bool:
    """Return True if the authors are equal and the tokens of one organization name contain those of the other."""
    shorter, longer = sorted((set(tokenize(left[1])), set(tokenize(right[1]))), key=len)
    return sorted(tokenize(left[0])) == sorted(tokenize(right[0])) and shorter <= longer


def score_ties(
    predicted: dict[str, set[TiePair]], truth: dict[str, set[TiePair]]
) -> tuple[int, float, float]:
    is_correct = [
        any(is_same_tie(tie, expected) for expected in truth[pmid])
        for pmid in truth
        for tie in predicted[pmid]
    ]
    is_recalled = [
        any(is_same_tie(tie, expected) for tie in predicted[pmid])
        for pmid in truth
        for expected in truth[pmid]
    ]
    return len(is_correct), sum(is_correct) / len(is_correct), sum(is_recalled) / len(is_recalled)


def read_cases(data: Path) -> dict[str, Any]:
    """Return the unambiguous labeled statements by PMID."""
    cases = [json.loads(line) for line in (data / "coi" / "ties.jsonl").read_text("utf-8").splitlines()]
    return {case["pmid"]: case for case in cases if not case["ambiguous"]}


def list_true_ties(cases: dict[str, Any]) -> dict[str, set[TiePair]]:
    return {
        pmid: {(case["authors"][index], name) for index, name in case["ties"]} for pmid, case in cases.items()
    }


def write_medline_file(file: Path, cases: dict[str, Any]) -> Path:
    records = (
        [
            f"PMID- {pmid}",
            *(f"FAU - {name}" for name in case["authors"]),
            f"COIS- {' '.join(case['statement'].split())}",
        ]
        for pmid, case in cases.items()
    )
    file.write_text("\n\n".join(map("\n".join, records)) + "\n", "utf-8")
    return file


def group_ties_by_pmid(ties: Iterable[Tie]) -> dict[str, set[TiePair]]:
    pairs: defaultdict[str, set[TiePair]] = defaultdict(set)
    for tie in ties:
        pairs[tie.record].add((tie.person, tie.organization))
    return pairs


def main() -> None:
    cases = read_cases(DATA)
    truth = list_true_ties(cases)
    with tempfile.TemporaryDirectory() as directory, connectionlens.open(Path(directory, "graph")) as lens:
        file = write_medline_file(Path(directory, "records.nbib"), cases)
        lens.load(file)
        ties, mentions, nodes = lens.ties(), lens.mentions(type="organization"), lens.nodes(file)
    pmids = {node.record: node.text for node in nodes if node.field == "PMID"}
    pmid_by_location = {node.location: pmids.get(node.record) for node in nodes}
    all_pairs = {
        pmid: {
            (author, m.text)
            for author in case["authors"]
            for m in mentions
            if pmid_by_location[m.location] == pmid
        }
        for pmid, case in cases.items()
    }
    methods = {
        "`ties`": group_ties_by_pmid(ties),
        "`ties`, without those marked unclear": group_ties_by_pmid(tie for tie in ties if not tie.unclear),
        "every author with every organisation found": all_pairs,
    }
    print_table(
        f"Ties: {len(cases)} statements, {sum(map(len, truth.values()))} true ties",
        ["Method", "Ties", "Precision", "Recall"],
        [(name, *score_ties(predicted, truth)) for name, predicted in methods.items()],
    )


if __name__ == "__main__":
    main()
