"""Shared benchmark code: the corpus path, timers, graph copies and Markdown table output."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

if TYPE_CHECKING:
    from connectionlens import Lens

T = TypeVar("T")

DATA = Path(os.environ.get("CONNECTIONLENS_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))
_SAMPLE_DIRECTORY = Path(__file__).resolve().parents[1] / "datasets" / "sample"


class CommandResult(NamedTuple):
    seconds: float
    #: The peak resident memory of the command or of the largest child process that it waited for.
    megabytes: float
    output: str


def time_call(function: Callable[[], T]) -> tuple[float, T]:
    start = time.perf_counter()
    result = function()
    return time.perf_counter() - start, result


def run_command(*command: object) -> CommandResult:
    """Run and time `command`. Exit status 3 (partial success) counts as success."""
    with tempfile.TemporaryFile("w+") as stdout_file, tempfile.TemporaryFile("w+") as stderr_file:
        start = time.perf_counter()
        process = subprocess.Popen(
            [str(argument) for argument in command], stdout=stdout_file, stderr=stderr_file
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        stdout_file.seek(0)
        stderr_file.seek(0)
        if process.returncode not in (0, 3):
            raise SystemExit(f"{command} failed:\n{stderr_file.read()}")
        return CommandResult(seconds, usage.ru_maxrss / 1024, stdout_file.read())


def run_lens(*arguments: object) -> CommandResult:
    """Run and time the `connectionlens` command with `arguments`."""
    return run_command(sys.executable, "-m", "connectionlens", *arguments)


@contextmanager
def open_graph_copy(graph: str | None) -> Iterator[tuple["Lens", Path]]:
    """Yield a disposable copy of the stopped `graph`, or else a graph of the sample, and a temporary directory."""
    import connectionlens

    with tempfile.TemporaryDirectory() as directory, connectionlens.open(Path(directory, "graph")) as lens:
        shutil.copytree(graph, lens.address) if graph else lens.load(_SAMPLE_DIRECTORY)
        yield lens, Path(directory)


def print_table(title: str, column_names: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n### {title}\n\n| {' | '.join(column_names)} |\n|{' --- |' * len(column_names)}")
    for row in rows:
        cells = (f"{c:.{3 if c < 1 else 2 if c < 100 else 0}f}" if isinstance(c, float) else c for c in row)
        print(f"| {' | '.join(map(str, cells))} |", flush=True)
