"""The `[[field]]`, `[[record]]` and `[[name]]` sections."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from connectionlens.model.column import FieldContent, FieldRule
from connectionlens.model.entity import EntityCountConstraint, EntityProfile, EntityType
from connectionlens.model.errors import UsageError, build_unknown_name_error
from connectionlens.model.tree import Field
from connectionlens.rules.parser import RuleEntry, RulesFile
from connectionlens.rules.path_patterns import PathPattern, PathPatterns, parse_path_patterns

_CHOICES_BY_KEY = {
    "holds": tuple(FieldContent),
    "evidence": ("birth_date", "orcid", "affiliation", "email"),
}
_BOUNDS_BY_QUANTIFIER = {"": (1, 1), "+": (1, None), "*": (0, None), "?": (0, 1)}
_FIELD_CACHE_SIZE = 1 << 14


class RecordRule(NamedTuple):
    paths: PathPatterns
    identifier: PathPatterns


class NameRule(NamedTuple):
    given: PathPatterns
    family: PathPatterns


class ResolvedFieldRule(NamedTuple):
    """The combined result of all rules that match one field."""

    rule: FieldRule
    is_record: bool
    identifies_record: bool
    #: The indices of the name rules in which the field is the given name, and the family name.
    given_name_rules: tuple[int, ...]
    family_name_rules: tuple[int, ...]
    #: The attribute whose value splits the elements into separate fields, if any.
    qualifier_attribute: str


class FieldRules:
    """The merged rules of several files. For each key, a later entry overrides an earlier one."""

    def __init__(self, files: Sequence[RulesFile]) -> None:
        self._field_rules = [
            (parse_path_patterns(entry, "path"), _parse_field_settings(entry))
            for file in files
            for entry in file.iter_entries("field", ("path", *FieldRule._fields))
        ]
        self._record_rules = [
            RecordRule(*(parse_path_patterns(entry, key, required=False) for key in ("path", "identifier")))
            for file in files
            for entry in file.iter_entries("record", ("path", "identifier"))
        ]
        self._name_rules = [
            NameRule(parse_path_patterns(entry, "given"), parse_path_patterns(entry, "family"))
            for file in reversed(files)
            for entry in file.iter_entries("name", NameRule._fields)
        ]
        self.resolve_field = lru_cache(_FIELD_CACHE_SIZE)(self._resolve_field)

    def list_patterns(self) -> list[PathPattern]:
        groups = [paths for paths, _ in self._field_rules] + [
            g for r in (*self._record_rules, *self._name_rules) for g in r
        ]
        return [pattern for group in groups for pattern in group]

    def find_unused_patterns(self, fields: Sequence[Field]) -> list[str]:
        """Return the source text of the patterns that match none of `fields`."""
        return list(
            dict.fromkeys(
                pattern.source_text
                for pattern in self.list_patterns()
                if not any(map(pattern.matches_path, fields))
            )
        )

    def _resolve_field(self, field: Field) -> ResolvedFieldRule:
        def matches_any(patterns: PathPatterns) -> bool:
            return any(pattern.matches(field) for pattern in patterns)

        settings: dict[str, Any] = {}
        for paths, entry_settings in self._field_rules:
            if matches_any(paths):
                settings |= entry_settings
        return ResolvedFieldRule(
            FieldRule(**settings),
            any(matches_any(rule.paths) for rule in self._record_rules),
            any(matches_any(rule.identifier) for rule in self._record_rules),
            tuple(rule_index for rule_index, rule in enumerate(self._name_rules) if matches_any(rule.given)),
            tuple(rule_index for rule_index, rule in enumerate(self._name_rules) if matches_any(rule.family)),
            next((p.attribute for p in self.list_patterns() if p.attribute and p.matches_path(field)), ""),
        )


def parse_profile(profile_text: str, error_context: str) -> EntityProfile:
    """Parse a profile such as `Person+ Organization+`. `+` is one or more, `*` any number, `?` at most one."""
    constraints = []
    for term in profile_text.replace(",", " ").split():
        name, quantifier = (term[:-1], term[-1]) if term[-1] in _BOUNDS_BY_QUANTIFIER else (term, "")
        name = re.sub("isation$", "ization", name.lower())
        if name not in list(EntityType):
            raise build_unknown_name_error("entity type", name, EntityType, error_context)
        constraints.append(EntityCountConstraint(EntityType(name), *_BOUNDS_BY_QUANTIFIER[quantifier]))
    return tuple(constraints)


def _parse_field_settings(entry: RuleEntry) -> dict[str, object]:
    settings: dict[str, object] = {}
    for key in entry.keys.keys() - {"path"}:
        settings[key] = entry.get_value(key, bool) if key == "joins" else entry.get_value(key, str)
        if key in _CHOICES_BY_KEY and settings[key] not in _CHOICES_BY_KEY[key]:
            raise build_unknown_name_error(
                f"value of {key}", str(settings[key]), _CHOICES_BY_KEY[key], entry.error_context
            )
    if "profile" in settings:
        settings["profile"] = parse_profile(str(settings["profile"]), entry.error_context)
    if not re.fullmatch("[a-z]{2,3}", str(settings.get("language", "en"))):
        raise UsageError(f"{entry.error_context}: 'language' must be an ISO 639 code such as en or fr.")
    return settings
