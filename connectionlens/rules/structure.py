"""The `[[foreign_key]]`, `[[subject]]` and `[[relation]]` sections: the structure of a register or database."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import NamedTuple, Self

from connectionlens.model.entity import EntityType
from connectionlens.model.errors import UsageError, build_unknown_name_error
from connectionlens.model.relation import RelationType
from connectionlens.model.schema import KeyStatus
from connectionlens.model.subject import ValueKind
from connectionlens.model.tree import Field
from connectionlens.rules.parser import RuleEntry, RulesFile
from connectionlens.rules.path_patterns import PathPattern, PathPatterns, parse_path_patterns
from connectionlens.rules.selectors import Selectors, parse_selectors

STRUCTURE_SECTIONS = ("foreign_key", "subject", "relation")
DETAIL_KEYS = ("role", "amount", "currency", "share", "start", "end", "date")
_SCOPE_KEYS = ("source", "path", "when", "unless")
_SUBJECT_TYPES = (EntityType.PERSON, EntityType.ORGANIZATION, EntityType.LOCATION, EntityType.THING)


@dataclass(frozen=True, slots=True)
class RuleScope:
    """The nodes to which a rule applies, called its anchors."""

    #: A glob for the end of the source path. Empty for every source.
    source: str = ""
    #: The anchor fields. If empty, they are the records or list items that contain the rule's main selector.
    paths: PathPatterns = ()
    #: The anchor field of a discovered rule, as an index in one source tree.
    field_index: int | None = None
    when: Selectors = ()
    unless: Selectors = ()


@dataclass(frozen=True, slots=True, eq=False)
class SubjectRule:
    """Declares that each anchor describes one entity."""

    scope: RuleScope
    values: Mapping[ValueKind, Selectors]
    #: Selects a text that names the entity type.
    type_selectors: Selectors = ()
    #: The type if `type_selectors` gives none. None: classify the name.
    default_type: EntityType | None = None
    #: Selects a value that is equal only for records of the same entity.
    key: Selectors = ()
    #: The namespace of `key`. If empty, the key is local to its field and source.
    scheme: str = ""
    #: Selects a reference to another record of the same entity.
    same_as: Selectors = ()

    @property
    def main_selectors(self) -> Selectors:
        return *self.values.get(ValueKind.NAME, ()), *self.values.get(ValueKind.LABEL, ()), *self.same_as


class DetailSelectors(NamedTuple):
    """Selects the attributes of a relation. For each, the first selector that gives a value is used."""

    role: Selectors = ()
    amount: Selectors = ()
    currency: Selectors = ()
    share: Selectors = ()
    start: Selectors = ()
    end: Selectors = ()
    #: The date of a one-off event, which is both its start and its end.
    date: Selectors = ()

    @classmethod
    def from_entry(cls, entry: RuleEntry) -> Self:
        return cls(*(parse_selectors(entry, key) for key in DETAIL_KEYS))


@dataclass(frozen=True, slots=True, eq=False)
class RelationRule:
    """Declares that each anchor states a relation."""

    scope: RuleScope
    #: If either is empty, that party is the entity that the anchor or its nearest ancestor describes.
    subject: Selectors
    object: Selectors
    details: DetailSelectors = field(default_factory=DetailSelectors)
    #: None: use `type_selectors`, or classify the role if there are none.
    type: RelationType | None = None
    #: Selects a text that names the type. If they select nothing, the type is `other`.
    type_selectors: Selectors = ()
    #: False if the source does not say which party is the subject.
    is_directed: bool = True
    #: Selects a value that is equal only for copies of the same record.
    key: Selectors = ()
    #: Selects references to the anchor. Each record that has one gives a relation, with its own details.
    itemized_by: Selectors = ()
    #: If given, anchors of one source with an equal `key` are versions, and the one with the greatest value counts.
    version_order: Selectors = ()
    confidence: float = 1.0

    @property
    def main_selectors(self) -> Selectors:
        return self.object or self.subject


class ForeignKeyRule(NamedTuple):
    """Declares or rejects the foreign keys from `field` to `target_field`."""

    source: str
    field: Selectors
    target_source: str
    target_field: PathPatterns
    #: In a preset, the preset of the target sources, if it is another one.
    target_preset: str
    status: KeyStatus
    #: The further fields that must be equal, each with its target field.
    other_fields: tuple[tuple[PathPattern, PathPattern], ...] = ()

    def list_plain_patterns(self) -> PathPatterns:
        """Return the patterns of the target field and of both sides of `other_fields`."""
        return *self.target_field, *(pattern for pair in self.other_fields for pattern in pair)


class StructureRules(NamedTuple):
    foreign_keys: list[ForeignKeyRule]
    subjects: list[SubjectRule]
    relations: list[RelationRule]

    @classmethod
    def from_files(cls, files: Iterable[RulesFile]) -> Self:
        """Parse the structure sections of `files`. Raise `UsageError` for an invalid entry."""
        rules = cls([], [], [])
        for file in files:
            rules.foreign_keys.extend(_parse_foreign_keys(file))
            rules.subjects.extend(_parse_subjects(file))
            rules.relations.extend(_parse_relations(file))
        return rules

    def find_unused_patterns(self, fields: Sequence[Field]) -> list[str]:
        """Return the source text of the value patterns that match none of `fields`."""
        groups = [rule.field for rule in self.foreign_keys]
        groups += (
            group for rule in self.subjects for group in (*rule.values.values(), rule.key, rule.same_as)
        )
        groups += (group for rule in self.relations for group in (rule.subject, rule.object, *rule.details))
        patterns = [pattern for group in groups for selector in group for pattern in selector.paths]
        patterns += (pattern for rule in self.foreign_keys for pattern in rule.list_plain_patterns())
        return list(
            dict.fromkeys(p.source_text for p in patterns if not any(map(p.matches_value_field, fields)))
        )


def matches_source(source_glob: str, source_path: str, collection_name: str) -> bool:
    """Return True if `source_glob` is empty or matches the end of `source_path` or `source_path#collection_name`."""
    glob = source_glob.lower().removeprefix("/")
    paths = (f"/{source_path}".lower(), f"/{source_path}#{collection_name}".lower())
    return not glob or any(path.endswith(f"/{glob}") or PurePosixPath(path).match(glob) for path in paths)


def can_match_source(source_glob: str, source_path: str) -> bool:
    """Return True if `source_glob` matches the file `source_path`, or possibly one of its tables."""
    return any(
        matches_source(glob, source_path, "")
        for glob in {source_glob, source_glob.rpartition("#")[0] or source_glob}
    )


def parse_relation_type(entry: RuleEntry) -> RelationType | None:
    type_name = entry.get_value("type", str, "")
    if type_name and type_name not in list(RelationType):
        raise build_unknown_name_error("relation type", type_name, RelationType, entry.error_context)
    return RelationType(type_name) if type_name else None


def _parse_scope(entry: RuleEntry) -> RuleScope:
    return RuleScope(
        source=entry.get_value("source", str, ""),
        paths=parse_path_patterns(entry, "path", required=False),
        when=parse_selectors(entry, "when"),
        unless=parse_selectors(entry, "unless"),
    )


def _parse_foreign_keys(file: RulesFile) -> Iterator[ForeignKeyRule]:
    for entry in file.iter_entries(
        "foreign_key", (*(key for key in ForeignKeyRule._fields if key != "status"), "reject")
    ):
        other_fields = entry.keys.get("other_fields", {})
        if not isinstance(other_fields, dict) or not all(
            isinstance(path, str) for path in other_fields.values()
        ):
            raise UsageError(f"{entry.error_context}: 'other_fields' must be a table of quoted paths.")
        yield ForeignKeyRule(
            source=entry.get_value("source", str, ""),
            field=parse_selectors(entry, "field", required=True),
            target_source=entry.get_value("target_source", str, ""),
            target_field=parse_path_patterns(entry, "target_field"),
            target_preset=entry.get_value("target_preset", str, ""),
            status=KeyStatus.REJECTED if entry.get_value("reject", bool, False) else KeyStatus.DECLARED,
            other_fields=tuple(
                (PathPattern.parse(path), PathPattern.parse(target)) for path, target in other_fields.items()
            ),
        )


def _parse_subjects(file: RulesFile) -> Iterator[SubjectRule]:
    keys = (*_SCOPE_KEYS, *ValueKind, "type", "type_field", "key", "scheme", "same_as")
    for entry in file.iter_entries("subject", keys):
        type_name = entry.get_value("type", str, "")
        if type_name and type_name not in _SUBJECT_TYPES:
            raise build_unknown_name_error("entity type", type_name, _SUBJECT_TYPES, entry.error_context)
        if not entry.keys.keys() & {"name", "label", "same_as"}:
            raise UsageError(f"{entry.error_context}: one of 'name', 'label' and 'same_as' is required.")
        yield SubjectRule(
            scope=_parse_scope(entry),
            values={kind: parse_selectors(entry, kind) for kind in ValueKind if kind in entry.keys},
            type_selectors=parse_selectors(entry, "type_field"),
            default_type=EntityType(type_name) if type_name else None,
            key=parse_selectors(entry, "key"),
            scheme=entry.get_value("scheme", str, ""),
            same_as=parse_selectors(entry, "same_as"),
        )


def _parse_relations(file: RulesFile) -> Iterator[RelationRule]:
    keys = (
        *_SCOPE_KEYS,
        *DETAIL_KEYS,
        "subject",
        "object",
        "type",
        "type_field",
        "key",
        "itemized_by",
        "version_order",
        "confidence",
    )
    for entry in file.iter_entries("relation", keys):
        if not 0 < (confidence := entry.get_value("confidence", float, 1.0)) <= 1:
            raise UsageError(
                f"{entry.error_context}: 'confidence' must be above 0 and at most 1; got {confidence}."
            )
        yield RelationRule(
            confidence=confidence,
            scope=_parse_scope(entry),
            subject=parse_selectors(entry, "subject"),
            object=parse_selectors(entry, "object", required="subject" not in entry.keys),
            details=DetailSelectors.from_entry(entry),
            type=parse_relation_type(entry),
            key=parse_selectors(entry, "key"),
            itemized_by=parse_selectors(entry, "itemized_by"),
            type_selectors=parse_selectors(entry, "type_field"),
            version_order=parse_selectors(entry, "version_order"),
        )
