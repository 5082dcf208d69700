import csv
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from connectionlens.loaders import read_table
from connectionlens.model.column import REAL_LABEL, Column, FieldRule, NullFilterMode, NullStatus
from connectionlens.model.table import Table
from connectionlens.nulls import detect_nulls, detect_table_nulls

COMPANIES = ["Zentrava", "Korvil Ltd", "Halbrix Pharma", "Ombrelle SA"]
SURNAMES = ["Vasko", "Quillon", "Ebbet", "Dunmore"]


def classify_value(value, column_name="employer", other_values=COMPANIES, rule=FieldRule()):  # noqa: B008
    return detect_nulls([Column.from_cells(column_name, [value, *other_values], rule)], NullFilterMode.AUTO)[
        0
    ].get(0, REAL_LABEL)


def get_flagged_statuses(cells, column_name="field"):
    labels = detect_table_nulls(Table("t", {column_name: [str(cell) for cell in cells]}))[column_name]
    return {value: label.status for value, label in labels.items()}


@pytest.mark.parametrize(
    "value",
    [
        *("Néant", "NEANT", " néant.\n", "Ne\u0301ant", "N É A N T", "néan", "Néant néant", "(néant)"),
        *("N/A", "n.a.", "#N/A", "#REF!", "\\N", "NULL", "NaN", "None", "Unknown", "<unknown>", "don't know"),
        *(
            "-",
            "?",
            "…",
            " / ",
            "Not available",
            "no data provided",
            "Non communiqué",
            "Sans objet",
            "R.A.S.",
        ),
        *("THE BEARER", "xxxxx", "blablabla", "none@none.org", "[Données non publiées]", "\n [REDACTED]\n"),
        *("000000000", "123456789", "999 999 999", "0101010101", "06 00 00 00 00", "0000-0000-0000-0000"),
    ],
)
def test_placeholders_and_dummy_values_are_null(value):
    label = classify_value(value)
    assert label.status is NullStatus.NULL
    assert label.reason


@pytest.mark.parametrize(
    "value",
    [
        *(
            "François-Noël",
            "BÉRIT-DÉBAT",
            "2A",
            "di",
            "https://example.org/a?b=1",
            "娜",
            "Ni",
            "Le Pas",
            "AAA",
        ),
        *("Unknown Worlds Ltd", "Pas-de-Calais", "Médecins sans frontières", "No Name Brewing", "Louis XXX"),
        *(
            "100000000",
            "0.333333333",
            "11/11/11",
            "2020",
            "007",
            "ATATATAT",
            "EFEFEF",
            "A study [in Chinese]",
            "0",
        ),
    ],
)
def test_unusual_real_values_are_not_flagged(value):
    assert classify_value(value) == REAL_LABEL


@pytest.mark.parametrize(
    ("value", "column_name", "other_values", "status"),
    [
        ("NA", "c", ["FR", "DE", "ZA"], NullStatus.REAL),
        ("NA", "country_code", [], NullStatus.REAL),
        ("NA", "amount", ["12", "30.5", "7"], NullStatus.NULL),
        ("NA", "country", ["France", "Namibia"], NullStatus.NULL),
        ("NA", "country_code", ["FRA", "DEU", "ZAF"], NullStatus.NULL),
        ("N/A", "country_code", ["FR", "DE", "ZA"], NullStatus.NULL),
        ("NA", "Initials", ["J", "TK", "AB"], NullStatus.REAL),
        ("Null", "LastName", SURNAMES, NullStatus.REAL),
        ("Null", "x", SURNAMES, NullStatus.SUSPECTED),
        ("Null", "name", ["Korvil Ltd", "Ombrelle SA"], NullStatus.NULL),
        ("null", "LastName", SURNAMES, NullStatus.NULL),
        ("NULL", "LastName", SURNAMES, NullStatus.NULL),
        ("Null", "amount", ["12", "30"], NullStatus.NULL),
        ("Unknown", "LastName", SURNAMES, NullStatus.NULL),
        ("Nan", "ForeName", ["Orlane", "Ravi K"], NullStatus.REAL),
        ("No", "insured", ["Yes"], NullStatus.REAL),
        ("no", "insured", ["yes", *(f"y{letter}s" for letter in "abcdefghijklmn")], NullStatus.REAL),
        ("-", "strand", ["+"], NullStatus.REAL),
        ("none", "guarantor", ["none"] * 9 + ["bank", "family"] * 5, NullStatus.SUSPECTED),
        ("1900-01-01", "born", ["1961-04-02"], NullStatus.SUSPECTED),
    ],
)
def test_status_depends_on_column_context(value, column_name, other_values, status):
    assert classify_value(value, column_name, other_values).status is status


