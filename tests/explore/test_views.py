import re
from collections import Counter
from pathlib import Path

import networkx as nx
import pytest

from connectionlens.storage import locations, views


@pytest.fixture(scope="module")
def graph(case):
    return case.to_networkx()


def find_node(graph, label, kind):
    return next(
        node for node, data in graph.nodes(data=True) if (data["label"], data["kind"]) == (label, kind)
    )


def test_every_edge_endpoint_is_in_nodes_view(case, graph):
    assert len(graph) == case._db.fetch_value("SELECT count(*) FROM nodes")
    assert all("kind" in data for _, data in graph.nodes(data=True))
    assert {basis for *_, basis in graph.edges(data="basis")} == {"stated", "extracted"}


def test_stats_match_views_after_each_load(lens, load_files):
    for name in "a.csv", "b.csv":
        load_files({name: f"person,company,code\nIda Quarmby,Norvex Labs,KX-40417\nTom Ferrow,{name},KX-7\n"})
        full_graph = lens.to_networkx()
        for stats in lens.stats(), lens.stats():
            assert (stats.nodes, stats.edges) == (len(full_graph), full_graph.number_of_edges())


def test_bulk_locations_match_view(sample, monkeypatch):
    monkeypatch.setattr(locations, "_BATCH_SIZE", 7)
    with sample._db.transaction(snapshot=True):
        located = {row[0]: row[-1] for row in views.stream_located_nodes(sample._db)}
    assert located == dict(sample._db.fetch_rows("SELECT id::text, location FROM nodes"))


def test_specificity_matches_definition(graph):
    edges = list(graph.edges(data=True))
    leaving = Counter((origin, data["label"]) for origin, _, data in edges)
    entering = Counter((target, data["label"]) for _, target, data in edges)
    for origin, target, data in edges:
        assert data["specificity"] == pytest.approx(
            2 / (leaving[origin, data["label"]] + entering[target, data["label"]])
        )


def test_edges_view_includes_ties(graph):
    person, company = (
        find_node(graph, "Yusuf Karamanli", "person"),
        find_node(graph, "Quillon Freight", "organization"),
    )
    assert graph[person][company][0]["label"] == "fees"


def test_connects_column_agrees_with_connect(case, graph):
    traversable = nx.Graph(
        (origin, target) for origin, target, connects in graph.edges(data="connects") if connects
    )
    people = [node for node, kind in graph.nodes(data="kind") if kind == "person"]
    start = find_node(graph, "Ilse Brandvold", "person")
    linked = [nx.has_path(traversable, start, other) for other in people]
    assert linked == [bool(case.connect(start, other, k=1).answers) for other in people]
    assert set(linked) == {True, False}


def test_documented_sql_queries_return_rows(sample):
    page = (Path(__file__).parents[2] / "docs" / "sql.md").read_text("utf-8")
    queries = re.findall(r"```sql\n(.*?)```", page, re.S)
    assert queries
    for query in queries:
        assert sample._db.fetch_rows(query), query
