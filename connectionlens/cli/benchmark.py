"""The `bench` command."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

import connectionlens
from connectionlens.cli.ingest import (
    ClusterOption,
    Engine,
    EngineOption,
    JobsOption,
    ModelOptions,
    PathsArgument,
    parse_model_options,
    print_report_problems,
)
from connectionlens.cli.options import DbOption, EncodingOption, FormatOption, RulesOption
from connectionlens.cli.output import OutputFormat, print_rows
from connectionlens.cli.progress import display_progress
from connectionlens.model.column import NullFilterMode

_MAX_TABLE_FIELDS = 15


def run_bench(
    paths: PathsArgument,
    db: DbOption = None,
    output_format: FormatOption = OutputFormat.TABLE,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Save the charts as .png, .svg or .pdf.")
    ] = None,
    filter: Annotated[NullFilterMode, Option(help="The filter to compare with none.")] = NullFilterMode.AUTO,
    model: ModelOptions = None,
    engine: EngineOption = Engine.COMPILED,
    rules: RulesOption = None,
    encoding: EncodingOption = None,
    jobs: JobsOption = None,
    cluster: ClusterOption = None,
) -> None:
    """Time a build of your files by stage and by field, with and without the null filter. Your graph is not touched."""
    with connectionlens.open(db) as lens, display_progress() as progress:
        result = lens.bench(
            paths,
            filter=filter,
            models=parse_model_options(model),
            engine=engine,
            rules=rules,
            encoding=encoding,
            jobs=jobs,
            cluster=cluster,
            progress=progress,
        )
    rows = [
        {
            "stage": stage,
            "field": None,
            "seconds": seconds,
            "without_filter": result.unfiltered.seconds.get(stage),
        }
        for stage, seconds in result.filtered.seconds.items()
    ]
    field_timings = result.fields[: _MAX_TABLE_FIELDS if output_format is OutputFormat.TABLE else None]
    rows += [
        {"stage": "extract", "field": row.field, "seconds": row.seconds, "without_filter": None}
        for row in field_timings
    ]
    print_rows(rows, output_format, ["stage", "seconds", "without_filter", "field"])
    if plot:
        result.plot(plot)
    print_report_problems(result.filtered)
    if not result.filtered.complete:
        raise Exit(3)