def test_short_digit_sequence_is_real_among_row_numbers_or_identifiers():
    assert classify_value("12345", other_values=["80412"]).status is NullStatus.SUSPECTED
    assert classify_value("12345", other_values=["12346"]) == REAL_LABEL
    assert classify_value("12345678", rule=FieldRule(identifier="pmid")) == REAL_LABEL
    assert classify_value("123456789", rule=FieldRule(identifier="siren")).status is NullStatus.NULL


@pytest.mark.parametrize(
    ("value", "expected_masked_text"),
    [
        ("SCI \n  [Données non publiées]", "SCI \n  [Données non publiées]"),
        ("Mr ████", "Mr ████"),
        ("Parts de la SCI [Données non publiées] cédées à Korvil en mai", "SCI [Données non publiées]"),
        ("The letter from Orlane [name withheld] reached Korvil Ltd in May", "Orlane [name withheld]"),
    ],
)
def test_redaction_masks_only_the_redacted_name(value, expected_masked_text):
    label = classify_value(value)
    assert label.status is NullStatus.REDACTED
    ((start, end),) = label.masked_spans
    assert value[start:end].endswith(expected_masked_text)
    assert "Korvil" not in value[start:end]


def test_repeated_word_among_file_names_is_null():
    names = [f"report-{number}.pdf" for number in range(100)]
    assert get_flagged_statuses([*names, *["dispense"] * 6]) == {"dispense": NullStatus.NULL}
    assert get_flagged_statuses(["dispense", "filed", "late"] * 30) == {}


def test_rare_forms_are_not_outliers():
    assert get_flagged_statuses([*[f"{number:02}" for number in range(1, 96)] * 3, *["2A", "2B"] * 40]) == {}


def test_numeric_outliers_are_flagged():
    distances = list(range(40, 400, 7))
    assert get_flagged_statuses([*distances, -1, -1, -1]) == {"-1": NullStatus.NULL}
    assert get_flagged_statuses([*distances, -9999]) == {"-9999": NullStatus.NULL}
    assert get_flagged_statuses([*distances, 9999]) == {"9999": NullStatus.SUSPECTED}
    assert get_flagged_statuses([*distances, 0, "0,00", 0]) == {
        "0": NullStatus.SUSPECTED,
        "0,00": NullStatus.SUSPECTED,
    }
    assert get_flagged_statuses(list(range(-5, 30)) * 3) == {}


def test_zero_is_real_in_count_column():
    assert get_flagged_statuses([0] * 500 + [1, 2] * 40 + list(range(3, 10)), "children") == {}


@pytest.mark.parametrize(("left_at_random", "flagged_values"), [(True, {"s0"}), (False, set())])
def test_inlier_detector_separates_default_from_frequent_value(left_at_random, flagged_values):
    generator = random.Random(0)
    true_states = [generator.randrange(12) for _ in range(2000)]
    stored_states = [0 if generator.random() < 0.3 else state for state in true_states]
    regions = [f"r{state % 6}" for state in (true_states if left_at_random else stored_states)]
    labels = detect_table_nulls(
        Table("t", {"state": [f"s{state}" for state in stored_states], "region": regions})
    )
    assert set(labels["state"]) == flagged_values
    assert not labels["region"]


def test_filter_off_returns_no_labels():
    assert detect_nulls([Column.from_cells("a", ["N/A"])], NullFilterMode.OFF) == [{}]


@given(st.lists(st.text(max_size=30) | st.from_regex(r"-?[\d., ]{1,9}", fullmatch=True), max_size=30))
def test_labels_are_well_formed_for_any_column(cells):
    column = Column.from_cells("value", cells)
    for index, label in detect_nulls([column], NullFilterMode.AUTO)[0].items():
        assert label.reason
        assert 0.5 <= label.confidence <= 1
        assert all(0 <= start < end <= len(column.values[index]) for start, end in label.masked_spans)


def test_known_values_of_fahes_tables_are_flagged(data):
    directory = data / "null_tables"
    truth = list(csv.DictReader((directory / "truth.tsv").read_text().splitlines(), delimiter="\t"))
    for name in {row["file"] for row in truth}:
        labels = detect_table_nulls(read_table(next(directory.glob(f"{name}*"))))
        flagged_values = {
            (column_name.strip(), value.strip()) for column_name in labels for value in labels[column_name]
        }
        rows = [row for row in truth if row["file"] == name]
        expected_values = {(row["column"], row["disguised_value"]) for row in rows}
        assert (
            flagged_values == expected_values
            if rows[0]["labels_for_file"] == "complete"
            else flagged_values >= expected_values
        )
