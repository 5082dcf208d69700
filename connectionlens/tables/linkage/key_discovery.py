"""Discovery of approximate and differentiating keys (Lenz and Neiling)."""

import numpy as np

from connectionlens.tables.arrays import IndexPairs
from connectionlens.tables.linkage.encoded_column import EncodedColumn
from connectionlens.tables.linkage.statistics import KeyProfile

_APPROXIMATE_KEY_THRESHOLD = 0.8
_DIFFERENTIATING_KEY_THRESHOLD = 0.98


def compute_key_profile(
    column: EncodedColumn, duplicates: IndexPairs, left_row_count: int | None
) -> KeyProfile:
    """Compute the accuracy, P(equal | duplicate), and confidence, P(duplicate | equal), of `column`."""
    codes = IndexPairs(column.codes[duplicates.left], column.codes[duplicates.right]).sort_endpoints()
    comparable_count = int((codes.left >= 0).sum())
    equal_duplicate_count = int(((codes.left >= 0) & (codes.left == codes.right)).sum())
    if left_row_count is None:
        equal_count = int(column.counts @ (column.counts - 1)) // 2
    else:
        equal_count = int(np.dot(*column.count_by_table(left_row_count)))
    accuracy, confidence = (
        equal_duplicate_count / comparable_count if comparable_count else None,
        equal_duplicate_count / equal_count if equal_count else None,
    )
    role = ""
    if column.fill_rate >= 0.5 and min(accuracy or 0, confidence or 0) >= _APPROXIMATE_KEY_THRESHOLD:
        role = "approximate key"
    elif (accuracy or 0) >= _DIFFERENTIATING_KEY_THRESHOLD and len(column.values) > 1:
        role = "differentiating key"
    return KeyProfile(column.name, 1 - column.fill_rate, column.selectivity, accuracy, confidence, role)
