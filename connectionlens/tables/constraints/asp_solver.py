"""Answer-set program whose models are the repairs, for answers that query rewriting cannot decide.

The program contains only integers: no user text reaches the solver.
"""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping

import clingo

from connectionlens.model.errors import InputError
from connectionlens.tables.constraints.conflict_graph import ConflictGraph, Witness

_REPAIR_PROGRAM = """
#defined side/3. #defined needs/2. #defined holds/2.
{ keep(R) } :- row(R).
chosen(C, V) :- keep(R), side(R, C, V).
decided(C) :- chosen(C, _).
:- decided(C), 2 { chosen(C, V) }.
present(K) :- keep(R), holds(R, K).
unmatched(R) :- needs(R, K), not present(K).
:- keep(R), unmatched(R).
% Maximality: a row is dropped only if it is outvoted or has a dangling reference.
outvoted(R) :- side(R, C, V), decided(C), not chosen(C, V).
:- row(R), not keep(R), not outvoted(R), not unmatched(R).
answer(A) :- gives(W, A), keep(R) : uses(W, R).
#show answer/1.
"""
#: The solver may enumerate one model per answer, so independent answers are solved in small batches.
_FACTS_PER_BATCH = 1500
_FACTS_PER_OPTIMIZATION = 150
_MAX_TOTAL_WEIGHT = 2**30


def solve_answers(
    conflict_graph: ConflictGraph, witnesses: Mapping[int, set[Witness]], possible: bool, deadline: float
) -> dict[int, bool]:
    """Map each certain answer to True and, if `possible`, each merely possible answer to False."""
    is_certain: dict[int, bool] = {}
    for facts, _ in _generate_fact_batches(conflict_graph, witnesses, _FACTS_PER_BATCH):
        control = _ground_program(facts, "--models=0")
        for mode in ("brave", "cautious") if possible else ("cautious",):
            control.configuration.solve.enum_mode = mode  # type: ignore[union-attr]
            is_certain |= dict.fromkeys(_solve_last_model(control, deadline), mode == "cautious")
    return is_certain


def solve_range(
    conflict_graph: ConflictGraph, terms: Mapping[Witness, float], deadline: float
) -> tuple[float, float]:
    """Return the minimum and maximum, over all repairs, of the sum of the `terms` whose witness is in the repair."""
    weights = list(terms.values())
    witnesses = {index: {witness} for index, witness in enumerate(terms)}
    bounds = [0.0, 0.0]
    for facts, indices in _generate_fact_batches(conflict_graph, witnesses, _FACTS_PER_OPTIMIZATION):
        # The solver takes 32-bit integers. The optimum is summed from the unscaled weights.
        scale = _MAX_TOTAL_WEIGHT / sum(abs(weights[index]) for index in indices)
        for position, sign in enumerate((1, -1)):
            objective = [
                f":~ answer({index}). [{round(sign * scale * weights[index])},{index}]" for index in indices
            ]
            control = _ground_program(facts + objective, "--models=0", "--opt-strategy=usc")
            bounds[position] += sum(weights[index] for index in _solve_last_model(control, deadline))
    return bounds[0], bounds[1]


def _ground_program(statements: list[str], *options: str) -> clingo.Control:
    control = clingo.Control([*options, "--warn=none"])
    control.add("base", [], _REPAIR_PROGRAM + "\n".join(statements))
    control.ground([("base", [])])
    return control


def _solve_last_model(control: clingo.Control, deadline: float) -> list[int]:
    with control.solve(async_=True) as search:
        # Poll, so that KeyboardInterrupt is delivered.
        while not search.wait(0.1):
            if time.monotonic() > deadline:
                search.cancel()
                raise InputError(
                    "The solver timed out on the conflicts of this query. "
                    "Add a WHERE condition, pass fewer dependencies, or increase --timeout."
                )
        # The last model contains the final consequences, or the optimum. At least one repair always exists.
        model = search.last()
        assert model is not None
        return [symbol.arguments[0].number for symbol in model.symbols(shown=True)]


def _generate_fact_batches(
    conflict_graph: ConflictGraph, witnesses: Mapping[int, set[Witness]], min_fact_count: int
) -> Iterator[tuple[list[str], list[int]]]:
    """Yield batches of facts and their answers. Each batch contains whole components of the conflict graph."""
    answers_by_row = defaultdict(list)
    for answer, answer_witnesses in witnesses.items():
        for row in frozenset().union(*answer_witnesses):
            answers_by_row[row].append(answer)
    facts: list[str] = []
    batch_answers: list[int] = []
    solved: set[int] = set()
    visited: set[tuple[str, int]] = set()
    for start in witnesses:
        stack = [] if start in solved else [("answer", start)]
        while stack:
            if (node := stack.pop()) in visited:
                continue
            visited.add(node)
            match node:
                case "answer", answer:
                    solved.add(answer)
                    batch_answers.append(answer)
                    for witness_index, witness in enumerate(witnesses[answer]):
                        facts.append(f"gives(({answer},{witness_index}),{answer}).")
                        facts += (f"uses(({answer},{witness_index}),{row})." for row in witness)
                        stack += (("row", row) for row in witness)
                case "row", row:
                    conflict_values, required_keys = (
                        conflict_graph.conflict_values.get(row, {}),
                        conflict_graph.required_keys.get(row, ()),
                    )
                    facts += (f"row({row}).", *(f"needs({row},{key})." for key in required_keys))
                    facts += (
                        f"side({row},{conflict},{value})." for conflict, value in conflict_values.items()
                    )
                    stack += (("conflict", conflict) for conflict in conflict_values)
                    stack += (("key", key) for key in required_keys)
                    stack += (
                        ("answer", answer) for answer in answers_by_row.get(row, ()) if answer not in solved
                    )
                case "conflict", conflict:
                    stack += (("row", row) for row in conflict_graph.conflicts[conflict])
                case "key", key:
                    facts += (f"holds({row},{key})." for row in conflict_graph.rows_by_key[key])
                    stack += (("row", row) for row in conflict_graph.rows_by_key[key])
        if len(facts) >= min_fact_count:
            yield facts, batch_answers
            facts, batch_answers, visited = [], [], set()
    if facts:
        yield facts, batch_answers
