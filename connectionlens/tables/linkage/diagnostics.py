"""Detection of degenerate fits, whose matches are unreliable."""

import numpy as np

from connectionlens.tables.arrays import Int64Array
from connectionlens.tables.linkage.input_rows import LinkageRows
from connectionlens.tables.linkage.matcher import ScoredPairs

_UNCERTAIN_RANGE = (0.2, 0.8)
_MIN_SUSPICIOUS_COUNT = 20
#: A cluster with more than this fraction of the rows is more probably a category than one entity.
_MAX_CLUSTER_FRACTION = 0.2


def diagnose_fit(rows: LinkageRows, scored: ScoredPairs, cluster_ids: Int64Array) -> list[str]:
    """Return one warning per symptom of a degenerate fit."""
    warnings = []
    row_count = min(rows.row_counts)
    if row_count >= _MIN_SUSPICIOUS_COUNT and all(
        not column.is_open_vocabulary and column.selectivity < 0.2 for column in rows.columns
    ):
        warnings.append(
            "Degenerate fit: every compared column is a category, so equal rows may be different entities. "
            "Compare a name or an identifier with --on."
        )
    low, high = _UNCERTAIN_RANGE
    uncertain_count = int(((scored.probability > low) & (scored.probability < high)).sum())
    if uncertain_count > max(_MIN_SUSPICIOUS_COUNT, (scored.probability >= high).sum()):
        warnings.append(
            f"Degenerate fit: {uncertain_count:,} pairs have a probability between {low} and {high}, more than are "
            "confident matches. Label some with --ask and --labels."
        )
    largest = int(np.bincount(cluster_ids).max(initial=0))
    if rows.left_row_count is None and largest > max(
        _MIN_SUSPICIOUS_COUNT, _MAX_CLUSTER_FRACTION * len(rows)
    ):
        warnings.append(
            f"Degenerate fit: one cluster has {largest:,} of the {len(rows):,} rows. If they share a default value, "
            "mark it with --null."
        )
    return warnings
