"""Runs the tagger in static int8. A sequence stops at the first exit that is confident of all its tokens."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from connectionlens.extraction.backends.openvino_backend import CompiledModel, FloatArray, IntegerArray
from connectionlens.extraction.backends.subword_tagger import (
    SubwordSequence,
    SubwordTagger,
    compute_softmax,
    get_padded_length,
)
from connectionlens.extraction.compact.int8_graph import StageGraphBuilder
from connectionlens.extraction.compact.int8_layers import select_fastest_layers
from connectionlens.extraction.compact.subwords import LABELS
from connectionlens.extraction.compact.weights import EXIT_DEPTHS, SubwordEmbeddings, load_weights
from connectionlens.extraction.tokenization import tokenize

_EXIT_THRESHOLDS = (0.9, 0.8, 0.7, 0.0)
#: OpenVINO generates and caches kernels for each row count, so calls come in few sizes.
_CALL_ROW_COUNTS = (32, 64, 128, 192, 256, 384)
_MASKED_SCORE = -1e4


class Stage(NamedTuple):
    model: CompiledModel
    #: A sequence exits here if the best label of each of its tokens has at least this probability.
    exit_threshold: float


def load_int8_tagger(thread_count: int) -> SubwordTagger:
    embeddings, weights, layers = SubwordEmbeddings.load(), load_weights(), select_fastest_layers()
    stages = [
        Stage(
            CompiledModel(StageGraphBuilder(weights, layers).build(range(*depths)), thread_count, False),
            threshold,
        )
        for depths, threshold in zip(pairwise((0, *EXIT_DEPTHS)), _EXIT_THRESHOLDS, strict=True)
    ]
    tables = weights["positions.weight"], weights["shapes.weight"]
    encoder = EarlyExitEncoder(embeddings.get_vectors, *tables, stages, len(LABELS))
    return SubwordTagger(tokenize, embeddings.builder, encoder, thread_count)


class EarlyExitEncoder:
    """A `LogitsFunction` whose result for a sequence does not depend on the other sequences."""

    def __init__(
        self,
        get_vectors: Callable[[IntegerArray], FloatArray],
        position_vectors: FloatArray,
        shape_vectors: FloatArray,
        stages: Sequence[Stage],
        label_count: int,
    ) -> None:
        self._get_vectors, self._positions, self._shapes = get_vectors, position_vectors, shape_vectors
        self._stages, self._label_count = stages, label_count

    def __call__(self, sequences: Sequence[SubwordSequence]) -> FloatArray:
        subword_ids, shapes, token_positions = (
            np.fromiter(chain.from_iterable(field), np.int64) for field in zip(*sequences, strict=True)
        )
        lengths = np.array([len(sequence.subword_ids) for sequence in sequences])
        starts = lengths.cumsum() - lengths
        token_sequences = np.repeat(
            np.arange(len(sequences)), [len(sequence.first_subword_indices) for sequence in sequences]
        )
        token_rows = starts[token_sequences] + token_positions
        states = self._get_vectors(subword_ids)
        states += self._shapes[shapes]
        states += self._positions[np.arange(len(states)) - starts.repeat(lengths)]
        logits = np.zeros((len(states), self._label_count), np.float32)
        is_active = np.ones(len(sequences), bool)
        for stage, threshold in self._stages:
            _run_stage(stage, states, logits, lengths, is_active)
            is_uncertain = compute_softmax(logits[token_rows]).max(1) < threshold
            is_active &= np.bincount(token_sequences[is_uncertain], minlength=len(sequences)) > 0
        return np.asarray(logits[token_rows], np.float32)


def _run_stage(
    stage: CompiledModel,
    states: FloatArray,
    logits: FloatArray,
    lengths: IntegerArray,
    is_active: NDArray[np.bool_],
) -> None:
    """Update `states` and `logits` in place for the active sequences."""
    starts, length_list = lengths.cumsum() - lengths, lengths.tolist()
    padded_lengths = np.array(list(map(get_padded_length, length_list)))
    for padded_length in np.unique(padded_lengths[is_active]):
        indices = np.flatnonzero(is_active & (padded_lengths == padded_length)).tolist()
        for batch in _pack_batches(indices, length_list):
            is_subword = np.arange(padded_length) < lengths[batch, None]
            rows = (starts[batch, None] + np.arange(padded_length))[is_subword]
            # Padding repeats the sequence's last subword, and the mask hides it.
            subword_indices = is_subword.cumsum().reshape(is_subword.shape) - 1
            mask = np.where(is_subword, 0, _MASKED_SCORE).astype(np.float32)[:, None, None]
            filled = np.arange(next(count for count in _CALL_ROW_COUNTS if count >= len(rows))) % len(rows)
            outputs = stage(states[rows[filled]], subword_indices, mask, np.flatnonzero(is_subword)[filled])
            states[rows], logits[rows] = (output[: len(rows)] for output in outputs)


def _pack_batches(indices: list[int], lengths: list[int]) -> Iterator[list[int]]:
    """Fill each batch with the longest sequences that fit, then with the shortest."""
    queue = deque(sorted(indices, key=lengths.__getitem__))
    while queue:
        batch, capacity = [], _CALL_ROW_COUNTS[-1]
        while queue and lengths[queue[0]] <= capacity:
            batch.append(queue.pop() if lengths[queue[-1]] <= capacity else queue.popleft())
            capacity -= lengths[batch[-1]]
        yield batch
