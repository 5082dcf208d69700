"""Subjects: the entities that structured records describe."""

from enum import StrEnum
from typing import NamedTuple

from connectionlens.model.entity import EntityType

#: Set in the id of each subject, which is in the id range of its source, so that it equals no other local entity id.
SUBJECT_ID_BIT = 1 << 31


class ValueKind(StrEnum):
    """What a value says about its subject."""

    NAME = "name"
    #: The display text of a subject with no name, such as `Company 01234567`. It is never matched on.
    LABEL = "label"
    ALIAS = "alias"
    #: `scheme:code`.
    IDENTIFIER = "identifier"
    BIRTH_DATE = "birth_date"
    COUNTRY = "country"
    ADDRESS = "address"
    EMAIL = "email"


#: The kinds of value that become mentions.
NAME_KINDS = (ValueKind.NAME, ValueKind.ALIAS, ValueKind.LABEL)


class SubjectValue(NamedTuple):
    """A name or attribute of a subject. The offsets refer to the stored value of `node_id`."""

    node_id: int
    record_id: int
    kind: ValueKind
    value: str
    start_offset: int
    end_offset: int


class RecordSubject(NamedTuple):
    """An entity as one source describes it. Entity resolution creates a local entity with the same `id`."""

    id: int
    record_id: int
    type: EntityType
    #: Subjects with an equal non-empty key are one entity.
    key: str
    values: tuple[SubjectValue, ...]
