"""The query commands."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import connectionlens
from connectionlens.cli.options import DbOption, EncodingOption, FormatOption, LimitOption
from connectionlens.cli.output import OutputFormat, convert_to_mapping, print_json, print_message, print_rows
from connectionlens.model.entity import EntityType
from connectionlens.text.plurals import format_count

SourcesOption = Annotated[
    list[str] | None,
    Option("--source", metavar="PATH", help="Only this file, directory or pattern. May be repeated."),
]
WeakOption = Annotated[
    bool, Option("--weak", help="Add the weak answers, such as those through a country or a category.")
]
#: The row limits of table output when `--limit` is not given.
_DEFAULT_ROW_LIMIT, _DEFAULT_PROFILE_LIMIT = 20, 5


def run_search(
    text: Annotated[
        list[str] | None,
        Argument(
            metavar="TEXT",
            help="""Words, '"a phrase"', prefix*, fuzzy~, '"near words"~N', OR, NOT and parentheses.""",
        ),
    ] = None,
    db: DbOption = None,
    output_format: FormatOption = OutputFormat.TABLE,
    source: SourcesOption = None,
    field: Annotated[list[str] | None, Option("--field", help="Only this field. May be repeated.")] = None,
    file_format: Annotated[
        list[str] | None,
        Option(metavar="FORMAT", help="Only files of this format, such as pdf. May be repeated."),
    ] = None,
    entity: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Only records that name this entity, under any alias. May be repeated."),
    ] = None,
    since: Annotated[
        str | None, Option(metavar="DATE", help="Only records dated YYYY[-MM[-DD]] or later.")
    ] = None,
    until: Annotated[
        str | None, Option(metavar="DATE", help="Only records dated YYYY[-MM[-DD]] or earlier.")
    ] = None,
    facets: Annotated[
        bool,
        Option("--facets", help="Print hit counts by source, format, entity and year instead of the hits."),
    ] = False,
    limit: LimitOption = None,
    offset: Annotated[int, Option(min=0, help="Skip this many hits.")] = 0,
) -> None:
    """Find the values that match a query, regardless of case and accents."""
    from connectionlens.cli import result_rendering

    with connectionlens.open(db) as lens:
        result = lens.search(
            " ".join(text or ()),
            sources=source or (),
            fields=field or (),
            formats=file_format or (),
            entity=entity or (),
            since=since,
            until=until,
            facets=facets,
            limit=1 if facets else _resolve_limit(limit, output_format, _DEFAULT_ROW_LIMIT),
            offset=offset,
        )
    if facets:
        print_rows(
            result_rendering.iter_facet_rows(result, limit), output_format, ["facet", "label", "count"]
        )
    elif output_format is OutputFormat.TABLE:
        result_rendering.print_hits(result)
    else:
        print_rows(result, output_format, ["source", "location", "field", "text"])
    if result.total and offset >= result.total:
        print_message(f"--offset {offset:,} is past the last of {format_count(result.total, 'hit')}.")
    elif not facets:
        _report_truncation(len(result), result.total, "hits")
    if result.suggestion:
        print_message(f"Did you mean: {result.suggestion}")


def run_connect(
    names: Annotated[
        list[str], Argument(metavar="NAME NAME...", help="Two to five names, keywords or id:ID.")
    ],
    db: DbOption = None,
    output_format: FormatOption = OutputFormat.TABLE,
    k: Annotated[int, Option("--limit", "--top", "-k", min=1, help="How many answers.")] = 10,
    avoid: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Exclude this name, value, record or id. May be repeated."),
    ] = None,
    source: SourcesOption = None,
    max_records: Annotated[
        int | None, Option(min=1, help="The maximum number of records in an answer.")
    ] = None,
    stated_only: Annotated[
        bool, Option("--stated-only", help="Use nothing that was extracted from text or inferred.")
    ] = False,
    weak: WeakOption = False,
    timeout: Annotated[float, Option(min=0, metavar="SECONDS", help="Stop searching after this long.")] = 10,
) -> None:
    """Show how some names are connected, with the passage behind each step."""
    from connectionlens.cli import result_rendering

    with connectionlens.open(db) as lens:
        result = lens.connect(
            *names,
            k=k,
            avoid=avoid or (),
            sources=source or (),
            max_records=max_records,
            stated_only=stated_only,
            timeout=timeout,
            weak=weak,
        )
    for term in result.terms:
        result_rendering.report_term(term)
    if output_format is OutputFormat.JSON:
        print_json(result)
    elif output_format is OutputFormat.CSV:
        columns = ["answer", "score", "from", "to", "label", "basis"]
        print_rows(result_rendering.iter_edge_rows(result), output_format, columns)
    else:
        result_rendering.print_answers(result)
    result_rendering.report_outcome(result, has_filters=bool(avoid or source or max_records or stated_only))


def run_show(
    name: Annotated[list[str], Argument(metavar="NAME", help="A name, or id:ID.")],
    db: DbOption = None,
    output_format: FormatOption = OutputFormat.TABLE,
    limit: Annotated[
        int | None, Option(min=1, help="The maximum number of relations, mentions and neighbours per source.")
    ] = None,
) -> None:
    """Show an entity's spellings and timeline, and its relations, mentions and neighbours in each source."""
    from connectionlens.cli import profile_rendering, result_rendering

    with connectionlens.open(db) as lens:
        result = lens.show(" ".join(name), limit=_resolve_limit(limit, output_format, _DEFAULT_PROFILE_LIMIT))
    result_rendering.report_term(result.term)
    if result.term.found and not result.term.entities:
        print_message(
            "No entity has that name, but some values hold the words. See them with `connectionlens search`."
        )
    if output_format is OutputFormat.JSON:
        print_json(result)
    elif output_format is OutputFormat.CSV:
        columns = ["entity", "source", "what", "name", "quotation"]
        print_rows(profile_rendering.iter_profile_rows(result), output_format, columns)
    else:
        for profile in result.entities:
            profile_rendering.print_profile(profile)
        summaries = [summary for profile in result.entities for summary in profile.sources]
        _report_truncation(
            sum(len(summary.ties) + len(summary.relations) for summary in summaries),
            sum(summary.tie_count + summary.relation_count for summary in summaries),
            "ties and relations",
        )


