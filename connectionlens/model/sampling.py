"""Deterministic sampling."""

from collections.abc import Iterable, Sequence
from hashlib import blake2b


def order_by_hash(values: Sequence[str], indices: Iterable[int]) -> list[int]:
    """Return `indices` sorted by the hash of their `values`. Any prefix is a sample, whatever the load order."""
    return sorted(indices, key=lambda index: blake2b(values[index].encode(errors="replace")).digest())


def sample_evenly(values: list[str], size: int) -> list[str]:
    """Return at most `size` of `values`, at a constant stride."""
    return values[:: len(values) // size + 1]
