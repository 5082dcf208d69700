"""Filters and facets that depend on the record of a hit: the entities that it names, and its dates."""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain, compress, islice

import numpy as np

from connectionlens.explore import term_resolution
from connectionlens.explore.graph.csr import BoolArray, IndexArray, Int64Array
from connectionlens.explore.graph.indices import pack_pairs, unpack_pairs
from connectionlens.explore.results import Facet
from connectionlens.explore.search.dates import YEAR_FACTOR, RecordDates, get_record_dates, parse_period
from connectionlens.explore.snapshot import Snapshot
from connectionlens.model.arrays import expand_key_ranges, sort_distinct
from connectionlens.model.errors import UsageError
from connectionlens.model.write_batch import SOURCE_SHIFT
from connectionlens.storage import entities
from connectionlens.storage.database import Database
from connectionlens.storage.text_index import Posting

_MAX_ENTITY_FACETS = 20


class RecordFilter:
    """Selects the records that name an entity for each of `entity_names` and have a date in the period."""

    def __init__(
        self,
        db: Database,
        snapshot: Snapshot,
        entity_names: Sequence[str],
        since: str | None,
        until: str | None,
    ) -> None:
        self._db, self._snapshot = db, snapshot
        self.entity_ids: set[int] = set()
        self._mention_nodes: list[IndexArray] = []
        self._selections: list[IndexArray] = []
        for name in entity_names:
            self._add_entity(name)
        if since or until:
            first_day, last_day = parse_period(since, until)
            dates = self._dates
            self._selections.append(
                dates.records[(dates.last_days >= first_day) & (dates.first_days <= last_day)]
            )

    def list_mention_nodes(self) -> list[int]:
        """Return the ids of the nodes that mention one of the entities."""
        node_ids: list[int] = self._snapshot.vertices.ids[
            np.unique(np.concatenate(self._mention_nodes))
        ].tolist()
        return node_ids

    def filter_postings(self, postings: list[Posting]) -> list[Posting]:
        """Return `postings` reduced to their nodes in the selected records."""
        if not self._selections:
            return postings
        records = self._get_records(postings)
        is_selected = iter(
            np.all([np.isin(records, selection) for selection in self._selections], 0).tolist()
        )
        reduced = (
            (
                posting,
                list(compress(posting.node_indices, list(islice(is_selected, len(posting.node_indices))))),
            )
            for posting in postings
        )
        return [
            posting._replace(node_indices=node_indices) for posting, node_indices in reduced if node_indices
        ]

    def count_facets(self, postings: list[Posting]) -> dict[str, tuple[Facet, ...]]:
        """Count the hits by the people and organizations, and by the years, of their records."""
        records, hit_counts = np.unique(self._get_records(postings), return_counts=True)
        return {
            "entity": self._count_entities(records, hit_counts),
            "year": self._count_years(records, hit_counts),
        }

    @cached_property
    def _dates(self) -> RecordDates:
        return self._snapshot.get_derived(get_record_dates, self._db)

    def _add_entity(self, name: str) -> None:
        matches = term_resolution.resolve_term(self._db, self._snapshot, name)
        if not (entity_ids := [entity.id for entity, _ in matches.entities]):
            suggestions = matches.to_resolved_term().suggestions
            hint = f" Did you mean {suggestions[0].name!r}?" if suggestions else ""
            raise UsageError(f"No entity matches {name!r}.{hint}")
        vertices = self._snapshot.vertices
        is_mention = np.isin(vertices.mention_targets, self._snapshot.get_entity_vertices(entity_ids))
        self.entity_ids.update(entity_ids)
        self._mention_nodes.append(vertices.mention_nodes[is_mention])
        self._selections.append(self._snapshot.mentions.records[is_mention])

    def _get_records(self, postings: list[Posting]) -> IndexArray:
        """Return the record vertex of each node of each posting."""
        first_ids = np.array([posting.source_id << SOURCE_SHIFT for posting in postings], np.int64)
        node_ids = np.fromiter(chain.from_iterable(posting.node_indices for posting in postings), np.int64)
        node_ids += first_ids.repeat([len(posting.node_indices) for posting in postings])
        return self._snapshot.vertices.records[self._snapshot.get_node_vertices(node_ids)]

    def _count_entities(self, records: IndexArray, hit_counts: Int64Array) -> tuple[Facet, ...]:
        snapshot = self._snapshot
        edges, record_positions = snapshot.get_party_mentions(records)
        pairs = sort_distinct(pack_pairs(record_positions, snapshot.vertices.mention_targets[edges]))
        record_positions, parties = unpack_pairs(pairs)
        distinct_parties, counts = _sum_by_key(parties, hit_counts[record_positions])
        top = np.argsort(-counts, kind="stable")[:_MAX_ENTITY_FACETS]
        entity_ids = snapshot.vertices.ids[distinct_parties[top]].tolist()
        names = {entity.id: entity.name for entity in entities.find_by_ids(self._db, entity_ids)}
        return tuple(
            Facet(f"id:{entity_id}", names[entity_id], count)
            for entity_id, count in zip(entity_ids, counts[top].tolist(), strict=True)
        )

    def _count_years(self, records: IndexArray, hit_counts: Int64Array) -> tuple[Facet, ...]:
        dates = self._dates
        rows, record_positions = expand_key_ranges(dates.records, records)
        years = dates.first_days[rows] // YEAR_FACTOR
        # A record's dates are sorted, so its repeated years are adjacent.
        is_first: BoolArray = (np.diff(years, prepend=-1) != 0) | (np.diff(record_positions, prepend=-1) != 0)
        distinct_years, counts = _sum_by_key(years[is_first], hit_counts[record_positions[is_first]])
        pairs = zip(distinct_years.tolist(), counts.tolist(), strict=True)
        return tuple(Facet(str(year), str(year), count) for year, count in sorted(pairs, reverse=True))


def _sum_by_key(keys: IndexArray, weights: Int64Array) -> tuple[IndexArray, Int64Array]:
    distinct_keys, inverse = np.unique(keys, return_inverse=True)
    return distinct_keys, np.bincount(inverse, weights).astype(np.int64)
