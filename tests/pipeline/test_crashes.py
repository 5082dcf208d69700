"""After any interruption, rerunning a load produces the same graph, and no server process remains."""

import os
import random
import shutil
import signal
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path

import pytest

import connectionlens
from connectionlens.storage.server import supervisor
from tests.helpers import TYPED_RULES, build_command, dump_graph, run_cli, write_files

#: The number of interrupted loads. Each is interrupted at another point of its duration.
RUN_COUNT = int(os.environ.get("CONNECTIONLENS_KILL_RUNS", "10"))


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """Return the arguments, duration and graph dump of a load that uses workers and streams a file."""
    directory = tmp_path_factory.mktemp("job")
    row_counts = {"small1": 700, "small2": 700, "small3": 700, "large": 2400}
    for name, row_count in row_counts.items():
        rows = "".join(f"Firm{n % 50} Ltd,{name} {n} {'x' * 960}\n" for n in range(row_count))
        write_files(directory, {f"in/{name}.csv": f"company,filler\n{rows}", "rules.toml": TYPED_RULES})
    arguments = ["load", directory / "in", "--rules", directory / "rules.toml", "--jobs", 2, "--db"]
    start_time = time.monotonic()
    assert run_cli(*arguments, directory / "graph").returncode == 0
    return arguments, time.monotonic() - start_time, dump_graph_at(directory / "graph")


def dump_graph_at(directory):
    with connectionlens.open(directory) as lens:
        return dump_graph(lens)


def kill_server(process, graph):
    with suppress(FileNotFoundError, IndexError, ProcessLookupError):
        # The pid file does not exist while `initdb` runs, so the load continues.
        os.kill(int((graph / "server/data/postmaster.pid").read_text().split()[0]), signal.SIGKILL)


def kill_workers(process, graph):
    # Threads and children may exit while they are listed.
    with suppress(OSError):
        for children in list(Path(f"/proc/{process.pid}/task").glob("*/children")):
            for child in children.read_text().split():
                if b"process_pool" in Path(f"/proc/{child}/cmdline").read_bytes():
                    os.kill(int(child), signal.SIGKILL)


INTERRUPTIONS = [
    lambda process, _: process.kill(),
    lambda process, _: process.send_signal(signal.SIGINT),
    kill_server,
    lambda process, _: process.kill(),
    kill_workers,
]


def wait_for_server_exit(graph):
    deadline = time.monotonic() + 60
    while (graph / "server").is_dir() and supervisor.is_lock_held(graph / "server", "running"):
        if time.monotonic() > deadline:
            return False
        time.sleep(0.05)
    return True


@pytest.mark.parametrize("seed", range(RUN_COUNT))
def test_interrupted_load_resumes_to_same_graph(job, tmp_path, seed):
    arguments, seconds, expected = job
    graph = tmp_path / "graph"
    process = subprocess.Popen(build_command(*arguments, graph), stderr=subprocess.DEVNULL)
    time.sleep(seconds * (seed + random.Random(seed).random()) / RUN_COUNT)
    INTERRUPTIONS[seed % len(INTERRUPTIONS)](process, graph)
    process.wait(300)
    assert wait_for_server_exit(graph)
    resumed = run_cli(*arguments, graph)
    assert resumed.returncode == 0, resumed.stderr
    assert not supervisor.is_lock_held(graph / "server", "running")
    assert dump_graph_at(graph) == expected
    shutil.rmtree(graph)


def test_load_reports_full_disk_and_resumes(job, tmp_path):
    arguments, _, expected = job
    mount = ["mount", "-t", "tmpfs", "-o", "size=42m", "tmpfs", tmp_path]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("a small disk cannot be mounted")
    try:
        full = run_cli(*arguments, tmp_path / "graph")
        assert full.returncode == 1
        assert "disk is full" in full.stderr and "Traceback" not in full.stderr
        assert wait_for_server_exit(tmp_path / "graph")
        subprocess.run(["mount", "-o", "remount,size=500m", tmp_path], check=True)
        assert run_cli(*arguments, tmp_path / "graph").returncode == 0
        assert dump_graph_at(tmp_path / "graph") == expected
    finally:
        subprocess.run(["umount", "--lazy", tmp_path], check=True)


def test_completed_extraction_survives_interruption(lens, sample_directory):
    def interrupt_resolution(event):
        if event.stage == "Linking names":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        lens.load(sample_directory, progress=interrupt_resolution)
    assert (lens.stats().pending, lens.stats().entities) == (0, 0)
    assert lens.load(sample_directory, models={"en": "./no-such-model"}).complete
    assert lens.stats().entities


def test_search_works_during_load_and_second_load_waits(lens, tmp_path, monkeypatch):
    # A large file reports progress before its transaction commits.
    monkeypatch.setattr("connectionlens.pipeline.load_stage._SMALL_FILE_BYTES", 0)
    first, second, third = (
        write_files(tmp_path / word, {"a.txt": word}) for word in ("alpha", "beta", "gamma")
    )
    lens.load(first, entities=False)
    waiting, hit_counts = threading.Event(), []

    def record_waiting(event):
        if event.is_waiting:
            waiting.set()

    second_load = threading.Thread(target=lambda: lens.load(third, entities=False, progress=record_waiting))

    def search_during_load(event):
        if event.done and not hit_counts:
            reader = threading.Thread(
                target=lambda: hit_counts.extend(len(lens.search(w)) for w in ("alpha", "beta"))
            )
            reader.start()
            reader.join()
            second_load.start()
            assert waiting.wait(60)

    lens.load(second, entities=False, progress=search_during_load)
    second_load.join()
    assert hit_counts == [1, 0]
    assert lens.stats().sources == 3
