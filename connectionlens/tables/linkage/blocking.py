"""Blocking: generation of the candidate pairs."""

import re
from itertools import combinations
from math import prod
from typing import NamedTuple

import numpy as np

from connectionlens.model.dictionary_encoding import factorize
from connectionlens.tables.arrays import (
    BoolArray,
    IndexPairs,
    Int64Array,
    KeyIndex,
    pair_equal_keys,
)
from connectionlens.tables.linkage.encoded_column import EncodedColumn
from connectionlens.tables.linkage.input_rows import LinkageRows
from connectionlens.tables.linkage.name_comparison import NameComparator
from connectionlens.tables.similarity_join import (
    append_token_features,
    apply_tf_idf,
    build_ngram_matrix,
    find_nearest_neighbors,
)

_MAX_EXHAUSTIVE_PAIRS = 20_000
_MAX_KEY_COLUMNS = 10
_PAIR_BUDGET_PER_ROW = 12
_WINDOW_SIZE = 40
_NEIGHBOR_COUNT = 12
_SIMULATED_DUPLICATE_COUNT = 2000
#: A similarity search is added if the keys miss more than this fraction of the simulated duplicates.
_MAX_MISS_RATE = 0.1
#: Soundex consonant classes. They are coarser than a phonetic key, which suits blocking.
_CONSONANT_CLASSES = str.maketrans("bfpvcgjkqsxzdtmn", "ppppkkkkkkkkttnn", "aeiouyhw ")
_REPEATED_LETTER_PATTERN = re.compile(r"(.)\1+")


class BlockingKey(NamedTuple):
    """A function of one column on which duplicates often agree."""

    name: str
    column_index: int
    codes: Int64Array
    collision_probability: float
    #: Which simulated duplicates agree on the key.
    simulated_agreement: BoolArray


class CandidatePairs(NamedTuple):
    pairs: IndexPairs
    #: The names of the selectors whose union is `pairs`.
    selectors: list[str]


class _Selector(NamedTuple):
    """An intersection of blocking keys."""

    keys: tuple[BlockingKey, ...]
    simulated_agreement: BoolArray
    expected_pairs_per_row: float


def generate_candidates(rows: LinkageRows) -> CandidatePairs:
    """Return all pairs of a small input; otherwise pairs with equal blocking keys, and nearest neighbors."""
    if rows.pair_count <= _MAX_EXHAUSTIVE_PAIRS:
        return CandidatePairs(
            pair_equal_keys(np.zeros(len(rows), np.int64), rows.left_row_count), ["all pairs"]
        )
    pairs_by_selector, miss_rate = ({}, 1.0) if rows.is_free_text else _block_by_keys(rows)
    if rows.name_comparator and (rows.is_name_list or miss_rate > _MAX_MISS_RATE):
        selector_name = f"nearest {rows.name_comparator.column.name}"
        pairs_by_selector[selector_name] = _block_by_name_similarity(rows, rows.name_comparator)
    elif miss_rate > _MAX_MISS_RATE:
        pairs_by_selector["nearest text"] = _block_by_text_similarity(rows)
    return CandidatePairs(IndexPairs.union(*pairs_by_selector.values()), list(pairs_by_selector))


def _block_by_keys(rows: LinkageRows) -> tuple[dict[str, IndexPairs], float]:
    """Greedily select key intersections by simulated recall per cost. Return their pairs and the miss rate."""
    keys = [
        key
        for index, column in enumerate(rows.short_columns[:_MAX_KEY_COLUMNS])
        for key in _build_blocking_keys(index, column)
    ]
    selectors = [
        _Selector(subset, np.logical_and.reduce([key.simulated_agreement for key in subset]), cost)
        for size in (1, 2, 3)
        for subset in combinations(keys, size)
        if len({key.column_index for key in subset}) == size
        and (cost := rows.pair_count * prod(key.collision_probability for key in subset) / len(rows))
        < _PAIR_BUDGET_PER_ROW
    ]
    pairs_by_selector: dict[str, IndexPairs] = {}
    is_missed, total_cost = np.ones(_SIMULATED_DUPLICATE_COUNT, bool), 0.0
    while selectors and total_cost < _PAIR_BUDGET_PER_ROW:
        best = max(
            selectors,
            key=lambda selector: (
                np.count_nonzero(selector.simulated_agreement & is_missed)
                / (selector.expected_pairs_per_row + 1)
            ),
        )
        if (best.simulated_agreement & is_missed).mean() < 0.002:
            break
        name = " + ".join(key.name for key in best.keys)
        pairs_by_selector[name] = pair_equal_keys(
            _intersect_keys(best.keys), rows.left_row_count, _WINDOW_SIZE
        )
        is_missed &= ~best.simulated_agreement
        total_cost += best.expected_pairs_per_row
    return pairs_by_selector, float(is_missed.mean())


