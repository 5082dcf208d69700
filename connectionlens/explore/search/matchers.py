"""Compile a query expression into conditions on the full-text index and a predicate on the text.

The index stores no word positions, so it can only bound the result. `necessary` holds for every matching text
and `sufficient` only for matching texts. The predicate decides the texts in between.
"""

import re
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import NamedTuple

from connectionlens.explore.phrases import NormalizedText, Phrase
from connectionlens.explore.search.syntax import Conjunction, Disjunction, Expression, Term
from connectionlens.storage.text_index import (
    MATCH_NOTHING,
    Condition,
    IndexQuery,
    match_all,
    match_any,
    match_token,
    match_without,
)
from connectionlens.text.search_tokens import (
    DIGIT_RUN_PREFIX,
    DIGIT_SEPARATOR,
    MAX_TOKEN_LENGTH,
    MIN_IDENTIFIER_DIGITS,
    find_digit_runs,
    transliterate,
)

Spans = list[tuple[int, int]]
#: Returns the indexed words within an edit distance of a word.
WordExpander = Callable[[str, int], Collection[str]]

#: An apostrophe is optional after at most this many letters (`O'Dwyer`, `dell'Acqua`) and before at least
#: this many, which excludes contractions such as `we're`.
_MAX_ELISION_HEAD, _MIN_ELISION_TAIL = 4, 3
_ELISION_PATTERN = re.compile(
    f"(?<![a-z0-9])([a-z]{{1,{_MAX_ELISION_HEAD}}})['`](?=[a-z]{{{_MIN_ELISION_TAIL}}})"
)
_WORD_PATTERN = re.compile(r"[a-z0-9]+")
_DIGITS_PATTERN = re.compile(r"[0-9]+")
_MAX_IDENTIFIER_LENGTH = 64


class Matcher(NamedTuple):
    index_query: IndexQuery
    #: Returns the spans to highlight in the original text. They are empty if and only if it does not match.
    find_spans: Callable[[NormalizedText], Spans]


def compile_expression(expression: Expression, expand_word: WordExpander) -> Matcher:
    if isinstance(expression, Term):
        return _compile_term(expression, expand_word)
    if isinstance(expression, Disjunction):
        return _build_union([compile_expression(operand, expand_word) for operand in expression.alternatives])
    return _build_intersection(
        [_compile_required(expression.required, expand_word)],
        [compile_expression(operand, expand_word) for operand in expression.excluded],
    )


def list_plain_terms(expression: Expression) -> list[Term]:
    """Return the terms of a query that has no operator other than AND, or an empty list for any other query."""
    if isinstance(expression, Conjunction) and not expression.excluded:
        operands = [list_plain_terms(operand) for operand in expression.required]
        return [term for terms in operands for term in terms] if all(operands) else []
    is_plain = isinstance(expression, Term) and not expression.max_edits and expression.max_gap is None
    return [expression] if isinstance(expression, Term) and is_plain else []


def _compile_required(operands: Sequence[Expression], expand_word: WordExpander) -> Matcher:
    """Intersect `operands`. Adjacent terms may also be the groups of one identifier: `DE 811 907 980`."""

    def is_digit_group(operand: Expression) -> bool:
        terms = list_plain_terms(operand)
        return bool(terms) and all(_DIGITS_PATTERN.search(term.text) for term in terms)

    def add_identifier(matchers: list[Matcher], group: Sequence[Expression]) -> Matcher:
        terms = list_plain_terms(Conjunction(tuple(group), ())) if len(matchers) > 1 else []
        identifier = _compile_identifier([term.phrase for term in terms])
        return _build_union([_build_intersection(matchers), *identifier])

    runs = [list(run) for _, run in groupby(operands, is_digit_group)]
    matchers = [add_identifier([compile_expression(item, expand_word) for item in run], run) for run in runs]
    return add_identifier(matchers, operands)


def _compile_term(term: Term, expand_word: WordExpander) -> Matcher:
    phrase = term.phrase
    if phrase.literal:
        substrings = tuple(substring for substring, _ in phrase.terms)
        index_query = IndexQuery(MATCH_NOTHING, MATCH_NOTHING, (substrings,))
        return Matcher(index_query, lambda text: list(text.find_spans(phrase)))
    if term.max_edits:
        return _build_intersection([_compile_word_set(expand_word(w, term.max_edits)) for w in phrase.words])
    if term.max_gap is not None:
        necessary = match_all(match_token(*word) for word in phrase.terms)
        return _build_leaf(necessary, MATCH_NOTHING, partial(_find_nearby_words, phrase, term.max_gap))
    joined_words = Phrase.from_text(_ELISION_PATTERN.sub(r"\1", transliterate(term.text))).words
    variants = dict.fromkeys((phrase, Phrase(joined_words, phrase.is_prefix)))
    return _build_union([*map(_compile_phrase, variants), *_compile_identifier([phrase])])


