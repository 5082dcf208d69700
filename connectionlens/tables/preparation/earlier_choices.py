"""Reuse of the decisions that `table prepare` recorded in earlier runs."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from connectionlens.model.errors import UsageError


class DecisionType(StrEnum):
    ACCEPTED = "accepted"
    #: Accepted with another method.
    CHANGED = "changed"
    REJECTED = "rejected"
    #: Run although it was not accepted by default.
    ADDED = "added"
    #: Offered but not enabled.
    SKIPPED = "skipped"


@dataclass(frozen=True, slots=True)
class StepDecision:
    """The user's decision on one step."""

    action: str
    column: str
    method: str
    values: tuple[str, ...]
    choice: DecisionType
    #: The recommended method.
    advised: str
    #: The number of changed cells, or of removed rows or columns.
    changes: int


#: A `.choices.json` file, or any number of files and decisions, oldest first.
EarlierChoices = str | Path | Iterable[str | Path | StepDecision]


class Preferences:
    """The decisions in which the user departed from the advice."""

    def __init__(self, choices: EarlierChoices) -> None:
        self._decisions: defaultdict[str, dict[str, StepDecision]] = defaultdict(dict)
        for item in [choices] if isinstance(choices, str | Path) else choices:
            for decision in [item] if isinstance(item, StepDecision) else _read_decisions(Path(item)):
                self._decisions[decision.action][decision.column] = decision

    def find_decision(self, action: str, column: str) -> StepDecision | None:
        """Return the latest departure for this `action` and `column`.

        For a new column, return the departure that the user made on every earlier column, if there were several.
        """
        decisions = self._decisions[action]
        decision = decisions.get(column)
        if decision is None and column:
            others = [other for other in decisions.values() if other.column]
            if len(others) > 1 and len({(other.choice, other.method, other.values) for other in others}) == 1:
                decision = others[0]
        is_departure = decision and decision.choice not in (DecisionType.ACCEPTED, DecisionType.SKIPPED)
        return decision if is_departure else None


def _read_decisions(path: Path) -> list[StepDecision]:
    try:
        return [
            StepDecision(
                str(entry["action"]),
                str(entry["column"]),
                str(entry["method"]),
                tuple(map(str, entry["values"])),
                DecisionType(entry["choice"]),
                str(entry["advised"]),
                int(entry["changes"]),
            )
            for entry in json.loads(path.expanduser().read_text("utf-8-sig"))
        ]
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise UsageError(f"Cannot read {path} as a .choices.json file of `table prepare`: {error}") from error
