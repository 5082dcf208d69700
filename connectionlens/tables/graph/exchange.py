"""The exchange between `table` operations and the graph: null decisions in, record matches out."""

from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from connectionlens.model.errors import UsageError
from connectionlens.model.results import Decision
from connectionlens.model.table import Table
from connectionlens.pipeline.review_queue import RecordMatch, merge_record_matches, propose_record_matches
from connectionlens.storage import null_overrides, sources
from connectionlens.storage.database import Database
from connectionlens.storage.null_overrides import collapse_whitespace
from connectionlens.tables.graph.lookup import get_column_name, pivot_source

if TYPE_CHECKING:
    from connectionlens.tables.linkage.results import Linkage

#: Matches below this probability are not queued for review, whatever the linkage threshold.
_MIN_PROPOSAL_PROBABILITY = 0.5


def propose_matches(db: Database, linkage: "Linkage") -> int:
    """Add the matches of `linkage` to the review queue, and return the number of entity pairs."""
    with db.transaction():
        if matches := _find_record_matches(db, linkage, _MIN_PROPOSAL_PROBABILITY):
            linkage.queued_count = propose_record_matches(db, matches, _describe_linkage(linkage))
    return linkage.queued_count


def merge_matches(db: Database, linkages: Sequence["Linkage"]) -> Decision:
    """Merge the entities that the matched rows of `linkages` name, as one decision."""
    matches = []
    for linkage in linkages:
        if (linkage_matches := _find_record_matches(db, linkage)) is None:
            names = " and ".join(table.name for table in linkage.input.tables)
            raise UsageError(f"Cannot merge entities: load {names} into the graph first.")
        matches += linkage_matches
    reasons = "; ".join(map(_describe_linkage, linkages))
    return merge_record_matches(db, matches, f"Merged the matches of {reasons}")


def select_null_decisions(db: Database, tables: Iterable[Table]) -> dict[str, dict[str, bool]]:
    """Return the `review null` and `review keep` decisions as null overrides for the values of `tables`."""
    decisions = defaultdict(list)
    for decision in null_overrides.list_active_decisions(db):
        decisions[decision.value].append(decision)
    overrides: defaultdict[str, dict[str, bool]] = defaultdict(dict)
    for table in tables if decisions else ():
        for column_name, cells in table.columns.items():
            for cell in set(cells):
                for decision in decisions.get(collapse_whitespace(cell), ()):
                    if decision.field is None or _is_field_of_column(decision.field, column_name):
                        overrides[column_name][cell.strip()] = decision.is_null
    return overrides


def _find_source_id(db: Database, table: Table) -> int | None:
    """Return the id of the loaded source that `table` was read from."""
    source_ids = sources.get_current_paths(db) if table.source else {}
    return source_ids.get(table.source, source_ids.get(str(Path(table.source).resolve())))


def _find_record_matches(
    db: Database, linkage: "Linkage", min_probability: float = 0
) -> list[RecordMatch] | None:
    """Return the matches of `linkage` as record ids, or None if one of its tables is not loaded.

    A row that changed since its file was loaded has no record, and its matches are omitted.
    """
    tables = linkage.input.tables
    source_ids = [source_id for table in tables if (source_id := _find_source_id(db, table)) is not None]
    if len(source_ids) < len(tables):
        return None
    if not (matches := [match for match in linkage if match.probability >= min_probability]):
        return []
    record_ids = [
        record_id
        for table, source_id in zip(tables, source_ids, strict=True)
        for record_id in _find_record_ids(db, table, source_id)
    ]
    return [
        RecordMatch(left_id, right_id, match.probability)
        for match, left, right in zip(matches, *linkage.find_input_indices(matches), strict=True)
        if (left_id := record_ids[left]) is not None and (right_id := record_ids[right]) is not None
    ]


def _describe_linkage(linkage: "Linkage") -> str:
    """Return the reason that the review queue and the decision log show."""
    names = " and ".join(table.name for table in linkage.input.tables)
    return f"table link of {names} on {', '.join(list(linkage.input.comparisons)[:8])}"


def _is_field_of_column(field: str, column_name: str) -> bool:
    """Return whether `field`, a field's name or path, denotes the column `column_name`."""
    path = get_column_name("", field)
    return column_name == path or path.endswith(f"/{column_name}") or column_name.endswith(f"/{field}")


def _find_record_ids(db: Database, table: Table, source_id: int) -> list[int | None]:
    """Return the id of the record with the same values as each row. Equal rows are assigned in document order."""
    ids_by_content: defaultdict[tuple[str, ...], deque[int]] = defaultdict(deque)
    for record_ids, columns in pivot_source(db, source_id).values():
        for record_id, row in zip(record_ids, zip(*columns.values(), strict=True), strict=True):
            ids_by_content[_build_content_key(row)].append(record_id)
    queues = (ids_by_content[_build_content_key(row)] for row in table.rows())
    return [queue.popleft() if queue else None for queue in queues]


def _build_content_key(cells: Sequence[str]) -> tuple[str, ...]:
    return tuple(sorted(filter(None, map(collapse_whitespace, cells))))
