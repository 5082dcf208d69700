"""The schema stage: profiles new sources, recomputes the foreign keys of the graph, and links their records."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from connectionlens.model.schema import KeyStatus, StoredKey
from connectionlens.model.source_nodes import SourceInfo
from connectionlens.model.tree import Field
from connectionlens.pipeline.context import StageContext
from connectionlens.pipeline.structure_rules import get_preset_rules, load_user_rules
from connectionlens.rules.path_patterns import PathPattern
from connectionlens.rules.selectors import Selectors
from connectionlens.rules.structure import ForeignKeyRule, can_match_source
from connectionlens.schema.foreign_keys import resolve_foreign_keys
from connectionlens.schema.key_links import (
    KeyColumn,
    list_declared_patterns,
    resolve_links,
    select_declared_fields,
)
from connectionlens.schema.nested_keys import qualify_nested_keys
from connectionlens.schema.profile import MAX_KEY_LENGTH, SourceProfile, can_hold_keys, profile_source
from connectionlens.schema.source_tree import SourceTree, TreeField
from connectionlens.storage import foreign_keys
from connectionlens.storage.database import Database
from connectionlens.storage.foreign_keys import ProfileRow, ResolvedKey
from connectionlens.storage.source_nodes import iter_source_nodes, list_source_infos

#: The trees of profiled sources stay in memory for linking, up to this many nodes.
_MAX_CACHED_NODE_COUNT = 3_000_000
#: Profiles show only that each part of a composite key is included, and not that their combinations are.
_MIN_COMPOSITE_COVERAGE = 0.5


def run_schema_stage(context: StageContext) -> None:
    db, changed_ids = context.db, set(context.source_ids)
    infos, user_rules = list_source_infos(db), load_user_rules(db).foreign_keys
    reader = _TreeReader(db, user_rules)
    new_profiles = list(reader.iter_profiles([infos[source_id] for source_id in context.source_ids]))
    foreign_keys.replace_profiles(
        db, context.source_ids, (ProfileRow(p.info.id, *p.serialize()) for p in new_profiles)
    )
    profiles = new_profiles + [
        SourceProfile.deserialize(infos[source_id], statistics, encoded_values)
        for source_id, statistics, encoded_values in foreign_keys.list_profiles(db, changed_ids)
    ]
    keys, dangling_references = resolve_foreign_keys(profiles, _get_preset_key_rules, user_rules)

    stored_keys = foreign_keys.list_stored_keys(db)
    current_keys = {
        key for key in set(stored_keys).intersection(keys) if changed_ids.isdisjoint(_list_source_ids(key))
    }
    stale_keys, new_keys = (
        [key for key in group if key not in current_keys] for group in (stored_keys, keys)
    )
    foreign_keys.delete_keys(db, stale_keys)
    foreign_keys.add_keys(db, resolved_keys := reader.resolve_keys(new_keys, infos))
    # A key that resolves to no link is not stored, so it is among `new_keys` in every run.
    changed_keys = stale_keys + [resolved.key for resolved in resolved_keys]
    affected_ids = {source_id for key in changed_keys for source_id in _list_source_ids(key)}
    context.mark_changed(affected_ids & infos.keys())
    foreign_keys.replace_dangling_references(db, dangling_references)
    context.report.unlinked = foreign_keys.list_unlinked_references(db, changed_ids)


def _list_source_ids(key: StoredKey) -> tuple[int, int]:
    return key.reference.source_id, key.target.source_id


def _get_preset_key_rules(info: SourceInfo) -> list[ForeignKeyRule] | None:
    return rules.foreign_keys if (rules := get_preset_rules(info)) else None


def _list_subject_keys(info: SourceInfo) -> Selectors:
    """Return the selectors of the keys that the preset of a source gives its subjects, which others may reference."""
    subject_rules = rules.subjects if (rules := get_preset_rules(info)) else []
    return tuple(key for rule in subject_rules for key in rule.key if key.join is None)


class _TreeReader:
    def __init__(self, db: Database, user_rules: Sequence[ForeignKeyRule]) -> None:
        self._db, self._user_rules = db, user_rules
        self._cached_trees: dict[int, SourceTree] = {}
        self._cached_node_count = 0
        self._declared_patterns: dict[int, set[PathPattern]] = {}

    def iter_profiles(self, infos: Sequence[SourceInfo]) -> Iterator[SourceProfile]:
        """Profile those of `infos` that can have foreign keys."""
        candidates = [
            info
            for info in infos
            if info.needs_discovery or self._list_rules(info) or _list_subject_keys(info)
        ]
        for tree, declared_fields in self._iter_trees(candidates):
            if (profile := profile_source(tree, declared_fields, discover=tree.info.needs_discovery)).fields:
                yield profile
                if self._cached_node_count + tree.info.node_count <= _MAX_CACHED_NODE_COUNT:
                    self._cached_trees[tree.info.id] = tree
                    self._cached_node_count += tree.info.node_count

    def resolve_keys(self, keys: Sequence[StoredKey], infos: Mapping[int, SourceInfo]) -> list[ResolvedKey]:
        groups_by_source: defaultdict[int, set[tuple[int, ...]]] = defaultdict(set)
        for key in keys:
            groups_by_source[key.reference.source_id].add(key.reference_columns)
            groups_by_source[key.target.source_id].add(key.target_columns)
        columns = {
            (tree.info.id, indices): KeyColumn.from_fields(tree, indices)
            for tree in self._iter_cached_trees([infos[source_id] for source_id in groups_by_source])
            for indices in groups_by_source[tree.info.id]
        }
        resolved_keys = []
        for key in keys:
            references = columns[key.reference.source_id, key.reference_columns]
            targets = columns[key.target.source_id, key.target_columns]
            origin_ids, target_ids, coverage = resolve_links(references, targets)
            link_count = 0 if key.status is KeyStatus.REJECTED else len(origin_ids)
            # A column that repeats the key of its own row references nothing.
            is_supported = len(origin_ids) and (not key.other_parts or coverage >= _MIN_COMPOSITE_COVERAGE)
            if is_supported or key.status is not KeyStatus.DISCOVERED:
                resolved_keys.append(
                    ResolvedKey(
                        key, references.label, coverage, origin_ids[:link_count], target_ids[:link_count]
                    )
                )
        return resolved_keys

    def _iter_cached_trees(self, infos: Sequence[SourceInfo]) -> Iterator[SourceTree]:
        yield from (self._cached_trees[info.id] for info in infos if info.id in self._cached_trees)
        yield from (
            tree
            for tree, _ in self._iter_trees([info for info in infos if info.id not in self._cached_trees])
        )

    def _iter_trees(self, infos: Sequence[SourceInfo]) -> Iterator[tuple[SourceTree, set[TreeField]]]:
        for source in iter_source_nodes(self._db, infos, MAX_KEY_LENGTH, self._needs_values):
            qualify_nested_keys(tree := SourceTree(source))
            yield (
                tree,
                select_declared_fields(tree, self._list_rules(source.info), _list_subject_keys(source.info)),
            )

    def _needs_values(self, info: SourceInfo, field: Field) -> bool:
        if info.needs_discovery and can_hold_keys(field.name):
            return True
        if info.id not in self._declared_patterns:
            self._declared_patterns[info.id] = list_declared_patterns(
                self._list_rules(info), _list_subject_keys(info)
            )
        return any(pattern.matches_value_field(field) for pattern in self._declared_patterns[info.id])

    def _list_rules(self, info: SourceInfo) -> list[ForeignKeyRule]:
        return (_get_preset_key_rules(info) or []) + [
            rule
            for rule in self._user_rules
            if can_match_source(rule.source, info.path) or can_match_source(rule.target_source, info.path)
        ]
