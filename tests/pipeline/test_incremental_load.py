"""Incremental loads: unchanged, duplicate, superseded and removed sources."""

import hashlib
import subprocess
import zipfile
from pathlib import Path

import pytest

import connectionlens
from connectionlens.model.errors import LensError, UsageError
from tests.helpers import dump_graph, write_files

A = "person,company,mail\nAda Byron,Acme Ltd,ada@acme.example\nKofi Mensah,Borel SA,N/A\n"
B = "person,company,mail\nAda Byron,ACME,ada@acme.example\nIlse Vandeput,Zephyrine Holdings,N/A\n"


def get_person_names(lens):
    return {entity.name for entity in lens.entities(type="person")}


def test_load_reports_rule_that_matches_no_field(lens, tmp_path):
    (rules := tmp_path / "rules.toml").write_text('[[field]]\npath = ["Person", "compnay"]\nholds = "skip"\n')
    report = lens.load(write_files(tmp_path, {"a.csv": A}), rules=rules, entities=False)
    assert report.unused_rules == ["compnay"]


def test_load_skips_unchanged_file_and_stores_duplicate_once(lens, tmp_path, typed):
    lens.load(write_files(tmp_path, {"a.csv": A}), rules=typed)
    nodes = lens.stats().nodes
    report = lens.load(write_files(tmp_path, {"copy/a.csv": A}), rules=typed)
    assert (report.loaded, report.unchanged) == ([], [str(tmp_path / "a.csv")])
    assert report.copies == [str(tmp_path / "copy/a.csv")]
    assert lens.stats().nodes == nodes
    assert {row.checksum for row in lens.sources()} == {hashlib.sha256(A.encode()).hexdigest()}
    lens.remove(tmp_path / "a.csv")
    assert {mention.source for mention in lens.mentions()} == {str(tmp_path / "copy/a.csv")}


def test_load_keeps_files_with_same_name_in_different_directories(lens, tmp_path, typed):
    lens.load(write_files(tmp_path, {"x/a.csv": A, "y/a.csv": B}), rules=typed)
    assert get_person_names(lens) == {"Ada Byron", "Kofi Mensah", "Ilse Vandeput"}
    with pytest.raises(UsageError, match="full path"):
        lens.remove("a.csv")


def test_changed_file_supersedes_recoverable_previous_version(lens, tmp_path, typed):
    file = write_files(tmp_path, {"a.csv": A}) / "a.csv"
    lens.load(file, rules=typed)
    file.write_text(B)
    assert lens.load(file, rules=typed).superseded == [str(file)]
    assert get_person_names(lens) == {"Ada Byron", "Ilse Vandeput"}
    assert [row.status for row in lens.sources(superseded=True)] == ["loaded", "superseded"]
    assert lens.recover(file, tmp_path / "old").read_text() == A
    with pytest.raises(LensError, match="exists"):
        lens.recover(file, file)
    file.write_text(A)
    lens.load(file, rules=typed)
    assert get_person_names(lens) == {"Ada Byron", "Kofi Mensah"}
    lens.remove(file, superseded=True)
    assert [row.status for row in lens.sources(superseded=True)] == ["loaded"]


def test_load_reports_invalid_file_and_keeps_others(lens, tmp_path):
    lens.load(write_files(tmp_path, {"a.xml": "<a>Oslo</a>"}), entities=False)
    report = lens.load(
        [write_files(tmp_path, {"a.xml": "<a>Os", "b.csv": B}), tmp_path / "typo.csv"], entities=False
    )
    assert sorted(Path(name).name for name in report.failed) == ["a.xml", "typo.csv"]
    assert sorted(row.status for row in lens.sources()) == ["failed", "failed", "loaded", "loaded"]
    assert [node.text for node in lens.nodes("a.xml")] == [None, "Oslo"]


def test_large_file_failing_at_end_is_rolled_back(lens, tmp_path):
    body = "<rows>" + "".join(f"<r><a>value number {n}</a></r>" for n in range(90_000))
    assert lens.load(write_files(tmp_path, {"cut.xml": body}), entities=False).failed
    tables = ("node_block", "field_value_row", "text_index_block", "source_blob", "field")
    assert not any(lens._db.fetch_rows(f"TABLE {table}") for table in tables)


def test_member_deleted_from_archive_is_superseded(lens, tmp_path, typed):
    for members in ({"a.csv": A, "b.csv": B}, {"b.csv": B}):
        with zipfile.ZipFile(tmp_path / "leak.zip", "w") as archive:
            for name, body in members.items():
                archive.writestr(name, body)
        report = lens.load(tmp_path, rules=typed)
    assert report.superseded == [f"{tmp_path}/leak.zip/a.csv"]
    assert get_person_names(lens) == {"Ada Byron", "Ilse Vandeput"}
    assert len(lens.remove(tmp_path / "leak.zip")) == 2


def test_load_reparses_file_when_options_change(lens, tmp_path, typed):
    lens.load(write_files(tmp_path, {"a.csv": A}), rules=typed, filter="off")
    assert not lens.nulls()
    assert lens.load(tmp_path).unchanged
    assert not lens.load(tmp_path, filter="auto").superseded
    assert [row.models for row in lens.sources()] == [[]]
    assert [null.value for null in lens.nulls()] == ["N/A"]
    assert lens.stats().sources == 1


