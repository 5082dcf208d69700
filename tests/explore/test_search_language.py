"""The operators, filters and facets of `search`."""

import json
import random
from itertools import permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rapidfuzz.distance import OSA

import connectionlens
from connectionlens.model.errors import QuerySyntaxError, UsageError
from tests.helpers import write_files

VOCABULARY = ["kelp", "kelps", "help", "ekpl", "stent", "stents", "tsent", "walrus", "oyster", "or"]
NOTES = {
    "phone": "+44 20 7946 0321",
    "tax": "12.345.678/0001-95",
    "vat": "DE 811 907 980",
    "office": "Call the office on (202) 555-0143 today",
    "compact": "+33199005300",
    "iban": "GB29NWBK60161331926819",
    "irish": "Signed by Sean O’Dwyer",
    "capitals": "DELLACQUA",
    "arabic": "وصل مُحَمَّد إلى المدينة",
    "hebrew": "דוד הגיע",
}
MEETINGS = """ceo,company,date,note
Ann Voskuijlen,Zentrova Ltd,2019-03-04,walrus contract
Bo Quarmby,ZENTROVA LIMITED,2021-11-30,walrus invoice
Ann Voskuijlen,Pellmore Ltd,2021,walrus audit
"""


def generate_texts():
    generator = random.Random(1)
    texts = {" ".join(generator.choices(VOCABULARY, k=generator.randint(1, 7))) for _ in range(80)}
    # These have several index rows, with query words in the first and in the last.
    filler = " ".join(f"f{number}x" for number in range(4200))
    return sorted(texts | {f"kelp stents {filler} walrus", f"help {filler} oyster stent"})


TEXTS = generate_texts()
TOKENIZED_TEXTS = [(text, text.split()) for text in TEXTS]


@pytest.fixture(scope="module")
def graph(new_address, case_directory, tmp_path_factory):
    files = {
        "words.json": json.dumps([{"note": text} for text in TEXTS]),
        "notes.json": json.dumps([{"note": text} for text in NOTES.values()]),
        "meetings.csv": MEETINGS,
    }
    with connectionlens.open(new_address()) as lens:
        lens.load(
            write_files(tmp_path_factory.mktemp("in"), files), rules=case_directory / "rules.toml", jobs=1
        )
        yield lens


def build_word(word):
    return word, lambda words: word in words


def build_prefix(word):
    return f"{word}*", lambda words: any(other.startswith(word) for other in words)


def build_fuzzy(word, max_edits):
    limit = max_edits * (len(word) > 2)
    return f"{word}~{max_edits}", lambda words: any(OSA.distance(word, other) <= limit for other in words)


def build_phrase(phrase):
    return f'"{" ".join(phrase)}"', lambda words: f" {' '.join(phrase)} " in f" {' '.join(words)} "


def build_proximity(phrase, max_gap):
    def is_match(words):
        positions = [index for index, word in enumerate(words) if word in phrase]
        return any(
            [words[index] for index in choice] == phrase and max(choice) - min(choice) < len(phrase) + max_gap
            for choice in permutations(positions, len(phrase))
        )

    return f'"{" ".join(phrase)}"~{max_gap}', is_match


def build_operation(left, operator, right):
    def is_match(words):
        first, second = left[1](words), right[1](words)
        return {"OR": first or second, "NOT": first and not second}.get(operator, first and second)

    return f"({left[0]} {operator} {right[0]})", is_match


WORDS = st.sampled_from(VOCABULARY)
PHRASES = st.lists(WORDS, min_size=2, max_size=3)
QUERIES = st.recursive(
    st.builds(build_word, WORDS)
    | st.builds(build_prefix, WORDS)
    | st.builds(build_fuzzy, WORDS, st.sampled_from([1, 1, 1, 2]))
    | st.builds(build_phrase, PHRASES)
    | st.builds(build_proximity, PHRASES, st.integers(0, 3)),
    lambda operands: st.builds(
        build_operation, operands, st.sampled_from(["OR", "NOT", "AND", ""]), operands
    ),
    max_leaves=5,
)


@settings(max_examples=150)
@given(QUERIES)
def test_boolean_search_equals_brute_force(graph, query):
    text, is_match = query
    hits = graph.search(text, sources="words.json")
    assert sorted(hit.text for hit in hits) == [text for text, words in TOKENIZED_TEXTS if is_match(words)]
    assert all(hit.highlights for hit in hits)


def test_conjunction_binds_tighter_than_or(graph):
    hits = graph.search("walrus contract OR walrus NOT contract NOT audit", sources="meetings.csv")
    assert {hit.text for hit in hits} == {"walrus contract", "walrus invoice"}


@pytest.mark.parametrize(
    ("query", "position"),
    [("kelp OR", 7), ("OR kelp", 0), ("(kelp", 0), ("kelp) x", 4), ('a "kelp', 2), ("NOT kelp", 0), ("a OR NOT b", 5),
     ("kelp () x", 6), ("kelp~3", 4), ('"a b"~', 5), ("kel*~", 4), ("(" * 30 + "a" + ")" * 30, 20)],
)  # fmt: skip
def test_malformed_query_reports_position(graph, query, position):
    with pytest.raises(QuerySyntaxError, match=f"position {position + 1}:") as error:
        graph.search(query)
    assert error.value.position == position


