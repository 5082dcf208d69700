import pytest
from hypothesis import given
from hypothesis import strategies as st

from connectionlens.model.table import Table
from connectionlens.tables.preparation.type_inference import infer_column_types
from connectionlens.text.numbers import NumberFormat, format_plain_number, parse_number


def infer_column(cells, column_name="x", decimal=None, **others):
    return infer_column_types(Table("t", {column_name: cells, **others}), decimal)[column_name]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,5", "1.234,5", "2.000"], [1.5, 1234.5, 2000]),
        (["1.5", "1,234.5", "2,000"], [1.5, 1234.5, 2000]),
        (["1 234,50 €", "12\u202f000 €", "−3 €"], [1234.5, 12000, -3]),
        (["$1,200.00", "($15.50)", "-$2"], [1200, -15.5, -2]),
        (["1,234,567", "1,234"], [1234567, 1234]),
        (["1'234.5", " .28 ", "1e-3", "+4"], [1234.5, 0.28, 0.001, 4]),
        (["1,5", "2.5", "0,125"], [1.5, 2.5, 0.125]),
        (["4 %", "5,5%"], [4, 5.5]),
    ],
)
def test_localized_numbers_are_parsed(cells, numbers):
    column = infer_column(cells)
    assert column.series.values.tolist() == numbers
    assert not column.ambiguous_value


def test_ambiguous_number_is_reported_unless_decimal_mark_is_known():
    cells = ["1,234", "12"]
    assert "'1,234'" in infer_column(cells).ambiguity_message
    for column in (infer_column(cells, decimal=","), infer_column(cells, other=["0,5", "2"])):
        assert (column.ambiguous_value, column.numbers["1,234"]) == ("", 1.234)


@pytest.mark.parametrize(
    ("column_name", "cells", "expected_type"),
    [
        ("x", ["007", *map(str, range(100, 120))], "identifier"),
        ("x", list(map(str, range(1, 30))), "identifier"),
        ("supplier_id", ["7", "7", "8", "8"], "identifier"),
        ("postalCode", ["75001", "69002", "29200"], "identifier"),
        ("x", ["12345678901234567", "12345678901234568"], "identifier"),
        ("x", ["$5", "€5", "$5", "€5"], "category"),
        ("x", ["12.0 oz", "16 OZ.", "12.0 oz", "12.0 oz"], "number"),
        ("x", ["5 kg", "5 lb", "5 kg", "5 lb"], "category"),
        ("x", ["3G", "4G", "3G", "4G"], "category"),
        ("x", ["Oui", "non", ""], "boolean"),
        ("x", ["2020-01-31", "31/01/2020", "1.2.2020"], "date"),
        ("x", ["Ada Byron", "Alan Turing"], "text"),
        ("x", ["nan", "inf", "nan", "inf"], "category"),
        ("x", ["", " "], "empty"),
    ],
)
def test_column_type_is_inferred(column_name, cells, expected_type):
    assert infer_column(cells, column_name).type == expected_type


def test_non_numeric_cell_is_type_violation_in_numeric_column():
    column = infer_column(["1", "2", "3", "4", "five"])
    assert (column.type, column.type_violations) == ("number", {"five"})


@given(st.floats(-1e9, 1e9), st.sampled_from(".,"), st.integers(0, 4))
def test_formatted_number_round_trips(number, mark, decimals):
    parsed = parse_number(NumberFormat(mark, decimals, suffix=" €").format_number(number))
    assert not parsed.is_ambiguous
    assert parsed.get_value(mark) == pytest.approx(number, abs=10 ** -(decimals + 2))
    assert float(format_plain_number(number)) == number


@given(st.lists(st.text("0123456789.,-+e €()", max_size=8), max_size=6))
def test_type_inference_accepts_arbitrary_cells(cells):
    assert len(infer_column(cells).series.values) == len(cells)
