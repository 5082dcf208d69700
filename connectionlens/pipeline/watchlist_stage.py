"""The stage that screens every watchlist against the new and changed sources."""

from functools import cache
from itertools import chain

from connectionlens.pipeline.context import StageContext
from connectionlens.storage import watchlists


def run_watchlist_stage(context: StageContext) -> None:
    """Update the matches in `context.source_ids`, and count in the report the new hits that this adds to."""
    db = context.db
    if not context.source_ids or not (rows := watchlists.list_watchlists(db)):
        return
    from connectionlens.explore.name_lookup import EntityIndex
    from connectionlens.investigation.watchlist_hits import list_hit_groups
    from connectionlens.investigation.watchlist_screening import list_affected_names, screen_watchlist

    @cache
    def index_sources(source_ids: frozenset[int]) -> EntityIndex:
        return EntityIndex(db, context.workers, source_ids)

    field_value_ids = list(chain.from_iterable(context.changed_values.values()))
    for watchlist in rows:
        names: set[str] = set()
        if source_ids := frozenset(context.source_ids).difference(context.changed_values):
            names |= screen_watchlist(db, watchlist, index_sources(source_ids))
        if (
            field_value_ids
            and (affected_names := list_affected_names(db, watchlist, field_value_ids)) != set()
        ):
            names |= screen_watchlist(
                db, watchlist, index_sources(frozenset(context.changed_values)), affected_names
            )
        if hit_count := sum(hit.new for hit, _ in list_hit_groups(db, watchlist, names)):
            context.report.watchlist_hits[watchlist.name] = hit_count
