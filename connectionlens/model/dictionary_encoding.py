"""Dictionary encoding of strings, which every column type is built on."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray


def factorize(cells: Sequence[str]) -> tuple[list[str], NDArray[np.int64]]:
    """Return the distinct `cells` in order of first occurrence, and the index of each cell among them.

    It sorts hashes, since a dictionary is three times slower once it exceeds the CPU cache. For a million
    distinct values, the probability of a 64-bit collision is 1 in 30 million.
    """
    hashes = np.fromiter(map(hash, cells), np.int64, len(cells))
    order = np.argsort(hashes)
    hashes = hashes[order]
    is_run_start = np.ones(len(cells), bool)
    is_run_start[1:] = hashes[1:] != hashes[:-1]
    first_rows = np.minimum.reduceat(order, np.flatnonzero(is_run_start))
    is_first_row = np.zeros(len(cells), bool)
    is_first_row[first_rows] = True
    codes = np.empty(len(cells), np.int64)
    codes[order] = (np.cumsum(is_first_row)[first_rows] - 1)[np.cumsum(is_run_start) - 1]
    return [cells[row] for row in np.flatnonzero(is_first_row).tolist()], codes
