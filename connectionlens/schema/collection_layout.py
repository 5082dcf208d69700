"""Assigns the fields of a collection that no rule describes to roles, by their names and their values."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property

from connectionlens.model.column import FieldContent
from connectionlens.model.entity import EntityType
from connectionlens.model.tree import Field, Kind
from connectionlens.names.classification import classify_name
from connectionlens.schema.field_roles import (
    FieldRole,
    compute_party_side,
    find_entity_type,
    get_context,
    get_terms,
    get_word_map,
    has_term,
    infer_field_role,
    list_base_forms,
    split_words,
)
from connectionlens.schema.profile import ValueShape, infer_shape
from connectionlens.schema.source_tree import TreeField
from connectionlens.schema.subjects import LinkedSource

#: Returns the `holds` setting of the field rules.
HoldsLookup = Callable[[Field], str]

_SAMPLE_SIZE = 100
#: A field holds names if `classify_name` recognizes this fraction of its values.
_MIN_NAME_FRACTION = 0.3
#: The same, for a field whose header says nothing.
_MIN_UNLABELED_NAME_FRACTION = 0.6
_MAX_NAME_WORD_COUNT = 12
#: A field with an unknown header names its record only if it is among the first ones.
_MAX_NAME_POSITION = 3
_PARTY_TYPES = (EntityType.PERSON, EntityType.ORGANIZATION)


class CollectionLayout:
    """The fields of one collection, including those of its lists of names, addresses and identifiers."""

    def __init__(self, source: LinkedSource, collection: TreeField, get_holds: HoldsLookup) -> None:
        self.source, self.collection, self._get_holds = source, collection, get_holds
        self.name = source.tree.get_collection_name(collection)
        self.fields = list(_iter_attribute_fields(collection))
        self.references = [field for field in self.fields if field in source.reference_fields]
        self.key = next((field for field in self.fields if field in source.key_fields), None)
        self._fields_by_role: defaultdict[FieldRole | None, list[TreeField]] = defaultdict(list)
        for field in self.fields:
            if field not in source.reference_fields:
                self._fields_by_role[infer_field_role(field, collection)].append(field)
        self._samples: dict[TreeField, list[str]] = {}

    def list_fields(self, role: FieldRole | None) -> list[TreeField]:
        return self._fields_by_role[role]

    def list_nested_type_fields(self) -> list[TreeField]:
        """Return the role and type fields of the nested lists that have no names, such as `interests`."""
        nested_lists = [
            collection
            for collection in self.source.tree.structured_collections
            if collection.parent
            and collection.parent.collection is self.collection
            and not is_attribute_list(collection)
        ]
        fields = []
        for collection in nested_lists:
            roles = {field: infer_field_role(field, collection) for field in collection.list_value_fields()}
            if FieldRole.NAME not in roles.values():
                fields += [field for field, role in roles.items() if role in (FieldRole.ROLE, FieldRole.TYPE)]
        return fields

    def get_sample(self, field: TreeField) -> list[str]:
        if field not in self._samples:
            self._samples[field] = self.source.tree.list_distinct_texts(field, _SAMPLE_SIZE)
        return self._samples[field]

    def get_label(self, field: TreeField) -> str:
        return get_field_label(field, self.collection)

    def count_name_types(self, field: TreeField) -> Counter[EntityType | None]:
        return Counter(map(classify_name, self.get_sample(field)))

    def holds_names(self, field: TreeField, min_fraction: float = _MIN_NAME_FRACTION) -> bool:
        type_counts = self.count_name_types(field)
        return type_counts.total() - type_counts[None] >= min_fraction * type_counts.total()

    def get_stated_type(self, field: TreeField) -> EntityType | None:
        """Return the entity type that a field rule gives the values of `field`."""
        holds = EntityType.PERSON if field.field.kind is Kind.NAME else self._get_holds(field.field)
        return EntityType(holds) if holds in _PARTY_TYPES else None

    @cached_property
    def is_edge_table(self) -> bool:
        """True if each record has a source and a target, so that a `name` column names the relation."""
        sides = [
            compute_party_side(field.field.name) for field in self.references if self._is_required(field)
        ]
        return self.key is None and min(sides, default=0) < 0 < max(sides, default=0)

    @cached_property
    def own_name_fields(self) -> list[TreeField]:
        """The fields that name the entity of each record, the preferred one first."""
        if self.is_edge_table:
            return []
        own_fields = [field for field in self._name_fields if self._is_own_name(field)]
        if own_fields:
            depth = min(map(self._get_depth, own_fields))
            own_fields = [field for field in own_fields if self._get_depth(field) == depth]
            return sorted(own_fields, key=lambda field: field.field.kind is Kind.NAME)
        return next(([field] for field in self._iter_fallback_name_fields()), [])

    @cached_property
    def _name_fields(self) -> list[TreeField]:
        """The fields of whole names. `nom` beside `prenom` is only a part of the composed name."""
        fields = self.list_fields(FieldRole.NAME)
        part_paths = {
            path for field in fields if field.field.kind is Kind.NAME for path in _list_part_paths(field)
        }
        return [
            field for field in fields if field.field.path not in part_paths and self._can_hold_names(field)
        ]

    @cached_property
    def unlabeled_party_fields(self) -> list[TreeField]:
        """The fields with an unknown header whose values are names of persons or organizations."""
        return [
            field
            for field in self.list_fields(None)
            if field not in self.party_fields
            and not field.field.name.isdecimal()
            and self._holds_only_names(field)
            and not self._is_dominated(field)
        ]

    @cached_property
    def extension_field(self) -> TreeField | None:
        """The first field, if it is a unique reference: each record then continues the one that it references."""
        first = self.fields[0]
        is_unique = self.source.tree.count_distinct_texts(first) == len(self.collection.nodes)
        return first if first in self.references and is_unique else None

    @cached_property
    def party_fields(self) -> list[TreeField]:
        """The fields that name other persons and organizations, such as `payer` and `employer`."""
        return [field for field in self._named_party_fields if field not in self.own_name_fields]

    @cached_property
    def _named_party_fields(self) -> list[TreeField]:
        roles = (FieldRole.NAME, None, FieldRole.START, FieldRole.END)
        fields = sorted(
            (field for role in roles for field in self.list_fields(role)), key=lambda field: field.index
        )
        return [field for field in fields if self._is_party(field)]

    def _is_party(self, field: TreeField) -> bool:
        label = self.get_label(field)
        side, words = compute_party_side(label), label.split()
        has_party_words = bool(words) and all(
            compute_party_side(word) or find_entity_type(word) in _PARTY_TYPES for word in words
        )
        if not has_party_words or not self._can_hold_names(field):
            return False
        if self.get_stated_type(field) or (has_term(field.field.name, "name") and find_entity_type(label)):
            return True
        sample = self.get_sample(field)
        is_capitalized = sum(text[:1].isupper() and len(text) > 2 for text in sample) > 0.8 * len(sample)
        # One or two values may be categories, unless they are written like `Dunmarrow Port Authority`.
        are_names = len(sample) > 2 or all(" " in text and not text[1:].islower() for text in sample)
        return (abs(side) > 1 and is_capitalized and are_names) or self.holds_names(field)

    def _is_own_name(self, field: TreeField) -> bool:
        label = self.get_label(field)
        if not label or _is_singular_of(label, self.name):
            return True
        # The label of a nested field is its enclosing object, which may be a wrapper such as `properties`.
        is_wrapped = label == " ".join(split_words(get_context(field, self.collection).rpartition(" ")[2]))
        return is_wrapped and has_term(label, "wrapper")

    def _iter_fallback_name_fields(self) -> Iterator[TreeField]:
        is_headerless = all(field.field.name.isdecimal() for field in self.fields)
        if is_headerless and (self.key or self.references):
            fields = (field for field in self.list_fields(None) if self._can_hold_names(field))
            yield from (
                field for field in fields if self.holds_names(field) and not self.holds_addresses(field)
            )
        yield from (field for field in self._name_fields if self._abbreviates_table(field))
        if self.key:
            yield from (
                field
                for field in self.fields
                if _is_singular_of(self.get_label(field), self.name)
                and (has_term(field.field.name, "name") or len(split_words(field.field.name)) == 1)
                and self._can_hold_names(field)
            )
            yield from (field for field in self._named_party_fields if has_term(field.field.name, "name"))
            yield from (field for field in self.fields if self._is_title(field))
            yield from filter(self._is_distinctive_name, self.fields[:_MAX_NAME_POSITION])
        # In `company, country`, the attributes can only describe the single party.
        attribute_roles = (FieldRole.IDENTIFIER, FieldRole.COUNTRY, FieldRole.ALIAS)
        if (
            len(self._named_party_fields) == 1
            and not self.references
            and any(map(self.list_fields, attribute_roles))
        ):
            yield from self._named_party_fields

    def _abbreviates_table(self, field: TreeField) -> bool:
        """Return True for `dept_name` in `departments`, and for `CMTE_NM` beside the key `CMTE_ID`."""
        label = self.get_label(field)
        if self.key and label == self.get_label(self.key):
            return True
        is_known_word = find_entity_type(label) or compute_party_side(label)
        return not is_known_word and any(
            _is_abbreviation(label, word) for word in split_words(self.name)[-1:]
        )

    def _is_distinctive_name(self, field: TreeField) -> bool:
        """Return True if `field` has a different name in nearly every record, whatever its header."""
        if field is self.key or compute_party_side(self.get_label(field)) or not self._is_unique(field):
            return False
        return field in self._name_fields or (
            field in self.list_fields(None) and self._holds_only_names(field)
        )

    def _holds_only_names(self, field: TreeField) -> bool:
        return (
            self._can_hold_names(field)
            and not self.holds_addresses(field)
            and self.holds_names(field, _MIN_UNLABELED_NAME_FRACTION)
        )

    def _is_dominated(self, field: TreeField) -> bool:
        """Return True if most records have one value, as they do in a column that names the publisher."""
        counts = Counter(self.source.tree.text_indices[field.value_nodes].tolist())
        return 2 * max(counts.values()) > counts.total()

    def _is_unique(self, field: TreeField) -> bool:
        return self.source.tree.count_distinct_texts(field) >= 0.9 * len(self.collection.nodes)

    def holds_addresses(self, field: TreeField) -> bool:
        """Return True if most values of `field` contain a number, as street addresses do and names do not."""
        sample = self.get_sample(field)
        return 2 * sum(any(map(str.isdigit, text)) for text in sample) > len(sample)

    def _is_title(self, field: TreeField) -> bool:
        is_title = has_term(field.field.name, "title") and field is not self.key
        return is_title and self._is_unique(field) and self._can_hold_names(field)

    def _can_hold_names(self, field: TreeField) -> bool:
        if self._get_holds(field.field) in (FieldContent.SKIP, FieldContent.TEXT):
            return False
        sample = self.get_sample(field)
        is_text = infer_shape(sample) in (ValueShape.TEXT, ValueShape.CODE) and sum(
            "@" in t for t in sample
        ) * 2 < len(sample)
        is_single = sum(
            len(text.split()) > _MAX_NAME_WORD_COUNT or ";" in text for text in sample
        ) <= 0.2 * len(sample)
        return is_text and (is_single or self.key is not None)

    def _is_required(self, field: TreeField) -> bool:
        return len(field.value_nodes) >= 0.9 * len(self.collection.nodes)

    def _get_depth(self, field: TreeField) -> int:
        return sum(
            not has_term(step, "name", "wrapper") for step in get_context(field, self.collection).split()
        )


def get_field_label(field: TreeField, collection: TreeField) -> str:
    """Return the words that say whose name or id `field` holds: `donor` for `donor_name` and `donor/id`."""
    is_composed = field.field.kind is Kind.NAME
    name = field.field.path.rpartition("/")[2].partition("+")[0] if is_composed else field.field.name
    ignored = get_terms("name") | get_terms("name_qualifier") | get_terms("key") | get_terms("number")
    ignored |= {*get_terms("name_part"), *get_word_map("name_parts")} if is_composed else set()
    for text in (name, *reversed(get_context(field, collection).split()[-1:])):
        if words := [word for word in split_words(text) if len(word) > 1 and word not in ignored]:
            return " ".join(words)
    return ""


def is_attribute_list(collection: TreeField) -> bool:
    """Return True for a nested list of names, addresses or identifiers."""
    return not collection.is_record and has_term(
        " ".join(split_words(collection.field.name)[-1:]), "attribute_list"
    )


def _iter_attribute_fields(collection: TreeField) -> Iterator[TreeField]:
    yield from collection.list_value_fields()
    members = list(collection.children)
    for member in members:
        if not member.is_collection:
            members.extend(member.children)
        elif is_attribute_list(member):
            yield from member.list_value_fields()


def _list_part_paths(composed_field: TreeField) -> tuple[str, str]:
    """Return the paths of the family name and the given name that `composed_field` joins."""
    family_path, _, given_name = composed_field.field.path.rpartition("+")
    parent_path, separator, _ = family_path.rpartition("/")
    return family_path, f"{parent_path}{separator}{given_name}"


def _is_singular_of(name: str, table_name: str) -> bool:
    """Return True if `name` is the last word of `table_name`, apart from a plural ending."""
    words, table_words = split_words(name), split_words(table_name)
    if len(words) != 1 or not table_words:
        return False
    word, table_word = words[0], table_words[-1]
    return table_word in (f"{word}s", f"{word[:-1]}ies") or not {*list_base_forms(word)}.isdisjoint(
        list_base_forms(table_word)
    )


def _is_abbreviation(short: str, word: str) -> bool:
    letters = iter(word)
    return len(short) > 1 and short[0] == word[0] and all(letter in letters for letter in short)
