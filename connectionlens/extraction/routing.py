"""Assigns each value its extraction mode, without running a model."""

import re
from collections import Counter
from collections.abc import Sequence

from connectionlens.extraction.backends import COMPACT_MODEL, ENSEMBLE_MODEL
from connectionlens.extraction.patterns import may_match_pattern
from connectionlens.model.column import Column, FieldContent
from connectionlens.model.entity import PATTERNS_MODE, EntityType
from connectionlens.model.tree import Kind
from connectionlens.text.language_detection import (
    DEFAULT_LANGUAGE,
    detect_language,
    detect_value_language,
    select_prose,
)

#: The languages in which the default model has been measured.
DEFAULT_MODELS = dict.fromkeys(
    ("ar", "da", "de", "es", "fr", "hr", "it", "nl", "pl", "pt", "ru", "sk", "sv", "tr", "zh"),
    COMPACT_MODEL,
) | {"en": ENSEMBLE_MODEL}
#: The modes of values that are one name each.
WHOLE_VALUE_MODES = frozenset(
    {EntityType.PERSON.value, EntityType.ORGANIZATION.value, EntityType.LOCATION.value}
)

_LETTER = re.compile(r"[^\W\d_]")
_WITHOUT_NAME = re.compile(
    r"""\s*+(?:
        (?!\d[A-Z]|[A-Z]\d)[\W\d_]*+(?:[^\W\d_][\W\d_]*+)?  # at most one letter
      | (?:[!-/:-~]*+\d){3}[!-~]*+  # a code; `3M` and `23andMe` are not
      | (?i:true|false|yes|no|oui|non)
      | (?:https?://|www\.|[!-?A-~]++@)[!-~]++
    )\s*+""",
    re.VERBOSE,
)
_SAMPLE_SIZE = 100
#: A language with at most this share of a source's characters is treated as the source's language.
_MAX_MINOR_LANGUAGE_SHARE = 0.01
#: A field needs this much running text to differ from the language of its source.
_MIN_PROSE_SAMPLE_LENGTH = 200


def needs_model(mode: str | None) -> bool:
    """Whether `mode` is a language code."""
    return mode is not None and mode != PATTERNS_MODE and mode not in WHOLE_VALUE_MODES


def assign_modes(columns: Sequence[Column]) -> list[list[str | None]]:
    """Return the extraction mode of each value of one source's `columns`; None if it has no entity."""
    samples = list(map(_sample_prose, columns))
    source_language = detect_language(" ".join(samples), DEFAULT_LANGUAGE)
    if source_language not in DEFAULT_MODELS and sum(map(len, samples)) < _MIN_PROSE_SAMPLE_LENGTH:
        # One misdetected value must not leave a whole register pending.
        source_language = DEFAULT_LANGUAGE
    modes = [
        _assign_column_modes(
            column,
            detect_language(sample, source_language)
            if len(sample) >= _MIN_PROSE_SAMPLE_LENGTH
            else source_language,
        )
        for column, sample in zip(columns, samples, strict=True)
    ]
    if minor_languages := _find_minor_languages(columns, modes) - {source_language}:
        return [[source_language if mode in minor_languages else mode for mode in row] for row in modes]
    return modes


def _find_minor_languages(columns: Sequence[Column], modes: list[list[str | None]]) -> set[str | None]:
    """Return the rare languages that have no default model: detection errors, or a menu of translations."""
    candidates = {mode for row in modes for mode in set(row) if needs_model(mode)} - DEFAULT_MODELS.keys()
    candidates -= {column.rule.language for column in columns}
    if not candidates:
        return set()
    lengths: Counter[str | None] = Counter()
    for column, row in zip(columns, modes, strict=True):
        for value, mode in zip(column.values, row, strict=True):
            lengths[mode] += len(value)
    return {mode for mode in candidates if lengths[mode] <= lengths.total() * _MAX_MINOR_LANGUAGE_SHARE}


def _holds_iris(column: Column) -> bool:
    return column.field.kind in (Kind.RESOURCE, Kind.REFERENCE)


def _sample_prose(column: Column) -> str:
    if _holds_iris(column) or column.rule.holds in WHOLE_VALUE_MODES or _get_declared_language(column):
        return ""
    return select_prose(column.values[:: len(column.values) // _SAMPLE_SIZE + 1])


def _get_declared_language(column: Column) -> str:
    detail = column.field.detail
    return column.rule.language or (detail[1:].partition("-")[0].lower() if detail.startswith("@") else "")


def _assign_column_modes(column: Column, field_language: str) -> list[str | None]:
    values, holds = column.values, column.rule.holds
    if _holds_iris(column):
        return [None] * len(values)
    if column.field.kind is Kind.NAME:
        holds = holds or EntityType.PERSON.value
    if holds in WHOLE_VALUE_MODES:
        return [holds if _LETTER.search(value) else None for value in values]
    if holds == FieldContent.SKIP or column.rule.identifier:
        return list(map(get_mode_without_model, values))
    declared_language = _get_declared_language(column)
    return [
        get_mode_without_model(value)
        if _WITHOUT_NAME.fullmatch(value)
        else declared_language or detect_value_language(value, field_language)
        for value in values
    ]


def get_mode_without_model(value: str) -> str | None:
    """Return the mode of a value that no model reads."""
    return PATTERNS_MODE if may_match_pattern(value) else None
