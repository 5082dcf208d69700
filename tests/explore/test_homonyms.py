"""`connect` on texts in which one name denotes different things, with the default tagger."""

import pytest

import connectionlens
from tests.helpers import write_files

SHARED_BLOCK = (
    "Department of Surgery, Quarmby University, Leeds, UK (O.T.); "
    "Department of Urology, Dunmarrow University, Cork, Ireland (P.K.)."
)


def format_article(*authors):
    elements = (
        f"<author><name>{name}</name><affiliation>{affiliation}</affiliation></author>"
        for name, affiliation in authors
    )
    return f"<article>{''.join(elements)}</article>"


ARTICLES = [
    [("Ilse Brandvold", "Institut Tolvane, Shanghai, China.")],
    [("Yusuf Karamanli", "Institut Tolvane, Paris, France.")],
    [("Greta Oyelaran", "Institut Tolvane, 75015 Paris, France.")],
    [("Bruno Salvesen", "Department of Pediatrics, Pellmore University, Oslo, Norway.")],
    [("Nadia Thorsgaard", "Department of Pediatrics, Farrowby University, Oslo, Norway.")],
    [("Tomas Ferreiro", "Norvex Children's Hospital, Newark, NJ, USA.")],
    [("Marek Dobrovolny", "OPA, Leeds, UK.")],
    [("Osric Tolvane", SHARED_BLOCK), ("Pavel Kestrin", SHARED_BLOCK)],
]
FILES = {
    "articles.xml": f"<articles>{''.join(format_article(*authors) for authors in ARTICLES)}</articles>",
    "posts.csv": "name,company\nLucia Penhaligon,Norvex\nOdile Marchetti,OPA\nIlse K. Brandvold,Wexcombe Dairy\n",
}
RULES = """
[[record]]
path = "article"

[[field]]
path = "name"
holds = "person"

[[field]]
path = "company"
holds = "organization"

[[field]]
path = "affiliation"
holds = "text"
language = "en"
"""


@pytest.fixture(scope="module")
def graph(new_address, tmp_path_factory):
    directory = write_files(tmp_path_factory.mktemp("homonyms"), {**FILES, "rules.toml": RULES})
    with connectionlens.open(new_address()) as lens:
        assert lens.load(
            [directory / name for name in FILES], rules=directory / "rules.toml", jobs=1
        ).complete
        yield lens


@pytest.mark.parametrize(
    ("left", "right", "shared_words"),
    [
        ("Marek Dobrovolny", "Odile Marchetti", "OPA"),
        ("Tomas Ferreiro", "Lucia Penhaligon", "Norvex"),
        ("Ilse Brandvold", "Yusuf Karamanli", "Institut Tolvane"),
        ("Bruno Salvesen", "Nadia Thorsgaard", "Department of Pediatrics"),
    ],
)
def test_homonyms_do_not_connect(graph, left, right, shared_words):
    assert len([entity for entity in graph.entities() if entity.name.startswith(shared_words)]) == 2
    result = graph.connect(left, right)
    assert all(term.found for term in result.terms)
    assert not result.answers


def test_institution_in_one_town_connects(graph):
    assert graph.connect("Yusuf Karamanli", "Greta Oyelaran").answers[0].summary == "Through Institut Tolvane"


def test_affiliation_list_under_every_author_is_cooccurrence(graph):
    (shared_step,) = graph.connect("Osric Tolvane", "Dunmarrow University").answers[0].steps
    (own_step,) = graph.connect("Bruno Salvesen", "Pellmore University").answers[0].steps
    assert (shared_step.kind, own_step.kind) == ("co-occurrence", "fields")


def test_query_without_middle_initial_matches_name_with_one(graph):
    result = graph.connect("Ilse Brandvold", "Wexcombe Dairy")
    assert {entity.name for entity in result.terms[0].entities} == {"Ilse Brandvold", "Ilse K. Brandvold"}
    assert len(result.answers[0].steps) == 1
