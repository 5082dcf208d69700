import json

import pytest

from connectionlens.model.errors import UsageError
from connectionlens.relations.role_types import classify_role
from tests.helpers import run_cli, write_files
from tests.schema.registers import DATABASE, OFFICERS, list_relations, load_files

PAYMENTS = """Payer;Recipient;Amount;Currency;Date
Norvex Labs Ltd;Ida Brandvold;1.200,50;EUR;13/02/2019
Oskel Mining Ltd;Ida Brandvold;300;EUR;01/03/2020
Oskel Mining Ltd;Ida Brandvold;300;EUR;01/03/2020
Oskel Mining Ltd;Ida Brandvold;5.000;USD;05/06/2021
Norvex Labs Ltd;Rosa Vidal;2.000;EUR;
N/A;Daniel Okafor;10;EUR;20/07/2020
"""


@pytest.mark.parametrize(
    ("role", "expected"),
    [
        ("Beneficial Owner", "ownership"),
        ("Power of Attorney / Shareholder", "ownership"),
        ("Président", "directorship"),
        ("Chair of the advisory board", "membership"),
        ("Assistant to the director", "other"),
        ("is officer of", "other"),
    ],
)
def test_classify_role_claims_no_more_than_the_role(role, expected):
    assert classify_role(role) == expected


def test_edge_records_are_single_steps_with_role_and_period(lens, tmp_path):
    load_files(lens, tmp_path, DATABASE)
    assert list_relations(lens, "start", "end", name="Norvex Labs Ltd") == {
        ("Ida Brandvold", "directorship", "Director", "Norvex Labs Ltd", "2015-03-01", "2019-06-30"),
        ("Amadou Keita", "ownership", "Shareholder", "Norvex Labs Ltd", "2018-01-15", None),
        ("Talmor Holdings Ltd", "other", "parent", "Norvex Labs Ltd", None, None),
    }
    answer = lens.connect("Ida Brandvold", "Amadou Keita").answers[0]
    assert [step.kind for step in answer.steps] == ["relation", "relation"]
    assert [(tie.person, tie.relation, tie.year) for tie in lens.ties("Norvex", relation="board")] == [
        ("Ida Brandvold", "board", 2015)
    ]


def test_relation_over_a_discovered_key_is_inferred_until_the_keys_are_confirmed(lens, tmp_path):
    load_files(lens, tmp_path, DATABASE | {"officers.csv": OFFICERS + "9,1,Auditor,,\n"})
    (relation,) = lens.relations("Brandvold")
    assert (relation.basis, relation.key_coverage) == ("inferred", 0.75)
    assert relation.quote.startswith(
        "person_id: 1 [Ida Brandvold]; company_id: 1 [Norvex Labs Ltd]; role: Director"
    )
    (step,) = lens.connect("Ida Brandvold", "Norvex Labs Ltd").answers[0].steps
    assert (step.edges[0].basis, "(coverage 75.0%)" in step.note) == ("inferred", True)
    assert lens.connect("Ida Brandvold", "Norvex Labs Ltd", stated_only=True).answers == ()
    assert "1 of 'person_id' in officers.csv" in run_cli("relations", "--db", lens.address).stderr
    lens.review.key("officers.csv", "person_id", "people.csv", "person_id")
    assert list_relations(lens, "key_coverage", name="Brandvold").pop()[-1] == 1
    lens.review.key("officers.csv", "company_id", "companies.csv", "company_id")
    assert list_relations(lens, "basis", "key_coverage", name="Brandvold").pop()[-2:] == ("stated", None)


def test_only_a_join_by_name_has_the_name_caveat(lens, tmp_path):
    ledger = "payer,payee\nHalden Biotech AS,Oskel Mining Ltd\n"
    load_files(lens, tmp_path, DATABASE | {"ledger.csv": ledger})

    def list_caveats(*names):
        return ["name alone" in step.note for step in lens.connect(*names).answers[0].steps]

    assert list_caveats("Ida Brandvold", "Amadou Keita") == [False, False]
    lens.review.key("companies.csv", "parent_id", "companies.csv", "company_id", reject=True)
    assert list_caveats("Oskel Mining Ltd", "Norvex Labs Ltd") == [False, False]
    assert list_caveats("Halden Biotech AS", "Amadou Keita") == [False, True]


