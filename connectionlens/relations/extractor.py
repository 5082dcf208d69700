"""Extracts (author, organization, relation type) triples from a disclosure statement."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from connectionlens.model.entity import TextSpans
from connectionlens.relations.patterns import compile_relation_pattern, compile_trigger_pattern
from connectionlens.relations.subject_detection import GrammaticalSubject, SubjectRole, detect_subjects
from connectionlens.text.sentences import split_sentences

_UNKNOWN_SUBJECT = GrammaticalSubject(0, 0, SubjectRole.DISCLOSER)
#: Text that subordinates a name to the previous one: `Acme (ACM)`, `from Acme to Oslo University`, `Acme's
#: Fund`.
_DEPENDENT_NAME_PATTERN = re.compile(r"[\s.®]*[(\[]|\s+to\s+(?:the\s+)?|['’]s?\s")
_CONJUNCTION_PATTERN = re.compile(r", | and (?:the )?")
_PARENTHETICAL_PATTERN = re.compile(r"\s*\([^()]*\)")
_WINDOW_SIZE = 60


class DisclosedRelation(NamedTuple):
    """A relation between an author and an organization, with the offsets of the supporting quotation."""

    author_index: int
    organization_index: int
    relation: str
    start: int
    end: int
    #: True if the mention matches several authors, including this one.
    is_ambiguous: bool


class _Clause(NamedTuple):
    subject: GrammaticalSubject
    start: int
    end: int
    #: The offset of the subject's name, which may be in an earlier sentence.
    quote_start: int


def extract_disclosed_relations(
    text: str, authors: Sequence[str], organizations: TextSpans
) -> list[DisclosedRelation]:
    """Return the relations that `text` discloses. `organizations` must exclude negated mentions."""
    subjects = detect_subjects(text, authors, organizations)
    author_offsets = {
        offset for subject in subjects if subject.authors for offset in range(subject.start, subject.end)
    }
    ties: dict[tuple[int, int, str], DisclosedRelation] = {}
    for subject, start, end, quote_start in _split_clauses(
        text, subjects, organizations, has_single_author=len(authors) == 1
    ):
        clause_indices = range(bisect_left(organizations, (start,)), bisect_left(organizations, (end,)))
        organization_indices = [
            index for index in clause_indices if organizations[index][0] not in author_offsets
        ]
        for index, relations in _assign_relation_types(
            text, [(index, *organizations[index]) for index in organization_indices], start, end
        ):
            for relation in relations or ([] if subject.is_collective else ["other"]):
                for author, is_ambiguous in subject.authors:
                    ties.setdefault(
                        (author, index, relation),
                        DisclosedRelation(author, index, relation, quote_start, end, is_ambiguous),
                    )
    return list(ties.values())


def _split_clauses(
    text: str, subjects: list[GrammaticalSubject], organizations: TextSpans, has_single_author: bool
) -> Iterator[_Clause]:
    """Split `text` into clauses, each with its grammatical subject."""
    discloser = _UNKNOWN_SUBJECT._replace(authors=((0, False),)) if has_single_author else _UNKNOWN_SUBJECT
    subject_starts, organization_starts = (
        [subject.start for subject in subjects],
        {start for start, _ in organizations},
    )
    for start, end in split_sentences(text):
        sentence_subjects = subjects[bisect_left(subject_starts, start) : bisect_left(subject_starts, end)]
        # A sentence with no subject inherits the previous one if it starts like a list of interests.
        inherits_subject = start not in organization_starts and (
            compile_trigger_pattern("verbs").match(text, start) or _starts_interest_list(text, start, end)
        )
        current_subject, clause_start = (
            discloser if inherits_subject and not discloser.is_collective else _UNKNOWN_SUBJECT,
            start,
        )
        has_other_subject = False
        for subject in sentence_subjects:
            if subject.role is SubjectRole.RECIPIENT:
                yield _Clause(subject, clause_start, subject.end, start)
                clause_start = subject.end
            elif (
                subject.role is SubjectRole.DISCLOSER
                or not (has_other_subject or current_subject.authors)
                or subject.role is SubjectRole.OTHER
            ):
                if current_subject.authors or subject.role is not SubjectRole.OTHER:
                    yield _Clause(
                        current_subject, clause_start, subject.start, min(start, current_subject.start)
                    )
                    clause_start = subject.start
                discloser = subject if subject.role is SubjectRole.DISCLOSER else discloser
                has_other_subject = subject.role is SubjectRole.OTHER
                current_subject = _UNKNOWN_SUBJECT if has_other_subject else discloser
        yield _Clause(current_subject, clause_start, end, min(start, current_subject.start))
        discloser = (
            _UNKNOWN_SUBJECT
            if has_other_subject and compile_trigger_pattern("relatives").search(text, start, end)
            else discloser
        )


def _starts_interest_list(text: str, start: int, end: int) -> bool:
    if compile_trigger_pattern("study_funding").match(text, start, end):
        return False
    trigger_match = compile_relation_pattern().search(text, start, min(end, start + _WINDOW_SIZE))
    return bool(trigger_match) and not compile_trigger_pattern("verbs").search(
        text, start, trigger_match.start() if trigger_match else start
    )


def _assign_relation_types(
    text: str, organization_spans: list[tuple[int, int, int]], start: int, end: int
) -> Iterator[tuple[int, list[str]]]:
    """Yield the index of each related organization with the relation types before it, or else after it."""
    relations: list[str] = []
    previous_end, is_third_party = start, False
    for position, (index, span_start, span_end) in enumerate(organization_spans):
        gap, next_start = (
            text[previous_end:span_start],
            organization_spans[position + 1][1] if position + 1 < len(organization_spans) else end,
        )
        left_context = _PARENTHETICAL_PATTERN.sub("", gap) if position else gap
        relations = (
            _find_relation_types(left_context.rpartition(";")[2])
            or _find_relation_types(left_context)
            or relations
        )
        is_third_party = bool(
            (position and _DEPENDENT_NAME_PATTERN.fullmatch(gap))
            or (
                is_third_party
                and _CONJUNCTION_PATTERN.fullmatch(gap)
                and not (gap[0] == "," and text.find(")", span_end, end) < 0)
            )
            or compile_trigger_pattern("bystander", after=r"\s(?:the\s)?$").search(gap[-_WINDOW_SIZE:])
        )
        if not is_third_party:
            parenthetical = _PARENTHETICAL_PATTERN.match(text, span_end, next_start)
            yield (
                index,
                (parenthetical and _find_relation_types(parenthetical[0]))
                or relations
                or _find_relation_types(text[span_end:end][: 4 * _WINDOW_SIZE]),
            )
        previous_end = span_end


def _find_relation_types(text: str) -> list[str]:
    return list(dict.fromkeys(str(match.lastgroup) for match in compile_relation_pattern().finditer(text)))
