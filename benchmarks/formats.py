"""Parsing speed, peak memory and completeness for each format.

    python -m benchmarks.formats [--full] [--suffix SUFFIX]... [PART...]

The parts are `reading` and `peers`; `--full` adds `small`, `loading`, `triples` and `values`. Samples in doc and
ppt need LibreOffice.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import psutil

import connectionlens
from benchmarks.formats_samples import SAMPLES, generate_records
from benchmarks.measure import DATA, print_table
from benchmarks.process_usage import Usage, measure_command
from connectionlens import loaders
from connectionlens.model.tree import Tree

# A new process, so that its peak memory is independent of this one's. The first parse loads the modules.
_MEASUREMENT_SCRIPT = """
import sys
from pathlib import Path
from benchmarks.formats import time_parsing
time_parsing(Path(sys.argv[1]))
seconds = min(time_parsing(Path(sys.argv[2])) for _ in range(3))
print([seconds, int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024])
"""
_BASELINES = {
    "hatvp/declarations.xml.gz": ("xml", "ElementTree"),
    "parliament/deputes.json.gz": ("json", "json"),
    "hatvp/liste.csv.gz": ("csv", "csv"),
    "rdf/academics.ttl.gz": ("turtle", "rdflib"),
    "rdf/academics.rdf.gz": ("rdfxml", "rdflib"),
    "html/wikipedia.html": ("html", "html.parser"),
    "pdf/PMC4493819.pdf": ("pdf", "pdfminer.six"),
    "pdf/PMC5525267.pdf": ("pdf", "pdfminer.six"),
    "office/medrxiv_267043_file02.xlsx": ("spreadsheet", "openpyxl"),
    "office/medrxiv_266847_file02.docx": ("docx", "python-docx"),
    "eml/inbox_10.eml": ("eml", "email"),
}
#: No library writes these formats, so their samples are directories of copies of a real file.
_COPIED_SAMPLES = {
    "pst": "documents/pst/testPST_variousBodyTypes.pst",
    "accdb": "documents/mdb/ASampleDatabase.accdb",
}
_COPY_COUNT = 5
_SCALING_COLUMNS = ["Format", "Records at 1x", "s at 1x", "s at 10x", "Ratio", "MB at 1x", "MB at 10x"]
_VALUE_CORPORA = (
    *("cleaning", "coi", "complete_tables", "eml", "html", "jats", "medline", "null_tables"),
    *("office", "parliament", "pdf", "pubmed", "rdf"),
)


def measure_cpu_seconds(function: Callable[[], object]) -> float:
    """Return the CPU time of `function`, with that of the subprocesses that it uses."""

    def get_child_seconds() -> float:
        children = psutil.Process().children(recursive=True)
        return sum(os.times()[2:4]) + sum(sum(child.cpu_times()[:4]) for child in children)

    # Listing the children takes milliseconds, so it stays outside the timed interval.
    child_start = get_child_seconds()
    start = time.process_time()
    function()
    seconds = time.process_time() - start
    return seconds + get_child_seconds() - child_start


def time_parsing(path: Path) -> float:
    """Return the CPU seconds to parse the files at `path`, archive members included, into trees."""

    def parse_files() -> None:
        with tempfile.TemporaryDirectory() as directory:
            for input_file in loaders.discover_files([path], Path(directory)):
                loaders.parse_file(input_file, Tree(lambda tree, batch: None))

    return measure_cpu_seconds(parse_files)


def create_sample(directory: Path, suffix: str, count: int, start: int = 0) -> Path:
    path = directory / f"{start}-{count}.{suffix}"
    if path.exists():
        return path
    directory.mkdir(exist_ok=True)
    if suffix in _COPIED_SAMPLES:
        path.mkdir()
        for index in range(count):
            shutil.copy(DATA / _COPIED_SAMPLES[suffix], path / f"{index}.{suffix}")
    else:
        SAMPLES[suffix].write(path, generate_records(count, start))
    return path


class SamplePair(NamedTuple):
    suffix: str
    record_count: int
    #: Samples of `record_count` records, and of ten times as many.
    small: Path
    large: Path


def iter_sample_pairs(directory: Path, suffixes: list[str]) -> Iterator[SamplePair]:
    for suffix in suffixes:
        count = _COPY_COUNT if suffix in _COPIED_SAMPLES else SAMPLES[suffix].record_count
        yield SamplePair(
            suffix, count, *(create_sample(directory, suffix, count * factor) for factor in (1, 10))
        )


def measure_scaling(pair: SamplePair, measure: Callable[[Path], Sequence[float]]) -> list[object]:
    """Return a row of `_SCALING_COLUMNS`. `measure` returns the seconds and peak megabytes for a sample."""
    (seconds, megabytes), (large_seconds, large_megabytes) = measure(pair.small), measure(pair.large)
    return [
        *pair[:2],
        seconds,
        large_seconds,
        large_seconds / seconds,
        round(megabytes),
        round(large_megabytes),
    ]


def benchmark_reading(directory: Path, suffixes: list[str]) -> None:
    from benchmarks.formats_libraries import LIBRARIES

    def measure(path: Path) -> list[float]:
        command = [
            sys.executable,
            "-c",
            _MEASUREMENT_SCRIPT,
            create_sample(directory, path.suffix[1:], 2),
            path,
        ]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)

    def build_row(pair: SamplePair) -> list[object]:
        row, suffix, large = measure_scaling(pair, measure), pair.suffix, pair.large
        if suffix not in LIBRARIES:
            return [*row, "", ""]
        name, read = LIBRARIES[suffix]
        return [
            *row,
            name,
            measure_cpu_seconds(lambda: list(map(read, large.iterdir() if large.is_dir() else [large]))),
        ]

    columns = [*_SCALING_COLUMNS, "Library", "Its s at 10x"]
    print_table("Parsing alone", columns, map(build_row, iter_sample_pairs(directory, suffixes)))


def measure_load(graph: Path, path: Path) -> Usage:
    return measure_command(graph, "load", "--no-entities", path)


def benchmark_loading(directory: Path, suffixes: list[str]) -> None:
    def measure(path: Path) -> tuple[float, float]:
        with tempfile.TemporaryDirectory(dir=directory) as graph:
            usage = measure_load(Path(graph), path)
        return usage.cpu_seconds, usage.peak_megabytes

    pairs = iter_sample_pairs(directory, [suffix for suffix in suffixes if suffix in SAMPLES])
    print_table(
        "The whole of `load --no-entities`",
        _SCALING_COLUMNS,
        (measure_scaling(pair, measure) for pair in pairs),
    )


def benchmark_baselines(directory: Path, _suffixes: list[str]) -> None:
    from benchmarks.formats_readers import READERS, read_decompressed

    def build_row(name: str, format_name: str, baseline: str) -> tuple[object, ...]:
        path, run_count = DATA / name, 1 if name.startswith(("hatvp/d", "pdf")) else 3
        seconds = min(time_parsing(path) for _ in range(run_count))
        baseline_seconds = min(
            measure_cpu_seconds(lambda: list(READERS[format_name](read_decompressed(path))))
            for _ in range(run_count)
        )
        return f"`{name}`", 1000 * seconds, baseline, 1000 * baseline_seconds, baseline_seconds / seconds

    time_parsing(create_sample(directory, "pdf", 1))  # Starts the PDF worker.
    rows = (build_row(name, *baseline) for name, baseline in _BASELINES.items())
    print_table(
        "Against a library that lists the values",
        ["File", "ms", "Baseline", "Its ms", "Its time / ours"],
        rows,
    )


def benchmark_small_files(directory: Path, _suffixes: list[str]) -> None:
    file_count, record_count = 10_000, 20
    many_files = directory / "many"
    for index in range(file_count):
        create_sample(many_files, "xml", record_count, index * record_count)
    paths = create_sample(directory, "xml", file_count * record_count), many_files
    seconds = [measure_load(directory / f"graph-{path.name}", path).cpu_seconds for path in paths]
    columns = ["Records a file", "s in one file", "s in 10,000", "Ratio"]
    print_table("10,000 small XML files", columns, [(record_count, *seconds, seconds[1] / seconds[0])])


def benchmark_triples(directory: Path, _suffixes: list[str]) -> None:
    def build_row(index: int) -> tuple[int, float]:
        path = create_sample(directory, "nt", 40_000, index * 40_000)
        return index + 1, measure_load(directory / "graph-triples", path).cpu_seconds

    print_table("Ten files of 200,000 triples in turn", ["File", "s"], map(build_row, range(10)))


def benchmark_values(directory: Path, _suffixes: list[str]) -> None:
    from benchmarks.formats_readers import READERS, find_missing_values

    totals: defaultdict[str, list[int]] = defaultdict(lambda: [0, 0, 0, 0])
    warnings.simplefilter("ignore", connectionlens.IncompleteGraphWarning)
    with connectionlens.open(directory / "graph-values") as graph:
        graph.load([DATA / name for name in _VALUE_CORPORA], entities=False)
        for source in graph.sources():
            if source.format not in READERS:
                continue
            texts = [node.text for node in graph.nodes(source.source) if node.text]
            value_count, missing_values = find_missing_values(Path(source.source), source.format, texts)
            if missing_values or source.problem:
                print(source.source, source.problem, missing_values[:8], file=sys.stderr)
            counts = 1, source.status != "loaded", value_count, len(missing_values)
            totals[source.format] = [
                total + count for total, count in zip(totals[source.format], counts, strict=True)
            ]
    columns = ["Format", "Files", "Failed or partial", "Distinct values", "Not found"]
    print_table(
        "Every value of the corpora", columns, ([name, *counts] for name, counts in sorted(totals.items()))
    )


_PARTS = {
    "loading": benchmark_loading,
    "reading": benchmark_reading,
    "peers": benchmark_baselines,
    "small": benchmark_small_files,
    "triples": benchmark_triples,
    "values": benchmark_values,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true")
    parser.add_argument("--suffix", action="append", choices=[*SAMPLES, *_COPIED_SAMPLES])
    parser.add_argument("parts", nargs="*")
    options = parser.parse_args()
    selected = options.parts or (_PARTS if options.full else ("reading", "peers"))
    with tempfile.TemporaryDirectory() as directory:
        for name in selected:
            _PARTS[name](Path(directory), options.suffix or [*SAMPLES, *_COPIED_SAMPLES])


if __name__ == "__main__":
    main()
