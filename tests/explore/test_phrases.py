from hypothesis import given
from hypothesis import strategies as st

from connectionlens.explore.phrases import NormalizedText, Phrase
from connectionlens.explore.quotations import extract_quotation, find_sentence_bounds
from connectionlens.text.normalization import tokenize


@given(st.text("ab É’ﬁß\u200b\u0301\u064e😀北.", max_size=12), st.text("ab ßﬁ\u200b😀", max_size=6))
def test_spans_index_original_text_in_any_context(prefix, suffix):
    text = f"{prefix} Pﬁzer  Straße {suffix}"
    spans = NormalizedText(text).find_spans(Phrase.from_text("pfizer STRASSE"))
    assert [text[start:end] for start, end in spans] == ["Pﬁzer  Straße"]


@given(
    st.text("ab É'ﬁ\u200b-", max_size=12),
    st.lists(st.sampled_from(["a", "b", "e", "fi", "ab"]), min_size=1, max_size=2),
)
def test_phrase_matches_exactly_consecutive_tokens(text, words):
    expected = f" {' '.join(words)} " in f" {' '.join(tokenize(text))} "
    assert NormalizedText(text).contains(Phrase(tuple(words), False)) == expected


def test_quotation_is_bounded_sentence():
    text = "Nothing happened here at first. Dr. Vane was paid by Acme. Then it was all over for good."
    span = text.index("Acme"), text.index("Acme") + 4
    quotation = extract_quotation(text, find_sentence_bounds(text, *span), [span])
    assert quotation == ("Dr. Vane was paid by Acme.", ((21, 25),))
    long_text = "word " * 5000 + "Acme" + " word" * 5000
    start, end = find_sentence_bounds(long_text, 25_000, 25_004)
    assert end - start < 500
    assert set(long_text[start:end].split()) == {"word", "Acme"}
