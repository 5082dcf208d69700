"""Clause generalization: drop literals from the bottom clauses of positive examples."""

import random
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from heapq import nlargest
from operator import and_
from typing import NamedTuple

import numpy as np

from connectionlens.tables.arrays import IndexPairs, Int64Array, find_run_starts
from connectionlens.tables.encoding import NULL_CODE
from connectionlens.tables.learning.clauses import (
    BodyLiteral,
    Cell,
    Clause,
    ConstantLiteral,
    SimilarityGapLiteral,
    SimilarityLiteral,
)
from connectionlens.tables.learning.scoring import Objective
from connectionlens.tables.learning.subsumption import Bindings

#: The number of seed positives, of bindings sampled per seed, and of other seeds intersected with each.
_SEED_COUNT, _BINDINGS_PER_SEED, _PARTNERS_PER_SEED = 24, 40, 3
#: Intersections are quadratic in the bindings per seed, so they use only this many.
_INTERSECTED_BINDINGS = 6
#: The number of generalizations that are reduced further.
_BEAM_WIDTH = 5
#: Maximum number of equality and constant literals, selected by significance.
_MAX_LITERALS = 150
_SIMILARITY_THRESHOLDS = tuple(step / 20 for step in range(1, 21))
_GAP_THRESHOLDS = (0.3, 0.2, 0.15, 0.1, 0.05, 0.0)

#: A set of literal indices.
Body = frozenset[int]


class ScoredClause(NamedTuple):
    score: float
    clause: Clause


