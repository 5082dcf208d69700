"""Applies relation rules: builds the typed relations that the records of a source state."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import product
from typing import NamedTuple

from connectionlens.model.entity import EntityType
from connectionlens.model.relation import MISSING_NAME, RecordRelation, RelationDetails, RelationType
from connectionlens.model.tree import Kind
from connectionlens.relations.details import DetailReader
from connectionlens.relations.role_types import classify_role, orient_relation
from connectionlens.rules.selectors import REFERENCE, Selector, Selectors
from connectionlens.rules.structure import RelationRule
from connectionlens.schema.field_roles import FieldRole
from connectionlens.schema.selection import SelectedValue
from connectionlens.schema.source_tree import TreeField
from connectionlens.schema.subjects import LinkedSource, Subject, SubjectIndex

_MAX_QUOTE_LENGTH = 600
#: A record with more pairs of parties, such as a message to a whole company, relates none of them in particular.
_MAX_PAIR_COUNT = 1000


#: Stands for every party whose name is null or missing. It never becomes an entity, so it joins nothing.
_UNNAMED = Subject(0, 0, None, "")


class _Party(NamedTuple):
    subject: Subject
    #: The value that references or names it. None for the entity that the record itself describes.
    value: SelectedValue | None
    #: The coverage of the discovered keys that lead to it, or 0 if there are none.
    key_coverage: float = 0
    #: For `_UNNAMED`, the text in place of the name.
    null_name: str | None = None


class PendingRelation(NamedTuple):
    """A relation whose type and direction can depend on the types of its parties, which are assigned last."""

    rule: RelationRule
    node: int
    subject: Subject
    object: Subject
    type: RelationType
    details: RelationDetails
    quote: str
    key: str
    key_coverage: float | None
    null_name: str | None
    #: True if one party is only an empty or null field. It is listed only if its record states nothing else.
    is_fallback: bool


class RelationBuilder:
    def __init__(self, source: LinkedSource, subjects: SubjectIndex) -> None:
        self._source, self._subjects, self._tree = source, subjects, source.tree
        self._detail_reader = DetailReader(source.selector, self._get_referenced_name)
        self._pending: list[PendingRelation] = []

    def apply_rules(self, rules: Iterable[RelationRule]) -> None:
        selector = self._source.selector
        for rule in rules:
            items_by_anchor = self._index_items(rule)
            for anchor_field in selector.find_anchor_fields(rule.scope, rule.main_selectors):
                self._record_roles(rule, anchor_field)
                for anchor, items in self._iter_anchors(rule, anchor_field, items_by_anchor):
                    # With several parties, the source does not say which item concerns which.
                    if items and items != [anchor] and len(self._resolve_parties(rule.object, [anchor])) > 1:
                        items = [anchor]
                    for item in items:
                        anchors = [anchor] if item == anchor else [item, anchor]
                        self._pending += self._iter_relations(rule, anchors, is_only_item=len(items) == 1)

    def _iter_anchors(
        self, rule: RelationRule, anchor_field: TreeField, items_by_anchor: dict[int, list[int]]
    ) -> Iterator[tuple[int, list[int]]]:
        """Yield each current anchor that meets the conditions of `rule`, with its items or else with itself."""
        selector = self._source.selector
        for versions in self._group_versions(rule, anchor_field.nodes.tolist()):
            if selector.meets_conditions(rule.scope, anchor := versions[-1]):
                node_ids = map(self._tree.node_ids.item, versions)
                if items := [item for node_id in node_ids for item in items_by_anchor.get(node_id, ())]:
                    items = [group[-1] for group in self._group_versions(rule, items)]
                    yield anchor, [item for item in items if selector.select_first(rule.itemized_by, item)]
                else:
                    yield anchor, [anchor]

    def _group_versions(self, rule: RelationRule, nodes: list[int]) -> Iterable[list[int]]:
        """Group the `nodes` that are versions of one another, the latest last."""
        if not rule.version_order:
            return ([node] for node in nodes)
        select = self._source.selector.select_first
        groups: defaultdict[object, list[int]] = defaultdict(list)
        for node in sorted(
            nodes, key=lambda node: [value.text for value in select(rule.version_order, node)]
        ):
            groups[self._format_key(rule, node) or node].append(node)
        return groups.values()

    def _format_key(self, rule: RelationRule, node: int) -> str:
        return "/".join(value.text for key in rule.key for value in self._source.selector.select(key, node))

    def iter_distinct_relations(self) -> Iterator[RecordRelation]:
        """Call it after `SubjectIndex.assign_missing_types`."""
        seen_keys: set[object] = set()
        related_nodes = {pending.node for pending in self._pending if not pending.is_fallback}
        types_by_rule = self._find_common_party_types()
        for pending in self._pending:
            rule, node, subject, other, relation_type, details, quote, key, coverage, null_name, _ = pending
            if pending.is_fallback:
                if node in related_nodes:
                    continue
                related_nodes.add(node)
            if rule.scope.field_index is not None or not (rule.type or rule.type_selectors):
                subject_type, object_type = types_by_rule.get(rule, (None, None))
                party_types = subject.type or subject_type, other.type or object_type
                relation_type, is_swapped = orient_relation(
                    relation_type, details.role, party_types, rule.is_directed
                )
                subject, other = (other, subject) if is_swapped else (subject, other)
            ids = self._tree.node_ids.item(node), self._tree.record_ids.item(node), subject.id, other.id
            if (relation_key := (node, *sorted((subject.id, other.id)), details)) not in seen_keys:
                seen_keys.add(relation_key)
                yield RecordRelation(
                    *ids, relation_type, details, quote, key, rule.confidence, coverage, null_name
                )

    def _find_common_party_types(self) -> dict[RelationRule, tuple[EntityType | None, EntityType | None]]:
        """Return the types of the subject and the object for each rule under which they never vary."""
        types_by_rule: defaultdict[RelationRule, set[tuple[EntityType | None, EntityType | None]]] = (
            defaultdict(set)
        )
        for pending in self._pending:
            if pending.null_name is None:
                types_by_rule[pending.rule].add((pending.subject.type, pending.object.type))
        return {rule: types.pop() for rule, types in types_by_rule.items() if len(types) == 1}

    def _iter_relations(
        self, rule: RelationRule, anchors: list[int], is_only_item: bool
    ) -> Iterator[PendingRelation]:
        """Yield the relations of one anchor, preceded in `anchors` by the record that itemizes it, if any."""
        objects = self._resolve_parties(rule.object, anchors)
        subjects = self._resolve_parties(rule.subject, anchors)
        if subjects and not objects:
            objects = self._find_unnamed_party(rule.object, anchors, subjects[0])
        elif objects and not subjects:
            subjects = self._find_unnamed_party(rule.subject, anchors, objects[0])
        if not 0 < len(subjects) * len(objects) <= _MAX_PAIR_COUNT:
            return
        pairs = [
            (left, right)
            for left in subjects
            for right in objects
            if not _is_same_subject(left.subject, right.subject)
        ]
        details, detail_values = self._detail_reader.read_details(rule.details, anchors)
        if not is_only_item:
            # The amount of the anchor is the total of all its items.
            item_details, _ = self._detail_reader.read_details(rule.details, anchors[:1])
            details = details._replace(amount=item_details.amount, currency=item_details.currency)
        if len(pairs) > 1:
            # The source does not say how the amount or the share is divided.
            details = details._replace(amount=None, currency=None, share=None)
        selector, node = self._source.selector, anchors[0]
        key = self._format_key(rule, node)
        type_texts = [value.text for value in selector.select_first(rule.type_selectors, node)]
        relation_type = rule.type or classify_role(
            " ".join(type_texts) if rule.type_selectors else details.role
        )
        for left, right in pairs:
            unnamed = next((party for party in (left, right) if party.subject is _UNNAMED), None)
            if unnamed and not (unnamed.value or unnamed.null_name) and details.amount is None:
                continue
            yield PendingRelation(
                rule,
                node,
                left.subject,
                right.subject,
                relation_type,
                details,
                self._format_quote([left, right], detail_values),
                key,
                key_coverage=_get_lowest_coverage(left.key_coverage, right.key_coverage) or None,
                null_name=(unnamed.null_name or MISSING_NAME) if unnamed else None,
                is_fallback=unnamed is not None and not unnamed.value,
            )

    def _resolve_parties(self, selectors: Selectors, anchors: list[int]) -> list[_Party]:
        """Return the parties of the first of `selectors` that gives any. With no selector, the enclosing entity."""
        if not selectors:
            return self._find_enclosing(anchors[-1])
        for selector in selectors:
            for anchor in anchors:
                parties = {
                    subject: _Party(subject, value, self._get_key_coverage(selector, value))
                    for value in self._source.selector.select(selector, anchor)
                    if (subject := self._subjects.resolve_party(self._source, selector, value))
                }
                if parties:
                    return list(parties.values())
        return []

    def _get_referenced_name(self, node: int) -> str | None:
        subject = (
            self._subjects.get_subject(self._source, node) if self._source.target_ids.item(node) else None
        )
        return subject.name if subject else None

    def _get_key_coverage(self, selector: Selector, value: SelectedValue) -> float:
        if selector.pattern:
            return 0
        steps = [(self._source, value.node)]
        if selector.then and (
            further_reference := self._subjects.follow_further_reference(self._source, selector, value)
        ):
            steps.append(further_reference)
        return _get_lowest_coverage(*(source.discovered_coverages.item(node) for source, node in steps))

    def _find_unnamed_party(self, selectors: Selectors, anchors: list[int], other: _Party) -> list[_Party]:
        """Return the counterpart of `other` if it is unnamed, as opposed to unmatched or inapplicable."""
        source, subjects = self._source, self._subjects
        if not selectors:
            null_name = subjects.find_null_name(source, anchors[-1])
            return [_Party(_UNNAMED, None, 0, null_name)] if null_name else []
        for selector, anchor in product(selectors, anchors):
            for value in source.selector.select(selector, anchor)[:1]:
                null_name = (
                    None if selector.then or selector.pattern else subjects.find_null_name(source, value.node)
                )
                coverage = self._get_key_coverage(selector, value)
                return [] if null_name is None else [_Party(_UNNAMED, value, coverage, null_name)]
        # In the record of an entity, `employer: N/A` states that there is no relation.
        if not other.value or subjects.is_own_name(source, other.value.node):
            return []
        null_value = source.select_null(selectors, anchors[-1])
        return [_Party(_UNNAMED, None, 0, null_value.text if null_value else "")]

    def _find_enclosing(self, node: int) -> list[_Party]:
        while node:
            if subject := self._subjects.get_subject(self._source, node):
                return [_Party(subject, None)]
            node = self._tree.parents.item(node)
        return []

    def _index_items(self, rule: RelationRule) -> dict[int, list[int]]:
        """Return, by node id, the records or list items that reference it through `rule.itemized_by`."""
        items_by_anchor: defaultdict[int, list[int]] = defaultdict(list)
        source = self._source
        for selector in rule.itemized_by:
            for field in source.selector.find_fields(selector):
                for node in field.value_nodes.tolist():
                    if target_id := source.target_ids.item(node):
                        items_by_anchor[target_id].append(self._tree.find_ancestor(node, field.collection))
        return items_by_anchor

    def _record_roles(self, rule: RelationRule, anchor_field: TreeField) -> None:
        source = self._source
        for selector in (*rule.subject, *rule.object):
            fields = source.selector.find_anchored_fields(selector, anchor_field)
            is_reference = selector.holds == REFERENCE or not source.reference_fields.isdisjoint(fields)
            source.record_role(
                (selector,), anchor_field, FieldRole.REFERENCE if is_reference else FieldRole.NAME
            )
        for name, selectors in rule.details._asdict().items():
            source.record_role(selectors, anchor_field, FieldRole(name))

    def _format_quote(self, parties: list[_Party], detail_values: list[SelectedValue]) -> str:
        """Return the values that state a relation as `field: value` pairs, or the matched clause of a text.

        A reference is followed by the name that it stands for, in square brackets.
        """
        values = [party.value for party in parties if party.value] + detail_values
        clauses = {value.node: self._format_clause(value) for value in sorted(values) if value.end}
        names = {value.node: self._get_referenced_name(value.node) for value in detail_values}
        names |= {party.value.node: party.null_name or party.subject.name for party in parties if party.value}
        for node, name in names.items():
            if name and node in clauses and self._source.target_ids.item(node) and name not in clauses[node]:
                clauses[node] += f" [{name}]"
        return "; ".join(clauses.values())[:_MAX_QUOTE_LENGTH]

    def _format_clause(self, value: SelectedValue) -> str:
        text, field = self._tree.get_text(value.node), self._tree.get_field(value.node).field
        if ";" in text and len(text.strip()) > value.end - value.start:
            return text[text.rfind(";", 0, value.start) + 1 : value.end].strip()
        return (
            text.strip()
            if field.name.isdecimal() or field.kind is Kind.NAME
            else f"{field.name}: {text.strip()}"
        )


def _get_lowest_coverage(*coverages: float) -> float:
    return min(filter(None, coverages), default=0)


def _is_same_subject(left: Subject, right: Subject) -> bool:
    return left is right or (bool(left.key) and left.key == right.key)
