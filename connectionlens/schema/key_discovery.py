"""Foreign key discovery: approximate inclusions into unique fields that chance does not explain."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from connectionlens.schema import key_evidence
from connectionlens.schema.key_evidence import KeyField, compute_range_fit, compute_surprise
from connectionlens.schema.key_index import KeyIndex
from connectionlens.schema.profile import ValueShape

#: A coverage is significant if its probability by chance is below exp(-_MIN_SURPRISE).
_MIN_SURPRISE = 9
_FULL_COVERAGE = 0.99
_HIGH_COVERAGE = 0.9
_MIN_NAMED_COVERAGE = 0.5
#: `customer_id` references `customers` even if that table is only an extract.
_MIN_EXTRACT_COVERAGE = 0.05
#: A mostly dangling reference needs this multiple of the coverage by chance.
_MIN_LIFT = 5
_MIN_RANGE_FIT = 0.02
#: With no evidence from names, small integers need this many distinct values that span the range of one key.
_MIN_UNNAMED_VALUE_COUNT = 12
#: Dense ranges of ids above this do not coincide in unrelated datasets.
_LARGE_INTEGER = 100_000


class Inclusion(NamedTuple):
    """The values of `reference` that occur in `key`."""

    reference: KeyField
    key: KeyField
    is_matched: NDArray[np.bool_]
    name_score: float

    @classmethod
    def compute(cls, reference: KeyField, key: KeyField) -> "Inclusion":
        return cls(
            reference, key, key.contains(reference.profile.values), key_evidence.score_names(reference, key)
        )

    @property
    def match_count(self) -> int:
        return int(np.count_nonzero(self.is_matched))

    @property
    def coverage(self) -> float:
        return self.match_count / len(self.is_matched)

    @property
    def covers_key(self) -> bool:
        """True if nearly all values of the key are referenced."""
        return self.match_count >= _HIGH_COVERAGE * len(self.key.profile.values)


def compute_coverage(inclusions: Sequence[Inclusion]) -> float:
    """Return the fraction of the values of one reference that any of `inclusions` matches."""
    return float(np.logical_or.reduce([item.is_matched for item in inclusions]).mean()) if inclusions else 0


class KeyDiscovery:
    """Finds the keys of each reference, in its own source first, then its directory, then the whole graph."""

    def __init__(self, fields: Sequence[KeyField], keys: Iterable[KeyField]) -> None:
        self._keys_by_scope: defaultdict[Hashable, list[KeyField]] = defaultdict(list)
        for key in keys:
            for scope in _list_scopes(key):
                self._keys_by_scope[scope].append(key)
        self._indexes: dict[Hashable, KeyIndex] = {}
        self._source_ids_by_directory: defaultdict[str, set[int]] = defaultdict(set)
        for field in fields:
            self._source_ids_by_directory[field.directory].add(field.source.info.id)

    def discover_keys(self, reference: KeyField) -> list[Inclusion]:
        """Return the foreign keys of `reference`: none, one, or one for each of several node tables."""
        if not _can_be_reference(reference):
            return []
        return self._search_inclusions(reference, _can_reference, self._select_group)

    def find_declared_keys(
        self, reference: KeyField, is_target: Callable[[KeyField], bool]
    ) -> list[Inclusion]:
        """Return the foreign keys of `reference` among the keys for which a preset's rule `is_target`."""
        return self._search_inclusions(
            reference,
            lambda inclusion: is_target(inclusion.key),
            lambda inclusions: self._select_cover(
                [item._replace(name_score=key_evidence.KEY_NAME) for item in inclusions]
            ),
        )

    def _search_inclusions(
        self,
        reference: KeyField,
        is_candidate: Callable[[Inclusion], bool],
        select: Callable[[list[Inclusion]], list[Inclusion]],
    ) -> list[Inclusion]:
        visited, inclusions, selected = {reference}, [], list[Inclusion]()
        for scope in _list_scopes(reference):
            if scope not in self._indexes:
                self._indexes[scope] = KeyIndex(self._keys_by_scope[scope])
            for key in self._indexes[scope].find_candidates(reference):
                if key not in visited:
                    visited.add(key)
                    inclusion = Inclusion.compute(reference, key)
                    if inclusion.match_count and is_candidate(inclusion):
                        inclusions.append(inclusion)
            selected = select(inclusions)
            # Only long codes are spread over several directories.
            if not reference.is_long_code and selected and scope == reference.directory:
                break
            if not reference.is_integer and compute_coverage(selected) >= _FULL_COVERAGE:
                break
        return selected

    def _select_group(self, inclusions: list[Inclusion]) -> list[Inclusion]:
        """Return the best group of equally named keys that together cover the reference."""
        groups: defaultdict[Hashable, list[Inclusion]] = defaultdict(list)
        for inclusion in inclusions:
            key = inclusion.key
            groups[key.stem, key.is_serial and key.directory].append(inclusion)
        covers = [
            cover for group in groups.values() if (cover := self._select_cover(group)) and _is_accepted(cover)
        ]
        best = max(
            covers,
            key=lambda cover: (
                *self._rank_inclusion(cover[0])[:2],
                compute_coverage(cover),
                cover[0].key.is_serial and compute_range_fit(cover[0].reference, cover[0].key),
                cover[0].key.rank,
            ),
            default=[],
        )
        is_by_range = best and best[0].key.is_serial and best[0].name_score <= key_evidence.COMPATIBLE_NAME
        if is_by_range and _has_rival(best, inclusions):
            return []
        return best

    def _select_cover(self, inclusions: list[Inclusion]) -> list[Inclusion]:
        """Return the best of `inclusions`, and those of the others that match further values."""
        cover: list[Inclusion] = []
        is_covered: NDArray[np.bool_] | None = None
        for inclusion in sorted(filter(self._is_related, inclusions), key=self._rank_inclusion, reverse=True):
            if is_covered is None:
                cover, is_covered = [inclusion], inclusion.is_matched
            elif (inclusion.is_matched & ~is_covered).any() and _is_partition(cover[0], inclusion):
                cover.append(inclusion)
                is_covered = is_covered | inclusion.is_matched
        return cover

    def _rank_inclusion(self, inclusion: Inclusion) -> tuple[object, ...]:
        reference, key = inclusion.reference, inclusion.key
        fit = compute_range_fit(reference, key) if key.is_serial else 0
        is_same_source = key.source is reference.source
        return (
            self._is_near(inclusion),
            inclusion.name_score,
            inclusion.match_count,
            is_same_source,
            fit,
            key.rank,
        )

    def _is_near(self, inclusion: Inclusion) -> bool:
        """Return True if both files are in one directory, or each is the only table of its directory."""
        directories = {inclusion.reference.directory, inclusion.key.directory}
        return len(directories) == 1 or all(
            len(self._source_ids_by_directory[path]) == 1 for path in directories
        )

    def _is_related(self, inclusion: Inclusion) -> bool:
        """Return True if the two files belong to one dataset, by their directories or by distinctive values."""
        reference, key = inclusion.reference, inclusion.key
        if reference.directory == key.directory or key.is_global_code:
            return True
        is_named = inclusion.name_score >= key_evidence.KEY_NAME_SUFFIX
        if self._is_near(inclusion):
            return is_named or not key.is_serial
        if not key.is_integer:
            return key.is_long_code and (is_named or reference.is_endpoint)
        if is_named and inclusion.covers_key and inclusion.match_count >= 2 * _MIN_UNNAMED_VALUE_COUNT:
            return inclusion.coverage >= _FULL_COVERAGE
        if key.is_serial:
            return False
        is_large = key.profile.values[0] >= _LARGE_INTEGER
        estimate = key_evidence.estimate_chance if is_large else key_evidence.estimate_local_chance
        return (is_named or reference.is_endpoint) and _is_significant(
            [inclusion], max(estimate(reference, key), 0.01)
        )


