import pytest
from hypothesis import given
from hypothesis import strategies as st

from connectionlens.extraction.patterns import find_pattern_spans, may_match_pattern


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("On March 3, 2020 or the 1st of May 2021.", ["March 3, 2020", "1st of May 2021"]),
        ("le 1er août 2019, puis 03/2020 et 2020-01-02T10:00", ["1er août 2019", "03/2020", "2020-01-02"]),
        ("from 1 January 2020–1 June 2022", ["1 January 2020", "1 June 2022"]),
        (
            "(see https://example.org/a_(b)), or www.example.org.",
            ["https://example.org/a_(b)", "www.example.org"],
        ),
        ("Mail: <o'neil.ann+x@mail.example.org>.", ["o'neil.ann+x@mail.example.org"]),
        (
            "https://example.org/2020/01/02?u=a@example.org",
            ["https://example.org/2020/01/02?u=a@example.org"],
        ),
        ("In 2020, version 1.2.2020.4b, 45/13/2020, 10.1000/2020-01-02, @home, p@0.05", []),
    ],
)
def test_dates_emails_and_uris_are_matched(text, expected):
    assert [text[span.start : span.end] for span in find_pattern_spans(text)] == expected


@given(st.lists(st.sampled_from(["2020", "12", "/", "-", " ", "May", "@", "a", ".org", "www.", ")", "."])))
def test_prefilter_has_no_false_negatives(pieces):
    text = "".join(pieces)
    assert may_match_pattern(text) or not find_pattern_spans(text)


@pytest.mark.parametrize("unit", ["a", "a@", "a.", "@a.", "www.", "2020 ", "http://a)"])
def test_repetitive_text_does_not_cause_catastrophic_backtracking(unit):
    assert len(find_pattern_spans(unit * 30_000 + "@")) <= 1
