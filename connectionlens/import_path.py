"""Keeps the working directory, which may contain untrusted documents, off the module search path.

The package imports this module first, and it imports only modules that the interpreter has already loaded.
"""

import os
import sys


def exclude_working_directory(search_path: list[str]) -> list[str]:
    """Return `search_path` without the working directory, unless this package is imported from there."""
    working_directory = os.path.realpath(os.curdir)
    if working_directory == os.path.realpath(f"{__file__}/../.."):
        return search_path
    return [entry for entry in search_path if os.path.realpath(entry) != working_directory]


# `python -m` prepends the working directory, and sets `sys.argv[0]` to "-m" while it imports the package.
if sys.argv[:1] == ["-m"] and "connectionlens" in {argument.removeprefix("-m") for argument in sys.orig_argv}:
    sys.path[:] = exclude_working_directory(sys.path)
