import os
import shutil
import stat
from types import SimpleNamespace

import pytest

import connectionlens
from connectionlens.model.errors import LensError, StorageError, UsageError
from connectionlens.storage import binaries
from connectionlens.storage.server import supervisor
from tests.helpers import write_files


def test_server_runs_while_in_use_and_keeps_permissions(tmp_path):
    private_directory = tmp_path / ("closed " + "é" * 60)
    private_directory.mkdir(mode=0o700)
    graph = private_directory / "graph"
    with connectionlens.open(graph) as first:
        first.create()
        assert first._db.fetch_value("SHOW listen_addresses") == ""
        assert first._db.fetch_value("SHOW fsync") == "on"
        with connectionlens.open(graph) as second:
            assert second.sources() == []
        assert first.sources() == []
    assert not supervisor.is_lock_held(graph / "server", "running")
    assert stat.S_IMODE(private_directory.stat().st_mode) == stat.S_IMODE(graph.stat().st_mode) == 0o700


@pytest.mark.skipif(os.geteuid() != 0 or not shutil.which("setpriv"), reason="only root needs it")
def test_root_runs_server_without_user_namespace(tmp_path, monkeypatch):
    monkeypatch.setattr(binaries, "_has_user_namespaces", lambda: False)
    with connectionlens.open(tmp_path / "graph") as lens:
        lens.create()
        assert lens.stats().nodes == 0


def test_default_graph_from_another_path_opens_only_once_named(tmp_path, monkeypatch):
    monkeypatch.delenv("CONNECTIONLENS_DB", raising=False)
    with connectionlens.open(tmp_path / "elsewhere") as lens:
        lens.create()
    (tmp_path / "elsewhere").rename(tmp_path / "lens-data")
    monkeypatch.chdir(tmp_path)
    with connectionlens.open() as lens, pytest.raises(StorageError, match="--db lens-data"):
        lens.sources()
    for address in ("lens-data", None):
        with connectionlens.open(address) as lens:
            assert lens.sources() == []


def test_missing_graph_directory_is_an_error(tmp_path):
    with pytest.raises(StorageError, match="no graph"):
        connectionlens.open(tmp_path / "typo").sources()
    assert not (tmp_path / "typo").exists()


def test_missing_server_version_error_suggests_backup(tmp_path):
    (tmp_path / "server/data").mkdir(parents=True)
    (tmp_path / "server/data/PG_VERSION").write_text("99\n")
    with pytest.raises(StorageError, match=r"PostgreSQL 99.*backup"):
        connectionlens.open(tmp_path).sources()


@pytest.mark.parametrize(("query", "error"), [("host={}", StorageError), ("no_such_option=1", UsageError)])
def test_url_error_omits_password(tmp_path, query, error):
    with pytest.raises(LensError) as raised:
        connectionlens.open(f"postgresql://me:hunter2@/x?{query.format(tmp_path)}").sources()
    assert raised.type is error and "hunter2" not in str(raised.value)


def test_external_server_gets_one_schema(lens):
    schemas = lens._db.fetch_column(
        "SELECT DISTINCT schemaname FROM pg_tables WHERE schemaname !~ '^(pg_|information)'"
    )
    assert schemas == ["connectionlens"]


def test_graph_copied_without_empty_directories_opens(tmp_path):
    with connectionlens.open(tmp_path / "graph") as lens:
        lens.load(write_files(tmp_path / "in", {"a.txt": "Kept."}), entities=False)
    for file in (tmp_path / "graph").rglob("*"):
        if file.is_file():
            copy = tmp_path / "copy" / file.relative_to(tmp_path / "graph")
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
    with connectionlens.open(tmp_path / "copy") as lens:
        assert len(lens.search("Kept")) == 1


def test_load_outlasts_server_statement_timeout(lens, tmp_path):
    database_name = lens._db.fetch_value("SELECT current_database()")
    lens._db.execute(f"ALTER DATABASE {database_name} SET statement_timeout = '200ms'")
    lens.close()
    assert lens._db.fetch_value("SELECT 1 FROM pg_sleep(0.3)") == 1
    assert lens.load(write_files(tmp_path, {"a.txt": "Kept."}), entities=False).loaded


def test_connection_lost_on_full_disk_names_the_disk(tmp_path, monkeypatch):
    with connectionlens.open(tmp_path / "graph") as lens:
        lens.create()
        monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
        with pytest.raises(StorageError, match="disk is full"):
            lens._db.execute("SELECT pg_terminate_backend(pg_backend_pid())")
