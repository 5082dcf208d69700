"""NER accuracy against spaCy, and whole builds against Flair and an earlier version.

    python -m benchmarks.extraction accuracy [--spacy-directory DIRECTORY]
    python -m benchmarks.extraction speed [--previous EXECUTABLE]
    python -m benchmarks.extraction throughput

Builds are whole `load` commands with a warm model cache and an empty graph. On a busy machine, pin the
benchmark to one core with `taskset` and compare CPU seconds. `speed` runs `statements`,
`pubmed` and `hatvp`, which can also be named alone.
"""

import argparse
import gzip
import re
import resource
import sys
import tempfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from lxml import etree

from benchmarks import extraction_corpora as corpora
from benchmarks.measure import DATA, print_table, run_command, time_call
from connectionlens.extraction.backends import COMPACT_MODEL, has_gpu, load_tagger
from connectionlens.extraction.segmentation import split_segments
from training.tagger.splits import BENCHMARK_ARTICLE_COUNT, is_in_training_half, read_statements

_CURRENT = (sys.executable, "-m", "connectionlens")
_FLAIR_OPTIONS = ("--engine", "flair", "--filter", "off", "--model", "en=dslim/bert-base-NER")
_FLAIR_SAMPLE_INTERVAL = 5
_COMPARED_LANGUAGES = ("de", "nl", "it", "pt", "ru", "sv", "pl", "zh")
_COLUMNS = (
    "Build",
    "Seconds",
    "CPU seconds",
    "Peak MB",
    "Baseline",
    "Its seconds",
    "Its CPU seconds",
    "CPU ratio",
)


class BuildTime(NamedTuple):
    seconds: float
    #: Of the command and its worker processes, without the database server.
    cpu_seconds: float
    megabytes: float = 0.0


def time_build(command: tuple[object, ...], *arguments: object) -> BuildTime:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        result = run_command(*command, "load", *arguments, "--db", Path(directory, "graph"))
        return BuildTime(
            result.seconds, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, result.megabytes
        )


def format_row(
    name: str, build: BuildTime, baseline_name: str, baseline: BuildTime | None
) -> tuple[object, ...]:
    comparison = (
        (baseline_name, *baseline[:2], baseline.cpu_seconds / build.cpu_seconds) if baseline else ("",) * 4
    )
    return name, *build, *comparison


def measure_statements(directory: Path, _: tuple[str, ...]) -> list[tuple[object, ...]]:
    """Time Flair on a fifth of the held-out statements, and scale all but its start-up by characters."""
    statements = read_statements(DATA)
    held_out = [text for text in statements if not is_in_training_half(text)]
    sample = held_out[::_FLAIR_SAMPLE_INTERVAL]
    held_out_file, sample_file, start_up_file = (
        corpora.write_xml_records(texts, "CoiStatement", directory / f"statements{len(texts)}.xml")
        for texts in (held_out, sample, ["Ann Lee works for Norvex."])
    )
    for options in ((), _FLAIR_OPTIONS, _FLAIR_OPTIONS):
        start_up = time_build(_CURRENT, start_up_file, *options)
    sampled = time_build(_CURRENT, sample_file, *_FLAIR_OPTIONS)
    rows = []
    for name, file, texts in (
        ("Held-out statements", held_out_file, held_out),
        ("All statements", DATA / "coi" / "statements.xml.gz", statements),
    ):
        scale = sum(map(len, texts)) / sum(map(len, sample))
        baseline = BuildTime(
            *(fixed + (total - fixed) * scale for fixed, total in zip(start_up, sampled, strict=True))
        )
        rows.append(format_row(name, time_build(_CURRENT, file), "Flair with BERT-base", baseline))
        if file == held_out_file:
            build = time_build(_CURRENT, file, "--model", f"en={COMPACT_MODEL}")
            rows.append(format_row(f"{name}, `en={COMPACT_MODEL}`", build, "Flair with BERT-base", baseline))
    return rows


