"""Runs a model with Flair: the reference engine, and the only one for taggers with an LSTM or a CRF."""

import logging
import pickle
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import flair
import torch
from flair.data import Dictionary, Sentence
from flair.embeddings import TransformerWordEmbeddings
from flair.models import SequenceTagger

from connectionlens.extraction.backends.torch_backend import TokenClassifier, load_checkpoint
from connectionlens.extraction.bio import decode_spans, parse_entity_type
from connectionlens.extraction.tokenization import TokenizedText, tokenize_for_cased_model
from connectionlens.model.entity import EntitySpan
from connectionlens.model.errors import ModelUnavailableError

# Flair logs to standard output, which is reserved for data.
flair.logger.setLevel(logging.ERROR)

_LABEL_TYPE = "predicted"
_INVALID_FILE_ERRORS = (pickle.UnpicklingError, EOFError, LookupError, TypeError, ValueError, RuntimeError)


class FlairTagger:
    """Wraps a `flair.models.SequenceTagger`."""

    def __init__(
        self,
        model: Any,
        thread_count: int,
        tokenize: Callable[[str], TokenizedText] = tokenize_for_cased_model,
    ) -> None:
        torch.set_num_threads(thread_count)
        self._model, self._tokenize = model.eval(), tokenize
        self._labels: list[str] = model.label_dictionary.get_items()
        if not any(map(parse_entity_type, self._labels)):
            raise ModelUnavailableError("it has no label for a person, an organisation or a location")

    def tag_segments(self, segments: Sequence[str]) -> list[list[EntitySpan]]:
        tokenized = list(map(self._tokenize, segments))
        sentences: list[Any] = [Sentence(text.tokens) if text.tokens else [] for text in tokenized]
        for sentence in filter(None, sentences):
            # Otherwise Flair uses the other sentences of the call as this one's context.
            sentence._has_context = True
        self._model.predict(
            list(filter(None, sentences)), label_name=_LABEL_TYPE, force_token_predictions=True
        )
        spans = []
        for text, sentence in zip(tokenized, sentences, strict=True):
            labels = [token.get_label(_LABEL_TYPE) for token in sentence]
            spans.append(
                decode_spans(
                    [label.value for label in labels], [label.score for label in labels], text.offsets
                )
            )
        return spans

    def get_token_classifier(self) -> TokenClassifier | None:
        """Return the model's transformer and linear head, or None if it has any other layer."""
        model, embeddings = self._model, self._model.embeddings
        if model.use_rnn or model.use_crf or not isinstance(embeddings, TransformerWordEmbeddings):
            return None
        uses_last_layer = embeddings.layer_indexes in ([-1], [embeddings.model.config.num_hidden_layers])
        if not uses_last_layer or embeddings.subtoken_pooling != "first" or not embeddings.tokenizer.is_fast:
            return None
        head = [model.embedding2nn, model.linear] if model.reproject_embeddings else [model.linear]
        return TokenClassifier(
            embeddings.model, torch.nn.Sequential(*head), embeddings.tokenizer, self._labels
        )


def load_sequence_tagger(path: Path) -> Any:
    """Load a Flair file, or the directory of a Hugging Face token classifier, as a `SequenceTagger`."""
    if path.is_dir():
        classifier = load_checkpoint(path)
        embeddings = TransformerWordEmbeddings(
            str(path), layers="-1", subtoken_pooling="first", fine_tune=False
        )
        return build_sequence_tagger(embeddings, classifier.head, classifier.labels)
    try:
        return SequenceTagger.load(path)
    except ModuleNotFoundError as error:
        raise ModelUnavailableError(f"it needs the package {str(error.name).partition('.')[0]}") from error
    except _INVALID_FILE_ERRORS as error:
        raise ModelUnavailableError("it is not a Flair tagger") from error


def build_sequence_tagger(embeddings: Any, head: Any, labels: Sequence[str]) -> Any:
    """Assemble a `SequenceTagger` from token embeddings and a trained `torch.nn.Sequential` head."""
    dictionary = Dictionary(add_unk=False)
    for label in labels:
        dictionary.add_item(label)
    tagger = SequenceTagger(
        embeddings, dictionary, "ner", use_rnn=False, use_crf=False, reproject_embeddings=False
    )
    *hidden_layers, tagger.linear = head.to(flair.device)
    tagger.embedding2nn, tagger.reproject_embeddings = torch.nn.Sequential(*hidden_layers), True
    return tagger
