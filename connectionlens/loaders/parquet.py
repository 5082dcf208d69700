"""Parquet files, streamed in batches. A flat schema gives a table, and a nested one JSON-like records."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow
import pyarrow.compute
import pyarrow.parquet

from connectionlens.loaders import json, limits
from connectionlens.loaders.grid import TableLayout, add_table, make_unique_names
from connectionlens.loaders.json_stream import Json
from connectionlens.loaders.library_errors import translate_errors
from connectionlens.loaders.source import Source, decode_binary_value, sanitize_text
from connectionlens.model.tree import ROOT, Tree

_BATCH_ROW_COUNT = 4096


def load(source: Source, tree: Tree) -> None:
    with _open_parquet(source) as file:
        if _is_nested(file):
            json.add_records(tree, "row", enumerate(_iter_records(source, file), 1))
        else:
            add_table(tree, ROOT, _build_layout(source, file))


def read_layout(source: Source) -> TableLayout:
    with _open_parquet(source) as file:
        layout = (
            json.build_layout(_iter_records(source, file))
            if _is_nested(file)
            else _build_layout(source, file)
        )
        return layout.read_all_rows()


@contextmanager
def _open_parquet(source: Source) -> Iterator[Any]:
    errors = pyarrow.ArrowException, OSError, ValueError, OverflowError
    with translate_errors("Parquet file", *errors), source.open_seekable() as stream:
        file = pyarrow.parquet.ParquetFile(stream, buffer_size=2**20, pre_buffer=False)
        limits.check_expansion(source.size, file.metadata.num_rows * file.metadata.num_columns)
        yield file


def _is_nested(file: Any) -> bool:
    return any(map(pyarrow.types.is_nested, file.schema_arrow.types))


def _iter_rows(source: Source, file: Any) -> Iterator[tuple[Any, ...]]:
    for batch in file.iter_batches(_BATCH_ROW_COUNT, use_threads=False):
        yield from zip(
            *(
                _convert_column(source, name, column)
                for name, column in zip(batch.schema.names, batch, strict=True)
            ),
            strict=True,
        )


def _build_layout(source: Source, file: Any) -> TableLayout:
    names = make_unique_names(map(sanitize_text, file.schema_arrow.names))
    return TableLayout(names, enumerate(_iter_rows(source, file), 1))


def _iter_records(source: Source, file: Any) -> Iterator[Json]:
    names = file.schema_arrow.names
    return (tuple(zip(names, row, strict=True)) for row in _iter_rows(source, file))


def _convert_column(source: Source, name: str, column: Any) -> list[Any]:
    """Return the texts of a flat column, or the JSON values of a nested one."""
    types = pyarrow.types
    if types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if types.is_temporal(column.type) and not types.is_duration(column.type):
        column = pyarrow.compute.replace_substring_regex(column.cast("string"), r"\.0+(Z|[+-]\d+)?$", r"\1")
    elif types.is_primitive(column.type) or types.is_decimal(column.type):
        column = column.cast("string")
    if types.is_string(column.type) or types.is_large_string(column.type):
        return list(map(sanitize_text, column.fill_null("").to_pylist()))
    return [_convert_value(source, name, item) or "" for item in column.to_pylist()]


def _convert_value(source: Source, column_name: str, item: object) -> Json:
    if isinstance(item, dict):
        return tuple((key, _convert_value(source, column_name, child)) for key, child in item.items())
    if isinstance(item, list):
        # Arrow returns a map as a list of (key, value) tuples.
        if item and isinstance(item[0], tuple):
            return tuple((str(key), _convert_value(source, column_name, child)) for key, child in item)
        return [_convert_value(source, column_name, child) for child in item]
    if isinstance(item, bytes):
        return decode_binary_value(source, f"column {column_name}", item)
    return item if item is None or isinstance(item, bool) else str(item)
