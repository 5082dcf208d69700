"""Finds the fields that together hold a person name, by their names or else by their values."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from connectionlens.model.column import Column
from connectionlens.model.tree import Kind
from connectionlens.names.person import get_common_surnames, is_given_name
from connectionlens.names.territories import get_default_country, parse_country
from connectionlens.schema.field_roles import classify_field_name, get_terms, get_word_map, split_words
from connectionlens.text.normalization import tokenize

_SAMPLE_SIZE = 200
_MIN_VALUE_COUNT = 5
_MIN_GIVEN_NAME_FRACTION = 0.5
#: Many surnames are also given names.
_MIN_GIVEN_NAME_MARGIN = 0.25
_MIN_COMMON_SURNAME_FRACTION = 0.05
_MAX_PART_WORD_COUNT = 3
_PLAIN_NAME = "name"
#: They mark the second family name of a Spanish or Portuguese name.
_SECOND_FAMILY_MARKERS = ("2", "segundo", "materno")
_FIRST_FAMILY_MARKERS = ("primer", "paterno")


class NameGroup(NamedTuple):
    """Column indices. A name needs a given and a family part; `middle` and `trailing` parts are optional."""

    given: list[int]
    family: list[int]
    middle: list[int]
    trailing: list[int]


def find_name_groups(columns: Sequence[Column]) -> list[NameGroup]:
    """Return the groups of `columns` that compose a name, the most certain first."""
    parts_by_owner: defaultdict[tuple[str, ...], defaultdict[str, list[int]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for index, column in enumerate(columns):
        part, owner = _parse_field_name(column.field.name)
        if part and (part == _PLAIN_NAME or _holds_words(column)):
            parts_by_owner[owner][part].append(index)
    groups = []
    for parts in parts_by_owner.values():
        # With no family name, the second part of `first`, `second`, `third` takes its position.
        groups += [
            NameGroup(
                parts["given"],
                parts["family"],
                parts["middle"] + parts["second"] + parts["third"],
                parts["suffix"],
            ),
            NameGroup(parts["given"], [] if parts["family"] else parts["second"], [], parts["third"]),
            NameGroup(parts["given"], parts[_PLAIN_NAME], parts["middle"], parts["suffix"]),
            NameGroup([] if parts["given"] else parts[_PLAIN_NAME], parts["family"], [], parts["suffix"]),
        ]
    groups = [group for group in groups if group.given and group.family]
    return groups or list(_find_groups_by_values(columns))


@lru_cache(1 << 14)
def _parse_field_name(name: str) -> tuple[str, tuple[str, ...]]:
    """Return the name part that a field holds, and the words that say whose it is: `donor` in `donor_last_name`."""
    words, parts = split_words(name), get_word_map("name_parts")
    ignored = (
        get_terms("name") | get_terms("name_qualifier") | {*_SECOND_FAMILY_MARKERS, *_FIRST_FAMILY_MARKERS}
    )
    owner = tuple(word for word in words if word not in parts and word not in ignored)
    has_name_term = not get_terms("name").isdisjoint(words)
    part = next(
        (parts[word] for word in reversed(words) if word in parts), _PLAIN_NAME if has_name_term else ""
    )
    if part == "family" and any(marker in name.lower() for marker in _SECOND_FAMILY_MARKERS):
        return "suffix", owner
    # `first_port` and `last_port` are not names.
    is_ordinal = not has_name_term and not get_terms("not_name").isdisjoint(words)
    return "" if is_ordinal and owner and words[-1] in owner else part, owner


def _sample_values(column: Column) -> list[str]:
    return column.values[:: len(column.values) // _SAMPLE_SIZE + 1]


def _holds_words(column: Column) -> bool:
    sample = _sample_values(column)
    return 2 * sum(not any(char.isdigit() or char in "/@" for char in value) for value in sample) >= len(
        sample
    )


def _find_groups_by_values(columns: Sequence[Column]) -> Iterator[NameGroup]:
    """Yield each column of given names with the adjacent column of surnames."""
    for left, right in pairwise(range(len(columns))):
        if all(_is_unlabeled(columns[index]) for index in (left, right)):
            (family_fraction, family), (given_fraction, given) = sorted(
                (_compute_given_name_fraction(columns[index]), index) for index in (left, right)
            )
            is_given = given_fraction >= max(
                _MIN_GIVEN_NAME_FRACTION, family_fraction + _MIN_GIVEN_NAME_MARGIN
            )
            if is_given and _holds_surnames(columns[family]):
                yield NameGroup([given], [family], [], [])


def _is_unlabeled(column: Column) -> bool:
    return (
        len(column.values) >= _MIN_VALUE_COUNT
        and column.field.kind in (Kind.CELL, Kind.VALUE, Kind.ELEMENT, Kind.ATTRIBUTE)
        and not column.rule.holds
        and column.values[0][:1].isalpha()
        and classify_field_name(column.field.name, "") in (None, "name")
    )


def _compute_given_name_fraction(column: Column) -> float:
    sample = [tokenize(value[:100]) for value in _sample_values(column)]
    return sum(bool(tokens) and all(map(is_given_name, tokens)) for tokens in sample) / len(sample)


def _holds_surnames(column: Column) -> bool:
    sample = _sample_values(column)
    is_short = sum(
        len(value.split()) <= _MAX_PART_WORD_COUNT and not value.islower() for value in sample
    ) >= 0.9 * len(sample)
    if not is_short or not _holds_words(column):
        return False
    if sum(bool(parse_country(value) or get_default_country(value)) for value in sample) > 0.5 * len(sample):
        return False
    surname_count = sum(not get_common_surnames().isdisjoint(tokenize(value)) for value in sample)
    return surname_count >= _MIN_COMMON_SURNAME_FRACTION * len(sample)
