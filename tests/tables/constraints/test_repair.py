import copy
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from connectionlens.model.table import Table
from connectionlens.tables.constraints import Change, check_table, repair_table
from tests.tables.factories import build_table


def list_changes(result):
    return [(change.row, change.column, change.new) for change in result.changes]


def test_repair_applies_majority_and_fills_nulls_without_mutating_input():
    rows = "Ann,Paris,n/a", "Ann,Paris ,x", "Ann,Lyon,y", "Ann,N/A,z", "Bob,N/A,w"
    dirty = build_table("t", "name,city,note", *rows)
    original = copy.deepcopy(dirty)
    result = repair_table(dirty, "name -> city")
    reason = "name -> city: the value in 2 of 3 rows"
    assert result.changes == [
        Change(3, "city", "Lyon", "Paris", reason),
        Change(4, "city", "N/A", "Paris", reason),
    ]
    assert result.table.columns == dirty.columns | {"city": ["Paris", "Paris ", "Paris", "Paris", "N/A"]}
    assert dirty == original


def test_tie_is_reported_unless_forced():
    pay = build_table("pay", "name,salary", "Page,5K", "Page,8K", "Smith,3K")
    result = repair_table(pay, "name -> salary")
    assert (result.changes, [violation.rows for violation in result.unresolved]) == ([], [[1, 2]])
    forced = repair_table(pay, "name -> salary", force=True)
    assert list_changes(forced) == [(2, "salary", "5K")]
    assert "guess" in forced.changes[0].reason


@pytest.mark.parametrize("other_count", [1, 5])
def test_tie_between_similar_names_is_reported(other_count):
    rows = ["A1,Maria Rossi", "A1,Mario Rossi", *(f"B{index},Mario Rossi" for index in range(other_count))]
    result = repair_table(build_table("t", "account,holder", *rows), "account -> holder")
    assert (result.changes, [violation.rows for violation in result.unresolved]) == ([], [[1, 2]])


def test_frequent_similar_name_does_not_beat_the_majority():
    rows = ["A1,Maria Rossi"] * 3 + ["A1,Mario Rossi"] * 2 + ["A2,Mario Rossi"] * 9
    result = repair_table(build_table("t", "account,holder", *rows), "account -> holder")
    assert {change.new for change in result.changes} == {"Maria Rossi"}


@pytest.mark.parametrize(
    ("value", "target"),
    [("1234-567X", "1234-5678"), ("DEUTDEFF", "DEUTDEFX"), ("Maria Rossi", "Mario Rossi")],
)
def test_identifier_or_name_is_not_corrected_to_a_similar_reference(value, target):
    result = repair_table(
        build_table("t", "a", value), "a <= known[b]", others=[build_table("known", "b", target)]
    )
    assert (result.changes, len(result.unresolved)) == ([], 1)


def test_repair_applies_constants_and_corrects_references():
    firms = build_table("firms", "name", "Quillon Bank", "Orsay Tools")
    pay = build_table("pay", "payer,zip,city", "Quilon Bank,75001,Lyon", "Zephyr Mills,69001,Lyon")
    result = repair_table(pay, ["zip=75001 -> city=Paris", "payer <= firms[name]"], others=[firms])
    assert list_changes(result) == [(1, "payer", "Quillon Bank"), (1, "city", "Paris")]
    assert [violation.key for violation in result.unresolved] == [("Zephyr Mills",)]


def build_firms_table(*extra):
    names = "Alder", "Birch", "Cedar", "Dogwood", "Elm", "Fir"
    rows = [f"{name},{name}ton,{name} Street,{name} Holdings,north" for name in names for _ in range(6)]
    return build_table("t", "firm,city,street,owner,region", *rows, *extra)


def test_wrong_left_side_is_corrected_with_one_change():
    dirty = build_firms_table("Birch,Alderton,Alder Street,Alder Holdings,north")
    assert list_changes(repair_table(dirty, "firm -> city, street")) == [(37, "firm", "Alder")]


def test_discovered_dependency_corrects_only_typos():
    dirty = build_firms_table(
        "Alder,Alderton,Alder Street,Alder Holdnigs,north", "Elm,Elmton,Elm Street,A New Buyer,north"
    )
    dependencies = ["firm -> city", "owner -> region"]
    assert list_changes(repair_table(dirty, dependencies)) == [(37, "owner", "Alder Holdings")]
    assert repair_table(dirty, dependencies, discover=False).changes == []


def test_column_that_no_dependency_names_is_unchanged():
    dirty = build_firms_table("Alder,Alderton,Alder Street,Alder Holdnigs,north")
    assert repair_table(dirty, "firm -> city").changes == []


def test_short_code_and_large_difference_are_not_typos():
    rows = [f"Acme,Lyon,{code},Acme Holdings {kind}" for code, kind in [("M", "East")] * 9 + [("T", "North")]]
    rows += ["Zed,Metz,U,Zed Holdings"] * 9
    assert repair_table(build_table("t", "firm,city,code,owner", *rows), "firm -> city").changes == []


def test_correlated_exceptions_are_not_typos():
    dirty = build_firms_table(
        *(f"{name},{name}ton,{name} Street,{name} Holdings S,south" for name in ("Alder", "Birch"))
    )
    assert repair_table(dirty, "firm -> city").changes == []


def test_reliable_sources_outweigh_copying_majority():
    rng, rows, truth = random.Random(0), [], {}
    for item in range(120):
        truth[f"item{item}"] = true_price = str(rng.randrange(1000, 5000))
        copied = rng.choice([true_price, str(rng.randrange(5000, 9000)), ""])
        values = {
            "registry": true_price,
            "gazette": true_price,
            "blog": copied,
            "mirror": copied,
            "scraper": copied,
        }
        values["paper"] = true_price if rng.random() < 0.7 else ""
        rows += [(site, f"item{item}", value) for site, value in values.items()]
    result = repair_table(build_table("t", "site,item,price", *rows), "item -> price")
    assert result.origin == "site"
    assert result.reliability["registry"] > 0.9 > 0.5 > result.reliability["blog"]
    assert all(price == truth[item] for _, item, price in result.table.rows())


@given(
    st.lists(st.tuples(*[st.sampled_from(["red", "blue", "green", ""])] * 3), max_size=9),
    st.lists(
        st.sampled_from(
            [
                "a -> b",
                "b -> c",
                "c -> a",
                "a -> c",
                "a, c -> b",
                "a=red -> b=blue",
                "c=red -> b=red",
                "a <= t[b]",
            ]
        ),
        min_size=1,
        max_size=4,
    ),
)
def test_force_removes_all_violations_and_logs_every_change(rows, dependencies):
    dirty = build_table("t", "a,b,c", *rows)
    result = repair_table(dirty, dependencies, force=True)
    assert result.unresolved == check_table(result.table, dependencies) == []
    for change in result.changes:
        assert dirty.columns[change.column][change.row - 1] == change.old != change.new
        dirty.columns[change.column][change.row - 1] = change.new
    assert dirty == result.table


def test_different_name_within_long_url_is_not_a_typo():
    people = [("Jo", f"Name{letter}") for letter in "abcdefghijklmnopqrst" for _ in range(4)]
    people += [("Charlotte", "Gale")] * 4 + [("Alain", "Gale")]
    pages = [f"/pages/of/members/{last}-{first}".lower() for first, last in people]
    firsts, lasts = map(list, zip(*people, strict=True))
    assert (
        repair_table(
            Table("members", {"first": firsts, "last": lasts, "page": pages}), "page -> first"
        ).changes
        == []
    )
