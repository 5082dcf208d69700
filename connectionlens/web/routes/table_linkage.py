"""Routes for record linkage: the matching pairs, the pairs worth labeling, and their downloads."""

from dataclasses import dataclass
from itertools import islice
from typing import Literal

from fastapi import APIRouter, Response

from connectionlens.model.results import Decision
from connectionlens.model.table import Table
from connectionlens.tables.linkage.results import Linkage
from connectionlens.tables.linkage.statistics import ColumnEvidence, RecordMatch
from connectionlens.web.pagination import build_csv_response
from connectionlens.web.parameters import Limit, Offset
from connectionlens.web.routes.tables import build_table_response, open_table
from connectionlens.web.state import AppState, AppStateDependency, IdleLensDependency

router = APIRouter(prefix="/tables", tags=["tables"])

_QUESTION_COUNT = 5


@dataclass(frozen=True)
class PairLabel:
    left: str
    right: str
    is_match: bool


@dataclass(frozen=True)
class LinkageRequest:
    table: str
    #: Without a second table, the duplicates in `table` are found.
    other: str | None = None
    #: The column that identifies the rows, and is not compared.
    id: str | None = None
    labels: tuple[PairLabel, ...] = ()


@dataclass(frozen=True)
class ExplainedPair:
    left: str
    right: str
    probability: float
    columns: list[ColumnEvidence]


@dataclass(frozen=True)
class LinkageSummary:
    total: int
    cluster_count: int
    compared_columns: list[str]
    #: Whether the tables are loaded sources, whose matches can go to the review queue.
    is_loaded: bool
    notes: list[str]
    #: One page of the matching pairs.
    pairs: list[ExplainedPair]
    #: The unlabeled pairs whose labels would be most informative.
    questions: list[ExplainedPair]


@router.post("/link")
def link_tables(
    state: AppStateDependency, request: LinkageRequest, offset: Offset = 0, limit: Limit = 10
) -> LinkageSummary:
    """Find the rows that describe the same thing, learning from `labels`."""
    linkage = _get_linkage(state, request)
    return LinkageSummary(
        len(linkage),
        len(linkage.clusters()),
        list(linkage.input.comparisons),
        not {request.table, request.other} & state.uploaded_tables.keys(),
        linkage.notes,
        _explain_pairs(linkage, list(islice(linkage, offset, offset + limit))),
        _explain_pairs(linkage, linkage.questions(_QUESTION_COUNT)),
    )


@router.post("/link/{output}", response_class=Response)
def download_linkage(
    state: AppStateDependency, request: LinkageRequest, output: Literal["pairs", "merged", "labels"]
) -> Response:
    """Return as CSV the matching pairs, one merged row per cluster, or the labels as `--labels` reads them."""
    if output == "labels":
        return build_table_response(_build_label_table(request.labels))
    linkage = _get_linkage(state, request)
    return (
        build_table_response(linkage.merged())
        if output == "merged"
        else build_csv_response(RecordMatch._fields, linkage)
    )


@router.post("/link-proposals")
def propose_links(state: AppStateDependency, lens: IdleLensDependency, request: LinkageRequest) -> int:
    """Add the matches of loaded tables to the review queue. Return the number of entity pairs added."""
    return lens.table.propose(_get_linkage(state, request))


@router.post("/link-merge")
def merge_links(state: AppStateDependency, lens: IdleLensDependency, request: LinkageRequest) -> Decision:
    """Merge the entities of the matches of loaded tables, as one decision."""
    return lens.table.merge(_get_linkage(state, request))


def _get_linkage(state: AppState, request: LinkageRequest) -> Linkage:
    def compute_linkage() -> Linkage:
        return state.lens.table.link(
            open_table(state, request.table).table,
            open_table(state, request.other).table if request.other else None,
            id=request.id,
            labels=_build_label_table(request.labels) if request.labels else None,
            review=False,
        )

    return state.cache.get_or_compute(request, compute_linkage)


def _build_label_table(labels: tuple[PairLabel, ...]) -> Table:
    columns = {
        "left": [label.left for label in labels],
        "right": [label.right for label in labels],
        "label": ["yes" if label.is_match else "no" for label in labels],
    }
    return Table("labels", columns)


def _explain_pairs(linkage: Linkage, matches: list[RecordMatch]) -> list[ExplainedPair]:
    return [
        ExplainedPair(match.left, match.right, match.probability, evidence)
        for match, evidence in zip(matches, linkage.explain(matches), strict=True)
    ]
