"""The names of the pipeline stages that follow parsing."""

from enum import StrEnum


class StageName(StrEnum):
    """The values are stored in `pending_stage`, and are the keys of `Report.seconds`."""

    VERSIONS = "versions"
    FOOTERS = "footers"
    OVERRIDES = "decisions"
    SCHEMA = "schema"
    SUBJECTS = "subjects"
    EXTRACTION = "extract"
    RESOLUTION = "unify"
    RELATIONS = "relations"
    WATCHLISTS = "watchlists"
