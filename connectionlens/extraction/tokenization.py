"""Splits a segment into the tokens that a tagger labels."""

import re
import unicodedata
from typing import NamedTuple

from connectionlens.names.abbreviations import CONSONANT_ABBREVIATIONS, TOKEN_ABBREVIATIONS

INVISIBLE_CHARACTERS = "\x00\u00ad\u200b\u200c\u200d\u200e\u200f\u202a\u202b\u202c\u2060\ufe0f\ufeff"
_UPPER = "A-ZÀ-ÖØ-ÞА-ЯЁŁŚŻŠŽČ"
#: Han and kana are written without spaces, so each character is one token.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
#: Combining marks, which `\w` does not match: Latin, Hebrew, Arabic, Indic scripts and Thai.
_MARKS = (
    "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0670\u0900-\u0963\u0981-\u0dff\u0e31\u0e34-\u0e3a\u0e47-\u0e4e"
)
_WORD_CHARACTER = rf"[^\W{_UNSPACED}]"
# The period of an initial or an abbreviation stays in its token, as in the CoNLL corpora.
_TOKEN = re.compile(
    rf"""(?:[{_UPPER}]\.[-‐]?|[{_UPPER}][-‐](?=[{_UPPER}]\.))++(?:[{_UPPER}]\b)?
    | (?:{"|".join(TOKEN_ABBREVIATIONS)})\.
    | (?i:[cdjlmnst]|un|(?:jus|lors|puis)?qu|(?:a|da|de|ne|su|que)ll)['’](?=\w)  # French and Italian elision
    | ['’][sS]\b | [AKP]/S\b
    | {_WORD_CHARACTER}++(?:
        [{_MARKS}]++{_WORD_CHARACTER}*+
      | [{INVISIBLE_CHARACTERS}]++{_WORD_CHARACTER}++
      | (?:[-‐‑&]|['’](?!S\b))[{_UPPER}\d]{_WORD_CHARACTER}*+
      | \.(?:com|org|net)\b
    )*+
    | [^\s{INVISIBLE_CHARACTERS}]""",
    re.VERBOSE,
)
_ACRONYM = re.compile(rf"\b(?!{'|'.join(CONSONANT_ABBREVIATIONS)})[B-DF-HJ-NP-TV-XZ]{{3,}}\b")
# The training corpora have straight quotes and one kind of dash.
_ASCII_PUNCTUATION = str.maketrans("’‘“”‐‑–—", "''\"\"----", INVISIBLE_CHARACTERS)


class TokenizedText(NamedTuple):
    """The normalized tokens of a text and their (start, end) offsets in it."""

    #: A token that follows a line break starts with `\n`.
    tokens: list[str]
    offsets: list[tuple[int, int]]


def tokenize(text: str) -> TokenizedText:
    """Split `text` into words and punctuation marks."""
    offsets = [match.span() for match in _TOKEN.finditer(text)]
    tokens = [text[start:end] for start, end in offsets]
    if not text.isascii():
        tokens = [token if token.isascii() else _normalize_token(token) for token in tokens]
    if "\n" in text:
        for index in range(1, len(offsets)):
            if "\n" in text[offsets[index - 1][1] : offsets[index][0]]:
                tokens[index] = f"\n{tokens[index]}"
    return TokenizedText(tokens, offsets)


def tokenize_for_cased_model(text: str) -> TokenizedText:
    """Split `text` for a model that has no case or line-break features."""
    tokens, offsets = tokenize(text)
    if text.isupper() and " " in text and not _ACRONYM.search(text):
        # Such a model labels any upper-case word as an acronym, and so a person as a company.
        tokens = [token.title() for token in tokens]
    return TokenizedText([token.lstrip("\n") for token in tokens], offsets)


def _normalize_token(token: str) -> str:
    if token in "®™©":
        return "*"  # Their NFKC forms are letters, which would become part of a name.
    encodable = token.encode(errors="replace").decode()
    return unicodedata.normalize("NFKC", encodable).translate(_ASCII_PUNCTUATION).strip() or "*"
