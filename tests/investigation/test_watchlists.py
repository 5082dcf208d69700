import json
import random

import pytest

import connectionlens
from connectionlens.explore import name_lookup
from connectionlens.model.errors import StorageError, UsageError
from tests.helpers import run_cli, write_files

IDA, AMADOU = ("Ida Brandvold", "Norvex Labs"), ("Amadou Keita", "Talmor Trust")
WATCHED_NAMES = ["Brandvold, Ida", "", "Amadou Keita", "Zoltan Quimby"]


def list_matches(lens, **options):
    return [hit.match for hit in lens.watchlist.hits(**options)]


@pytest.fixture
def lens(lens):
    lens.watchlist.add(WATCHED_NAMES, "suspects")
    return lens


def test_hit_is_new_until_first_load_after_it_was_listed(lens, load_csv):
    assert load_csv("a.csv", IDA).watchlist_hits == {"suspects": 1}
    assert not load_csv("unrelated.csv", ("Li Wenjun", "Oskel Mining")).watchlist_hits
    assert list_matches(lens, new=True) == list_matches(lens, new=True) == ["Ida Brandvold"]
    load_csv("b.csv", AMADOU)
    assert list_matches(lens, new=True) == ["Amadou Keita"]
    assert [(hit.row, hit.new, hit.watchlist) for hit in lens.watchlist.hits()] == [
        (3, True, "suspects"),
        (1, False, "suspects"),
    ]
    assert [(row.names, row.hits, row.new) for row in lens.watchlist.list()] == [(3, 2, 1)]


def test_large_source_is_screened_through_index_of_whole_graph(lens, load_csv, monkeypatch):
    monkeypatch.setattr(name_lookup, "_MAX_SEPARATE_ENTITY_COUNT", 0)
    assert load_csv("a.csv", IDA).watchlist_hits == {"suspects": 1}
    lens.watchlist.hits()
    assert load_csv("b.csv", AMADOU).watchlist_hits == {"suspects": 1}
    assert list_matches(lens, new=True) == ["Amadou Keita"]


def test_null_decision_changes_only_the_hits_of_its_value(lens, load_csv):
    load_csv("a.csv", IDA, AMADOU)
    lens.review.null("Ida Brandvold")
    assert list_matches(lens) == ["Amadou Keita"]
    lens.review.undo()
    assert sorted(list_matches(lens)) == ["Amadou Keita", "Ida Brandvold"]


def test_known_hit_is_new_in_another_file_but_not_in_changed_version(lens, load_csv, tmp_path):
    load_csv("a.csv", IDA)
    (first_hit,) = lens.watchlist.hits()
    assert not load_csv("a.csv", IDA, ("Li Wenjun", "Oskel Mining")).watchlist_hits
    assert not load_csv("a.csv", IDA, ("Li Wenjun", "Oskel Mining"), again=True).watchlist_hits
    assert not list_matches(lens, new=True)
    assert load_csv("b.csv", ("Ida Brandvold", "Talmor Trust")).watchlist_hits == {"suspects": 1}
    (hit,) = lens.watchlist.hits(new=True)
    assert (hit.hit, hit.first_seen, hit.new_sources) == (
        first_hit.hit,
        first_hit.first_seen,
        [str(tmp_path / "b.csv")],
    )
    assert len(hit.sources) == 2


def test_dismissal_survives_loads_merges_replacement_and_backup(lens, load_csv, new_address, tmp_path):
    load_csv("a.csv", IDA, AMADOU, ("Ida Solheim", "Oskel Mining"))
    hit_number = lens.watchlist.hits()[0].hit
    lens.watchlist.dismiss(hit_number)
    assert not load_csv("b.csv", ("Ida Brandvold", "Talmor Trust")).watchlist_hits
    lens.review.merge("Ida Solheim", "Ida Brandvold")
    lens.watchlist.add(WATCHED_NAMES[:3], "suspects", replace=True)
    lens.backup(tmp_path / "backup")
    with pytest.raises(StorageError, match="not empty"), connectionlens.open(new_address()) as other:
        other.watchlist.add(["Li Wenjun"], "other")
        other.restore(tmp_path / "backup")
    with connectionlens.open(new_address()) as restored:
        restored.restore(tmp_path / "backup")
        assert list_matches(restored) == ["Amadou Keita"]
        assert len(list_matches(restored, dismissed=True)) == 1
        restored.watchlist.dismiss(hit_number, undo=True)
        assert len(list_matches(restored)) == 2


def test_value_hit_becomes_entity_hit_after_extraction(lens, load_csv):
    load_csv("a.csv", AMADOU, entities=False)
    (value_hit,) = lens.watchlist.hits()
    assert not lens.extract().watchlist_hits
    (entity_hit,) = lens.watchlist.hits()
    assert (value_hit.type, entity_hit.type, entity_hit.hit) == (None, "person", value_hit.hit)


