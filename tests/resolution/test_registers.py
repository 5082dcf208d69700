"""Invented records in the layouts of real registers, loaded with defaults."""

import json

import pytest

from connectionlens.model.screening import ListEntry

SDN = """101,"TOLVANIC, Radomir","individual","BALKANS",{nulls}"nationality Serbia; a.k.a. 'Dragan Orvic'."
102,"NORVEX SHIPPING FZE",-0- ,"IRAN",{nulls}"Legal Entity Number 529900T8BM49AURSDO55."
103,"QUARMBY, Ida","individual","BALKANS",{nulls}"DOB 1960."
104,"FERROW, Tom","individual","BALKANS",{nulls}"DOB 1970."
""".format(nulls="-0- ," * 7)
UN_LIST = """<CONSOLIDATED_LIST><INDIVIDUALS><INDIVIDUAL><DATAID>7</DATAID>
<FIRST_NAME>OSRIC</FIRST_NAME><SECOND_NAME>KAVENDA</SECOND_NAME><THIRD_NAME>BALUMU</THIRD_NAME>
<UN_LIST_TYPE>DRC</UN_LIST_TYPE><REFERENCE_NUMBER>CDi.901</REFERENCE_NUMBER>
</INDIVIDUAL></INDIVIDUALS></CONSOLIDATED_LIST>"""


@pytest.fixture
def load_text(lens, tmp_path):
    def load(file_name, text):
        (tmp_path / file_name).write_text(text)
        lens.load(tmp_path / file_name, jobs=1)

    return load


def build_shareholder(company_number, middle_name, birth_year):
    person = {
        "kind": "individual-person-with-significant-control",
        "name": f"Mrs Ines {middle_name} Tolvane",
        "name_elements": {
            "title": "Mrs",
            "forename": "Ines",
            "middle_name": middle_name,
            "surname": "Tolvane",
        },
        "date_of_birth": {"month": 4, "year": birth_year},
        "natures_of_control": ["ownership-of-shares-50-to-75-percent"],
    }
    return json.dumps({"company_number": company_number, "data": person})


def test_sanctioned_person_is_found_in_natural_order_and_by_alias(lens, load_text):
    load_text("sdn.csv", SDN)
    load_text("un.xml", UN_LIST)
    for query in ("Radomir Tolvanic", "Dragan Orvic"):
        assert lens.show(query).entities[0].name == lens.screen([query])[0].match == "TOLVANIC, Radomir"
    assert lens.screen(["Osric Kavenda Balumu"])[0].score == 1


def test_screen_uses_country_and_identifier(lens, load_text):
    load_text("sdn.csv", SDN)
    entries = [ListEntry("Radomir Tolvanich", country=country) for country in ("Serbie", "", "Brazil")]
    agreeing, neutral, conflicting = lens.screen(entries)
    assert agreeing.score > neutral.score > conflicting.score
    assert conflicting.reason.endswith("but country RS, not BR")
    (renamed,) = lens.screen([ListEntry("Altamir Marine", identifiers=("529900T8BM49AURSDO55",))])
    assert (renamed.match, renamed.reason) == (
        "NORVEX SHIPPING FZE",
        "another name; same identifier 529900T8BM49AURSDO55",
    )


def test_alias_links_but_does_not_merge_another_source(lens, load_text):
    load_text("sdn.csv", SDN)
    load_text("board.csv", "first_name,last_name,share\nDragan,Orvic,12\n")
    (pair,) = lens.review.queue()
    assert {pair.left_name, pair.right_name} == {"TOLVANIC, Radomir", "Dragan Orvic"}
    assert pair.reasons == "the name of one is an alias of the other"


def test_shareholders_with_different_middle_names_and_birth_years_are_unrelated(lens, load_text):
    rows = [("04811207", "Clara", 1951), ("07290314", "Beatrix", 1978), ("09133852", "Clara", 1951)]
    load_text("psc.jsonl", "\n".join(build_shareholder(*row) for row in rows))
    persons = sorted(entity.name for entity in lens.entities(type="person"))
    assert persons == ["Mrs Ines Beatrix Tolvane", "Mrs Ines Clara Tolvane"]
    assert not lens.review.queue()


@pytest.mark.parametrize(
    ("header", "values", "expected_count"),
    [
        ("registration_number", ("04811207", "07290314"), 2),
        ("registration_number", ("04811207", "4811207"), 1),
        ("country", ("Cyprus", "United Kingdom"), 2),
        ("country", ("England", "UK"), 1),
    ],
)
def test_companies_in_plain_tables_are_separated_by_number_or_country(
    lens, load_text, header, values, expected_count
):
    for index, value in enumerate(values):
        load_text(f"{index}.csv", f"company_name,{header}\nNorvex Holdings Ltd,{value}\n")
    assert [entity.name for entity in lens.entities(type="organization")] == [
        "Norvex Holdings Ltd"
    ] * expected_count
