"""Detects the grammatical subjects of the clauses of a disclosure statement."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from connectionlens.model.entity import TextSpans
from connectionlens.relations.author_mentions import EXACT, SHORTENED, AuthorMatcher, AuthorMention
from connectionlens.relations.patterns import compile_trigger_pattern

_CONJUNCTION_PATTERN = re.compile(
    r"(?:['’]s)?[\s.]*(?:\([^()]{0,60}\))?[\s,]*(?:(?:and|et|&|/|as well as)\s*)?", re.IGNORECASE
)
# Academic degrees, a parenthetical or a possessive may separate a subject from its verb.
_SUBJECT_SUFFIX_REGEX = r"[.,\s]*(?:(?:M\.?D|Ph\.?D|MSc|MPH|Jr)\b[.,\s]*)*(?:\([^()]{0,80}\)[,\s]*)?"
_HEADING_PATTERN = re.compile(rf"{_SUBJECT_SUFFIX_REGEX}(?:[:–—]|-\s|['’]s?\s)")
_CLAUSE_START_PATTERN = re.compile(r"(?:^|[.;:]\s*)$")
_PREPOSITION_PATTERN = re.compile(
    r"\b(?:from|for|of|by|with|at|in|to|on|outside|during|time|when|while)\s(?:the\s)?$", re.IGNORECASE
)
_DISCLOSURE_VERB_REGEX = r" (?:is|was|has|reports|reported|declares|receives|received|holds|owns|serves)\b"
#: A full name, optionally with its initials, followed by a disclosure verb.
_FULL_NAME_SUBJECT_PATTERN = re.compile(
    r"\b(?P<name>([A-Z])[a-z]+ (?:[A-Z]\.? )?([A-Z])[a-z]+)(?P<initials> \(\2[A-Z.]{0,3}\3\.?\))?"
    + _DISCLOSURE_VERB_REGEX
)
#: A name such as `C.P. Roth:` is a person, regardless of its NER label.
_INITIALED_SUBJECT_PATTERN = re.compile(
    rf"\b((?:[A-Z]\.-?){{1,3}} [A-Z][a-z]+)(?: \([A-Z]{{2,4}}\))?(?::|{_DISCLOSURE_VERB_REGEX})"
)
_RELATIVE_PRONOUN_PATTERN = re.compile(r"[,\s]*who")
_LEGAL_FORMS = frozenset({"S.A.", "B.V.", "N.V.", "S.L.", "K.K.", "A.G.", "A.B.", "S.A.S.", "L.P."})
_WINDOW_SIZE = 60


class SubjectRole(Enum):
    #: The subject of the following text. With no authors, it is an unknown person.
    DISCLOSER = auto()
    #: The subject of the preceding text: `a grant from Acme to AB`.
    RECIPIENT = auto()
    #: Refers to the previous discloser.
    PRONOUN = auto()
    #: A non-author subject, such as the study or a spouse, up to the end of the sentence.
    OTHER = auto()


class GrammaticalSubject(NamedTuple):
    start: int
    end: int
    role: SubjectRole
    #: (author index, is_ambiguous) pairs.
    authors: tuple[tuple[int, bool], ...] = ()
    #: True for a group reference such as `the authors`, which needs an explicit relation trigger word.
    is_collective: bool = False


def detect_subjects(text: str, names: Sequence[str], organizations: TextSpans) -> list[GrammaticalSubject]:
    """Return the subjects of `text`, sorted by offset and without overlap."""
    classifier = _SubjectClassifier(text, organizations)
    mentions = [
        item
        for item in AuthorMatcher(names).find_mentions(text)
        if not classifier.is_part_of_organization(item)
    ]
    candidates = [
        subject
        for group in classifier.group_coordinated_mentions(mentions)
        if (subject := classifier.classify_group(group))
    ]
    candidates += _find_unnamed_subjects(
        text, len(names), {author for subject in candidates for author, _ in subject.authors}
    )
    candidates += classifier.find_non_author_subjects(mentions)
    selected: list[GrammaticalSubject] = []
    for subject in sorted(candidates, key=lambda item: (item.start, -item.end)):
        previous = selected[-1] if selected else None
        if previous and previous.is_collective and _is_excepted(text, previous, subject):
            remaining_authors = tuple(item for item in previous.authors if item not in subject.authors)
            selected[-1] = previous._replace(end=subject.end, authors=remaining_authors)
        elif not previous or subject.start >= previous.end:
            selected.append(subject)
    return selected


def _is_excepted(text: str, collective: GrammaticalSubject, subject: GrammaticalSubject) -> bool:
    """Return True for `all authors except AB are…`, and False for `all authors except AB, who is…`."""
    exception_match = compile_trigger_pattern("but", r"[\s,(]*", r"\s+").fullmatch(
        text, collective.end, subject.start
    )
    return bool(exception_match) and not _RELATIVE_PRONOUN_PATTERN.match(text, subject.end)


class _SubjectClassifier:
    """Distinguishes author initials from company acronyms, which are more frequent in disclosures."""

    def __init__(self, text: str, organizations: TextSpans) -> None:
        self._text, self._organization_spans = text, organizations

    def is_part_of_organization(self, mention: AuthorMention) -> bool:
        """Return True if `mention` is inside an organization name, such as `AG` in `Bayer AG`."""
        if not (organization_span := self._find_enclosing_organization(mention)):
            return False
        if mention.match_level is None:
            return organization_span[0] < mention.start - 1 or organization_span[1] > mention.end + 3
        surface_form = self._text[mention.start : mention.end]
        return organization_span[0] < mention.start and not (
            "." in surface_form[:-1] and _is_confident_match(mention) and surface_form not in _LEGAL_FORMS
        )

    def group_coordinated_mentions(self, mentions: list[AuthorMention]) -> Iterator[list[AuthorMention]]:
        group: list[AuthorMention] = []
        for mention in mentions:
            if group:
                gap = self._text[group[-1].end : mention.start][: _WINDOW_SIZE * 2]
                # A list ends at `BMS` in `fees from BMS, AB reports`, and at `CD.` in `a grant to CD. AB is`.
                boundary_signals = (
                    self._follows_preposition(group[0]),
                    not group[-1].author_indices,
                    gap.isspace(),
                )
                if sum(boundary_signals) > 1 or not _CONJUNCTION_PATTERN.fullmatch(
                    compile_trigger_pattern("titles", after=r"\b\.?\s*").sub("", gap)
                ):
                    yield group
                    group = []
            group.append(mention)
        if group:
            yield group

    def classify_group(self, group: list[AuthorMention]) -> GrammaticalSubject | None:
        """Return the subject that the coordinated mentions in `group` form, or None if they are no subject."""
        text, end, left_context = self._text, group[-1].end, self._get_left_context(group[0])
        starts_clause, is_confident = (
            bool(_CLAUSE_START_PATTERN.search(left_context)),
            any(map(_is_confident_match, group)),
        )
        precedes_verb = bool(
            compile_trigger_pattern(
                "verbs", _SUBJECT_SUFFIX_REGEX if starts_clause or is_confident else r"\s"
            ).match(text, end)
        )
        if is_confident and not starts_clause and self._is_recipient(group, left_context, precedes_verb):
            return GrammaticalSubject(group[0].start, end, SubjectRole.RECIPIENT, _resolve_authors(group))
        if starts_clause:
            is_discloser = is_confident or precedes_verb or bool(_HEADING_PATTERN.match(text, end))
        else:
            # The list may have started among the companies of the clause before.
            while (
                len(group) > 1
                and not _is_confident_match(group[0])
                and self._find_enclosing_organization(group[0])
            ):
                group = group[1:]
            is_company = self._follows_preposition(group[0]) or (
                not _resolve_authors(group) and self._find_enclosing_organization(group[0])
            )
            is_discloser = (
                (precedes_verb or bool(_HEADING_PATTERN.match(text, end)))
                if is_confident
                else (precedes_verb and not is_company)
            )
        return (
            GrammaticalSubject(group[0].start, end, SubjectRole.DISCLOSER, _resolve_authors(group))
            if is_discloser
            else None
        )

    def find_non_author_subjects(self, mentions: list[AuthorMention]) -> Iterator[GrammaticalSubject]:
        """Yield the clause subjects that are person names and match no author."""
        mention_ends = {mention.end for mention in mentions}
        names = [
            AuthorMention(*match.span(1), ()) for match in _INITIALED_SUBJECT_PATTERN.finditer(self._text)
        ]
        for match in _FULL_NAME_SUBJECT_PATTERN.finditer(self._text):
            mention = AuthorMention(*match.span("name"), ())
            organization_span = self._find_enclosing_organization(mention)
            # If a period is missing, NER merges the last company with the next person.
            is_company = organization_span and organization_span[0] == mention.start and not match["initials"]
            if not is_company:
                names.append(mention)
        for mention in names:
            if not (mention.end in mention_ends or self._follows_preposition(mention)):
                yield GrammaticalSubject(mention.start, mention.end, SubjectRole.DISCLOSER)

    def _is_recipient(self, group: list[AuthorMention], left_context: str, precedes_verb: bool) -> bool:
        if precedes_verb:
            return bool(compile_trigger_pattern("inventor", after=r"\s$").search(left_context))
        are_organizations = all(
            mention.match_level is not None
            and self._find_enclosing_organization(mention)
            and mention.end - mention.start > 2
            for mention in group
        )
        return not are_organizations and bool(
            left_context.endswith(("(", "["))
            or compile_trigger_pattern("recipient", after=r"[\s:]*$").search(left_context)
        )

    def _find_enclosing_organization(self, mention: AuthorMention) -> tuple[int, int] | None:
        index = bisect_right(self._organization_spans, (mention.start + 1,)) - 1
        return (
            self._organization_spans[index]
            if index >= 0 and mention.start < self._organization_spans[index][1]
            else None
        )

    def _get_left_context(self, mention: AuthorMention) -> str:
        return compile_trigger_pattern("titles", after=r"\.?\s*$").sub(
            "", self._text[max(0, mention.start - _WINDOW_SIZE) : mention.start]
        )

    def _follows_preposition(self, mention: AuthorMention) -> bool:
        return bool(_PREPOSITION_PATTERN.search(self._get_left_context(mention)))


def _is_confident_match(mention: AuthorMention) -> bool:
    return bool(mention.author_indices) and mention.match_level in (None, EXACT, SHORTENED)


def _resolve_authors(group: list[AuthorMention]) -> tuple[tuple[int, bool], ...]:
    # `AB and AB` are both the authors who have those initials.
    count_occurrences = [mention.author_indices for mention in group].count
    return tuple(
        dict.fromkeys(
            (author, count_occurrences(mention.author_indices) < len(mention.author_indices))
            for mention in group
            for author in mention.author_indices
        )
    )


def _find_unnamed_subjects(
    text: str, author_count: int, named_authors: set[int]
) -> Iterator[GrammaticalSubject]:
    all_authors = range(author_count)
    authors_by_trigger = {
        "everyone": [(author, False) for author in all_authors],
        "the_rest": [(author, False) for author in all_authors if author not in named_authors],
        "some": [(0, False)] * (author_count == 1),
        "first": [(author, False) for author in all_authors[:1]],
        "last": [(author, False) for author in all_authors[-1:]],
    }
    for name, authors in authors_by_trigger.items():
        for match in compile_trigger_pattern(name).finditer(text):
            # `Disclosures of all authors` is a heading, so the following text does not apply to every
            # author.
            heading = _PREPOSITION_PATTERN.search(text[max(0, match.start() - _WINDOW_SIZE) : match.start()])
            yield GrammaticalSubject(
                *match.span(), SubjectRole.DISCLOSER, () if heading else tuple(authors), is_collective=True
            )
    for match in re.finditer(r"\b(?:I(?= [a-z])|[Mm]y)\b", text):
        yield GrammaticalSubject(*match.span(), SubjectRole.DISCLOSER, tuple(authors_by_trigger["some"]))
    # A title before a non-author name ends the scope of the previous author.
    for match in compile_trigger_pattern("titles", after=r"\.?\s(?-i:[A-Z])").finditer(text):
        yield GrammaticalSubject(match.start(), match.start() + 1, SubjectRole.DISCLOSER)
    for name, role in (("pronouns", SubjectRole.PRONOUN), ("relatives", SubjectRole.OTHER)):
        for match in compile_trigger_pattern(name).finditer(text):
            yield GrammaticalSubject(*match.span(), role)
    # `this study` is a subject before a verb, and not in `fees outside this study`.
    for match in compile_trigger_pattern("things").finditer(text):
        is_object = _PREPOSITION_PATTERN.search(text[max(0, match.start() - _WINDOW_SIZE) : match.start()])
        if not is_object and compile_trigger_pattern("verbs", r"\s+").match(text, match.end()):
            yield GrammaticalSubject(*match.span(), SubjectRole.OTHER)
