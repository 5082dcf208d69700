"""Finds the candidate keys of a reference by value and by name, so that discovery need not compare all pairs."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

import numpy as np

from connectionlens.schema.field_roles import FieldRole
from connectionlens.schema.key_evidence import KeyField, stem_words
from connectionlens.schema.profile import SourceProfile

#: A value or a name that more keys share does not single out any of them.
MAX_POSTINGS = 32
_RANGE_NEIGHBOR_COUNT = 8
_NAME_PREFIX_LENGTH = 3


def list_key_fields(profiles: Iterable[SourceProfile]) -> list[KeyField]:
    """Return the fields that can take part in a foreign key, in an order that is independent of the load order."""
    key_fields = []
    for source in sorted(profiles, key=lambda source: (source.info.path, source.info.checksum)):
        for _, group in groupby(source.fields, key=lambda profile: profile.collection_index):
            members = list(group)
            signature = frozenset(profile.path for profile in members)
            has_names = any(profile.role is FieldRole.NAME for profile in members)
            fields = [
                KeyField(source, profile, signature, has_names) for profile in members if len(profile.values)
            ]
            if primary_key := _select_primary_key(fields):
                primary_key.is_primary = True
            key_fields += fields
    return key_fields


def _select_primary_key(fields: Sequence[KeyField]) -> KeyField | None:
    """Return the unique field that is named after its table, else the first with a key name, else the first column."""
    candidates = [
        field for field in fields if field.can_be_key and (field.has_key_name or not field.profile.position)
    ]
    return max(candidates, key=lambda field: (field.own_name_score, field.has_key_name), default=None)


class KeyIndex:
    """An index of the keys of one scope: a source, a directory or the whole graph."""

    def __init__(self, keys: Sequence[KeyField]) -> None:
        self._keys = [key for key in keys if not key.is_serial]
        values = np.concatenate([np.zeros(0, np.int64), *(key.profile.values for key in self._keys)])
        order = np.argsort(values, kind="stable")
        self._values = values[order]
        self._key_indices = np.repeat(
            np.arange(len(self._keys)), [len(k.profile.values) for k in self._keys]
        )[order]
        self._serial_keys = sorted((key for key in keys if key.is_serial), key=_get_maximum)
        self._keys_by_name: defaultdict[str, list[KeyField]] = defaultdict(list)
        for key in self._serial_keys:
            for name in {*_iter_names(key.table_words), *_iter_names(key.stem_words)}:
                self._keys_by_name[name].append(key)

    def find_candidates(self, reference: KeyField) -> list[KeyField]:
        """Return the keys that share values with `reference`, and the serial keys with a similar name or range."""
        starts, ends = (
            self._values.searchsorted(reference.profile.values, side) for side in ("left", "right")
        )
        counts = np.where(ends - starts > MAX_POSTINGS, 0, ends - starts)
        postings = np.repeat(starts - counts.cumsum() + counts, counts) + np.arange(counts.sum())
        candidates = [self._keys[index] for index in np.unique(self._key_indices[postings]).tolist()]
        if reference.is_integer:
            for name in _iter_names(reference.stem_words):
                keys = self._keys_by_name.get(name, [])
                candidates += keys if len(keys) <= MAX_POSTINGS else ()
            if (
                reference.has_key_name
                or reference.is_endpoint
                or reference.is_agent
                or reference.is_headerless
            ):
                middle = bisect_left(self._serial_keys, _get_maximum(reference), key=_get_maximum)
                candidates += self._serial_keys[
                    max(0, middle - _RANGE_NEIGHBOR_COUNT) : middle + _RANGE_NEIGHBOR_COUNT
                ]
        return candidates


def _get_maximum(field: KeyField) -> int:
    return int(field.profile.values[-1])


def _iter_names(words: tuple[str, ...]) -> Iterator[str]:
    yield "".join(words) or "/"
    yield from stem_words("".join(words))
    for word in words:
        yield word
        yield word[:_NAME_PREFIX_LENGTH]
