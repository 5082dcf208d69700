"""Encodes examples as flat arrays, and packs them into fixed-size rows."""

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch

from connectionlens.extraction.compact.subwords import (
    LABELS,
    MAX_SEQUENCE_LENGTH,
    MAX_SUBWORDS_PER_TOKEN,
    SubwordEncoder,
)
from connectionlens.extraction.tokenization import tokenize
from training.tagger.examples import SOURCES, Example

Tensor = Any
T = TypeVar("T")
R = TypeVar("R")

UNKNOWN_LABEL = -1
#: The case variants of a token, for augmentation. Variant 0 is the token as written.
CASE_VARIANTS: tuple[Callable[[str], str], ...] = (str, str.upper, str.lower, str.title)
_BATCH_SIZE = 10_000


class SubwordTable(NamedTuple):
    """The subwords of each distinct token."""

    ids: Tensor
    lengths: Tensor
    #: The token type of the first subword.
    shapes: Tensor


class Dataset(NamedTuple):
    """All sequences, concatenated."""

    #: For each token: its index in the vocabulary, and its label or `UNKNOWN_LABEL`.
    token_ids: Tensor
    labels: Tensor
    #: For each sequence: its number of tokens, and its index in `SOURCES`.
    token_counts: Tensor
    sources: Tensor

    def get_source_values(self, field: str) -> Tensor:
        """Return one field of `Source` for each sequence."""
        values = [getattr(source, field) for source in SOURCES.values()]
        return torch.tensor(values, device=self.sources.device)[self.sources]

    def sum_by_sequence(self, token_values: Tensor) -> Tensor:
        sums = token_values.new_zeros(len(self.token_counts))
        return sums.index_add_(0, torch.repeat_interleave(self.token_counts), token_values)

    def expand(self, sequence_values: Tensor) -> Tensor:
        """Repeat a value per sequence for each of its tokens."""
        return sequence_values.repeat_interleave(self.token_counts)


class Rows(NamedTuple):
    """Sequences packed end to end. Each field has the shape (row count, row length)."""

    subword_ids: Tensor
    shapes: Tensor
    positions: Tensor
    #: The sequence's index in the dataset, or -1 for padding.
    sequence_ids: Tensor
    #: At a token's first subword, the token's index in the dataset. Elsewhere -1.
    token_indices: Tensor

    def split(self, row_count: int) -> list["Rows"]:
        return [Rows(*fields) for fields in zip(*(field.split(row_count) for field in self), strict=True)]


def encode_examples(
    examples: Sequence[Example], sentencepiece_file: Path
) -> tuple[Dataset, list[str], SubwordTable]:
    """Return the dataset, its vocabulary, and the subwords of each case variant of each token."""
    vocabulary: dict[str, int] = {}
    token_ids, labels, token_counts = [], [], []
    for batch_tokens, batch_ids, batch_labels, batch_counts in _map_batches(_label_tokens, examples):
        global_ids = np.array([vocabulary.setdefault(token, len(vocabulary)) for token in batch_tokens])
        token_ids.append(global_ids[batch_ids])
        labels.append(batch_labels)
        token_counts += batch_counts
    tables = _map_batches(partial(_encode_case_variants, sentencepiece_file), list(vocabulary))
    table = SubwordTable(*(torch.from_numpy(np.concatenate(part)) for part in zip(*tables, strict=True)))
    all_ids = np.concatenate(token_ids)
    # A sequence must fit in a row whichever case variants it gets.
    lengths = table.lengths.view(-1, len(CASE_VARIANTS)).amax(1).numpy()[all_ids].cumsum()
    counts, sources, start = [], [], 0
    source_indices = {name: index for index, name in enumerate(SOURCES)}
    for example, token_count in zip(examples, token_counts, strict=True):
        end = start + token_count
        while start < end:
            limit = (lengths[start - 1] if start else 0) + MAX_SEQUENCE_LENGTH - 1
            stop = end if lengths[end - 1] <= limit else int(lengths.searchsorted(limit, "right"))
            counts.append(stop - start)
            sources.append(source_indices[example.source])
            start = stop
    arrays = (all_ids, np.concatenate(labels), np.array(counts), np.array(sources))
    return Dataset(*map(torch.from_numpy, arrays)), list(vocabulary), table


