"""A record as one version of the item that it describes."""

from enum import StrEnum
from typing import NamedTuple


class VersionKind(StrEnum):
    #: Leaves earlier versions current, like the first declaration of a new term of office.
    INITIAL = "initial"
    #: Supersedes the previous version.
    REVISION = "revision"
    #: Supersedes all versions and has no content of its own.
    DELETION = "deletion"


class RecordVersion(NamedTuple):
    record_id: int
    key_hash: int
    kind: VersionKind
    #: One sortable string per `order` path; empty where the record has no value.
    sort_key: list[str]


class StoredVersion(NamedTuple):
    version: RecordVersion
    source_path: str
    is_superseded: bool
