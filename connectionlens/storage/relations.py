"""Lists typed relations, ties and totals."""

from collections.abc import Sequence
from decimal import Decimal
from itertools import groupby
from typing import NamedTuple

from connectionlens.model.relation import (
    MISSING_NAME,
    TIE_RELATION_BY_TYPE,
    Relation,
    RelationTotal,
    RelationType,
)
from connectionlens.model.results import Page, Tie
from connectionlens.storage import locations
from connectionlens.storage.copy_format import format_array
from connectionlens.storage.database import Database

_MAX_COUNTERPART_COUNT = 5
_IDENTITY = "record_key, subject_id, object_id, relation_type, role, amount, share, start_date, end_date"
# Dates are ISO prefixes, so they compare as text, and `~` sorts after any longer form of the same prefix.
_YEAR = "CASE WHEN coalesce(start_date, end_date) IS NULL THEN year::text END"
_IN_PERIOD = f"""(%(since)s IS NULL AND %(until)s IS NULL OR coalesce(start_date, end_date, year::text) IS NOT NULL)
    AND coalesce(coalesce(end_date, {_YEAR}) || '~' >= %(since)s COLLATE "C", true)
    AND coalesce(coalesce(start_date, {_YEAR}) <= %(until)s || '~' COLLATE "C", true)"""
_IS_TIE = f"""relation_type <> '{RelationType.MESSAGE}' AND (tie_relation IS NOT NULL OR
    ARRAY(SELECT type FROM entity WHERE id IN (subject_id, object_id) ORDER BY 1) = '{{organization,person}}')
    AND (%(tie_relation)s IS NULL
         OR coalesce(tie_relation = %(tie_relation)s, relation_type = ANY(%(tie_types)s::text[])))"""


class RelationQuery(NamedTuple):
    """The filters of a listing. None disables a filter."""

    entity_ids: Sequence[int] | None = None
    type: str | None = None
    #: ISO dates, possibly only a year or a month. Relations with no date are then excluded.
    since: str | None = None
    until: str | None = None
    limit: int | None = None


class _RelationRow(NamedTuple):
    subject: str
    subject_type: str
    object: str
    subject_id: str
    object_id: str
    type: str
    role: str
    amount: float | None
    currency: str | None
    share: str | None
    start: str | None
    end: str | None
    year: int | None
    tie_relation: str | None
    organization_name: str | None
    is_ambiguous: bool
    basis: str
    key_coverage: float | None
    record_identifier: str | None
    record_id: int
    source: str
    node_id: int
    quote: str
    other_locations: list[str]
    #: The number of rows before the limit.
    total: int


class _PairTotal(NamedTuple):
    entity_id: str
    name: str
    currency: str | None
    counterpart: str
    amount: Decimal | None
    relation_count: int


def list_relations(db: Database, query: RelationQuery) -> Page[Relation]:
    """Return the relations that match `query`. A record that is in several sources gives each relation once."""
    rows, locations_by_id = _fetch_relation_rows(db, query)
    relations = [
        Relation(
            subject=row.subject,
            object=row.object,
            type=row.type,
            role=row.role,
            amount=row.amount,
            currency=row.currency,
            share=row.share,
            start=row.start,
            end=row.end,
            record=row.record_identifier or locations_by_id[row.record_id],
            source=row.source,
            location=locations_by_id[row.node_id],
            quote=row.quote,
            subject_id=row.subject_id,
            object_id=row.object_id,
            node=str(row.node_id),
            unclear=row.is_ambiguous,
            basis=row.basis,
            key_coverage=row.key_coverage,
        )
        for row in rows
    ]
    return Page(relations, rows[0].total if rows else 0)


def list_ties(db: Database, query: RelationQuery, tie_relation: str | None = None) -> Page[Tie]:
    """Return those of the relations that are between a person and an organization."""
    rows, locations_by_id = _fetch_relation_rows(db, query, _IS_TIE, tie_relation)
    ties = []
    for row in rows:
        parties = [(row.subject, row.subject_id), (row.object, row.object_id)]
        (person, person_id), (organization, organization_id) = parties[
            :: 1 if row.subject_type == "person" else -1
        ]
        ties.append(
            Tie(
                person=person,
                organization=row.organization_name or organization,
                relation=row.tie_relation or _get_tie_relation(row.type),
                record=row.record_identifier or locations_by_id[row.record_id],
                source=row.source,
                location=locations_by_id[row.node_id],
                quote=row.quote,
                year=row.year or (int(row.start[:4]) if row.start else None),
                unclear=row.is_ambiguous,
                person_id=person_id,
                organization_id=organization_id,
                node=str(row.node_id),
                also=row.other_locations,
                type=row.type,
                role=row.role,
                amount=row.amount,
                currency=row.currency,
                share=row.share,
                start=row.start,
                end=row.end,
            )
        )
    return Page(ties, rows[0].total if rows else 0)


