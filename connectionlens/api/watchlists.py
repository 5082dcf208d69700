"""Watchlist operations: saved lists of names that are screened after each load."""

import builtins
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from connectionlens.model.errors import UsageError, build_unknown_name_error

if TYPE_CHECKING:
    from connectionlens.api.session import Session
    from connectionlens.investigation.results import Watchlist, WatchlistHit
    from connectionlens.investigation.watchlist_hits import HitGroup
    from connectionlens.model.screening import ListEntry
    from connectionlens.model.table import Table
    from connectionlens.storage.watchlists import WatchlistRow


class WatchlistApi:
    """`lens.watchlist`."""

    def __init__(self, session: "Session") -> None:
        self._session = session

    def add(
        self,
        names: "str | Path | Table | Iterable[str | ListEntry]",
        name: str | None = None,
        *,
        column: str | Iterable[str] = (),
        encoding: str | None = None,
        replace: bool = False,
    ) -> "Watchlist":
        """Save `names`, given as to `screen`, as the watchlist `name`, and screen it against the whole graph.

        `name` defaults to the stem of the file. With `replace`, an existing list takes the new names, and keeps the
        hits and dismissals of those that remain.
        """
        from connectionlens.explore.name_lookup import EntityIndex
        from connectionlens.investigation.list_entries import read_list_entries
        from connectionlens.investigation.watchlist_screening import screen_watchlist
        from connectionlens.parallel.executor import WorkerPool
        from connectionlens.storage import watchlists

        name = (name or (Path(names).stem if isinstance(names, str | Path) else "")).strip()
        if not name:
            raise UsageError("Expected a `name` for the watchlist.")
        columns = [column] if isinstance(column, str) else list(column)
        entries = read_list_entries(names, columns, encoding)
        if not any(entry.name.strip() for entry in entries):
            raise UsageError(f"The list for watchlist {name!r} contains no name.")
        db = self._session._open_database(create=True)
        # Without the lock, a concurrent load could commit sources that neither it nor this call screens.
        with db.acquire_write_lock(), db.transaction(), WorkerPool() as workers:
            if not replace and any(row.name == name for row in watchlists.list_watchlists(db)):
                raise UsageError(
                    f"Watchlist {name!r} exists. Choose another name (--name), or replace it (--replace)."
                )
            row = watchlists.save_watchlist(db, name, entries)
            screen_watchlist(db, row, EntityIndex(db, workers))
            return self._summarize_watchlist(row)

    def list(self) -> "builtins.list[Watchlist]":
        """Return the watchlists, with their numbers of names, hits and new hits."""
        with self._session._read_transaction():
            return [self._summarize_watchlist(row) for row in self._find_watchlists(None)]

    def hits(
        self,
        name: str | None = None,
        *,
        new: bool = False,
        dismissed: bool = False,
        limit: int | None = None,
        mark_viewed: bool = True,
    ) -> "builtins.list[WatchlistHit]":
        """Return the hits of the watchlist `name`, or of all, new ones first. `dismissed` selects the dismissed ones.

        A hit is new when a source first names its match. It stays new until the first load after it was viewed, which
        is when it is returned here, unless `mark_viewed` is false.
        """
        from connectionlens.storage import watchlists

        with self._session._read_transaction() as db:
            groups = [
                group
                for group in self._list_hit_groups(name)
                if group.hit.dismissed == dismissed and (group.hit.new or not new)
            ][:limit]
        match_ids = [match_id for group in groups if group.hit.new for match_id in group.match_ids]
        if match_ids and mark_viewed:
            watchlists.mark_viewed(db, match_ids)
        return [group.hit for group in groups]

    def mark_viewed(self, *hits: int) -> None:
        """Record that the hits with these numbers were viewed. A hit that no longer exists is ignored."""
        from connectionlens.storage import watchlists

        watchlists.mark_viewed(self._session._db, self._find_match_ids(hits))

    def dismiss(self, *hits: int, undo: bool = False) -> None:
        """Hide the hits with these numbers, also when later sources name the same match. `undo` restores them."""
        from connectionlens.storage import watchlists

        match_ids = self._find_match_ids(hits)
        if unknown_numbers := set(hits).difference(match_ids):
            raise UsageError(
                f"Unknown hit number {min(unknown_numbers)}. `watchlist hits` lists the numbers."
            )
        watchlists.set_dismissed(self._session._db, match_ids, not undo)

    def remove(self, name: str) -> None:
        """Delete the watchlist `name`, with its hits and dismissals."""
        from connectionlens.storage import watchlists

        db = self._session._db
        with db.acquire_write_lock():
            watchlists.delete_watchlist(db, self._find_watchlists(name)[0].id)

    def _find_watchlists(self, name: str | None) -> "builtins.list[WatchlistRow]":
        from connectionlens.storage import watchlists

        rows = watchlists.list_watchlists(self._session._db)
        matching_rows = [row for row in rows if name in (None, row.name)]
        if name is not None and not matching_rows:
            raise build_unknown_name_error("watchlist", name, (row.name for row in rows))
        return matching_rows

    def _find_match_ids(self, hits: Iterable[int]) -> "builtins.list[int]":
        """Return the ids of all matches of the hits with the numbers `hits`."""
        from connectionlens.storage import watchlists

        numbers = set(hits)
        groups = self._list_hit_groups(None, watchlists.list_matched_names(self._session._db, numbers))
        return [
            match_id
            for group in groups
            if not numbers.isdisjoint(group.match_ids)
            for match_id in group.match_ids
        ]

    def _list_hit_groups(
        self, name: str | None, listed_names: "builtins.list[str] | None" = None
    ) -> "builtins.list[HitGroup]":
        from connectionlens.investigation.watchlist_hits import list_hit_groups

        db = self._session._db
        groups = [
            group for row in self._find_watchlists(name) for group in list_hit_groups(db, row, listed_names)
        ]
        return sorted(groups, key=lambda group: not group.hit.new)

    def _summarize_watchlist(self, row: "WatchlistRow") -> "Watchlist":
        from connectionlens.investigation.results import Watchlist
        from connectionlens.investigation.watchlist_hits import list_hit_groups

        hits = [hit for hit, _ in list_hit_groups(self._session._db, row) if not hit.dismissed]
        new_count = sum(hit.new for hit in hits)
        return Watchlist(
            row.name, row.name_count, len(hits), new_count, row.created_at.isoformat(timespec="seconds")
        )
