"""Find the scopes whose persons stay as they are stored when the status of a few values changes."""

from collections.abc import Mapping, Sequence

from connectionlens.model.entity import EntityType
from connectionlens.model.mention import AttributeValue, NodePosition, ValueSpan
from connectionlens.model.write_batch import DERIVED_NODE_OFFSET
from connectionlens.resolution.attributes import AttributeKind
from connectionlens.resolution.coreference import get_scope


def skip_unchanged_scopes(
    positions: Mapping[int, list[NodePosition]],
    spans: Sequence[ValueSpan],
    attribute_values: list[AttributeValue],
    changed_scopes: set[int],
) -> set[int]:
    """Return the unchanged scopes, and delete their persons from `positions` and from `attribute_values`.

    A composed name does not depend on the statistics of its partition. Any other name does, and so does the
    reading of a birth date.
    """
    if any(value.kind == AttributeKind.BIRTH_DATE for value in attribute_values):
        return set()
    person_ids = {span.field_value_id for span in spans if span.type == EntityType.PERSON}
    composed_ids = {value_id for value_id in person_ids if value_id & DERIVED_NODE_OFFSET}
    composed_ids.difference_update(span.field_value_id for span in spans if span.type != EntityType.PERSON)
    composed_scopes, other_scopes = (
        {get_scope(position) for value_id in value_ids for position in positions[value_id]}
        for value_ids in (composed_ids, person_ids - composed_ids)
    )
    scopes = composed_scopes - other_scopes - changed_scopes
    for value_id in composed_ids:
        positions[value_id][:] = (item for item in positions[value_id] if get_scope(item) not in scopes)
    attribute_values[:] = (value for value in attribute_values if get_scope(value.position) not in scopes)
    return scopes
