"""Applies the `exclude` key of a `[[tie]]` rule, which tells editors and withdrawn authors from authors."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

from connectionlens.model.relation import FieldMention
from connectionlens.model.tree import Field, Kind
from connectionlens.rules.path_patterns import PathPattern, PathPatterns
from connectionlens.storage import field_values
from connectionlens.storage.database import Database
from connectionlens.storage.relation_input import ValueNode, get_field_texts


def find_condition_fields(fields: Mapping[int, Field], patterns: PathPatterns) -> dict[int, list[str]]:
    """Return, for each attribute field that `patterns` test, the globs of the values that exclude a person."""
    return {
        field_id: globs
        for field_id, field in fields.items()
        if (globs := [pattern.value for pattern in patterns if _is_condition_field(pattern, field)])
    }


def drop_excluded_persons(
    db: Database,
    nodes: Sequence[ValueNode],
    globs_by_field: Mapping[int, list[str]],
    persons: list[FieldMention],
) -> list[FieldMention]:
    """Return the `persons` that are not inside an element with an attribute, among `nodes`, that matches a glob."""
    if not globs_by_field:
        return persons
    attributes = [
        row
        for row in get_field_texts(db, nodes, globs_by_field, include_nulls=True)
        if any(fnmatchcase(row.text.strip().lower(), glob) for glob in globs_by_field[row.field_id])
    ]
    record_ids = {attribute.record_id for attribute in attributes}
    excluded_ids = field_values.find_descendants(
        db,
        (person.node_id for person in persons if person.record_id in record_ids),
        (attribute.parent_id for attribute in attributes),
    )
    return [person for person in persons if person.node_id not in excluded_ids]


def _is_condition_field(pattern: PathPattern, field: Field) -> bool:
    """Return whether `field` is the attribute that `pattern` tests, on an element that `pattern` selects."""
    if field.kind is not Kind.ATTRIBUTE or field.name.lstrip("@") != pattern.attribute:
        return False
    element_path = field.path.rpartition("/")[0]
    return pattern.matches_path(Field(element_path, element_path.rpartition("/")[2], Kind.ELEMENT))
