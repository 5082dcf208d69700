"""Foreign keys of several columns, such as a company number that is unique only within its jurisdiction.

A composite key is a key on its *main* field, which identifies the record, and on further parts that qualify it.
"""

from collections import defaultdict
from collections.abc import Container, Hashable, Iterator, Sequence
from typing import NamedTuple

from connectionlens.model.schema import KeyPart
from connectionlens.schema.field_roles import FieldRole, has_term, split_words
from connectionlens.schema.key_discovery import Inclusion
from connectionlens.schema.key_evidence import KeyField, stem_words
from connectionlens.schema.key_index import MAX_POSTINGS

_MIN_PART_COVERAGE = 0.5


class _CompositeKey(NamedTuple):
    main: KeyField
    others: list[KeyField]


class CompositeKeyIndex:
    """The unique column groups of all collections, by directory and by the words that a reference would use."""

    def __init__(self, collections: Sequence[list[KeyField]], references: Container[KeyField]) -> None:
        """`collections` has the fields of each collection. `references` are those that have a single-column key."""
        self._siblings = {field: fields for fields in collections for field in fields}
        self._keys_by_main: defaultdict[KeyField, list[_CompositeKey]] = defaultdict(list)
        self._mains_by_word: defaultdict[Hashable, list[KeyField]] = defaultdict(list)
        for fields in collections:
            for key in _iter_composite_keys(fields, references):
                self._keys_by_main[key.main].append(key)
        for main in self._keys_by_main:
            for word in {*main.table_words, *stem_words(main.profile.label)}:
                self._mains_by_word[main.directory, word].append(main)

    def discover_key(self, reference: KeyField) -> KeyField | None:
        """Return the main field of the composite key that `reference` and its siblings point to."""
        postings = (
            self._mains_by_word.get((reference.directory, word), [])
            for word in stem_words(reference.profile.label)
        )
        candidates = [
            main
            for main in {main: None for mains in postings if len(mains) <= MAX_POSTINGS for main in mains}
            if self._can_reference(reference, main) and self.find_other_parts(reference, main)
        ]
        return max(candidates, key=_rank_main_field, default=None)

    def find_other_parts(self, reference: KeyField, main: KeyField) -> tuple[KeyPart, ...]:
        """Return the further columns by which `reference` matches `main`, or none if `main` suffices."""
        prefix = _match_name(reference, main) or set()
        for key in self._keys_by_main.get(main, ()):
            matches = [self._find_sibling(reference, prefix, part) for part in key.others]
            if len({*filter(None, matches)}) == len(matches):
                return tuple(
                    KeyPart(
                        match.profile.field_index,
                        match.profile.path,
                        part.profile.field_index,
                        part.profile.path,
                    )
                    for match, part in zip(filter(None, matches), key.others, strict=True)
                )
        return ()

    def _can_reference(self, reference: KeyField, main: KeyField) -> bool:
        if (prefix := _match_name(reference, main)) is None or not _is_included(reference, main):
            return False
        if prefix:
            return True
        # Of two tables with the same key, such as two exports of one table, only the lesser can extend the other.
        return reference.signature != main.signature and (
            reference not in self._keys_by_main or _rank_main_field(main) > _rank_main_field(reference)
        )

    def _find_sibling(self, reference: KeyField, prefix: set[str], part: KeyField) -> KeyField | None:
        """Return the field beside `reference` that holds `part`. `parent_country` goes with `parent_number`."""
        prefixes = {
            field: _match_name(field, part) for field in self._siblings[reference] if field is not reference
        }
        matches = [
            field
            for field, words in prefixes.items()
            if words is not None and words <= prefix and _is_included(field, part)
        ]
        return max(matches, key=lambda field: prefixes[field] == prefix, default=None)


def _iter_composite_keys(fields: list[KeyField], references: Container[KeyField]) -> Iterator[_CompositeKey]:
    fields_by_index = {field.profile.field_index: field for field in fields}
    for indices in fields[0].source.unique_groups:
        if indices[0] in fields_by_index:
            parts = [fields_by_index[index] for index in indices]
            mains = [part for part in parts if part not in references and _can_be_main(part)]
            if mains:
                main = max(mains, key=lambda part: (not _get_specific_words(part), len(part.profile.values)))
                yield _CompositeKey(main, [part for part in parts if part is not main])


def _can_be_main(field: KeyField) -> bool:
    """Return True for the own name or id of a record, and for a sequence number such as `line_no`."""
    if not _get_specific_words(field):
        return field.has_key_name or field.profile.role is FieldRole.NAME
    return field.has_key_name and has_term(field.profile.label, "number")


def _get_specific_words(field: KeyField) -> set[str]:
    return set(stem_words(" ".join(field.stem_words), "name")) - set(field.table_words)


def _match_name(field: KeyField, part: KeyField) -> set[str] | None:
    """Return the words that the name of `field` adds to that of `part`, or None if it does not name `part`."""
    words, specific_words = set(stem_words(" ".join(field.stem_words), "name")), _get_specific_words(part)
    if specific_words:
        is_match = specific_words <= words
    else:
        has_same_head = split_words(field.profile.label)[-1:] == split_words(part.profile.label)[-1:]
        is_match = not words.isdisjoint(part.table_words) or (
            has_same_head
            and not field.is_primary
            and (not words or has_term(field.profile.label, "hierarchy"))
        )
    return words - specific_words - set(part.table_words) if is_match else None


def _is_included(field: KeyField, part: KeyField) -> bool:
    return (
        field.is_integer == part.is_integer and Inclusion.compute(field, part).coverage >= _MIN_PART_COVERAGE
    )


def _rank_main_field(field: KeyField) -> tuple[object, ...]:
    return field.own_name_score, field.has_named_records, field.profile.record_count, field.rank
