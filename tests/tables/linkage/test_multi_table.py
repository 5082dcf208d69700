"""Linkage of three synthetic tables."""

import json

import pytest
from typer.testing import CliRunner

import connectionlens
from connectionlens.cli import app
from tests.tables.factories import build_table

TABLES = [
    build_table(
        "donors",
        "name,born",
        "Margaret Holloway,1961-03-14",
        "Tobias Wrenfield,1970-01-02",
        "Ana Quist,1988-05-06",
    ),
    build_table("staff", "person,born", "Omar Idrissi,1955-07-07", "Margret Holloway,1961-03-14"),
    build_table(
        "owners", "name,firm", "Tobias Wrenfeld,Arvex", "Margaret Holloway,Lumera", "Omar Idrissi,Brontal"
    ),
]


@pytest.fixture
def operations(tmp_path):
    return connectionlens.open(tmp_path / "no graph").table


def test_matches_of_all_table_pairs_are_clustered(operations):
    linkage = operations.link_all(TABLES)
    assert linkage.clusters() == [[0, 4, 6], [1, 5], [3, 7]]
    assert [match[:2] for match in linkage][:2] == [("donors:1", "staff:2"), ("donors:1", "owners:2")]
    assert {column.column for column in linkage.explain(list(linkage))[0]} == {"name=person", "born"}
    assert next(linkage.merged().rows()) == ("1", "2", "2", "Margaret Holloway", "1961-03-14", "Lumera")


def test_negative_label_separates_rows_across_a_third_table(operations):
    labels = build_table("labels", "left,right,label", "donors:1,staff:2,no")
    linkage = operations.link_all(TABLES, labels=labels)
    assert not any({0, 4} <= set(rows) for rows in linkage.clusters())
    assert linkage.errors(build_table("truth", "left,right", "donors:2,owners:1")).recall == 1


def test_command_links_three_files(tmp_path):
    paths = [tmp_path / f"{table.name}.csv" for table in TABLES]
    for path, table in zip(paths, TABLES, strict=True):
        path.write_text("\n".join(map(",".join, [table.columns, *table.rows()])))
    arguments = ["table", "link", *map(str, paths), "--format", "json"]
    assert len(json.loads(CliRunner().invoke(app, arguments, catch_exceptions=False).stdout)) == 5
    questions = json.loads(CliRunner().invoke(app, [*arguments, "--ask", "4"], catch_exceptions=False).stdout)
    assert len({tuple(question) for question in questions}) == 1
