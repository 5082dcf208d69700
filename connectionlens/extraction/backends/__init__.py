"""Selects how a model runs. A backend's libraries are imported only when it is selected."""

import ctypes
from pathlib import Path

from connectionlens.extraction.bio import Tagger
from connectionlens.extraction.model_cache import (
    SPACY_PREFIX,
    build_directory_once,
    get_cache_directory,
    locate_model,
)

#: The model name of the default tagger.
COMPACT_MODEL = "compact"
#: The default for English: `COMPACT_MODEL`, with BERT-base for the sentences that it is unsure of.
ENSEMBLE_MODEL = "compact+bert"
#: The model name that disables NER for a language. Patterns are still matched.
NO_MODEL = "none"


def load_tagger(name: str, compiled: bool, thread_count: int) -> Tagger:
    """Load the model `name`, downloading and compiling it on first use. Unless `compiled`, Flair runs it."""
    if name.startswith(SPACY_PREFIX):
        from connectionlens.extraction.backends.spacy_backend import SpacyTagger

        return SpacyTagger(name.removeprefix(SPACY_PREFIX))
    if name in (COMPACT_MODEL, ENSEMBLE_MODEL):
        return _load_default_tagger(name, compiled, thread_count)
    cache_directory = get_cache_directory(name)
    if compiled and cache_directory.exists() and not has_gpu():
        return _load_exported_tagger(cache_directory, thread_count)
    model_path = locate_model(name)
    if compiled and model_path.is_dir():
        from connectionlens.extraction.backends.torch_backend import load_checkpoint

        classifier = load_checkpoint(model_path)
    else:
        from connectionlens.extraction.backends.flair_backend import FlairTagger, load_sequence_tagger

        tagger = FlairTagger(load_sequence_tagger(model_path), thread_count)
        if not compiled or (plain_classifier := tagger.get_token_classifier()) is None:
            return tagger
        classifier = plain_classifier
    if has_gpu():
        return classifier.create_gpu_tagger()
    build_directory_once(cache_directory, classifier.export)
    return _load_exported_tagger(cache_directory, thread_count)


def runs_on_gpu(name: str) -> bool:
    """Whether the model `name` would be loaded on the GPU."""
    return name not in ("", NO_MODEL) and not name.startswith(SPACY_PREFIX) and has_gpu()


def has_gpu() -> bool:
    """Whether PyTorch can use a CUDA device. Without NVIDIA's driver, PyTorch is not imported."""
    try:
        if ctypes.CDLL("libcuda.so.1").cuInit(0) != 0:
            return False
    except OSError:
        return False
    import torch

    return bool(torch.cuda.is_available())


def _load_default_tagger(name: str, compiled: bool, thread_count: int) -> Tagger:
    if not compiled:
        from connectionlens.extraction.compact.flair_model import load_flair_tagger

        return load_flair_tagger(thread_count)
    from connectionlens.extraction.compact import early_exit, ensemble

    if uses_gpu := has_gpu():
        from connectionlens.extraction.compact.torch_model import load_gpu_tagger

        tagger = load_gpu_tagger()
    else:
        tagger = early_exit.load_int8_tagger(thread_count)
    return ensemble.EnsembleTagger(tagger, uses_gpu, thread_count) if name == ENSEMBLE_MODEL else tagger


def _load_exported_tagger(directory: Path, thread_count: int) -> Tagger:
    from connectionlens.extraction.backends.exported_model import load_exported_tagger

    return load_exported_tagger(directory, thread_count)
