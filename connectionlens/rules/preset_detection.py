"""Loads the bundled presets, and detects the one that describes a source."""

from collections.abc import Collection, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from connectionlens.model.tree import Field
from connectionlens.rules.parser import RulesFile
from connectionlens.rules.path_patterns import PathPattern, PathPatterns, parse_path_patterns

_PRESET_DIRECTORY = Path(__file__).parent / "presets"
_PATTERN_KEYS = ("when", "requires", "without")
#: The fields that identify a format come first, and some formats have thousands.
_MAX_FIELD_COUNT = 2000


class _Trigger(NamedTuple):
    """Matches a source with any field of `when`, all of `requires`, none of `without`, and the value `contains`."""

    preset: str
    when: PathPatterns
    requires: PathPatterns
    without: PathPatterns
    contains: str


@cache
def load_preset(name: str) -> RulesFile:
    """Return the bundled rules file `name`. The preset `common` applies to every source."""
    return RulesFile.read(_PRESET_DIRECTORY / f"{name}.toml")


def detect_preset(fields: Sequence[Field], texts: Collection[str | None]) -> str:
    """Return the name of the first preset that matches the `fields` and `texts` of a source, or an empty string."""
    matched = frozenset[PathPattern]().union(*map(_match_patterns, fields[:_MAX_FIELD_COUNT]))
    for trigger in _load_triggers():
        has_fields = not matched.isdisjoint(trigger.when) and matched.issuperset(trigger.requires)
        if not has_fields or not matched.isdisjoint(trigger.without):
            continue
        if not trigger.contains or any(text and text.strip() == trigger.contains for text in texts):
            return trigger.preset
    return ""


@lru_cache(1 << 14)
def _match_patterns(field: Field) -> list[PathPattern]:
    return [pattern for pattern in _list_patterns() if pattern.matches(field)]


@cache
def _list_patterns() -> set[PathPattern]:
    return {
        pattern
        for trigger in _load_triggers()
        for pattern in (*trigger.when, *trigger.requires, *trigger.without)
    }


@cache
def _load_triggers() -> list[_Trigger]:
    triggers = []
    for path in sorted(_PRESET_DIRECTORY.glob("*.toml")):
        for entry in load_preset(path.stem).iter_entries("preset", (*_PATTERN_KEYS, "contains")):
            when, requires, without = (
                parse_path_patterns(entry, key, key == "when") for key in _PATTERN_KEYS
            )
            triggers.append(
                _Trigger(path.stem, when, requires, without, entry.get_value("contains", str, ""))
            )
    return triggers
