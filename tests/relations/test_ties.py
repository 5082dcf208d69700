import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from connectionlens.relations.extractor import extract_disclosed_relations
from tests.helpers import TYPED_RULES, write_files

AUTHORS = ["Jane P Stone", "John Smith", "van der Heyden, Dora", "Ana García López", "Jean-Luc McArdle"]
EVERYONE = "Stone Smith Dora López McArdle"


def format_ties(marked_text, authors=AUTHORS):
    """Return `Surname:Organization:relation` for each tie, with `?` if ambiguous. `<>` marks organizations."""
    spans = [
        (m.start() - 2 * n, m.end() - 2 * n - 2) for n, m in enumerate(re.finditer("<.*?>", marked_text))
    ]
    text = re.sub("[<>]", "", marked_text)
    return " ".join(
        f"{authors[tie.author_index].split()[-1]}{'?' * tie.is_ambiguous}:"
        f"{text[slice(*spans[tie.organization_index])]}:{tie.relation}"
        for tie in extract_disclosed_relations(text, authors, tuple(spans))
    )


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("J.P.S. is employed by <Acme>.", "Stone:Acme:employment"),
        ("DvdH and J-LM own stock in <Acme>.", "Dora:Acme:shares McArdle:Acme:shares"),
        ("Dr García has a patent licensed to <Acme>.", "López:Acme:patent"),
        ("Prof. van der Heyden: fees from <Acme>. Grants from <Borel>.", "Dora:Acme:fees Dora:Borel:grant"),
        ("AGL consults for <Acme>. She is on the board of <Borel>.", "López:Acme:fees López:Borel:board"),
        ("JPS has grants from <Acme>, AGL has fees from <Borel>.", "Stone:Acme:grant López:Borel:fees"),
        ("This work was supported by a grant from <Acme> (to AGL).", "López:Acme:grant"),
        ("JSt holds equity in <Acme>. JS is paid fees by <Borel>.", "Stone:Acme:shares Smith:Borel:fees"),
        ("AGL reports grants from <Acme> to <Oslo University>.", "López:Acme:grant"),
        ("AGL is an employee of <Acme> (<ACM>), a subsidiary of <Borel>.", "López:Acme:employment"),
        ("AGL reports fees from <Borel JS> and is well.", "López:Borel JS:fees"),
        ("All authors are employees of <Acme>.", " ".join(f"{n}:Acme:employment" for n in EVERYONE.split())),
        ("All authors except JPS, JS, AGL and DvdH are employees of <Acme>.", "McArdle:Acme:employment"),
        ("None for all authors except AGL, who owns <Acme>.", "López:Acme:shares"),
        ("AGL has fees from <Acme> <Dana Roth> (DR) is paid by <Borel>.", "López:Acme:fees"),
        (
            "AGL has fees from <Acme>, <Zed Dana Roth> serves <Borel>.",
            "López:Acme:fees López:Zed Dana Roth:fees",
        ),
        ("AGL: employee of <Acme>. <C.P. Roth>: Research Grant; <Borel>.", "López:Acme:employment"),
        ("AGL works for <Acme B.V.> L. Roth (LR) has grants from <Borel>.", "López:Acme B.V.:employment"),
        ("This study was funded by <Acme>.", ""),
        ("The authors thank <Acme> for their support.", ""),
        ("AGL is well. Her husband is an employee of <Acme>. He owns <Borel>.", ""),
        ("AGL is well. Dr Zhao is an employee of <Acme>. XY has fees from <Borel>.", ""),
        ("AGL is well. <Acme> holds a patent.", ""),
        ("Mary Smith is an employee of <Acme>. M. Stone owns <Borel>.", ""),
        ("AGL has fees from <Acme> and Paul Jones is an employee of <Borel>.", "López:Acme:fees"),
        ("AGL is well. Funding was provided by <Acme>.", ""),
        ("AGL is married to an employee of <Acme>. JPS declined fees from <Borel>.", ""),
    ],
)
def test_relations_are_attributed_to_authors(statement, expected):
    assert format_ties(statement) == expected


