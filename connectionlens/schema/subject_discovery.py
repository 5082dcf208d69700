"""Proposes subject rules for the collections that no rule describes."""

from collections.abc import Iterable, Iterator

from connectionlens.model.entity import EntityType
from connectionlens.model.subject import ValueKind
from connectionlens.names.legal_forms import is_legal_form
from connectionlens.names.territories import parse_country
from connectionlens.rules.selectors import Selector, Selectors
from connectionlens.rules.structure import RuleScope, SubjectRule
from connectionlens.schema.collection_layout import CollectionLayout
from connectionlens.schema.field_roles import (
    FieldRole,
    find_entity_type,
    find_identifier_scheme,
    get_context,
    get_terms,
    has_term,
    split_words,
)
from connectionlens.schema.profile import GLOBAL_CODE_LENGTH
from connectionlens.schema.source_tree import TreeField
from connectionlens.schema.subjects import SubjectIndex
from connectionlens.text.normalization import normalize_text

_SAMPLE_SIZE = 50
_MAX_TYPE_COUNT = 30
_MAX_MISCLASSIFIED_FRACTION = 0.05
#: An identifier belongs to the named entity only if few of its values occur with a second name.
_MAX_NAMES_PER_IDENTIFIER = 1.05


def select_fields(fields: Iterable[TreeField], holds: str = "") -> Selectors:
    """Return one selector for each of `fields`."""
    return tuple(Selector(field_indices=(field.index,), holds=holds) for field in fields)


def propose_named_rule(layout: CollectionLayout, has_related_lists: bool) -> SubjectRule | None:
    """Return the rule by which each record of `layout` is an entity, if it has a name and more to say about it."""
    if not (name_fields := layout.own_name_fields) or _is_alias_table(layout):
        return None
    attributes = _select_attributes(layout)
    is_linked = bool(layout.key or layout.references)
    type_fields = [
        field for field in layout.fields if field not in name_fields and _holds_types(layout, field)
    ]
    default_type = _infer_default_type(layout, type_fields)
    if not is_linked and (
        default_type in (EntityType.THING, EntityType.LOCATION)
        or not (attributes or layout.party_fields or has_related_lists)
    ):
        return None
    is_global = layout.key and min(map(len, layout.get_sample(layout.key))) >= GLOBAL_CODE_LENGTH
    return SubjectRule(
        scope=RuleScope(field_index=layout.collection.index),
        values={ValueKind.NAME: select_fields(name_fields)} | attributes,
        type_selectors=select_fields(type_fields),
        default_type=default_type,
        key=_select_key(layout),
        scheme=layout.key.field.name.lower() if layout.key and is_global else "",
    )


def _select_key(layout: CollectionLayout) -> Selectors:
    if not layout.key or not (other_indices := layout.source.key_fields[layout.key]):
        return select_fields([layout.key] if layout.key else [])
    return (Selector(field_indices=(layout.key.index, *sorted(other_indices)), join=":"),)


def propose_reference_rule(layout: CollectionLayout, subjects: SubjectIndex) -> SubjectRule | None:
    """Return the rule by which each record of `layout` adds to the entity that it references, if it does."""
    scope = RuleScope(field_index=layout.collection.index)
    if layout.own_name_fields and not _is_alias_table(layout):
        reference = next(
            (
                field
                for field in layout.references
                if has_name_of_target(layout, field, layout.own_name_fields, subjects)
            ),
            None,
        )
        return SubjectRule(scope, {}, same_as=select_fields([reference])) if reference else None
    if len(layout.references) != 1 or layout.party_fields:
        return None
    values = _select_attributes(layout) or _select_headerless_address(layout)
    if layout.own_name_fields:
        values = {ValueKind.ALIAS: select_fields(layout.own_name_fields)}
    elif (
        not has_term(layout.name, "attribute_list")
        and ValueKind.ALIAS not in values
        and layout.list_fields(FieldRole.KEY)
    ):
        # The address of an order, for example, is not that of its customer.
        return None
    return SubjectRule(scope, values, same_as=select_fields(layout.references)) if values else None


def _is_alias_table(layout: CollectionLayout) -> bool:
    if len(layout.references) != 1 or layout.key:
        return False
    markers = get_terms("alias_marker")
    return (
        has_term(layout.name, "alias")
        or split_words(layout.name)[-1:] == ("names",)
        or any(
            2 * sum(normalize_text(text) in markers for text in sample) >= len(sample) > 0
            for sample in map(layout.get_sample, layout.fields)
        )
    )


