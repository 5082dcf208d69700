"""An LRU cache of query results, which is cleared when the graph's revision changes."""

import threading
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, TypeVar

from fastapi import Response

from connectionlens.model.results import Page
from connectionlens.web.pagination import CachedTable, ResultPage, TableQuery

T = TypeVar("T")

_MAX_ENTRIES = 32
#: The number of leading rows that serve the first pages of a listing.
_PREFIX_ROW_COUNT = 200


@dataclass
class _CacheEntry:
    lock: threading.Lock = field(default_factory=threading.Lock)
    value: Any = None


class ResultCache:
    def __init__(self, get_revision: Callable[[], str]) -> None:
        self._get_revision, self._cached_revision = get_revision, ""
        self._lock = threading.Lock()
        self._get_entry = lru_cache(_MAX_ENTRIES)(lambda _: _CacheEntry())

    def get_or_compute(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Return the value cached under `key`. Concurrent requests for a missing value share one `compute` call."""
        revision = self._get_revision()
        with self._lock:
            if revision != self._cached_revision:
                self._get_entry.cache_clear()
                self._cached_revision = revision
            entry = self._get_entry(key)
        with entry.lock:
            value: T = compute() if entry.value is None else entry.value
            entry.value = value
            return value

    def get_table(
        self, row_type: type[T], read_rows: Callable[..., Sequence[T]], *args: Hashable, **kwargs: Hashable
    ) -> CachedTable[T]:
        """Return `read_rows(*args, **kwargs)` as a table, cached by `row_type` and the arguments."""
        key = row_type.__qualname__, args, tuple(kwargs.items())
        return self.get_or_compute(key, lambda: CachedTable(row_type, read_rows(*args, **kwargs)))

    def execute_query(
        self, row_type: type[T], read_rows: Callable[..., Page[T]], query: TableQuery, **kwargs: Hashable
    ) -> ResultPage[T] | Response:
        """Run `query` on `read_rows(**kwargs)`. For the first pages in the rows' own order, read only those."""
        if not query.is_slice or query.offset + query.limit > _PREFIX_ROW_COUNT:
            return self.get_table(row_type, read_rows, **kwargs).execute_query(query)
        key = Page, row_type.__qualname__, tuple(kwargs.items())
        rows = self.get_or_compute(key, lambda: read_rows(limit=_PREFIX_ROW_COUNT, **kwargs))
        return ResultPage(rows[query.offset : query.offset + query.limit], rows.total)
