"""Value-based repair of an encoded table by weighted majority vote."""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from connectionlens.rules.dependencies import Dependency
from connectionlens.tables.arrays import BoolArray, Int64Array
from connectionlens.tables.constraints.typo_detection import VariantIndex, is_correctable
from connectionlens.tables.constraints.violations import find_dangling_keys, format_dependency
from connectionlens.tables.constraints.voting import MajorityVote, VoteResult
from connectionlens.tables.encoding import NULL_CODE, EncodedTable

#: Bounds the iterations, since contradictory dependencies never converge.
_MAX_ITERATIONS = 6
#: Minimum number of rows with the winning value for a discovered dependency to correct a typo.
_MIN_SUPPORT_COUNT = 3


class Repairer:
    """Repairs `table` in place and records the reason for the last change of each cell."""

    def __init__(
        self, table: EncodedTable, declared: list[Dependency], tables: Mapping[str, EncodedTable]
    ) -> None:
        self.table, self._tables, self._declared = table, tables, declared
        self.variable_dependencies = [
            dependency for dependency in declared if not dependency.target and not dependency.right[0].value
        ]
        self.weights = np.ones(table.row_count)
        #: Appended to each reason when rows are weighted.
        self.reason_suffix = ""
        self.reasons: dict[tuple[int, str], str] = {}
        self.original_codes = {column_name: codes.copy() for column_name, codes in table.codes.items()}
        self._get_variant_index = cache(
            lambda column_name: VariantIndex(table.texts[column_name], self.original_codes[column_name])
        )

    def create_vote(self, dependency: Dependency) -> MajorityVote:
        column = dependency.right[0].column
        return MajorityVote(
            self.table.group_by_terms(dependency.left),
            self.table.codes[column],
            self._get_variant_index(column),
        )

    def repair_columns(self, discovered: list[Dependency], break_ties: bool = False) -> None:
        """Vote on each column until convergence, starting with the columns that determine others."""
        for dependency in self._declared:
            if dependency.target:
                self._correct_references(dependency)
        left_side_counts = Counter(term.column for dependency in self._declared for term in dependency.left)
        columns = dict.fromkeys(
            dependency.right[0].column for dependency in self._declared + discovered if not dependency.target
        )
        for _ in range(_MAX_ITERATIONS):
            ordered = sorted(columns, key=lambda column: -left_side_counts[column])
            if not sum(self._repair_column(column, discovered, break_ties) for column in ordered):
                return

    def blank_conflicts(self) -> None:
        """Set the cells that still violate a dependency to null."""
        while sum(self._blank_violations(dependency) for dependency in self._declared):
            pass

    def _blank_violations(self, dependency: Dependency) -> int:
        if dependency.target:
            column = next(term.column for term in dependency.left if not term.value)
            rows = [row for rows in find_dangling_keys(self._tables, dependency).values() for row in rows]
        else:
            column = dependency.right[0].column
            is_violating = self.table.find_conflict_groups(dependency) != NULL_CODE
            if dependency in self.variable_dependencies:
                is_violating &= (
                    self.create_vote(dependency).count_votes(self.weights, True).winner
                    != self.table.codes[column]
                )
            rows = np.flatnonzero(is_violating).tolist()
        self._set_cells(
            column,
            rows,
            NULL_CODE,
            f"{format_dependency(dependency)}: emptied; no value satisfies every dependency",
        )
        return len(rows)

    def _repair_column(self, column: str, discovered: list[Dependency], break_ties: bool) -> int:
        declared = [
            dependency for dependency in self.variable_dependencies if dependency.right[0].column == column
        ]
        dependencies = declared + [
            dependency for dependency in discovered if dependency.right[0].column == column
        ]
        is_constant, change_count = self._apply_constant_dependencies(column)
        if not dependencies:
            return change_count
        codes = self.table.codes[column]
        results = [
            self.create_vote(dependency).count_votes(self.weights, break_ties) for dependency in dependencies
        ]
        rows = np.flatnonzero(
            ~is_constant & np.any([_find_disagreements(result, codes) for result in results], axis=0)
        )
        winners = np.array([result.winner[rows] for result in results])
        margins = np.array([result.margin[rows] for result in results]) + 1e-6
        margins[winners == NULL_CODE] = 0
        # Dependencies that propose the same value pool their margins. The reason cites the first of them.
        pooled_margins = np.array([(margins * (winners == proposal)).sum(axis=0) for proposal in winners])
        advantages = pooled_margins.max(axis=0) - (margins * (winners == codes[rows])).sum(axis=0)
        is_outvoted = self._find_outvoted_rows(column) if len(dependencies) > len(declared) else is_constant
        best_indices = pooled_margins.argmax(axis=0)
        # An advantage above 1 needs two dependencies. A wrong left side is then corrected with a single
        # change.
        accepted = (advantages > 0) & (
            (best_indices < len(declared)) | ((advantages > 1) & is_outvoted[rows])
        )
        for dependency_index in range(len(declared), len(dependencies)):
            proposed = np.flatnonzero((advantages > 0) & (best_indices == dependency_index))
            accepted[proposed] |= self._find_typos(column, rows[proposed], results[dependency_index])
        names = [
            format_dependency(dependency) + ("" if dependency in declared else " (discovered)")
            for dependency in dependencies
        ]
        for row, best_index in zip(rows[accepted].tolist(), best_indices[accepted].tolist(), strict=True):
            reason = f"{names[best_index]}: {self._format_vote(results[best_index], row)}"
            self._set_cells(column, [row], results[best_index].winner[row], reason)
        return change_count + int(accepted.sum())

    def _format_vote(self, result: VoteResult, row: int) -> str:
        if result.margin[row] < 1e-9:
            return "a tie, so this value is a guess"
        return (
            f"the value in {result.support_count[row]} of {result.voter_count[row]} rows{self.reason_suffix}"
        )

    def _find_typos(self, column: str, rows: Int64Array, result: VoteResult) -> BoolArray:
        """Return which of the outvoted `rows` contain a rare typo of a clear winner."""
        texts, codes, variant_index = (
            self.table.texts[column],
            self.table.codes[column],
            self._get_variant_index(column),
        )
        pairs = list(zip(codes[rows].tolist(), result.winner[rows].tolist(), strict=True))
        is_typo_row: BoolArray = np.array(
            [is_correctable(texts[code], texts[winning_code]) for code, winning_code in pairs], bool
        ) & (codes[rows] != NULL_CODE)
        # If most exceptions are clearly different values, the similar ones are probably not typos either.
        is_typo_row &= 4 * is_typo_row.sum() >= (codes[rows] != NULL_CODE).sum()
        is_typo_row &= np.array(
            [variant_index.is_much_rarer(code, winning_code) for code, winning_code in pairs], bool
        )
        is_typo_row &= result.support_count[rows] >= np.maximum(
            _MIN_SUPPORT_COUNT, 2 / 3 * result.voter_count[rows]
        )
        # Exceptions that correlate with another column, such as a region with its own codes, are systematic.
        for column_name, other_codes in self.table.codes.items():
            if column_name != column and is_typo_row.any():
                counts = np.bincount(other_codes + 1)
                exception_counts = np.bincount(other_codes[rows] + 1, minlength=len(counts))
                is_typo_row &= ((exception_counts < 2) | (2 * exception_counts <= counts))[
                    other_codes[rows] + 1
                ]
        return is_typo_row

    def _find_outvoted_rows(self, column: str) -> BoolArray:
        """Return which rows are outvoted under a declared dependency with `column` on its left side."""
        is_outvoted = np.zeros(self.table.row_count, bool)
        for dependency in self.variable_dependencies:
            if any(term.column == column for term in dependency.left):
                vote = self.create_vote(dependency)
                is_outvoted |= _find_disagreements(vote.count_votes(self.weights), vote.codes) & (
                    vote.codes != NULL_CODE
                )
        return is_outvoted

    def _apply_constant_dependencies(self, column: str) -> tuple[BoolArray, int]:
        """Apply the constant dependencies on `column`. Return the mask of covered rows and the change count."""
        is_constant, change_count = np.zeros(self.table.row_count, bool), 0
        for dependency in self._declared:
            column_name, value = dependency.right[0]
            if column_name == column and value and not dependency.target:
                is_covered, code = (
                    self.table.group_by_terms(dependency.left) != NULL_CODE,
                    self.table.encode_value(column, value),
                )
                rows = np.flatnonzero(is_covered & ~is_constant & (self.table.codes[column] != code)).tolist()
                self._set_cells(column, rows, code, f"{format_dependency(dependency)}: the required value")
                is_constant |= is_covered
                change_count += len(rows)
        return is_constant, change_count

    def _correct_references(self, inclusion: Dependency) -> None:
        """Replace each dangling value that is one edit from exactly one value of the target."""
        columns = [term.column for term in inclusion.left if not term.value]
        if len(columns) > 1:
            return
        target_values = list(
            {key for (key,) in self._tables[inclusion.target].get_row_keys(inclusion.right).values()}
        )
        casefolded_values = [key.casefold() for key in target_values]
        for (text,), rows in find_dangling_keys(self._tables, inclusion).items():
            max_edits = min(1, len(text) // 6)
            close_matches = process.extract(
                text.casefold(), casefolded_values, scorer=OSA.distance, score_cutoff=max_edits, limit=2
            )
            if len(close_matches) == 1 and is_correctable(
                text, corrected := target_values[close_matches[0][2]]
            ):
                reason = f"{format_dependency(inclusion)}: the only near spelling there"
                self._set_cells(columns[0], rows, self.table.encode_value(columns[0], corrected), reason)

    def _set_cells(self, column: str, rows: Iterable[int], code: int, reason: str) -> None:
        for row in rows:
            self.table.codes[column][row] = code
            self.reasons[row, column] = reason


def _find_disagreements(result: VoteResult, codes: Int64Array) -> BoolArray:
    disagrees: BoolArray = (result.winner != NULL_CODE) & (result.winner != codes)
    return disagrees
