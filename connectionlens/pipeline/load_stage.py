"""Parses and stores input files. Workers write a source's rows, which stay hidden until it is registered here."""

import os
import shutil
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import groupby
from pathlib import Path

from connectionlens import loaders
from connectionlens.model.errors import InputError, StorageError
from connectionlens.model.results import ProgressCallback, ProgressEvent, Report
from connectionlens.model.tree import InputFile
from connectionlens.model.write_batch import ParseSummary
from connectionlens.parallel.executor import WorkerPool
from connectionlens.parallel.garbage_collection import raise_gc_threshold
from connectionlens.pipeline.batch_builder import ParsedPartition, parse_document
from connectionlens.pipeline.change_detection import ParseJob, compute_digests, plan_load
from connectionlens.pipeline.database_tasks import TaskRunner
from connectionlens.pipeline.parse_workers import (
    PARSE_FILES,
    WRITE_PARTITION,
    CpuTimer,
    ParsedFiles,
    WrittenPartition,
    build_new_source,
)
from connectionlens.storage import blobs, node_blocks, schema, sources
from connectionlens.storage.database import Database
from connectionlens.storage.relative_paths import record_load_roots
from connectionlens.storage.sources import NewSource

#: A file up to the first size is never split among workers. One above the second is not sent whole to a cluster.
_SMALL_FILE_BYTES, _MAX_CLUSTER_FILE_BYTES = 2 << 20, 128 << 20
_MIN_GROUP_BYTES, _MAX_GROUP_BYTES = 1 << 20, 4 << 20
#: The cost of opening and registering a file, expressed in parsed bytes.
_FILE_OVERHEAD_BYTES = 2_000
#: A partition takes up to about 100 MB, and one parser cannot keep more workers busy.
_MAX_QUEUED_PARTITIONS = 6
_RETRIED_TASK_ERROR = "a worker died after it stored only a part of the file; load it again"


