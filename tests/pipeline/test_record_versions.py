"""Record versions: only the latest counts, whatever the load order."""

from itertools import permutations

import pytest

import connectionlens
from connectionlens.model.errors import UsageError
from connectionlens.pipeline.version_order import build_sort_key
from tests.helpers import TYPED_RULES, dump_graph, write_files

VERSION_RULES = TYPED_RULES + '[[version]]\nkey = "filing"\norder = "filed"\ndeleted = "withdrawn"\n'
HEADER = "filing,filed,person,company\n"


def build_article(pmid, author, statement, revised="", more_authors=""):
    given, family = author.split()
    date = f"<DateRevised><Year>{revised}</Year></DateRevised>" if revised else ""
    return f"""<PubmedArticle><MedlineCitation><PMID Version="1">{pmid}</PMID>{date}<Article><AuthorList>
        <Author ValidYN="Y"><LastName>{family}</LastName><ForeName>{given}</ForeName></Author>{more_authors}
        </AuthorList></Article><CoiStatement>{statement}</CoiStatement></MedlineCitation></PubmedArticle>"""


def build_article_set(*articles, deleted=None):
    deletion = f'<DeleteCitation><PMID Version="1">{deleted}</PMID></DeleteCitation>' if deleted else ""
    return f"<PubmedArticleSet>{''.join(articles)}{deletion}</PubmedArticleSet>"


def build_declaration(uuid, date, is_amendment, company, office="Lyon"):
    return f"""<declaration><dateDepot>{date}</dateDepot><uuid>{uuid}</uuid>
        <participationFinanciereDto><items><items><nomSociete>{company}</nomSociete></items></items>
        </participationFinanciereDto>
        <general><typeDeclaration><id>DI</id></typeDeclaration><organe><labelOrgane>{office}</labelOrgane></organe>
        <declarationModificative>{is_amendment}</declarationModificative>
        <declarant><nom>VAUTRIER</nom><prenom>Maud</prenom><dateNaissance>02/03/1961</dateNaissance></declarant>
        </general></declaration>"""


def get_ties(lens):
    return {(tie.person, tie.organization) for tie in lens.ties()}


def get_companies(lens):
    return {entity.name for entity in lens.entities(type="organization")}


@pytest.fixture
def rules(tmp_path):
    return write_files(tmp_path, {"rules.toml": VERSION_RULES}) / "rules.toml"


def test_pubmed_update_revises_and_deletes_in_either_load_order(new_address, tmp_path):
    shares = build_article(41000001, "Edda Norberg", "Edda Norberg owns shares in Novartis.")
    fees = build_article(41000002, "Tomas Quill", "Tomas Quill received consulting fees from Bayer.")
    grant = build_article(41000003, "Lena Farrow", "Lena Farrow received a grant from Pfizer.")
    denial = build_article(41000001, "Edda Norberg", "The author declares no conflict of interest.")
    files = {
        "pubmed26n0009.xml": build_article_set(shares, fees, grant),
        "pubmed26n1200.xml": build_article_set(denial, deleted=41000002),
    }
    write_files(tmp_path, files)
    dumps = []
    for names in permutations(files):
        with connectionlens.open(new_address()) as lens:
            assert sum(lens.load(tmp_path / name).superseded_records for name in names) == 2
            assert get_ties(lens) == {("Lena Farrow", "Pfizer")}
            assert not lens.connect("Edda Norberg", "Pfizer").answers
            dumps.append(dump_graph(lens))
            lens.remove("pubmed26n1200.xml")
            assert {company for _, company in get_ties(lens)} == {"Novartis", "Bayer", "Pfizer"}
            assert not lens.gaps()
    assert dumps[0] == dumps[1]


def test_revision_date_outranks_file_name_and_later_file_reinstates_deleted_citation(lens, tmp_path):
    files = {
        "a.xml": build_article_set(
            build_article(41000001, "Edda Norberg", "Edda Norberg received fees from Bayer.", 2024)
        ),
        "b.xml": build_article_set(
            build_article(41000001, "Edda Norberg", "Edda Norberg received fees from Roche.", 2019)
        ),
        "pubmed26n9.xml": build_article_set(build_article(41000005, "Ivo Kerr", "None."), deleted=41000002),
        "pubmed26n10.xml": build_article_set(
            build_article(41000002, "Tomas Quill", "Tomas Quill received fees from Pfizer.")
        ),
    }
    lens.load(write_files(tmp_path, files))
    assert get_companies(lens) == {"Bayer", "Pfizer"}


