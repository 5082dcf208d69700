"""Personal titles (`Dr`, `Mme`, `Judge`), generation suffixes and job titles."""

import re
from functools import cache

from connectionlens.text.normalization import normalize_text, tokenize
from connectionlens.text.word_lists import load_word_map, load_word_set

_FILE = "names/titles"
#: A first word that is followed by more than initials: `Bishop JM` has no title.
_FIRST_WORD = re.compile(r"\s*(\w+)(\.?)\s+(?=.*(?:\w[a-z]|\w{4}))")


def is_title(token: str) -> bool:
    """Return whether `token` is a title at any position of a name, such as `Dr.` or `Mme`."""
    return "".join(tokenize(token)) in load_word_set(_FILE, "titles")


def is_rank(token: str) -> bool:
    """Return whether `token` is a title only at the start of a name, such as `Judge`."""
    return normalize_text(token) in load_word_set(_FILE, "ranks")


def is_degree(token: str) -> bool:
    """Return whether `token` is a post-nominal abbreviation, such as `MD`."""
    return token.lower() in load_word_set(_FILE, "degrees")


def parse_generation(token: str) -> str:
    """Return the canonical generation suffix that `token` spells (`jr`, `iii`), or ""."""
    return load_word_map(_FILE, "generations").get(token.lower(), "")


def get_gendered_title(text: str) -> str:
    """Return `mr` or `mrs` if `text` ends with a title that implies a gender, else ""."""
    return load_word_map(_FILE, "gendered").get("".join(tokenize(text[-20:])[-1:]), "")


def strip_rank(name: str) -> str:
    """Remove leading ranks from `name`: `Judge Varga` loses one; `Ines Judge` and `JUDGE Ines` do not."""
    ranks, remainder = load_word_set(_FILE, "ranks"), name
    while match := _FIRST_WORD.match(remainder):
        token, remainder = normalize_text(match[1]), remainder[match.end() :]
        if (token in ranks or token + match[2] in ranks) and (name.isupper() or not match[1].isupper()):
            name = remainder
        elif token not in load_word_set(_FILE, "titles") and token != "m":
            break
    return name


@cache
def get_job_titles() -> frozenset[str]:
    """Return the normalized tokens that start a job title."""
    return load_word_set(_FILE, "job_titles") | load_word_set("names/job_titles", "job_titles")


def strip_job_title(text: str) -> list[str] | None:
    """Return the normalized tokens that follow the job title at the start of `text`; None if it has none."""
    tokens = tokenize(text)
    if len(tokens) > 1 and tokens[0] in load_word_set(_FILE, "job_title_prefixes"):
        tokens = tokens[1:]
    return tokens[1:] if tokens and tokens[0] in get_job_titles() else None


def is_job_title(text: str) -> bool:
    """Return whether `text` is an office (`Vice-Présidente`, `Maire de Halden`) and not a title with a name."""
    remainder = strip_job_title(text)
    if remainder is None:
        return False
    continuations = load_word_set("names/organizations", "connectors"), get_job_titles()
    return not remainder or any(remainder[0] in tokens for tokens in continuations)
