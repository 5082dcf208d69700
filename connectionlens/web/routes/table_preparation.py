"""Routes that profile a table, advise preparation steps, and apply the accepted ones."""

from dataclasses import dataclass, replace
from typing import Literal

from fastapi import APIRouter, Response

from connectionlens.model.errors import UsageError
from connectionlens.tables.preparation.advice import Advice
from connectionlens.tables.preparation.earlier_choices import StepDecision
from connectionlens.tables.preparation.pipeline import Pipeline
from connectionlens.tables.preparation.profiling import ColumnProfile
from connectionlens.tables.preparation.technique_catalog import load_technique_catalog
from connectionlens.tables.preparation.working_table import Change
from connectionlens.web.pagination import build_csv_response
from connectionlens.web.routes.export import DOWNLOAD_MEDIA_TYPE
from connectionlens.web.routes.tables import build_table_response, open_table
from connectionlens.web.state import AppState, AppStateDependency

router = APIRouter(prefix="/tables", tags=["tables"])

_MAX_PREVIEW_CHANGES = 100


@dataclass(frozen=True)
class TableProfile:
    columns: list[ColumnProfile]
    #: The score of each quality dimension, from 0 to 1.
    quality: dict[str, float]
    notes: list[str]


@dataclass(frozen=True)
class AdvisedStep:
    action: str
    column: str
    reason: str
    accept: bool
    method: str
    #: The alternatives for `method`.
    methods: list[str]


@dataclass(frozen=True)
class StepChoice:
    accept: bool
    method: str


@dataclass(frozen=True)
class PreparationRequest:
    table: str
    goal: str
    #: One for each step of `/advice`, in the same order.
    choices: list[StepChoice]
    target: str | None = None
    algorithm: str | None = None


@dataclass(frozen=True)
class PreparationSummary:
    row_count: int
    choices: list[StepDecision]
    change_count: int
    #: The first changes only.
    changes: list[dict[str, object]]
    notes: list[str]


@router.get("/profile")
def profile_table(state: AppStateDependency, table: str) -> TableProfile:
    """Return each column's type, nulls, selectivity and outliers, and the table's keys and duplicates."""

    def compute_profile() -> TableProfile:
        profile = state.lens.table.profile(open_table(state, table).table)
        return TableProfile(profile.columns, profile.quality, [*profile.summary(), *profile.notes])

    return state.cache.get_or_compute((TableProfile, table), compute_profile)


@router.get("/algorithms")
def list_algorithms() -> list[str]:
    """List the learning algorithms for which `/advice` can tailor its steps."""
    return list(load_technique_catalog().algorithms)


@router.get("/advice")
def advise_preparation(
    state: AppStateDependency, table: str, goal: str, target: str | None = None, algorithm: str | None = None
) -> list[AdvisedStep]:
    """List, in execution order, the steps that prepare the table for the analysis `goal`."""
    advice, catalog = _get_advice(state, table, goal, target, algorithm), load_technique_catalog()
    column_types = {column.column: column.type for column in advice.profile.columns}

    def list_methods(action: str, column: str) -> list[str]:
        methods = catalog.techniques[action].methods
        return [
            name
            for name in methods
            if column not in column_types or column_types[column] in catalog.methods[name].types
        ]

    return [
        AdvisedStep(
            step.action,
            step.column,
            step.reason,
            step.accept,
            step.method,
            list_methods(step.action, step.column),
        )
        for step in advice.pipeline.steps
    ]


@router.post("/prepare", response_model=PreparationSummary)
def prepare_table(
    state: AppStateDependency,
    request: PreparationRequest,
    output: Literal["summary", "table", "changes", "pipeline"] = "summary",
) -> PreparationSummary | Response:
    """Apply the chosen steps to a copy of the table. `table` and `changes` are CSV; `pipeline` is a rules file."""
    pipeline = _apply_choices(
        _get_advice(state, request.table, request.goal, request.target, request.algorithm).pipeline,
        request.choices,
    )
    if output == "pipeline":
        return Response(pipeline.to_toml(), media_type=DOWNLOAD_MEDIA_TYPE)
    result = state.cache.get_or_compute(
        (request.table, pipeline),
        lambda: state.lens.table.prepare(open_table(state, request.table).table, pipeline),
    )
    if output == "table":
        return build_table_response(result.table)
    if output == "changes":
        return build_csv_response(Change._fields, result.changes)
    changes = [change._asdict() for change in result.changes[:_MAX_PREVIEW_CHANGES]]
    return PreparationSummary(len(result.table), result.choices, len(result.changes), changes, result.notes)


def _get_advice(state: AppState, table: str, goal: str, target: str | None, algorithm: str | None) -> Advice:
    return state.cache.get_or_compute(
        (Advice, table, goal, target, algorithm),
        lambda: state.lens.table.advise(
            open_table(state, table).table, goal=goal, target=target, algorithm=algorithm
        ),
    )


def _apply_choices(pipeline: Pipeline, choices: list[StepChoice]) -> Pipeline:
    if len(choices) != len(pipeline.steps):
        raise UsageError(
            f"Expected {len(pipeline.steps)} choices, one per advised step; got {len(choices)}. Reload the advice."
        )
    steps = zip(pipeline.steps, choices, strict=True)
    return replace(
        pipeline,
        steps=tuple(replace(step, accept=choice.accept, method=choice.method) for step, choice in steps),
    )