class LoadStage:
    """One load. Requires the write lock."""

    def __init__(self, db: Database, workers: WorkerPool, report: Report, progress: ProgressCallback) -> None:
        self._db, self._workers, self._report, self._progress = db, workers, report, progress
        self._runner = TaskRunner(db, workers)
        self._completed_cost = self._total_cost = 0
        #: The steps that complete the submitted tasks. They run in order, so sources are registered by ascending id.
        self._completions: deque[Callable[[], None]] = deque()

    @raise_gc_threshold()
    def load_paths(self, paths: Sequence[Path], options: Mapping[str, object], again: bool) -> None:
        """Load the new and changed files under `paths`, or all of them if `again`."""
        db = self._db
        # Until the files are listed, `paths` themselves record that the load is unfinished.
        roots = [os.fsencode(os.path.abspath(path)).decode(errors="backslashreplace") for path in paths]  # noqa: PTH100
        sources.queue_paths(db, roots)
        with self._create_unpack_directory() as unpack_directory:
            digests = compute_digests(self._discover_files(paths, unpack_directory), self._report)
            with db.transaction():
                sources.dequeue_paths(db, roots)
                jobs = plan_load(db, digests, options, again, self._report)
            self._load_jobs(jobs)
        record_load_roots(db, roots, [*(digest.input_file.name for digest in digests), *self._report.failed])

    def _discover_files(self, paths: Sequence[Path], unpack_directory: Path) -> Iterator[InputFile]:
        excluded_directories = [self._db.directory / "server"] if self._db.directory else []
        self._progress(ProgressEvent("Looking for files"))
        yield from loaders.discover_files(paths, unpack_directory, excluded_directories)

    @contextmanager
    def _create_unpack_directory(self) -> Iterator[Path]:
        """Yield an empty directory for archive members. Delete it first, in case a load was killed, and on exit."""
        unpack_directory = self._db.cache_directory / "unpacked"
        shutil.rmtree(unpack_directory, ignore_errors=True)
        try:
            unpack_directory.mkdir()
            yield unpack_directory
        except OSError as error:
            raise StorageError(
                f"I/O error during load: {error}. Fix the error and rerun the command to resume."
            ) from error
        finally:
            shutil.rmtree(unpack_directory, ignore_errors=True)

    def _load_jobs(self, jobs: list[ParseJob]) -> None:
        workers = self._workers
        self._total_cost = sum(map(_estimate_cost, jobs))
        self._report_progress(0)
        split_ids = _select_split_sources(jobs, workers)
        # Each of these tasks holds a connection. The other connections are left to readers.
        max_in_flight = min(2 * workers.concurrency, self._db.get_max_connections() * 3 // 4)
        for is_split, run in groupby(jobs, lambda job: job.source_id in split_ids):
            if is_split:
                for job in run:
                    self._submit_partitions(job)
                continue
            groups = workers.partition_items(list(run), _estimate_cost, _MIN_GROUP_BYTES, _MAX_GROUP_BYTES)
            is_large = len(groups) > 1 or bool(split_ids)
            for group in groups:
                item = _attach_content(group) if workers.cluster else group
                get_result = self._runner.submit(PARSE_FILES, item, is_large)
                self._completions.append(partial(self._complete_group, group, get_result))
                self._run_completions(max_in_flight if workers.is_parallel(is_large) else 0)
        self._run_completions(0)

    def _run_completions(self, max_remaining: int) -> None:
        while len(self._completions) > max_remaining:
            self._completions.popleft()()

    def _complete_group(self, jobs: list[ParseJob], get_result: Callable[[], ParsedFiles]) -> None:
        parsed = get_result()
        with self._report.time_stage("store"), self._db.transaction():
            # A task that ran twice has the rows of its first run and the results of its second.
            node_counts = node_blocks.count_stored_nodes(self._db, jobs[0].source_id, jobs[-1].source_id)
            results = [
                InputError(_RETRIED_TASK_ERROR)
                if isinstance(result, NewSource) and result.node_count != node_counts.get(result.id, 0)
                else result
                for result in parsed.results
            ]
            self._register_sources(jobs, results)
        self._add_seconds(parsed.seconds)
        self._complete_jobs(jobs)

    def _submit_partitions(self, job: ParseJob) -> None:
        """Parse `job` in this process, a few partitions ahead of the workers that write them."""
        workers, timer = self._workers, CpuTimer()
        node_counts: list[int] = []

        def complete_partition(get_result: Callable[[], WrittenPartition], fraction: float) -> None:
            written = get_result()
            node_counts.append(written.node_count)
            self._add_seconds(written.seconds)
            self._report_progress(fraction * _estimate_cost(job))

        def submit_partition(partition: ParsedPartition) -> None:
            # A file of one partition is written before a process would have started.
            is_large = not partition.is_whole_file
            with timer.time_stage("submit"):
                get_result = self._runner.submit(WRITE_PARTITION, (job.source_id, partition), is_large)
                self._completions.append(partial(complete_partition, get_result, partition.progress_fraction))
                max_in_flight = min(workers.concurrency, _MAX_QUEUED_PARTITIONS)
                self._run_completions(max_in_flight if workers.is_parallel(is_large) else 0)

        result: ParseSummary | InputError
        try:
            with timer.time_stage("parse"):
                result = parse_document(job.input_file, job.checksum, job.settings, submit_partition)
        except InputError as error:
            result = error
        self._add_seconds({"parse": timer.seconds["parse"]})
        self._completions.append(lambda: self._complete_split_file(job, result, sum(node_counts)))

    def _complete_split_file(
        self, job: ParseJob, summary: ParseSummary | InputError, node_count: int
    ) -> None:
        db = self._db
        result = summary if isinstance(summary, InputError) else build_new_source(job, summary, node_count)
        with self._report.time_stage("store"), db.transaction():
            if isinstance(result, NewSource):
                try:
                    for blob_row in blobs.encode_blob(job.source_id, job.input_file.file, job.checksum):
                        blobs.write_blob_rows(db, blob_row)
                except InputError as error:
                    result = error
            self._register_sources([job], [result])
        self._complete_jobs([job])

    def _register_sources(self, jobs: list[ParseJob], results: Sequence[NewSource | InputError]) -> None:
        db, report = self._db, self._report
        errors_by_path: dict[str, str] = {}
        source_ids_by_path: dict[str, int] = {}
        for job, result in zip(jobs, results, strict=True):
            if isinstance(result, InputError):
                errors_by_path |= dict.fromkeys(job.paths, str(result))
                continue
            source_ids_by_path |= dict.fromkeys(job.paths, result.id)
            path = job.input_file.name
            report.loaded.append(path)
            report.copies += job.duplicate_paths
            if result.summary.problems:
                report.partial[path] = result.summary.problems
            if result.summary.encoding:
                report.encodings[path] = result.summary.encoding
        sources.discard_rows(db, [job.source_id for job in jobs if job.input_file.name in errors_by_path])
        sources.record_failures(db, errors_by_path)
        sources.add_sources(db, [result for result in results if isinstance(result, NewSource)])
        report.superseded += sources.assign_paths(db, source_ids_by_path)
        report.failed |= errors_by_path
        schema.bump_revision(db)

    def _add_seconds(self, seconds_by_stage: Mapping[str, float]) -> None:
        for stage, seconds in seconds_by_stage.items():
            self._report.add_stage_seconds(stage, seconds)

    def _complete_jobs(self, jobs: list[ParseJob]) -> None:
        self._completed_cost += sum(map(_estimate_cost, jobs))
        self._report_progress(0)

    def _report_progress(self, partial_cost: float) -> None:
        self._progress(ProgressEvent("Reading files", self._completed_cost + partial_cost, self._total_cost))


def _select_split_sources(jobs: list[ParseJob], workers: WorkerPool) -> set[int]:
    """Return the source ids of the files that this process parses, while the workers write their partitions.

    That parsing is serial, so a worker takes a whole file unless it exceeds one worker's share of the remaining input.
    """
    source_ids, remaining_cost = set(), 0
    for job in reversed(jobs):
        remaining_cost += _estimate_cost(job)
        exceeds_share = workers.concurrency == 1 or _estimate_cost(job) * workers.concurrency > remaining_cost
        is_too_large = bool(workers.cluster) and job.size_bytes > _MAX_CLUSTER_FILE_BYTES
        if job.size_bytes > _SMALL_FILE_BYTES and (exceeds_share or is_too_large):
            source_ids.add(job.source_id)
    return source_ids


def _estimate_cost(job: ParseJob) -> int:
    return job.size_bytes + _FILE_OVERHEAD_BYTES


def _attach_content(group: list[ParseJob]) -> list[ParseJob]:
    return [job._replace(content=job.input_file.file.read_bytes()) for job in group]
