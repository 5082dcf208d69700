"""FastAPI application factory."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, HTTPException, Request
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles

from connectionlens.lens import Lens
from connectionlens.model.errors import InputError, LensError, UsageError
from connectionlens.web.routes import (
    cases,
    export,
    listing,
    query,
    review,
    screening,
    sources,
    structure,
    table_linkage,
    table_preparation,
    tables,
)
from connectionlens.web.state import AppState

_STATIC_DIRECTORY = Path(__file__).parent / "static"
_ROUTE_MODULES = (
    query,
    listing,
    structure,
    screening,
    cases,
    review,
    sources,
    tables,
    table_preparation,
    table_linkage,
    export,
)


def create_app(lens: Lens, models: Mapping[str, str]) -> FastAPI:
    """Create the app, which must be wrapped in `SecurityMiddleware`. `models` maps languages to NER models
    for uploads.
    """
    app = FastAPI(
        title="ConnectionLens",
        version=version("connectionlens"),
        description="Send the token of the printed link as `Authorization: Bearer TOKEN`.",
        openapi_url="/openapi.json",
        # The Swagger and ReDoc pages load scripts from a CDN.
        docs_url=None,
        redoc_url=None,
        lifespan=_manage_lifespan,
        exception_handlers={LensError: _handle_lens_error},
    )
    app.state.shared = AppState(lens, models)
    for module in _ROUTE_MODULES:
        app.include_router(module.router, prefix="/api")
    app.mount("/static", StaticFiles(directory=_STATIC_DIRECTORY))
    app.add_api_route("/{view:path}", _get_index_page, include_in_schema=False)
    return app


@asynccontextmanager
async def _manage_lifespan(app: FastAPI) -> AsyncIterator[None]:
    state: AppState = app.state.shared
    with state.uploads.acquire_shared_lock():
        yield
        state.jobs.close()


async def _handle_lens_error(_: Request, error: Exception) -> JSONResponse:
    status_code = 400 if isinstance(error, UsageError | InputError) else 503
    return JSONResponse({"detail": str(error)}, status_code)


async def _get_index_page(view: str) -> FileResponse:
    """Return `index.html` for any non-API path. The front end does the routing."""
    if view.startswith("api/"):
        raise HTTPException(404)
    return FileResponse(_STATIC_DIRECTORY / "index.html")
