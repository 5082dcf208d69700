"""Queries that present the graph to the `table` operations."""

from connectionlens.storage.database import Database


def list_structured_sources(db: Database) -> dict[int, int]:
    """Return the node count of each source that has record subjects or takes part in a foreign key, by id."""
    return dict(
        db.fetch_rows(
            """SELECT id, node_count FROM source s
               WHERE EXISTS (SELECT FROM subject_value
                             WHERE subject_id >= first_node_id(s.id) AND subject_id < first_node_id(s.id + 1))
                  OR EXISTS (SELECT FROM foreign_key
                             WHERE s.id IN (source_id_of(root_id), source_id_of(target_root_id)))"""
        )
    )


def get_record_entities(db: Database, source_id: int) -> dict[int, int]:
    """Return the entity id of each record of `source_id` that has exactly one subject, by record id."""
    return dict(
        db.fetch_rows(
            """SELECT v.record_id, min(e.entity_id) FROM subject_value v JOIN local_entity e ON e.id = v.subject_id
               WHERE v.subject_id >= first_node_id(%(id)s) AND v.subject_id < first_node_id(%(id)s + 1)
               GROUP BY v.record_id HAVING count(DISTINCT e.entity_id) = 1""",
            {"id": source_id},
        )
    )
