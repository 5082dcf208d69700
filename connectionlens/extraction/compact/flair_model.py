"""The tagger as a Flair `SequenceTagger`."""

from typing import Any

import flair
import torch
from flair.embeddings import TokenEmbeddings

from connectionlens.extraction.backends.flair_backend import FlairTagger, build_sequence_tagger
from connectionlens.extraction.backends.subword_tagger import batch_by_length
from connectionlens.extraction.compact.subwords import LABELS, MODEL_CONFIG
from connectionlens.extraction.compact.torch_model import TorchModel
from connectionlens.extraction.compact.weights import WIDTH
from connectionlens.extraction.tokenization import tokenize

_SUBWORDS_PER_BATCH = 128


class CompactWordEmbeddings(TokenEmbeddings):  # type: ignore[misc]
    """Embeds each token as the encoder's last hidden state at its first subword."""

    embedding_length = WIDTH

    def __init__(self, model: TorchModel) -> None:
        self.name = "compact"
        super().__init__()
        self._builder = model.builder
        self._compute_token_states = batch_by_length(
            lambda *batch: model.compute_states(*batch).cpu().numpy(), MODEL_CONFIG, _SUBWORDS_PER_BATCH
        )

    def _add_embeddings_internal(self, sentences: list[Any]) -> None:
        sequences = [
            sequence
            for sentence in sentences
            for sequence in self._builder.build_sequences([token.text for token in sentence])
        ]
        tokens = (token for sentence in sentences for token in sentence)
        for token, state in zip(tokens, torch.from_numpy(self._compute_token_states(sequences)), strict=True):
            token.set_embedding(self.name, state)


def load_flair_tagger(thread_count: int) -> FlairTagger:
    model = TorchModel(flair.device, torch.float32)
    tagger = build_sequence_tagger(CompactWordEmbeddings(model), torch.nn.Sequential(model.head), LABELS)
    return FlairTagger(tagger, thread_count, tokenize)
