"""Applies subject rules: builds the entities that the records of linked sources describe."""

import marshal
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np

from connectionlens.model.entity import EntityType
from connectionlens.model.schema import StoredKey
from connectionlens.model.source_nodes import SourceLinks
from connectionlens.model.subject import NAME_KINDS, SUBJECT_ID_BIT, RecordSubject, SubjectValue, ValueKind
from connectionlens.model.write_batch import SOURCE_SHIFT
from connectionlens.names.classification import classify_name, may_be_person
from connectionlens.rules.selectors import KEY, REFERENCE, Selector, Selectors
from connectionlens.rules.structure import SubjectRule
from connectionlens.schema.field_roles import FieldRole, find_entity_type
from connectionlens.schema.selection import SelectedValue, ValueSelector
from connectionlens.schema.source_tree import SourceTree, TreeField
from connectionlens.text.normalization import normalize_text

_MAX_NAME_LENGTH = 300
#: Names of unknown type are persons if at least this fraction of their field's classified names are.
_MIN_PERSON_FRACTION = 0.3
#: With more persons than this per organization, every name of unknown type is a person.
_MAX_ODDS = 20
_PERSON_NAME_WORD_COUNTS = range(2, 6)
_ORGANIZATION_SCHEMES = ("lei:", "siren:", "siret:", "isin:", "duns:", "ogrn:", "imo:", "registration:")


@dataclass(slots=True, eq=False)
class Subject:
    """A subject under construction."""

    id: int
    record_id: int
    #: None until `SubjectIndex.assign_missing_types` runs.
    type: EntityType | None
    key: str
    #: The first value that is a name, an alias or a label.
    name: str = ""
    #: Lists of values. Serialized, they take a third of the memory.
    _packed_values: list[bytes] = field(default_factory=list)

    def add_values(self, values: Sequence[SubjectValue]) -> None:
        self.name = self.name or next((value.value for value in values if value.kind in NAME_KINDS), "")
        self._packed_values.append(
            marshal.dumps([(*value[:2], str(value.kind), *value[3:]) for value in values])
        )

    def iter_values(self) -> Iterator[SubjectValue]:
        for packed_values in self._packed_values:
            for node_id, record_id, kind, *text_and_offsets in marshal.loads(packed_values):
                yield SubjectValue(node_id, record_id, ValueKind(kind), *text_and_offsets)


class LinkedSource:
    """A source tree with its foreign keys, and the subjects and field roles found in it so far."""

    def __init__(self, tree: SourceTree, links: SourceLinks | None, keys: Iterable[StoredKey]) -> None:
        """`keys` are the foreign keys from and to this source."""
        self.tree, self.selector = tree, ValueSelector(tree)
        #: For each node, the id of the node that it references, or 0.
        self.target_ids = np.zeros(len(tree.node_ids), np.int64)
        #: For each node, the coverage of the discovered key by which it references another, or 0.
        self.discovered_coverages = np.zeros(len(tree.node_ids), np.float32)
        if links:
            origins = tree.find_positions(links.origin_ids)
            self.target_ids[origins] = links.target_ids
            self.discovered_coverages[origins] = links.discovered_coverages
        self.reference_fields: set[TreeField] = set()
        #: The referenced fields, each with the further fields that its values need to be unique.
        self.key_fields: defaultdict[TreeField, set[int]] = defaultdict(set)
        for key in keys:
            if key.reference.source_id == tree.info.id:
                self.reference_fields.add(tree.fields[key.reference.field_index])
            if key.target.source_id == tree.info.id:
                self.key_fields[tree.fields[key.target.field_index]].update(key.target_columns[1:])
        self.roles: dict[TreeField, FieldRole] = dict.fromkeys(self.key_fields, FieldRole.KEY)
        self.roles |= dict.fromkeys(self.reference_fields, FieldRole.REFERENCE)
        self._subjects: dict[int, Subject] = {}
        self._subjects_by_identity: dict[Hashable, Subject] = {}

    @cached_property
    def _null_selector(self) -> ValueSelector | None:
        return ValueSelector(tree) if (tree := self.tree.build_null_tree()) else None

    def clear_caches(self) -> None:
        """Release the index of selected values."""
        self.selector = ValueSelector(self.tree)

    def select_null(self, selectors: Selectors, anchor: int) -> SelectedValue | None:
        """Return the first null value that `selectors` would select if it were not null."""
        plain_selectors = tuple(selector for selector in selectors if not (selector.pattern or selector.text))
        values = self._null_selector.select_first(plain_selectors, anchor) if self._null_selector else []
        return values[0] if values else None

    def get_described_id(self, node: int) -> int:
        """Return the id of the node that `node` references, or else its own id."""
        return int(self.target_ids.item(node) or self.tree.node_ids.item(node))

    def add_subject(self, node: int, entity_type: EntityType | None, key: str, identity: Hashable) -> Subject:
        """Return the subject with this non-empty `key` or `identity`, or else a new one in the record of `node`."""
        identity = key or identity
        if not (subject := self._subjects_by_identity.get(identity)):
            subject_id = self.tree.node_ids.item(node) | SUBJECT_ID_BIT
            # One text can name several subjects.
            while subject_id in self._subjects:
                subject_id += 1
            subject = self._subjects[subject_id] = Subject(
                subject_id, self.tree.record_ids.item(node), entity_type, key
            )
            if identity:
                self._subjects_by_identity[identity] = subject
        return subject

    def build_value(self, kind: ValueKind, value: SelectedValue) -> SubjectValue:
        node_id, record_id = self.tree.node_ids.item(value.node), self.tree.record_ids.item(value.node)
        return SubjectValue(node_id, record_id, kind, " ".join(value.text.split()), value.start, value.end)

    def record_role(self, selectors: Selectors, anchor_field: TreeField, role: FieldRole) -> None:
        """Record `role` for the fields whose whole values `selectors` select."""
        for selector in selectors:
            if not selector.pattern:
                for tree_field in self.selector.find_anchored_fields(selector, anchor_field):
                    if role is FieldRole.NAME or tree_field not in self.roles:
                        self.roles[tree_field] = role

    def list_subject_ids(self) -> list[int]:
        return sorted(self._subjects)

    def export_subject(self, subject_id: int) -> RecordSubject:
        subject = self._subjects[subject_id]
        values = tuple(_deduplicate_values(subject.iter_values()))
        return RecordSubject(
            subject.id, subject.record_id, subject.type or EntityType.THING, subject.key, values
        )