@pytest.mark.parametrize("other", ["Jan Stone", "Jan P Stone"])
def test_initials_matching_two_authors_are_ambiguous(other):
    assert format_ties("JS owns <Acme>.", ["Jo Smith", other]) == "Smith?:Acme:shares Stone?:Acme:shares"


def test_common_word_is_not_matched_as_surname():
    statement = "Dr Lee is well. He owns <Acme>. Grant support was provided by <Borel>. Dr He owns <Cato>."
    assert format_ties(statement, ["Ann Lee", "Wei He", "Hugh Grant"]) == "Lee:Acme:shares He:Cato:shares"


@given(
    st.lists(
        st.sampled_from([*"().,;:", "JS", "A.G.L.", "Dr", "Smith", "and", "is", "he", "to", "<Acme>", "We"])
    )
)
def test_any_text_gives_ties_of_listed_authors_only(tokens):
    assert {tie.partition(":")[0].rstrip("?") for tie in format_ties(" ".join(tokens)).split()} <= set(
        EVERYONE.split()
    )


ARTICLE = """PMID- 90000001
DP  - 2021 Mar
FAU - Byron, Ada
FAU - Mensah, Kofi
COIS- AB has received fees from Pfizer. KM has no financial ties to Novartis.
"""
DECLARATION = """<declaration><dateDepot>01/02/2022</dateDepot><uuid>invented-1</uuid>
<activProfConjointDto><items><items><nomSociete>Cato SARL</nomSociete></items></items></activProfConjointDto>
<participationDirigeantDto><items><items><nomSociete>Borel SA</nomSociete><dateDebut>03/2015</dateDebut></items>
<items><nomSociete>Quillon SAS</nomSociete></items></items></participationDirigeantDto>
<general><declarant><nom>VANDEPUT</nom><prenom>Ilse</prenom></declarant></general></declaration>"""


def test_ties_deduplicate_article_and_skip_negation(lens, tmp_path):
    lens.load(write_files(tmp_path, {"a.nbib": ARTICLE, "b.nbib": f"{ARTICLE}\n"}))
    (tie,) = lens.ties()
    assert (tie.organization, tie.relation, tie.record, tie.year) == ("Pfizer", "fees", "90000001", 2021)
    assert "Byron" in tie.person and tie.quote == "AB has received fees from Pfizer."
    assert [location.partition(":")[0] for location in tie.also] == [str(tmp_path / "b.nbib")]
    assert lens.ties("pfizer") == [tie] and not lens.ties(relation="board")


def test_hatvp_ties_exclude_spouse_interests(lens, tmp_path):
    lens.load(write_files(tmp_path, {"a.xml": DECLARATION}))
    actual = [(tie.organization, tie.relation, tie.year) for tie in lens.ties("Vandeput")]
    assert actual == [("Borel SA", "board", 2015), ("Quillon SAS", "board", 2022)]


def test_negation_gives_no_tie_with_filter_off(lens, tmp_path):
    lens.load(write_files(tmp_path, {"a.nbib": ARTICLE}), filter="off")
    assert [tie.organization for tie in lens.ties()] == ["Pfizer"]


def test_payment_of_null_person_gives_no_tie(lens, tmp_path):
    payments = [{"person": "Ada Byron", "company": "Acme Ltd"}, {"person": "Unknown", "company": "Borel SA"}]
    rules = f'{TYPED_RULES}[[tie]]\nperson = "person"\norganization = "company"\n'
    write_files(
        tmp_path, {"a.json": json.dumps([{"name": "May", "payments": payments}]), "rules.toml": rules}
    )
    lens.load(tmp_path / "a.json", rules=tmp_path / "rules.toml")
    assert [(tie.person, tie.organization) for tie in lens.ties()] == [("Ada Byron", "Acme Ltd")]
