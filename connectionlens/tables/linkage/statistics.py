"""Result types of record linkage."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple


class ClassifierType(StrEnum):
    """The classifier that is trained on labeled pairs."""

    FOREST = "forest"
    TREE = "tree"
    SVM = "svm"
    RULES = "rules"


class RecordMatch(NamedTuple):
    """A matched pair of rows, identified by id or by 1-based row number."""

    left: str
    right: str
    probability: float
    #: The compared columns, grouped by agreement level.
    reason: str


@dataclass(frozen=True, slots=True)
class ColumnEvidence:
    """The comparison of one column for one pair."""

    column: str
    left: str
    right: str
    agreement: str
    #: The Fellegi-Sunter match weight in bits, or None if another model scored the pair.
    weight: float | None


@dataclass(frozen=True, slots=True)
class KeyProfile:
    """Key statistics of a column, estimated from the matches."""

    column: str
    missing: float
    #: Distinct values divided by non-null cells.
    selectivity: float
    #: P(equal | duplicate) and P(duplicate | equal); None if there are no such pairs.
    accuracy: float | None
    confidence: float | None
    #: `approximate key`, `differentiating key` (unequal values exclude a match), or empty.
    role: str


@dataclass(frozen=True, slots=True)
class ErrorRates:
    """Linkage errors against the ground truth."""

    missed: int
    false: int
    #: False negative rate and false positive rate.
    missed_rate: float
    false_rate: float
    precision: float
    recall: float
    f1: float
