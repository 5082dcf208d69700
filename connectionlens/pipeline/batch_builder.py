"""Converts an input file into `WriteBatch`es. It needs no database, so it runs on any worker."""

from collections.abc import Callable
from itertools import takewhile
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from connectionlens import loaders
from connectionlens.model.errors import InputError
from connectionlens.model.tree import ROOT, InputFile, Kind, NodeBatch, Tree
from connectionlens.model.write_batch import DERIVED_NODE_OFFSET, ParseSummary, WriteBatch, compute_field_id
from connectionlens.pipeline.earlier_nodes import EarlierNodes
from connectionlens.pipeline.field_values import FieldValuePartition
from connectionlens.pipeline.record_detection import RecordDetector
from connectionlens.pipeline.settings import LoadSettings
from connectionlens.rules.fields import ResolvedFieldRule
from connectionlens.rules.path_patterns import format_qualifier
from connectionlens.rules.preset_detection import detect_preset

Int64Array = NDArray[np.int64]


class ParsedPartition(NamedTuple):
    """Consecutive nodes of a source, before null detection. It can be sent to a worker."""

    node_batches: list[WriteBatch]
    field_values: FieldValuePartition
    #: The fraction of the file that was parsed when the partition ended.
    progress_fraction: float
    is_whole_file: bool

    def build_batches(self) -> list[WriteBatch]:
        """Detect nulls, assign join keys and extraction modes, and return all batches of the partition."""
        return [*self.node_batches, self.field_values.build_write_batch()]


def parse_document(
    input_file: InputFile, checksum: str, settings: LoadSettings, emit: Callable[[ParsedPartition], None]
) -> ParseSummary:
    """Parse `input_file` and pass each partition to `emit` when it is full. Raise `InputError` on bad input."""
    with EarlierNodes() as earlier_nodes:
        builder = _BatchBuilder(checksum, settings, emit, earlier_nodes)
        tree = Tree(builder.consume_batch)
        file_format = loaders.parse_file(input_file, tree, settings.encoding)
        builder.is_last_batch = True
        tree.flush()
    return ParseSummary(file_format, builder.preset, tree.problems, tree.encoding)


