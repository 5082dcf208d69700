import pytest

from benchmarks import ties
from benchmarks.structure import keys, questions
from benchmarks.structure.datasets import READERS

MIN_TIE_PRECISION = 0.93
MIN_TIE_RECALL = 0.85


def test_ties_match_labeled_disclosures(lens, data, tmp_path):
    cases = ties.read_cases(data)
    lens.load(ties.write_medline_file(tmp_path / "records.nbib", cases))
    _, precision, recall = ties.score_ties(ties.group_ties_by_pmid(lens.ties()), ties.list_true_ties(cases))
    assert precision >= MIN_TIE_PRECISION
    assert recall >= MIN_TIE_RECALL


def test_databases_in_one_graph_get_their_own_foreign_keys(lens, data):
    directories = [data / "databases" / name for name in ("northwind", "mondial")]
    lens.load([path for directory in directories for path in directory.glob("*.csv")], entities=False, jobs=1)
    for directory in directories:
        assert keys.list_discovered_keys(lens, directory) == keys.read_true_keys(directory)


@pytest.mark.parametrize(
    ("name", "presets"),
    [("registers/icij_power_players", True), ("registers/bods", True), ("registers/ftm", False)],
)
def test_top_answers_take_the_true_route_and_name_the_role(lens, data, name, presets):
    scores = [
        score.has_roles for _, score in questions.score_dataset(lens, READERS[name](data / name), 1, presets)
    ]
    assert sum(scores) >= 0.95 * len(scores)
