"""Pipeline execution, and the record of the user's decisions on the advice."""

from dataclasses import dataclass, replace
from pathlib import Path

from connectionlens.model.table import Table
from connectionlens.tables.missing_values import NullOverrides, drop_absent_overrides, select_overrides
from connectionlens.tables.preparation.actions import apply_step
from connectionlens.tables.preparation.earlier_choices import DecisionType, StepDecision
from connectionlens.tables.preparation.pipeline import Pipeline, Step
from connectionlens.tables.preparation.working_table import Change, WorkingTable


@dataclass(frozen=True, slots=True)
class PreparationResult:
    """The result of `table prepare`."""

    table: Table
    choices: list[StepDecision]
    changes: list[Change]
    notes: list[str]


def prepare_table(
    table: Table,
    pipeline: Pipeline | str | Path,
    *,
    confirmed: NullOverrides | None = None,
    decimal: str | None = None,
) -> PreparationResult:
    """Apply the accepted steps of `pipeline` (an object or a file path) to a copy of `table`."""
    if not isinstance(pipeline, Pipeline):
        pipeline = Pipeline.read(pipeline)
    target = pipeline.target and table.resolve_column_name(pipeline.target, pipeline.location)
    steps = [
        replace(step, column=table.resolve_column_name(step.column, step.location))
        if step.accept and step.column
        else step
        for step in pipeline.steps
    ]
    overrides = select_overrides(table, [table], confirmed)
    for name, value in pipeline.kept:
        column = table.resolve_column_name(name, pipeline.location)
        # A saved pipeline also runs on other files, which may not contain the value.
        if drop_absent_overrides([table], {column: [value]}):
            overrides.setdefault(column, {}).setdefault(value, False)
    working_table = WorkingTable(table, target, overrides, decimal or pipeline.decimal)
    advised = {(action, column): method for action, column, method in pipeline.advised}
    choices = []
    for step in steps:
        previous_change_count = len(working_table.changes)
        if step.accept:
            apply_step(step, working_table)
        method = advised.pop((step.action, step.column), None)
        choice, change_count = (
            _classify_decision(step, method),
            len(working_table.changes) - previous_change_count,
        )
        choices.append(
            StepDecision(
                step.action, step.column, step.method, step.values, choice, method or "", change_count
            )
        )
    choices += [
        StepDecision(*deleted, "", (), DecisionType.REJECTED, method, 0)
        for deleted, method in advised.items()
    ]
    return PreparationResult(working_table.output_table, choices, working_table.changes, working_table.notes)


def _classify_decision(step: Step, advised: str | None) -> DecisionType:
    if advised is None:
        return DecisionType.ADDED if step.accept else DecisionType.SKIPPED
    if not step.accept:
        return DecisionType.REJECTED
    return DecisionType.ACCEPTED if step.method == advised else DecisionType.CHANGED
