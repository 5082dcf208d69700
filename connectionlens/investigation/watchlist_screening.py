"""Screens a watchlist against some sources, and reconciles the result with its stored matches."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from connectionlens.explore.name_lookup import EntityIndex, index_entities
from connectionlens.explore.screening import iter_value_matches, screen_names
from connectionlens.explore.screening_filter import EntryFilter, get_filter_version
from connectionlens.model.screening import ListEntry
from connectionlens.model.write_batch import get_source_id
from connectionlens.names.name_match import MIN_EQUIVALENT_SCORE
from connectionlens.storage import entities, text_index, watchlists
from connectionlens.storage.database import Database
from connectionlens.storage.watchlists import MatchRow, NewMatch, SourceVersion, WatchlistRow

#: With more entities, searching for each entry costs less than selecting the entries first.
_MAX_FILTERED_ENTITY_COUNT = 5000


def screen_watchlist(
    db: Database, watchlist: WatchlistRow, entity_index: EntityIndex, names: Collection[str] | None = None
) -> set[str]:
    """Update the matches of `names`, or of all names, in the sources of `entity_index`. Return those that gained one.

    A match that was already known in the same file, or in an earlier version of it, keeps its row, and with it its
    first-seen time and its dismissal.
    """
    sources_by_id = {
        source.id: source
        for source in watchlists.list_current_sources(db)
        if entity_index.source_ids is None or source.id in entity_index.source_ids
    }
    paths_by_checksum = {source.checksum: source.path for source in sources_by_id.values()}
    entries = _select_entries(db, watchlist, entity_index, names)
    matches = list(_find_matches(db, entries, sources_by_id, entity_index))
    old_rows = watchlists.list_matches(db, watchlist.id, {match.name for match in matches})
    successor_ids = entities.get_successor_ids(db, {row.target_id for row in old_rows if row.entity_type})
    candidates: defaultdict[tuple[str, str], list[MatchRow]] = defaultdict(list)
    for row in old_rows:
        if row.source_path and (row.checksum in paths_by_checksum or not row.is_source_current):
            candidates[row.name, row.source_path].append(row)

    updates: dict[int, NewMatch] = {}
    insertions = []
    for match in matches:
        rows = candidates[match.name, paths_by_checksum[match.checksum]]
        if predecessor := _pop_predecessor(rows, match, successor_ids):
            updates[predecessor.id] = match
        else:
            insertions.append(match)
    watchlists.update_matches(db, updates)
    watchlists.delete_other_matches(db, watchlist.id, paths_by_checksum, updates, names)
    watchlists.insert_matches(db, watchlist.id, insertions)
    return {match.name for match in insertions}


def list_affected_names(
    db: Database, watchlist: WatchlistRow, field_value_ids: Collection[int]
) -> set[str] | None:
    """Return the listed names whose matches can depend on the null status of `field_value_ids`, or None for all."""
    entity_ids = watchlists.list_record_entity_ids(db, field_value_ids)
    if len(entity_ids) > _MAX_FILTERED_ENTITY_COUNT:
        return None
    entries, (_, name_index) = watchlists.get_entries(db, watchlist.id), index_entities(db, entity_ids)
    texts = watchlists.list_value_texts(db, field_value_ids)
    indices = _load_filter(db, watchlist, entries).select_entries(db, entries, texts, name_index)
    source_ids = set(map(get_source_id, field_value_ids))
    return {entries[index].name for index in indices}.union(
        watchlists.list_lost_match_names(db, watchlist.id, source_ids)
    )


def _load_filter(db: Database, watchlist: WatchlistRow, entries: list[ListEntry]) -> EntryFilter:
    version = get_filter_version()
    if not (filter_json := watchlists.get_filter(db, watchlist.id, version)):
        watchlists.save_filter(
            db, watchlist.id, version, filter_json := json.dumps(EntryFilter.from_entries(entries))
        )
    return EntryFilter(*json.loads(filter_json))


def _select_entries(
    db: Database, watchlist: WatchlistRow, entity_index: EntityIndex, names: Collection[str] | None
) -> list[ListEntry]:
    """Return the entries of `watchlist`, with a blank in place of each that is not in `names` or cannot match."""
    entries, blank_entry = watchlists.get_entries(db, watchlist.id), ListEntry("")
    if names is not None:
        return [entry if entry.name in names else blank_entry for entry in entries]
    # `add` builds the filter too, so that the next load need not.
    entry_filter, entity_ids = _load_filter(db, watchlist, entries), entity_index.entity_ids
    if entity_ids is None or len(entity_ids) > _MAX_FILTERED_ENTITY_COUNT:
        return entries
    texts = text_index.iter_source_texts(db, entity_index.source_ids or ())
    indices = entry_filter.select_entries(db, entries, texts, entity_index.name_index)
    return [entry if index in indices else blank_entry for index, entry in enumerate(entries)]


def _find_matches(
    db: Database,
    entries: list[ListEntry],
    sources_by_id: Mapping[int, SourceVersion],
    entity_index: EntityIndex,
) -> Iterator[NewMatch]:
    """Yield one match per distinct listed name, matched entity or value, and source."""
    results = screen_names(db, entries, entity_index)
    # If a name is listed twice, its best match comes last and overwrites the other.
    results.sort(key=lambda result: (result.score, -result.row))
    results_by_target = {
        (result.name, int(result.id)): result for result in results if result.match and result.id
    }
    entity_ids = {target_id for (_, target_id), result in results_by_target.items() if result.type}
    source_ids_by_entity = watchlists.get_source_ids_by_entity(db, entity_ids)
    # `screen` stops at the first evidence of a name. A watchlist also lists the sources that have it only as text.
    covered_ids: defaultdict[tuple[str, int], set[int]] = defaultdict(set)
    for (name, target_id), result in results_by_target.items():
        if not result.type:
            covered_ids[name, result.row].add(get_source_id(target_id))
        elif result.score >= MIN_EQUIVALENT_SCORE:
            covered_ids[name, result.row].update(source_ids_by_entity[target_id])
    for (name, row_number), source_ids in covered_ids.items():
        if other_ids := sources_by_id.keys() - source_ids:
            for result in iter_value_matches(db, name, other_ids):
                if result.id:
                    results_by_target[name, int(result.id)] = replace(result, row=row_number)
    for (name, target_id), result in results_by_target.items():
        for source_id in source_ids_by_entity[target_id] if result.type else [get_source_id(target_id)]:
            if source := sources_by_id.get(source_id):
                yield NewMatch(
                    name,
                    result.row,
                    source.checksum,
                    target_id,
                    result.type,
                    result.match or "",
                    result.reason,
                    result.score,
                )


def _pop_predecessor(
    rows: list[MatchRow], match: NewMatch, successor_ids: Mapping[int, int]
) -> MatchRow | None:
    """Remove and return the row of `rows` that recorded `match` before a merge, a reload or an extraction."""
    same_entity = [row for row in rows if successor_ids.get(row.target_id) == match.target_id]
    # A value match becomes an entity match after extraction. A homonym that still exists is not a predecessor.
    same_text = [
        row
        for row in rows
        if row.target_id not in successor_ids
        and (row.matched_text == match.matched_text or (not row.entity_type and match.entity_type))
    ]
    if predecessor := next(iter(same_entity + same_text), None):
        rows.remove(predecessor)
    return predecessor