def _list_scopes(field: KeyField) -> tuple[Hashable, ...]:
    return field.source.info.id, field.directory, None


def _can_be_reference(field: KeyField) -> bool:
    is_distinctive = field.has_key_name or field.is_endpoint or field.is_long_code
    return (field.profile.distinct_count > 1 or is_distinctive) and not field.is_year


def _can_reference(inclusion: Inclusion) -> bool:
    reference, key, _, name_score = inclusion
    if not key.can_be_key or reference.is_integer != key.is_integer:
        return False
    if reference.profile.path == key.profile.path and _is_same_table_type(reference, key):
        return False
    if not (key.is_primary or name_score or (key.has_key_name and not key.is_serial)):
        return False
    if not reference.is_unique:
        return True
    if reference.stem and reference.own_name_score and not name_score:
        return False
    # Of two unique fields, the one that identifies its own records is the key.
    if key.is_serial and name_score <= reference.own_name_score:
        return not (reference.is_primary or reference.own_name_score or reference.is_dense)
    if reference.is_primary and name_score < key_evidence.TABLE_NAME:
        if reference.has_named_records and not key.has_named_records:
            return False
        if inclusion.covers_key and reference.has_named_records == key.has_named_records:
            return (
                key.rank > reference.rank
                and key_evidence.score_names(key, reference) < key_evidence.TABLE_NAME
            )
    if not reference.own_name_score or name_score > reference.own_name_score:
        return True
    return inclusion.coverage >= _HIGH_COVERAGE or not reference.has_named_records


def _is_same_table_type(left: KeyField, right: KeyField) -> bool:
    shared_count = len(left.signature & right.signature)
    return shared_count >= 0.7 * max(len(left.signature), len(right.signature))


def _is_partition(first: Inclusion, other: Inclusion) -> bool:
    """Return True if the keys of both inclusions are parts of one id space."""
    if not first.key.is_integer and (first.key.is_long_code or first.key.source is other.key.source):
        return True
    if first.name_score >= key_evidence.TABLE_NAME_SUFFIX and first.key.signature != other.key.signature:
        return False
    return bool(first.key.contains(other.key.profile.values).mean() < 0.05)


