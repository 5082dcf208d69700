"""Infers the role of a field from the terms in its name."""

from enum import StrEnum
from functools import cache, lru_cache
from itertools import pairwise

from connectionlens.model.entity import EntityType
from connectionlens.model.tree import Kind
from connectionlens.schema.source_tree import TreeField
from connectionlens.text.normalization import tokenize_field_name
from connectionlens.text.word_lists import load_word_file, load_word_map, load_word_set, split_terms

_WORD_FILE = "schema/field_names"
_CACHE_SIZE = 1 << 14
_MIN_STEM_LENGTH = 4


class FieldRole(StrEnum):
    """What the values of a field are to their record."""

    KEY = "key"
    REFERENCE = "reference"
    IDENTIFIER = "identifier"
    NAME = "name"
    ALIAS = "alias"
    BIRTH_DATE = "birth_date"
    COUNTRY = "country"
    ADDRESS = "address"
    EMAIL = "email"
    CONTACT = "contact"
    MEASURE = "measure"
    TYPE = "type"
    ROLE = "role"
    AMOUNT = "amount"
    CURRENCY = "currency"
    SHARE = "share"
    START = "start"
    END = "end"
    DATE = "date"


_EXTRACTED_ROLES = frozenset(
    {FieldRole.BIRTH_DATE, FieldRole.START, FieldRole.END, FieldRole.DATE, FieldRole.EMAIL, FieldRole.COUNTRY}
)


@lru_cache(_CACHE_SIZE)
def split_words(name: str) -> tuple[str, ...]:
    """Return the normalized words of `name`, without digits and with compounds split: `HIREDATE1` gives two."""
    words = (token.rstrip("0123456789") for token in tokenize_field_name(name))
    return tuple(part for word in words if word for part in _split_compound(word))


def _split_compound(word: str) -> tuple[str, ...]:
    head = next((head for head in get_terms("compound_head") if word.endswith(head)), None)
    return (word.removesuffix(head), head) if head and word not in _list_known_terms() else (word,)


@cache
def _list_known_terms() -> frozenset[str]:
    entries = load_word_file(_WORD_FILE).values()
    word_lists = (
        text for entry in entries for text in (entry.values() if isinstance(entry, dict) else [entry])
    )
    return frozenset(term for text in word_lists for term in split_terms(text))


@lru_cache(_CACHE_SIZE)
def list_base_forms(word: str) -> tuple[str, ...]:
    """Return `word`, followed by what remains of it without each plural or feminine ending."""
    forms = (word.removesuffix(ending) for ending in sorted(get_terms("inflection")) if word.endswith(ending))
    return word, *(form for form in forms if len(form) >= _MIN_STEM_LENGTH)


def list_base_terms(name: str) -> tuple[str, ...]:
    """Return the terms of `name`, then the base forms of its words."""
    return *list_terms(name), *(form for word in split_words(name) for form in list_base_forms(word)[1:])


@lru_cache(_CACHE_SIZE)
def list_terms(name: str) -> tuple[str, ...]:
    """Return the word pairs of `name`, then its words."""
    words = split_words(name)
    return *map(" ".join, pairwise(words)), *words


def get_terms(list_name: str) -> frozenset[str]:
    return load_word_set(_WORD_FILE, list_name)


def get_word_map(table: str) -> dict[str, str]:
    return load_word_map(_WORD_FILE, table)


def has_term(name: str, *list_names: str) -> bool:
    """Return True if `name` contains a term of one of the word lists `list_names`."""
    terms = list_terms(name)
    return any(not get_terms(list_name).isdisjoint(terms) for list_name in list_names)


def find_entity_type(name: str) -> EntityType | None:
    """Return the entity type that a field name, a table name or the value of a type field denotes."""
    types = get_word_map("types")
    return next((EntityType(types[term]) for term in list_base_terms(name) if term in types), None)


