"""Detect the totals rows of a table. A label alone is not enough, since Total is also a company."""

import re
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal

from connectionlens.loaders.table_headers import TYPED_VALUE, Row, count_nonblank

_TOTAL_LABEL = re.compile(
    r"\b(?:(?:sub|sous|grand)?-?tota(?:le?s?|ux|al|li|lt)|sum|s[ou]mm?[ae]|(?:zwischen|gesamt)summe|(?:ins)?gesamt"
    r"|razem|celkem|toplam|yhteensä|i alt|итого|всего|разом|σύνολο|المجموع)\b|合[计計]|[总總][计計]|小[计計]",
    re.I,
)
_AMOUNT = re.compile(r"([-(−]?)[$€£]?\s?(\d[\d\s.,'’]{0,30}?)(?:[.,](\d{1,2}|\d{4,}))?\s?[$€£%]?\)?")
_MAX_LABEL_LENGTH = 50
_TOLERANCE = Decimal("0.011")
#: The sum of fewer rows is too often a coincidence in a row with no label.
_MIN_UNLABELED_ROW_COUNT = 3


def split_totals(rows: Sequence[Row]) -> tuple[list[Row], list[Row]]:
    """Return the data rows, and the rows that hold the sum of a column: of all rows above, or of the last group."""
    labels = (next(filter(None, cells), "")[:_MAX_LABEL_LENGTH] for _, cells in rows)
    candidates = {index for index, label in enumerate(labels) if _TOTAL_LABEL.search(label)}
    if len(rows) > _MIN_UNLABELED_ROW_COUNT and not rows[-1][1][0].strip():
        candidates.add(len(rows) - 1)
    if not candidates:
        return list(rows), []
    data_rows: list[Row] = []
    total_rows: list[Row] = []
    table_sums, group_sums = defaultdict[int, Decimal](Decimal), defaultdict[int, Decimal](Decimal)
    for index, row in enumerate(rows[: max(candidates) + 1]):
        amounts = {
            column: amount
            for column, cell in enumerate(row[1])
            if (amount := _parse_amount(cell)) is not None
        }
        if index in candidates and _is_total(row[1], amounts, (table_sums, group_sums), data_rows):
            total_rows.append(row)
            group_sums.clear()
            continue
        data_rows.append(row)
        for column, amount in amounts.items():
            table_sums[column] += amount
            group_sums[column] += amount
    return [*data_rows, *rows[max(candidates) + 1 :]], total_rows


def _is_total(
    cells: Sequence[str],
    amounts: dict[int, Decimal],
    sums: Sequence[dict[int, Decimal]],
    data_rows: list[Row],
) -> bool:
    labels = {
        column: cell
        for column, cell in enumerate(map(str.strip, cells))
        if cell and column not in amounts and not TYPED_VALUE.fullmatch(cell)
    }
    if not data_rows or len(labels) > 2 or (labels and not any(map(_TOTAL_LABEL.search, labels.values()))):
        return False
    previous_cells = data_rows[-1][1]
    is_sparse = count_nonblank(cells) < count_nonblank(previous_cells)
    # A number to the left of the label is a row id.
    if (len(labels) == 2 and not is_sparse) or (labels and any(column < min(labels) for column in amounts)):
        return False
    matches = [
        column
        for column, amount in amounts.items()
        if amount and any(abs(amount - totals.get(column, 0)) <= _TOLERANCE for totals in sums)
    ]
    if labels:
        return 2 * len(matches) > len(amounts) or bool(matches and is_sparse)
    return 0 < len(matches) == len(amounts) and all(
        sum(bool(_parse_amount(row[column])) for _, row in data_rows if column < len(row))
        >= _MIN_UNLABELED_ROW_COUNT
        for column in matches
    )


def _parse_amount(cell: str) -> Decimal | None:
    if not (match := _AMOUNT.fullmatch(cell.strip())):
        return None
    sign, whole, fraction = match.groups("0")
    return Decimal(f"{'-' if sign else ''}{re.sub(r'[^0-9]', '', whole) or 0}.{fraction}")
