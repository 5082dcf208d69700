"""Assembles the result of `schema` from storage."""

from connectionlens.model.schema import Collection, Schema
from connectionlens.model.tree import Field, Kind
from connectionlens.schema.source_tree import format_collection_name
from connectionlens.storage import foreign_keys, subjects
from connectionlens.storage.database import Database


def describe_schema(db: Database) -> Schema:
    collections = [
        Collection(
            source=row.source,
            name=format_collection_name(
                Field(row.path, row.name, Kind(row.kind), detail=row.qualifier), row.source
            ),
            records=row.record_count,
            fields=row.fields,
            roles={path: role for path, role in zip(row.fields, row.roles, strict=True) if role},
        )
        for row in subjects.list_collections(db)
    ]
    return Schema(
        collections,
        foreign_keys.list_foreign_keys(db),
        foreign_keys.list_unlinked_references(db),
        foreign_keys.list_foreign_keys(db, rejected=True),
    )
