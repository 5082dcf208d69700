"""The dates of each record, for the `since` and `until` filters and the year facet.

A record is dated by the values of its date fields. If it has none, the dates in its text count instead.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from connectionlens.explore.graph.array_file import read_arrays, write_arrays
from connectionlens.explore.graph.csr import Int32Array
from connectionlens.explore.snapshot import Snapshot
from connectionlens.model.entity import EntityType
from connectionlens.model.errors import UsageError
from connectionlens.model.write_batch import SOURCE_SHIFT
from connectionlens.storage import entities, revision_cache, text_index
from connectionlens.storage.database import Database
from connectionlens.storage.fields import get_fields
from connectionlens.text.dates import is_month_first, parse_date
from connectionlens.text.normalization import tokenize_field_name

#: Increment on any change to how records are dated.
_FORMAT_VERSION = 1
#: Words in the name of a date field. `dp` is MEDLINE's publication date.
_DATE_WORDS = frozenset(
    [
        "date",
        "dated",
        "datetime",
        "timestamp",
        "year",
        "sent",
        "published",
        "created",
        "dp",
        "datum",
        "jahr",
        "fecha",
        "annee",
        "ano",
        "anno",
        "data",
    ]
)
#: Words in the path of a date that describes a person, a cited work or the upkeep of the record.
_UNRELATED_DATE_WORDS = frozenset(
    [
        "birth",
        "born",
        "dob",
        "naissance",
        "nacimiento",
        "ref",
        "reference",
        "references",
        "citations",
        "revised",
        "modified",
        "updated",
        "completed",
        "history",
        "retrieved",
    ]
)
_MAX_DATE_LENGTH = 60
#: A date is encoded as the integer YYYYMMDD.
YEAR_FACTOR = 10_000


class RecordDates(NamedTuple):
    """Parallel arrays, sorted by record vertex. A date without a day or a month covers a range of days."""

    records: Int32Array
    first_days: Int32Array
    last_days: Int32Array


def get_record_dates(db: Database, snapshot: Snapshot) -> RecordDates:
    return revision_cache.load_or_compute(
        db,
        "dates",
        _FORMAT_VERSION,
        lambda: _build_record_dates(db, snapshot),
        lambda file: RecordDates(*read_arrays(file)),
        write_arrays,
    )


def parse_period(since: str | None, until: str | None) -> tuple[int, int]:
    """Return the first day of `since` and the last day of `until` as YYYYMMDD. None is an open end."""
    bounds = []
    for name, text, default in ("since", since, "1001"), ("until", until, "2199"):
        if not (day_range := _parse_day_range(text or default)):
            raise UsageError(f"Expected {name} as YYYY, YYYY-MM or YYYY-MM-DD; got {text!r}.")
        bounds.append(day_range)
    if bounds[0][0] > bounds[1][1]:
        raise UsageError(f"Expected since <= until; got {since=}, {until=}.")
    return bounds[0][0], bounds[1][1]


def _parse_day_range(text: str, month_first: bool = False) -> tuple[int, int] | None:
    if not (date := parse_date(text, month_first)):
        return None
    year = date.year * YEAR_FACTOR
    return year + (date.month or 1) * 100 + (date.day or 1), year + (date.month or 12) * 100 + (
        date.day or 31
    )


def _build_record_dates(db: Database, snapshot: Snapshot) -> RecordDates:
    date_field_ids, unrelated_field_ids = [], []
    for field_id, field in get_fields(db).items():
        if not _UNRELATED_DATE_WORDS.isdisjoint(tokenize_field_name(field.path)):
            unrelated_field_ids.append(field_id)
        elif not _DATE_WORDS.isdisjoint(tokenize_field_name(field.name)):
            date_field_ids.append(field_id)
    node_ids, first_days, last_days = np.fromiter(_iter_field_dates(db, date_field_ids), (np.int64, 3)).T
    records = snapshot.vertices.records[snapshot.get_node_vertices(node_ids)]
    field_dates = np.column_stack((records, first_days, last_days))
    text_dates = _find_text_dates(db, snapshot, unrelated_field_ids)
    rows = np.vstack((field_dates, text_dates[~np.isin(text_dates[:, 0], records)]))
    rows = rows[np.lexsort(rows.T[::-1])]
    is_distinct = np.diff(rows, axis=0, prepend=-1).any(axis=1)
    return RecordDates(*rows[is_distinct].T.astype(snapshot.vertices.records.dtype, order="C"))


def _iter_field_dates(db: Database, field_ids: list[int]) -> Iterator[tuple[int, int, int]]:
    """Yield the node id, first day and last day of each date in the fields `field_ids`."""
    columns = defaultdict(list)
    for field_value in text_index.list_field_texts(db, field_ids, _MAX_DATE_LENGTH):
        columns[field_value.source_id, field_value.field_id].append(field_value)
    for field_values in columns.values():
        month_first = is_month_first(field_value.text for field_value in field_values)
        for field_value in field_values:
            if day_range := _parse_day_range(field_value.text, month_first):
                first_id = field_value.source_id << SOURCE_SHIFT
                yield from ((first_id + index, *day_range) for index in field_value.node_indices)


def _find_text_dates(db: Database, snapshot: Snapshot, unrelated_field_ids: list[int]) -> Int32Array:
    """Return a row of record vertex, first day and last day for each mention of a date."""
    vertices, date_entities = snapshot.vertices, entities.find_by_types(db, [EntityType.DATE])
    day_ranges = np.zeros((snapshot.first_relation - snapshot.first_entity, 2), np.int32)
    entity_vertices = snapshot.get_entity_vertices([entity.id for entity in date_entities])
    for vertex, entity in zip(entity_vertices.tolist(), date_entities, strict=True):
        day_ranges[vertex - snapshot.first_entity] = _parse_day_range(entity.name) or (0, 0)
    mention_ranges = day_ranges[vertices.mention_targets - snapshot.first_entity]
    is_unrelated = np.isin(vertices.field_ids, unrelated_field_ids)[vertices.fields[vertices.mention_nodes]]
    return np.column_stack((snapshot.mentions.records, mention_ranges))[
        (mention_ranges[:, 0] > 0) & ~is_unrelated
    ]
