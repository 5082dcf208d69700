"""The extraction queue and its results. An extraction is pending while a field value refers to it and it has no row."""

import io
import json
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from connectionlens.model.entity import EntitySpan, EntityType, ExtractionRequest
from connectionlens.model.stage import StageName
from connectionlens.storage.copy_format import escape_text, format_array, parse_ranges
from connectionlens.storage.database import Database
from connectionlens.storage.source_rows import SELECTED_VALUES, select_source_rows

#: Marks a model name that came from a backup, which someone else may have written.
RESTORED_MODEL_PREFIX = "restored:"

#: The extractable values, as `v`, of the sources whose extraction stage is pending, as `p`.
_UNEXTRACTED_VALUES = f"""(SELECT source_id FROM pending_stage WHERE stage = '{StageName.EXTRACTION}') p
    CROSS JOIN LATERAL (SELECT * FROM extractable_value
                        WHERE id >= first_node_id(p.source_id) AND id < first_node_id(p.source_id + 1) OFFSET 0) v"""
_PENDING_VALUES = (
    f"{_UNEXTRACTED_VALUES} WHERE NOT EXISTS (SELECT FROM extraction e WHERE e.id = v.extraction_id)"
)
_TEXT_BYTES = "octet_length(v.body)"


#: Extraction requests by extraction id.
Requests = dict[int, ExtractionRequest]


class PendingChunk(NamedTuple):
    """Field values that stand for distinct pending extractions with one mode."""

    mode: str
    #: The field value ids, separated by commas.
    ids: str
    size_bytes: int


class EncodedResults(NamedTuple):
    """Rows in COPY's text format."""

    extractions: bytes
    spans: bytes


class _SourceStatus(NamedTuple):
    source_id: int
    models: list[str]
    pending_modes: list[str] | None


def list_pending_chunks(
    db: Database, source_ids: Sequence[int], only_kept: bool, chunk_bytes: int
) -> list[PendingChunk]:
    """Return the pending extractions of `source_ids`, ordered by mode and then by document position.

    With `only_kept`, return only the values that a `keep` decision overrides.
    """
    return db.fetch_as(
        PendingChunk,
        f"""SELECT extraction_mode, string_agg(id::text, ','), sum(size_bytes)
            FROM (SELECT *, sum(size_bytes) OVER (PARTITION BY extraction_mode ORDER BY id) AS end_byte
                  FROM (SELECT extraction_id, extraction_mode, min(id) AS id, min({_TEXT_BYTES}) AS size_bytes
                        FROM {select_source_rows("extractable_value", "id")}
                        WHERE override_status IS NOT NULL OR NOT %s GROUP BY 1, 2) v
                  WHERE NOT EXISTS (SELECT FROM extraction e WHERE e.id = v.extraction_id)) v
            GROUP BY extraction_mode, end_byte / %s ORDER BY extraction_mode, min(id)""",
        [format_array(source_ids), only_kept, chunk_bytes],
    )


def count_pending(db: Database) -> int:
    """Return the number of distinct texts that wait for extraction."""
    return int(db.fetch_value(f"SELECT count(DISTINCT v.text_id) FROM {_PENDING_VALUES}"))


def get_pending_bytes_by_mode(db: Database) -> dict[str, int]:
    """Return the size of the distinct pending texts for each extraction mode."""
    return dict(
        db.fetch_rows(
            f"""SELECT extraction_mode, sum(size_bytes)
                FROM (SELECT DISTINCT v.extraction_id, v.extraction_mode, {_TEXT_BYTES} AS size_bytes
                      FROM {_PENDING_VALUES}) v
                GROUP BY 1 ORDER BY 1"""
        )
    )


def read_requests(db: Database, chunks: Sequence[PendingChunk]) -> Requests:
    rows = db.fetch_rows(
        f"""SELECT v.extraction_id, v.body, v.extraction_mode, nullif(v.masked_spans, '{{}}')
            FROM {SELECTED_VALUES} ORDER BY v.id""",
        ["{" + ",".join(chunk.ids for chunk in chunks) + "}"],
    )
    return {
        extraction_id: ExtractionRequest(text, mode, parse_ranges(masked_spans) if masked_spans else ())
        for extraction_id, text, mode, masked_spans in rows
    }


def get_completed_spans(db: Database, extraction_ids: Sequence[int]) -> dict[int, list[EntitySpan]]:
    """Return the entity spans of each completed extraction in `extraction_ids`."""
    spans: defaultdict[int, list[EntitySpan]] = defaultdict(list)
    for extraction_id, start, end, entity_type, confidence in db.fetch_rows(
        """SELECT e.id, s.start_offset, s.end_offset, s.type, s.confidence
           FROM extraction e LEFT JOIN entity_span s ON s.extraction_id = e.id
           WHERE e.id = ANY(%s::bigint[]) ORDER BY s.start_offset, s.end_offset""",
        [format_array(extraction_ids)],
    ):
        spans[extraction_id] += (
            [EntitySpan(start, end, EntityType(entity_type), confidence)] if entity_type else []
        )
    return dict(spans)


