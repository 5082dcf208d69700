"""Generates questions from the raw files of each dataset, and scores the top answer of `connect`.

python -m benchmarks.structure.questions [--no-presets] [--seed N] [DATASET...]
"""

import argparse
import random
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from enum import StrEnum
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

from anyascii import anyascii

import connectionlens
from benchmarks.measure import DATA, print_table
from benchmarks.structure.datasets import READERS, Dataset

_QUESTION_COUNT = 45
_ATTEMPT_COUNT = 2000
_MIN_HUB_GRAPH_SIZE = 500
_LANGUAGES = ("en", "fr", "de", "es")
_STATED_STEP_KINDS = {"relation", "tie", "link", "fields"}
_NON_ENTITY_KINDS = {"record", "shared value", "text"}


class QuestionKind(StrEnum):
    DIRECT = "direct"
    CHAIN = "chain"
    #: A direct relation, with one party given by an alias.
    ALIAS = "alias"
    #: Two entities with no route between them in the files.
    UNRELATED = "unrelated"


class Question(NamedTuple):
    kind: QuestionKind
    terms: tuple[str, str]
    #: The normalized names of the two entities.
    ends: tuple[str, str]


class Score(NamedTuple):
    has_route: bool
    has_roles: bool
    answer: str


def normalize(text: str) -> str:
    return "".join(filter(str.isalnum, anyascii(text).lower()))