def run_overlap(
    left: Annotated[str, Argument(metavar="SOURCE", help="A loaded file, directory or pattern.")],
    right: Annotated[str, Argument(metavar="SOURCE", help="Another one.")],
    db: DbOption = None,
    output_format: FormatOption = OutputFormat.TABLE,
    type: Annotated[
        EntityType | None,
        Option(case_sensitive=False, help="Only this type. Default: all but locations, dates and URIs."),
    ] = None,
    limit: LimitOption = None,
) -> None:
    """List the entities that two sources both name, with a quotation from each."""
    from connectionlens.cli import result_rendering

    with connectionlens.open(db) as lens:
        rows = lens.overlap(
            left, right, type=type, limit=_resolve_limit(limit, output_format, _DEFAULT_ROW_LIMIT)
        )
    if output_format is OutputFormat.TABLE:
        result_rendering.print_overlap(rows)
    else:
        print_rows(rows, output_format, ["id", "name", "type", "left", "right"])
    _report_truncation(len(rows), rows.total, "entities")


def run_paths(
    start: Annotated[EntityType, Argument(metavar="TYPE", case_sensitive=False)],
    end: Annotated[EntityType, Argument(metavar="TYPE", case_sensitive=False)],
    number: Annotated[
        int | None, Option("--open", min=1, metavar="N", help="List the paths of kind N.")
    ] = None,
    db: DbOption = None,
    output_format: FormatOption = OutputFormat.TABLE,
    limit: LimitOption = None,
) -> None:
    """Count the kinds of path between two types: person, organization, location, date, email, uri."""
    with connectionlens.open(db) as lens:
        row_limit = _resolve_limit(limit, output_format, _DEFAULT_ROW_LIMIT)
        if number is None:
            kinds = lens.paths(start, end, limit=row_limit)
            print_rows(kinds, output_format, ["number", "count", "kind", "path"])
            _report_truncation(len(kinds), kinds.total, "kinds")
            if kinds and output_format is OutputFormat.TABLE:
                print_message("--open N lists the paths of a kind.")
        else:
            rows = lens.path_rows(start, end, number, limit=row_limit)
            columns = (
                ["via", "to", "source", "to_source"] if rows and rows[0].via else ["to", "source", "location"]
            )
            print_rows(map(convert_to_mapping, rows), output_format, ["from", *columns])
            _report_truncation(len(rows), rows.total, "paths")


def run_screen(
    file: Annotated[Path, Argument(metavar="FILE", help="A table, or a .txt file with a name on each line.")],
    column: Annotated[
        list[str] | None, Option(help="The column of names. Repeat it for a first and a last name.")
    ] = None,
    db: DbOption = None,
    output_format: FormatOption = OutputFormat.TABLE,
    encoding: EncodingOption = None,
    limit: LimitOption = None,
) -> None:
    """Check a list of names against the graph."""
    from connectionlens.names.name_match import MIN_EQUIVALENT_SCORE

    with connectionlens.open(db) as lens:
        rows = lens.screen(file, column=column or (), encoding=encoding)
    print_rows(rows[:limit], output_format, ["name", "match", "type", "score", "reason", "id"])
    matched, listed = {row.row for row in rows if row.match}, {row.row for row in rows}
    same = {row.row for row in rows if row.score >= MIN_EQUIVALENT_SCORE}
    print_message(
        f"Names with a match: {len(same):,} of {len(listed):,}. With only a weaker one, scoring below "
        f"{MIN_EQUIVALENT_SCORE}: {len(matched - same):,}."
    )


def _resolve_limit(limit: int | None, output_format: OutputFormat, default_limit: int) -> int | None:
    return limit or (default_limit if output_format is OutputFormat.TABLE else None)


def _report_truncation(row_count: int, total: int, noun: str) -> None:
    if row_count < total:
        print_message(f"{row_count:,} of {total:,} {noun}. --limit shows more.")
