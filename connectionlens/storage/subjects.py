"""The subjects of records, the roles of fields, and the collections of each source."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from connectionlens.model.entity import EntityType
from connectionlens.model.subject import RecordSubject, SubjectValue, ValueKind
from connectionlens.model.tree import NON_DATA_PATHS
from connectionlens.model.write_batch import SOURCE_SHIFT
from connectionlens.storage.copy_format import format_array
from connectionlens.storage.database import Database
from connectionlens.storage.source_rows import SELECT_RECORD_NODES, select_source_rows
from connectionlens.storage.sources import delete_source_rows


class FieldRoleRow(NamedTuple):
    source_id: int
    field_id: int
    role: str
    skips_extraction: bool


class CollectionRow(NamedTuple):
    """The records of one source that have the same field. `fields` and `roles` are parallel lists."""

    source: str
    path: str
    name: str
    kind: str
    qualifier: str
    record_count: int
    fields: list[str]
    roles: list[str | None]


def list_subject_ids(db: Database, source_id: int) -> list[int]:
    sql = f"SELECT id FROM {select_source_rows('subject', 'id')} ORDER BY id"
    return db.fetch_column(sql, [format_array([source_id])])


def read_subjects_by_id(db: Database, subject_ids: Sequence[int]) -> list[RecordSubject]:
    """Return those of `subject_ids` that exist, sorted by id."""
    parameters = [format_array(subject_ids)]
    subject_rows = db.fetch_rows(
        "SELECT id, record_id, type, key FROM subject WHERE id = ANY(%s::bigint[]) ORDER BY id", parameters
    )
    if not subject_rows:
        return []
    values: defaultdict[int, list[SubjectValue]] = defaultdict(list)
    for subject_id, node_id, record_id, kind, *text_and_offsets in db.fetch_rows(
        """SELECT subject_id, node_id, record_id, kind, value, start_offset, end_offset
           FROM subject_value WHERE subject_id = ANY(%s::bigint[]) ORDER BY subject_id, ordinal""",
        parameters,
    ):
        values[subject_id].append(SubjectValue(node_id, record_id, ValueKind(kind), *text_and_offsets))
    return [
        RecordSubject(subject_id, record_id, EntityType(entity_type), key, tuple(values[subject_id]))
        for subject_id, record_id, entity_type, key in subject_rows
    ]


def replace_subjects(db: Database, source_ids: Sequence[int], subjects: Sequence[RecordSubject]) -> None:
    for table in ("subject", "subject_value"):
        delete_source_rows(db, table, source_ids)
    db.copy_rows(
        "subject", ((subject.id, subject.record_id, subject.type, subject.key) for subject in subjects)
    )
    db.copy_rows(
        "subject_value",
        (
            (subject.id, ordinal, *value)
            for subject in subjects
            for ordinal, value in enumerate(subject.values)
        ),
    )


def read_field_roles(db: Database, source_id: int) -> set[FieldRoleRow]:
    sql = "SELECT source_id_of(root_id), field_id, role, skips_extraction FROM field_role WHERE root_id = %s"
    return set(db.fetch_as(FieldRoleRow, sql, [source_id << SOURCE_SHIFT]))


def replace_field_roles(db: Database, source_ids: Sequence[int], rows: Iterable[FieldRoleRow]) -> None:
    delete_source_rows(db, "field_role", source_ids)
    db.copy_rows("field_role", ((source_id << SOURCE_SHIFT, *columns) for source_id, *columns in rows))


def list_collections(db: Database) -> list[CollectionRow]:
    """Return the record fields of each source that have values, with the paths of those values in document order."""
    return db.fetch_as(
        CollectionRow,
        f"""WITH first_value AS (
               SELECT source_id, field_id, min(id) AS id FROM field_value
               WHERE field_id NOT IN (SELECT id FROM field WHERE path = ANY(%(non_data_paths)s)) GROUP BY 1, 2
           ), non_data_row AS (
               SELECT (SELECT record_id FROM get_node(first_node_id(source_id) + node_index)) AS id
               FROM field_value, unnest(node_indices) node_index
               WHERE field_id IN (SELECT id FROM field WHERE path = ANY(%(non_data_paths)s))
           ), member AS (
               SELECT v.source_id, rf.path AS record_path, rf.kind, rf.qualifier, f.path, min(v.id) AS id,
                      min(rf.name) AS name, min(r.role) AS role
               FROM first_value v CROSS JOIN get_node(v.id) n JOIN field f ON f.id = v.field_id
               JOIN field rf ON rf.id = (SELECT field_id FROM get_node(n.record_id))
               LEFT JOIN field_role r ON r.root_id = first_node_id(v.source_id) AND r.field_id = v.field_id
               GROUP BY 1, 2, 3, 4, 5
           ), record_count AS (
               SELECT source_id, path AS record_path, kind, qualifier, sum(count)::bigint AS count
               FROM (SELECT source_id_of(id) AS source_id, field_id, count(*) FROM ({SELECT_RECORD_NODES}) record
                     WHERE id NOT IN (SELECT id FROM non_data_row) GROUP BY 1, 2) n
               JOIN field f ON f.id = n.field_id GROUP BY 1, 2, 3, 4
           )
           SELECT s.name, record_path, min(m.name), kind, qualifier, count,
                  array_agg(m.path ORDER BY m.id), array_agg(role ORDER BY m.id)
           FROM member m JOIN record_count USING (source_id, record_path, kind, qualifier)
           JOIN source s ON s.id = source_id
           GROUP BY s.name, record_path, kind, qualifier, count ORDER BY s.name COLLATE "C", min(m.id)""",
        {"non_data_paths": list(NON_DATA_PATHS)},
    )
