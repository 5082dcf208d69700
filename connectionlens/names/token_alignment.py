"""Align the tokens of two names, allowing for variant tokens and for different word boundaries."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from rapidfuzz.distance import OSA

from connectionlens.names.token_similarity import AlignmentMode, TokenPair, analyze_token, compare_tokens

_MAX_MERGED_TOKENS = 3
_MIN_MERGED_SCORE = 0.82
_MAX_MERGED_DISTANCE = 3


#: The candidates of one query share many tokens.
_compare_tokens = lru_cache(maxsize=1 << 14)(compare_tokens)


class Alignment(NamedTuple):
    """The aligned pairs of two names, and the tokens of each that have no counterpart."""

    pairs: list[TokenPair]
    left: list[str]
    right: list[str]


def align_tokens(left: Sequence[str], right: Sequence[str], mode: AlignmentMode) -> Alignment:
    """Greedily pair tokens by descending score. A run of adjacent tokens may pair with a single token."""
    right_keys = [analyze_token(token).pairing_keys for token in right]
    candidates = [
        (pair, range(i, i + 1), range(j, j + 1))
        for i, left_keys in enumerate([analyze_token(token).pairing_keys for token in left])
        for j, keys in enumerate(right_keys)
        if not left_keys.isdisjoint(keys) and (pair := _compare_tokens(left[i], right[j], mode))
    ]
    if not set(left) <= set(right) and not set(right) <= set(left):
        candidates += _pair_runs(left, right, mode)
        candidates += [
            (pair._replace(left=pair.right, right=pair.left), left_run, right_run)
            for pair, right_run, left_run in _pair_runs(right, left, mode)
        ]
    # A run precedes a near match of one of its tokens, so that it can cover them all.
    candidates.sort(
        key=lambda candidate: -candidate[0].score - 0.07 * (len(candidate[1]) + len(candidate[2]))
    )
    free_left, free_right = dict(enumerate(left)), dict(enumerate(right))
    pairs = []
    for pair, left_run, right_run in candidates:
        if all(i in free_left for i in left_run) and all(j in free_right for j in right_run):
            pairs.append(pair)
            for free_tokens, run in ((free_left, left_run), (free_right, right_run)):
                for index in run:
                    del free_tokens[index]
    return Alignment(pairs, list(free_left.values()), list(free_right.values()))


def _pair_runs(
    tokens: Sequence[str], others: Sequence[str], mode: AlignmentMode
) -> Iterator[tuple[TokenPair, range, range]]:
    """Yield each run of `tokens` that spells one token of `others`, with the indices of both."""
    runs = [
        ("".join(tokens[start:end]), start, end)
        for start in range(len(tokens) - 1)
        for end in range(start + 2, min(start + _MAX_MERGED_TOKENS, len(tokens)) + 1)
    ]
    is_organization, is_abjad = mode is AlignmentMode.ORGANIZATION, mode is AlignmentMode.ABJAD
    for other_index, other in enumerate(others if runs else ()):
        if other in tokens:
            continue
        may_be_short_form = is_organization and (
            len(other) <= _MAX_MERGED_TOKENS or analyze_token(other).number
        )
        for merged, start, end in runs:
            pair = (
                _compare_short_form(tokens[start:end], other)
                if may_be_short_form and merged != other
                else None
            )
            if (
                not pair
                and abs(len(merged) - len(other)) <= _MAX_MERGED_DISTANCE
                and (is_abjad or OSA.distance(merged, other) <= _MAX_MERGED_DISTANCE)
            ):
                pair = _compare_merged(tokens[start:end], other, mode)
            if pair:
                yield pair, range(start, end), range(other_index, other_index + 1)


def _compare_short_form(run: Sequence[str], token: str) -> TokenPair | None:
    """Pair `run` with its initials, or `twenty one` with `21`."""
    if len(token) == len(run) and all(map(str.startswith, run, token)):
        return TokenPair(0.9, f"{token} is the initials of {' '.join(run)}", " ".join(run), token)
    if len(run) == 2 and (number := analyze_token(token).number):
        parts = [int(part) for text in run if (part := analyze_token(text).number)]
        if len(parts) == 2 and parts[0] > 19 > parts[1] and str(sum(parts)) == number:
            return TokenPair(0.94, f"{' '.join(run)} is {token}", " ".join(run), token)
    return None


def _compare_merged(run: Sequence[str], token: str, mode: AlignmentMode) -> TokenPair | None:
    merged = "".join(run)
    # A variant must be longer than each part, and no part may be an initial that it would absorb.
    if merged != token and not 1 < min(map(len, run)) <= max(map(len, run)) < len(token) - 1:
        return None
    pair = _compare_tokens(merged, token, mode)
    return pair._replace(left=" ".join(run)) if pair and pair.score >= _MIN_MERGED_SCORE else None