def find_identifier_scheme(name: str) -> str:
    schemes = get_word_map("schemes")
    return next((schemes[term] for term in list_terms(name) if term in schemes), "")


def compute_party_side(name: str) -> int:
    """Return a positive score if `name` denotes the subject of a relation, and a negative one for the object."""
    weights = {"subject_party": 2, "object_party": -2, "weak_subject_party": 1, "weak_object_party": -1}
    return sum(weight for list_name, weight in weights.items() if has_term(name, list_name))


def is_key_name(name: str) -> bool:
    """Return True for names such as `id`, `customer_id`, `id_client`, `EmpNo` and `custkey`."""
    words, key_terms = split_words(name), get_terms("key")
    if not words or (has_term(name, "address") and words[-1] != "id"):
        return False
    return (
        not key_terms.isdisjoint(words)
        or words[-1] in get_terms("number")
        or (len(words[-1]) > 5 and words[-1].endswith("id") and not has_term(name, "amount", "metadata"))
    )


def skips_extraction(role: FieldRole, name: str) -> bool:
    """Return False for the roles whose values still give entities: dates, e-mail addresses, countries and towns."""
    return role not in _EXTRACTED_ROLES and not (role is FieldRole.ADDRESS and has_term(name, "town"))


def get_context(tree_field: TreeField, collection: TreeField) -> str:
    """Return the names of the objects and lists between `collection` and `tree_field`."""
    names = []
    for ancestor in list(tree_field.iter_ancestors())[1:]:
        if ancestor is collection:
            break
        if ancestor.field.name != tree_field.field.name:
            names.append(ancestor.field.name)
    return " ".join(dict.fromkeys(reversed(names)))


def infer_field_role(tree_field: TreeField, collection: TreeField) -> FieldRole | None:
    if tree_field.field.kind is Kind.NAME:
        return FieldRole.NAME
    return classify_field_name(tree_field.field.name, get_context(tree_field, collection))


@lru_cache(_CACHE_SIZE)
def classify_field_name(name: str, context: str) -> FieldRole | None:
    full_name = f"{context} {name}"
    if has_term(full_name, "birth"):
        return None if has_term(full_name, "birth_place") or has_term(name, "type") else FieldRole.BIRTH_DATE
    if has_term(name, "email"):
        return FieldRole.EMAIL
    if has_term(name, "contact"):
        return FieldRole.CONTACT
    if find_identifier_scheme(name):
        return FieldRole.IDENTIFIER
    if has_term(full_name, "country") and "id" not in split_words(name):
        return FieldRole.COUNTRY
    if has_term(name, "currency"):
        return FieldRole.CURRENCY
    if is_key_name(name):
        return FieldRole.KEY
    if has_term(full_name, "address"):
        return None if has_term(name, "type", "date") else FieldRole.ADDRESS
    if has_term(name, "alias") or (has_term(context, "alias") and has_term(name, "name")):
        return None if has_term(name, "type") else FieldRole.ALIAS
    return _classify_relation_detail(name, full_name)


def _classify_relation_detail(name: str, full_name: str) -> FieldRole | None:
    words = split_words(name)
    is_date = (
        has_term(name, "date")
        or words[-1:] in (("on",), ("at",))
        or (has_term(name, "date_prefix") and has_term(name, "start", "end"))
    )
    if has_term(full_name, "metadata"):
        return None
    for role in (FieldRole.START, FieldRole.END):
        if has_term(name, role) and (is_date or len(words) == 1):
            return role
    if is_date:
        return FieldRole.DATE
    if has_term(name, "name") or (
        has_term(full_name, "name") and get_terms("name_qualifier") >= {*split_words(name)}
    ):
        return None if has_term(full_name, "not_name") else FieldRole.NAME
    for role in (FieldRole.TYPE, FieldRole.SHARE, FieldRole.AMOUNT, FieldRole.ROLE, FieldRole.MEASURE):
        if has_term(name, role):
            return role
    return None
