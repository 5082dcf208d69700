"""The data of a name index, as flat arrays that can be memory-mapped, merged and sent to another process.

Each indexed name has a slot, which is its position in the concatenated segments.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, chain, compress, pairwise
from typing import Any, NamedTuple, Self

import numpy as np
import xxhash
from numpy.typing import NDArray

from connectionlens.model.arrays import expand_key_ranges
from connectionlens.model.entity import EntityType

Slots = NDArray[np.int32]
BoolArray = NDArray[np.bool_]

_ENTITY_TYPES = tuple(EntityType)
_NO_SLOTS: Slots = np.empty(0, np.int32)


def hash_keys(keys: Iterable[str]) -> NDArray[np.uint64]:
    return np.fromiter(map(xxhash.xxh3_64_intdigest, map(str.encode, keys)), np.uint64)


class TextColumn(NamedTuple):
    """Strings in UTF-8. String N spans `offsets[N]` to `offsets[N + 1]`."""

    data: NDArray[np.uint8]
    offsets: NDArray[np.int64]

    @classmethod
    def from_texts(cls, texts: Iterable[str]) -> Self:
        encoded = [text.encode(errors="replace") for text in texts]
        offsets = np.fromiter(accumulate(map(len, encoded), initial=0), np.int64)
        return cls(np.frombuffer(b"".join(encoded), np.uint8), offsets)

    @classmethod
    def concatenate(cls, columns: Sequence[Self]) -> Self:
        lengths = np.concatenate([[0], *(np.diff(column.offsets) for column in columns)])
        return cls(np.concatenate([column.data for column in columns]), lengths.cumsum())

    def select_texts(self, is_kept: BoolArray) -> "TextColumn":
        lengths = np.diff(self.offsets)
        return TextColumn(self.data[is_kept.repeat(lengths)], np.r_[0, lengths[is_kept].cumsum()])

    def get_texts(self, indices: NDArray[Any]) -> list[str]:
        data, starts, ends = self.data.data, self.offsets[indices], self.offsets[indices + 1]
        return [
            str(data[start:end], "utf-8") for start, end in zip(starts.tolist(), ends.tolist(), strict=True)
        ]


class HashedPostings(NamedTuple):
    """Parallel arrays of the hash of a key and a slot that has the key, sorted by hash."""

    hashes: NDArray[np.uint64]
    slots: Slots

    @classmethod
    def from_key_sets(cls, keys_by_slot: Sequence[Iterable[str]]) -> Self:
        key_lists = list(map(list, keys_by_slot))
        slots = np.arange(len(key_lists), dtype=np.int32).repeat(list(map(len, key_lists)))
        return cls._sort_postings(hash_keys(chain.from_iterable(key_lists)), slots)

    @classmethod
    def concatenate(cls, parts: Sequence[Self], first_slots: Sequence[int]) -> Self:
        slots = [part.slots + first_slot for part, first_slot in zip(parts, first_slots, strict=False)]
        return cls._sort_postings(np.concatenate([part.hashes for part in parts]), np.concatenate(slots))

    @classmethod
    def _sort_postings(cls, hashes: NDArray[np.uint64], slots: Slots) -> Self:
        order = hashes.argsort(kind="stable")
        return cls(hashes[order], slots[order])

    def select_slots(self, is_kept: BoolArray) -> "HashedPostings":
        rows = is_kept[self.slots]
        return HashedPostings(self.hashes[rows], renumber_slots(self.slots[rows], is_kept))

    def find_slots(self, hashes: NDArray[np.uint64]) -> tuple[Slots, NDArray[np.int64]]:
        """Return the slots of all `hashes`, and for each the index of its hash."""
        rows, hash_indices = expand_key_ranges(self.hashes, hashes)
        return self.slots[rows], hash_indices


class Vocabulary(NamedTuple):
    """Buckets of space-separated tokens, with the sorted hashes of their keys."""

    key_hashes: NDArray[np.uint64]
    buckets: TextColumn

    @classmethod
    def from_buckets(cls, tokens_by_hash: Mapping[int, Iterable[str]]) -> Self:
        key_hashes = sorted(tokens_by_hash)
        buckets = (" ".join(tokens_by_hash[key_hash]) for key_hash in key_hashes)
        return cls(np.array(key_hashes, np.uint64), TextColumn.from_texts(buckets))

    @classmethod
    def merge(cls, vocabularies: Sequence[Self]) -> Self:
        texts_by_hash: dict[int, list[str]] = {}
        for key_hashes, buckets in vocabularies:
            for key_hash, text in zip(
                key_hashes.tolist(), buckets.get_texts(np.arange(len(key_hashes))), strict=True
            ):
                texts_by_hash.setdefault(key_hash, []).append(text)
        return cls.from_buckets(
            {
                key_hash: texts if len(texts) == 1 else dict.fromkeys(" ".join(texts).split())
                for key_hash, texts in texts_by_hash.items()
            }
        )

    def select_tokens(self, token_hashes: NDArray[np.uint64]) -> "Vocabulary":
        """Return the buckets without the tokens whose hash is not in `token_hashes`."""
        buckets = list(map(str.split, self.buckets.get_texts(np.arange(len(self.key_hashes)))))
        is_kept = iter(np.isin(hash_keys(chain.from_iterable(buckets)), token_hashes).tolist())
        return Vocabulary.from_buckets(
            {
                key_hash: kept_tokens
                for key_hash, tokens in zip(self.key_hashes.tolist(), buckets, strict=True)
                if (kept_tokens := list(compress(tokens, is_kept)))
            }
        )

    def get_tokens(self, key: str) -> list[str]:
        key_hash = hash_keys([key])
        index = self.key_hashes.searchsorted(key_hash)
        is_present = index[0] < len(self.key_hashes) and self.key_hashes[index[0]] == key_hash[0]
        return self.buckets.get_texts(index)[0].split() if is_present else []


class Segment(NamedTuple):
    """The postings of some names. The first four fields are indexed by slot."""

    names: TextColumn
    #: The indexed tokens of a person joined by spaces, or "".
    person_texts: TextColumn
    #: The index of the entity type in `EntityType`.
    type_codes: NDArray[np.uint8]
    #: The number of distinct indexed tokens.
    token_counts: NDArray[np.int32]
    by_token: HashedPostings
    #: By a key of the whole name, or its acronym.
    by_name_key: HashedPostings
    #: The indexed tokens, by partial key.
    vocabulary: Vocabulary

    @classmethod
    def from_keys(
        cls,
        names: Sequence[tuple[str, str]],
        token_lists: Sequence[list[str]],
        name_keys: Sequence[set[str]],
        tokens_by_partial_key: Mapping[str, Iterable[str]],
    ) -> Self:
        """Index the (text, entity type) pairs `names`, to which `token_lists` and `name_keys` are parallel."""
        token_sets = list(map(set, token_lists))
        person_texts = (
            " ".join(tokens) if entity_type == EntityType.PERSON else ""
            for tokens, (_, entity_type) in zip(token_lists, names, strict=True)
        )
        key_hashes = hash_keys(tokens_by_partial_key).tolist()
        return cls(
            TextColumn.from_texts(text for text, _ in names),
            TextColumn.from_texts(person_texts),
            np.array([_ENTITY_TYPES.index(entity_type) for _, entity_type in names], np.uint8),
            np.fromiter(map(len, token_sets), np.int32),
            HashedPostings.from_key_sets(token_sets),
            HashedPostings.from_key_sets(name_keys),
            Vocabulary.from_buckets(dict(zip(key_hashes, tokens_by_partial_key.values(), strict=True))),
        )

    @classmethod
    def concatenate(cls, segments: Sequence[Self]) -> Self:
        names, person_texts, type_codes, token_counts, by_token, by_name_key, vocabularies = zip(
            *segments, strict=True
        )
        first_slots = _list_first_slots(segments)
        return cls(
            TextColumn.concatenate(names),
            TextColumn.concatenate(person_texts),
            np.concatenate(type_codes),
            np.concatenate(token_counts),
            HashedPostings.concatenate(by_token, first_slots),
            HashedPostings.concatenate(by_name_key, first_slots),
            Vocabulary.merge(vocabularies),
        )

    @classmethod
    def from_arrays(cls, arrays: Sequence[NDArray[Any]]) -> Self:
        """Invert `list_arrays`."""
        return cls(
            TextColumn(*arrays[:2]),
            TextColumn(*arrays[2:4]),
            arrays[4],
            arrays[5],
            HashedPostings(*arrays[6:8]),
            HashedPostings(*arrays[8:10]),
            Vocabulary(arrays[10], TextColumn(*arrays[11:])),
        )

    def select_slots(self, is_kept: BoolArray) -> "Segment":
        """Return a segment that has no text or hash of the slots that are false in `is_kept`."""
        by_token = self.by_token.select_slots(is_kept)
        return Segment(
            self.names.select_texts(is_kept),
            self.person_texts.select_texts(is_kept),
            self.type_codes[is_kept],
            self.token_counts[is_kept],
            by_token,
            self.by_name_key.select_slots(is_kept),
            self.vocabulary.select_tokens(by_token.hashes),
        )

    def list_arrays(self) -> list[NDArray[Any]]:
        columns = *self.names, *self.person_texts, self.type_codes, self.token_counts
        key_hashes, buckets = self.vocabulary
        return [*columns, *self.by_token, *self.by_name_key, key_hashes, *buckets]


def _list_first_slots(segments: Iterable[Segment]) -> list[int]:
    """Return the first slot of each of `segments`, followed by the number of slots."""
    return list(accumulate((len(segment.type_codes) for segment in segments), initial=0))


class Postings:
    """Reads `segments` as one. A lookup returns only the slots that are true in `is_active`."""

    def __init__(self, segments: Sequence[Segment], is_active: BoolArray | None = None) -> None:
        self._segments, self._first_slots = segments, _list_first_slots(segments)
        self._is_active = np.ones(self._first_slots[-1], np.bool_) if is_active is None else is_active
        self._type_codes = np.concatenate([segment.type_codes for segment in segments])
        self.is_person = self._type_codes == _ENTITY_TYPES.index(EntityType.PERSON)
        self.token_counts = np.concatenate([segment.token_counts for segment in segments])
        self.person_text_lengths = np.concatenate(
            [np.diff(segment.person_texts.offsets) for segment in segments]
        )

    def get_names(self, slots: Slots) -> list[tuple[str, str]]:
        """Return the text and entity type of each of the sorted `slots`."""
        texts = self._get_texts([segment.names for segment in self._segments], slots)
        return list(zip(texts, map(_ENTITY_TYPES.__getitem__, self._type_codes[slots].tolist()), strict=True))

    def get_person_texts(self, slots: Slots) -> list[str]:
        return self._get_texts([segment.person_texts for segment in self._segments], slots)

    def find_token_slots(self, tokens: Sequence[str]) -> tuple[Slots, NDArray[np.int64]]:
        """Return the slots that have one of `tokens`, and for each the index of that token."""
        return self._find_slots([segment.by_token for segment in self._segments], tokens)

    def find_name_key_slots(self, keys: Sequence[str]) -> Slots:
        return self._find_slots([segment.by_name_key for segment in self._segments], keys)[0]

    def list_name_key_hashes(self) -> list[int]:
        return [key_hash for segment in self._segments for key_hash in segment.by_name_key.hashes.tolist()]

    def get_bucket(self, partial_key: str) -> list[str]:
        """Return the tokens that have `partial_key`. They can repeat, and can belong to inactive slots."""
        return [token for segment in self._segments for token in segment.vocabulary.get_tokens(partial_key)]

    def list_tokens(self) -> list[str]:
        """Return the distinct tokens of all buckets."""
        vocabularies = [segment.vocabulary for segment in self._segments]
        texts = (text for keys, buckets in vocabularies for text in buckets.get_texts(np.arange(len(keys))))
        return list(dict.fromkeys(" ".join(texts).split()))

    def _get_texts(self, columns: list[TextColumn], slots: Slots) -> list[str]:
        bounds = pairwise(slots.searchsorted(self._first_slots).tolist())
        return [
            text
            for column, first_slot, (start, end) in zip(columns, self._first_slots, bounds, strict=False)
            if start < end
            for text in column.get_texts(slots[start:end] - first_slot)
        ]

    def _find_slots(
        self, parts: list[HashedPostings], keys: Sequence[str]
    ) -> tuple[Slots, NDArray[np.int64]]:
        hashes = hash_keys(keys)
        slots, indices = parts[0].find_slots(hashes)
        for part, first_slot in zip(parts[1:], self._first_slots[1:], strict=False):
            part_slots, part_indices = part.find_slots(hashes)
            slots, indices = (
                np.concatenate((slots, part_slots + first_slot)),
                np.concatenate((indices, part_indices)),
            )
        is_active = self._is_active[slots]
        return slots[is_active], indices[is_active]


def renumber_slots(slots: Slots, is_kept: BoolArray) -> Slots:
    """Return the numbers that `slots` have once the slots that are false in `is_kept` are deleted."""
    numbers: Slots = is_kept.cumsum(dtype=np.int32) - 1
    return numbers[slots]


def join_slots(arrays: Iterable[Slots]) -> Slots:
    """Concatenate `arrays`, of which there may be none."""
    return np.concatenate([_NO_SLOTS, *arrays])
