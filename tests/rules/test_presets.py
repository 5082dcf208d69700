"""Each preset on a small invented file of its format."""

import json

import pytest

from tests.schema.registers import format_json_lines, list_relations, load_files

IDA, NORVEX, OSKEL = "Ida Brandvold", "Norvex Labs Ltd", "Oskel Mining Ltd"


def build_ftm_entity(entity_id, schema, **properties):
    return {
        "id": entity_id,
        "schema": schema,
        "properties": {name: [text] for name, text in properties.items()},
    }


def build_wikidata_item(item_id, label, **claims):
    def build_claim(property_id, target):
        snak = {"property": property_id, "datavalue": {"value": {"id": target}}}
        qualifier = {
            "property": "P580",
            "datavalue": {"value": {"time": "+00000002011-01-01T00:00:00Z", "precision": 9}},
        }
        return [{"mainsnak": snak, "id": f"{item_id}${property_id}", "qualifiers": {"P580": [qualifier]}}]

    statements = {property_id: build_claim(property_id, target) for property_id, target in claims.items()}
    return {
        "type": "item",
        "id": item_id,
        "labels": {"en": {"language": "en", "value": label}},
        "claims": statements,
    }


FTM = [
    build_ftm_entity("p", "Person", name=IDA),
    build_ftm_entity("c", "Company", name=NORVEX),
    build_ftm_entity("b", "PublicBody", name="Dunmarrow Council"),
    build_ftm_entity("o", "Ownership", owner="p", asset="c", percentage="30", startDate="2015"),
    build_ftm_entity("d", "Directorship", director="p", organization="absent"),
    build_ftm_entity("k", "Contract", title="Quay repairs", authority="b", amount="990", currency="GBP"),
    build_ftm_entity("a", "ContractAward", contract="k", supplier="c", amountEur="700"),
]
FTM_RELATIONS = {
    (IDA, "ownership", "Ownership", NORVEX, None, None, "30", "2015"),
    ("Dunmarrow Council", "contract", "supplier", NORVEX, 700, "EUR", None, None),
}
INTERESTS = [
    {"type": "shareholding", "share": {"exclusiveMinimum": 25, "maximum": 50}, "startDate": "2016-04-06"},
    {"type": "boardMember"},
]
BODS_RELATIONS = {
    (IDA, "ownership", "shareholding", NORVEX, None, None, "25-50", "2016-04-06"),
    (IDA, "directorship", "boardMember", NORVEX, None, None, None, None),
}
BODS_RECORDS = [
    ("e", "entity", "2019-01-01", {"name": NORVEX}),
    ("p", "person", "2019-01-01", {"names": [{"fullName": IDA}]}),
    ("r", "relationship", "2020-01-01", {"subject": "e", "interestedParty": "p", "interests": INTERESTS}),
    (
        "r",
        "relationship",
        "2019-01-01",
        {"subject": "e", "interestedParty": "p", "interests": [{"type": "trustee"}]},
    ),
]
BODS = [
    {
        "statementId": f"s{index}",
        "recordId": key,
        "recordType": kind,
        "statementDate": date,
        "recordDetails": details,
    }
    for index, (key, kind, date, details) in enumerate(BODS_RECORDS)
]
BODS_0_3 = [
    {"statementID": "s1", "statementType": "entityStatement", "name": NORVEX},
    {"statementID": "s2", "statementType": "personStatement", "names": [{"fullName": IDA}]},
    {
        "statementID": "s3",
        "statementType": "ownershipOrControlStatement",
        "subject": {"describedByEntityStatement": "s1"},
        "interestedParty": {"describedByPersonStatement": "s2"},
        "interests": INTERESTS,
    },
]
PSC_CONTROL = {"natures_of_control": ["ownership-of-shares-75-to-100-percent"], "notified_on": "2016-04-06"}
PSC_COMPANY = {"kind": "corporate-entity-person-with-significant-control", "name": NORVEX} | {
    "identification": {"registration_number": "4412871", "country_registered": "England"}
}
PSC = [
    {
        "company_number": "04412871",
        "data": {"kind": "individual-person-with-significant-control", "name": IDA} | PSC_CONTROL,
    },
    {"company_number": "09120533", "data": PSC_COMPANY | PSC_CONTROL},
]
OVERSEAS_SHARES = "ownership-of-shares-more-than-25-percent-registered-overseas-entity"
PSC_INDIRECT = [
    {"company_number": "00000007", "data": data}
    for data in (
        {"kind": "individual-beneficial-owner", "name": IDA}
        | {"natures_of_control": ["ownership-of-shares-25-to-50-percent-as-trust"]},
        PSC_COMPANY | {"natures_of_control": [OVERSEAS_SHARES]},
        {"kind": "super-secure-person-with-significant-control"},
        {"kind": "persons-with-significant-control-statement", "statement": "psc-exists-but-not-identified"},
    )
]
OCDS = [
    {
        "ocid": f"ocds-x-{supplier[0]}",
        "tag": ["contract"],
        "parties": [
            {"id": "1", "name": "Dunmarrow Council", "roles": ["buyer"]},
            {"id": "2", "name": supplier},
        ],
        "buyer": {"id": "1"},
        "awards": [{"id": "1", "suppliers": [{"id": "2"}], "value": {"amount": 900, "currency": "GBP"}}],
        "contracts": [
            {"id": str(amount), "awardID": "1", "value": {"amount": amount, "currency": "GBP"}}
            for amount in amounts
        ],
    }
    for supplier, amounts in ((NORVEX, (400, 450)), (OSKEL, ()))
]


