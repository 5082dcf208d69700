"""Group a source's values by field, and assign their null labels, join keys and extraction modes."""

from itertools import accumulate, count, pairwise

import numpy as np
from numpy.typing import NDArray

from connectionlens import nulls
from connectionlens.extraction.field_type_inference import MIN_SAMPLED_VALUE_COUNT
from connectionlens.extraction.routing import assign_modes, needs_model
from connectionlens.model.column import REAL_LABEL, Column, NullFilterMode
from connectionlens.model.entity import ExtractionRequest
from connectionlens.model.tree import NO_POSITION, Field, NodeBatch
from connectionlens.model.write_batch import (
    CELL,
    FIELD,
    NODE_INDEX,
    PARENT,
    POSITION,
    RECORD,
    FieldValueBatch,
    WriteBatch,
    compute_content_id,
    compute_extraction_id,
    compute_field_id,
)
from connectionlens.pipeline.name_composition import ColumnWithNodes, compose_names
from connectionlens.pipeline.settings import LoadSettings
from connectionlens.resolution.join_keys import LOCAL_KEY_PREFIX, compute_join_keys
from connectionlens.rules.fields import ResolvedFieldRule

Numbers = NDArray[np.int64]

# A source is classified whole up to these limits, and in partitions above them, to bound memory.
_MAX_VALUE_COUNT = 80_000
_MAX_CHARACTER_COUNT = 20_000_000
_MAX_NODE_COUNT = 1_000_000