def test_withdrawn_author_and_editor_get_no_tie(lens, tmp_path):
    withdrawn = '<Author ValidYN="N"><LastName>Quill</LastName><ForeName>Tomas</ForeName></Author>'
    contributor = (
        '<contrib contrib-type="{}"><name><surname>{}</surname><given-names>{}</given-names></name></contrib>'
    )
    files = {
        "pubmed.xml": build_article_set(
            build_article(
                41000001, "Edda Norberg", "All authors are employees of Sanofi.", more_authors=withdrawn
            )
        ),
        "jats.xml": f"""<article><front><article-meta>
            <contrib-group>{contributor.format("author", "Farrow", "Lena")}</contrib-group>
            <contrib-group>{contributor.format("guest-editor", "Kerr", "Ivo")}</contrib-group>
            <author-notes><fn><p>All authors are employees of Pfizer.</p></fn></author-notes>
            </article-meta></front></article>""",
    }
    lens.load(write_files(tmp_path, files))
    assert get_ties(lens) == {("Edda Norberg", "Sanofi"), ("Lena Farrow", "Pfizer")}


def test_amended_declaration_replaces_previous_one_for_same_office(lens, tmp_path):
    declarations = [
        build_declaration("u3", "03/01/2022 09:00:00", "true", "Cordelier SA", office="LYON"),
        build_declaration("u1", "20/06/2015 10:00:00", "false", "Aubrac SA"),
        build_declaration("u2", "28/11/2021 18:30:00", "false", "Bellerive SA"),
        build_declaration("u4", "01/02/2021 08:00:00", "false", "Dombes SA", office="Rhône"),
    ]
    lens.load(write_files(tmp_path, {"a.xml": f"<declarations>{''.join(declarations)}</declarations>"}))
    assert {company for _, company in get_ties(lens)} == {"Aubrac SA", "Cordelier SA", "Dombes SA"}


def test_user_rule_orders_versions_and_applies_deletions(lens, tmp_path, rules):
    files = {
        "in/a.csv": HEADER
        + "F-1,12/31/2020,Ada Byron,Acme Ltd\nF-1,01/05/2021,Ada Byron,Borel SA\n"
        + "F-2,01/05/2021,Kofi Mensah,Cato Ltd\nN/A,01/05/2020,Ilse Roth,Dune Ltd\nN/A,01/05/2021,Ilse Roth,Eske Ltd\n",
        "in/b.csv": "withdrawn,reason\nF-2,filed in error\n",
    }
    assert lens.load(write_files(tmp_path, files) / "in", rules=rules).superseded_records == 2
    assert get_companies(lens) == {"Borel SA", "Dune Ltd", "Eske Ltd"}


def test_identical_copies_of_record_both_stay_current(lens, tmp_path, rules):
    row = "F-1,2021-01-05,Ada Byron,Acme Ltd\n"
    files = {"in/a.csv": HEADER + row, "in/b.csv": HEADER + "F-2,2021-01-06,Kofi Mensah,Borel SA\n" + row}
    assert lens.load(write_files(tmp_path, files) / "in", rules=rules).superseded_records == 0
    assert len(lens.mentions("Acme")) == 2


def test_version_rule_requires_key(lens, tmp_path):
    write_files(tmp_path, {"rules.toml": '[[version]]\norder = "filed"\n'})
    with pytest.raises(UsageError, match="'key'"):
        lens.load(tmp_path, rules=tmp_path / "rules.toml")


@pytest.mark.parametrize(
    "texts",
    [
        ["2", "10", "1999", "20000"],
        ["v1.9", "v1.10", "V2"],
        ["31/12/2020 23:59:00", "01/01/2021 9:00:00", "01/01/2021 10:00:00", "2021-01-02"],
        ["2021-03-01 12:30 AM", "2021-03-01 11:00 AM", "2021-03-01 1:00 PM", "2 March 2021"],
    ],
)
def test_sort_keys_follow_numeric_and_chronological_order(texts):
    sort_keys = [build_sort_key(text, month_first=False) for text in texts]
    assert sort_keys == sorted(set(sort_keys))


def test_sort_key_applies_utc_offset():
    texts = ["2024-03-01T10:00:00+02:00", "2024-03-01T09:00:00Z", "2024-02-29T23:30:00-11:00"]
    sort_keys = [build_sort_key(text, month_first=False) for text in texts]
    assert sort_keys == sorted(set(sort_keys))
