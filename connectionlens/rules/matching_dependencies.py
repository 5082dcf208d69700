"""Matching dependencies: the `[[match]]` section of a rules file.

[[match]]
when = ["author.name ~ author.name", "author.country = author.country"]
through = "author.paper -> paper.id"
merge = ["name: longest", "affiliation: union"]
"""

import re
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple, Self

from connectionlens.model.errors import UsageError, build_unknown_name_error
from connectionlens.rules.parser import RuleEntry, RulesFile

#: Default threshold of `~`, as the TF-IDF cosine similarity of character trigrams.
DEFAULT_MIN_SIMILARITY = 0.6

_CONDITION_PATTERN = re.compile(r"([^~=]+)([~=])([^~=]+)")


class Attribute(NamedTuple):
    """`table.column`. `table` is empty for an unqualified column name."""

    table: str
    column: str

    @classmethod
    def parse(cls, text: str) -> Self:
        table, dot, column = text.partition(".")
        return cls(table.strip(), column.strip()) if dot else cls("", text.strip())


class Condition(NamedTuple):
    """A similarity (`~`) or equality (`=`) predicate. Equality ignores case, accents and punctuation."""

    left: Attribute
    right: Attribute
    exact: bool


class Reference(NamedTuple):
    """A foreign key reference such as `author.paper -> paper.id`."""

    source: Attribute
    target: Attribute


class MergeFunction(StrEnum):
    """The function that selects the value of a merged record."""

    LONGEST = "longest"
    COMMONEST = "commonest"
    UNION = "union"
    INFORMATIVE = "informative"
    MIN = "min"
    MAX = "max"


@dataclass(frozen=True)
class MatchingDependency:
    """Two rows match if all `conditions` hold and, if `through` is set, they reference matching rows."""

    #: All `left` attributes belong to one table, and all `right` attributes to one table (possibly the
    #: same).
    conditions: tuple[Condition, ...]
    through: tuple[Reference, ...] = ()
    merge: tuple[tuple[str, MergeFunction], ...] = ()
    min_similarity: float = DEFAULT_MIN_SIMILARITY
    #: Source location, for error messages.
    location: str = ""

    @property
    def tables(self) -> tuple[str, str]:
        return self.conditions[0].left.table, self.conditions[0].right.table

    def bind_tables(self, left: str, right: str) -> Self:
        """Return a copy with unqualified attributes bound to the tables `left` and `right`."""
        conditions = tuple(
            Condition(
                Attribute(left_attribute.table or left, left_attribute.column),
                Attribute(right_attribute.table or right, right_attribute.column),
                exact,
            )
            for left_attribute, right_attribute, exact in self.conditions
        )
        return replace(self, conditions=conditions)

    @classmethod
    def parse(
        cls, *conditions: str, min_similarity: float = DEFAULT_MIN_SIMILARITY, location: str = "--match"
    ) -> Self:
        """Build a dependency from condition strings such as `walmart.title ~ amazon.title`."""
        return cls(_parse_conditions(conditions, location), min_similarity=min_similarity, location=location)


def read_matching_dependencies(rules: RulesFile) -> list[MatchingDependency]:
    """Parse the `[[match]]` sections of `rules`."""
    return [
        _parse_dependency(entry)
        for entry in rules.iter_entries("match", ("when", "through", "merge", "least"))
    ]


def _parse_dependency(entry: RuleEntry) -> MatchingDependency:
    min_similarity = entry.get_value("least", float, DEFAULT_MIN_SIMILARITY)
    if not 0 < min_similarity <= 1:
        raise UsageError(
            f"{entry.error_context}: 'least' must be greater than 0 and at most 1; got {min_similarity}."
        )
    rule = MatchingDependency(
        _parse_conditions(entry.get_strings("when"), entry.error_context),
        tuple(
            _parse_reference(text, entry.error_context)
            for text in entry.get_strings("through", required=False)
        ),
        tuple(_parse_merge(text, entry.error_context) for text in entry.get_strings("merge", required=False)),
        min_similarity,
        entry.error_context,
    )
    if rule.through and sorted(source.table for source, _ in rule.through) != sorted(set(rule.tables)):
        raise UsageError(
            f"{entry.error_context}: 'through' must have exactly one reference from each table of 'when'."
        )
    return rule


def _parse_conditions(texts: tuple[str, ...], location: str) -> tuple[Condition, ...]:
    conditions: list[Condition] = []
    for text in texts:
        if not (parts := _CONDITION_PATTERN.fullmatch(text.strip())):
            raise UsageError(
                f"{location}: invalid condition {text!r}. Expected 'table.column ~ table.column' or '='."
            )
        left, right = Attribute.parse(parts[1]), Attribute.parse(parts[3])
        first = conditions[0] if conditions else (left, right)
        if left.table != first[0].table:
            left, right = right, left
        if (left.table, right.table) != (first[0].table, first[1].table):
            raise UsageError(f"{location}: every condition of one rule must compare the same two tables.")
        conditions.append(Condition(left, right, exact=parts[2] == "="))
    return tuple(conditions)


def _parse_reference(text: str, location: str) -> Reference:
    source, arrow, target = text.partition("->")
    if not arrow:
        raise UsageError(f"{location}: invalid reference {text!r}. Expected 'table.column -> table.column'.")
    return Reference(Attribute.parse(source), Attribute.parse(target))


def _parse_merge(text: str, location: str) -> tuple[str, MergeFunction]:
    column, colon, function_name = (part.strip() for part in text.rpartition(":"))
    if not colon:
        raise UsageError(f"{location}: invalid merge rule {text!r}. Expected 'column: longest'.")
    if function_name not in list(MergeFunction):
        raise build_unknown_name_error(
            "merge function", function_name, list(map(str, MergeFunction)), location
        )
    return column, MergeFunction(function_name)
