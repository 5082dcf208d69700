"""Routes that record, list and undo review decisions."""

from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import APIRouter, Body, Path, Response

from connectionlens.model.results import Decision
from connectionlens.web.pagination import CachedTable, ResultPage
from connectionlens.web.parameters import BodyText, Limit, OptionalBodyText, TableQueryDependency
from connectionlens.web.state import AppStateDependency, IdleLensDependency

router = APIRouter(prefix="/review", tags=["review"])


@dataclass(frozen=True)
class CandidateEntity:
    id: str
    name: str
    place: str


@dataclass(frozen=True)
class DuplicateCandidate:
    """Two entities that are probably the same."""

    left: CandidateEntity
    right: CandidateEntity
    type: str
    confidence: float
    reasons: str


@router.get("/queue")
def list_duplicate_candidates(state: AppStateDependency, limit: Limit = 50) -> list[DuplicateCandidate]:
    """List the undecided pairs, by descending expected benefit."""
    return [
        DuplicateCandidate(
            CandidateEntity(str(pair.left), pair.left_name, pair.left_place),
            CandidateEntity(str(pair.right), pair.right_name, pair.right_place),
            pair.type,
            pair.confidence,
            pair.reasons,
        )
        for pair in state.lens.review.queue(limit)
    ]


@router.get("/log", response_model=ResultPage[Decision])
def list_decisions(state: AppStateDependency, query: TableQueryDependency) -> ResultPage[Decision] | Response:
    """List the decisions, newest first."""
    return CachedTable(Decision, state.lens.review.log()[::-1]).execute_query(query)


@router.post("/merge")
def merge_entities(lens: IdleLensDependency, entity: BodyText, other: OptionalBodyText = None) -> Decision:
    """Merge two entities, given by id or name. Without `other`, make a generic-looking name linkable."""
    return lens.review.merge(entity, *filter(None, [other]))


@router.post("/ignore")
def ignore_entity(lens: IdleLensDependency, entity: BodyText) -> Decision:
    """Mark a name as generic, so that it links no records."""
    return lens.review.ignore(entity)


@router.post("/split")
def split_entity(
    lens: IdleLensDependency,
    entity: BodyText,
    other: OptionalBodyText = None,
    source: OptionalBodyText = None,
) -> Decision:
    """Declare `entity` and `other` distinct, or move the mentions in `source` to a new entity."""
    return lens.review.split(entity, other, source=source)


@router.post("/key")
def decide_foreign_key(
    lens: IdleLensDependency,
    source: BodyText,
    field: BodyText,
    target_source: BodyText,
    target_field: BodyText,
    reject: Annotated[bool, Body()] = False,
) -> Decision:
    """Confirm, declare or reject a foreign key. A table of a file is given as `file#table`."""
    return lens.review.key(source, field, target_source, target_field, reject=reject)


@router.post("/values/{verdict}")
def override_null_status(
    lens: IdleLensDependency,
    verdict: Literal["null", "keep"],
    value: BodyText,
    field: OptionalBodyText = None,
) -> Decision:
    """Mark `value` as null or as real, in `field` or in every field."""
    return (lens.review.null if verdict == "null" else lens.review.keep)(value, field=field)


@router.delete("/log/{number}")
def undo_decision(lens: IdleLensDependency, number: Annotated[int, Path(ge=1, lt=2**31)]) -> Decision:
    """Undo the decision with the id `number`."""
    return lens.review.undo(number)
