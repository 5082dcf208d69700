"""The word lists and regular expressions in `data/`, one file per language."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Any

from connectionlens.text.normalization import tokenize_field_name
from connectionlens.text.word_lists import load_language_files

#: The languages of the bundled forest's training data.
FOREST_LANGUAGES = ("en", "fr")


def list_languages(list_name: str) -> list[str]:
    """Return the codes of the languages whose file has the top-level key `list_name`."""
    return [code for code, lists in load_language_files("nulls").items() if list_name in lists]


@cache
def get_word_list(name: str, section: str = "", languages: tuple[str, ...] = ()) -> frozenset[str]:
    """Return the entries of the list `name` of `section`, in `languages` (by default, all)."""
    texts = (table.get(name, "") for table in _get_tables(section, languages))
    return frozenset(" ".join(entry.split()) for text in texts for entry in text.split(",")) - {""}


@lru_cache(maxsize=4096)
def matches_field_name(field_name: str, list_name: str) -> bool:
    """Return whether `field_name` contains a word or phrase of the list `list_name` in `[headings]`."""
    normalized_name = f" {' '.join(tokenize_field_name(field_name))} "
    return any(f" {entry} " in normalized_name for entry in get_word_list(list_name, "headings"))


def build_alternation(name: str, languages: tuple[str, ...] = FOREST_LANGUAGES) -> str:
    """Return a regular expression for any entry of the list `name` in `[patterns]`, in `languages`."""
    expansions = [
        _expand_pattern(table, name) for table in _get_tables("patterns", languages) if name in table
    ]
    return f"(?i:{'|'.join(expansions) or '(?!)'})"


@cache
def compile_pattern(name: str, languages: tuple[str, ...] = FOREST_LANGUAGES) -> re.Pattern[str]:
    """Compile the list `name` in `[patterns]` of `languages` to match whole words."""
    return re.compile(rf"\b(?=\w){build_alternation(name, languages)}\b")


def _get_tables(section: str, languages: Iterable[str]) -> list[dict[str, Any]]:
    files = load_language_files("nulls")
    return [files[code].get(section, {}) if section else files[code] for code in languages or files]


def _expand_pattern(patterns: dict[str, list[str]], name: str) -> str:
    source = "|".join(patterns[name]).replace(" ", r"\s+").replace("'", "['’]")
    return re.sub(r"\{([a-z]+)\}", lambda reference: f"(?:{_expand_pattern(patterns, reference[1])})", source)
