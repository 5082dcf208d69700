"""The options that determine which graph a file produces."""

import codecs
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

from connectionlens.model.column import NullFilterMode
from connectionlens.model.errors import UsageError, validate_choice
from connectionlens.rules.fields import FieldRules
from connectionlens.rules.parser import RulesFile
from connectionlens.rules.preset_detection import load_preset
from connectionlens.rules.relations import TieRule, parse_tie_rules
from connectionlens.rules.structure import StructureRules
from connectionlens.rules.versions import parse_version_rules

_LOAD_SECTIONS = ("field", "record", "name", "version", "tie")


class ModelOptions(NamedTuple):
    """The NER models and backend to extract with."""

    by_language: tuple[tuple[str, str], ...] = ()
    engine: Literal["compiled", "flair"] = "compiled"
    threads: int = 1
    #: Whether to repeat the extractions that a model has already done.
    again: bool = False

    @classmethod
    def from_arguments(cls, models: Mapping[str, str] | None, engine: str) -> Self:
        for language, name in (models or {}).items():
            if not (re.fullmatch("[a-z]{2,3}", language) and name):
                raise UsageError(
                    f"Expected a language code and a model, as in fr=spacy:fr_core_news_md; got {language}={name}."
                )
        is_flair = validate_choice("engine", engine, ("compiled", "flair")) == "flair"
        return cls(tuple(sorted((models or {}).items())), "flair" if is_flair else "compiled")


@dataclass(frozen=True)
class LoadSettings:
    """How a file is parsed and its nulls are detected."""

    filter: NullFilterMode = NullFilterMode.AUTO
    sample_size: int | None = None
    encoding: str | None = None
    presets: bool = True
    rules: RulesFile = RulesFile()  # noqa: RUF009 (it is frozen)

    def __hash__(self) -> int:
        return hash((self.filter, self.presets, len(self.rules.sections)))

    def to_stored(self) -> dict[str, Any]:
        """Return the value of `source.settings`. A file is parsed again when it changes."""
        return {
            "filter": self.filter,
            "sample_size": self.sample_size,
            "encoding": self.encoding,
            "presets": self.presets,
            "rules": {name: entries for name, entries in self.rules.sections if name in _LOAD_SECTIONS},
        }

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> Self:
        """Invert `to_stored`. A missing key takes its default."""
        rules = RulesFile("the stored rules", tuple(stored.get("rules", {}).items()))
        return cls(**{**stored, "filter": NullFilterMode(stored.get("filter", cls.filter)), "rules": rules})

    def get_rules_files(self, preset: str) -> list[RulesFile]:
        """Return a source's rules in increasing precedence: the common preset, `preset`, the user's rules."""
        return [*map(load_preset, filter(None, ("common", preset)) if self.presets else ()), self.rules]

    def get_relation_rules(self, preset: str) -> list[TieRule]:
        return parse_tie_rules(self.get_rules_files(preset))

    def get_field_rules(self, preset: str) -> FieldRules:
        return _build_field_rules(self, preset)


@lru_cache(maxsize=32)
def _build_field_rules(settings: LoadSettings, preset: str) -> FieldRules:
    return FieldRules(settings.get_rules_files(preset))


def validate_options(
    filter: str | None,
    sample_size: int | None,
    encoding: str | None,
    presets: bool | None,
    rules: str | Path | None,
) -> dict[str, object]:
    """Return the given options in stored form. Raise `UsageError` for an option that would fail every file."""
    filter_mode = NullFilterMode(validate_choice("filter", filter or NullFilterMode.AUTO, NullFilterMode))
    settings = LoadSettings(filter_mode, rules=RulesFile.read(rules))
    FieldRules([settings.rules])
    parse_tie_rules([settings.rules])
    parse_version_rules([settings.rules])

    StructureRules.from_files([settings.rules])
    try:
        codecs.lookup(encoding or "utf-8")
    except LookupError:
        raise UsageError(f"Unknown encoding {encoding!r}. Try a name such as cp1251 or shift_jis.") from None
    options = {"filter": filter, "sample_size": sample_size, "encoding": encoding, "presets": presets}
    options["rules"] = settings.to_stored()["rules"] if rules else None
    return {name: value for name, value in options.items() if value is not None}
