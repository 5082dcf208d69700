"""Times `connect` against networkx and scipy, and the exploring commands against `sources`.

    python -m benchmarks.exploring              a generated graph of 300,000 edges, and the sample
    python -m benchmarks.exploring --db DIR     a graph of your own, such as the real corpora together
    python -m benchmarks.exploring --full       a generated graph of 10 million edges

Each side runs in a process of its own, so that its memory can be read. All get the same edges and costs.
"""

import argparse
import resource
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np

import connectionlens
from benchmarks.measure import print_table, run_lens, time_call
from connectionlens.explore import snapshot
from connectionlens.explore.graph import edge_weights
from connectionlens.explore.graph.builder import build_tables
from connectionlens.explore.graph.steiner import (
    GroupSteinerSearch,
    SearchBuffers,
    SearchLimits,
    TerminalGroup,
)
from connectionlens.explore.tree_selection import TreeSelector
from connectionlens.model.entity import EntityType
from connectionlens.storage import graph_arrays

QUERY_COUNT = 200
SAMPLE_DIRECTORY = Path(__file__).resolve().parents[1] / "datasets" / "sample"
Queries = Sequence[Sequence[int]]


def generate_snapshot(file: Path, edges: int) -> None:
    """Write a synthetic snapshot: articles with five authors each, whose affiliations follow Zipf's law."""
    random, records = np.random.default_rng(1), edges // 29
    people, organizations = 2 * records, records // 2
    parents = np.array(
        [
            0,
            0,
            0,
            0,
            0,
            *(parent for author_index in range(5, 20, 3) for parent in (0, author_index, author_index)),
        ]
    )
    fields = np.array([0, 1, 2, 3, 4, *[5, 6, 7] * 5])
    first_indices = (1 << 32) + 1 + 20 * np.arange(records)[:, None]
    targets = np.stack(
        (
            (people * random.random((records, 5)) ** 2).astype(int),
            people - 1 + (organizations ** random.random((records, 5))).astype(int),
        ),
        axis=2,
    ).ravel()
    empty_columns = {
        "confidence": np.zeros(0),
        "is_ambiguous": np.zeros(0, bool),
        "is_stated": np.zeros(0, bool),
    }
    id_columns = "origin", "target", "node", "entity", "lower", "higher", "subject", "object", "type"
    empty_columns |= dict.fromkeys(id_columns, np.zeros(0, int))
    ids = np.arange(people + organizations)
    graph = graph_arrays.GraphArrays(
        {
            "id": (first_indices + np.arange(20)).ravel(),
            "parent": (first_indices + parents).ravel(),
            "record": first_indices.repeat(20),
            "field": np.tile(fields, records),
        },
        {"id": ids, "type": ids >= people, "joins": ids >= 0, "has_digit": ids < 0, "token_count": ids * 0},
        {
            "node": (first_indices + np.flatnonzero(fields > 5)).ravel(),
            "target": targets,
            "is_whole_value": targets < 0,
            "confidence": random.uniform(0.7, 1, len(targets)),
        },
        *[empty_columns] * 4,
    )
    snapshot.write_tables(file, build_tables(graph))


def time_snapshot_build(db: str, file: Path) -> float:
    with connectionlens.open(db) as graph, graph._db.transaction(snapshot=True):
        return time_call(
            lambda: snapshot.write_tables(file, build_tables(graph_arrays.read_graph_arrays(graph._db)))
        )[0]


def sample_triples(file: Path) -> list[list[int]]:
    """Sample triples of people and organizations from the largest component, so that every query has an answer."""
    graph_snapshot = snapshot.Snapshot("", snapshot.read_tables(file))
    entities = np.arange(graph_snapshot.first_entity, graph_snapshot.first_value)
    entities = entities[
        graph_snapshot.has_entity_type(entities, EntityType.PERSON)
        | graph_snapshot.has_entity_type(entities, EntityType.ORGANIZATION)
    ]
    entities = entities[graph_snapshot.graph.components[entities] == 0]
    random = np.random.default_rng(2)
    return [random.choice(entities, 3, replace=False).tolist() for _ in range(QUERY_COUNT)]


def time_queries(queries: Queries, function: Callable[..., Any]) -> tuple[list[float], list[Any]]:
    """Return the CPU time in milliseconds and the result of each query."""
    times, results = [], []
    for query in queries:
        start = time.process_time()
        results.append(function(*query))
        times.append(1000 * (time.process_time() - start))
    return times, results


