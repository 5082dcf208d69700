"""`remove` reports success only once the text is erased, and resumes after an interruption."""

import uuid
from contextlib import closing

import psycopg2
import pytest

from connectionlens.model.errors import StorageError, UsageError
from connectionlens.pipeline import runner
from connectionlens.storage import maintenance
from tests.helpers import write_files

FILES = {"a.csv": "person\nAda Byron\n", "leak.csv": "person\nIlse Vandeput\n"}


def is_in_table_file(lens, text):
    lens._db.execute("CHECKPOINT")
    return text.encode() in bytes(
        lens._db.fetch_value("SELECT pg_read_binary_file(pg_relation_filepath('field_value_row'))")
    )


def test_purge_stays_pending_while_another_role_holds_snapshot(lens, tmp_path, typed, monkeypatch):
    lens.load(write_files(tmp_path, FILES), rules=typed)
    role = f"reader_{uuid.uuid4().hex}"
    lens._db.execute(f"CREATE ROLE {role} LOGIN")
    with closing(psycopg2.connect(lens.address, user=role)) as reader, monkeypatch.context() as patch:
        patch.setattr(runner, "_PURGE_TIMEOUT_SECONDS", 0.3)
        reader.set_session(isolation_level="REPEATABLE READ")
        reader.cursor().execute("SELECT 1")
        with pytest.raises(StorageError, match=r"purge .* is pending"):
            lens.remove("leak.csv")
        assert "purging" in lens.gaps()[0].text
        assert is_in_table_file(lens, "Vandeput")
    assert lens.remove("leak.csv") == [str(tmp_path / "leak.csv")]
    assert not is_in_table_file(lens, "Vandeput")
    assert not lens.gaps()


@pytest.mark.parametrize("step", ["collect_garbage", "purge_deleted_rows"])
def test_interrupted_remove_resumes_with_same_argument(lens, tmp_path, typed, monkeypatch, step):
    def interrupt(*_):
        raise KeyboardInterrupt

    lens.load(write_files(tmp_path, FILES), rules=typed)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(maintenance, step, interrupt)
        lens.remove("leak.csv")
    assert lens.gaps()
    assert lens.remove("leak.csv") == [str(tmp_path / "leak.csv")]
    assert [entity.name for entity in lens.entities()] == ["Ada Byron"]
    assert not is_in_table_file(lens, "Vandeput")
    with pytest.raises(UsageError, match="source"):
        lens.remove("leak.csv")