def test_unnamed_party_is_listed_and_connects_nothing(lens, tmp_path):
    files = {
        "people.csv": "person_id,name\n1,Ida Brandvold\n2,Unknown\n3,\n4,Rosa Vidal\n",
        "companies.csv": "company_id,name,auditor\n1,Norvex Labs Ltd,N/A\n2,Oskel Mining Ltd,N/A\n",
        "posts.csv": "company_id,person_id,role\n1,1,Director\n1,2,Owner\n2,2,Owner\n2,3,Director\n2,N/A,Employee\n",
    }
    load_files(lens, tmp_path, files)
    assert list_relations(lens) == {
        ("Ida Brandvold", "directorship", "Director", "Norvex Labs Ltd"),
        ("Unknown", "ownership", "Owner", "Norvex Labs Ltd"),
        ("Unknown", "ownership", "Owner", "Oskel Mining Ltd"),
        ("(no name)", "directorship", "Director", "Oskel Mining Ltd"),
        ("N/A", "employment", "Employee", "Oskel Mining Ltd"),
    }
    assert len(lens.relations("Oskel")) == 3
    answers = lens.connect("Norvex Labs Ltd", "Oskel Mining Ltd").answers
    assert [answer.strength for answer in answers if answer.strength == "strong"] == []
    lens.export(tmp_path / "out.ijson", to="ftm")
    assert (tmp_path / "out.ijson").read_text().count('"LegalEntity"') == 4


def test_period_filter_selects_overlapping_relations(lens, tmp_path):
    load_files(lens, tmp_path, DATABASE)

    def list_subjects(**period):
        return [relation.subject.split()[0] for relation in lens.relations(**period)]

    assert list_subjects(since=2018, until=2020) == ["Ida", "Amadou"]
    assert list_subjects(since="2019-07") == ["Amadou", "Amadou"]
    assert list_subjects(until="2015-03") == ["Ida", "Daniel"]
    for period in ({"since": "soon"}, {"since": "01/02/2020"}, {"since": 2021, "until": 2020}):
        with pytest.raises(UsageError, match="since"):
            lens.relations(**period)


def test_totals_keep_currencies_apart_and_count_repeated_payments(lens, tmp_path):
    load_files(lens, tmp_path, {"ledger.csv": PAYMENTS})
    totals = lens.relation_totals(group_by="object", type="payment")
    assert [(total.name, total.amount, total.currency, total.count) for total in totals] == [
        ("Ida Brandvold", 5000, "USD", 1),
        ("Rosa Vidal", 2000, "EUR", 1),
        ("Ida Brandvold", 1800.5, "EUR", 3),
        ("Daniel Okafor", 10, "EUR", 1),
    ]
    assert totals[2].counterparts == ["Norvex Labs Ltd", "Oskel Mining Ltd"]
    assert [entity.type for entity in lens.entities("Daniel Okafor")] == ["person"]
    result = run_cli(
        "relations", "--db", lens.address, "--since", "2020-03", "--until", "2020", "--format", "json"
    )
    assert [(row["subject"], row["amount"], row["start"]) for row in json.loads(result.stdout)] == [
        *[("Oskel Mining Ltd", 300, "2020-03-01")] * 2,
        ("N/A", 10, "2020-07-20"),
    ]


@pytest.mark.parametrize(
    ("dates", "expected"),
    [
        (("01/02/2020", "25/02/2020"), "2020-02-01"),
        (("01/02/2020", "02/25/2020"), "2020-01-02"),
        (("01/02/2020", "03/04/2020"), "2020"),
        (("43862", "43886"), "2020-02-01"),
    ],
)
def test_dates_follow_the_convention_of_their_table(lens, tmp_path, dates, expected):
    rows = f"Norvex Labs Ltd,Ida Brandvold,{dates[0]}\nOskel Mining Ltd,Rosa Vidal,{dates[1]}\n"
    load_files(lens, tmp_path, {"a.csv": f"payer,payee,date\n{rows}"})
    assert lens.relations()[0].start == expected


