"""The line between text that training may see and text that is kept for evaluation."""

import json
import re
import zlib
from collections.abc import Iterator
from pathlib import Path

from lxml import etree

from connectionlens.text.sentences import split_sentences
from training.tagger.corpora import read_conll
from training.tagger.examples import Example

#: The leading articles of the PubMed update file, which only the speed benchmark reads.
BENCHMARK_ARTICLE_COUNT = 2000
_SPANISH_SENTENCE_COUNT = 1000
_NON_ALPHANUMERIC = re.compile(r"[\W_]+")


def is_in_training_half(key: str) -> bool:
    """Whether the statement, register row or message with this text or identifier may be trained on."""
    return zlib.crc32(key.encode(errors="replace")) % 2 == 0


def get_comparison_key(text: str) -> str:
    """Return `text` without case, spacing or punctuation."""
    return _NON_ALPHANUMERIC.sub("", text).lower()


def read_statements(data_directory: Path) -> list[str]:
    """Return the distinct conflict-of-interest statements."""
    elements = etree.parse(data_directory / "coi" / "statements.xml.gz").iter("CoiStatement")
    return list(dict.fromkeys("".join(map(str, element.itertext())) for element in elements))


def read_spanish_evaluation_set(data_directory: Path) -> list[Example]:
    """Return the last sentences of the Spanish WikiNER corpus, since `ner/dev` has no Spanish."""
    return list(read_conll(data_directory / "ner" / "train" / "wikiner-es.conll.gz"))[
        -_SPANISH_SENTENCE_COUNT:
    ]


def collect_evaluation_keys(data_directory: Path) -> set[str]:
    """Return the comparison key of every sentence that an accuracy figure is computed on."""
    return {
        get_comparison_key(piece)
        for text in _iterate_evaluation_texts(data_directory)
        for piece in (text, *(text[start:end] for start, end in split_sentences(text)))
    }


def _iterate_evaluation_texts(data_directory: Path) -> Iterator[str]:
    ner_directory = data_directory / "ner"
    for file in (ner_directory / "wikigold.conll.txt", *(ner_directory / "dev").iterdir()):
        yield from (example.text for example in read_conll(file))
    yield from (example.text for example in read_spanish_evaluation_set(data_directory))
    for file in (ner_directory / "fenec").glob("*.txt"):
        yield from file.read_text("utf-8").splitlines()
    for line in (data_directory / "coi" / "ties.jsonl").read_text("utf-8").splitlines():
        yield json.loads(line)["statement"]
