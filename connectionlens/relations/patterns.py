"""Compiles the trigger words of `data/disclosures.toml` to regular expressions."""

import re
from functools import cache

from connectionlens.text.word_lists import load_word_file

_WORD_FILE = "relations/disclosures"


def _build_alternation(lines: str) -> str:
    return "(?:" + "|".join(lines.strip().splitlines()) + ")"


@cache
def compile_trigger_pattern(name: str, before: str = r"\b", after: str = r"\b") -> re.Pattern[str]:
    """Return the pattern of the trigger `name`, between the regular expressions `before` and `after`."""
    return re.compile(
        before + _build_alternation(load_word_file(_WORD_FILE)["triggers"][name]) + after, re.IGNORECASE
    )


@cache
def compile_relation_pattern() -> re.Pattern[str]:
    """Return a pattern that matches relation trigger words, with one named group per relation type."""
    groups = (
        f"(?P<{name}>{_build_alternation(lines)})"
        for name, lines in load_word_file(_WORD_FILE)["relations"].items()
    )
    return re.compile(rf"\b(?:{'|'.join(groups)})\b", re.IGNORECASE)
