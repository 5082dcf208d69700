"""Runs the stages for every operation that changes a graph, and keeps their status.

Each stage works from the pending sources recorded in the database, so resuming is the same code as starting.
"""

import pkgutil
import time
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path

from connectionlens.investigation.erasure import erase_removed_sources
from connectionlens.model.errors import StorageError, UsageError
from connectionlens.model.results import Decision, ProgressCallback, ProgressEvent, Report
from connectionlens.model.stage import StageName
from connectionlens.parallel.executor import WorkerPool
from connectionlens.parallel.garbage_collection import raise_gc_threshold
from connectionlens.pipeline import key_review, null_review
from connectionlens.pipeline.context import StageContext
from connectionlens.pipeline.progress import Phase, ProgressTracker
from connectionlens.pipeline.settings import ModelOptions
from connectionlens.pipeline.stages import AFTER_EXTRACTION, BEFORE_EXTRACTION, EXTRACTION, STAGES, Stage
from connectionlens.pipeline.structure_rules import store_structure_rules
from connectionlens.rules.fields import FieldRules
from connectionlens.rules.parser import RulesFile
from connectionlens.rules.structure import StructureRules
from connectionlens.storage import (
    decisions,
    extractions,
    fields,
    foreign_keys,
    index_segments,
    maintenance,
    null_overrides,
    schema,
    sources,
    stage_status,
    watchlists,
)
from connectionlens.storage.database import Database
from connectionlens.storage.source_lookup import match_source_paths

_PURGE_TIMEOUT_SECONDS = 60.0
#: The stages after extraction commit this many nodes at a time, which bounds any lost work.
_BATCH_NODE_COUNT = 40_000_000
#: A load also builds the name index if that adds at most this fraction to its time.
_MAX_NAME_INDEX_FRACTION = 0.03


