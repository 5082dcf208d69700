"""Composes person names from the fields that hold their parts."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from connectionlens.model.column import REAL_LABEL, Column, FieldRule, NullLabel, NullStatus
from connectionlens.model.tree import Field, Kind
from connectionlens.model.write_batch import DERIVED_NODE_OFFSET
from connectionlens.names.legal_forms import ends_with_legal_form
from connectionlens.rules.fields import ResolvedFieldRule
from connectionlens.schema.name_parts import NameGroup, find_name_groups
from connectionlens.text.normalization import tokenize

_COMPOSED_NAME_RULE = ResolvedFieldRule(FieldRule(holds="person", joins=False), False, False, (), (), "")


@dataclass(slots=True)
class ColumnWithNodes:
    """A column, with the node and parent indices of its occurrences."""

    column: Column
    resolved_rule: ResolvedFieldRule
    node_indices: NDArray[np.int64]
    parent_indices: NDArray[np.int64]
    #: For each value, the indices of the nodes that contain it.
    nodes_by_value: list[list[int]]
    null_labels: dict[int, NullLabel] = field(default_factory=dict)
    #: The indices of the values that occur only as parts of composed names, and so skip extraction.
    name_part_codes: set[int] = field(default_factory=set)

    def iter_real_occurrences(self) -> Iterator[tuple[int, int, int]]:
        """Yield the occurrence index, parent index and value index of each occurrence that is not null."""
        occurrences = enumerate(zip(self.parent_indices.tolist(), self.column.codes.tolist(), strict=True))
        for index, (parent, code) in occurrences:
            if self.null_labels.get(code, REAL_LABEL).status is NullStatus.REAL:
                yield index, parent, code


#: By parent index, the column and value index of each name part.
_PartsByParent = dict[int, list[tuple[ColumnWithNodes, int]]]


def compose_names(columns: Sequence[ColumnWithNodes]) -> list[ColumnWithNodes]:
    """Return a column of full names for each group of sibling fields that a rule declares or that is detected."""
    name_columns: list[ColumnWithNodes] = []
    named_parents: defaultdict[int, set[int]] = defaultdict(set)
    for group in (*_list_declared_groups(columns), *find_name_groups([item.column for item in columns])):
        given, middle, trailing = (
            _index_parts(columns, indices) for indices in (group.given, group.middle, group.trailing)
        )
        for index in group.family:
            if name_column := _compose_name_column(columns[index], given, middle, trailing, named_parents):
                name_columns.append(name_column)
    return name_columns


def _list_declared_groups(columns: Sequence[ColumnWithNodes]) -> list[NameGroup]:
    rules = [column.resolved_rule for column in columns]
    return [
        NameGroup(
            given=[index for index, rule in enumerate(rules) if rule_index in rule.given_name_rules],
            family=[index for index, rule in enumerate(rules) if rule_index in rule.family_name_rules],
            middle=[],
            trailing=[],
        )
        for rule_index in sorted({rule_index for rule in rules for rule_index in rule.family_name_rules})
    ]


def _index_parts(columns: Sequence[ColumnWithNodes], indices: list[int]) -> _PartsByParent:
    parts: _PartsByParent = defaultdict(list)
    for index in indices:
        for _, parent, code in columns[index].iter_real_occurrences():
            parts[parent].append((columns[index], code))
    return parts


def _compose_name_column(
    family: ColumnWithNodes,
    given: _PartsByParent,
    middle: _PartsByParent,
    trailing: _PartsByParent,
    named_parents: defaultdict[int, set[int]],
) -> ColumnWithNodes | None:
    """`named_parents` has, by the `id` of a column, the parents in which its value is already part of a name."""
    column, given_field_name = family.column, ""
    name_parts: dict[int, tuple[str, str, str]] = {}
    part_codes, standalone_codes = set(), set()
    for index, parent, code in family.iter_real_occurrences():
        if parent in named_parents[id(family)]:
            continue
        if parent not in given:
            standalone_codes.add(code)
            continue
        given_column, given_code = given[parent][0]
        is_organization = any(
            map(_is_organization, (column.values[code], given_column.column.values[given_code]))
        )
        if is_organization or parent in named_parents[id(given_column)]:
            standalone_codes.add(code)
            continue
        given_field_name = given_field_name or given_column.column.field.name
        leading_parts, trailing_parts = (
            [(given_column, given_code), *middle.get(parent, ())],
            trailing.get(parent, []),
        )
        for part_column, part_code in leading_parts + trailing_parts:
            part_column.name_part_codes.add(part_code)
        named_parents[id(family)].add(parent)
        named_parents[id(given_column)].add(parent)
        part_codes.add(code)
        leading, last = (
            " ".join(part.column.values[c] for part, c in parts) for parts in (leading_parts, trailing_parts)
        )
        name_parts[index] = leading, column.values[code], last
    family.name_part_codes |= part_codes - standalone_codes
    if not name_parts:
        return None
    occurrences = list(name_parts)
    name_field = Field(
        f"{column.field.path}+{given_field_name}", "name", Kind.NAME, detail=_get_table_name(column.field)
    )
    names = Column.from_cells("", _join_name_parts(list(name_parts.values())), _COMPOSED_NAME_RULE.rule)
    node_indices = family.node_indices[occurrences] + DERIVED_NODE_OFFSET
    nodes_by_value: defaultdict[int, list[int]] = defaultdict(list)
    for code, node_index in zip(names.codes.tolist(), node_indices.tolist(), strict=True):
        nodes_by_value[code].append(node_index)
    names = replace(names, field=name_field, record_indices=column.record_indices[occurrences])
    parent_indices = family.parent_indices[occurrences]
    return ColumnWithNodes(
        names, _COMPOSED_NAME_RULE, node_indices, parent_indices, list(nodes_by_value.values())
    )


def _is_organization(name_part: str) -> bool:
    return len(name_part.split()) > 1 and ends_with_legal_form(name_part)


def _get_table_name(source_field: Field) -> str:
    return source_field.detail if source_field.kind is Kind.CELL else ""


def _join_name_parts(name_parts: list[tuple[str, str, str]]) -> list[str]:
    """Return the full name of each (given names, family name, trailing names) in `name_parts`."""
    full_names = [_find_full_name(given, family) for given, family, _ in name_parts]
    # A field called `name` may already hold the full name. In a few rows only, it is a name that repeats a word.
    holds_full_names = 10 * sum(map(bool, full_names)) > len(full_names)
    return [
        " ".join(f"{full_name if full_name and holds_full_names else f'{given} {family}'} {trailing}".split())
        for (given, family, trailing), full_name in zip(name_parts, full_names, strict=True)
    ]


def _find_full_name(given: str, family: str) -> str | None:
    """Return the one of `given` and `family` that starts or ends with the other."""
    for whole, part in ((family, given), (given, family)):
        whole_tokens, part_tokens = tokenize(whole), tokenize(part)
        affixes = whole_tokens[: len(part_tokens)], whole_tokens[-len(part_tokens) :]
        if len(whole.split()) > 1 and len(whole_tokens) > len(part_tokens) and part_tokens in affixes:
            return whole
    return None