def get_peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def measure_connectionlens(file: Path, triples: Queries) -> dict[str, Any]:
    graph_snapshot, pairs = (
        snapshot.Snapshot("", snapshot.read_tables(file)),
        [triple[:2] for triple in triples],
    )

    graph, limits = graph_snapshot.graph, SearchLimits(edge_weights.MAX_COST_GAP)
    pair_buffers = SearchBuffers(graph.vertex_count << 2)

    def build_groups(vertices: Sequence[int]) -> list[TerminalGroup]:
        return [TerminalGroup(np.array([vertex]), np.array([0])) for vertex in vertices]

    def find_best_cost(*vertices: int) -> int:
        """Search all edges, as the baselines do. Buffers are reused for two terminals, as in `connect`."""
        buffers = pair_buffers if len(vertices) == 2 else SearchBuffers(graph.vertex_count << len(vertices))
        search = GroupSteinerSearch(graph, build_groups(vertices), limits, buffers)
        cost = next(iter(search)).cost
        if buffers is pair_buffers:
            search.reset_buffers()
        return cost

    def select_top_ten(*vertices: int) -> None:
        TreeSelector(graph_snapshot, build_groups(vertices), 10).select_trees(limits, include_weak=False)

    results = {"two": time_queries(pairs, find_best_cost), "three": time_queries(triples, find_best_cost)}
    return results | {
        "memory": get_peak_megabytes(),
        "ten": time_queries(pairs, select_top_ten),
        "ten of three": time_queries(triples[:20], select_top_ten),
    }


def read_component_edges(file: Path) -> tuple[Any, Any, Any]:
    """Return each edge of the largest component once, including those of pendant subtrees."""
    csr_graph = snapshot.read_tables(file).graph
    arcs = csr_graph.list_arcs(np.arange(csr_graph.csr_count))
    tails, heads = csr_graph.vertices[arcs.left], csr_graph.vertices[arcs.right]
    pairs = np.minimum(tails, heads).astype(np.int64) << 32 | np.maximum(tails, heads)
    first_indices = np.unique(pairs, return_index=True)[1]
    selected = first_indices[csr_graph.components[tails[first_indices]] == 0]
    return tails[selected], heads[selected], arcs.costs[selected]


def measure_networkx(file: Path, triples: Queries, baseline_query_count: int) -> dict[str, Any]:
    import gc

    import networkx as nx

    # The garbage collector would spend most of networkx's time traversing its dictionaries.
    gc.disable()
    graph, edges = nx.Graph(), read_component_edges(file)
    for start in range(0, len(edges[0]), 100_000):
        graph.add_weighted_edges_from(
            zip(*(part[start : start + 100_000].tolist() for part in edges), strict=True)
        )
    two = time_queries(
        [triple[:2] for triple in triples],
        lambda left, right: nx.bidirectional_dijkstra(graph, left, right)[0],
    )
    three = time_queries(
        triples[:baseline_query_count],
        lambda *ends: nx.approximation.steiner_tree(graph, ends).size("weight"),
    )
    return {"two": two, "three": three, "memory": get_peak_megabytes(), "edges": len(edges[0])}


def measure_scipy(file: Path, triples: Queries) -> list[float]:
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import dijkstra

    left, right, weights = read_component_edges(file)
    matrix = csr_array((np.r_[weights, weights].astype(float), (np.r_[left, right], np.r_[right, left])))
    return time_queries(triples, lambda start, end, _: dijkstra(matrix, indices=start)[end])[0]


def run_in_subprocess(function: Callable[..., Any], *arguments: object) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def build_report_row(
    label: str, times: Sequence[float], baseline_times: Sequence[float] = ()
) -> list[object]:
    figures = np.percentile(times, [50, 95])
    ratios = (
        [f"{ratio:.1f}x" for ratio in np.percentile(baseline_times, [50, 95]) / figures]
        if baseline_times
        else ["", ""]
    )
    return [label, len(times), *figures.tolist(), *ratios]


