"""Range semantics for COUNT and SUM: the minimum and maximum of an aggregate over all repairs (Arenas et al.)."""

from collections import defaultdict
from collections.abc import Mapping

from connectionlens.tables.constraints.conflict_graph import ConflictGraph, Witness


def compute_aggregate_range(
    conflict_graph: ConflictGraph, terms: Mapping[Witness, float], deadline: float
) -> tuple[float, float]:
    """Return the range of the sum of those `terms` whose witness is in a repair.

    If every witness lies within one independent block, the blocks are optimized separately in linear time.
    Otherwise the solver runs until `deadline`.
    """
    constant = terms.get(frozenset(), 0)
    variable_terms = {witness: weight for witness, weight in terms.items() if witness and weight}
    totals_by_block: defaultdict[int, defaultdict[tuple[int, ...], float]] = defaultdict(
        lambda: defaultdict(float)
    )
    for witness, weight in variable_terms.items():
        if (option := conflict_graph.find_block_option(witness)) is None:
            from connectionlens.tables.constraints.asp_solver import solve_range

            minimum, maximum = solve_range(conflict_graph, variable_terms, deadline)
            return constant + minimum, constant + maximum
        totals_by_block[option.block][option.values] += weight
    # An option without a term contributes 0.
    block_totals = [
        [*totals.values(), *[0] * (len(totals) < conflict_graph.count_options(block))]
        for block, totals in totals_by_block.items()
    ]
    return constant + sum(map(min, block_totals)), constant + sum(map(max, block_totals))
