"""Score null detection through `load` on the model-labelled conflict-of-interest statements."""

import csv
import gzip
import hashlib
import io
import textwrap
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple
from xml.sax.saxutils import escape

from lxml import etree

from connectionlens import Lens


class LabeledStatement(NamedTuple):
    article_id: str
    text: str
    is_interest: bool

    @property
    def is_held_out(self) -> bool:
        """Whether the statement is in the half whose errors were not read during development."""
        return bool(hashlib.sha256(self.article_id.encode()).digest()[0] % 2)


class ConfusionCounts(NamedTuple):
    """Counts with a real value as the positive class."""

    true_positives: int
    false_positives: int
    false_negatives: int

    @classmethod
    def from_pairs(cls, predicted_and_expected: Iterable[tuple[bool, bool]]) -> "ConfusionCounts":
        pairs = list(predicted_and_expected)
        return cls(pairs.count((True, True)), pairs.count((True, False)), pairs.count((False, True)))

    @property
    def precision(self) -> float:
        return self.true_positives / (self.true_positives + self.false_positives)

    @property
    def recall(self) -> float:
        return self.true_positives / (self.true_positives + self.false_negatives)

    @property
    def f1(self) -> float:
        return 2 * self.precision * self.recall / (self.precision + self.recall)


def read_statements(data_directory: Path) -> dict[str, str]:
    """Return every statement of `coi/statements.xml.gz` by article id, with normalized whitespace."""
    articles = etree.fromstring(gzip.decompress((data_directory / "coi/statements.xml.gz").read_bytes()))
    return {article.findtext("id"): " ".join("".join(article[1].itertext()).split()) for article in articles}


def read_labeled_statements(data_directory: Path) -> list[LabeledStatement]:
    """Return the statements of `coi/labels.tsv`, except those labeled `unclear`."""
    texts = read_statements(data_directory)
    labels = map(str.split, (data_directory / "coi/labels.tsv").read_text().splitlines()[1:])
    return [
        LabeledStatement(article_id, texts[article_id], label == "interest")
        for article_id, label in labels
        if label != "unclear"
    ]


def format_pubmed_xml(texts: list[str]) -> str:
    articles = (
        f'<PubmedArticle><MedlineCitation><PMID Version="1">{pmid}</PMID>'
        f"<Article><ArticleTitle>Article</ArticleTitle></Article>"
        f"<CoiStatement>{escape(text)}</CoiStatement></MedlineCitation></PubmedArticle>\n"
        for pmid, text in enumerate(texts, 30_000_000)
    )
    return f"<PubmedArticleSet>\n{''.join(articles)}</PubmedArticleSet>"


def format_medline(texts: list[str]) -> str:
    wrapper = textwrap.TextWrapper(88, "COIS- ", " " * 6, break_long_words=False, break_on_hyphens=False)
    return "\n".join(
        f"PMID- {pmid}\nOWN - NLM\n{wrapper.fill(text)}\nMHDA- 2022/01/01 06:00\n"
        for pmid, text in enumerate(texts, 30_000_000)
    )


def format_csv(texts: list[str]) -> str:
    """Return a table whose column name does not reveal that it holds conflict-of-interest statements."""
    csv.writer(output := io.StringIO()).writerows([("id", "text"), *enumerate(texts, 1)])
    return output.getvalue()


FORMATTERS: dict[str, Callable[[list[str]], str]] = {
    "statements.xml": format_pubmed_xml,
    "statements.nbib": format_medline,
    "statements.csv": format_csv,
}


def load_null_texts(lens: Lens, path: Path, texts: list[str], **load_options: object) -> set[str]:
    """Write `texts` to `path`, whose name is a key of `FORMATTERS`, load it, and return the null texts."""
    path.write_text(FORMATTERS[path.name](texts), "utf-8")
    report = lens.load(path, **load_options)
    if report.failed:
        raise RuntimeError(f"Loading {path} failed: {report.failed}")
    return {" ".join(null.value.split()) for null in lens.nulls() if null.status == "null"}


def score_statements(statements: Iterable[LabeledStatement], null_texts: set[str]) -> ConfusionCounts:
    return ConfusionCounts.from_pairs((item.text not in null_texts, item.is_interest) for item in statements)
