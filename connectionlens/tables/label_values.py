"""Parsing of the yes and no labels of training examples and pairs."""

from connectionlens.model.errors import InputError

_POSITIVE_LABELS = (
    *("1", "1.0", "+", "x", "yes", "y", "true", "positive", "pos"),
    *("match", "same", "oui", "vrai"),
)
_NEGATIVE_LABELS = (
    *("0", "0.0", "-1", "-", "no", "n", "false", "negative", "neg"),
    *("non-match", "non match", "non_match", "different", "non", "faux"),
)


def parse_label(cell: str, location: str) -> bool | None:
    """Return the label in `cell`, or None if it is blank. Raise `InputError`, prefixed with `location`, if invalid."""
    label = cell.strip().lower().replace(",", ".").removesuffix(".")
    if label and label not in _POSITIVE_LABELS + _NEGATIVE_LABELS:
        raise InputError(f"{location}: invalid label {cell.strip()!r}. Expected yes or no, or 1 or 0.")
    return label in _POSITIVE_LABELS if label else None
