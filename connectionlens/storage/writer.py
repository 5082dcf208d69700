"""Writes encoded rows with COPY. Several workers can do so at once, since only fields and samples are shared."""

import io
import json

from connectionlens.model.write_batch import compute_field_id
from connectionlens.storage import blobs, field_samples
from connectionlens.storage.database import Database
from connectionlens.storage.index_segments import write_segment
from connectionlens.storage.node_blocks import write_node_rows
from connectionlens.storage.row_encoding import FIELD_VALUE_COLUMNS, EncodedRows, FieldRows

#: Encoded partitions, the fields that they use, or a row of `source_blob`.
SourceRows = EncodedRows | FieldRows | bytes


def write_source_rows(db: Database, rows: SourceRows) -> None:
    """Write `rows`. Transactions wait for each other at shared fields, so each must write its `FieldRows` last."""
    if isinstance(rows, bytes):
        blobs.write_blob_rows(db, rows)
    elif isinstance(rows, FieldRows):
        _write_fields(db, rows)
    else:
        write_node_rows(db, rows.nodes)
        for target, data in (
            (f"field_value_row ({FIELD_VALUE_COLUMNS})", rows.field_values),
            ("node_link_row (origin, target, label)", rows.links),
            ("record_identifier", rows.identifiers),
        ):
            if data:
                db.copy_in(target, io.BytesIO(data))
        if rows.index_segment:
            write_segment(db, rows.index_segment)


def _write_fields(db: Database, rows: FieldRows) -> None:
    # All transactions insert in key order, so they cannot deadlock.
    fields = sorted({compute_field_id(field): field for field in rows.fields}.items())
    db.execute(
        """INSERT INTO field SELECT (f->>0)::bigint, f->>1, f->>2, f->>3, f->>4, f->>5, f->>6
           FROM jsonb_array_elements(%s) f ON CONFLICT DO NOTHING""",
        [json.dumps([(field_id, *field) for field_id, field in fields])],
    )
    field_samples.add_field_samples(db, [(*key, rule) for key, rule in sorted(rows.samples.items())])
