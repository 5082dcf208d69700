"""Commands that list the contents of a graph."""

from dataclasses import replace
from typing import Annotated

from typer import Argument, Option

import connectionlens
from connectionlens.cli.options import DbOption, FormatOption, LimitOption
from connectionlens.cli.output import OutputFormat, convert_to_mapping, print_json, print_rows
from connectionlens.cli.terminal_text import format_source_path
from connectionlens.model.entity import EntityType
from connectionlens.model.results import EntityOrder

EntityTypeOption = Annotated[EntityType | None, Option(help="Only this type.")]
EntityNameArgument = Annotated[
    str | None, Argument(help="Only the entities whose name has these words, or id:ID.")
]
FieldOption = Annotated[
    str | None, Option("--field", help="Only this field, by its path or its last component.")
]


def run_sources(
    db: DbOption = None,
    output_format: FormatOption = OutputFormat.TABLE,
    superseded: Annotated[bool, Option("--superseded", help="Include superseded versions.")] = False,
    limit: LimitOption = None,
) -> None:
    """List the loaded and failed files, with any errors."""
    with connectionlens.open(db) as lens:
        rows = lens.sources(superseded=superseded)[:limit]
    optional_columns = ["loaded", "checksum"] * superseded + ["encoding"] * any(row.encoding for row in rows)
    if output_format is OutputFormat.TABLE:
        rows = [replace(row, source=format_source_path(row.source)) for row in rows]
    print_rows(rows, output_format, ["source", "status", "nodes", *optional_columns, "problem"])


def run_stats(db: DbOption = None, output_format: FormatOption = OutputFormat.TABLE) -> None:
    """Show the graph's size, and the last build's time by stage."""
    with connectionlens.open(db) as lens:
        statistics = lens.stats()
    if output_format is OutputFormat.JSON:
        print_json(statistics)
        return
    rows: list[dict[str, object]] = []
    for name, statistic in convert_to_mapping(statistics).items():
        parts = (
            {f"{name}: {key}": part for key, part in statistic.items()}
            if isinstance(statistic, dict)
            else {name: statistic}
        )
        rows += [{"figure": key.replace("_by_type", ""), "value": value} for key, value in parts.items()]
    print_rows(rows, output_format, ["figure", "value"])


def run_nulls(
    db: DbOption = None,
    output_format: FormatOption = OutputFormat.TABLE,
    field: FieldOption = None,
    suspected: Annotated[
        bool, Option("--suspected", help="List only suspected and partly redacted values.")
    ] = False,
    sample: Annotated[int | None, Option(min=1, help="List a random sample of this size, to audit.")] = None,
    uncertain: Annotated[
        bool,
        Option("--uncertain", help="Sort by ascending confidence, and include values classified as real."),
    ] = False,
    limit: LimitOption = None,
) -> None:
    """List the disguised missing values, with the reason for each."""
    with connectionlens.open(db) as lens:
        rows = lens.nulls(field=field, suspected=suspected, sample=sample, uncertain=uncertain, limit=limit)
    print_rows(
        rows, output_format, ["field", "value", "count", "status", "reason", *["certainty"] * uncertain]
    )


def run_fields(
    db: DbOption = None, output_format: FormatOption = OutputFormat.TABLE, limit: LimitOption = None
) -> None:
    """List each field's null fraction, extraction mode, extraction time and skipped characters."""
    with connectionlens.open(db) as lens:
        rows = lens.fields()[:limit]
    print_rows(
        rows,
        output_format,
        ["field", "values", "null_share", "read_as", "characters", "spared", "seconds", "decision"],
    )


def run_entities(
    name: EntityNameArgument = None,
    db: DbOption = None,
    output_format: FormatOption = OutputFormat.TABLE,
    type: EntityTypeOption = None,
    sort: Annotated[
        EntityOrder, Option(help="Rank by mentions, by distinct partners in relations, or by sources.")
    ] = EntityOrder.MENTIONS,
    limit: LimitOption = None,
) -> None:
    """List the entities, the highest-ranked first."""
    with connectionlens.open(db) as lens:
        rows = lens.entities(name, type=type, order=sort, limit=limit)
    print_rows(rows, output_format, ["name", "type", "mentions", "relations", "sources", "id"])


def run_mentions(
    name: EntityNameArgument = None,
    db: DbOption = None,
    output_format: FormatOption = OutputFormat.TABLE,
    type: EntityTypeOption = None,
    limit: LimitOption = None,
) -> None:
    """List entity mentions with their locations."""
    with connectionlens.open(db) as lens:
        rows = lens.mentions(name, type=type, limit=limit)
    print_rows(rows, output_format, ["text", "type", "name", "confidence", "source", "location"])
