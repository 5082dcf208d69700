"""The tables of a database file as records, and its declared foreign keys as links between them."""

from array import array
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from connectionlens.loaders.grid import TableLayout, TableWriter
from connectionlens.model.tree import ROOT, Field, Kind, Link, Tree

#: Given a table name and column names, yields the values of those columns for each row, in loading order.
ColumnReader = Callable[[str, list[str]], Iterable[Sequence[object]]]


class ForeignKey(NamedTuple):
    table: str
    columns: list[str]
    target_table: str
    target_columns: list[str]


def add_rows(tree: Tree, table: str, layout: TableLayout) -> Sequence[int]:
    """Add `table`, and return the node of each row."""
    node = tree.add(ROOT, tree.field(Field("table", table, Kind.TABLE, f"table {table}")))
    writer = TableWriter(tree, node, layout.column_names, table, ", ")
    return array("q", (writer.add_row(*row) for row in layout.body))


def add_links(
    tree: Tree, key: ForeignKey, row_nodes: Mapping[str, Sequence[int]], read_columns: ColumnReader
) -> None:
    """Link each row of `key.table` to the row that it references. `row_nodes` has the row nodes by table."""
    targets: dict[tuple[str, ...], int | None] = {}
    for row, node in zip(
        read_columns(key.target_table, key.target_columns), row_nodes[key.target_table], strict=True
    ):
        key_values = tuple(map(str, row))
        # A key value that several rows share references none of them.
        targets[key_values] = None if key_values in targets or None in row else node
    label = ", ".join(key.columns)
    for row, node in zip(read_columns(key.table, key.columns), row_nodes[key.table], strict=True):
        if None not in row and (target := targets.get(tuple(map(str, row)))):
            tree.batch.links.append(Link(node, target, label))