@pytest.mark.parametrize("query", ["", " * ", '""', "word " * 101])
def test_empty_or_oversized_query_is_rejected(graph, query):
    with pytest.raises(UsageError):
        graph.search(query)


@pytest.mark.parametrize(
    ("query", "key", "highlight"),
    [
        ("+442079460321", "phone", "44 20 7946 0321"),
        ("+44 207 946 0321", "phone", "44 20 7946 0321"),
        ("12345678000195", "tax", "12.345.678/0001-95"),
        ("de811907980", "vat", "DE 811 907 980"),
        ("811907980", "vat", "811 907 980"),
        ("202.555.0143", "office", "202) 555-0143"),
        ("(202) 5550143 NOT kelp", "office", "202) 555-0143"),
        ("+33 1 99 00 53 00", "compact", "33199005300"),
        ("GB29 NWBK 6016 1331 9268 19", "iban", "GB29NWBK60161331926819"),
        ("odwyer", "irish", "O’Dwyer"),
        ('"sean odwyer"', "irish", "Sean O’Dwyer"),
        ("dell'Acqua", "capitals", "DELLACQUA"),
        ("محمد", "arabic", "مُحَمَّد"),
        ("דָּוִד", "hebrew", "דוד"),
    ],
)
def test_spacing_apostrophes_and_vowel_marks_are_ignored(graph, query, key, highlight):
    (hit,) = graph.search(query)
    assert (hit.text, [hit.passage[start:end] for start, end in hit.highlights]) == (NOTES[key], [highlight])


def test_suggestion_respells_only_unknown_words(graph):
    assert graph.search("Walrus invioce").suggestion == "Walrus invoice"
    assert graph.search("Voskiujlne OR xqzzy").suggestion == "voskuijlen OR xqzzy"
    assert graph.search("contract invioce").suggestion is None
    assert graph.search("walrus").suggestion is None


def test_entity_filter_covers_aliases_and_records(graph):
    assert [hit.text for hit in graph.search(entity="Zentrova Ltd")] == ["Zentrova Ltd", "ZENTROVA LIMITED"]
    assert {hit.text for hit in graph.search("walrus", entity="Zentrova Ltd")} == {
        "walrus contract",
        "walrus invoice",
    }
    assert [hit.text for hit in graph.search("walrus", entity=["Zentrova Ltd", "Bo Quarmby"])] == [
        "walrus invoice"
    ]
    with pytest.raises(UsageError, match="No entity"):
        graph.search("walrus", entity="Nobody Atall")


@pytest.mark.parametrize(
    ("since", "until", "expected"),
    [
        (2020, None, ["audit", "invoice"]),
        (None, "2019-03-04", ["contract"]),
        ("2021-01", "2021-10", ["audit"]),
    ],
)
def test_period_selects_records_by_date(graph, since, until, expected):
    assert sorted(hit.text.split()[1] for hit in graph.search("walrus", since=since, until=until)) == expected


def test_invalid_period_is_rejected(graph):
    for period in {"since": "last week"}, {"since": "2021", "until": "2020"}:
        with pytest.raises(UsageError, match="Expected since"):
            graph.search("walrus", **period)


def test_facet_counts_equal_filtered_totals(graph):
    facets = graph.search("walrus", facets=True, limit=1).facets
    assert [(facet.label, facet.count) for facet in facets["year"]] == [("2021", 2), ("2019", 1)]
    assert [facet.label for facet in facets["source"]] == ["words.json", "meetings.csv"]
    options = {"source": ["sources"], "format": ["formats"], "entity": ["entity"], "year": ["since", "until"]}
    for name, keys in options.items():
        assert facets[name]
        for facet in facets[name]:
            assert graph.search("walrus", **dict.fromkeys(keys, facet.value)).total == facet.count


def test_fuzzy_term_follows_loads_and_removals(lens, tmp_path):
    def count_hits():
        return [lens.search(query).total for query in ("norvax~", "talmur~")]

    assert count_hits() == [0, 0]
    for word, expected in ("Norvex", [1, 0]), ("Talmor", [1, 1]):
        (tmp_path / f"{word}.txt").write_text(word)
        lens.load(tmp_path / f"{word}.txt", entities=False)
        assert count_hits() == expected
    lens.remove("Norvex.txt")
    assert count_hits() == [0, 1]


def test_repeated_value_does_not_bury_other_hits(lens, tmp_path):
    (tmp_path / "fees.csv").write_text(
        "payer,note\nNorvex,Lunch\nNorvex,Paid by Norvex in cash\nNorvex,Taxi\n"
    )
    lens.load(tmp_path / "fees.csv", entities=False)
    assert [hit.field for hit in lens.search("norvex")] == ["payer", "note", "payer", "payer"]
