"""Renames the tensors of a Hugging Face BERT or XLM-R checkpoint to those of `encoder.Encoder`."""

from collections.abc import Callable

import numpy as np

from connectionlens.extraction.backends.openvino_backend import FloatArray
from connectionlens.extraction.compact.subwords import SHAPE_COUNT

_LAYER_PARTS = {
    "attention_output": "attention.output.dense",
    "attention_norm": "attention.output.LayerNorm",
    "intermediate": "intermediate.dense",
    "output": "output.dense",
    "output_norm": "output.LayerNorm",
}


def convert_bert_weights(
    get_tensor: Callable[[str], FloatArray], layer_indices: range, positions: slice
) -> dict[str, FloatArray]:
    """Return the input tables and the layers `layer_indices`. Every shape gets the first token type's vector."""
    converted = {
        "positions.weight": get_tensor("embeddings.position_embeddings.weight")[positions],
        "shapes.weight": get_tensor("embeddings.token_type_embeddings.weight")[:1].repeat(SHAPE_COUNT, 0),
    }
    for part in ("weight", "bias"):
        converted[f"input_norm.{part}"] = get_tensor(f"embeddings.LayerNorm.{part}")
        for index in layer_indices:
            prefix = f"encoder.layer.{index}"
            converted[f"layers.{index}.query_key_value.{part}"] = np.concatenate(
                [get_tensor(f"{prefix}.attention.self.{name}.{part}") for name in ("query", "key", "value")]
            )
            for name, original in _LAYER_PARTS.items():
                converted[f"layers.{index}.{name}.{part}"] = get_tensor(f"{prefix}.{original}.{part}")
    return converted
