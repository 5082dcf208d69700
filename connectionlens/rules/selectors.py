"""Selectors: the part of a rule that picks values out of a record."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from connectionlens.model.errors import UsageError, build_unknown_name_error
from connectionlens.rules.parser import RuleEntry
from connectionlens.rules.path_patterns import PathPatterns, parse_path_patterns

_KEYS = ("path", "text", "equals", "values", "pattern", "format", "join", "when", "unless", "holds", "then")
REFERENCE, KEY = "reference", "key"
_HOLDS_CHOICES = ("", REFERENCE, KEY, "person", "organization")
_MAX_FORMAT_LENGTH = 200


# Instances are cache keys, compared by identity.
@dataclass(frozen=True, slots=True, eq=False)
class Selector:
    """Selects the values of some fields, then filters and transforms them in the order of the attributes."""

    paths: PathPatterns = ()
    #: Field indices of one source tree. Discovered rules use these instead of `paths`.
    field_indices: tuple[int, ...] = ()
    #: A constant, selected instead of any field.
    text: str = ""
    #: Selectors that must all select something, starting from the node of the value.
    when: tuple["Selector", ...] = ()
    #: Selectors that must all select nothing.
    unless: tuple["Selector", ...] = ()
    #: Selects each match, or its first group.
    pattern: re.Pattern[str] | None = None
    #: Replaces each case-folded value, and drops the values that it does not list.
    values: Mapping[str, str] = field(default_factory=dict)
    #: The separator with which the values of one list item are concatenated.
    join: str | None = None
    format: str = ""
    #: For a party to a relation: `reference`, `key` (of a subject), `person` or `organization`. Empty: infer it.
    holds: str = ""
    #: For a party to a relation, selects a further reference in the record that the value references.
    then: tuple["Selector", ...] = ()


Selectors = tuple[Selector, ...]


def parse_selectors(entry: RuleEntry, key: str, required: bool = False) -> Selectors:
    """Parse `key`, which holds a path, an inline table, or a list of those."""
    value = entry.keys.get(key, [])
    items = value if isinstance(value, list) else [value]
    if (required and not items) or not all(isinstance(item, str | dict) for item in items):
        raise UsageError(
            f"{entry.error_context}: {key!r} must be a quoted path, an inline table or a list of those."
        )
    error_context = f"{entry.error_context}, {key}"
    return tuple(
        _parse_selector(RuleEntry(error_context, item if isinstance(item, dict) else {"path": item}))
        for item in items
    )


def _parse_selector(entry: RuleEntry) -> Selector:
    context = entry.error_context
    for key in entry.keys:
        if key not in _KEYS:
            raise build_unknown_name_error("key", key, _KEYS, context)
    if (holds := entry.get_value("holds", str, "")) not in _HOLDS_CHOICES:
        raise build_unknown_name_error("value of holds", holds, _HOLDS_CHOICES, context)
    replacements = entry.keys.get("values", {})
    if not isinstance(replacements, dict) or not all(isinstance(text, str) for text in replacements.values()):
        raise UsageError(f"{context}: 'values' must be a table of quoted strings.")
    replacements = {value: value for value in entry.get_strings("equals", required=False)} | replacements
    text = entry.get_value("text", str, "")
    return Selector(
        paths=parse_path_patterns(entry, "path", required=not text),
        text=text,
        when=parse_selectors(entry, "when"),
        unless=parse_selectors(entry, "unless"),
        pattern=_parse_pattern(entry),
        values={value.casefold(): replacement for value, replacement in replacements.items()},
        join=entry.get_value("join", str) if "join" in entry.keys else None,
        format=_parse_format(entry),
        holds=holds,
        then=parse_selectors(entry, "then"),
    )


def _parse_pattern(entry: RuleEntry) -> re.Pattern[str] | None:
    try:
        return re.compile(entry.get_value("pattern", str)) if "pattern" in entry.keys else None
    except re.error as error:
        raise UsageError(f"{entry.error_context}: 'pattern' is not a regular expression: {error}.") from error


def _parse_format(entry: RuleEntry) -> str:
    template = entry.get_value("format", str, "")
    if template and (
        len(template) > _MAX_FORMAT_LENGTH or not re.fullmatch(r"[^{}]*\{(:0>\d\d?)?\}[^{}]*", template)
    ):
        raise UsageError(
            f"{entry.error_context}: 'format' must contain one {{}}, or {{:0>8}} to pad with zeros."
        )
    return template
