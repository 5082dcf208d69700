import pytest

from connectionlens.text.numbers import parse_numbers


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,234", "2.5", "007", "n/a"], [1234, 2.5, 7]),
        (["1,234", " 2,5 €", "1.000"], [1.234, 2.5, 1000]),
        ([" 12 ", "4.5%", "1,234 %"], [12, 4.5, 1234]),
        (["1,234", "1" * 20], [1234]),
    ],
)
def test_parse_numbers_infers_decimal_mark_from_column(cells, numbers):
    assert [number for number in map(parse_numbers(cells).get, cells) if number] == numbers
