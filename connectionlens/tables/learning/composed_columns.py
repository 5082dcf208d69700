"""Composed columns, for examples that are full names when a table stores the parts of names separately."""

from collections.abc import Collection, Iterator
from itertools import permutations

import numpy as np

from connectionlens.tables.encoding import NULL_CODE
from connectionlens.tables.learning.facts import FactBase, Relation

#: Per text between the two values, the text between the two column names in the composed column's name.
_NAME_SEPARATORS = {" ": " + ", ", ": " +, "}
_MAX_SAMPLED_VALUES = 200


def add_columns_for_values(facts: FactBase, values: Collection[str]) -> bool:
    """Add each concatenation of two columns that contains at least half of `values`, unless a column already does.

    Return whether a column was added.
    """
    sample = sorted(set(values))[:_MAX_SAMPLED_VALUES]
    if 2 * sum(map(facts.contains_value, sample)) >= len(sample):
        return False
    is_added = False
    for separator, name_separator in _NAME_SEPARATORS.items():
        splits = [
            (index, facts.encode_value(first), facts.encode_value(second))
            for index, value in enumerate(sample)
            for first, second in _split_value(value, separator)
        ]
        for relation in facts.relations.values() if splits else ():
            part_codes = [code for _, *codes in splits for code in codes]
            names = [name for name, codes in relation.codes.items() if np.isin(codes, part_codes).any()]
            for first, second in permutations(names, 2):
                pairs = set(zip(relation.codes[first].tolist(), relation.codes[second].tolist(), strict=True))
                if 2 * len({index for index, *codes in splits if tuple(codes) in pairs}) >= len(sample):
                    is_added |= add_composed_column(facts, relation, first + name_separator + second)
    return is_added


def add_composed_column(facts: FactBase, relation: Relation, name: str) -> bool:
    """Add the column `name` to `relation` if it is absent and names two of its columns. Return whether it was added."""
    for separator, name_separator in _NAME_SEPARATORS.items():
        first, _, second = name.partition(name_separator)
        if name not in relation.codes and first in relation.codes and second in relation.codes:
            pairs = zip(relation.codes[first].tolist(), relation.codes[second].tolist(), strict=True)
            cells = [
                "" if NULL_CODE in codes else separator.join(facts.texts[code] for code in codes)
                for codes in pairs
            ]
            facts.add_column(relation, name, cells)
            return True
    return False


def _split_value(value: str, separator: str) -> Iterator[tuple[str, str]]:
    parts = value.split(separator)
    for index in range(1, len(parts)):
        yield separator.join(parts[:index]), separator.join(parts[index:])
