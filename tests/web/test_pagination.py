import csv
import io
import re
from dataclasses import dataclass

import pytest
from hypothesis import given
from hypothesis import strategies as st

from connectionlens.export.path_redaction import PathRedactor
from connectionlens.web.pagination import CachedTable, TableQuery
from connectionlens.web.parameters import parse_filter
from connectionlens.web.routes import listing
from tests.helpers import write_files

TIE_RULE = '[[tie]]\nperson = "person"\norganization = "company"\nrelation = "fees"\n'


@dataclass(frozen=True)
class Row:
    name: str
    year: int | None


def build_query(*filters, sort="", offset=0, limit=1000, format="json"):
    return TableQuery(
        tuple(parse_filter(None, expression) for expression in filters),
        sort,
        offset,
        limit,
        PathRedactor({}) if format == "csv" else None,
    )


def read_csv(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline="")))


@given(
    st.lists(
        st.builds(Row, st.text('abÉ ,"\n', max_size=4), st.none() | st.integers(1990, 1993)), max_size=30
    ),
    st.lists(st.sampled_from(["name~a", "name~e b", "year=1991", "year="]), max_size=2),
    st.sampled_from(["", "name", "-name", "year", "-year"]),
)
def test_csv_download_equals_concatenated_pages(rows, filters, sort):
    table = CachedTable(Row, rows)
    pages = [
        table.execute_query(build_query(*filters, sort=sort, offset=start, limit=7))
        for start in range(0, 35, 7)
    ]
    downloaded = read_csv(table.execute_query(build_query(*filters, sort=sort, limit=1, format="csv")).body)
    assert [(row["name"], row["year"]) for row in downloaded] == [
        (row.name, str(row.year or "")) for page in pages for row in page.rows
    ]
    assert {page.total for page in pages} == {len(downloaded)}


def test_filter_and_sort_ignore_case_and_accents_and_sort_none_last():
    zoe, emile, adam = rows = [Row("Zoé Roy", None), Row("Émile Roy", 2001), Row("adam (x)", 2020)]
    table = CachedTable(Row, rows)
    assert table.execute_query(build_query(sort="name")).rows == [adam, emile, zoe]
    assert table.execute_query(build_query(sort="-year")).rows == [adam, emile, zoe]
    assert table.execute_query(build_query(sort="year")).rows == [emile, adam, zoe]
    assert table.execute_query(build_query("name~roy EMI")).rows == [emile]
    assert table.execute_query(build_query("name~(")).rows == [adam]


def test_source_filter_and_sort_use_display_path():
    @dataclass
    class File:
        source: str | None

    first, second, _ = rows = [
        File("/case/uploads/20270102-101500-k3x9/minutes.pdf"),
        File("/case/uploads/20270102-101501-a7b2/accounts 2027.csv"),
        File(None),
    ]
    table = CachedTable(File, rows)
    assert table.execute_query(build_query("source~2027")).rows == [second]
    assert table.execute_query(build_query("source~case")).rows == []
    assert table.execute_query(build_query(f"source={first.source}")).rows == [first]
    assert table.execute_query(build_query(sort="source")).rows[:2] == [second, first]


def test_csv_download_escapes_formulas():
    (row,) = read_csv(CachedTable(Row, [Row("=1+1", 1)]).execute_query(build_query(format="csv")).body)
    assert row["name"] == "'=1+1"


def test_ties_match_python_api(sample_api, sample):
    response = sample_api.get("/api/ties", params={"filter": "relation=shares", "format": "csv"})
    expected = [tie.person for tie in sample.ties(relation="shares")]
    assert [row["person"] for row in read_csv(response.content)] == expected
    assert "Margaret Holloway" in expected


def test_table_cache_is_invalidated_by_load(api, lens, typed, tmp_path):
    assert api.get("/api/entities").json()["total"] == 0
    lens.load(write_files(tmp_path, {"a.csv": "person,company\nIda Brandvold,Norvex Labs\n"}), rules=typed)
    assert api.get("/api/entities").json()["total"] == 2


def test_path_rows_over_limit_are_paged_but_not_downloaded(sample_api, monkeypatch):
    endpoint_types = {"start": "person", "end": "organization"}
    kind = sample_api.get("/api/paths", params=endpoint_types | {"sort": "-count"}).json()["rows"][0]
    path = f"/api/paths/{kind['number']}"
    with monkeypatch.context() as patch:
        patch.setattr(listing, "MAX_PATH_ROWS", 1)
        assert sample_api.get(path, params=endpoint_types | {"limit": 1}).json()["total"] == kind["count"]
        assert "at most 1" in sample_api.get(path, params=endpoint_types | {"format": "csv"}).json()["detail"]
    assert (
        len(read_csv(sample_api.get(path, params=endpoint_types | {"format": "csv"}).content))
        == kind["count"]
    )


def test_screen_accepts_excel_csv(sample_api):
    content = "Société;Contact\r\nNéant SA;Daniel Okafor\r\nAutre;Zoltán Quimby\r\n".encode("cp1252")
    created = sample_api.post("/api/lists", params={"name": "list.csv", "column": "Contact"}, content=content)
    rows = sample_api.get(f"/api/lists/{created.json()}").json()["rows"]
    assert [(row["name"], row["match"]) for row in rows] == [("Daniel Okafor",) * 2, ("Zoltán Quimby", None)]


