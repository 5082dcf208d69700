"""Join keys: decide which field values identify something, and so join the records that contain them.

A value gets a key from its pattern, its field rule or its field name. A person's name never gets one,
because only entity resolution can separate homonyms.
"""

import re
from collections.abc import Callable
from functools import lru_cache, partial
from itertools import pairwise

from connectionlens.model.column import Column, FieldContent, FieldRule
from connectionlens.model.entity import EntityType
from connectionlens.model.tree import Field, Kind
from connectionlens.names.identifiers import (
    IDENTIFIER_PATTERN,
    compute_identifier_key,
    compute_uri_key,
    is_dummy_identifier,
    parse_orcid,
)
from connectionlens.names.legal_forms import ends_with_legal_form
from connectionlens.names.organization import OrganizationName
from connectionlens.names.parser import clean_whitespace, parse_name
from connectionlens.text.dates import is_numeric_date
from connectionlens.text.normalization import normalize_text, tokenize, tokenize_field_name
from connectionlens.text.word_lists import load_word_map, load_word_set

KeyFunction = Callable[[str], str | None]

#: Prefix of a key that is valid only within its source.
LOCAL_KEY_PREFIX = "_:"
_MAX_NAME_LENGTH = 160
_MAX_CODE_LENGTH = 48
#: In a field with at least this many values, a value with a frequency above 1/3 is a template constant.
_MIN_VALUES_FOR_CONSTANT = 30
#: A year, a month of a year, or a range of years.
_PERIOD = re.compile(r"\d\d?[-/]\d{4}|(?:19|20)\d\d(?:[-/]\d{2,4})?")
_DECIMAL = re.compile(r"-\d+|\d+[.,]\d+(?:[eE][+-]?\d+)?")
_NOT_DIGIT = re.compile(r"\D")
#: A long number that a spreadsheet has rounded: `4.42E+13`.
_SCIENTIFIC_NOTATION = re.compile(r"\d(?:[.,]\d+)?[eE]\+\d+")
_POSTCODE = re.compile(r"\b\d{5}|\d.* \d{4} [a-z]{3}|\b[a-z]{1,2}\d[a-z\d]? \d[a-z]{2}\b")
_ADDRESS_LINE = re.compile(r"[,;\n]| - ")
#: Minimum word count at which an address must contain more than a street name.
_MIN_FULL_ADDRESS_WORDS = 6
#: Letters, then six digits or more: `NCT01234567`, `K-2019-0457`. Not an amount or a period.
_LONG_CODE = re.compile(r"(?!EUR|USD|GBP|CHF|FY|Q\d\W)[A-Z]{1,6}(?=.{7})(?:[-/]?[A-Z]*\d){6,20}[A-Z]{0,2}")


def compute_join_keys(column: Column) -> list[str | None]:
    """Return the join key of each distinct value of `column`, or None for a value that identifies nothing."""
    key_function = _select_key_function(column.field, column.rule)
    if key_function is None:
        return [None] * len(column.values)
    if column.field.kind in (Kind.RESOURCE, Kind.REFERENCE):
        return list(map(key_function, column.values))
    keys = [
        _compute_key_cached(key_function, value)
        if len(value) <= _MAX_NAME_LENGTH
        else _compute_key(_reject_value, value)
        for value in column.values
    ]
    value_count = len(column.codes)
    if (
        value_count >= _MIN_VALUES_FOR_CONSTANT
        and max(column.counts) * 3 > value_count
        and not column.rule.identifier
    ):
        for index, count in enumerate(column.counts):
            # Organization keys are exempt: one company can be the payer in every row.
            if count * 3 > value_count and (keys[index] or "").startswith(("uri:", "address:")):
                keys[index] = None
    return keys


def _compute_key(key_function: KeyFunction, value: str) -> str | None:
    return (
        compute_identifier_key(match) if (match := IDENTIFIER_PATTERN.match(value)) else key_function(value)
    )


# Cached because many small files repeat the same values.
_compute_key_cached = lru_cache(maxsize=1 << 15)(_compute_key)


@lru_cache(maxsize=4096)
def _select_key_function(field: Field, rule: FieldRule) -> KeyFunction | None:
    """Return the key function for values of `field` that match no identifier pattern, or None if no value may join."""
    name_tokens = tokenize_field_name(field.name)
    terms = {*name_tokens, *map(" ".join, pairwise(name_tokens))}

    def has_term(list_name: str) -> bool:
        return not terms.isdisjoint(load_word_set("resolution/field_names", list_name))

    if field.kind is Kind.RESOURCE:
        return _compute_resource_key
    if not rule.joins or field.kind is Kind.NAME:
        return None
    if rule.identifier:
        return partial(_compute_registry_key, rule.identifier.lower())
    if has_term("boilerplate") and not has_term("number"):
        return None
    if field.kind is Kind.REFERENCE:
        predicate = "".join(name_tokens).removeprefix("rdfs").removeprefix("rdf")
        return (
            None if predicate in load_word_set("names/uris", "schema_predicates") else _compute_resource_key
        )
    if rule.holds == FieldContent.ORGANIZATION:
        return _compute_organization_key
    if rule.holds == FieldContent.PERSON or has_term("non_identifying"):
        return _reject_value
    schemes = load_word_map("resolution/field_names", "schemes")
    if matched_schemes := sorted(schemes[term] for term in terms if term in schemes):
        return partial(_compute_registry_key, matched_schemes[0])
    if has_term("identifier") or (has_term("number") and has_term("numbered") and "of" not in name_tokens):
        return _select_identifier_key_function(field, name_tokens)
    if has_term("address"):
        return _compute_address_key
    if has_term("organization") and set(name_tokens) <= load_word_set(
        "resolution/field_names", "organization"
    ) | load_word_set("resolution/field_names", "name"):
        return _compute_organization_key
    return _compute_organization_key if "raison sociale" in terms else _infer_key_from_value


