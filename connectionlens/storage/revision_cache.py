"""A file cache keyed by graph revision."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from connectionlens.storage import schema
from connectionlens.storage.database import Database

T = TypeVar("T")


def _read_json(file: Path) -> Any:
    return json.loads(file.read_bytes())


def _write_json(file: Path, value: object) -> None:
    file.write_text(json.dumps(value, separators=(",", ":")), "ascii")


def load_or_compute(
    db: Database,
    name: str,
    format_version: object,
    compute: Callable[[], T],
    read: Callable[[Path], T] = _read_json,
    write: Callable[[Path, T], None] = _write_json,
) -> T:
    """Return the result of `compute` for the revision that the caller's snapshot transaction sees.

    Change `format_version` whenever `compute` changes. `read` must raise `ValueError` for a corrupt file.
    """
    try:
        return read(_get_current_file(db, name, format_version))
    except (OSError, ValueError):
        value = compute()
    store_file(db, name, format_version, value, write)
    return value


def store_file(
    db: Database, name: str, format_version: object, value: T, write: Callable[[Path, T], None]
) -> None:
    """Replace the files of `name` by one with `value`, for the revision that the caller's transaction sees."""
    # The disk may be full or read-only, or a purge may have just deleted the directory. `value` is still valid.
    with suppress(OSError):
        for stale_file in db.cache_directory.glob(f"{name}-*"):
            stale_file.unlink(missing_ok=True)
        write(_get_current_file(db, name, format_version), value)


def _get_current_file(db: Database, name: str, format_version: object) -> Path:
    return db.cache_directory / f"{name}-{format_version}-{schema.get_revision(db)}"


def list_files(db: Database, name: str, format_version: object) -> dict[str, Path]:
    """Return the cached files of `name` and `format_version`, by the revision that each was computed for."""
    prefix = f"{name}-{format_version}-"
    return {file.name.removeprefix(prefix): file for file in db.cache_directory.glob(f"{prefix}*")}
