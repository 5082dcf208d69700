"""Parse files into trees of nodes.

`discover_files` lists the input files in directories and archives, and `parse_file` fills a tree from one.
Each format is a module with a row in `formats.FORMATS`. A loader never opens a network connection, or a
file that a document refers to.
"""

import re
from contextlib import suppress
from pathlib import Path

from connectionlens.loaders import formats, limits
from connectionlens.loaders.discovery import discover_files
from connectionlens.loaders.grid import to_table
from connectionlens.loaders.source import Source, sanitize_text
from connectionlens.model.errors import InputError
from connectionlens.model.table import Table
from connectionlens.model.tree import InputFile, Tree

__all__ = ["discover_files", "parse_file", "read_table", "split_table_name"]


def parse_file(input_file: InputFile, tree: Tree, encoding: str | None = None) -> str:
    """Parse a file into `tree`, without the final `flush`, and return the name of its format.

    Raise `InputError` if the file is unreadable. Errors that affect only part of it become warnings of
    `tree`.
    """
    if input_file.error:
        raise InputError(sanitize_text(input_file.error))
    source = Source(input_file.name, input_file.file, encoding)
    tree.get_progress_fraction = source.get_progress
    try:
        format_name = formats.load_source(source, tree)
    except InputError as error:
        raise InputError(sanitize_text(str(error))) from error
    tree.problems += source.warnings
    tree.encoding = ", ".join(sorted(source.used_encodings))
    return format_name


def split_table_name(path: Path) -> tuple[Path, str]:
    """Split `book.xlsx#Fees` into the file path and the table name. The name is empty for any other path."""
    path_text = str(path)
    for separator in () if path.exists() else re.finditer("#", path_text):
        if (file := Path(path_text[: separator.start()])).is_file():
            with suppress(InputError):
                if formats.detect_formats(Source(str(file), file))[0].named_tables:
                    return (file, name) if (name := path_text[separator.end() :]) else (path, "")
    return path, ""


def read_table(path: Path, encoding: str | None = None) -> Table:
    """Read a file, or `FILE#NAME`, as one table. Any warning raises, since a partial table would mislead."""
    path, name = split_table_name(path)
    source = Source(str(path), path, encoding)
    try:
        if not path.is_file():
            raise InputError("not a regular file" if path.exists() else "no such file")
        candidates = formats.detect_formats(source)
        if not (format := next((format for format in candidates if format.table), None)):
            raise InputError(
                f"format {candidates[0].name} is not a table; load the file and pass a record collection instead"
            )
        reader = formats.import_loader(format.table)
        table = to_table(name or path.name, reader(source, name) if format.named_tables else reader(source))
        if source.warnings or not table.columns:
            raise InputError("; ".join(source.warnings) or "file is empty")
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except RecursionError as error:
        raise limits.make_depth_error(str(path)) from error
    return table
