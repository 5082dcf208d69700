"""Constraints on imputed numbers: integrality, and the orderings that always hold between columns."""

from collections.abc import Iterable

import numpy as np

from connectionlens.tables.preparation.matrix import Array
from connectionlens.tables.preparation.type_inference import TypedColumn

#: An ordering must hold in at least this many rows, and fail in none.
_MIN_ORDERED_ROWS = 5


def constrain_estimates(column: TypedColumn, estimates: Array, others: Iterable[TypedColumn]) -> Array:
    """Clip `estimates`, one per row of `column`, to the numeric `others` that always bound it in its row.

    If every observed value is an integer, the estimates are rounded to integers.
    """
    values = column.series.values
    lower, upper = np.full(len(values), -np.inf), np.full(len(values), np.inf)
    for other in others:
        differences = other.series.values - values
        differences = differences[~np.isnan(differences)]
        if len(differences) >= _MIN_ORDERED_ROWS:
            if differences.min() >= 0:
                upper = np.fmin(upper, other.series.values)
            if differences.max() <= 0:
                lower = np.fmax(lower, other.series.values)
    if not column.style.decimals:
        estimates, lower, upper = np.round(estimates), np.ceil(lower), np.floor(upper)
    return np.asarray(np.clip(estimates, lower, upper))
