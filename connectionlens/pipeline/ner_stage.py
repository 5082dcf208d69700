"""Runs the pending extractions. Each batch is committed when it ends, so an interruption loses little."""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import TypeVar

import numpy as np

from connectionlens import nulls
from connectionlens.extraction.backends import NO_MODEL, runs_on_gpu
from connectionlens.extraction.field_type_inference import infer_modes
from connectionlens.extraction.model_cache import BERT_REPOSITORY, resolve_model_name
from connectionlens.extraction.routing import DEFAULT_MODELS, needs_model
from connectionlens.model.column import REAL_LABEL, Column, NullFilterMode, NullStatus
from connectionlens.model.entity import EntitySpan, ExtractionRequest
from connectionlens.model.errors import ModelUnavailableError
from connectionlens.model.results import ProgressEvent
from connectionlens.model.write_batch import compute_extraction_id
from connectionlens.pipeline.context import StageContext
from connectionlens.pipeline.database_tasks import TaskRunner, get_item
from connectionlens.pipeline.ner_workers import build_extraction_task, load_model
from connectionlens.pipeline.settings import ModelOptions
from connectionlens.storage import extractions, field_samples, sources
from connectionlens.storage.database import Database
from connectionlens.storage.extractions import Requests
from connectionlens.storage.field_samples import FieldSample, SampledValue

T = TypeVar("T")

_CHUNK_BYTES, _MIN_BATCH_BYTES, _MAX_BATCH_BYTES = 10_000, 30_000, 100_000
#: Without a model, a batch and the threshold for worker processes are this many times larger.
_PATTERN_BATCH_FACTOR = 10
#: The pending extractions are listed for this many nodes at a time, which bounds the memory of the list.
_PLAN_NODE_COUNT = 20_000_000
#: Below this amount of text, starting worker processes and loading a model in each costs more than it saves.
_MIN_BYTES_FOR_PROCESSES = 200_000
#: The default models of format 3, which `extract --again` replaces with the current default.
_FORMER_DEFAULT_MODELS = {("en", "dslim/bert-base-NER"), ("fr", "flair/ner-french")}
#: The models that contain no pickle and are pinned to a revision, so a backup may name them.
_PINNED_MODELS = {*DEFAULT_MODELS.values(), BERT_REPOSITORY, NO_MODEL}


def run_extraction(context: StageContext, options: ModelOptions, only_kept: bool) -> None:
    """Extract entities from the pending text, or if `only_kept` from the values that `keep` decisions cover."""
    stage = _ExtractionStage(context, options)
    if only_kept:
        stage.extract_pending(only_kept=True)
    else:
        stage.run()


