"""Print a seeded random sample of the people and organizations of a graph, for labeling.

python -m benchmarks.entity_sample GRAPH SEED
"""

import random
import sys

import connectionlens

SAMPLE_SIZE = 200


def main(graph: str, seed: str) -> None:
    with connectionlens.open(graph) as lens:
        for entity_type in ("person", "organization"):
            entities = sorted(lens.entities(type=entity_type), key=lambda entity: entity.id)
            for entity in random.Random(int(seed)).sample(entities, min(SAMPLE_SIZE, len(entities))):
                print(entity_type, entity.name, sep="\t")


if __name__ == "__main__":
    main(*sys.argv[1:])
