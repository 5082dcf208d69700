"""Encodes `WriteBatch`es as COPY data. It needs no connection, so it runs on the workers."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from connectionlens.model.column import FieldRule
from connectionlens.model.tree import Field
from connectionlens.model.write_batch import NODE_INDEX, SOURCE_SHIFT, FieldValueBatch, WriteBatch
from connectionlens.storage.copy_format import NULL, escape_text, format_ranges, format_row
from connectionlens.storage.index_encoding import EncodedSegment, encode_segment
from connectionlens.storage.node_blocks import encode_nodes

FIELD_VALUE_COLUMNS = """id, field_id, text_id, join_key, extraction_id, confidence, detected_status, reason,
    masked_spans, extraction_mode, attribute_type, node_indices, body"""

_REAL_LABEL_COLUMNS = "\t".join([NULL] * 4)


class EncodedRows(NamedTuple):
    #: Rows in COPY's binary format. The other `bytes` are in its text format.
    nodes: bytes
    field_values: bytes
    links: bytes
    identifiers: bytes
    #: None if no node has a value.
    index_segment: EncodedSegment | None


class FieldRows(NamedTuple):
    fields: set[Field]
    #: The rule of each field that needs sampling, by (source id, field id).
    samples: dict[tuple[int, int], FieldRule]

    def add_batch(self, source_id: int, batch: WriteBatch) -> None:
        self.fields.update(batch.fields)
        self.samples.update(((source_id, key), rule) for key, rule in batch.sampled_fields.items())


def encode_batches(batches: Sequence[tuple[int, WriteBatch]]) -> EncodedRows:
    """Encode `batches`, which must not be empty. Each is given with the id of its source."""
    offset_batches = [(source_id << SOURCE_SHIFT, batch) for source_id, batch in batches]
    ids: list[int] = []
    texts: list[str] = []
    lines: list[str] = []
    for offset, batch in offset_batches:
        for values in batch.field_values:
            ids += (offset + node_indices[0] for node_indices in values.node_indices)
            texts += values.texts
            lines += _format_field_values(offset, values)
    # Rows in id order append to the primary key's index, and keep a record's values on one page.
    order = np.argsort(ids).tolist()
    links = (
        format_row((offset + link.origin, offset + link.target, link.label))
        for offset, batch in offset_batches
        for link in batch.links
    )
    identifiers = (
        format_row((offset + node_index, identifier))
        for offset, batch in offset_batches
        for node_index, identifier in batch.identifiers.items()
    )
    return EncodedRows(
        encode_nodes(
            np.concatenate([offset + batch.nodes[:, NODE_INDEX] for offset, batch in offset_batches]),
            np.concatenate([batch.nodes for _, batch in batches]),
        ),
        b"".join([lines[index].encode() for index in order]),
        "".join(links).encode(),
        "".join(identifiers).encode(),
        encode_segment(sorted(ids), [texts[index] for index in order]) if ids else None,
    )


def _format_field_values(id_offset: int, values: FieldValueBatch) -> Iterator[str]:
    """Yield the COPY lines of `values`. This loop dominates a load of many small files."""
    field_column, attribute_type = str(values.field_id), values.attribute_type or NULL
    labels = {
        index: f"{label.confidence}\t{label.status}\t{escape_text(label.reason)}\t{format_ranges(label.masked_spans)}"
        for index, label in values.null_labels.items()
    }
    modes = {mode: escape_text(mode) if mode else NULL for mode in set(values.extraction_modes)}
    rows = zip(
        values.node_indices,
        values.texts,
        values.text_ids,
        values.join_keys,
        values.extraction_ids,
        values.extraction_modes,
        strict=True,
    )
    for index, (node_indices, text, text_id, join_key, extraction_id, mode) in enumerate(rows):
        node_column = NULL if len(node_indices) == 1 else f"{{{str(node_indices)[1:-1]}}}"
        yield (
            f"{id_offset + node_indices[0]}\t{field_column}\t{text_id}\t{join_key or NULL}\t{extraction_id or NULL}\t"
            f"{labels.get(index, _REAL_LABEL_COLUMNS)}\t{modes[mode]}\t{attribute_type}\t{node_column}\t"
            f"{escape_text(text)}\n"
        )
