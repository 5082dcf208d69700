import gzip
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from benchmarks.formats_containers import build_zip
from connectionlens.loaders import discover_files, read_table
from connectionlens.model.errors import InputError

SCRIPT = """
    CREATE TABLE "the ""firm" (id INTEGER PRIMARY KEY, name TEXT UNIQUE);
    CREATE TABLE seat (land, town, logo, PRIMARY KEY (town, land)) WITHOUT ROWID;
    CREATE TABLE person (name, firm REFERENCES "THE ""FIRM", town, land, FOREIGN KEY (town, land) REFERENCES seat);
    CREATE VIEW endless AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n;
    INSERT INTO "the ""firm" VALUES (1, 'Borealis'), (2, 'Acme');
    INSERT INTO seat VALUES ('FR', 'Lyon', x'ff00');
    INSERT INTO person VALUES ('Ana', 2, 'Lyon', 'FR'), ('Tom', NULL, 'Lyon', 'US'), ('Jo', 9, NULL, NULL);
"""


@pytest.mark.parametrize("compressed", [False, True])
def test_sqlite_loads_rows_and_foreign_keys(load_file, tmp_path, compressed):
    path = tmp_path / "a?b#.data"
    with closing(sqlite3.connect(path)) as database:
        database.executescript(f"PRAGMA journal_mode = WAL; {SCRIPT}")
    tree = load_file("a.gz", gzip.compress(path.read_bytes())) if compressed else load_file(path)
    assert tree.text_by_location['table the "firm, row 2, column name'] == "Acme"
    assert {(tree.nodes[a].location, tree.nodes[b].location, label) for a, b, label in tree.links} == {
        ("table person, row 1", 'table the "firm, row 2', "firm"),
        ("table person, row 1", "table seat, row 1", "town, land"),
    }
    assert tree.problems == ["table seat: binary values are left out"]
    assert list(tmp_path.iterdir()) == [path]


def test_sqlite_reports_write_ahead_log_in_directory_and_archive(load_file, write_file, tmp_path):
    with closing(sqlite3.connect(tmp_path / "a.db")) as database:
        database.executescript(f"{SCRIPT} PRAGMA journal_mode = WAL; DELETE FROM seat;")
        assert "a.db-wal" in load_file(tmp_path / "a.db").problems[0]
        archive = write_file(
            "a.zip", build_zip({name: (tmp_path / name).read_bytes() for name in ("a.db", "a.db-wal")})
        )
    members = {Path(member.name).name: member for member in discover_files([archive], tmp_path / "members")}
    assert "latest changes are still in" in load_file(members["a.db"].file).problems[0]


def create_database(tmp_path, script):
    with closing(sqlite3.connect(path := tmp_path / "a.db")) as database:
        database.executescript(script)
    return path


@pytest.mark.parametrize(
    ("firms", "links"), [("(1, 'Acme'), (2, 'Cyan')", {"Ana": "2", "Tom": "1"}), ("(1, 'A'), (1, 'B')", {})]
)
def test_sqlite_foreign_key_links_only_to_unique_row(load_file, tmp_path, firms, links):
    script = f"""
        CREATE TABLE État (id, name);
        CREATE TABLE Élu (name PRIMARY KEY, firm REFERENCES ÉTAT (id), note) WITHOUT ROWID;
        CREATE INDEX by_firm ON Élu (firm);
        INSERT INTO État VALUES {firms};
        INSERT INTO Élu VALUES ('Ana', 2, ''), ('Tom', 1, '');
    """
    tree = load_file(create_database(tmp_path, script))
    assert {tree.nodes[a + 1].text: tree.nodes[b + 1].text for a, b, _ in tree.links} == links


def test_sqlite_reads_stored_columns_and_legacy_encoding(load_file, tmp_path):
    path = create_database(
        tmp_path,
        "CREATE TABLE t (a, b AS (length(a) > 0) STORED); INSERT INTO t VALUES (CAST(x'5a6fe9' AS TEXT))",
    )
    assert "--encoding" in load_file(path).problems[0]
    assert load_file(path, encoding="cp1252").texts == ["Zoé", "1"]


def test_read_table_selects_sqlite_table_by_name(tmp_path):
    path = create_database(tmp_path, SCRIPT)
    assert read_table(tmp_path / "a.db#person").columns["name"] == ["Ana", "Tom", "Jo"]
    with pytest.raises(InputError, match="name one of person, seat"):
        read_table(path)
