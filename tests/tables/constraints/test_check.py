from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from connectionlens.model.errors import UsageError
from connectionlens.tables.constraints import Violation, check_table, suggest_dependencies
from tests.tables.factories import build_table

PEOPLE = build_table(
    "people.csv",
    "country,zip,city",
    "FR,75001,Paris",
    "FR,75001,Lyon",
    "FR, 75001,Paris ",
    "FR,75001,N/A",
    "US,75001,Addison",
    "US,75001,Dallas",
    "FR,,Nice",
    "FR,,Metz",
)


def test_conditional_dependency_filters_rows_and_ignores_nulls():
    assert check_table(PEOPLE, "country=FR, zip -> city") == [
        Violation("country=FR, zip -> city", ("FR", "75001"), {"Paris": 2, "Lyon": 1}, [1, 2, 3])
    ]


def test_constant_dependency_reports_other_values():
    assert [violation.rows for violation in check_table(PEOPLE, "country=FR, zip=75001 -> city=Paris")] == [
        [2]
    ]


def test_inclusion_supports_conditions_on_both_sides():
    towns = build_table("towns.csv", "name,kind", "Paris,city", "Lyon,city", "Nice,resort")
    violations = check_table(PEOPLE, "country=FR, city <= towns.csv[name, kind=city]", others=[towns])
    assert [(violation.key, violation.rows) for violation in violations] == [
        (("Nice",), [7]),
        (("Metz",), [8]),
    ]


def test_suspected_null_is_a_value_until_confirmed():
    pay = build_table("pay", "name,amount", "Ann,0", "Ann,120", "Bob,80")
    assert len(check_table(pay, "name -> amount")) == 1
    assert check_table(pay, "name -> amount", confirmed={"amount": ["0"]}) == []


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"fd": "zip -> ctiy"}, r"--fd 'zip -> ctiy': unknown column of people 'ctiy'. Did you mean 'city'"),
        ({"fd": ["zip -> city", "peolpe: zip -> country"]}, "Did you mean 'people'"),
        ({"fd": "firms: a -> b"}, "No dependency applies"),
        ({"fd": "city <= towns[name]"}, "unknown table 'towns'.*--with"),
        ({"fd": "zip -> city", "confirmed": {"cty": ["x"]}}, "Did you mean 'city'"),
        ({"fd": "zip -> city", "confirmed": {"city": ["Pariss"]}}, "Did you mean 'Paris'"),
    ],
)
def test_invalid_arguments_raise_usage_error(keywords, message):
    with pytest.raises(UsageError, match=message):
        check_table(PEOPLE, **keywords)


@given(st.lists(st.tuples(*[st.sampled_from(["red", "blue", "green", ""])] * 3), max_size=12))
def test_violations_equal_pairwise_reference_implementation(rows):
    keys = {a[:2] for a, b in combinations(rows, 2) if all(a + b) and a[:2] == b[:2] and a != b}
    expected = {key: [n for n, row in enumerate(rows, 1) if row[:2] == key and row[2]] for key in keys}
    assert {
        violation.key: violation.rows
        for violation in check_table(build_table("t", "a,b,c", *rows), "a, b -> c")
    } == expected


@pytest.mark.parametrize("row_count", [400, 30_000])
def test_suggestions_exclude_keys_constants_and_non_minimal_dependencies(row_count):
    rows = [
        (
            f"n{n}",
            f"z{n % 40}",
            "Oops" if n % 97 == 0 else f"c{n % 20}",
            "France",
            f"k{n % 7}",
            f"r{n % 40 * 3 + n % 7}",
        )
        for n in range(row_count)
    ]
    confidences = {
        suggestion.dependency: suggestion.holds
        for suggestion in suggest_dependencies(build_table("t", "id,zip,city,country,kind,rate", *rows))
    }
    assert confidences["zip -> city"] == pytest.approx(0.99, abs=0.01)
    assert confidences["zip, kind -> rate"] == 1
    assert not [
        text for text in confidences if "id" in text or "country" in text or text == "zip, kind -> city"
    ]


def test_unicode_forms_and_header_case_are_equivalent():
    table = build_table("t", "NAME,Cite\u0301", "Zoe\u0301,\u00c9vry", "Zo\u00e9,E\u0301vry", "Zo\u00e9,Metz")
    (violation,) = check_table(table, "name -> cit\u00e9")
    assert violation.values == {"\u00c9vry": 2, "Metz": 1}
    assert check_table(table, "name -> cit\u00e9", confirmed={"cit\u00e9": ["Metz"]}) == []
