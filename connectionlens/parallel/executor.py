"""Runs tasks in this process, in local worker processes or on a Dask cluster, behind one interface."""

import ipaddress
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any, Self, TypeVar
from urllib.parse import urlsplit

from connectionlens.model.errors import LensError, UsageError, import_extra
from connectionlens.parallel.process_pool import ProcessPool
from connectionlens.parallel.resource_limits import get_cpu_count, get_memory_bytes

T = TypeVar("T")
R = TypeVar("R")
_Submit = Callable[[Callable[[Any], Any], Any], Future[Any]]

_CONNECT_TIMEOUT_SECONDS = 20
_MEMORY_BYTES_PER_WORKER = 2_500_000_000
_PROTECTED_SCHEMES = ("tls", "wss", "inproc")


class WorkerPool:
    """A cluster may run a function twice, so one with side effects must go through `database_tasks`."""

    def __init__(
        self, jobs: int | None = None, cluster: str | None = None, insecure_cluster: bool = False
    ) -> None:
        self.jobs: int = jobs or _get_default_job_count()
        self.cluster = cluster
        self._insecure_cluster = insecure_cluster
        self._submit: _Submit | None = None
        self._client: Any = None
        #: The number of tasks that can run at the same time.
        self.concurrency = self.jobs
        self._worker_death_errors: tuple[type[BaseException], ...] = (BrokenExecutor, CancelledError)
        self._exit_stack = ExitStack()

    def __enter__(self) -> Self:
        if self.cluster:
            try:
                self._submit = self._connect_cluster(self.cluster)
            except BaseException:
                self._exit_stack.close()
                raise
        return self

    def __exit__(self, *_: object) -> None:
        self._exit_stack.close()

    def stop_processes(self) -> None:
        """Stop the local workers, which frees their models and caches. A later task starts new ones."""
        if not self.cluster:
            self._exit_stack.close()
            self._submit = None

    def is_parallel(self, large: bool) -> bool:
        """Return whether `map` uses workers. A job that is not `large` ends before a process would have started."""
        return bool(self.cluster) or (large and self.jobs > 1)

    def partition_items(
        self, items: Sequence[T], get_size: Callable[[T], int], min_size: int, max_size: int
    ) -> list[list[T]]:
        """Split `items` into consecutive groups, which shrink toward the end to balance the workers' load."""
        groups: list[list[T]] = []
        remaining_size, capacity = sum(map(get_size, items)), 0
        for item in items:
            if capacity <= 0:
                groups.append([])
                capacity = min(max_size, max(min_size, remaining_size // (2 * self.concurrency)))
            groups[-1].append(item)
            remaining_size, capacity = remaining_size - get_size(item), capacity - get_size(item)
        return groups

    def map(self, function: Callable[[T], R], items: Iterable[T], large: bool) -> Iterator[R]:
        """Yield `function(item)` in the order of `items`, with a bounded number of tasks in flight."""
        return self.collect_results((self.submit(function, item, large) for item in items), large)

    def collect_results(self, submissions: Iterable[Callable[[], R]], large: bool) -> Iterator[R]:
        """Yield the result of each of `submissions`, which must start each task only when it is consumed."""
        max_in_flight = 2 * self.concurrency if self.is_parallel(large) else 0
        results: deque[Callable[[], R]] = deque()
        for get_result in submissions:
            results.append(get_result)
            if len(results) > max_in_flight:
                yield results.popleft()()
        while results:
            yield results.popleft()()

    def submit(self, function: Callable[[T], R], item: T, large: bool) -> Callable[[], R]:
        """Start `function(item)`, and return a function that waits for its result."""
        if not self.is_parallel(large):
            result = function(item)
            return lambda: result
        self._submit = self._submit or self._start_processes()
        return partial(self._wait_for_result, self._submit(function, item))

    def run_on_each_worker(self, function: Callable[[T], R], item: T) -> list[R]:
        """Return `function(item)` from each worker of the cluster."""
        return list(self._client.run(function, item).values())

    def _wait_for_result(self, future: Future[R]) -> R:
        try:
            return future.result()
        except self._worker_death_errors as error:
            raise LensError(
                "A worker died, possibly because it ran out of memory. Committed work is kept. Rerun the command "
                "to resume, with a smaller --jobs if it happens again."
            ) from error

    def _start_processes(self) -> _Submit:
        pool = ProcessPool(self.jobs)
        self._exit_stack.callback(pool.close)
        return pool.submit

    def _connect_cluster(self, address: str) -> _Submit:
        self._check_encrypted(address)
        distributed = import_extra("distributed", "cluster")
        try:
            client = self._client = self._exit_stack.enter_context(
                distributed.Client(address, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
            )
            client.wait_for_workers(1, timeout=_CONNECT_TIMEOUT_SECONDS)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise LensError(f"Cannot use the cluster at {address}: {error}") from error
        thread_counts = client.nthreads()
        # A scheduler on loopback may still forward documents to workers on other hosts.
        for worker_address in thread_counts:
            self._check_encrypted(worker_address)
        self.concurrency = sum(thread_counts.values())
        self._worker_death_errors += (distributed.KilledWorker,)
        executor: Executor = client.get_executor(pure=False)
        return executor.submit

    def _check_encrypted(self, address: str) -> None:
        """Raise `UsageError` if documents sent to `address` would cross a network unencrypted."""
        if not (self._insecure_cluster or _is_protected(address)):
            raise UsageError(
                f"Cluster address {address} is neither tls:// nor loopback, so documents would travel unencrypted. "
                "Use TLS, or pass --insecure-cluster on a network that you trust."
            )


def _is_protected(address: str) -> bool:
    with suppress(ValueError):
        url = urlsplit(address if "://" in address else f"tcp://{address}")
        if url.scheme in _PROTECTED_SCHEMES or url.hostname == "localhost":
            return True
        return ipaddress.ip_address(url.hostname or "").is_loopback
    return False


def _get_default_job_count() -> int:
    """Return one job per CPU, limited so that each can hold a model in memory."""
    return max(1, min(get_cpu_count(), get_memory_bytes() // _MEMORY_BYTES_PER_WORKER))
