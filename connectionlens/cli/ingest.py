"""Commands that modify a graph: `load`, `extract`, `remove`, `recover`, `backup` and `restore`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import connectionlens
from connectionlens.cli.options import DbOption, EncodingOption, RulesOption
from connectionlens.cli.output import print_message
from connectionlens.cli.progress import display_progress
from connectionlens.cli.structure import describe_unlinked_reference
from connectionlens.model.column import NullFilterMode
from connectionlens.model.results import Report
from connectionlens.text.plurals import format_count


class Engine(StrEnum):
    COMPILED = "compiled"
    FLAIR = "flair"


PathsArgument = Annotated[
    list[Path], Argument(metavar="PATH...", help="Files, directories and archives.", readable=False)
]
ModelOptions = Annotated[
    list[str] | None,
    Option(
        "--model",
        metavar="LANG=NAME",
        help="A language's model: a Flair or Hugging Face name, a file, or spacy:NAME.",
    ),
]
EngineOption = Annotated[Engine, Option(help="Run the compiled model, or Flair itself.")]
JobsOption = Annotated[
    int | None, Option(min=1, help="Number of worker processes. Default: one per CPU, limited by memory.")
]
ClusterOption = Annotated[
    str | None, Option(metavar="ADDRESS", help="A Dask scheduler to parse and extract on.")
]
InsecureClusterOption = Annotated[
    bool, Option("--insecure-cluster", help="Allow a cluster on other hosts without TLS.")
]
SourceArgument = Annotated[str, Argument(help="A loaded file's path, or a suffix of it.")]
_MAX_LISTED_FILES = 10


def parse_model_options(options: list[str] | None) -> dict[str, str]:
    return {
        language.lower(): name for language, _, name in (option.partition("=") for option in options or ())
    }


def run_load(
    paths: PathsArgument,
    db: DbOption = None,
    entities: Annotated[bool, Option(help="Extract entities now, or defer that to `extract`.")] = True,
    filter: Annotated[
        NullFilterMode | None, Option(help="Method for detecting disguised missing values. Default: auto.")
    ] = None,
    sample_size: Annotated[
        int | None, Option(min=1, help="Training sample size for --filter forest.")
    ] = None,
    model: ModelOptions = None,
    engine: EngineOption = Engine.COMPILED,
    rules: RulesOption = None,
    presets: Annotated[
        bool | None, Option(help="Apply the bundled rules for known formats and common column names.")
    ] = None,
    encoding: EncodingOption = None,
    again: Annotated[bool, Option("--again", help="Reload every file, with only these options.")] = False,
    jobs: JobsOption = None,
    cluster: ClusterOption = None,
    insecure_cluster: InsecureClusterOption = False,
) -> None:
    """Load files and directories into the graph."""
    with connectionlens.open(db) as lens, display_progress() as progress:
        report = lens.load(
            paths,
            entities=entities,
            filter=filter,
            sample_size=sample_size,
            models=parse_model_options(model),
            engine=engine,
            rules=rules,
            presets=presets,
            encoding=encoding,
            again=again,
            jobs=jobs,
            cluster=cluster,
            insecure_cluster=insecure_cluster,
            progress=progress,
        )
    counts = {
        "loaded": report.loaded,
        "unchanged": report.unchanged,
        "identical to another": report.copies,
        "failed": report.failed,
    }
    summary = ", ".join(f"{len(files):,} {outcome}" for outcome, files in counts.items() if files)
    _print_summary_and_exit(report, f"Files: {summary}" if summary else "No file found")


def run_extract(
    db: DbOption = None,
    model: ModelOptions = None,
    engine: EngineOption = Engine.COMPILED,
    again: Annotated[
        bool, Option("--again", help="Extract from all text again, e.g. after changing the model.")
    ] = False,
    jobs: JobsOption = None,
    cluster: ClusterOption = None,
    insecure_cluster: InsecureClusterOption = False,
) -> None:
    """Finish named-entity recognition and every other pending stage."""
    with connectionlens.open(db) as lens, display_progress() as progress:
        report = lens.extract(
            models=parse_model_options(model),
            engine=engine,
            again=again,
            jobs=jobs,
            cluster=cluster,
            insecure_cluster=insecure_cluster,
            progress=progress,
        )
    _print_summary_and_exit(report, "Extraction is incomplete" if report.pending else "Extraction is done")


def _print_summary_and_exit(report: Report, summary: str) -> None:
    print_report_problems(report)
    print_message(f"{summary} ({report.seconds['total']:.1f} s).")
    if not report.complete:
        raise Exit(3)


def print_report_problems(report: Report) -> None:
    for name in report.superseded[:_MAX_LISTED_FILES]:
        print_message(f"Changed: {name}. `connectionlens recover` restores the previous version.")
    if len(report.superseded) > _MAX_LISTED_FILES:
        print_message(
            f"{len(report.superseded):,} files changed in all: see `connectionlens sources --superseded`."
        )
    if report.superseded_records:
        print_message(
            f"Records superseded by a later version or a deletion: {report.superseded_records:,}. "
            "They stay searchable, and give no connection."
        )
    for name, cause in report.failed.items():
        print_message(f"Failed: {name}: {cause}")
    for name, problems in report.partial.items():
        print_message(f"Read in part: {name}: {'; '.join(problems)}")
    for name, encoding in list(report.encodings.items())[:_MAX_LISTED_FILES]:
        print_message(f"Read as {encoding}: {name}. Pass --encoding if that is wrong.")
    if len(report.encodings) > _MAX_LISTED_FILES:
        print_message(f"{len(report.encodings):,} files are not UTF-8 in all: see `connectionlens sources`.")
    for name, hit_count in report.watchlist_hits.items():
        print_message(
            f"Watchlist {name!r}: {format_count(hit_count, 'new hit')}. See `connectionlens watchlist hits --new`."
        )
    for path in report.unused_rules:
        print_message(f"The rule for {path!r} matches no field. `connectionlens fields` lists them.")
    for reference in report.unlinked[:_MAX_LISTED_FILES]:
        print_message(describe_unlinked_reference(reference))
    for language, cause in report.pending.items():
        print_message(f"Text in {language!r} is searchable, but its entity extraction is pending. {cause}")


def run_remove(
    source: Annotated[
        str, Argument(help="A loaded file's path or a suffix of it, or a directory or archive.")
    ],
    db: DbOption = None,
    superseded: Annotated[bool, Option("--superseded", help="Remove only its superseded versions.")] = False,
) -> None:
    """Remove a source and all data derived only from it."""
    with connectionlens.open(db) as lens, display_progress() as progress:
        removed = lens.remove(source, superseded=superseded, progress=progress)
    print_message("\n".join(f"Removed {name}" for name in removed) or "There was nothing to remove.")


def run_recover(
    source: SourceArgument,
    out: Annotated[Path, Option(help="The new file to write.")],
    db: DbOption = None,
    checksum: Annotated[
        str, Option(help="A prefix of a version's checksum, from `sources --superseded`.")
    ] = "",
) -> None:
    """Write a loaded file's original bytes: its latest superseded version, if it has one."""
    with connectionlens.open(db) as lens:
        print_message(f"Wrote {lens.recover(source, out, checksum=checksum)}.")


def run_backup(file: Annotated[Path, Argument(help="The file to write.")], db: DbOption = None) -> None:
    """Write the whole graph to one file."""
    with connectionlens.open(db) as lens:
        lens.backup(file)
    print_message(f"Wrote {file}.")


def run_restore(
    file: Annotated[Path, Argument(help="A file that `backup` wrote.")], db: DbOption = None
) -> None:
    """Restore a backup into a new graph, on any machine or PostgreSQL version."""
    with connectionlens.open(db) as lens:
        lens.restore(file)
    print_message(f"Restored {file}.")
