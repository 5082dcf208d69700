"""The `null` and `keep` decisions, which override the null detector."""

from connectionlens.model.errors import UsageError, build_unknown_name_error
from connectionlens.model.results import Decision
from connectionlens.pipeline.context import StageContext
from connectionlens.storage import decisions, null_overrides
from connectionlens.storage.database import Database


def add_null_decision(db: Database, action: str, value: str, field: str | None) -> Decision:
    """Record `action` for `value`, in `field` or, if that is None, in every field."""
    value = null_overrides.collapse_whitespace(value)
    if not (names_by_path := null_overrides.find_fields_with_value(db, value)):
        raise UsageError(
            f"No field has the value {value!r}. Pass the whole value, as `nulls` or `search` prints it."
        )
    if field is not None and field not in names_by_path.keys() | names_by_path.values():
        raise build_unknown_name_error("field with that value", field, names_by_path)
    summary = f"{value!r} is {null_overrides.STATUS_BY_ACTION[action]} in {field or 'every field'}"
    return decisions.add_decision(db, action, {"value": value, "field": field}, summary)


def run_override_stage(context: StageContext) -> None:
    """Apply earlier decisions to newly loaded sources, which are the only ones that can lack them."""
    if context.source_ids:
        null_overrides.apply_overrides(context.db)
