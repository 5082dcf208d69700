"""Write batches and their ids. A source is stored in batches to bound memory use."""

import hashlib
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from connectionlens.model.column import FieldRule, NullLabel
from connectionlens.model.entity import ExtractionRequest
from connectionlens.model.tree import Field, Link

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

#: A node id is `(source_id << SOURCE_SHIFT) + node_index`.
SOURCE_SHIFT = 32
#: The node index of a composed name is that of its family name plus this offset.
DERIVED_NODE_OFFSET = 1 << 30
#: The columns of `WriteBatch.nodes`. All are node indices, except the field id and the position.
NODE_INDEX, PARENT, RECORD, FIELD, CELL, POSITION = range(6)


def get_id_range(source_id: int) -> tuple[int, int]:
    """Return the inclusive id range of the nodes, field values and local entities of `source_id`."""
    return source_id << SOURCE_SHIFT, ((source_id + 1) << SOURCE_SHIFT) - 1


def get_source_id(node_id: int) -> int:
    return node_id >> SOURCE_SHIFT


def compute_content_id(text: str) -> int:
    """Return a 64-bit hash of `text`, so that workers assign equal ids without coordination."""
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), signed=True)


@lru_cache(maxsize=1 << 14)
def compute_field_id(source_field: Field) -> int:
    return compute_content_id("\0".join(source_field._replace(record=False)[:-1]))


def compute_extraction_id(request: ExtractionRequest, text_id: int | None = None) -> int:
    """Return the id of `request`. Pass `text_id` to avoid hashing the text again."""
    return (compute_content_id(request.text) if text_id is None else text_id) ^ _compute_mode_id(
        request.mode, request.masked_spans
    )


@lru_cache(maxsize=256)
def _compute_mode_id(mode: str, masked_spans: object) -> int:
    return compute_content_id(f"{mode} {masked_spans}")


class FieldValueBatch(NamedTuple):
    """The distinct values of one field, as parallel lists."""

    field_id: int
    attribute_type: str
    #: For each value, the indices of the nodes that contain it.
    node_indices: list[list[int]]
    texts: list[str]
    text_ids: list[int]
    join_keys: list[int | None]
    extraction_modes: list[str | None]
    extraction_ids: list[int | None]
    #: The labels of the values that are not `REAL_LABEL`, by value index.
    null_labels: dict[int, NullLabel]


@dataclass(slots=True)
class WriteBatch:
    nodes: "NDArray[np.int64]"
    fields: list[Field] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    #: Record identifiers, by the node index of the record.
    identifiers: dict[int, str] = field(default_factory=dict)
    field_values: list[FieldValueBatch] = field(default_factory=list)
    #: The rules of the fields that need NER on a sample, by field id.
    sampled_fields: dict[int, FieldRule] = field(default_factory=dict)


class ParseSummary(NamedTuple):
    """The result of parsing one source."""

    format: str
    preset: str
    problems: list[str]
    #: Empty for UTF-8 and for binary formats.
    encoding: str
