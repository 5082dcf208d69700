"""`table link`."""

from dataclasses import astuple
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Option

from connectionlens.cli.columnar_output import print_columns
from connectionlens.cli.options import DbOption, EncodingOption, FormatOption, LimitOption, RulesOption
from connectionlens.cli.output import OutputFormat, print_message, print_rows
from connectionlens.cli.table.options import (
    KeepOption,
    NullOption,
    OtherTablesOption,
    format_truncated_list,
    open_tables,
    parse_null_overrides,
    read_table,
    read_tables,
    validate_csv_output_path,
    write_table,
)
from connectionlens.model.errors import UsageError
from connectionlens.tables.linkage.statistics import ClassifierType, ErrorRates, RecordMatch
from connectionlens.text.plurals import format_count

if TYPE_CHECKING:
    from connectionlens.tables.linkage.multi_table import MultiTableLinkage
    from connectionlens.tables.linkage.results import Linkage

    AnyLinkage = Linkage | MultiTableLinkage

_MAX_LISTED_COLUMNS = 40
_EXPLANATION_COLUMNS = (
    "left",
    "right",
    "probability",
    "column",
    "left value",
    "right value",
    "agreement",
    "weight",
)
_KEY_COLUMNS = ("column", "missing", "selectivity", "accuracy", "confidence", "role")


def run_link(
    context: Context,
    left: Annotated[str, Argument(metavar="LEFT", help="A file, or a loaded collection of records.")],
    right: Annotated[
        list[str] | None,
        Argument(metavar="[RIGHT]...", help="The tables to link with. Default: deduplicate LEFT."),
    ] = None,
    id: Annotated[
        str | None, Option("--id", metavar="COLUMN", help="The id column, which is not compared.")
    ] = None,
    on: Annotated[
        list[str] | None,
        Option("--on", metavar="COLUMN[=COLUMN]", help="Compare only this column. May be repeated."),
    ] = None,
    threshold: Annotated[float, Option(help="The minimum probability of a match.")] = 0.5,
    labels: Annotated[
        str | None, Option(metavar="FILE", help="Training pairs: left, right, and yes or no.")
    ] = None,
    model: Annotated[
        ClassifierType | None, Option(help="The classifier for --labels. Default: forest.")
    ] = None,
    ask: Annotated[
        int | None, Option(min=1, metavar="N", help="Print the N most uncertain pairs for labeling instead.")
    ] = None,
    explain: Annotated[bool, Option("--explain", help="Show each column of each pair.")] = False,
    keys: Annotated[bool, Option("--keys", help="Print the key statistics of each column instead.")] = False,
    truth: Annotated[
        str | None, Option(metavar="FILE", help="The true pairs: report both error rates.")
    ] = None,
    rules: RulesOption = None,
    others: OtherTablesOption = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write a CSV file with each cluster merged into one row.")
    ] = None,
    review: Annotated[bool, Option(help="Add the matches of loaded tables to the review queue.")] = True,
    merge: Annotated[
        bool,
        Option(
            "--merge", help="Merge the matched entities in the graph, as one decision that can be undone."
        ),
    ] = False,
    null: NullOption = None,
    keep: KeepOption = None,
    form: FormatOption = OutputFormat.TABLE,
    limit: LimitOption = None,
    encoding: EncodingOption = None,
    db: DbOption = None,
) -> None:
    """Find the rows that describe the same entity, in one table or across several."""
    names = [left, *(right or ())]
    if model and not labels:
        raise UsageError("--model requires training pairs. Pass them with --labels.")
    if sum((bool(ask), explain, keys)) > 1:
        raise UsageError("--ask, --explain and --keys are mutually exclusive.")
    if len(names) > 2 and (rules or others):
        raise UsageError(f"--rules and --with apply to one or two tables; got {len(names)}.")
    validate_csv_output_path(out, *names, labels, truth, rules, *(others or ()))
    operations = open_tables(context, db)
    tables = [read_table(operations, name, encoding) for name in names]
    options: dict[str, Any] = {
        "id": id,
        "on": on or (),
        "labels": read_table(operations, labels, encoding) if labels else None,
        "model": model or ClassifierType.FOREST,
        "threshold": threshold,
        "confirmed": parse_null_overrides(null, keep),
        "review": review and not (merge or ask or keys),
    }
    linkage = (
        operations.link_all(tables, **options)
        if len(tables) > 2
        else operations.link(
            *tables, rules=rules, others=read_tables(operations, others, encoding), **options
        )
    )
    _print_summary(linkage)
    if truth:
        _print_error_rates(linkage.errors(read_table(operations, truth, encoding)))
    if merge:
        decision = operations.merge(linkage)
        print_message(f"{decision.summary}. To revert: `connectionlens review undo {decision.id}`.")
    if out:
        write_table(out, linkage.merged())
    if keys:
        print_rows(linkage.keys(), form, _KEY_COLUMNS)
    elif ask:
        _print_label_queries(linkage, linkage.questions(ask), form)
    elif explain:
        _print_explanations(linkage, list(islice(linkage, limit)), form)
    else:
        print_columns({name: values[:limit] for name, values in linkage.columns().items()}, form)


