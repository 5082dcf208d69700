"""Generates fully labelled examples by filling the slots of templates and of annotated sentences."""

import random
import re
import string
from collections.abc import Callable, Iterator, Sequence

from training.tagger.examples import Annotation, Example
from training.tagger.lexicon import Lexicon, load_templates

_SLOT = re.compile(r"\{(?:(PER|ORG|LOC):)?([\w#]+)(\^?)\}")
#: How many examples each top-level template list yields.
_EXAMPLE_COUNTS = {
    "cell": 170_000,
    "statement": 45_000,
    "record": 60_000,
    "sentence": 45_000,
    "science": 15_000,
}
_NAME_SLOTS = {"PER": "{person}", "ORG": "{organization}", "LOC": "{location}"}


class Generator:
    """Expands templates.

    `{key}` is a random item of a template list or of a lexicon pool, `{key^}` is the same in upper case, and
    `{ORG:key}` also annotates it. Items of template lists are templates themselves.
    """

    def __init__(self, lexicon: Lexicon, generator: random.Random) -> None:
        self._random, self._templates = generator, load_templates()
        self._pools = {key: list(phrases) for key, phrases in lexicon.pools.items()}
        self._functions: dict[str, Callable[[], str]] = {
            "letter": lambda: generator.choice(string.ascii_uppercase + "ABCDJLMMPRS"),
            "#": lambda: str(generator.randint(1, 10 ** generator.choice((1, 1, 2, 2, 3, 5)))),
            "day": lambda: str(generator.randint(1, 28)),
            "year": lambda: str(generator.randint(1950, 2025)),
        }

    def generate_examples(self) -> Iterator[Example]:
        for key, count in _EXAMPLE_COUNTS.items():
            for _ in range(count):
                yield Example("generated", *self._expand_template(f"{{{key}}}"), is_complete=True)

    def substitute_names(self, example: Example) -> Example:
        """Replace about half of a sentence's names by others of the same type, as registers write them."""
        text, position = "", 0
        annotations: list[Annotation] = []
        for start, end, entity_type in example.annotations:
            text += example.text[position:start]
            name, name_annotations = example.text[start:end], [(0, end - start, entity_type)]
            if self._random.random() < (0.25 if entity_type == "LOC" else 0.7):
                name, name_annotations = self._expand_template(_NAME_SLOTS[entity_type])
            annotations += _shift_annotations(name_annotations, len(text))
            text, position = text + name, end
        return Example("substituted", text + example.text[position:], annotations, is_complete=False)

    def _expand_template(self, template: str) -> tuple[str, list[Annotation]]:
        text, position = "", 0
        annotations: list[Annotation] = []
        for slot in _SLOT.finditer(template):
            entity_type, key, is_upper = slot.groups()
            text += template[position : slot.start()]
            if key in self._templates:
                value, inner_annotations = self._expand_template(self._random.choice(self._templates[key]))
            else:
                function = self._functions.get(key)
                value, inner_annotations = (
                    function() if function else self._random.choice(self._pools[key]),
                    [],
                )
            if is_upper and len(value.upper()) == len(value):
                value = value.upper()
            annotations += _shift_annotations(
                [(0, len(value), entity_type)] if entity_type else inner_annotations, len(text)
            )
            text, position = text + value, slot.end()
        return text + template[position:], annotations


def extract_common_phrases(examples: Sequence[Example], lexicon: Lexicon, generator: random.Random) -> None:
    """Add capitalized runs of common words to the `common` pool: they look like names in a table cell."""
    for example in generator.sample(examples, min(len(examples), 4000)):
        words = example.text.split()
        start = generator.randrange(len(words))
        phrase = " ".join(words[start : start + generator.choice((1, 1, 1, 2, 3))])
        is_plain = phrase.islower() and phrase.replace(" ", "").isalpha() and len(phrase) > 3
        is_in_name = any(phrase in example.text[left:right] for left, right, _ in example.annotations)
        if is_plain and not is_in_name and lexicon.is_common_phrase(phrase):
            lexicon.add("common", phrase.capitalize())


def wrap_lines(example: Example, generator: random.Random) -> Example:
    """Break lines at a fixed width, as mail and PDF text do, even inside a name."""
    width = generator.randint(25, 80)
    return example._replace(text=re.sub(rf"([^\n]{{{width}}}\S*) ", "\\1\n", example.text))


def _shift_annotations(annotations: list[Annotation], offset: int) -> list[Annotation]:
    return [(start + offset, end + offset, entity_type) for start, end, entity_type in annotations]
