"""Factories for small synthetic tables."""

from connectionlens.model.table import Table


def build_table(name, header, *rows):
    """Build a table, as in `build_table("t", "a,b", "1,2")`. A row is a comma-separated string or a sequence."""
    cells = [row.split(",") if isinstance(row, str) else row for row in rows]
    return Table(
        name,
        {column_name: [row[index] for row in cells] for index, column_name in enumerate(header.split(","))},
    )
