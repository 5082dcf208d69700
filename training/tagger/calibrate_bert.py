"""Measures the activation ranges with which the English ensemble quantizes BERT-base."""

import argparse
import random
from pathlib import Path

import torch
from safetensors.torch import save_file
from tokenizers import BertWordPieceTokenizer

from connectionlens.extraction.compact.ensemble import RANGES_FILE
from connectionlens.extraction.model_cache import BERT_REPOSITORY, locate_model
from training.tagger.corpora import read_conll
from training.tagger.dataset import Rows
from training.tagger.export import measure_input_ranges
from training.tagger.models import TokenClassifier
from training.tagger.splits import is_in_training_half, read_statements

_TEXTS_PER_SOURCE, _ROW_LENGTH = 100, 32


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    data_directory = parser.parse_args().data_directory
    sources = [
        list(filter(is_in_training_half, read_statements(data_directory))),
        [example.text for example in read_conll(data_directory / "ner" / "train" / "uner-en-ewt.conll.gz")],
        [example.text for example in read_conll(data_directory / "ner" / "train" / "wikiner-en.conll.gz")],
    ]
    texts = [text for source in sources for text in random.Random(0).sample(source, _TEXTS_PER_SOURCE)]
    checkpoint = locate_model(BERT_REPOSITORY)
    tokenizer = BertWordPieceTokenizer(str(checkpoint / "vocab.txt"), lowercase=False)
    tokenizer.enable_truncation(_ROW_LENGTH)
    tokenizer.enable_padding(length=_ROW_LENGTH)
    ids = torch.tensor([encoding.ids for encoding in tokenizer.encode_batch(texts)])
    zeros = torch.zeros_like(ids)
    rows = Rows(ids, zeros, zeros + torch.arange(_ROW_LENGTH), -(ids == 0).long(), zeros)
    ranges = measure_input_ranges(TokenClassifier(checkpoint, None, _ROW_LENGTH, dropout=0.0).eval(), rows)
    save_file({f"{name}.input_range": limits for name, limits in ranges.items()}, RANGES_FILE)


if __name__ == "__main__":
    main()