class Pipeline:
    """One operation on a graph. Create it with `open_pipeline`, which holds the write lock."""

    def __init__(
        self, db: Database, workers: WorkerPool, progress: ProgressCallback, start_time: float
    ) -> None:
        self._db, self._workers, self._start_time = db, workers, start_time
        self._progress = ProgressTracker(progress)
        self._report = Report(seconds={"start": time.perf_counter() - start_time})

    def load(
        self,
        paths: Sequence[Path],
        options: Mapping[str, object],
        again: bool,
        models: ModelOptions | None,
        rules_path: str | Path | None,
    ) -> Report:
        """Store the new and changed files under `paths`, and run the stages. With `models=None`, skip entities."""
        from connectionlens.pipeline.load_stage import LoadStage

        self._progress.plan_phases(list(Phase) if models else [Phase.READING, Phase.STRUCTURE])
        self._progress.start_phase(Phase.READING)
        if rules_path:
            self._store_structure_rules(rules_path)
        LoadStage(self._db, self._workers, self._report, self._progress).load_paths(paths, options, again)
        if rules_path:
            rules_file, known_fields = RulesFile.read(rules_path), list(fields.get_fields(self._db).values())
            for rules in (FieldRules([rules_file]), StructureRules.from_files([rules_file])):
                self._report.unused_rules += rules.find_unused_patterns(known_fields)
        return self._finish_build(models, record_seconds=bool(self._report.loaded))

    def extract(self, models: ModelOptions) -> Report:
        """Finish every pending stage."""
        self._progress.plan_phases([phase for phase in Phase if phase is not Phase.READING])
        return self._finish_build(models, record_seconds=True)

    def remove(self, queries: Iterable[str | Path], only_superseded: bool) -> list[str]:
        """Delete the sources that `queries` match, purge their text from disk, and return their paths."""
        db = self._db
        # The paths of an interrupted removal still match, so that the same command resumes it.
        interrupted_paths = set(sources.list_removed_paths(db))
        known_paths = interrupted_paths.union(sources.list_paths(db))
        paths = [path for query in queries for path in match_source_paths(query, known_paths)]
        with self.apply_change():
            watchlists.expire_viewed_matches(db)
            removed_paths = sources.delete_paths(db, paths, only_superseded)
            erase_removed_sources(db)
        if not self._purge_deleted_rows(_PURGE_TIMEOUT_SECONDS):
            raise StorageError(
                "The source is removed from the graph, but the purge of its text from disk is pending: an older "
                f"transaction or replication slot was still open after {_PURGE_TIMEOUT_SECONDS:.0f} s. "
                "Rerun the command when it has ended."
            )
        return sorted(interrupted_paths.intersection(paths).union(removed_paths))

    def apply_structure_rules(self, path: str | Path) -> None:
        """Apply the keys, subjects and relations that the rules file `path` declares."""
        with self.apply_change():
            self._store_structure_rules(path)

    def override_null_status(self, action: str, value: str, field: str | None) -> Decision:
        with self.apply_change() as db:
            decision = null_review.add_null_decision(db, action, value, field)
            self._propagate_decision(decision)
            return decision

    def decide_key(
        self, source: str, field: str, target_source: str, target_field: str, reject: bool
    ) -> Decision:
        with self.apply_change() as db:
            decision = key_review.add_key_decision(db, source, field, target_source, target_field, reject)
            self._propagate_decision(decision)
            return decision

    def undo_decision(self, decision_id: int | None) -> Decision:
        """Revert `decision_id`, or the latest active decision if it is None."""
        with self.apply_change() as db:
            if not (decision := decisions.undo_decision(db, decision_id)):
                raise UsageError("The review log has no such decision to undo.")
            self._propagate_decision(decision)
            return decision

    @contextmanager
    def apply_change(self) -> Iterator[Database]:
        """Run the block in a transaction, then run the stages that it invalidated.

        A backlog of extraction, such as that of `load --no-entities`, stays pending, except for kept values.
        """
        db = self._db
        has_backlog = StageName.EXTRACTION in stage_status.count_pending_sources(db)
        with db.transaction():
            yield db
            schema.bump_revision(db)
        self._run_stages(ModelOptions(), only_kept=has_backlog)

    def _propagate_decision(self, decision: Decision) -> None:
        """Update or invalidate what depends on `decision`, which was just made or undone."""
        db, payload = self._db, decisions.get_payload(self._db, decision.id)
        if decision.action in null_overrides.STATUS_BY_ACTION:
            field_value_ids = null_overrides.apply_overrides(db, payload["value"])
            stage_status.invalidate_values(db, [StageName.OVERRIDES], field_value_ids)
        elif decision.action == foreign_keys.KEY_ACTION:
            stage_status.invalidate_sources(db, [StageName.SCHEMA], key_review.find_source_ids(db, payload))
        else:
            from connectionlens.pipeline.resolution_stage import apply_decision

            apply_decision(db, payload)

    def _store_structure_rules(self, path: str | Path) -> None:
        with self._db.transaction():
            if store_structure_rules(self._db, path):
                stage_status.invalidate_sources(
                    self._db, [StageName.SCHEMA], sources.list_source_ids(self._db)
                )

    def _finish_build(self, models: ModelOptions | None, record_seconds: bool) -> Report:
        report = self._report
        self._run_stages(models)
        self._purge_deleted_rows(timeout_seconds=0)
        if models:
            from connectionlens.explore.name_cache import prepare_name_cache
            from connectionlens.explore.snapshot import refresh_snapshot

            self._workers.stop_processes()
            self._progress.start_phase(Phase.SNAPSHOT)
            self._progress(ProgressEvent("Building the search snapshot"))
            with report.time_stage("snapshot"):
                refresh_snapshot(self._db)
                elapsed_seconds = time.perf_counter() - self._start_time
                prepare_name_cache(self._db, self._workers, _MAX_NAME_INDEX_FRACTION * elapsed_seconds)
        report.add_stage_seconds("total", time.perf_counter() - self._start_time)
        if record_seconds:
            maintenance.record_stage_seconds(self._db, report.seconds)
        return report

    @raise_gc_threshold()
    def _run_stages(self, models: ModelOptions | None, only_kept: bool = False) -> None:
        db = self._db
        self._progress.start_phase(Phase.STRUCTURE)
        with self._report.time_stage("store"):
            maintenance.analyze_tables(db)
            index_segments.rebuild_stale_segments(db)
            maintenance.collect_garbage(db)
        for stage in BEFORE_EXTRACTION:
            self._run_stage(stage, bool(models), ProgressEvent(stage.label))
        if models:
            self._progress.start_phase(Phase.EXTRACTION)
            self._run_extraction(models, only_kept)
            self._workers.stop_processes()
            self._progress.start_phase(Phase.RESOLUTION)
        pending_ids = {
            source_id
            for stage in AFTER_EXTRACTION
            for source_id in stage_status.get_pending_sources(db, stage.name).source_ids
        }
        batches = sources.batch_sources(db, pending_ids, _BATCH_NODE_COUNT) or [[]]
        for index, batch in enumerate(batches):
            with db.transaction():
                for stage in AFTER_EXTRACTION:
                    event = ProgressEvent(stage.label, index, len(batches) if len(batches) > 1 else 0)
                    self._run_stage(stage, bool(models), event, pending_ids.difference(batch))
            pending_ids.difference_update(batch)
        with self._report.time_stage("store"):
            maintenance.merge_pending_index_entries(db)

    def _run_stage(
        self, stage: Stage, with_entities: bool, event: ProgressEvent, deferred_ids: Container[int] = ()
    ) -> None:
        """Run `stage` for its pending sources except `deferred_ids`, and mark the later stages as pending for them."""
        db = self._db
        context = self._build_context(stage, deferred_ids)
        is_enabled = with_entities or not stage.needs_entities
        if not (context.deleted_source_ids or (context.source_ids and is_enabled)):
            return
        self._progress(event)
        with self._report.time_stage(stage.name.value), db.transaction():
            _import_entry_point(stage)(context)
            source_ids = context.source_ids + context.deleted_source_ids
            stage_status.mark_complete(db, stage.name, source_ids)
            context.mark_changed(set(source_ids).difference(context.changed_values))
            stage_status.invalidate_values(
                db, _list_later_stages(stage), chain(*context.changed_values.values())
            )
            maintenance.analyze_tables(db)
            schema.bump_revision(db)

    def _run_extraction(self, models: ModelOptions, only_kept: bool) -> None:
        if models.again:
            stage_status.invalidate_sources(self._db, [EXTRACTION.name], sources.list_source_ids(self._db))
        extractions.complete_extracted_values(self._db)
        context = self._build_context(EXTRACTION)
        if not (context.source_ids or context.deleted_source_ids or models.again):
            return
        self._progress(ProgressEvent(EXTRACTION.label))
        with self._report.time_stage(EXTRACTION.name.value):
            _import_entry_point(EXTRACTION)(context, models, only_kept)
            extractions.complete_extracted_sources(self._db)

    def _build_context(self, stage: Stage, deferred_ids: Container[int] = ()) -> StageContext:
        source_ids, deleted_source_ids, changed_values = stage_status.get_pending_sources(
            self._db, stage.name
        )
        source_ids = [source_id for source_id in source_ids if source_id not in deferred_ids]
        mark_changed = partial(stage_status.invalidate_sources, self._db, _list_later_stages(stage))
        return StageContext(
            self._db,
            self._workers,
            self._report,
            self._progress,
            source_ids,
            deleted_source_ids,
            {source_id: changed_values[source_id] for source_id in changed_values.keys() & source_ids},
            mark_changed,
        )

    def _purge_deleted_rows(self, timeout_seconds: float) -> bool:
        event = ProgressEvent("Waiting for a backup, export or query to end", is_waiting=True)
        if not maintenance.is_purge_pending(self._db):
            return True
        from connectionlens.explore.name_cache import retain_name_cache
        from connectionlens.explore.snapshot import retain_snapshot

        with retain_snapshot(self._db), retain_name_cache(self._db, self._workers):
            return maintenance.purge_deleted_rows(self._db, timeout_seconds, lambda: self._progress(event))


@contextmanager
def open_pipeline(
    open_database: Callable[[], Database], workers: WorkerPool, progress: ProgressCallback
) -> Iterator[Pipeline]:
    """Start `workers`, open the database and acquire its write lock.

    The database is opened last, so that an unreachable cluster does not create an empty graph.
    """
    start_time = time.perf_counter()
    event = ProgressEvent("Waiting for another load of this graph to end", is_waiting=True)
    with workers:
        db = open_database()
        with db.acquire_write_lock(lambda: progress(event)):
            sources.discard_unregistered_rows(db)
            # A restored graph reuses the ids of unregistered sources, so no segment may still refer to them.
            index_segments.rebuild_stale_segments(db)
            yield Pipeline(db, workers, progress, start_time)


def _list_later_stages(stage: Stage) -> list[StageName]:
    return [later.name for later in STAGES[STAGES.index(stage) + 1 :]]


def _import_entry_point(stage: Stage) -> Callable[..., None]:
    function: Callable[..., None] = pkgutil.resolve_name(f"{__package__}.{stage.entry_point}")
    return function
