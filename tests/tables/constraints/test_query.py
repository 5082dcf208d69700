import contextlib
import random
import sqlite3
from itertools import combinations, product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from connectionlens.model.errors import InputError, UsageError
from connectionlens.tables.constraints import asp_solver, query_consistent_answers
from tests.tables.factories import build_table

PAY = build_table("pay.csv", "name,salary", "page,5K", "page,8K", "smith,3K")


def run_query(*arguments, **keywords):
    return {row.values: row.certain for row in query_consistent_answers(*arguments, **keywords).rows}


def make_functional_check(name, left, right, where=lambda row: True):
    def is_satisfied(tables):
        rows = [row for row in tables[name] if where(row) and all(row[index] for index in (*left, right))]
        return not any(
            all(x[index] == y[index] for index in left) and x[right] != y[right]
            for x, y in combinations(rows, 2)
        )

    return is_satisfied


#: Each dependency with its reference implementation.
DEPENDENCIES = {
    "a -> b": make_functional_check("r", [0], 1),
    "a -> c": make_functional_check("r", [0], 2),
    "b -> c": make_functional_check("r", [1], 2),
    "a, c -> b": make_functional_check("r", [0, 2], 1),
    "c=red, b -> a": make_functional_check("r", [1], 0, lambda row: row[2] == "red"),
    "a=red -> c=blue": lambda t: all(c in ("blue", "") for a, _, c in t["r"] if a == "red"),
    "d -> e": make_functional_check("s", [0], 1),
    "e -> d": make_functional_check("s", [1], 0),
    "b <= s[d]": lambda t: {b for _, b, _ in t["r"] if b} <= {d for d, _ in t["s"]},
    "a=blue, c <= s[e, d=red]": lambda t: (
        {c for a, _, c in t["r"] if c and a == "blue"} <= {e for d, e in t["s"] if d == "red"}
    ),
}
QUERIES = [
    "SELECT * FROM r",
    "SELECT a FROM r",
    "SELECT c FROM r WHERE NOT (b = 'red' OR a IS NULL)",
    "SELECT a, b FROM r WHERE a < c OR c NOT IN ('red', 'green')",
    "SELECT a, e FROM r JOIN s ON b = d",
    "SELECT a FROM r, s WHERE r.b = s.d AND e LIKE '%e%'",
    "SELECT d FROM s, r WHERE c != e",
    "SELECT x.a FROM r x JOIN r AS y ON x.b = y.a",
    "SELECT x.c FROM r x, r y, s WHERE x.a = y.a AND y.c = e AND x.b BETWEEN 'blue' AND 'green'",
]
CELLS = ["red", "blue"] * 4 + ["green", ""]


def query_with_sqlite(select, tables):
    with contextlib.closing(sqlite3.connect(":memory:")) as db:
        db.executescript("CREATE TABLE r (a, b, c); CREATE TABLE s (d, e)")
        for name, placeholders in (("r", "?, ?, ?"), ("s", "?, ?")):
            db.executemany(
                f"INSERT INTO {name} VALUES ({placeholders})",
                [[c or None for c in row] for row in tables[name]],
            )
        return {tuple(cell or "" for cell in row) for row in db.execute(select)}


def enumerate_repairs(r, s, dependencies):
    rows = [("r", row) for row in r] + [("s", row) for row in s]
    consistent = {}
    for kept in product((False, True), repeat=len(rows)):
        chosen = frozenset(index for index, keep in enumerate(kept) if keep)
        tables = {name: [rows[index][1] for index in chosen if rows[index][0] == name] for name in "rs"}
        if all(DEPENDENCIES[text](tables) for text in dependencies):
            consistent[chosen] = tables
    return [
        tables for chosen, tables in consistent.items() if not any(chosen < other for other in consistent)
    ]


