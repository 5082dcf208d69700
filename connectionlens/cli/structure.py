"""The commands `schema`, `relations`, `ties` and `review key`."""

from collections import defaultdict
from enum import StrEnum
from pathlib import PurePath
from typing import Annotated

from typer import Argument, Option

import connectionlens
from connectionlens.cli.options import DbOption, FormatOption, LimitOption, RulesOption
from connectionlens.cli.output import OutputFormat, convert_to_mapping, print_json, print_message, print_rows
from connectionlens.cli.review import apply_decision
from connectionlens.cli.terminal_text import format_source_path
from connectionlens.model.entity import TIE_RELATIONS
from connectionlens.model.relation import Relation, RelationTotal, RelationType
from connectionlens.model.results import Tie
from connectionlens.model.schema import Schema, UnlinkedReference

_MAX_LISTED_FIELDS = 12


class Party(StrEnum):
    SUBJECT = "subject"
    OBJECT = "object"


NameArgument = Annotated[str | None, Argument(help="Only the entities whose name has these words, or id:ID.")]
TypeOption = Annotated[str | None, Option("--type", help=f"Only this type: {', '.join(RelationType)}.")]
SinceOption = Annotated[
    str | None, Option(metavar="DATE", help="Only those in force on or after 2020, 2020-06 or 2020-06-30.")
]
UntilOption = Annotated[
    str | None, Option(metavar="DATE", help="Only those in force on or before this date.")
]
GroupByOption = Annotated[Party | None, Option(help="Sum the amounts of each such party, per currency.")]


def run_schema(
    db: DbOption = None, output_format: FormatOption = OutputFormat.TABLE, rules: RulesOption = None
) -> None:
    """List the record types of the sources and the keys that join them. CSV lists only the keys."""
    with connectionlens.open(db) as lens:
        schema = lens.schema(rules=rules)
    if output_format is OutputFormat.JSON:
        print_json(schema)
    elif output_format is OutputFormat.CSV:
        print_rows(
            schema.foreign_keys,
            output_format,
            ["source", "field", "target_source", "target_field", "coverage"],
        )
    else:
        _print_schema(schema)


def run_relations(
    name: NameArgument = None,
    db: DbOption = None,
    output_format: FormatOption = OutputFormat.TABLE,
    relation_type: TypeOption = None,
    since: SinceOption = None,
    until: UntilOption = None,
    group_by: GroupByOption = None,
    limit: LimitOption = None,
) -> None:
    """List typed relations between entities: who owns, directs, employs or pays whom."""
    with connectionlens.open(db) as lens:
        if group_by:
            totals = lens.relation_totals(
                name, group_by=group_by, type=relation_type, since=since, until=until, limit=limit
            )
            _print_totals(totals, output_format)
        else:
            _print_relations(
                lens.relations(name, type=relation_type, since=since, until=until, limit=limit), output_format
            )
        _report_unmatched_references(lens.unmatched_references())
    _report_period_filter(since, until)


def run_ties(
    name: NameArgument = None,
    db: DbOption = None,
    output_format: FormatOption = OutputFormat.TABLE,
    relation: Annotated[str | None, Option(help=f"Only this relation: {', '.join(TIE_RELATIONS)}.")] = None,
    relation_type: TypeOption = None,
    since: SinceOption = None,
    until: UntilOption = None,
    group_by: GroupByOption = None,
    limit: LimitOption = None,
) -> None:
    """List the relations between persons and organizations: who declares what with whom."""
    from connectionlens.cli.result_rendering import report_entities

    is_table = output_format is OutputFormat.TABLE
    with connectionlens.open(db) as lens:

        def list_ties(entity_name: str | None, max_count: int | None) -> list[Tie]:
            return lens.ties(
                entity_name, relation=relation, type=relation_type, since=since, until=until, limit=max_count
            )

        if group_by:
            totals = lens.relation_totals(
                name,
                group_by=group_by,
                only_ties=True,
                relation=relation,
                type=relation_type,
                since=since,
                until=until,
                limit=limit,
            )
            _print_totals(totals, output_format)
        else:
            ties = list_ties(name, None if is_table else limit)
            columns = ["person", "organization", "relation", "year", "record", "quote"]
            if any(tie.role != tie.relation for tie in ties):
                columns.insert(3, "role")
            print_rows(_group_repeated_ties(ties)[:limit] if is_table else ties, output_format, columns)
        similar_entities = (
            [entity for entity in lens.related(name) if list_ties(f"id:{entity.id}", 1)] if name else []
        )
    if similar_entities:
        print_message(f"Not listed: the ties of these, which may be {name!r} too, or of its group:")
        report_entities(similar_entities)
    _report_period_filter(since, until)


