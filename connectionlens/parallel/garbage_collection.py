"""Reduces the frequency of Python's cycle collection, which would rescan the millions of live objects of a build."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_ALLOCATIONS_PER_COLLECTION = 200_000


@contextmanager
def raise_gc_threshold() -> Iterator[None]:
    previous_thresholds = gc.get_threshold()
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION, 1_000)
    try:
        yield
    finally:
        gc.set_threshold(*previous_thresholds)
