"""Discovery of joinable columns, which replaces type and mode declarations."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np

from connectionlens.rules.matching_dependencies import Attribute, Reference
from connectionlens.tables.arrays import Int64Array
from connectionlens.tables.encoding import NULL_CODE
from connectionlens.tables.learning.facts import FactBase, Relation
from connectionlens.text.normalization import tokenize_field_name

#: Minimum overlap coefficient of joinable columns.
_MIN_OVERLAP = 0.1
#: Integer columns that fill this fraction of their range overlap with each other by coincidence.
_MIN_RANGE_DENSITY = 0.01


@dataclass
class Domain:
    """The values of one column."""

    attribute: Attribute
    cells: Int64Array
    texts: list[str]

    @cached_property
    def values(self) -> set[int]:
        return set(self.cells.tolist()) - {NULL_CODE}

    @cached_property
    def is_key(self) -> bool:
        return len(self.values) >= 0.75 * int((self.cells != NULL_CODE).sum())

    @cached_property
    def is_dense_numeric(self) -> bool:
        """Whether the column contains row numbers, years or amounts, whose equality is uninformative."""
        texts = [self.texts[code] for code in self.values]
        if not texts or 10 * sum(
            not text.lstrip("-").replace(".", "", 1).isdecimal() for text in texts
        ) > len(texts):
            return False
        integers = [int(text) for text in texts if text.isdecimal() and len(text) < 20]
        return 2 * len(integers) < len(texts) or len(integers) >= _MIN_RANGE_DENSITY * (
            max(integers) - min(integers)
        )

    def references_by_name(self, other: "Domain") -> bool:
        """Return whether the column name references `other`, as `official_id` references `officials.id`."""
        own_tokens, table = (
            tokenize_field_name(self.attribute.column),
            tokenize_field_name(other.attribute.table),
        )
        mentions_table = any(word.rstrip("s") == part.rstrip("s") for word in own_tokens for part in table)
        return (
            mentions_table
            and other.is_key
            and tokenize_field_name(other.attribute.column)[-1:] in (own_tokens[-1:], own_tokens[:1], ["id"])
        )

    def has_same_name(self, other: "Domain") -> bool:
        own_tokens = tokenize_field_name(self.attribute.column)
        return own_tokens == tokenize_field_name(other.attribute.column) and not "".join(own_tokens).isdigit()


class JoinGraph:
    """The known `joins` between columns and, if `discover`, those that shared values suggest."""

    def __init__(self, facts: FactBase, joins: Iterable[Reference], discover: bool) -> None:
        self._facts = facts
        self.domains = {
            domain.attribute: domain
            for relation in facts.relations.values()
            for domain in self._build_domains(relation)
        }
        #: Per column, the columns that it can be joined or compared with.
        self.joinable_columns: dict[Attribute, list[Attribute]] = defaultdict(list)
        pairs = [
            (source, target)
            for source, target in joins
            if source != target or not self.domains[source].is_key
        ]
        if discover:
            domain_pairs = combinations_with_replacement(self.domains.values(), 2)
            pairs += [
                (left.attribute, right.attribute) for left, right in domain_pairs if _is_joinable(left, right)
            ]
        for start, end in dict.fromkeys(directed for pair in pairs for directed in (pair, pair[::-1])):
            self.joinable_columns[start].append(end)

    def find_candidate_columns(self, examples: Relation) -> dict[str, list[Attribute]]:
        """Return, per column of `examples`, the table columns that contain its values, best first."""
        return {
            example_domain.attribute.column: self._rank_candidate_columns(example_domain)
            for example_domain in self._build_domains(examples)
        }

    def _rank_candidate_columns(self, example_domain: Domain) -> list[Attribute]:
        domains = [domain for domain in self.domains.values() if _has_overlap(example_domain, domain)]
        if example_domain.is_dense_numeric:
            name_matches = [domain for domain in domains if example_domain.references_by_name(domain)] or [
                domain for domain in domains if example_domain.has_same_name(domain)
            ]
            is_selective = 5 * len(example_domain.values) >= len(example_domain.cells)
            domains = name_matches or [
                domain
                for domain in domains
                if is_selective and domain.is_key and example_domain.values <= domain.values
            ]
        domains.sort(
            key=lambda domain: (
                -len(example_domain.values & domain.values),
                not domain.is_key,
                not example_domain.has_same_name(domain),
            )
        )
        return [domain.attribute for domain in domains]

    def _build_domains(self, relation: Relation) -> Iterator[Domain]:
        first_versions = np.unique(relation.rows, return_index=True)[1]
        for column_name, codes in relation.codes.items():
            yield Domain(Attribute(relation.name, column_name), codes[first_versions], self._facts.texts)


def _is_joinable(domain: Domain, other: Domain) -> bool:
    if domain is other:
        return not domain.is_key
    if not _has_overlap(domain, other):
        return False
    if (
        not (domain.is_dense_numeric or other.is_dense_numeric)
        or domain.references_by_name(other)
        or other.references_by_name(domain)
    ):
        return True
    # Independent surrogate keys are not a join.
    are_surrogate_keys = (
        domain.is_key and other.is_key and tokenize_field_name(domain.attribute.column) in (["id"], ["index"])
    )
    return domain.has_same_name(other) and not are_surrogate_keys


def _has_overlap(domain: Domain, other: Domain) -> bool:
    return len(domain.values & other.values) >= max(
        1, _MIN_OVERLAP * min(len(domain.values), len(other.values))
    )
