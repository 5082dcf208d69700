"""The tagger's shipped layers, and its subword embeddings, which are downloaded once and cached."""

import shutil
from pathlib import Path
from typing import Any, Self

import numpy as np
from safetensors import safe_open
from safetensors.numpy import load_file

from connectionlens.extraction.backends.openvino_backend import FloatArray, IntegerArray
from connectionlens.extraction.backends.subword_tagger import SequenceBuilder
from connectionlens.extraction.compact.subwords import MODEL_CONFIG, SubwordEncoder
from connectionlens.extraction.model_cache import (
    build_directory_once,
    download_verified_file,
    get_cache_directory,
)

BASE_REPOSITORY = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
BASE_REVISION = "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
WIDTH, HEAD_COUNT = 384, 12
#: The layers, counted from 1, after which there is a classification head.
EXIT_DEPTHS = (2, 4, 6, 9)
_WEIGHTS_FILE = Path(__file__).with_name("weights.safetensors")
_VOCABULARY_FILE_NAME = "sentencepiece.bpe.model"
_SHA256_BY_FILE_NAME = {
    "model.safetensors": "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b",
    _VOCABULARY_FILE_NAME: "cfc8146abe2a0488e9e2a0c56de7952f7c11ab059eca145a0a727afce0db2865",
}
_ROWS_PER_READ = 8192


def load_weights() -> dict[str, FloatArray]:
    """Return the tensors of the encoder and its heads, with the int8 matrices dequantized."""
    tensors: dict[str, Any] = load_file(_WEIGHTS_FILE)
    for name in [name for name in tensors if name.endswith(".scale")]:
        weight_name = name.removesuffix("scale") + "weight"
        tensors[weight_name] = tensors[weight_name] * tensors.pop(name)
    return tensors


class SubwordEmbeddings:
    """The base model's vocabulary and its embedding table, in int8 and memory-mapped."""

    def __init__(self, directory: Path) -> None:
        self.vectors = np.load(directory / "vectors.npy", mmap_mode="r")
        self.scales = np.load(directory / "scales.npy")
        self.builder = SequenceBuilder(SubwordEncoder(directory / _VOCABULARY_FILE_NAME).encode, MODEL_CONFIG)

    @classmethod
    def load(cls) -> Self:
        directory = get_cache_directory(f"embeddings-{BASE_REVISION[:8]}")
        build_directory_once(directory, _download_embeddings)
        return cls(directory)

    def get_vectors(self, subword_ids: IntegerArray) -> FloatArray:
        return np.asarray(self.vectors[subword_ids] * self.scales[subword_ids], np.float32)


def _download_embeddings(directory: Path) -> None:
    checkpoint_file, vocabulary_file = (
        download_verified_file(BASE_REPOSITORY, BASE_REVISION, file_name, sha256)
        for file_name, sha256 in _SHA256_BY_FILE_NAME.items()
    )
    shutil.copyfile(vocabulary_file, directory / _VOCABULARY_FILE_NAME)
    vectors, scales, start, row_count = [], [], 0, 1
    while start < row_count:
        # Reopening the file unmaps the rows already read, which would add 400 MB to resident memory.
        with safe_open(checkpoint_file, "numpy") as checkpoint:
            table = checkpoint.get_slice("embeddings.word_embeddings.weight")
            row_count = table.get_shape()[0]
            rows = table[start : min(row_count, start + _ROWS_PER_READ)]
        scales.append(np.abs(rows).max(1, keepdims=True).clip(1e-9) / 127)
        vectors.append(np.rint(rows / scales[-1]).astype(np.int8))
        start += _ROWS_PER_READ
    np.save(directory / "vectors.npy", np.concatenate(vectors))
    np.save(directory / "scales.npy", np.concatenate(scales))