def build_release(date, **sections):
    parties = [{"id": "1", "name": "Dunmarrow Council", "roles": ["buyer"]}, {"id": "2", "name": NORVEX}]
    return {
        "ocid": "ocds-x-1",
        "date": date,
        "tag": ["award"],
        "parties": parties,
        "buyer": {"id": "1"},
    } | sections


def build_award(award_id, amount, **fields):
    return {
        "id": award_id,
        "suppliers": [{"id": "2"}],
        "value": {"amount": amount, "currency": "GBP"},
    } | fields


OCDS_PAYMENT = {
    "id": "t",
    "payer": {"id": "1"},
    "payee": {"id": "2"},
    "value": {"amount": 60, "currency": "GBP"},
}
OCDS_CONTRACT = {"id": "c", "awardID": "c", "value": {"amount": 70, "currency": "GBP"}}
OCDS_UPDATES = [
    build_release("2020-02-01", awards=[build_award("a", 950), build_award("b", 5, status="cancelled")]),
    build_release("2020-01-01", awards=[build_award("a", 900), build_award("b", 5), build_award("c", 75)]),
    build_release(
        "2020-03-01", contracts=[OCDS_CONTRACT | {"implementation": {"transactions": [OCDS_PAYMENT]}}]
    ),
    # Its ids mean nothing in the other process.
    {"ocid": "ocds-x-2", "tag": ["award"], "buyer": {"id": "1"}, "awards": [build_award("z", 1)]},
]
OCDS_RECORD = {"ocid": "ocds-x-1", "releases": OCDS_UPDATES[1:2], "compiledRelease": OCDS_UPDATES[0]}
OCDS_UPDATED_AWARD = ("Dunmarrow Council", "contract", "supplier", NORVEX, 950, "GBP", None, None)
OFAC_GAP = ",-0- " * 7
UN_LIST = """<CONSOLIDATED_LIST><INDIVIDUALS><INDIVIDUAL>
<FIRST_NAME>Ida</FIRST_NAME><SECOND_NAME>Brandvold</SECOND_NAME>
<REFERENCE_NUMBER>XXi.001</REFERENCE_NUMBER><COMMENTS1>see XXe.002</COMMENTS1></INDIVIDUAL></INDIVIDUALS>
<ENTITIES><ENTITY><FIRST_NAME>Norvex Labs Ltd</FIRST_NAME><REFERENCE_NUMBER>XXe.002</REFERENCE_NUMBER>
<ENTITY_ALIAS><ALIAS_NAME>Zentrova Trading</ALIAS_NAME></ENTITY_ALIAS></ENTITY></ENTITIES></CONSOLIDATED_LIST>"""
OFAC = {
    "sdn.csv": f'36,"{NORVEX}",-0- ,"X"{OFAC_GAP},-0- \n'
    f'173,"{IDA}","individual","X"{OFAC_GAP},"DOB 02 Apr 1961; Linked To: {NORVEX}."\n',
    "alt.csv": '36,12,"aka","Zentrova Trading",-0- \n36,57,"fka","NVX Group",-0- \n',
}
WIKIDATA = [
    build_wikidata_item("Q901", IDA, P31="Q5", P108="Q902"),
    build_wikidata_item("Q902", NORVEX, P169="Q901", P452="Q9"),
    build_wikidata_item("Q5", "human", P279="Q1"),
]
WIKIDATA_RELATIONS = {
    (IDA, "employment", "employer", NORVEX, None, None, None, "2011"),
    (IDA, "directorship", "chief executive officer", NORVEX, None, None, None, "2011"),
}
CASES = {
    "ftm lines": ({"a.ijson": format_json_lines(*FTM)}, FTM_RELATIONS),
    "ftm array": ({"a.json": json.dumps(FTM)}, FTM_RELATIONS),
    "ftm split": (
        {"a.jsonl": format_json_lines(*FTM[:3]), "b.jsonl": format_json_lines(*FTM[3:])},
        FTM_RELATIONS,
    ),
    "bods 0.4": ({"a.json": json.dumps(BODS)}, BODS_RELATIONS),
    "bods 0.3": ({"a.json": json.dumps(BODS_0_3)}, BODS_RELATIONS),
    "icij tables": (
        {
            "nodes-entities.csv": f"node_id,name,jurisdiction,valid_until\n10001,{NORVEX},BVI,2015\n",
            "nodes-officers.csv": f"node_id,name,valid_until\n12001,{IDA},2015\n",
            "nodes-addresses.csv": "node_id,address,name,valid_until\n14001,4 Quay Road,,2015\n",
            "relationships.csv": "node_id_start,node_id_end,rel_type,link,start_date\n"
            "12001,10001,officer_of,shareholder of,05-MAR-2009\n10001,14001,registered_address,,\n",
        },
        {
            (IDA, "ownership", "shareholder of", NORVEX, None, None, None, "2009-03-05"),
            (NORVEX, "other", "registered_address", "4 Quay Road", None, None, None, None),
        },
    ),
    "psc lines": (
        {"a.txt": format_json_lines(*PSC)},
        {
            (
                owner,
                "ownership",
                PSC_CONTROL["natures_of_control"][0],
                asset,
                None,
                None,
                "75-100",
                "2016-04-06",
            )
            for owner, asset in ((IDA, NORVEX), (NORVEX, "Company 09120533"))
        },
    ),
    "ocds package": (
        {"a.json": json.dumps({"publisher": {"name": "Dunmarrow"}, "releases": OCDS})},
        {
            ("Dunmarrow Council", "contract", "supplier", supplier, amount, "GBP", None, None)
            for supplier, amount in ((NORVEX, 400), (NORVEX, 450), (OSKEL, 900))
        },
    ),
    "ocds updates": (
        {"a.json": json.dumps({"releases": OCDS_UPDATES})},
        {
            OCDS_UPDATED_AWARD,
            ("Dunmarrow Council", "contract", "supplier", NORVEX, 70, "GBP", None, None),
            ("Dunmarrow Council", "payment", "transaction", NORVEX, 60, "GBP", None, None),
        },
    ),
    "ocds records": ({"a.json": json.dumps({"records": [OCDS_RECORD]})}, {OCDS_UPDATED_AWARD}),
    "psc indirect": (
        {"a.txt": format_json_lines(*PSC_INDIRECT)},
        {
            (IDA, "other", "ownership-of-shares-25-to-50-percent-as-trust", "Company 00000007", *[None] * 4),
            (NORVEX, "ownership", OVERSEAS_SHARES, "Company 00000007", None, None, "25-100", None),
            (
                "Name withheld (super-secure)",
                "other",
                "person with significant control",
                "Company 00000007",
                *[None] * 4,
            ),
        },
    ),
    "ofac tables": (OFAC, {(IDA, "other", "Linked To", NORVEX, None, None, None, None)}),
    "un_sanctions list": ({"a.xml": UN_LIST}, {(IDA, "other", "cites", NORVEX, None, None, None, None)}),
    "wikidata dump": ({"a.json": json.dumps(WIKIDATA)}, WIKIDATA_RELATIONS),
    "wikidata api": (
        {"a.json": json.dumps({"entities": {item["id"]: item for item in WIKIDATA}})},
        WIKIDATA_RELATIONS,
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_preset_gives_typed_relations(lens, tmp_path, case):
    files, expected = CASES[case]
    load_files(lens, tmp_path, files)
    assert all(source.preset.startswith(case.split()[0]) for source in lens.sources())
    assert list_relations(lens, "amount", "currency", "share", "start") == expected
    assert [entity.type for entity in lens.entities(NORVEX)] == ["organization"]


@pytest.mark.parametrize("files", [OFAC, {"a.xml": UN_LIST}])
def test_sanctions_alias_finds_its_entry(lens, tmp_path, files):
    load_files(lens, tmp_path, files)
    assert [entity.name for entity in lens.entities("Zentrova Trading")] == [NORVEX]
