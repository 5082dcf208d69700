"""The clean instance of tables under matching dependencies with merge functions (Bertossi, Kolahi, Lakshmanan)."""

from collections.abc import Mapping, Sequence

import numpy as np

from connectionlens.model.errors import build_unknown_name_error
from connectionlens.model.table import Table
from connectionlens.rules.matching_dependencies import MatchingDependency, MergeFunction
from connectionlens.tables.arrays import list_group_rows
from connectionlens.tables.linkage.collective_blocking import CollectiveBlocker
from connectionlens.tables.linkage.record_fusion import merge_values


def enforce_matching_dependencies(
    tables: Mapping[str, Table], dependencies: Sequence[MatchingDependency]
) -> dict[str, Table]:
    """Chase `tables`, whose nulls are blank: give matching rows their merged values, until no further rows match.

    Blocks only grow, and values are always merged from the original cells, so the result is unique.
    """
    blocker = CollectiveBlocker(tables, dependencies)
    while True:
        columns = {name: dict(table.columns) for name, table in tables.items()}
        for dependency in dependencies:
            for column_name, function in dependency.merge:
                cells = _select_cells(tables, dependency, column_name)
                for (table_name, name), merged in zip(
                    cells, _merge_blocks(blocker, cells, function), strict=True
                ):
                    columns[table_name][name] = merged
        instance = {name: Table(name, table_columns) for name, table_columns in columns.items()}
        if not blocker.apply_rules(instance):
            return instance


def _select_cells(
    tables: Mapping[str, Table], dependency: MatchingDependency, column_name: str
) -> dict[tuple[str, str], list[str]]:
    """Return the cells of `column_name` in the tables of `dependency`, keyed by table name and column name."""
    cells = {
        (table_name, name): tables[table_name].columns[name]
        for table_name in dependency.tables
        if (name := tables[table_name].find_column_name(column_name))
    }
    if not cells:
        raise build_unknown_name_error(
            "column", column_name, tables[dependency.tables[0]].columns, dependency.location
        )
    return cells


def _merge_blocks(
    blocker: CollectiveBlocker, cells: Mapping[tuple[str, str], list[str]], function: MergeFunction
) -> list[list[str]]:
    stacked = np.array([cell for column in cells.values() for cell in column], object)
    for rows in list_group_rows(
        np.concatenate([blocker.get_block_ids(table_name) for table_name, _ in cells])
    ):
        if len(rows) > 1:
            stacked[rows] = merge_values(stacked[rows], function)
    return [part.tolist() for part in np.split(stacked, np.cumsum(list(map(len, cells.values())))[:-1])]