def _select_identifier_key_function(field: Field, name_tokens: list[str]) -> KeyFunction:
    generic_word_sets = [
        load_word_set("resolution/field_names", list_name)
        for list_name in ("identifier", "number", "unspecific")
    ]
    if owner_tokens := [
        word for word in name_tokens if not any(word in word_set for word_set in generic_word_sets)
    ]:
        return partial(_compute_code_key, f"{' '.join(owner_tokens)} id")
    if field.kind is Kind.ATTRIBUTE:
        # XML ids such as `ref0012` recur in every article of one file.
        return _infer_key_from_value
    return partial(_compute_code_key, f"{LOCAL_KEY_PREFIX}{field.path}")


def _reject_value(_: str) -> None:
    return None


def _compute_resource_key(value: str) -> str | None:
    return value if value.startswith(LOCAL_KEY_PREFIX) else compute_uri_key(value)


def _compute_registry_key(scheme: str, value: str) -> str | None:
    if scheme == "orcid":
        return f"orcid:{number}" if (number := parse_orcid(value)) else None
    value = value.strip().removesuffix(".0")
    code = "".join(tokenize(value)).removeprefix(scheme)
    if scheme == "doi" or is_dummy_identifier(code) or _SCIENTIFIC_NOTATION.fullmatch(value):
        return None
    # A column named `VAT` may contain amounts or rates instead of numbers.
    min_length = load_word_map("resolution/field_names", "min_lengths").get(scheme)
    if len(code) < int(min_length or 3) or (min_length and (code.isalpha() or _DECIMAL.fullmatch(value))):
        return None
    if scheme == "phone":
        return f"phone:{code.lstrip('0')}" if code.isdigit() and not is_dummy_identifier(code[2:]) else None
    return f"{scheme}:{code}"


def _compute_code_key(scheme: str, value: str) -> str | None:
    value = value.strip().removesuffix(".0")
    if (
        len(value) > _MAX_CODE_LENGTH
        or value.count(" ") > 3
        or is_numeric_date(value)
        or _PERIOD.fullmatch(value)
        or _DECIMAL.fullmatch(value)
    ):
        return None
    digits = _NOT_DIGIT.sub("", value)
    if len(digits) < (4 if value.isdigit() else 3) or is_dummy_identifier(digits):
        return None
    return f"code:{value}" if _LONG_CODE.fullmatch(value) else f"{scheme}:{normalize_text(value)}"


def _compute_organization_key(value: str) -> str | None:
    """Return the name key of the organization, so that the value and the entity become one vertex."""
    name = parse_name(EntityType.ORGANIZATION, clean_whitespace(value))
    if not name.is_linkable or not isinstance(name.parts, OrganizationName):
        return None
    return LOCAL_KEY_PREFIX + name.key if name.is_source_local else name.key


def _compute_address_key(value: str) -> str | None:
    """Return the key of an address with a street number and a town; `75008 Paris` and `1 rue de la Paix` get None."""
    tokens = tokenize(value)
    has_street_number = any(token[0].isdigit() and len(token) < 5 for token in tokens)
    normalized = " ".join(tokens)
    is_complete = (
        has_street_number and len(tokens) >= 4 and (_POSTCODE.search(normalized) or _contains_town(value))
    )
    return f"address:{normalized}" if is_complete else None


def _contains_town(address: str) -> bool:
    lines = [
        line_words
        for line in _ADDRESS_LINE.split(address)
        if (line_words := [word for word in tokenize(line) if len(word) > 2 and word.isalpha()])
    ]
    street_words = load_word_set("resolution/field_names", "street")
    specific_word_count = sum(word not in street_words for line in lines for word in line)
    return specific_word_count >= _MIN_FULL_ADDRESS_WORDS or any(map(street_words.isdisjoint, lines[1:]))


def _infer_key_from_value(value: str) -> str | None:
    if not value[:1].isupper():
        return None
    start, _, last = value.rstrip().rpartition(" ")
    if not start:
        return _compute_code_key("code", value) if _LONG_CODE.fullmatch(last) else None
    return (
        _compute_organization_key(value)
        if ends_with_legal_form(value) and (start.istitle() or start.isupper())
        else None
    )
