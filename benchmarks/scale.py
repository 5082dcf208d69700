"""Scale benchmarks on generated PubMed notices: the load, `connect`, and small changes.

Usage: python -m benchmarks.scale {load,connect,changes} NOTICE_COUNT DIRECTORY

`load` adds the notices to a graph of the sample in DIRECTORY, and the other two use that graph.
"""

import gzip
import random
import re
import shutil
import sys
import time
from pathlib import Path

import numpy as np

import connectionlens
from benchmarks.measure import print_table
from benchmarks.process_usage import measure_command
from benchmarks.pubmed_generator import read_articles, reduce_to_notice, write_notices

SAMPLE_DIRECTORY = Path(__file__).resolve().parents[1] / "datasets" / "sample"
#: The model reads only the statements. Affiliations remain evidence about their authors.
NOTICE_RULES = '[[field]]\npath = ["ArticleTitle", "Affiliation"]\nholds = "skip"\n'
ROW_RULES = '[[field]]\npath = "company"\nholds = "organization"\n[[field]]\npath = "ceo"\nholds = "person"\n'
SAMPLE_NAMES = ("Margaret Holloway", "Victor Lindqvist")
QUERY_COUNTS = {2: 100, 3: 30}
_AUTHOR_PATTERN = re.compile(r"<LastName>([^<&]+)</LastName><ForeName>([^<&]+)</ForeName>")
_AFFILIATION_PATTERN = re.compile(r"<Affiliation>([^<&]+)</Affiliation>")


def benchmark_load(notice_count: int, directory: Path) -> None:
    notices, graph = directory / f"{notice_count}", directory / f"{notice_count}-graph"
    if not notices.exists():
        write_notices(notice_count, notices, list(map(reduce_to_notice, read_articles())))
    if not (sample_graph := directory / "sample-graph").exists():
        measure_command(sample_graph, "load", SAMPLE_DIRECTORY)
    shutil.copytree(sample_graph, graph)
    (rules_file := directory / "notices.toml").write_text(NOTICE_RULES)
    usage = measure_command(graph, "load", notices, "--rules", rules_file)
    disk_bytes = sum(path.stat().st_size for path in graph.rglob("*") if path.is_file())
    print_table(
        f"{notice_count:,} generated notices",
        ["Wall (s)", "Command and workers (CPU s)", "PostgreSQL (CPU s)", "Peak memory (MB)", "Disk (MB)"],
        [[*usage, disk_bytes / 1e6]],
    )


def benchmark_connect(notice_count: int, directory: Path) -> None:
    """Time the default `connect` between the names of random authorships, so that frequent names recur."""
    generator, rows = random.Random(1), []
    names = [
        f"{given_name} {family_name}"
        for file in sorted((directory / f"{notice_count}").iterdir())
        for family_name, given_name in generator.sample(_AUTHOR_PATTERN.findall(_read_text(file)), 200)
    ]
    with connectionlens.open(directory / f"{notice_count}-graph") as lens:
        lens.connect(*SAMPLE_NAMES)
        for name_count, query_count in QUERY_COUNTS.items():
            seconds, results = [], []
            for _ in range(query_count):
                start_times = np.array([time.perf_counter(), time.process_time()])
                results.append(lens.connect(*generator.sample(names, name_count)))
                seconds.append([time.perf_counter(), time.process_time()] - start_times)
            percentiles = np.percentile(seconds, [50, 95], axis=0).T.ravel().tolist()
            answered_count = sum(bool(result.answers or result.weak_count) for result in results)
            timeout_count = sum(result.timed_out for result in results)
            rows.append([name_count, query_count, *percentiles, answered_count, timeout_count])
    columns = ["Median wall (s)", "95% wall (s)", "Median CPU (s)", "95% CPU (s)", "Connected", "Timed out"]
    print_table("connect", ["Names", "Queries", *columns], rows)


def benchmark_changes(notice_count: int, directory: Path) -> None:
    """Time each change with the next `connect`, on the sample and on the sample with the notices."""
    (row_file := directory / "row.csv").write_text("company,ceo\nQuillon Freight Ltd,Ilse Vandeput\n")
    (rules_file := directory / "row.toml").write_text(ROW_RULES)
    text = _read_text(max((directory / f"{notice_count}").iterdir()))
    family_name, given_name = _AUTHOR_PATTERN.findall(text)[1000]
    affiliation = _AFFILIATION_PATTERN.findall(text)[1000]
    load = ["load", row_file, "--rules", rules_file]
    merge = ["review", "merge", "Corvane Mining Ltd", "Tessaly Shipping Ltd"]
    null, undo = ["review", "null"], ["review", "undo"]
    #: The command on the sample, and on the large graph.
    changes = {
        "load one row": (load, load),
        "merge": (merge, merge),
        "null, in the sample": ([*null, "HB-0065530"], [*null, "HB-0065530"]),
        "null, of an author": ([*null, SAMPLE_NAMES[0]], [*null, f"{given_name} {family_name}"]),
        "undo": (undo, undo),
        "null, of an affiliation in every file": ([*null, SAMPLE_NAMES[0]], [*null, affiliation]),
        "remove one row": (["remove", row_file], ["remove", row_file]),
    }
    sample_graph = shutil.copytree(directory / "sample-graph", directory / "changed-sample-graph")
    rows = []
    for name, commands in changes.items():
        small, large = (
            measure_command(graph, *command).cpu_seconds
            + measure_command(graph, "connect", *SAMPLE_NAMES).cpu_seconds
            for graph, command in zip(
                (sample_graph, directory / f"{notice_count}-graph"), commands, strict=True
            )
        )
        rows.append([name, small, large, large / small])
        print(rows[-1], file=sys.stderr)
    shutil.rmtree(sample_graph)
    print_table(
        "A change and the next connect", ["Change", "Sample (CPU s)", "Large graph (CPU s)", "Ratio"], rows
    )


def _read_text(file: Path) -> str:
    return gzip.decompress(file.read_bytes()).decode()


BENCHMARKS = {"load": benchmark_load, "connect": benchmark_connect, "changes": benchmark_changes}

if __name__ == "__main__":
    BENCHMARKS[sys.argv[1]](int(sys.argv[2]), Path(sys.argv[3]))