def test_hit_reports_superseded_then_removed_source_and_erases_match(lens, load_csv):
    load_csv("a.csv", ("Ida Margrethe Brandvold", "Norvex Labs"))
    load_csv("a.csv", ("Li Wenjun", "Oskel Mining"))
    assert [(hit.status, hit.id) for hit in lens.watchlist.hits()] == [("superseded", None)]
    lens.remove("a.csv", superseded=True)
    assert [(hit.status, hit.match, hit.sources) for hit in lens.watchlist.hits()] == [("removed", None, [])]
    assert "Margrethe" not in str(lens._db.fetch_rows("SELECT * FROM watchlist_match"))


def test_incremental_hits_equal_screening_of_whole_graph(lens, load_csv):
    rng = random.Random(7)
    words = [
        "".join(rng.choice("bdfgklmnprstv") + rng.choice("aeiou") for _ in range(4)).title()
        for _ in range(60)
    ]
    people = [f"{first} {last}" for first, last in zip(words[:30], words[30:], strict=True)]
    listed_names = [rng.choice([name, name[:-1], ", ".join(name.split()[::-1])]) for name in people[:20]]
    lens.watchlist.add(listed_names, "random")
    for number in range(3):
        load_csv(f"{number}.csv", *((name, "Norvex Labs") for name in rng.sample(people, 8)))
    expected = {(match.name, match.id) for match in lens.screen(listed_names) if match.match}
    assert len(expected) > 5
    assert {(hit.name, hit.id) for hit in lens.watchlist.hits("random")} == expected


@pytest.mark.parametrize(
    ("operation", "message"),
    [
        (lambda watchlist: watchlist.add(["Li Wenjun"], "suspects"), "exists"),
        (lambda watchlist: watchlist.add([" "], "blank"), "no name"),
        (lambda watchlist: watchlist.hits("suspect"), "suspects"),
        (lambda watchlist: watchlist.dismiss(99), "99"),
    ],
)
def test_invalid_arguments_raise_usage_error(lens, operation, message):
    with pytest.raises(UsageError, match=message):
        operation(lens.watchlist)


def test_cli_adds_lists_dismisses_and_removes(lens, typed, tmp_path):
    def run(*arguments):
        result = run_cli(*arguments, "--db", lens.address)
        assert result.returncode == 0, result.stderr
        return result

    write_files(
        tmp_path, {"firms.txt": "Talmor Trust\n", "b.csv": "person,company\nLi Wenjun,Talmor Trust\n"}
    )
    run("watchlist", "add", tmp_path / "firms.txt")
    assert "Watchlist 'firms': 1 new hit" in run("load", tmp_path / "b.csv", "--rules", typed).stderr
    (hit,) = json.loads(run("watchlist", "hits", "--new", "--format", "json").stdout)
    assert hit.keys() >= {"name", "match", "score", "reason", "watchlist", "first_seen"}
    run("watchlist", "dismiss", hit["hit"])
    assert not lens.watchlist.hits()
    run("watchlist", "remove", "firms")
    assert [row.watchlist for row in lens.watchlist.list()] == ["suspects"]


def test_identifier_matches_in_later_load_under_another_name(lens, tmp_path):
    files = {
        "list.csv": "name,lei\nShadow Trading,529900T8BM49AURSDO55\n",
        "firms.csv": "company_name,lei\nNorvex Labs Ltd,529900T8BM49AURSDO55\nTalmor Ltd,5493001KJTIIGC8Y1R12",
    }
    lens.watchlist.add(write_files(tmp_path, files) / "list.csv")
    lens.load(tmp_path / "firms.csv")
    assert [(hit.name, hit.match) for hit in lens.watchlist.hits("list")] == [
        ("Shadow Trading", "Norvex Labs Ltd")
    ]


@pytest.mark.parametrize("number", [999, -1, 1 << 70])
def test_unknown_hit_cannot_be_dismissed_but_can_be_marked_viewed(lens, number):
    lens.watchlist.mark_viewed(number)
    with pytest.raises(UsageError, match=f"Unknown hit number {number}"):
        lens.watchlist.dismiss(number)


def test_removing_the_latest_load_does_not_renew_viewed_hits(lens, load_csv):
    load_csv("a.csv", IDA)
    assert lens.watchlist.hits(new=True)
    load_csv("b.csv", ("Li Wenjun", "Oskel Mining"))
    lens.remove("b.csv")
    assert not lens.watchlist.hits(new=True)


def test_source_with_the_name_only_as_text_is_listed_beside_the_entity(lens, load_csv, tmp_path):
    load_csv("a.csv", ("Li Wenjun", "Oskel Mining"))
    lens.load(write_files(tmp_path / "notes", {"note.txt": "Signed by Li Wenjun."}), models={"en": "none"})
    lens.watchlist.add(["Li Wenjun"], "signers")
    paths = [path for hit in lens.watchlist.hits("signers") for path in hit.sources]
    assert sorted(path.rpartition("/")[2] for path in paths) == ["a.csv", "note.txt"]
