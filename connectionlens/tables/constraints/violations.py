"""Detection of dependency violations."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from connectionlens.model.errors import UsageError
from connectionlens.model.table import Table
from connectionlens.rules.dependencies import Dependencies, Dependency, read_dependencies
from connectionlens.tables.arrays import list_group_rows
from connectionlens.tables.catalog import Catalog, get_short_name
from connectionlens.tables.encoding import EncodedTable
from connectionlens.tables.missing_values import NullOverrides


@dataclass(frozen=True, slots=True)
class Violation:
    """A group of rows that agree on the left side of a dependency and violate it."""

    dependency: str
    #: The left-side values.
    key: tuple[str, ...]
    #: The row count of each right-side value. Empty for an inclusion dependency.
    values: dict[str, int]
    rows: list[int]


def check_table(
    table: Table,
    fd: Dependencies = (),
    *,
    rules: str | Path | None = None,
    others: Iterable[Table] = (),
    confirmed: NullOverrides | None = None,
) -> list[Violation]:
    """Return the violations of the dependencies in `fd` and `rules`. `others` are the inclusion targets."""
    catalog = Catalog([table, *others])
    dependencies = select_table_dependencies(table, catalog, read_dependencies(fd, rules))
    return find_violations(
        catalog.convert_tables(EncodedTable, confirmed, collect_referenced_columns(dependencies)),
        dependencies,
    )


def select_table_dependencies(
    table: Table, catalog: Catalog, dependencies: list[Dependency]
) -> list[Dependency]:
    """Return the dependencies bound to `table`. Raise `UsageError` if there are none, so it is not reported clean."""
    name = get_short_name(table.name)
    table_dependencies = [
        dependency for dependency in catalog.bind_dependencies(dependencies) if dependency.table == name
    ]
    if not table_dependencies:
        raise UsageError(
            f'No dependency applies to table {name!r}. Pass --fd "a, b -> c" or --rules FILE, '
            "or discover candidates with `table check --suggest`."
        )
    return table_dependencies


def collect_referenced_columns(dependencies: Iterable[Dependency]) -> dict[str, set[str]]:
    referenced_columns: dict[str, set[str]] = defaultdict(set)
    for dependency in dependencies:
        referenced_columns[dependency.table].update(dependency.columns)
        if dependency.target:
            referenced_columns[dependency.target].update(term.column for term in dependency.right)
    return referenced_columns


def format_dependency(dependency: Dependency) -> str:
    return str(replace(dependency, table=""))


def find_violations(
    tables: Mapping[str, EncodedTable], dependencies: Iterable[Dependency]
) -> list[Violation]:
    return [
        violation
        for dependency in dependencies
        for violation in (_find_inclusion_violations if dependency.target else _find_functional_violations)(
            tables, dependency
        )
    ]


def find_dangling_keys(
    tables: Mapping[str, EncodedTable], inclusion: Dependency
) -> dict[tuple[str, ...], list[int]]:
    """Return the keys that are absent from the target of `inclusion`, with their row indices."""
    target_keys = set(tables[inclusion.target].get_row_keys(inclusion.right).values())
    rows = defaultdict(list)
    for row, key in tables[inclusion.table].get_row_keys(inclusion.left).items():
        if key not in target_keys:
            rows[key].append(row)
    return rows


def _find_inclusion_violations(
    tables: Mapping[str, EncodedTable], dependency: Dependency
) -> Iterator[Violation]:
    text = format_dependency(dependency)
    for key, rows in find_dangling_keys(tables, dependency).items():
        yield Violation(text, key, {}, [row + 1 for row in rows])


def _find_functional_violations(
    tables: Mapping[str, EncodedTable], dependency: Dependency
) -> Iterator[Violation]:
    table, text = tables[dependency.table], format_dependency(dependency)
    if not (groups := list_group_rows(table.find_conflict_groups(dependency))):
        return
    first_rows = np.array([rows[0] for rows in groups])
    keys = zip(*(table.decode_cells(term.column, first_rows) for term in dependency.left), strict=True)
    codes, texts = table.codes[dependency.right[0].column], table.texts[dependency.right[0].column]
    for key, rows in zip(keys, groups, strict=True):
        counts = {texts[code]: count for code, count in Counter(codes[rows].tolist()).items()}
        yield Violation(text, key, counts, (rows + 1).tolist())
