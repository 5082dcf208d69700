"""Consistent query answering: the answers that a query returns in every repair."""

import time
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from operator import add
from pathlib import Path

from connectionlens.model.table import Table
from connectionlens.parallel.garbage_collection import raise_gc_threshold
from connectionlens.rules.dependencies import Dependencies, Dependency, is_plain_list, read_dependencies
from connectionlens.rules.matching_dependencies import MatchingDependency, read_matching_dependencies
from connectionlens.rules.parser import RulesFile
from connectionlens.tables.catalog import Catalog
from connectionlens.tables.constraints.aggregates import compute_aggregate_range
from connectionlens.tables.constraints.conflict_graph import ConflictGraph, Witness
from connectionlens.tables.constraints.query_executor import QueryPlan
from connectionlens.tables.constraints.sql_parser import parse_select
from connectionlens.tables.constraints.violations import collect_referenced_columns
from connectionlens.tables.encoding import EncodedTable
from connectionlens.tables.missing_values import NullOverrides, blank_nulls, drop_absent_overrides
from connectionlens.text.numbers import format_plain_number


@dataclass(frozen=True, slots=True)
class Answer:
    #: A null cell is an empty string.
    values: tuple[str, ...]
    #: True if every repair returns it; False if only some do.
    certain: bool


@dataclass(frozen=True)
class Answers:
    headings: list[str]
    rows: list[Answer]
    #: The number of answers on the unrepaired tables that are omitted from `rows`.
    withheld: int
    #: The dependencies that were bound to the tables.
    dependencies: list[Dependency]
    #: The matching dependencies that were enforced before the query.
    matching_dependencies: list[MatchingDependency]


@raise_gc_threshold()
def query_consistent_answers(
    table: Table,
    select: str,
    fd: Dependencies = (),
    *,
    rules: str | Path | None = None,
    others: Iterable[Table] = (),
    confirmed: NullOverrides | None = None,
    possible: bool = False,
    timeout: float = 60,
) -> Answers:
    """Return the distinct certain answers of `select` and, if `possible`, the possible answers.

    A repair is a maximal subset of rows that satisfies the dependencies. `timeout` limits the solver, in
    seconds. An aggregate gives its minimum and maximum over all repairs. Matching dependencies with merge functions
    are enforced first.
    """
    catalog = Catalog([table, *others])
    matching_dependencies = _read_merge_rules(catalog, rules)
    if matching_dependencies:
        from connectionlens.tables.constraints.clean_instance import enforce_matching_dependencies

        clean_tables = catalog.convert_tables(blank_nulls, confirmed)
        catalog = Catalog(enforce_matching_dependencies(clean_tables, matching_dependencies).values())
        confirmed = drop_absent_overrides(catalog.tables.values(), confirmed)
    plan = QueryPlan(parse_select(select), catalog, catalog.get_table(table.name, ""))
    dependencies = catalog.bind_dependencies(read_dependencies(fd, rules))
    referenced_columns = collect_referenced_columns(dependencies)
    for name, column in plan.list_input_columns():
        referenced_columns[name].add(column)
    for name in plan.tables:
        # Keep one column, since a table without columns has no rows.
        referenced_columns[name].update(list(catalog.tables[name].columns)[: not referenced_columns[name]])
    tables = catalog.convert_tables(EncodedTable, confirmed, referenced_columns)
    conflict_graph = ConflictGraph(tables, dependencies)
    row_offsets = [conflict_graph.row_offsets[name] for name in plan.tables]
    candidates = plan.execute(tables)
    witnesses = {
        values: [conflict_graph.build_witness(map(add, row_offsets, rows)) for rows in combinations]
        for values, combinations in candidates.items()
    }
    deadline = time.monotonic() + timeout
    if plan.aggregates and not plan.column_names:
        # An aggregate without GROUP BY has exactly one row in every repair.
        is_certain: dict[tuple[str, ...], bool] = {(): True}
    else:
        is_certain = _decide_answers(conflict_graph, witnesses, possible, deadline)
    get_summands = list(map(plan.compile_aggregate, plan.aggregates))
    answers = []
    for values, certain in is_certain.items():
        bounds: list[str] = []
        for get_summand in get_summands:
            terms: defaultdict[Witness, float] = defaultdict(float)
            for rows, witness in zip(candidates.get(values, ()), witnesses.get(values, ()), strict=True):
                if witness is not None:
                    terms[witness] += get_summand(rows)
            bounds += map(_format_bound, compute_aggregate_range(conflict_graph, terms, deadline))
        answers.append(Answer((*values, *bounds), certain))
    bound_names = [
        f"{aggregate.output_name}_{end}" for aggregate in plan.aggregates for end in ("min", "max")
    ]
    withheld_count = len(candidates.keys() - is_certain.keys())
    return Answers(
        plan.column_names + bound_names, answers, withheld_count, dependencies, matching_dependencies
    )


def _read_merge_rules(catalog: Catalog, rules: str | Path | None) -> list[MatchingDependency]:
    """Return the matching dependencies of `rules` whose tables are in `catalog`, if any has a merge function."""
    if rules is None or is_plain_list(rules):
        return []
    name = next(iter(catalog.tables))
    bound = [rule.bind_tables(name, name) for rule in read_matching_dependencies(RulesFile.read(rules))]
    applicable = [
        catalog.bind_matching_dependency(rule) for rule in bound if all(map(catalog.find_name, rule.tables))
    ]
    return applicable if any(rule.merge for rule in applicable) else []


def _decide_answers(
    conflict_graph: ConflictGraph,
    witnesses: Mapping[tuple[str, ...], list[Witness | None]],
    possible: bool,
    deadline: float,
) -> dict[tuple[str, ...], bool]:
    """Map each certain answer to True and, if `possible`, each merely possible answer to False, in input order."""
    is_certain: dict[int, bool] = {}
    undecided: dict[int, set[Witness]] = {}
    for index, answer_witnesses in enumerate(witnesses.values()):
        if consistent := {witness for witness in answer_witnesses if witness is not None}:
            if (decision := conflict_graph.decide_by_rewriting(consistent)) is None:
                undecided[index] = consistent
            elif decision or possible:
                is_certain[index] = decision
    if undecided:
        from connectionlens.tables.constraints.asp_solver import solve_answers

        is_certain |= solve_answers(conflict_graph, undecided, possible, deadline)
    return {values: is_certain[index] for index, values in enumerate(witnesses) if index in is_certain}


def _format_bound(number: float) -> str:
    """Format a sum without the rounding error of binary floating point."""
    return format_plain_number(float(f"{number:.15g}"))
