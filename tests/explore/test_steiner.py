from itertools import combinations, islice
from unittest.mock import patch

import networkx as nx
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from connectionlens.explore.graph import steiner
from connectionlens.explore.graph.csr import EdgeList
from connectionlens.explore.graph.csr_builder import build_csr_graph
from connectionlens.explore.graph.steiner import (
    GroupSteinerSearch,
    SearchBuffers,
    SearchLimits,
    TerminalGroup,
)


@st.composite
def generate_problem(draw):
    vertex_count = draw(st.integers(2, 9))
    vertex = st.integers(0, vertex_count - 1)
    cost = st.sampled_from([1, 2, 3, 10, 40, 70, 200])
    pairs = st.sampled_from(list(combinations(range(vertex_count), 2)))
    edges = draw(
        st.dictionaries(pairs, st.tuples(cost, st.booleans()), min_size=vertex_count - 1, max_size=14)
    )
    group = st.dictionaries(vertex, st.sampled_from([0, 0, 5, 90]), min_size=1, max_size=2)
    groups = draw(st.lists(group, min_size=2, max_size=5))
    at_most_one_vertex = st.sets(vertex, max_size=1)
    return (
        vertex_count,
        edges,
        groups,
        draw(at_most_one_vertex),
        draw(at_most_one_vertex),
        draw(st.sampled_from([False, False, True])),
    )


def build_graph(vertex_count, edges, leaf_only=(), is_weak=False):
    columns = np.array([(*pair, *edge) for pair, edge in edges.items()]).reshape(-1, 4).T
    return build_csr_graph(
        EdgeList.from_columns(*columns[:3], columns[3] > 0, is_weak),
        np.isin(np.arange(vertex_count), list(leaf_only)),
    )


def build_search(csr_graph, groups, buffers=None, **limits):
    terminal_groups = [
        TerminalGroup(np.array(list(group)), np.array(list(group.values()))) for group in groups
    ]
    return GroupSteinerSearch(
        csr_graph,
        terminal_groups,
        SearchLimits(10_000, **limits),
        buffers or SearchBuffers(csr_graph.csr_count << len(groups)),
    )


def compute_optimum_by_enumeration(vertex_count, edges, groups, leaf_only, excluded, stated_only):
    """Try every vertex subset: a minimum spanning tree of its inner vertices, plus each leaf-only vertex's edge."""
    graph = nx.Graph()
    graph.add_nodes_from(range(vertex_count))
    graph.add_weighted_edges_from(
        (*pair, cost) for pair, (cost, stated) in edges.items() if stated or not stated_only
    )
    allowed, costs = set(range(vertex_count)) - excluded, []
    for subset in (
        set(members) for count in range(1, vertex_count + 1) for members in combinations(allowed, count)
    ):
        if not all(subset & group.keys() for group in groups):
            continue
        cost = sum(min(group[vertex_index] for vertex_index in subset & group.keys()) for group in groups)
        if len(subset) > 1:
            inner = graph.subgraph(subset - leaf_only)
            leaf_costs = [
                [graph[end][vertex_index]["weight"] for vertex_index in graph[end] if vertex_index in inner]
                for end in subset & leaf_only
            ]
            if not all(leaf_costs) or not nx.is_connected(inner):
                continue
            cost += nx.minimum_spanning_tree(inner).size("weight") + sum(map(min, leaf_costs))
        costs.append(cost)
    return min(costs, default=None)


@settings(max_examples=300)
@given(generate_problem(), st.sampled_from([1, steiner._MIN_BOUNDED_STATES]))
def test_first_tree_is_optimal(problem, min_bounded_states):
    vertex_count, edges, groups, leaf_only, excluded, stated_only = problem
    mask = np.isin(np.arange(vertex_count), list(excluded))
    csr_graph = build_graph(vertex_count, edges, leaf_only)
    with patch.object(steiner, "_MIN_BOUNDED_STATES", min_bounded_states):
        trees = list(build_search(csr_graph, groups, excluded=mask, stated_only=stated_only))

    assert (trees[0].cost if trees else None) == compute_optimum_by_enumeration(*problem)
    for tree in trees:
        graph = nx.Graph(tree.edges)
        graph.add_nodes_from(tree.matches)
        assert nx.is_tree(graph)
        assert {vertex_index for vertex_index in graph if graph.degree(vertex_index) < 2} <= set(tree.matches)
        assert not excluded & set(graph)
        edge_cost = sum(edges[tuple(sorted(edge))][0] for edge in tree.edges)
        assert trees[0].cost <= edge_cost + sum(map(dict.__getitem__, groups, tree.matches)) <= tree.cost


