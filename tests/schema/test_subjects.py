import pytest

from tests.schema.registers import DATABASE, list_relations, load_files

NAMES = ["Maria Garcia", "John Smith", "Anna Novak", "David Brown", "Laura Martin", "Peter Jones"]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (
            "FIRST_NAME,SECOND_NAME,THIRD_NAME\nOmar,Idris,Omar Tall\nNadia,Sow,\n",
            ["Omar Idris Omar Tall", "Nadia Sow"],
        ),
        ("Nachname,Vorname\nBrandvold,Ida\n", ["Ida Brandvold"]),
        ("nombre,apellido1,apellido2\nRosa,Vidal,Quiroga\n", ["Rosa Vidal Quiroga"]),
        ("last,first,middle\nKeita,Amadou,Sekou\n", ["Amadou Sekou Keita"]),
        (
            "donor_first_name,donor_last_name,agent_first_name,agent_last_name\nIda,Brandvold,Rosa,Vidal\n",
            ["Ida Brandvold", "Rosa Vidal"],
        ),
        (
            "c1,c2,c3\n" + "".join(f"{index},{name.replace(' ', ',')}\n" for index, name in enumerate(NAMES)),
            NAMES,
        ),
        ("first_port,last_port\nOslo,Lagos\n", []),
        ("c1,c2\nMaria,Paris\nJohn,London\nAnna,Berlin\nDavid,Madrid\nLaura,Rome\n", []),
    ],
)
def test_name_parts_are_composed_by_field_names_or_values(lens, tmp_path, body, expected):
    load_files(lens, tmp_path, {"a.csv": body}, entities=False)
    assert [node.text for node in lens.nodes("a.csv") if node.kind == "name"] == expected


def test_records_are_entities_without_a_model(lens, tmp_path):
    report = load_files(lens, tmp_path, DATABASE)
    entities = {entity.name: entity.type for entity in lens.entities() if entity.type != "date"}
    assert (len(entities), entities["Amadou Keita"], entities["Oskel Mining Ltd"]) == (
        7,
        "person",
        "organization",
    )
    assert report.complete


def test_alias_table_names_the_entity_that_it_references(lens, tmp_path):
    aliases = "company_id,alias\n1,Zentrova Trading\n1,NVX\n3,Polar Ore\n"
    load_files(lens, tmp_path, DATABASE | {"other_names.csv": aliases})
    assert [entity.name for entity in lens.entities("Zentrova Trading")] == ["Norvex Labs Ltd"]
    (step,) = lens.connect("Polar Ore", "Amadou Keita").answers[0].steps
    assert (step.kind, "Secretary" in step.edges[0].label) == ("relation", True)
    lens.remove("other_names.csv")
    assert lens.entities("Zentrova Trading") == []


def test_homonyms_with_different_birth_dates_stay_apart(lens, tmp_path):
    people = DATABASE["people.csv"].replace("Daniel Okafor", "Ida Brandvold")
    load_files(lens, tmp_path, DATABASE | {"people.csv": people})
    assert len({relation.subject_id for relation in lens.relations("Ida Brandvold")}) == 2


def test_company_number_does_not_merge_its_directors(lens, tmp_path):
    body = "name,company,company_number\nIda Brandvold,Norvex Labs Ltd,04412871\nRosa Vidal,Norvex Labs Ltd,04412871\n"
    load_files(lens, tmp_path, {"directors.csv": body})
    assert list_relations(lens) == {
        (name, "directorship", "directors", "Norvex Labs Ltd") for name in ("Ida Brandvold", "Rosa Vidal")
    }


def test_null_name_gives_no_subject_until_it_is_kept(lens, tmp_path):
    load_files(
        lens, tmp_path, DATABASE | {"people.csv": DATABASE["people.csv"].replace("Ida Brandvold", "Unknown")}
    )

    def list_subjects(relation_type):
        return [(row.subject, bool(row.subject_id)) for row in lens.relations("Norvex", type=relation_type)]

    assert list_subjects("directorship") == [("Unknown", False)]
    lens.review.null("Amadou Keita")
    assert list_subjects("ownership") == [("Amadou Keita", False)]
    lens.review.undo()
    assert list_subjects("ownership") == [("Amadou Keita", True)]


@pytest.mark.parametrize(
    ("names", "expected_type"),
    [
        (["Talleres Vidal S.L.", "Limpiezas Brisamar SL", "Officine Rossi S.p.A."], "organization"),
        (["Norvex AB", "Talmor AB", "Oskel Oy"], "organization"),
        (["Kim Min Se", "Rosa Vidal", "Daniel Okafor"], "person"),
    ],
)
def test_legal_forms_that_resemble_initials_give_the_type(lens, tmp_path, names, expected_type):
    rows = "".join(f"{index},{name},Malta\n" for index, name in enumerate(names, 1))
    load_files(lens, tmp_path, {"register.csv": "id,name,country\n" + rows})
    assert {entity.name for entity in lens.entities(type=expected_type)} == set(names)
