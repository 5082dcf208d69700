"""`table profile`, `table advise` and `table prepare`."""

import json
from collections import defaultdict
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Context, Option

from connectionlens.cli.options import DbOption, EncodingOption, FormatOption
from connectionlens.cli.output import OutputFormat, convert_to_mapping, print_message, print_rows
from connectionlens.cli.table.options import (
    KeepOption,
    NullOption,
    TableArgument,
    open_output_file,
    open_tables,
    parse_null_overrides,
    read_table,
    validate_csv_output_path,
    validate_output_path,
    write_table,
)
from connectionlens.model.csv_writer import write_csv
from connectionlens.model.errors import UsageError

_GOALS = "classification, regression, clustering or statistics"
TargetOption = Annotated[
    str | None, Option(metavar="COLUMN", help="The column that the analysis will predict.")
]
AlgorithmOption = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="The learning algorithm: linear, svm, neural-network, neighbours, tree, forest or k-means.",
    ),
]
ChoicesOption = Annotated[
    list[Path] | None,
    Option(
        "--choices", metavar="FILE", help="Repeat the decisions in this .choices.json file. May be repeated."
    ),
]
DecimalOption = Annotated[
    str | None,
    Option(metavar=".|,", help="The decimal mark, where the table does not show how to read 1,234."),
]


def run_profile(
    context: Context,
    name: TableArgument,
    html: Annotated[
        Path | None, Option("--html", "--out", metavar="FILE", help="Also write a report with plots.")
    ] = None,
    null: NullOption = None,
    keep: KeepOption = None,
    decimal: DecimalOption = None,
    form: FormatOption = OutputFormat.TABLE,
    encoding: EncodingOption = None,
    db: DbOption = None,
) -> None:
    """Show each column's type, nulls, selectivity and outliers, and the table's keys and duplicates."""
    from connectionlens.tables.preparation import report

    operations = open_tables(context, db)
    validate_output_path(html, name)
    result = operations.profile(
        read_table(operations, name, encoding), confirmed=parse_null_overrides(null, keep), decimal=decimal
    )
    if html:
        with open_output_file(html) as file:
            file.write(report.render_html_report(result))
    table_counts = {"duplicate_rows": result.duplicates, "near_duplicate_rows": result.near_duplicates}
    keys_by_column = defaultdict(list)
    for key in result.keys:
        for column_name in key:
            keys_by_column[column_name].append(key)
    rows = (
        {**asdict(column), "keys": keys_by_column[column.column], **table_counts} for column in result.columns
    )
    counts = ("empty", "disguised", "suspected", "distinct", "selectivity", "outliers", "misfits", "variants")
    print_rows(rows, form, ("column", "type", *counts))
    for line in (*result.summary(), *result.notes):
        print_message(line)


def run_advise(
    context: Context,
    name: TableArgument,
    goal: Annotated[str, Option(metavar="ANALYSIS", help=f"What the table is for: {_GOALS}.")],
    target: TargetOption = None,
    algorithm: AlgorithmOption = None,
    choices: ChoicesOption = None,
    check: Annotated[
        bool, Option("--check", help="Cross-validate the three best imputation methods on this table.")
    ] = False,
    save: Annotated[
        Path | None, Option("--save", "--out", metavar="FILE", help="Save the advice as a pipeline to edit.")
    ] = None,
    null: NullOption = None,
    keep: KeepOption = None,
    decimal: DecimalOption = None,
    form: FormatOption = OutputFormat.TABLE,
    encoding: EncodingOption = None,
    db: DbOption = None,
) -> None:
    """Advise how to prepare a table for an analysis, by quality dimension and with reasons."""
    operations = open_tables(context, db)
    validate_output_path(save, name)
    if save and save.exists():
        raise UsageError(f"{save} already exists and may contain edits. Delete it, or choose another path.")
    table, confirmed = read_table(operations, name, encoding), parse_null_overrides(null, keep)
    result = operations.advise(
        table,
        goal=goal,
        target=target,
        algorithm=algorithm,
        choices=choices or (),
        check=check,
        confirmed=confirmed,
        decimal=decimal,
    )
    if save:
        with open_output_file(save) as file:
            file.write(result.pipeline.to_toml())
    print_rows(result.actions, form, ("dimension", "action", "column", "method", "accept", "reason"))
    for note in result.profile.notes:
        print_message(note)


def run_prepare(
    context: Context,
    name: TableArgument,
    out: Annotated[Path, Option(metavar="FILE", help="Where to write the prepared copy, as CSV.")],
    pipeline: Annotated[
        Path | None, Option("--pipeline", "--rules", metavar="FILE", help="A pipeline from `advise --save`.")
    ] = None,
    goal: Annotated[
        str | None, Option(metavar="ANALYSIS", help=f"Instead, take the advice as it is for {_GOALS}.")
    ] = None,
    target: TargetOption = None,
    algorithm: AlgorithmOption = None,
    choices: ChoicesOption = None,
    null: NullOption = None,
    keep: KeepOption = None,
    decimal: DecimalOption = None,
    form: FormatOption = OutputFormat.TABLE,
    encoding: EncodingOption = None,
    db: DbOption = None,
) -> None:
    """Run a pipeline on a copy of a table, and record each change and each of your choices beside it."""
    from connectionlens.tables.preparation.working_table import Change

    operations = open_tables(context, db)
    if bool(pipeline) == bool(goal) or (pipeline and (target or algorithm or choices)):
        raise UsageError(
            "Pass exactly one of --pipeline FILE and --goal. --target, --algorithm and --choices require --goal."
        )
    validate_csv_output_path(out, name, pipeline)
    changes_path, choices_path = out.with_suffix(".changes.csv"), out.with_suffix(".choices.json")
    for path in (changes_path, choices_path):
        validate_output_path(path, name, pipeline)
    table, confirmed = read_table(operations, name, encoding), parse_null_overrides(null, keep)
    steps = (
        pipeline
        or operations.advise(
            table,
            goal=goal or "",
            target=target,
            algorithm=algorithm,
            choices=choices or (),
            confirmed=confirmed,
            decimal=decimal,
        ).pipeline
    )
    result = operations.prepare(table, steps, confirmed=confirmed, decimal=decimal)
    write_table(out, result.table)
    with open_output_file(changes_path) as file:
        write_csv(file, Change._fields, result.changes)
    with open_output_file(choices_path) as file:
        json.dump(result.choices, file, default=convert_to_mapping, ensure_ascii=False, indent=1)
    print_rows(result.choices, form, ("action", "column", "method", "choice", "changes"))
    for note in result.notes:
        print_message(note)
    print_message(
        f"Wrote {len(result.table):,} of {len(table):,} rows to {out}. See also {changes_path} and {choices_path}."
    )
