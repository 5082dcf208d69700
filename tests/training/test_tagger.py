import pytest
import torch

from connectionlens.extraction.compact.subwords import LABELS, MAX_SEQUENCE_LENGTH, START_ID
from connectionlens.extraction.compact.weights import BASE_REPOSITORY, BASE_REVISION, SubwordEmbeddings
from connectionlens.extraction.tokenization import tokenize
from training.tagger.dataset import CASE_VARIANTS, UNKNOWN_LABEL, encode_examples, pack_rows
from training.tagger.examples import Example

EXAMPLES = [
    Example("generated", "ROOKWOOD, Amelia\nworks at Talvex", [(0, 16, "PER"), (26, 32, "ORG")], True),
    Example("fields", "Maire de Nantes", [(0, 5, "O")], False),
]


@pytest.fixture(scope="module")
def encoded_examples():
    from huggingface_hub import hf_hub_download

    return encode_examples(
        EXAMPLES, hf_hub_download(BASE_REPOSITORY, "sentencepiece.bpe.model", revision=BASE_REVISION)
    )


def test_unannotated_tokens_are_unknown_only_in_partial_examples(encoded_examples):
    dataset, _, _ = encoded_examples
    labels = [None if label == UNKNOWN_LABEL else LABELS[label] for label in dataset.labels.tolist()]
    assert labels == ["B-PER", "I-PER", "I-PER", "O", "O", "B-ORG", "O", None, None]


def test_training_rows_hold_the_same_inputs_as_inference(encoded_examples):
    dataset, _, table = encoded_examples
    table_indices = dataset.token_ids * len(CASE_VARIANTS)
    rows = pack_rows(dataset, torch.tensor([1, 0]), table, table_indices, MAX_SEQUENCE_LENGTH, START_ID)
    builder = SubwordEmbeddings.load().builder
    for index, example in enumerate(EXAMPLES):
        [expected] = builder.build_sequences(tokenize(example.text).tokens)
        is_member = rows.sequence_ids == index
        assert rows.subword_ids[is_member].tolist() == expected.subword_ids
        assert rows.shapes[is_member].tolist() == expected.type_ids
        assert (
            rows.positions[is_member & (rows.token_indices >= 0)].tolist() == expected.first_subword_indices
        )
