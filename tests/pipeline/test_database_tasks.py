"""Tasks write once, even if they run twice, and the rows of an unfinished load are never visible."""

import pytest

import connectionlens
from connectionlens.model.errors import IncompleteGraphWarning, InputError, StorageError
from connectionlens.parallel.executor import WorkerPool
from connectionlens.pipeline import database_tasks, parse_workers
from connectionlens.pipeline.database_tasks import DatabaseTask, TaskRunner, get_item
from connectionlens.storage import pending_writes
from tests.helpers import dump_graph, write_files


def write_number(number, write):
    write(number)
    return number


def insert_number(db, number):
    db.execute("INSERT INTO purge_probe VALUES (%s)", [number])


TASK = DatabaseTask(get_item, write_number, insert_number)


class DeferredWorkers(WorkerPool):
    """Runs each task twice in this process, when its result is requested."""

    def submit(self, function, item, large):
        return lambda: [function(item), function(item)][1]


@pytest.fixture
def db(lens):
    lens.create()
    return lens._db


@pytest.mark.parametrize("can_connect", [True, False])
def test_task_that_runs_twice_writes_once(db, can_connect):
    runner = TaskRunner(db, DeferredWorkers(jobs=2))
    runner.workers_can_connect = can_connect
    assert list(runner.map(TASK, range(7), large=True)) == list(range(7))
    assert sorted(db.fetch_column("TABLE purge_probe")) == list(range(7))


def test_cancelled_task_writes_nothing(db):
    get_result = TaskRunner(db, DeferredWorkers(jobs=2)).submit(TASK, 1, large=True)
    pending_writes.cancel_pending_writes(db)
    get_result()
    assert not db.fetch_column("TABLE purge_probe")


def test_worker_that_reaches_another_graph_writes_nothing_and_is_reported(db, new_address, monkeypatch):
    with connectionlens.open(new_address()) as other:
        other.create()
        permit = database_tasks._WritePermit(other._db.url, pending_writes.add_pending_write(db))
        assert not database_tasks._can_connect(permit)
        monkeypatch.setattr(TaskRunner, "_create_permit", lambda _: permit)
        with pytest.raises(StorageError, match="different database"):
            TaskRunner(db, DeferredWorkers(jobs=2)).submit(TASK, 1, large=True)()
        assert not other._db.fetch_column("TABLE purge_probe")


def test_file_fails_if_retried_task_parses_more_than_first_run_wrote(lens, tmp_path, monkeypatch):
    write_files(tmp_path, {"a.txt": "Kept.", "b.txt": "Retried."})
    parse_document, errors = parse_workers.parse_document, [InputError("timed out")]

    def fail_once(input_file, *arguments):
        if input_file.name.endswith("b.txt") and errors:
            raise errors.pop()
        return parse_document(input_file, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(parse_workers, "parse_document", fail_once)
        patch.setattr(WorkerPool, "is_parallel", lambda *_: True)
        patch.setattr(WorkerPool, "submit", DeferredWorkers.submit)
        report = lens.load(tmp_path, entities=False)
    assert (report.loaded, list(report.failed)) == ([str(tmp_path / "a.txt")], [str(tmp_path / "b.txt")])
    assert lens.load(tmp_path, entities=False).loaded == [str(tmp_path / "b.txt")]


def interrupt_after_partition(event):
    if event.done:
        raise KeyboardInterrupt


def test_load_resumes_from_backup_of_unfinished_load(lens, new_address, tmp_path, typed, monkeypatch):
    monkeypatch.setattr("connectionlens.pipeline.load_stage._SMALL_FILE_BYTES", 0)
    directory = write_files(tmp_path / "in", {"a.csv": "person\nIlse Vandeput\n"})
    with pytest.raises(KeyboardInterrupt):
        lens.load(directory, rules=typed, progress=interrupt_after_partition)
    lens.backup(tmp_path / "backup")
    with connectionlens.open(new_address()) as restored:
        restored.restore(tmp_path / "backup")
        assert restored.load(directory, rules=typed).complete
        assert len(restored.search("Vandeput")) == 1


def test_rows_of_interrupted_load_are_hidden_and_then_deleted(lens, tmp_path, typed, monkeypatch):
    monkeypatch.setattr("connectionlens.pipeline.load_stage._SMALL_FILE_BYTES", 0)
    write_files(tmp_path, {"a.csv": "person\nAda Byron\n", "b.csv": "person,note\nIlse Vandeput,N/A\n"})
    lens.load(tmp_path / "a.csv", rules=typed)
    expected = dump_graph(lens)

    with pytest.raises(KeyboardInterrupt):
        lens.load(tmp_path / "b.csv", rules=typed, progress=interrupt_after_partition)
    assert "Ilse Vandeput" in lens._db.fetch_column("SELECT body FROM field_value_row")
    with pytest.warns(IncompleteGraphWarning):
        assert not lens.search("Vandeput") and not lens.nulls()
    assert dump_graph(lens)["nodes"] == expected["nodes"]
    assert not lens._db.fetch_column("SELECT id FROM nodes WHERE label = 'Ilse Vandeput'")

    lens.remove("b.csv")
    assert dump_graph(lens) == expected
    assert "Ilse Vandeput" not in lens._db.fetch_column("SELECT body FROM field_value_row")
