"""Application state shared by the routes."""

from collections.abc import Mapping
from typing import Annotated

from fastapi import Depends, HTTPException, Request

from connectionlens.lens import Lens
from connectionlens.model.screening import ListEntry
from connectionlens.model.table import Table
from connectionlens.web.jobs import JobOptions, JobQueue
from connectionlens.web.result_cache import ResultCache
from connectionlens.web.uploads import UploadDirectory


class AppState:
    def __init__(self, lens: Lens, models: Mapping[str, str]) -> None:
        self.lens = lens
        self.jobs = JobQueue(lens, models)
        self.uploads = UploadDirectory(lens.inbox())
        self.cache = ResultCache(lens.revision)
        #: Uploaded name lists, tables and options by id. They are kept in memory only.
        self.name_lists: dict[str, list[ListEntry]] = {}
        self.uploaded_tables: dict[str, Table] = {}
        self.upload_options: dict[str, JobOptions] = {}


# A coroutine, because FastAPI runs synchronous dependencies in a thread pool.
async def _get_app_state(request: Request) -> AppState:
    state: AppState = request.app.state.shared
    return state


AppStateDependency = Annotated[AppState, Depends(_get_app_state)]


async def _get_lens_if_idle(state: AppStateDependency) -> Lens:
    """Reject a write during a job. It would block until the job ends, when the displayed entities may be stale."""
    if state.jobs.list_active_jobs():
        raise HTTPException(409, "A job is modifying the graph. Try again when it has ended.")
    return state.lens


IdleLensDependency = Annotated[Lens, Depends(_get_lens_if_idle)]
