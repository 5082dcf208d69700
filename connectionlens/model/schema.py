"""The record types of the sources, and the foreign keys between them."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple


class KeyStatus(StrEnum):
    """The origin of a foreign key."""

    DISCOVERED = "discovered"
    #: By the file itself, a preset or the user's rules file.
    DECLARED = "declared"
    #: By a review decision.
    CONFIRMED = "confirmed"
    REJECTED = "rejected"


class FieldAddress(NamedTuple):
    """A field of one source. `field_index` is its position among the fields of the source, by first occurrence."""

    source_id: int
    field_index: int
    path: str
    collection: str


class KeyPart(NamedTuple):
    """A further column of a composite key, in the collections of the reference and of the target."""

    field_index: int
    path: str
    target_field_index: int
    target_path: str


class StoredKey(NamedTuple):
    reference: FieldAddress
    target: FieldAddress
    status: KeyStatus
    other_parts: tuple[KeyPart, ...]

    @property
    def reference_columns(self) -> tuple[int, ...]:
        return self.reference.field_index, *(part.field_index for part in self.other_parts)

    @property
    def target_columns(self) -> tuple[int, ...]:
        return self.target.field_index, *(part.target_field_index for part in self.other_parts)


class DanglingReference(NamedTuple):
    reference: FieldAddress
    value_count: int
    unmatched_count: int
    example: str


@dataclass(frozen=True, slots=True)
class Collection:
    """The records of one type in one source: a table, a sheet or a list of objects."""

    source: str
    name: str
    records: int
    fields: list[str]
    #: The role of each field that has one: `key`, `reference`, `name`, `amount`...
    roles: dict[str, str]


@dataclass(frozen=True, slots=True)
class ForeignKey:
    """A field whose values identify records by `target_field`."""

    source: str
    field: str
    target_source: str
    target_field: str
    #: The fraction of the distinct values of `field` that occur in `target_field`.
    coverage: float
    collection: str
    target_collection: str
    status: KeyStatus
    #: The number of references that it resolves.
    links: int
    #: For a composite key, the further fields that must match, each with its target field.
    other_fields: dict[str, str]


@dataclass(frozen=True, slots=True)
class UnlinkedReference:
    """A field of references, some of which match no loaded record."""

    source: str
    field: str
    #: The number of distinct values, and of those that match no record.
    values: int
    unmatched: int
    example: str


@dataclass(frozen=True, slots=True)
class Schema:
    """The collections of all sources and how they join."""

    collections: list[Collection]
    foreign_keys: list[ForeignKey]
    unlinked: list[UnlinkedReference]
    rejected_keys: list[ForeignKey]
