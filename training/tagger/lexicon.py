"""Pools of names and of other phrases, from which examples are generated."""

import re
import tomllib
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from training.tagger.examples import Example

_WORD = re.compile(r"[^\W\d_]+")


@cache
def load_templates() -> dict[str, list[str]]:
    """Return the lists in `templates.toml`, whose items are separated by `|` or a line break."""
    tables = tomllib.loads(Path(__file__).with_name("templates.toml").read_text("utf-8"))
    return {
        key: [item.strip().replace("¶", "\n") for item in re.split(r"[|\n]", items) if item.strip()]
        for key, items in tables.items()
    }


@cache
def compile_word_pattern(key: str) -> re.Pattern[str]:
    """Return a case-insensitive pattern for any item of the template list `key`."""
    items = sorted(load_templates()[key], key=len, reverse=True)
    return re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, items))})(?!\w)", re.IGNORECASE)


class Lexicon:
    """Collects phrases by pool name, and counts which words are common nouns rather than names."""

    def __init__(self) -> None:
        self.pools: dict[str, dict[str, None]] = defaultdict(dict)
        self._common_counts: Counter[str] = Counter()
        self._name_counts: Counter[str] = Counter()

    def add(self, pool: str, *phrases: str | None) -> None:
        for phrase in phrases:
            if phrase and 1 < len(phrase) < 120 and _WORD.search(phrase):
                self.pools[pool][" ".join(phrase.split())] = None

    def add_corpus(self, examples: Iterable[Example], collect_names: bool) -> None:
        """Count the words of annotated sentences, and add their names to the pools."""
        for example in examples:
            self.count_lowercase_words(example.text)
            for start, end, entity_type in example.annotations:
                name = example.text[start:end]
                if " " not in name or entity_type == "PER":
                    self._name_counts.update(word.lower() for word in name.split() if word[0].isupper())
                if collect_names and name[0].isupper() and (" " in name or entity_type != "PER"):
                    self.add(f"corpus_{entity_type}", name)

    def count_lowercase_words(self, text: str) -> None:
        self._common_counts.update(filter(str.islower, _WORD.findall(text)))

    def is_common_phrase(self, text: str) -> bool:
        """Whether each word of `text` occurs in lower case, and far more often than as a name."""
        words = _WORD.findall(text.lower())
        return bool(words) and all(
            self._common_counts[word] > 4 * self._name_counts[word] + 1 for word in words
        )