@pytest.mark.parametrize(
    "path",
    [
        "ties?sort=nothing",
        "ties?filter=person",
        "ties?limit=0",
        "search?q=a%00b",
        "search?q=--",
        "search?q=a&source=nowhere",
        "connect?name=one",
        "connect?name=a&name=b&timeout=nan",
        "show?name=id:12",
        "record?id=99999999999999999999999",
        "neighbours?id=x",
        "paths?start=person&end=animal",
        "paths/999?start=person&end=person",
        "lists/forgotten",
        "pages/unknown/1",
        "export?to=pdf",
        "nothing",
    ],
)
def test_invalid_request_returns_client_error_with_detail(sample_api, path):
    response = sample_api.get(f"/api/{path}")
    assert 400 <= response.status_code < 500
    assert response.json()["detail"]


def test_entity_filter_selects_aliases_and_not_substrings(api, lens, typed, tmp_path):
    rules = write_files(tmp_path, {"rules.toml": typed.read_text() + TIE_RULE}) / "rules.toml"
    companies = ["Roche", "Malo Brochettes", "Hoffmann Pharma"]
    rows = "".join(f"Ida Brandvold,{company}\n" for company in companies)
    lens.load(write_files(tmp_path / "input", {"fees.csv": f"person,company\n{rows}"}), rules=rules)
    lens.review.merge("Roche", "Hoffmann Pharma")
    (entity,) = lens.entities("Roche")
    for operand in "roche", "Hoffmann Pharma", f"id:{entity.id} any label":
        ties = api.get("/api/ties", params={"filter": f"organization_id@{operand}"}).json()["rows"]
        assert {tie["organization"] for tie in ties} == {"Roche", "Hoffmann Pharma"}
        assert api.get("/api/entities", params={"filter": f"id@{operand}"}).json()["total"] == 1


@pytest.mark.parametrize(
    "path",
    [
        "sources",
        "ties",
        "paths/1?start=person&end=organization",
        "overlap?left=officials.json&right=companies.csv",
    ],
)
def test_csv_download_contains_no_local_path(sample_api, sample_directory, path):
    text = sample_api.get(f"/api/{path}{'&' if '?' in path else '?'}format=csv").text
    assert re.search(r"\w\.(csv|json|xml)", text)
    assert str(sample_directory.parent) not in text


def test_source_filter_matches_either_end_of_path():
    @dataclass
    class Path:
        source: str
        to_source: str

    *expected, _ = rows = [Path("a.csv", "b.csv"), Path("b.csv", "c.csv"), Path("a.csv", "c.csv")]
    assert CachedTable(Path, rows).execute_query(build_query("source~b.csv")).rows == expected


def test_csv_download_shortens_paths_in_citation_lists():
    @dataclass
    class Tie:
        record: str
        also: list[str]

    query = TableQuery(csv_redactor=PathRedactor({"/home/ida/leak: 2/a.xml": "a.xml"}))
    response = CachedTable(Tie, [Tie("1", ["/home/ida/leak: 2/a.xml: /article[2]"])]).execute_query(query)
    assert read_csv(response.body)[0]["also"] == "a.xml: /article[2]"


@pytest.mark.parametrize(
    ("path", "parameters"),
    [
        ("entities", {}),
        ("entities", {"sort": "-sources", "filter": "type=person"}),
        ("ties", {}),
        ("relations", {}),
    ],
)
def test_first_pages_equal_those_of_whole_table(sample_api, monkeypatch, path, parameters):
    def get_page(**page):
        return sample_api.get(f"/api/{path}", params=parameters | page).json()

    monkeypatch.setattr("connectionlens.web.result_cache._PREFIX_ROW_COUNT", 3)
    monkeypatch.setattr(
        "connectionlens.web.result_cache.ResultCache.get_or_compute", lambda _, key, compute: compute()
    )
    whole_table = get_page(limit=1000)
    assert len(whole_table["rows"]) == whole_table["total"] > 3
    assert get_page(offset=1, limit=2) == {"rows": whole_table["rows"][1:3], "total": whole_table["total"]}


def test_watchlist_hit_on_an_unread_page_stays_new(api, lens, typed, tmp_path):
    names = ["Ida Brandvold", "Amadou Keita"]
    (tmp_path / "a.csv").write_text("person,company\n" + "".join(f"{name},Norvex Labs\n" for name in names))
    (tmp_path / "b.csv").write_text("person,company\nLi Wenjun,Oskel Mining\n")
    lens.watchlist.add(names, "suspects")
    lens.load(tmp_path / "a.csv", rules=typed)
    page = api.get("/api/watchlists/hits", params={"limit": 1}).json()
    assert ([row["name"] for row in page["rows"]], page["total"]) == (names[:1], 2)
    lens.load(tmp_path / "b.csv", rules=typed)
    assert [hit.name for hit in lens.watchlist.hits(new=True)] == names[1:]
