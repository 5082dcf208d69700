"""Query operations. Each reads one revision of the graph, even during a load."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from connectionlens.api.session import Session
from connectionlens.investigation.list_entries import read_list_entries
from connectionlens.model.entity import EntityType
from connectionlens.model.errors import UsageError, validate_choice
from connectionlens.model.screening import ListEntry

if TYPE_CHECKING:
    import networkx

    from connectionlens.explore import results
    from connectionlens.explore.metapaths.counting import MetapathIndex
    from connectionlens.explore.snapshot import Snapshot, SnapshotCache
    from connectionlens.model.table import Table

OneOrManyStrings = str | Path | Iterable[str | Path]


class QueryOperations(Session):
    def search(
        self,
        text: str = "",
        *,
        sources: OneOrManyStrings = (),
        fields: OneOrManyStrings = (),
        formats: OneOrManyStrings = (),
        entity: OneOrManyStrings = (),
        since: str | int | None = None,
        until: str | int | None = None,
        facets: bool = False,
        limit: int | None = None,
        offset: int = 0,
    ) -> "results.SearchResult":
        """Return the values that match the query `text`, regardless of case and accents, the best first.

        The syntax has `OR`, `NOT`, parentheses, `"a phrase"`, `prefix*`, `fuzzy~` and `"near words"~N`. `entity`
        (names or ids) and `since` and `until` (YYYY, YYYY-MM or YYYY-MM-DD) select records. With an `entity` and
        no `text`, the hits are the entity's mentions. `facets` adds hit counts by source, format, entity and year.
        """
        from connectionlens.explore.search.engine import SearchQuery, search_text

        _validate_page(limit, offset)
        query = SearchQuery(
            text,
            sources=_to_string_list(sources),
            fields=_to_string_list(fields),
            formats=_to_string_list(formats),
            entities=_to_string_list(entity),
            since=str(since) if since else None,
            until=str(until) if until else None,
            with_facets=facets,
            limit=limit,
            offset=offset,
        )
        with self._read_transaction() as db:
            return search_text(db, query, self._get_snapshot)

    def connect(
        self,
        *names: str,
        k: int = 10,
        avoid: OneOrManyStrings = (),
        sources: OneOrManyStrings = (),
        max_records: int | None = None,
        stated_only: bool = False,
        timeout: float = 10,
        weak: bool = False,
        is_step_rejected: "Callable[[results.Step], bool] | None" = None,
    ) -> "results.Connections":
        """Return the `k` highest-scoring connections between two to five names, keywords or ids.

        If `weak` is true, weak connections are appended until there are `k` answers. `avoid` excludes names,
        whole values, record identifiers and ids. `timeout` is in seconds. An answer is skipped if one of its
        steps is marked false in a case, or if `is_step_rejected` returns true for one.
        """
        from connectionlens.explore.connect import ConnectQuery, find_connections
        from connectionlens.investigation.step_signatures import build_rejection_predicate

        terms = [term for name in names for term in _to_string_list(name)]
        filters = _to_string_list(avoid), _to_string_list(sources), max_records, stated_only
        with self._open_snapshot() as snapshot:
            query = ConnectQuery(
                terms, k, *filters, timeout, weak, build_rejection_predicate(self._db, is_step_rejected)
            )
            result = find_connections(self._db, snapshot, query)
            warnings = tuple(gap.text for gap in self.gaps())
            return replace(
                result,
                complete=result.complete and bool(result.answers or not warnings),
                terms=tuple(map(self._describe_term, result.terms)),
                warnings=warnings,
            )

    def show(self, name: str, *, limit: int | None = None) -> "results.ShowResult":
        """Return an entity's spellings, timeline and, per source, up to `limit` relations, mentions and neighbors."""
        from connectionlens.explore import entity_profile

        _validate_page(limit, 0)
        with self._open_snapshot() as snapshot:
            result = entity_profile.show_entity(self._db, snapshot, name, limit)
            return replace(result, term=self._describe_term(result.term))

    def overlap(
        self,
        left: str | Path,
        right: str | Path,
        *,
        type: str | None = None,
        limit: int | None = None,
        offset: int = 0,
    ) -> "results.Page[results.Overlap]":
        """Return the entities that the files or directories `left` and `right` both name, with a quotation from each.

        Locations, dates and URIs are listed only if `type` asks for them.
        """
        from connectionlens.explore.overlap import find_overlap

        _validate_page(limit, offset)
        page = slice(offset, None if limit is None else offset + limit)
        entity_type = _parse_entity_type(type) if type else None
        with self._open_snapshot() as snapshot:
            return find_overlap(self._db, snapshot, str(left), str(right), entity_type, page)

    def suggest(self, prefix: str, *, limit: int = 10) -> "tuple[results.Suggestion, ...]":
        """Return the entities whose names contain the words of `prefix`, the last as a prefix, by mention count."""
        from connectionlens.explore import descriptions, term_resolution

        _validate_page(limit, 0)
        with self._db.transaction(snapshot=True):
            suggestions = term_resolution.complete_name(self._db, prefix, limit)
            return descriptions.describe_homonyms(self._db, self._get_snapshot, suggestions)

    def related(self, name: str) -> "tuple[results.Suggestion, ...]":
        """Return probable duplicates and affiliates of `name` that `ties(name)` does not include."""
        from connectionlens.explore import term_resolution

        with self._read_transaction():
            return term_resolution.build_suggestions(term_resolution.find_related_entities(self._db, name))

    def neighbours(
        self, id: str, *, avoid: OneOrManyStrings = (), limit: int | None = None, offset: int = 0
    ) -> "results.Neighbours":
        """Return one page of the edges incident to the node, entity or record with `id`. `avoid` is as in `connect`."""
        from connectionlens.explore import neighbors

        _validate_page(limit, offset)
        with self._open_snapshot() as snapshot:
            return neighbors.list_neighbors(self._db, snapshot, id, _to_string_list(avoid), limit, offset)

    def record(self, id: str) -> "results.Record":
        """Return the record that contains the node `id`, with each value's location, null label and mentions."""
        from connectionlens.explore import record_view

        with self._open_snapshot() as snapshot:
            return record_view.get_record(self._db, snapshot, id)

    def paths(self, start: str, end: str, *, limit: int | None = None) -> "results.Page[results.PathKind]":
        """Return the metapaths between the entity types `start` and `end`, with their path counts."""
        _validate_page(limit, 0)
        with self._open_metapath_index(start, end) as paths:
            return paths.list_kinds(limit)

    def path_rows(
        self, start: str, end: str, number: int, *, limit: int | None = None, offset: int = 0
    ) -> "results.Page[results.PathRow]":
        """Return one page of the paths of the metapath that `paths` ranks as `number`."""
        _validate_page(limit, offset)
        with self._open_metapath_index(start, end) as paths:
            return paths.list_rows(number, limit, offset)

    def screen(
        self,
        names: "str | Path | Table | Iterable[str | ListEntry]",
        *,
        column: OneOrManyStrings = (),
        encoding: str | None = None,
    ) -> "list[results.ScreeningMatch]":
        """Each name of a list, a table or a file against the graph. Several columns are read as one name."""
        from connectionlens.explore.name_lookup import EntityIndex
        from connectionlens.explore.screening import screen_names
        from connectionlens.parallel.executor import WorkerPool

        listed = read_list_entries(names, _to_string_list(column), encoding)
        with self._read_transaction() as db, WorkerPool() as workers:
            return screen_names(db, listed, EntityIndex(db, workers))

    def to_networkx(self) -> "networkx.MultiDiGraph":
        """Return the `nodes` and `edges` views as a graph, without node locations."""
        import networkx

        from connectionlens.storage import views

        graph = networkx.MultiDiGraph()
        with self._read_transaction():
            for node, *row in views.stream_nodes(self._db):
                columns = zip(views.NODE_COLUMNS, row, strict=True)
                graph.add_node(node, **{name: value for name, value in columns if value is not None})
            for origin, target, *row in views.stream_edges(self._db):
                graph.add_edge(origin, target, **dict(zip(views.EDGE_COLUMNS, row, strict=True)))
        return graph

    @cached_property
    def _snapshot_cache(self) -> "SnapshotCache":
        from connectionlens.explore.snapshot import SnapshotCache

        return SnapshotCache()

    @contextmanager
    def _open_snapshot(self) -> Iterator["Snapshot"]:
        with self._read_transaction():
            yield self._get_snapshot()

    def _get_snapshot(self) -> "Snapshot":
        """Return the snapshot of the revision that the current transaction sees."""
        return self._snapshot_cache.get_current(self._db)

    def _describe_term(self, term: "results.ResolvedTerm") -> "results.ResolvedTerm":
        from connectionlens.explore.descriptions import describe_homonyms

        return replace(term, entities=describe_homonyms(self._db, self._get_snapshot, term.entities))

    @contextmanager
    def _open_metapath_index(self, start: str, end: str) -> Iterator["MetapathIndex"]:
        types = _parse_entity_type(start), _parse_entity_type(end)
        with self._open_snapshot() as snapshot:
            yield self._metapath_cache(self._db, snapshot, *types)

    @cached_property
    def _metapath_cache(self) -> "Callable[..., MetapathIndex]":
        """Cache the last metapath index: building it takes seconds, and every page request needs it."""
        from connectionlens.explore.metapaths.counting import MetapathIndex

        return lru_cache(1)(MetapathIndex)


def _to_string_list(texts: OneOrManyStrings) -> list[str]:
    return [str(text) for text in ([texts] if isinstance(texts, str | Path) else texts)]


def _parse_entity_type(name: str) -> EntityType:
    return EntityType(validate_choice("type", name.lower(), list(EntityType)))


def _validate_page(limit: int | None, offset: int) -> None:
    if offset < 0 or (limit is not None and limit < 1):
        raise UsageError(f"Expected limit >= 1 and offset >= 0; got {limit=}, {offset=}.")