class SubjectIndex:
    """The subjects of a group of sources that foreign keys connect."""

    def __init__(self, sources: Iterable[LinkedSource]) -> None:
        self._sources = {source.tree.info.id: source for source in sources}
        self._subjects_by_node_id: dict[int, Subject] = {}
        #: None for a name that several subjects have.
        self._subjects_by_name: dict[str, Subject | None] = {}
        self._subjects_by_key: dict[str, Subject] = {}
        #: By node id, the name selectors that selected nothing at the anchor of a subject rule.
        self._unnamed_anchors: dict[int, Selectors] = {}
        self._subjects_by_field: defaultdict[TreeField, list[Subject]] = defaultdict(list)

    def get_subject(self, source: LinkedSource, node: int) -> Subject | None:
        """Return the subject that `node` references, describes or names."""
        return self._subjects_by_node_id.get(source.get_described_id(node))

    def find_null_name(self, source: LinkedSource, node: int) -> str | None:
        """Return the null that replaces the name of the entity that `node` references or describes.

        The result is empty if the name is missing, and None if the record describes no entity.
        """
        if (selectors := self._unnamed_anchors.get(source.get_described_id(node))) is None:
            return None
        target_source, anchor = self.follow_reference(source, node) or (source, node)
        return value.text if (value := target_source.select_null(selectors, anchor)) else ""

    def follow_reference(self, source: LinkedSource, node: int) -> tuple[LinkedSource, int] | None:
        """Return the source and the node of the record that `node` references."""
        if not (target_id := source.target_ids.item(node)):
            return None
        target_source = self._sources[target_id >> SOURCE_SHIFT]
        return target_source, int(target_source.tree.node_ids.searchsorted(target_id))

    def follow_further_reference(
        self, source: LinkedSource, selector: Selector, value: SelectedValue
    ) -> tuple[LinkedSource, int] | None:
        """Return the source and the node that `selector.then` selects in the record that `value` references."""
        target = self.follow_reference(source, value.node)
        references = target[0].selector.select_first(selector.then, target[1]) if target else []
        return (target[0], references[0].node) if target and references else None

    def is_own_name(self, source: LinkedSource, node: int) -> bool:
        """Return True if `node` names the entity that its record describes."""
        return source.tree.node_ids.item(node) in self._subjects_by_node_id

    def has_name(self, name: str) -> bool:
        return normalize_text(name) in self._subjects_by_name

    def add_named_subjects(self, source: LinkedSource, rules: Iterable[SubjectRule]) -> None:
        """Apply the `rules` that select a name or a label. The first rule that fits an anchor wins."""
        for rule in rules:
            has_name = ValueKind.NAME in rule.values or ValueKind.LABEL in rule.values
            for anchor_field, anchor in _iter_anchors(source, rule) if has_name else ():
                if source.tree.node_ids.item(anchor) not in self._subjects_by_node_id:
                    self._add_named_subject(source, rule, anchor_field, anchor)

    def share_subjects(self, source: LinkedSource, reference_field: TreeField) -> None:
        """Let each record and the one that it extends through `reference_field` describe the same entity."""
        tree, subjects = source.tree, self._subjects_by_node_id
        nodes = reference_field.value_nodes[source.target_ids[reference_field.value_nodes] > 0]
        item_ids = tree.node_ids[tree.find_ancestors(nodes, reference_field.collection)]
        for node_ids in zip(item_ids.tolist(), source.target_ids[nodes].tolist(), strict=True):
            if subject := subjects.get(node_ids[0]) or subjects.get(node_ids[1]):
                for node_id in node_ids:
                    subjects.setdefault(node_id, subject)

    def add_references(self, source: LinkedSource, rules: Iterable[SubjectRule]) -> None:
        """Apply the `same_as` selectors of `rules`, once all named subjects exist."""
        for rule in rules:
            for _, anchor in _iter_anchors(source, rule) if rule.same_as else ():
                for reference in source.selector.select_first(rule.same_as, anchor)[:1]:
                    if target := self.get_subject(source, reference.node):
                        self._add_same_subject(source, rule, anchor, target)

    def resolve_party(self, source: LinkedSource, selector: Selector, value: SelectedValue) -> Subject | None:
        """Return the party to a relation that `value` references or names. A new name gives a new subject."""
        if selector.then:
            reference = self.follow_further_reference(source, selector, value)
            return self.get_subject(*reference) if reference else None
        if selector.holds == KEY:
            return self._subjects_by_key.get(value.text)
        if not selector.pattern and (subject := self.get_subject(source, value.node)):
            return subject
        value_field = source.tree.get_field(value.node)
        if selector.holds == REFERENCE or value_field in source.reference_fields or not _is_name(value.text):
            return None
        if not selector.holds and _is_code(value.text):
            return None
        name = normalize_text(value.text)
        if selector.pattern and (subject := self._subjects_by_name.get(name)):
            return subject
        entity_type = EntityType(selector.holds) if selector.holds else _classify_name(value.text)
        # Only entity resolution can tell whether two records name the same person.
        identity = (value.node, value.start) if entity_type is EntityType.PERSON else (name, value_field)
        subject = source.add_subject(value.node, entity_type, "", identity)
        subject.add_values([source.build_value(ValueKind.NAME, value)])
        self._subjects_by_field[value_field].append(subject)
        return subject

    def assign_missing_types(self) -> None:
        """Give each subject that has no type the prevailing type of its field, if its name allows that."""
        for subjects in self._subjects_by_field.values():
            type_counts = Counter(subject.type for subject in set(subjects))
            person_count = type_counts[EntityType.PERSON]
            has_persons = person_count > _MIN_PERSON_FRACTION * (
                person_count + type_counts[EntityType.ORGANIZATION]
            )
            has_only_persons = person_count > _MAX_ODDS * type_counts[EntityType.ORGANIZATION]
            for subject in subjects:
                if subject.type is None:
                    name = subject.name
                    is_person = has_only_persons or (has_persons and _can_be_person_name(name))
                    # With no typed subject in the field, only the name's own words decide.
                    is_person |= type_counts.keys() == {None} and may_be_person(name)
                    subject.type = EntityType.PERSON if is_person else EntityType.ORGANIZATION
        self._subjects_by_field.clear()

    def _add_named_subject(
        self, source: LinkedSource, rule: SubjectRule, anchor_field: TreeField, anchor: int
    ) -> None:
        values = _select_values(source, rule, anchor)
        if not (names := [value for value in values if value.kind in (ValueKind.NAME, ValueKind.LABEL)]):
            self._unnamed_anchors.setdefault(
                source.tree.node_ids.item(anchor), rule.values.get(ValueKind.NAME, ())
            )
            return
        type_texts = (
            value.text
            for selector in rule.type_selectors
            for value in source.selector.select(selector, anchor)
        )
        entity_type = next(filter(None, map(_parse_type, type_texts)), None) or rule.default_type
        entity_type = entity_type or _classify_name(names[0].value)
        if entity_type is EntityType.PERSON:
            values = [value for value in values if not _is_organization_identifier(value)]
        key_values = source.selector.select_first(rule.key, anchor)
        namespace = rule.scheme or f"{source.tree.info.checksum}:{anchor_field.index}"
        key = f"{namespace}:{key_values[0].text}" if key_values else ""
        can_merge = entity_type is EntityType.ORGANIZATION
        identity = "\0".join(f"{value.kind}\0{value.value}" for value in values) if can_merge else None
        subject = source.add_subject(anchor, entity_type, key, identity)
        subject.add_values(values)
        self._subjects_by_key |= {value.text: subject for value in key_values}
        self._subjects_by_field[anchor_field].append(subject)
        self._unnamed_anchors.pop(source.tree.node_ids.item(anchor), None)
        self._subjects_by_node_id[source.tree.node_ids.item(anchor)] = subject
        for name in names:
            self._subjects_by_node_id[name.node_id] = subject
            if (
                self._subjects_by_name.setdefault(name_key := normalize_text(name.value), subject)
                is not subject
            ):
                self._subjects_by_name[name_key] = None

    def _add_same_subject(
        self, source: LinkedSource, rule: SubjectRule, anchor: int, target: Subject
    ) -> None:
        checksum = self._sources[target.id >> SOURCE_SHIFT].tree.info.checksum
        target.key = target.key or f"{checksum}#{target.id & SUBJECT_ID_BIT - 1}"
        if subject := self._subjects_by_node_id.get(source.tree.node_ids.item(anchor)):
            subject.key, subject.type = target.key, target.type
        elif values := _select_values(source, rule, anchor):
            source.add_subject(anchor, target.type, target.key, None).add_values(values)


