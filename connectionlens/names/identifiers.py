"""Validate and normalize identifiers: URIs, e-mail addresses, DOIs, ORCIDs, IBANs, digests, registry numbers."""

import re
from functools import cache
from importlib import import_module
from urllib.parse import unquote

from connectionlens.text.normalization import tokenize
from connectionlens.text.word_lists import load_word_set

IDENTIFIER_PATTERN = re.compile(
    r"""\s*(?:
      (?:mailto:)?(?P<email>[\w.+'%-]{1,64}@[\w-]+(?:\.[\w-]+)+)
    | (?P<uri>(?:(?:[Hh][Tt][Tt][Pp][Ss]?|ftp)://|www\.|urn:)\S+)
    | (?:(?:doi|DOI):\s*)?(?P<doi>10\.\d{4,9}/\S+)
    | (?P<orcid>000[09]-\d{4}-\d{4}-\d{3}[\dX])
    | (?P<pmc>PMC\d{4,})
    | (?P<hash>[\da-fA-F]{8}(?:-?[\da-fA-F]{4}){3}-?[\da-fA-F]{12,44})
    | (?P<iban>[A-Z]{2}\d\d(?:\ ?[A-Z\d]){11,30})
    )\s*$""",
    re.VERBOSE,
)
_WEB_URL = re.compile(r"(?:(?:https?|ftp)://(?:www\.)?|www\.)([^/?#]*)(.*)", re.IGNORECASE | re.DOTALL)
_ABSOLUTE_URI = re.compile(r"(?!javascript:|data:|about:)[A-Za-z][\w+.-]*:\S")
_ASSET_PATH = re.compile(r"\.(?:png|gif|jpe?g|svg|ico|css|js|xsd|dtd|xslt?)(?:\?|$)", re.IGNORECASE)
_ORCID = re.compile(r"(\d{4})[- ]?(\d{4})[- ]?(\d{4})[- ]?(\d{3}[\dXx])")
_REPETITIVE_CODE = re.compile(r"(.{1,3})\1{2,}.?|0*1?0*|9{5,}.|(?:0|330?)\d(\d)\2{7,}")
_DIGIT_RUNS = ("01234567890123456789", "9876543210")
_NO_REPLY_MAILBOX = re.compile(
    r"(?:^|[-_.+])(?:no|do[-_.]?not|ne[-_.]?pas)[-_.]?(?:reply|repondre)|^bounces?\b"
)
#: Prefixes of the MD5, SHA-1 and SHA-256 digests of "", which are missing values in a pseudonymized column.
_EMPTY_DIGESTS = ("d41d8cd98f00b204", "da39a3ee5e6b4b0d", "e3b0c44298fc1c14")
#: Scheme to the python-stdnum module that verifies its check digits, and the length of a numeric code.
_CHECKSUM_SCHEMES = {
    "iban": ("iban", 0), "imo": ("imo", 7), "inn": ("ru.inn", 10), "isin": ("isin", 0), "lei": ("lei", 20),
    "ogrn": ("ru.ogrn", 13), "siren": ("fr.siren", 9), "siret": ("fr.siret", 14), "cnpj": ("br.cnpj", 14),
    "abn": ("au.abn", 11),
}  # fmt: skip


def is_dummy_identifier(code: str) -> bool:
    """Return whether `code` is a dummy value for a required field: `000000000`, `123456789`, `0101010101`."""
    if len(code) < 6:
        return len(set(code)) < 2 or code == "12345"
    return bool(_REPETITIVE_CODE.fullmatch(code)) or (
        code[0] in "019" and any(code in run for run in _DIGIT_RUNS)
    )


def normalize_identifier(scheme: str, value: str) -> str | None:
    """Return `value` as a lower-case code without separators or leading zeros.

    Return None for a dummy value, a value with no digit, or a wrong check digit in a known `scheme`.
    """
    if scheme == "orcid":
        return parse_orcid(value)
    code = "".join(tokenize(value.strip().removesuffix(".0"))).removeprefix(scheme)
    if code.isalpha() or not code.strip("0") or (len(code) > 4 and is_dummy_identifier(code)):
        return None
    if scheme in _CHECKSUM_SCHEMES and not _has_valid_checksum(scheme, code):
        return None
    return code.lstrip("0")


def _has_valid_checksum(scheme: str, code: str) -> bool:
    module_name, length = _CHECKSUM_SCHEMES[scheme]
    # A spreadsheet removes the leading zeros of a number.
    return bool(import_module(f"stdnum.{module_name}").is_valid(code.zfill(length)))


def parse_orcid(text: str) -> str | None:
    """Return the 16 characters of the ORCID in `text`, or None if it has none with a valid check digit."""
    if not (match := _ORCID.search(text)):
        return None
    code = "".join(match.groups()).upper()
    return code if code[:-1].strip("0") and import_module("stdnum.iso7064.mod_11_2").is_valid(code) else None


def compute_email_key(address: str) -> str | None:
    """Return the key of the e-mail `address`, or None for a dummy or no-reply mailbox."""
    address = address.strip().lower().removeprefix("mailto:")
    mailbox = address.partition("@")[0]
    if mailbox in load_word_set("names/uris", "dummy_mailboxes") or _NO_REPLY_MAILBOX.search(mailbox):
        return None
    return f"email:{address}"


def is_role_address(email_key: str) -> bool:
    """Return whether the mailbox of `email_key` belongs to a function (`info@`) and not to one person."""
    mailbox = email_key.removeprefix("email:").partition("@")[0]
    return not load_word_set("names/uris", "role_mailboxes").isdisjoint(tokenize(mailbox))


@cache
def _get_vocabulary_prefixes() -> tuple[str, ...]:
    return tuple(load_word_set("names/uris", "vocabularies"))


def compute_uri_key(uri: str) -> str | None:
    """Return a key of `uri` that ignores the web scheme, or None for a vocabulary, license or image."""
    uri = uri.strip()
    match = _WEB_URL.match(uri)
    if not match:
        if uri.startswith("mailto:"):
            return compute_email_key(uri.partition("?")[0])
        # A relative reference has a different meaning on every site.
        return f"uri:{uri}" if _ABSOLUTE_URI.match(uri) else None
    host, path = match[1].lower(), unquote(match[2]).rstrip("/")
    if host.endswith("doi.org") and path.startswith("/10."):
        return f"doi:{path[1:].lower()}"
    if host == "orcid.org" and (orcid := parse_orcid(path)):
        return f"orcid:{orcid}"
    location = host + path
    if (
        f"{location}/".startswith(_get_vocabulary_prefixes())
        or location in load_word_set("names/uris", "platforms")
        or _ASSET_PATH.search(path)
    ):
        return None
    return f"uri:{location}" if host else None


def compute_identifier_key(match: re.Match[str]) -> str | None:
    """Return the key of a value that `IDENTIFIER_PATTERN` matched, or None if the value is invalid."""
    scheme = str(match.lastgroup)
    text = match[scheme]
    match scheme:
        case "email":
            return compute_email_key(text)
        case "uri":
            return compute_uri_key(text)
        case "orcid" | "iban":
            return f"{scheme}:{code}" if (code := normalize_identifier(scheme, text)) else None
        case "pmc":
            return f"pmc:{text[3:]}"
        case "hash":
            code = text.replace("-", "").lower()
            return None if is_dummy_identifier(code) or code.startswith(_EMPTY_DIGESTS) else f"hash:{code}"
    return f"{scheme}:{text.lower()}"
