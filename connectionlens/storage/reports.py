"""The queries behind `stats`, `nulls`, `fields`, `entities`, `mentions` and `nodes`."""

from collections.abc import Sequence
from dataclasses import asdict
from enum import Enum
from typing import NamedTuple

from connectionlens.model.results import FieldNullCount, FieldSummary, Mention, Node, Null, Overview, Stats
from connectionlens.model.write_batch import get_id_range
from connectionlens.storage import extractions, locations, revision_cache, schema
from connectionlens.storage.database import Database

#: The row counts of the views `nodes` and `edges`, branch by branch, so that the packed nodes are not decoded.
_COUNT_NODES_AND_EDGES = """
    SELECT (coalesce(sum(node_count), 0) + (SELECT count(*) FROM entity)
            + (SELECT count(DISTINCT target) FROM join_value WHERE NOT is_entity))::bigint,
           (coalesce(sum(node_count - 1), 0) + (SELECT count(*) FROM record_link) + (SELECT count(*) FROM mention_edge)
            + (SELECT count(DISTINCT (person_id, organization_id, relation_type)) FROM entity_relation)
            + (SELECT count(DISTINCT (subject_id, object_id, coalesce(nullif(role, ''), relation_type)))
               FROM relation_edge WHERE tie_relation IS NULL)
            + (SELECT count(*) FROM entity_link))::bigint
    FROM source WHERE node_count > 0"""
_COUNT_VALUES_AND_NULLS = """
    SELECT (SELECT count(DISTINCT text_id) FROM field_value),
           (SELECT count(DISTINCT (f.path, v.text_id)) FROM field_value v JOIN field f ON f.id = v.field_id
            WHERE v.status = 'null')"""
_OVERRIDE_REASON = "decided by the user"


class NullOrder(Enum):
    """The ORDER BY clause of `list_nulls`."""

    COUNT = "n.occurrence_count DESC, n.path, n.body"
    #: Pseudorandom and repeatable.
    SAMPLE = "md5(n.path || n.text_id), n.path"
    UNCERTAIN = "n.confidence, n.occurrence_count DESC, n.path, n.body"


class RecordValue(NamedTuple):
    record_id: int
    record_path: str
    field_path: str
    text: str


def get_overview(db: Database) -> Overview:
    counts_by_type = dict(db.fetch_rows("SELECT type, count(*) FROM entity GROUP BY 1 ORDER BY 2 DESC"))
    ((source_count, stage_seconds),) = db.fetch_rows(
        "SELECT count(*), (SELECT stage_seconds FROM graph_state) FROM source WHERE node_count > 0"
    )
    return Overview(source_count, sum(counts_by_type.values()), stage_seconds, counts_by_type)


def get_stats(db: Database) -> Stats:
    """Return the size of the graph. Requires a snapshot transaction."""
    node_count, edge_count, text_count, null_count = revision_cache.load_or_compute(
        db,
        "counts",
        schema.get_version(db),
        lambda: db.fetch_rows(_COUNT_NODES_AND_EDGES)[0] + db.fetch_rows(_COUNT_VALUES_AND_NULLS)[0],
    )
    return Stats(
        nodes=node_count,
        edges=edge_count,
        values=text_count,
        nulls=null_count,
        pending=extractions.count_pending(db),
        **asdict(get_overview(db)),
    )


def list_null_counts(db: Database) -> list[FieldNullCount]:
    return db.fetch_as(
        FieldNullCount,
        """SELECT f.path, sum(value_count)::bigint, sum(null_count)::bigint, sum(null_count)::float / sum(value_count)
           FROM (SELECT field_id, sum(occurrence_count) AS value_count,
                        coalesce(sum(occurrence_count) FILTER (WHERE status = 'null'), 0) AS null_count
                 FROM field_value GROUP BY 1) v
           JOIN field f ON f.id = v.field_id GROUP BY 1 ORDER BY 1""",
    )


def list_nulls(
    db: Database, statuses: Sequence[str], field: str | None, order: NullOrder, limit: int | None
) -> list[Null]:
    return db.fetch_as(
        Null,
        f"""SELECT n.path, n.body, n.occurrence_count, n.reason, n.status, n.confidence
            FROM (SELECT f.path, v.text_id, v.status, min(v.body) AS body, sum(v.occurrence_count) AS occurrence_count,
                         min(CASE WHEN v.override_status IS NULL THEN v.reason ELSE %(override_reason)s END) AS reason,
                         min(CASE WHEN v.override_status IS NULL THEN v.confidence ELSE 1 END) AS confidence
                  FROM field_value v JOIN field f ON f.id = v.field_id
                  WHERE v.status = ANY(%(statuses)s) AND (v.status <> 'real' OR v.confidence < 1)
                    AND (%(field)s IS NULL OR %(field)s IN (f.path, f.name))
                  GROUP BY 1, 2, 3) n
            ORDER BY {order.value} LIMIT %(limit)s""",
        {"statuses": list(statuses), "field": field, "limit": limit, "override_reason": _OVERRIDE_REASON},
    )


