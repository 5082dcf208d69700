"""Comparison of person and organization names: similarity, and the improbability of that similarity.

Similarity combines phonetic trigrams with a soft token alignment. Its surprisal among non-matches is bounded
both by the information of the shared tokens and by how often different names of one table are as similar.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import OSA, Prefix
from rapidfuzz.process import cpdist

from connectionlens.model.sampling import sample_evenly
from connectionlens.names.organization import compute_acronym, get_generic_words, parse_organization
from connectionlens.names.phonetics import compute_consonant_skeleton, compute_phonetic_key
from connectionlens.tables.arrays import (
    BoolArray,
    Float64Array,
    IndexPairs,
    Int64Array,
    concatenate_ranges,
    pair_equal_keys,
)
from connectionlens.tables.linkage.encoded_column import EncodedColumn
from connectionlens.tables.similarity_join import (
    append_token_features,
    apply_tf_idf,
    build_ngram_matrix,
    build_token_matrix,
    compute_dot_products,
    compute_idf,
    find_nearest_neighbors,
)

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_NEIGHBOR_COUNT = 6
_BATCH_SIZE = 100_000
#: Tokens beyond this count are ignored, since alignment is quadratic in it.
_MAX_TOKEN_COUNT = 20
#: Token similarities up to this value occur between unrelated tokens.
_TOKEN_SIMILARITY_FLOOR = 0.4
_ACRONYM_SIMILARITY = 0.75
#: Names with different numerals are members of a series, such as funds or volumes.
_MAX_SERIES_SIMILARITY = 0.5
#: The maximum that spelling adds to the information of a word, in nats.
_MAX_SPELLING_BONUS = 15
#: The log of the number of single edits of a name.
_EDIT_INFORMATION = 6.5
_MAX_NULL_QUERIES = 1500
#: An n-gram search can miss a typo in a name of up to this many characters.
_MAX_DELETION_LENGTH = 14
#: The similarity of relatives and sister companies.
_RELATED_SIMILARITY_RANGE = (0.4, 0.7)
#: The prior probability that different names have similarity `s` or more is `exp(-_PRIOR_DECAY * s * s)`, with
#: the weight of `_PRIOR_PAIR_COUNT` pairs.
_PRIOR_DECAY, _PRIOR_PAIR_COUNT = 18, 5000


class NameScores(NamedTuple):
    """The comparison of pairs of distinct names."""

    #: In [0, 1].
    similarity: Float64Array
    #: The information of the shared tokens, in nats.
    information: Float64Array
    #: Whether the names differ only in token order, or by one edit that produces an unattested token.
    is_typo: BoolArray
    #: Whether each name has a word that the other lacks, or their numerals differ.
    is_substitution: BoolArray


class _Coverage(NamedTuple):
    """How well the tokens of one side of each pair are matched by the other side."""

    fraction: Float64Array
    information: Float64Array
    has_unattested_token: BoolArray
    has_unmatched_word: BoolArray


class NameComparator:
    """Compares the distinct values of a name column. All pairs are pairs of value codes."""

    def __init__(self, column: EncodedColumn, left_row_count: int | None) -> None:
        self.column = column
        counts = [column.counts] if left_row_count is None else column.count_by_table(left_row_count)
        self._table_codes = [np.flatnonzero(table_counts) for table_counts in counts]
        token_lists = [value.split()[:_MAX_TOKEN_COUNT] for value in column.values]
        self._token_matrix, tokens = build_token_matrix(list(map(" ".join, token_lists)))
        self._tokens = np.array(tokens, object)
        self._token_lengths = np.fromiter(map(len, tokens), np.int64, len(tokens))
        self._frequencies = np.bincount(self._token_matrix.indices, minlength=len(tokens))
        # A rare word may be a typo, but a rare code or initial is a value of its own.
        is_word = np.fromiter(map(str.isalpha, tokens), bool, len(tokens)) & (self._token_lengths > 2)
        self._is_unattested = is_word & (self._frequencies <= 2)
        self._weights = compute_idf(self._token_matrix) * np.minimum(1, self._token_lengths / 4)
        # The frequency excludes the compared pair. A short token cannot be informative, however rare it is.
        surprisal = np.log((len(column.values) + 300) / np.maximum(self._frequencies - 2, 0.1))
        # Frequency cannot rank unattested words, but their spelling can.
        bonus = np.clip(_compute_spelling_surprisal(tokens) - surprisal, 0, _MAX_SPELLING_BONUS)
        surprisal += self._is_unattested * bonus
        self._token_information = np.minimum(surprisal, 3 * self._token_lengths)
        self._phonetic_keys = self._map_tokens(compute_phonetic_key)
        self._skeletons = self._map_tokens(compute_consonant_skeleton)
        keys = dict(zip(tokens, self._phonetic_keys, strict=True))
        self._trigrams = apply_tf_idf(
            build_ngram_matrix([" ".join(map(keys.__getitem__, name)) for name in token_lists], 3)
        )
        self._scored_keys = np.empty(0, np.int64)
        self._scores = NameScores(np.empty(0), np.empty(0), np.empty(0, bool), np.empty(0, bool))

    @cached_property
    def value_information(self) -> Float64Array:
        """The information of each value, in nats."""
        return np.asarray(self._token_matrix @ self._token_information)

    def find_similar_values(self) -> IndexPairs:
        """Return nearest-neighbor, single-edit and acronym pairs. Across two tables, the left code is first."""
        left, right = self._table_codes[0], self._table_codes[-1]
        forward = self._find_neighbors(left, right)
        unordered = IndexPairs.union(self._find_single_edit_pairs(), self._acronym_pairs)
        if len(self._table_codes) == 1:
            return IndexPairs.union(forward.sort_endpoints(), unordered)
        backward = self._find_neighbors(right, left)
        return IndexPairs.union(forward, backward.swap_sides(), unordered, unordered.swap_sides())

    def compare(self, codes: IndexPairs) -> NameScores:
        """Score pairs of distinct values. Scores are memoized."""
        codes = codes.sort_endpoints()
        new_keys = np.setdiff1d(IndexPairs.union(codes).keys, self._scored_keys, assume_unique=True)
        if len(new_keys):
            batches = np.array_split(new_keys, 1 + len(new_keys) // _BATCH_SIZE)
            scores = [self._scores, *(self._score_pairs(IndexPairs.from_keys(batch)) for batch in batches)]
            all_keys = np.concatenate([self._scored_keys, new_keys])
            order = np.argsort(all_keys, kind="stable")
            self._scored_keys = all_keys[order]
            self._scores = NameScores._make(
                np.concatenate(parts)[order] for parts in zip(*scores, strict=True)
            )
        indices = np.searchsorted(self._scored_keys, codes.keys)
        return NameScores._make(array[indices] for array in self._scores)

    def compute_surprisal(self, codes: IndexPairs) -> Float64Array:
        """Return the negative log probability that two unrelated names are as similar as each pair."""
        scores = self.compare(codes)
        prior_count = _PRIOR_PAIR_COUNT * np.exp(-_PRIOR_DECAY * scores.similarity**2)
        tails = []
        for sample, table_size in self._null_samples:
            # The fraction of names with such a neighbor gives the Poisson rate of these neighbors.
            fraction = (len(sample) - np.searchsorted(sample, scores.similarity)) / (len(sample) + 1)
            count = -np.log1p(-fraction) * len(sample)
            tails.append((count + prior_count) / (len(sample) * table_size + _PRIOR_PAIR_COUNT))
        # Variants within one table inflate its estimate, so the lower estimate is used.
        surprisal = -np.log(np.min(tails, axis=0))
        return np.where(scores.is_typo, scores.information, np.minimum(scores.information, surprisal))

    def sample_related_values(self) -> IndexPairs:
        """Return pairs of names from one table that are similar, but too different to be variants."""
        pairs = IndexPairs.union(*(neighbors for _, neighbors in self._table_neighbors))
        min_similarity, max_similarity = _RELATED_SIMILARITY_RANGE
        similarity = self.compare(pairs).similarity
        return pairs.take((similarity >= min_similarity) & (similarity < max_similarity))

    def _map_tokens(self, function: Callable[[str], str]) -> NDArray[np.object_]:
        return np.array(list(map(function, self._tokens)), object)

    @cached_property
    def _search_matrix(self) -> csr_array:
        return append_token_features(self._trigrams, self.column.values, 0.5)

    def _find_neighbors(self, query_codes: Int64Array, index_codes: Int64Array) -> IndexPairs:
        matrix = self._search_matrix
        neighbors = find_nearest_neighbors(matrix[query_codes], matrix[index_codes], _NEIGHBOR_COUNT + 1)
        pairs = IndexPairs(query_codes[neighbors.left], index_codes[neighbors.right])
        return pairs.take(pairs.left != pairs.right)

    def _find_single_edit_pairs(self) -> IndexPairs:
        """Return the pairs of short values that are equal after deleting at most one character of each."""
        forms = self.column.compact_forms[0]
        codes = np.flatnonzero(self.column.lengths <= _MAX_DELETION_LENGTH)
        variants = (
            form[:index] + form[index + 1 :] for form in forms[codes] for index in range(len(form) + 1)
        )
        # Not the built-in hash, which differs between processes.
        keys = np.fromiter(map(crc32, map(str.encode, variants)), np.int64)
        owners = np.repeat(codes, self.column.lengths[codes] + 1)
        positions = pair_equal_keys(keys, window_size=4 * _NEIGHBOR_COUNT)
        pairs = IndexPairs(owners[positions.left], owners[positions.right])
        return pairs.take(pairs.left != pairs.right)

    @cached_property
    def _table_neighbors(self) -> list[tuple[Int64Array, IndexPairs]]:
        """The codes of each sufficiently large table, and the neighbors within it of a sample of them."""
        min_size = min(200, max(map(len, self._table_codes)) // 2)
        return [
            (codes, self._find_neighbors(_sample_queries(codes), codes))
            for codes in self._table_codes
            if len(codes) >= min_size
        ]

    @cached_property
    def _null_samples(self) -> list[tuple[Float64Array, int]]:
        """Per table, the sorted similarities of sampled names to their nearest neighbor, and its size."""
        samples = []
        for codes, neighbors in self._table_neighbors:
            scores, best = self.compare(neighbors), np.zeros(len(self.column.values))
            np.maximum.at(best, neighbors.left, scores.similarity * ~scores.is_typo)
            samples.append((np.sort(best[_sample_queries(codes)]), len(codes)))
        return samples

    @cached_property
    def _acronym_pairs(self) -> IndexPairs:
        """The pairs of an organization name and its acronym. Empty for a column of person names."""
        values = self.column.values
        sample = [parse_organization(value) for value in sample_evenly(values, 200)]
        generic_words = get_generic_words()
        if (
            sum(bool(name.legal_form or generic_words.intersection(name.tokens)) for name in sample)
            < len(sample) / 3
        ):
            return IndexPairs.union()
        names = list(map(parse_organization, values))
        codes_by_acronym = defaultdict(list)
        for code, (value, name) in enumerate(zip(values, names, strict=True)):
            if len(acronym := compute_acronym(value, name)) > 2:
                codes_by_acronym[acronym].append(code)
        pairs = [
            (code, full_code)
            for code, name in enumerate(names)
            for full_code in codes_by_acronym.get(name.fingerprint, ())[:_NEIGHBOR_COUNT]
            if code != full_code
        ]
        return IndexPairs.union(IndexPairs(*np.array(pairs, np.int64).reshape(-1, 2).T).sort_endpoints())

    def _score_pairs(self, codes: IndexPairs) -> NameScores:
        left, right = self._align_tokens(codes)
        similarity = (
            compute_dot_products(self._trigrams, codes)
            + 2 * np.maximum(left.fraction, right.fraction)
            + np.minimum(left.fraction, right.fraction)
        ) / 4
        information = np.minimum(left.information, right.information)
        edits = np.min(
            [
                cpdist(forms[codes.left], forms[codes.right], scorer=OSA.distance, score_cutoff=2)
                for forms in self.column.compact_forms
            ],
            axis=0,
        )
        length = np.maximum(self.column.lengths[codes.left], self.column.lengths[codes.right])
        # A moved space defeats the token alignment, but not the edit distance.
        similarity = np.maximum(similarity, (edits <= 2) * (1 - 2 * edits / length))
        is_typo = (edits == 0) | ((edits == 1) & (left.has_unattested_token | right.has_unattested_token))
        has_other_number = self.column.find_numeral_conflicts(codes) & (edits > 0)
        similarity[has_other_number] = np.minimum(similarity[has_other_number], _MAX_SERIES_SIMILARITY)
        is_typo &= ~has_other_number
        whole_information = np.minimum(
            self.value_information[codes.left], self.value_information[codes.right]
        )
        # A real typo gives an improbable spelling. Two plausible spellings are more often two names.
        typo_information = np.maximum(self.value_information[codes.left], self.value_information[codes.right])
        typo_information = np.minimum(typo_information - _EDIT_INFORMATION * edits, whole_information - 1)
        information = np.where(is_typo, typo_information, information)
        is_acronym = np.isin(codes.keys, self._acronym_pairs.keys)
        similarity[is_acronym] = np.maximum(similarity[is_acronym], _ACRONYM_SIMILARITY)
        information[is_acronym] = whole_information[is_acronym]
        has_numeral = self.column.has_numeral
        is_substitution = left.has_unmatched_word & right.has_unmatched_word | has_other_number
        is_substitution |= has_numeral[codes.left] != has_numeral[codes.right]
        return NameScores(similarity, information, is_typo, is_substitution & ~is_typo & ~is_acronym)

    def _align_tokens(self, codes: IndexPairs) -> list[_Coverage]:
        """Match each token of either side with the most similar token of the other side."""
        offsets, token_ids = (
            self._token_matrix.indptr.astype(np.int64),
            self._token_matrix.indices.astype(np.int64),
        )
        counts = [np.diff(offsets)[side] for side in codes]
        pair_indices = [np.repeat(np.arange(codes.size), side_counts) for side_counts in counts]
        tokens = [
            token_ids[concatenate_ranges(offsets[side], side_counts)]
            for side, side_counts in zip(codes, counts, strict=True)
        ]
        # The Cartesian product of the left and right token positions of each pair.
        fan_out = counts[1][pair_indices[0]]
        positions = (
            np.repeat(np.arange(len(tokens[0])), fan_out),
            concatenate_ranges((np.cumsum(counts[1]) - counts[1])[pair_indices[0]], fan_out),
        )
        keys, inverse = np.unique(
            IndexPairs(tokens[0][positions[0]], tokens[1][positions[1]]).keys, return_inverse=True
        )
        similarity = self._compare_tokens(IndexPairs.from_keys(keys))[inverse]
        coverages = []
        for side_tokens, side_pairs, side_positions in zip(tokens, pair_indices, positions, strict=True):
            best = np.zeros(len(side_tokens))
            np.maximum.at(best, side_positions, similarity)
            weights = self._weights[side_tokens]
            is_unattested = (best < 1) & self._is_unattested[side_tokens]
            coverages.append(
                _Coverage(
                    np.bincount(side_pairs, best * weights) / np.bincount(side_pairs, weights),
                    np.bincount(side_pairs, best * self._token_information[side_tokens]).astype(float),
                    np.bincount(side_pairs, is_unattested) > 0,
                    np.bincount(side_pairs, (best < 0.3) & (self._token_lengths[side_tokens] > 2)) > 0,
                )
            )
        return coverages

    def _compare_tokens(self, pairs: IndexPairs) -> Float64Array:
        """Return token similarities in [0, 1], from edits, phonetic keys, consonant skeletons and prefixes."""
        left, right = self._tokens[pairs.left], self._tokens[pairs.right]
        keys = self._phonetic_keys
        shorter, longer = IndexPairs(
            self._token_lengths[pairs.left], self._token_lengths[pairs.right]
        ).sort_endpoints()
        edits = cpdist(left, right, scorer=OSA.distance)
        similarity = np.max(
            [
                1 - edits / longer,
                0.8 * ((edits == 1) & (longer > 2)),
                0.95 * cpdist(keys[pairs.left], keys[pairs.right], scorer=OSA.normalized_similarity),
                0.8 * ((self._skeletons[pairs.left] == self._skeletons[pairs.right]) & (shorter > 3)),
                (cpdist(left, right, scorer=Prefix.similarity) == shorter) * np.where(shorter > 2, 0.8, 0.6),
            ],
            axis=0,
        )
        return np.asarray(np.maximum(similarity - _TOKEN_SIMILARITY_FLOOR, 0) / (1 - _TOKEN_SIMILARITY_FLOOR))


def _sample_queries(codes: Int64Array) -> Int64Array:
    return codes[:: 1 + len(codes) // _MAX_NULL_QUERIES]


def _compute_spelling_surprisal(tokens: list[str]) -> Float64Array:
    """Return the negative log probability of each token under a character trigram model of `tokens`."""
    text = np.frombuffer("".join(f"  {token}$" for token in tokens).encode(), np.uint8).astype(np.int64)
    owners = np.repeat(np.arange(len(tokens)), [len(token) + 3 for token in tokens])[2:]
    is_predicted = text[2:] != ord(" ")
    contexts = (text[:-2] << 7 | text[1:-1])[is_predicted]
    trigrams = contexts << 7 | text[2:][is_predicted]
    # The counts exclude the token itself and one variant of it.
    trigram_counts, context_counts = (
        np.maximum(np.bincount(keys)[keys] - 2, 0) for keys in (trigrams, contexts)
    )
    surprisal = np.log((context_counts + 2.7) / (trigram_counts + 0.1))
    return np.bincount(owners[is_predicted], surprisal, len(tokens)).astype(float)
