"""Matches dates, e-mail addresses and URIs. Every quantifier is bounded or possessive, so time is linear."""

import re
from collections.abc import Iterator

from connectionlens.model.entity import EntitySpan, EntityType
from connectionlens.text.dates import find_dates, may_contain_date

_URI = re.compile(r"(?:https?://|ftp://|www\.)[\w\[][^\s<>\"“”«»|\\^`{}]*+", re.IGNORECASE)
_EMAIL_LOCAL_PART = re.compile(r"\w[\w.%+'-]*$")
_EMAIL_DOMAIN = re.compile(r"@(?:[\w-]{1,63}+\.){1,8}[^\W\d_]{2,24}\b")
_MAX_LOCAL_PART_LENGTH = 64
_TRAILING_PUNCTUATION = ".,;:!?'’"


def find_pattern_spans(text: str) -> list[EntitySpan]:
    """Return the dates, e-mail addresses and URIs in `text`, sorted and without overlaps."""
    dates = (EntitySpan(start, end, EntityType.DATE, 1.0) for start, end in find_dates(text))
    spans: list[EntitySpan] = []
    for span in sorted(
        [*_find_uris(text), *_find_emails(text), *dates], key=lambda span: (span.start, -span.end)
    ):
        if not spans or span.start >= spans[-1].end:
            spans.append(span)
    return spans


def may_match_pattern(text: str) -> bool:
    """Return a fast over-approximation of whether `find_pattern_spans` finds anything in `text`."""
    return "@" in text or _may_contain_uri(text) or may_contain_date(text)


def _may_contain_uri(text: str) -> bool:
    return "://" in text or "www." in text or "WWW." in text


def _find_uris(text: str) -> Iterator[EntitySpan]:
    for match in _URI.finditer(text) if _may_contain_uri(text) else ():
        uri = match[0].rstrip(_TRAILING_PUNCTUATION)
        for opening, closing in ("()", "[]"):
            if uri.count(closing) > uri.count(opening):
                uri = uri[: uri.rindex(closing)].rstrip(_TRAILING_PUNCTUATION)
        yield EntitySpan(match.start(), match.start() + len(uri), EntityType.URI, 1.0)


def _find_emails(text: str) -> Iterator[EntitySpan]:
    for domain in _EMAIL_DOMAIN.finditer(text):
        window_start = max(0, domain.start() - _MAX_LOCAL_PART_LENGTH)
        if local_part := _EMAIL_LOCAL_PART.search(text, window_start, domain.start()):
            yield EntitySpan(local_part.start(), domain.end(), EntityType.EMAIL, 1.0)
