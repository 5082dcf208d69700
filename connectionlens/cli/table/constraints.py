"""`table check`, `table repair` and `table query`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

from connectionlens.cli.options import DbOption, EncodingOption, FormatOption, LimitOption, RulesOption
from connectionlens.cli.output import OutputFormat, convert_to_mapping, print_message, print_rows
from connectionlens.cli.table.options import (
    DependencyOption,
    KeepOption,
    NullOption,
    OtherTablesOption,
    TableArgument,
    format_truncated_list,
    make_unique_column_name,
    open_tables,
    parse_null_overrides,
    read_table,
    read_tables,
    validate_csv_output_path,
    write_table,
)
from connectionlens.rules.dependencies import read_dependencies
from connectionlens.text.plurals import format_count


def run_check(
    context: Context,
    name: TableArgument,
    fd: DependencyOption = None,
    rules: RulesOption = None,
    others: OtherTablesOption = None,
    suggest: Annotated[
        bool, Option("--suggest", help="Instead, list dependencies that nearly hold.")
    ] = False,
    least: Annotated[float, Option(help="Minimum fraction of rows for which a suggestion must hold.")] = 0.9,
    null: NullOption = None,
    keep: KeepOption = None,
    form: FormatOption = OutputFormat.TABLE,
    limit: LimitOption = None,
    encoding: EncodingOption = None,
    db: DbOption = None,
) -> None:
    """List the rows that break dependencies, or suggest dependencies."""
    operations = open_tables(context, db)
    dependencies, confirmed = read_dependencies(fd or (), rules), parse_null_overrides(null, keep)
    table = read_table(operations, name, encoding)
    if suggest:
        from connectionlens.tables.constraints.fd_discovery import MAX_LEFT_COLUMNS

        declared = set(map(str, dependencies))
        result = operations.suggest(table, least=least, confirmed=confirmed)
        new_suggestions = [suggestion for suggestion in result if suggestion.dependency not in declared]
        print_rows(new_suggestions[:limit], form, ("dependency", "holds", "support"))
        if len(table.columns) > MAX_LEFT_COLUMNS:
            print_message(
                f"Left sides were limited to the {MAX_LEFT_COLUMNS} columns with the most repeated values."
            )
        if not new_suggestions:
            print_message(
                f"No further dependency holds for {least:.0%} of the rows that repeat. Try a lower --least."
            )
        return
    violations = operations.check(
        table, dependencies, others=read_tables(operations, others, encoding), confirmed=confirmed
    )
    rows = map(convert_to_mapping, violations[:limit])
    if form is OutputFormat.TABLE:
        rows = map(_abbreviate_violation, rows)
    print_rows(rows, form, ("dependency", "key", "values", "rows"))
    affected_row_count = len({row for violation in violations for row in violation.rows})
    print_message(
        f"Violations: {len(violations):,}, in {affected_row_count:,} of {format_count(len(table), 'row')}."
    )


def run_repair(
    context: Context,
    name: TableArgument,
    fd: DependencyOption = None,
    rules: RulesOption = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Where to write the repaired copy, as CSV.")
    ] = None,
    others: OtherTablesOption = None,
    origin: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Where each row came from. Default: look for such a column."),
    ] = None,
    discover: Annotated[bool, Option(help="Look for an origin, and for more dependencies.")] = True,
    force: Annotated[
        bool,
        Option("--force", help="Leave no violation: guess in a tie, and empty a cell that nothing fits."),
    ] = False,
    null: NullOption = None,
    keep: KeepOption = None,
    form: FormatOption = OutputFormat.TABLE,
    limit: LimitOption = None,
    encoding: EncodingOption = None,
    db: DbOption = None,
) -> None:
    """Write a repaired copy of a table, and list each changed cell with its reason."""
    operations = open_tables(context, db)
    validate_csv_output_path(out, name, rules, *(others or ()))
    dependencies = read_dependencies(fd or (), rules)
    result = operations.repair(
        read_table(operations, name, encoding),
        dependencies,
        others=read_tables(operations, others, encoding),
        confirmed=parse_null_overrides(null, keep),
        origin=origin,
        discover=discover,
        force=force,
    )
    if out:
        write_table(out, result.table)
    print_rows(result.changes[:limit], form, ("row", "column", "old", "new", "reason"))
    if result.reliability:
        ranked = sorted(result.reliability.items(), key=lambda item: -item[1])
        accuracy_text = format_truncated_list(
            [f"{value or '(empty)'} {accuracy:.0%}" for value, accuracy in ranked]
        )
        print_message(f"Rows were weighed by how often their {result.origin} proved right: {accuracy_text}.")
    if result.unresolved:
        rows = sorted({row for violation in result.unresolved for row in violation.rows})
        print_message(
            f"Unresolved violations (tied votes): {len(result.unresolved):,} "
            f"(rows {format_truncated_list(rows)}). `table check` on the copy lists them, and --force resolves them."
        )
    output_note = f"The copy is {out}." if out else "Nothing was written: name a copy with --out."
    print_message(f"Cells changed: {len(result.changes):,}. {output_note}")


def run_query(
    context: Context,
    name: TableArgument,
    select: Annotated[str, Argument(metavar="QUERY", help="Such as: SELECT name WHERE city = 'Paris'")],
    fd: DependencyOption = None,
    rules: RulesOption = None,
    others: OtherTablesOption = None,
    possible: Annotated[
        bool, Option("--possible", help="Also list the answers that only some repairs give.")
    ] = False,
    timeout: Annotated[float, Option(metavar="SECONDS", min=0, help="The solver's time limit.")] = 60,
    null: NullOption = None,
    keep: KeepOption = None,
    form: FormatOption = OutputFormat.TABLE,
    limit: LimitOption = None,
    encoding: EncodingOption = None,
    db: DbOption = None,
) -> None:
    """List the answers to a query that hold however the table is repaired."""
    operations = open_tables(context, db)
    dependencies = read_dependencies(fd or (), rules)
    result = operations.query(
        read_table(operations, name, encoding),
        select,
        dependencies,
        others=read_tables(operations, others, encoding),
        confirmed=parse_null_overrides(null, keep),
        possible=possible,
        timeout=timeout,
    )
    column_names = result.headings + [make_unique_column_name("certain", result.headings)] * possible
    rows = (dict(zip(column_names, (*row.values, row.certain), strict=False)) for row in result.rows[:limit])
    print_rows(rows, form, column_names)
    if not result.dependencies and not result.matching_dependencies:
        print_message("No dependency applies to these tables, so the query ran on the unrepaired rows.")
    elif result.withheld and not possible:
        print_message(
            f"Answers omitted because some repair removes them: {result.withheld:,}. See --possible."
        )


def _abbreviate_violation(violation: Mapping[str, Any]) -> Mapping[str, Any]:
    counts = sorted(violation["values"].items(), key=lambda item: -item[1])
    values = format_truncated_list([f"{value} ({count})" for value, count in counts])
    return {**violation, "values": values, "rows": format_truncated_list(violation["rows"])}
