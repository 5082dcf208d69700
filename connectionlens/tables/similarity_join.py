"""Approximate top-k similarity join over TF-IDF n-gram vectors, in near-linear time."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from connectionlens.model.dictionary_encoding import factorize
from connectionlens.tables.arrays import Float64Array, IndexPairs, Int64Array, rank_within_groups
from connectionlens.text.normalization import normalize_text

if TYPE_CHECKING:
    from scipy.sparse import csr_array

#: Operations that would materialize more pairs than this are rejected.
MAX_PAIRS = 20_000_000
#: A query uses its rarest features until their posting lists total this many entries.
_POSTINGS_BUDGET = 1500
_BATCH_SIZE = 2000


class SimilarPair(NamedTuple):
    """Indices into the left and right lists, and their cosine similarity."""

    left: int
    right: int
    score: float


def find_similar_pairs(
    left: Sequence[str], right: Sequence[str], top_k: int, min_score: float
) -> list[SimilarPair]:
    """Return, for each left text, up to `top_k` right texts with a score of at least `min_score`, best first.

    The score is the TF-IDF cosine of the character trigrams of the normalized texts. The search is
    approximate: a pair that shares only frequent tokens and trigrams may be missed.
    """
    texts = [normalize_text(text) for text in (*left, *right)]
    trigrams = apply_tf_idf(build_ngram_matrix(texts, 3))
    features = append_token_features(trigrams, texts, 0.5)
    neighbors = find_nearest_neighbors(features[: len(left)], features[len(left) :], 2 * top_k + 10)
    scores = compute_dot_products(trigrams, IndexPairs(neighbors.left, neighbors.right + len(left))).round(6)
    ranks = rank_within_groups(neighbors.left, scores)
    selected = np.flatnonzero((ranks < top_k) & (scores >= min_score))
    selected = selected[np.lexsort((ranks[selected], neighbors.left[selected]))]
    return list(
        map(
            SimilarPair,
            neighbors.left[selected].tolist(),
            neighbors.right[selected].tolist(),
            scores[selected].tolist(),
        )
    )


def build_ngram_matrix(texts: Sequence[str], size: int) -> csr_array:
    """Return the binary matrix of character `size`-grams. The normalized `texts` are padded with spaces."""
    characters = np.frombuffer("".join(f" {text} \0" for text in texts).encode() + bytes(size), np.uint8)
    count = len(characters) - size
    # Digits in the base of the alphabet keep the keys small enough to number them by a lookup table.
    digits, base = _rank_keys(characters)
    keys, is_complete = np.zeros(count, np.int32), np.ones(count, bool)
    for offset in range(size):
        keys = keys * base + digits[offset : offset + count]
        is_complete &= characters[offset : offset + count] > 0
    rows = np.repeat(np.arange(len(texts)), np.array([len(text) + 3 for text in texts], np.int64))
    columns, column_count = _rank_keys(keys[is_complete])
    return build_incidence_matrix(rows[is_complete], columns, (len(texts), column_count))


def _rank_keys(keys: NDArray[np.integer]) -> tuple[NDArray[np.int32], int]:
    """Return the rank of each of the small `keys` among the distinct ones, and the distinct count."""
    is_present = np.zeros(int(keys.max(initial=0)) + 1, bool)
    is_present[keys] = True
    return np.cumsum(is_present, dtype=np.int32)[keys] - 1, int(np.count_nonzero(is_present))


def build_token_matrix(texts: Sequence[str]) -> tuple[csr_array, list[str]]:
    """Return the binary text-token matrix of `texts`, and its vocabulary."""
    token_lists = [text.split() for text in texts]
    vocabulary, columns = factorize(list(chain.from_iterable(token_lists)))
    rows = np.repeat(np.arange(len(texts)), np.array([len(text) for text in token_lists], np.int64))
    return build_incidence_matrix(rows, columns, (len(texts), len(vocabulary))), vocabulary


def build_incidence_matrix(
    rows: Int64Array, columns: NDArray[np.integer], shape: tuple[int, int]
) -> csr_array:
    """Return a sparse matrix with 1 at each (row, column) position."""
    from scipy.sparse import csr_array

    coordinates = rows.astype(np.int32), columns.astype(np.int32)
    matrix = csr_array((np.ones(len(rows), np.float32), coordinates), shape=shape)
    matrix.data[:] = 1
    return matrix


def append_token_features(matrix: csr_array, texts: Sequence[str], weight: float) -> csr_array:
    """Append token TF-IDF features to `matrix`. In a large corpus tokens are more selective than n-grams."""
    from scipy.sparse import hstack

    return hstack([matrix, weight * apply_tf_idf(build_token_matrix(texts)[0])], format="csr")


def compute_idf(matrix: csr_array) -> Float64Array:
    """Return the smoothed inverse document frequency of each feature."""
    document_frequency = np.bincount(matrix.indices, minlength=matrix.shape[1])
    return np.asarray(np.log((matrix.shape[0] + 20) / (document_frequency + 1)))


def apply_tf_idf(matrix: csr_array) -> csr_array:
    """Return `matrix` weighted by IDF, with L2-normalized rows."""
    weighted = matrix.copy()
    weighted.data *= compute_idf(matrix)[matrix.indices]
    weighted.data /= np.repeat(np.sqrt(weighted.power(2).sum(axis=1)), np.diff(matrix.indptr))
    return weighted


def compute_dot_products(matrix: csr_array, pairs: IndexPairs) -> Float64Array:
    """Return the dot product of each pair of rows of `matrix`."""
    result = np.empty(pairs.size)
    for start in range(0, pairs.size, 10 * _BATCH_SIZE):
        batch = slice(start, start + 10 * _BATCH_SIZE)
        result[batch] = matrix[pairs.left[batch]].multiply(matrix[pairs.right[batch]]).sum(axis=1)
    return result


def find_nearest_neighbors(queries: csr_array, index: csr_array, top_k: int) -> IndexPairs:
    """Return, for each query, up to `top_k` rows of `index`, ranked by dot product over its rarest features."""
    postings = index.T.tocsr()
    neighbors = []
    for start in range(0, queries.shape[0], _BATCH_SIZE):
        products = (
            _keep_rarest_features(queries[start : start + _BATCH_SIZE], np.diff(postings.indptr)) @ postings
        )
        lengths = np.diff(products.indptr)
        rows = np.repeat(np.arange(len(lengths)), lengths)
        # Sorting dominates the cost, so first prune scores far below the row maximum.
        best = np.maximum.reduceat(products.data, products.indptr[:-1][lengths > 0])
        retained = np.flatnonzero(products.data >= np.repeat(best / 4, lengths[lengths > 0]))
        retained = retained[rank_within_groups(rows[retained], products.data[retained]) < top_k]
        neighbors.append(IndexPairs(rows[retained] + start, products.indices[retained].astype(np.int64)))
    return IndexPairs.union(*neighbors)


def _keep_rarest_features(queries: csr_array, frequency: Int64Array) -> csr_array:
    lengths = np.diff(queries.indptr)
    costs = frequency[queries.indices]
    order = np.argsort(IndexPairs(np.repeat(np.arange(len(lengths)), lengths), costs).keys, kind="stable")
    cumulative_cost = np.concatenate([[0], np.cumsum(costs[order])])
    preceding_cost = cumulative_cost[:-1] - np.repeat(cumulative_cost[queries.indptr[:-1]], lengths)
    pruned = queries.copy()
    pruned.data[order[(preceding_cost > _POSTINGS_BUDGET) | (costs[order] > 10 * _POSTINGS_BUDGET)]] = 0
    pruned.eliminate_zeros()
    return pruned
