"""Routes that screen an uploaded list of names, and that manage watchlists."""

import secrets
from typing import Annotated

from fastapi import APIRouter, Body, HTTPException, Request, Response
from starlette.concurrency import run_in_threadpool

from connectionlens.explore.results import ScreeningMatch
from connectionlens.investigation.list_entries import read_list_entries
from connectionlens.investigation.results import Watchlist, WatchlistHit
from connectionlens.model.errors import UsageError
from connectionlens.model.screening import ListEntry
from connectionlens.web.pagination import CachedTable, ResultPage
from connectionlens.web.parameters import FILE_BODY, BodyText, RepeatedQueryParameter, TableQueryDependency
from connectionlens.web.state import AppState, AppStateDependency, IdleLensDependency
from connectionlens.web.uploads import sanitize_path, save_request_body

router = APIRouter(tags=["screening"])

MAX_LIST_BYTES = 50 * 10**6


@router.post("/lists", status_code=201, openapi_extra=FILE_BODY)
async def upload_name_list(
    state: AppStateDependency, request: Request, name: str, column: RepeatedQueryParameter = None
) -> str:
    """Read a table or `.txt` file of names, of up to 50 MB. Return an id that is valid until the server stops."""
    with state.uploads.create_temp_directory() as directory:
        await save_request_body(request, path := directory / sanitize_path(name), MAX_LIST_BYTES)
        names = await run_in_threadpool(read_list_entries, path, column or (), None)
    if not any(entry.name for entry in names):
        raise UsageError(f"{name} contains no name.")
    state.name_lists[list_id := secrets.token_hex(8)] = names
    return list_id


@router.get("/lists/{id}", response_model=ResultPage[ScreeningMatch])
def screen_name_list(
    state: AppStateDependency, query: TableQueryDependency, id: str
) -> ResultPage[ScreeningMatch] | Response:
    """Match each name of an uploaded list against the graph."""

    def screen_names(list_id: str) -> list[ScreeningMatch]:
        return state.lens.screen(_get_name_list(state, list_id))

    return state.cache.get_table(ScreeningMatch, screen_names, id).execute_query(query)


@router.get("/watchlists")
def list_watchlists(state: AppStateDependency) -> list[Watchlist]:
    """List the watchlists, with their numbers of names, hits and new hits."""
    return state.lens.watchlist.list()


@router.post("/watchlists", status_code=201)
def add_watchlist(
    state: AppStateDependency,
    lens: IdleLensDependency,
    name: BodyText,
    list_id: BodyText,
    replace: Annotated[bool, Body()] = False,
) -> Watchlist:
    """Save the uploaded list `list_id` as the watchlist `name`."""
    return lens.watchlist.add(_get_name_list(state, list_id), name, replace=replace)


@router.delete("/watchlists", status_code=204)
def remove_watchlist(lens: IdleLensDependency, name: str) -> None:
    """Delete a watchlist, with its hits and dismissals."""
    lens.watchlist.remove(name)


@router.get("/watchlists/hits", response_model=ResultPage[WatchlistHit])
def list_watchlist_hits(
    state: AppStateDependency,
    query: TableQueryDependency,
    name: str | None = None,
    new: bool = False,
    dismissed: bool = False,
) -> ResultPage[WatchlistHit] | Response:
    """List the hits of the watchlist `name`, or of all, new and strong ones first.

    Only those of the returned page count as viewed.
    """
    watchlist_api = state.lens.watchlist
    hits = watchlist_api.hits(name, new=new, dismissed=dismissed, mark_viewed=False)
    hits.sort(key=lambda hit: (not hit.new, -hit.score))
    if isinstance(page := CachedTable(WatchlistHit, hits).execute_query(query), ResultPage):
        watchlist_api.mark_viewed(*(hit.hit for hit in page.rows if hit.new))
    return page


@router.post("/watchlists/dismiss")
def dismiss_watchlist_hit(
    state: AppStateDependency, hit: Annotated[int, Body()], undo: Annotated[bool, Body()] = False
) -> None:
    """Dismiss the hit with the number `hit`, or restore it."""
    state.lens.watchlist.dismiss(hit, undo=undo)


def _get_name_list(state: AppState, list_id: str) -> list[ListEntry]:
    if list_id not in state.name_lists:
        raise HTTPException(404, "This list expired when the server stopped. Upload it again.")
    return state.name_lists[list_id]
