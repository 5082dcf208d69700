"""Training examples, the sources they come from, and their file format."""

import gzip
import json
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

#: (start, end, type) in characters. The type is `PER`, `ORG`, `LOC`, or `O` for text known to hold no name.
Annotation = tuple[int, int, str]


class Source(NamedTuple):
    """How the examples of one kind are used."""

    #: The annotation scheme, an input of the teacher. Scheme 0 is the one that the student learns.
    scheme: int
    #: The weight of a known label in the student's target. The teachers' prediction has the rest.
    label_weight: float
    #: The weight of the CoNLL-2003 English model among the teachers.
    english_weight: float
    #: The expected number of times that an example occurs in an epoch of the teacher and of the student.
    teacher_repeats: float
    student_repeats: float
    #: The same for a student trained without the multilingual teacher, which cannot reconcile annotation schemes.
    supervised_repeats: float
    #: The weight of the English model in that student's target. The known label has the rest.
    supervised_english_weight: float = 0.0


SOURCES = {
    "manual": Source(0, 0.5, 0.0, 2.0, 2.0, 0.35),
    "manual-en": Source(0, 0.5, 0.3, 2.0, 2.0, 1.0),
    "wikiner": Source(1, 0.35, 0.0, 0.4, 1.0, 0.09),
    "wikiner-en": Source(1, 0.35, 0.4, 0.7, 1.5, 1.0, 0.55),
    "wikiner-fr": Source(1, 0.35, 0.0, 0.7, 1.5, 0.6),
    "fewnerd": Source(2, 0.15, 0.4, 0.7, 1.5, 1.0, 0.85),
    "ancora": Source(3, 0.1, 0.0, 0.5, 1.5, 0.05),
    "twitter": Source(4, 0.2, 0.2, 0.5, 1.0, 0.0),
    "europeana": Source(5, 0.1, 0.0, 1.0, 2.0, 0.2),
    "turkish": Source(6, 0.7, 0.0, 1.0, 1.5, 0.1),
    "substituted": Source(0, 0.7, 0.0, 0.2, 1.0, 0.1),
    "generated": Source(0, 0.9, 0.0, 0.5, 1.0, 0.17),
    "statements": Source(0, 0.9, 0.15, 1.0, 3.0, 1.0),
    "prose-en": Source(0, 0.6, 0.25, 0.3, 1.0, 0.12),
    "fields": Source(0, 0.7, 0.0, 0.4, 1.0, 0.3),
}


class Example(NamedTuple):
    """A segment of text with complete or partial annotations."""

    source: str
    text: str
    annotations: list[Annotation]
    #: Whether text outside `annotations` is known to hold no name. Otherwise the teachers label it.
    is_complete: bool


def write_examples(examples: Iterable[Example], file: Path) -> None:
    with gzip.open(file, "wt", encoding="utf-8", compresslevel=6) as output:
        output.writelines(json.dumps(example, ensure_ascii=False) + "\n" for example in examples)


def read_examples(file: Path) -> list[Example]:
    with gzip.open(file, "rt", encoding="utf-8") as lines:
        return [Example(*json.loads(line)) for line in lines]
