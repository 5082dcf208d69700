"""The tables of one linkage run, with their row ids, compared columns and encoded rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from connectionlens.model.errors import UsageError
from connectionlens.model.table import Table
from connectionlens.tables.linkage.column_selection import (
    concatenate_cells,
    find_id_columns,
    get_row_ids,
    select_comparisons,
)
from connectionlens.tables.linkage.input_rows import LinkageRows
from connectionlens.tables.linkage.schema_matching import ColumnGroup
from connectionlens.tables.missing_values import NullOverrides, blank_nulls, select_overrides


@dataclass(frozen=True)
class LinkageInput:
    """One table to deduplicate, or two tables to link."""

    tables: list[Table]
    #: `tables` without their id columns, and with nulls blanked.
    clean_tables: list[Table]
    id_columns: list[str | None]
    row_ids: list[list[str]]
    #: The column group of each comparison, keyed by comparison name.
    comparisons: dict[str, ColumnGroup]
    rows: LinkageRows

    @classmethod
    def from_tables(
        cls,
        tables: list[Table],
        id: str | None = None,
        on: Sequence[str] = (),
        overrides: NullOverrides | None = None,
    ) -> Self:
        id_columns = find_id_columns(tables, id)
        if id_column := next((name for name in on if name in id_columns), None):
            raise UsageError(
                f"--on: {id_column!r} is the id column, which is not compared. Pass another --id."
            )
        row_ids = list(map(get_row_ids, tables, id_columns))
        # An id column is not compared, so its overrides are irrelevant.
        overrides = {name: values for name, values in (overrides or {}).items() if name not in id_columns}
        projections = [
            table.select_columns([name for name in table.columns if name != id_column])
            for table, id_column in zip(tables, id_columns, strict=True)
        ]
        clean_tables = [
            blank_nulls(table, select_overrides(table, projections, overrides)) for table in projections
        ]
        comparisons = select_comparisons(clean_tables, on)
        cells = {name: concatenate_cells(clean_tables, group) for name, group in comparisons.items()}
        rows = LinkageRows.from_cells(
            cells, sum(map(len, tables)), len(tables[0]) if len(tables) == 2 else None
        )
        if rows.pair_count and not rows.columns:
            raise UsageError("Found no column with values to compare. Pair the columns with --on LEFT=RIGHT.")
        return cls(tables, clean_tables, id_columns, row_ids, comparisons, rows)

    @property
    def paired_names(self) -> dict[str, str]:
        """The left column of each right column that is compared with exactly one."""
        return {
            group[-1][0]: group[0][0] for group in self.comparisons.values() if len(group[0] + group[-1]) == 2
        }

    @property
    def unused_columns(self) -> list[str]:
        """The columns that are neither ids nor compared."""
        unused = []
        for side, table in enumerate(self.clean_tables):
            compared = {name for group in self.comparisons.values() for name in group[side]}
            unused += [name for name in table.columns if name not in compared]
        return unused
