"""List the input files in directories and archives."""

import errno
import os
import stat
import tempfile
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from connectionlens.loaders.archives import (
    ArchiveMember,
    ExpansionBudget,
    is_archive,
    is_ignored_name,
    iter_members,
)
from connectionlens.loaders.formats import SQLITE_SIGNATURE
from connectionlens.loaders.source import Source
from connectionlens.model.errors import InputError
from connectionlens.model.tree import InputFile


def discover_files(
    paths: Iterable[Path], temp_directory: Path, exclude: Collection[Path] = ()
) -> Iterator[InputFile]:
    """Yield the files at or below `paths` in sorted order, skipping the directories in `exclude`.

    Archive members are extracted into `temp_directory`. An unreadable file is yielded with its error.
    """
    visited_directories = {
        _get_inode_key(directory.stat()) for directory in (*exclude, temp_directory) if directory.exists()
    }
    seen_paths: set[Path] = set()
    for path in sorted({Path(os.path.abspath(path)) for path in paths}):  # noqa: PTH100 (it keeps links)
        for input_file in _walk_directory(path, visited_directories):
            if input_file.file not in seen_paths:
                seen_paths.add(input_file.file)
                yield from (
                    [input_file] if input_file.error else _expand_archive(input_file, temp_directory, None, 0)
                )


def _get_inode_key(status: os.stat_result) -> tuple[int, int]:
    return status.st_dev, status.st_ino


def _walk_directory(root: Path, visited_directories: set[tuple[int, int]]) -> Iterator[InputFile]:
    pending = [root]
    while pending:
        path = pending.pop()
        # Backslash escapes distinguish two names that differ only in bytes that are not valid UTF-8.
        name = os.fsencode(path).decode(errors="backslashreplace")
        try:
            status = path.stat()
            if stat.S_ISREG(status.st_mode):
                yield InputFile(name, path)
            elif not stat.S_ISDIR(status.st_mode):
                yield InputFile(name, path, "not a regular file (pipe, socket or device)")
            elif _get_inode_key(status) not in visited_directories:
                visited_directories.add(_get_inode_key(status))
                entries = (entry for entry in path.iterdir() if not is_ignored_name(entry.name))
                pending += sorted(entries, key=lambda entry: entry.name, reverse=True)
        except OSError as error:
            if error.errno != errno.ELOOP or path == root:
                yield InputFile(name, path, f"cannot read file: {error.strerror}")


def _expand_archive(
    input_file: InputFile, temp_directory: Path, budget: ExpansionBudget | None, depth: int
) -> Iterator[InputFile]:
    source = Source(input_file.name, input_file.file, depth=depth)
    # A SQLite file is yielded last, once it is known whether the archive also has its write-ahead log.
    databases: list[InputFile] = []
    log_names: set[str] = set()
    try:
        if not is_archive(source):
            yield input_file
            return
        budget = budget or ExpansionBudget(source.size)
        for member in iter_members(source, budget):
            member_file = _extract_member(member, temp_directory)
            with member_file.file.open("rb") as file:
                head = file.read(len(SQLITE_SIGNATURE))
            if member.name.endswith("-wal") and head:
                log_names.add(member.name)
            if member_file.error:
                yield member_file
            elif head == SQLITE_SIGNATURE:
                databases.append(member_file)
            else:
                yield from _expand_archive(member_file, temp_directory, budget, depth + 1)
    except InputError as error:
        yield input_file._replace(error=str(error))
    for database in databases:
        if f"{database.name}-wal" in log_names:
            Path(f"{database.file}-wal").write_bytes(b"\0")  # The loader only checks that a log exists.
        yield database


def _extract_member(member: ArchiveMember, temp_directory: Path) -> InputFile:
    temp_directory.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=temp_directory, prefix="member-", delete=False) as file:
        try:
            file.writelines(member.blocks)
        except InputError as error:
            return InputFile(member.name, Path(file.name), str(error))
    return InputFile(member.name, Path(file.name))
