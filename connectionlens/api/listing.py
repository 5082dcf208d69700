"""The operations that list a graph's content."""

from collections.abc import Iterable
from pathlib import Path

from connectionlens.api.session import Session
from connectionlens.model.column import NullStatus
from connectionlens.model.entity import EntityType
from connectionlens.model.errors import validate_choice
from connectionlens.model.results import (
    Entity,
    EntityOrder,
    FieldNullCount,
    FieldSummary,
    Mention,
    Node,
    Null,
    Overview,
    Page,
    Source,
    Stats,
)


class ListingApi(Session):
    def sources(self, *, superseded: bool = False) -> list[Source]:
        """Return each loaded or failed path, and with `superseded` also its earlier versions."""
        from connectionlens.storage import sources

        with self._read_transaction("sources") as db:
            return sources.list_sources(db, superseded)

    def stats(self) -> Stats:
        """Return the graph's size and the last build's time per stage."""
        from connectionlens.storage import reports

        with self._read_transaction() as db:
            return reports.get_stats(db)

    def overview(self) -> Overview:
        """Return the numbers of sources and entities, and the last build's times. Unlike `stats`, it is quick."""
        from connectionlens.storage import reports

        with self._read_transaction() as db:
            return reports.get_overview(db)

    def revision(self) -> str:
        """Return a cache key that changes whenever the graph does."""
        from connectionlens.storage import schema

        return schema.get_revision(self._db)

    def nulls(
        self,
        *,
        field: str | None = None,
        suspected: bool = False,
        sample: int | None = None,
        uncertain: bool = False,
        limit: int | None = None,
    ) -> list[Null]:
        """Return each (field, value) that is or may be a disguised missing value, the most frequent first.

        `suspected` lists only suspected and redacted values. To audit the detector, take a `sample` of that size,
        or list the `uncertain` labels first, including those of real values.
        """
        from connectionlens.storage import fields, reports
        from connectionlens.storage.reports import NullOrder

        statuses = [NullStatus.SUSPECTED, NullStatus.REDACTED if suspected else NullStatus.NULL]
        statuses += [NullStatus.REAL] * (uncertain and not suspected)
        order = NullOrder.SAMPLE if sample else NullOrder.UNCERTAIN if uncertain else NullOrder.COUNT
        with self._read_transaction() as db:
            if field is not None:
                known_fields = fields.get_fields(db).values()
                validate_choice(
                    "field", field, {name for known in known_fields for name in (known.path, known.name)}
                )
            return reports.list_nulls(db, statuses, field, order, sample or limit)

    def fields(self) -> list[FieldSummary]:
        """Return each field's null ratio, extraction mode, extraction time and skipped characters."""
        from connectionlens.storage import reports

        with self._read_transaction() as db:
            return reports.list_field_summaries(db)

    def null_counts(self) -> list[FieldNullCount]:
        """Return each field's numbers of values and of nulls, much sooner than `fields` does."""
        from connectionlens.storage import reports

        with self._read_transaction() as db:
            return reports.list_null_counts(db)

    def entities(
        self,
        name: str | None = None,
        *,
        type: str | Iterable[str] | None = None,
        order: str = "mentions",
        limit: int | None = None,
    ) -> Page[Entity]:
        """Return all entities, or those whose name contains the words of `name`.

        They are ranked by `order`: `mentions`, `relations` (distinct partners) or `sources`. `type` is one
        type or several.
        """
        from connectionlens.storage.entity_details import list_entities

        type_names = [type] if isinstance(type, str) else type
        entity_types = (
            [str(validate_choice("type", name, EntityType)) for name in type_names or ()] if type else None
        )
        entity_order = EntityOrder(validate_choice("order", order, EntityOrder))
        with self._read_transaction() as db:
            return list_entities(db, entity_types, self._find_entity_ids(name), entity_order, limit)

    def mentions(
        self, name: str | None = None, *, type: str | None = None, limit: int | None = None
    ) -> list[Mention]:
        """Return all mentions, or those of the entities whose name contains the words of `name`."""
        from connectionlens.storage import reports

        entity_type = type and validate_choice("type", type, EntityType)
        with self._read_transaction() as db:
            return reports.list_mentions(db, entity_type, self._find_entity_ids(name), limit)

    def nodes(self, source: str | Path) -> list[Node]:
        """Return the stored tree of `source`, in document order."""
        from connectionlens.storage import reports, sources
        from connectionlens.storage.source_lookup import match_source_path

        with self._read_transaction() as db:
            source_ids_by_path = sources.get_current_paths(db)
            path = match_source_path(source, source_ids_by_path)
            return reports.list_nodes(db, source_ids_by_path[path], path)

    def _find_entity_ids(self, name: str | None) -> list[int] | None:
        if name is None:
            return None
        from connectionlens.explore import term_resolution

        return [entity.id for entity in term_resolution.find_named_entities(self._db, name)]
