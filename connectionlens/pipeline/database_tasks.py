"""Runs tasks that read and write the graph: on the workers if they reach its server, else through this process."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, Generic, TypeVar

from connectionlens.model.errors import LensError, StorageError
from connectionlens.parallel.executor import WorkerPool
from connectionlens.storage import pending_writes
from connectionlens.storage.database import Database

Item = TypeVar("Item")
Input = TypeVar("Input")
Rows = TypeVar("Rows")
Result = TypeVar("Result")

#: A firewall may drop packets without an answer.
_PROBE_TIMEOUT_SECONDS = 10


@dataclass(frozen=True)
class DatabaseTask(Generic[Item, Input, Rows, Result]):
    """Three picklable steps. All that one task writes is committed together, and once even if the task runs twice."""

    read: Callable[[Database, Item], Input]
    #: Passes rows to its second argument, any number of times.
    compute: Callable[[Input, Callable[[Rows], None]], Result]
    write: Callable[[Database, Rows], None]


def get_item(_: Database, item: Item) -> Item:
    """The `read` step of a task whose item is its whole input."""
    return item


@dataclass(frozen=True)
class _WritePermit:
    #: Omitted from `repr`, since it can contain a password and a cluster logs the arguments of a failed task.
    url: str = field(repr=False)
    write_id: int


class TaskRunner:
    """Requires the write lock, and no open transaction."""

    def __init__(self, db: Database, workers: WorkerPool) -> None:
        self._db, self._workers = db, workers

    @cached_property
    def workers_can_connect(self) -> bool:
        """A cluster's workers may lack a route or credentials, and `localhost` may be another server for them."""
        if not self._workers.cluster:
            return True
        permit = self._create_permit()
        can_connect = all(self._workers.run_on_each_worker(_can_connect, permit))
        pending_writes.claim_write(self._db, permit.write_id)
        return can_connect

    def submit(
        self, task: DatabaseTask[Item, Any, Any, Result], item: Item, large: bool
    ) -> Callable[[], Result]:
        """Start `task` on `item`, and return a function that waits for its commit and returns its result."""
        db, workers = self._db, self._workers
        if not workers.is_parallel(large):
            with db.transaction():
                result = task.compute(task.read(db, item), partial(task.write, db))
            return lambda: result
        if self.workers_can_connect:
            permit = self._create_permit()
            get_result = workers.submit(partial(_run_connected, task, permit), item, large)
            return partial(self._confirm_write, get_result, permit.write_id)
        get_rows = workers.submit(partial(_run_disconnected, task), task.read(db, item), large)
        return partial(self._write_rows, task, get_rows)

    def map(
        self, task: DatabaseTask[Item, Any, Any, Result], items: Iterable[Item], large: bool
    ) -> Iterator[Result]:
        """Yield the results of `task` in the order of `items`, with a bounded number of tasks in flight."""
        return self._workers.collect_results((self.submit(task, item, large) for item in items), large)

    def _create_permit(self) -> _WritePermit:
        return _WritePermit(self._db.url, pending_writes.add_pending_write(self._db))

    def _confirm_write(self, get_result: Callable[[], Result], write_id: int) -> Result:
        try:
            result = get_result()
        except StorageError:
            self._db.check_disk_space()
            raise
        if pending_writes.is_pending(self._db, write_id):
            raise StorageError(
                "A worker reached a different database at the graph's address, and wrote nothing. Committed work is "
                "kept. Rerun the command with a --db address that names the same server on every worker."
            )
        return result

    def _write_rows(
        self, task: DatabaseTask[Any, Any, Rows, Result], get_rows: Callable[[], tuple[list[Rows], Result]]
    ) -> Result:
        row_groups, result = get_rows()
        with self._db.transaction():
            for rows in row_groups:
                task.write(self._db, rows)
        return result


def _can_connect(permit: _WritePermit) -> bool:
    try:
        with closing(Database(permit.url, connect_timeout_seconds=_PROBE_TIMEOUT_SECONDS)) as db:
            return db.has_table("pending_write") and pending_writes.is_pending(db, permit.write_id)
    except LensError:
        return False


def _run_connected(task: DatabaseTask[Item, Any, Rows, Result], permit: _WritePermit, item: Item) -> Result:
    with closing(Database(permit.url)) as db, ExitStack() as stack:
        task_input = task.read(db, item)
        # The server may allow fewer connections than there are workers, so none is held until the first write.
        db.close()
        is_claimed: bool | None = None

        def claim_write() -> bool:
            nonlocal is_claimed
            if is_claimed is None:
                stack.enter_context(db.transaction())
                is_claimed = pending_writes.claim_write(db, permit.write_id)
            return is_claimed

        result = task.compute(task_input, lambda rows: task.write(db, rows) if claim_write() else None)
        claim_write()
        return result


def _run_disconnected(
    task: DatabaseTask[Any, Input, Rows, Result], task_input: Input
) -> tuple[list[Rows], Result]:
    row_groups: list[Rows] = []
    return row_groups, task.compute(task_input, row_groups.append)
