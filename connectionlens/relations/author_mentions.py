"""Finds mentions of a record's authors in a disclosure, by name or by initials."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from connectionlens.names.particles import PARTICLES
from connectionlens.relations.patterns import compile_relation_pattern, compile_trigger_pattern
from connectionlens.text.normalization import tokenize

_WORD_PATTERN = re.compile(r"[^\W\d_]+(?:['’][^\W\d_]{2,})?")
_NAME_SEPARATOR_PATTERN = re.compile(r"[.\s‐‑–-]{0,3}")
# `JP`, `J.P.`, `DvdH`, `J-LD`, `JSt`, `M.S-A.`; or spaced, as `C. T. M.` and `D. van H.`
_UPPER = "[A-ZÀ-ÖØ-ÞĆČĐŁŚŠŞŽŻİ]"
_INITIALS_PATTERN = re.compile(
    rf"""(?<![\w.&/-])(?:
        {_UPPER}\.(?:\s(?:[a-z]{{1,3}}\.?\s){{0,2}}{_UPPER}(?:\.[-‐]?{_UPPER})?\.){{1,3}}(?!{_UPPER}\.)
      | {_UPPER}[a-z]{{0,2}}(?:[.'’‐-]{{0,2}}(?:[a-z]{{1,3}}\.?){{0,2}}{_UPPER}[a-z]{{0,3}}){{1,5}}(?![\w&/])\.?
    )""",
    re.VERBOSE,
)
_INITIAL_PATTERN = re.compile(rf"({_UPPER})([a-z]*)")
#: Match levels of initials against a name, from best to worst.
EXACT, SHORTENED, LENGTHENED, REVERSED = range(4)


class AuthorMention(NamedTuple):
    """A span that refers to an author. `author_indices` has several items if ambiguous and none if unmatched."""

    start: int
    end: int
    author_indices: tuple[int, ...]
    #: The match level of initials. None for a name.
    match_level: int | None = None


class AuthorMatcher:
    def __init__(self, names: Sequence[str]) -> None:
        self._name_tokens = [
            tokenize(" ".join(reversed(re.sub("['’]", "", name).split(",", 1)))) for name in names
        ]
        self._authors_by_token: defaultdict[str, list[int]] = defaultdict(list)
        self._authors_by_initial: defaultdict[str, set[int]] = defaultdict(set)
        for author, name in enumerate(self._name_tokens):
            for word in dict.fromkeys(name[1:] or name):
                if len(word) > 1 and (word not in PARTICLES or word == name[-1]):
                    self._authors_by_token[word].append(author)
            for word in name[:1] + name[-1:]:
                self._authors_by_initial[word[0]].add(author)

    def find_mentions(self, text: str) -> list[AuthorMention]:
        """Return the names and initials in `text` that may refer to an author, sorted by offset."""
        name_mentions = list(self._find_name_mentions(text))
        name_offsets = {offset for name in name_mentions for offset in range(name.start, name.end)}
        initials_matches = [
            match
            for match in _INITIALS_PATTERN.finditer(text)
            if name_offsets.isdisjoint(range(*match.span())) and len(match[0]) <= 14
        ]
        levels_by_match = [self._match_initials(match[0]) for match in initials_matches]
        best_levels = [min(levels.values(), default=REVERSED) for levels in levels_by_match]
        # `JS` may be Jane P. Stone as well as John Smith, unless the statement writes middle initials.
        middle_initial_count = sum(
            levels == EXACT and len(_INITIAL_PATTERN.findall(match[0])) > 2
            for match, levels in zip(initials_matches, best_levels, strict=True)
        )
        max_level = EXACT if middle_initial_count > best_levels.count(SHORTENED) else SHORTENED
        initials_mentions = [
            AuthorMention(
                *match.span(),
                tuple(sorted(author for author in levels if levels[author] <= max(best_level, max_level))),
                best_level,
            )
            for match, levels, best_level in zip(initials_matches, levels_by_match, best_levels, strict=True)
        ]
        return _disambiguate_by_elimination(sorted(name_mentions + initials_mentions))

    def _find_name_mentions(self, text: str) -> Iterator[AuthorMention]:
        """Yield each surname match, extended over the preceding given names or initials and following surnames."""
        tokens = list(_WORD_PATTERN.finditer(text))
        normalized_tokens = ["".join(tokenize(token[0])) for token in tokens]
        next_index = 0

        def is_adjacent(left: int) -> bool:
            return bool(_NAME_SEPARATOR_PATTERN.fullmatch(text, tokens[left].end(), tokens[left + 1].start()))

        for index, word in enumerate(normalized_tokens):
            if index < next_index or word not in self._authors_by_token or not tokens[index][0][0].isupper():
                continue
            scored_spans = {}
            for author in self._authors_by_token[word]:
                name, first, last = self._name_tokens[author], index, index
                while (
                    first > next_index
                    and is_adjacent(first - 1)
                    and _is_name_part(tokens[first - 1][0], name)
                ):
                    first -= 1
                while (
                    last + 1 < len(tokens)
                    and is_adjacent(last)
                    and normalized_tokens[last + 1] in set(name) - {*normalized_tokens[first : last + 1]}
                ):
                    last += 1
                matched_tokens = normalized_tokens[first : last + 1]
                score = sum(
                    2 * (part in name) + any(given_name[0] == part[0] for given_name in name[:-1])
                    for part in matched_tokens
                )
                scored_spans[author] = (score + (name[-1] in matched_tokens), first, last)
            _, first, last = best = max(scored_spans.values())
            authors = tuple(author for author, span in scored_spans.items() if span == best)
            previous_token = tokens[first - 1][0] if first > next_index and is_adjacent(first - 1) else ""
            next_index = last + 1
            if len(normalized_tokens[first]) == 1:
                authors = tuple(
                    author
                    for author in authors
                    if any(
                        given_name[0] == normalized_tokens[first]
                        for given_name in self._name_tokens[author][:-1]
                    )
                )
            elif first == last and not compile_trigger_pattern("titles").fullmatch(previous_token):
                if compile_trigger_pattern("pronouns").fullmatch(
                    word
                ) or compile_relation_pattern().fullmatch(word):
                    continue  # `He` and `Grant` are surnames too.
                # `Mary Smith` is not John Smith.
                follows_word = text[tokens[first].start() - 2].isalpha()
                if (
                    previous_token[:1].isupper()
                    and follows_word
                    and not compile_trigger_pattern("headings").fullmatch(previous_token)
                ):
                    authors, first = (), first - 1
            yield AuthorMention(tokens[first].start(), tokens[last].end(), authors)

    def _match_initials(self, initials: str) -> dict[int, int]:
        """Return the match level of `initials` for each matching author index."""
        initial_groups = [
            ("".join(tokenize(capital))[:1], lowercase_suffix)
            for capital, lowercase_suffix in _INITIAL_PATTERN.findall(initials)
        ]
        candidates = [
            (author, self._name_tokens[author]) for author in self._authors_by_initial[initial_groups[0][0]]
        ]
        return _compute_match_levels(
            initial_groups, candidates, allow_subsequence=False
        ) or _compute_match_levels(initial_groups, candidates, allow_subsequence=True)


def _is_name_part(token: str, name: list[str]) -> bool:
    """Return True if `token`, which precedes a surname, is a token of `name`, a particle or matching initials."""
    word = "".join(tokenize(token))
    if len(word) == 1:
        return token.isupper()
    return (
        word in name or word in PARTICLES or (token.isupper() and len(word) <= 3 and word[:1] == name[0][0])
    )


def _compute_match_levels(
    initial_groups: list[tuple[str, str]], names: list[tuple[int, list[str]]], allow_subsequence: bool
) -> dict[int, int]:
    return {
        author: level
        for author, name in names
        if (level := _compute_match_level(initial_groups, name, allow_subsequence)) is not None
    }


def _compute_match_level(
    initial_groups: list[tuple[str, str]], name: list[str], allow_subsequence: bool
) -> int | None:
    """Return the match level of `initial_groups` against `name`, or None.

    Each group is an uppercase letter and the lowercase letters after it. These continue the word (any
    subsequence of it with `allow_subsequence`) or abbreviate particles.
    """
    particles = "".join(word[0] for word in name[1:-1] if word in PARTICLES)

    def matches_token(group: tuple[str, str], word: str) -> bool:
        capital, rest = group
        letters = iter(word[1:])
        is_suffix_match = (
            all(letter in letters for letter in rest) if allow_subsequence else word.startswith(rest, 1)
        )
        return capital == word[0] and (is_suffix_match or rest in particles or rest in PARTICLES)

    def matches_all_tokens(parts: list[str]) -> bool:
        return len(parts) == len(initial_groups) and all(map(matches_token, initial_groups, parts))

    # `McDonald` and `O'Brien` may give two capitals.
    prefix_match = re.fullmatch("(ma?c|o|d)(...+)", name[-1])
    if any(
        map(
            matches_all_tokens,
            (
                name,
                [token for token in name if token not in PARTICLES],
                [*name[:-1], *prefix_match.groups()] if prefix_match else [],
            ),
        )
    ):
        return EXACT
    if len(name) < 2:
        return None
    if matches_token(initial_groups[0], name[0]):
        rest = iter(name[1:])
        if all(any(matches_token(group, word) for word in rest) for group in initial_groups[1:]):
            # `JA` is not `John A. Smith`, but `MG` may be `Maria Garcia Lopez`.
            if matches_token(initial_groups[-1], name[-1]):
                return SHORTENED
            return (
                LENGTHENED
                if any(matches_token(initial_groups[-1], word) and len(word) > 1 for word in name[1:])
                else None
            )
        middle_groups = iter(initial_groups[1:-1])
        if matches_token(initial_groups[-1], name[-1]) and all(
            any(matches_token(group, word) for group in middle_groups)
            for word in name[1:-1]
            if word not in PARTICLES
        ):
            return LENGTHENED
    return REVERSED if matches_all_tokens([name[-1], *name[:-1]]) else None


def _disambiguate_by_elimination(mentions: list[AuthorMention]) -> list[AuthorMention]:
    """Remove from ambiguous initials the authors that have unambiguous ones: `JSt` for Jane Stone frees `JS`."""
    resolved_authors = {
        mention.author_indices[0]
        for mention in mentions
        if len(mention.author_indices) == 1 and mention.match_level is not None
    }
    return [
        mention._replace(author_indices=remaining_authors)
        if mention.match_level is not None
        and (
            remaining_authors := tuple(
                author for author in mention.author_indices if author not in resolved_authors
            )
        )
        else mention
        for mention in mentions
    ]
