"""Writes the training examples and downloads the pretrained checkpoints into a work directory."""

import argparse
import random
from collections.abc import Iterable, Iterator
from pathlib import Path

from huggingface_hub import snapshot_download

from connectionlens.extraction.compact.weights import BASE_REPOSITORY, BASE_REVISION
from connectionlens.extraction.model_cache import BERT_REPOSITORY, BERT_REVISION
from connectionlens.extraction.segmentation import split_segments
from training.tagger.articles import read_articles
from training.tagger.corpora import read_training_corpora
from training.tagger.examples import Example, write_examples
from training.tagger.generation import Generator, extract_common_phrases, wrap_lines
from training.tagger.lexicon import Lexicon
from training.tagger.registers import read_registers
from training.tagger.splits import collect_evaluation_keys, get_comparison_key

_CHECKPOINTS = {
    "teacher": ("FacebookAI/xlm-roberta-large", "c23d21b0620b635a76227c604d44e43a9f0ee389"),
    "english": (BERT_REPOSITORY, BERT_REVISION),
    "student": (BASE_REPOSITORY, BASE_REVISION),
}
_CHECKPOINT_FILES = ["config.json", "model.safetensors", "sentencepiece.bpe.model", "vocab.txt"]
#: Names are not swapped between languages that inflect them or use another script.
_NO_SUBSTITUTION_LANGUAGES = ("-ar", "-ru", "-zh", "-tr", "-pl", "-hr", "-sk")
_SUBSTITUTION_SHARE, _WRAP_SHARE = 0.2, 0.06
_KEYWORD_COUNT = 15_000


def build_examples(data_directory: Path) -> Iterator[Example]:
    """Yield every training example, except sentences that also occur in an evaluation set."""
    generator, lexicon = random.Random(0), Lexicon()
    corpora = read_training_corpora(data_directory / "ner" / "train")
    swappable_corpora = [
        name for name in corpora if not any(code in name for code in _NO_SUBSTITUTION_LANGUAGES)
    ]
    for name, examples in corpora.items():
        lexicon.add_corpus(examples, name in swappable_corpora and name.startswith(("wikiner", "germeval")))
    for examples in corpora.values():
        extract_common_phrases(examples, lexicon, generator)
    documents = [*read_articles(data_directory, lexicon, generator), *read_registers(data_directory, lexicon)]
    keywords = generator.sample(list(lexicon.pools["keyword"]), _KEYWORD_COUNT)
    documents += [Example("fields", keyword, [], is_complete=False) for keyword in keywords]
    evaluation_keys = collect_evaluation_keys(data_directory)
    templates = Generator(lexicon, generator)
    for name, examples in (*corpora.items(), ("documents", list(_split_documents(documents)))):
        for example in examples:
            if get_comparison_key(example.text) in evaluation_keys:
                continue
            yield wrap_lines(example, generator) if generator.random() < _WRAP_SHARE else example
            has_rare_type = any(entity_type != "LOC" for *_, entity_type in example.annotations)
            if name in swappable_corpora and has_rare_type and generator.random() < _SUBSTITUTION_SHARE:
                yield templates.substitute_names(example)
    for example in templates.generate_examples():
        is_wrapped = len(example.text) > 90 and "\n" not in example.text and generator.random() < _WRAP_SHARE
        yield wrap_lines(example, generator) if is_wrapped else example


def _split_documents(documents: Iterable[Example]) -> Iterator[Example]:
    """Split documents as extraction does, and drop repeated segments."""
    seen: set[str] = set()
    for document in documents:
        for offset, segment in split_segments(document.text):
            if segment not in seen and any(map(str.isalpha, segment)):
                seen.add(segment)
                annotations = [
                    (max(0, start - offset), min(len(segment), end - offset), entity_type)
                    for start, end, entity_type in document.annotations
                    if start < offset + len(segment) and offset < end
                ]
                yield document._replace(text=segment, annotations=annotations)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("work_directory", type=Path)
    options = parser.parse_args()
    options.work_directory.mkdir(parents=True, exist_ok=True)
    write_examples(build_examples(options.data_directory), options.work_directory / "examples.jsonl.gz")
    for name, (repository, revision) in _CHECKPOINTS.items():
        if not (link := options.work_directory / name).exists():
            link.symlink_to(
                snapshot_download(repository, revision=revision, allow_patterns=_CHECKPOINT_FILES)
            )


if __name__ == "__main__":
    main()
