"""Build benchmarks: one large file, many small files, and a cluster.

Usage: python -m benchmarks.build {hatvp,update,files,cluster} [ARTICLE_COUNT]
"""

import gzip
import operator
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.measure import DATA, print_table, run_command
from benchmarks.process_usage import Usage, measure_command
from benchmarks.pubmed_generator import UPDATE_FILE, format_article_set, read_articles, write_notices

PARSE_SCRIPT = """import gzip, sys, time
from lxml import etree
start_times = time.perf_counter(), time.process_time()
tree = etree.parse(gzip.open(sys.argv[1]))
print(time.perf_counter() - start_times[0], time.process_time() - start_times[1])"""
WITHOUT_MODEL = ("--model", "en=none")
USAGE_COLUMNS = ["Wall (s)", "Command and workers (CPU s)", "PostgreSQL (CPU s)", "Peak memory (MB)"]


def benchmark_file(directory: Path, file: Path, *options: str) -> None:
    parse_wall, parse_cpu = map(float, run_command(sys.executable, "-c", PARSE_SCRIPT, file).output.split())
    usage = measure_command(graph := directory / "graph", "load", file, *options)
    # The server has stopped, with a checkpoint.
    disk_megabytes, cache_megabytes = (
        sum(path.stat().st_size for path in root.rglob("*") if path.is_file()) / 1e6
        for root in (graph, graph / "server" / "cache")
    )
    figures = {
        "lxml wall (s)": parse_wall,
        "lxml (CPU s)": parse_cpu,
        **dict(zip(USAGE_COLUMNS, usage, strict=True)),
        "Disk (MB)": disk_megabytes,
        "Of which snapshot (MB)": cache_megabytes,
        "Wall / lxml": usage.wall_seconds / parse_wall,
        "CPU / lxml": usage.cpu_seconds / parse_cpu,
        "Disk / unpacked size": disk_megabytes * 1e6 / len(gzip.decompress(file.read_bytes())),
    }
    print_table(f"load {file.name} {' '.join(options)}", list(figures), [list(figures.values())])


def benchmark_hatvp(directory: Path) -> None:
    benchmark_file(directory, DATA / "hatvp" / "declarations.xml.gz", "--no-entities")


def benchmark_update(directory: Path, article_count: int | None = None) -> None:
    file = UPDATE_FILE
    if article_count:
        write_notices(article_count, directory / "slice", read_articles(article_count))
        (file,) = (directory / "slice").iterdir()
    benchmark_file(directory, file, *WITHOUT_MODEL)


def benchmark_files(directory: Path, article_count: int = 10_000) -> None:
    articles = read_articles(article_count)
    (directory / "many").mkdir()
    for index, article in enumerate(articles):
        (directory / "many" / f"{index}.xml").write_text(format_article_set([article]))
    (directory / "one").write_text(format_article_set(articles))
    usages = {
        name: measure_command(directory / f"{name}-graph", "load", directory / name, *WITHOUT_MODEL)
        for name in ("one", "many")
    }
    _print_comparison(f"{article_count:,} articles in one file and in one file each", usages)


def benchmark_cluster(directory: Path, article_count: int | None = None, file_count: int = 10) -> None:
    """Load real articles in `file_count` files with the default model, on two Dask workers that reach the server."""
    from distributed import Client, LocalCluster

    articles = read_articles(article_count)
    (directory / "input").mkdir()
    for index in range(file_count):
        content = format_article_set(articles[index::file_count]).encode()
        (directory / "input" / f"{index}.xml.gz").write_bytes(gzip.compress(content, 1))
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None, "memory_limit": 0}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:

        def get_cluster_seconds() -> tuple[float, float]:
            return sum(client.run(time.process_time).values()), time.process_time()

        start_seconds = get_cluster_seconds()
        arguments = ("load", directory / "input", "--cluster", cluster.scheduler_address)
        usage = measure_command(directory / "graph", *arguments, by_url=True)
        worker_seconds, scheduler_seconds = map(operator.sub, get_cluster_seconds(), start_seconds)
    parts = {
        "Workers": worker_seconds,
        "Command": usage.client_cpu_seconds,
        "Dask scheduler, with this benchmark": scheduler_seconds,
        "PostgreSQL": usage.server_cpu_seconds,
    }
    print_table(
        f"{len(articles):,} articles on two Dask workers: {usage.wall_seconds:.0f} s, {usage.peak_megabytes:.0f} MB",
        ["Process", "CPU s", "Fraction"],
        [[name, seconds, seconds / sum(parts.values())] for name, seconds in parts.items()],
    )


def _print_comparison(title: str, usages: dict[str, Usage]) -> None:
    baseline = next(iter(usages.values()))
    print_table(
        title,
        ["Input", *USAGE_COLUMNS, "CPU ratio"],
        [[name, *usage, usage.cpu_seconds / baseline.cpu_seconds] for name, usage in usages.items()],
    )


BENCHMARKS = {
    "hatvp": benchmark_hatvp,
    "update": benchmark_update,
    "files": benchmark_files,
    "cluster": benchmark_cluster,
}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temp_directory:
        BENCHMARKS[sys.argv[1]](Path(temp_directory), *map(int, sys.argv[2:]))