def _build_blocking_keys(column_index: int, column: EncodedColumn) -> list[BlockingKey]:
    """Return the exact key of `column` and, for single words, a phonetic key. Simulated cells have 30% errors."""
    if column.amounts is not None or column.is_serial:
        return []
    draws = np.random.default_rng(column_index).random(_SIMULATED_DUPLICATE_COUNT) / column.fill_rate**2
    keys = [BlockingKey(column.name, column_index, column.codes, column.collision_probability, draws < 0.7)]
    if column.collision_probability < 0.05 and column.mean_word_count < 1.5 and not column.is_numeric:
        classes = [
            _REPEATED_LETTER_PATTERN.sub(r"\1", value.translate(_CONSONANT_CLASSES))
            for value in column.values
        ]
        codes = np.append(factorize(classes)[1], -1)[column.codes]
        frequencies = np.bincount(codes[codes >= 0]) / column.counts.sum()
        name = f"sound of {column.name}"
        keys.append(BlockingKey(name, column_index, codes, float(frequencies @ frequencies), draws < 0.77))
    return keys


def _intersect_keys(keys: tuple[BlockingKey, ...]) -> Int64Array:
    codes = keys[0].codes
    for key in keys[1:]:
        codes = np.where((codes < 0) | (key.codes < 0), -1, codes * (key.codes.max() + 1) + key.codes)
    return codes


def _block_by_name_similarity(rows: LinkageRows, comparator: NameComparator) -> IndexPairs:
    """Return the row pairs with equal or similar names, within a sliding window for frequent names."""
    codes, offset = comparator.column.codes, rows.left_row_count or 0
    value_pairs = comparator.find_similar_values()
    indexes = KeyIndex(codes[: rows.left_row_count]), KeyIndex(codes[offset:])
    # Each similar value pair becomes one block of rows.
    left, right = (index.find_matches(side) for index, side in zip(indexes, value_pairs, strict=True))
    block_rows = np.concatenate([left.right, right.right + offset])
    positions = pair_equal_keys(np.concatenate([left.left, right.left]), left.size, _NEIGHBOR_COUNT)
    similar = IndexPairs(block_rows[positions.left], block_rows[positions.right]).sort_endpoints()
    return IndexPairs.union(similar, pair_equal_keys(codes, rows.left_row_count, _WINDOW_SIZE))


def _block_by_text_similarity(rows: LinkageRows) -> IndexPairs:
    features = append_token_features(apply_tf_idf(build_ngram_matrix(rows.texts, 4)), rows.texts, 1)
    if (offset := rows.left_row_count) is None:
        pairs = find_nearest_neighbors(features, features, _NEIGHBOR_COUNT + 1)
        return pairs.take(pairs.left != pairs.right).sort_endpoints()
    left, right = features[:offset], features[offset:]
    # A row of the smaller table may have several matches in the larger, so it gets more neighbors.
    left_count, right_count = (_NEIGHBOR_COUNT, 3) if 2 * offset <= len(rows) else (3, _NEIGHBOR_COUNT)
    forward = find_nearest_neighbors(left, right, left_count)
    backward = find_nearest_neighbors(right, left, right_count)
    return IndexPairs.union(
        IndexPairs(forward.left, forward.right + offset), IndexPairs(backward.right, backward.left + offset)
    )
