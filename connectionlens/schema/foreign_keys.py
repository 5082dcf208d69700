"""Combines discovered foreign keys with those that files, presets, rules and review decisions declare."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from connectionlens.model.schema import DanglingReference, FieldAddress, KeyPart, KeyStatus, StoredKey
from connectionlens.model.source_nodes import SourceInfo
from connectionlens.rules.path_patterns import PathPattern, PathPatterns
from connectionlens.rules.structure import ForeignKeyRule, matches_source
from connectionlens.schema.composite_keys import CompositeKeyIndex
from connectionlens.schema.field_roles import split_words
from connectionlens.schema.key_discovery import Inclusion, KeyDiscovery, compute_coverage
from connectionlens.schema.key_evidence import TABLE_NAME_SUFFIX, KeyField, score_names
from connectionlens.schema.key_index import MAX_POSTINGS, list_key_fields
from connectionlens.schema.profile import FieldProfile, SourceProfile, ValueShape

#: Returns the foreign key rules of the preset of a source, or None if its keys are to be discovered.
PresetRuleLookup = Callable[[SourceInfo], Sequence[ForeignKeyRule] | None]


def resolve_foreign_keys(
    profiles: Sequence[SourceProfile],
    get_preset_rules: PresetRuleLookup,
    user_rules: Sequence[ForeignKeyRule],
) -> tuple[list[StoredKey], list[DanglingReference]]:
    """Return the foreign keys among `profiles`, and the references that have values with no record.

    A later item of `user_rules` overrides an earlier one, and each overrides presets and discovery.
    """
    fields = list_key_fields(profiles)
    fields_by_collection: _FieldsByCollection = defaultdict(list)
    for field in fields:
        fields_by_collection[field.source.info.id, field.profile.collection_index].append(field)
    keys_by_reference = _find_default_keys(fields, fields_by_collection, get_preset_rules)
    composite_keys = CompositeKeyIndex(list(fields_by_collection.values()), keys_by_reference)
    for field in fields:
        is_open = field not in keys_by_reference and get_preset_rules(field.source.info) is None
        if is_open and (main := composite_keys.discover_key(field)):
            keys_by_reference[field][main] = KeyStatus.DISCOVERED
    for rule in user_rules:
        _apply_user_rule(rule, fields, keys_by_reference)
    keys, dangling_references = [], []
    for reference in fields:
        statuses = keys_by_reference.get(reference, {})
        rules = [*(get_preset_rules(reference.source.info) or ()), *user_rules] if statuses else []
        keys += [
            StoredKey(
                _get_address(reference),
                _get_address(key),
                status,
                _find_declared_parts(rules, reference, key)
                or composite_keys.find_other_parts(reference, key),
            )
            for key, status in statuses.items()
        ]
        inclusions = [
            Inclusion.compute(reference, key)
            for key, status in statuses.items()
            if status is not KeyStatus.REJECTED
        ]
        is_reference = inclusions or (not statuses and _is_reference_like(reference, get_preset_rules))
        if is_reference and (coverage := compute_coverage(inclusions)) < 1:
            value_count = len(reference.profile.values)
            unmatched_count = round(value_count * (1 - coverage))
            dangling_references.append(
                DanglingReference(
                    _get_address(reference), value_count, unmatched_count, reference.profile.example
                )
            )
    return keys, dangling_references


_KeysByReference = defaultdict[KeyField, dict[KeyField, KeyStatus]]
_FieldsByCollection = defaultdict[tuple[int, int], list[KeyField]]


def _find_default_keys(
    fields: list[KeyField], fields_by_collection: _FieldsByCollection, get_preset_rules: PresetRuleLookup
) -> _KeysByReference:
    """Return the keys that database files and presets declare, and discover those of the other fields."""
    keys_by_reference: _KeysByReference = defaultdict(dict)
    discovery = KeyDiscovery(
        fields, (f for f in fields if f.can_be_key or get_preset_rules(f.source.info) is not None)
    )
    for reference in fields:
        info, status = reference.source.info, KeyStatus.DECLARED
        target_collection = dict(reference.source.declared_keys).get(reference.profile.field_index)
        if target_collection is not None:
            inclusions = _find_best_key(reference, fields_by_collection.get((info.id, target_collection), []))
        elif (preset_rules := get_preset_rules(info)) is None:
            inclusions, status = discovery.discover_keys(reference), KeyStatus.DISCOVERED
        else:
            rules = [rule for rule in preset_rules if _is_rule_reference(rule, reference)]
            inclusions = (
                discovery.find_declared_keys(reference, partial(_is_preset_target, rules, info))
                if rules
                else []
            )
            if rules and not inclusions:
                inclusions, status = discovery.discover_keys(reference), KeyStatus.DISCOVERED
        if inclusions:
            keys_by_reference[reference] = {inclusion.key: status for inclusion in inclusions}
    _redirect_to_root_keys(keys_by_reference)
    _redirect_to_subtypes(keys_by_reference)
    for siblings in fields_by_collection.values():
        _share_endpoint_keys([field for field in siblings if field.is_endpoint], keys_by_reference)
    return keys_by_reference


def _find_best_key(reference: KeyField, candidates: list[KeyField]) -> list[Inclusion]:
    inclusions = [
        Inclusion.compute(reference, key) for key in candidates if key.is_unique and key is not reference
    ]
    return sorted(inclusions, key=lambda item: (item.match_count, item.key.is_primary), reverse=True)[:1]


def _redirect_to_root_keys(keys_by_reference: _KeysByReference) -> None:
    """Replace a discovered target that only extends another table, row by row, with the key of that table."""
    for reference, statuses in keys_by_reference.items():
        for key, status in list(statuses.items()):
            root_keys = list(keys_by_reference.get(key, ()))
            is_extension = len(root_keys) == 1 and root_keys[0] is not reference and not key.has_named_records
            if (
                status is KeyStatus.DISCOVERED
                and is_extension
                and score_names(reference, key) < TABLE_NAME_SUFFIX
            ):
                statuses[root_keys[0]] = statuses.pop(key)


def _redirect_to_subtypes(keys_by_reference: _KeysByReference) -> None:
    """Replace a nameless target with the smallest table that extends it and has all the values.

    That table must have names, as `Person` has below `BusinessEntity`, or be in the name of the referencing table.
    """
    subtypes: defaultdict[KeyField, list[KeyField]] = defaultdict(list)
    for reference, statuses in keys_by_reference.items():
        for key in statuses if reference.is_primary else ():
            subtypes[key].append(reference)
    for reference, statuses in keys_by_reference.items():
        for key, status in list(statuses.items()):
            candidates = [
                subtype
                for subtype in subtypes.get(key, [])[:MAX_POSTINGS]
                if subtype is not reference
                and subtype.stem == reference.stem
                and (subtype.has_party_records or set(subtype.table_words) < set(reference.table_words))
                and len(reference.profile.values) < len(subtype.profile.values) + (not reference.is_unique)
                and len(subtype.profile.values) < len(key.profile.values)
                and Inclusion.compute(reference, subtype).coverage == 1
            ]
            if candidates and status is KeyStatus.DISCOVERED and not key.has_named_records:
                statuses[min(candidates, key=lambda subtype: len(subtype.profile.values))] = statuses.pop(key)


def _share_endpoint_keys(endpoints: list[KeyField], keys_by_reference: _KeysByReference) -> None:
    """Let both ends of an edge table reference the same node tables, even if few values of one end match."""
    keys = {
        key: None
        for endpoint in endpoints
        for key, status in keys_by_reference.get(endpoint, {}).items()
        if status is KeyStatus.DISCOVERED and not key.is_serial
    }
    for endpoint in endpoints:
        if endpoint not in keys_by_reference and (
            matching_keys := [
                key for key in keys if key is not endpoint and Inclusion.compute(endpoint, key).match_count
            ]
        ):
            keys_by_reference[endpoint] = dict.fromkeys(matching_keys, KeyStatus.DISCOVERED)


def _apply_user_rule(
    rule: ForeignKeyRule, fields: list[KeyField], keys_by_reference: _KeysByReference
) -> None:
    targets = [field for field in fields if _matches_field(field, rule.target_source, rule.target_field)]
    for reference in (field for field in fields if _is_rule_reference(rule, field)):
        statuses = keys_by_reference[reference]
        rule_targets = list(_iter_nearest_targets(reference, targets))
        if (
            rule.status is not KeyStatus.REJECTED
            and rule_targets
            and statuses.keys().isdisjoint(rule_targets)
        ):
            # A different target is a correction of the discovered one.
            for key in [key for key, status in statuses.items() if status is KeyStatus.DISCOVERED]:
                del statuses[key]
        statuses |= dict.fromkeys(rule_targets, rule.status)


def _find_declared_parts(
    rules: list[ForeignKeyRule], reference: KeyField, key: KeyField
) -> tuple[KeyPart, ...]:
    """Return the `other_fields` of the last of `rules` that has some and declares the key from `reference` to `key`."""
    for rule in reversed(rules):
        if (
            rule.other_fields
            and _is_rule_reference(rule, reference)
            and _matches_field(key, rule.target_source, rule.target_field)
        ):
            pairs = [
                (_find_nearest(reference, path), _find_nearest(key, target))
                for path, target in rule.other_fields
            ]
            return tuple(
                KeyPart(part.field_index, part.path, target.field_index, target.path)
                for part, target in pairs
                if part and target
            )
    return ()


def _find_nearest(field: KeyField, pattern: PathPattern) -> FieldProfile | None:
    """Return the field that matches `pattern` in the innermost object that contains `field`."""
    matches = [
        other
        for other in field.source.fields
        if other.record_type == field.profile.record_type
        and field.profile.path.startswith(other.path.removesuffix(other.name))
        and pattern.matches_value_field(other.field)
    ]
    return max(matches, key=lambda other: len(other.path), default=None)


def _iter_nearest_targets(reference: KeyField, targets: list[KeyField]) -> Iterator[KeyField]:
    """Yield the `targets` in the directory of `reference`, or all of them if it has none."""
    others = [key for key in targets if key is not reference]
    yield from [key for key in others if key.directory == reference.directory] or others


def _matches_field(field: KeyField, source_glob: str, patterns: PathPatterns) -> bool:
    return any(pattern.matches_value_field(field.profile.field) for pattern in patterns) and matches_source(
        source_glob, field.source.info.path, field.profile.record_type
    )


def _is_rule_reference(rule: ForeignKeyRule, field: KeyField) -> bool:
    return any(_matches_field(field, rule.source, selector.paths) for selector in rule.field)


def _is_preset_target(rules: list[ForeignKeyRule], info: SourceInfo, key: KeyField) -> bool:
    return any(
        key.source.info.preset == (rule.target_preset or info.preset)
        and _matches_field(key, rule.target_source, rule.target_field)
        for rule in rules
    )


def _is_reference_like(field: KeyField, get_preset_rules: PresetRuleLookup) -> bool:
    """Return True if the name or a preset says that `field` references records of another table."""
    if not field.profile.is_top_level:
        return False
    if (preset_rules := get_preset_rules(field.source.info)) is not None:
        return any(_is_rule_reference(rule, field) for rule in preset_rules)
    if field.own_name_score or field.profile.shape is ValueShape.TEXT:
        return False
    is_endpoint = (
        field.is_endpoint and (field.is_integer or field.is_long_code) and not field.has_named_records
    )
    return is_endpoint or (
        "id" in split_words(field.profile.name)
        and bool(field.stem)
        and field.profile.distinct_count < 0.9 * field.profile.value_count
    )


def _get_address(field: KeyField) -> FieldAddress:
    profile = field.profile
    return FieldAddress(field.source.info.id, profile.field_index, profile.path, profile.record_type)
