"""Source profiles, foreign keys and their links."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from connectionlens.model.schema import (
    DanglingReference,
    FieldAddress,
    ForeignKey,
    KeyPart,
    KeyStatus,
    StoredKey,
    UnlinkedReference,
)
from connectionlens.model.source_nodes import SourceLinks
from connectionlens.model.write_batch import SOURCE_SHIFT, compute_content_id, get_id_range
from connectionlens.storage.copy_format import format_array
from connectionlens.storage.database import Database
from connectionlens.storage.sources import delete_source_rows

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

KEY_ACTION = "key"
#: A reference with a lower coverage is reported as unlinked.
_MIN_LINKED_COVERAGE = 0.5


class ResolvedKey(NamedTuple):
    """A foreign key with its links, as parallel arrays of node ids."""

    key: StoredKey
    label: str
    coverage: float
    origin_ids: "NDArray[np.int64]"
    target_ids: "NDArray[np.int64]"


class ProfileRow(NamedTuple):
    source_id: int
    statistics: str
    encoded_values: bytes


def replace_profiles(db: Database, source_ids: Sequence[int], profiles: Iterable[ProfileRow]) -> None:
    delete_source_rows(db, "source_profile", source_ids)
    db.copy_rows(
        "source_profile",
        (
            (row.source_id << SOURCE_SHIFT, row.statistics, f"\\x{row.encoded_values.hex()}")
            for row in profiles
        ),
    )


def list_profiles(db: Database, excluded_source_ids: Iterable[int]) -> list[ProfileRow]:
    return db.fetch_as(
        ProfileRow,
        """SELECT source_id_of(root_id), statistics, encoded_values FROM source_profile
           WHERE source_id_of(root_id) <> ALL(%s::integer[])""",
        [format_array(excluded_source_ids)],
    )


def list_stored_keys(db: Database) -> list[StoredKey]:
    rows = db.fetch_rows(
        """SELECT status, other_parts, source_id_of(root_id), field_index, path, collection,
                  source_id_of(target_root_id), target_field_index, target_path, target_collection FROM foreign_key"""
    )
    width = len(FieldAddress._fields)
    return [
        StoredKey(
            FieldAddress._make(columns[:width]),
            FieldAddress._make(columns[width:]),
            KeyStatus(status),
            tuple(map(KeyPart._make, other_parts)),
        )
        for status, other_parts, *columns in rows
    ]


def delete_keys(db: Database, keys: Sequence[StoredKey]) -> None:
    """Delete `keys` and their links."""
    if keys:
        db.execute(
            """DELETE FROM foreign_key WHERE id = ANY(%(key_ids)s::bigint[]);
               DELETE FROM key_link USING unnest(%(source_ids)s::bigint[]) s (id)
               WHERE origin_id >= first_node_id(s.id) AND origin_id < first_node_id(s.id + 1)
                 AND foreign_key_id = ANY(%(key_ids)s::bigint[])""",
            {
                "key_ids": format_array(map(_compute_key_id, keys)),
                "source_ids": format_array({key.reference.source_id for key in keys}),
            },
        )


def add_keys(db: Database, resolved_keys: Sequence[ResolvedKey]) -> None:
    import numpy as np

    from connectionlens.storage.binary_copy import write_columns

    if not resolved_keys:
        return
    key_ids = [_compute_key_id(resolved.key) for resolved in resolved_keys]
    db.copy_rows(
        "foreign_key",
        (
            (
                key_id,
                *_format_address(key.reference),
                *_format_address(key.target),
                key.status,
                label,
                coverage,
                len(origins),
                json.dumps(key.other_parts),
            )
            for key_id, (key, label, coverage, origins, _) in zip(key_ids, resolved_keys, strict=True)
        ),
    )
    origin_ids = np.concatenate([resolved.origin_ids for resolved in resolved_keys])
    order = np.argsort(origin_ids, kind="stable")
    write_columns(
        db,
        "key_link",
        origin_id=origin_ids[order],
        target_id=np.concatenate([resolved.target_ids for resolved in resolved_keys])[order],
        foreign_key_id=np.repeat(key_ids, [len(resolved.origin_ids) for resolved in resolved_keys])[order],
    )


def get_key_links(db: Database, source_id: int) -> SourceLinks:
    """Return the target of each reference of `source_id`. Of several, prefer one in the same source, then by path."""
    from connectionlens.storage.binary_copy import read_columns

    first_id, last_id = get_id_range(source_id)
    query = f"""WITH source_key AS (
            SELECT k.id, CASE WHEN status = '{KeyStatus.DISCOVERED}'
                              THEN least(1, sum(coverage) OVER (PARTITION BY field_index)) ELSE 0 END AS coverage,
                   row_number() OVER (ORDER BY s.id <> {source_id}, s.name COLLATE "C", target_field_index) AS rank
            FROM foreign_key k JOIN source s ON s.id = source_id_of(target_root_id)
            WHERE root_id = {first_id} AND status <> '{KeyStatus.REJECTED}')
        SELECT DISTINCT ON (origin_id) origin_id, target_id, coverage::real
        FROM key_link JOIN source_key k ON k.id = foreign_key_id
        WHERE origin_id BETWEEN {first_id} AND {last_id} ORDER BY origin_id, rank"""
    return SourceLinks(**read_columns(db, query, origin_ids="i8", target_ids="i8", discovered_coverages="f4"))


def replace_dangling_references(db: Database, references: Iterable[DanglingReference]) -> None:
    db.execute("DELETE FROM dangling_reference")
    db.copy_rows(
        "dangling_reference",
        ((field.source_id << SOURCE_SHIFT, field.path, *counts) for field, *counts in references),
    )


def list_foreign_keys(db: Database, rejected: bool = False) -> list[ForeignKey]:
    """Return the foreign keys in use, or with `rejected` those that the user rejected."""
    keys = db.fetch_as(
        ForeignKey,
        """SELECT s.name, path, t.name, target_path, round(coverage::numeric, 4)::float, collection, target_collection,
                  status, link_count,
                  (SELECT coalesce(json_object_agg(part ->> 1, part ->> 3), '{}')
                   FROM json_array_elements(other_parts) part)
           FROM foreign_key JOIN source s ON s.id = source_id_of(root_id)
                            JOIN source t ON t.id = source_id_of(target_root_id)
           WHERE (status = %s) = %s
           ORDER BY s.name COLLATE "C", field_index, t.name COLLATE "C", target_field_index""",
        [KeyStatus.REJECTED, rejected],
    )
    return [replace(key, status=KeyStatus(key.status)) for key in keys]


def list_unlinked_references(
    db: Database, source_ids: Iterable[int] | None = None, max_coverage: float = _MIN_LINKED_COVERAGE
) -> list[UnlinkedReference]:
    """Return the references of which less than `max_coverage` of the distinct values match a record."""
    return db.fetch_as(
        UnlinkedReference,
        """SELECT s.name, path, value_count, unmatched_count, example
           FROM dangling_reference JOIN source s ON s.id = source_id_of(root_id)
           WHERE (%(ids)s::integer[] IS NULL OR s.id = ANY(%(ids)s::integer[]))
             AND value_count - unmatched_count < %(max_coverage)s * value_count
           ORDER BY s.name COLLATE "C", path""",
        {"ids": None if source_ids is None else format_array(source_ids), "max_coverage": max_coverage},
    )


def list_key_decisions(db: Database) -> list[dict[str, Any]]:
    """Return the payloads of the active decisions on keys, oldest first."""
    return db.fetch_column(
        "SELECT payload FROM decision WHERE action = %s AND NOT is_undone ORDER BY id", [KEY_ACTION]
    )


def get_structure_rules(db: Database) -> dict[str, dict[str, Any]]:
    """Return the structure sections of each stored rules file, by path."""
    return dict(db.fetch_rows('SELECT path, sections FROM structure_rules ORDER BY path COLLATE "C"'))


def replace_structure_rules(db: Database, path: str, sections: Mapping[str, object]) -> None:
    db.execute("DELETE FROM structure_rules WHERE path = %s", [path])
    if sections:
        db.execute("INSERT INTO structure_rules VALUES (%s, %s)", [path, json.dumps(sections)])


def _format_address(field: FieldAddress) -> tuple[object, ...]:
    return field.source_id << SOURCE_SHIFT, field.field_index, field.path, field.collection


def _compute_key_id(key: StoredKey) -> int:
    reference, target = key.reference, key.target
    return compute_content_id(
        f"{reference.source_id} {reference.field_index} {target.source_id} {target.field_index}"
    )
