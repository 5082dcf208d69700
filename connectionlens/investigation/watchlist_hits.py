"""Groups the stored matches of a watchlist into hits: one per listed name and matched entity or value."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import NamedTuple

from connectionlens.investigation.results import SourceState, WatchlistHit
from connectionlens.storage import entities, watchlists
from connectionlens.storage.database import Database
from connectionlens.storage.entities import EntityRow
from connectionlens.storage.watchlists import MatchRow, WatchlistRow
from connectionlens.text.normalization import normalize_text


class HitGroup(NamedTuple):
    hit: WatchlistHit
    match_ids: list[int]


def list_hit_groups(
    db: Database, watchlist: WatchlistRow, names: Iterable[str] | None = None
) -> list[HitGroup]:
    """Return the hits of all listed names, or of `names`, dismissed ones included. New ones come first."""
    rows = watchlists.list_matches(db, watchlist.id, names)
    entities_by_old_id = entities.find_successors(db, {row.target_id for row in rows if row.entity_type})
    rows_by_key: defaultdict[tuple[str, Hashable], list[MatchRow]] = defaultdict(list)
    for row in rows:
        rows_by_key[row.name, _get_target_key(row, entities_by_old_id.get(row.target_id))].append(row)
    groups = [
        HitGroup(_build_hit(watchlist.name, group, entities_by_old_id), [row.id for row in group])
        for group in rows_by_key.values()
    ]
    return sorted(
        groups, key=lambda group: (not group.hit.new, group.hit.row, -group.hit.score, group.hit.hit)
    )


def _get_target_key(row: MatchRow, entity: EntityRow | None) -> Hashable:
    """Identify a match across sources. A value or a generic name has a different id in each, so use its text."""
    if entity and entity.joins:
        return entity.id
    return normalize_text(row.matched_text) if row.matched_text else None


def _get_source_state(row: MatchRow) -> SourceState:
    if row.matched_text is None:
        return SourceState.REMOVED
    return SourceState.CURRENT if row.is_source_current else SourceState.SUPERSEDED


def _build_hit(
    watchlist_name: str, rows: list[MatchRow], entities_by_old_id: dict[int, EntityRow]
) -> WatchlistHit:
    state = min(map(_get_source_state, rows), key=list(SourceState).index)
    shown_rows = [row for row in rows if _get_source_state(row) is state]
    best_row = max(shown_rows, key=lambda row: row.score)
    is_current, is_dismissed = state is SourceState.CURRENT, any(row.is_dismissed for row in rows)
    entity = entities_by_old_id.get(best_row.target_id) if is_current else None
    new_rows = [
        row for row in shown_rows if row.is_new and state is not SourceState.REMOVED and not is_dismissed
    ]
    reasons = {
        SourceState.CURRENT: best_row.reason,
        SourceState.SUPERSEDED: f"only in an earlier version of the file; {best_row.reason}",
        SourceState.REMOVED: "its source has been removed",
    }
    return WatchlistHit(
        name=best_row.name,
        match=entity.name if entity else best_row.matched_text,
        score=best_row.score,
        reason=reasons[state],
        id=str(entity.id)
        if entity
        else str(best_row.target_id)
        if is_current and not best_row.entity_type
        else None,
        type=best_row.entity_type,
        mentions=entity.mentions if entity else 0,
        row=best_row.row_number,
        watchlist=watchlist_name,
        first_seen=min(row.created_at for row in rows).isoformat(timespec="seconds"),
        hit=rows[0].id,
        new=bool(new_rows),
        dismissed=is_dismissed,
        status=state,
        sources=_list_source_paths(shown_rows),
        new_sources=_list_source_paths(new_rows),
    )


def _list_source_paths(rows: list[MatchRow]) -> list[str]:
    return sorted({row.source_path for row in rows if row.source_path})