def run_key(
    source: Annotated[str, Argument(help="The file that holds the references, or FILE#TABLE.")],
    field: Annotated[str, Argument(help="Its field, as `schema` prints it.")],
    target_source: Annotated[str, Argument(help="The file that holds the referenced records.")],
    target_field: Annotated[str, Argument(help="The field that identifies them.")],
    reject: Annotated[bool, Option("--reject", help="State that this is no foreign key.")] = False,
    db: DbOption = None,
) -> None:
    """Confirm, declare or reject a foreign key. Links and relations follow with no reload."""
    apply_decision(db, lambda review: review.key(source, field, target_source, target_field, reject=reject))


def describe_unlinked_reference(reference: UnlinkedReference) -> str:
    return (
        f"{reference.unmatched:,} of {reference.values:,} values of {reference.field!r} in {reference.source} match no "
        "record. Load the file that they refer to, or declare the key with `connectionlens review key`."
    )


def _print_schema(schema: Schema) -> None:
    collections = [
        {
            "source": format_source_path(collection.source),
            "name": collection.name,
            "records": collection.records,
            "fields": _format_list(
                [
                    f"{path} ({collection.roles[path]})" if path in collection.roles else path
                    for path in collection.fields
                ],
                _MAX_LISTED_FIELDS,
            ),
        }
        for collection in schema.collections
    ]
    print_rows(collections, OutputFormat.TABLE, ["source", "name", "records", "fields"])
    keys = [
        {
            "reference": _format_field(
                key.source, key.collection, " + ".join((key.field, *key.other_fields))
            ),
            "target": _format_field(
                key.target_source,
                key.target_collection,
                " + ".join((key.target_field, *key.other_fields.values())),
            ),
            "coverage": f"{key.coverage:.1%}",
            "links": key.links,
            "status": key.status,
        }
        for key in schema.foreign_keys + schema.rejected_keys
    ]
    if keys:
        print()
        print_rows(keys, OutputFormat.TABLE, list(keys[0]))
    for reference in schema.unlinked:
        print_message(describe_unlinked_reference(reference))


def _format_field(source: str, collection: str, field: str) -> str:
    file_name = PurePath(source).name
    return (
        f"{file_name}{'' if file_name.startswith(collection) or '/' in field else f'#{collection}'}: {field}"
    )


def _print_relations(relations: list[Relation], output_format: OutputFormat) -> None:
    optional_columns = ("amount", "currency", "share", "start", "end")
    columns = [
        column for column in optional_columns if any(getattr(row, column) is not None for row in relations)
    ]
    is_table = output_format is OutputFormat.TABLE
    rows = (
        [_format_amount(row) | {"source": PurePath(row.source).name} for row in relations]
        if is_table
        else relations
    )
    print_rows(rows, output_format, ["subject", "type", "role", "object", *columns, "source", "record"])
    if is_table and (inferred_count := sum(row.key_coverage is not None for row in relations)):
        print_message(
            f"Relations that rest on discovered foreign keys: {inferred_count:,} of {len(relations):,}. "
            "`connectionlens schema` lists them with their coverage."
        )


def _print_totals(totals: list[RelationTotal], output_format: OutputFormat) -> None:
    rows = list(map(_format_amount, totals)) if output_format is OutputFormat.TABLE else totals
    print_rows(rows, output_format, ["name", "amount", "currency", "count", "counterparts"])


def _format_amount(row: Relation | RelationTotal) -> dict[str, object]:
    return {
        **convert_to_mapping(row),
        "amount": None if row.amount is None else f"{row.amount:,.2f}".removesuffix(".00"),
    }


def _report_unmatched_references(references: list[UnlinkedReference]) -> None:
    counts = [
        f"{reference.unmatched:,} of {reference.field!r} in {PurePath(reference.source).name}"
        for reference in sorted(references, key=lambda reference: -reference.unmatched)
    ]
    if counts:
        print_message(
            f"Not listed: relations through values that match no loaded record: {_format_list(counts, 3)}."
        )


def _format_list(items: list[str], max_count: int) -> str:
    return ", ".join(items[:max_count]) + f" and {len(items) - max_count} more" * (len(items) > max_count)


def _report_period_filter(since: str | None, until: str | None) -> None:
    if since or until:
        print_message("Relations with no date are not listed. Amounts are those of each whole relation.")


def _group_repeated_ties(ties: list[Tie]) -> list[dict[str, object]]:
    """Return one row per tie, however many records repeat it."""
    groups: defaultdict[object, list[Tie]] = defaultdict(list)
    for tie in ties:
        groups[tie.person_id, tie.organization_id, tie.relation, tie.unclear].append(tie)
    return [
        {
            **convert_to_mapping(first),
            "person": first.person + " (unclear)" * first.unclear,
            "role": ", ".join(dict.fromkeys(tie.role for tie in (first, *repeats))),
            "year": ", ".join(sorted({str(tie.year) for tie in (first, *repeats) if tie.year})),
            "record": first.record + f" and {len(repeats)} more" * bool(repeats),
        }
        for first, *repeats in groups.values()
    ]
