"""Any query text either returns a result or raises `UsageError`."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from connectionlens.model.errors import UsageError
from connectionlens.text.normalization import tokenize

OPERATIONS = {
    "search": lambda lens, text: lens.search(text),
    "entity": lambda lens, text: lens.search(entity=text),
    "since": lambda lens, text: lens.search("stents", since=text),
    "overlap": lambda lens, text: lens.overlap(text, "companies.csv"),
    "source": lambda lens, text: lens.search("stents", sources=text),
    "field": lambda lens, text: lens.search("stents", fields=text),
    "connect": lambda lens, text: lens.connect(text, "Norvex Labs", k=1),
    "avoid": lambda lens, text: lens.connect("Ilse Brandvold", "Norvex Labs", avoid=text, k=1),
    "show": lambda lens, text: lens.show(text),
    "suggest": lambda lens, text: lens.suggest(text),
    "screen": lambda lens, text: lens.screen([text]),
    "ties": lambda lens, text: lens.ties(text),
    "entities": lambda lens, text: lens.entities(text),
    "neighbours": lambda lens, text: lens.neighbours(text),
    "record": lambda lens, text: lens.record(text),
}
SPECIAL_TOKENS = [
    *"\"“”«»'*&|!():\\%_[]?,.-\0\n\ud800\u200b😀",
    " ",
    " ",
    "<->",
    "~",
    "~2",
    " OR ",
    " NOT ",
    ":*",
    "%s",
]
WORDS = [
    "Norvex",
    "LABS",
    "stent",
    "stents",
    "sea",
    "Haÿ",
    "ﬁ",
    "Dr",
    "J",
    "Inc",
    "id:",
    "9100001",
    "٣",
    "北",
]
QUERY_TEXTS = st.lists(st.sampled_from(SPECIAL_TOKENS) | st.sampled_from(WORDS), max_size=6).map("".join)
#: PostgreSQL limits a lexeme to 2 kB, and a query to 32,768 words and operators.
OVERSIZED_TEXTS = {
    "word": "x" * 100_000,
    "number": "9" * 5000,
    "words": " ".join(f"w{number}" for number in range(40_000)),
    "signs": '"(*' * 30_000 + "sea",
}


@settings(max_examples=60, derandomize=True, deadline=None)
@given(QUERY_TEXTS)
def test_special_characters_raise_only_usage_error(case, text):
    for operation in OPERATIONS.values():
        with suppress(UsageError):
            assert operation(case, text) is not None


@pytest.mark.parametrize("text", OVERSIZED_TEXTS.values(), ids=OVERSIZED_TEXTS)
@pytest.mark.parametrize("operation", OPERATIONS.values(), ids=OPERATIONS)
def test_oversized_input_raises_only_usage_error(case, operation, text):
    with suppress(UsageError):
        assert operation(case, text) is not None


def test_screen_continues_after_oversized_name(case):
    long, short = case.screen([OVERSIZED_TEXTS["words"], "Norvex Labs"])
    assert (long.reason.startswith("not screened"), short.match) == (True, "Norvex Labs")


def test_listings_accept_id_or_prefix(case):
    (company,) = case.entities("quill*")
    assert [tie.person for tie in case.ties(f"id:{company.id}")] == ["Yusuf Karamanli"]
    with pytest.raises(UsageError, match="No entity"):
        case.ties("id:12")


@settings(max_examples=100, derandomize=True, deadline=None)
@given(QUERY_TEXTS)
def test_every_hit_highlights_query_word(case, text):
    with suppress(UsageError):
        for hit in case.search(text.replace("~", "")):
            highlighted_words = [
                word for start, end in hit.highlights for word in tokenize(hit.passage[start:end])
            ]
            assert any(word.startswith(tuple(tokenize(text))) for word in highlighted_words)