def test_two_terminal_cost_equals_dijkstra_on_scale_free_graph():
    graph = nx.barabasi_albert_graph(2000, 1, seed=1)
    graph.add_edges_from(nx.gnm_random_graph(2000, 300, seed=2).edges)
    for left, right in graph.edges:
        graph[left][right]["weight"] = int(10 * np.log2(graph.degree(left) + graph.degree(right)))
    csr_graph = build_graph(
        2000, {(left, right): (cost, True) for left, right, cost in graph.edges(data="weight")}
    )
    buffers = SearchBuffers(csr_graph.csr_count << 2)
    for left, right in np.random.default_rng(3).integers(2000, size=(60, 2)).tolist():
        search = build_search(csr_graph, [{left: 0}, {right: 0}], buffers)
        assert next(iter(search)).cost == nx.dijkstra_path_length(graph, left, right)
        search.reset_buffers()
    assert not buffers.labels.any()


def test_lower_bounds_keep_optimum_and_label_fewer_states(monkeypatch):
    generator = np.random.default_rng(1)
    pairs = nx.gnm_random_graph(3000, 5000, seed=2).edges
    csr_graph = build_graph(3000, {pair: (generator.integers(20, 60), True) for pair in pairs})
    queries = [[{vertex: 0} for vertex in generator.integers(3000, size=size)] for size in (3, 4) * 8]

    def run_queries(min_bounded_states):
        monkeypatch.setattr(steiner, "_MIN_BOUNDED_STATES", min_bounded_states)
        costs, state_count = [], 0
        for groups in queries:
            buffers = SearchBuffers(csr_graph.csr_count << len(groups))
            costs += [tree.cost for tree in islice(build_search(csr_graph, groups, buffers), 1)]
            state_count += np.count_nonzero(buffers.labels)
        return costs, state_count

    (bounded_costs, bounded_count), (costs, state_count) = run_queries(1), run_queries(1 << 30)
    assert bounded_costs == costs != []
    assert bounded_count < 0.7 * state_count


def test_exhausted_group_stops_search_whose_frontiers_are_small():
    spoke_count = 2 * steiner._MIN_BOUNDED_STATES
    spokes = range(3, 3 + spoke_count)
    edges = {(0, 1): (1, True), (1, 2): (1, True)}
    for spoke in spokes:
        edges |= {(2, spoke): (5 * spoke, True), (spoke, spoke + spoke_count): (1, True)}
        edges[spoke + spoke_count, 3 + 2 * spoke_count] = 1, True
    csr_graph = build_graph(4 + 2 * spoke_count, edges)
    buffers, excluded = SearchBuffers(csr_graph.csr_count << 2), np.arange(csr_graph.vertex_count) == 1
    assert not list(build_search(csr_graph, [{0: 0}, {2: 0}], buffers, excluded=excluded))
    assert np.count_nonzero(buffers.labels) == spoke_count + 2


def test_search_traverses_long_chain():
    csr_graph = build_graph(
        1001, {(vertex_index, vertex_index + 1): (200, True) for vertex_index in range(1000)}
    )
    assert next(iter(build_search(csr_graph, [{0: 0}, {1000: 0}]))).cost == 200_000


def test_expired_deadline_sets_timed_out():
    search = build_search(
        build_graph(50, {(vertex_index, vertex_index + 1): (100, True) for vertex_index in range(49)}),
        [{0: 0}, {49: 0}],
        deadline=0,
    )
    assert not list(search)
    assert search.timed_out


@given(generate_problem(), st.data())
def test_weak_edges_are_used_only_at_terminals(problem, data):
    vertex_count, edges, groups, *_ = problem
    is_weak = data.draw(st.lists(st.booleans(), min_size=len(edges), max_size=len(edges)))
    terminals = set().union(*groups)
    usable = {
        pair: edge
        for (pair, edge), weak in zip(edges.items(), is_weak, strict=True)
        if not weak or terminals & {*pair}
    }
    search = build_search(build_graph(vertex_count, edges, is_weak=is_weak), groups, allow_weak=False)
    expected = compute_optimum_by_enumeration(vertex_count, usable, groups, set(), set(), False)
    assert next((tree.cost for tree in search), None) == expected
