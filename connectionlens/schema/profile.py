"""Per-source statistics and encoded values, from which foreign keys are discovered without rereading the source."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from enum import StrEnum
from itertools import combinations, islice
from math import prod
from statistics import fmean
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from connectionlens.model.arrays import sort_distinct
from connectionlens.model.source_nodes import SourceInfo
from connectionlens.model.tree import Field, Kind
from connectionlens.model.write_batch import compute_content_id
from connectionlens.schema.field_roles import (
    FieldRole,
    classify_field_name,
    get_context,
    get_terms,
    has_term,
    infer_field_role,
    is_key_name,
    split_words,
)
from connectionlens.schema.source_tree import Positions, SourceTree, TreeField
from connectionlens.text.dates import is_numeric_date

#: Keys and references are compared by this many characters at most.
MAX_KEY_LENGTH = 200
#: A code of this length is unique across unrelated datasets.
GLOBAL_CODE_LENGTH = 12
_SAMPLE_SIZE = 64
#: A composite key has two or three of a table's first columns.
_MAX_COMPOSITE_POSITION = 6
_MAX_UNIQUE_GROUP_COUNT = 6
_UNIQUENESS_SAMPLE_SIZE = 2000
_MAX_MEAN_KEY_LENGTH = 100
_HASH_MULTIPLIER = 0x5851F42D4C957F2D
# pandas writes the integers of a column that has missing values as `2.0`.
_INTEGER_PATTERN = re.compile(r"([0-9]{1,18})(?:\.0)?")
_NON_KEY_PATTERN = re.compile(r"[-+]?\d*[.,]\d+|true|false|\d{4}-\d\d-\d\d.*", re.IGNORECASE)
_NON_KEY_ROLES = frozenset(
    {FieldRole.BIRTH_DATE, FieldRole.EMAIL, FieldRole.CONTACT, FieldRole.MEASURE}
    | {FieldRole.AMOUNT, FieldRole.CURRENCY, FieldRole.SHARE, FieldRole.DATE}
)


class ValueShape(StrEnum):
    INTEGER = "integer"
    #: A single token.
    CODE = "code"
    TEXT = "text"
    #: Dates, decimals and prose, which are never keys.
    OTHER = "other"


class FieldProfile(NamedTuple):
    field_index: int
    path: str
    name: str
    #: The name, preceded by that of the enclosing object if either is generic: `buyer id`, `id wikidata`.
    label: str
    collection_index: int
    collection_name: str
    #: The name of the top-level collection, under which `schema` lists the field.
    record_type: str
    record_count: int
    is_top_level: bool
    #: The position among the fields of its collection.
    position: int
    role: FieldRole | None
    shape: ValueShape
    value_count: int
    distinct_count: int
    mean_length: float
    example: str
    #: The sorted distinct results of `encode_keys`. Empty if the field cannot be a key or a reference.
    values: NDArray[np.int64]

    @property
    def field(self) -> Field:
        """The field, as far as path patterns need it."""
        return Field(self.path, self.name, Kind.VALUE)


class SourceProfile(NamedTuple):
    info: SourceInfo
    fields: list[FieldProfile]
    #: For each foreign key that the file declares, the index of its field and of the referenced collection.
    declared_keys: list[tuple[int, int]]
    #: The indices of fields that are unique only together.
    unique_groups: list[list[int]]

    def serialize(self) -> tuple[str, bytes]:
        """Return the statistics as JSON, and the encoded values of all fields as one array."""
        rows = [(*field[:-1], len(field.values)) for field in self.fields]
        return json.dumps((rows, self.declared_keys, self.unique_groups)), b"".join(
            f.values.astype("<i8").tobytes() for f in self.fields
        )

    @classmethod
    def deserialize(cls, info: SourceInfo, statistics: str, encoded_values: bytes) -> Self:
        rows, declared_keys, unique_groups = json.loads(statistics)
        values, offset, fields = np.frombuffer(encoded_values, "<i8"), 0, []
        for *row, value_count in rows:
            field = FieldProfile._make((*row, values[offset : offset + value_count]))
            fields.append(
                field._replace(role=field.role and FieldRole(field.role), shape=ValueShape(field.shape))
            )
            offset += value_count
        return cls(
            info,
            fields,
            [(field_index, collection) for field_index, collection in declared_keys],
            unique_groups,
        )


def encode_keys(texts: Sequence[str]) -> NDArray[np.int64]:
    """Return each integer as itself, so that `007` and `7.0` equal `7`, and any other text as a negative hash."""
    if max(map(len, texts), default=0) < 19 and all(map(str.isdecimal, texts)):
        return np.fromiter(map(int, texts), np.int64, len(texts))
    return np.array(
        [int(text) if text.isdecimal() and len(text) < 19 else _encode_key(text) for text in texts], np.int64
    )


def encode_field(tree: SourceTree, tree_field: TreeField) -> tuple[Positions, NDArray[np.int64]]:
    """Return the sorted indices in `tree.texts` of the values of `tree_field`, and `encode_keys` of each."""
    if tree_field.index not in tree.encoded_keys:
        indices = sort_distinct(tree.text_indices[tree_field.value_nodes])
        tree.encoded_keys[tree_field.index] = (
            indices,
            encode_keys(list(map(tree.texts.__getitem__, indices.tolist()))),
        )
    return tree.encoded_keys[tree_field.index]


def combine_keys(columns: Sequence[NDArray[np.int64]]) -> NDArray[np.int64]:
    """Return a 64-bit hash of each row of `columns`. A single column is returned as it is."""
    keys = columns[0]
    for column in columns[1:]:
        keys = keys * _HASH_MULTIPLIER + column
    return keys


def _encode_key(text: str) -> int:
    key = text[:MAX_KEY_LENGTH].strip()
    integer = _INTEGER_PATTERN.fullmatch(key)
    return int(integer[1]) if integer else compute_content_id(key) | -1 << 63


def infer_shape(sample: Sequence[str]) -> ValueShape:
    shapes = Counter(_get_shape(text.strip()) for text in sample)
    if shapes[ValueShape.INTEGER] >= 0.9 * len(sample):
        return ValueShape.INTEGER
    if shapes[ValueShape.OTHER] >= 0.3 * len(sample):
        return ValueShape.OTHER
    return ValueShape.TEXT if shapes[ValueShape.TEXT] > 0.2 * len(sample) else ValueShape.CODE


def _get_shape(text: str) -> ValueShape:
    if _INTEGER_PATTERN.fullmatch(text):
        return ValueShape.INTEGER
    if len(text) > _MAX_MEAN_KEY_LENGTH or _NON_KEY_PATTERN.fullmatch(text) or is_numeric_date(text):
        return ValueShape.OTHER
    return ValueShape.TEXT if " " in text else ValueShape.CODE


def can_hold_keys(field_name: str) -> bool:
    """Return False for the names of dates, amounts and other attributes, whose values discovery need not read."""
    is_timestamp = (
        has_term(field_name, "timestamp")
        and not is_key_name(field_name)
        and "by" not in split_words(field_name)
    )
    is_attribute = classify_field_name(field_name, "") in _NON_KEY_ROLES and not has_term(field_name, "year")
    return not is_attribute and not is_timestamp


def profile_source(tree: SourceTree, declared_fields: Collection[TreeField], discover: bool) -> SourceProfile:
    """Profile the `declared_fields` of `tree` and, with `discover`, all other fields of its structured collections."""
    fields: list[FieldProfile] = []
    unique_groups: list[list[int]] = []
    declared_keys = _find_declared_keys(tree)
    key_indices = {field.index for field in declared_fields} | {
        field_index for field_index, _ in declared_keys
    }
    declared_collections = {tree.fields[index].collection for index in key_indices}
    for collection in (
        tree.structured_collections if discover else sorted(declared_collections, key=lambda item: item.index)
    ):
        profiles = [
            _profile_field(tree, tree_field, position, tree_field.index in key_indices)
            for position, tree_field in enumerate(collection.list_value_fields())
            if discover or tree_field.index in key_indices
        ]
        fields += profiles
        if discover and collection.is_record:
            unique_groups += islice(_iter_unique_groups(tree, profiles), _MAX_UNIQUE_GROUP_COUNT)
    return SourceProfile(tree.info, fields, declared_keys, unique_groups)


def _iter_unique_groups(tree: SourceTree, profiles: list[FieldProfile]) -> Iterator[list[int]]:
    """Yield the minimal groups of fields that identify the records of a collection that has no id."""
    row_count = profiles[0].record_count
    if profiles[0].distinct_count == row_count:
        return
    columns = {
        profile.field_index: profile.distinct_count
        for profile in profiles[:_MAX_COMPOSITE_POSITION]
        if len(profile.values) and profile.value_count == row_count and 1 < profile.distinct_count < row_count
    }
    groups: list[set[int]] = []
    for indices in (*combinations(columns, 2), *combinations(columns, 3)):
        is_minimal = not any(group.issubset(indices) for group in groups)
        if (
            is_minimal
            and prod(map(columns.__getitem__, indices)) >= row_count
            and all(_is_unique(tree, indices, count) for count in (_UNIQUENESS_SAMPLE_SIZE, row_count))
        ):
            groups.append(set(indices))
            yield list(indices)


def _is_unique(tree: SourceTree, field_indices: Sequence[int], row_count: int) -> bool:
    rows = np.sort(
        combine_keys(
            [tree.text_indices[tree.fields[index].value_nodes[:row_count]] for index in field_indices]
        )
    )
    return not (rows[1:] == rows[:-1]).any()


def _profile_field(tree: SourceTree, tree_field: TreeField, position: int, is_declared: bool) -> FieldProfile:
    collection, indices = tree_field.collection, tree.list_distinct_indices(tree_field)
    sample = [tree.texts[index] for index in indices[:: len(indices) // _SAMPLE_SIZE + 1].tolist()]
    role, shape = infer_field_role(tree_field, collection), infer_shape(sample)
    if role is FieldRole.ADDRESS and not (
        shape is ValueShape.CODE and min(map(len, sample)) >= GLOBAL_CODE_LENGTH
    ):
        shape = ValueShape.OTHER
    is_candidate = (
        shape is not ValueShape.OTHER
        and (role not in _NON_KEY_ROLES or (role is FieldRole.DATE and shape is ValueShape.INTEGER))
        and tree_field.field.kind is not Kind.NAME
    )
    return FieldProfile(
        field_index=tree_field.index,
        path=tree_field.field.path,
        name=tree_field.field.name,
        label=_get_label(tree_field),
        collection_index=collection.index,
        collection_name=tree.get_collection_name(collection),
        record_type=tree.get_collection_name(collection.record_field),
        record_count=len(collection.nodes),
        is_top_level=collection.is_record,
        position=position,
        role=role,
        shape=shape,
        value_count=len(tree_field.value_nodes),
        distinct_count=len(indices),
        mean_length=round(fmean(map(len, sample)), 1),
        example=sample[0][:MAX_KEY_LENGTH].strip(),
        values=sort_distinct(encode_field(tree, tree_field)[1])
        if is_candidate or is_declared
        else indices[:0],
    )


def _get_label(tree_field: TreeField) -> str:
    name, parent_name = (
        tree_field.field.name,
        get_context(tree_field, tree_field.collection).rpartition(" ")[2],
    )
    is_generic = any(get_terms("key").issuperset(split_words(text)) for text in (name, parent_name))
    return (
        f"{parent_name} {name}"
        if parent_name and is_generic and not has_term(parent_name, "wrapper")
        else name
    )


def _find_declared_keys(tree: SourceTree) -> list[tuple[int, int]]:
    """Return the single-column foreign keys behind the links of a database file, whose label is the column name."""
    if not tree.links:
        return []
    origins, targets, labels = zip(*tree.links, strict=True)
    origin_fields, target_fields = (
        tree.node_fields[tree.find_positions(np.array(ids))].tolist() for ids in (origins, targets)
    )
    return sorted(
        (child.index, target_field)
        for origin_field, target_field, label in set(zip(origin_fields, target_fields, labels, strict=True))
        for child in tree.fields[origin_field].children
        if child.field.name == label
    )