def _iter_anchors(source: LinkedSource, rule: SubjectRule) -> Iterator[tuple[TreeField, int]]:
    for anchor_field in source.selector.find_anchor_fields(rule.scope, rule.main_selectors):
        source.record_role(rule.key, anchor_field, FieldRole.KEY)
        source.record_role(rule.type_selectors, anchor_field, FieldRole.TYPE)
        for kind, selectors in rule.values.items():
            if kind is not ValueKind.LABEL:
                source.record_role(selectors, anchor_field, FieldRole(kind))
        for anchor in source.selector.iter_anchors(rule.scope, anchor_field):
            yield anchor_field, anchor


def _select_values(source: LinkedSource, rule: SubjectRule, anchor: int) -> list[SubjectValue]:
    """Return the values of one anchor. Its first name is the name, and any others are aliases."""
    values: list[SubjectValue] = []
    for kind, selectors in rule.values.items():
        if kind is ValueKind.LABEL:
            labels = [] if values else source.selector.select_first(selectors, anchor)[:1]
            values += (source.build_value(kind, label) for label in labels)
            continue
        for selector in selectors:
            for value in source.selector.select(selector, anchor):
                if kind is ValueKind.IDENTIFIER:
                    scheme, _, code = value.text.partition(":")
                    values += [
                        source.build_value(kind, value._replace(text=f"{scheme.lower()}:{code}"))
                    ] * bool(code)
                elif kind not in (ValueKind.NAME, ValueKind.ALIAS) or _is_name(value.text):
                    is_alias = kind is ValueKind.NAME and values
                    values.append(source.build_value(ValueKind.ALIAS if is_alias else kind, value))
    return values


