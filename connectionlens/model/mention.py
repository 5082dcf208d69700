"""The rows that entity resolution reads from a source, and the mentions that it writes."""

from typing import NamedTuple

from connectionlens.model.write_batch import DERIVED_NODE_OFFSET


class NodePosition(NamedTuple):
    """The position of a node in its source's tree."""

    node_id: int
    field_id: int
    parent_id: int
    grandparent_id: int
    record_id: int
    #: The `model.tree.Kind` of the record, and the record's parent.
    record_kind: str
    record_parent_id: int

    @property
    def document_order(self) -> int:
        """A sort key. A name composed from several fields has the position of its family name."""
        return self.node_id & ~DERIVED_NODE_OFFSET


class ValueSpan(NamedTuple):
    """An entity span in a field value, which occurs in `node_count` nodes."""

    field_value_id: int
    node_count: int
    type: str
    start: int
    end: int
    confidence: float
    text: str
    #: Whether the field's rule or inferred type gave `type`, and not a model.
    is_typed_by_rule: bool
    value_size_bytes: int
    #: The text on each side of the span. Empty unless the span is a person, an organization or a location.
    left_context: str = ""
    right_context: str = ""

    @property
    def is_whole_value(self) -> bool:
        """Whether the name makes up most of the value, as opposed to a few words of a text."""
        return self.is_typed_by_rule or 2 * len(self.text.encode()) > self.value_size_bytes


class AttributeValue(NamedTuple):
    """A value of a field whose rule makes it an attribute of the nearest person."""

    position: NodePosition
    kind: str
    text: str


class NodeMention(NamedTuple):
    """A row of `mention_span`."""

    node_id: int
    record_id: int
    local_entity_id: int
    start: int
    end: int
    confidence: float
    text: str
