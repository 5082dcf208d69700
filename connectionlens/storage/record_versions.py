"""Stores record versions, and takes superseded records out of the graph's links."""

import json
from collections.abc import Collection, Iterable
from itertools import groupby

from connectionlens.model.record_version import RecordVersion, StoredVersion, VersionKind
from connectionlens.model.write_batch import SOURCE_SHIFT, get_id_range
from connectionlens.storage.copy_format import format_array
from connectionlens.storage.database import Database

_IN_SOURCE = "record_id >= first_node_id(s.id) AND record_id < first_node_id(s.id + 1)"
#: The nodes, as `n`, of some records of one source. Only the blocks that have such a record are decoded.
_RECORD_NODES = """(
    SELECT n.* FROM (SELECT DISTINCT b.first_id FROM node_block b, unnest(record_indices) record_index
                     WHERE b.first_id BETWEEN %(first_id)s AND %(last_id)s
                       AND %(first_id)s + record_index::bigint = ANY(%(ids)s::bigint[])) b,
                    LATERAL (SELECT * FROM get_nodes(b.first_id, b.first_id + 127) OFFSET 0) n
    WHERE record_id = ANY(%(ids)s::bigint[])) n"""


def list_unversioned_sources(db: Database, source_ids: Iterable[int]) -> list[int]:
    """Return the `source_ids` that have no stored version."""
    return db.fetch_column(
        f"""SELECT id FROM unnest(%s::bigint[]) s (id)
            WHERE NOT EXISTS (SELECT FROM record_version WHERE {_IN_SOURCE} OFFSET 0)""",
        [format_array(source_ids)],
    )


def add_versions(db: Database, versions: Iterable[RecordVersion]) -> None:
    db.copy_rows(
        "record_version (record_id, key_hash, kind, sort_key)",
        (
            (record_id, key_hash, kind, "{" + json.dumps(sort_key, ensure_ascii=False)[1:-1] + "}")
            for record_id, key_hash, kind, sort_key in versions
        ),
    )


def delete_versions(db: Database, source_ids: Iterable[int]) -> set[int]:
    """Delete the versions of `source_ids` and return their key hashes."""
    sql = "DELETE FROM record_version WHERE record_id BETWEEN %s AND %s RETURNING key_hash"
    return {
        key_hash for source_id in source_ids for key_hash in db.fetch_column(sql, get_id_range(source_id))
    }


def get_competing_versions(db: Database, key_hashes: Iterable[int]) -> list[list[StoredVersion]]:
    """Return the versions of each of `key_hashes` that has several versions or a superseded one."""
    rows = db.fetch_rows(
        """SELECT v.record_id, v.key_hash, v.kind, v.sort_key, v.is_superseded,
                  (SELECT name FROM source WHERE id = source_id_of(v.record_id))
           FROM unnest(%s::bigint[]) requested (key_hash),
                LATERAL (SELECT *, count(*) OVER () AS version_count FROM record_version
                         WHERE key_hash = requested.key_hash) v
           WHERE v.version_count > 1 OR v.is_superseded ORDER BY v.key_hash""",
        [format_array(key_hashes)],
    )
    versions = (
        StoredVersion(RecordVersion(record_id, key_hash, VersionKind(kind), sort_key), path, is_superseded)
        for record_id, key_hash, kind, sort_key, is_superseded, path in rows
    )
    return [list(group) for _, group in groupby(versions, lambda stored: stored.version.key_hash)]


def compute_content_digests(db: Database, record_ids: Collection[int]) -> dict[int, str]:
    """Return a digest of the values of each of `record_ids`, which is independent of the record's position."""
    digests: dict[int, str] = {}
    for source_id, ids in _group_by_source(record_ids):
        digests |= dict(
            db.fetch_rows(
                f"""SELECT record_id, md5(string_agg(
                              (SELECT text_id FROM field_value WHERE id = n.field_value_id)::text, ' ' ORDER BY id))
                   FROM {_RECORD_NODES} GROUP BY 1""",
                _build_record_parameters(source_id, ids),
            )
        )
    return digests


def toggle_superseded(db: Database, record_ids: Collection[int]) -> list[int]:
    """Make the current `record_ids` superseded and the superseded ones current. Return the ids of their sources."""
    db.execute(
        "UPDATE record_version SET is_superseded = NOT is_superseded WHERE record_id = ANY(%s::bigint[])",
        [format_array(record_ids)],
    )
    groups = _group_by_source(record_ids)
    for source_id, ids in groups:
        rows = db.stream_rows(
            f"""SELECT v.id, v.node_indices, v.superseded_node_indices, toggled.node_indices
               FROM (SELECT field_value_id, array_agg(id - %(first_id)s) AS node_indices
                     FROM {_RECORD_NODES} GROUP BY 1) toggled,
                    LATERAL (SELECT * FROM field_value WHERE id = toggled.field_value_id OFFSET 0) v""",
            _build_record_parameters(source_id, ids),
        )
        # The symmetric difference moves a node out of the array that has it, and into the other.
        updates = [
            (
                value_id,
                *(format_array(sorted(set(indices).symmetric_difference(toggled))) for indices in arrays),
            )
            for value_id, *arrays, toggled in rows
        ]
        db.execute(
            """UPDATE field_value_row v
               SET node_indices = new.node_indices::integer[], superseded_node_indices = new.superseded::integer[]
               FROM unnest(%s::bigint[], %s::text[], %s::text[]) new (id, node_indices, superseded)
               WHERE v.id = new.id""",
            list(map(list, zip(*updates, strict=True))),
        )
    return [source_id for source_id, _ in groups]


def find_superseded_records(db: Database, record_ids: Iterable[int]) -> set[int]:
    """Return the `record_ids` that a later version or a deletion supersedes."""
    sql = "SELECT record_id FROM record_version WHERE record_id = ANY(%s::bigint[]) AND is_superseded"
    return set(db.fetch_column(sql, [format_array(record_ids)]))


def _build_record_parameters(source_id: int, record_ids: Iterable[int]) -> dict[str, object]:
    first_id, last_id = get_id_range(source_id)
    return {"first_id": first_id, "last_id": last_id, "ids": format_array(record_ids)}


def _group_by_source(record_ids: Iterable[int]) -> list[tuple[int, list[int]]]:
    groups = groupby(sorted(record_ids), lambda record_id: record_id >> SOURCE_SHIFT)
    return [(source_id, list(ids)) for source_id, ids in groups]
