"""Stores and collects the structure rules that apply to a graph."""

from functools import cache
from pathlib import Path

from connectionlens.model.schema import KeyStatus
from connectionlens.model.source_nodes import SourceInfo
from connectionlens.rules.parser import RulesFile
from connectionlens.rules.path_patterns import PathPattern
from connectionlens.rules.preset_detection import load_preset
from connectionlens.rules.selectors import Selector
from connectionlens.rules.structure import STRUCTURE_SECTIONS, ForeignKeyRule, StructureRules
from connectionlens.storage import foreign_keys
from connectionlens.storage.database import Database


def store_structure_rules(db: Database, path: str | Path) -> bool:
    """Replace the structure rules that came from the rules file `path` with its current ones.

    Return whether they differ.
    """
    rules_file, stored_path = RulesFile.read(path), str(Path(path).resolve())
    StructureRules.from_files([rules_file])
    sections = {name: entries for name, entries in rules_file.sections if name in STRUCTURE_SECTIONS}
    if is_changed := sections != foreign_keys.get_structure_rules(db).get(stored_path, {}):
        foreign_keys.replace_structure_rules(db, stored_path, sections)
    return is_changed


def load_user_rules(db: Database) -> StructureRules:
    """Return the rules of the user's files, followed by a foreign key rule for each decision on a key."""
    stored_rules = foreign_keys.get_structure_rules(db)
    rules = StructureRules.from_files(
        RulesFile(path, tuple(sections.items())) for path, sections in stored_rules.items()
    )
    rules.foreign_keys.extend(
        ForeignKeyRule(
            source=payload["source"],
            field=(Selector((PathPattern.from_path(payload["field"]),)),),
            target_source=payload["target_source"],
            target_field=(PathPattern.from_path(payload["target_field"]),),
            target_preset="",
            status=KeyStatus(payload["status"]),
        )
        for payload in foreign_keys.list_key_decisions(db)
    )
    return rules


def get_preset_rules(info: SourceInfo) -> StructureRules | None:
    """Return the rules of the preset of a source, or None if it has none and its structure is to be discovered."""
    return _parse_preset_rules(info.preset) if info.preset else None


@cache
def _parse_preset_rules(preset: str) -> StructureRules:
    return StructureRules.from_files([load_preset(preset)])
