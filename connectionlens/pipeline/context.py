"""The arguments that the runner passes to a stage."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from connectionlens.model.results import ProgressCallback, Report
from connectionlens.parallel.executor import WorkerPool
from connectionlens.storage.database import Database


class StageContext(NamedTuple):
    db: Database
    workers: WorkerPool
    report: Report
    progress: ProgressCallback
    #: The sources that are new or changed since the stage last ran.
    source_ids: list[int]
    #: The sources that were removed or superseded since the stage last ran. Their nodes are already deleted.
    deleted_source_ids: list[int]
    #: For those of `source_ids` in which only the status of some field values changed, the ids of those.
    changed_values: dict[int, list[int]]
    #: Reports sources whose results the stage changed, in the transaction of that change. The runner then runs
    #: every later stage for them.
    mark_changed: Callable[[Iterable[int]], None]
