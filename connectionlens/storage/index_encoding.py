"""Builds a segment of the full-text index. It needs no connection, so it runs on the workers.

A block lists consecutive tokens of a segment, separated and enclosed by spaces, and their postings, separated by zero
bytes. The postings of a token are the ascending ids of its field values, as LEB128 differences. The first difference
is from the segment's id minus one, so no byte of a difference is zero.
"""

import struct
from collections import defaultdict
from collections.abc import Sequence
from itertools import count, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from connectionlens.model.arrays import sort_distinct
from connectionlens.model.write_batch import SOURCE_SHIFT
from connectionlens.text.search_tokens import (
    MAX_TOKEN_LENGTH,
    NO_WORDS_TOKEN,
    TEXT_SEPARATOR,
    find_digit_tokens,
    split_words,
    transliterate,
)

Int64Array = NDArray[np.int64]

#: A lookup transfers a whole block. Larger ones would also be moved out of line.
_BLOCK_BYTES = 1000
#: Texts are tokenized this many at a time, which bounds the number of live token objects.
_CHUNK_TEXT_COUNT = 2000
#: The column count, the length and value of `segment_id`, and the length of `last_token`.
_ROW_HEADER = struct.Struct(">hiqi")


class EncodedSegment(NamedTuple):
    id: int
    source_ids: list[int]
    #: The rows of `text_index_block`, in COPY's binary format.
    block_rows: bytes


def encode_segment(field_value_ids: Sequence[int], texts: Sequence[str]) -> EncodedSegment:
    """Index `texts` under `field_value_ids`, which must be ascending and not empty."""
    ids, segment_id = np.array(field_value_ids, np.int64), field_value_ids[0]
    tokens, token_numbers, text_numbers = _invert_texts(texts)
    is_first = np.diff(token_numbers, prepend=-1) != 0
    posting_ids = ids[text_numbers]
    differences = np.where(is_first, posting_ids - (segment_id - 1), np.diff(posting_ids, prepend=0))
    postings, posting_bounds = _encode_postings(differences, is_first)

    sizes = np.diff(posting_bounds) + np.fromiter(map(len, tokens), np.int64, len(tokens)) + 1
    # A frequent token gets a block of its own, so that looking up its neighbors does not transfer it.
    is_boundary = (np.diff(np.cumsum(sizes) // _BLOCK_BYTES) != 0) | (sizes[:-1] > _BLOCK_BYTES)
    token_bounds = [0, *(np.flatnonzero(is_boundary) + 1).tolist(), len(tokens)]
    parts: list[bytes] = []
    for (start, stop), (first_byte, end_byte) in zip(
        pairwise(token_bounds), pairwise(posting_bounds[token_bounds].tolist()), strict=True
    ):
        parts += (_ROW_HEADER.pack(4, 8, segment_id, len(tokens[stop - 1])), tokens[stop - 1])
        for column in (b" %b " % b" ".join(tokens[start:stop]), postings[first_byte : end_byte - 1]):
            parts += (len(column).to_bytes(4), column)
    return EncodedSegment(segment_id, sort_distinct(ids >> SOURCE_SHIFT).tolist(), b"".join(parts))


def _invert_texts(texts: Sequence[str]) -> tuple[list[bytes], Int64Array, Int64Array]:
    """Return the sorted distinct tokens, and the sorted distinct (token index, text index) pairs as two arrays."""
    codes_by_token: defaultdict[bytes, int] = defaultdict(count().__next__)
    separator_code = codes_by_token[TEXT_SEPARATOR.strip().encode()]
    code_arrays: list[Int64Array] = []
    number_arrays: list[Int64Array] = []

    def encode_tokens(tokens: Sequence[bytes]) -> Int64Array:
        return np.fromiter(map(codes_by_token.__getitem__, tokens), np.int64, len(tokens))

    for start in range(0, len(texts), _CHUNK_TEXT_COUNT):
        ascii_texts = list(map(transliterate, texts[start : start + _CHUNK_TEXT_COUNT]))
        joined_text = TEXT_SEPARATOR.join(ascii_texts)
        codes = encode_tokens(split_words(joined_text))
        is_word = codes != separator_code
        numbers = np.cumsum(~is_word)[is_word]
        wordless_numbers = np.flatnonzero(np.bincount(numbers, minlength=len(ascii_texts)) == 0)
        digit_tokens = find_digit_tokens(joined_text)
        text_ends = np.cumsum(np.fromiter(map(len, ascii_texts), np.int64) + len(TEXT_SEPARATOR))
        other_tokens = [*digit_tokens.values(), *[NO_WORDS_TOKEN.encode()] * len(wordless_numbers)]
        digit_numbers = text_ends.searchsorted(list(digit_tokens), "right")
        code_arrays += (codes[is_word], encode_tokens(other_tokens))
        number_arrays += (start + numbers, start + digit_numbers, start + wordless_numbers)

    truncated_tokens = [token[:MAX_TOKEN_LENGTH] for token in codes_by_token][1:]
    ranks_by_token = dict(zip(dict.fromkeys(sorted(truncated_tokens)), count()))
    ranks = np.array([0, *map(ranks_by_token.__getitem__, truncated_tokens)], np.int64)
    pairs = sort_distinct(ranks[np.concatenate(code_arrays)] << 32 | np.concatenate(number_arrays))
    return list(ranks_by_token), pairs >> 32, pairs & 0xFFFFFFFF


def _encode_postings(differences: Int64Array, is_first: NDArray[np.bool_]) -> tuple[bytes, Int64Array]:
    """Return the postings of all tokens, each followed by a zero byte, and the offsets that delimit them."""
    byte_counts = np.searchsorted(1 << np.arange(0, 63, 7), differences, "right")
    offsets = np.cumsum(byte_counts + is_first) - byte_counts - 1
    data = np.zeros(offsets[-1] + byte_counts[-1] + 1, np.uint8)
    bounds = np.append(offsets[is_first], len(data))
    while len(differences):
        has_more = differences > 127
        data[offsets] = differences & 127 | has_more << 7
        differences, offsets = differences[has_more] >> 7, offsets[has_more] + 1
    return data.tobytes(), bounds