@settings(max_examples=250)
@given(st.integers(0, 10**9))
def test_answers_equal_enumeration_of_repairs(seed):
    # Uniform sampling: Hypothesis favors simple rows, whose conflicts rarely require the solver.
    rng = random.Random(seed)
    r, s = ([tuple(rng.choices(CELLS, k=width)) for _ in range(size)] for width, size in ((3, 5), (2, 3)))
    dependencies, selects = rng.sample(list(DEPENDENCIES), rng.randint(1, 4)), rng.sample(QUERIES, 3)
    repairs = enumerate_repairs(r, s, dependencies)
    for select in selects:
        results = [query_with_sqlite(select, repair) for repair in repairs]
        expected = {answer: all(answer in result for result in results) for answer in set().union(*results)}
        arguments = build_table("r", "a,b,c", *r), select, dependencies
        assert run_query(*arguments, others=[build_table("s", "d,e", *s)], possible=True) == expected
    assert run_query(*arguments, others=[build_table("s", "d,e", *s)]).keys() == set.intersection(*results)


def test_key_constraint_is_decided_without_solver(monkeypatch):
    monkeypatch.delattr(asp_solver, "solve_answers")
    assert run_query(PAY, "SELECT *", "name -> salary") == {("smith", "3K"): True}
    assert run_query(PAY, "select NAME from Pay.csv;", "name -> salary") == {
        ("page",): True,
        ("smith",): True,
    }


def test_independent_conflicts_are_solved_in_batches():
    rows = [
        (f"a{n}", f"{b}{n}", c) for n in range(400) for b, c in (("x", "one"), ("y", "one"), ("y", "two"))
    ]
    rows = [("Bob" + a if c == "two" else a, b, c) for a, b, c in rows]
    result = run_query(build_table("t", "a,b,c", *rows), "SELECT a", ["a -> b", "b -> c"], possible=True)
    assert result == {(a,): c == "one" for a, _, c in rows}


def test_cell_text_is_not_injected_into_solver_program():
    hostile_text = "x\"). :- keep(_). #script (python) ' %"
    rows = (hostile_text, "red", "one"), (hostile_text, "blue", "one"), ("Bob", "red", "two")
    select = "SELECT a WHERE a = '{}'".format(hostile_text.replace("'", "''"))
    assert run_query(build_table("t", "a,b,c", *rows), select, ["a -> b", "b -> c"]) == {
        (hostile_text,): True
    }


def test_comparison_parses_localized_numbers():
    gifts = build_table(
        "gifts",
        "to,amount (€),zip",
        ("Ann", "1 200,50", "01000"),
        ("Bob", "950", "75001"),
        ("Cy", "soon", ""),
    )
    assert list(run_query(gifts, 'SELECT to WHERE "amount (€)" > 1000')) == [("Ann",)]
    assert list(run_query(gifts, "SELECT to WHERE zip < 2000")) == [("Ann",)]


@pytest.mark.parametrize(
    ("select", "message"),
    [
        ("SELECT nmae", "character 8: unknown column 'nmae'. Did you mean 'name'"),
        ("SELECT name WHERE name = page", "single quotes"),
        ("SELECT name FROM pai", "Did you mean 'pay'"),
        ("SELECT name FROM pay a, pay b", "ambiguous column"),
        ("SELECT a.name FROM pay a LEFT JOIN pay b ON a.name = b.name", "found 'LEFT'"),
        ("SELECT avg(salary)", "unknown function 'avg'"),
        ("SELECT name, count(*)", "GROUP BY must list"),
        ("SELECT name WHERE salary > 4000", "no numeric values"),
        ("SELECT name WHERE " + "(" * 5000, "nesting depth"),
    ],
)
def test_invalid_query_raises_usage_error(select, message):
    with pytest.raises(UsageError, match=message):
        query_consistent_answers(PAY, select)


def test_cyclic_inclusions_and_oversized_joins_are_rejected():
    with pytest.raises(UsageError, match="acyclic"):
        query_consistent_answers(PAY, "SELECT name", "name <= pay[salary]")
    with pytest.raises(InputError, match="combinations"):
        query_consistent_answers(
            build_table("t", "a", *(f"name{n}" for n in range(4000))), "SELECT x.a FROM t x, t y"
        )


