"""Times every feature in the command line, the Python API and the web app.

    python -m benchmarks.end_to_end.run            on the sample, with a table of 1,000 rows
    python -m benchmarks.end_to_end.run --db DIR   on a copy of this graph, with a table of 10,000 rows

Each measurement is one first call, after a change to the graph has outdated its caches. A command also starts Python
and PostgreSQL. The time is the CPU time of all processes involved, the database server included. Linux only.
"""

import argparse
import ctypes
import os
import re
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import partial
from multiprocessing import get_context

import psutil

import connectionlens
from benchmarks.end_to_end import scenarios
from benchmarks.end_to_end.client import Client, start_server
from benchmarks.end_to_end.inputs import Inputs, prepare_inputs
from benchmarks.end_to_end.scenarios import Feature
from benchmarks.measure import open_graph_copy, print_table, run_lens

_PR_SET_CHILD_SUBREAPER = 36
#: Pairs of a feature name and its CPU seconds.
Measurements = Iterator[tuple[str, float]]


def get_descendant_cpu_seconds() -> float:
    """Return the CPU time of the other descendants of the parent process, both the running and the exited ones."""
    process = psutil.Process(os.getppid())
    seconds = sum(process.cpu_times()[2:4])
    for descendant in process.children(recursive=True):
        with suppress(psutil.Error):
            seconds += sum(descendant.cpu_times()[2 if descendant.pid == os.getpid() else 0 : 4])
    return seconds


def measure_cpu_seconds(function: Callable[[], object]) -> float:
    descendant_start, own_start = get_descendant_cpu_seconds(), time.process_time()
    function()
    return time.process_time() - own_start + get_descendant_cpu_seconds() - descendant_start


def measure_command_line(features: list[Feature]) -> Measurements:
    yield "start", measure_cpu_seconds(partial(run_lens, "--help"))
    for feature in features:
        if feature.command:
            yield feature.name, measure_cpu_seconds(partial(run_lens, *feature.command))


def measure_python_api(features: list[Feature]) -> Measurements:
    with connectionlens.open() as lens:
        yield "start", measure_cpu_seconds(lens.create)
        for feature in features:
            yield feature.name, measure_cpu_seconds(partial(feature.call, lens))


def measure_web_app(features: list[Feature]) -> Measurements:
    start_seconds = get_descendant_cpu_seconds()
    with start_server("connectionlens", "serve", "--port", 0) as link:
        (client := Client(link)).get("gaps")
        yield "start", get_descendant_cpu_seconds() - start_seconds
        for feature in features:
            if feature.request:
                yield feature.name, measure_cpu_seconds(partial(feature.request, client))


INTERFACES = {"Command": measure_command_line, "Python": measure_python_api, "Web app": measure_web_app}


def measure_interface(interface: str, inputs: Inputs, pattern: str) -> dict[str, float]:
    """Measure the features whose name matches `pattern`. It changes the state of the process, so use a new one."""
    os.chdir(tempfile.mkdtemp(dir=inputs.directory))
    *changes, removal = scenarios.build_change_features()
    features = [
        *changes,
        *scenarios.build_query_features(inputs),
        *scenarios.build_investigation_features(inputs),
        *scenarios.build_table_features(inputs),
        *scenarios.build_whole_graph_features(),
        removal,
    ]
    return dict(INTERFACES[interface]([feature for feature in features if re.match(pattern, feature.name)]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--db", help="a graph directory, whose server must be stopped")
    parser.add_argument("--interface", action="append", choices=INTERFACES, help="default: all")
    parser.add_argument(
        "--features", help="a regular expression. Default with --db: all but export, backup and restore"
    )
    options = parser.parse_args()
    if sys.dont_write_bytecode:
        print("PYTHONDONTWRITEBYTECODE is set: the times may include compiling each import.", file=sys.stderr)
    pattern = options.features or ("(?!export|backup|restore)" if options.db else "")
    # The embedded server detaches from the process that starts it, and can outlive it. This keeps it a descendant.
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1)
    with open_graph_copy(options.db) as (lens, directory):
        inputs = prepare_inputs(lens, directory, row_count=10_000 if options.db else 1000)
        title = f"{lens.stats().nodes:,} nodes; CPU seconds"
        # These build caches that later changes only patch.
        lens.screen([inputs.person])
        lens.show(inputs.person, limit=1)
        lens.search("grants~", limit=1)
        os.environ["CONNECTIONLENS_DB"] = lens.address
        lens.close()
        columns = {interface: {} for interface in options.interface or INTERFACES}
        for interface in reversed(columns):
            # A removal rewrites tables, so with a large graph only the interface that runs last does one.
            prefix = "(?!remove)" if options.db and interface != next(iter(columns)) else ""
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                columns[interface] = pool.submit(
                    measure_interface, interface, inputs, prefix + pattern
                ).result()
    names = dict.fromkeys(
        name for column in sorted(columns.values(), key=len, reverse=True) for name in column
    )
    rows = (
        [name, *(f"{column[name]:.2f}" if name in column else "" for column in columns.values())]
        for name in names
    )
    print_table(title, ["Feature", *columns], rows)


if __name__ == "__main__":
    main()
