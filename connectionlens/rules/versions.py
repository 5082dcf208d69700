"""The `[[version]]` section: which records are versions of one another, and in what order."""

from collections.abc import Iterable
from typing import NamedTuple

from connectionlens.rules.parser import RulesFile
from connectionlens.rules.path_patterns import PathPatterns, parse_path_patterns


class VersionRule(NamedTuple):
    #: Records whose values at these paths are equal are versions of one item.
    key: PathPatterns
    #: The values that order the versions, the most significant first.
    order: PathPatterns
    #: A value at this path is the key of a deleted item.
    deleted: PathPatterns
    #: If given, a record supersedes the previous version only if its value at this path is true.
    amendment: PathPatterns


def parse_version_rules(files: Iterable[RulesFile]) -> list[VersionRule]:
    return [
        VersionRule(*(parse_path_patterns(entry, key, required=key == "key") for key in VersionRule._fields))
        for file in files
        for entry in file.iter_entries("version", VersionRule._fields)
    ]
