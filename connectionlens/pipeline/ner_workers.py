"""The tasks that run NER on a batch of texts and store the spans."""

import threading
import time
from collections.abc import Callable
from functools import partial

from connectionlens.extraction import Extractor
from connectionlens.parallel.garbage_collection import raise_gc_threshold
from connectionlens.pipeline.database_tasks import DatabaseTask, Item
from connectionlens.pipeline.settings import ModelOptions
from connectionlens.storage import extractions
from connectionlens.storage.database import Database
from connectionlens.storage.extractions import EncodedResults, Requests

_worker_state = threading.local()


def load_model(options: ModelOptions, mode: str) -> str:
    return _get_extractor(options).load_model(mode)


def build_extraction_task(
    options: ModelOptions, read_requests: Callable[[Database, Item], Requests]
) -> DatabaseTask[Item, Requests, EncodedResults, None]:
    """Return the task that extracts the requests of an item. They must have one mode and no stored result."""
    return DatabaseTask(read_requests, partial(_extract_batch, options), extractions.write_results)


def _get_extractor(options: ModelOptions) -> Extractor:
    """Return this worker's extractor, which keeps its models loaded between batches."""
    if getattr(_worker_state, "options", None) != options:
        _worker_state.extractor = Extractor(dict(options.by_language), options.engine, options.threads)
        _worker_state.options = options
    return _worker_state.extractor  # type: ignore[no-any-return]


@raise_gc_threshold()
def _extract_batch(
    options: ModelOptions, requests: Requests, write: Callable[[EncodedResults], None]
) -> None:
    extractor, batch = _get_extractor(options), list(requests.values())
    model = extractor.load_model(batch[0].mode)
    start_time = time.perf_counter()
    span_lists = extractor.extract_entities(batch)
    write(extractions.encode_results(requests, span_lists, model, time.perf_counter() - start_time))
