"""Regenerates the lists of given names and of ordinary words, from the corpora.

    python scripts/name_words.py ../shared/data

A given name is one that at least two people bear. An everyday word is one often written in lower case,
in the corpora or in the text from which spaCy's French vectors were made.
An ordinary word is rarer, or is one that the English model's vocabulary holds in lower case.
"""

import csv
import gzip
import re
import sys
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import spacy
from huggingface_hub import hf_hub_download
from lxml import etree

from connectionlens.text.normalization import normalize_text, tokenize
from connectionlens.names.person import get_known_names

OUTPUT_PATH = Path(__file__).resolve().parents[1] / "connectionlens" / "names" / "data" / "counted.toml"


def read_texts(folder: Path) -> Iterator[str]:
    for file in sorted(path for path in folder.rglob("*") if path.is_file()):
        data = file.read_bytes()
        yield (gzip.decompress(data) if file.suffix == ".gz" else data).decode(errors="replace")


def read_person_names(data: Path) -> Iterator[tuple[str, str]]:
    """Given and family names."""
    for text in read_texts(data / "pubmed"):
        yield from (
            (given, family) for family, given in re.findall(r"<LastName>(.*?)<.*?<ForeName>(.*?)<", text)
        )
    for text in read_texts(data / "medline"):
        yield from ((given, family) for family, given in re.findall(r"FAU - (.*?), (.*)", text))
    for table in ("hatvp/liste.csv.gz", "rdf/academics.csv.gz"):
        with gzip.open(data / table, "rt") as lines:
            yield from ((row["prenom"], row["nom"]) for row in csv.DictReader(lines, delimiter=";"))


def collect_given_names(data: Path) -> list[str]:
    bearers = defaultdict(set)
    for given, family in read_person_names(data):
        for word in tokenize(given)[:1]:
            bearers[word].add(normalize_text(family))
    return sorted(
        word for word, families in bearers.items() if len(families) > 1 < len(word) and word.isalpha()
    )


def count_case_variants(data: Path) -> dict[str, tuple[int, int]]:
    """How often each word is written in lower case, and otherwise."""
    with gzip.open(data / "hatvp" / "declarations.xml.gz") as file:
        prose = {
            element.text or "" for element in etree.parse(file).iter("commentaire", "description", "contenu")
        }
    for folder in ("pubmed", "jats", "eml"):
        prose.update(re.sub(r"<[^>]*>|\S*[@/]\S*", " ", text) for text in read_texts(data / folder))
    lower, other = Counter(), Counter()
    for text in prose:
        for word, count in Counter(re.findall(r"[^\W\d_]{3,}", text)).items():
            (lower if word.islower() else other)[normalize_text(word)] += count
    return {word: (count, other[word]) for word, count in lower.items() if word.isalpha()}


def collect_french_words() -> set[str]:
    """The words that are far more frequent in lower case than with a capital. The vectors come by frequency."""
    vocabulary = spacy.load("fr_core_news_md").vocab
    lower, other = {}, {}
    for rank, key in enumerate(vocabulary.vectors.key2row):
        word = vocabulary.strings[key]
        if word.isalpha() and len(word) > 3:
            (lower if word.islower() else other).setdefault(normalize_text(word), rank)
    # What never takes a capital, as most forms of verbs, is never taken for a name.
    return {word for word, rank in lower.items() if rank < 40_000 and other.get(word, 0) > 2.5 * rank}


def build_word_lists(data: Path) -> dict[str, list[str]]:
    counts = count_case_variants(data)
    everyday = {word for word, (lower, other) in counts.items() if lower >= 5 and lower * 2 > other}
    everyday |= collect_french_words() - get_known_names()
    often = {word for word, (lower, other) in counts.items() if lower >= 3 and lower * 4 > other}
    vocabulary = Path(hf_hub_download("dslim/bert-base-NER", "vocab.txt")).read_text("utf-8")
    ordinary = often.union(re.findall(r"(?m)^[a-z]{4,}$", vocabulary)) - everyday
    return {"given": collect_given_names(data), "everyday": sorted(everyday), "ordinary": sorted(ordinary)}


if __name__ == "__main__":
    lists = build_word_lists(Path(sys.argv[1]))
    # tomllib reads literal strings many times faster than basic ones.
    body = "".join(
        f"\n{name} = '''\n{textwrap.fill(' '.join(listed), 120)}'''\n" for name, listed in lists.items()
    )
    OUTPUT_PATH.write_text(f"# Made by scripts/name_words.py.\n{body}")
