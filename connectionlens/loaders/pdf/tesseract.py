"""Runs the Tesseract program. A process is reused, since loading its models takes longer than reading a picture."""

import os
import subprocess
import tempfile
import time
from contextlib import suppress
from functools import cache
from typing import IO

from connectionlens.loaders import limits, programs
from connectionlens.model.errors import InputError

_PAGE_LEVEL, _WORD_LEVEL = "1", "5"
_BLANK_IMAGE = b"P5 8 8 255\n" + b"\xff" * 64
#: Each idle process holds its models in memory.
_MAX_PROCESS_COUNT = 2


class _Recognizer:
    """A process that reads image paths from standard input, and writes TSV rows for each image."""

    def __init__(self, packs: tuple[str, ...]) -> None:
        # The files have no directory entry, so no page stays on disk if this process is killed.
        self._files = [tempfile.TemporaryFile() for _ in range(3)]  # noqa: SIM115
        self._image, self._blank_image, self._errors = self._files
        self._blank_image.write(_BLANK_IMAGE)
        self._blank_image.flush()
        # Without the lower minimum, Tesseract does not detect the orientation of a short text.
        options = "--psm", "1", "-c", "min_characters_to_try=20", "-c", "stream_filelist=1", "tsv"
        self._process = _start_process(
            ["stdin", "stdout", "-l", "+".join(packs), *options],
            self._errors,
            (self._image.fileno(), self._blank_image.fileno()),
        )

    def read_word_rows(self, pixels: bytes, deadline: float) -> list[list[str]]:
        process = self._process
        assert process.stdin and process.stdout
        for file in self._image, self._errors:
            file.seek(0)
            file.truncate()
        self._image.write(pixels)
        self._image.flush()
        # The output of an image has no terminator, so the first row of a blank image marks its end.
        paths = b"/dev/fd/%d\n/dev/fd/%d\n" % (self._image.fileno(), self._blank_image.fileno())
        word_rows, page_count = [], 0
        with programs.kill_after(process, deadline - time.monotonic()):
            with suppress(BrokenPipeError):  # The process has failed, and the message below says why.
                os.write(process.stdin.fileno(), paths)
            for line in process.stdout:
                row = line.decode(errors="replace").rstrip("\r\n").split("\t", 11)
                if row[0] == _WORD_LEVEL and row[-1].strip():
                    word_rows.append(row)
                elif row[0] == _PAGE_LEVEL and (page_count := page_count + 1) == 2:
                    return word_rows
        if time.monotonic() >= deadline:
            raise InputError(f"OCR exceeded the timeout of {limits.PAGE_TIMEOUT_SECONDS} s per page")
        self._errors.seek(0)
        raise InputError(f"OCR failed: {self._errors.read().decode(errors='replace').strip()}")

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()
        for file in self._files:
            file.close()


#: By language packs, least recently used first.
_recognizers: dict[tuple[str, ...], _Recognizer] = {}


def read_word_rows(pixels: bytes, packs: tuple[str, ...], deadline: float) -> list[list[str]]:
    """Return Tesseract's TSV row for each word of the PGM image `pixels`."""
    recognizer = _recognizers.pop(packs, None)
    if not (recognizer and recognizer.is_running):
        recognizer = _Recognizer(packs)
    try:
        rows = recognizer.read_word_rows(pixels, deadline)
    except InputError:
        recognizer.close()
        raise
    _recognizers[packs] = recognizer
    if len(_recognizers) > _MAX_PROCESS_COUNT:
        _recognizers.pop(next(iter(_recognizers))).close()
    return rows


def detect_script(pixels: bytes, deadline: float) -> str:
    """Return the name of the dominant script, or "" if there is too little text to tell."""
    lines = _run_once(["stdin", "stdout", "--psm", "0", "-c", "min_characters_to_try=10"], pixels, deadline)
    entries = dict(line.split(": ", 1) for line in lines if ": " in line)
    return entries.get("Script", "") if float(entries.get("Script confidence", 0)) >= 1 else ""


@cache
def list_installed_packs() -> list[str]:
    lines = _run_once(["--list-langs"], b"", time.monotonic() + limits.PAGE_TIMEOUT_SECONDS)
    return [name for name in lines[1:] if name != "osd"]


def _run_once(arguments: list[str], stdin: bytes, deadline: float) -> list[str]:
    """Return the output lines of one run. A run that fails has none."""
    process = _start_process(arguments, subprocess.DEVNULL)
    with programs.kill_after(process, deadline - time.monotonic()):
        return process.communicate(stdin)[0].decode(errors="replace").splitlines()


def _start_process(
    arguments: list[str], stderr: IO[bytes] | int, descriptors: tuple[int, ...] = ()
) -> "subprocess.Popen[bytes]":
    program = programs.find_program("tesseract", programs.format_install_hint("tesseract-ocr", "tesseract"))
    return subprocess.Popen(
        [program, *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=stderr,
        pass_fds=descriptors,
        # Files are already processed in parallel, and Tesseract's threads slow one another.
        env=os.environ | {"OMP_THREAD_LIMIT": "1"},
    )