class _ExtractionStage:
    def __init__(self, context: StageContext, options: ModelOptions) -> None:
        self._db, self._workers = context.db, context.workers
        self._report, self._progress = context.report, context.progress
        self._runner = TaskRunner(context.db, context.workers)
        self._pending_source_ids, self._mark_changed = context.source_ids, context.mark_changed
        # The later stages are already pending for the changed values of the other sources.
        self._source_ids = [id_ for id_ in context.source_ids if id_ not in context.changed_values]
        # A graph keeps its models, so that later loads extract entities in the same way.
        stored_models = extractions.get_models_by_language(self._db)
        models = {}
        #: The languages whose model was named only by a backup. Loading such a model could run its code.
        self._unconfirmed_languages = set()
        for language, stored_name in stored_models.items():
            name = stored_name.removeprefix(extractions.RESTORED_MODEL_PREFIX)
            if not (options.again and (language, name) in _FORMER_DEFAULT_MODELS):
                models[language] = name
                if name != stored_name and name not in _PINNED_MODELS:
                    self._unconfirmed_languages.add(language)
        models |= {language: resolve_model_name(name) for language, name in options.by_language}
        self._unconfirmed_languages -= dict(options.by_language).keys()
        self._options = options._replace(by_language=tuple(sorted(models.items())))
        self._models_by_language = DEFAULT_MODELS | models
        self._loaded_models_by_mode: dict[str, str] = {}
        #: The modes whose model has enough text to run in worker processes. This process never loads it.
        self._parallel_modes: set[str] = set()

    def run(self) -> None:
        db = self._db
        if self._options.again:
            # Existing results are kept if their new model is unavailable.
            extractions.delete_results(
                db, list(filter(self._try_load_model, extractions.list_model_modes(db)))
            )
        bytes_by_mode = extractions.get_pending_bytes_by_mode(db)
        bytes_by_model: Counter[str] = Counter()
        for mode, size in bytes_by_mode.items():
            bytes_by_model[self._get_model(mode)] += size
        bytes_by_model[NO_MODEL] //= _PATTERN_BATCH_FACTOR
        # A copy of the model for each core would exhaust a GPU's memory.
        parallel_models = {
            name
            for name, size in bytes_by_model.items()
            if size > _MIN_BYTES_FOR_PROCESSES and not runs_on_gpu(name)
        }
        self._parallel_modes = {mode for mode in bytes_by_mode if self._get_model(mode) in parallel_models}
        available_modes = list(filter(self._try_load_model, bytes_by_mode))
        self._mark_changed(extractions.filter_sources_by_mode(db, self._source_ids, available_modes))
        samples = field_samples.list_pending_samples(db)
        for index, sample in enumerate(samples):
            self._progress(ProgressEvent("Sampling fields", index, len(samples)))
            self._sample_field(sample)
        self.extract_pending(only_kept=False)
        extractions.update_source_status(db)

    def extract_pending(self, only_kept: bool) -> None:
        db, done_bytes = self._db, 0
        batches = sources.batch_sources(db, self._pending_source_ids, _PLAN_NODE_COUNT)
        # The texts of a later batch are planned once those that it shares with an earlier one are done.
        later_bytes = extractions.get_pending_bytes_by_mode(db) if len(batches) > 1 else {}
        total_bytes = sum(size for mode, size in later_bytes.items() if needs_model(mode))
        for source_ids in batches:
            chunks = extractions.list_pending_chunks(db, source_ids, only_kept, _CHUNK_BYTES)
            chunks = [chunk for chunk in chunks if self._try_load_model(chunk.mode)]
            total_bytes = total_bytes or sum(chunk.size_bytes for chunk in chunks if needs_model(chunk.mode))
            for mode, mode_chunks in groupby(chunks, key=lambda chunk: chunk.mode):
                groups = self._partition_items(mode, list(mode_chunks), lambda chunk: chunk.size_bytes)
                self._progress(ProgressEvent("Finding names", done_bytes, total_bytes))
                results = self._run_extractions(mode, extractions.read_requests, groups)
                for group, _ in zip(groups, results, strict=True):
                    done_bytes += sum(chunk.size_bytes for chunk in group) * needs_model(mode)
                    self._progress(ProgressEvent("Finding names", done_bytes, total_bytes))

    def _try_load_model(self, mode: str) -> bool:
        """Return whether `mode` can be extracted. If not, the report gets the reason."""
        if mode not in self._loaded_models_by_mode and mode not in self._report.pending:
            if needs_model(mode):
                self._progress(ProgressEvent(f"Preparing the model for {mode}"))
            try:
                if mode in self._unconfirmed_languages:
                    name = self._models_by_language[mode]
                    raise ModelUnavailableError(
                        f"The model {name} is named by a restored backup, and loading a model can run code. "
                        f"If you trust it, run `connectionlens extract --model {mode}={name}`."
                    )
                # One call per process, so that they all load the model concurrently.
                call_count = self._workers.jobs if self._is_parallel(mode) else 1
                self._loaded_models_by_mode[mode], *_ = self._workers.map(
                    partial(load_model, self._get_options(mode)), [mode] * call_count, self._is_parallel(mode)
                )
            except ModelUnavailableError as error:
                self._report.pending[mode] = str(error)
            if loaded_model := self._loaded_models_by_mode.get(mode):
                extractions.record_model(self._db, mode, loaded_model)
        return mode in self._loaded_models_by_mode

    def _is_parallel(self, mode: str) -> bool:
        return mode in self._parallel_modes

    def _get_options(self, mode: str) -> ModelOptions:
        uses_workers = self._workers.is_parallel(self._is_parallel(mode))
        return self._options._replace(threads=1 if uses_workers else self._workers.jobs)

    def _partition_items(self, mode: str, items: list[T], get_size: Callable[[T], int]) -> list[list[T]]:
        factor = 1 if self._get_model(mode) != NO_MODEL else _PATTERN_BATCH_FACTOR
        return self._workers.partition_items(
            items, get_size, _MIN_BATCH_BYTES * factor, _MAX_BATCH_BYTES * factor
        )

    def _get_model(self, mode: str) -> str:
        return self._models_by_language.get(mode, NO_MODEL)

    def _run_extractions(
        self, mode: str, read_requests: Callable[[Database, T], Requests], items: Iterable[T]
    ) -> Iterator[None]:
        """Yield after the results of each of `items` are stored."""
        task = build_extraction_task(self._get_options(mode), read_requests)
        return self._runner.map(task, items, self._is_parallel(mode))

    def _get_spans(self, requests: Sequence[ExtractionRequest]) -> list[list[EntitySpan]]:
        """Extract the requests that have no result. All spans are read back, as a resumed run would see them."""
        ids = list(map(compute_extraction_id, requests))
        spans_by_id = extractions.get_completed_spans(self._db, ids)
        missing = {key: request for key, request in zip(ids, requests, strict=True) if key not in spans_by_id}
        for mode in {request.mode for request in missing.values()}:
            self._try_load_model(mode)
            entries = [entry for entry in missing.items() if entry[1].mode == mode]
            groups = self._partition_items(mode, entries, lambda entry: len(entry[1].text))
            for _ in self._run_extractions(mode, get_item, map(dict, groups)):
                pass
        spans_by_id |= extractions.get_completed_spans(self._db, list(missing))
        return [spans_by_id[key] for key in ids]

    def _sample_field(self, sample: FieldSample) -> None:
        """Update the null labels or the extraction modes of a field's values in its main language."""
        db, summaries = self._db, []
        # The results of all parts are stored together, so that a resumed run samples the same values.
        with tempfile.TemporaryFile("w+", dir=db.cache_directory) as file:
            for part in field_samples.list_field_parts(db, sample):
                if not (result := self._sample_values(sample, field_samples.get_sampled_values(db, part))):
                    return
                file.writelines(field_samples.encode_values(result[0]))
                summaries.append(result[1])
            prefix = f"In the first of {len(summaries)} random parts: " * (len(summaries) > 1)
            with db.transaction():
                self._mark_changed([sample.source_id] if file.tell() else [])
                file.seek(0)
                field_samples.store_sample_result(db, sample, file, prefix + "".join(summaries[:1]))

    def _sample_values(
        self, sample: FieldSample, values: list[SampledValue]
    ) -> tuple[list[SampledValue], str] | None:
        """Return the `values` that change and a summary, or None if their model is unavailable."""
        has_profile = bool(nulls.get_entity_profile(_build_column(sample, values)))
        if not has_profile:
            values = [value for value in values if value.label.status is NullStatus.REAL]
        language_counts = Counter(value.mode for value in values if value.mode and needs_model(value.mode))
        language = max(sorted(language_counts), key=language_counts.__getitem__, default=None)
        if language is None:
            return [], "No value needs a model."
        if not self._try_load_model(language):
            return None
        values = [value for value in values if value.mode == language]
        column = _build_column(sample, values)
        if has_profile:
            labels, summary = nulls.refine_null_labels(
                column,
                {index: value.label for index, value in enumerate(values) if value.label != REAL_LABEL},
                NullFilterMode(sample.filter),
                lambda indices: self._get_spans(
                    [ExtractionRequest(values[index].text, language) for index in indices]
                ),
                sample.sample_size,
            )
            updated = [
                value._replace(label=labels.get(index, REAL_LABEL)) for index, value in enumerate(values)
            ]
        else:
            modes, summary = infer_modes(column, [value.mode for value in values], self._get_spans)
            updated = [value._replace(mode=mode) for value, mode in zip(values, modes, strict=True)]
        return [new for old, new in zip(values, updated, strict=True) if new != old], summary


def _build_column(sample: FieldSample, values: list[SampledValue]) -> Column:
    texts, counts = [value.text for value in values], [value.occurrence_count for value in values]
    no_indices = np.zeros(0, np.int64)
    return Column(sample.field, texts, counts, no_indices, no_indices, sample.rule)
