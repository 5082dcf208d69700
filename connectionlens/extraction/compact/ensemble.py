"""For English prose that the compact tagger is unsure of, averages its label probabilities with BERT-base's."""

from collections.abc import Sequence
from functools import cached_property, partial
from itertools import pairwise
from pathlib import Path

import numpy as np
from safetensors import safe_open
from safetensors.numpy import load_file
from tokenizers import BertWordPieceTokenizer

from connectionlens.extraction.backends.exported_model import create_sequence_builder
from connectionlens.extraction.backends.openvino_backend import (
    IS_X86,
    CompiledModel,
    FloatArray,
    import_openvino,
)
from connectionlens.extraction.backends.subword_tagger import ModelConfig, SubwordTagger, compute_softmax
from connectionlens.extraction.compact.bert_weights import convert_bert_weights
from connectionlens.extraction.compact.early_exit import EarlyExitEncoder, Stage
from connectionlens.extraction.compact.int8_graph import StageGraphBuilder
from connectionlens.extraction.compact.int8_layers import select_fastest_layers
from connectionlens.extraction.compact.subwords import LABELS, MAX_SEQUENCE_LENGTH
from connectionlens.extraction.model_cache import (
    BERT_REPOSITORY,
    build_directory_once,
    get_cache_directory,
    locate_model,
)
from connectionlens.extraction.tokenization import tokenize, tokenize_for_cased_model
from connectionlens.model.entity import EntitySpan

#: The activation ranges for static quantization, written by `training.tagger.calibrate_bert`.
RANGES_FILE = Path(__file__).with_name("bert_ranges.safetensors")
#: BERT runs on a sentence in which some token's best label is less probable than this.
_CONFIDENCE_THRESHOLD = 0.7
#: BERT was trained on cased news sentences, so it gets no cells, lists, addresses or upper-case text.
_MIN_LOWERCASE_TOKEN_COUNT, _MIN_LOWERCASE_SHARE = 2, 0.3
_BERT_LABELS = ["O", "B-MISC", "I-MISC", "B-PER", "I-PER", "B-ORG", "I-ORG", "B-LOC", "I-LOC"]
_BERT_CONFIG = ModelConfig(_BERT_LABELS, [101], [102], MAX_SEQUENCE_LENGTH)
#: Small graphs bound the memory that compilation needs.
_STAGE_DEPTHS = range(0, 13, 2)


class EnsembleTagger:
    """Downloads and compiles BERT at once, but loads it only when a sentence needs it."""

    def __init__(self, compact_tagger: SubwordTagger, uses_gpu: bool, thread_count: int) -> None:
        self._compact_tagger, self._uses_gpu, self._thread_count = compact_tagger, uses_gpu, thread_count
        # A cache can be copied to another machine, and the int8 graphs give wrong results on Arm.
        self._directory = get_cache_directory("bert-int8" if IS_X86 else "bert-float32")
        build_directory_once(self._directory, _compile_bert)

    def tag_segments(self, segments: Sequence[str]) -> list[list[EntitySpan]]:
        tokenized = list(map(tokenize, segments))
        logits = self._compact_tagger.predict_logits([text.tokens for text in tokenized])
        probabilities = compute_softmax(logits)
        token_segments = np.repeat(np.arange(len(segments)), [len(text.tokens) for text in tokenized])
        uncertain_indices = np.unique(token_segments[probabilities.max(1) < _CONFIDENCE_THRESHOLD]).tolist()
        if indices := [index for index in uncertain_indices if _is_cased_prose(tokenized[index].tokens)]:
            token_lists = [tokenize_for_cased_model(segments[index]).tokens for index in indices]
            bert_probabilities = _fold_misc_labels(
                compute_softmax(self._bert_tagger.predict_logits(token_lists))
            )
            is_selected = np.isin(token_segments, indices)
            logits[is_selected] = np.log((probabilities[is_selected] + bert_probabilities) / 2)
        return self._compact_tagger.decode_logits(tokenized, logits)

    @cached_property
    def _bert_tagger(self) -> SubwordTagger:
        if self._uses_gpu:
            from connectionlens.extraction.backends.torch_backend import load_checkpoint

            return load_checkpoint(locate_model(BERT_REPOSITORY)).create_gpu_tagger()
        directory, thread_count = self._directory, self._thread_count
        # A threshold above 1 is never reached, so every sequence runs through all stages.
        stages = [
            Stage(CompiledModel(directory / f"stage{depth}.xml", thread_count, False), 2.0)
            for depth in _STAGE_DEPTHS[1:]
        ]
        vectors, positions, shapes = (
            np.load(directory / f"{name}.npy", mmap_mode="r") for name in ("vectors", "positions", "shapes")
        )
        encoder = EarlyExitEncoder(
            lambda ids: np.asarray(vectors[ids], np.float32), positions, shapes, stages, len(_BERT_LABELS)
        )
        tokenizer = BertWordPieceTokenizer(str(directory / "vocab.txt"), lowercase=False)
        builder = create_sequence_builder(tokenizer._tokenizer, _BERT_CONFIG)
        return SubwordTagger(tokenize_for_cased_model, builder, encoder, thread_count)


def _is_cased_prose(tokens: list[str]) -> bool:
    return sum(map(str.islower, tokens)) >= max(
        _MIN_LOWERCASE_TOKEN_COUNT, _MIN_LOWERCASE_SHARE * len(tokens)
    )


def _fold_misc_labels(probabilities: FloatArray) -> FloatArray:
    """Convert the columns from `_BERT_LABELS` to `LABELS`, counting `MISC` as `O`."""
    folded = probabilities.take([_BERT_LABELS.index(label) for label in LABELS], 1)
    folded[:, 0] = probabilities[:, :3].sum(1)
    return folded


def _read_tensor(checkpoint: Path, name: str, prefix: str = "bert.") -> FloatArray:
    with safe_open(checkpoint / "model.safetensors", "numpy") as file:
        return np.asarray(file.get_tensor(prefix + name), np.float32)


def _compile_bert(directory: Path) -> None:
    checkpoint, layers = locate_model(BERT_REPOSITORY), select_fastest_layers()
    for first_layer, depth in pairwise(_STAGE_DEPTHS):
        layer_indices = range(first_layer, depth)
        weights = convert_bert_weights(
            partial(_read_tensor, checkpoint), layer_indices, slice(MAX_SEQUENCE_LENGTH)
        )
        weights |= load_file(RANGES_FILE)
        for part in ("weight", "bias"):
            weights[f"heads.{depth}.{part}"] = _read_tensor(checkpoint, part, "classifier.")
        graph = StageGraphBuilder(weights, layers).build(layer_indices)
        import_openvino().save_model(graph, directory / f"stage{depth}.xml", False)
    for name in ("positions", "shapes"):
        np.save(directory / f"{name}.npy", weights[f"{name}.weight"])
    np.save(
        directory / "vectors.npy",
        _read_tensor(checkpoint, "embeddings.word_embeddings.weight").astype(np.float16),
    )
    (directory / "vocab.txt").write_bytes((checkpoint / "vocab.txt").read_bytes())
