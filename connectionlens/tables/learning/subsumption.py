"""Vectorized subsumption of clauses against the ground clauses of all examples."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from connectionlens.rules.matching_dependencies import MatchingDependency
from connectionlens.tables.arrays import BoolArray, Float64Array, Int64Array
from connectionlens.tables.encoding import NULL_CODE
from connectionlens.tables.learning.clauses import (
    Atom,
    BodyLiteral,
    Cell,
    Clause,
    ConstantLiteral,
    EqualityLiteral,
    SimilarityGapLiteral,
    SimilarityLiteral,
)
from connectionlens.tables.learning.facts import FactBase, Relation, RepairLiteral
from connectionlens.tables.learning.similarity_facts import SimilarityFacts


class BackgroundKnowledge:
    """The fact base, with lazily computed similarity facts."""

    def __init__(self, facts: FactBase, rules: Sequence[MatchingDependency], top: int) -> None:
        self.facts, self.rules, self.top = facts, tuple(rules), top
        self._similarity_facts: dict[tuple[int, str], SimilarityFacts] = {}

    def get_similarity_facts(self, rule_index: int, target: str) -> SimilarityFacts:
        if (rule_index, target) not in self._similarity_facts:
            self._similarity_facts[rule_index, target] = SimilarityFacts(
                self.facts, self.rules[rule_index], target, self.top
            )
        return self._similarity_facts[rule_index, target]


@dataclass(frozen=True)
class Bindings:
    """All assignments of `atoms` to facts with consistent repair literals, sorted by example."""

    knowledge: BackgroundKnowledge
    #: The example relation, then each atom's relation; and per relation, the row version of each binding.
    relations: list[Relation]
    versions: list[Int64Array]
    atoms: tuple[Atom, ...] = ()
    repair_literals: list[RepairLiteral] = field(default_factory=list)
    #: Per similarity-joined row, the similarity and its gap to the best match.
    similarities: dict[int, tuple[Float64Array, Float64Array]] = field(default_factory=dict)
    _codes: dict[Cell, Int64Array] = field(default_factory=dict)

    @classmethod
    def from_examples(cls, knowledge: BackgroundKnowledge, examples: Relation) -> "Bindings":
        return cls(knowledge, [examples], [np.arange(len(examples.rows))])

    def __len__(self) -> int:
        return len(self.examples)

    @property
    def examples(self) -> Int64Array:
        return self.versions[0]

    def get_codes(self, cell: Cell) -> Int64Array:
        if cell not in self._codes:
            self._codes[cell] = self.relations[cell.row].get_column(cell.column)[self.versions[cell.row]]
        return self._codes[cell]

    def count_join_rows(self, atom: Atom) -> Int64Array:
        """Return the number of rows that the equality join `atom` produces for each binding."""
        return (
            self.knowledge.facts.get_relation(atom.table)
            .get_index(atom.column)
            .count_matches(self.get_codes(atom.source))
        )

    def join_atom(self, atom: Atom) -> "Bindings":
        relation = self.knowledge.facts.get_relation(atom.table)
        match_literals, similarities = [], {}
        if atom.match is None:
            binding_indices, version_indices = relation.get_index(atom.column).find_matches(
                self.get_codes(atom.source)
            )
        else:
            join_result = self.knowledge.get_similarity_facts(atom.match, atom.table).join_versions(
                self.versions[atom.source.row]
            )
            (binding_indices, version_indices), match_literals = (
                join_result.pairs,
                join_result.repair_literals,
            )
            similarities = {len(self.relations): (join_result.similarity, join_result.gap)}
        existing_literals = [literal.take(binding_indices) for literal in self.repair_literals]
        new_literals = [
            literal.take(version_indices) for literal in relation.repair_literals
        ] + match_literals
        joined = Bindings(
            self.knowledge,
            [*self.relations, relation],
            [*(versions[binding_indices] for versions in self.versions), version_indices],
            (*self.atoms, atom),
            existing_literals + new_literals,
            {
                row: (similarity[binding_indices], gap[binding_indices])
                for row, (similarity, gap) in self.similarities.items()
            }
            | similarities,
        )
        conflicts = [
            (existing.variable == added_literal.variable)
            & (existing.variable != NULL_CODE)
            & (existing.value != added_literal.value)
            for existing in existing_literals
            for added_literal in new_literals
            if existing.namespace == added_literal.namespace
        ]
        return joined.take(np.flatnonzero(~np.any(conflicts, axis=0))) if conflicts else joined

    def take(self, indices: Int64Array) -> "Bindings":
        return Bindings(
            self.knowledge,
            self.relations,
            [versions[indices] for versions in self.versions],
            self.atoms,
            [literal.take(indices) for literal in self.repair_literals],
            {
                row: (similarity[indices], gap[indices])
                for row, (similarity, gap) in self.similarities.items()
            },
        )

    def evaluate_literal(self, literal: BodyLiteral) -> BoolArray:
        mask: BoolArray
        match literal:
            case ConstantLiteral(cell, value):
                mask = self.get_codes(cell) == self.knowledge.facts.encode_value(value)
            case EqualityLiteral(cell, added_literal):
                mask = (self.get_codes(cell) == self.get_codes(added_literal)) & (
                    self.get_codes(cell) != NULL_CODE
                )
            case SimilarityLiteral(row, min_similarity):
                mask = self.similarities[row][0] >= min_similarity
            case SimilarityGapLiteral(row, gap):
                mask = self.similarities[row][1] <= gap
        return mask

    def format_evidence(self, binding: int, row_locations: Mapping[str, Sequence[str]]) -> str:
        """Format the rows of one binding, with their similarities and disputed cells."""
        parts = []
        for row in range(1, len(self.relations)):
            relation, version = self.relations[row], self.versions[row][binding]
            caveats = (
                [f"{self.similarities[row][0][binding]:.0%} similar"] if row in self.similarities else []
            )
            caveats += [
                f"its {column_name} is disputed"
                for column_name, mask in relation.disputed.items()
                if mask[relation.rows[version]]
            ]
            row_index, locations = relation.rows[version], row_locations.get(relation.name)
            location = locations[row_index] if locations else f"{relation.name} row {row_index + 1}"
            parts.append(f"{location} ({', '.join(caveats)})" if caveats else location)
        return "; ".join(parts)


def find_subsuming_bindings(initial_bindings: Bindings, clause: Clause) -> Bindings:
    """Return the bindings that satisfy `clause`. Each literal is applied as soon as its rows are bound."""
    bindings = initial_bindings
    for row in range(len(clause.atoms) + 1):
        if row:
            bindings = bindings.join_atom(clause.atoms[row - 1])
        for literal in clause.literals:
            if _get_last_bound_row(literal) == row:
                bindings = bindings.take(np.flatnonzero(bindings.evaluate_literal(literal)))
    return bindings


def _get_last_bound_row(literal: BodyLiteral) -> int:
    if isinstance(literal, EqualityLiteral):
        return max(literal.cell.row, literal.other.row)
    return literal.cell.row if isinstance(literal, ConstantLiteral) else literal.row
