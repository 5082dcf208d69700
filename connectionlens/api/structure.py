"""The operations that list the structure of the sources and the relations between entities."""

from pathlib import Path
from typing import TYPE_CHECKING

from connectionlens.api.listing import ListingApi
from connectionlens.model.entity import TIE_RELATIONS
from connectionlens.model.errors import UsageError, validate_choice
from connectionlens.model.relation import Relation, RelationTotal, RelationType
from connectionlens.model.results import Page, Tie
from connectionlens.model.schema import Schema, UnlinkedReference

if TYPE_CHECKING:
    from connectionlens.storage.relations import RelationQuery

Date = str | int | None


class StructureApi(ListingApi):
    def schema(self, *, rules: str | Path | None = None) -> Schema:
        """Return the collections of all sources, their foreign keys, and the references that match nothing.

        With `rules`, first apply the keys, subjects and relations that this rules file declares, with no reload.
        """
        from connectionlens.pipeline.schema_listing import describe_schema

        if rules:
            with self._open_pipeline() as pipeline:
                pipeline.apply_structure_rules(rules)
        with self._read_transaction() as db:
            return describe_schema(db)

    def unmatched_references(self) -> list[UnlinkedReference]:
        """Return each field of references that has values with no loaded record. Those values give no relation."""
        from connectionlens.storage import foreign_keys

        with self._read_transaction() as db:
            return foreign_keys.list_unlinked_references(db, max_coverage=1)

    def relations(
        self,
        name: str | None = None,
        *,
        type: str | None = None,
        since: Date = None,
        until: Date = None,
        limit: int | None = None,
    ) -> Page[Relation]:
        """Return all typed relations, or those of the entities that match `name`.

        `since` and `until` are dates, months or years. They select the relations whose period overlaps theirs.
        """
        from connectionlens.storage import relations

        with self._read_transaction() as db:
            return relations.list_relations(db, self._build_query(name, type, since, until, limit))

    def ties(
        self,
        name: str | None = None,
        *,
        relation: str | None = None,
        type: str | None = None,
        since: Date = None,
        until: Date = None,
        limit: int | None = None,
    ) -> Page[Tie]:
        """Return those of the `relations` that are between a person and an organization."""
        from connectionlens.storage import relations

        relation = relation and validate_choice("relation", relation, TIE_RELATIONS)
        with self._read_transaction() as db:
            return relations.list_ties(db, self._build_query(name, type, since, until, limit), relation)

    def relation_totals(
        self,
        name: str | None = None,
        *,
        group_by: str = "subject",
        only_ties: bool = False,
        relation: str | None = None,
        type: str | None = None,
        since: Date = None,
        until: Date = None,
        limit: int | None = None,
    ) -> list[RelationTotal]:
        """Return the summed amounts of `relations`, or of `ties`, per subject or object and per currency."""
        from connectionlens.storage import relations

        by_subject = validate_choice("group_by", group_by, ("subject", "object")) == "subject"
        relation = relation and validate_choice("relation", relation, TIE_RELATIONS)
        with self._read_transaction() as db:
            query = self._build_query(name, type, since, until, limit)
            return relations.list_totals(db, query, by_subject, only_ties or bool(relation), relation)

    def _build_query(
        self, name: str | None, type_name: str | None, since: Date, until: Date, limit: int | None
    ) -> "RelationQuery":
        from connectionlens.storage.relations import RelationQuery

        relation_type = (
            validate_choice("relation type", type_name.lower(), RelationType) if type_name else None
        )
        start, end = _parse_bound("since", since), _parse_bound("until", until)
        if start and end and start[: len(end)] > end:
            raise UsageError(f"Expected since <= until; got since={start} and until={end}.")
        return RelationQuery(self._find_entity_ids(name), relation_type, start, end, limit)


def _parse_bound(parameter: str, bound: Date) -> str | None:
    from connectionlens.text.dates import parse_date

    if bound is None or bound == "":
        return None
    date = parse_date(str(bound))
    if not date or date != parse_date(str(bound), month_first=True):
        raise UsageError(f"Expected {parameter} as 2020, 2020-06 or 2020-06-30; got {bound!r}.")
    return date.isoformat()