def has_name_of_target(
    layout: CollectionLayout, reference: TreeField, name_fields: list[TreeField], subjects: SubjectIndex
) -> bool:
    """Return True if in most records `name_fields` give the name of the entity that `reference` points to."""
    source, name_selectors = layout.source, select_fields(name_fields)
    nodes = reference.value_nodes[:: len(reference.value_nodes) // _SAMPLE_SIZE + 1].tolist()
    match_count = 0
    for node in nodes:
        names = source.selector.select_first(name_selectors, node)
        if names and (target := subjects.get_subject(source, node)):
            match_count += normalize_text(names[0].text) in {
                normalize_text(value.value) for value in target.iter_values()
            }
    return 2 * match_count > len(nodes)


def _holds_types(layout: CollectionLayout, field: TreeField) -> bool:
    if not (field in layout.list_fields(FieldRole.TYPE) or field.field.name.isdecimal()):
        return False
    if has_term(get_context(field, layout.collection), "attribute_list"):
        return False
    sample = layout.get_sample(field)
    return len(sample) <= _MAX_TYPE_COUNT and EntityType.PERSON in map(find_entity_type, sample)


def _infer_default_type(layout: CollectionLayout, type_fields: list[TreeField]) -> EntityType | None:
    """Return the type of all records that state none, or None if each name is to be classified."""
    name_field = layout.own_name_fields[0]
    if type_fields:
        # A register that marks its persons leaves the type of the others blank, or uses terms of its own.
        return EntityType.ORGANIZATION
    if stated_type := layout.get_stated_type(name_field):
        return stated_type
    type_counts = layout.count_name_types(name_field)
    # In `company_officers`, only the last word says what the records are.
    has_persons = type_counts[EntityType.PERSON] > _MAX_MISCLASSIFIED_FRACTION * type_counts.total()
    head_word = (
        " ".join(split_words(layout.name)[-1:])
        if has_persons
        else " ".join(reversed(split_words(layout.name)))
    )
    if named_type := find_entity_type(layout.get_label(name_field)) or find_entity_type(head_word):
        contradicting_count = type_counts.total() - type_counts[None] - type_counts[named_type]
        if named_type is EntityType.LOCATION or 2 * contradicting_count <= type_counts.total():
            return named_type
    if _holds_countries(layout, name_field):
        return EntityType.LOCATION
    if not has_persons and _holds_legal_forms(layout, name_field):
        return EntityType.ORGANIZATION
    return None if layout.holds_names(name_field) else EntityType.THING


def _holds_legal_forms(layout: CollectionLayout, field: TreeField) -> bool:
    """Return True if most values end with a legal form. One `AB` may be initials, but not a field of them."""
    sample = layout.get_sample(field)
    last_words = [words[-1] for words in map(str.split, sample) if len(words) > 1]
    return 2 * sum(map(is_legal_form, last_words)) > len(sample)


def _holds_countries(layout: CollectionLayout, field: TreeField) -> bool:
    sample = layout.get_sample(field)
    return sum(parse_country(text) is not None for text in sample) > 0.5 * len(sample)


def _select_attributes(layout: CollectionLayout) -> dict[ValueKind, Selectors]:
    def list_own_fields(role: FieldRole) -> list[TreeField]:
        party_words = {word for field in layout.party_fields for word in layout.get_label(field).split()}
        return [
            field
            for field in layout.list_fields(role)
            if field not in layout.own_name_fields and party_words.isdisjoint(split_words(field.field.path))
        ]

    birth_fields = list_own_fields(FieldRole.BIRTH_DATE)
    birth_parts = [
        field for part in ("year", "month", "day") for field in birth_fields if _is_named(field, part)
    ]
    attributes = {
        ValueKind.ALIAS: select_fields(list_own_fields(FieldRole.ALIAS)),
        ValueKind.IDENTIFIER: tuple(_select_identifiers(layout)),
        ValueKind.BIRTH_DATE: _join_fields(birth_parts, "-")
        if len(birth_parts) > 1
        else select_fields(birth_fields),
        ValueKind.COUNTRY: select_fields(
            f for f in list_own_fields(FieldRole.COUNTRY) if _holds_countries(layout, f)
        ),
        ValueKind.ADDRESS: _join_fields(list_own_fields(FieldRole.ADDRESS), ", "),
        ValueKind.EMAIL: select_fields(list_own_fields(FieldRole.EMAIL)),
    }
    return {kind: selectors for kind, selectors in attributes.items() if selectors}


def _is_named(field: TreeField, list_name: str) -> bool:
    return has_term(field.field.name, list_name) and not has_term(field.field.name, "start", "end")


def _join_fields(fields: list[TreeField], separator: str) -> Selectors:
    return (Selector(field_indices=tuple(field.index for field in fields), join=separator),) if fields else ()


def _select_identifiers(layout: CollectionLayout) -> Iterator[Selector]:
    """Yield the identifier fields that belong to the named entity, and not to another one in the same record."""
    fields = layout.list_fields(FieldRole.IDENTIFIER)
    if not layout.own_name_fields or any(
        not has_term(field.field.name, "name") for field in layout.party_fields
    ):
        return
    name_context = get_context(layout.own_name_fields[0], layout.collection).partition(" ")[0]
    schemes = [find_identifier_scheme(field.field.name) for field in fields]
    for field, scheme in zip(fields, schemes, strict=True):
        is_beside_name = has_term(name_context, "name") or get_context(field, layout.collection).startswith(
            name_context
        )
        is_of_other_party = has_term(field.field.name, "hierarchy", "subject_party", "object_party")
        if (
            is_beside_name
            and not is_of_other_party
            and schemes.count(scheme) == 1
            and _determines_name(layout, field)
        ):
            yield Selector(field_indices=(field.index,), format=f"{scheme}:{{}}")


def _determines_name(layout: CollectionLayout, field: TreeField) -> bool:
    source, name_selectors = layout.source, select_fields(layout.own_name_fields)
    pairs = {
        (source.tree.get_text(node), name.text.casefold())
        for node in field.value_nodes.tolist()
        for name in source.selector.select_first(name_selectors, node)[:1]
    }
    return len(pairs) <= _MAX_NAMES_PER_IDENTIFIER * source.tree.count_distinct_texts(field)


def _select_headerless_address(layout: CollectionLayout) -> dict[ValueKind, Selectors]:
    """In a headerless table with a column of countries, take the text columns before it as an address."""
    fields = [field for field in layout.list_fields(None) if field.field.name.isdecimal()]
    fields.sort(key=lambda field: int(field.field.name))
    if not (
        country_field := next((field for field in reversed(fields) if _holds_countries(layout, field)), None)
    ):
        return {}
    lines = [
        field
        for field in fields[: fields.index(country_field)]
        if not layout.get_sample(field)[0].isdecimal()
    ]
    return {ValueKind.COUNTRY: select_fields([country_field]), ValueKind.ADDRESS: _join_fields(lines, ", ")}
