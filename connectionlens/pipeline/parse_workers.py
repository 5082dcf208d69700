"""The tasks that turn input files into rows: whole files, or one partition of a file that the command parses."""

import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from connectionlens.model.errors import InputError
from connectionlens.model.tree import InputFile
from connectionlens.model.write_batch import ParseSummary, WriteBatch
from connectionlens.parallel.garbage_collection import raise_gc_threshold
from connectionlens.pipeline.batch_builder import ParsedPartition, parse_document
from connectionlens.pipeline.change_detection import ParseJob
from connectionlens.pipeline.database_tasks import DatabaseTask, get_item
from connectionlens.storage.blobs import encode_blob
from connectionlens.storage.row_encoding import FieldRows, encode_batches
from connectionlens.storage.sources import NewSource
from connectionlens.storage.writer import SourceRows, write_source_rows

#: Small files are encoded and written together, up to these sizes.
_MAX_BUFFERED_NODE_COUNT, _MAX_BUFFERED_BLOB_BYTES = 300_000, 4 << 20


class ParsedFiles(NamedTuple):
    #: One result per job. A file that failed may have written some of its rows.
    results: list[NewSource | InputError]
    #: CPU seconds by stage.
    seconds: dict[str, float]


class WrittenPartition(NamedTuple):
    node_count: int
    seconds: dict[str, float]


class CpuTimer:
    """Accumulates the current thread's CPU seconds by stage. A nested stage is excluded from the enclosing one."""

    def __init__(self) -> None:
        self.seconds: defaultdict[str, float] = defaultdict(float)

    @contextmanager
    def time_stage(self, stage: str) -> Iterator[None]:
        start_time = time.thread_time() - sum(self.seconds.values())
        try:
            yield
        finally:
            self.seconds[stage] += time.thread_time() - sum(self.seconds.values()) - start_time


class _RowBuffer:
    """Encodes partitions and passes the rows to `write`. An index segment has whole sources or one partition."""

    def __init__(self, write: Callable[[SourceRows], None]) -> None:
        self._write = write
        self.timer = CpuTimer()
        self.node_counts: defaultdict[int, int] = defaultdict(int)
        self._field_rows = FieldRows(set(), {})
        self._batches: list[tuple[int, WriteBatch]] = []
        self._buffered_node_count = 0
        self._blob_rows = bytearray()

    def add_partition(self, source_id: int, partition: ParsedPartition) -> None:
        if not partition.is_whole_file:
            self._flush_batches()
        with self.timer.time_stage("nulls"):
            for batch in partition.build_batches():
                self._batches.append((source_id, batch))
                self._field_rows.add_batch(source_id, batch)
                self.node_counts[source_id] += len(batch.nodes)
                self._buffered_node_count += len(batch.nodes)
        if not partition.is_whole_file or self._buffered_node_count > _MAX_BUFFERED_NODE_COUNT:
            self._flush_batches()

    def add_blob_row(self, row: bytes) -> None:
        self._blob_rows += row
        if len(self._blob_rows) > _MAX_BUFFERED_BLOB_BYTES:
            self._flush_blob_rows()

    def close(self) -> None:
        self._flush_batches()
        self._flush_blob_rows()
        self._write(self._field_rows)

    def _flush_batches(self) -> None:
        if self._batches:
            with self.timer.time_stage("store"):
                self._write(encode_batches(self._batches))
            self._batches, self._buffered_node_count = [], 0

    def _flush_blob_rows(self) -> None:
        if self._blob_rows:
            self._write(bytes(self._blob_rows))
            self._blob_rows.clear()


def build_new_source(job: ParseJob, summary: ParseSummary, node_count: int) -> NewSource:
    return NewSource(job.source_id, job.checksum, job.settings.to_stored(), summary, node_count)


@raise_gc_threshold()
def _parse_files(jobs: Sequence[ParseJob], write: Callable[[SourceRows], None]) -> ParsedFiles:
    buffer = _RowBuffer(write)
    results: list[NewSource | InputError] = []
    for job in jobs:
        try:
            with buffer.timer.time_stage("parse"), _open_input_file(job) as input_file:
                emit = partial(buffer.add_partition, job.source_id)
                summary = parse_document(input_file, job.checksum, job.settings, emit)
                for row in encode_blob(job.source_id, input_file.file, job.checksum):
                    buffer.add_blob_row(row)
        except InputError as error:
            results.append(error)
        else:
            results.append(build_new_source(job, summary, buffer.node_counts[job.source_id]))
    buffer.close()
    return ParsedFiles(results, dict(buffer.timer.seconds))


@raise_gc_threshold()
def _write_partition(
    item: tuple[int, ParsedPartition], write: Callable[[SourceRows], None]
) -> WrittenPartition:
    buffer = _RowBuffer(write)
    buffer.add_partition(*item)
    buffer.close()
    return WrittenPartition(sum(buffer.node_counts.values()), dict(buffer.timer.seconds))


PARSE_FILES: DatabaseTask[Sequence[ParseJob], Sequence[ParseJob], SourceRows, ParsedFiles] = DatabaseTask(
    get_item, _parse_files, write_source_rows
)
WRITE_PARTITION: DatabaseTask[
    tuple[int, ParsedPartition], tuple[int, ParsedPartition], SourceRows, WrittenPartition
] = DatabaseTask(get_item, _write_partition, write_source_rows)


@contextmanager
def _open_input_file(job: ParseJob) -> Iterator[InputFile]:
    """Yield the input file of `job`, as a temporary file if its content was sent from another machine."""
    if job.content is None:
        yield job.input_file
        return
    with tempfile.NamedTemporaryFile(prefix="lens-") as temp_file:
        temp_file.write(job.content)
        temp_file.flush()
        yield job.input_file._replace(file=Path(temp_file.name))
