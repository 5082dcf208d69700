"""Locate the external programs that loaders run, and enforce their timeouts."""

import os
import shutil
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from connectionlens.model.errors import InputError

#: The working directory of every loader subprocess. The user's own may contain the input files, and programs
#: read modules and configuration from it.
WORKING_DIRECTORY = Path("/")


def format_install_hint(debian_package: str, homebrew_formula: str) -> str:
    return f"run `apt install {debian_package}` or `brew install {homebrew_formula}`, then `load --again`"


def find_program(name: str, install_hint: str) -> str:
    """Return the path of the program `name`. Relative entries of `PATH`, such as `.`, are ignored."""
    directories = (directory for directory in os.get_exec_path() if Path(directory).is_absolute())
    if path := shutil.which(name, path=os.pathsep.join(directories)):
        return path
    raise InputError(f"{name} is not installed; {install_hint}")


@contextmanager
def kill_after(process: "subprocess.Popen[bytes]", timeout_seconds: float) -> Iterator[None]:
    """Kill `process` if the block is still running after `timeout_seconds`."""
    timer = threading.Timer(timeout_seconds, process.kill)
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