def _print_summary(linkage: "AnyLinkage") -> None:
    for part in linkage.parts:
        prefix = f"{' and '.join(table.name for table in part.input.tables)}: " if part is not linkage else ""
        ids = " and ".join(
            dict.fromkeys(repr(name) if name else "number from 1" for name in part.input.id_columns)
        )
        compared = (
            format_truncated_list(list(part.input.comparisons), max_count=_MAX_LISTED_COLUMNS) or "nothing"
        )
        print_message(f"{prefix}Rows are named by {ids}. Compared: {compared}.")
        if unused := part.input.unused_columns:
            print_message(f"Not compared: {format_truncated_list(unused)}. Choose the columns with --on.")
        selectors = format_truncated_list(part.selectors, "; ")
        print_message(
            f"{format_count(part.scored.pairs.size, 'candidate pair')}, from {selectors}. "
            f"Scored by {part.scored.method}."
        )
    print_message(
        f"{format_count(len(linkage), 'pair')} in {format_count(len(linkage.clusters()), 'cluster')}. "
        f"Estimated matches among the candidates: {linkage.expected_matches:,.0f}."
    )
    for note in linkage.notes:
        print_message(note)
    if linkage.queued_count:
        print_message(
            f"Entity pairs added to the review queue: {linkage.queued_count:,}. "
            "See `connectionlens review queue`, or pass --merge to merge them all."
        )
    if not len(linkage):
        print_message(
            "If you expected matches, select the identifying columns with --on, or inspect --ask 10."
        )


def _print_error_rates(errors: ErrorRates) -> None:
    print_message(f"Missed {format_count(errors.missed, 'duplicate')} ({errors.missed_rate:.2%}).")
    print_message(f"Accepted {format_count(errors.false, 'other pair')} ({100 * errors.false_rate:.2g}%).")
    print_message(f"Precision {errors.precision:.3f}, recall {errors.recall:.3f}, F1 {errors.f1:.3f}.")


def _print_label_queries(
    linkage: "AnyLinkage", matches: list[RecordMatch], output_format: OutputFormat
) -> None:
    """Print each pair's values with an empty label, so that the completed file can be passed to --labels."""
    rows = []
    for match, evidence in zip(matches, linkage.explain(matches), strict=True):
        row = {"left": match.left, "right": match.right, "label": "", "probability": match.probability}
        for column in evidence:
            row |= {f"left {column.column}": column.left, f"right {column.column}": column.right}
        rows.append(row)
    # Different pairs of tables are compared on different columns.
    empty_row = dict.fromkeys(("left", "right", "label", *(name for row in rows for name in row)), "")
    print_rows([empty_row | row for row in rows], output_format, list(empty_row))


def _print_explanations(
    linkage: "AnyLinkage", matches: list[RecordMatch], output_format: OutputFormat
) -> None:
    explained = zip(matches, linkage.explain(matches), strict=True)
    if output_format is OutputFormat.JSON:
        print_rows(
            (match._asdict() | {"columns": evidence} for match, evidence in explained), output_format, ()
        )
        return
    rows = (
        dict(
            zip(
                _EXPLANATION_COLUMNS,
                (match.left, match.right, match.probability, *astuple(column)),
                strict=True,
            )
        )
        for match, evidence in explained
        for column in evidence
    )
    print_rows(rows, output_format, _EXPLANATION_COLUMNS)
