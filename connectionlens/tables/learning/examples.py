"""Example parsing: labels, head columns and candidate enumeration."""

import math
import random
from collections.abc import Sequence
from itertools import product

import numpy as np

from connectionlens.model.errors import InputError, UsageError
from connectionlens.model.table import Table
from connectionlens.rules.matching_dependencies import Attribute
from connectionlens.tables.arrays import Int64Array
from connectionlens.tables.encoding import NULL_CODE
from connectionlens.tables.label_values import parse_label
from connectionlens.tables.learning.facts import FactBase, Relation
from connectionlens.tables.learning.join_discovery import JoinGraph
from connectionlens.text.normalization import normalize_text

#: The codes of an example's cells.
Example = tuple[int, ...]

#: Maximum sample size of each class.
MAX_EXAMPLES = 5000
MAX_CANDIDATES = 2_000_000


def split_labels(
    examples: Table, label: str | None, negatives: Table | None
) -> tuple[Table, list[bool | None]]:
    """Return `examples` without the label column, and the labels. Without that column, all are positive."""
    label = label or next(
        (column_name for column_name in examples.columns if normalize_text(column_name) == "label"), None
    )
    raw_labels = ["1"] * len(examples) if label is None else examples.column(label, "--label")
    labels = [
        parse_label(raw_label, f"{examples.name}, row {row}") for row, raw_label in enumerate(raw_labels, 1)
    ]
    columns = {column_name: cells for column_name, cells in examples.columns.items() if column_name != label}
    if negatives is not None:
        negatives = rename_columns_by_position(negatives, list(columns))
        columns = {
            column_name: cells + negatives.column(column_name) for column_name, cells in columns.items()
        }
        labels += [False] * len(negatives)
    return Table(examples.name, columns), labels


def restore_header_row(table: Table, facts: FactBase) -> Table:
    """If the header of `table` is a data row (a headerless list of names), restore it as the first row."""
    column_names = {column_name for relation in facts.relations.values() for column_name in relation.codes}
    if any(
        column_name in column_names or column_name.isdigit() or not facts.contains_value(column_name)
        for column_name in table.columns
    ):
        return table
    columns = enumerate(table.columns.items(), 1)
    return Table(
        table.name, {str(column_number): [first, *cells] for column_number, (first, cells) in columns}
    )


def rename_columns_by_position(table: Table, column_names: Sequence[str]) -> Table:
    """Rename the columns of `table` to `column_names` if the counts are equal and no name is shared."""
    if len(table.columns) != len(column_names) or table.columns.keys() & set(column_names):
        return table
    return Table(table.name, dict(zip(column_names, table.columns.values(), strict=True)))


def encode_examples(facts: FactBase, table: Table, head: Sequence[str]) -> list[Example]:
    return list(
        zip(*(facts.encode_cells(table.column(column_name)).tolist() for column_name in head), strict=True)
    )


def build_example_relation(examples: Sequence[Example], head: Sequence[str]) -> Relation:
    codes = np.array(examples, np.int64).reshape(-1, len(head)).T
    return Relation("example", dict(zip(head, codes, strict=True)), np.arange(len(examples)))


def find_head_columns(
    facts: FactBase, join_graph: JoinGraph, table: Table, key: Sequence[str]
) -> dict[str, list[Attribute]]:
    """Return the columns that identify an example, each with the table columns that contain its values."""
    column_names = list(dict.fromkeys(key or table.columns))
    if not column_names:
        raise UsageError(f"{table.name} has a label column but no identifying column.")
    relation = build_example_relation(encode_examples(facts, table, column_names), column_names)
    head_columns = {
        column_name: attributes
        for column_name, attributes in join_graph.find_candidate_columns(relation).items()
        if attributes
    }
    if unmatched := [
        column_name
        for column_name in column_names
        if column_name not in head_columns and (key or not head_columns)
    ]:
        raise UsageError(
            f"No table contains the values of column {unmatched[0]!r} of {table.name}. Examples must use the values "
            "of a table column, and its name too if they are numeric."
        )
    for column_name, (attribute, *_) in head_columns.items() if not key else ():
        # Rows copied from a table are identified by its key; their other cells are features.
        is_row_copy = head_columns.keys() <= facts.relations[attribute.table].codes.keys()
        if (
            is_row_copy
            and _is_unique(relation.codes[column_name])
            and _is_unique(join_graph.domains[attribute].cells)
        ):
            return {column_name: head_columns[column_name]}
    return head_columns


def name_headerless_columns(head_columns: dict[str, list[Attribute]]) -> dict[str, list[Attribute]]:
    """Name headerless example columns after the table columns that contain their values."""
    renamed = {attributes[0].column: attributes for attributes in head_columns.values()}
    return (
        renamed if all(map(str.isdigit, head_columns)) and len(renamed) == len(head_columns) else head_columns
    )


def _is_unique(codes: Int64Array) -> bool:
    return len(set(codes.tolist()) - {NULL_CODE}) == len(codes)


def enumerate_candidates(facts: FactBase, head_columns: Sequence[Attribute]) -> list[Example]:
    """Return the distinct rows of one table if it has all head columns, else the Cartesian product."""
    columns = [facts.get_relation(table).get_column(column).tolist() for table, column in head_columns]
    if len({table for table, _ in head_columns}) == 1 and len(set(head_columns)) == len(head_columns):
        return [row for row in dict.fromkeys(zip(*columns, strict=True)) if NULL_CODE not in row]
    values = [[code for code in dict.fromkeys(column) if code != NULL_CODE] for column in columns]
    if math.prod(map(len, values)) > MAX_CANDIDATES:
        raise InputError(
            f"The example columns have more than {MAX_CANDIDATES:,} value combinations. Pass negative examples "
            "for learning, and explicit candidates when applying rules."
        )
    return list(product(*values))


def sample_examples(examples: list[Example]) -> list[Example]:
    """Return at most `MAX_EXAMPLES` examples, independent of input order."""
    return random.Random(0).sample(sorted(examples), min(len(examples), MAX_EXAMPLES))
