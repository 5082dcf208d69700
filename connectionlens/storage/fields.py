"""Lists the fields of the graph or of some sources."""

from collections.abc import Iterable

from connectionlens.model.tree import Field, Kind
from connectionlens.storage.copy_format import format_array
from connectionlens.storage.database import Database

#: The field values, as `v`, of the sources in the array parameter `source_ids`, as `s`.
#: `OFFSET 0` forces an index range scan per source, which matters while the table has no statistics.
SOURCE_FIELD_VALUES = """unnest(%(source_ids)s::bigint[]) s (id),
    LATERAL (SELECT * FROM field_value
             WHERE id >= first_node_id(s.id) AND id < first_node_id(s.id + 1) OFFSET 0) v"""


def get_fields(db: Database, source_ids: Iterable[int] | None = None) -> dict[int, Field]:
    """Return all fields by id, or only those that have a value in one of `source_ids`."""
    sql = "SELECT id, path, name, kind, qualifier FROM field"
    if source_ids is not None:
        sql += f" WHERE id IN (SELECT DISTINCT v.field_id FROM {SOURCE_FIELD_VALUES})"
    rows = db.fetch_rows(sql, {"source_ids": format_array(source_ids or ())})
    return {
        field_id: Field(path, name, Kind(kind), detail=qualifier)
        for field_id, path, name, kind, qualifier in rows
    }
