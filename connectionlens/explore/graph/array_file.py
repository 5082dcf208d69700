"""Store one-dimensional arrays in a single checksummed file, and memory-map them back.

The mapping is copy-on-write, and each array is followed by spare capacity. A process can therefore change or
extend an array at the cost of the pages that it touches.
"""

import mmap
import os
import struct
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
import xxhash
from numpy.typing import NDArray

from connectionlens.storage.scratch_arrays import ScratchSpace, iter_blocks

_ALIGNMENT = 64
#: The digest of the content, and the modification time in nanoseconds of the unmodified file.
_TRAILER = struct.Struct("<8sq")
_MAX_SPARE_ELEMENTS = 1 << 18
_READ_BLOCK_SIZE = 1 << 18


def read_arrays(file: Path) -> list[NDArray[Any]]:
    """Memory-map the arrays of `file`. Raise `ValueError` if it is truncated or corrupt."""
    with file.open("rb") as stream:
        status = os.fstat(stream.fileno())
        if (content_size := status.st_size - _TRAILER.size) < 0:
            raise ValueError(f"no trailer in {file}")
        mapping = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_COPY)
        digest, modification_time = _TRAILER.unpack(mapping[content_size:])
        # Hashing takes time in proportion to the graph, so only a file that was copied or modified is hashed.
        if status.st_mtime_ns != modification_time:
            if _compute_digest(stream.fileno(), content_size) != digest:
                raise ValueError(f"checksum mismatch in {file}")
            with suppress(OSError):
                os.utime(stream.fileno(), ns=(modification_time, modification_time))
        arrays = []
        while stream.tell() < content_size:
            np.lib.format.read_magic(stream)
            (length,), _, dtype = np.lib.format.read_array_header_1_0(stream)
            capacity = _compute_capacity(length)
            arrays.append(np.frombuffer(mapping, dtype, capacity, stream.tell())[:length])
            stream.seek(capacity * dtype.itemsize, os.SEEK_CUR)
    return arrays


def write_arrays(file: Path, arrays: Iterable[NDArray[Any]]) -> None:
    """Write `arrays` in `.npy` format, followed by a checksum, and rename the result to `file`."""
    temp_file = file.with_suffix(f".{uuid4()}")
    try:
        with temp_file.open("w+b") as stream:
            for array in arrays:
                np.lib.format.write_array_header_1_0(stream, np.lib.format.header_data_from_array_1_0(array))
                for block in iter_blocks(len(array)):
                    stream.write(np.ascontiguousarray(array[block]).data)
                stream.write(bytes((_compute_capacity(len(array)) - len(array)) * array.itemsize))
            stream.flush()
            # An even second in the past, which any file system can store and no later write produces.
            modification_time = (int(time.time()) // 2 - 1) * 2_000_000_000
            stream.write(_TRAILER.pack(_compute_digest(stream.fileno(), stream.tell()), modification_time))
            stream.flush()
            os.fsync(stream.fileno())
            os.utime(stream.fileno(), ns=(modification_time, modification_time))
        temp_file.replace(file)
    finally:
        temp_file.unlink(missing_ok=True)


def replace_tail(
    array: NDArray[Any], start: int, *tails: NDArray[Any], scratch: ScratchSpace | None = None
) -> NDArray[Any]:
    """Return `array[:start]` followed by `tails`, in place if `array` is mapped and has the capacity."""
    length, storage = start + sum(map(len, tails)), array.base
    if isinstance(storage, np.ndarray) and isinstance(storage.base, memoryview) and length <= len(storage):
        np.concatenate(tails, out=storage[start:length])
        return storage[:length]
    if not start and len(tails) == 1:
        return tails[0]
    return (scratch or ScratchSpace()).concatenate(
        (array[:start], *tails), (array if start else tails[0]).dtype
    )


def _compute_capacity(length: int) -> int:
    """Return the number of stored elements: with the spare ones, rounded up so that the next array is aligned."""
    capacity = length + min(length // 16, _MAX_SPARE_ELEMENTS)
    return capacity + -capacity % _ALIGNMENT


def _compute_digest(descriptor: int, size: int) -> bytes:
    """Hash the first `size` bytes with `pread`. Hashing the mapping would make every page resident."""
    digest = xxhash.xxh3_64()
    for offset in range(0, size, _READ_BLOCK_SIZE):
        digest.update(os.pread(descriptor, min(_READ_BLOCK_SIZE, size - offset), offset))
    return digest.digest()
