import pytest

from connectionlens.model.errors import UsageError


def get_texts(hits):
    return [hit.text for hit in hits]


@pytest.mark.parametrize("query", ["l'hay les roses", "L’HAŸ-LES-ROSES", '"hay les" stent*'])
def test_search_ignores_case_accents_and_apostrophes(case, query):
    (hit,) = case.search(query)
    assert (hit.location, hit.field) == ("row 2, column note", "note")
    assert hit.source.endswith("companies.csv")


def test_highlights_index_original_text(case):
    (hit,) = case.search("pfizzle contr*")
    assert [hit.passage[start:end] for start, end in hit.highlights] == ["Pﬁzzle", "contract"]


def test_phrase_requires_word_order(case):
    assert get_texts(case.search("sea stents")) == ["Moves stents by sea"]
    assert not case.search('"sea stents"')
    assert not case.search("sten")


def test_whole_values_rank_first_and_pages_concatenate(case):
    hits = case.search("Quillon Freight")
    assert get_texts(hits) == ["Quillon Freight", "Quillon Freight", "YK is paid by Quillon Freight."]
    pages = [case.search("Quillon Freight", limit=2, offset=offset) for offset in (0, 2, 4)]
    assert [hit for page in pages for hit in page] == hits
    assert {page.total for page in pages} == {3}


def test_search_returns_nulls_with_status(case):
    assert [hit.status for hit in case.search("unknown")] == ["null", "null"]


def test_search_filters_by_source_and_field(case, case_directory):
    assert get_texts(case.search("stent*", sources="*.json")) == ["Chairs the stent committee"]
    assert case.search("stent*", sources=case_directory).total == 4
    assert get_texts(case.search("stent*", fields="title")) == ["Stents in old age. Kelp as a coating."]
    with pytest.raises(UsageError, match=r"papers\.xml"):
        case.search("stents", sources="papres.xml")


@pytest.mark.parametrize("query", ["a'; DROP TABLE node; --", "!(x | y) & z:* <-> q", "%s %(a)s \\ \0 x"])
def test_sql_and_tsquery_operators_are_escaped(case, query):
    assert not case.search(query)


def test_search_matches_words_across_index_rows(lens, load_files):
    filler = " ".join(f"w{number}" for number in range(9000))
    load_files({"long.csv": f"note,size\nfirstword {filler} lastword,1\nfirstword,2\n"}, entities=False)
    (hit,) = lens.search("firstword lastword")
    assert len(hit.passage) < 500
    assert lens.search("firstword lastword missing").total == 0


def test_search_matches_unspaced_scripts_as_substrings(lens, load_files):
    load_files(
        {"a.csv": "note,size\n我在北京为Acme工作,1\n他的背景很好,2\nBeijing,3\n北京大学,4\n"}, entities=False
    )
    highlights = [[hit.passage[start:end] for start, end in hit.highlights] for hit in lens.search("北京")]
    assert highlights == [["北京"], ["北京"]]
    assert len(lens.search("北京 大学")) == len(lens.search("acme工作")) == 1
    assert not lens.search("acme大学")
    assert lens.connect("北京", "工作").answers
    assert [row.match for row in lens.screen(["北京", "上海"])] == ["北京", None]
