"""The result of linking one or two tables."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from connectionlens.model.errors import UsageError
from connectionlens.model.table import Table
from connectionlens.rules.matching_dependencies import MergeFunction
from connectionlens.tables.arrays import IndexPairs, Int64Array, list_group_rows
from connectionlens.tables.linkage.classifier import select_uncertain_pairs
from connectionlens.tables.linkage.column_selection import concatenate_cells
from connectionlens.tables.linkage.comparison_levels import ComparisonLevel, compare_pairs, format_reasons
from connectionlens.tables.linkage.diagnostics import diagnose_fit
from connectionlens.tables.linkage.key_discovery import compute_key_profile
from connectionlens.tables.linkage.labels import compute_error_rates, read_pair_labels
from connectionlens.tables.linkage.linkage_input import LinkageInput
from connectionlens.tables.linkage.matcher import ClusterPairs, LabeledPairs, ScoredPairs, expand_clusters
from connectionlens.tables.linkage.record_fusion import FusionSource, merge_clusters
from connectionlens.tables.linkage.statistics import ColumnEvidence, ErrorRates, KeyProfile, RecordMatch
from connectionlens.text.normalization import normalize_text


@dataclass
class Linkage:
    """Iteration yields every pair of each cluster, in input row order."""

    input: LinkageInput
    #: The blocking selectors that generated the candidate pairs.
    selectors: list[str]
    scored: ScoredPairs
    threshold: float
    _labels: LabeledPairs
    _cluster_ids: Int64Array
    _merge_functions: dict[str, MergeFunction]
    #: The number of entity pairs that were added to the review queue.
    queued_count: int = 0

    def __len__(self) -> int:
        return self._matches.pairs.size

    def __iter__(self) -> Iterator[RecordMatch]:
        return map(RecordMatch, *self.columns().values())

    @property
    def expected_matches(self) -> float:
        """The estimated number of true matches among the candidate pairs, including those below the threshold."""
        return float(self.scored.probability.sum())

    @property
    def parts(self) -> list["Linkage"]:
        """The linkages of one or two tables that this result consists of."""
        return [self]

    @cached_property
    def notes(self) -> list[str]:
        """Warnings that the fit is degenerate."""
        return diagnose_fit(self.input.rows, self.scored, self._cluster_ids) if self.scored.pairs.size else []

    def columns(self) -> dict[str, list[Any]]:
        """Return the matches in columnar form, which is faster than iteration and suits a data frame."""
        return self._build_columns(self._matches)

    def clusters(self) -> list[list[int]]:
        """Return the zero-based rows of each cluster of two or more. Right-table rows follow the left-table rows."""
        return [rows for rows in self._list_cluster_rows() if len(rows) > 1]

    def explain(self, links: Sequence[RecordMatch]) -> list[list[ColumnEvidence]]:
        """Return the evidence of each compared column, for each of `links`."""
        if not links:
            return []
        rows, input_pairs = self.input.rows, self.find_input_indices(links)
        pairs = IndexPairs(*(rows.sorted_indices[side] for side in input_pairs)).sort_endpoints()
        levels, model = compare_pairs(rows, pairs), self.scored.fellegi_sunter
        bits = np.full(levels.shape, None)
        if model:
            bits = (model.compute_weights(pairs, levels).columns / np.log(2)).round(1)
        evidence_by_column = [
            self._build_evidence(column.name, input_pairs, column_levels, weights)
            for column, column_levels, weights in zip(
                rows.columns, levels.tolist(), bits.tolist(), strict=True
            )
        ]
        return list(map(list, zip(*evidence_by_column, strict=True)))

    def questions(self, count: int) -> list[RecordMatch]:
        """Return up to `count` unlabeled pairs with the most uncertain probability."""
        if count < 1:
            raise UsageError(f"count must be at least 1; got {count}.")
        is_unlabeled = ~np.isin(self.scored.pairs.keys, self._labels.pairs.keys)
        pairs, probability = self.scored.pairs.take(is_unlabeled), self.scored.probability[is_unlabeled]
        indices = np.array(select_uncertain_pairs(pairs, probability, count), np.int64)
        queries = ClusterPairs(pairs.take(indices), probability[indices], np.zeros(len(indices), bool))
        return list(map(RecordMatch, *self._build_columns(queries).values()))

    def keys(self) -> list[KeyProfile]:
        """Return the key statistics of each compared column."""
        rows = self.input.rows
        return [
            compute_key_profile(column, self._matches.pairs, rows.left_row_count) for column in rows.columns
        ]

    def errors(self, truth: Table) -> ErrorRates:
        """Return the error rates against `truth`, a table of the true pairs."""
        predicted = self._to_input_indices(self._matches.pairs).to_set()
        return compute_error_rates(
            predicted, read_pair_labels(truth, self.input.row_ids), self.input.rows.pair_count
        )

    def merged(self) -> Table:
        """Return a table with one row per cluster or unmatched row, and the ids of its input rows."""
        tables = self.input
        id_column_names = ["rows"] if len(tables.tables) == 1 else ["left rows", "right rows"]
        paired_names = [{}, tables.paired_names]
        sources = map(
            FusionSource, tables.tables, tables.clean_tables, tables.row_ids, id_column_names, paired_names
        )
        return merge_clusters(list(sources), self._list_cluster_rows(), self._merge_functions)

    def find_input_indices(self, links: Sequence[RecordMatch]) -> IndexPairs:
        """Return the zero-based input rows of `links`. Right-table rows follow the left-table rows."""
        indices = [{row_id: index for index, row_id in enumerate(row_ids)} for row_ids in self.input.row_ids]
        left = np.array([indices[0][link.left] for link in links], np.int64)
        right = np.array([indices[-1][link.right] for link in links], np.int64)
        return IndexPairs(left, right + (self.input.rows.left_row_count or 0))

    @cached_property
    def _matches(self) -> ClusterPairs:
        matches = expand_clusters(
            self.input.rows.left_row_count, self._cluster_ids, self.scored, self.threshold
        )
        order = np.argsort(self._to_input_indices(matches.pairs).keys)
        return ClusterPairs(matches.pairs.take(order), matches.probability[order], matches.is_indirect[order])

    def _to_input_indices(self, pairs: IndexPairs) -> IndexPairs:
        return IndexPairs(*(self.input.rows.input_indices[side] for side in pairs)).sort_endpoints()

    def _build_columns(self, matches: ClusterPairs) -> dict[str, list[Any]]:
        row_ids = np.array(list(chain(*self.input.row_ids)), object)
        left, right = (row_ids[side].tolist() for side in self._to_input_indices(matches.pairs))
        reasons = format_reasons(self.input.rows, matches.pairs, matches.is_indirect)
        return dict(
            zip(
                RecordMatch._fields,
                (left, right, matches.probability.round(4).tolist(), reasons),
                strict=True,
            )
        )

    def _list_cluster_rows(self) -> list[list[int]]:
        return [rows.tolist() for rows in list_group_rows(self._cluster_ids[self.input.rows.sorted_indices])]

    def _build_evidence(
        self, name: str, pairs: IndexPairs, levels: list[int], weights: list[float | None]
    ) -> list[ColumnEvidence]:
        raw_cells, clean_cells = (
            concatenate_cells(tables, self.input.comparisons[name])
            for tables in (self.input.tables, self.input.clean_tables)
        )
        evidence = []
        for left, right, level, weight in zip(*pairs, levels, weights, strict=True):
            is_redundant = level == ComparisonLevel.MISSING and all(
                normalize_text(clean_cells[row]) for row in (left, right)
            )
            agreement = "counted in other columns" if is_redundant else ComparisonLevel(level).name.lower()
            evidence.append(ColumnEvidence(name, raw_cells[left], raw_cells[right], agreement, weight))
        return evidence
