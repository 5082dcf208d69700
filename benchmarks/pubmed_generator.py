"""Generates any number of PubMed notices from real ones, with new identifiers and recombined author names.

Usage: python -m benchmarks.pubmed_generator COUNT DIRECTORY
"""

import gzip
import random
import re
import sys
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

from benchmarks.measure import DATA

UPDATE_FILE = DATA / "pubmed_update" / "pubmed21n1298.xml.gz"
_ARTICLE_PATTERN = re.compile(r"<PubmedArticle>.*?</PubmedArticle>", re.DOTALL)
_FAMILY_NAME_PATTERN = re.compile(r"(?<=<LastName>)[^<]+")
_IDENTIFIER_PATTERN = re.compile(r'(<PMID[^>]*>|IdType="(?:pubmed|doi|pmc|pii)"[^>]*>)([^<]+)')
_DATE_DETAIL_PATTERN = re.compile(r"<(Month|Day|Season)>[^<]*</\1>")
_AUTHOR_DETAIL_PATTERN = re.compile(r'<Initials>[^<]*</Initials>| (?:Valid|Complete)YN="Y"|(?<=>)\s*\n\s*')
_ORCID_PATTERN = re.compile(r'<Identifier Source="ORCID">[^<]*</Identifier>')


def read_articles(count: int | None = None) -> list[str]:
    text = gzip.decompress(UPDATE_FILE.read_bytes()).decode()
    return [match[0] for match in islice(_ARTICLE_PATTERN.finditer(text), count)]


def reduce_to_notice(article: str) -> str:
    """Keep the identifier, journal, year, title, authors with affiliations and statement of `article`."""
    pmid, journal, date, title, authors, statement = (
        match[0] if (match := re.search(rf"<{tag}[ >].*?</{tag}>", article, re.DOTALL)) else ""
        for tag in ("PMID", "Title", "PubDate", "ArticleTitle", "AuthorList", "CoiStatement")
    )
    body = f"<Journal>{_DATE_DETAIL_PATTERN.sub('', date)}{journal}</Journal>{title}{authors}"
    body = _AUTHOR_DETAIL_PATTERN.sub("", body)
    citation = f"<MedlineCitation>{pmid}<Article>{body}</Article>{statement}</MedlineCitation>"
    return f"<PubmedArticle>{citation}</PubmedArticle>"


def format_article_set(articles: list[str]) -> str:
    return "<PubmedArticleSet>\n" + "\n".join(articles) + "\n</PubmedArticleSet>\n"


def generate_rounds(articles: list[str]) -> Iterator[list[str]]:
    """Yield `articles`, and then copies of them without end.

    Each copy maps every family name to another of about the same frequency. So given names recombine, an author
    keeps one name within the copy, and namesakes are as frequent as among real names. ORCIDs are dropped, and
    titles, abstracts and affiliations repeat.
    """
    yield articles
    counts: dict[str, int] = {}
    for article in articles:
        for name in _FAMILY_NAME_PATTERN.findall(article):
            counts[name] = counts.get(name, 0) + 1
    names = sorted(counts, key=lambda name: (-counts[name], name))
    for round_number in range(1, sys.maxsize):
        rng = random.Random(round_number)
        replacements = {}
        start = 0
        while start < len(names):
            band = names[start : 2 * start + 10]
            replacements |= dict(zip(band, rng.sample(band, len(band)), strict=True))
            start += len(band)
        yield list(map(partial(_rewrite_article, replacements, round_number), articles))


def _rewrite_article(replacements: dict[str, str], round_number: int, article: str) -> str:
    for name in set(_FAMILY_NAME_PATTERN.findall(article)):
        # The marker keeps a replaced name from being replaced again. Statements name their authors too.
        marked = "\0".join(replacements[name])
        article = article.replace(f">{name}<", f">{marked}<")
        if "<CoiStatement>" in article:
            head, tag, tail = article.partition("<CoiStatement>")
            statement, end_tag, rest = tail.partition("</CoiStatement>")
            article = head + tag + re.sub(rf"\b{re.escape(name)}\b", marked, statement) + end_tag + rest
    article = _ORCID_PATTERN.sub("", article.replace("\0", ""))
    return _IDENTIFIER_PATTERN.sub(rf"\g<1>\g<2>{round_number:02}", article)


def write_notices(count: int, directory: Path, articles: list[str]) -> None:
    """Write `count` notices to `directory`, one file per copy of `articles`."""
    directory.mkdir(parents=True, exist_ok=True)
    for start, notices in zip(range(0, count, len(articles)), generate_rounds(articles), strict=False):
        content = format_article_set(notices[: count - start]).encode()
        (directory / f"generated{start:07}.xml.gz").write_bytes(gzip.compress(content, 1))


if __name__ == "__main__":
    write_notices(int(sys.argv[1]), Path(sys.argv[2]), list(map(reduce_to_notice, read_articles())))
