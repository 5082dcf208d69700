"""Runs a Hugging Face or Flair transformer that `torch_backend` has exported to OpenVINO."""

import json
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer

from connectionlens.extraction.backends.openvino_backend import CompiledModel
from connectionlens.extraction.backends.subword_tagger import (
    EncodedToken,
    ModelConfig,
    SequenceBuilder,
    SubwordTagger,
    batch_by_length,
)
from connectionlens.extraction.tokenization import tokenize_for_cased_model

NETWORK_FILE_NAME, TOKENIZER_FILE_NAME, CONFIG_FILE_NAME = "network.xml", "tokenizer.json", "config.json"
_SUBWORDS_PER_BATCH = 192
_MAX_SUBWORDS_PER_TOKEN = 24


def load_exported_tagger(directory: Path, thread_count: int) -> SubwordTagger:
    config = ModelConfig(**json.loads((directory / CONFIG_FILE_NAME).read_text()))
    model = CompiledModel(directory / NETWORK_FILE_NAME, thread_count, allow_bfloat16=True)
    compute_logits = batch_by_length(lambda ids, _, mask: model(ids, mask)[0], config, _SUBWORDS_PER_BATCH)
    builder = create_sequence_builder(Tokenizer.from_file(str(directory / TOKENIZER_FILE_NAME)), config)
    return SubwordTagger(tokenize_for_cased_model, builder, compute_logits, thread_count)


def create_sequence_builder(tokenizer: Any, config: ModelConfig) -> SequenceBuilder:
    """Return a builder that encodes tokens with a `tokenizers.Tokenizer`."""
    tokenizer.no_padding()
    tokenizer.no_truncation()
    # `[SEP]` or `</s>` in a document is ordinary text.
    tokenizer.encode_special_tokens = True

    def encode_token(token: str) -> EncodedToken:
        # A token of control characters has no subword, but needs a position for its label.
        candidates = (tokenizer.encode([text], None, True, False).ids for text in (token, "*"))
        subword_ids: list[int] = next(filter(None, candidates), [0])[:_MAX_SUBWORDS_PER_TOKEN]
        return EncodedToken(subword_ids, [0] * len(subword_ids))

    return SequenceBuilder(encode_token, config)