def compare_searches(title: str, file: Path, baseline_query_count: int, db: str | None = None) -> None:
    triples = run_in_subprocess(sample_triples, file)
    own_results, baseline_results = (
        run_in_subprocess(measure_connectionlens, file, triples),
        run_in_subprocess(measure_networkx, file, triples, baseline_query_count),
    )
    assert own_results["two"][1] == baseline_results["two"][1], "the two-name costs differ"
    assert all(map(np.less_equal, own_results["three"][1], baseline_results["three"][1])), (
        "networkx found a lower-cost tree"
    )
    rows = [
        build_report_row("networkx bidirectional_dijkstra", baseline_results["two"][0]),
        build_report_row(
            "scipy dijkstra, one source",
            run_in_subprocess(measure_scipy, file, triples[:baseline_query_count]),
        ),
        build_report_row("best of two", own_results["two"][0], baseline_results["two"][0]),
        build_report_row("top ten of two", own_results["ten"][0]),
        build_report_row("networkx steiner_tree", baseline_results["three"][0]),
        build_report_row("best of three", own_results["three"][0], baseline_results["three"][0]),
        build_report_row("top ten of three", own_results["ten of three"][0]),
    ]
    if db:
        two, three = measure_api(db, file, triples)
        rows += (
            build_report_row("`connect`, two names, k=1", two, baseline_results["two"][0]),
            build_report_row("`connect`, three", three, baseline_results["three"][0]),
        )
    header = ["Search", "Queries", "Median ms", "95th ms", "Gain at the median", "at the 95th"]
    print_table(f"{title}: {baseline_results['edges']:,} edges in the largest component", header, rows)
    print(
        f"\nPeak memory: {own_results['memory']:.0f} MB, against {baseline_results['memory']:.0f} MB for networkx."
    )


def measure_api(db: str, file: Path, triples: Queries) -> list[list[float]]:
    """Return the wall-clock milliseconds of `connect` for two and three names, PostgreSQL's time included."""
    ids = snapshot.read_tables(file).vertices.ids
    with connectionlens.open(db) as graph:
        names = {entity.id: entity.name for entity in graph.entities()}
        name_triples = [[names[str(ids[vertex])] for vertex in triple] for triple in triples]
        graph.connect(*name_triples[0], k=1)
        return [
            [
                1000 * time_call(lambda names=names[:term_count]: graph.connect(*names, k=1))[0]
                for names in name_triples
            ]
            for term_count in (2, 3)
        ]


def measure_commands(db: str, directory: Path) -> None:
    """Report the median of three runs of each command, server startup and shutdown included."""
    with connectionlens.open(db) as graph:
        people = [entity.name for entity in graph.entities(type="person")]
        company = graph.entities(type="organization")[0].name
        graph.connect(people[0], company)
    random = np.random.default_rng(3)
    names = [name[:3] + name[4:] if random.random() < 0.5 else name for name in random.choice(people, 1000)]
    for count in 1, 1000:
        (directory / f"{count}.txt").write_text("\n".join(names[:count]), "utf-8")
    runs = [["sources"], ["search", company], ["show", company], ["connect", people[0], company]]
    runs += ["connect", *people[:2]], ["screen", directory / "1.txt"], ["screen", directory / "1000.txt"]
    labels = [
        "sources",
        "search",
        "show",
        "connect, a hub",
        "connect, two people",
        "screen, 1",
        "screen, 1,000",
    ]
    seconds = [float(np.median([run_lens(*run, "--db", db).seconds for _ in range(3)])) for run in runs]
    ratios = [
        *(f"{duration / seconds[0]:.1f}x sources" for duration in seconds[:-1]),
        f"{seconds[-1] / seconds[-2]:.1f}x one",
    ]
    print_table("Whole commands", ["Command", "Seconds", "Ratio"], zip(labels, seconds, ratios, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--db", help="a graph directory")
    parser.add_argument("--full", action="store_true")
    parser.add_argument("--trees", type=int, default=2, help="how many queries the slowest peers get")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temp_directory:
        directory, file = Path(temp_directory), Path(temp_directory, "snapshot")
        if options.db:
            seconds = run_in_subprocess(time_snapshot_build, options.db, file)
            print(f"The snapshot takes {seconds:.1f} s to build, and {file.stat().st_size / 2**20:.0f} MB.")
            compare_searches(options.db, file, options.trees, options.db)
        else:
            run_in_subprocess(generate_snapshot, file, 10_000_000 if options.full else 300_000)
            compare_searches("Generated", file, options.trees)
            run_lens("load", SAMPLE_DIRECTORY, "--db", directory / "sample")
        measure_commands(options.db or str(directory / "sample"), directory)


if __name__ == "__main__":
    main()
