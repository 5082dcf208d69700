"""Applies `[[tie]]` rules to the mentions of a group of sources."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Generic, NamedTuple, TypeVar

from connectionlens.model.column import REAL_LABEL, NullLabel, NullStatus
from connectionlens.model.entity import EntityType
from connectionlens.model.relation import FieldMention, FieldText
from connectionlens.model.tree import Field
from connectionlens.relations.extractor import extract_disclosed_relations
from connectionlens.rules.path_patterns import PathPatterns
from connectionlens.rules.relations import TieRule

_YEAR_PATTERN = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
_FULL_NAME_PATTERN = re.compile(r"\w\w\s.*[a-z]")

NodeRow = TypeVar("NodeRow", FieldMention, FieldText)


class ExtractedTie(NamedTuple):
    """A tie, with the offsets of its quotation in the value that mentions `organization`."""

    rule: TieRule
    year: int | None
    person: FieldMention
    organization: FieldMention
    relation: str
    start: int
    end: int
    is_ambiguous: bool


class TieFields:
    """The ids of the fields that tie rules select."""

    def __init__(self, rules: Sequence[TieRule], fields: Mapping[int, Field]) -> None:
        def match_fields(patterns: PathPatterns) -> set[int]:
            return {field_id for field_id, field in fields.items() if any(p.matches(field) for p in patterns)}

        #: For each statement or organization field, the last rule that selects it.
        self.rules_by_field = {
            field_id: rule for rule in rules for field_id in match_fields(rule.statement + rule.organization)
        }
        active_rules = dict.fromkeys(self.rules_by_field.values())
        self.person_fields = {rule: match_fields(rule.person) for rule in active_rules}
        self.year_fields = {rule: match_fields(rule.year) for rule in active_rules}

    def list_mention_fields(self) -> set[int]:
        return set(self.rules_by_field).union(*self.person_fields.values())

    def list_text_fields(self) -> set[int]:
        return set(self.rules_by_field).union(*self.year_fields.values())

    def list_persons(self, rule: TieRule, mentions: Iterable[FieldMention]) -> list[FieldMention]:
        return [m for m in mentions if m.field_id in self.person_fields[rule] and m.type == EntityType.PERSON]

    def list_statements(self, texts: Iterable[FieldText]) -> list[str]:
        return [
            text.text for text in texts if (rule := self.rules_by_field.get(text.field_id)) and rule.statement
        ]


class _SiblingIndex(Generic[NodeRow]):
    """Finds the persons or years that belong to a statement or organization field."""

    def __init__(self, rows: Iterable[NodeRow], tie_parent_ids: set[int]) -> None:
        """`tie_parent_ids` are the parents of the statement and organization fields."""
        self._rows_by_scope: defaultdict[int, list[NodeRow]] = defaultdict(list)
        for row in rows:
            self._rows_by_scope[row.parent_id if row.parent_id in tie_parent_ids else row.record_id].append(
                row
            )

    def find_nearest(self, mention: FieldMention) -> list[NodeRow]:
        """Return the siblings of `mention`, or else the rows of its record that are siblings of no other tie."""
        return self._rows_by_scope.get(mention.parent_id) or self._rows_by_scope.get(mention.record_id, [])


def extract_ties(
    fields: TieFields,
    persons_by_rule: Mapping[TieRule, list[FieldMention]],
    mentions: Sequence[FieldMention],
    texts: Sequence[FieldText],
    null_labels: Mapping[str, NullLabel],
) -> Iterator[ExtractedTie]:
    """Yield the ties among `mentions`. `null_labels` has the labels of the statements whose negations are unmasked."""
    texts_by_node = {text.node_id: text for text in texts if text.field_id in fields.rules_by_field}
    tie_parent_ids = {text.parent_id for text in texts_by_node.values()}
    for rule, persons in persons_by_rule.items():
        person_index = _SiblingIndex(persons, tie_parent_ids)
        year_index = _SiblingIndex(
            (text for text in texts if text.field_id in fields.year_fields[rule]), tie_parent_ids
        )
        mentions_by_node: defaultdict[int, list[FieldMention]] = defaultdict(list)
        for mention in mentions:
            if fields.rules_by_field.get(mention.field_id) is rule:
                mentions_by_node[mention.node_id].append(mention)
        for node_id, node_mentions in mentions_by_node.items():
            authors, year = (
                person_index.find_nearest(node_mentions[0]),
                _find_year(year_index.find_nearest(node_mentions[0])),
            )
            if rule.statement:
                statement = texts_by_node[node_id].text
                label = null_labels.get(statement, REAL_LABEL)
                yield from _extract_from_statement(rule, year, statement, label, authors, node_mentions)
            else:
                yield from (
                    ExtractedTie(
                        rule,
                        year,
                        author,
                        mention,
                        rule.relation,
                        mention.start,
                        mention.end,
                        len(authors) > 1,
                    )
                    for mention in node_mentions
                    if mention.type == EntityType.ORGANIZATION
                    for author in authors
                )


def _find_year(texts: Iterable[FieldText]) -> int | None:
    return next((int(match[0]) for text in texts if (match := _YEAR_PATTERN.search(text.text))), None)


def _extract_from_statement(
    rule: TieRule,
    year: int | None,
    statement: str,
    label: NullLabel,
    authors: list[FieldMention],
    mentions: list[FieldMention],
) -> Iterator[ExtractedTie]:
    # With no author list, the persons whom the statement names in full are the authors.
    authors = authors or [
        m for m in mentions if m.type == EntityType.PERSON and _FULL_NAME_PATTERN.search(m.name)
    ]
    authors = list({author.local_entity_id: author for author in authors}.values())
    organizations = [
        mention
        for mention in mentions
        if mention.type == EntityType.ORGANIZATION
        and not any(start <= mention.start < end for start, end in label.masked_spans)
    ]
    if authors and organizations and label.status is not NullStatus.NULL:
        spans = tuple((organization.start, organization.end) for organization in organizations)
        for tie in extract_disclosed_relations(statement, [author.name for author in authors], spans):
            author, organization = authors[tie.author_index], organizations[tie.organization_index]
            yield ExtractedTie(
                rule, year, author, organization, tie.relation, tie.start, tie.end, tie.is_ambiguous
            )
