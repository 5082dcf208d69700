"""The subject stage: builds the entities and typed relations that structured records state."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import TypeVar

from connectionlens.model.relation import RecordRelation
from connectionlens.model.schema import KeyStatus, StoredKey
from connectionlens.model.source_nodes import SourceInfo
from connectionlens.model.subject import RecordSubject
from connectionlens.model.tree import Field
from connectionlens.pipeline.context import StageContext
from connectionlens.pipeline.settings import LoadSettings
from connectionlens.pipeline.structure_rules import get_preset_rules, load_user_rules
from connectionlens.relations.linked_sources import SourceRules, build_subjects_and_relations
from connectionlens.rules.fields import FieldRules
from connectionlens.rules.relations import parse_tie_rules
from connectionlens.rules.structure import StructureRules, can_match_source
from connectionlens.schema.field_roles import skips_extraction
from connectionlens.schema.nested_keys import qualify_nested_keys
from connectionlens.schema.source_tree import SourceTree
from connectionlens.schema.subjects import LinkedSource
from connectionlens.storage import foreign_keys, relation_input, subjects
from connectionlens.storage.database import Database
from connectionlens.storage.source_nodes import iter_source_nodes, list_source_infos
from connectionlens.storage.subjects import FieldRoleRow

T = TypeVar("T")

_MAX_TEXT_LENGTH = 10_000
#: The number of subjects and relations that are written or compared at a time.
_BATCH_SIZE = 5_000


def run_subject_stage(context: StageContext) -> None:
    """Rebuild the subjects and relations of every source that foreign keys connect to a pending one."""
    db, infos, user_rules = context.db, list_source_infos(context.db), load_user_rules(context.db)
    keys_by_source: defaultdict[int, list[StoredKey]] = defaultdict(list)
    for key in foreign_keys.list_stored_keys(db):
        if key.status is not KeyStatus.REJECTED:
            for source_id in {key.reference.source_id, key.target.source_id}:
                keys_by_source[source_id].append(key)
    writer = _ResultWriter(context)
    groups = []
    for source_ids in _iter_connected_sources(context.source_ids, keys_by_source):
        group = sorted(
            (infos[source_id] for source_id in source_ids), key=lambda info: (info.path, info.checksum)
        )
        if len(group) > 1 or _can_have_subjects(group[0], user_rules):
            groups.append(group)
    trees = map(
        SourceTree, iter_source_nodes(db, (info for group in groups for info in group), _MAX_TEXT_LENGTH)
    )
    for group in groups:
        sources = [_link_source(db, next(trees), keys_by_source[info.id]) for info in group]
        rules = [_collect_rules(info, user_rules) for info in group]
        for source, relations in build_subjects_and_relations(sources, rules):
            writer.add_source(source, relations)
    writer.flush()


def _iter_connected_sources(
    source_ids: Sequence[int], keys_by_source: defaultdict[int, list[StoredKey]]
) -> Iterator[list[int]]:
    visited: set[int] = set()
    for source_id in source_ids:
        if source_id not in visited:
            visited.add(source_id)
            component = [source_id]
            for member in component:
                neighbors = {
                    field.source_id for key in keys_by_source[member] for field in (key.reference, key.target)
                }
                component += neighbors - visited
                visited |= neighbors
            yield component


def _can_have_subjects(info: SourceInfo, user_rules: StructureRules) -> bool:
    preset_rules = get_preset_rules(info)
    scopes = [rule.scope for rule in user_rules.subjects] + [rule.scope for rule in user_rules.relations]
    return (
        info.needs_discovery
        or any(preset_rules or ())
        or any(can_match_source(scope.source, info.path) for scope in scopes)
    )


def _link_source(db: Database, tree: SourceTree, keys: list[StoredKey]) -> LinkedSource:
    qualify_nested_keys(tree)
    has_references = any(key.reference.source_id == tree.info.id for key in keys)
    return LinkedSource(tree, foreign_keys.get_key_links(db, tree.info.id) if has_references else None, keys)


def _collect_rules(info: SourceInfo, user_rules: StructureRules) -> SourceRules:
    settings = LoadSettings.from_stored(info.settings)
    tie_patterns = tuple(
        pattern for rule in parse_tie_rules([settings.rules]) for pattern in rule.organization
    )
    get_holds = partial(_get_holds, settings.get_field_rules(info.preset))
    return SourceRules(user_rules, get_preset_rules(info), get_holds, tie_patterns)


def _get_holds(field_rules: FieldRules, field: Field) -> str:
    return field_rules.resolve_field(field).rule.holds


class _ResultWriter:
    """Stores the results of sources, and reports those whose subjects changed."""

    def __init__(self, context: StageContext) -> None:
        self._db, self._pending_ids = context.db, set(context.source_ids)
        self._mark_changed = context.mark_changed
        self._source_ids: list[int] = []
        self._changed_ids: list[int] = []
        self._subjects: list[RecordSubject] = []
        self._roles: list[FieldRoleRow] = []
        self._relations: list[RecordRelation] = []

    def add_source(self, source: LinkedSource, relations: Iterable[RecordRelation]) -> None:
        info, subject_ids = source.tree.info, source.list_subject_ids()
        roles = {
            FieldRoleRow(info.id, field_id, role, skips_extraction(role, field.field.name))
            for field, role in source.roles.items()
            for field_id in field.field_ids
        }
        if (
            info.id in self._pending_ids
            or roles != subjects.read_field_roles(self._db, info.id)
            or not self._are_subjects_stored(source, subject_ids)
        ):
            self._changed_ids.append(info.id)
            self._roles += roles
            self._append_rows(self._subjects, map(source.export_subject, subject_ids))
        self._source_ids.append(info.id)
        self._append_rows(self._relations, relations)

    def _are_subjects_stored(self, source: LinkedSource, subject_ids: list[int]) -> bool:
        batches = (
            subject_ids[start : start + _BATCH_SIZE] for start in range(0, len(subject_ids), _BATCH_SIZE)
        )
        return subject_ids == subjects.list_subject_ids(self._db, source.tree.info.id) and all(
            subjects.read_subjects_by_id(self._db, ids) == list(map(source.export_subject, ids))
            for ids in batches
        )

    def _append_rows(self, buffer: list[T], rows: Iterable[T]) -> None:
        for row in rows:
            buffer.append(row)
            if len(buffer) >= _BATCH_SIZE:
                self.flush()

    def flush(self) -> None:
        """Delete the stored rows of the sources that were added since the last call, and write the buffers."""
        db = self._db
        subjects.replace_subjects(db, self._changed_ids, self._subjects)
        subjects.replace_field_roles(db, self._changed_ids, self._roles)
        relation_input.replace_record_relations(db, self._source_ids, self._relations)
        self._mark_changed(self._changed_ids)
        for buffer in self._source_ids, self._changed_ids, self._subjects, self._roles, self._relations:
            buffer.clear()
