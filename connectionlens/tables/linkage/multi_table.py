"""Linkage of three or more tables: each pair of tables is linked, and the matches are clustered together."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import accumulate, chain, combinations
from typing import Any

import numpy as np

from connectionlens.model.errors import UsageError
from connectionlens.model.table import Table
from connectionlens.tables.arrays import IndexPairs, list_group_rows
from connectionlens.tables.catalog import get_short_name
from connectionlens.tables.linkage.clustering import MUST_LINK_STRENGTH, cluster_pairs
from connectionlens.tables.linkage.column_selection import find_id_columns, get_row_ids
from connectionlens.tables.linkage.labels import compute_error_rates, read_pair_labels
from connectionlens.tables.linkage.matcher import ScoredPairs, expand_clusters
from connectionlens.tables.linkage.record_fusion import FusionSource, merge_clusters
from connectionlens.tables.linkage.results import Linkage
from connectionlens.tables.linkage.statistics import ColumnEvidence, ErrorRates, KeyProfile, RecordMatch

#: Links a left and a right table, with optional labels.
PairLinker = Callable[[Table, Table, Table | None], Linkage]


class MultiTableLinkage:
    """The interface of `Linkage` for any number of tables. A row id has the form `TABLE:ID`."""

    def __init__(
        self, tables: Sequence[Table], id: str | None, labels: Table | None, link_pair: PairLinker
    ) -> None:
        self.tables = list(tables)
        self._names = [get_short_name(table.name) for table in tables]
        if len(tables) < 2:
            raise UsageError(f"Expected at least two tables; got {len(tables)}.")
        if len(set(self._names)) < len(tables):
            raise UsageError(f"Table names must be unique; got {', '.join(self._names)}. Rename the files.")
        self._local_ids = [get_row_ids(table, find_id_columns([table], id)[0]) for table in tables]
        self._row_ids = [
            f"{name}:{row_id}"
            for name, ids in zip(self._names, self._local_ids, strict=True)
            for row_id in ids
        ]
        self._offsets = list(accumulate(map(len, tables), initial=0))
        self._table_indices = np.repeat(np.arange(len(tables)), list(map(len, tables)))
        self._labels = {} if labels is None else read_pair_labels(labels, [self._row_ids])
        #: The linkage of each pair of tables, keyed by their indices.
        self._pairwise = {
            (left, right): link_pair(tables[left], tables[right], self._select_labels(left, right))
            for left, right in combinations(range(len(tables)), 2)
        }
        self._direct_matches: dict[int, RecordMatch] = {}
        for (left, right), linkage in self._pairwise.items():
            matches = list(linkage)
            pairs = linkage.find_input_indices(matches)
            keys = IndexPairs(
                pairs.left + self._offsets[left], pairs.right - len(tables[left]) + self._offsets[right]
            )
            self._direct_matches |= dict(zip(keys.keys.tolist(), matches, strict=True))
        self.threshold = self._pairwise[0, 1].threshold
        strengths = {key: match.probability for key, match in self._direct_matches.items()}
        self._scored = _build_scored_pairs(strengths)
        for (left, right), is_match in self._labels.items():
            strengths[left << 32 | right] = MUST_LINK_STRENGTH if is_match else -np.inf
        edges = _build_scored_pairs(strengths)
        self._cluster_ids = cluster_pairs(
            len(self._row_ids), None, edges.pairs, edges.probability, self.threshold, 0
        )

    def __len__(self) -> int:
        return len(self._matches)

    def __iter__(self) -> Iterator[RecordMatch]:
        return iter(self._matches.values())

    @property
    def parts(self) -> list[Linkage]:
        """The linkage of each pair of tables."""
        return list(self._pairwise.values())

    @property
    def expected_matches(self) -> float:
        return sum(linkage.expected_matches for linkage in self._pairwise.values())

    @property
    def queued_count(self) -> int:
        return sum(linkage.queued_count for linkage in self._pairwise.values())

    @property
    def notes(self) -> list[str]:
        return [
            f"{self._format_pair(key)}: {note}"
            for key, linkage in self._pairwise.items()
            for note in linkage.notes
        ]

    def columns(self) -> dict[str, list[Any]]:
        return {name: [getattr(match, name) for match in self] for name in RecordMatch._fields}

    def clusters(self) -> list[list[int]]:
        """Return the zero-based rows of each cluster of two or more, numbered through all tables."""
        return [rows.tolist() for rows in list_group_rows(self._cluster_ids) if len(rows) > 1]

    def explain(self, links: Sequence[RecordMatch]) -> list[list[ColumnEvidence]]:
        rows = {row_id: row for row, row_id in enumerate(self._row_ids)}
        local_ids = list(chain(*self._local_ids))
        links_by_pair = defaultdict[tuple[int, int], dict[int, RecordMatch]](dict)
        for position, link in enumerate(links):
            left, right = rows[link.left], rows[link.right]
            key = int(self._table_indices[left]), int(self._table_indices[right])
            links_by_pair[key][position] = link._replace(left=local_ids[left], right=local_ids[right])
        evidence: dict[int, list[ColumnEvidence]] = {}
        for key, local_links in links_by_pair.items():
            evidence |= zip(local_links, self._pairwise[key].explain(list(local_links.values())), strict=True)
        return [evidence[position] for position in range(len(links))]

    def questions(self, count: int) -> list[RecordMatch]:
        questions = [
            question._replace(
                left=f"{self._names[left]}:{question.left}", right=f"{self._names[right]}:{question.right}"
            )
            for (left, right), linkage in self._pairwise.items()
            for question in linkage.questions(count)
        ]
        return sorted(questions, key=lambda question: abs(question.probability - 0.5))[:count]

    def keys(self) -> list[KeyProfile]:
        return [
            replace(profile, column=f"{self._format_pair(key)}: {profile.column}")
            for key, linkage in self._pairwise.items()
            for profile in linkage.keys()  # noqa: SIM118
        ]

    def errors(self, truth: Table) -> ErrorRates:
        predicted = IndexPairs.from_keys(np.array(list(self._matches), np.int64)).to_set()
        pair_count = sum(linkage.input.rows.pair_count for linkage in self._pairwise.values())
        return compute_error_rates(predicted, read_pair_labels(truth, [self._row_ids]), pair_count)

    def merged(self) -> Table:
        sources = [
            FusionSource(
                self.tables[0], self._pairwise[0, 1].input.clean_tables[0], self._local_ids[0], "", {}
            )
        ]
        for right in range(1, len(self.tables)):
            # A column takes the output name of its partner in the earliest table that has one.
            paired_names = {
                name: sources[left].paired_names.get(left_name, left_name)
                for left in reversed(range(right))
                for name, left_name in self._pairwise[left, right].input.paired_names.items()
            }
            clean_table = self._pairwise[0, right].input.clean_tables[1]
            sources.append(
                FusionSource(self.tables[right], clean_table, self._local_ids[right], "", paired_names)
            )
        sources = [
            source._replace(id_column_name=f"{name} rows")
            for source, name in zip(sources, self._names, strict=True)
        ]
        return merge_clusters(sources, [rows.tolist() for rows in list_group_rows(self._cluster_ids)], {})

    @cached_property
    def _matches(self) -> dict[int, RecordMatch]:
        """The cross-table pairs of each cluster, by pair key."""
        pairs, probability, _ = expand_clusters(None, self._cluster_ids, self._scored, self.threshold)
        is_cross_table = self._table_indices[pairs.left] != self._table_indices[pairs.right]
        pairs, probability = pairs.take(is_cross_table), probability[is_cross_table].round(4)
        return {
            key: RecordMatch(
                self._row_ids[left],
                self._row_ids[right],
                value,
                self._direct_matches[key].reason if key in self._direct_matches else "through other rows",
            )
            for key, left, right, value in zip(pairs.keys.tolist(), *pairs, probability.tolist(), strict=True)
        }

    def _format_pair(self, table_indices: tuple[int, int]) -> str:
        return " and ".join(self._names[index] for index in table_indices)

    def _select_labels(self, left: int, right: int) -> Table | None:
        """Return the labels between two tables, with their local row ids."""
        rows = [
            (
                self._local_ids[left][first - self._offsets[left]],
                self._local_ids[right][second - self._offsets[right]],
                str(is_match),
            )
            for (first, second), is_match in self._labels.items()
            if (self._table_indices[first], self._table_indices[second]) == (left, right)
        ]
        return Table.from_rows("labels", ("left id", "right id", "label"), rows) if rows else None


def _build_scored_pairs(scores: dict[int, float]) -> ScoredPairs:
    keys = sorted(scores)
    return ScoredPairs(
        IndexPairs.from_keys(np.array(keys, np.int64)), np.array([scores[key] for key in keys]), ""
    )
