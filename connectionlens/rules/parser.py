"""Parses a rules file and validates its entries. Error messages give the file, section and entry number."""

import tomllib
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeVar

from connectionlens.model.errors import UsageError, build_unknown_name_error

T = TypeVar("T")

SECTIONS = (
    "preset",
    "field",
    "record",
    "name",
    "version",
    "tie",
    "foreign_key",
    "subject",
    "relation",
    "dependency",
    "match",
    "prepare",
    "step",
)
_TYPE_NAMES = {str: "a quoted string", bool: "true or false", int: "an integer", float: "a number"}


@dataclass(frozen=True)
class RuleEntry:
    """One `[[section]]` of a rules file."""

    #: The prefix of error messages: `rules.toml, [[field]] 3`.
    error_context: str
    keys: dict[str, object]

    def get_value(self, key: str, value_type: type[T], default: T | None = None) -> T:
        """Return the value of `key`, checked against `value_type`. Without `default`, the key is required."""
        value = self.keys.get(key, default)
        if value_type is float and type(value) is int:
            value = float(str(value))  # Via str, a huge integer gives inf, not OverflowError.
        if not isinstance(value, value_type):
            raise UsageError(f"{self.error_context}: {key!r} must be {_TYPE_NAMES[value_type]}.")
        return value

    def get_strings(self, key: str, required: bool = True) -> tuple[str, ...]:
        """Return the value of `key`, which must be a string or a list of strings, as a tuple."""
        value = self.keys.get(key, [])
        items = value if isinstance(value, list) else [value]
        if (required and not items) or not all(isinstance(item, str) for item in items):
            raise UsageError(f"{self.error_context}: {key!r} must be a quoted string or a list of strings.")
        return tuple(map(str, items))


@dataclass(frozen=True)
class RulesFile:
    """A parsed rules file. `RulesFile()` has no sections."""

    name: str = ""
    sections: tuple[tuple[str, list[dict[str, object]]], ...] = ()

    @classmethod
    def read(cls, path: str | Path | None) -> Self:
        if path is None:
            return cls()
        try:
            parsed = tomllib.loads(Path(path).read_text("utf-8-sig"))
        except (OSError, ValueError, RecursionError) as error:
            raise UsageError(f"Cannot read the rules file {path}: {error}") from error
        for section, entries in parsed.items():
            if section not in SECTIONS:
                raise build_unknown_name_error("section", section, SECTIONS, str(path))
            if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
                raise UsageError(f"{path}: start each {section} with a line [[{section}]].")
        return cls(str(path), tuple(parsed.items()))

    def iter_entries(self, section: str, allowed_keys: Collection[str]) -> Iterator[RuleEntry]:
        """Yield the entries of `section`. Raise `UsageError` for a key that is not in `allowed_keys`."""
        for entry_number, keys in enumerate(dict(self.sections).get(section, ()), 1):
            error_context = f"{self.name}, [[{section}]] {entry_number}"
            for key in keys:
                if key not in allowed_keys:
                    raise build_unknown_name_error("key", key, allowed_keys, error_context)
            yield RuleEntry(error_context, keys)
