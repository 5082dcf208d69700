"""The graph as tables for rule learning: its entities, their relations, and the records that describe them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from connectionlens.model.entity import EntityType
from connectionlens.model.errors import UsageError
from connectionlens.model.table import Table
from connectionlens.pipeline.entity_review import find_entities, get_unique_entity
from connectionlens.rules.matching_dependencies import Attribute, Reference
from connectionlens.storage import entities, foreign_keys, relations, sources, table_views
from connectionlens.storage.database import Database
from connectionlens.tables.catalog import get_short_name
from connectionlens.tables.graph.lookup import get_column_name, pivot_source
from connectionlens.text.normalization import normalize_text

_ENTITY_TYPES = (EntityType.PERSON, EntityType.ORGANIZATION)
_RELATION_COLUMNS = ("subject", "type", "role", "object")
#: The column that is added to a collection for the subject of each record.
_ENTITY_COLUMN = "(entity)"
#: Sources are added in ascending size up to this total node count.
_MAX_NODE_COUNT = 3_000_000


class GraphTables:
    """The tables `person`, `organization` and `relation`, and one table per collection of structured records.

    An entity is represented by its name, followed by its id if it has a homonym.
    """

    def __init__(self, db: Database) -> None:
        self._db = db
        rows = entities.find_by_types(db, _ENTITY_TYPES)
        name_counts = Counter(normalize_text(row.name) for row in rows)
        self._labels = {
            row.id: row.name if name_counts[normalize_text(row.name)] == 1 else f"{row.name} (id:{row.id})"
            for row in rows
        }
        self.tables = [
            Table(
                entity_type, {"name": sorted(self._labels[row.id] for row in rows if row.type == entity_type)}
            )
            for entity_type in map(str, _ENTITY_TYPES)
        ]
        self.notes: list[str] = []
        #: The citation of each row, by table name.
        self.row_locations: dict[str, list[str]] = {
            table.name: table.columns["name"] for table in self.tables
        }
        self._entity_columns = [Attribute("relation", "subject"), Attribute("relation", "object")]
        self._add_relations()
        self._add_collections()

    def list_joins(self) -> list[Reference]:
        """Return the joins on entities, and the foreign keys."""
        entity_joins = [
            Reference(source, target)
            for index, source in enumerate(self._entity_columns)
            for target in self._entity_columns[index:]
        ]
        return entity_joins + list_key_joins(self._db, self.tables)

    def resolve_examples(self, examples: Table, label: str | None) -> Table:
        """Replace each entity name or `id:ID` in `examples` by its representation in the tables.

        A header may be an entity too, since a list of names needs none. An ambiguous name raises `UsageError`.
        """
        columns = {}
        for name, cells in examples.columns.items():
            if normalize_text(name) == normalize_text(label or "label"):
                columns[name] = cells
            else:
                labels = {cell: self._find_label(cell) for cell in {name, *cells}}
                columns[labels[name]] = list(map(labels.__getitem__, cells))
        return replace(examples, columns=columns)

    def _find_label(self, name: str) -> str:
        try:
            find_entities(self._db, name)
        except UsageError:
            # The learner reports the examples that it cannot find.
            return name
        return self._labels.get(get_unique_entity(self._db, name).id, name)

    def _add_relations(self) -> None:
        rows, locations = [], []
        for relation in relations.list_relations(self._db, relations.RelationQuery()):
            if relation.subject_id and relation.object_id and not relation.unclear:
                subject, target = (
                    self._labels.get(int(id_), "") for id_ in (relation.subject_id, relation.object_id)
                )
                rows.append((subject, relation.type, relation.role, target or relation.object))
                locations.append(f"{Path(relation.source).name}, {relation.location}")
        self.tables.append(Table.from_rows("relation", _RELATION_COLUMNS, rows))
        self.row_locations["relation"] = locations

    def _add_collections(self) -> None:
        node_counts = table_views.list_structured_sources(self._db)
        paths = {source_id: path for path, source_id in sorted(sources.get_current_paths(self._db).items())}
        total_node_count = 0
        for source_id in sorted(
            node_counts.keys() & paths.keys(), key=lambda key: (node_counts[key], paths[key])
        ):
            total_node_count += node_counts[source_id]
            if total_node_count > _MAX_NODE_COUNT:
                name = Path(paths[source_id]).name
                self.notes.append(f"Only the relations of {name} are used: its fields exceed the size limit.")
                continue
            self._add_source_collections(source_id, paths[source_id])

    def _add_source_collections(self, source_id: int, path: str) -> None:
        entity_ids = table_views.get_record_entities(self._db, source_id)
        records_by_path = pivot_source(self._db, source_id)
        for record_path, (record_ids, columns) in records_by_path.items():
            if len(record_ids) < 2:
                continue
            name = get_short_name(path)
            if len(records_by_path) > 1:
                name += "_" + normalize_text(record_path).replace(" ", "_")
            while any(table.name.lower() == name.lower() for table in self.tables):
                name += "_"
            labels = [self._labels.get(entity_ids.get(record_id, 0), "") for record_id in record_ids]
            if any(labels):
                columns = {_ENTITY_COLUMN: labels} | columns
                self._entity_columns.append(Attribute(name, _ENTITY_COLUMN))
            self.tables.append(Table(name, columns, path))


def list_key_joins(db: Database, tables: Sequence[Table]) -> list[Reference]:
    """Return the graph's foreign keys between those of `tables` that were read from loaded sources."""

    def find_attributes(source: str, field: str) -> Iterator[Attribute]:
        path = get_column_name("", field)
        for table in tables:
            if table.source == source:
                names = (name for name in table.columns if name == path or path.endswith(f"/{name}"))
                yield from (Attribute(get_short_name(table.name), name) for name in names)

    return [
        Reference(source, target)
        for key in foreign_keys.list_foreign_keys(db)
        for source in find_attributes(key.source, key.field)
        for target in find_attributes(key.target_source, key.target_field)
    ]