class FieldValuePartition:
    """The values of one partition of a source. `fields` and `field_rules` grow during parsing."""

    def __init__(
        self, checksum: str, settings: LoadSettings, fields: list[Field], field_rules: list[ResolvedFieldRule]
    ) -> None:
        self._checksum, self._filter, self._fields, self._field_rules = (
            checksum,
            settings.filter,
            fields,
            field_rules,
        )
        self._value_count = self._character_count = self._node_count = 0
        # By field, the index of the first node that holds each value. That index identifies the field value.
        self._first_node_indices: list[dict[str | None, int]] = []
        self._occurrences: list[Numbers] = []

    def is_full(self) -> bool:
        return (
            self._value_count > _MAX_VALUE_COUNT
            or self._character_count > _MAX_CHARACTER_COUNT
            or self._node_count > _MAX_NODE_COUNT
        )

    def intern_texts(self, batch: NodeBatch) -> Numbers:
        """Return each node's field value id (0 for none)."""
        self._first_node_indices += (
            {None: 0, "": 0} for _ in range(len(self._first_node_indices), len(self._fields))
        )
        by_field = map(self._first_node_indices.__getitem__, batch.fields)
        field_value_ids = np.fromiter(
            map(dict.setdefault, by_field, batch.texts, count(batch.first_index)), np.int64
        )
        self._node_count += len(field_value_ids)
        first_indices = np.flatnonzero(
            (field_value_ids > 0)
            & (field_value_ids == np.arange(batch.first_index, batch.first_index + len(field_value_ids)))
        )
        self._value_count += len(first_indices)
        self._character_count += sum([len(batch.texts[index] or "") for index in first_indices.tolist()])
        return field_value_ids

    def add_occurrences(
        self,
        node_indices: Numbers,
        parents: Numbers,
        records: Numbers,
        fields: Numbers,
        field_value_ids: Numbers,
    ) -> None:
        self._occurrences.append(
            np.stack((node_indices, parents, records, fields, field_value_ids))[:, field_value_ids > 0]
        )

    def build_write_batch(self) -> WriteBatch:
        """Return the partition's field values, with the nodes and texts of names composed from several fields."""
        columns = self._build_columns()
        for located_column, labels in zip(
            columns,
            nulls.detect_nulls([located_column.column for located_column in columns], self._filter),
            strict=True,
        ):
            located_column.null_labels = labels
        names = compose_names(columns)
        write_batch = WriteBatch(np.concatenate([np.zeros((0, 6), np.int64), *map(_build_node_rows, names)]))
        write_batch.fields += (name.column.field for name in names)
        columns += names
        for located_column, extraction_modes in zip(
            columns, assign_modes([located_column.column for located_column in columns]), strict=True
        ):
            for index in located_column.name_part_codes:
                extraction_modes[index] = None
            self._add_column(write_batch, located_column, extraction_modes)
        return write_batch

    def _build_columns(self) -> list[ColumnWithNodes]:
        """Build all columns with one sort, which is faster than sorting thousands of small fields separately."""
        occurrences = np.concatenate(self._occurrences, axis=1)
        if not occurrences.size:
            return []
        node_indices, parents, records, fields, field_value_ids = occurrences[
            :, np.argsort(occurrences[3], kind="stable")
        ]
        min_node_index, first_indices = node_indices.min(), node_indices[field_value_ids == node_indices]
        rank = np.zeros(node_indices.max() - min_node_index + 1, np.int64)
        rank[first_indices - min_node_index] = np.arange(len(first_indices))
        ranks = rank[field_value_ids - min_node_index]
        counts = np.bincount(ranks).tolist()
        sorted_node_indices = node_indices[np.argsort(ranks, kind="stable")].tolist()
        nodes = [sorted_node_indices[start:stop] for start, stop in pairwise(accumulate(counts, initial=0))]
        starts = np.flatnonzero(np.diff(fields, prepend=-1))
        codes = ranks - np.repeat(ranks[starts], np.diff(starts, append=len(fields)))

        columns = []
        bounds = pairwise([*starts.tolist(), len(fields)])
        for field, first_rank, (start, stop) in zip(
            fields[starts].tolist(), ranks[starts].tolist(), bounds, strict=True
        ):
            values = [text for text in self._first_node_indices[field] if text]
            occurrence_slice, value_slice, field_rule = (
                slice(start, stop),
                slice(first_rank, first_rank + len(values)),
                self._field_rules[field],
            )
            column = Column(
                self._fields[field],
                values,
                counts[value_slice],
                codes[occurrence_slice],
                records[occurrence_slice],
                field_rule.rule,
            )
            columns.append(
                ColumnWithNodes(
                    column,
                    field_rule,
                    node_indices[occurrence_slice],
                    parents[occurrence_slice],
                    nodes[value_slice],
                )
            )
        return columns

    def _add_column(
        self, write_batch: WriteBatch, located_column: ColumnWithNodes, extraction_modes: list[str | None]
    ) -> None:
        column, labels = located_column.column, located_column.null_labels
        field, text_ids = compute_field_id(column.field), list(map(compute_content_id, column.values))
        keys = [
            compute_content_id(self._checksum + key if key.startswith(LOCAL_KEY_PREFIX) else key)
            if key
            else None
            for key in compute_join_keys(column)
        ]
        extraction_ids = [
            compute_extraction_id(
                ExtractionRequest("", mode, labels.get(index, REAL_LABEL).masked_spans), text_ids[index]
            )
            if mode
            else None
            for index, mode in enumerate(extraction_modes)
        ]
        write_batch.field_values.append(
            FieldValueBatch(
                field,
                column.rule.evidence,
                located_column.nodes_by_value,
                column.values,
                text_ids,
                keys,
                extraction_modes,
                extraction_ids,
                labels,
            )
        )
        if located_column.resolved_rule.identifies_record:
            record_values = zip(column.record_indices.tolist(), column.codes.tolist(), strict=True)
            write_batch.identifiers |= {record: column.values[code].strip() for record, code in record_values}
        if any(map(needs_model, set(extraction_modes))):
            if nulls.get_entity_profile(column):
                needs_sampling = self._filter is not NullFilterMode.OFF
            else:
                needs_sampling = (
                    not column.rule.holds
                    and sum(map(needs_model, extraction_modes)) >= MIN_SAMPLED_VALUE_COUNT
                )
            if needs_sampling:
                write_batch.sampled_fields[field] = column.rule


def _build_node_rows(name: ColumnWithNodes) -> Numbers:
    column = name.column
    field_value_ids = np.array([sorted_node_indices[0] for sorted_node_indices in name.nodes_by_value])[
        column.codes
    ]
    rows = np.empty((len(field_value_ids), 6), np.int64)
    rows[:, NODE_INDEX], rows[:, PARENT], rows[:, RECORD] = (
        name.node_indices,
        name.parent_indices,
        column.record_indices,
    )
    rows[:, FIELD], rows[:, CELL], rows[:, POSITION] = (
        compute_field_id(column.field),
        field_value_ids,
        NO_POSITION,
    )
    return rows