def list_totals(
    db: Database,
    query: RelationQuery,
    by_subject: bool,
    only_ties: bool = False,
    tie_relation: str | None = None,
) -> list[RelationTotal]:
    """Return the sum of the amounts of each subject or object in each currency, the largest first."""
    party, counterpart = ("subject_id", "object_id") if by_subject else ("object_id", "subject_id")
    rows = db.fetch_as(
        _PairTotal,
        f"""{_format_distinct_relations(_IS_TIE if only_ties else "true")}, counted AS (
                -- Each declaration of a person restates the posts of the earlier ones, with the pay up to its date.
                SELECT subject_id, object_id, currency, max(amount) AS amount FROM deduplicated
                GROUP BY subject_id, object_id, currency, relation_type, lower(role), start_date,
                         CASE WHEN tie_relation IS NULL OR start_date IS NULL THEN node_id END
            )
            SELECT coalesce(p.id::text, ''), coalesce(p.name, '{MISSING_NAME}'), currency,
                   coalesce(c.name, '{MISSING_NAME}'), sum(amount), count(*)
            FROM counted LEFT JOIN entity p ON p.id = {party} LEFT JOIN entity c ON c.id = {counterpart}
            GROUP BY p.id, currency, c.id
            ORDER BY p.id, currency, sum(amount) DESC NULLS LAST, count(*) DESC, c.name""",
        _format_parameters(query, tie_relation),
    )
    totals = []
    for (entity_id, name, currency), group in groupby(
        rows, key=lambda row: (row.entity_id, row.name, row.currency)
    ):
        pairs = list(group)
        amounts = [pair.amount for pair in pairs if pair.amount is not None]
        counterparts = [pair.counterpart for pair in pairs[:_MAX_COUNTERPART_COUNT]]
        count = sum(pair.relation_count for pair in pairs)
        totals.append(
            RelationTotal(
                name, entity_id, currency, float(sum(amounts)) if amounts else None, count, counterparts
            )
        )
    totals.sort(key=lambda total: (total.amount is None, -(total.amount or 0), -total.count, total.name))
    return totals[: query.limit]


def _fetch_relation_rows(
    db: Database, query: RelationQuery, condition: str = "true", tie_relation: str | None = None
) -> tuple[list[_RelationRow], dict[int, str]]:
    """Return the rows, and the locations of their nodes and records."""
    rows = db.fetch_as(
        _RelationRow,
        f"""{_format_distinct_relations(condition)}
            SELECT coalesce(s.name, null_name), s.type, coalesce(o.name, null_name), coalesce(subject_id::text, ''),
                   coalesce(object_id::text, ''), relation_type, role, amount::float, currency, share, start_date,
                   end_date, year, tie_relation, organization_name, is_ambiguous, basis,
                   round(key_coverage::numeric, 4)::float, identifier, record_id, source, node_id,
                   coalesce(quote, (SELECT btrim(substr(body, start_offset + 1, end_offset - start_offset))
                                    FROM field_value WHERE id = (SELECT field_value_id FROM get_node(node_id)))),
                   CASE WHEN cardinality(node_ids) = 1 THEN '{{}}' ELSE ARRAY(
                       SELECT (SELECT name FROM source WHERE id = source_id_of(other_id)) || ': ' || location(other_id)
                       FROM (SELECT DISTINCT unnest(node_ids)) n (other_id) WHERE other_id <> node_id ORDER BY 1) END,
                   (SELECT count(*) FROM deduplicated)
            FROM deduplicated LEFT JOIN entity s ON s.id = subject_id LEFT JOIN entity o ON o.id = object_id
            ORDER BY source, node_id, start_offset, organization_name, s.name, o.name, relation_type, role
            LIMIT %(limit)s""",
        _format_parameters(query, tie_relation),
    )
    return rows, locations.get_locations(
        db, (node_id for row in rows for node_id in (row.record_id, row.node_id))
    )


def _format_distinct_relations(condition: str) -> str:
    """Return the common table expression `deduplicated`, the relations that match the query and `condition`."""
    return f"""WITH edge AS (
            SELECT * FROM listed_relation WHERE %(ids)s::bigint[] IS NULL
            UNION ALL SELECT * FROM listed_relation WHERE subject_id = ANY(%(ids)s::bigint[])
            UNION ALL SELECT * FROM listed_relation WHERE object_id = ANY(%(ids)s::bigint[])
                                                      AND (subject_id = ANY(%(ids)s::bigint[])) IS NOT TRUE
        ), matching AS (
            SELECT e.*, s.name AS source, r.identifier,
                   CASE WHEN tie_relation IS NULL THEN coalesce(nullif(key, ''), node_id::text)
                        ELSE coalesce(r.identifier, e.record_id::text) END AS record_key
            FROM edge e JOIN source s ON s.id = source_id_of(node_id)
            LEFT JOIN record_identifier r ON r.record_id = e.record_id
            WHERE (%(type)s IS NULL OR relation_type = %(type)s) AND {_IN_PERIOD} AND {condition}
        ), deduplicated AS (
            SELECT DISTINCT ON ({_IDENTITY}) *, array_agg(node_id) OVER (PARTITION BY {_IDENTITY}) AS node_ids
            FROM matching ORDER BY {_IDENTITY}, is_ambiguous, source, node_id, start_offset
        )"""


def _format_parameters(query: RelationQuery, tie_relation: str | None) -> dict[str, object]:
    return query._asdict() | {
        "ids": None if query.entity_ids is None else format_array(query.entity_ids),
        "tie_relation": tie_relation,
        "tie_types": [str(type_) for type_ in RelationType if _get_tie_relation(type_) == tie_relation],
    }


def _get_tie_relation(relation_type: str) -> str:
    return TIE_RELATION_BY_TYPE.get(RelationType(relation_type), "other")
