"""Pair features for the linkage classifiers."""

import numpy as np

from connectionlens.tables.arrays import Float64Array, IndexPairs, concatenate_ranges
from connectionlens.tables.linkage.comparison_levels import compute_numeric_similarity
from connectionlens.tables.linkage.encoded_column import EncodedColumn
from connectionlens.tables.linkage.input_rows import LinkageRows
from connectionlens.tables.similarity_join import (
    apply_tf_idf,
    build_ngram_matrix,
    build_token_matrix,
    compute_dot_products,
    compute_idf,
)

Features = dict[str, Float64Array]

#: Alphabetic tokens, short numbers (sizes, versions), and alphanumeric codes (model numbers).
_TOKEN_TYPES = ("words", "numbers", "codes")
_MAX_FEATURE_COLUMNS = 40
_BATCH_SIZE = 50_000


def compute_features(rows: LinkageRows, pairs: IndexPairs) -> Features:
    """Compute row-level similarities, token coverage, and per-column similarities for `pairs`."""
    features = {
        "trigram similarity": compute_dot_products(apply_tf_idf(build_ngram_matrix(rows.texts, 3)), pairs),
        "unspaced similarity": compute_dot_products(
            apply_tf_idf(build_ngram_matrix([text.replace(" ", "") for text in rows.texts], 4)), pairs
        ),
        **_compute_token_features(rows, pairs),
    }
    for column_index, column in enumerate(rows.columns[:_MAX_FEATURE_COLUMNS]):
        features[f"column {column_index} similarity"], features[f"column {column_index} equal"] = (
            _compute_column_features(column, pairs)
        )
    return features


def _compute_column_features(column: EncodedColumn, pairs: IndexPairs) -> tuple[Float64Array, Float64Array]:
    """Return similarity and equality, centered on 0 in [-0.5, 0.5]. A null cell gives 0."""
    codes = IndexPairs(column.codes[pairs.left], column.codes[pairs.right])
    is_comparable = (codes.left >= 0) & (codes.right >= 0)
    if column.amounts is None:
        similarity = compute_dot_products(column.trigrams, codes)
    else:
        similarity = compute_numeric_similarity(column.amounts[codes.left], column.amounts[codes.right])
    return is_comparable * (similarity - 0.5), is_comparable * ((codes.left == codes.right) - 0.5)


def _compute_token_features(rows: LinkageRows, pairs: IndexPairs) -> Features:
    """Sum the IDF of the tokens that are present in, and absent from, the other row, by side and token type."""
    matrix, vocabulary = build_token_matrix(rows.texts)
    weights = compute_idf(matrix) / np.log(len(rows) + 20)
    token_types = np.array(
        [0 if token.isalpha() else 1 if token.isdigit() and len(token) < 5 else 2 for token in vocabulary],
        np.int64,
    )
    # Long tokens are searched with spaces removed, since `PS-LX350H` is also written `PSLX350H`.
    needles = np.array([token if len(token) > 3 else f" {token} " for token in vocabulary], object)
    row_texts = map(" ".join, zip(*(column.decode_cells() for column in rows.columns), strict=True))
    haystacks = np.array([f" {text} {text.replace(' ', '')}" for text in row_texts], object)
    features = {"token similarity": compute_dot_products(apply_tf_idf(matrix), pairs)}
    for side, (own_rows, other_rows) in (("left", pairs), ("right", pairs[::-1])):
        totals = np.zeros((pairs.size, 2, len(_TOKEN_TYPES)))
        for start in range(0, pairs.size, _BATCH_SIZE):
            batch = own_rows[start : start + _BATCH_SIZE]
            lengths = np.diff(matrix.indptr)[batch]
            token = matrix.indices[concatenate_ranges(matrix.indptr[batch], lengths)]
            pair = np.repeat(np.arange(start, start + len(batch)), lengths)
            is_present = np.fromiter(
                map(str.__contains__, haystacks[other_rows[pair]], needles[token]), np.int64
            )
            cells = np.ravel_multi_index((pair, is_present, token_types[token]), totals.shape)
            np.add.at(totals.ravel(), cells, weights[token])  # One flat index is several times faster.
        features[f"{side} coverage"] = totals[:, 1].sum(axis=1) / np.maximum(totals.sum(axis=(1, 2)), 1e-9)
        for type_index, type_name in enumerate(_TOKEN_TYPES):
            features[f"{side} {type_name} absent"], features[f"{side} {type_name} present"] = np.sqrt(
                totals[:, :, type_index].T
            )
    return features
