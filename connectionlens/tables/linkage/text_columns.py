"""Model selection: whether rows are identified by free text or by short fields, and by which columns."""

import numpy as np

from connectionlens.tables.arrays import IndexPairs
from connectionlens.tables.linkage.clustering import compute_margin
from connectionlens.tables.linkage.encoded_column import EncodedColumn
from connectionlens.tables.similarity_join import (
    apply_tf_idf,
    build_token_matrix,
    compute_dot_products,
    find_nearest_neighbors,
)

#: A column with more words per value describes a row but does not identify it.
_MAX_TITLE_WORD_COUNT = 20
#: Minimum number of free-text words per row for the free-text model.
_MIN_TITLE_WORD_COUNT = 5.5
#: A name that repeats more often than this, such as an author, does not identify the rows.
_MIN_NAME_SELECTIVITY = 0.85
_MAX_TESTED_COLUMNS = 12
_MAX_ANCHOR_COLUMNS = 3
_MAX_SEED_QUERIES = 1500
_MIN_SEED_COUNT = 10
#: A column is unrelated if seed pairs are less than this much more similar in it than random pairs.
_MIN_SIMILARITY_LIFT = 0.04


def select_text_columns(columns: list[EncodedColumn], left_row_count: int | None) -> list[EncodedColumn]:
    """Return the columns that form each row's text, or an empty list if short fields identify the rows.

    Descriptions, and columns that are unrelated to the rest of the row, have no influence on the choice.
    """
    textual = [column for column in columns if column.amounts is None]
    short = [column for column in textual if column.mean_word_count <= _MAX_TITLE_WORD_COUNT]
    if any(column.is_text or column.is_name or column.is_open_vocabulary for column in short):
        textual = short
    if _count_text_words(textual) < _MIN_TITLE_WORD_COUNT:
        return []
    related = textual[:_MAX_TESTED_COLUMNS]
    # Within one table, rows that share only a non-identifying field (books of one author) are no evidence.
    if (
        left_row_count is not None
        or _has_identifying_fields(related)
        or sum(column.is_text for column in related) > 1
    ):
        related = _remove_unrelated_columns(related, left_row_count)
    word_count = sum(column.mean_word_count * column.fill_rate for column in related)
    if _count_text_words(related) < max(_MIN_TITLE_WORD_COUNT, word_count / 2) or _has_identifying_fields(
        related
    ):
        return []
    return related


def join_cells(columns: list[EncodedColumn]) -> list[str]:
    """Return the normalized cells of each row, joined by spaces."""
    rows = zip(*(column.decode_cells() for column in columns), strict=True)
    return [" ".join(filter(None, row)) for row in rows]


def _count_text_words(columns: list[EncodedColumn]) -> float:
    return sum(column.mean_word_count * column.fill_rate for column in columns if column.is_text)


def _has_identifying_fields(columns: list[EncodedColumn]) -> bool:
    """Return whether a name column, or several word columns together, distinguish the rows."""
    fields = [column for column in columns if not column.is_text and not column.is_code]
    if any(
        column.is_name and column.selectivity >= _MIN_NAME_SELECTIVITY and column.fill_rate >= 0.9
        for column in fields
    ):
        return True
    information = sum(column.information for column in fields if column.is_open_vocabulary)
    return information >= 1.5 * float(np.log(len(columns[0].codes)))


def _remove_unrelated_columns(
    columns: list[EncodedColumn], left_row_count: int | None
) -> list[EncodedColumn]:
    """Remove the high-cardinality columns in which evident matches agree no more than random pairs.

    Each text column, and the short columns together, propose seed matches. The proposal with the most seeds,
    weighted by the agreement of the other columns, is used for the test.
    """
    tested = [column for column in columns if column.is_text or column.is_open_vocabulary]
    if len(tested) < 2:
        return columns
    matrices = {column.name: apply_tf_idf(build_token_matrix([*column.values, ""])[0]) for column in tested}
    anchors = [[column] for column in tested if column.is_text][:_MAX_ANCHOR_COLUMNS]
    anchors.append([column for column in columns if not column.is_text])
    best_support, unrelated_names = 0.0, set[str]()
    for anchor in filter(None, anchors):
        seeds = _find_seed_pairs(join_cells(anchor), left_row_count)
        if seeds.size < _MIN_SEED_COUNT:
            continue
        shuffled = IndexPairs(seeds.left, np.random.default_rng(0).permutation(seeds.right))
        lifts = {}
        for column in tested:
            if all(column is not member for member in anchor):
                observed, expected = (
                    compute_dot_products(
                        matrices[column.name], IndexPairs(column.codes[pairs.left], column.codes[pairs.right])
                    ).mean()
                    for pairs in (seeds, shuffled)
                )
                lifts[column.name] = (observed - expected) / column.fill_rate**2
        # Among equally confirmed anchors, a short one is more probably the identifying one.
        word_count = max(column.mean_word_count for column in anchor)
        support = seeds.size * (0.2 + sum(lifts.values())) / word_count
        if support > best_support:
            best_support = support
            unrelated_names = {name for name, lift in lifts.items() if lift < _MIN_SIMILARITY_LIFT}
    return [column for column in columns if column.name not in unrelated_names]


def _find_seed_pairs(texts: list[str], left_row_count: int | None) -> IndexPairs:
    """Return pairs of a row sample and their nearest neighbors, where that neighbor is close and unambiguous."""
    matrix = apply_tf_idf(build_token_matrix(texts)[0])
    query_count, offset = left_row_count or len(texts), left_row_count or 0
    queries = np.arange(0, query_count, 1 + query_count // _MAX_SEED_QUERIES)
    neighbors = find_nearest_neighbors(matrix[queries], matrix[offset:], 3)
    pairs = IndexPairs(queries[neighbors.left], neighbors.right + offset)
    pairs = pairs.take(pairs.left != pairs.right)
    similarity = compute_dot_products(matrix, pairs)
    return pairs.take((similarity > 0.5) & (compute_margin(pairs.left, similarity, 0) > 0.1))
