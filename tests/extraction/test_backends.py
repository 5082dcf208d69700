"""Each way to load a model other than the default, on tiny taggers with random weights."""

import string

import pytest

from connectionlens.extraction import Extractor
from connectionlens.extraction.backends import has_gpu, load_tagger
from connectionlens.model.entity import ExtractionRequest
from connectionlens.model.errors import ModelUnavailableError

LABELS = ["O", "B-PER", "I-PER", "B-ORG", "I-ORG"]
SEGMENTS = ["Ann Lee met Tom Hart of Zed in Oslo .", "Quill", "It is a long way from Alba to Rosa , " * 9]


@pytest.fixture(autouse=True)
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("CONNECTIONLENS_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def write_checkpoint(directory, architecture="bert", labels=LABELS):
    import torch
    import transformers
    from tokenizers import BertWordPieceTokenizer

    special_tokens = {f"{name}_token": f"[{name.upper()}]" for name in ("pad", "unk", "cls", "sep", "mask")}
    pieces = [
        *special_tokens.values(),
        *string.ascii_letters,
        *(f"##{letter}" for letter in string.ascii_letters),
    ]
    word_piece = BertWordPieceTokenizer({piece: index for index, piece in enumerate(pieces)}, lowercase=False)
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=word_piece._tokenizer, model_max_length=512, **special_tokens
    ).save_pretrained(directory)
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    config = transformers.AutoConfig.for_model(
        architecture, vocab_size=len(pieces), id2label=dict(enumerate(labels)), initializer_range=0.3, **sizes
    )
    torch.manual_seed(0)
    transformers.AutoModelForTokenClassification.from_config(config).save_pretrained(directory)
    return str(directory)


def compute_jaccard_index(left, right):
    """Compare two taggers' spans. 16-bit floats can flip the near ties of a random model."""
    left, right = (
        {(index, *span[:3]) for index, spans in enumerate(results) for span in spans}
        for results in (left, right)
    )
    return len(left & right) / len(left | right)


@pytest.mark.parametrize("architecture", ["bert", "roberta"])
def test_compiled_checkpoint_agrees_with_flair(tmp_path, architecture):
    name = write_checkpoint(tmp_path / "model", architecture)
    tagger = load_tagger(name, compiled=True, thread_count=2)
    batch_results = tagger.tag_segments(SEGMENTS)
    assert compute_jaccard_index(batch_results, load_tagger(name, False, 1).tag_segments(SEGMENTS)) > 0.85
    assert batch_results == [tagger.tag_segments([segment])[0] for segment in SEGMENTS]
    assert tagger.tag_segments(["Ab " * 600 + "Zed Quill Alba Rosa"])[0][-1].end > 1800


@pytest.mark.parametrize("has_lstm", [False, True])
def test_flair_file_is_compiled_only_without_lstm(tmp_path, cache_directory, has_lstm):
    from flair.data import Dictionary
    from flair.embeddings import TransformerWordEmbeddings
    from flair.models import SequenceTagger

    labels = Dictionary(add_unk=False)
    for label in ["O", "S-PER", "B-ORG", "E-ORG"]:
        labels.add_item(label)
    embeddings = TransformerWordEmbeddings(write_checkpoint(tmp_path / "model"))
    file = str(tmp_path / "tagger.pt")
    SequenceTagger(embeddings, labels, "ner", hidden_size=8, use_rnn=has_lstm, use_crf=has_lstm).save(file)
    actual, expected = (load_tagger(file, compiled, 1).tag_segments(SEGMENTS) for compiled in (True, False))
    assert compute_jaccard_index(actual, expected) > 0.85
    assert any(cache_directory.glob("*/network.xml")) == (not has_lstm and not has_gpu())


@pytest.mark.skipif(not has_gpu(), reason="no CUDA device")
def test_checkpoint_runs_on_the_gpu_and_agrees_with_flair(tmp_path):
    import torch

    name = write_checkpoint(tmp_path / "model")
    tagger = load_tagger(name, compiled=True, thread_count=1)
    batch_results = tagger.tag_segments(SEGMENTS)
    assert torch.cuda.memory_allocated() > 0
    assert compute_jaccard_index(batch_results, load_tagger(name, False, 1).tag_segments(SEGMENTS)) > 0.85
    assert batch_results == [tagger.tag_segments([segment])[0] for segment in SEGMENTS]


def test_spacy_pipeline_offsets_survive_a_lone_surrogate(tmp_path):
    import spacy

    pipeline = spacy.blank("fr")
    pipeline.add_pipe("entity_ruler").add_patterns([{"label": "LOC", "pattern": "Lyon"}])
    pipeline.to_disk(tmp_path / "pipeline")
    extractor = Extractor({"fr": f"spacy:{tmp_path / 'pipeline'}"}, "compiled", 1)
    [[span]] = extractor.extract_entities([ExtractionRequest("Bonjour \ud83d. Je vis à Lyon.", "fr")])
    assert span[:3] == (20, 24, "location")


@pytest.mark.parametrize(
    ("models", "message"),
    [
        ({}, "not been measured in Finnish.\n.*connectionlens extract --model fi=compact"),
        ({"fi": "/absent/tagger.pt"}, "no such file or directory"),
        ({"fi": "spacy:absent_pipeline"}, "not installed"),
        ({"fi": __file__}, "not a Flair tagger"),
    ],
)
def test_unavailable_model_reports_the_cause(models, message):
    with pytest.raises(ModelUnavailableError, match=message):
        Extractor(models, "compiled", 1).load_model("fi")


def test_flair_file_reports_its_missing_package(tmp_path):
    # A pickle of the class `absent_vectors.models.Vectors`.
    (tmp_path / "tagger.pt").write_bytes(b"cabsent_vectors.models\nVectors\n.")
    with pytest.raises(ModelUnavailableError, match="needs the package absent_vectors"):
        Extractor({"en": str(tmp_path / "tagger.pt")}, "compiled", 1).load_model("en")


def test_checkpoint_without_entity_labels_is_rejected(tmp_path):
    name = write_checkpoint(tmp_path / "model", labels=["NOUN", "VERB"])
    with pytest.raises(ModelUnavailableError, match="not trained to label people"):
        Extractor({"en": name}, "compiled", 1).load_model("en")
