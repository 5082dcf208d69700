"""Entry points for learning rules from examples and applying them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from connectionlens.model.errors import InputError, UsageError
from connectionlens.model.table import Table
from connectionlens.rules.dependencies import Dependencies, is_plain_list, read_dependencies
from connectionlens.rules.matching_dependencies import (
    Attribute,
    MatchingDependency,
    Reference,
    read_matching_dependencies,
)
from connectionlens.rules.parser import RulesFile
from connectionlens.tables.arrays import find_run_starts
from connectionlens.tables.catalog import Catalog
from connectionlens.tables.encoding import NULL_CODE
from connectionlens.tables.learning.clauses import Clause, Theory
from connectionlens.tables.learning.composed_columns import add_columns_for_values, add_composed_column
from connectionlens.tables.learning.examples import (
    Example,
    build_example_relation,
    encode_examples,
    enumerate_candidates,
    find_head_columns,
    name_headerless_columns,
    rename_columns_by_position,
    restore_header_row,
    sample_examples,
    split_labels,
)
from connectionlens.tables.learning.facts import FactBase
from connectionlens.tables.learning.join_discovery import JoinGraph
from connectionlens.tables.learning.scoring import Objective
from connectionlens.tables.learning.sequential_covering import SequentialCovering
from connectionlens.tables.learning.subsumption import BackgroundKnowledge, Bindings, find_subsuming_bindings
from connectionlens.tables.missing_values import (
    NullOverrides,
    blank_nulls,
    drop_absent_overrides,
    normalize_overrides,
)

#: Default number of similar values that each value may match.
DEFAULT_TOP_K = 5
#: Threshold of a matching dependency without `least`. Learned rules can raise it.
INITIAL_MIN_SIMILARITY = 0.3
_BATCH_SIZE = 5000


@dataclass(frozen=True, slots=True)
class Rule:
    rule: str
    #: The number of covered positives, and of covered negatives (unlabeled rows if there are no negatives).
    positives: int
    negatives: int
    #: True if the coverage is not statistically significant.
    could_be_chance: bool


@dataclass(frozen=True, slots=True)
class ExampleMatch:
    example: dict[str, str]
    fits: bool
    #: The 1-based number of the first covering rule, and the supporting rows.
    rule: int | None = None
    evidence: str = ""


@dataclass(frozen=True)
class LearningResult:
    rules: list[Rule]
    theory: Theory
    notes: list[str]
    #: Returns the covered candidates that are not among the examples.
    others: Callable[[], list[ExampleMatch]]


class Learner:
    """Encoded tables with their functional (`fd`) and matching (`match`) dependencies.

    `joins` are known joins, and `discover_joins` adds those that shared values suggest. `row_locations` gives the
    citation of each row of a table, in place of its number.
    """

    def __init__(
        self,
        tables: Iterable[Table],
        *,
        fd: Dependencies = (),
        match: str | Iterable[str | MatchingDependency] = (),
        rules: str | Path | None = None,
        confirmed: NullOverrides | None = None,
        top: int = DEFAULT_TOP_K,
        joins: Iterable[Reference] = (),
        discover_joins: bool = True,
        row_locations: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        catalog = Catalog(tables)
        if not catalog.tables or top < 1:
            raise UsageError(
                f"Expected at least one table and top >= 1; got {len(catalog.tables)} and {top=}."
            )
        self._dependencies = tuple(
            catalog.bind_dependencies(
                dependency for dependency in read_dependencies(fd, rules) if not dependency.target
            )
        )
        self._null_overrides = normalize_overrides(confirmed)
        matches = [
            MatchingDependency.parse(item, min_similarity=INITIAL_MIN_SIMILARITY)
            if isinstance(item, str)
            else item
            for item in ([match] if isinstance(match, str) else match)
        ]
        if rules is not None and not is_plain_list(rules):
            matches += _read_matching_rules(RulesFile.read(rules))
        if rule := next((rule for rule in matches if rule.through), None):
            raise UsageError(
                f"{rule.location}: 'through' is not supported by `learn`, which discovers joins itself."
            )
        matches = list(map(catalog.bind_matching_dependency, matches))
        self._facts = FactBase(catalog.convert_tables(blank_nulls, confirmed), self._dependencies)
        self._knowledge = BackgroundKnowledge(self._facts, matches, top)
        self._joins, self._discover_joins = list(joins), discover_joins
        self._row_locations = row_locations or {}

    @cached_property
    def _join_graph(self) -> JoinGraph:
        return JoinGraph(self._facts, self._joins, self._discover_joins)

    def learn(
        self,
        examples: Table,
        *,
        label: str | None = None,
        negatives: Table | None = None,
        key: Sequence[str] = (),
    ) -> LearningResult:
        """Learn rules that cover the positive examples and few negatives.

        `label` is the label column, `negatives` a table of negative examples, and `key` the identifying
        columns. Without negatives, the positives are contrasted with the other rows of their table.
        """
        for column_name, cells in examples.columns.items():
            if add_columns_for_values(self._facts, [column_name, *cells]):
                vars(self).pop("_join_graph", None)
        negatives = None if negatives is None else restore_header_row(negatives, self._facts)
        table, labels = split_labels(restore_header_row(examples, self._facts), label, negatives)
        head_columns = find_head_columns(
            self._facts, self._join_graph, table, [key] if isinstance(key, str) else key
        )
        encoded_examples = encode_examples(self._facts, table, list(head_columns))
        positive_set = {
            item for item, is_positive in zip(encoded_examples, labels, strict=True) if is_positive
        }
        negative_set = {
            item for item, is_positive in zip(encoded_examples, labels, strict=True) if is_positive is False
        }
        if len(positive_set) < 2:
            raise InputError(
                f"{examples.name}: expected at least two positive examples; got {len(positive_set)}."
            )
        return self._learn_theory(name_headerless_columns(head_columns), positive_set, negative_set)

    def apply(self, theory: Theory, examples: Table | None = None) -> list[ExampleMatch]:
        """Return whether `theory` covers each of `examples`; or, without `examples`, all covered candidates."""
        atom_columns = [(atom.table, atom.column) for clause in theory.clauses for atom in clause.atoms]
        for table_name, column_name in (*theory.homes, *atom_columns):
            add_composed_column(self._facts, self._facts.get_relation(table_name), column_name)
        if examples is None:
            return self._find_covered_candidates(theory, set())
        examples = rename_columns_by_position(restore_header_row(examples, self._facts), theory.head)
        matches = self._match_examples(theory, encode_examples(self._facts, examples, theory.head))
        return [
            replace(
                example_match,
                example={column_name: examples.columns[column_name][row] for column_name in theory.head},
            )
            for row, example_match in enumerate(matches)
        ]

    def _learn_theory(
        self, head_columns: dict[str, list[Attribute]], positive_set: set[Example], negative_set: set[Example]
    ) -> LearningResult:
        head, primary_columns = tuple(head_columns), tuple(columns[0] for columns in head_columns.values())
        negative_pool = list(negative_set) or [
            item for item in enumerate_candidates(self._facts, primary_columns) if item not in positive_set
        ]
        positives, negatives = sample_examples(list(positive_set)), sample_examples(negative_pool)
        # Correct for the different sampling rates of the two classes.
        weight = (
            len(positives) / len(positive_set) * len(negative_set) / len(negatives) if negative_set else None
        )
        is_positive = np.arange(len(positives) + len(negatives)) < len(positives)
        search = SequentialCovering(
            self._create_bindings(positives + negatives, head), self._join_graph, head_columns
        )
        clauses = dict(
            search.learn_clauses(Objective(is_positive, ~is_positive, weight, len(self._join_graph.domains)))
        )
        matches, top = self._knowledge.rules, self._knowledge.top
        theory = Theory(
            head, primary_columns, tuple(clauses), self._dependencies, matches, top, self._null_overrides
        )
        rules = []
        for clause, could_be_chance in clauses.items():
            positive_count, negative_count = (
                sum(1 for _ in self._find_proofs(clause, head, example_list))
                for example_list in (list(positive_set), negative_pool)
            )
            rules.append(Rule(clause.format_text(matches), positive_count, negative_count, could_be_chance))
        notes = self._build_notes(head_columns, positive_set, negative_set) + [
            f"Table {table} was not searched: joining on {column} gives too many rows. Filter the table first."
            for table, column in search.skipped_joins
        ]
        return LearningResult(
            rules,
            theory,
            notes,
            lambda: self._find_covered_candidates(theory, positive_set | negative_set),
        )

    def _find_covered_candidates(self, theory: Theory, known_examples: set[Example]) -> list[ExampleMatch]:
        unseen_examples = [
            item for item in enumerate_candidates(self._facts, theory.homes) if item not in known_examples
        ]
        return [
            example_match
            for example_match in self._match_examples(theory, unseen_examples)
            if example_match.fits
        ]

    def _create_bindings(self, examples: Sequence[Example], head: Sequence[str]) -> Bindings:
        return Bindings.from_examples(self._knowledge, build_example_relation(examples, head))

    def _find_proofs(
        self, clause: Clause, head: Sequence[str], examples: list[Example]
    ) -> Iterator[tuple[int, Bindings, int]]:
        """Yield (example index, bindings, binding index) of the most similar proof of each covered example."""
        for batch_start in range(0, len(examples), _BATCH_SIZE):
            bindings = find_subsuming_bindings(
                self._create_bindings(examples[batch_start : batch_start + _BATCH_SIZE], head), clause
            )
            total_similarity = sum(
                (similarity for similarity, _ in bindings.similarities.values()), np.zeros(len(bindings))
            )
            for binding in np.lexsort((-total_similarity, bindings.examples))[
                find_run_starts(bindings.examples)
            ].tolist():
                yield batch_start + int(bindings.examples[binding]), bindings, binding

    def _match_examples(self, theory: Theory, examples: list[Example]) -> list[ExampleMatch]:
        proofs: dict[int, tuple[int, str]] = {}
        for rule_number, clause in enumerate(theory.clauses, 1):
            for position, bindings, binding in self._find_proofs(clause, theory.head, examples):
                proofs.setdefault(
                    position, (rule_number, bindings.format_evidence(binding, self._row_locations))
                )
        texts = [*self._facts.texts, ""]
        cells = (
            {column_name: texts[code] for column_name, code in zip(theory.head, item, strict=True)}
            for item in examples
        )
        return [
            ExampleMatch(example_cells, index in proofs, *proofs.get(index, (None, "")))
            for index, example_cells in enumerate(cells)
        ]

    def _build_notes(
        self, head_columns: dict[str, list[Attribute]], positive_set: set[Example], negative_set: set[Example]
    ) -> list[str]:
        lookup_text = ", ".join(
            f"{column_name} in {'.'.join(attributes[0])}" for column_name, attributes in head_columns.items()
        )
        notes = [
            f"Examples: {len(positive_set):,} positive and {len(negative_set):,} negative, looked up by {lookup_text}."
        ]
        for position, attributes in enumerate(head_columns.values()):
            known_codes = set().union(
                *(self._join_graph.domains[attribute].values for attribute in attributes)
            )
            if unmatched := sorted(
                {item[position] for item in positive_set | negative_set} - known_codes - {NULL_CODE}
            ):
                names = ", ".join(self._facts.texts[code] for code in unmatched[:10])
                notes.append(f"Found in no table, so no rule can cover them: {len(unmatched):,} ({names}).")
        if positive_set & negative_set:
            notes.append(f"Given as both positive and negative: {len(positive_set & negative_set):,}.")
        return notes


def apply_rules(
    tables: Sequence[Table],
    theory: Theory | str | Path,
    examples: Table | None = None,
    row_locations: Mapping[str, Sequence[str]] | None = None,
) -> list[ExampleMatch]:
    """Apply `theory` (an object or a file path) with the dependencies under which it was learned."""
    theory = theory if isinstance(theory, Theory) else Theory.read(theory)
    learner = Learner(
        tables,
        fd=theory.dependencies,
        match=theory.matches,
        confirmed=drop_absent_overrides(tables, theory.confirmed),
        top=theory.top,
        row_locations=row_locations,
    )
    return learner.apply(theory, examples)


def _read_matching_rules(rules: RulesFile) -> list[MatchingDependency]:
    entries = dict(rules.sections).get("match", [])
    return [
        rule if "least" in entry else replace(rule, min_similarity=INITIAL_MIN_SIMILARITY)
        for rule, entry in zip(read_matching_dependencies(rules), entries, strict=True)
    ]