class TrueGraph:
    """The relations of a dataset, between normalized names."""

    def __init__(self, dataset: Dataset) -> None:
        self.roles: defaultdict[str, defaultdict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        self.names = {normalize(name): name for name in sorted(dataset.names)}
        self.relations_by_role: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
        for left, right, role in dataset.relations:
            ends = normalize(left), normalize(right)
            self.names |= dict(zip(ends, (left, right), strict=True))
            if ends[0] != ends[1]:
                self.roles[ends[0]][ends[1]].add(normalize(role))
                self.roles[ends[1]][ends[0]].add(normalize(role))
                self.relations_by_role[role].append(ends)
        self.categories = set(map(normalize, dataset.categories))
        # An entity that is related to most others, such as one of the two clerks of a shop, connects nothing.
        self.categories |= {
            name
            for name, neighbors in self.roles.items()
            if 2 * len(neighbors) > len(self.roles) > _MIN_HUB_GRAPH_SIZE
        }
        self.aliases = [(normalize(name), alias) for name, alias in dataset.aliases]
        self._alias_counts = Counter(normalize(alias) for _, alias in set(self.aliases))

    def generate_questions(self, seed: int) -> list[Question]:
        """Return about as many questions of each kind as the dataset allows."""
        generator = random.Random(seed)
        pools = [
            list(dict.fromkeys(filter(None, (draw(generator) for _ in range(_ATTEMPT_COUNT)))))
            for draw in (self._draw_direct, self._draw_chain, self._draw_alias)
        ]
        interleaved = (pool[index] for index in range(_ATTEMPT_COUNT) for pool in pools if index < len(pool))
        questions = list(islice(interleaved, _QUESTION_COUNT))
        return questions + list(
            islice(self._iter_unrelated(generator), max(10, _QUESTION_COUNT - len(questions)))
        )

    def _build_question(self, kind: QuestionKind, left: str, right: str) -> Question:
        return Question(kind, (self.names[left], self.names[right]), (left, right))

    def _draw_relation(self, generator: random.Random) -> tuple[str, str]:
        # The square root keeps the most frequent role from crowding out the others.
        groups = list(self.relations_by_role.values())
        return generator.choice(generator.choices(groups, [len(group) ** 0.5 for group in groups])[0])

    def _draw_direct(self, generator: random.Random) -> Question:
        return self._build_question(QuestionKind.DIRECT, *self._draw_relation(generator))

    def _draw_chain(self, generator: random.Random) -> Question | None:
        left, middle = generator.sample(self._draw_relation(generator), 2)
        right = generator.choice(list(self.roles[middle]))
        is_chain = middle not in self.categories and right != left and right not in self.roles[left]
        return self._build_question(QuestionKind.CHAIN, *sorted((left, right))) if is_chain else None

    def _draw_alias(self, generator: random.Random) -> Question | None:
        if not self.aliases:
            return None
        name, alias = generator.choice(self.aliases)
        is_distinct = self._alias_counts[normalize(alias)] == 1 and normalize(alias) not in self.names
        if not is_distinct or name not in self.roles:
            return None
        neighbor = generator.choice(list(self.roles[name]))
        return Question(QuestionKind.ALIAS, (alias, self.names[neighbor]), (name, neighbor))

    def _iter_unrelated(self, generator: random.Random) -> Iterator[Question]:
        names = list(self.names)
        for _ in range(_ATTEMPT_COUNT // 20):
            left, right = generator.sample(names, 2)
            component, visited = [left], {left}
            for name in component:
                neighbors = self.roles.get(name, {}).keys() - visited
                component += neighbors
                visited |= neighbors
            if right not in visited:
                yield self._build_question(QuestionKind.UNRELATED, left, right)

    def _is_label_of(self, name: str, label: str) -> bool:
        """Return True if `label` is `name`, or adds a title or a prefix to it without being another entity's name."""
        return name == label or (name in label and label not in self.names)

    def score_answer(self, lens: connectionlens.Lens, question: Question) -> Score:
        answers = lens.connect(*question.terms, k=1).answers
        if not answers:
            return Score(*[question.kind is QuestionKind.UNRELATED] * 2, "no answer")
        answer = answers[0]
        description = f"{answer.strength}: " + " | ".join(
            f"{step.kind} {', '.join(edge.label for edge in step.edges)}" for step in answer.steps
        )
        entities = [node for node in answer.nodes if node.kind not in _NON_ENTITY_KINDS]
        description += f" {[node.label for node in entities]}"
        if question.kind is QuestionKind.UNRELATED:
            return Score(*[answer.strength != "strong"] * 2, description)
        left, right = question.ends
        labels = {node.id: normalize(node.label) for node in answer.nodes}
        has_ends = all(
            self._is_label_of(end, labels[match])
            for end, match in zip(question.ends, answer.matches, strict=True)
        )
        middles = [normalize(node.label) for node in entities if node.id not in answer.matches]
        if question.kind is QuestionKind.CHAIN and len(middles) == 1:
            middles = [name for name in self.roles[left] if name in self.roles[right] and name in middles[0]][
                :1
            ] or [""]
        hops = [self.roles[start].get(end) for start, end in pairwise([left, *middles, right])]
        is_stated = all(step.kind in _STATED_STEP_KINDS for step in answer.steps)
        has_route = (
            has_ends and is_stated and all(hops) and len(middles) == (question.kind is QuestionKind.CHAIN)
        )
        text = normalize(
            " ".join([edge.label for edge in answer.edges] + [step.note for step in answer.steps])
        )
        return Score(
            has_route,
            has_route and all(any(role in text for role in roles or ()) for roles in hops),
            description,
        )


def score_dataset(
    lens: connectionlens.Lens, dataset: Dataset, seed: int, presets: bool = True, use_models: bool = True
) -> list[tuple[Question, Score]]:
    lens.load(
        dataset.files,
        presets=presets,
        jobs=1,
        models=None if use_models else dict.fromkeys(_LANGUAGES, "none"),
    )
    graph = TrueGraph(dataset)
    return [(question, graph.score_answer(lens, question)) for question in graph.generate_questions(seed)]


def _summarize_scores(name: str, results: Sequence[tuple[Question, Score]]) -> list[object]:
    counts = Counter(question.kind for question, _ in results)
    scores = [score for question, score in results if question.kind is not QuestionKind.UNRELATED]
    false_count = sum(
        not score.has_route for question, score in results if question.kind is QuestionKind.UNRELATED
    )
    return [
        name,
        " + ".join(str(counts[kind]) for kind in list(QuestionKind)[:3]),
        sum(score.has_route for score in scores) / len(scores),
        sum(score.has_roles for score in scores) / len(scores),
        f"{false_count} of {counts[QuestionKind.UNRELATED]}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="*", help="Parts of dataset names. Default: all.")
    parser.add_argument("--no-presets", action="store_true")
    parser.add_argument("--no-models", action="store_true", help="Run no NER model on free text.")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--graphs", type=Path, help="Keep the graphs in this directory, and reuse them.")
    parser.add_argument("--verbose", action="store_true", help="Print each wrong answer.")
    arguments = parser.parse_args()
    results = {}
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        for name, read_dataset in READERS.items():
            if any(part in name for part in arguments.datasets or [""]):
                graph_name = Path(name).name + "-no-presets" * arguments.no_presets
                with connectionlens.open(Path(arguments.graphs or directory, graph_name)) as lens:
                    results[name] = score_dataset(
                        lens,
                        read_dataset(DATA / name),
                        arguments.seed,
                        not arguments.no_presets,
                        not arguments.no_models,
                    )
                for question, score in results[name] if arguments.verbose else ():
                    if not score.has_roles:
                        print(graph_name, question.kind, question.terms, score)
    results["all"] = [result for dataset_results in results.values() for result in dataset_results]
    print_table(
        f"Top answers of connect, seed {arguments.seed}{', without presets' * arguments.no_presets}",
        [
            "Dataset",
            "Direct + chain + alias",
            "True route",
            "And the roles",
            "Unrelated pairs strongly connected",
        ],
        [_summarize_scores(name, dataset_results) for name, dataset_results in results.items()],
    )


if __name__ == "__main__":
    main()
