"""Train the forest that separates informative clauses from denials and boilerplate.

Run `python -m training.train_null_classifier`.

The examples are the templates in `nulls_data/invented.txt`, and the corpus clauses whose hashes are in
`nulls_data/labels.tsv`. No statement of `coi/labels.tsv` is used, so those remain a test set.
"""

import gzip
import hashlib
import random
import re
import sys
from collections import Counter
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
from lxml import etree
from scipy.sparse import csr_array
from sklearn.ensemble import RandomForestClassifier

from benchmarks.measure import DATA
from connectionlens.nulls.text.clause_splitter import get_clause_splitter
from connectionlens.nulls.text.features import (
    extract_features,
    get_stem_concepts,
    stem_token,
    tokenize_clause,
)
from connectionlens.nulls.text.random_forest import MODEL_PATH, RandomForest, TfidfModel

LABELS_DIRECTORY = Path(__file__).parent / "nulls_data"
TREE_COUNT = 100
MAX_TERM_COUNT = 4000
#: The maximum number of clauses sampled from one template of `invented.txt`.
MAX_EXAMPLES_PER_TEMPLATE = 30
PEOPLE = ("Dr Orlane Vasko", "J. Quillon", "TK", "Ms Ebbet", "Ravi Dunmore", "A.B.")
ORGANIZATIONS = ("Zentrava", "Korvil Ltd", "Halbrix Pharma", "the Velmont Foundation", "QRX", "Ombrelle SA")
_CHOICE = re.compile(r"\(((?:[^()|]|\([^()|]*\))*(?:\|(?:[^()|]|\([^()|]*\))*)+)\)")


def hash_clause(clause: str) -> str:
    return hashlib.sha256(" ".join(clause.split()).encode()).hexdigest()[:10]


def generate_invented_examples() -> Iterator[tuple[str, bool]]:
    generator = random.Random(0)
    for line in (LABELS_DIRECTORY / "invented.txt").read_text("utf-8").splitlines():
        if not line.startswith("#"):
            parts = [part.split("|") for part in _CHOICE.split(line[2:])]
            variants = ["".join(choice) for choice in product(*parts)]
            for variant in generator.sample(variants, min(len(variants), MAX_EXAMPLES_PER_TEMPLATE)):
                yield (
                    variant.format(P=generator.choice(PEOPLE), O=generator.choice(ORGANIZATIONS)),
                    line[0] == "+",
                )


def parse_xml(path: Path) -> etree._Element:
    return etree.fromstring(gzip.decompress(path.read_bytes()))


def read_training_texts() -> Iterator[str]:
    """Yield the statements that are not in `coi/labels.tsv`, and the comments of HATVP declarations."""
    articles = parse_xml(DATA / "coi/statements.xml.gz")
    statements = {article.findtext("id"): "".join(article[1].itertext()) for article in articles}
    test_statements = {
        statements[line.split()[0]] for line in (DATA / "coi/labels.tsv").read_text().splitlines()[1:]
    }
    yield from (text for text in dict.fromkeys(statements.values()) if text not in test_statements)
    declarations = parse_xml(DATA / "hatvp/declarations.xml.gz")
    yield from dict.fromkeys(comment.text or "" for comment in declarations.iter("commentaire", "contenu"))


def read_labeled_examples() -> Iterator[tuple[str, bool]]:
    labels = dict(
        line.split("\t")[:2] for line in (LABELS_DIRECTORY / "labels.tsv").read_text().splitlines()[1:]
    )
    for text in read_training_texts():
        for start, end, _ in get_clause_splitter().split_clauses(text):
            if label := labels.pop(hash_clause(text[start:end]), None):
                yield text[start:end], label == "+"
    print(f"{len(labels)} labels match no clause.", file=sys.stderr)


def fit_tfidf(texts: list[str]) -> TfidfModel:
    """Fit the vocabulary and IDF weights on `texts`. A stem that never occurs in lower case is a name."""
    lower_case_counts = Counter(
        word for text in texts for word in {stem_token(t) for t in tokenize_clause(text) if t.islower()}
    )
    stems = frozenset(word for word, count in lower_case_counts.items() if count >= 3).union(
        get_stem_concepts()
    )
    frequencies = Counter(term for text in texts for term in sorted(set(extract_features(text, stems))))
    term_counts = dict(frequencies.most_common(MAX_TERM_COUNT))
    idf = 1 + np.log(len(texts) / np.array(list(term_counts.values()), dtype=np.float32))
    return TfidfModel(np.array(sorted(stems)), np.array(list(term_counts)), idf)


def train_forest(examples: list[tuple[str, bool]]) -> RandomForest:
    texts, labels = map(list, zip(*examples, strict=True))
    vectorizer = fit_tfidf(texts)
    classifier = RandomForestClassifier(TREE_COUNT, max_features=0.03, random_state=0)
    return convert_forest(vectorizer, classifier.fit(csr_array(vectorizer.vectorize_clauses(texts)), labels))


def convert_forest(vectorizer: TfidfModel, classifier: RandomForestClassifier) -> RandomForest:
    trees = [estimator.tree_ for estimator in classifier.estimators_]
    roots = np.cumsum([0] + [tree.node_count for tree in trees[:-1]], dtype=np.int32)
    features = np.concatenate([np.maximum(tree.feature, -1) for tree in trees], dtype=np.int32)
    thresholds = [np.where(tree.feature < 0, tree.value[:, 0, 1], tree.threshold) for tree in trees]
    rights = [tree.children_right + root for tree, root in zip(trees, roots, strict=True)]
    return RandomForest(
        vectorizer.stems,
        vectorizer.terms,
        vectorizer.idf,
        roots,
        features,
        np.concatenate(thresholds, dtype=np.float32),
        np.concatenate(rights, dtype=np.int32),
    )


if __name__ == "__main__":
    train_forest([*read_labeled_examples(), *generate_invented_examples()]).save_arrays(MODEL_PATH)
