"""Proposes relation rules for the collections that no rule describes."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping

from connectionlens.model.entity import EntityType
from connectionlens.model.relation import RelationType
from connectionlens.relations.edge_discovery import (
    MAX_PARTY_COUNT,
    PartyField,
    format_role,
    propose_edges,
    select_details,
)
from connectionlens.relations.role_types import classify_role
from connectionlens.rules.path_patterns import PathPattern
from connectionlens.rules.selectors import REFERENCE, Selector, Selectors
from connectionlens.rules.structure import DetailSelectors, RelationRule, RuleScope
from connectionlens.schema.collection_layout import CollectionLayout, get_field_label
from connectionlens.schema.field_roles import (
    FieldRole,
    find_entity_type,
    has_term,
    split_words,
)
from connectionlens.schema.source_tree import TreeField
from connectionlens.schema.subject_discovery import has_name_of_target, select_fields
from connectionlens.schema.subjects import LinkedSource, SubjectIndex

_SAMPLE_SIZE = 200
#: A referenced table with fewer rows, relative to the referencing one, lists categories such as stores.
_MIN_TARGET_FRACTION = 0.05
_MIN_LABELED_NAME_COUNT = 3
_CLAUSE_END = r"([^;]+?)(?:;|\.\s*$)"
_LABELED_VALUE_PATTERN = re.compile(rf"(?:^|(?<=; ))([A-Z][A-Za-z ]{{2,30}}): {_CLAUSE_END}")


class RelationDiscovery:
    """Proposes the relation rules of one source, once its subjects exist."""

    def __init__(
        self, layouts: Mapping[TreeField, CollectionLayout], subjects: SubjectIndex, identity_fields: set[int]
    ) -> None:
        """`identity_fields` are the indices of the references to another record of the same entity."""
        self._layouts, self._subjects, self._identity_fields = layouts, subjects, identity_fields

    def propose_rules(self, layout: CollectionLayout) -> Iterator[RelationRule]:
        parties, container = self._list_parties(layout), self._find_container(layout)
        own_name = self._get_own_name(layout)
        if own_name:
            yield from self._propose_own_relations(layout, own_name, parties, container)
        if not own_name or len(own_name.field.value_nodes) < 0.9 * len(layout.collection.nodes):
            unless = own_name.selectors if own_name else ()
            edge_parties = [*parties, container] if container else parties
            if not own_name and sum(party.is_agent for party in edge_parties) == 1:
                edge_parties = [*edge_parties, *self._list_unlabeled_parties(layout)]
            yield from propose_edges(layout, edge_parties, unless)
            if not own_name:
                yield from self._propose_indirect_edges(layout, parties)
        if owner := own_name or (parties[0] if len(parties) == 1 else None):
            yield from self._propose_labeled_relations(layout, owner)

    def _get_own_name(self, layout: CollectionLayout) -> PartyField | None:
        fields = layout.own_name_fields
        if fields and (entity_type := self._find_subject_type(layout.source, fields[0])):
            return PartyField(fields[0], select_fields(fields, REFERENCE), "", entity_type)
        return None

    def _find_subject_type(self, source: LinkedSource, field: TreeField) -> EntityType | None:
        """Return the prevailing type of the entities that `field` references or describes, or None if it has none."""
        nodes = field.value_nodes
        if field in source.reference_fields:
            nodes = nodes[source.target_ids[nodes] > 0]
        sample = nodes[:: len(nodes) // _SAMPLE_SIZE + 1].tolist()
        types = Counter(
            subject.type for node in sample if (subject := self._subjects.get_subject(source, node))
        )
        return types.most_common(1)[0][0] if types else None

    def _list_unlabeled_parties(self, layout: CollectionLayout) -> list[PartyField]:
        """Return the only column of names with an unknown header, if each record has an amount or a role."""
        is_edge = layout.list_fields(FieldRole.AMOUNT) or layout.list_fields(FieldRole.ROLE)
        fields = layout.unlabeled_party_fields if is_edge else []
        return [
            PartyField(field, select_fields([field]), layout.get_label(field))
            for field in fields
            if len(fields) == 1
        ]

    def _list_parties(self, layout: CollectionLayout) -> list[PartyField]:
        references = [
            PartyField(field, select_fields([field], REFERENCE), layout.get_label(field), entity_type)
            for field in layout.references
            if field.index not in self._identity_fields
            and (entity_type := self._find_subject_type(layout.source, field))
        ]
        referenced_labels = {party.label for party in references}
        names = [
            PartyField(field, select_fields([field], _get_party_type(layout, field)), label)
            for field in layout.party_fields
            if (label := layout.get_label(field)) not in referenced_labels
        ]
        for index, reference in enumerate(references):
            for name in names:
                # In `tax_code, recipient`, both fields are one party. The name serves if the reference dangles.
                if has_name_of_target(layout, reference.field, [name.field], self._subjects):
                    references[index] = reference._replace(
                        selectors=reference.selectors + name.selectors,
                        label=name.label if name.side else reference.label,
                    )
                    names.remove(name)
                    break
        return sorted(references + names, key=lambda party: party.field.index)

    def _find_container(self, layout: CollectionLayout) -> PartyField | None:
        """Return the entity that the enclosing record describes, or the only one that it references."""
        parent = layout.collection.parent
        if not parent or layout.collection.is_record:
            return None
        if not (parent_layout := self._layouts.get(parent.collection)):
            return None
        if own_name := self._get_own_name(parent_layout):
            return own_name
        parties = self._list_parties(parent_layout)
        return parties[0]._replace(label="") if len(parties) == 1 else None

    def _propose_own_relations(
        self,
        layout: CollectionLayout,
        own_name: PartyField,
        parties: list[PartyField],
        container: PartyField | None,
    ) -> Iterator[RelationRule]:
        """Relate the entity of each record to its container and to each party that the record references or names."""
        scope = RuleScope(field_index=layout.collection.index)
        collection_role = format_role(layout.name)
        if container:
            yield RelationRule(
                scope, own_name.selectors, container.selectors, select_details(layout, collection_role)
            )
        main_party = None if container else _find_main_party(layout, own_name, parties)
        role_references = [
            party for party in parties if party.holds_roles and main_party not in (party, None)
        ]
        for party in (party for party in parties if party not in role_references):
            role = party.label or collection_role
            details = DetailSelectors(role=(*_select_party_roles(layout, party), Selector(text=role)))
            if party is main_party:
                has_own_term = party.side or (
                    party.field not in layout.references and classify_role(layout.name) is RelationType.OTHER
                )
                details = select_details(layout, role if has_own_term else collection_role, role_references)
            is_descriptive = party.is_descriptive and party.field in layout.references
            is_subject = party.side > 0 or find_entity_type(party.label) is EntityType.PERSON
            subject, other = (party, own_name) if is_subject else (own_name, party)
            relation_type = RelationType.OTHER if is_descriptive else party.relation_type
            yield RelationRule(scope, subject.selectors, other.selectors, details, relation_type)

    def _propose_indirect_edges(
        self, layout: CollectionLayout, parties: list[PartyField]
    ) -> Iterator[RelationRule]:
        """Relate the parties of a record to those of an unnamed record that it references, as a line does its order."""
        details = select_details(layout, format_role(layout.name))._replace(amount=(), share=())
        labels = {party.label for party in parties}
        for field in layout.references:
            targets = (
                self._subjects.follow_reference(layout.source, node) for node in field.value_nodes.tolist()
            )
            target = next(filter(None, targets), None)
            if not target or any(party.field is field for party in parties):
                continue
            target_source, target_collection = target[0], target[0].tree.get_field(target[1])
            if len(target_collection.nodes) < _MIN_TARGET_FRACTION * len(layout.collection.nodes):
                continue
            for reference in target_collection.list_value_fields():
                label = get_field_label(reference, target_collection)
                if (
                    reference in target_source.reference_fields
                    and label not in labels
                    and self._find_subject_type(target_source, reference)
                ):
                    further_reference = Selector((PathPattern.from_path(reference.field.path),))
                    indirect_party = Selector(
                        field_indices=(field.index,), holds=REFERENCE, then=(further_reference,)
                    )
                    scope = RuleScope(field_index=layout.collection.index)
                    for party in parties[:MAX_PARTY_COUNT]:
                        yield RelationRule(
                            scope, party.selectors, (indirect_party,), details, is_directed=False
                        )

    def _propose_labeled_relations(
        self, layout: CollectionLayout, owner: PartyField
    ) -> Iterator[RelationRule]:
        """Find clauses such as `Linked To: NAME;` whose values are mostly the exact names of other records."""
        for field in layout.list_fields(None):
            if not any(": " in text for text in layout.get_sample(field)):
                continue
            texts = layout.source.tree.list_distinct_texts(field, 10 * _SAMPLE_SIZE)
            clauses = [clause for text in texts for clause in _LABELED_VALUE_PATTERN.findall(text)]
            label_counts = Counter(label for label, _ in clauses)
            for label, count in Counter(
                label for label, value in clauses if self._subjects.has_name(value)
            ).items():
                if count >= max(_MIN_LABELED_NAME_COUNT, 0.5 * label_counts[label]):
                    pattern = re.compile(rf"(?:^|(?<=; )){label}: {_CLAUSE_END}")
                    yield RelationRule(
                        RuleScope(field_index=layout.collection.index),
                        owner.selectors,
                        (Selector(field_indices=(field.index,), pattern=pattern),),
                        DetailSelectors(role=(Selector(text=label),)),
                        is_directed=False,
                    )


def _find_main_party(
    layout: CollectionLayout, own_name: PartyField, parties: list[PartyField]
) -> PartyField | None:
    """Return the party that the role, amount and dates in the record of an entity concern, as in a row of officers."""
    organizations = [party for party in parties if party.entity_type is EntityType.ORGANIZATION]
    if len(parties) == 1 and not layout.key:
        candidates = parties
    else:
        states_role = layout.list_fields(FieldRole.ROLE) or any(party.holds_roles for party in parties)
        candidates = organizations if own_name.entity_type is EntityType.PERSON and states_role else []
    return candidates[0] if len(candidates) == 1 and not has_term(candidates[0].label, "hierarchy") else None


def _get_party_type(layout: CollectionLayout, field: TreeField) -> str:
    label_type = find_entity_type(layout.get_label(field))
    return layout.get_stated_type(field) or (label_type if label_type is EntityType.ORGANIZATION else "")


def _select_party_roles(layout: CollectionLayout, party: PartyField) -> Selectors:
    """Select the role fields that are named after `party`, such as `contact_title` for `contact_name`."""
    words = set(party.label.split())
    return select_fields(
        f for f in layout.list_fields(FieldRole.ROLE) if not words.isdisjoint(split_words(f.field.name))
    )
