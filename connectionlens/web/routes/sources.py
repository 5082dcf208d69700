"""Routes that list, upload and remove sources, and that monitor the resulting jobs."""

import os
import secrets
import shutil
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import PurePath

from fastapi import APIRouter, HTTPException, Request, Response
from starlette.concurrency import run_in_threadpool

from connectionlens.model.errors import UsageError
from connectionlens.model.results import Source
from connectionlens.pipeline.settings import validate_options
from connectionlens.web.job_worker import JobAction
from connectionlens.web.jobs import DEFAULT_JOB_OPTIONS, Job, JobOptions
from connectionlens.web.pagination import CachedTable, ResultPage
from connectionlens.web.parameters import FILE_BODY, TableQueryDependency
from connectionlens.web.state import AppStateDependency
from connectionlens.web.uploads import sanitize_path, save_request_body, strip_upload_prefix

router = APIRouter(tags=["sources"])

#: `static/lib/uploads.js` applies the same limit before it sends a file.
MAX_UPLOAD_BYTES = 2 * 10**9
MAX_RULES_BYTES = 10**7


@dataclass(frozen=True, kw_only=True)
class SourceRow(Source):
    """A distinct file content, or a path that failed to load."""

    #: The other paths with the same content.
    copies: list[str]
    #: The 1-based position, by load time, among the rows with the same displayed path. None if there is only one.
    version: int | None


def _group_sources(sources: list[Source]) -> list[SourceRow]:
    sources_by_content = defaultdict(list)
    for source in sorted(sources, key=lambda source: (source.loaded, source.source)):
        sources_by_content[source.checksum or source.source].append(source)
    groups_by_name = defaultdict(list)
    for group in sources_by_content.values():
        groups_by_name[strip_upload_prefix(group[0].source)].append(group)
    return [
        SourceRow(
            **asdict(first), copies=[copy.source for copy in copies], version=version if groups[1:] else None
        )
        for groups in groups_by_name.values()
        for version, (first, *copies) in enumerate(groups, 1)
    ]


@router.get("/sources", response_model=ResultPage[SourceRow])
def list_sources(state: AppStateDependency, query: TableQueryDependency) -> ResultPage[SourceRow] | Response:
    """List each distinct content and each failed file. Rows with a problem come first."""
    rows = _group_sources(state.lens.sources())
    rows.sort(key=lambda row: (not row.problem, strip_upload_prefix(row.source).casefold()))
    return CachedTable(SourceRow, rows).execute_query(query)


@router.get("/source-paths")
def list_source_paths(state: AppStateDependency) -> list[str]:
    """List the shortest form of each loaded file's path and of its directories, as a source filter accepts them."""
    paths = [PurePath(strip_upload_prefix(row.source)) for row in state.lens.sources() if row.nodes]
    if directories := [path.parent for path in paths if path.is_absolute()]:
        root = os.path.commonpath(directories)
        paths = [path.relative_to(root) if path.is_absolute() else path for path in paths]
    return sorted({str(ancestor) for path in paths for ancestor in (path, *path.parents[:-1])})


@router.post("/options", status_code=201, openapi_extra=FILE_BODY)
async def create_upload_options(
    state: AppStateDependency, request: Request, encoding: str | None = None
) -> str:
    """Validate `encoding` and the rules file in the body, if any. Return an id that is valid until the server stops."""
    with state.uploads.create_temp_directory() as directory:
        await save_request_body(request, rules_path := directory / "rules.toml", MAX_RULES_BYTES)
        try:
            await run_in_threadpool(validate_options, None, None, encoding, None, rules_path)
        except UsageError as error:
            raise UsageError(str(error).replace(str(rules_path), "your rules file")) from error
        options_id = secrets.token_hex(8)
        state.upload_options[options_id] = JobOptions(encoding, rules_path.read_text("utf-8-sig"))
    return options_id


@router.post("/sources", status_code=202, openapi_extra=FILE_BODY)
async def upload_source(
    state: AppStateDependency, request: Request, name: str, options: str | None = None, more: bool = False
) -> Job:
    """Load the file in the request body, of up to 2 GB. It never replaces a loaded source.

    `options` is an id from `POST /options`. With `more`, the load waits briefly for the next upload.
    """
    if not (upload_options := state.upload_options.get(options) if options else DEFAULT_JOB_OPTIONS):
        raise HTTPException(404, f"Unknown options id {options!r}. Options expire when the server stops.")
    path = sanitize_path(name)
    with ExitStack() as cleanup:
        directory = state.uploads.create_subdirectory()
        cleanup.callback(shutil.rmtree, directory)
        await save_request_body(request, directory / path, MAX_UPLOAD_BYTES)
        cleanup.pop_all()
    return state.jobs.submit_job(JobAction.LOAD, str(directory), options=upload_options, expects_more=more)


@router.post("/remove", status_code=202)
def remove_sources(state: AppStateDependency, paths: list[str]) -> Job:
    """Remove the sources at `paths`, with every other path that has the same content."""
    sources, removed_paths = state.lens.sources(), set(paths)
    checksums = {source.checksum for source in sources if source.source in removed_paths and source.checksum}
    removed_paths.update(source.source for source in sources if source.checksum in checksums)
    return state.jobs.submit_job(JobAction.REMOVE, *sorted(removed_paths))


@router.post("/extract", status_code=202)
def finish_stages(state: AppStateDependency, language: str | None = None) -> Job:
    """Run pending entity extraction and every other unfinished stage. `language` is read with the default model."""
    from connectionlens.extraction.backends import COMPACT_MODEL

    options = JobOptions(models=((language, COMPACT_MODEL),) if language else ())
    return state.jobs.submit_job(JobAction.EXTRACT, options=options)


@router.get("/jobs")
async def list_jobs(state: AppStateDependency, after: int = 0) -> list[Job]:
    """List this server's jobs whose id is greater than `after`."""
    return [job for job in state.jobs.list_jobs() if job.id > after]


@router.delete("/jobs", status_code=204)
def cancel_jobs(state: AppStateDependency) -> None:
    """Stop all loads and extractions. Committed work is kept."""
    state.jobs.cancel_jobs()
