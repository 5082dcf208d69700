"""Comparison levels: the discretized agreement of two rows in each column."""

import os
from concurrent.futures import ThreadPoolExecutor
from enum import IntEnum
from functools import partial

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import OSA, Prefix
from rapidfuzz.process import cpdist

from connectionlens.tables.arrays import BoolArray, Float64Array, IndexPairs, Int64Array
from connectionlens.tables.linkage.encoded_column import EncodedColumn
from connectionlens.tables.linkage.input_rows import LinkageRows
from connectionlens.tables.similarity_join import compute_dot_products

#: Shape (column count, pair count).
LevelMatrix = NDArray[np.int8]


class ComparisonLevel(IntEnum):
    DIFFERENT = 0
    LOOSE = 1
    SIMILAR = 2
    CLOSE = 3
    EQUAL = 4
    #: The value occurs in another column of the other row.
    SWAPPED = 5
    MISSING = 6


#: The lower bounds of `LOOSE`, `SIMILAR` and `CLOSE`.
_SIMILARITY_THRESHOLDS = (0.45, 0.65, 0.85)
_MIN_CLOSE_RATIO = 0.99
#: From this mean word count, trigram cosine similarity supplements the edit distance.
_MIN_PHRASE_WORD_COUNT = 2.3
#: Above this mean word count, the edit distance is not computed.
_MAX_EDIT_WORD_COUNT = 20
_MIN_CATEGORY_COUNT = 3
_AGREEMENT_LABELS = ("equal", "swapped", "similar", "partly alike", "different")
#: `MISSING` maps past the last label, and is omitted from reasons.
_LABEL_INDEX_BY_LEVEL = np.array([4, 3, 2, 2, 0, 1, 5], np.int8)


def compare_pairs(rows: LinkageRows, pairs: IndexPairs) -> LevelMatrix:
    """Return the comparison level of each of `pairs` in each column."""
    with ThreadPoolExecutor(os.cpu_count()) as executor:
        levels = np.array(list(executor.map(partial(_compare_column, rows, pairs), rows.columns)))
    for first, second, mapped_codes in rows.swappable_columns:
        is_unequal = levels[[first, second]] % ComparisonLevel.MISSING <= ComparisonLevel.LOOSE
        indices = np.flatnonzero(is_unequal.all(axis=0))
        left, right = pairs.take(indices)
        first_codes, second_codes = rows.columns[first].codes, rows.columns[second].codes
        for column, own, other in (first, left, right), (second, right, left):
            is_swapped = mapped_codes[first_codes[own]] == second_codes[other]
            levels[column, indices[is_swapped]] = ComparisonLevel.SWAPPED
    return levels


def format_reasons(rows: LinkageRows, pairs: IndexPairs, is_indirect: BoolArray) -> list[str]:
    """Return each pair's columns grouped by agreement: `equal: name, town; similar: born`."""
    if not pairs.size:
        return []
    label_indices = _LABEL_INDEX_BY_LEVEL[compare_pairs(rows, pairs)]
    patterns = np.ascontiguousarray(np.vstack([label_indices, is_indirect]).T + 1, np.uint8)
    keys = patterns.view(f"S{patterns.shape[1]}").ravel().tolist()
    column_names = [column.name for column in rows.columns]
    return list(map({key: _format_reason(column_names, key) for key in set(keys)}.__getitem__, keys))


def compute_numeric_similarity(left: Float64Array, right: Float64Array) -> Float64Array:
    """Return 1 minus the relative difference, clipped to [0, 1]."""
    magnitude = np.maximum(np.maximum(abs(left), abs(right)), 1e-12)
    return np.clip(1 - abs(left - right) / magnitude, 0, 1)


def _format_reason(column_names: list[str], pattern: bytes) -> str:
    groups: list[list[str]] = [[] for _ in range(len(_AGREEMENT_LABELS) + 1)]
    for column_name, label_number in zip(column_names, pattern, strict=False):
        groups[label_number - 1].append(column_name)
    parts = [
        f"{label}: {', '.join(group)}"
        for label, group in zip(_AGREEMENT_LABELS, groups, strict=False)
        if group
    ]
    return "; ".join(["through other rows"] * (pattern[-1] - 1) + parts)


def _compare_column(rows: LinkageRows, pairs: IndexPairs, column: EncodedColumn) -> LevelMatrix:
    codes = IndexPairs(column.codes[pairs.left], column.codes[pairs.right]).sort_endpoints()
    levels = np.where(codes.left < 0, np.int8(ComparisonLevel.MISSING), np.int8(ComparisonLevel.EQUAL))
    unequal = np.flatnonzero((codes.left >= 0) & (codes.left != codes.right))
    if rows.left_row_count is None and column.is_closed_vocabulary:
        # Two frequent categories are different however similar their labels are.
        is_frequent = (
            np.minimum(*(column.counts[side] for side in codes.take(unequal))) >= _MIN_CATEGORY_COUNT
        )
        levels[unequal[is_frequent]] = ComparisonLevel.DIFFERENT
        unequal = unequal[~is_frequent]
    if len(unequal):
        keys, inverse = np.unique(codes.take(unequal).keys, return_inverse=True)
        levels[unequal] = _compare_values(rows, column, IndexPairs.from_keys(keys))[inverse]
    return levels


def _compare_values(rows: LinkageRows, column: EncodedColumn, codes: IndexPairs) -> Int64Array:
    if column.amounts is not None:
        similarity = compute_numeric_similarity(column.amounts[codes.left], column.amounts[codes.right])
        return (similarity >= _MIN_CLOSE_RATIO) * int(ComparisonLevel.CLOSE)
    if rows.name_comparator and column is rows.name_comparator.column:
        similarity = rows.name_comparator.compare(codes).similarity
    elif column.mean_word_count >= _MIN_PHRASE_WORD_COUNT and not column.is_numeric:
        similarity = compute_dot_products(column.trigrams, codes)
    else:
        similarity = np.zeros(codes.size)
    if column.mean_word_count > _MAX_EDIT_WORD_COUNT:
        return np.digitize(similarity, _SIMILARITY_THRESHOLDS)
    shorter, longer = IndexPairs(column.lengths[codes.left], column.lengths[codes.right]).sort_endpoints()
    edits = np.min(
        [
            cpdist(forms[codes.left], forms[codes.right], scorer=OSA.distance)
            for forms in column.compact_forms
        ],
        axis=0,
    )
    levels = np.digitize(np.maximum(similarity, 1 - edits / longer), _SIMILARITY_THRESHOLDS)
    if not column.is_numeric:
        # An initial or a truncated value is a prefix of the full value.
        indices = np.flatnonzero((edits == longer - shorter) & (levels < ComparisonLevel.SIMILAR))
        left, right = (column.compact_forms[0][side] for side in codes.take(indices))
        levels[indices[cpdist(left, right, scorer=Prefix.similarity) == shorter[indices]]] = (
            ComparisonLevel.SIMILAR
        )
    levels[(edits == 1) & (longer >= 4)] = ComparisonLevel.CLOSE
    if column.mean_word_count >= 2 and not column.is_numeric:
        differs = column.find_numeral_conflicts(codes) & (edits > 0)
        np.minimum(levels, ComparisonLevel.LOOSE, out=levels, where=differs)
    return np.asarray(levels)
