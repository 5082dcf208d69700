"""Change detection: decides which input files need parsing."""

import hashlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from connectionlens.model.errors import InputError
from connectionlens.model.results import Report
from connectionlens.model.tree import InputFile
from connectionlens.pipeline.settings import LoadSettings
from connectionlens.storage import schema, sources
from connectionlens.storage.database import Database


class ParseJob(NamedTuple):
    """A distinct file content that is queued for parsing."""

    input_file: InputFile
    checksum: str
    size_bytes: int
    settings: LoadSettings
    #: Other paths with the same content.
    duplicate_paths: list[str]
    source_id: int = 0
    #: The file's bytes, for a worker on another machine.
    content: bytes | None = None

    @property
    def paths(self) -> list[str]:
        return [self.input_file.name, *self.duplicate_paths]


class FileDigest(NamedTuple):
    input_file: InputFile
    checksum: str
    size_bytes: int


def compute_digests(input_files: Iterable[InputFile], report: Report) -> list[FileDigest]:
    """Return the SHA-256 digest and size of each readable file. Add the other files to `report.failed`."""
    digests = []
    for input_file in input_files:
        try:
            if input_file.error:
                raise InputError(input_file.error)
            with input_file.file.open("rb") as stream:
                digests.append(
                    FileDigest(input_file, hashlib.file_digest(stream, "sha256").hexdigest(), stream.tell())
                )
        except InputError as error:
            report.failed[input_file.name] = str(error)
        except OSError as error:
            report.failed[input_file.name] = f"cannot read file: {error.strerror}"
    return digests


def plan_load(
    db: Database, digests: list[FileDigest], options: Mapping[str, object], again: bool, report: Report
) -> list[ParseJob]:
    """Register the files that need no parsing, and queue and return the others. Requires a transaction.

    `options` are the settings that the user gave, in stored form. A known file keeps its other settings, unless
    `again` is set, which also reparses unchanged files.
    """
    current_paths = sources.get_current_paths(db)
    stored_sources = [] if again else sources.list_current_sources(db)
    sources_by_checksum = {source.checksum: source for source in stored_sources}
    sources_by_id = {source.id: source for source in stored_sources}
    jobs: dict[str, ParseJob] = {}
    assignments: dict[str, int | None] = dict.fromkeys(
        _find_stale_archive_paths(digests, report, current_paths)
    )
    for input_file, checksum, size_bytes in digests:
        path, source = input_file.name, sources_by_checksum.get(checksum)
        if source:
            settings = {**source.settings, **options}
        elif previous_version := sources_by_id.get(current_paths.get(path, 0)):
            # A new version may have been saved in another encoding.
            settings = {**previous_version.settings, "encoding": None, **options}
        else:
            settings = {**options}
        if source and source.settings == settings:
            (report.unchanged if current_paths.get(path) == source.id else report.copies).append(path)
            assignments[path] = source.id
            if source.warnings:
                report.partial[path] = source.warnings
        elif checksum in jobs:
            jobs[checksum].duplicate_paths.append(path)
        else:
            jobs[checksum] = ParseJob(
                input_file, checksum, size_bytes, LoadSettings.from_stored(settings), []
            )
    sources.record_failures(db, report.failed)
    report.superseded += (superseded_paths := sources.assign_paths(db, assignments))
    sources.queue_paths(db, (path for job in jobs.values() for path in job.paths))
    if superseded_paths or report.copies:
        schema.bump_revision(db)
    source_ids = sources.reserve_source_ids(db, len(jobs))
    return [
        job._replace(source_id=source_id) for job, source_id in zip(jobs.values(), source_ids, strict=True)
    ]


def _find_stale_archive_paths(
    digests: list[FileDigest], report: Report, current_paths: Iterable[str]
) -> list[str]:
    """For each archive that opened, return its deleted members and its own path, which may have failed before."""
    found_paths = {digest.input_file.name for digest in digests}.union(report.failed)
    input_files = (digest.input_file for digest in digests)
    member_directories = {Path(file.name).parent for file in input_files if str(file.file) != file.name}
    ancestors = {ancestor for directory in member_directories for ancestor in (directory, *directory.parents)}
    archives = {path for path in ancestors if path.is_file() and str(path) not in found_paths}
    if not archives:
        return []
    deleted_members = [
        path
        for path in current_paths
        if path not in found_paths and not archives.isdisjoint(Path(path).parents)
    ]
    return [*map(str, archives), *deleted_members]