WORDS = "SELECT * name salary pay x . , FROM JOIN ON AS WHERE AND OR NOT IN IS NULL LIKE BETWEEN ( ) = 'page' 5 ' \" ;"


@settings(max_examples=300)
@given(
    st.sampled_from(["", "SELECT ", "SELECT name FROM pay ", "SELECT name WHERE "]),
    st.lists(st.sampled_from(WORDS.split()) | st.text(max_size=2), max_size=7),
)
def test_arbitrary_query_text_returns_answers_or_usage_error(start, words):
    try:
        result = query_consistent_answers(PAY, start + " ".join(words), "name -> salary")
    except UsageError as error:
        assert "uery" in str(error)
    else:
        assert all(len(row.values) == len(result.headings) for row in result.rows)


AGGREGATES = [
    "SELECT count(*) FROM r",
    "SELECT count(e) FROM r JOIN s ON b = d",
    "SELECT sum(n) FROM r WHERE a != 'green'",
]


@settings(max_examples=60)
@given(st.integers(0, 10**9))
def test_aggregate_ranges_equal_enumeration_of_repairs(seed):
    rng = random.Random(seed)
    r, s = ([tuple(rng.choices(CELLS, k=width)) for _ in range(size)] for width, size in ((3, 5), (2, 3)))
    dependencies = rng.sample(list(DEPENDENCIES), rng.randint(1, 3))
    amounts = {row: rng.choice(["-2.5", "10", "0.25", "3000000000"]) for row in r}
    tables = build_table("r", "a,b,c,n", *((*row, amounts[row]) for row in r)), build_table("s", "d,e", *s)
    totals = [
        (
            len(repair["r"]),
            sum(bool(b and b == d and e) for _, b, _ in repair["r"] for d, e in repair["s"]),
            sum(float(amounts[row]) for row in repair["r"] if row[0] not in ("green", "")),
        )
        for repair in enumerate_repairs(r, s, dependencies)
    ]
    for select, expected in zip(AGGREGATES, zip(*totals, strict=True), strict=True):
        (bounds,) = run_query(tables[0], select, dependencies, others=tables[1:])
        assert tuple(map(float, bounds)) == (min(expected), max(expected))


def test_grouped_aggregates_give_a_range_per_group():
    pay = build_table(
        "pay", "name,team,salary", "Page,red,5000", "Page,red,8000", "Smith,red,0.1", "Roy,blue,0.2"
    )
    result = query_consistent_answers(
        pay, "SELECT team, SUM(salary), COUNT(*) AS n GROUP BY team", "name -> salary"
    )
    assert result.headings == ["team", "sum_salary_min", "sum_salary_max", "n_min", "n_max"]
    assert [row.values for row in result.rows] == [
        ("red", "5000.1", "8000.1", "2", "2"),
        ("blue", "0.2", "0.2", "1", "1"),
    ]
    with pytest.raises(InputError, match="non-numeric value '5K'"):
        query_consistent_answers(PAY, "SELECT sum(salary)")


def test_matching_dependencies_are_enforced_to_a_fixpoint(tmp_path):
    (rules := tmp_path / "rules.toml").write_text(
        '[[match]]\nwhen = "phone = phone"\nmerge = "address: union"\n'
        '[[match]]\nwhen = "address = address"\nmerge = "name: informative"\n'
    )
    people = build_table(
        "people",
        "name,phone,address",
        ("J. Doe", "555 0101", "25 Main St."),
        ("Doe", "555 0101", "Main St., Ottawa"),
        ("Jane Doe", "555 0199", "25 Main St., Ottawa"),
    )
    assert run_query(people, "SELECT name, address", rules=rules) == {
        ("Jane Doe", "25 Main St., Ottawa"): True
    }
