"""Selection of the id column and of the columns to compare."""

from collections import Counter
from collections.abc import Sequence

from connectionlens.model.errors import UsageError
from connectionlens.model.table import Table
from connectionlens.tables.linkage.schema_matching import ColumnGroup, match_columns


def find_id_columns(tables: Sequence[Table], id: str | None) -> list[str | None]:
    """Return each table's id column: `id` if given, else a unique, non-null column named `id`, else None."""
    if id is not None:
        return list(_parse_column_pair(tables, id, "--id"))
    return [
        next(
            (
                name
                for name, cells in table.columns.items()
                if name.strip().lower() == "id" and not _find_id_error(cells)
            ),
            None,
        )
        for table in tables
    ]


def get_row_ids(table: Table, column_name: str | None) -> list[str]:
    """Return the stripped cells of the id column, or 1-based row numbers if `column_name` is None."""
    if column_name is None:
        return [str(row_number) for row_number in range(1, len(table) + 1)]
    if error := _find_id_error(table.columns[column_name]):
        raise UsageError(f"--id: {column_name!r} is not a valid id column of {table.name}: {error}.")
    return [cell.strip() for cell in table.columns[column_name]]


def _find_id_error(cells: list[str]) -> str:
    counts = Counter(map(str.strip, cells))
    if counts[""]:
        return "it has empty cells"
    return next((f"{row_id!r} occurs in {count} rows" for row_id, count in counts.items() if count > 1), "")


def _parse_column_pair(tables: Sequence[Table], text: str, option: str) -> list[str]:
    """Parse `column` or `left=right` into one column name per table."""
    is_single_name = len(tables) == 1 or "=" not in text or text in tables[0].columns
    column_names = [text] * len(tables) if is_single_name else [part.strip() for part in text.split("=", 1)]
    return [table.resolve_column_name(name, option) for table, name in zip(tables, column_names, strict=True)]


def select_comparisons(tables: Sequence[Table], on: Sequence[str]) -> dict[str, ColumnGroup]:
    """Return the column group of each comparison, keyed by comparison name."""
    if on:
        return {
            text: [[column_name] for column_name in _parse_column_pair(tables, text, "--on")] for text in on
        }
    usable_columns = [
        {name: cells for name, cells in table.columns.items() if not _is_row_counter(cells)}
        for table in tables
    ]
    groups = (
        match_columns(*usable_columns)
        if len(tables) == 2
        else [[[column_name]] for column_name in usable_columns[0]]
    )
    return {"=".join(dict.fromkeys("+".join(side) for side in group)): group for group in groups}


def _is_row_counter(cells: list[str]) -> bool:
    """Return whether `cells` are consecutive row numbers."""
    if len(cells) < 2 or not all(cell.strip().isdecimal() and len(cell) < 16 for cell in cells):
        return False
    numbers = set(map(int, cells))
    return len(numbers) == len(cells) and min(numbers) <= 1 and max(numbers) < 1.2 * len(cells)


def concatenate_cells(tables: Sequence[Table], column_names: ColumnGroup) -> list[str]:
    """Return the cells of one comparison: those of the left table, then those of the right."""
    cells: list[str] = []
    for table, side in zip(tables, column_names, strict=True):
        parts = [table.columns[column_name] for column_name in side]
        cells += parts[0] if len(parts) == 1 else map(" ".join, zip(*parts, strict=True))
    return cells
