"""Large arrays in unnamed temporary files, for algorithms that process them block by block."""

import mmap
import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any
from weakref import WeakSet

import numpy as np
from numpy.typing import DTypeLike, NDArray

#: The number of elements that are processed at a time. A shorter array stays in memory.
BLOCK_LENGTH = 1 << 20

_mappings: WeakSet[mmap.mmap] = WeakSet()


def iter_blocks(stop: int, start: int = 0) -> Iterator[slice]:
    """Yield slices that cover `range(start, stop)`. After each, the pages of all scratch arrays become evictable."""
    for block_start in range(start, stop, BLOCK_LENGTH):
        yield slice(block_start, min(block_start + BLOCK_LENGTH, stop))
        for mapping in list(_mappings):
            # A shared mapping keeps its content in the file.
            mapping.madvise(mmap.MADV_DONTNEED)


class ScratchSpace:
    """Allocates long arrays in `directory`, or in memory if that is None or cannot be written."""

    def __init__(self, directory: Path | None = None) -> None:
        self._directory = directory

    def allocate_zeros(self, length: int, dtype: DTypeLike) -> NDArray[Any]:
        if self._directory and length > BLOCK_LENGTH:
            with suppress(OSError), tempfile.TemporaryFile(dir=self._directory) as file:
                size = length * np.dtype(dtype).itemsize
                file.truncate(size)
                # On a full disk, writing to a mapped hole would raise SIGBUS.
                if hasattr(os, "posix_fallocate"):
                    os.posix_fallocate(file.fileno(), 0, size)
                return _map_file(file, dtype)
        return np.zeros(length, dtype)

    def concatenate(self, arrays: Sequence[NDArray[Any]], dtype: DTypeLike) -> NDArray[Any]:
        result, offset = self.allocate_zeros(sum(map(len, arrays)), dtype), 0
        for array in arrays:
            for block in iter_blocks(len(array)):
                result[offset + block.start : offset + block.stop] = array[block]
            offset += len(array)
        return result

    def collect_blocks(
        self, blocks: Iterable[dict[str, NDArray[Any]]], max_length: int
    ) -> dict[str, NDArray[Any]]:
        """Concatenate each column of `blocks`, which has at least one block and at most `max_length` rows."""
        columns: dict[str, NDArray[Any]] = {}
        length = 0
        for block in blocks:
            columns = columns or {
                name: self.allocate_zeros(max_length, array.dtype) for name, array in block.items()
            }
            for name, array in block.items():
                for part in iter_blocks(len(array)):
                    columns[name][length + part.start : length + part.stop] = array[part]
            length += len(array)
        return {name: column[:length] for name, column in columns.items()}


def _map_file(file: IO[bytes], dtype: DTypeLike) -> NDArray[Any]:
    _mappings.add(mapping := mmap.mmap(file.fileno(), 0))
    return np.frombuffer(mapping, dtype)
