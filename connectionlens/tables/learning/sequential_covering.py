"""Sequential covering: learn clauses until the positives are covered or no clause is significant."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from connectionlens.rules.matching_dependencies import Attribute
from connectionlens.tables.arrays import Int64Array, find_run_starts
from connectionlens.tables.learning.clauses import (
    Atom,
    Cell,
    Clause,
    ConstantLiteral,
    EqualityLiteral,
    orient_conditions,
)
from connectionlens.tables.learning.generalization import Generalizer, ScoredClause
from connectionlens.tables.learning.join_discovery import Domain, JoinGraph
from connectionlens.tables.learning.scoring import Objective
from connectionlens.tables.learning.subsumption import Bindings, find_subsuming_bindings

_MAX_CLAUSES = 12
_MAX_ATOMS = 4
#: A clause is insignificant if random examples give an equally good one with more than this probability.
_SIGNIFICANCE_LEVEL = 0.05
#: The cell budget of one clause search, and the fixed cost of an atom set, in bindings. Clauses of up to two
#: atoms get ten times the budget, since a first join rarely improves the score alone.
_MIN_CELL_BUDGET, _OVERHEAD_BINDINGS = 1_200_000, 300
#: The budget is at least this multiple of the number of cells in the tables.
_BUDGET_PER_CELL = 20
#: A many-to-many join is skipped if it exceeds both this many bindings per example and `_MIN_BINDING_LIMIT` in total.
_MAX_BINDINGS_PER_EXAMPLE, _MIN_BINDING_LIMIT = 20, 20_000


class SequentialCovering:
    def __init__(
        self, initial_bindings: Bindings, join_graph: JoinGraph, head_columns: Mapping[str, list[Attribute]]
    ) -> None:
        self._initial_bindings = initial_bindings
        self._join_graph = join_graph
        self._head_columns = head_columns
        cell_count = sum(len(domain.cells) for domain in join_graph.domains.values())
        self._cell_budget = max(_MIN_CELL_BUDGET, _BUDGET_PER_CELL * cell_count)
        self._joined_tables: set[str] = set()
        self._oversized_joins: set[Attribute] = set()

    @property
    def skipped_joins(self) -> list[Attribute]:
        """The columns whose join exceeded the binding limit, in tables that no other join reached."""
        return sorted(column for column in self._oversized_joins if column.table not in self._joined_tables)

    def learn_clauses(self, objective: Objective) -> Iterator[tuple[Clause, bool]]:
        """Yield (clause, is_insignificant). An insignificant clause is yielded only if it is the first."""
        for index in range(_MAX_CLAUSES):
            if not (best := self._find_best_clause(objective)):
                return
            covered = np.zeros(len(self._initial_bindings), bool)
            covered[find_subsuming_bindings(self._initial_bindings, best.clause).examples] = True
            positive_count, negative_count = (
                int((covered & mask).sum()) for mask in (objective.positive, objective.negative)
            )
            is_insignificant = objective.compute_significance(
                positive_count, negative_count
            ) < self._compute_description_length(best.clause) - math.log(_SIGNIFICANCE_LEVEL)
            if not (is_insignificant and index):
                yield best.clause, is_insignificant
            if is_insignificant:
                return
            objective = replace(objective, positive=objective.positive & ~covered)

    def _find_best_clause(self, objective: Objective) -> ScoredClause | None:
        """Search atom sets of increasing size, extending the best clauses first, until the budget is exhausted."""
        best, min_score, cell_count = None, 0.0, 0
        parents = [self._initial_bindings.take(np.flatnonzero(objective.positive | objective.negative))]
        for size in range(1, _MAX_ATOMS + 1):
            scored: list[tuple[float, Bindings]] = []
            for parent, atom in self._generate_extensions(parents):
                if cell_count > self._cell_budget * (1 if size > 2 else 10):
                    return best
                if bindings := self._extend_bindings(parent, atom, objective, min_score):
                    cell_count += (len(bindings) + _OVERHEAD_BINDINGS) * len(_list_cells(bindings))
                    scored_clause = Generalizer(
                        bindings, self._generate_equality_literals(bindings), objective, min_score
                    ).find_best_clause()
                    scored.append((scored_clause.score, bindings))
                    if scored_clause.score > min_score:
                        best, min_score = scored_clause, scored_clause.score
            parents = [bindings for _, bindings in sorted(scored, key=lambda item: -item[0])]
        return best

    def _generate_extensions(self, parents: list[Bindings]) -> Iterator[tuple[Bindings, Atom]]:
        seen = set()
        for parent in parents:
            for atom in self._generate_atoms(parent):
                # Repeating an atom reaches a second row only in a one-to-many join.
                if atom in parent.atoms and (atom.match is not None or self._get_domain(atom).is_key):
                    continue
                if (signature := _compute_signature((*parent.atoms, atom))) not in seen:
                    seen.add(signature)
                    yield parent, atom

    def _extend_bindings(
        self, parent: Bindings, atom: Atom, objective: Objective, min_score: float
    ) -> Bindings | None:
        """Join `atom`. Return None if there are too many bindings, or too few positives to exceed `min_score`."""

        def can_improve(examples: Int64Array) -> bool:
            positives = int(objective.positive[examples[find_run_starts(examples)]].sum())
            return positives >= 2 and objective.score_clause(positives, 0, len(parent.atoms) + 1) > min_score

        if atom.match is None:
            join_counts = parent.count_join_rows(atom)
            if not can_improve(parent.examples[join_counts > 0]):
                return None
            # A join that is linear in its inputs, like a foreign key join in either direction, is always followed.
            linear_limit = 2 * (len(parent) + len(self._get_domain(atom).cells))
            example_limit = _MAX_BINDINGS_PER_EXAMPLE * len(self._initial_bindings)
            if join_counts.sum() > max(_MIN_BINDING_LIMIT, example_limit, linear_limit):
                self._oversized_joins.add(Attribute(atom.table, atom.column))
                return None
        self._joined_tables.add(atom.table)
        bindings = parent.join_atom(atom)
        return bindings if can_improve(bindings.examples) else None

    def _generate_atoms(self, bindings: Bindings) -> Iterator[Atom]:
        # After the example's own row is bound, other rows of its table are reachable only by key reference.
        example_tables = {
            atom.table for atom in bindings.atoms if not atom.source.row and self._get_domain(atom).is_key
        }
        for cell in _list_cells(bindings):
            # A join column has the same joins as its source.
            for attribute in (
                () if _is_join_column(bindings, cell) else self._get_joinable_columns(bindings, cell)
            ):
                is_key_reference = cell.row and self._join_graph.domains[attribute].is_key
                if is_key_reference or attribute.table not in example_tables or len(self._head_columns) > 1:
                    yield Atom(*attribute, cell)
        for row, atom in enumerate(bindings.atoms, 1):
            for index, rule in enumerate(bindings.knowledge.rules):
                if atom.table in rule.tables and atom.match != index:
                    source, target, _ = orient_conditions(rule, rule.tables[atom.table == rule.tables[0]])[0]
                    yield Atom(target.table, target.column, Cell(row, source.column), index)

    def _generate_equality_literals(self, bindings: Bindings) -> Iterator[EqualityLiteral]:
        cells = [cell for cell in _list_cells(bindings) if not _is_join_column(bindings, cell)]
        for left_cell in cells:
            for table, column in self._get_joinable_columns(bindings, left_cell):
                for row in range(left_cell.row + 1, len(bindings.relations)):
                    if bindings.relations[row].name == table and not _is_join_column(
                        bindings, Cell(row, column)
                    ):
                        yield EqualityLiteral(Cell(row, column), left_cell)

    def _get_domain(self, atom: Atom) -> Domain:
        return self._join_graph.domains[Attribute(atom.table, atom.column)]

    def _get_joinable_columns(self, bindings: Bindings, cell: Cell) -> list[Attribute]:
        if not cell.row:
            return self._head_columns[cell.column]
        return self._join_graph.joinable_columns[Attribute(bindings.relations[cell.row].name, cell.column)]

    def _compute_description_length(self, clause: Clause) -> float:
        """Return the log of the number of clauses with the same structure, as a multiple-testing correction."""
        domains = self._join_graph.domains
        cells = [literal.cell for literal in clause.literals if isinstance(literal, ConstantLiteral)]
        values = (domains[Attribute(clause.atoms[cell.row - 1].table, cell.column)].values for cell in cells)
        literal_count = len(clause.atoms) - 1 + len(clause.literals)
        return literal_count * math.log(len(domains)) + sum(
            math.log(len(domain_values) or 1) for domain_values in values
        )


def _list_cells(bindings: Bindings) -> list[Cell]:
    return [Cell(row, column) for row, relation in enumerate(bindings.relations) for column in relation.codes]


def _is_join_column(bindings: Bindings, cell: Cell) -> bool:
    atom = bindings.atoms[cell.row - 1] if cell.row else None
    return atom is not None and atom.match is None and atom.column == cell.column


def _compute_signature(atoms: tuple[Atom, ...]) -> frozenset[object]:
    """Return an order-independent key for `atoms`: the multiset of their paths from the example."""
    paths: list[object] = [()]
    for atom in atoms:
        paths.append((paths[atom.source.row], atom.source.column, atom.table, atom.column, atom.match))
    return frozenset(Counter(paths).items())
