"""`table learn`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Option

from connectionlens.cli.options import DbOption, EncodingOption, FormatOption, LimitOption, RulesOption
from connectionlens.cli.output import OutputFormat, print_message, print_rows
from connectionlens.cli.table.options import (
    DependencyOption,
    KeepOption,
    NullOption,
    make_unique_column_name,
    open_output_file,
    open_tables,
    parse_null_overrides,
    read_table,
    read_tables,
    validate_output_path,
)
from connectionlens.model.errors import UsageError

if TYPE_CHECKING:
    from connectionlens.tables.learning import ExampleMatch


def run_learn(
    context: Context,
    names: Annotated[
        list[str] | None,
        Argument(
            metavar="[[NAME=]TABLE]...",
            help="The tables to learn from. Default: the graph.",
        ),
    ] = None,
    examples: Annotated[
        str | None,
        Option(metavar="TABLE", help="The examples. Without a column of labels, all are positive."),
    ] = None,
    label: Annotated[
        str | None, Option(metavar="COLUMN", help="The examples' column of yes and no. Default: label.")
    ] = None,
    negatives: Annotated[str | None, Option(metavar="TABLE", help="Negative examples.")] = None,
    key: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="A column that identifies an example. May be repeated."),
    ] = None,
    match: Annotated[
        list[str] | None, Option(metavar="RULE", help='Columns to match by similarity: "a.name ~ b.name".')
    ] = None,
    fd: DependencyOption = None,
    rules: RulesOption = None,
    top: Annotated[
        int, Option(min=1, max=100, help="The number of similar values that a value may match.")
    ] = 5,
    out: Annotated[Path | None, Option(metavar="FILE", help="Save the learned rules, as JSON.")] = None,
    others: Annotated[bool, Option("--others", help="Print who else fits the rules.")] = False,
    apply: Annotated[
        Path | None, Option(metavar="FILE", help="Apply saved rules to --examples, or list all that fits.")
    ] = None,
    null: NullOption = None,
    keep: KeepOption = None,
    form: FormatOption = OutputFormat.TABLE,
    limit: LimitOption = None,
    encoding: EncodingOption = None,
    db: DbOption = None,
) -> None:
    """Learn what some examples have in common, and find who else fits."""
    operations = open_tables(context, db)
    if apply and any((label, negatives, key, match, fd, rules, out, others, null, keep)):
        raise UsageError(
            "--apply accepts only tables and --examples; the rules file stores the other options."
        )
    validate_output_path(out, examples, negatives, rules, *(names or ()))
    tables = read_tables(operations, names, encoding) or None
    example_table, negative_table = (
        read_table(operations, name, encoding) if name else None for name in (examples, negatives)
    )
    if apply:
        _print_fits(operations.apply_rules(tables, apply, example_table)[:limit], form)
        return
    if example_table is None:
        raise UsageError("Missing option: pass --examples to learn rules, or --apply to use saved rules.")
    result = operations.learn(
        tables,
        example_table,
        label=label,
        negatives=negative_table,
        key=key or (),
        fd=fd or (),
        match=match or (),
        rules=rules,
        confirmed=parse_null_overrides(null, keep),
        top=top,
    )
    for note in result.notes:
        print_message(note)
    if out:
        with open_output_file(out) as file:
            file.write(result.theory.to_json())
    if not result.rules:
        print_message(
            "No rule separates the positives from the rest. If names differ between tables, pass --match."
        )
    if others:
        for rule_number, rule in enumerate(result.rules, 1):
            print_message(
                f"Rule {rule_number}{', which could be chance' * rule.could_be_chance}: {rule.rule}"
            )
        _print_fits(result.others()[:limit], form)
        return
    print_rows(result.rules[:limit], form, ("positives", "negatives", "could_be_chance", "rule"))
    if result.rules:
        print_message("To see who else fits, add --others.")


def _print_fits(matches: "Sequence[ExampleMatch]", form: OutputFormat) -> None:
    head = list(matches[0].example) if matches else []
    column_names = [
        *head,
        *(make_unique_column_name(column_name, head) for column_name in ("fits", "rule", "evidence")),
    ]
    rows = (
        dict(
            zip(
                column_names,
                (
                    *example_match.example.values(),
                    example_match.fits,
                    example_match.rule,
                    example_match.evidence,
                ),
                strict=True,
            )
        )
        for example_match in matches
    )
    print_rows(rows, form, column_names)
