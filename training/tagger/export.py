"""Writes the student with int8 weights and the activation ranges for static quantization."""

from functools import partial
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file

from training.tagger.dataset import Rows
from training.tagger.models import TokenClassifier
from training.tagger.optimization import use_mixed_precision

Tensor = Any

_RANGE_QUANTILE = 1e-4


def export_student(model: TokenClassifier, calibration_rows: Rows, output_file: Path) -> None:
    """Write the weights. A quantized matrix `X.weight` comes with `X.scale` and `X.input_range`."""
    tensors = model.get_exported_tensors()
    for name, input_range in measure_input_ranges(model, calibration_rows).items():
        weight = tensors[f"{name}.weight"]
        scale = weight.abs().amax(1, keepdim=True) / 127
        tensors[f"{name}.weight"] = (weight / scale).round().to(torch.int8)
        tensors[f"{name}.scale"], tensors[f"{name}.input_range"] = scale, input_range
    save_file({name: tensor.cpu().contiguous() for name, tensor in tensors.items()}, output_file)


def measure_input_ranges(model: TokenClassifier, rows: Rows) -> dict[str, Tensor]:
    """Return, for each linear layer, the low and high quantile of each input channel."""
    rank = int((rows.sequence_ids >= 0).sum() * _RANGE_QUANTILE) + 1
    #: The `rank` lowest and highest values of each channel so far.
    extremes: dict[tuple[str, bool], Tensor] = {}

    def record_input(name: str, _: object, arguments: tuple[Tensor]) -> None:
        values = arguments[0][batch.sequence_ids >= 0].float()
        for is_high in (False, True):
            candidates = torch.cat([extremes.get((name, is_high), values[:0]), values])
            extremes[name, is_high] = candidates.topk(min(rank, len(candidates)), 0, is_high).values

    hooks = [
        module.register_forward_pre_hook(partial(record_input, name))
        for name, module in model.encoder.named_modules()
        if isinstance(module, torch.nn.Linear)
    ]
    with torch.no_grad(), use_mixed_precision(rows.subword_ids.device):
        for batch in rows.split(16):
            model(batch)
    for hook in hooks:
        hook.remove()
    return {name: torch.stack([extremes[name, False][-1], extremes[name, True][-1]]) for name, _ in extremes}
