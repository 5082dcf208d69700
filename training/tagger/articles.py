"""Weakly labelled examples from PubMed: statements, affiliations, titles, abstracts and index terms."""

import gzip
import random
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from lxml import etree

from connectionlens.text.sentences import split_sentences
from training.tagger.examples import Annotation, Example
from training.tagger.lexicon import Lexicon, compile_word_pattern
from training.tagger.splits import BENCHMARK_ARTICLE_COUNT, is_in_training_half, read_statements

_NAME = r"[A-Z][\w&'’-]*+(?: (?:& )?[A-Z][\w&'’-]*+){0,3}+"
_LEGAL_FORM = r"(?:,? (?:Inc|Ltd|LLC|Corp|Co)\b\.?| [AK]/S)?"
#: A capitalized phrase that is a whole item of a list.
_LIST_ITEM = re.compile(
    rf"(?:(?<=[,;:] )|(?<=, and )|(?<= from )|(?<= for )|(?<=\w/))(?!Inc|Ltd|LLC)({_NAME})(?<! Inc)(?<! Ltd)"
    rf"{_LEGAL_FORM}(?=[,;/]|\.(?:\s|$)| and (?:[a-z]|{_NAME}[.;]| outside| during)|$)"
)
_INITIALS = re.compile(r"(?<![\w.-])(?:[A-Z](?:\.?-?[A-Z]){1,4}(?:(?<=\.[A-Z])\.)?)(?![\w-])")
_SUBJECT_END = re.compile(
    r"(?:(?:, | and |, and )[A-Z][A-Z.-]+)* (?:has|have|is|are|was|were|reports?|receive[sd]?|serve[sd]?|declares?)\b"
)
_SUBJECT_START = re.compile(r"(?:^|[.:;] |[Ii]nterests? )(?:[A-Z][A-Z.-]+(?:, and |, | and ))*$")
_ADDRESS_PART = re.compile(r"[^,;.\s](?:[^,;.]|(?<=St)\.|(?<=\b[A-Z])\.(?=.))*")
#: One or two capitalized words or a state's code, with an optional postcode before or after.
_TOWN = re.compile(r"(?:[\d-]+ )?([A-ZÀ-Þ][a-zß-ÿ]+(?:[ -][A-Z][a-zß-ÿ]+)?|[A-Z]{2})(?: [\d-]+)?")
_CAPITALIZED_WORD = re.compile(r"\b[A-ZÀ-Þ]\w+")
#: Lower-case words that are never inside a name, unlike `of`, `and` or `for`.
_LOWERCASE_WORD = re.compile(r"(?<![\w'’-])(?:[a-z]{4,}|is|are|has|was|no|by|as|an?)\b")
_AFFILIATION_SHARE, _ABSTRACT_SHARE = 0.35, 0.2


def read_articles(data_directory: Path, lexicon: Lexicon, generator: random.Random) -> Iterator[Example]:
    """Yield examples from the training part of the PubMed files, and add their names to `lexicon`."""
    statements = dict.fromkeys(filter(is_in_training_half, read_statements(data_directory)))
    evaluation_statements = set(read_statements(data_directory)) - set(statements)
    affiliations: dict[str, None] = {}
    prose: list[str] = []
    with gzip.open(next((data_directory / "pubmed_update").glob("*.xml.gz"))) as file:
        articles = (element for _, element in etree.iterparse(file, tag="PubmedArticle"))
        for article in islice(articles, BENCHMARK_ARTICLE_COUNT, None):
            statements |= dict.fromkeys(set(_get_texts(article, "CoiStatement")) - evaluation_statements)
            affiliations |= dict.fromkeys(_get_texts(article, "Affiliation"))
            for pool, tag in (("surname", "LastName"), ("funder", "Agency"), ("country", "Country")):
                lexicon.add(pool, *_get_texts(article, tag))
            lexicon.add(
                "given", *(name.split()[0] for name in _get_texts(article, "ForeName") if name.strip())
            )
            lexicon.add("term", *_get_texts(article, "NameOfSubstance", "PublicationType", "QualifierName"))
            for descriptor in _get_texts(article, "DescriptorName", "Keyword"):
                lexicon.add("keyword", descriptor)
            prose += _get_texts(article, "ArticleTitle")
            other_texts = _get_texts(article, "Title")
            if generator.random() < _ABSTRACT_SHARE:
                prose += _get_texts(article, "AbstractText")
                other_texts += (
                    _get_texts(article, "CopyrightInformation") + _get_texts(article, "Citation")[:2]
                )
            yield from (Example("prose-en", text, [], is_complete=False) for text in other_texts)
            article.clear()
    for text in prose:
        lexicon.count_lowercase_words(text)
    for text in prose:
        for start, end in split_sentences(text):
            yield Example(
                "prose-en", text[start:end], [], is_complete=not _may_hold_name(text[start:end], lexicon)
            )
    for text in affiliations:
        annotations = list(_label_affiliation(text, lexicon))
        if generator.random() < _AFFILIATION_SHARE:
            yield Example("fields", text, annotations, is_complete=False)
    _collect_companies(list(statements), lexicon)
    for text in statements:
        yield Example("statements", text, list(_label_statement(text, lexicon)), is_complete=False)


