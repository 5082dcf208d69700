"""Fields whose null labels or extraction modes depend on what a model finds in a sample of their values."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from connectionlens.model.column import FieldRule, NullLabel, NullStatus
from connectionlens.model.entity import EntityCountConstraint, EntityType, ExtractionRequest
from connectionlens.model.tree import Field, Kind
from connectionlens.model.write_batch import compute_extraction_id, get_id_range
from connectionlens.storage.copy_format import format_ranges, parse_ranges
from connectionlens.storage.database import Database
from connectionlens.storage.source_rows import SELECTED_VALUES

#: A larger field is sampled in parts. A value counts as its text plus the memory of its Python objects.
MAX_PART_BYTES, _VALUE_OVERHEAD_BYTES = 200_000_000, 1000
_BATCH_SIZE = 20_000


class FieldSample(NamedTuple):
    source_id: int
    field_id: int
    field: Field
    rule: FieldRule
    filter: str
    sample_size: int | None


class SampledValue(NamedTuple):
    """A distinct value of a sampled field. It has one field value per partition that contains it."""

    field_value_ids: list[int]
    text: str
    occurrence_count: int
    mode: str | None
    label: NullLabel


def add_field_samples(db: Database, samples: Sequence[tuple[int, int, FieldRule]]) -> None:
    """Queue each (source id, field id, rule) for sampling."""
    if samples:
        rows = [
            {"source_id": source_id, "field_id": field_id, "rule": rule._asdict()}
            for source_id, field_id, rule in samples
        ]
        db.execute(
            """INSERT INTO field_sample SELECT * FROM jsonb_populate_recordset(NULL::field_sample, %s)
               ON CONFLICT DO NOTHING""",
            [json.dumps(rows)],
        )


def list_pending_samples(db: Database) -> list[FieldSample]:
    rows = db.fetch_rows(
        """SELECT s.id, f.id, f.path, f.name, f.kind, f.qualifier, p.rule, s.settings
           FROM field_sample p JOIN source s ON s.id = p.source_id JOIN field f ON f.id = p.field_id
           WHERE p.result_summary IS NULL ORDER BY s.id, f.path"""
    )
    samples = []
    for source_id, field_id, path, name, kind, qualifier, rule, settings in rows:
        rule["profile"] = tuple(
            EntityCountConstraint(EntityType(entity_type), *bounds)
            for entity_type, *bounds in rule["profile"]
        )
        field = Field(path, name, Kind(kind), detail=qualifier)
        samples.append(
            FieldSample(
                source_id, field_id, field, FieldRule(**rule), settings["filter"], settings["sample_size"]
            )
        )
    return samples


def list_field_parts(db: Database, sample: FieldSample) -> list[str]:
    """Split the field of `sample` by the hash of its texts. Return each part as an array literal of field value ids."""
    return db.fetch_column(
        """WITH v AS MATERIALIZED (SELECT id, text_id, octet_length(body) + %s AS size FROM field_value
                                   WHERE id BETWEEN %s AND %s AND field_id = %s)
           SELECT array_agg(id)::text
           FROM (SELECT id, abs(text_id %% (SELECT sum(size) / %s + 1 FROM v)) AS part FROM v) parts
           GROUP BY part ORDER BY part""",
        [_VALUE_OVERHEAD_BYTES, *get_id_range(sample.source_id), sample.field_id, MAX_PART_BYTES],
    )


def get_sampled_values(db: Database, part: str) -> list[SampledValue]:
    """Return the distinct values of an element of `list_field_parts`, in document order."""
    rows = db.fetch_rows(
        f"""SELECT v.id, v.body, v.occurrence_count, v.extraction_mode,
                   v.detected_status, v.reason, v.confidence, v.masked_spans
            FROM {SELECTED_VALUES} ORDER BY v.id""",
        [part],
    )
    values_by_text: dict[str, SampledValue] = {}
    for field_value_id, text, occurrence_count, mode, status, reason, confidence, masked_spans in rows:
        label = NullLabel(NullStatus(status), reason, confidence, parse_ranges(masked_spans))
        value = values_by_text.get(text) or SampledValue([], text, 0, mode, label)
        values_by_text[text] = value._replace(
            field_value_ids=[*value.field_value_ids, field_value_id],
            occurrence_count=value.occurrence_count + occurrence_count,
        )
    return list(values_by_text.values())


def encode_values(values: Sequence[SampledValue]) -> Iterator[str]:
    """Yield the extraction modes and null labels of `values` as lines for `store_sample_result`."""
    rows = [
        {
            "id": field_value_id,
            "extraction_mode": value.mode,
            "extraction_id": value.mode
            and compute_extraction_id(ExtractionRequest(value.text, value.mode, value.label.masked_spans)),
            "detected_status": value.label.status,
            "reason": value.label.reason,
            "confidence": value.label.confidence,
            "masked_spans": format_ranges(value.label.masked_spans),
        }
        for value in values
        for field_value_id in value.field_value_ids
    ]
    for start in range(0, len(rows), _BATCH_SIZE):
        yield json.dumps(rows[start : start + _BATCH_SIZE]) + "\n"


def store_sample_result(db: Database, sample: FieldSample, lines: Iterable[str], result_summary: str) -> None:
    """Store the `lines` from `encode_values`, and mark `sample` as complete."""
    with db.transaction():
        for line in lines:
            db.execute(
                """UPDATE field_value_row v
                   SET (extraction_mode, extraction_id, detected_status, reason, confidence, masked_spans)
                     = (n.extraction_mode, n.extraction_id, n.detected_status, n.reason, n.confidence, n.masked_spans)
                   FROM json_populate_recordset(NULL::field_value_row, %s) n WHERE v.id = n.id""",
                [line],
            )
        db.execute(
            "UPDATE field_sample SET result_summary = %s WHERE source_id = %s AND field_id = %s",
            [result_summary, sample.source_id, sample.field_id],
        )
