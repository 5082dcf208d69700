"""Review decisions on foreign keys."""

from collections.abc import Mapping

from connectionlens.model.errors import UsageError, build_unknown_name_error
from connectionlens.model.results import Decision
from connectionlens.model.schema import KeyStatus
from connectionlens.rules.path_patterns import PathPattern
from connectionlens.storage import decisions, fields, foreign_keys, sources
from connectionlens.storage.database import Database
from connectionlens.storage.source_lookup import match_source_path


def add_key_decision(
    db: Database, source: str, field: str, target_source: str, target_field: str, reject: bool
) -> Decision:
    """Record that `field` of `source` references `target_field` of `target_source`, or does not."""
    reference, target = _resolve_field(db, source, field), _resolve_field(db, target_source, target_field)
    if reference == target:
        raise UsageError(f"Field {field!r} cannot reference itself.")
    status = KeyStatus.REJECTED if reject else KeyStatus.CONFIRMED
    payload = dict(
        zip(
            ("source", "field", "target_source", "target_field", "status"),
            (*reference, *target, status),
            strict=True,
        )
    )
    names = [f"{path.rpartition('/')[2]}: {field_path}" for path, field_path in (reference, target)]
    verb = "does not reference" if reject else "references"
    return decisions.add_decision(db, foreign_keys.KEY_ACTION, payload, f"{names[0]} {verb} {names[1]}")


def find_source_ids(db: Database, payload: Mapping[str, str]) -> set[int]:
    """Return the loaded sources that the key decision `payload` refers to."""
    source_ids_by_path = sources.get_current_paths(db)
    paths = [
        path
        for key in ("source", "target_source")
        for path in (payload[key], payload[key].rpartition("#")[0])
    ]
    return {source_ids_by_path[path] for path in paths if path in source_ids_by_path}


def _resolve_field(db: Database, source: str, field: str) -> tuple[str, str]:
    """Return the stored path of `source`, with its `#table` if any, and the path of its only field matching `field`."""
    source_ids_by_path = sources.get_current_paths(db)
    has_table = "#" in source and not any(path.endswith(source) for path in source_ids_by_path)
    file_name, _, table = source.rpartition("#") if has_table else (source, "", "")
    source_id = source_ids_by_path[match_source_path(file_name, source_ids_by_path)]
    source_fields = list(fields.get_fields(db, [source_id]).values())
    tables = {known.detail for known in source_fields if known.detail}
    if table and tables:
        if table not in tables:
            raise build_unknown_name_error("table", table, tables)
        source_fields = [known for known in source_fields if known.detail == table]
    pattern = PathPattern.parse(field)
    matches = [known for known in source_fields if known.path == field] or list(
        filter(pattern.matches_value_field, source_fields)
    )
    if not matches:
        raise build_unknown_name_error("field", field, {known.path for known in source_fields}, source)
    if len(choices := sorted({(known.path, known.detail) for known in matches})) > 1:
        listed = ", ".join(f"{file_name}#{detail} {path}" if detail else path for path, detail in choices)
        raise UsageError(f"Field {field!r} of {source!r} is ambiguous. Pass one of: {listed}.")
    # Results name a source by the first of its paths.
    path = min(path for path, known_id in source_ids_by_path.items() if known_id == source_id)
    return path + f"#{table}" * bool(table), matches[0].path