class _BatchBuilder:
    def __init__(
        self,
        checksum: str,
        settings: LoadSettings,
        emit: Callable[[ParsedPartition], None],
        earlier_nodes: EarlierNodes,
    ) -> None:
        self._checksum, self._settings, self._emit = checksum, settings, emit
        self.is_last_batch = self._has_emitted = False
        self.preset = ""
        self._node_batches: list[WriteBatch] = []
        self._partition: FieldValuePartition | None = None
        # Indexed by field index.
        self._field_rules: list[ResolvedFieldRule] = []
        self._field_ids: list[int] = []
        self._detected_record_fields: set[int] = set()
        self._field_counts = np.zeros((4, 0), np.int64)
        self._earlier_nodes = earlier_nodes

    def consume_batch(self, tree: Tree, batch: NodeBatch) -> None:
        if batch.first_index + len(batch.parents) >= DERIVED_NODE_OFFSET:
            raise InputError(f"the file exceeds the limit of {DERIVED_NODE_OFFSET:,} nodes; split it")
        if batch.first_index == ROOT and self._settings.presets:
            # The fields of an attachment do not determine the preset of the containing file.
            self.preset = detect_preset(
                list(takewhile(lambda field: field.kind is not Kind.FILE, tree.fields[1:])), batch.texts
            )
        known_field_count = len(self._field_ids)
        parents = np.array(batch.parents, np.int64)
        fields = np.array(batch.fields, np.int64)
        self._register_new_fields(tree)
        self._split_by_attribute(tree, batch, fields)

        partition = self._partition = self._partition or FieldValuePartition(
            self._checksum, self._settings, tree.fields, self._field_rules
        )
        values = partition.intern_texts(batch)
        indices = np.arange(batch.first_index, batch.first_index + len(parents))
        positions = np.array(batch.positions, np.int64)
        records = self._assign_records(tree, indices, parents, fields, values, positions)
        partition.add_occurrences(indices, parents, records, fields, values)
        nodes = np.column_stack(
            (indices, parents, records, np.array(self._field_ids)[fields], values, positions)
        )
        self._node_batches.append(WriteBatch(nodes, tree.fields[known_field_count:], batch.links))
        if self.is_last_batch or partition.is_full():
            progress_fraction = 1.0 if self.is_last_batch else tree.get_progress_fraction()
            is_whole_file = self.is_last_batch and not self._has_emitted
            self._emit(ParsedPartition(self._node_batches, partition, progress_fraction, is_whole_file))
            self._partition, self._node_batches, self._has_emitted = None, [], True

    def _register_new_fields(self, tree: Tree) -> None:
        new_fields = tree.fields[len(self._field_ids) :]
        self._field_rules += map(self._settings.get_field_rules(self.preset).resolve_field, new_fields)
        self._field_ids += map(compute_field_id, new_fields)

    def _split_by_attribute(self, tree: Tree, batch: NodeBatch, fields: Int64Array) -> None:
        """Move each element that a rule qualifies by an attribute to a separate field for that attribute value."""
        qualifier_names = {rule.qualifier_attribute for rule in self._field_rules} - {""}
        names_by_field = {
            field_index: name
            for field_index, field in enumerate(tree.fields if qualifier_names else ())
            if field.kind is Kind.ATTRIBUTE and (name := field.name.lstrip("@")) in qualifier_names
        }
        if not names_by_field:
            return
        qualified_fields: dict[tuple[int, str | None], int] = {}
        is_qualifier = np.zeros(len(tree.fields), np.bool_)
        is_qualifier[list(names_by_field)] = True
        for index in np.flatnonzero(is_qualifier[fields]).tolist():
            element = batch.parents[index] - batch.first_index
            name, element_field = names_by_field[batch.fields[index]], batch.fields[max(element, 0)]
            if element < 0 or self._field_rules[element_field].qualifier_attribute != name:
                continue
            if (key := (element_field, batch.texts[index])) not in qualified_fields:
                qualifier = format_qualifier(name, batch.texts[index] or "")
                qualified_fields[key] = tree.field(tree.fields[element_field]._replace(detail=qualifier))
                self._register_new_fields(tree)
            fields[element] = batch.fields[element] = qualified_fields[key]

    def _assign_records(
        self,
        tree: Tree,
        indices: Int64Array,
        parents: Int64Array,
        fields: Int64Array,
        values: Int64Array,
        positions: Int64Array,
    ) -> Int64Array:
        """Return each node's nearest record at or above it, or else its ancestor directly below the root."""
        first_index = int(indices[0]) if len(indices) else 0
        is_parent_in_batch = parents >= first_index
        parent_fields, records = (
            fields[np.where(is_parent_in_batch, parents - first_index, 0)],
            parents.copy(),
        )
        if (is_parent_earlier := ~is_parent_in_batch).any():
            earlier_parents, inverse = np.unique(parents[is_parent_earlier], return_inverse=True)
            earlier_nodes = self._earlier_nodes.read_nodes(earlier_parents.tolist())
            parent_fields[is_parent_earlier], records[is_parent_earlier] = earlier_nodes[inverse].T

        is_declared_record = [
            field.record or rule.is_record for field, rule in zip(tree.fields, self._field_rules, strict=True)
        ]
        detector = self._update_field_statistics(tree, fields, parent_fields, values, positions)
        is_whole_file = self.is_last_batch and first_index == ROOT
        self._detected_record_fields.update(detector.detect_record_fields(is_declared_record, is_whole_file))
        is_record_field = np.array(is_declared_record)
        is_record_field[list(self._detected_record_fields)] = True
        is_record = is_record_field[fields] | (parents == ROOT)
        records[is_record] = indices[is_record]
        # Pointer jumping: a node that points to a non-record in this batch takes over that node's pointer.
        while (
            unresolved := np.flatnonzero(
                (records >= first_index) & ~is_record[np.maximum(records - first_index, 0)]
            )
        ).size:
            records[unresolved] = records[records[unresolved] - first_index]
        if not self.is_last_batch:
            self._earlier_nodes.add_nodes(first_index, fields, records)
        return records

    def _update_field_statistics(
        self,
        tree: Tree,
        fields: Int64Array,
        parent_fields: Int64Array,
        values: Int64Array,
        positions: Int64Array,
    ) -> RecordDetector:
        """Add a batch to each field's parent field, node count, value count and repeat count."""
        field_count = len(tree.fields)
        counts = np.zeros((4, field_count), np.int64)
        counts[:, : self._field_counts.shape[1]] = self._field_counts
        counts[0, fields] = parent_fields
        counts[1] += np.bincount(fields, minlength=field_count)
        counts[2] += np.bincount(fields[values > 0], minlength=field_count)
        counts[3] += np.bincount(fields[positions > 1], minlength=field_count)
        self._field_counts = counts
        return RecordDetector(tree.fields, counts.tolist())
