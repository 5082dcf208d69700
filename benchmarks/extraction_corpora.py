"""The annotated corpora on which NER is scored, and scoring through `load`."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from lxml import etree

import connectionlens
from connectionlens.model.errors import ModelUnavailableError
from training.tagger.corpora import read_conll
from training.tagger.examples import Example
from training.tagger.splits import read_spanish_evaluation_set

#: (start, end, entity type)
Span = tuple[int, int, str]

_ENTITY_TYPES = {"per": "person", "org": "organization", "loc": "location"}


class AnnotatedText(NamedTuple):
    text: str
    spans: set[Span]


def write_xml_records(texts: Sequence[str], tag: str, file: Path) -> Path:
    """Write one record per text, with the text in a `tag` element."""
    root = etree.Element("records")
    for text in texts:
        etree.SubElement(etree.SubElement(root, "record"), tag).text = text
    etree.ElementTree(root).write(file, encoding="utf-8")
    return file


def read_wikigold(data_directory: Path) -> list[AnnotatedText]:
    return read_conll_corpus(data_directory / "ner" / "wikigold.conll.txt")


def read_conll_corpus(file: Path) -> list[AnnotatedText]:
    return list(map(_convert_example, read_conll(file)))


def read_spanish_corpus(data_directory: Path) -> list[AnnotatedText]:
    return list(map(_convert_example, read_spanish_evaluation_set(data_directory)))


def convert_to_upper_case(corpus: list[AnnotatedText]) -> list[AnnotatedText]:
    """Upper-case each text, dropping those whose offsets would change."""
    return [AnnotatedText(text.upper(), spans) for text, spans in corpus if len(text.upper()) == len(text)]


def read_fenec(data_directory: Path) -> list[AnnotatedText]:
    """Return each document with its outermost people, organizations and locations."""
    documents = []
    for file in sorted((data_directory / "ner" / "fenec").glob("*.txt")):
        lines = file.with_suffix(".ann").read_text("utf-8").splitlines()
        annotations = [line.split("\t")[1].split() for line in lines if line.startswith("T")]
        spans = {
            (int(start), int(end), _ENTITY_TYPES[category[:3]])
            for category, start, *_, end in annotations
            if category.split(".")[0] in ("pers", "org", "loc")
        }
        outermost = {
            span
            for span in spans
            if not any(
                other[0] <= span[0] and span[1] <= other[1] and span[:2] != other[:2] for other in spans
            )
        }
        documents.append(AnnotatedText(file.read_bytes().decode(), outermost))
    return documents


def predict_through_load(
    corpus: list[AnnotatedText], address: str | None = None, **load_options: object
) -> list[set[Span]]:
    """Load the texts as one XML file, into a new graph or the one at `address`, and return each text's names."""
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory,
        connectionlens.open(address or Path(directory, "graph")) as lens,
    ):
        file = write_xml_records([text for text, _ in corpus], "text", Path(directory, "texts.xml"))
        if pending := lens.load(file, **load_options).pending:
            raise ModelUnavailableError(" ".join(pending.values()))
        mentions = lens.mentions()
    predictions: list[set[Span]] = [set() for _ in corpus]
    for mention in mentions:
        if mention.type in _ENTITY_TYPES.values():
            record_number = int(mention.location.partition("[")[2].partition("]")[0])
            predictions[record_number - 1].add((mention.start, mention.end, str(mention.type)))
    return predictions


def compute_f1(corpus: list[AnnotatedText], predictions: list[set[Span]]) -> float:
    """Return the micro-averaged F1 over exact spans and types."""
    correct_count = sum(
        len(spans & predicted) for (_, spans), predicted in zip(corpus, predictions, strict=True)
    )
    return 2 * correct_count / (sum(len(spans) for _, spans in corpus) + sum(map(len, predictions)))


def _convert_example(example: Example) -> AnnotatedText:
    spans = {(start, end, _ENTITY_TYPES[label.lower()]) for start, end, label in example.annotations}
    return AnnotatedText(example.text, spans)
