"""Sends files to a worker subprocess, and enforces the timeouts."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from enum import StrEnum
from functools import lru_cache
from typing import Any, TypeAlias

from connectionlens.loaders import limits, programs
from connectionlens.loaders.source import Source
from connectionlens.model.errors import InputError

#: One JSON line of the worker's output.
Reply: TypeAlias = dict[str, Any]
_Worker: TypeAlias = "subprocess.Popen[bytes]"

_MAX_CACHED_PICTURE_BYTES = 200_000
#: Idle workers by the id of the process that started them: a forked process must not use its parent's.
_idle_workers: dict[int, list[_Worker]] = {}


class RequestKind(StrEnum):
    PDF = "pdf"
    IMAGE = "image"
    #: An image inside a document, which need not contain text.
    PICTURE = "picture"


def iter_replies(source: Source, kind: RequestKind) -> Iterator[Reply]:
    """Yield the worker's replies for `source`. The worker is reused only if it completes the request."""
    content = b"" if source.path else source.read_bytes()
    request = {"kind": kind, "path": str(source.path.absolute()) if source.path else "", "size": len(content)}
    worker = _acquire_worker()
    assert worker.stdin
    deadline = time.monotonic() + limits.FILE_TIMEOUT_SECONDS
    page_count = 0
    try:
        worker.stdin.write(json.dumps(request).encode() + b"\n" + content)
        worker.stdin.flush()
        while (line := _read_line(worker, deadline, f"page {page_count + 1}")) != b"\n":
            reply = json.loads(line)
            if "error" in reply:
                _read_line(worker, deadline, "end of file")
                break
            page_count = reply.get("extracted", page_count)
            if "warning" in reply:
                source.report(reply["warning"])
            else:
                yield reply
    except BaseException:
        worker.kill()
        worker.communicate()
        raise
    _idle_workers.setdefault(os.getpid(), []).append(worker)
    if line != b"\n":
        raise InputError(reply["error"])


def read_picture(source: Source) -> list[str]:
    """Return the paragraphs that OCR finds in an inline picture. Errors become warnings of `source`."""
    content = source.read_bytes()
    # A logo recurs in many messages and documents.
    recognize = _recognize_cached if len(content) <= _MAX_CACHED_PICTURE_BYTES else _recognize_picture
    paragraphs, warnings = recognize(content)
    for warning in warnings:
        source.report(warning)
    return paragraphs


def _recognize_picture(content: bytes) -> tuple[list[str], list[str]]:
    source = Source("", content)
    try:
        replies = list(iter_replies(source, RequestKind.PICTURE))
    except InputError as error:
        return [], [str(error)]
    return [text for reply in replies for text in reply.get("texts", ())], source.warnings


_recognize_cached = lru_cache(maxsize=64)(_recognize_picture)


def _acquire_worker() -> _Worker:
    try:
        while (worker := _idle_workers[os.getpid()].pop()).poll() is not None:
            worker.communicate()
    except (KeyError, IndexError):
        # -P keeps the working directory off `sys.path`.
        command = [sys.executable, "-P", "-m", f"{__package__}.worker"]
        return subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=programs.WORKING_DIRECTORY
        )
    return worker


def _read_line(worker: _Worker, file_deadline: float, location: str) -> bytes:
    assert worker.stdout
    deadline = min(file_deadline, time.monotonic() + limits.PAGE_TIMEOUT_SECONDS)
    with programs.kill_after(worker, deadline - time.monotonic()):
        line = worker.stdout.readline()
    if line.endswith(b"\n"):
        return line
    if time.monotonic() >= deadline:
        raise InputError(
            f"{location}: exceeded the timeout of {limits.PAGE_TIMEOUT_SECONDS} s per page "
            f"or {limits.FILE_TIMEOUT_SECONDS} s per file"
        )
    raise InputError(f"{location}: the PDF worker process crashed")
