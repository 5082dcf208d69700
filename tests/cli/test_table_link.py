import csv
import io
import json

import pytest
from typer.testing import CliRunner

from connectionlens.cli import app
from connectionlens.cli.columnar_output import print_columns
from connectionlens.cli.output import OutputFormat, print_rows
from connectionlens.cli.table.options import validate_output_path
from connectionlens.model.errors import UsageError

PEOPLE_CSV = """ref;name;born
=a;Hélène Roux;02/03/1970
b;ROUX Helene;1970-03-02
c;Paul Martin;1960-05-05
d;Paul Martin;1988-12-17
"""


@pytest.fixture
def run_link(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "people.csv").write_text(PEOPLE_CSV, "cp1252")
    command = ["table", "link", "people.csv", "--id", "ref"]
    return lambda *arguments: CliRunner().invoke(app, [*command, *arguments], catch_exceptions=False)


def test_link_prints_json_explanations_and_error_rates(run_link, tmp_path):
    (tmp_path / "truth.csv").write_text("left,right\n=a,b\nc,d\n")
    result = run_link("--format", "json", "--explain", "--truth", "truth.csv")
    (pair,) = json.loads(result.stdout)
    assert (pair["left"], pair["right"]) == ("=a", "b")
    assert pair["probability"] > 0.9
    assert {column["column"]: column["agreement"] for column in pair["columns"]} == {
        "name": "close",
        "born": "equal",
    }
    assert "Missed 1 duplicate (50.00%)" in result.stderr
    assert not (tmp_path / "lens-data").exists()


def test_ask_output_is_accepted_as_labels(run_link, tmp_path):
    questions = list(csv.DictReader(io.StringIO(run_link("--ask", "2", "--format", "csv").stdout)))
    with (tmp_path / "labels.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, questions[0])
        writer.writeheader()
        writer.writerows(
            question | {"label": "yes" if question["left name"] == question["right name"] else "no"}
            for question in questions
        )
    matches = json.loads(run_link("--labels", "labels.csv", "--format", "json").stdout)
    assert [(pair["left"], pair["right"]) for pair in matches] == [("c", "d")]


def test_merged_output_cannot_overwrite_input(run_link, tmp_path):
    run_link("--out", "merged.csv")
    assert len((tmp_path / "merged.csv").read_text("utf-8-sig").splitlines()) == 4
    with pytest.raises(UsageError, match="is an input"):
        run_link("--out", "./people.csv")


@pytest.mark.parametrize("table", ["{}", "{}#", "{}#Fees", "fees={}#Sheet #2"])
def test_output_cannot_overwrite_workbook_of_input_sheet(tmp_path, table):
    book = tmp_path / "book #1.xlsx"
    book.touch()
    with pytest.raises(UsageError, match="is an input"):
        validate_output_path(book, table.format(book))


@pytest.mark.parametrize("output_format", OutputFormat)
def test_print_columns_matches_print_rows(output_format, capsys):
    columns = {"name": ['=1,"é"\n', "\x1b[2J", "left"] * 4000, "probability": [0.5, 1.0, 0.1234] * 4000}
    print_columns(columns, output_format)
    columnar_output = capsys.readouterr().out
    print_rows(
        [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)],
        output_format,
        list(columns),
    )
    assert columnar_output == capsys.readouterr().out
