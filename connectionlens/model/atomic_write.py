"""Atomic file writes."""

import fcntl
import os
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from connectionlens.model.errors import LensError


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path. On success, move it to `path`, along with any sibling files written next to it.

    The temporary files that a killed write to the same `path` left behind are deleted first.
    """
    prefix = f".lens-partial-{zlib.crc32(os.fsencode(path.name)):08x}-"
    try:
        for abandoned_directory in path.parent.glob(f"{prefix}*"):
            with suppress(OSError), _lock_directory(abandoned_directory):
                shutil.rmtree(abandoned_directory)
        with tempfile.TemporaryDirectory(prefix=prefix, dir=path.parent) as name, _lock_directory(Path(name)):
            yield Path(name, path.name)
            for temp_file in list(Path(name).iterdir()):
                temp_file.replace(path.with_name(temp_file.name))
    except OSError as error:
        raise LensError(f"Cannot write {path}: {error.strerror}.") from error


@contextmanager
def _lock_directory(directory: Path) -> Iterator[None]:
    """Raise `BlockingIOError` if a running write holds the lock. A file system without locks is not an error."""
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise
        except OSError:
            pass
        yield
    finally:
        os.close(descriptor)
