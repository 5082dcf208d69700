"""Computes the locations of many nodes, visiting each ancestor once. SQL's `location` walks up from every node."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from connectionlens.storage.copy_format import format_array
from connectionlens.storage.database import Database

_BATCH_SIZE = 20_000


def get_locations(db: Database, node_ids: Iterable[int]) -> dict[int, str]:
    """Return the locations of `node_ids` and of their ancestors, by node id."""
    rows = db.fetch_rows(
        """WITH RECURSIVE ancestor (id, parent_id, field_id, position) AS (
               SELECT id, parent_id, field_id, position FROM unnest(%s::bigint[]) requested, get_node(requested)
               UNION
               SELECT n.id, n.parent_id, n.field_id, n.position
               FROM (SELECT DISTINCT parent_id FROM ancestor) child, get_node(child.parent_id) n
           )
           SELECT a.id, parent_id, location_step(f.location_step, f.position_format, position)
           FROM ancestor a JOIN field f ON f.id = a.field_id ORDER BY a.id""",
        [format_array(set(node_ids))],
    )
    locations: dict[int, str] = {}
    # A parent's id is smaller than the ids of its children.
    for node_id, parent_id, step in rows:
        locations[node_id] = "" if node_id == parent_id else locations[parent_id] + step
    return locations


def resolve_locations(db: Database, rows: Iterable[tuple[Any, ...]]) -> Iterator[tuple[Any, ...]]:
    """Replace the last column of each row, a node id or None, with the node's location."""
    remaining_rows = iter(rows)
    while batch := list(islice(remaining_rows, _BATCH_SIZE)):
        locations = get_locations(db, (node_id for *_, node_id in batch if node_id is not None))
        yield from ((*columns, locations.get(node_id)) for *columns, node_id in batch)