def test_graph_is_independent_of_load_and_removal_order(new_address, sample_directory, tmp_path):
    a = [sample_directory / name for name in ("officials.json", "articles.xml", "charities.ttl")]
    b = [
        sample_directory / "companies.csv",
        write_files(tmp_path, {"b.csv": B, "c.txt": "Victor Lindqvist met Acme."}),
    ]

    def build_graph(*loads, remove=()):
        with connectionlens.open(new_address()) as lens:
            for paths in loads:
                lens.load(paths)
            for path in remove:
                lens.remove(path)
            return dump_graph(lens)

    assert build_graph(a, b) == build_graph(b, a)
    assert build_graph(a, b, remove=b) == build_graph(a)


def test_remove_purges_text_from_disk(tmp_path, typed):
    files = write_files(tmp_path / "in", {"a.csv": A, "zephyrine.csv": B})
    with connectionlens.open(tmp_path / "graph") as lens:
        lens.load(files, rules=typed)
        lens.connect("Ilse Vandeput", "Zephyrine Holdings")
        lens.remove("zephyrine.csv")
    stored = {file: file.read_bytes().lower() for file in (tmp_path / "graph").rglob("*") if file.is_file()}
    assert any(b"mensah" in body for body in stored.values())
    assert not [file for file, body in stored.items() if b"zephyrine" in body or b"vandeput" in body]


def test_reload_keeps_explicit_encoding(lens, tmp_path):
    lens.load(
        write_files(tmp_path, {"a.csv": "кто\nПетров\n".encode("cp1251")}), entities=False, encoding="cp1251"
    )
    lens.load(tmp_path, entities=False, filter="off")
    assert len(lens.search("Петров")) == 1


def test_repaired_archive_is_no_longer_failed(lens, tmp_path):
    assert lens.load(write_files(tmp_path, {"leak.zip": b"PK\x03\x04cut"}), entities=False).failed
    with zipfile.ZipFile(tmp_path / "leak.zip", "w") as archive:
        archive.writestr("a.csv", A)
    lens.load(tmp_path, entities=False)
    assert [row.status for row in lens.sources()] == ["loaded"]


def test_invalid_model_or_output_path_changes_nothing(lens, tmp_path):
    file = write_files(tmp_path, {"a.txt": "The minister has received a gift from Pfizer."}) / "a.txt"
    lens.load(file)
    before = dump_graph(lens)
    assert lens.extract(again=True, models={"en": "./typo"}).pending
    assert lens.extract(again=True).complete
    assert dump_graph(lens) == before
    for write_output in (lens.backup, lambda path: lens.export(path, to="csv")):
        with pytest.raises(UsageError, match="is a source"):
            write_output(file)


def test_copy_of_open_graph_is_independent(tmp_path):
    with connectionlens.open(tmp_path / "graph") as original:
        original.load(write_files(tmp_path / "in", {"a.csv": A}), entities=False)
        subprocess.run(["cp", "-a", tmp_path / "graph", tmp_path / "copy"], check=True)
        with connectionlens.open(tmp_path / "copy") as copy:
            copy.remove("a.csv")
        assert original.sources()


def test_partitions_encoded_on_workers_equal_single_process_build(new_address, tmp_path, typed, monkeypatch):
    monkeypatch.setattr("connectionlens.model.tree.BATCH_NODE_COUNT", 500)
    monkeypatch.setattr("connectionlens.pipeline.field_values._MAX_VALUE_COUNT", 300)
    monkeypatch.setattr("connectionlens.pipeline.load_stage._SMALL_FILE_BYTES", 1000)
    rows = "".join(
        f"<row><company>Firm{n % 40} Ltd</company><note>entry {n}</note></row>\n" for n in range(30_000)
    )
    write_files(tmp_path, {"a.xml": f"<rows>{rows}</rows>"})
    dumps = []
    for jobs in (1, 2):
        with connectionlens.open(new_address()) as lens:
            assert lens.load(tmp_path, rules=typed, jobs=jobs).complete
            dumps.append(dump_graph(lens))
    assert dumps[0] == dumps[1]
    assert len(dumps[0]["field_values"]) > 30_000 + 2 * 40


def test_graph_is_independent_of_resolution_batch_size(new_address, tmp_path, typed, monkeypatch):
    write_files(
        tmp_path, {"a.csv": A, "b.csv": B, "c.csv": "person,company\nKofi Mensah,Zephyrine Holdings\n"}
    )
    dumps, events = [], []
    for node_count in (1000, 1):
        monkeypatch.setattr("connectionlens.pipeline.runner._BATCH_NODE_COUNT", node_count)
        with connectionlens.open(new_address()) as lens:
            lens.load(tmp_path, rules=typed, progress=events.append)
            dumps.append(dump_graph(lens))
    assert dumps[0] == dumps[1]
    assert [event.total for event in events if event.stage == "Linking names"] == [0, 3, 3, 3]


def test_text_of_small_replaced_file_is_unreachable_and_collected_by_remove(
    lens, tmp_path, typed, monkeypatch
):
    monkeypatch.setattr("connectionlens.storage.sources._MAX_GC_SCAN_NODES", 0)
    monkeypatch.setattr("connectionlens.storage.sources._GC_SCAN_RATIO", 0)
    for body in ("person\nIlse Vandeput\n", A):
        lens.load(write_files(tmp_path, {"a.csv": body}), rules=typed)
    assert not lens.search("Vandeput") and "Vandeput" in repr(lens._db.fetch_rows("TABLE entity_span"))
    lens.remove("a.csv", superseded=True)
    assert "Vandeput" not in repr(lens._db.fetch_rows("TABLE entity_span"))