def _compile_phrase(phrase: Phrase) -> Matcher:
    """Match consecutive words, each of which may be written with an elision apostrophe."""
    conditions, word_patterns = [], []
    for word, is_prefix in phrase.terms:
        splits = range(1, min(_MAX_ELISION_HEAD, len(word) - _MIN_ELISION_TAIL) + 1) if word.isalpha() else ()
        elisions = [(word[:index], word[index:]) for index in splits]
        pairs = (match_all((match_token(head), match_token(tail, is_prefix))) for head, tail in elisions)
        conditions.append(match_any((match_token(word, is_prefix), *pairs)))
        word_patterns.append("|".join((word, *(f"{head}['`]{tail}" for head, tail in elisions))))
    ending = "[a-z0-9]*" if phrase.is_prefix else "(?![a-z0-9])"
    pattern = re.compile(f"(?<![a-z0-9])(?:{')[^a-z0-9]+(?:'.join(word_patterns)}){ending}")
    is_decided_by_index = phrase.is_one_word and len(phrase.words[0]) < MAX_TOKEN_LENGTH
    sufficient = match_token(*phrase.terms[0]) if is_decided_by_index else MATCH_NOTHING
    return _build_leaf(
        match_all(conditions), sufficient, lambda text: map(re.Match.span, pattern.finditer(text))
    )


def _compile_identifier(phrases: Sequence[Phrase]) -> list[Matcher]:
    """Return a matcher for the characters of `phrases` with any spacing, if they contain a long digit run."""
    characters = "".join(word for phrase in phrases for word in phrase.words)
    digit_run = max(_DIGITS_PATTERN.findall(characters), key=len, default="")
    is_complete = not any(phrase.is_prefix or phrase.literal for phrase in phrases)
    if len(digit_run) < MIN_IDENTIFIER_DIGITS or len(characters) > _MAX_IDENTIFIER_LENGTH or not is_complete:
        return []
    before, after = (
        "0-9" if character.isdigit() else "a-z0-9" for character in (characters[0], characters[-1])
    )
    pattern = re.compile(f"(?<![{before}]){f'{DIGIT_SEPARATOR}?'.join(characters)}(?![{after}])")

    def find_identifier(text: str) -> Iterator[tuple[int, int]]:
        return map(re.Match.span, pattern.finditer(text) if digit_run in find_digit_runs(text) else ())

    necessary = match_any((match_token(digit_run), match_token(DIGIT_RUN_PREFIX + digit_run)))
    return [_build_leaf(necessary, MATCH_NOTHING, find_identifier)]


def _compile_word_set(words: Collection[str]) -> Matcher:
    condition = match_any(map(match_token, sorted(words)))
    return _build_leaf(
        condition, condition, lambda text: (m.span() for m in _WORD_PATTERN.finditer(text) if m[0] in words)
    )


def _find_nearby_words(phrase: Phrase, max_gap: int, text: str) -> Iterator[tuple[int, int]]:
    """Yield the words of `phrase` in each window that has all of them and at most `max_gap` other words."""
    required_counts = Counter(phrase.words)
    window: deque[tuple[int, str, tuple[int, int]]] = deque()
    window_counts = Counter[str]()
    last_yielded_index = -1
    for index, match in enumerate(_WORD_PATTERN.finditer(text)):
        word = match[0]
        if word not in required_counts and phrase.is_prefix and word.startswith(phrase.words[-1]):
            word = phrase.words[-1]
        if word not in required_counts:
            continue
        window.append((index, word, match.span()))
        window_counts[word] += 1
        while index - window[0][0] >= len(phrase.words) + max_gap:
            window_counts[window.popleft()[1]] -= 1
        if window_counts >= required_counts:
            for word_index, _, span in reversed(window):
                if word_index <= last_yielded_index:
                    break
                yield span
            last_yielded_index = index


def _build_leaf(
    necessary: Condition, sufficient: Condition, find_ascii_spans: Callable[[str], Iterator[tuple[int, int]]]
) -> Matcher:
    return Matcher(
        IndexQuery(necessary, sufficient), lambda text: text.map_spans(find_ascii_spans(text.ascii))
    )


def _build_union(matchers: Sequence[Matcher]) -> Matcher:
    if len(matchers) == 1:
        return matchers[0]
    queries = [matcher.index_query for matcher in matchers]
    index_query = _combine_queries(
        match_any(query.necessary for query in queries),
        match_any(query.sufficient for query in queries),
        queries,
    )
    return Matcher(
        index_query, lambda text: [span for matcher in matchers for span in matcher.find_spans(text)]
    )


def _build_intersection(required: Sequence[Matcher], excluded: Sequence[Matcher] = ()) -> Matcher:
    if len(required) == 1 and not excluded:
        return required[0]

    def find_spans(text: NormalizedText) -> Spans:
        spans: Spans = []
        for matcher in required:
            if not (operand_spans := matcher.find_spans(text)):
                return []
            spans += operand_spans
        return [] if any(matcher.find_spans(text) for matcher in excluded) else spans

    positive = [matcher.index_query for matcher in required]
    negative = [matcher.index_query for matcher in excluded]
    necessary = match_without(match_all(q.necessary for q in positive), [q.sufficient for q in negative])
    sufficient = match_without(match_all(q.sufficient for q in positive), [q.necessary for q in negative])
    return Matcher(_combine_queries(necessary, sufficient, positive + negative), find_spans)


def _combine_queries(
    necessary: Condition, sufficient: Condition, operands: Sequence[IndexQuery]
) -> IndexQuery:
    substrings = tuple(group for query in operands for group in query.substrings)
    return IndexQuery(necessary, sufficient, substrings)
