"""Attributes and counts of entities, for profiles, rankings and exports."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from connectionlens.model.results import Entity, EntityOrder, Page
from connectionlens.model.subject import NAME_KINDS
from connectionlens.storage.copy_format import format_array
from connectionlens.storage.database import Database

#: The distinct values of each attribute kind, such as `birth_date`.
Attributes = dict[str, tuple[str, ...]]

#: The distinct pairs of an entity, which must meet a condition, and what is counted for it.
_COUNT_QUERIES = {
    "relations": """SELECT subject_id, object_id FROM relation_edge WHERE subject_id {0}
                    UNION SELECT object_id, subject_id FROM relation_edge WHERE object_id {0}""",
    "sources": "SELECT DISTINCT entity_id, source_id_of(id) FROM local_entity WHERE entity_id {0} AND NOT is_deleted",
}
_COUNTS_BY_ORDER: dict[EntityOrder, tuple[str, ...]] = {
    EntityOrder.MENTIONS: (),
    EntityOrder.RELATIONS: ("relations",),
    EntityOrder.SOURCES: ("sources", "relations"),
}


def get_attributes(db: Database, entity_ids: Collection[int] | None) -> defaultdict[int, Attributes]:
    """Return the attributes that structured records give for `entity_ids`, or for all entities if None."""
    rows = db.fetch_rows(
        """SELECT l.entity_id, v.kind, array_agg(DISTINCT v.value)
           FROM local_entity l JOIN subject_value v ON v.subject_id = l.id
           WHERE (%(ids)s::bigint[] IS NULL OR l.entity_id = ANY(%(ids)s)) AND v.kind <> ALL(%(name_kinds)s)
           GROUP BY 1, 2 ORDER BY 1, 2""",
        {
            "ids": None if entity_ids is None else format_array(entity_ids),
            "name_kinds": list(map(str, NAME_KINDS)),
        },
    )
    attributes: defaultdict[int, Attributes] = defaultdict(dict)
    for entity_id, kind, values in rows:
        attributes[entity_id][kind] = tuple(values)
    return attributes


def count_mentions_by_source(db: Database, entity_id: int) -> dict[int, int]:
    return dict(
        db.fetch_rows(
            "SELECT source_id_of(node), count(*) FROM mention WHERE entity = %s GROUP BY 1", [entity_id]
        )
    )


def list_entities(
    db: Database,
    entity_types: Sequence[str] | None,
    entity_ids: Sequence[int] | None,
    order: EntityOrder,
    limit: int | None,
) -> Page[Entity]:
    """Return entities with their counts of mentions, relation partners and sources, descending by `order`."""
    # The planner removes `NULL IS NULL OR ...`, whereas it expects `type = coalesce(NULL, type)` to match 0.5%.
    selection = """(%(types)s::text[] IS NULL OR type = ANY(%(types)s))
                   AND (%(ids)s::bigint[] IS NULL OR id = ANY(%(ids)s))"""
    parameters = {"types": entity_types, "ids": entity_ids, "limit": limit}
    ranking = ", ".join(f"{column} DESC" for column in (*_COUNTS_BY_ORDER[order], "mentions"))
    # Only the counts that decide the ranking are computed for every entity, unless every entity is listed.
    selected_ids = "ARRAY(SELECT id FROM selected)"
    global_counts = (
        () if entity_ids is not None else _COUNTS_BY_ORDER[order] if limit else tuple(_COUNT_QUERIES)
    )
    page_counts = [name for name in _COUNT_QUERIES if name not in global_counts]
    rows = db.fetch_as(
        Entity,
        f"""WITH selected AS (
                SELECT id, name, type, mentions {_format_counts("entity", global_counts, None)} WHERE {selection}
                {"" if entity_ids is not None else f"ORDER BY {ranking}, name, id LIMIT %(limit)s"}
            )
            SELECT id::text, name, type, mentions, relations, sources
            FROM (SELECT selected.* {_format_counts("selected", page_counts, selected_ids)}) counted
            ORDER BY {ranking}, name, counted.id LIMIT %(limit)s""",
        parameters,
    )
    count_query = f"SELECT count(*) FROM entity WHERE {selection}"
    return Page(rows, db.fetch_value(count_query, parameters) if len(rows) == limit else len(rows))


def _format_counts(relation: str, count_names: Sequence[str], entity_ids: str | None) -> str:
    """Return the end of a select list with `count_names`, and a FROM clause. `entity_ids` is an SQL array or None."""
    condition = "IS NOT NULL" if entity_ids is None else f"= ANY({entity_ids})"
    columns = "".join(f", coalesce({name}_count.count, 0) AS {name}" for name in count_names)
    joins = " ".join(
        f"LEFT JOIN (SELECT id, count(*) FROM ({_COUNT_QUERIES[name].format(condition)}) pair (id) GROUP BY id)"
        f" {name}_count USING (id)"
        for name in count_names
    )
    return f"{columns} FROM {relation} {joins}"
