"""The teacher and student networks, initialized from pretrained Hugging Face checkpoints."""

import json
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import nn

from connectionlens.extraction.compact.bert_weights import convert_bert_weights
from connectionlens.extraction.compact.encoder import Encoder
from connectionlens.extraction.compact.subwords import LABELS, SHAPE_COUNT
from training.tagger.dataset import Rows
from training.tagger.examples import SOURCES

Tensor = Any


class TokenClassifier(nn.Module):  # type: ignore[misc]
    """Frozen subword embeddings, an encoder, and a linear head after each layer in `exit_depths`."""

    def __init__(
        self, checkpoint: Path, exit_depths: tuple[int, ...] | None, position_count: int, dropout: float
    ) -> None:
        super().__init__()
        config = json.loads((checkpoint / "config.json").read_text())
        weights = {
            name.removeprefix("roberta.").removeprefix("bert."): tensor.float()
            for name, tensor in load_file(checkpoint / "model.safetensors").items()
        }
        width = config["hidden_size"]
        self.exit_depths = exit_depths or (config["num_hidden_layers"],)
        self.encoder = Encoder(
            width, config["num_attention_heads"], self.exit_depths[-1], position_count, SHAPE_COUNT, dropout
        )
        first_position = 2 if config["model_type"] == "xlm-roberta" else 0
        arrays = {name: tensor.numpy() for name, tensor in weights.items()}
        positions = slice(first_position, first_position + position_count)
        converted = convert_bert_weights(arrays.__getitem__, range(self.exit_depths[-1]), positions)
        self.encoder.load_state_dict({name: torch.from_numpy(array) for name, array in converted.items()})
        self.register_buffer(
            "subword_vectors", weights["embeddings.word_embeddings.weight"], persistent=False
        )
        self.schemes = nn.Embedding(max(source.scheme for source in SOURCES.values()) + 1, width)
        nn.init.zeros_(self.schemes.weight)
        self.labels = list(config["id2label"].values()) if "classifier.weight" in weights else list(LABELS)
        self.heads = nn.ModuleList(nn.Linear(width, len(self.labels)) for _ in self.exit_depths)
        if "classifier.weight" in weights:
            self.heads[-1].load_state_dict(
                {part: weights[f"classifier.{part}"] for part in ("weight", "bias")}
            )

    def load_exported_weights(self, weights: dict[str, Any]) -> None:
        """Copy the dequantized output of `export.export_student`. Layers that it lacks stay pretrained."""
        for name, tensor in self.get_exported_tensors().items():
            if name in weights:
                tensor.copy_(torch.tensor(weights[name]))

    def get_exported_tensors(self) -> dict[str, Tensor]:
        """Return the weights of the encoder and the heads, by their names in the shipped file."""
        tensors = dict(self.encoder.state_dict())
        for depth, head in zip(self.exit_depths, self.heads, strict=True):
            tensors |= head.state_dict(prefix=f"heads.{depth}.")
        return tensors

    def freeze_layers(self, layer_count: int) -> None:
        """Exclude the first `layer_count` layers and their inputs from training, which saves their backward pass."""
        self.encoder.requires_grad_(layer_count == 0)
        self.encoder.layers[layer_count:].requires_grad_(True)

    def forward(self, rows: Rows, schemes: Tensor | None = None) -> list[Tensor]:
        """Return the logits of each head."""
        vectors = self.subword_vectors[rows.subword_ids]
        if schemes is not None:
            vectors = vectors + self.schemes(schemes)
        states = list(self.encoder.iterate_layers(vectors, rows.shapes, rows.positions, rows.sequence_ids))
        return [
            head(states[depth - 1]).float() for depth, head in zip(self.exit_depths, self.heads, strict=True)
        ]
