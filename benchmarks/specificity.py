"""Measures how often `connect` links strangers.

python -m benchmarks.specificity unrelated [--graphs DIR]   pairs with no route in the OFAC, PSC and BODS files
python -m benchmarks.specificity sample DB [--seed N]       print random top answers, to be read step by step
"""

import argparse
import random
import tempfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import networkx
import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

import connectionlens
from benchmarks.measure import DATA, print_table
from benchmarks.structure.datasets import READERS
from benchmarks.structure.questions import TrueGraph
from connectionlens.explore.results import Answer
from connectionlens.model.entity import EntityType

PAIR_COUNT, SAMPLE_SIZE = 200, 100
#: The second name of a sampled pair is one of this many nearest to the first, by the cost of the best path.
NEAREST_COUNT = 1000
DRAWS_PER_ORIGIN = 8
#: The search for the nearest names widens in these steps, since a wide one visits most of the graph.
COST_LIMITS = (350, 450, 550, 700)
REGISTERS = ("ofac", "psc", "bods")
#: The number of characters printed on each side of a name in a sampled answer.
CONTEXT_LENGTH = 60


def iter_unrelated_pairs(truth: TrueGraph, generator: random.Random) -> Iterator[tuple[str, str]]:
    """Yield random pairs of names that no chain of relations in the raw files connects."""
    graph = networkx.Graph({name: list(neighbors) for name, neighbors in truth.roles.items()})
    graph.add_nodes_from(truth.names)
    components = {
        name: index for index, names in enumerate(networkx.connected_components(graph)) for name in names
    }
    names = sorted(truth.names.keys() - truth.categories)
    while True:
        left, right = generator.sample(names, 2)
        if components[left] != components[right]:
            yield truth.names[left], truth.names[right]


def measure_unrelated_pairs(directory: Path, seed: int) -> None:
    rows = []
    for name, read_dataset in READERS.items():
        if name.rpartition("/")[2] in REGISTERS:
            dataset = read_dataset(DATA / name)
            pairs = islice(iter_unrelated_pairs(TrueGraph(dataset), random.Random(seed)), PAIR_COUNT)
            with connectionlens.open(directory / name.rpartition("/")[2]) as lens:
                lens.load(dataset.files, jobs=1)
                results = [lens.connect(*pair, k=1) for pair in pairs]
            for result in results:
                if result.answers:
                    print(name, [term.text for term in result.terms], result.answers[0].summary)
            resolved_count = sum(all(term.found for term in result.terms) for result in results)
            answer_count = sum(bool(result.answers) for result in results)
            rows.append(
                [name, len(results), resolved_count, answer_count, sum(r.weak_count for r in results)]
            )
    print_table("Unrelated pairs", ["Register", "Pairs", "Both found", "Answered", "Only weakly"], rows)


def iter_nearby_pairs(lens, generator: random.Random) -> Iterator[tuple[int, int, int]]:
    """Yield the id of a random person or organization, that of one of the nearest others, and the latter's rank.

    Nearly all pairs that have an answer are near, so this is a uniform sample of them at a fraction of the searches.
    """
    with lens._open_snapshot() as snapshot:
        graph, ids = snapshot.graph, snapshot.vertices.ids
        vertices = np.arange(snapshot.first_entity, snapshot.first_value)
        vertices = vertices[snapshot.has_entity_type(vertices, EntityType.PERSON, EntityType.ORGANIZATION)]
        vertices = vertices[snapshot.is_linkable(vertices)]
        arcs = graph.list_arcs(np.arange(graph.csr_count))
        arcs = arcs.select_edges(~arcs.is_weak)
        matrix = csr_array((arcs.costs.astype(float), (arcs.left, arcs.right)), shape=(graph.csr_count,) * 2)
        # No edge enters a pendant subtree, so the reverse edges are needed to reach the names in one.
        matrix = matrix.maximum(
            matrix.T.multiply(np.isin(np.arange(graph.csr_count), graph.csr_indices[graph.components >= 0]))
        ).tocsr()
        indices = graph.csr_indices[vertices]
    while True:
        origin = generator.randrange(len(vertices))
        for limit in COST_LIMITS:
            costs = dijkstra(matrix, indices=indices[origin], limit=limit)[indices]
            if (reached_count := np.isfinite(costs).sum()) > NEAREST_COUNT or reached_count == 1:
                break
        nearest = np.argsort(costs, kind="stable")[1 : min(NEAREST_COUNT + 1, reached_count)]
        for rank in generator.sample(range(NEAREST_COUNT), DRAWS_PER_ORIGIN):
            if rank < len(nearest):
                yield ids[vertices[origin]], ids[vertices[nearest[rank]]], rank


def print_sample(db: str, seed: int) -> None:
    """Draw pairs of linkable people and organizations until `SAMPLE_SIZE` of them have an answer."""
    ranks = []
    with connectionlens.open(db) as lens:
        for pair_count, (*ids, rank) in enumerate(iter_nearby_pairs(lens, random.Random(seed)), 1):
            for answer in lens.connect(*(f"id:{entity_id}" for entity_id in ids), k=1).answers:
                ranks.append(rank)
                print(f"{len(ranks)}. {format_answer(answer)}", flush=True)
            if len(ranks) == SAMPLE_SIZE:
                print(f"{SAMPLE_SIZE} of {pair_count:,} pairs have an answer. Their ranks: {sorted(ranks)}")
                break


def format_answer(answer: Answer) -> str:
    lines = [f"{answer.strength}: {answer.summary}"]
    labels = {node.id: node.label for node in answer.nodes}
    for step in answer.steps:
        excerpts = []
        for edge in step.edges:
            start, end = (edge.highlights or [(0, CONTEXT_LENGTH)])[0]
            excerpt = " ".join(edge.quotation[max(0, start - CONTEXT_LENGTH) : end + CONTEXT_LENGTH].split())
            excerpts.append(f"{edge.label}: {excerpt or edge.note}")
        lines.append(
            f"  {step.kind} [{' + '.join(labels[end] for end in step.ends)}] {' || '.join(excerpts)}"
        )
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measurement", choices=["unrelated", "sample"])
    parser.add_argument("db", nargs="?", help="For `sample`: a graph.")
    parser.add_argument("--graphs", type=Path, help="For `unrelated`: keep the graphs in this directory.")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    if arguments.measurement == "sample":
        print_sample(arguments.db, arguments.seed)
    else:
        with tempfile.TemporaryDirectory() as directory:
            measure_unrelated_pairs(arguments.graphs or Path(directory), arguments.seed)


if __name__ == "__main__":
    main()
