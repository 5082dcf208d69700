"""Moves numeric columns between PostgreSQL and NumPy through the binary format of COPY."""

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray

from connectionlens.storage.copy_format import build_binary_stream
from connectionlens.storage.database import Database

#: Arrays of equal length, by column name.
Columns = dict[str, NDArray[Any]]

_HEADER_BYTES, _TRAILER_BYTES = 19, 2


def read_columns(db: Database, query: str, **dtypes: str) -> Columns:
    """Return the result of `query` as one array per entry of `dtypes`. No column may be NULL."""
    buffer = io.BytesIO()
    db.copy_out(query, buffer, "binary")
    rows = np.frombuffer(buffer.getbuffer()[_HEADER_BYTES:-_TRAILER_BYTES], _build_row_dtype(dtypes))
    return {name: rows[name].astype(dtype) for name, dtype in dtypes.items()}


def write_columns(db: Database, table: str, **columns: NDArray[Any]) -> None:
    """Insert `columns` into the columns of `table` that have the same names and binary types."""
    dtypes = {name: column.dtype.str[1:] for name, column in columns.items()}
    rows = np.empty(len(next(iter(columns.values()))), _build_row_dtype(dtypes))
    rows["_count"] = len(columns)
    for name, column in columns.items():
        rows[f"_{name}"], rows[name] = column.itemsize, column
    db.copy_in(f"{table} ({', '.join(columns)})", build_binary_stream([rows.tobytes()]), "binary")


def _build_row_dtype(dtypes: dict[str, str]) -> np.dtype[np.void]:
    # A binary row is its column count, followed by each column's length and bytes.
    row_layout = [("_count", ">i2")]
    for name, dtype in dtypes.items():
        row_layout += (f"_{name}", ">i4"), (name, f">{dtype}")
    return np.dtype(row_layout)
