import csv
import json
import re

import pytest
from typer.testing import CliRunner

from connectionlens.cli import app
from connectionlens.model.errors import UsageError


def run_table_command(*arguments):
    return CliRunner().invoke(app, ["table", *map(str, arguments)], catch_exceptions=False).stdout


@pytest.fixture
def csv_path(people, tmp_path, monkeypatch):
    """The `people` table in French Excel CSV format."""
    monkeypatch.chdir(tmp_path)
    path = tmp_path / "people.csv"
    path.write_text("\n".join(map(";".join, [people.columns, *people.rows()])), "cp1252")
    return path


def test_profile_advise_and_prepare_end_to_end(csv_path):
    original_bytes = csv_path.read_bytes()
    columns = json.loads(run_table_command("profile", csv_path, "--format", "json", "--html", "report.html"))
    assert [column["missing"] for column in columns] == [0, 0, 24, 1, 1]
    assert "Orléans" in csv_path.with_name("report.html").read_text("utf-8")

    run_table_command(
        "advise", csv_path, "--goal", "classification", "--target", "class", "--save", "steps.toml"
    )
    run_table_command("prepare", csv_path, "--pipeline", "steps.toml", "--out", "ready.csv")
    rows = list(csv.DictReader(csv_path.with_name("ready.csv").read_text("utf-8-sig").splitlines()))
    assert [row["id"] for row in rows] == [f"{n:03}" for n in range(120) if n != 7]
    for row in rows:
        assert float(row["weight"].replace(",", ".")) == pytest.approx(float(row["height"]) - 100, abs=20)
    assert "8,,,,no class" in csv_path.with_name("ready.changes.csv").read_text("utf-8-sig")
    assert json.loads(csv_path.with_name("ready.choices.json").read_text())[0]["choice"] == "accepted"
    assert csv_path.read_bytes() == original_bytes
    assert not csv_path.with_name("lens-data").exists()


@pytest.mark.parametrize(
    "arguments",
    [
        ("profile", "--html", "people.csv"),
        ("advise", "--goal", "statistics", "--save", "people.csv"),
        ("prepare", "--goal", "statistics", "--out", "people.csv"),
    ],
)
def test_output_cannot_overwrite_input(csv_path, arguments):
    with pytest.raises(UsageError, match="cannot be overwritten"):
        run_table_command(*arguments, csv_path)


def test_save_does_not_overwrite_existing_pipeline(csv_path):
    csv_path.with_name("steps.toml").write_text("# mine")
    with pytest.raises(UsageError, match="may contain edits"):
        run_table_command("advise", csv_path, "--goal", "statistics", "--save", "steps.toml")


def test_earlier_choices_are_repeated_in_later_runs(csv_path):
    run_table_command("advise", csv_path, "--goal", "clustering", "--save", "steps.toml")
    steps_path = csv_path.with_name("steps.toml")
    steps_path.write_text(
        re.sub(r'(column = "weight"\nmethod = )"\w+"', r'\1"median"', steps_path.read_text())
    )
    run_table_command("prepare", csv_path, "--pipeline", steps_path, "--out", "first.csv")
    for earlier, output in (("first", "second"), ("second", "third")):
        choices = "--choices", f"{earlier}.choices.json"
        run_table_command("prepare", csv_path, "--goal", "clustering", *choices, "--out", f"{output}.csv")
        assert csv_path.with_name(f"{output}.csv").read_text() == csv_path.with_name("first.csv").read_text()
    assert "imputed by median" in csv_path.with_name("third.changes.csv").read_text()
