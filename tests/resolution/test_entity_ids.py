import json

import pytest

from connectionlens.model.errors import UsageError
from connectionlens.pipeline import resolution_stage, review_queue


def get_entity_id(graph, name):
    return graph.lens.show(name).entities[0].id


def follow_id(graph, entity_id):
    return graph.lens.show(f"id:{entity_id}").entities[0].id


def test_id_leads_to_successor_after_merges_undo_and_split(graph):
    graph.load_table("a.csv", "company", "Norvex", "Altamir", "Tolvane", "Tolvane")
    graph.load_table("b.csv", "company", "Tolvane")
    original_ids = {name: get_entity_id(graph, name) for name in ("Norvex", "Altamir", "Tolvane")}
    graph.lens.review.merge("Norvex", "Tolvane")
    graph.lens.review.merge("Altamir", original_ids["Tolvane"])
    assert {follow_id(graph, entity_id) for entity_id in original_ids.values()} == {
        get_entity_id(graph, "Norvex")
    }
    graph.lens.review.undo()
    graph.lens.review.undo()
    assert [follow_id(graph, entity_id) for entity_id in original_ids.values()] == list(original_ids.values())
    graph.lens.review.split("Tolvane")
    assert graph.lens.show(f"id:{original_ids['Tolvane']}").entities[0].mentions == 2


def test_id_of_homonym_survives_reload_and_ends_with_removal(graph):
    rows = [("Jean Martin", "1961-02-17"), ("Jean Martin", "1988-10-30")]
    graph.load_table("a.csv", "name birth_date", *rows)
    old_ids = [entity.id for entity in graph.lens.show("Jean Martin").entities]
    graph.load_table("a.csv", "name birth_date", ("Ines Varga", ""), *rows)
    new_ids = {entity.id for entity in graph.lens.show("Jean Martin").entities}
    assert {follow_id(graph, entity_id) for entity_id in old_ids} == new_ids != set(old_ids)
    graph.lens.remove("a.csv")
    with pytest.raises(UsageError, match="may have been removed"):
        follow_id(graph, old_ids[0])
    assert not graph.db.fetch_value("SELECT count(*) FROM entity_redirect")


def test_queue_ids_are_strings_in_json(graph):
    graph.load_table("a.csv", "company", "Norvex", "Norvex Group")
    (pair,) = graph.lens.review.queue()
    assert set(json.loads(json.dumps([pair.left, pair.right]))) == {
        get_entity_id(graph, name) for name in ("Norvex", "Norvex Group")
    }


@pytest.fixture
def record_matches(graph):
    graph.load_table("a.csv", "name company", ("Margit Tolvane", "Norvex"), ("Pavel Dorn", "Orvane"))
    graph.load_table("b.csv", "name company", ("Margrit Tolvane", "Altamir"), ("Pawel Dorm", "Orvane"))
    record_ids = graph.db.fetch_column("SELECT DISTINCT record FROM mention ORDER BY record")
    return [
        review_queue.RecordMatch(left, right, 0.9)
        for left, right in zip(record_ids[:2], record_ids[2:], strict=True)
    ]


def test_record_matches_enter_queue_until_decided(graph, record_matches):
    assert review_queue.propose_record_matches(graph.db, record_matches, "matched rows") == 2
    first, second = graph.lens.review.queue()
    graph.lens.review.split(first.left, first.right)
    graph.lens.review.merge(second.left, second.right)
    assert not graph.lens.review.queue()
    graph.lens.review.undo(1)
    assert graph.lens.review.queue() == [first]


def test_record_matches_merge_as_one_decision(graph, record_matches):
    clusters = graph.list_clusters()
    with graph.db.transaction():
        review_queue.merge_record_matches(graph.db, record_matches, "matched rows")
    merged = [cluster for cluster in graph.list_clusters() if cluster not in clusters]
    assert merged == [["Margit Tolvane", "Margrit Tolvane"], ["Pavel Dorn", "Pawel Dorm"]]
    graph.lens.review.undo()
    assert graph.list_clusters() == clusters


def test_batch_size_does_not_change_result(graph, monkeypatch):
    directory = graph.directory / "tables"
    directory.mkdir()
    for index, row in enumerate(
        ["Ines Varga,1961-02-17,Norvex", "Ines Varga,,Norvex SA", "Ines Varga,1988-10-30,Norvex Inc"]
    ):
        (directory / f"{index}.csv").write_text(f"name,birth_date,company\n{row}\nIvo Dorn,,Norvex UK\n")
    states = []
    for batch_size in (1, 100):
        monkeypatch.setattr(resolution_stage, "BATCH_SIZE", batch_size)
        graph.lens.load(directory, rules=graph.rules_path, jobs=1)
        states.append(graph.dump_state())
        graph.lens.remove(str(directory))
    assert states[0] == states[1]
