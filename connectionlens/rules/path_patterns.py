"""Glob patterns that select fields by path."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

from connectionlens.model.tree import Field
from connectionlens.rules.parser import RuleEntry
from connectionlens.text.normalization import tokenize

_CONDITION_PATTERN = re.compile(r"""(.+?)\[@([^\]=]+?) *= *(['"]?)(.*)\3 *\]\s*""")
_RELATIVE_PREFIX = "./"
_ARRAY_ITEM_STEP = "/*"


@dataclass(frozen=True, slots=True)
class PathPattern:
    """A case-insensitive path suffix: `Author/LastName`. `*` matches within a step, `**` across steps.

    A single step also matches a field name that differs in accents or separators, so `date_naissance`
    matches `dateNaissance`. `ArticleId[@IdType=doi]` matches only the elements with that attribute value.
    In a selector, `./id` matches only directly below the anchor of the rule.
    """

    source_text: str
    attribute: str
    value: str
    _path_regex: re.Pattern[str]
    _normalized_name: str
    _relative_regex: re.Pattern[str]
    #: The last step in lower case, or empty if it has a wildcard. Testing it first avoids most regex matches.
    _last_step: str = ""

    @classmethod
    def parse(cls, source_text: str) -> Self:
        condition_match = _CONDITION_PATTERN.fullmatch(source_text)
        path, attribute, value = condition_match.group(1, 2, 4) if condition_match else (source_text, "", "")
        path = path.removeprefix(_RELATIVE_PREFIX)
        body = re.sub(r"\*\*+|\*|[^*]+", lambda part: _translate_glob(part[0]), path.strip())
        prefix = "" if path.startswith("/") else "(?:.*/)?"
        name = "" if "/" in path or "*" in path else _normalize_field_name(path)
        last_step = path.strip().rpartition("/")[2].lower()
        path_regex, relative_regex = (re.compile(regex, re.I | re.S) for regex in (prefix + body, body))
        return cls(
            source_text,
            attribute,
            value.lower(),
            path_regex,
            name,
            relative_regex,
            "" if "*" in last_step or not last_step.isascii() else last_step,
        )

    @classmethod
    def from_path(cls, path: str) -> Self:
        """Return the pattern that matches exactly the field path `path`."""
        regex = re.compile(re.escape(path))
        return cls(regex.pattern, "", "", regex, "", regex)

    @property
    def is_relative(self) -> bool:
        return self.source_text.startswith(_RELATIVE_PREFIX)

    def matches_path(self, field: Field) -> bool:
        """Return True if the path of `field` matches, ignoring the attribute condition."""
        return bool(
            self._path_regex.fullmatch(field.path)
        ) or "" != self._normalized_name == _normalize_field_name(field.name)

    def matches(self, field: Field) -> bool:
        return self.matches_path(field) and (
            not self.attribute
            or field.detail == format_qualifier(self.attribute, self.value)
            or (self.attribute, self.value) == ("kind", field.kind)
        )

    def matches_value_field(self, field: Field) -> bool:
        """Return True if `field` matches, or holds the items of a JSON array that matches."""
        if self._last_step not in field.path.lower():
            return "" != self._normalized_name == _normalize_field_name(field.name) and self.matches(field)
        return self.matches(field) or (
            field.path.endswith(_ARRAY_ITEM_STEP)
            and bool(self._path_regex.fullmatch(field.path.removesuffix(_ARRAY_ITEM_STEP)))
        )

    def matches_descendant(self, anchor: Field, field: Field) -> bool:
        """Return True if the pattern matches the whole path from `anchor` down to `field`."""
        path = field.path.removeprefix(f"{anchor.path}/")
        return any(map(self._relative_regex.fullmatch, (path, path.removesuffix(_ARRAY_ITEM_STEP))))


PathPatterns = tuple[PathPattern, ...]


def parse_path_patterns(entry: RuleEntry, key: str, required: bool = True) -> PathPatterns:
    return tuple(map(PathPattern.parse, entry.get_strings(key, required)))


def format_qualifier(attribute: str, value: str) -> str:
    """Return the `Field.detail` of the elements whose `attribute` equals `value`."""
    return f"{attribute}={value}".lower()


def _translate_glob(part: str) -> str:
    return "[^/]*" if part == "*" else ".*" if part[0] == "*" else re.escape(part)


@lru_cache(maxsize=1 << 14)
def _normalize_field_name(name: str) -> str:
    return "".join(tokenize(name))
