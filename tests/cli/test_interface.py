"""The CLI contract: JSON keys, output streams and exit statuses."""

import csv
import io
import json
import os
import subprocess
import sys

import pytest

from tests.helpers import build_command, run_cli, write_files


@pytest.mark.parametrize(
    ("arguments", "keys"),
    [
        (["sources"], "source status nodes problem"),
        (["search", "halden"], "source location field text"),
        (["nulls"], "field value count reason"),
        (["fields"], "field null_share decision"),
        (["entities"], "id name type mentions"),
        (["mentions"], "entity type text start end confidence source location"),
    ],
)
def test_rows_have_documented_keys_in_every_format(sample_address, arguments, keys):
    results = {
        output_format: run_cli(*arguments, "--db", sample_address, "--format", output_format)
        for output_format in ("json", "csv", "table")
    }
    assert [result.returncode for result in results.values()] == [0, 0, 0]
    rows = json.loads(results["json"].stdout)
    lines = list(csv.DictReader(io.StringIO(results["csv"].stdout)))
    assert len(rows) == len(lines) > 0
    assert set(keys.split()) <= rows[0].keys() & lines[0].keys()


def test_connect_crosses_four_sources_and_ignores_nulls(sample_address):
    def connect(*names):
        return json.loads(run_cli("connect", *names, "--db", sample_address, "--format", "json").stdout)

    best = connect("Margaret Holloway", "Elena Marchetti")["answers"][0]
    files = {node["source"].rpartition("/")[2] for node in best["nodes"] if node["source"]}
    assert files == {"officials.json", "companies.csv", "charities.ttl", "articles.xml"}
    output = run_cli("connect", "Margaret Holloway", "Elena Marchetti", "--db", sample_address).stdout
    assert "4,000 shares in Halden Biotech" in output and "grants from the Northlight Foundation" in output
    for names in (("Corvane Mining", "Tessaly Shipping"), ("Hannah Weiss", "Halden Biotech")):
        connections = connect(*names)
        assert (connections["complete"], connections["answers"]) == (True, [])


def test_mention_offsets_slice_stored_value(sample):
    values = {
        (node.source, node.location): node.text
        for row in sample.sources()
        for node in sample.nodes(row.source)
    }
    mentions = sample.mentions()
    assert mentions
    assert all(
        values[mention.source, mention.location][mention.start : mention.end] == mention.text
        for mention in mentions
    )


def test_exit_statuses(new_address, tmp_path):
    environment = os.environ | {"CONNECTIONLENS_DB": new_address()}
    write_files(tmp_path, {"good.csv": "a,b\n=1+1 formula,\x1b[2Jcleared\n", "bad.xml": "<a>"})
    partial_load = run_cli("load", tmp_path, "--no-entities", env=environment)
    assert (partial_load.returncode, partial_load.stdout) == (3, "")
    assert "bad.xml" in partial_load.stderr
    assert run_cli("load", tmp_path, "--model", "french", env=environment).returncode == 2
    assert run_cli("remove", "goood.csv", env=environment).returncode == 2
    assert run_cli("sources", "--db", tmp_path / "none").returncode == 1
    assert run_cli("search", "absent", env=environment).returncode == 0
    assert "'=1+1" in run_cli("search", "formula", "--format", "csv", env=environment).stdout
    assert "\x1b[2J" not in run_cli("search", "2Jcleared", env=environment).stdout
    stats = json.loads(run_cli("stats", "--format", "json", env=environment).stdout)
    assert stats.keys() >= {"sources", "nodes", "edges", "values", "nulls", "entities", "pending", "seconds"}


def list_imported_packages(*arguments):
    result = subprocess.run(
        [sys.executable, "-X", "importtime", *build_command(*arguments)[1:]], capture_output=True, text=True
    )
    assert result.returncode == 0
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in result.stderr.splitlines()}


def test_query_commands_import_no_machine_learning_library(sample_address, new_address, sample_directory):
    ml_packages = {"torch", "flair", "transformers", "sklearn", "spacy"}
    for arguments in (["--help"], ["search", "halden", "--db", sample_address]):
        assert not list_imported_packages(*arguments) & {*ml_packages, "onnxruntime", "openvino", "numpy"}
    assert not list_imported_packages("load", sample_directory, "--db", new_address()) & ml_packages


def test_bench_reports_stages_and_fields_and_saves_plot(sample_directory, tmp_path):
    result = run_cli(
        "bench",
        sample_directory / "articles.xml",
        "--format",
        "json",
        "--plot",
        tmp_path / "p.png",
        cwd=tmp_path,
    )
    rows = json.loads(result.stdout)
    assert {"parse", "extract", "total"} <= {row["stage"] for row in rows if row["without_filter"]}
    assert "/articles/article/CoiStatement" in {row["field"] for row in rows}
    assert [file.name for file in tmp_path.iterdir()] == ["p.png"]
