import sqlite3
from contextlib import closing
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from connectionlens.model.table import Table
from connectionlens.tables.constraints import query_consistent_answers
from connectionlens.tables.constraints.sql_parser import parse_select

ROWS = [(f"row{n}", *cells) for n, cells in enumerate(product(["red", "l'or", "blue", ""], repeat=2))]
columns, texts = st.sampled_from(["a", '"b"', "t.a", "`b`"]), st.sampled_from(["'red'", "'l''or'", "'c'"])
operands, nots = columns | texts, st.sampled_from(["", "NOT", "not"])
comparisons = st.one_of(
    st.builds(
        "{} {} {}".format, columns, st.sampled_from(["=", "==", "!=", "<>", "<", "<=", ">", ">="]), operands
    ),
    st.builds("{} IS {} NULL".format, columns, nots),
    st.builds("{} {} IN ({}, {})".format, columns, nots, operands, operands),
    st.builds("{} {} BETWEEN {} AND {}".format, columns, nots, operands, operands),
    st.builds("{} {} LIKE {}".format, columns, nots, st.sampled_from(["'%e%'", "'R__'", "'%''%'"])),
)
conditions = st.recursive(
    comparisons,
    lambda inner: (
        st.builds("{} {} {}".format, inner, st.sampled_from(["AND", "or"]), inner)
        | st.builds("NOT {}".format, inner)
        | st.builds("({})".format, inner)
    ),
    max_leaves=6,
)


def select_ids(condition, rows=ROWS):
    table = Table("t", dict(zip(("id", "a", "b"), map(list, zip(*rows, strict=True)), strict=True)))
    return {row.values for row in query_consistent_answers(table, f"SELECT id FROM t WHERE {condition}").rows}


@given(conditions)
def test_condition_semantics_match_sqlite(condition):
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE t (id, a, b)")
        database.executemany("INSERT INTO t VALUES (?, nullif(?, ''), nullif(?, ''))", ROWS)
        assert select_ids(condition) == set(database.execute(f"SELECT id FROM t WHERE {condition}"))


@pytest.mark.parametrize(
    ("condition", "equivalent"),
    [("a != ''", "a IS NOT NULL"), ("'' = a", "a IS NULL"), ("a IN ('', 'red')", "a IS NULL OR a = 'red'")],
)
def test_empty_string_literal_means_null(condition, equivalent):
    assert select_ids(condition) == select_ids(equivalent) != set()


def test_large_integer_is_compared_exactly():
    rows = [(f"row{n}", f"3000600001123456789{n}", "red") for n in (1, 2)]
    assert select_ids("a = 30006000011234567892", rows) == {("row2",)}


def test_only_enclosing_quote_character_is_unescaped():
    assert [name.column for name, _ in parse_select('SELECT `a""b`, "a""b"').columns] == ['a""b', 'a"b']
