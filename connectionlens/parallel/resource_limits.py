"""The CPUs and memory that this process may use, on the host or in a container."""

import math
import os
from contextlib import suppress
from pathlib import Path

_CGROUP_DIRECTORY = Path("/sys/fs/cgroup")


def get_memory_bytes() -> int:
    limits = [*_read_cgroup_numbers("memory.max"), *_read_cgroup_numbers("memory/memory.limit_in_bytes")]
    return min([os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *limits])


def get_cpu_count() -> int:
    cpu_count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    match _read_cgroup_numbers("cpu.max") or _read_cgroup_numbers(
        "cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"
    ):
        case [quota, period] if quota > 0:
            return min(cpu_count, math.ceil(quota / period))
    return cpu_count


def _read_cgroup_numbers(*names: str) -> list[int]:
    """Return the integers in the cgroup v1 or v2 files `names`, or none if one is missing or says `max`."""
    with suppress(OSError, ValueError):
        return [int(word) for name in names for word in (_CGROUP_DIRECTORY / name).read_text().split()]
    return []
