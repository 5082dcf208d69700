"""Selection of the preparation techniques that apply to a table and benefit an analysis."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from connectionlens.model.errors import UsageError, build_unknown_name_error
from connectionlens.model.table import Table
from connectionlens.tables.missing_values import NullOverrides, select_overrides
from connectionlens.tables.preparation.cross_validation import DEFAULT_MODELS
from connectionlens.tables.preparation.earlier_choices import DecisionType, EarlierChoices, Preferences
from connectionlens.tables.preparation.imputer_ranking import (
    MIN_VALIDATION_ROWS,
    ImputerCandidate,
    rank_imputers,
)
from connectionlens.tables.preparation.matrix import Series
from connectionlens.tables.preparation.pipeline import Pipeline, Step
from connectionlens.tables.preparation.profiling import ColumnProfile, Profile, profile_table
from connectionlens.tables.preparation.regressors import REGRESSORS, Regressor
from connectionlens.tables.preparation.technique_catalog import evaluate_conditions, load_technique_catalog
from connectionlens.tables.preparation.type_inference import MAX_CATEGORIES, ColumnType, TypedColumn

_MAX_QUOTED_VALUES = 3
_MAX_QUOTE_LENGTH = 40


@dataclass(frozen=True, slots=True)
class PreparationAction:
    """One recommended action. An empty `column` means the whole table."""

    dimension: str
    action: str
    column: str
    method: str
    #: Whether the action runs by default.
    accept: bool
    reason: str
    values: tuple[str, ...] = ()
    candidates: list[ImputerCandidate] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Advice:
    """The result of `table advise`."""

    #: Grouped by quality dimension.
    actions: list[PreparationAction]
    #: The same actions in execution order.
    pipeline: Pipeline
    profile: Profile


def advise_preparation(
    table: Table,
    *,
    goal: str,
    target: str | None = None,
    algorithm: str | None = None,
    choices: EarlierChoices = (),
    check: bool = False,
    confirmed: NullOverrides | None = None,
    decimal: str | None = None,
) -> Advice:
    """Recommend preparation steps for `goal` and, optionally, its learning `algorithm`.

    The departures from earlier advice in `choices` are repeated. `check` cross-validates the top imputation methods.
    """
    _validate_goal(goal, target)
    target = target and table.resolve_column_name(target, "--target")
    family, models = _get_algorithm_traits(goal, algorithm)
    preferences = Preferences(choices)
    profile = profile_table(table, confirmed=confirmed, decimal=decimal)
    target_series = _encode_target(profile._typed_columns[target], goal) if target else None
    overrides = select_overrides(table, [table], confirmed)
    actions = [
        _build_confirmation_action(name, values) for name, values in overrides.items() if any(values.values())
    ]
    kept_values = tuple(
        (name, value) for name, values in overrides.items() for value in values if not values[value]
    )
    applicable = _find_applicable_actions(profile, target, {"goal": goal, "family": family})
    actions += _choose_imputation(applicable, profile, target, target_series, check, models)
    # Decisions are recorded against the default advice, so that a repeated departure stays a departure.
    advised = tuple((action.action, action.column, action.method) for action in actions if action.accept)
    actions = [_apply_preference(action, preferences, profile) for action in actions]
    steps = tuple(
        Step(action.action, action.column, action.method, action.values, action.accept, action.reason)
        for action in actions
    )
    dimensions = list(load_technique_catalog().dimensions)
    actions.sort(key=lambda action: dimensions.index(action.dimension))
    return Advice(actions, Pipeline(steps, goal, target or "", decimal, advised, kept_values), profile)


def _validate_goal(goal: str, target: str | None) -> None:
    analyses = load_technique_catalog().analyses
    if goal not in analyses:
        raise build_unknown_name_error("goal", goal, analyses, "--goal")
    if bool(target) != bool(analyses[goal]):
        raise UsageError(
            f"{goal} has no target column: omit --target."
            if target
            else f"{goal} requires a target column: pass --target."
        )


def _get_algorithm_traits(goal: str, name: str | None) -> tuple[str, Sequence[Regressor]]:
    """Return the family of the algorithm `name`, and the regressors that represent it."""
    if name is None:
        return "", DEFAULT_MODELS
    algorithms = {
        key: value for key, value in load_technique_catalog().algorithms.items() if goal in value.goals
    }
    if name not in algorithms:
        raise build_unknown_name_error(f"algorithm for {goal}", name, algorithms, "--algorithm")
    return algorithms[name].family, [REGRESSORS[algorithms[name].model]]


def _apply_preference(
    action: PreparationAction, preferences: Preferences, profile: Profile
) -> PreparationAction:
    """Return `action` with the user's earlier decision on it, if that is valid for the type of its column."""
    decision = preferences.find_decision(action.action, action.column)
    # Suspected nulls are specific to their values, so their confirmation is never generalized.
    if decision is None or (action.action == "confirm-nulls" and decision.values != action.values):
        return action
    if decision.choice is DecisionType.REJECTED:
        return replace(action, accept=False, reason=f"{action.reason} You rejected this step earlier.")
    catalog = load_technique_catalog()
    if decision.method not in (catalog.techniques[action.action].methods or [""]):
        return action
    column = profile._typed_columns.get(action.column)
    if decision.method and column and column.type not in catalog.methods[decision.method].types:
        return action
    reason = f"{action.reason} You chose {decision.method or 'this step'} earlier."
    return replace(action, accept=True, method=decision.method, values=decision.values, reason=reason)


