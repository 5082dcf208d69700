"""Streams the whole graph through the `nodes` and `edges` views. Each function requires a transaction."""

from collections.abc import Iterator
from typing import Any

from connectionlens.storage import locations
from connectionlens.storage.database import Database

NODE_COLUMNS = ("kind", "label", "source", "field", "status")
LOCATED_COLUMNS = (*NODE_COLUMNS, "location")
EDGE_COLUMNS = ("label", "basis", "confidence", "specificity", "connects")


def stream_nodes(db: Database) -> Iterator[tuple[Any, ...]]:
    """Yield each node's id as text, followed by `NODE_COLUMNS`."""
    return db.stream_rows(f"SELECT id::text, {', '.join(NODE_COLUMNS)} FROM nodes")


def stream_edges(db: Database) -> Iterator[tuple[Any, ...]]:
    """Yield each edge's origin and target ids as text, followed by `EDGE_COLUMNS`."""
    return db.stream_rows(f"SELECT origin::text, target::text, {', '.join(EDGE_COLUMNS)} FROM edges")


def stream_located_nodes(db: Database) -> Iterator[tuple[Any, ...]]:
    """Yield each node's id as text, followed by `LOCATED_COLUMNS`."""
    # In id order, the nodes of one batch share most of their ancestors.
    query = f"""SELECT id::text, {", ".join(NODE_COLUMNS)}, CASE WHEN record IS NOT NULL THEN id END AS node_id
                FROM nodes ORDER BY node_id"""
    return locations.resolve_locations(db, db.stream_rows(query))


def stream_entities_by_source(db: Database, types: list[str]) -> Iterator[tuple[Any, ...]]:
    """Yield each source's name and checksum, and the [id, name] of each entity of `types` that it mentions."""
    return db.stream_rows(
        """SELECT s.name, s.checksum, array_agg(ARRAY[e.id::text, e.name] ORDER BY e.name, e.id)
           FROM (SELECT DISTINCT source_id_of(id) AS source_id, entity_id FROM local_entity) l
           JOIN source s ON s.id = l.source_id JOIN entity e ON e.id = l.entity_id
           WHERE e.type = ANY(%s) GROUP BY s.id ORDER BY s.name""",
        [types],
    )


def stream_similarity_links(db: Database) -> Iterator[tuple[Any, ...]]:
    """Yield the origin, target, label, confidence and reasons of each similarity link."""
    return db.stream_rows("SELECT origin::text, target::text, label, confidence, reasons FROM entity_link")
