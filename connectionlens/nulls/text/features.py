"""Feature extraction for the bundled clause classifier.

Words are truncated to a language-independent stem. Names are masked, so that the forest learns the wording
of a relation and not its participants. Each word after a negation is marked as negated.
"""

import re
from functools import cache, lru_cache
from itertools import pairwise

from anyascii import anyascii

from connectionlens.nulls.patterns import compile_pattern, get_word_list

NAME_TOKEN = "Name"
#: Boilerplate consists of common words, so an out-of-vocabulary word indicates an informative clause.
RARE_TOKEN = "Rare"
_STEM_LENGTH = 6
_MAX_CLAUSE_LENGTH = 2000
_TOKEN = re.compile(r"[A-Z]{2,}(?![a-z])|[A-Za-z][a-z]*|\d+|[:;]")
_CONCEPTS = ("negation", "tie", "boilerplate")


def tokenize_clause(clause: str) -> list[str]:
    """Return the words, numbers and colons of `clause`, splitting concatenated words at capitals."""
    prefix = compile_pattern("idiom").sub(" ", clause[:_MAX_CLAUSE_LENGTH])
    # In upper-case text, short words would be tokenized as initials.
    prefix = prefix.title() if prefix.isupper() else prefix
    return _TOKEN.findall(prefix if prefix.isascii() else anyascii(prefix))


def stem_token(token: str) -> str:
    """Return the lower-case prefix of `token` that serves as its stem."""
    return token[:_STEM_LENGTH].lower()


@cache
def get_stem_concepts() -> dict[str, str]:
    """Return the concept class of each stem that has one."""
    return {stem_token(word): name for name in _CONCEPTS for word in get_word_list(name, "concepts")}


def extract_features(clause: str, known_stems: frozenset[str]) -> list[str]:
    """Return the unigram, bigram and concept features of `clause`. `known_stems` excludes names."""
    words = ["^"]
    classes = ["^"]
    unigrams = []
    negation_prefix = ""
    for token in tokenize_clause(clause):
        word, concept = _normalize_token(token, known_stems)
        if word == words[-1]:
            continue
        words.append(word)
        unigrams.append(negation_prefix + word)
        if concept and f"<{negation_prefix}{concept}>" != classes[-1]:
            classes.append(f"<{negation_prefix}{concept}>")
        if concept == "negation":
            negation_prefix = "-"
    bigrams = [
        f"{first} {second}" for sequence in (words, [*classes, "$"]) for first, second in pairwise(sequence)
    ]
    return unigrams + classes[1:] + bigrams


@lru_cache(maxsize=1 << 16)
def _normalize_token(token: str, known_stems: frozenset[str]) -> tuple[str, str]:
    if token.isdigit():
        return "0", ""
    word = stem_token(token)
    is_initials = token.isupper() and len(token) < 3 and token != "I"
    if token[0].isupper() and (is_initials or word not in known_stems):
        return NAME_TOKEN, NAME_TOKEN
    return word if word in known_stems or not token.isalpha() else RARE_TOKEN, get_stem_concepts().get(
        word, ""
    )
