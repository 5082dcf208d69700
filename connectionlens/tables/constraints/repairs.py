"""Table repair: a repaired copy and the reason for each change."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from connectionlens.model.table import Table
from connectionlens.rules.dependencies import Dependencies, Dependency, read_dependencies
from connectionlens.tables.catalog import Catalog
from connectionlens.tables.constraints.fd_discovery import find_approximate_dependencies
from connectionlens.tables.constraints.repairer import Repairer
from connectionlens.tables.constraints.source_reliability import estimate_source_weights, find_source_column
from connectionlens.tables.constraints.violations import (
    Violation,
    collect_referenced_columns,
    find_violations,
    select_table_dependencies,
)
from connectionlens.tables.encoding import EncodedTable
from connectionlens.tables.missing_values import NullOverrides

#: Minimum confidence of a discovered dependency.
_MIN_DISCOVERED_CONFIDENCE = 0.75


@dataclass(frozen=True, slots=True)
class Change:
    row: int
    column: str
    old: str
    new: str
    reason: str


@dataclass(frozen=True)
class Repair:
    table: Table
    changes: list[Change]
    #: The violations that remain because the vote is tied.
    unresolved: list[Violation]
    #: The data source column, and the estimated accuracy of each of its values.
    origin: str | None
    reliability: dict[str, float]


def repair_table(
    table: Table,
    fd: Dependencies = (),
    *,
    rules: str | Path | None = None,
    others: Iterable[Table] = (),
    confirmed: NullOverrides | None = None,
    origin: str | None = None,
    discover: bool = True,
    force: bool = False,
) -> Repair:
    """Assign each group of conflicting rows its best-supported value, and fill its null cells.

    `origin` is the data source column. `discover` enables detection of that column and of approximate
    dependencies. `force` removes all violations: a tie selects the first value, and a cell without a valid
    value is emptied.
    """
    catalog = Catalog([table, *others])
    declared = select_table_dependencies(table, catalog, read_dependencies(fd, rules))
    name, referenced_columns = declared[0].table, collect_referenced_columns(declared)
    if origin is not None:
        origin = table.resolve_column_name(origin, "--origin")
    tables = catalog.convert_tables(EncodedTable, confirmed, referenced_columns | {name: table.columns})
    encoded = tables[name]
    repairer = Repairer(encoded, declared, tables)
    reliability: dict[str, float] = {}
    if encoded.row_count and (
        votes := [repairer.create_vote(dependency) for dependency in repairer.variable_dependencies]
    ):
        if discover and origin is None:
            origin = find_source_column(
                encoded, votes, [key for key in encoded.codes if key not in referenced_columns[name]]
            )
        if origin is not None:
            repairer.weights, accuracies = estimate_source_weights(encoded.codes[origin], votes)
            repairer.reason_suffix = f", weighed by {origin}"
            reliability = dict(zip(encoded.texts[origin], accuracies.round(3).tolist(), strict=False))
    if discover:
        repairer.repair_columns(_discover_dependencies(encoded, declared))
    repairer.repair_columns([])
    if force:
        repairer.repair_columns([], break_ties=True)
        repairer.blank_conflicts()
    repaired, changes = _apply_changes(table, repairer)
    return Repair(repaired, changes, find_violations(tables, declared), origin, reliability)


def _discover_dependencies(table: EncodedTable, declared: list[Dependency]) -> list[Dependency]:
    """Return approximate dependencies on the columns that `declared` references. No other column is changed."""
    known = {(dependency.left, dependency.right) for dependency in declared}
    declared_columns = {column for dependency in declared for column in dependency.columns}
    right_columns = [column for column in table.codes if column in declared_columns]
    discovered = find_approximate_dependencies(table, _MIN_DISCOVERED_CONFIDENCE, 1, right_columns)
    return [dependency for dependency, _, _ in discovered if (dependency.left, dependency.right) not in known]


def _apply_changes(table: Table, repairer: Repairer) -> tuple[Table, list[Change]]:
    columns = {column_name: cells.copy() for column_name, cells in table.columns.items()}
    column_indices = {column_name: index for index, column_name in enumerate(columns)}
    changes = []
    for row, column_name in sorted(repairer.reasons, key=lambda cell: (cell[0], column_indices[cell[1]])):
        code = repairer.table.codes[column_name][row]
        if code != repairer.original_codes[column_name][row]:
            new_value = repairer.table.texts[column_name][code]
            changes.append(
                Change(
                    row + 1,
                    column_name,
                    columns[column_name][row],
                    new_value,
                    repairer.reasons[row, column_name],
                )
            )
            columns[column_name][row] = new_value
    return Table(table.name, columns), changes
