"""The result of comparing two names, and the scoring that persons and organizations share."""

import math
import re
from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

from rapidfuzz.distance import OSA

from connectionlens.names.phonetics import compute_phonetic_key
from connectionlens.names.token_similarity import TokenPair

#: Minimum score of a candidate match.
MIN_CANDIDATE_SCORE = 0.7
#: Minimum score of names that differ only in notation.
MIN_EQUIVALENT_SCORE = 0.95
MAX_VARIANT_SCORE = 0.94
#: A variant may add a middle name, a patronymic or a descriptor such as `Group`.
_MIN_VARIANT_FACTOR = 0.88
DOUBLE_TYPO_SCORE = 0.7
SERIAL_NUMBER = re.compile(r"[a-z]{0,4}\d+|[ivx]{1,4}")


class NameMatch(NamedTuple):
    """The similarity of two names, from 0 to 1, with its reasons."""

    score: float
    reasons: tuple[str, ...]
    #: Whether the query is only the surname of the other name.
    is_surname_only: bool = False
    #: Whether the names are one name in two notations, as opposed to a typo or a related name.
    is_variant: bool = True


NO_MATCH = NameMatch(0, ("different names",))


def select_best(*matches: NameMatch) -> NameMatch:
    """Return the first of `matches` with the highest score."""
    return max(matches, key=attrgetter("score"))


def build_match(pairs: list[TokenPair], factor: float = 1, *reasons: str) -> NameMatch:
    """Return the match of two names with the aligned `pairs`. `factor` is the cost of the other tokens."""
    # The more tokens agree, the less each variation counts.
    exponent = min(1, 2.4 / max(1, len(pairs)))
    score = min(MAX_VARIANT_SCORE, factor * math.prod(pair.score for pair in pairs) ** exponent)
    all_reasons = (*(pair.reason for pair in pairs if pair.reason), *reasons)
    is_variant = factor >= _MIN_VARIANT_FACTOR and all(pair.is_variant for pair in pairs)
    default_reasons = ("same main words, apart from order, spacing or particles",)
    return NameMatch(round(score, 3), all_reasons or default_reasons, is_variant=is_variant)


def compare_concatenated(left: Sequence[str], right: Sequence[str]) -> NameMatch:
    """Compare names whose word boundaries differ so much that their tokens do not align."""
    left_text, right_text = "".join(left), "".join(right)
    if left_text == right_text:
        return NameMatch(0.92, ("same letters, spaced another way",))
    if len(left) == len(right) or min(len(left_text), len(right_text)) <= 8:
        return NO_MATCH
    if compute_phonetic_key(left_text) == compute_phonetic_key(right_text):
        return NameMatch(0.9, ("same sounds, spaced another way",))
    if 1 in (len(left), len(right)) and OSA.distance(left_text, right_text, score_cutoff=1) == 1:
        return NameMatch(0.8, ("one letter apart, and spaced another way",), is_variant=False)
    return NO_MATCH
