import json
import zipfile

import pytest

import connectionlens
from connectionlens.model.errors import UsageError
from tests.helpers import run_cli

IDA, AMADOU = ("Ida Brandvold", "Norvex Labs"), ("Amadou Keita", "Norvex Labs")
NAMES = "Ida Brandvold", "Amadou Keita"


def list_routes(lens):
    """Return the set of records, as (file name, location), of each answer."""
    return [
        {(step.record.source.rpartition("/")[2], step.record.location) for step in answer.steps}
        for answer in lens.connect(*NAMES).answers
    ]


@pytest.fixture
def case(lens, load_csv):
    """A case whose item 1 is the answer Ida - Norvex Labs - Amadou, with one step from each of a.csv and b.csv."""
    load_csv("a.csv", IDA)
    load_csv("b.csv", AMADOU)
    assert lens.case.add("leak", lens.connect(*NAMES).answers[0]) == 1
    return "leak"


def test_false_step_is_avoided_across_reloads_and_merges_until_unmarked(lens, load_csv, case):
    lens.case.note(case, item=1, step=1, verdict="false")
    result = lens.connect(*NAMES)
    assert (result.answers, result.rejected_count) == ((), 1)
    assert lens.connect("Amadou Keita", "Norvex Labs").answers
    load_csv("a.csv", IDA, again=True)
    assert not list_routes(lens)
    load_csv("a.csv", ("Li Wenjun", "Oskel Mining"), IDA)
    lens.review.merge("Oskel Mining", "Norvex Labs")
    assert not list_routes(lens)
    load_csv("c.csv", ("Zoltan Quimby", "Talmor Trust"), IDA)
    assert list_routes(lens) == [{("c.csv", "row 3"), ("b.csv", "row 2")}]
    lens.case.note(case, item=1, step=1, verdict="unchecked")
    assert not lens.connect(*NAMES).rejected_count


def test_false_step_does_not_reject_another_record_of_same_file(lens, load_csv):
    load_csv("a.csv", IDA, AMADOU, IDA)
    first_route = list_routes(lens)[0]
    lens.case.add("leak", lens.connect(*NAMES).answers[0])
    lens.case.note("leak", item=1, step=1, verdict="false")
    (route,) = list_routes(lens)
    assert route != first_route


def test_items_follow_reload_merge_and_backup(lens, load_csv, case, new_address, tmp_path):
    lens.case.add(case, "Norvex Labs")
    lens.case.add(case, lens.record(lens.search("Amadou")[0].node))
    lens.case.note(case, "Called the firm.", item=1, step=2, verdict="verified")
    load_csv("b.csv", AMADOU, again=True)
    load_csv("c.csv", *[(name, "Oskel Mining") for name in ("Li Wenjun", "Zoltan Quimby", "Rosa Vidal")])
    lens.review.merge("Oskel Mining", "Norvex Labs")
    lens.backup(tmp_path / "backup")
    with connectionlens.open(new_address()) as restored:
        restored.restore(tmp_path / "backup")
        content = restored.case.show(case)
        answer, entity, record = content.items
        assert entity.content.matches == (restored.entities("Norvex Labs")[0].id,)
        assert restored.record(record.content.matches[0]).source == str(tmp_path / "b.csv")
        assert (answer.status, answer.verdicts) == ("current", ("unchecked", "verified"))
        assert [(note.item, note.step, note.text) for note in content.notes] == [(1, 2, "Called the firm.")]
        assert (len(content.nodes), len(content.edges)) == (4, 4)
        assert restored.case.add(case, "Li Wenjun") == 4


def test_remove_erases_only_text_of_removed_source(lens, load_csv, case, tmp_path):
    stale_answer = lens.connect(*NAMES).answers[0]
    lens.case.add(case, "Ida Brandvold")
    lens.case.add(case, lens.record(lens.search("Brandvold")[0].node))
    load_csv("a.csv", ("Li Wenjun", "Oskel Mining"))
    assert {item.status for item in lens.case.show(case).items} == {"superseded"}
    lens.remove("a.csv")
    items = lens.case.show(case).items
    assert {item.status for item in items} == {"removed"}
    assert items[0].title == "(removed) · Amadou Keita"
    lens.backup(tmp_path / "backup")
    with zipfile.ZipFile(tmp_path / "backup") as backup:
        assert not [name for name in backup.namelist() if b"Brandvold" in backup.read(name)]
    report = lens.case.export(case, tmp_path / "case.html").read_text()
    assert "has been removed" in report and "Norvex Labs" in report and "b.csv" in report
    with pytest.raises(UsageError, match="removed"):
        lens.case.add(case, stale_answer)


def test_export_escapes_text_and_omits_local_paths(lens, case, tmp_path):
    lens.case.note(case, "<script>alert(1)</script>\u202e")
    lens.case.note(case, "Wrong person.", item=1, step=1, verdict="false")
    report = lens.case.export(case, tmp_path / "case.html").read_text()
    assert "&lt;script&gt;" in report and "Marked as FALSE" in report and "Wrong person." in report
    assert not [text for text in ("<script>", "\u202e", str(tmp_path)) if text in report]
    assert len(lens.case.show(case).edges) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "text of a note"),
        ({"item": 1, "verdict": "false"}, "requires a step"),
        ({"item": 1, "step": 3, "verdict": "false"}, "no step 3"),
        ({"item": 2, "text": "x"}, "no item 2"),
        ({"item": 1, "step": 1, "verdict": "fals"}, "'false'"),
    ],
)
def test_invalid_note_raises_usage_error(lens, case, options, message):
    with pytest.raises(UsageError, match=message):
        lens.case.note(case, **options)


def test_cli_pins_annotates_lists_and_removes(lens, case):
    def run(*arguments):
        result = run_cli("case", *arguments, "--db", lens.address)
        assert result.returncode == 0, result.stderr
        return result.stdout

    run("add", "other", *NAMES)
    run("note", "other", "Seen in the register.", "--item", 1, "--step", 2, "--verdict", "verified")
    listing = run("list", "other")
    assert "verified" in listing and "Seen in the register." in listing
    run("remove", "other", "--item", 1)
    rows = json.loads(run("list", "--format", "json"))
    assert [(row["case"], row["items"], row["notes"]) for row in rows] == [("leak", 1, 0), ("other", 0, 0)]