def _deduplicate_values(values: Iterable[SubjectValue]) -> Iterable[SubjectValue]:
    """Keep every mention of a name, and one occurrence of each attribute value."""
    unique_values: dict[Hashable, SubjectValue] = {}
    for value in values:
        is_mention = value.kind in NAME_KINDS
        unique_values.setdefault(
            (value.node_id, value.start_offset) if is_mention else (value.kind, value.value), value
        )
    return unique_values.values()


@lru_cache(1 << 14)
def _classify_name(name: str) -> EntityType | None:
    return EntityType.ORGANIZATION if "&" in name else classify_name(name)


@lru_cache(1 << 10)
def _parse_type(text: str) -> EntityType | None:
    return EntityType.THING if text == EntityType.THING else find_entity_type(text)


def _is_name(text: str) -> bool:
    return len(text) <= _MAX_NAME_LENGTH and any(map(str.isalnum, text))


def _is_code(text: str) -> bool:
    return " " not in text and sum(map(str.isdigit, text)) > 2


def _can_be_person_name(name: str) -> bool:
    return len(name.split()) in _PERSON_NAME_WORD_COUNTS and not any(map(str.isdigit, name))


def _is_organization_identifier(value: SubjectValue) -> bool:
    return value.kind is ValueKind.IDENTIFIER and value.value.startswith(_ORGANIZATION_SCHEMES)