def test_nested_items_relate_to_their_record_and_keep_their_own_details(lens, tmp_path):
    holders = [{"name": "Ida Brandvold", "percentage": "30%"}, {"name": "Talmor Holdings Ltd"}]
    companies = [
        {"name": "Norvex Labs Ltd", "shareholders": holders, "subsidiaries": [{"name": "Oskel Mining Ltd"}]},
        {"name": "Halden Biotech AS", "shareholders": []},
    ]
    load_files(lens, tmp_path, {"a.json": json.dumps(companies)})
    assert list_relations(lens, "share") == {
        ("Ida Brandvold", "ownership", "shareholders", "Norvex Labs Ltd", "30"),
        ("Talmor Holdings Ltd", "ownership", "shareholders", "Norvex Labs Ltd", None),
        ("Norvex Labs Ltd", "ownership", "subsidiaries", "Oskel Mining Ltd", None),
    }


COMPANY_TABLE = {"companies.csv": "company_id,name\n1,Norvex Labs Ltd\n2,Oskel Mining Ltd\n"}
PERSON_TABLE = {"people.csv": "person_id,name\n1,Ida Brandvold\n2,Rosa Vidal\n"}
IDA, ROSA, NORVEX, OSKEL = "Ida Brandvold", "Rosa Vidal", "Norvex Labs Ltd", "Oskel Mining Ltd"
LAYOUTS = {
    "French name parts": (
        COMPANY_TABLE | {"dirigeants.csv": "nom,prenom,company_id\nBrandvold,Ida,1\nVidal,Rosa,2\n"},
        {(IDA, "directorship", "dirigeants", NORVEX), (ROSA, "directorship", "dirigeants", OSKEL)},
    ),
    "prefixed and abbreviated headers": (
        PERSON_TABLE
        | {
            "committees.csv": "CMTE_ID,CMTE_NM\n1,Norvex Labs Ltd\n2,Oskel Mining Ltd\n",
            "memberships.csv": "m_personkey,CMTE_ID\n1,2\n2,2\n2,1\n",
        },
        {
            (person, "membership", "memberships", body)
            for person, body in ((IDA, OSKEL), (ROSA, OSKEL), (ROSA, NORVEX))
        },
    ),
    "roles in a lookup table": (
        PERSON_TABLE
        | COMPANY_TABLE
        | {
            "roles.csv": "role_id,description\n1,Director\n2,Shareholder\n",
            "posts.csv": "person_id,company_id,role_id\n2,1,1\n2,1,2\n",
        },
        {(ROSA, "directorship", "Director", NORVEX), (ROSA, "ownership", "Shareholder", NORVEX)},
    ),
    "employer of a donor": (
        {"gifts.csv": f"donor,donor_employer,recipient,amount\n{IDA},{NORVEX},{OSKEL},20\n"},
        {(IDA, "payment", "gifts", OSKEL), (IDA, "employment", "donor employer", NORVEX)},
    ),
    "clients of an employee": (
        {
            "employees.csv": PERSON_TABLE["people.csv"].replace("person", "employee"),
            "clients.csv": COMPANY_TABLE["companies.csv"].replace("company", "client"),
            "employee_clients.csv": "employee_id,client_id\n1,1\n1,1\n",
        },
        {(IDA, "other", "employee clients", NORVEX)},
    ),
    "table that extends another": (
        PERSON_TABLE
        | COMPANY_TABLE
        | {
            "insiders.csv": "person_id,grade\n2,B\n",
            "owners.csv": "insider_id,company_id\n2,1\n2,2\n",
        },
        {(ROSA, "ownership", "owners", NORVEX), (ROSA, "ownership", "owners", OSKEL)},
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_relations_are_typed_in_common_layouts(lens, tmp_path, layout):
    files, expected = LAYOUTS[layout]
    load_files(lens, tmp_path, files)
    assert list_relations(lens) == expected


def test_payment_with_unstated_direction_has_no_type(lens, tmp_path):
    load_files(
        lens, tmp_path, DATABASE | {"payments.csv": "person_id,company_id,Amount (€)\n3,2,75\n3,1,20\n"}
    )
    assert {
        (relation.type, relation.amount, relation.currency) for relation in lens.relations("Rosa Vidal")
    } == {
        ("other", 75, "EUR"),
        ("other", 20, "EUR"),
    }


def test_order_line_relates_its_product_to_the_parties_of_its_order(lens, tmp_path):
    files = {
        "customers.csv": "customer_id,name\n1,Norvex Labs Ltd\n2,Oskel Mining Ltd\n",
        "products.csv": "product_id,name\n1,Blue Pump\n2,Steel Valve\n",
        "orders.csv": "order_id,customer_id\n1,2\n2,1\n",
        "order_lines.csv": "order_id,product_id\n1,1\n1,2\n2,2\n",
    }
    load_files(lens, tmp_path, files)
    assert list_relations(lens, name="Blue Pump") == {
        ("Blue Pump", "other", "order lines", "Oskel Mining Ltd")
    }


def test_user_rules_replace_discovered_relations(lens, tmp_path):
    rules = """[[relation]]\nsubject = { path = "b", holds = "organization" }\nobject = "a"\ntype = "payment"
        role = { text = "grant" }\namount = "c"\ncurrency = { text = "NOK" }"""
    load_files(lens, tmp_path, {"a.csv": "a,b,c\nIda Brandvold,Zentrova,12\nRosa Vidal,Zentrova,40\n"})
    lens.schema(rules=write_files(tmp_path, {"r.toml": rules}) / "r.toml")
    assert list_relations(lens, "amount", "currency", name="Vidal") == {
        ("Zentrova", "payment", "grant", "Rosa Vidal", 40, "NOK")
    }


def test_mail_relates_sender_to_each_recipient(lens, tmp_path):
    message = (
        "From: Ida Brandvold <ida@norvex.example>\nTo: Rosa Vidal <rosa@oskel.example>, Amadou Keita <ak@o.example>\n"
        "Date: Tue, 5 Mar 2019 10:00:00 +0100\nMessage-ID: <1@norvex.example>\nSubject: hello\n\nsee you\n"
    )
    load_files(lens, tmp_path, {"a.eml": message})
    assert list_relations(lens, "start") == {
        ("Ida Brandvold", "message", "wrote to", name, "2019-03-05")
        for name in ("Rosa Vidal", "Amadou Keita")
    }


def test_hatvp_tie_has_role_pay_and_period(lens, tmp_path):
    pay = "".join(
        f"<montant><annee>{year}</annee><montant>1 500</montant></montant>" for year in (2018, 2019)
    )
    posts = f"""<items><nomSociete>Borel SA</nomSociete><activite>Présidente</activite><dateDebut>03/2015</dateDebut>
        <dateFin>06/2019</dateFin><remuneration><montant>{pay}</montant></remuneration></items>
        <items><nomSociete>Quillon SAS</nomSociete><dateDebut>01/2021</dateDebut></items>"""
    declaration = f"""<declaration><dateDepot>01/02/2022</dateDepot><uuid>invented-1</uuid>
        <participationDirigeantDto><items>{posts}</items></participationDirigeantDto>
        <general><declarant><nom>Vandeput</nom><prenom>Ilse</prenom></declarant></general></declaration>"""
    write_files(tmp_path, {"a.xml": declaration})
    lens.load(tmp_path / "a.xml", models={"fr": "none"})
    assert list_relations(lens, "amount", "currency", "start", "end") == {
        ("Ilse Vandeput", "directorship", "Présidente", "Borel SA", 3000, "EUR", "2015-03", "2019-06"),
        ("Ilse Vandeput", "directorship", "board", "Quillon SAS", None, None, "2021-01", None),
    }
    assert [tie.organization for tie in lens.ties(since=2018, until=2020)] == ["Borel SA"]


SUPPLIERS = """CIF;Razón social
B41000011;Construcciones Valdemora, S.L.
B41000022;Talleres Vidal S.L.
B41000033;Limpiezas Brisamar SL
B41000044;Tresolivos S.L.
"""


def test_reference_and_repeated_name_are_one_party(lens, tmp_path):
    payments = """CIF;Pagador;Beneficiario;Importe
B41000011;Norvex Labs Ltd;CONSTRUCCIONES VALDEMORA, S.L.;100
B41000011;Norvex Labs Ltd;CONSTRUCCIONES VALDEMROA, S.L.;200
B41000022;Norvex Labs Ltd;TALLERES VIDAL S.L.;300
B41000033;Oskel Mining Ltd;LIMPIEZAS BRISAMAR SL;400
B41000044;Oskel Mining Ltd;TRESOLIVOS S.L.;500
B41000099;Oskel Mining Ltd;Talmor Holdings Ltd;600
"""
    load_files(lens, tmp_path, {"proveedores.csv": SUPPLIERS, "pagos.csv": payments})
    assert sorted((row.amount, row.subject, row.type, row.object) for row in lens.relations()) == [
        (100, "Norvex Labs Ltd", "payment", "Construcciones Valdemora, S.L."),
        (200, "Norvex Labs Ltd", "payment", "Construcciones Valdemora, S.L."),
        (300, "Norvex Labs Ltd", "payment", "Talleres Vidal S.L."),
        (400, "Oskel Mining Ltd", "payment", "Limpiezas Brisamar SL"),
        (500, "Oskel Mining Ltd", "payment", "Tresolivos S.L."),
        (600, "Oskel Mining Ltd", "payment", "Talmor Holdings Ltd"),
    ]


@pytest.mark.parametrize("header", ["Approved by", "Aprobado por", "Sachbearbeiter"])
def test_approver_of_a_payment_is_not_its_payer(lens, tmp_path, header):
    payments = f"""Recipient;Amount;{header}
Norvex Labs Ltd;100;Ida Brandvold
Oskel Mining Ltd;200;Rosa Vidal
Talmor Holdings Ltd;300;Daniel Okafor
"""
    load_files(lens, tmp_path, {"payments.csv": payments})
    assert list_relations(lens, "amount", name="Rosa Vidal") == {
        ("Oskel Mining Ltd", "other", header.lower(), "Rosa Vidal", 200)
    }


@pytest.mark.parametrize(
    ("file", "role"), [("export_03.csv", "director"), ("directorships.csv", "directorships")]
)
def test_role_is_the_header_unless_the_file_name_states_the_relation(lens, tmp_path, file, role):
    rows = "Company,Director\nNorvex Labs Ltd,Ida Brandvold\nOskel Mining Ltd,Rosa Vidal\nNorvex Labs Ltd,Rosa Vidal\n"
    load_files(lens, tmp_path, {file: rows})
    assert list_relations(lens, name="Ida Brandvold") == {
        ("Ida Brandvold", "directorship", role, "Norvex Labs Ltd")
    }


@pytest.mark.parametrize("remark", ["Pendiente de verificar", "Noch zu klären"])
def test_remark_in_a_party_column_connects_nobody(lens, tmp_path, remark):
    directors = ["Ida Brandvold", "Ida Brandvold", "Rosa Vidal", "Daniel Okafor", "Pavel Dorn", "Ines Varga"]
    companies = ["Norvex", "Oskel", "Talmor", "Brisamar", "Quillon", "Halden", "Corvane", "Tessaly"]
    rows = zip(companies, [*directors, remark, remark], strict=True)
    table = "company,director\n" + "".join(f"{company} Ltd,{director}\n" for company, director in rows)
    load_files(lens, tmp_path, {"boards.csv": table})
    assert lens.connect("Norvex Ltd", "Oskel Ltd").answers
    assert not lens.connect("Corvane Ltd", "Tessaly Ltd").answers


def test_contracts_of_a_single_buyer_are_relations(lens, tmp_path):
    rows = [
        f"Elmsworth Harbour Authority,{name} Ltd,{len(name)}00\n" for name in ("Norvex", "Oskel", "Quillon")
    ]
    load_files(lens, tmp_path, {"contracts.csv": "buyer,supplier,amount\n" + "".join(rows)})
    assert list_relations(lens, "amount", name="Oskel Ltd") == {
        ("Elmsworth Harbour Authority", "contract", "contracts", "Oskel Ltd", 500)
    }
