"""The exchange between the `table` operations and the graph, on synthetic files."""

import random

import pytest
from typer.testing import CliRunner

from connectionlens.cli import app
from connectionlens.model.errors import UsageError
from tests.tables.factories import build_table

RULES = '[[field]]\npath = "name"\nholds = "person"\n'


@pytest.fixture
def paths(lens, tmp_path):
    """Two loaded tables in which one person has two spellings."""
    donors, staff, rules = (tmp_path / name for name in ("donors.csv", "staff.csv", "rules.toml"))
    donors.write_text("name,town,gift\nTobias Wrenfield,Dunhaven,pen\nMargaret Holloway,Ashcombe,pending\n")
    staff.write_text("name,town\nMargret Holloway,Ashcombe\nOmar Idrissi,Port Ellery\nAna Quist,Kestrel\n")
    rules.write_text(RULES)
    lens.load([donors, staff], rules=rules)
    return donors, staff


def count_holloways(lens):
    return sum("Holloway" in entity.name for entity in lens.entities(type="person"))


def test_link_queues_matches_with_their_rows(lens, paths):
    assert lens.table.link(*paths, review=False).queued_count == 0
    assert lens.table.link(*paths).queued_count == 1
    (candidate,) = lens.review.queue()
    assert {candidate.left_name, candidate.right_name} == {"Margaret Holloway", "Margret Holloway"}
    assert "table link of donors.csv and staff.csv" in candidate.reasons
    assert "donors.csv" in candidate.left_place + candidate.right_place
    assert count_holloways(lens) == 2


def test_merge_is_one_decision_that_can_be_undone(lens, paths):
    arguments = ["table", "link", *map(str, paths), "--merge", "--db", lens.address]
    assert "review undo 1" in CliRunner().invoke(app, arguments, catch_exceptions=False).stderr
    assert count_holloways(lens) == 1
    lens.review.undo()
    assert count_holloways(lens) == 2


def test_row_changed_after_loading_is_not_matched_to_another_record(lens, paths):
    donors, staff = paths
    donors.write_text("name,town,gift\nOmar Idrisi,Port Ellery,pen\nMargaret Holloway,Ashcombe,pending\n")
    linkage = lens.table.link(donors, staff)
    assert (len(linkage), linkage.queued_count) == (2, 1)


def test_merge_requires_loaded_tables(lens, paths):
    with pytest.raises(UsageError, match="into the graph first"):
        lens.table.merge(lens.table.link(paths[0], build_table("new", "name", "Margret Holloway")))


def test_null_decisions_apply_to_tables(lens, paths):
    def count_nulls(**options):
        return lens.table.profile(paths[0], **options).columns[2].disguised

    lens.review.null("pen", field="gift")
    baseline = count_nulls(confirmed={"gift": {"pen": False}})
    assert count_nulls() == baseline + 1
    lens.review.undo()
    assert count_nulls() == baseline


def test_learn_on_entities_follows_keys_and_cites_rows(lens, tmp_path):
    rng = random.Random(0)

    def generate_word():
        return "".join(rng.choice("bdklmnrstv") + rng.choice("aeiou") for _ in range(4)).title()

    sectors = ["arms", "food", "books", "toys", "wine"]
    people = [f"{rng.choice(['Anne', 'Paul', 'Marie', 'David'])} {generate_word()}" for _ in range(120)]
    employers = [rng.randrange(30) for _ in people]
    (tmp_path / "firms.csv").write_text(
        "firm_id,company_name,sector\n"
        + "".join(f"F{index:03},{generate_word()} Ltd,{sectors[index % 5]}\n" for index in range(30))
    )
    (tmp_path / "officials.csv").write_text(
        "official_id,full_name,firm_id\n"
        + "".join(f"P{index:03},{name},F{employers[index]:03}\n" for index, name in enumerate(people))
    )
    lens.load([tmp_path / "firms.csv", tmp_path / "officials.csv"])
    in_arms = [name for name, employer in zip(people, employers, strict=True) if employer % 5 == 0]
    result = lens.table.learn(None, build_table("ten", in_arms[0].upper(), *in_arms[1:10]))
    assert "firms.sector = 'arms'" in result.rules[0].rule
    assert result.rules[0].positives == 10
    assert {match.example["name"] for match in result.others()} == set(in_arms[10:])
    assert "firms row" in result.others()[0].evidence
    assert len(lens.table.apply_rules(None, result.theory)) == len(in_arms)