def _get_texts(article: Any, *tags: str) -> list[str]:
    return ["".join(element.itertext()) for element in article.iter(*tags)]


def _may_hold_name(sentence: str, lexicon: Lexicon) -> bool:
    """Whether a scientific sentence has a capitalized word other than a common first word or a term's acronym."""
    for match in _CAPITALIZED_WORD.finditer(sentence):
        if match[0][1:].islower() and match[0].isalpha():
            if match.start() > 0 or not lexicon.is_common_phrase(match[0]):
                return True
        elif any(match[0] in lexicon.pools[pool] for pool in ("corpus_ORG", "corpus_LOC", "surname")):
            return True
    return False


def _label_affiliation(text: str, lexicon: Lexicon) -> Iterator[Annotation]:
    """Label the comma-separated parts that are plainly one institution, or the country and the towns before it."""
    institution, street = compile_word_pattern("institution_word"), compile_word_pattern("street_word")
    parts = list(_ADDRESS_PART.finditer(text))
    for part in parts:
        name = part[0].rstrip()
        institution_count = len(institution.findall(name))
        is_single = institution_count == 1 or (institution_count == 2 and " and " not in name)
        if (
            is_single
            and " " in name
            and not street.search(name)
            and not re.search(r"[\d()@:]|^[a-z]|^From", name)
        ):
            lexicon.add("institution", name)
            yield part.start(), part.start() + len(name), "ORG"
    if len(parts) > 2 and parts[-1][0] in lexicon.pools["country"]:
        yield *parts[-1].span(), "LOC"
        may_be_town = len(parts) > 3
        for part in parts[-2:0:-1]:
            if (
                not (town := _TOWN.fullmatch(part[0]))
                or institution.search(part[0])
                or street.search(part[0])
            ):
                break
            if not may_be_town and town[1] not in lexicon.pools["city"]:
                break  # It may be a company.
            may_be_town = town[1].isupper()
            lexicon.add("city", None if may_be_town else town[1])
            yield *part.span(), "O"
            yield part.start() + town.start(1), part.start() + town.end(1), "LOC"


def _collect_companies(statements: list[str], lexicon: Lexicon) -> None:
    """Add the names that are items of long lists in several statements to the `company` pool."""
    counts: Counter[str] = Counter()
    for text in statements:
        for clause in re.split(r"\. ", text):
            items = {match[1] for match in _LIST_ITEM.finditer(clause)}
            if len(items) >= 4 and re.search(r"fees|onsult|onorari|dvisory|grant|funding|peaker", clause):
                counts.update(sorted(items))
    for name, count in counts.items():
        is_place = name in lexicon.pools["city"] or name in lexicon.pools["country"] or name in ("USA", "UK")
        is_plain = lexicon.is_common_phrase(name) or (name.isupper() and len(name) < 4 and count < 6)
        is_role = compile_word_pattern("disclosure_role").search(name)
        first_word, last_word = name.partition(" ")[0], name.rpartition(" ")[2]
        is_person = count < 3 and (
            first_word in lexicon.pools["given"] or last_word in lexicon.pools["surname"]
        )
        is_fragment = len(last_word) == 1 or compile_word_pattern("title").fullmatch(name) or name == "Drs"
        if not (is_place or is_plain or is_role or is_person or is_fragment):
            lexicon.add("company", name)
            lexicon.add("frequent_company", name if count > 3 else None)


def _label_statement(text: str, lexicon: Lexicon) -> Iterator[Annotation]:
    """Label known companies in lists, and initials that are the subject of a sentence."""
    for match in _LOWERCASE_WORD.finditer(text):
        if lexicon.is_common_phrase(match[0]):
            yield *match.span(), "O"
    for match in _LIST_ITEM.finditer(text):
        if match[1] in lexicon.pools["company"]:
            yield *match.span(), "ORG"
    for match in _INITIALS.finditer(text):
        is_subject = _SUBJECT_END.match(text, match.end()) and _SUBJECT_START.search(
            text[max(0, match.start() - 100) : match.start()]
        )
        if is_subject and match[0] not in lexicon.pools["frequent_company"]:
            yield *match.span(), "PER"
