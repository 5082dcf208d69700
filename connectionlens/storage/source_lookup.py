"""Resolves a source argument, as typed by the user, to loaded paths."""

import os
import re
from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase
from pathlib import Path

from connectionlens.model.errors import UsageError, build_unknown_name_error
from connectionlens.storage import sources
from connectionlens.storage.database import Database

_MAX_LISTED_PATHS = 5
#: The characters that the operating system cannot encode in a path.
_INVALID_PATH_PATTERN = re.compile("[\0\ud800-\udc7f\udd00-\udfff]")


def match_source_paths(query: str | Path, known_paths: Collection[str]) -> list[str]:
    """Return the file `query`, the files in the directory or archive `query`, or the only path that ends in it.

    Raise `UsageError` if nothing matches or the suffix is ambiguous. Use this for commands that change the graph.
    """
    if matches := _match_absolute_path(query, known_paths):
        return matches
    return [
        _get_unique_match(query, [path for path in known_paths if path.endswith(f"/{query}")], known_paths)
    ]


def match_source_path(query: str | Path, known_paths: Collection[str]) -> str:
    """Return the only path that `match_source_paths` finds."""
    return _get_unique_match(query, match_source_paths(query, known_paths), known_paths)


def match_source_ids(db: Database, queries: Iterable[str]) -> set[int]:
    """Return the sources that any of `queries` selects as a file, a directory, a glob or a part of a path."""
    source_ids_by_path = sources.get_current_paths(db)
    return {
        source_ids_by_path[path]
        for query in queries
        for path in _match_absolute_path(query, source_ids_by_path)
        or match_path_fragment("source", query, source_ids_by_path)
    }


def match_path_fragment(kind: str, query: str, paths: Collection[str]) -> list[str]:
    """Return the `paths` that contain `query`, ignoring case. Raise `UsageError`, naming `kind`, if none does.

    Leading components take precedence, then any whole components, then substrings and globs. So `name` does not
    also select `surname`.
    """
    fragment = query.lower()
    components = f"/{fragment.strip('/')}/"
    matches = (
        [path for path in paths if f"{path.lower()}/".startswith(f"{fragment}/")]
        or [path for path in paths if components in f"/{path.lower()}/"]
        or [path for path in paths if fragment in path.lower() or fnmatchcase(path.lower(), f"*{fragment}")]
    )
    if not matches:
        raise build_unknown_name_error(kind, query, {path.rpartition("/")[2] for path in paths})
    return matches


def _match_absolute_path(query: str | Path, known_paths: Collection[str]) -> list[str]:
    if not str(query):
        raise UsageError("The source argument is empty.")
    if _INVALID_PATH_PATTERN.search(str(query)):
        return []
    # Sources are stored with symbolic links unresolved, so that form is tried first.
    for root in dict.fromkeys((os.path.abspath(query), os.path.realpath(query))):  # noqa: PTH100
        if matches := [path for path in known_paths if path == root or path.startswith(f"{root}/")]:
            return sorted(matches)
    return []


def _get_unique_match(query: str | Path, matches: list[str], known_paths: Collection[str]) -> str:
    if not matches:
        raise build_unknown_name_error("source", str(query), known_paths)
    if len(matches) > 1:
        candidates = " or ".join(sorted(matches)[:_MAX_LISTED_PATHS])
        raise UsageError(f"Source {str(query)!r} is ambiguous: {candidates}. Pass the full path.")
    return matches[0]