def _encode_target(target: TypedColumn, goal: str) -> Series:
    if len(target.counts) < 2:
        raise UsageError(f"--target: {target.name!r} needs at least two different values.")
    if load_technique_catalog().analyses[goal] == "numbers":
        if target.type not in (ColumnType.NUMBER, ColumnType.BOOLEAN):
            raise UsageError(f"--target: {target.name!r} is not numeric. Try --goal classification.")
        return target.series
    if len(target.counts) > MAX_CATEGORIES:
        raise UsageError(
            f"--target: {target.name!r} has {len(target.counts):,} values, and classes are limited to "
            f"{MAX_CATEGORIES}. For numbers, use --goal regression."
        )
    return target.encode_classes()


def _build_confirmation_action(column: str, values: dict[str, bool]) -> PreparationAction:
    null_values = tuple(value for value, missing in values.items() if missing)
    reason = f"You confirmed that {_quote_values(null_values)} means missing."
    return PreparationAction("completeness", "confirm-nulls", column, "", True, reason, null_values)


def _find_applicable_actions(
    profile: Profile, target: str | None, analysis: dict[str, str]
) -> list[PreparationAction]:
    features_by_scope = {
        "table": [_compute_table_features(profile, target)],
        "column": [_compute_column_features(profile, column, target) for column in profile.columns],
    }
    return [
        PreparationAction(
            technique.improves,
            name,
            features["column"],
            next(iter(technique.methods), ""),
            technique.accept is not None and evaluate_conditions(technique.accept, features | analysis),
            technique.reason.format_map(features),
            features["suspects"] if name == "confirm-nulls" else (),
        )
        for name, technique in load_technique_catalog().techniques.items()
        if analysis["goal"] in technique.benefits
        for features in features_by_scope[technique.scope]
        if evaluate_conditions(technique.when, features | analysis)
    ]


def _compute_table_features(profile: Profile, target: str | None) -> dict[str, Any]:
    numeric = [
        column
        for column in profile._typed_columns.values()
        if column.type is ColumnType.NUMBER and column.name != target
    ]
    deviations = [
        np.nanstd(column.series.values) for column in numeric if len(set(column.numbers.values())) > 1
    ]
    return {
        "column": "",
        "duplicates": profile.duplicates,
        "near_duplicates": profile.near_duplicates or 0,
        "identifiers": sum(
            column.type is ColumnType.IDENTIFIER and column.distinct == profile.rows - profile.duplicates
            for column in profile.columns
        ),
        "spread_ratio": max(deviations) / min(deviations) if deviations else 1,
    }


def _compute_column_features(profile: Profile, column: ColumnProfile, target: str | None) -> dict[str, Any]:
    feature_names = ("column", "type", "missing", "disguised", "suspected", "outliers", "misfits", "variants")
    typed_column = profile._typed_columns[column.column]
    return {
        **{name: getattr(column, name) for name in feature_names},
        **{f"{issue}_examples": _quote_values(values) for issue, values in column.examples.items()},
        "role": "target" if column.column == target else "predictor",
        "missing_share": column.missing / max(column.rows, 1),
        "formatted": sum(map(typed_column.counts.__getitem__, typed_column.formatted_values)),
        "disguised_values": _quote_values(null.value for null in column.disguised_values),
        "suspected_values": "; ".join(
            f"{_quote_values([null.value])}: {null.reason}" for null in column.suspected_values
        ),
        "suspects": tuple(null.value for null in column.suspected_values),
    }


def _quote_values(values: Iterable[str]) -> str:
    quoted = [repr(value[:_MAX_QUOTE_LENGTH] + "…" * (len(value) > _MAX_QUOTE_LENGTH)) for value in values]
    return ", ".join(quoted[:_MAX_QUOTED_VALUES] + ["…"] * (len(quoted) > _MAX_QUOTED_VALUES))


def _choose_imputation(
    actions: list[PreparationAction],
    profile: Profile,
    target: str | None,
    target_series: Series | None,
    check: bool,
    models: Sequence[Regressor],
) -> list[PreparationAction]:
    """Assign a method to each imputation action, and insert one table-level imputation action before them."""
    imputations = [action for action in actions if action.action == "impute"]
    if not imputations:
        return actions
    if check and (target_series.is_observed.sum() if target_series else profile.rows) < MIN_VALIDATION_ROWS:
        raise UsageError(f"--check needs at least {MIN_VALIDATION_ROWS} rows to cross-validate on.")
    columns = {
        name: column.series
        for name, column in profile._typed_columns.items()
        if column.is_model_input and name != target
    }
    names = [action.column for action in imputations]
    reason = "One method for every column, if you prefer that to the steps for each."
    actions.insert(
        actions.index(imputations[0]), replace(imputations[0], column="", accept=False, reason=reason)
    )
    return [
        _assign_method(
            action,
            rank_imputers(columns, [action.column] if action.column else names, target_series, check, models),
        )
        if action.action == "impute"
        else action
        for action in actions
    ]


def _assign_method(action: PreparationAction, candidates: list[ImputerCandidate]) -> PreparationAction:
    best = candidates[0]
    evidence = (
        "Probability of being in the top three, from trials on other tables: "
        + ", ".join(f"{candidate.method} {candidate.chance:.0%}" for candidate in candidates)
        if best.score is None
        else "Cross-validated on this table: "
        + ", ".join(f"{candidate.method} {candidate.score:.4f}" for candidate in candidates)
    )
    reason = f"{action.reason} Fill with {load_technique_catalog().methods[best.method].does}. {evidence}."
    return replace(action, method=best.method, reason=reason, candidates=candidates)
