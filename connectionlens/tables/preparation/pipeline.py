"""Preparation pipelines and their TOML form: the `[[prepare]]` and `[[step]]` sections of a rules file."""

import json
import textwrap
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from connectionlens.model.errors import UsageError, build_unknown_name_error
from connectionlens.rules.parser import RuleEntry, RulesFile
from connectionlens.tables.preparation.technique_catalog import load_technique_catalog

_FILE_HEADER = """\
# A preparation pipeline: `connectionlens table prepare TABLE --pipeline THIS-FILE --out NEW.csv` runs it.
# Steps run in order. Change `accept` or `method`, or add, move and delete steps.
"""


@dataclass(frozen=True)
class Step:
    """One technique, applied to `column` or, if that is empty, to all applicable columns."""

    action: str
    column: str = ""
    method: str = ""
    #: The null values of `confirm-nulls`, or the fill value of `constant`.
    values: tuple[str, ...] = ()
    accept: bool = True
    reason: str = field(default="", compare=False)
    #: Source location, for error messages.
    location: str = field(default="step", compare=False)

    def __post_init__(self) -> None:
        techniques = load_technique_catalog().techniques
        if self.action not in techniques:
            raise build_unknown_name_error("action", self.action, techniques, self.location)
        methods = techniques[self.action].methods
        if methods and not self.method:
            raise UsageError(f"{self.location}: {self.action} needs a method: {', '.join(methods)}.")
        if self.method and self.method not in methods:
            raise build_unknown_name_error(f"method of {self.action}", self.method, methods, self.location)
        if self.action in ("confirm-nulls", "drop-column") and not self.column:
            raise UsageError(f"{self.location}: {self.action} needs a column.")
        if self.action in ("drop-duplicates", "drop-near-duplicates") and self.column:
            raise UsageError(f"{self.location}: {self.action} compares whole rows, and takes no column.")
        if self.action == "confirm-nulls":
            if not self.values:
                raise UsageError(f"{self.location}: confirm-nulls requires the key 'values'.")
        elif len(self.values) > (self.method == "constant"):
            raise UsageError(
                f"{self.location}: 'values' is valid only for confirm-nulls, or with one value for constant."
            )


@dataclass(frozen=True)
class Pipeline:
    """Preparation steps and their target analysis."""

    steps: tuple[Step, ...]
    goal: str = ""
    #: The column to predict. It is never a predictor for imputation.
    target: str = ""
    decimal: str | None = None
    #: (action, column, method) of each step that was accepted by default; decisions are relative to these.
    advised: tuple[tuple[str, ...], ...] = ()
    #: (column, value) pairs that override null detection as real.
    kept: tuple[tuple[str, ...], ...] = ()
    location: str = field(default="pipeline", compare=False)

    @classmethod
    def read(cls, path: str | Path) -> Self:
        rules = RulesFile.read(path)
        keys = ("action", "column", "method", "values", "accept")
        steps = tuple(map(_read_step, rules.iter_entries("step", keys)))
        header, *extra_headers = [
            *rules.iter_entries("prepare", ("goal", "target", "decimal", "keep", "advised"))
        ] or [RuleEntry(str(path), {})]
        if extra_headers:
            raise UsageError(f"{extra_headers[0].error_context}: a file has one [[prepare]] section at most.")
        if not steps and not header.keys:
            raise UsageError(f"{path} has no [[step]]. `table advise --save FILE` writes a pipeline.")
        goal, target, decimal = (header.get_value(key, str, "") for key in ("goal", "target", "decimal"))
        if goal and goal not in load_technique_catalog().analyses:
            raise build_unknown_name_error(
                "goal", goal, load_technique_catalog().analyses, header.error_context
            )
        advised, kept = (
            _read_tuple_list(header, "advised", "action", "column", "method"),
            _read_tuple_list(header, "keep", "column", "value"),
        )
        return cls(steps, goal, target, decimal or None, advised, kept, header.error_context)

    def to_toml(self) -> str:
        """Serialize the pipeline, with each step's reason as a comment."""
        header = _format_toml_keys(
            {"goal": self.goal, "target": self.target, "decimal": self.decimal, "keep": self.kept}
        )
        advised = "".join(f"    {_format_toml_value(step)},\n" for step in self.advised)
        sections = [
            _FILE_HEADER,
            f"[[prepare]]\n{header}# Leave this list as it is: your choices are recorded against it.\n"
            f"advised = [\n{advised}]\n",
            *map(_format_step, self.steps),
        ]
        return "\n".join(sections)


def _read_step(entry: RuleEntry) -> Step:
    return Step(
        entry.get_value("action", str),
        entry.get_value("column", str, ""),
        entry.get_value("method", str, ""),
        entry.get_strings("values", required=False),
        entry.get_value("accept", bool, True),
        location=entry.error_context,
    )


def _read_tuple_list(entry: RuleEntry, key: str, *field_names: str) -> tuple[tuple[str, ...], ...]:
    rows = entry.keys.get(key, [])
    if not isinstance(rows, list) or not all(
        isinstance(row, list) and len(row) == len(field_names) for row in rows
    ):
        raise UsageError(f"{entry.error_context}: {key!r} must be a list of [{', '.join(field_names)}].")
    return tuple(tuple(map(str, row)) for row in rows)


def _format_step(step: Step) -> str:
    reason = "".join(character if character.isprintable() else " " for character in step.reason)
    comments = textwrap.wrap(reason, 100)
    if methods := load_technique_catalog().techniques[step.action].methods:
        comments.append(f"Methods: {', '.join(methods)}")
    keys = _format_toml_keys(
        {"action": step.action, "column": step.column, "method": step.method, "values": step.values}
    )
    return (
        "".join(f"# {line}\n" for line in comments)
        + f"[[step]]\n{keys}accept = {_format_toml_value(step.accept)}\n"
    )


def _format_toml_keys(values: dict[str, object]) -> str:
    return "".join(f"{key} = {_format_toml_value(value)}\n" for key, value in values.items() if value)


def _format_toml_value(value: object) -> str:
    # JSON strings, booleans and arrays are valid TOML, except for the DEL character.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
