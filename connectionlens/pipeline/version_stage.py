"""Applies `[[version]]` rules: only the latest version of a record yields mentions, joins and relations."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from connectionlens.model.column import NullStatus
from connectionlens.model.record_version import RecordVersion, StoredVersion, VersionKind
from connectionlens.model.tree import Field
from connectionlens.model.write_batch import compute_content_id
from connectionlens.pipeline.context import StageContext
from connectionlens.pipeline.settings import LoadSettings
from connectionlens.pipeline.version_order import build_sort_key, find_superseded
from connectionlens.rules.path_patterns import PathPattern
from connectionlens.rules.versions import VersionRule, parse_version_rules
from connectionlens.storage import field_values, record_versions, sources
from connectionlens.storage.database import Database
from connectionlens.storage.fields import get_fields
from connectionlens.text.dates import is_month_first
from connectionlens.text.normalization import tokenize

_TRUE_VALUES = frozenset({"true", "yes", "y", "1"})
_MAX_SORT_KEY_LENGTH = 200

#: The first non-null value of each record, by record id.
_ValuesByRecord = dict[int, str]


def run_version_stage(context: StageContext) -> None:
    db = context.db
    deleted_key_hashes = record_versions.delete_versions(db, context.deleted_source_ids)
    new_source_ids = record_versions.list_unversioned_sources(db, context.source_ids)
    for settings, preset, source_ids in sources.group_sources_by_settings(db, new_source_ids):
        if rules := parse_version_rules(LoadSettings.from_stored(settings).get_rules_files(preset)):
            for batch in sources.batch_sources(db, source_ids):
                versions = _read_versions(db, batch, rules)
                record_versions.add_versions(db, versions)
                _update_superseded(context, {version.key_hash for version in versions})
    _update_superseded(context, deleted_key_hashes)


def _update_superseded(context: StageContext, key_hashes: set[int]) -> None:
    """Compare all stored versions of each of `key_hashes`."""
    db = context.db
    histories = record_versions.get_competing_versions(db, key_hashes)
    digests = record_versions.compute_content_digests(db, list(_iter_possible_copies(histories)))
    superseded = {record_id for history in histories for record_id in find_superseded(history, digests)}
    previously_superseded = {
        stored.version.record_id for history in histories for stored in history if stored.is_superseded
    }
    context.report.superseded_records += len(superseded - previously_superseded)
    context.mark_changed(record_versions.toggle_superseded(db, superseded ^ previously_superseded))


def _iter_possible_copies(histories: list[list[StoredVersion]]) -> Iterator[int]:
    """Yield the records that have the same sort key as another version, so that their content must be compared."""
    for history in histories:
        record_ids: defaultdict[tuple[str, ...], list[int]] = defaultdict(list)
        for stored in history:
            if stored.version.kind is not VersionKind.DELETION:
                record_ids[tuple(stored.version.sort_key)].append(stored.version.record_id)
        yield from (record_id for ids in record_ids.values() if len(ids) > 1 for record_id in ids)


def _read_versions(db: Database, source_ids: list[int], rules: list[VersionRule]) -> list[RecordVersion]:
    """Return the version of each record of `source_ids`. Where several of `rules` apply, the last one counts."""
    fields = get_fields(db)
    versions: dict[int, RecordVersion] = {}
    for rule in rules:
        values = _read_values(db, source_ids, fields, [pattern for patterns in rule for pattern in patterns])
        versions |= {version.record_id: version for version in _build_versions(rule, values)}
    return list(versions.values())


def _read_values(
    db: Database, source_ids: list[int], fields: Mapping[int, Field], patterns: Sequence[PathPattern]
) -> defaultdict[PathPattern, _ValuesByRecord]:
    patterns_by_field = {
        field_id: matches
        for field_id, field in fields.items()
        if (matches := [pattern for pattern in patterns if pattern.matches(field)])
    }
    rows = {
        row.id: row
        for row in field_values.list_field_values(db, source_ids, patterns_by_field)
        if row.detected_status != NullStatus.NULL
    }
    values: defaultdict[PathPattern, _ValuesByRecord] = defaultdict(dict)
    values_by_field = {
        field_id: [values[pattern] for pattern in matches] for field_id, matches in patterns_by_field.items()
    }
    for node in field_values.list_value_nodes(db, rows):
        row = rows[node.field_value_id]
        for values_by_record in values_by_field[row.field_id]:
            values_by_record.setdefault(node.record_id, row.text)
    return values


def _build_versions(
    rule: VersionRule, values: Mapping[PathPattern, _ValuesByRecord]
) -> Iterator[RecordVersion]:
    # The rule's paths are part of the hash, so that equal keys under different rules do not collide.
    namespace = [pattern.source_text for pattern in rule.key]
    key_columns = [values[pattern] for pattern in rule.key]
    order_columns = [_build_sort_keys(values[pattern]) for pattern in rule.order]
    amended_ids = {
        record_id
        for pattern in rule.amendment
        for record_id, text in values[pattern].items()
        if text.strip().lower() in _TRUE_VALUES
    }

    def hash_key(texts: list[str]) -> int:
        return compute_content_id("\0".join([*namespace, *map(_normalize_key, texts)]))

    for record_id in set().union(*key_columns):
        kind = VersionKind.REVISION if not rule.amendment or record_id in amended_ids else VersionKind.INITIAL
        key_hash = hash_key([column[record_id] for column in key_columns if record_id in column])
        yield RecordVersion(
            record_id, key_hash, kind, [column.get(record_id, "") for column in order_columns]
        )
    for pattern in rule.deleted:
        for record_id, text in values[pattern].items():
            yield RecordVersion(record_id, hash_key([text]), VersionKind.DELETION, [])


def _build_sort_keys(values: _ValuesByRecord) -> _ValuesByRecord:
    texts = set(values.values())
    month_first = is_month_first(texts)
    sort_keys = {text: build_sort_key(text[:_MAX_SORT_KEY_LENGTH], month_first) for text in texts}
    return {record_id: sort_keys[text] for record_id, text in values.items()}


def _normalize_key(text: str) -> str:
    """Ignore case and accents in a name. An identifier with digits must match exactly."""
    if any(map(str.isdigit, text)):
        return text.strip()
    return " ".join(tokenize(text)) or text.strip()
