import pytest

from connectionlens.model.errors import UsageError
from tests.helpers import TYPED_RULES, write_files


def test_show_groups_ties_mentions_and_neighbors_by_source(case):
    (profile,) = case.show("yusuf karamanli").entities
    (papers,) = profile.sources
    assert [(tie.organization, tie.relation, tie.year) for tie in papers.ties] == [
        ("Quillon Freight", "fees", 2021)
    ]
    assert [edge.quotation for edge in papers.mentions] == ["Yusuf Karamanli"] * 2
    nearest, *rest = papers.neighbours
    assert (nearest.node.label, nearest.records, nearest.kind) == ("Pellmore Institute", 2, "fields")
    assert {item.kind for item in rest} == {"co-occurrence"}


def test_show_limit_truncates_lists_but_not_counts(case):
    (papers,) = case.show("Greta Oyelaran", limit=1).entities[0].sources
    assert (len(papers.mentions), papers.mention_count, len(papers.neighbours)) == (1, 2, 1)
    assert not case.show("Nobody Atall").term.found


def test_show_lists_distinct_ties_before_duplicates(lens, tmp_path):
    rules = TYPED_RULES + '[[tie]]\nperson = "person"\norganization = "company"\nrelation = "fees"'
    rows = "person,company\n" + "Ines Varga,Norvex\n" * 3 + "Ines Varga,Altamir\n"
    write_files(tmp_path, {"rules.toml": rules, "fees.csv": rows})
    lens.load(tmp_path / "fees.csv", rules=tmp_path / "rules.toml", jobs=1)
    (fees,) = lens.show("Ines Varga", limit=2).entities[0].sources
    assert [tie.organization for tie in fees.ties] == ["Norvex", "Altamir"]


def test_suggest_completes_prefix(case):
    assert [item.name for item in case.suggest("ferr")] == ["Odile Ferreiro", "Tomas Ferreiro"]
    assert [item.name for item in case.suggest("tomas f")] == ["Tomas Ferreiro"]
    assert not case.suggest("'")


def test_neighbors_accepts_every_answer_node(case):
    answer = case.connect("committee", "Marek Dobrovolny").answers[0]
    assert {node.kind for node in answer.nodes} == {
        "text",
        "record",
        "organization",
        "shared value",
        "person",
    }
    for node in answer.nodes:
        neighbors = case.neighbours(node.id)
        ids = {other.id for other in neighbors.nodes}
        assert len(neighbors.edges) == neighbors.total > 0
        assert all({edge.from_, edge.to} - ids == {node.id} for edge in neighbors.edges)


def test_neighbors_paginates_with_ties_first(case):
    company = case.suggest("Quillon")[0].id
    pages = [case.neighbours(company, limit=2, offset=offset).edges for offset in (0, 2)]
    assert pages[0] + pages[1] == case.neighbours(company).edges
    assert [edge.label for edge in pages[0] + pages[1]] == ["fees (2021)", "company", "holding"]


def test_record_returns_tree_null_labels_and_mentions(case):
    paper = case.record(case.search("Tidewell")[0].node)
    assert (paper.identifier, paper.location) == ("9100002", "/papers/paper[2]")
    assert [(part.depth, part.name) for part in paper.parts[:5]] == [
        (0, "paper"),
        (1, "pmid"),
        (1, "title"),
        (1, "author"),
        (2, "name"),
    ]
    name = paper.parts[4]
    assert [name.value[m.start : m.end] for m in name.mentions] == ["Yusuf Karamanli"]
    (ceo,) = (part for part in case.record(case.search("Ardmoor")[0].record).parts if part.name == "ceo")
    assert (ceo.value, ceo.status, bool(ceo.reason)) == ("Unknown", "null", True)


@pytest.mark.parametrize("id_", ["", "abc", "7", "9" * 19, "9" * 40])
def test_record_rejects_unknown_id(case, id_):
    with pytest.raises(UsageError):
        case.record(id_)


def test_neighbors_omit_avoided_entities_and_records(case):
    company = case.suggest("Quillon")[0].id
    neighbors = case.neighbours(company, avoid=["Yusuf Karamanli", case.search("Dobrovolny")[0].record])
    assert ([edge.label for edge in neighbors.edges], neighbors.total) == (["company"], 1)


def test_show_counts_add_up_and_timeline_has_dated_ties(case):
    (profile,) = case.show("Yusuf Karamanli", limit=1).entities
    assert sum(summary.mention_count for summary in profile.sources) == profile.mentions
    assert profile.sources[0].neighbour_count == 7
    assert [(relation.start, relation.role) for relation in profile.timeline] == [("2021", "fees")]


def test_entities_rank_by_relations_or_sources(case):
    by_relations = case.entities(order="relations")
    assert [entity.relations for entity in by_relations] == sorted(
        (e.relations for e in by_relations), reverse=True
    )
    assert {entity.name: entity.relations for entity in by_relations}["Yusuf Karamanli"] == 1
    by_sources = case.entities(order="sources", limit=3)
    assert {(entity.name, entity.sources) for entity in by_sources} == {
        ("Quillon Freight", 2),
        ("Norvex Labs", 2),
        ("Ilse Brandvold", 2),
    }
