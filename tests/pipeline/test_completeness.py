"""Every query reports the unfinished stages and unread files of its graph."""

import warnings

import pytest

from connectionlens import IncompleteGraphWarning
from tests.helpers import run_cli, write_files

FILES = {
    "a.csv": "person,company\nAda Byron,Acme Ltd\n",
    "b.csv": "person,company\nKofi Mensah,Acme Ltd\n",
}
QUERIES = {
    "connect": ["Ada Byron", "Kofi Mensah"],
    "search": ["Acme"],
    "show": ["Ada Byron"],
    "paths": ["person", "organization"],
    **{name: [] for name in ("entities", "mentions", "ties", "nulls", "fields", "stats", "sources")},
}


def interrupt_load(lens, directory, rules, stage):
    def interrupt(event):
        if event.stage == stage:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        lens.load(directory, rules=rules, progress=interrupt)


@pytest.mark.parametrize(
    ("stage", "operation", "expected_text"),
    [
        ("Looking for files", "load", "load was interrupted"),
        ("Reading files", "load", "yet to read 2 paths"),
        ("Comparing record versions", "extract", "comparing record versions (2 sources)"),
        ("Linking names", "extract", "linking names (2 sources)"),
        ("Extracting relations", "extract", "extracting relations (2 sources)"),
    ],
)
def test_interrupted_stage_is_reported_until_finished(lens, tmp_path, typed, stage, operation, expected_text):
    interrupt_load(lens, write_files(tmp_path, FILES), typed, stage)
    (gap,) = lens.gaps()
    assert gap.operation == operation and expected_text in gap.text
    if operation == "load":
        assert {row.status for row in lens.sources()} == {"failed"}
        lens.load(tmp_path, rules=typed)
    else:
        lens.extract()
    with warnings.catch_warnings(action="error", category=IncompleteGraphWarning):
        assert lens.connect("Ada Byron", "Kofi Mensah").answers
    assert [row.status for row in lens.sources()] == ["loaded", "loaded"]


def test_every_python_query_warns_about_unfinished_stage(lens, tmp_path, typed):
    lens.load(write_files(tmp_path / "old", {"a.csv": FILES["a.csv"]}), rules=typed)
    interrupt_load(lens, write_files(tmp_path / "new", {"b.csv": FILES["b.csv"]}), typed, "Linking names")
    for name, arguments in {
        **QUERIES,
        "screen": [["Kofi Mensah"]],
    }.items():
        with pytest.warns(IncompleteGraphWarning, match="linking names.*connectionlens extract"):
            getattr(lens, name)(*arguments)


@pytest.mark.parametrize("command", ["connect", "entities"])
def test_command_prints_unfinished_stage_once(lens, tmp_path, typed, command):
    interrupt_load(lens, write_files(tmp_path, FILES), typed, "Linking names")
    result = run_cli(command, *QUERIES[command], "--db", lens.address)
    assert result.stderr.count("linking names (2 sources)") == 1
    assert "No connection was found." not in result.stderr + result.stdout


def test_unreadable_file_is_reported_until_removed(lens, tmp_path, typed):
    lens.load(write_files(tmp_path, {**FILES, "cut.xml": "<a>Os"}), rules=typed)
    assert [gap.operation for gap in lens.gaps()] == ["sources"]
    lens.remove("cut.xml")
    assert not lens.gaps()


def test_decision_leaves_complete_graph_complete(lens, tmp_path, typed):
    lens.load(write_files(tmp_path, FILES), rules=typed)
    lens.review.null("Acme Ltd")
    assert not lens.gaps()
    lens.review.undo()
    assert not lens.gaps()
