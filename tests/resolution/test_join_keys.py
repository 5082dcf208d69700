import pytest
from hypothesis import given
from hypothesis import strategies as st

from connectionlens.model.column import NO_RULE, Column, FieldRule
from connectionlens.model.tree import Field, Kind
from connectionlens.resolution.join_keys import LOCAL_KEY_PREFIX, compute_join_keys


def compute_key(field_name, value, rule=NO_RULE, kind=Kind.CELL):
    column = Column.from_cells(field_name, [value], rule)
    column.field = Field(field_name, field_name, kind)
    return compute_join_keys(column)[0]


@pytest.mark.parametrize(
    ("left", "right"),
    [
        (("site", "https://www.norvex.example/team/"), ("link", "http://norvex.example/team")),
        (("contact", "Ines.Varga@norvex.example"), ("mail", "mailto:ines.varga@norvex.example")),
        (("source", "https://doi.org/10.5555/Ab12"), ("ArticleId", "10.5555/ab12")),
        (("profile", "https://orcid.org/0000-0002-1825-0097"), ("orcid", "0000000218250097")),
        (("SIREN", "732 829 320"), ("siren_societe", "732829320")),
        (("company_id", "48213"), ("CompanyID", "48213.0")),
        (("node_id", "22013341"), ("node_id_start", "22013341")),
        (("contract", "K-2019-0457"), ("ref", "K-2019-0457")),
        (("employer", "Norvex S.A."), ("name", "NORVEX SA")),
        (("address", "12, rue des Saules, Tours"), ("adresse", "12 RUE DES SAULES - TOURS")),
        (("address", "12 rue des Saules, 37000 Tours"), ("adresse", "12 RUE DES SAULES 37000 TOURS")),
        (("address", "4 Mill Lane Halden HA1 2BC"), ("addr", "4 Mill Lane, Halden, HA1 2BC")),
        (("vat", "FR 40 303265045"), ("numero_tva", "FR40303265045")),
        (("phone", "01 47 20 33 58"), ("tel", "0147203358")),
    ],
)
def test_equal_identifiers_have_equal_keys(left, right):
    assert compute_key(*left) is not None
    assert compute_key(*left) == compute_key(*right)


@pytest.mark.parametrize(
    ("field_name", "value"),
    [
        ("amount", "125000"),
        ("total", "EUR1250000"),
        ("id", "12"),
        ("id", "2019"),
        ("ref", "2019-05-04"),
        ("type_id", "40213"),
        ("active", "true"),
        ("siren", "000000000"),
        ("siren", "123456789"),
        ("phone", "0101010101"),
        ("patient_id", "d41d8cd98f00b204e9800998ecf8427e"),
        ("orcid", "0000-0002-1825-0098"),
        ("job", "Chief Executive Officer"),
        ("name", "Ines Varga"),
        ("name", "Ilka Sas"),
        ("surname", "Martin"),
        ("employer", "Conseil départemental"),
        ("company", "SCI"),
        *(("address", text) for text in ("75008 Paris", "12 rue du 8 mai 1945", "100 North Main Street")),
        *(("address", text) for text in ("Suite 4, 100 Main Street", "12 rue Haute, Bâtiment B")),
        ("ip_address", "192.168.0.1"),
        *(("vat", text) for text in ("19.6", "1200", "1250000.50")),
        ("siret", "4,42123E+13"),
        ("website", "http://n/a"),
        ("email", "noreply@norvex.example"),
        ("terms", "https://creativecommons.org/licenses/by/4.0/"),
        ("xmlns", "https://norvex.example/ns"),
    ],
)
def test_non_identifying_value_has_no_key(field_name, value):
    assert compute_key(field_name, value) is None


def test_number_key_depends_on_scheme():
    assert (
        compute_key("node_id", "22013341")
        != compute_key("PMID", "22013341")
        == compute_key("x", "22013341", FieldRule(identifier="pmid"))
    )
    assert compute_key("id", "1234").startswith(LOCAL_KEY_PREFIX)


def test_rdf_resource_has_key_and_class_has_none():
    iri = "https://norvex.example/Company"
    assert (
        compute_key("owns", iri, kind=Kind.REFERENCE) == compute_key("", iri, kind=Kind.RESOURCE) is not None
    )
    assert compute_key("type", iri, kind=Kind.REFERENCE) is None
    assert compute_key("owns", "_:b1", kind=Kind.REFERENCE) == "_:b1"


def test_rule_disables_join_keys():
    assert compute_key("site", "https://norvex.example/team", FieldRule(joins=False)) is None


def test_template_url_has_no_key():
    cells = ["https://forms.example/help"] * 40 + ["https://norvex.example/team"]
    assert compute_join_keys(Column.from_cells("link", cells)) == [None, "uri:norvex.example/team"]


@given(st.sampled_from(["id", "company", "address", "siren", "phone", "note"]), st.lists(st.text(min_size=1)))
def test_key_count_equals_value_count(heading, cells):
    column = Column.from_cells(heading, cells)
    assert len(compute_join_keys(column)) == len(column.values)
