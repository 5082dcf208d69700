"""Parsing of pair tables (training labels and ground truth), and error rates."""

from collections.abc import Sequence
from itertools import chain

from connectionlens.model.errors import InputError
from connectionlens.model.table import Table
from connectionlens.tables.label_values import parse_label
from connectionlens.tables.linkage.statistics import ErrorRates
from connectionlens.text.normalization import normalize_text

#: Match labels keyed by pair of row indices. Right-table indices follow the left-table indices.
PairLabels = dict[tuple[int, int], bool]

_LABEL_COLUMN_NAMES = ("label", "match", "is match", "same", "duplicate", "verdict")


def read_pair_labels(table: Table, row_ids: Sequence[Sequence[str]]) -> PairLabels:
    """Parse the pairs in the first two columns of `table`. Without a label column, every pair is a match."""
    if len(table.columns) < 2:
        raise InputError(
            f"{table.name} must have at least two columns: left id, right id and, optionally, label."
        )
    indices_by_id = [{row_id: row_index for row_index, row_id in enumerate(side)} for side in row_ids]
    offset = len(row_ids[0]) if len(row_ids) == 2 else 0
    first, second, *_ = table.columns
    if first in indices_by_id[0] and second in indices_by_id[-1]:
        # The file has no header row, so its first pair was parsed as the header.
        table = Table(
            table.name, {column_name: [column_name, *cells] for column_name, cells in table.columns.items()}
        )
    label_column = _find_label_column(table)
    left_ids, right_ids, *_ = table.columns.values()
    labels: PairLabels = {}
    for left_id, right_id, label in zip(
        left_ids, right_ids, table.columns[label_column] if label_column else "1" * len(table), strict=True
    ):
        # In a table of pairs, -1 can mean either "no" or "unknown".
        if label.strip() == "-1":
            raise InputError(
                f"{table.name}: ambiguous label '-1' for ({left_id}, {right_id}). Expected yes or no."
            )
        if (is_match := parse_label(label, f"{table.name}, pair ({left_id}, {right_id})")) is None:
            continue
        left_index, right_index = (
            _get_row_index(table, indices_by_id[0], left_id),
            offset + _get_row_index(table, indices_by_id[-1], right_id),
        )
        if (
            left_index != right_index
            and labels.setdefault((min(left_index, right_index), max(left_index, right_index)), is_match)
            != is_match
        ):
            raise InputError(f"{table.name} labels the pair ({left_id}, {right_id}) both yes and no.")
    return labels


def _find_label_column(table: Table) -> str | None:
    extra_columns = list(table.columns)[2:]
    label_columns = (
        column_name for column_name in extra_columns if normalize_text(column_name) in _LABEL_COLUMN_NAMES
    )
    return next(
        chain(
            label_columns, (column_name for column_name in extra_columns[:1] if column_name != "probability")
        ),
        None,
    )


def _get_row_index(table: Table, indices_by_id: dict[str, int], row_id: str) -> int:
    # A spreadsheet may keep the apostrophe that escaped a formula-like id.
    row_index = indices_by_id.get(row_id.strip(), indices_by_id.get(row_id.strip().removeprefix("'")))
    if row_index is None:
        raise InputError(
            f"{table.name}: unknown row {row_id!r}. The first two columns must contain the "
            "left and right --id values, or 1-based row numbers."
        )
    return row_index


def compute_error_rates(predicted: set[tuple[int, int]], truth: PairLabels, pair_count: int) -> ErrorRates:
    """Score `predicted`. If `truth` has non-matches, only its pairs are scored; otherwise all `pair_count` pairs."""
    true_pairs = {pair for pair, is_match in truth.items() if is_match}
    if len(true_pairs) < len(truth):
        predicted, pair_count = predicted & truth.keys(), len(truth)
    true_positive_count = len(predicted & true_pairs)
    false_negative_count, false_positive_count = (
        len(true_pairs) - true_positive_count,
        len(predicted) - true_positive_count,
    )
    return ErrorRates(
        false_negative_count,
        false_positive_count,
        missed_rate=false_negative_count / max(1, len(true_pairs)),
        false_rate=false_positive_count / max(1, pair_count - len(true_pairs)),
        precision=true_positive_count / len(predicted) if predicted else 1.0,
        recall=true_positive_count / len(true_pairs) if true_pairs else 1.0,
        f1=2 * true_positive_count / (len(predicted) + len(true_pairs)) if predicted or true_pairs else 1.0,
    )
