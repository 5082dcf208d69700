"""Split a statement into clauses that can be classified independently.

A sentence is one clause, unless it combines a denial with other content: `consults for Acme, but has no
ties to Beta`.
"""

import re
from collections.abc import Iterator
from enum import StrEnum, auto
from functools import cache, cached_property, partial
from itertools import pairwise
from typing import NamedTuple

from connectionlens.nulls.patterns import FOREST_LANGUAGES, build_alternation, compile_pattern
from connectionlens.text.sentences import split_sentences

#: Characters examined on each side of a boundary. The bound keeps the time linear.
_WINDOW_SIZE = 300
_LABEL = re.compile(r"[^\n:]{1,50}:")
_CLOSING_PARENTHESIS = re.compile(r"[^()]{0,60}\)")


class _Boundary(StrEnum):
    """A type of clause boundary. The values are the group names of `ClauseSplitter._boundary_pattern`."""

    LINE = auto()
    COLON = auto()
    SEMICOLON = auto()
    HEADING = auto()
    RUN = auto()
    CONTRAST = auto()
    COMMA = auto()


class Clause(NamedTuple):
    start: int
    end: int
    starts_sentence: bool


class ClauseSplitter:
    """Splits text into clauses with the patterns of `languages`."""

    def __init__(self, languages: tuple[str, ...]) -> None:
        self.languages = languages
        self._compile = partial(compile_pattern, languages=languages)
        self._build_alternation = partial(build_alternation, languages=languages)

    def split_clauses(self, text: str) -> list[Clause]:
        """Return the clauses of `text`, in order."""
        clauses = []
        for start, end in _split_sentences(text):
            offsets = [start, *self._find_split_offsets(text, start, end), end]
            for left, right in pairwise(offsets):
                if clause_text := text[left:right].rstrip():
                    clauses.append(Clause(left, left + len(clause_text), left == start))
        return clauses

    def split_relative_clause(self, text: str, clause: Clause, denial_offset: int) -> list[Clause]:
        """Split off a relative clause after `denial_offset`: `has no stake in Acme, which is owned by Beta`."""
        boundary = self._relative_clause_pattern.search(text, denial_offset, clause.end)
        # After an `or`, the list of denied items continues.
        if not boundary or self._compile("alternative").search(text, boundary.end(), clause.end):
            return [clause]
        # `starts_sentence` is set because a relative clause inherits no subject.
        return [clause._replace(end=boundary.start() + 1), Clause(boundary.end(), clause.end, True)]

    def inherits_subject(self, text: str, clause: Clause) -> bool:
        """Return whether `clause` has the previous one's subject: `but advises Acme`, `She advises Acme`."""
        clause_start = self._clause_start_pattern.match(text, clause.start, clause.end)
        return bool(clause_start and (clause_start["pronoun"] or not clause.starts_sentence))

    @cached_property
    def _relative_clause_pattern(self) -> re.Pattern[str]:
        return re.compile(
            rf",\s+(?={self._build_alternation('relative')}\s[^,]{{0,{_WINDOW_SIZE}}}?\b[A-ZÀ-Þ])"
        )

    @cached_property
    def _clause_start_pattern(self) -> re.Pattern[str]:
        contrast, conjunction, pronoun, subject = map(
            self._build_alternation, ("contrast", "conjunction", "pronoun", "subject")
        )
        connective = rf"(?:(?:{contrast}|{conjunction}),?\s+)?+"
        return re.compile(rf"{connective}(?:(?P<pronoun>{pronoun})\b|(?!{subject}\b)[a-zà-ÿ])")

    @cached_property
    def _boundary_pattern(self) -> re.Pattern[str]:
        """The pattern of candidate clause boundaries. The matching group's name is the boundary type."""
        any_of = self._build_alternation
        names = r"(?:[A-ZÀ-Þ][\w.'’-]{0,30}\s+){1,4}"
        subject = rf"(?:{any_of('subject')}|{any_of('pronoun')})\s+(?:\w+\s+){{0,5}}?"
        adverb = rf"(?:(?:\w+ly|{any_of('adverb')})\s+)?"
        clause_start = rf"(?:{subject}|{names})?{adverb}(?![A-Z]){any_of('verb')}\b"
        heading = rf"(?:{any_of('interests')}|{any_of('section')})\s?:"
        label = r"[A-Z][\w .]{0,30}:"
        exclusion = rf"{any_of('exclusion')}\s+(?:{any_of('preposition')}\s+)?[A-Z]"
        conjunction = any_of("conjunction")
        return re.compile(
            rf"(?P<line>\n\s*)(?=[A-ZÀ-Þ•*-])|(?P<colon>:\s*)|(?P<semicolon>;\s*)"
            rf"|(?<=\s)(?P<heading>)(?=[A-Z])(?={heading})"
            # Lines concatenated without their breaks: `Kim: noneLee: fees from Beta`.
            rf"|(?P<run>(?:{any_of('answer')}|{any_of('interests')})\s*)(?=[A-Z][a-z.])"
            rf"|(?<=[\s(])(?P<contrast>)(?={any_of('contrast')}\b)"
            rf"|(?P<comma>,\s+|(?<=\.)\s+|\s[-–—]\s|\s(?={conjunction}\s))"
            rf"(?=(?:{conjunction}\s+)?(?:{clause_start}|{label}|{exclusion}))"
        )

    def _find_split_offsets(self, text: str, start: int, end: int) -> Iterator[int]:
        if not self._compile("negation").search(text, start, end):
            colon = text.find(":", start, end)
            if colon >= 0 and self._ends_with("interests", text[start:colon]):
                yield end - len(text[colon + 1 : end].lstrip())
            return
        for boundary in self._boundary_pattern.finditer(text, start, end):
            offset = boundary.end()
            before = text[max(start, offset - _WINDOW_SIZE) : offset].rstrip(" \n,;:-–—")
            after = text[offset : min(end, offset + _WINDOW_SIZE)].partition(";")[0]
            if (
                before
                and after
                and self._is_clause_boundary(_Boundary(str(boundary.lastgroup)), before, after)
            ):
                start = offset
                yield offset

    def _is_clause_boundary(self, boundary_type: _Boundary, before: str, after: str) -> bool:
        """Return whether a candidate of `boundary_type` between `before` and `after` starts a new clause."""
        if boundary_type is _Boundary.COLON:
            return self._ends_with("interests", before) and not self._compile("negation").search(before)
        if boundary_type is _Boundary.HEADING:
            return not before[-1].isalpha() or self._is_complete_clause(before)
        if boundary_type is _Boundary.CONTRAST:
            return True
        if boundary_type is _Boundary.COMMA:
            is_exception = bool(self._compile("contrast").match(before)) and " " in before
            return is_exception or self._is_complete_clause(before)
        if self._ends_with("answer", before) and boundary_type is not _Boundary.RUN:
            return True
        has_predicate = ":" in after or any(
            self._compile(name).search(after) for name in ("verb", "negation", "pronoun")
        )
        if boundary_type is _Boundary.RUN:
            return has_predicate and bool(self._compile("negation").search(before))
        if boundary_type is _Boundary.LINE:
            is_line_wrap = self._ends_with("preposition", before) or self._ends_with("conjunction", before)
            return not is_line_wrap and bool(
                _LABEL.match(after) or (has_predicate and self._is_complete_clause(before))
            )
        # The text after a semicolon may be only the next item in a list of denied items.
        return has_predicate or (before.count("(") <= before.count(")") and self._has_non_name_words(after))

    def _has_non_name_words(self, text: str) -> bool:
        preposition, conjunction = self._compile("preposition"), self._compile("conjunction")
        words = [word for word in text.split() if not (preposition.match(word) or conjunction.match(word))]
        return text[0].isupper() and any(word.isalpha() and word.islower() for word in words)

    def _is_complete_clause(self, text: str) -> bool:
        """Return whether `text` has its own verb, unlike the start of a list of subjects."""
        last_segment = text.rpartition(" that ")[2].rpartition(":")[2]
        if self._ends_with("interests", last_segment) and self._compile("negation").search(last_segment):
            return True
        # An upper-case match such as `IS` may be initials.
        has_verb = any(not verb.isupper() for verb in self._compile("verb").findall(last_segment))
        return has_verb or self._ends_with("answer", text)

    def _ends_with(self, pattern_name: str, text: str) -> bool:
        tail = text[-60:].rstrip()
        return any(match.end() == len(tail) for match in self._compile(pattern_name).finditer(tail))


@cache
def get_clause_splitter(languages: tuple[str, ...] = FOREST_LANGUAGES) -> ClauseSplitter:
    """Return the shared splitter for `languages`, whose patterns are compiled once."""
    return ClauseSplitter(languages)


def _split_sentences(text: str) -> list[tuple[int, int]]:
    """Return the sentence spans of `text`, ignoring a full stop inside parentheses: `(approval No. R-12)`."""
    sentence_spans: list[tuple[int, int]] = []
    for start, end in split_sentences(text):
        if (
            sentence_spans
            and _CLOSING_PARENTHESIS.match(text, start, end)
            and text.count("(", *sentence_spans[-1]) > text.count(")", *sentence_spans[-1])
        ):
            start = sentence_spans.pop()[0]
        sentence_spans.append((start, end))
    return sentence_spans
