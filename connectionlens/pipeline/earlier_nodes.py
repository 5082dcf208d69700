"""The field and record of each node that a parser has emitted, for children that arrive in a later batch."""

import tempfile
from typing import Self

import numpy as np
from numpy.typing import NDArray

_ROW_BYTES = 8
#: Above this size, the rows move to a temporary file. They contain no text.
_MAX_MEMORY_BYTES = 16 << 20


class EarlierNodes:
    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_MAX_MEMORY_BYTES, prefix="lens-")  # noqa: SIM115

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def add_nodes(self, first_index: int, fields: NDArray[np.int64], records: NDArray[np.int64]) -> None:
        self._file.seek(first_index * _ROW_BYTES)
        self._file.write(np.column_stack((fields, records)).astype(np.int32).tobytes())

    def read_nodes(self, node_indices: list[int]) -> NDArray[np.int32]:
        """Return one row of (field index, record index) for each of `node_indices`."""
        rows = []
        for node_index in node_indices:
            self._file.seek(node_index * _ROW_BYTES)
            rows.append(self._file.read(_ROW_BYTES))
        return np.frombuffer(b"".join(rows), np.int32).reshape(-1, 2)
