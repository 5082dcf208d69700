"""Similar names that must not connect records."""

import pytest

TOWN_RULES = '\n[[field]]\npath = ["town", "state"]\nholds = "location"\n'


@pytest.mark.parametrize(
    "institution", ["Norvex Children's Hospital", "Norvex Foundation", "Fondation Norvex"]
)
def test_institution_named_after_company_is_not_linked_to_it(graph, institution):
    graph.load_table("a.csv", "company", "Norvex", institution)
    assert (len(graph.list_clusters()), graph.list_links()) == (2, set())


def test_numbered_funds_are_separate(graph):
    graph.load_table("a.csv", "company", "Norvex Fund 2 LP", "Norvex Fund 3 LP", "NORVEX FUND 2 L.P.")
    assert graph.list_clusters() == [["NORVEX FUND 2 L.P.", "Norvex Fund 2 LP"], ["Norvex Fund 3 LP"]]
    assert not graph.list_links()


def test_generations_are_separate(graph):
    graph.load_table("a.csv", "name", "Aldo Tolvane II", "Aldo Tolvane III", "TOLVANE, Aldo II")
    assert graph.list_clusters() == [["Aldo Tolvane II", "TOLVANE, Aldo II"], ["Aldo Tolvane III"]]
    assert not graph.list_links()


def test_four_capitals_merge_across_sources_only_with_mixed_case_spelling(graph):
    graph.load_table("a.csv", "company", "ORVA")
    graph.load_table("b.csv", "company", "ORVA")
    assert (graph.list_clusters(), graph.list_links()) == ([["ORVA"], ["ORVA"]], set())
    graph.load_table("c.csv", "company", "Orva")
    assert graph.list_clusters() == [["ORVA", "ORVA", "Orva"]]


def test_titles_are_not_entities_and_institution_is_not_person(graph):
    graph.load_table("a.csv", "name company", ("Mme", "Député"), ("Halden Universites", "Norvex"))
    entities = {(entity.name, entity.type) for entity in graph.lens.entities()}
    assert entities == {("Halden Universites", "organization"), ("Norvex", "organization")}


def test_birth_date_notations_merge_common_name(graph):
    for index, date in enumerate(["1968-05-24", "24/05/68", "24982", "24 May 1968"]):
        graph.load_table(f"{index}.csv", "first_name last_name birth_date", ("Jean", "Martin", date))
    assert graph.list_clusters() == [["Jean Martin"] * 4]


def test_towns_in_different_countries_are_separate(graph):
    graph.rules_path.write_text(graph.rules_path.read_text() + TOWN_RULES)
    graph.load_table("a.csv", "town state", ("Paris", "Texas"), ("Paris", "France"), ("PARIS", "Texas"))
    graph.load_table("b.csv", "town", "paRis")
    towns = [cluster for cluster in graph.list_clusters() if cluster[0].lower() == "paris"]
    assert towns == [["PARIS", "Paris"], ["Paris", "paRis"]]


@pytest.mark.parametrize("states", [("Oregon", "Maine"), ("OR", "ME")])
def test_towns_in_different_states_are_separate(graph, states):
    graph.rules_path.write_text(graph.rules_path.read_text() + TOWN_RULES)
    graph.load_table("a.csv", "town state", ("Portland", states[0]), ("PORTLAND", states[1]))
    graph.load_table("b.csv", "town state", ("portLand", "Oregon"))
    towns = [cluster for cluster in graph.list_clusters() if cluster[0].lower() == "portland"]
    assert towns == [["PORTLAND"], ["Portland", "portLand"]]


def test_job_title_in_organization_field_is_not_part_of_entity(graph):
    values = [
        "Trésorière de l'Association Norvex",
        "Association Norvex",
        "Kinésithérapeute",
        "Directeur des ventes",
    ]
    graph.load_table("a.csv", "company", *values)
    assert graph.list_clusters() == [["Association Norvex", "Association Norvex"]]
