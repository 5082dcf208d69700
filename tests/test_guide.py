"""Run the examples of the guides on invented files and on the real corpora, and check their output."""

import gzip
import re
import shlex
from itertools import islice
from pathlib import Path

import pytest
from lxml import etree
from typer.testing import CliRunner

import connectionlens
from connectionlens.cli import app
from tests.helpers import write_files

GUIDE = Path(__file__).resolve().parents[1] / "docs" / "guide-officials-and-pharma.md"


def build_declaration(uuid, given, family, *holdings, spouse_at=""):
    items = "".join(f"<items><nomSociete>{name}</nomSociete></items>" for name in holdings)
    return f"""<declaration><dateDepot>08/02/2021 19:58:13</dateDepot><uuid>{uuid}</uuid>
        <activProfConjointDto><items><items><employeurConjoint>{spouse_at}</employeurConjoint></items></items>
        </activProfConjointDto>
        <participationFinanciereDto><items>{items}</items></participationFinanciereDto>
        <general><declarant><nom>{family}</nom><prenom>{given}</prenom></declarant></general></declaration>"""


def build_article(pmid, statement, *authors):
    author_elements = "".join(
        f"<Author><LastName>{family}</LastName><ForeName>{given}</ForeName></Author>"
        for given, family in map(str.split, authors)
    )
    return f"""<PubmedArticle><MedlineCitation><PMID>{pmid}</PMID>
        <Article><AuthorList>{author_elements}</AuthorList></Article>
        <CoiStatement>{statement}</CoiStatement></MedlineCitation></PubmedArticle>"""


DECLARATIONS = [
    build_declaration("decl-a1", "Odile", "FERREIRO", "NORVEX SA", "Quillon Freight"),
    build_declaration("decl-b2", "Marek", "DOBROVOLNY", "Norvex France"),
    build_declaration("decl-c3", "Greta", "OYELARAN", "Altamir Pharma", "Ministry of Health"),
    build_declaration("decl-d4", "Yusuf", "KARAMANLI", "Quillon Freight", spouse_at="Norvex SA"),
]
ARTICLES = [
    build_article(
        90000001, "IV has received consulting fees from Norvex. PD has none.", "Ines Varga", "Pavel Dorn"
    ),
    build_article(90000002, "Dr Tolvane has never received fees from Altamir Pharma.", "Anna Tolvane"),
    build_article(90000003, "BQ has received grants from the Ministry of Health.", "Bruno Quarmby"),
]


@pytest.fixture
def answer(new_address, tmp_path, monkeypatch):
    """Return a function that loads files without a French model and returns the rows of the guide's table."""

    def run_guide(files):
        monkeypatch.setenv("CONNECTIONLENS_DB", new_address())
        with connectionlens.open() as lens:
            assert lens.load(write_files(tmp_path, files), models={"fr": "none"}, jobs=1).complete
        (code,) = re.findall(r"```python\n(.*?)```", GUIDE.read_text(), re.DOTALL)
        exec(code, names := {})
        return sorted(names["rows"])

    return run_guide


def test_guide_lists_only_own_interests_in_paying_companies(answer):
    rows = answer(
        {
            "declarations.xml": f"<declarations>{''.join(DECLARATIONS)}</declarations>",
            "articles.xml": f"<PubmedArticleSet>{''.join(ARTICLES)}</PubmedArticleSet>",
        }
    )
    paid, inferred = "Ines Varga (fees, PMID 90000001)", "inferred: Norvex France subsidiary of Norvex"
    assert rows == [
        ("Norvex", inferred, "Marek DOBROVOLNY", "shares", "decl-b2", paid),
        ("Norvex", "same name", "Odile FERREIRO", "shares", "decl-a1", paid),
    ]


def test_sanctions_guide_leads_to_an_evidence_file(new_address, data, tmp_path, monkeypatch):
    registers = data / "registers"
    files = {
        f"icij/{path.name}": path.read_bytes()
        for path in (registers / "icij_power_players").glob("[en]*.csv")
    }
    entries, aliases = (
        gzip.decompress((registers / "ofac" / f"{name}.csv.gz").read_bytes()).splitlines(True)
        for name in ("sdn", "alt")
    )
    entries = [
        row for index, row in enumerate(entries) if index % 50 == 0 or re.search(b"CAPRIKAT|FLEURETTE", row)
    ]
    numbers = {row.partition(b",")[0] for row in entries}
    files["ofac/sdn.csv"] = b"".join(entries)
    files["ofac/alt.csv"] = b"".join(row for row in aliases if row.partition(b",")[0] in numbers)
    monkeypatch.chdir(write_files(tmp_path, files))
    monkeypatch.setenv("CONNECTIONLENS_DB", new_address())
    outputs = {}
    page = GUIDE.with_name("guide-offshore-and-sanctions.md").read_text()
    for line in re.findall("^connectionlens (.*)", page, re.MULTILINE):
        result = CliRunner().invoke(app, arguments := shlex.split(line), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        outputs[arguments[0]] = " ".join(result.stdout.split())
    assert re.search(r"alt\.csv: 1 sdn\.csv: 1 100\.0% \S+ declared", outputs["schema"])
    assert re.search(r"edges\.csv: target nodes\.company\.csv: node_id \S+ \S+ discovered", outputs["schema"])
    assert "CAPRIKAT LIMITED (organization" in outputs["overlap"]
    assert all(role in outputs["relations"] for role in ("ownership Shareholder", "registered", "Linked To"))
    for text in (outputs["connect"], (tmp_path / "evidence.html").read_text()):
        assert all(
            part in text for part in ("edges.csv", "sdn.csv", "CAPRIKAT LIMITED", "rests on the name alone")
        )
    assert outputs["connect"].count("A stated relation.") == 2


def test_guide_shareholders_match_xpath_on_real_files(answer, data):
    subset = etree.Element("declarations")
    with gzip.open(data / "hatvp" / "declarations.xml.gz") as file:
        subset.extend([element for _, element in islice(etree.iterparse(file, tag="declaration"), 150)])
    paper = (data / "pubmed" / "single" / "37799345.xml").read_bytes()
    rows = answer({"declarations.xml": etree.tostring(subset), "article.xml": paper})
    holders = subset.xpath(
        "*[participationFinanciereDto//nomSociete[. = 'NOVARTIS' or . = 'Novartis']]/uuid/text()"
    )
    assert holders
    assert {row[4] for row in rows if row[:2] == ("Novartis", "same name")} == set(holders)
    assert all("PMID 37799345" in row[5] for row in rows)
