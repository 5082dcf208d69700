"""Convert the subjects of structured records to local entities."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

from connectionlens.model.entity import EntityType
from connectionlens.model.mention import NodeMention
from connectionlens.model.subject import NAME_KINDS, RecordSubject, SubjectValue, ValueKind
from connectionlens.model.write_batch import DERIVED_NODE_OFFSET
from connectionlens.names.classification import has_organization_marker
from connectionlens.names.false_positives import is_non_name
from connectionlens.names.parser import PROPER_NAME_TYPES, clean_whitespace, parse_name
from connectionlens.resolution.attributes import Attribute, AttributeKind, parse_attribute
from connectionlens.resolution.local_entity import LocalEntity, NameRole

_ROLES = {ValueKind.NAME: NameRole.STATED, ValueKind.ALIAS: NameRole.ALIAS, ValueKind.LABEL: NameRole.LABEL}


def _get_primary_value(subject: RecordSubject) -> SubjectValue | None:
    """Return the first name of `subject`; failing that, its first alias or label."""
    names = (value for value in subject.values if value.kind in NAME_KINDS)
    return min(names, key=lambda value: _ROLES[value.kind], default=None)


def correct_subjects(subjects: Iterable[RecordSubject]) -> Iterator[RecordSubject]:
    """Yield `subjects`, except titles, and with the type that the name shows. An identified subject is unchanged."""
    for subject in subjects:
        primary = _get_primary_value(subject)
        if primary and primary.kind is ValueKind.LABEL and "@" in primary.value:
            # A mailbox with no display name is an address, until resolution finds its owner.
            yield subject._replace(type=EntityType.EMAIL, values=(primary._replace(kind=ValueKind.NAME),))
            continue
        is_identified = subject.key or any(value.kind is ValueKind.IDENTIFIER for value in subject.values)
        if (
            is_identified
            or not primary
            or primary.kind is not ValueKind.NAME
            or primary.node_id & DERIVED_NODE_OFFSET
        ):
            yield subject
        elif entity_type := _correct_type(subject.type, clean_whitespace(primary.value)):
            yield subject._replace(type=entity_type)


@lru_cache(maxsize=1 << 14)
def _correct_type(entity_type: EntityType, text: str) -> EntityType | None:
    if entity_type is EntityType.PERSON and has_organization_marker(text):
        return EntityType.ORGANIZATION
    return (
        None
        if entity_type in PROPER_NAME_TYPES and is_non_name(entity_type, text, is_typed_by_rule=True)
        else entity_type
    )


def get_person_name_nodes(subjects: Iterable[RecordSubject]) -> dict[int, int]:
    """Map the id of each named person among `subjects` to the id of the node with its name."""
    primary_values = (
        (subject.id, _get_primary_value(subject)) for subject in subjects if subject.type == EntityType.PERSON
    )
    return {
        subject_id: value.node_id
        for subject_id, value in primary_values
        if value and value.kind is ValueKind.NAME
    }


def build_subject_entity(subject: RecordSubject) -> LocalEntity:
    """Return the local entity of `subject`, with all its names and attributes."""
    primary = _get_primary_value(subject)
    name = parse_name(subject.type, clean_whitespace(primary.value) if primary else subject.key)
    local_entity = LocalEntity(
        subject.id, subject.record_id, name, {}, role=_ROLES[primary.kind] if primary else NameRole.LABEL
    )
    attributes = [Attribute(AttributeKind.SUBJECT_KEY, subject.key)] if subject.key else []
    for value in subject.values:
        if value.kind in NAME_KINDS:
            local_entity.add_spelling(text := clean_whitespace(value.value))
            if value.kind is not ValueKind.LABEL and text != name.text:
                attributes.append(Attribute(AttributeKind.ALIAS, text))
        elif attribute := parse_attribute(value.kind, value.value):
            attributes.append(attribute)
    local_entity.add_attributes(attributes)
    return local_entity


def build_subject_mentions(subject: RecordSubject) -> Iterator[NodeMention]:
    """Yield one mention for each name, alias and label of `subject`."""
    for node_id, record_id, kind, text, start, end in subject.values:
        if kind in NAME_KINDS:
            yield NodeMention(node_id, record_id, subject.id, start, end, 1.0, text)
