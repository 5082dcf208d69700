"""The tables of one operation, and the binding of dependencies to them."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from difflib import get_close_matches
from pathlib import PurePath
from typing import TypeVar

from connectionlens.model.errors import UsageError, build_unknown_name_error
from connectionlens.model.table import Table
from connectionlens.rules.dependencies import Dependency, Term
from connectionlens.rules.matching_dependencies import Attribute, Condition, MatchingDependency
from connectionlens.tables.missing_values import NullOverrides, select_overrides

T = TypeVar("T")


def get_short_name(name: str) -> str:
    """Return the table name used in rules and queries: `data/Payments.csv.gz` gives `Payments`."""
    return PurePath(name).name.partition(".")[0] or name


class Catalog:
    """Tables keyed by short name."""

    def __init__(self, tables: Iterable[Table]) -> None:
        self.tables: dict[str, Table] = {}
        for table in tables:
            name = self.find_name(table.name) or get_short_name(table.name)
            if self.tables.setdefault(name, Table(name, table.columns)).columns != table.columns:
                raise UsageError(f"Duplicate table name {name!r}. Pass one of them as NAME=TABLE.")

    def find_name(self, name: str) -> str | None:
        """Return the key that matches `name`, ignoring its directory, suffix and case."""
        return next(
            (table_name for table_name in self.tables if table_name.lower() == get_short_name(name).lower()),
            None,
        )

    def get_table(self, name: str, location: str) -> Table:
        if (table_name := self.find_name(name)) is None:
            error = build_unknown_name_error("table", get_short_name(name), self.tables, location)
            raise UsageError(
                f"{error} To add a table, pass --with [NAME=]TABLE, or another TABLE argument to `learn`."
            )
        return self.tables[table_name]

    def bind_dependencies(self, dependencies: Iterable[Dependency]) -> list[Dependency]:
        """Bind `dependencies` to tables and validate their columns.

        A dependency on an absent table is skipped, unless its table name is a near match of a known one.
        """
        return list(
            dict.fromkeys(bound for dependency in dependencies for bound in self._bind_dependency(dependency))
        )

    def _bind_dependency(self, dependency: Dependency) -> Iterator[Dependency]:
        tables = list(self.tables.values())
        if dependency.table:
            if not self.find_name(dependency.table) and not get_close_matches(
                dependency.table, self.tables, 1, 0.8
            ):
                return
            tables = [self.get_table(dependency.table, dependency.location)]
        if dependency.target:
            target = self.get_table(dependency.target, dependency.location)
            dependency = replace(
                dependency,
                target=target.name,
                right=_resolve_terms(target, dependency.right, dependency.location),
            )
        resolved_counts = [
            sum(bool(table.find_column_name(name)) for name in dependency.columns) for table in tables
        ]
        for table, resolved_count in zip(tables, resolved_counts, strict=True):
            # If no table has all the columns, the closest one raises the error.
            if resolved_count == max(resolved_counts):
                left = _resolve_terms(table, dependency.left, dependency.location)
                right = (
                    dependency.right
                    if dependency.target
                    else _resolve_terms(table, dependency.right, dependency.location)
                )
                if table.name != dependency.target or left != right:
                    yield replace(dependency, table=table.name, left=left, right=right)

    def bind_matching_dependency(self, rule: MatchingDependency) -> MatchingDependency:
        """Return `rule` with catalog table and column names. Unqualified columns belong to the first and last table."""

        def bind_attribute(attribute: Attribute) -> Attribute:
            table = self.get_table(attribute.table, rule.location)
            return Attribute(table.name, table.resolve_column_name(attribute.column, rule.location))

        names = list(self.tables)
        conditions = tuple(
            Condition(bind_attribute(left), bind_attribute(right), exact)
            for left, right, exact in rule.bind_tables(names[0], names[-1]).conditions
        )
        return replace(rule, conditions=conditions)

    def convert_tables(
        self,
        convert: Callable[[Table, NullOverrides], T],
        overrides: NullOverrides | None,
        columns_by_table: Mapping[str, Iterable[str]] | None = None,
    ) -> dict[str, T]:
        """Apply `convert` to each table and its null overrides. `columns_by_table` restricts the columns."""
        converted = {}
        for name, table in self.tables.items():
            required_columns = set(
                table.columns if columns_by_table is None else columns_by_table.get(name, ())
            )
            projection = Table(
                name, {key: cells for key, cells in table.columns.items() if key in required_columns}
            )
            converted[name] = convert(
                projection, select_overrides(projection, self.tables.values(), overrides)
            )
        return converted


def _resolve_terms(table: Table, terms: tuple[Term, ...], location: str) -> tuple[Term, ...]:
    return tuple(Term(table.resolve_column_name(column, location), value) for column, value in terms)