def build_subword_arrays(subword_ids: Sequence[list[int]], shapes: Sequence[int]) -> tuple[Any, Any, Any]:
    """Return the fields of a `SubwordTable` as NumPy arrays."""
    lengths = np.array([len(ids) for ids in subword_ids])
    padded = np.zeros((len(lengths), MAX_SUBWORDS_PER_TOKEN), np.int32)
    padded[np.arange(MAX_SUBWORDS_PER_TOKEN) < lengths[:, None]] = list(chain.from_iterable(subword_ids))
    return padded, lengths, np.array(shapes, np.int32)


def pack_rows(
    dataset: Dataset,
    sequence_ids: Tensor,
    table: SubwordTable,
    table_indices: Tensor,
    row_length: int,
    start_id: int,
    end_id: int | None = None,
) -> Rows:
    """Pack the sequences `sequence_ids`, in order. `table_indices` maps each token to a row of `table`."""
    device = sequence_ids.device
    counts = dataset.token_counts[sequence_ids]
    token_owners, token_ranks = _enumerate_repeats(counts)
    token_indices = (dataset.token_counts.cumsum(0) - dataset.token_counts)[sequence_ids][token_owners]
    token_indices += token_ranks
    entries = table_indices[token_indices]
    subword_owners, subword_ranks = _enumerate_repeats(table.lengths[entries])
    lengths = torch.zeros_like(counts).index_add_(0, token_owners, table.lengths[entries])
    starts, offset = [], 0
    for length in (lengths + 1 + (end_id is not None)).tolist():
        if offset % row_length + length > row_length:
            offset += -offset % row_length
        starts.append(offset)
        offset += length
    row_starts = torch.tensor(starts, device=device)
    size = offset + -offset % row_length
    rows = Rows(*(torch.full((size,), fill, dtype=torch.int32, device=device) for fill in (1, 0, 0, -1, -1)))
    owners, positions = _enumerate_repeats(lengths + 1 + (end_id is not None))
    rows.positions[row_starts[owners] + positions] = positions.int()
    rows.sequence_ids[row_starts[owners] + positions] = sequence_ids[owners].int()
    rows.subword_ids[row_starts] = start_id
    if end_id is not None:
        rows.subword_ids[row_starts + lengths + 1] = end_id
    owners, positions = _enumerate_repeats(lengths)
    slots = row_starts[owners] + positions + 1
    rows.subword_ids[slots] = table.ids[entries[subword_owners], subword_ranks]
    rows.shapes[slots[subword_ranks == 0]] = table.shapes[entries]
    rows.token_indices[slots[subword_ranks == 0]] = token_indices.int()
    return Rows(*(field.view(-1, row_length) for field in rows))


def _enumerate_repeats(counts: Tensor) -> tuple[Tensor, Tensor]:
    """For `counts` [2, 1], return the group indices [0, 0, 1] and the ranks [0, 1, 0]."""
    groups = torch.repeat_interleave(counts)
    return groups, torch.arange(len(groups), device=counts.device) - (counts.cumsum(0) - counts)[groups]


def _map_batches(function: Callable[[Sequence[T]], R], items: Sequence[T]) -> Iterable[R]:
    batches = (items[start : start + _BATCH_SIZE] for start in range(0, len(items), _BATCH_SIZE))
    with ProcessPoolExecutor(os.cpu_count()) as pool:
        yield from pool.map(function, batches)


def _label_tokens(examples: Sequence[Example]) -> tuple[list[str], Any, Any, list[int]]:
    """Return a batch's vocabulary, token ids and labels, and each example's token count."""
    vocabulary: dict[str, int] = {}
    token_ids, all_labels, token_counts = [], [], []
    for example in examples:
        tokens, offsets = tokenize(example.text)
        labels = [0 if example.is_complete else UNKNOWN_LABEL] * len(tokens)
        for start, end, entity_type in example.annotations:
            covered = [index for index, (left, right) in enumerate(offsets) if left < end and start < right]
            for index in covered:
                prefix = "" if entity_type == "O" else "B-" if index == covered[0] else "I-"
                labels[index] = LABELS.index(prefix + entity_type)
        token_ids += [vocabulary.setdefault(token, len(vocabulary)) for token in tokens]
        all_labels += labels
        token_counts.append(len(tokens))
    return list(vocabulary), np.array(token_ids), np.array(all_labels), token_counts


_load_encoder = cache(SubwordEncoder)


def _encode_case_variants(sentencepiece_file: Path, tokens: Sequence[str]) -> tuple[Any, Any, Any]:
    encode = cache(_load_encoder(sentencepiece_file).encode)
    encoded = [encode(recase(token)) for token in tokens for recase in CASE_VARIANTS]
    return build_subword_arrays([ids for ids, _ in encoded], [shapes[0] for _, shapes in encoded])
