"""Runs a transformer over segments: tokens to subwords, and each token's label from its first subword."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from itertools import accumulate, chain, pairwise
from typing import NamedTuple

import numpy as np

from connectionlens.extraction.backends.openvino_backend import FloatArray, IntegerArray
from connectionlens.extraction.bio import decode_spans, find_best_valid_labels
from connectionlens.extraction.tokenization import TokenizedText
from connectionlens.model.entity import EntitySpan

_TOKEN_CACHE_SIZE = 150_000
_SUBWORDS_PER_TASK = 12_000
#: The tokens of context on each side of a window, when a segment does not fit in one sequence.
_WINDOW_OVERLAP = 6


class ModelConfig(NamedTuple):
    """The inputs and outputs of a network."""

    labels: list[str]
    #: The special subwords before and after each sequence.
    prefix_ids: list[int]
    suffix_ids: list[int]
    max_sequence_length: int
    #: Whether every name starts with a `B-` label, so that decoding can rule out other label sequences.
    is_strict_bio: bool = False


class EncodedToken(NamedTuple):
    subword_ids: list[int]
    #: The token type id of each subword.
    type_ids: list[int]


class SubwordSequence(NamedTuple):
    """One input of a network."""

    subword_ids: list[int]
    type_ids: list[int]
    #: The index of the first subword of each token to be labelled.
    first_subword_indices: list[int]


#: Returns a row of label logits for each token of each sequence, concatenated.
LogitsFunction = Callable[[Sequence[SubwordSequence]], FloatArray]


class SequenceBuilder:
    """Encodes a segment's tokens as network inputs."""

    def __init__(self, encode_token: Callable[[str], EncodedToken], config: ModelConfig) -> None:
        self._encode_token = lru_cache(_TOKEN_CACHE_SIZE)(encode_token)
        self.config = config

    def build_sequences(self, tokens: Sequence[str]) -> list[SubwordSequence]:
        """Return one sequence, or overlapping windows if `tokens` exceed the maximum length."""
        if not tokens:
            return []
        prefix_ids, suffix_ids = self.config.prefix_ids, self.config.suffix_ids
        subword_ids, type_ids = zip(*map(self._encode_token, tokens), strict=True)
        offsets = list(accumulate(map(len, subword_ids), initial=0))
        capacity = self.config.max_sequence_length - len(prefix_ids) - len(suffix_ids)
        sequences, start = [], 0
        while start < len(tokens):
            left = max(0, start - _WINDOW_OVERLAP)
            while offsets[start + 1] - offsets[left] > capacity and left < start:
                left += 1
            right = bisect_right(offsets, offsets[left] + capacity) - 1
            stop = right if right == len(tokens) else max(start + 1, right - _WINDOW_OVERLAP)
            shift = len(prefix_ids) - offsets[left]
            sequences.append(
                SubwordSequence(
                    list(chain(prefix_ids, *subword_ids[left:right], suffix_ids)),
                    list(chain([0] * len(prefix_ids), *type_ids[left:right], [0] * len(suffix_ids))),
                    [offset + shift for offset in offsets[start:stop]],
                )
            )
            start = stop
        return sequences


