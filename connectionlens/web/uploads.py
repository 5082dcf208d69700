"""Temporary storage for uploads. A file is deleted after its load, since the graph stores its bytes."""

import fcntl
import hashlib
import logging
import os
import re
import shutil
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fastapi import HTTPException, Request
from starlette.requests import ClientDisconnect

from connectionlens.model.errors import InputError, UsageError
from connectionlens.model.results import Source

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f]")
_MAX_PATH_DEPTH = 50
_UPLOAD_PREFIX = re.compile(r"^.*uploads/\d{8}-\d{6}-\w+/")


def sanitize_path(name: str) -> Path:
    """Convert `name` to a relative path without parent references. Subdirectories are kept."""
    components = [
        component
        for component in re.split(r"[/\\]", _CONTROL_CHARACTERS.sub(" ", name))
        if component.strip(". ")
    ]
    if not 0 < len(components) <= _MAX_PATH_DEPTH:
        raise UsageError(f"Invalid file name {name!r}.")
    return Path(*components)


def strip_upload_prefix(source: str) -> str:
    """Remove the temporary directory from an upload's path, as `static/lib/text.js` does."""
    return _UPLOAD_PREFIX.sub("", source)


class UploadDirectory:
    def __init__(self, root: Path) -> None:
        self._root = root

    @contextmanager
    def acquire_shared_lock(self) -> Iterator[None]:
        """Hold a shared lock on the directory. First delete stale uploads, unless another server holds the lock."""
        descriptor = os.open(self._root, os.O_RDONLY)
        try:
            with suppress(BlockingIOError):
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                self._delete_stale_uploads()
            fcntl.flock(descriptor, fcntl.LOCK_SH)
            yield
        finally:
            os.close(descriptor)

    def _delete_stale_uploads(self) -> None:
        """Delete the uploads that a killed server left."""
        if stale_directories := list(self._root.iterdir()):
            logging.getLogger(__name__).warning(
                "The previous server was killed during a load. Upload again the files that Sources does not list."
            )
        for directory in stale_directories:
            shutil.rmtree(directory, ignore_errors=True)

    def create_subdirectory(self) -> Path:
        """Create a unique directory for one upload, so that it cannot supersede a source of the same name."""
        return Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=self._root))

    @contextmanager
    def create_temp_directory(self) -> Iterator[Path]:
        directory = self.create_subdirectory()
        try:
            yield directory
        finally:
            shutil.rmtree(directory, ignore_errors=True)


async def save_request_body(request: Request, path: Path, max_bytes: int) -> None:
    """Write the body of `request` to the new file `path`. Respond with status 413 if it exceeds `max_bytes`."""
    size_error = HTTPException(413, f"{path.name} exceeds the size limit of {max_bytes / 1e6:,.0f} MB.")
    if int(request.headers.get("content-length", 0)) > max_bytes:
        raise size_error
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as output_file:
            async for chunk in request.stream():
                if output_file.tell() + len(chunk) > max_bytes:
                    raise size_error
                output_file.write(chunk)
    except OSError as error:
        raise InputError(f"Cannot save {path.name}: {error.strerror}.") from error
    except ClientDisconnect as error:
        raise InputError(f"The client disconnected during the upload of {path.name}.") from error


def reuse_source_paths(directories: Iterable[str], sources: Iterable[Source]) -> list[str]:
    """Move each upload to the path of an earlier upload of the same name that is identical or that failed.

    The load then skips the identical file and clears the failure. Each of `directories` contains one file. Return
    their new paths.
    """
    uploads_by_name: defaultdict[str, list[Source]] = defaultdict(list)
    for source in sources:
        if (name := strip_upload_prefix(source.source)) != source.source:
            uploads_by_name[name].append(source)
    return [str(_reuse_source_path(Path(directory), uploads_by_name)) for directory in directories]


def _reuse_source_path(directory: Path, uploads_by_name: defaultdict[str, list[Source]]) -> Path:
    (file,) = (path for path in directory.rglob("*") if path.is_file())
    name = str(file.relative_to(directory))
    if not (earlier_uploads := uploads_by_name[name]):
        return directory
    with file.open("rb") as stream:
        checksum = hashlib.file_digest(stream, "sha256").hexdigest()
    # A failed upload has no checksum.
    for expected_checksum in checksum, None:
        for source in earlier_uploads:
            target = Path(source.source.removesuffix(name))
            if (
                source.checksum == expected_checksum
                and target.parent == directory.parent
                and not target.exists()
            ):
                return directory.rename(target)
    return directory
