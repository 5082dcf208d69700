"""The tagger in PyTorch, for a GPU and for Flair. It runs all layers on every sequence."""

from typing import Any

import torch

from connectionlens.extraction.backends.openvino_backend import FloatArray, IntegerArray
from connectionlens.extraction.backends.subword_tagger import SubwordTagger, batch_by_length
from connectionlens.extraction.compact.encoder import Encoder
from connectionlens.extraction.compact.subwords import LABELS, MAX_SEQUENCE_LENGTH, MODEL_CONFIG, SHAPE_COUNT
from connectionlens.extraction.compact.weights import (
    EXIT_DEPTHS,
    HEAD_COUNT,
    WIDTH,
    SubwordEmbeddings,
    load_weights,
)
from connectionlens.extraction.tokenization import tokenize

_GPU_SUBWORDS_PER_BATCH = 8192


class TorchModel:
    """The embeddings, the encoder and the last head, on `device` and in `dtype`."""

    def __init__(self, device: Any, dtype: Any) -> None:
        embeddings, self._device, self._dtype = SubwordEmbeddings.load(), device, dtype
        self.builder = embeddings.builder
        self._vectors = torch.tensor(embeddings.vectors, device=device)
        self._scales = torch.tensor(embeddings.scales, device=device)
        weights = {name: torch.tensor(array) for name, array in load_weights().items()}
        self._encoder = Encoder(WIDTH, HEAD_COUNT, EXIT_DEPTHS[-1], MAX_SEQUENCE_LENGTH, SHAPE_COUNT)
        self.head = torch.nn.Linear(WIDTH, len(LABELS))
        for module, prefix in ((self._encoder, ""), (self.head, f"heads.{EXIT_DEPTHS[-1]}.")):
            module.load_state_dict({name: weights[prefix + name] for name in module.state_dict()})
            module.to(device, dtype).eval().requires_grad_(False)

    def compute_states(self, *batch: IntegerArray) -> Any:
        """Return the last hidden states for a padded batch of subword ids, shapes and attention mask."""
        subword_ids, shapes, mask = (torch.from_numpy(array).to(self._device) for array in batch)
        vectors = (self._vectors[subword_ids] * self._scales[subword_ids]).to(self._dtype)
        positions = torch.arange(subword_ids.shape[1], device=self._device)
        *_, states = self._encoder.iterate_layers(vectors, shapes, positions, mask)
        return states


def load_gpu_tagger() -> SubwordTagger:
    """Return a tagger that runs in 16-bit floats on the first CUDA device."""
    model = TorchModel("cuda", torch.float16)

    def run_batch(*batch: IntegerArray) -> FloatArray:
        return model.head(model.compute_states(*batch)).float().cpu().numpy()  # type: ignore[no-any-return]

    compute_logits = batch_by_length(run_batch, MODEL_CONFIG, _GPU_SUBWORDS_PER_BATCH)
    return SubwordTagger(tokenize, model.builder, compute_logits, thread_count=1)
