"""The conflict graph of tables under dependencies.

A repair is a maximal subset of rows that satisfies the dependencies. Row indices are global across tables.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from graphlib import CycleError, TopologicalSorter
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from connectionlens.model.errors import UsageError
from connectionlens.rules.dependencies import Dependency, Term
from connectionlens.tables.arrays import list_group_rows
from connectionlens.tables.encoding import NULL_CODE, EncodedTable

#: The conflicting rows that together produce an answer.
Witness = frozenset[int]


class BlockOption(NamedTuple):
    """One of the alternatives among which a repair chooses in an independent block."""

    block: int
    values: tuple[int, ...]


class ConflictGraph:
    """The conflicts and references that determine which rows each repair contains."""

    def __init__(self, tables: Mapping[str, EncodedTable], dependencies: list[Dependency]) -> None:
        self._tables = tables
        self.row_offsets = dict(
            zip(tables, accumulate((table.row_count for table in tables.values()), initial=0), strict=False)
        )
        #: Rows that are in no repair.
        self.excluded_rows: set[int] = set()
        #: The rows of each conflict; and per row, its value in each of its conflicts.
        self.conflicts: list[list[int]] = []
        self.conflict_values: dict[int, dict[int, int]] = {}
        #: The rows of each referenced key that only conflicting rows contain; and per row, the keys it
        #: references.
        self.rows_by_key: list[list[int]] = []
        self.required_keys: dict[int, list[int]] = {}
        for name in _sort_tables_topologically(tables, dependencies):
            table_dependencies = [dependency for dependency in dependencies if dependency.table == name]
            for dependency in sorted(
                table_dependencies,
                key=lambda dependency: not (dependency.target or dependency.right[0].value),
            ):
                (self._add_inclusion_dependency if dependency.target else self._add_functional_dependency)(
                    dependency
                )
        self._option_counts: dict[int, int] = {}

    def build_witness(self, rows: Iterable[int]) -> Witness | None:
        """Return the conflicting subset of `rows`, or None if no repair can contain all of `rows`."""
        conflicting_rows = []
        chosen_values: dict[int, int] = {}
        for row in rows:
            if row in self.excluded_rows:
                return None
            if row in self.conflict_values or row in self.required_keys:
                conflicting_rows.append(row)
                for conflict, value in self.conflict_values.get(row, {}).items():
                    if chosen_values.setdefault(conflict, value) != value:
                        return None
        return frozenset(conflicting_rows)

    def decide_by_rewriting(self, witnesses: Iterable[Witness]) -> bool | None:
        """Return whether every repair contains a witness, or None if a solver is required.

        This is first-order query rewriting under a key. If repairs choose one option from each of several
        independent blocks, an answer is certain when all options of some block produce it. The converse
        holds if each witness lies within one block.
        """
        options: dict[int, set[tuple[int, ...]]] = defaultdict(set)
        is_exact = True
        for witness in witnesses:
            if not witness:
                return True
            if option := self.find_block_option(witness):
                options[option.block].add(option.values)
            else:
                is_exact = False
        if any(len(block_options) == self.count_options(block) for block, block_options in options.items()):
            return True
        return False if is_exact else None

    def find_block_option(self, witness: Witness) -> BlockOption | None:
        """Return the option that contains the non-empty `witness`, if it lies within one independent block."""
        blocks = {None if row in self.required_keys else min(self.conflict_values[row]) for row in witness}
        if len(blocks) == 1 and (block := blocks.pop()) is not None and self.count_options(block):
            return BlockOption(block, tuple(self.conflict_values[min(witness)].values()))
        return None

    def count_options(self, conflict: int) -> int:
        """Return the option count of `conflict` if it is an independent block, else 0."""
        if conflict not in self._option_counts:
            rows = self.conflicts[conflict]
            conflict_ids = self.conflict_values[rows[0]].keys()
            is_block = all(
                len(self.conflicts[conflict_id]) == len(rows) for conflict_id in conflict_ids
            ) and all(
                self.conflict_values[row].keys() == conflict_ids and row not in self.required_keys
                for row in rows
            )
            self._option_counts[conflict] = (
                len({tuple(self.conflict_values[row].values()) for row in rows}) if is_block else 0
            )
        return self._option_counts[conflict]

    def _add_functional_dependency(self, dependency: Dependency) -> None:
        table, row_offset = self._tables[dependency.table], self.row_offsets[dependency.table]
        groups = table.find_conflict_groups(dependency)
        if dependency.right[0].value:
            self.excluded_rows.update((np.flatnonzero(groups != NULL_CODE) + row_offset).tolist())
            return
        codes = table.codes[dependency.right[0].column].tolist()
        for rows in list_group_rows(groups):
            values = {
                row + row_offset: codes[row]
                for row in rows.tolist()
                if row + row_offset not in self.excluded_rows
            }
            if len(set(values.values())) > 1:
                for row, value in values.items():
                    self.conflict_values.setdefault(row, {})[len(self.conflicts)] = value
                self.conflicts.append(list(values))

    def _add_inclusion_dependency(self, inclusion: Dependency) -> None:
        target_rows = defaultdict(list)
        for row, key in self._iterate_row_keys(inclusion.target, inclusion.right):
            if row not in self.excluded_rows:
                target_rows[key].append(row)
        key_ids = {}
        for key, rows in target_rows.items():
            if all(row in self.conflict_values or row in self.required_keys for row in rows):
                key_ids[key] = len(self.rows_by_key)
                self.rows_by_key.append(rows)
        for row, key in self._iterate_row_keys(inclusion.table, inclusion.left):
            if key not in target_rows:
                self.excluded_rows.add(row)
            elif key in key_ids:
                self.required_keys.setdefault(row, []).append(key_ids[key])

    def _iterate_row_keys(self, name: str, terms: tuple[Term, ...]) -> Iterable[tuple[int, tuple[str, ...]]]:
        return (
            (row + self.row_offsets[name], key) for row, key in self._tables[name].get_row_keys(terms).items()
        )


def _sort_tables_topologically(table_names: Iterable[str], dependencies: list[Dependency]) -> list[str]:
    """Return `table_names` with each referenced table before the tables that reference it."""
    targets = {
        name: {
            dependency.target for dependency in dependencies if dependency.table == name and dependency.target
        }
        for name in table_names
    }
    try:
        return list(TopologicalSorter(targets).static_order())
    except CycleError as error:
        raise UsageError(
            f"Inclusion dependencies must be acyclic; found the cycle {' <= '.join(error.args[1])}."
        ) from error
