"""The result of resolution depends neither on its partitions nor on the order of changes. All notices are invented."""

import random

import pytest

from connectionlens.pipeline import member_store, reclustering, resolution_stage
from connectionlens.storage import source_partitions
from tests.helpers import NOTICE_RULES, generate_notices


@pytest.fixture(autouse=True)
def use_small_source_partitions(monkeypatch):
    monkeypatch.setattr(source_partitions, "PARTITION_NODE_COUNT", 80)
    monkeypatch.setattr(resolution_stage, "_TASK_NODE_COUNT", 100)


def load_notices(graph, seed, **options):
    graph.rules_path.write_text(NOTICE_RULES)
    (path := graph.directory / f"{seed}.xml").write_text(generate_notices(random.Random(seed), 30))
    graph.lens.load(path, rules=graph.rules_path, models={"en": "none"}, **options)
    return path


def dump_state(graph):
    ties = graph.db.fetch_rows("SELECT node_id & 4294967295, person_id, organization_id FROM entity_relation")
    return [*graph.dump_state(), sorted(ties)]


def test_member_partitions_and_workers_do_not_change_result(graph, monkeypatch):
    paths = [load_notices(graph, seed, jobs=1) for seed in (1, 2)]
    graph.lens.review.merge("Ines Tolvane", "Pavel Quarmby")
    graph.lens.review.split("Norvex Labs Ltd", "Norvex Labs GmbH")
    expected = dump_state(graph)
    assert all(expected)
    assert graph.db.fetch_value("SELECT count(*) FROM source_partition") > 8
    graph.lens.remove([str(path) for path in paths])

    monkeypatch.setattr(member_store, "PARTITION_MEMBER_COUNT", 5)
    monkeypatch.setattr(resolution_stage, "BATCH_SIZE", 100)
    monkeypatch.setattr(resolution_stage, "_MIN_NODES_FOR_PROCESSES", 0)
    monkeypatch.setattr(reclustering, "_MIN_MEMBERS_FOR_PROCESSES", 0)
    for seed in (2, 1):
        load_notices(graph, seed, jobs=2)
    assert dump_state(graph) == expected


def test_null_decision_rebuilds_only_its_partitions(graph, monkeypatch):
    path = load_notices(graph, 1, jobs=1)
    original, built_partitions = dump_state(graph), []

    def build_mentions(task, build=resolution_stage.build_mentions):
        built_partitions.extend(task.partitions)
        return build(task)

    monkeypatch.setattr(resolution_stage, "build_mentions", build_mentions)
    graph.lens.review.null("Rare Fund Ltd")
    assert len(built_partitions) == 1
    for value in ("Norvex Labs Ltd", "Ines Tolvane", "Quillon University, Oslo"):
        graph.lens.review.null(value)
    decided = dump_state(graph)
    assert decided != original

    graph.lens.remove(str(path))
    load_notices(graph, 1, jobs=1)
    assert dump_state(graph) == decided
    for _ in range(4):
        graph.lens.review.undo()
    assert dump_state(graph) == original
