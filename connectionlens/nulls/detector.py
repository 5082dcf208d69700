"""The entry points of null detection: one pass without a NER model, and one refinement with it."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from connectionlens.model.column import REAL_LABEL, Column, FieldRule, NullFilterMode, NullLabel, NullStatus
from connectionlens.model.table import Table
from connectionlens.model.tree import Field
from connectionlens.nulls.entity_profiles import (
    SpanExtractor,
    create_violation_label,
    detect_by_profile,
    format_profile,
    get_entity_profile,
)
from connectionlens.nulls.placeholders import detect_placeholders
from connectionlens.nulls.profile_classifier import detect_by_forest
from connectionlens.nulls.redactions import detect_redactions
from connectionlens.nulls.text.classifier import classify_statements
from connectionlens.nulls.text.recall_audit import audit_null_labels
from connectionlens.nulls.values.dummy_values import detect_dummy_values
from connectionlens.nulls.values.fahes_inliers import detect_inliers
from connectionlens.nulls.values.fahes_outliers import detect_numeric_outliers, detect_syntactic_outliers
from connectionlens.nulls.values.source_placeholders import detect_source_placeholders

#: The number and the total length of the distinct values up to which a column's labels are cached.
_MAX_CACHED_COUNT, _MAX_CACHED_LENGTH = 4, 50


def detect_nulls(columns: Sequence[Column], mode: NullFilterMode) -> list[dict[int, NullLabel]]:
    """Return, for each of `columns` of one source, the labels other than `REAL_LABEL`, by value index."""
    if mode is NullFilterMode.OFF:
        return [{} for _ in columns]
    labels = [_detect_column_nulls(column, mode) for column in columns]
    for column_index, index, label in detect_source_placeholders(columns):
        if labels[column_index].get(index, REAL_LABEL).status is not NullStatus.NULL:
            labels[column_index][index] = label
    for column_index, index, label in detect_inliers(columns):
        labels[column_index].setdefault(index, label)
    return labels


def detect_table_nulls(table: Table) -> dict[str, dict[str, NullLabel]]:
    """Return, for each column name of `table`, the label of each cell value that is not real."""
    columns = [Column.from_cells(column_name, cells) for column_name, cells in table.columns.items()]
    return {
        column.field.path: {
            column.values[index]: label
            for index, label in labels.items()
            if label.status is not NullStatus.REAL
        }
        for column, labels in zip(columns, detect_nulls(columns, NullFilterMode.AUTO), strict=True)
    }


def _detect_column_nulls(column: Column, mode: NullFilterMode) -> dict[int, NullLabel]:
    if len(column.values) <= _MAX_CACHED_COUNT and sum(map(len, column.values)) <= _MAX_CACHED_LENGTH:
        key = (column.field, tuple(column.values), tuple(column.counts), column.rule)
        return _detect_in_small_column(*key, mode).copy()
    return _run_column_detectors(column, mode)


@lru_cache(maxsize=1 << 14)
def _detect_in_small_column(
    field: Field, values: tuple[str, ...], counts: tuple[int, ...], rule: FieldRule, mode: NullFilterMode
) -> dict[int, NullLabel]:
    """Cached, because most columns of a small file recur in other files. No detector here reads the occurrences."""
    no_indices = np.zeros(0, np.int64)
    return _run_column_detectors(
        Column(field, list(values), list(counts), no_indices, no_indices, rule), mode
    )


def _run_column_detectors(column: Column, mode: NullFilterMode) -> dict[int, NullLabel]:
    # Later detectors are more specific, so their labels take precedence.
    labels = (
        detect_syntactic_outliers(column)
        | detect_dummy_values(column)
        | detect_numeric_outliers(column)
        | detect_placeholders(column)
        | detect_redactions(column)
    )
    return labels | classify_statements(column, labels) if mode is NullFilterMode.AUTO else labels


def refine_null_labels(
    column: Column,
    labels: dict[int, NullLabel],
    mode: NullFilterMode,
    extract_spans: SpanExtractor,
    sample_size: int | None,
) -> tuple[dict[int, NullLabel], str]:
    """Return the final labels of `column`, using NER results from `extract_spans`, and a summary."""
    profile = get_entity_profile(column)
    if mode is NullFilterMode.OFF or not profile:
        return labels, ""
    # The built-in profile has too low a recall for the default mode. A profile in the user's rules applies.
    if mode is NullFilterMode.AUTO and not column.rule.profile:
        return audit_null_labels(column, labels, extract_spans, sample_size)
    candidate_indices = [
        i for i in range(len(column.values)) if labels.get(i, REAL_LABEL).status is not NullStatus.NULL
    ]
    if mode is NullFilterMode.FOREST:
        null_labels = detect_by_forest(column.values, candidate_indices, profile, extract_spans, sample_size)
    else:
        null_labels = detect_by_profile(candidate_indices, profile, extract_spans, labels)
    violation_count = sum(label == create_violation_label(profile) for label in null_labels.values())
    summary = (
        f"{violation_count:,} of {len(candidate_indices):,} values miss the profile {format_profile(profile)}"
    )
    if mode is NullFilterMode.FOREST:
        summary += f", and a forest excluded {len(null_labels) - violation_count:,} more from extraction"
    return labels | null_labels, f"{summary}."
