"""A token classifier in PyTorch: loaded from a checkpoint, exported to OpenVINO, or run on a GPU."""

import json
import tempfile
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import torch
import transformers
from safetensors import SafetensorError

from connectionlens.extraction.backends import exported_model
from connectionlens.extraction.backends.openvino_backend import FloatArray, IntegerArray, import_openvino
from connectionlens.extraction.backends.subword_tagger import ModelConfig, SubwordTagger, batch_by_length
from connectionlens.extraction.bio import parse_entity_type
from connectionlens.extraction.tokenization import tokenize_for_cased_model
from connectionlens.model.errors import ModelUnavailableError

_GPU_SUBWORDS_PER_BATCH = 4096


class TokenClassifier(NamedTuple):
    """A transformer encoder, the head that labels its last hidden states, and its tokenizer."""

    encoder: Any
    head: Any
    tokenizer: Any
    labels: list[str]

    def build_config(self) -> ModelConfig:
        encoded = self.tokenizer(["a"], is_split_into_words=True)
        ids, word_ids = encoded["input_ids"], encoded.word_ids()
        word_start = word_ids.index(0)
        # RoBERTa's positions start at 2.
        max_length = min(getattr(self.encoder.config, "max_position_embeddings", 514), 514) - 2
        return ModelConfig(self.labels, ids[:word_start], ids[word_start + word_ids.count(0) :], max_length)

    def export(self, directory: Path) -> None:
        """Write the OpenVINO network, the tokenizer and the configuration to `directory`."""
        ids = torch.ones((2, 8), dtype=torch.int64)
        mask = torch.tensor([[1] * 8, [1] * 5 + [0] * 3])
        axes = {name: {0: "batch", 1: "length"} for name in ("ids", "mask")}
        with (
            tempfile.TemporaryDirectory(dir=directory) as onnx_directory,
            warnings.catch_warnings(action="ignore"),
        ):
            onnx_file, network = f"{onnx_directory}/network.onnx", _ClassifierModule(self).cpu()
            torch.onnx.export(
                network, (ids, mask), onnx_file, input_names=list(axes), dynamic_axes=axes, dynamo=False
            )
            graph = import_openvino().Core().read_model(onnx_file)
            import_openvino().save_model(graph, directory / exported_model.NETWORK_FILE_NAME, False)
        self.tokenizer.backend_tokenizer.save(str(directory / exported_model.TOKENIZER_FILE_NAME))
        (directory / exported_model.CONFIG_FILE_NAME).write_text(json.dumps(self.build_config()._asdict()))

    def create_gpu_tagger(self) -> SubwordTagger:
        """Return a tagger that runs in 16-bit floats on the first CUDA device."""
        network, config = _ClassifierModule(self).cuda(), self.build_config()

        def run_batch(ids: IntegerArray, _: IntegerArray, mask: IntegerArray) -> FloatArray:
            with torch.inference_mode(), torch.autocast("cuda", torch.float16):
                logits = network(torch.from_numpy(ids).cuda(), torch.from_numpy(mask).cuda())
            return logits.float().cpu().numpy()  # type: ignore[no-any-return]

        builder = exported_model.create_sequence_builder(self.tokenizer.backend_tokenizer, config)
        compute_logits = batch_by_length(run_batch, config, _GPU_SUBWORDS_PER_BATCH)
        return SubwordTagger(tokenize_for_cased_model, builder, compute_logits, thread_count=1)


class _ClassifierModule(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, classifier: TokenClassifier) -> None:
        super().__init__()
        self.encoder, self.head = classifier.encoder, classifier.head
        self.eval()

    def forward(self, ids: Any, mask: Any) -> Any:
        return self.head(self.encoder(input_ids=ids, attention_mask=mask)[0])


def load_checkpoint(directory: Path) -> TokenClassifier:
    """Load a Hugging Face token classifier, without running any code that comes with it."""
    transformers.logging.set_verbosity_error()
    try:
        model, loading_info = transformers.AutoModelForTokenClassification.from_pretrained(
            directory, output_loading_info=True, trust_remote_code=False
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(
            directory, add_prefix_space=True, trust_remote_code=False
        )
    except (OSError, ValueError, TypeError, SafetensorError) as error:
        raise ModelUnavailableError(f"loading {directory} failed ({str(error).splitlines()[0]})") from error
    labels = [label for _, label in sorted(model.config.id2label.items())]
    if loading_info["missing_keys"] or not any(map(parse_entity_type, labels)):
        raise ModelUnavailableError("it was not trained to label people, organisations or locations")
    model.float()
    # ModernBERT has a layer between its encoder and its classifier.
    head = torch.nn.Sequential(
        *(getattr(model, part) for part in ("head", "classifier") if hasattr(model, part))
    )
    return TokenClassifier(model.base_model, head, tokenizer, labels)
