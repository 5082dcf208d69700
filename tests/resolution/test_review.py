import pytest

from connectionlens.model.errors import UsageError
from connectionlens.resolution.link_types import LinkLabel


def test_merge_survives_reload_until_undone(graph):
    graph.load_table("a.csv", "company", "Norvex", "Altamir")
    graph.lens.review.merge("Norvex", "altamir")
    graph.load_table("a.csv", "company", "Tolvane", "ALTAMIR", "Norvex SA", "Norvex")
    assert graph.list_clusters() == [["ALTAMIR", "Norvex", "Norvex SA"], ["Tolvane"]]
    graph.lens.review.undo()
    assert graph.list_clusters() == [["ALTAMIR"], ["Norvex", "Norvex SA"], ["Tolvane"]]


def test_merge_of_common_name_applies_only_to_its_records(graph):
    graph.load_table("a.csv", "name", "J. Martin", "J. Martin")
    graph.lens.review.merge("J. Martin")
    assert graph.db.fetch_value("SELECT joins FROM entity")
    graph.load_table("a.csv", "name", "J. Martin", "J. Martin", "J. Martin")
    assert graph.list_clusters() == [["J. Martin"], ["J. Martin"] * 2]


def test_step_through_merged_organizations_cites_decision(graph):
    graph.load_table("a.csv", "name company", ("Ines Varga", "Norvex"), ("Pavel Dorn", "Altamir"))
    graph.lens.review.merge("Norvex", "Altamir")
    last = graph.lens.connect("Ines Varga", "Pavel Dorn").answers[0].steps[-1]
    assert last.note.endswith("is the same organization in both records by decision.")


def test_null_override_is_not_suggested_as_typo(graph):
    graph.load_table("a.csv", "name", "Ines Varga", "Ines Vargas")
    graph.lens.review.null("Ines Varga")
    term = graph.lens.show("Ines Varga").term
    assert (term.found, term.nulls, term.suggestions) == (False, 1, ())


def test_unknown_id_raises_usage_error(graph):
    graph.load_table("a.csv", "company", "Norvex Ltd")
    with pytest.raises(UsageError, match="No entity has the id"):
        graph.lens.review.merge("id:4815162342", "Norvex Ltd")


def test_merge_accepts_unambiguous_name_without_legal_form(graph):
    graph.load_table("a.csv", "company", "Norvex Ltd", "Altamir SA", "Tolvane Inc", "Tolvane GmbH")
    assert "'Norvex Ltd' and 'Altamir SA'" in graph.lens.review.merge("Norvex", "Altamir").summary
    with pytest.raises(UsageError, match="No entity is called 'Tolvane'"):
        graph.lens.review.merge("Norvex", "Tolvane")


def _is_connected(graph):
    return bool(graph.lens.connect("Ines Varga", "Pavel Dorn").answers)


def test_merge_makes_generic_name_linkable(graph):
    graph.load_table(
        "a.csv", "name company", ("Ines Varga", "Maison du Sport"), ("Pavel Dorn", "Maison du Sport")
    )
    assert not _is_connected(graph)
    assert not graph.lens.show("Maison du Sport").entities[0].joins
    graph.lens.review.merge("Maison du Sport")
    assert _is_connected(graph)
    graph.load_table("a.csv", "name company", ("Ines Varga", "Maison du Sport"))
    graph.load_table("b.csv", "name company", ("Pavel Dorn", "MAISON DU SPORT"))
    assert _is_connected(graph)
    graph.lens.review.undo()
    assert not _is_connected(graph)


def test_ignore_applies_to_later_sources_until_newer_decision(graph):
    graph.load_table("a.csv", "name company", ("Ines Varga", "Norvex"))
    graph.lens.review.ignore("norvex")
    graph.load_table("b.csv", "name company", ("Pavel Dorn", "Norvex SA"))
    assert not _is_connected(graph)
    with pytest.raises(UsageError, match="already links no records"):
        graph.lens.review.ignore("Norvex")
    graph.lens.review.merge("Norvex")
    assert _is_connected(graph)
    graph.lens.review.undo()
    assert not _is_connected(graph)


def test_queue_lists_pairs_until_decided(graph):
    graph.load_table("a.csv", "name company", ("Ines Varga", "Norvex"), ("Ines K. Varga", "Norvex"))
    graph.load_table("b.csv", "company", "Norvex Group")
    first, second = graph.lens.review.queue()
    assert {first.left_name, first.right_name} == {"Norvex", "Norvex Group"}
    assert "a.csv, row" in second.left_place
    graph.lens.review.split(first.left, first.right)
    graph.lens.review.merge(second.left, second.right)
    assert not graph.lens.review.queue()
    assert ["Ines K. Varga", "Ines Varga"] in graph.list_clusters()


def test_split_by_source_or_location_survives_reload(graph):
    graph.load_table("a.csv", "name", *["Ines Varga"] * 3)
    graph.load_table("b.csv", "name", *["VARGA Ines"] * 2)
    graph.lens.review.split("Ines Varga", source="b.csv")
    graph.lens.remove("b.csv")
    graph.load_table("b.csv", "name", *["VARGA Ines"] * 2)
    assert graph.list_clusters() == [["Ines Varga"] * 3, ["VARGA Ines"] * 2]
    assert not graph.list_links()
    entity, location = graph.db.fetch_rows(
        "SELECT entity, location(node) FROM mention WHERE name = 'Ines Varga'"
    )[0]
    graph.lens.review.split(entity, location=location)
    assert graph.list_clusters() == [["Ines Varga"], ["Ines Varga"] * 2, ["VARGA Ines"] * 2]


def test_split_organization_stops_joining_by_value(graph):
    graph.load_table("a.csv", "name company", ("Ines Varga", "Norvex"))
    graph.load_table("b.csv", "name company", ("Pavel Tolvane", "Norvex"))
    assert graph.lens.connect("Ines Varga", "Pavel Tolvane").answers
    graph.lens.review.split("Norvex")
    assert not graph.lens.connect("Ines Varga", "Pavel Tolvane").answers


def test_newest_decision_takes_precedence(graph):
    graph.load_table("a.csv", "company", "Norvex", "Norvex SA")
    graph.lens.review.split("Norvex", "Norvex SA")
    graph.lens.review.merge("Norvex", "Norvex SA")
    assert len(graph.list_clusters()) == 1
    graph.lens.review.undo()
    assert len(graph.list_clusters()) == 2
    assert ("Norvex", "Norvex SA", LinkLabel.SAME_ENTITY) not in graph.list_links()


def test_ambiguous_or_unknown_name_is_rejected(graph):
    graph.load_table("a.csv", "name", "Jean Martin", "Jean Martin", "Ines Varga")
    with pytest.raises(UsageError, match="2 entities are called 'Jean Martin'"):
        graph.lens.review.merge("Jean Martin", "Ines Varga")
    with pytest.raises(UsageError, match="Did you mean 'Ines Varga'"):
        graph.lens.review.split("Ines Vraga")
    with pytest.raises(UsageError, match="nothing to split"):
        graph.lens.review.split("Ines Varga")
    assert not graph.lens.review.log()