def encode_results(
    requests: Requests, span_lists: Sequence[list[EntitySpan]], model: str, seconds: float
) -> EncodedResults:
    """Encode the spans of each of `requests`. `seconds` is apportioned by text length."""
    seconds_per_character = seconds / max(1, sum(len(request.text) for request in requests.values()))
    model = escape_text(model)
    extraction_lines = [
        f"{extraction_id}\t{model}\t{seconds_per_character * len(request.text):.3g}\n"
        for extraction_id, request in requests.items()
    ]
    span_lines = [
        f"{extraction_id}\t{start}\t{end}\t{confidence:.3f}\t{entity_type}\t{escape_text(request.text[start:end])}\n"
        for (extraction_id, request), spans in zip(requests.items(), span_lists, strict=True)
        for start, end, entity_type, confidence in spans
    ]
    return EncodedResults("".join(extraction_lines).encode(), "".join(span_lines).encode())


def write_results(db: Database, results: EncodedResults) -> None:
    """Requires a transaction."""
    db.copy_in("extraction", io.BytesIO(results.extractions))
    db.copy_in("entity_span", io.BytesIO(results.spans))


def get_models_by_language(db: Database) -> dict[str, str]:
    """Return the model that was last used for each language."""
    return dict(db.fetch_value("SELECT models FROM graph_state"))


def mark_models_restored(db: Database) -> None:
    """Prefix each stored model name with `RESTORED_MODEL_PREFIX`."""
    for language, model in get_models_by_language(db).items():
        record_model(db, language, RESTORED_MODEL_PREFIX + model.removeprefix(RESTORED_MODEL_PREFIX))


def record_model(db: Database, language: str, model: str) -> None:
    db.execute(
        "UPDATE graph_state SET models = models || jsonb_build_object(%s::text, %s::text)", [language, model]
    )


def list_model_modes(db: Database) -> list[str]:
    """Return the extraction modes that have a result from a model."""
    return db.fetch_column(
        """SELECT DISTINCT v.extraction_mode FROM field_value v JOIN extraction e ON e.id = v.extraction_id
           WHERE e.model <> ''"""
    )


def delete_results(db: Database, modes: Sequence[str]) -> None:
    """Delete the extractions with one of `modes`, so that they are pending again."""
    db.execute(
        """WITH deleted AS (
               DELETE FROM extraction
               WHERE id IN (SELECT extraction_id FROM field_value WHERE extraction_mode = ANY(%s)) RETURNING id
           )
           DELETE FROM entity_span WHERE extraction_id IN (SELECT id FROM deleted)""",
        [list(modes)],
    )


def filter_sources_by_mode(db: Database, source_ids: Sequence[int], modes: Sequence[str]) -> list[int]:
    """Return those of `source_ids` that have a value to extract with one of `modes`."""
    return db.fetch_column(
        """SELECT source_id FROM unnest(%s::integer[]) s (source_id)
           WHERE EXISTS (SELECT FROM extractable_value WHERE extraction_mode = ANY(%s)
                         AND id >= first_node_id(s.source_id) AND id < first_node_id(s.source_id + 1) OFFSET 0)""",
        [format_array(source_ids), list(modes)],
    )


def update_source_status(db: Database) -> None:
    """Record, for each source whose extraction is pending, the models used and the modes that still wait."""
    statuses = db.fetch_as(
        _SourceStatus,
        f"""SELECT p.source_id, coalesce(array_agg(DISTINCT e.model) FILTER (WHERE e.model <> ''), '{{}}'),
                   array_agg(DISTINCT v.extraction_mode) FILTER (WHERE e.id IS NULL)
            FROM {_UNEXTRACTED_VALUES} LEFT JOIN extraction e ON e.id = v.extraction_id GROUP BY 1""",
    )
    updates = [
        {
            "id": source_id,
            "models": models,
            "pending_reason": pending_modes and f"text waits for a model: {', '.join(pending_modes)}",
        }
        for source_id, models, pending_modes in statuses
    ]
    db.execute(
        """UPDATE source s SET models = n.models, pending_reason = n.pending_reason
           FROM json_populate_recordset(NULL::source, %s) n WHERE s.id = n.id""",
        [json.dumps(updates)],
    )


def complete_extracted_sources(db: Database) -> None:
    """Complete the extraction stage of each source that has no pending text."""
    db.execute(
        """WITH completed AS (
               DELETE FROM pending_stage p WHERE stage = %s AND NOT EXISTS (
                   SELECT FROM extractable_value v
                   WHERE id >= first_node_id(p.source_id) AND id < first_node_id(p.source_id + 1)
                     AND NOT EXISTS (SELECT FROM extraction WHERE id = v.extraction_id OFFSET 0) OFFSET 0)
               RETURNING source_id
           )
           UPDATE source SET pending_reason = NULL
           WHERE id IN (SELECT source_id FROM completed) AND pending_reason IS NOT NULL""",
        [StageName.EXTRACTION],
    )


def complete_extracted_values(db: Database) -> None:
    """Complete the extraction stage where it is pending only for field values that have no pending text."""
    db.execute(
        """DELETE FROM pending_stage p WHERE stage = %s AND field_value_ids IS NOT NULL AND NOT EXISTS (
               SELECT FROM extractable_value v WHERE id = ANY(p.field_value_ids)
                 AND NOT EXISTS (SELECT FROM extraction WHERE id = v.extraction_id OFFSET 0) OFFSET 0)""",
        [StageName.EXTRACTION],
    )
