"""Routes that search and browse the graph."""

from dataclasses import dataclass
from pathlib import PurePath
from typing import Annotated

from fastapi import APIRouter, HTTPException, Path, Query, Response

from connectionlens.explore.results import (
    Connections,
    CoverageWarning,
    Facet,
    Hit,
    Neighbours,
    Record,
    ShowResult,
    Suggestion,
)
from connectionlens.model.results import Overview, Stats
from connectionlens.web.page_renderer import render_page_png
from connectionlens.web.pagination import ResultPage
from connectionlens.web.parameters import Limit, Offset, RepeatedQueryParameter
from connectionlens.web.state import AppStateDependency

router = APIRouter(tags=["query"])


@dataclass(frozen=True)
class SearchPage(ResultPage[Hit]):
    facets: dict[str, tuple[Facet, ...]]
    #: If there is no hit: a respelled query that has hits.
    suggestion: str | None


@router.get("/stats")
def get_stats(state: AppStateDependency) -> Stats:
    """Return the graph's size, and the last build's time by stage."""
    return state.lens.stats()


@router.get("/overview")
def get_overview(state: AppStateDependency) -> Overview:
    """Return the part of the statistics that needs no count of the whole graph."""
    return state.lens.overview()


@router.get("/gaps")
def list_gaps(state: AppStateDependency) -> list[CoverageWarning]:
    """List the unfinished stages and unread files. An empty result is conclusive only if there are none."""
    return state.lens.gaps()


@router.get("/suggest")
def suggest_entities(state: AppStateDependency, q: str, limit: Limit = 8) -> tuple[Suggestion, ...]:
    """List the entities whose name matches the prefix `q`."""
    return state.lens.suggest(q, limit=limit)


@router.get("/search")
def search_text(
    state: AppStateDependency,
    q: str = "",
    source: RepeatedQueryParameter = None,
    field: RepeatedQueryParameter = None,
    format: RepeatedQueryParameter = None,
    entity: RepeatedQueryParameter = None,
    since: str | None = None,
    until: str | None = None,
    facets: bool = False,
    offset: Offset = 0,
    limit: Limit = 25,
) -> SearchPage:
    """List the values that match the query `q`. Without `q`, list the mentions of `entity`."""
    hits = state.lens.search(
        q,
        sources=source or (),
        fields=field or (),
        formats=format or (),
        entity=entity or (),
        since=since,
        until=until,
        facets=facets,
        limit=limit,
        offset=offset,
    )
    return SearchPage(hits, hits.total, hits.facets, hits.suggestion)


@router.get("/connect")
def find_connections(
    state: AppStateDependency,
    name: Annotated[list[str], Query(description="Two to five names, keywords, or `id:` and an id")],
    avoid: RepeatedQueryParameter = None,
    source: RepeatedQueryParameter = None,
    k: Annotated[int, Query(le=100)] = 10,
    max_records: int | None = None,
    stated_only: bool = False,
    weak: bool = False,
    timeout: Annotated[float, Query(le=120)] = 10,
) -> Connections:
    """Return the `k` best connections between the names."""
    return state.lens.connect(
        *name,
        k=k,
        avoid=avoid or (),
        sources=source or (),
        max_records=max_records,
        stated_only=stated_only,
        timeout=timeout,
        weak=weak,
    )


@router.get("/show")
def show_entity(
    state: AppStateDependency, name: str, limit: Annotated[int, Query(le=10**6)] = 5
) -> ShowResult:
    """Return an entity's spellings and, per source, up to `limit` of its ties, mentions and neighbors."""
    return state.lens.show(name, limit=limit)


@router.get("/neighbours")
def list_neighbors(
    state: AppStateDependency,
    id: str,
    avoid: RepeatedQueryParameter = None,
    offset: Offset = 0,
    limit: Limit = 10,
) -> Neighbours:
    """List the nodes adjacent to the node `id`, except those that `avoid` matches."""
    return state.lens.neighbours(id, avoid=avoid or (), limit=limit, offset=offset)


@router.get("/record")
def get_record(state: AppStateDependency, id: str) -> Record:
    """Return the record that contains the node `id`, with each value's null status and mentions."""
    return state.lens.record(id)


@router.get("/pages/{checksum}/{number}", response_class=Response)
def get_page_image(
    state: AppStateDependency, checksum: str, number: Annotated[int, Path(ge=1)], attachment: str = ""
) -> Response:
    """Render a page of a PDF or a scan as PNG. `attachment` is the location of an embedded file in the source."""
    if not (paths := [row.source for row in state.lens.sources() if row.checksum == checksum]):
        raise HTTPException(404, f"No source has the checksum {checksum!r}.")
    content, suffix = b"".join(state.lens.content(checksum)), "".join(PurePath(paths[0]).suffixes)
    return Response(render_page_png(content, number, attachment, suffix), media_type="image/png")