def measure_pubmed(directory: Path, previous: tuple[str, ...]) -> list[tuple[object, ...]]:
    file = directory / "articles.xml"
    with gzip.open(next((DATA / "pubmed_update").glob("*.xml.gz"))) as source, file.open("wb") as output:
        output.write(b"<PubmedArticleSet>")
        for _, article in islice(etree.iterparse(source, tag="PubmedArticle"), BENCHMARK_ARTICLE_COUNT):
            output.write(etree.tostring(article))
            article.clear()
        output.write(b"</PubmedArticleSet>")
    if previous:
        time_build(
            previous, corpora.write_xml_records(["Ann Lee works for Norvex."], "text", directory / "warm.xml")
        )
    baseline = time_build(previous, file) if previous else None
    return [
        format_row(f"{BENCHMARK_ARTICLE_COUNT:,} articles", time_build(_CURRENT, file), "previous", baseline)
    ]


def measure_hatvp(_: Path, previous: tuple[str, ...]) -> list[tuple[object, ...]]:
    file = DATA / "hatvp" / "declarations.xml.gz"
    baseline = time_build(previous, file, "--model", "fr=spacy:fr_core_news_md") if previous else None
    return [format_row("HATVP", time_build(_CURRENT, file), "previous, with spaCy", baseline)]


def measure_throughput() -> None:
    """Time the tagger alone on the distinct segments of the held-out statements, on one core or a GPU."""
    held_out = (text for text in read_statements(DATA) if not is_in_training_half(text))
    segments = list(dict.fromkeys(segment for text in held_out for _, segment in split_segments(text)))
    tagger = load_tagger(COMPACT_MODEL, compiled=True, thread_count=1)
    seconds = min(time_call(lambda: tagger.tag_segments(segments))[0] for _ in range(2))
    row = ("GPU" if has_gpu() else "One core", round(sum(map(len, segments)) / seconds))
    print_table("Tagger throughput", ("Device", "Characters per second"), [row])


def measure_accuracy(spacy_directory: Path | None) -> Iterator[tuple[object, ...]]:
    wikigold = corpora.read_wikigold(DATA)
    named_corpora = [
        ("en", "WikiGold", wikigold),
        ("en", "WikiGold, upper-cased", corpora.convert_to_upper_case(wikigold)),
        ("fr", "FENEC", corpora.read_fenec(DATA)),
        ("es", "WikiNER, held out", corpora.read_spanish_corpus(DATA)),
    ]
    for file in sorted((DATA / "ner" / "dev").iterdir()):
        name = file.name.removesuffix(".conll.gz")
        named_corpora.append((re.findall(r"-(\w\w)\b", name)[0], name, corpora.read_conll_corpus(file)))
    rows = []
    for language, name, corpus in named_corpora:
        scores = [corpora.compute_f1(corpus, corpora.predict_through_load(corpus))]
        for config in (
            list(spacy_directory.rglob(f"{language}_core_*/config.cfg"))[:1] if spacy_directory else ()
        ):
            models = {language: f"spacy:{config.parent.absolute()}"}
            scores.append(corpora.compute_f1(corpus, corpora.predict_through_load(corpus, models=models)))
        rows.append((language, name, *scores, "")[:4])
        yield rows[-1]
    compared = [row for row in rows if row[0] in _COMPARED_LANGUAGES and row[3]]
    if compared:
        label = f"mean of {', '.join(sorted(row[0] for row in compared))}"
        yield "", label, mean(row[2] for row in compared), mean(row[3] for row in compared)


def main() -> None:
    builds = {"statements": measure_statements, "pubmed": measure_pubmed, "hatvp": measure_hatvp}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=["accuracy", "throughput", "speed", *builds])
    parser.add_argument("--previous", help="the `connectionlens` executable of the version to compare with")
    parser.add_argument("--spacy-directory", type=Path, help="a directory that holds spaCy's `md` pipelines")
    options = parser.parse_args()
    if options.part == "accuracy":
        rows = measure_accuracy(options.spacy_directory)
        print_table("Exact-span F1", ("Language", "Corpus", "Default", "spaCy"), rows)
    elif options.part == "throughput":
        measure_throughput()
    else:
        previous = (options.previous,) if options.previous else ()
        selected = [measure for name, measure in builds.items() if options.part in (name, "speed")]
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory:
            rows = (row for measure in selected for row in measure(Path(directory), previous))
            print_table("Whole builds", _COLUMNS, rows)


if __name__ == "__main__":
    main()
