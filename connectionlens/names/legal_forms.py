"""Legal forms of organizations: `Ltd`, `GmbH`, `S.A.`, `OOO`."""

import re
from functools import cache

from connectionlens.names.abbreviations import ABBREVIATED_LEGAL_FORMS
from connectionlens.text.word_lists import load_word_map, load_word_set

Tokens = tuple[str, ...]

_FILE = "names/legal_forms"
_MAX_TOKENS = 5
#: A multi-token form of at least this length cannot be mistaken for the start of a name.
_MIN_SPELLED_OUT_LENGTH = 15
#: Short forms that are unambiguous in any letter case.
_CASELESS_FORMS = ("ltd", "inc", "plc", "pty", "pte", "pvt", "bhd", "llc", "llp", "oyj", "kft", "srl", "sro")
_NEXT_TOKEN = re.compile(r"(?: (?:&|and) (?=Co)|,? )((?:[A-Z]\.){1,4}[A-Z]?|[A-Za-z]{2,12}\b|A/S\b)(\.?)")


def is_legal_form(token: str) -> bool:
    """Return whether `token`, as written, can be a legal form: `Inc.`, `GmbH`, `Co`, but not `company`."""
    normalized = _normalize_token(token)
    return normalized in load_word_map(_FILE, "forms") and (
        not token.islower() or normalized in _CASELESS_FORMS
    )


def ends_with_legal_form(name: str) -> bool:
    """Return whether the last token of `name` proves it a company: `SAS` does, the surname `Sas` does not."""
    prefix, _, token = name.strip().rpartition(" ")
    return bool(prefix) and _is_unambiguous_form(token)


def starts_with_legal_form(name: str) -> bool:
    """Return whether `name` starts with a legal form in capitals, as in `OOO Norvex`."""
    token, _, suffix = name.strip().partition(" ")
    return (
        bool(suffix)
        and len(token) > 2
        and token.isupper()
        and token.lower() in load_word_set(_FILE, "leading")
    )


def match_legal_form_suffix(text: str, index: int) -> int | None:
    """Return the end offset of the legal form that follows a name ending at `index` in `text`, if any."""
    match = _NEXT_TOKEN.match(text, index)
    if not match:
        return None
    token = match[1]
    # After a comma, two capitals are more often a US state or a person's initials.
    if token.isupper():
        if not is_legal_form(token) or (text[index] == "," and len(token) == 2):
            return None
    elif not _is_unambiguous_form(token) and token not in ("Co", "Company"):
        return None
    return match.end() if token in ABBREVIATED_LEGAL_FORMS else match.end(1)


def is_local_form(legal_form: str) -> bool:
    """Return whether the canonical `legal_form` is that of small local companies, such as the French SCI."""
    return legal_form in load_word_set(_FILE, "local")


@cache
def get_legal_form_tokens() -> frozenset[str]:
    """Return every normalized token that occurs in a legal form."""
    return frozenset(token for form in load_word_map(_FILE, "forms") for token in form.split())


def split_legal_form(tokens: Tokens) -> tuple[Tokens, str]:
    """Return the normalized `tokens` of a name without its legal forms, and the canonical form or ""."""
    if len(tokens) < 2:
        return tokens, ""
    tokens, leading_form = _strip_leading_form(tokens)
    tokens, trailing_form = _strip_trailing_form(tokens)
    if trailing_form:
        # As in `Norvex & Co LLC`.
        remaining_tokens, inner_form = _strip_trailing_form(tokens)
        tokens = remaining_tokens if inner_form == "co" else tokens
    return tokens, leading_form or trailing_form


def _strip_trailing_form(tokens: Tokens) -> tuple[Tokens, str]:
    if tokens[-1] in get_legal_form_tokens():
        for length in range(min(_MAX_TOKENS, len(tokens) - 1), 0, -1):
            if form := load_word_map(_FILE, "forms").get(" ".join(tokens[-length:])):
                return tokens[:-length], form
    return tokens, ""


def _strip_leading_form(tokens: Tokens) -> tuple[Tokens, str]:
    forms = load_word_map(_FILE, "forms")
    if tokens[0] in load_word_set(_FILE, "leading"):
        return tokens[1:], forms[tokens[0]]
    if tokens[0] in get_legal_form_tokens():
        for length in range(min(_MAX_TOKENS, len(tokens) - 1), 1, -1):
            if len(prefix := " ".join(tokens[:length])) >= _MIN_SPELLED_OUT_LENGTH and prefix in forms:
                return tokens[length:], forms[prefix]
    return tokens, ""


def _normalize_token(token: str) -> str:
    return token.replace(".", "").replace("/", "").lower()


def _is_unambiguous_form(token: str) -> bool:
    normalized = _normalize_token(token)
    if normalized not in load_word_map(_FILE, "forms") or normalized in load_word_set(_FILE, "ambiguous"):
        return False
    return token.isupper() or normalized in _CASELESS_FORMS or (len(normalized) > 3 and not token.islower())
