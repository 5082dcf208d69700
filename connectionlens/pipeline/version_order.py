"""Decides which versions of a record are superseded. The result is independent of the load order."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import PurePath

from connectionlens.model.record_version import StoredVersion, VersionKind
from connectionlens.text.dates import parse_date

_NUMBER_PATTERN = re.compile(r"\d+")
_TIME_PATTERN = re.compile(r"(\d\d?)(:\d\d(?::\d\d)?)\s?([AP]M)?", re.IGNORECASE)
_UTC_OFFSET_PATTERN = re.compile(r":\d\d(?:\.\d+)?[+-]\d\d(?::?\d\d)?\s*$")
_NON_SORTING_PATTERN = re.compile(r"[\x00-\x20]+")
_NUMBER_WIDTH = 20


def build_sort_key(text: str, month_first: bool) -> str:
    """Return a string that sorts dates chronologically, and other text with its numbers in numeric order."""
    if _UTC_OFFSET_PATTERN.search(text):
        with suppress(ValueError, OverflowError):
            text = datetime.fromisoformat(text.strip()).astimezone(UTC).isoformat()
    # A bare number stays one, since version 1999 and version 20000 must compare as numbers.
    if not text.strip().isdecimal() and (date := parse_date(text, month_first)):
        time = ""
        if time_match := _TIME_PATTERN.search(text):
            hour, rest, period = int(time_match[1]), time_match[2], (time_match[3] or "").upper()
            time = f" {hour % 12 + 12 * (period == 'PM') if period else hour}{rest}"
        text = date.isoformat() + time
    return _pad_numbers(_NON_SORTING_PATTERN.sub(" ", text).strip().casefold())


def find_superseded(versions: Sequence[StoredVersion], digests: Mapping[int, str]) -> set[int]:
    """Return the ids of the superseded records among `versions`, which share one key.

    Versions are ordered by sort key, then by file name, then by position in the file. Copies, which have equal
    `digests`, count as one version.
    """
    deletions = [stored for stored in versions if stored.version.kind is VersionKind.DELETION]
    records = [stored for stored in versions if stored.version.kind is not VersionKind.DELETION]
    superseded = {
        stored.version.record_id
        for stored in records
        if any(not _is_later_in_series(stored.source_path, deletion.source_path) for deletion in deletions)
    }
    records = [stored for stored in records if stored.version.record_id not in superseded]
    # A component that one of the versions lacks cannot order them.
    components = [
        column for column in zip(*(stored.version.sort_key for stored in records), strict=True) if all(column)
    ]
    copies: defaultdict[object, list[StoredVersion]] = defaultdict(list)
    ranks = {}
    for index, stored in enumerate(records):
        record_id, path = stored.version.record_id, stored.source_path
        copies[digests.get(record_id, record_id)].append(stored)
        ranks[record_id] = ([column[index] for column in components], _get_file_order(path), record_id)
    history = sorted(
        copies.values(), key=lambda group: max(ranks[stored.version.record_id] for stored in group)
    )
    for earlier, later in pairwise(history):
        if later[0].version.kind is VersionKind.REVISION:
            superseded.update(stored.version.record_id for stored in earlier)
    return superseded


def _get_file_order(path: str) -> tuple[str, str]:
    return _pad_numbers(PurePath(path).name), _pad_numbers(path)


def _is_later_in_series(path: str, other_path: str) -> bool:
    """Return whether the two file names differ only in their numbers, and those of `path` are higher."""
    name, other_name = (PurePath(file).name.partition(".")[0] for file in (path, other_path))
    is_same_series = _NUMBER_PATTERN.sub("", name) == _NUMBER_PATTERN.sub("", other_name)
    return is_same_series and _pad_numbers(name) > _pad_numbers(other_name)


def _pad_numbers(text: str) -> str:
    return _NUMBER_PATTERN.sub(lambda number: number[0].lstrip("0").zfill(_NUMBER_WIDTH), text)
