"""Load the TOML word lists that ship with the package, on first use.

The file `names/persons` is `connectionlens/names/data/persons.toml`. A list is a string of terms separated by
white space, in which `_` separates the tokens of one term.
"""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any

_PACKAGE_DIRECTORY = Path(__file__).parents[1]


@cache
def load_word_file(file: str) -> dict[str, Any]:
    """Return the parsed content of `file`, given as `package/name`."""
    package, _, name = file.rpartition("/")
    return tomllib.loads((_PACKAGE_DIRECTORY / package / "data" / f"{name}.toml").read_text("utf-8"))


@cache
def load_language_files(package: str) -> dict[str, dict[str, Any]]:
    """Return the content of each `package/data/CODE.toml`, by two-letter language code."""
    paths = sorted((_PACKAGE_DIRECTORY / package / "data").glob("??.toml"))
    return {path.stem: load_word_file(f"{package}/{path.stem}") for path in paths}


@cache
def load_word_set(file: str, *list_names: str) -> frozenset[str]:
    """Return the union of the lists `list_names` in `file`."""
    return frozenset(term for name in list_names for term in split_terms(load_word_file(file)[name]))


@cache
def load_word_map(file: str, table: str) -> dict[str, str]:
    """Return the inverse of a table of lists in `file`: each term maps to the key of its list."""
    return {term: key for key, terms in load_word_file(file)[table].items() for term in split_terms(terms)}


def split_terms(word_list: str) -> list[str]:
    """Return the terms of `word_list`, with spaces between the tokens of a term."""
    return [term.replace("_", " ") for term in word_list.split()]
