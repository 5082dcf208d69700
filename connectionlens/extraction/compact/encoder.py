"""A BERT encoder in PyTorch, shared by training, the Flair engine and the CUDA backend."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import nn

Tensor = Any


class EncoderLayer(nn.Module):  # type: ignore[misc]
    """A post-norm transformer layer with a fused query, key and value projection."""

    def __init__(self, width: int, head_count: int, dropout: float) -> None:
        super().__init__()
        self.head_count = head_count
        self.query_key_value = nn.Linear(width, 3 * width)
        self.attention_output = nn.Linear(width, width)
        self.attention_norm = nn.LayerNorm(width)
        self.intermediate = nn.Linear(width, 4 * width)
        self.output = nn.Linear(4 * width, width)
        self.output_norm = nn.LayerNorm(width)
        self.dropout = nn.Dropout(dropout)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        projections = self.query_key_value(states).unflatten(2, (3, self.head_count, -1))
        query, key, value = (projection.transpose(1, 2) for projection in projections.unbind(2))
        if self.training and not states.is_cuda:
            # The backward pass of the fused kernel is several times slower on a CPU.
            scores = (query * query.shape[-1] ** -0.5) @ key.transpose(2, 3)
            context = (scores + torch.where(mask, 0.0, -1e4).to(scores.dtype)).softmax(-1) @ value
        else:
            context = nn.functional.scaled_dot_product_attention(query, key, value, mask)
        attended = self.attention_output(context.transpose(1, 2).flatten(2))
        states = self.attention_norm(states + self.dropout(attended))
        update = self.output(nn.functional.gelu(self.intermediate(states)))
        return self.output_norm(states + self.dropout(update))


class Encoder(nn.Module):  # type: ignore[misc]
    """The part of a transformer above its subword embeddings, which are frozen and stored separately."""

    def __init__(
        self,
        width: int,
        head_count: int,
        layer_count: int,
        position_count: int,
        shape_count: int,
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        self.positions = nn.Embedding(position_count, width)
        self.shapes = nn.Embedding(shape_count, width)
        self.input_norm = nn.LayerNorm(width)
        self.dropout = nn.Dropout(dropout)
        self.layers = nn.ModuleList(EncoderLayer(width, head_count, dropout) for _ in range(layer_count))

    def iterate_layers(
        self, subword_vectors: Tensor, shapes: Tensor, positions: Tensor, sequence_ids: Tensor
    ) -> Iterator[Tensor]:
        """Yield each layer's output. A subword attends to those in its row with the same `sequence_ids`."""
        states = subword_vectors + self.shapes(shapes) + self.positions(positions)
        states = self.dropout(self.input_norm(states))
        mask = torch.eq(sequence_ids[:, None, :, None], sequence_ids[:, None, None, :])
        for layer in self.layers:
            states = layer(states, mask)
            yield states
