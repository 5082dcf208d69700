"""Routes that read, edit and export cases."""

from typing import Annotated

from fastapi import APIRouter, Body, Response

from connectionlens.explore.results import Answer
from connectionlens.investigation.results import Case, CaseSummary, Verdict
from connectionlens.model.errors import UsageError
from connectionlens.web.parameters import BodyText, OptionalBodyText
from connectionlens.web.routes.export import DOWNLOAD_MEDIA_TYPE
from connectionlens.web.state import AppStateDependency

router = APIRouter(tags=["cases"])

OptionalBodyNumber = Annotated[int | None, Body()]


@router.get("/cases")
def list_cases(state: AppStateDependency) -> list[CaseSummary]:
    """List the cases, with their numbers of items and notes."""
    return state.lens.case.list()


@router.get("/case")
def get_case(state: AppStateDependency, name: str) -> Case:
    """Return the items, notes and diagram of the case `name`."""
    return state.lens.case.show(name)


@router.post("/case/items", status_code=201)
def add_case_item(
    state: AppStateDependency,
    case: BodyText,
    answer: Answer | None = None,
    entity: OptionalBodyText = None,
    record: OptionalBodyText = None,
) -> int:
    """Pin an answer of `/connect`, or an entity or a record by its id. Return the item's number."""
    if not (item := answer or (entity and f"id:{entity}") or (record and state.lens.record(record))):
        raise UsageError("Expected one of `answer`, `entity` and `record`.")
    return state.lens.case.add(case, item)


@router.post("/case/notes")
def annotate_case(
    state: AppStateDependency,
    case: BodyText,
    text: BodyText = "",
    item: OptionalBodyNumber = None,
    step: OptionalBodyNumber = None,
    verdict: Annotated[Verdict | None, Body()] = None,
) -> None:
    """Add a note to a case, an item or a step, or set a step's verdict."""
    state.lens.case.note(case, text, item=item, step=step, verdict=verdict)


@router.delete("/case", status_code=204)
def remove_from_case(
    state: AppStateDependency, name: str, item: int | None = None, note: int | None = None
) -> None:
    """Delete an item or a note of the case `name`; with neither, the whole case."""
    state.lens.case.remove(name, item=item, note=note)


@router.get("/case/export", response_class=Response)
def export_case(state: AppStateDependency, name: str) -> Response:
    """Return the case `name` as one HTML evidence file."""
    with state.uploads.create_temp_directory() as directory:
        path = state.lens.case.export(name, directory / "case.html")
        return Response(path.read_bytes(), media_type=DOWNLOAD_MEDIA_TYPE)
