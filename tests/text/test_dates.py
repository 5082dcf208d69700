from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from connectionlens.text.dates import find_dates, is_month_first, parse_date


@pytest.mark.parametrize(
    "text",
    [
        *("1970-05-24", "24/05/1970", "5/24/1970", "24.05.70", "19700524", "+1970-05-24T00:00:00Z", "25712"),
        *(
            "24 mai 1970",
            "May 24th, 1970",
            "24 de mayo de 1970",
            "24 мая 1970",
            "Sun, 24 May 1970 10:00:00 +0200",
        ),
    ],
)
def test_parse_date_reads_common_notations(text):
    assert parse_date(text, allow_serial=True).isoformat() == "1970-05-24"


@pytest.mark.parametrize(
    ("text", "expected"), [("1970", "1970"), ("05/1970", "1970-05"), ("1970-00-00", "1970")]
)
def test_parse_date_keeps_partial_precision(text, expected):
    assert parse_date(text).isoformat() == expected


@pytest.mark.parametrize("text", ["25712", "May", "13/13/1970", "0000-00-00", "12.5", ""])
def test_parse_date_rejects_other_text(text):
    assert parse_date(text) is None


def test_month_order_is_inferred_from_unambiguous_dates():
    assert is_month_first(["05/04/1970", "12/31/1969"])
    assert not is_month_first(["05/04/1970"])
    assert parse_date("05/04/1970", month_first=True) == (1970, 5, 4)


@given(st.dates(date(1500, 1, 1), date(2099, 12, 31)), st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%d %B %Y"]))
def test_found_date_parses_to_original(expected, date_format):
    text = f"Signed on {expected.strftime(date_format)} in Halden."
    ((start, end),) = find_dates(text)
    assert parse_date(text[start:end]) == (expected.year, expected.month, expected.day)
