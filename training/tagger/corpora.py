"""Reads the annotated corpora, which have one token and one BIO tag per line."""

import gzip
import re
from collections.abc import Iterator
from pathlib import Path

from training.tagger.examples import Annotation, Example

_SOURCE_BY_PREFIX = {
    "wikiner-en": "wikiner-en",
    "wikiner-fr": "wikiner-fr",
    "wikiner-tr": "turkish",
    "wikiner": "wikiner",
    "fewnerd": "fewnerd",
    "ancora": "ancora",
    "btc": "twitter",
    "europeana": "europeana",
    "uner-en": "manual-en",
}
_NO_SPACE_BEFORE = re.compile(r"[,.;:!?)\]%]+|['’]s|n't")
_NO_SPACE_AFTER = re.compile(r"[(\[]|\w+['’]")


def read_conll(file: Path, source: str = "") -> Iterator[Example]:
    """Yield each sentence of a BIO or IO file as detokenized text."""
    content = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
    separator = "" if "-zh" in file.name else " "
    for block in content.decode().split("\n\n"):
        rows = [line.split() for line in block.split("\n") if "DOCSTART" not in line]
        text, previous_token, previous_type = "", "(", "O"
        annotations: list[Annotation] = []
        for token, *_, tag in (row for row in rows if len(row) > 1):
            if not (_NO_SPACE_BEFORE.fullmatch(token) or _NO_SPACE_AFTER.fullmatch(previous_token)):
                text += separator
            entity_type = tag[2:] if tag[2:] in ("PER", "ORG", "LOC") else "O"
            if entity_type != "O":
                continues = tag[0] == "I" and entity_type == previous_type
                start = annotations.pop()[0] if continues else len(text)
                annotations.append((start, len(text) + len(token), entity_type))
            text, previous_token, previous_type = text + token, token, entity_type
        if text:
            yield Example(source, text, annotations, is_complete=True)


def read_training_corpora(directory: Path) -> dict[str, list[Example]]:
    """Return the sentences of each corpus in `directory`, by file name."""
    corpora = {}
    for file in sorted(directory.glob("*.conll.gz")):
        matches = (source for prefix, source in _SOURCE_BY_PREFIX.items() if file.name.startswith(prefix))
        corpora[file.name.removesuffix(".conll.gz")] = list(read_conll(file, next(matches, "manual")))
    return corpora
