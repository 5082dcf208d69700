"""A candidate duplicate pair for the user to review."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class DuplicateCandidate:
    """Two entities that are probably the same, each with its id and the location of one mention."""

    left: str
    left_name: str
    left_place: str
    right: str
    right_name: str
    right_place: str
    type: str
    confidence: float
    reasons: str