def list_field_summaries(db: Database) -> list[FieldSummary]:
    return db.fetch_as(
        FieldSummary,
        # Grouping by numbers, and by extraction mode before taking the most frequent one, avoids sorting text.
        """WITH path AS (SELECT id, min(id) OVER (PARTITION BY path) AS path_id FROM field), value AS (
               SELECT path_id, min(length(v.body)) AS text_length, sum(v.occurrence_count) AS value_count,
                      sum(v.occurrence_count) FILTER (WHERE v.status = 'null') AS null_count,
                      min(v.extraction_mode) FILTER (WHERE v.status IN ('real', 'redacted')) AS extraction_mode,
                      min(v.extraction_id) FILTER (WHERE v.status IN ('real', 'redacted')) AS extraction_id
               FROM field_value v JOIN path p ON p.id = v.field_id GROUP BY v.text_id, path_id
           ), mode_total AS (
               SELECT path_id, extraction_mode, count(*) AS text_count, sum(value_count::float) AS value_count,
                      coalesce(sum(null_count), 0) AS null_count, sum(text_length) AS length,
                      sum(text_length) FILTER (WHERE v.extraction_id IS NULL OR e.model = '') AS skipped_length,
                      sum(e.duration_seconds) AS seconds
               FROM value v LEFT JOIN extraction e ON e.id = v.extraction_id GROUP BY 1, 2
           ), sample AS (
               SELECT f.path, min(s.result_summary) AS result_summary
               FROM field_sample s JOIN field f ON f.id = s.field_id GROUP BY 1
           )
           SELECT f.path, sum(value_count)::bigint, sum(text_count)::bigint, sum(null_count)::bigint,
                  sum(null_count)::float / sum(value_count),
                  coalesce((array_agg(extraction_mode ORDER BY extraction_mode IS NULL, text_count DESC,
                                                               extraction_mode))[1], 'nothing'),
                  min(s.result_summary), sum(length)::bigint, coalesce(sum(skipped_length), 0)::bigint,
                  coalesce(sum(seconds), 0)
           FROM mode_total t JOIN field f ON f.id = t.path_id LEFT JOIN sample s USING (path)
           GROUP BY 1 ORDER BY 1""",
    )


def list_mentions(
    db: Database, entity_type: str | None, entity_ids: Sequence[int] | None, limit: int | None
) -> list[Mention]:
    """Return mentions in document order. Requires a transaction."""
    rows = db.stream_rows(
        """SELECT m.entity::text, e.name, m.type, m.name, m.start, m.stop, m.confidence, s.name, m.node
           FROM mention m JOIN entity e ON e.id = m.entity JOIN source s ON s.id = source_id_of(m.node)
           WHERE (%(type)s IS NULL OR m.type = %(type)s) AND (%(ids)s::bigint[] IS NULL OR m.entity = ANY(%(ids)s))
           ORDER BY s.name, m.node, m.start LIMIT %(limit)s""",
        {"type": entity_type, "ids": entity_ids, "limit": limit},
    )
    return [Mention(*row) for row in locations.resolve_locations(db, rows)]


def list_nodes(db: Database, source_id: int, path: str) -> list[Node]:
    """Return the nodes of `source_id` in document order, with `path` as their source. Requires a transaction."""
    rows = db.stream_rows(
        """SELECT n.id::text, nullif(n.parent_id, n.id)::text, n.record_id::text, f.kind, f.path, f.qualifier,
                  v.body, %s, n.id
           FROM get_nodes(%s, %s) n JOIN field f ON f.id = n.field_id
           LEFT JOIN LATERAL (SELECT body FROM field_value WHERE id = n.field_value_id OFFSET 0) v ON true
           ORDER BY n.id""",
        [path, *get_id_range(source_id)],
    )
    return [Node(*row) for row in locations.resolve_locations(db, rows)]


def list_values_by_record(db: Database, source_id: int) -> list[RecordValue]:
    """Return the values of `source_id` in document order, excluding composed names."""
    return db.fetch_as(
        RecordValue,
        """SELECT n.record_id, record_field.path, f.path, v.body
           FROM get_nodes(%s, %s) n JOIN field f ON f.id = n.field_id
           CROSS JOIN LATERAL (SELECT body FROM field_value WHERE id = n.field_value_id OFFSET 0) v
           CROSS JOIN get_node(n.record_id) r JOIN field record_field ON record_field.id = r.field_id
           WHERE f.kind <> 'name' ORDER BY n.id""",
        get_id_range(source_id),
    )
