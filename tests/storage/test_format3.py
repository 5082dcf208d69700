"""Graphs and backups of storage format 3, which release 0.1.0 writes, open with all their content.

The fixture is a backup that 0.1.0 made of the invented sample data, plus two versions of `extra.csv` and a
`pending.txt` loaded with `--no-entities`, after the decisions in `DECISIONS`.
"""

import zipfile
from contextlib import closing
from pathlib import Path

import pytest

import connectionlens
from connectionlens.storage import schema
from connectionlens.storage.database import Database

BACKUP = Path(__file__).parent / "fixtures" / "format3.backup"
DECISIONS = [
    ("merge", "Corvane Mining Ltd", False),
    ("split", "Priya Raman", False),
    ("split", "Northlight Foundation", False),
    ("null", "HB-0065530", False),
    ("keep", "Hannah Weiss", False),
    ("null", "Thomas Engel", True),
]
TIES = {
    ("Elena Marchetti", "Northlight Foundation", "grant"),
    ("Samuel Adeyemi", "Brightwater Devices", "fees"),
    ("Margaret Holloway", "Halden Biotech", "shares"),
    ("Daniel Okafor", "Westmere Logistics", "fees"),
}


def create_format3_graph(address):
    """Recreate the tables exactly as 0.1.0 left them, without the restore code."""
    with closing(Database(address)) as db, zipfile.ZipFile(BACKUP) as archive:
        schema.migrate(db, 3)
        db.execute("TRUNCATE graph, version")
        for table in archive.namelist()[1:]:
            with archive.open(table) as member:
                db.copy_in(table, member)
        db.execute("SELECT setval('source_id_seq', 9), setval('decision_id_seq', 6)")


@pytest.fixture(params=["graph", "backup"])
def migrated(request, new_address, monkeypatch):
    address = new_address()
    if request.param == "graph":
        # Small enough to split sources, as in a large graph.
        monkeypatch.setattr("connectionlens.storage.node_blocks._MIGRATION_BATCH_SIZE", 70)
        monkeypatch.setattr("connectionlens.storage.index_segments._SEGMENT_VALUE_COUNT", 40)
        create_format3_graph(address)
    with connectionlens.open(address) as lens:
        if request.param == "backup":
            lens.restore(BACKUP)
        yield lens


def assert_content_and_decisions_hold(lens):
    assert {(tie.person, tie.organization, tie.relation) for tie in lens.ties()} >= TIES
    assert lens.connect("Margaret Holloway", "Victor Lindqvist").answers
    assert [Path(hit.source).name for hit in lens.search("Mensah")] == ["pending.txt"]
    assert lens.entities("Corvane")[0].id == lens.entities("Tessaly")[0].id
    assert len(lens.entities("Priya Raman")) == 2
    assert not lens._db.fetch_value("SELECT bool_or(joins) FROM entity WHERE name = 'Northlight Foundation'")
    null_values = {null.value for null in lens.nulls()}
    assert {"HB-0065530", "Unknown"} <= null_values
    assert not null_values & {"Thomas Engel", "Hannah Weiss has no financial ties to Halden Biotech."}


def test_format3_content_survives_migration_and_further_changes(migrated, tmp_path, sample_directory):
    lens = migrated
    log = lens.review.log()
    assert len(log) == len(DECISIONS)
    for decision, (action, name, is_undone) in zip(log, DECISIONS, strict=True):
        assert (decision.action, decision.undone) == (action, is_undone) and name in decision.summary
    stats = lens.stats()
    assert (stats.sources, stats.values, stats.entities, stats.pending) == (8, 71, 26, 1)
    assert sum(source.nodes for source in lens.sources()) == 120
    assert "Zephyrine Holdings" in lens.recover("extra.csv", tmp_path / "old.csv").read_text()
    assert "finding names (1 source)" in lens.gaps()[0].text
    assert_content_and_decisions_hold(lens)

    assert lens.extract().complete and not lens.gaps()
    assert lens.entities("Kofi Mensah")
    assert_content_and_decisions_hold(lens)

    lens.review.undo(1)
    assert lens.entities("Corvane")[0].id != lens.entities("Tessaly")[0].id
    assert lens.review.null("Thomas Engel").id == len(DECISIONS) + 1
    assert lens.load(tmp_path / "old.csv").loaded
    assert lens.remove("news.html") and not lens.gaps()


def test_cases_and_watchlists_work_on_migrated_graph(migrated, tmp_path):
    lens, names = migrated, ("Margaret Holloway", "Victor Lindqvist")
    lens.watchlist.add(["Holloway, Margaret", "Zoltan Quimby"], "suspects")
    assert "Margaret Holloway" in {hit.match for hit in lens.watchlist.hits()}
    lens.case.add("halden", lens.connect(*names).answers[0])
    lens.case.note("halden", "A namesake.", item=1, step=1, verdict="false")
    (new_file := tmp_path / "new.csv").write_text("full_name,amount\nZoltan Quimby,100\n")
    assert lens.load(new_file, entities=False).watchlist_hits == {"suspects": 1}
    assert lens.connect(*names).rejected_count
    assert "4,000 shares" in lens.case.export("halden", tmp_path / "case.html").read_text()
    lens.remove("officials.json")
    assert [item.status for item in lens.case.show("halden").items] == ["removed"]
    assert "4,000 shares" not in lens.case.export("halden", tmp_path / "case.html").read_text()
