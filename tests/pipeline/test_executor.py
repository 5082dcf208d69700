import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from connectionlens.model.errors import LensError
from connectionlens.parallel import resource_limits
from connectionlens.parallel.executor import WorkerPool
from tests.helpers import build_command, write_files


def die_while_sending_result(_):
    def kill_during_send():
        while sys._current_frames()[threading.main_thread().ident].f_code.co_name != "_send":
            time.sleep(0.001)
        os.kill(os.getpid(), signal.SIGKILL)

    threading.Thread(target=kill_during_send, daemon=True).start()
    return bytes(200_000_000)


@pytest.mark.parametrize("function", [os._exit, die_while_sending_result])
def test_map_reports_dead_local_worker(function):
    with WorkerPool(jobs=2) as pool, pytest.raises(LensError, match="worker died"):
        list(pool.map(function, [1], large=True))


def test_map_keeps_order_and_propagates_worker_exception():
    with WorkerPool(jobs=2) as pool:
        assert list(pool.map(int, map(str, range(20)), large=True)) == list(range(20))
        with pytest.raises(ValueError, match="invalid literal"):
            list(pool.map(int, ["x"], large=True))


@pytest.mark.parametrize(
    ("host_gigabytes", "cgroup_files", "expected_jobs"),
    [
        (1, {}, 1),
        (8, {}, 3),
        (256, {"memory.max": "max", "cpu.max": "max 100000"}, 16),
        (256, {"memory.max": str(6 << 30)}, 2),
        (256, {"memory/memory.limit_in_bytes": str(8 << 30)}, 3),
        (256, {"cpu.max": "350000 100000"}, 4),
        (256, {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 16),
    ],
)
def test_default_job_count_follows_host_and_container_limits(
    monkeypatch, tmp_path, host_gigabytes, cgroup_files, expected_jobs
):
    monkeypatch.setattr(resource_limits, "_CGROUP_DIRECTORY", write_files(tmp_path, cgroup_files))
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(16), raising=False)
    monkeypatch.setattr("os.sysconf", {"SC_PHYS_PAGES": host_gigabytes, "SC_PAGE_SIZE": 2**30}.get)
    assert WorkerPool().jobs == expected_jobs


@pytest.mark.parametrize("command", [[Path(sys.executable).with_name("connectionlens")], build_command()])
def test_load_imports_nothing_from_working_directory(new_address, sample_directory, tmp_path, command):
    modules = ["random", "tempfile", "json", "typer", "numpy", "psycopg2", "pypdfium2", "multiprocessing"]
    files = {f"{name}.py": f"open({str(tmp_path / 'imported')!r}, 'w')  # {name}\n" for name in modules}
    files |= {f"{index}.csv": "id,note\n" + f"{index},{'word ' * 200}\n" * 800 for index in range(4)}
    files["audit.pdf"] = (sample_directory / "audit.pdf").read_bytes()
    arguments = ["load", ".", "--no-entities", "--jobs", "2", "--db", new_address()]
    directory = write_files(tmp_path / "documents", files)
    result = subprocess.run([*command, *arguments], cwd=directory, capture_output=True, text=True)
    assert f"{len(files)} loaded" in result.stderr
    assert not (tmp_path / "imported").exists()