def _is_accepted(cover: list[Inclusion]) -> bool:
    reference, key, _, name_score = cover[0]
    coverage = compute_coverage(cover)
    if (
        name_score == key_evidence.TABLE_NAME
        and reference.has_key_name
        and (key.is_integer or key.is_long_code)
    ):
        return coverage >= _MIN_EXTRACT_COVERAGE
    if key.is_serial:
        return _is_serial_reference(cover, coverage)
    if not (key.is_integer or key.is_long_code):
        return _is_word_reference(cover, coverage)
    if name_score >= key_evidence.KEY_NAME_SUFFIX and coverage >= _MIN_NAMED_COVERAGE:
        return True
    # Two lists of people that share a few account numbers do not reference one another.
    if reference.is_unique and reference.has_named_records and reference.stem and reference.stem == key.stem:
        return False
    is_reference_like = (
        bool(name_score) or reference.has_key_name or reference.is_endpoint or reference.is_headerless
    )
    if key.is_global_code:
        return is_reference_like or coverage >= _MIN_NAMED_COVERAGE
    chance = min(1, sum(key_evidence.estimate_chance(reference, item.key) for item in cover))
    return (is_reference_like or coverage >= _HIGH_COVERAGE) and _is_significant(cover, chance)


def _is_significant(cover: list[Inclusion], chance: float) -> bool:
    value_count, coverage = len(cover[0].is_matched), compute_coverage(cover)
    surprise = compute_surprise(round(coverage * value_count), value_count, chance)
    return surprise >= _MIN_SURPRISE and (coverage >= _HIGH_COVERAGE or coverage >= _MIN_LIFT * chance)


def _is_word_reference(cover: list[Inclusion], coverage: float) -> bool:
    """Decide for names and short codes, which unrelated columns such as cities and states share."""
    reference, key, _, name_score = cover[0]
    if key.is_primary and name_score >= key_evidence.TABLE_NAME_WORD:
        may_dangle = key.has_key_name and cover[0].match_count > 2
        return coverage >= (_MIN_NAMED_COVERAGE if may_dangle else _HIGH_COVERAGE)
    is_large = len(key.profile.values) >= _MIN_UNNAMED_VALUE_COUNT
    if name_score >= key_evidence.KEY_NAME and key.has_key_name and (key.is_primary or is_large):
        return coverage >= _MIN_NAMED_COVERAGE
    if not key.is_primary or not key.profile.is_top_level:
        return False
    if reference.is_endpoint or (is_large and name_score == key_evidence.KEY_NAME):
        return coverage >= _HIGH_COVERAGE
    if key.profile.shape is ValueShape.TEXT:
        return False
    chance = key_evidence.estimate_chance(reference, key)
    if key.has_key_name and (name_score or reference.has_key_name):
        return coverage >= _HIGH_COVERAGE or (cover[0].covers_key and _is_significant(cover, chance))
    return coverage >= _HIGH_COVERAGE and is_large and _is_significant(cover, chance)


def _is_serial_reference(cover: list[Inclusion], coverage: float) -> bool:
    """Decide for small integers, whose inclusion alone is no evidence."""
    reference, key, _, name_score = cover[0]
    if name_score >= key_evidence.KEY_NAME_SUFFIX:
        return coverage >= _MIN_NAMED_COVERAGE
    if coverage < _HIGH_COVERAGE or not key.is_primary:
        return False
    fits_range = max(compute_range_fit(reference, item.key) for item in cover) >= _MIN_RANGE_FIT
    if name_score > key_evidence.COMPATIBLE_NAME:
        return fits_range or reference.has_key_name
    if name_score and fits_range and (coverage >= _FULL_COVERAGE or not reference.is_agent):
        return True
    if reference.is_endpoint and key.has_key_name:
        return (
            key.source is not reference.source
            or key.profile.collection_index != reference.profile.collection_index
        )
    has_enough_values = len(reference.profile.values) >= _MIN_UNNAMED_VALUE_COUNT
    is_reference_like = reference.is_headerless or (
        reference.has_key_name and "id" in reference.profile.name.lower()
    )
    return is_reference_like and has_enough_values and fits_range and coverage >= _FULL_COVERAGE


def _has_rival(cover: list[Inclusion], inclusions: list[Inclusion]) -> bool:
    """Return True if a key outside `cover` explains the reference about as well, so that the target is ambiguous."""
    reference, keys = cover[0].reference, {item.key for item in cover}
    fit = max(compute_range_fit(reference, key) for key in keys)
    return any(
        item.key not in keys
        and item.key.is_primary
        and item.name_score >= cover[0].name_score
        and item.key.directory == cover[0].key.directory
        and item.key.has_named_records >= cover[0].key.has_named_records
        and item.coverage >= compute_coverage(cover)
        and compute_range_fit(reference, item.key) >= 0.1 * fit
        for item in inclusions
    )