class SubwordTagger:
    """A tagger that calls `compute_logits` from `thread_count` threads."""

    def __init__(
        self,
        tokenize: Callable[[str], TokenizedText],
        builder: SequenceBuilder,
        compute_logits: LogitsFunction,
        thread_count: int,
    ) -> None:
        self._tokenize, self._builder, self._compute_logits = tokenize, builder, compute_logits
        self.config = builder.config
        self._thread_count, self._pool = thread_count, ThreadPoolExecutor(thread_count)

    def tag_segments(self, segments: Sequence[str]) -> list[list[EntitySpan]]:
        tokenized = list(map(self._tokenize, segments))
        return self.decode_logits(tokenized, self.predict_logits([text.tokens for text in tokenized]))

    def predict_logits(self, token_lists: Sequence[Sequence[str]]) -> FloatArray:
        """Return a row of label logits for each token of each list, concatenated."""
        sequences = list(map(self._builder.build_sequences, token_lists))
        groups = self._partition_segments(
            [sum(len(window.subword_ids) for window in windows) for windows in sequences]
        )
        inputs = [[window for index in group for window in sequences[index]] for group in groups]
        starts = list(accumulate(map(len, token_lists), initial=0))
        logits = np.empty((starts[-1], len(self.config.labels)), np.float32)
        for group, output in zip(groups, self._pool.map(self._compute_logits, inputs), strict=True):
            logits[[row for index in group for row in range(starts[index], starts[index + 1])]] = output
        return logits

    def decode_logits(self, tokenized: Sequence[TokenizedText], logits: FloatArray) -> list[list[EntitySpan]]:
        token_counts = [len(text.tokens) for text in tokenized]
        if self.config.is_strict_bio and len(logits):
            label_ids = find_best_valid_labels(logits, list(filter(None, token_counts)), self.config.labels)
        else:
            label_ids = logits.argmax(1)
        labels = list(map(self.config.labels.__getitem__, label_ids.tolist()))
        scores = compute_softmax(logits)[np.arange(len(logits)), label_ids].tolist()
        return [
            decode_spans(labels[start:end], scores[start:end], text.offsets)
            for text, (start, end) in zip(
                tokenized, pairwise(accumulate(token_counts, initial=0)), strict=True
            )
        ]

    def _partition_segments(self, lengths: list[int]) -> list[list[int]]:
        """Group the indices of non-empty segments by length, into equal amounts of work for the threads."""
        order = np.argsort(lengths, kind="stable")[::-1][: np.count_nonzero(lengths)]
        total = sum(lengths)
        group_count = -(-total // (_SUBWORDS_PER_TASK * self._thread_count)) * self._thread_count
        boundaries = np.searchsorted(
            np.take(lengths, order).cumsum(), np.linspace(0, total, group_count + 1)[1:-1]
        )
        return [group.tolist() for group in np.split(order, boundaries) if len(group)]


def compute_softmax(logits: FloatArray) -> FloatArray:
    """Return each row of `logits` as probabilities."""
    probabilities: FloatArray = np.exp(logits - logits.max(1, keepdims=True))
    probabilities /= probabilities.sum(1, keepdims=True)
    return probabilities


def get_padded_length(length: int) -> int:
    """Return the length that a sequence is padded to. It, and so rounding, depends on no other sequence."""
    step = 8 if length <= 16 else 16 if length <= 64 else 32 if length <= 128 else 64
    return -(-length // step) * step


def batch_by_length(
    run_batch: Callable[[IntegerArray, IntegerArray, IntegerArray], FloatArray],
    config: ModelConfig,
    subwords_per_batch: int,
) -> LogitsFunction:
    """Adapt `run_batch`, which takes padded subword ids, type ids and an attention mask.

    The batch shape depends only on the padded length, because kernels for other shapes round differently.
    """

    def compute_logits(sequences: Sequence[SubwordSequence]) -> FloatArray:
        indices_by_length: dict[int, list[int]] = {}
        for index, sequence in enumerate(sequences):
            length = min(config.max_sequence_length, get_padded_length(len(sequence.subword_ids)))
            indices_by_length.setdefault(length, []).append(index)
        outputs: dict[int, FloatArray] = {}
        for length, indices in indices_by_length.items():
            row_count = max(1, subwords_per_batch // length)
            for start in range(0, len(indices), row_count):
                batch = indices[start : start + row_count]
                ids, type_ids, mask = np.zeros((3, row_count, length), np.int64)
                for row, index in enumerate(batch):
                    size = len(sequences[index].subword_ids)
                    ids[row, :size], type_ids[row, :size], _ = sequences[index]
                    mask[row, :size] = 1
                for index, output in zip(batch, run_batch(ids, type_ids, mask), strict=False):
                    outputs[index] = output[sequences[index].first_subword_indices]
        return np.concatenate([outputs[index] for index in range(len(sequences))])

    return compute_logits
