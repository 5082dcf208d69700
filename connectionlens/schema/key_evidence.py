"""The evidence that one field references another: names, coverage, and the coverage expected by chance."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import PurePosixPath

import numpy as np
from numpy.typing import NDArray

from connectionlens.model.entity import EntityType
from connectionlens.schema.field_roles import (
    FieldRole,
    compute_party_side,
    find_entity_type,
    get_terms,
    has_term,
    is_key_name,
    list_base_forms,
    list_base_terms,
    split_words,
)
from connectionlens.schema.profile import GLOBAL_CODE_LENGTH, FieldProfile, SourceProfile, ValueShape

# Name scores, from the strongest evidence to the weakest.
TABLE_NAME = 1.0
TABLE_NAME_SUFFIX = 0.9
TABLE_NAME_WORD = 0.85
KEY_NAME = 0.8
KEY_NAME_SUFFIX = 0.7
WEAK_NAME = 0.5
#: The name only fits the target, as `created_by` fits `users`, so the values must single it out.
COMPATIBLE_NAME = 0.4

#: Integers below this occur in every table, as ids, counts and codes.
SMALL_INTEGER = 1000
_LONG_CODE_LENGTH = 6
_MIN_CHANCE = 0.001
_MIN_UNIQUENESS = 0.98
#: A register that keeps the history of its records repeats their ids.
_MIN_VERSIONED_UNIQUENESS = 0.5
_MIN_PREFIX_LENGTH = 3
_CHANCE_SAMPLE_SIZE = 512


@lru_cache(1 << 14)
def stem_words(name: str, *ignored_lists: str) -> tuple[str, ...]:
    from snowballstemmer import stemmer

    ignored = frozenset[str]().union(*map(get_terms, ignored_lists))
    return tuple(stemmer("english").stemWords([word for word in split_words(name) if word not in ignored]))


@dataclass(eq=False)
class KeyField:
    """A profiled field, as a candidate key or reference."""

    source: SourceProfile
    profile: FieldProfile
    #: The paths of all fields of its collection. Files with equal signatures are parts or versions of one table.
    signature: frozenset[str]
    has_named_records: bool
    is_primary: bool = False

    @cached_property
    def directory(self) -> str:
        return str(PurePosixPath(self.source.info.path).parent)

    @cached_property
    def is_headerless(self) -> bool:
        return self.profile.label.isdecimal()

    @cached_property
    def has_key_name(self) -> bool:
        return is_key_name(self.profile.label) or self.profile.role is FieldRole.IDENTIFIER

    @cached_property
    def is_endpoint(self) -> bool:
        """True for the names of the two references of an edge table: `source`, `payer_id`, `node_1`."""
        name = self.profile.label
        return bool(compute_party_side(name)) or (
            name[-1:] in "12" and self.stem in ("node", "entiti", "person")
        )

    @cached_property
    def is_agent(self) -> bool:
        """True if the name denotes a person or an organization by its role: `author_id`, `created_by`, `payee`."""
        label = self.profile.label
        return has_term(label, "agent") or abs(compute_party_side(label)) > 1

    @cached_property
    def has_party_records(self) -> bool:
        name = self.profile.collection_name
        return (
            any("+" in path for path in self.signature)
            or find_entity_type(name) in (EntityType.PERSON, EntityType.ORGANIZATION)
            or not get_terms("party_table").isdisjoint(list_base_terms(name))
        )

    @cached_property
    def stem_words(self) -> tuple[str, ...]:
        """The stemmed words of the name, without `id` and one-letter table prefixes: `o_custkey` gives `cust`."""
        words = [word for word in split_words(self.profile.label) if len(word) > 1]
        if words and self.has_key_name and get_terms("key").isdisjoint(words):
            words[-1] = words[-1].removesuffix("id")
        return stem_words(" ".join(words), "key", "number")

    @cached_property
    def stem(self) -> str:
        return "".join(self.stem_words)

    @cached_property
    def table_words(self) -> tuple[str, ...]:
        return stem_words(self.profile.collection_name, "table_affix")

    @cached_property
    def own_name_score(self) -> float:
        """The evidence that the field identifies the records of its own collection."""
        if not self.stem:
            return TABLE_NAME if self.has_key_name else 0
        return _score_table_name(self, self.table_words) if self.has_key_name else 0

    @cached_property
    def is_unique(self) -> bool:
        return self.profile.distinct_count >= _MIN_UNIQUENESS * self.profile.value_count

    @cached_property
    def can_be_key(self) -> bool:
        profile = self.profile
        is_versioned = (
            self.is_global_code
            and self.has_key_name
            and profile.is_top_level
            and profile.distinct_count >= _MIN_VERSIONED_UNIQUENESS * profile.value_count
        )
        is_complete = profile.value_count >= 0.9 * profile.record_count
        return (self.is_unique or is_versioned) and is_complete and not self.is_year

    @property
    def is_year(self) -> bool:
        """True for a year, which can only be a part of a composite key."""
        return self.profile.role is FieldRole.DATE

    @cached_property
    def is_integer(self) -> bool:
        return self.profile.shape is ValueShape.INTEGER

    @cached_property
    def is_serial(self) -> bool:
        """True for a dense range of integers near zero, which includes any column of small integers."""
        values = self.profile.values
        low, high = int(values[min(int(values.searchsorted(0)), len(values) - 1)]), int(values[-1])
        return self.is_integer and (high < SMALL_INTEGER or (low < SMALL_INTEGER and 4 * len(values) > high))

    @cached_property
    def is_dense(self) -> bool:
        """True for integers that fill most of their range, as a row number does."""
        values = self.profile.values
        return 2 * len(values) > int(values[-1]) - int(values[0])

    @cached_property
    def is_long_code(self) -> bool:
        profile = self.profile
        has_digits = any(map(str.isdigit, profile.example))
        return profile.shape is ValueShape.CODE and has_digits and profile.mean_length >= _LONG_CODE_LENGTH

    @cached_property
    def is_global_code(self) -> bool:
        return self.is_long_code and self.profile.mean_length >= GLOBAL_CODE_LENGTH

    @cached_property
    def rank(self) -> tuple[object, ...]:
        """Of two fields with the same values, the one with the higher rank is the key."""
        profile = self.profile
        is_main_table = self.own_name_score, self.has_named_records, len(profile.values), len(self.signature)
        return *is_main_table, self.source.info.checksum, -profile.field_index

    def contains(self, values: NDArray[np.int64]) -> NDArray[np.bool_]:
        keys = self.profile.values
        return np.asarray(keys[keys.searchsorted(values).clip(max=len(keys) - 1)] == values)


def score_names(reference: KeyField, key: KeyField) -> float:
    """Return the evidence in the field and table names that `reference` points to `key`."""
    scores = [0.0]
    if key.is_primary:
        table_score = _score_table_name(reference, key.table_words)
        # `order_id` may reference `orders_archive`, and probably not `order_items`.
        is_modifier = table_score == TABLE_NAME_WORD and not "".join(key.table_words).endswith(reference.stem)
        is_doubtful = is_modifier and key.is_serial and key.stem != reference.stem
        scores.append(COMPATIBLE_NAME if is_doubtful else table_score)
        is_same_table = (
            key.source is reference.source
            and key.profile.collection_index == reference.profile.collection_index
        )
        if is_same_table and has_term(reference.profile.label, "hierarchy"):
            scores.append(WEAK_NAME)
        if reference.is_agent and key.has_party_records:
            is_organization = find_entity_type(key.profile.collection_name) is EntityType.ORGANIZATION
            has_same_type = is_organization and has_term(reference.profile.label, "organization_party")
            scores.append(WEAK_NAME if has_same_type else COMPATIBLE_NAME)
    if key.stem and (key.has_key_name or key.is_primary or key.is_long_code):
        repeats_header = reference.profile.label == key.profile.label and not reference.is_unique
        if reference.stem == key.stem and (reference.has_key_name or not key.is_serial or repeats_header):
            scores.append(KEY_NAME)
        elif reference.has_key_name and reference.stem_words[-len(key.stem_words) :] == key.stem_words:
            scores.append(KEY_NAME_SUFFIX)
    return max(scores)


def _score_table_name(field: KeyField, table_words: tuple[str, ...]) -> float:
    if not field.stem or not table_words:
        return 0
    table_stem = "".join(table_words)
    if table_stem in (field.stem, *stem_words(field.stem)):
        return TABLE_NAME
    if not {*list_base_forms(field.stem)}.isdisjoint(list_base_forms(table_stem)):
        return TABLE_NAME_SUFFIX
    if field.has_key_name and field.stem_words[-len(table_words) :] == table_words:
        return TABLE_NAME_SUFFIX
    if field.has_key_name and (
        field.stem in table_words or table_words[-len(field.stem_words) :] == field.stem_words
    ):
        return TABLE_NAME_WORD
    # An abbreviation such as `cust_id`, or a phrase such as `ship_via` or `country_of_origin`.
    is_prefix = [
        len(word) >= _MIN_PREFIX_LENGTH and table_words[-1].startswith(word) for word in field.stem_words
    ]
    if not any(is_prefix) or (
        len(table_words) > 1 < len(is_prefix) and table_words[0] not in field.stem_words
    ):
        return 0
    # `vote_type_id` identifies a type and not a vote, and `id_client_final` a client.
    is_head_first = split_words(field.profile.label)[0] in get_terms("key") | get_terms("number")
    return WEAK_NAME if is_prefix[0 if is_head_first else -1] else COMPATIBLE_NAME


def estimate_chance(reference: KeyField, key: KeyField) -> float:
    """Return the coverage of `reference` by `key` that is expected if the fields are unrelated.

    For integers, it is the coverage of slightly shifted values. If that is high only because the key is a dense range
    far from zero, the coverage of rescaled values is used, since few other columns fall into such a range.
    """
    if key.is_serial:
        return 1
    if not key.is_integer:
        # Short codes are concentrated on few letters, hence the small alphabet.
        return min(1, max(_MIN_CHANCE, len(key.profile.values) / 12 ** min(key.profile.mean_length, 20)))
    return max(
        _MIN_CHANCE,
        min(estimate_local_chance(reference, key), _compute_coverage(reference, key, (0.7, 1.4), 0)),
    )


def estimate_local_chance(reference: KeyField, key: KeyField) -> float:
    return max(_compute_coverage(reference, key, (1,), shift) for shift in (-3, 3))


def _compute_coverage(reference: KeyField, key: KeyField, factors: tuple[float, ...], shift: int) -> float:
    values = reference.profile.values
    sample = values[:: len(values) // _CHANCE_SAMPLE_SIZE + 1]
    rescaled = (sample if factor == 1 else (sample.clip(0) * factor).astype(np.int64) for factor in factors)
    return max(float(key.contains(values + shift).mean()) for values in rescaled)


def compute_surprise(match_count: int, value_count: int, chance: float) -> float:
    """Return the negative log of the Chernoff bound on the probability of `match_count` matches by chance."""
    coverage = match_count / value_count
    if coverage <= chance:
        return 0
    miss_term = (1 - coverage) * math.log((1 - coverage) / (1 - chance)) if coverage < 1 else 0
    return value_count * (coverage * math.log(coverage / chance) + miss_term)


def compute_range_fit(reference: KeyField, key: KeyField) -> float:
    """Return the probability that as many random key values as `reference` has all stay at or below its maximum."""
    keys, values = key.profile.values, reference.profile.values
    return float((keys.searchsorted(values[-1], "right") / len(keys)) ** len(values))