class Generalizer:
    """Stores each literal as a bit mask over the bindings, so that scoring a clause takes a few integer operations."""

    def __init__(
        self,
        bindings: Bindings,
        equality_literals: Iterable[BodyLiteral],
        objective: Objective,
        min_score: float,
    ) -> None:
        self._bindings, self._objective, self._min_score = bindings, objective, min_score
        self._example_starts = find_run_starts(bindings.examples)
        self._lengths = np.diff(self._example_starts, append=len(bindings))
        # A carry bit follows each example's bindings. Adding the full mask sets it if any binding bit is
        # set.
        self._bit_positions = np.arange(len(bindings)) + np.repeat(
            np.arange(len(self._example_starts)), self._lengths
        )
        carry_bits = self._example_starts + self._lengths + np.arange(len(self._example_starts))
        examples = bindings.examples[self._example_starts]
        self._full_mask = self._pack_bits(self._bit_positions)
        self._positives = self._pack_bits(carry_bits[objective.positive[examples]])
        self._negatives = self._pack_bits(carry_bits[objective.negative[examples]])
        self._literals: list[BodyLiteral] = []
        self._masks: list[int] = []
        #: Per literal, the literals that imply it (and are dropped with it), and the start of its threshold
        #: group.
        self._implying_literals: list[set[int]] = []
        self._threshold_groups: list[int] = []
        self._scores: dict[Body, float] = {}
        self._bottom_clauses = self._build_bottom_clauses(equality_literals)

    def find_best_clause(self) -> ScoredClause:
        """Intersect the bottom clauses of seeds, then drop literals while the score does not decrease."""
        seeds = self._bottom_clauses
        bodies = dict.fromkeys([frozenset[int](), *(body for seed in seeds for body in seed)])
        for index, seed in enumerate(seeds):
            partners = [
                body
                for other_seed in (seeds * 2)[index + 1 : index + 1 + _PARTNERS_PER_SEED]
                for body in other_seed[:_INTERSECTED_BINDINGS]
            ]
            bodies |= dict.fromkeys(
                body & partner for body in seed[:_INTERSECTED_BINDINGS] for partner in partners
            )
        finalists = sorted(bodies, key=self._score_body, reverse=True)[:_BEAM_WIDTH]
        body = max(map(self._reduce_body, finalists), key=self._score_body)
        # Restore literals that were dropped only because one partner lacked them.
        while restored := [
            body | set(range(first, literal + 1)) for literal, first in enumerate(self._threshold_groups)
        ]:
            if self._score_body(
                candidate := self._reduce_body(max(restored, key=self._score_body))
            ) <= self._score_body(body):
                break
            body = candidate
        strongest = [
            self._literals[literal]
            for literal in sorted(body)
            if self._implying_literals[literal] & body == {literal}
        ]
        return ScoredClause(self._score_body(body), Clause(self._bindings.atoms, tuple(strongest)))

    def _reduce_body(self, body: Body) -> Body:
        while body:
            shorter = max(
                (body - self._implying_literals[literal] for literal in sorted(body)), key=self._score_body
            )
            if self._score_body(shorter) < self._score_body(body):
                break
            body = shorter
        return body

    def _score_body(self, body: Body) -> float:
        if body not in self._scores:
            mask = reduce(and_, (self._masks[literal] for literal in body), self._full_mask)
            literals = len({self._threshold_groups[literal] for literal in body}) + len(self._bindings.atoms)
            self._scores[body] = self._objective.score_clause(*self._count_covered(mask), literals)
        return self._scores[body]

    def _count_covered(self, mask: int) -> tuple[int, int]:
        """Return the numbers of positive and negative examples with a binding in `mask`."""
        carried = mask + self._full_mask
        return (carried & self._positives).bit_count(), (carried & self._negatives).bit_count()

    def _build_bottom_clauses(self, equality_literals: Iterable[BodyLiteral]) -> list[list[Body]]:
        """Return the repaired bottom clauses of sampled positives: the literals that each binding satisfies."""
        bindings, rng = self._bindings, random.Random(0)
        positives = np.flatnonzero(self._objective.positive[bindings.examples[self._example_starts]]).tolist()
        seeds = [
            [
                int(self._example_starts[seed]) + offset
                for offset in rng.sample(range(size), min(size, _BINDINGS_PER_SEED))
            ]
            for seed in rng.sample(positives, min(len(positives), _SEED_COUNT))
            for size in [int(self._lengths[seed])]
        ]
        seed_bindings = [binding for seed in seeds for binding in seed]
        seed_subset = bindings.take(np.array(seed_bindings))
        masks_by_literal = self._select_informative_literals(
            [
                *(literal for literal in equality_literals if seed_subset.evaluate_literal(literal).any()),
                *self._generate_constant_literals(seed_bindings),
            ]
        )
        satisfied: dict[int, set[int]] = {binding: set() for binding in seed_bindings}
        for threshold_group in (
            *([literal] for literal in masks_by_literal),
            *self._generate_threshold_literals(),
        ):
            first = len(self._masks)
            for index, literal in enumerate(threshold_group, first):
                self._literals.append(literal)
                self._masks.append(
                    masks_by_literal[literal] if literal in masks_by_literal else self._compute_mask(literal)
                )
                self._implying_literals.append(set(range(index, first + len(threshold_group))))
                self._threshold_groups.append(first)
                for position in np.flatnonzero(seed_subset.evaluate_literal(literal)).tolist():
                    satisfied[seed_bindings[position]].add(index)
        return [list(dict.fromkeys(frozenset(satisfied[binding]) for binding in seed)) for seed in seeds]

    def _select_informative_literals(self, literals: list[BodyLiteral]) -> dict[BodyLiteral, int]:
        """Return the most significant `literals` with their masks, excluding trivial and duplicate masks."""
        by_mask: dict[int, BodyLiteral] = {}
        for literal in literals:
            by_mask.setdefault(self._compute_mask(literal), literal)
        by_mask.pop(self._full_mask, None)
        best = set(
            nlargest(
                _MAX_LITERALS,
                by_mask,
                key=lambda mask: self._objective.compute_significance(*self._count_covered(mask)),
            )
        )
        return {literal: mask for mask, literal in by_mask.items() if mask in best}

    def _generate_constant_literals(self, seed_bindings: list[int]) -> Iterator[ConstantLiteral]:
        """Yield constant literals on seed values that cover enough positives to exceed the minimum score."""
        bindings = self._bindings
        positive = np.flatnonzero(self._objective.positive[bindings.examples])
        for row, atom in enumerate(bindings.atoms, 1):
            for column in bindings.relations[row].codes:
                # A constant on the join column would only memorize the examples.
                if column == atom.column and atom.match is None:
                    continue
                codes = bindings.get_codes(Cell(row, column))
                positive_codes = IndexPairs.union(
                    IndexPairs(codes[positive], bindings.examples[positive])
                ).left
                seed_codes = np.unique(codes[seed_bindings])
                counts = np.searchsorted(positive_codes, seed_codes, "right") - np.searchsorted(
                    positive_codes, seed_codes
                )
                for code, count in zip(seed_codes.tolist(), counts.tolist(), strict=True):
                    if (
                        code != NULL_CODE
                        and count > 1
                        and self._objective.score_clause(count, 0, row + 1) > self._min_score
                    ):
                        yield ConstantLiteral(Cell(row, column), bindings.knowledge.facts.texts[code])

    def _generate_threshold_literals(self) -> Iterator[Sequence[BodyLiteral]]:
        """Yield, per similarity join, increasingly strict literals on its similarity and on its gap."""
        for row, (similarity, gaps) in self._bindings.similarities.items():
            yield [
                SimilarityLiteral(row, threshold)
                for threshold in _SIMILARITY_THRESHOLDS
                if threshold > similarity.min()
            ]
            yield [SimilarityGapLiteral(row, gap) for gap in _GAP_THRESHOLDS if gap < gaps.max()]

    def _compute_mask(self, literal: BodyLiteral) -> int:
        return self._pack_bits(self._bit_positions[self._bindings.evaluate_literal(literal)])

    def _pack_bits(self, positions: Int64Array) -> int:
        bits = np.zeros(len(self._bit_positions) + len(self._example_starts), bool)
        bits[positions] = True
        return int.from_bytes(np.packbits(bits, bitorder="little").tobytes(), "little")
