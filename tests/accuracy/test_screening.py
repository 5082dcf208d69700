import pytest

from benchmarks import screening

MIN_NAME_PAIR_F1 = 0.89
MIN_ALIAS_RECALL = 0.2
MAX_FALSE_ALARM_RATE = 0.01


def test_name_pair_f1_reaches_floor(data):
    assert screening.score_name_pairs(screening.read_name_pairs(data, is_held_out=True)) >= MIN_NAME_PAIR_F1


@pytest.fixture
def un_parties(lens, data, tmp_path):
    (directory := tmp_path / "lists").mkdir()
    parties = list(screening.prepare_un(data, directory))
    lens.load(directory, jobs=1)
    return parties


def test_screen_finds_listed_parties_and_withheld_aliases_with_few_false_alarms(lens, data, un_parties):
    scores = screening.screen_parties(lens, [(party.name, party) for party in un_parties])
    assert [
        party.name for party, score in zip(un_parties, scores, strict=True) if score < screening.ALARM_SCORE
    ] == []
    aliases = [(alias, party) for party in un_parties if party.is_held_out for alias in party.aliases]
    assert screening.compute_fraction(screening.screen_parties(lens, aliases), 0.7) >= MIN_ALIAS_RECALL
    alarm_scores = screening.get_best_scores(lens, screening.sample_unrelated_names(data, 400))
    assert screening.compute_fraction(alarm_scores, screening.ALARM_SCORE) <= MAX_FALSE_ALARM_RATE
