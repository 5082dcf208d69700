import csv
import io
import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from connectionlens.cli import app


@pytest.fixture
def run_command(case_address):
    def invoke_cli(*arguments):
        result = CliRunner().invoke(app, [*map(str, arguments), "--db", case_address], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result

    return invoke_cli


def test_connect_json_has_documented_keys(run_command):
    result = json.loads(
        run_command("connect", "Lucia Penhaligon", "Ilse Brandvold", "--format", "json").stdout
    )
    best = result["answers"][0]
    assert result["complete"] is True
    assert 0 < best["score"] <= 1
    assert all({"id", "kind", "label", "source", "location"} <= node.keys() for node in best["nodes"])
    assert all({"from", "to", "label", "basis", "confidence"} <= edge.keys() for edge in best["edges"])
    assert {edge[end] for edge in best["edges"] for end in ("from", "to")} == {
        node["id"] for node in best["nodes"]
    }


def test_connect_prints_steps_with_quotations(run_command):
    output = run_command("connect", "Greta Oyelaran", "Tomas Ferreiro", "-k", "1").stdout
    assert output.startswith("1. Greta Oyelaran · Tomas Ferreiro: through")
    for part in (
        "Co-occurrence only",
        "paper 9100001",
        "Weakest step: Greta Oyelaran + Yusuf Karamanli.",
        "“YK is paid by Quillon Freight.”",
        "row 3, column ceo",
    ):
        assert part in output


def test_connect_reports_no_connection_only_after_complete_search(run_command):
    assert "No connection" in run_command("connect", "Ardmoor Mining", "Belcastel Shipping").stderr
    timeout_message = run_command("connect", "Bruno Salvesen", "Lucia Penhaligon", "--timeout", "0").stderr
    misspelling_output = run_command("connect", "Bruno Solvessin", "Lucia Penhaligon").stderr
    assert "ran out of time" in timeout_message
    assert "Bruno Salvesen" in misspelling_output
    assert "No connection" not in timeout_message + misspelling_output


@pytest.mark.parametrize(
    "arguments",
    [
        ["search", "quillon", "freight"],
        ["connect", "Yusuf Karamanli", "Tomas Ferreiro"],
        ["search", "--entity", "Quillon Freight"],
        ["search", "stents", "--facets"],
        ["show", "Quillon Freight"],
        ["overlap", "companies.csv", "officials.json", "--type", "organization"],
        ["paths", "person", "organization", "--open", "1"],
    ],
)
def test_query_commands_support_all_output_formats(run_command, arguments):
    assert "Quillon Freight" in run_command(*arguments).stdout
    assert "Quillon Freight" in json.dumps(json.loads(run_command(*arguments, "--format", "json").stdout))
    rows = list(csv.DictReader(io.StringIO(run_command(*arguments, "--format", "csv").stdout)))
    assert any("Quillon Freight" in row.values() for row in rows)


def test_screen_json_has_null_for_no_match(run_command, tmp_path):
    (file := tmp_path / "names.csv").write_text("who,age\nZebedee Nobody,3\n")
    (row,) = json.loads(run_command("screen", file, "--column", "who", "--format", "json").stdout)
    assert (row["name"], row["match"], row["score"]) == ("Zebedee Nobody", None, 0)


def test_screen_summary_counts_weaker_matches_apart(run_command, tmp_path):
    (file := tmp_path / "names.txt").write_text("Ilse Brandvold\nTomas Fereiro\nZebedee Nobody\n")
    summary = "Names with a match: 1 of 3. With only a weaker one, scoring below 0.95: 1."
    assert summary in run_command("screen", file).stderr


def test_search_does_not_import_heavy_libraries(case_address):
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "connectionlens",
        "search",
        "kelp",
        "--db",
        case_address,
    ]
    process = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in process.stderr.splitlines()}
    assert "Kelp farming" in process.stdout
    assert not imported & {
        "numpy",
        "scipy",
        "sklearn",
        "torch",
        "flair",
        "networkx",
        "openvino",
        "onnxruntime",
    }


def test_ties_accepts_title_and_suggests_similar_names(run_command):
    assert "Quillon Freight" in run_command("ties", "Dr Yusuf Karamanli").stdout
    misspelling_output = run_command("ties", "Quilon Freight")
    assert not misspelling_output.stdout
    assert "Quillon Freight" in misspelling_output.stderr


def test_connect_counts_weak_answers_and_shows_them_on_request(run_command):
    arguments = "connect", "Ilse Brandvold", "Tomas Ferreiro", "--source", "companies.csv"
    default = run_command(*arguments)
    assert not default.stdout
    assert "No meaningful connection" in default.stderr
    assert "--weak would show 1 weak connection." in default.stderr
    assert "“Freedonia” is a location" in run_command(*arguments, "--weak").stdout


def test_search_reports_suggestion_and_offset_past_end(run_command):
    assert "Did you mean: stents" in run_command("search", "stemts").stderr
    assert "No result" not in (message := run_command("search", "stents", "--offset", "50").stderr)
    assert "past the last" in message
