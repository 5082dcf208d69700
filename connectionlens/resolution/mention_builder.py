"""Build the local entities and mentions of a source from its spans and subjects."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count, groupby

from connectionlens.model.entity import EntityType
from connectionlens.model.mention import AttributeValue, NodeMention, NodePosition, ValueSpan
from connectionlens.model.subject import RecordSubject
from connectionlens.model.tree import Kind
from connectionlens.model.write_batch import SOURCE_SHIFT
from connectionlens.resolution.addresses import parse_territory_cell, select_town_address
from connectionlens.resolution.attributes import Attribute, AttributeKind
from connectionlens.resolution.coreference import PersonMention, group_person_mentions
from connectionlens.resolution.local_entity import LocalEntity
from connectionlens.resolution.source_names import SourceNames
from connectionlens.resolution.span_typing import TypedSpan, type_spans
from connectionlens.resolution.subjects import (
    build_subject_entity,
    build_subject_mentions,
    get_person_name_nodes,
)


def _is_location_cell(span: ValueSpan) -> bool:
    return span.type == EntityType.LOCATION and len(span.text.encode()) == span.value_size_bytes


class MentionBuilder:
    """Collects the mentions of several sources.

    `value_positions` has the nodes of each field value with a span, and `name_positions`
    the nodes of `subjects.get_person_name_nodes`.
    """

    def __init__(
        self, value_positions: Mapping[int, list[NodePosition]], name_positions: Mapping[int, NodePosition]
    ) -> None:
        self._value_positions, self._name_positions = value_positions, name_positions
        #: Mentions whose local entity depends on the node.
        self.node_mentions: list[NodeMention] = []
        #: Spans whose local entity id is the same in every node of their field value.
        self.value_mentions: list[tuple[ValueSpan, int]] = []

    def build_local_entities(
        self,
        source_id: int,
        spans: Sequence[ValueSpan],
        subjects: Sequence[RecordSubject],
        attribute_values: Sequence[AttributeValue],
    ) -> list[LocalEntity]:
        """Return the local entities of one source, and add to `node_mentions` and `value_mentions`."""
        ids = count(source_id << SOURCE_SHIFT)
        source_names = SourceNames(source_id << SOURCE_SHIFT, ids)
        subject_entities = {subject.id: build_subject_entity(subject) for subject in subjects}
        self.node_mentions += (mention for subject in subjects for mention in build_subject_mentions(subject))
        person_spans, location_cells, other_spans = [], [], []
        skipped_value_ids = {id_ for id_, positions in self._value_positions.items() if not positions}
        for typed in type_spans(spans, skipped_value_ids):
            if typed.name.type == EntityType.PERSON:
                person_spans.append(typed)
            elif typed.name.type == EntityType.LOCATION and _is_location_cell(typed.span):
                location_cells.append(typed)
            else:
                other_spans.append(typed)
        self._add_value_mentions(source_names, other_spans)
        self._add_location_cells(source_names, location_cells, subject_entities.values())
        subject_mentions = [
            PersonMention(
                self._name_positions[node_id],
                subject_entities[subject_id].name,
                True,
                subject=subject_entities[subject_id],
            )
            for subject_id, node_id in get_person_name_nodes(subjects).items()
        ]
        persons = self._add_persons(person_spans, subject_mentions, attribute_values, ids)
        return list(
            dict.fromkeys([*source_names.local_entities.values(), *subject_entities.values(), *persons])
        )

    def _add_value_mentions(self, source_names: SourceNames, spans: Iterable[TypedSpan]) -> None:
        for _, group in groupby(spans, key=lambda typed: typed.span.field_value_id):
            value_spans = list(group)
            for typed, local_entity in zip(value_spans, source_names.add_value(value_spans), strict=True):
                self.value_mentions.append((typed.span, local_entity.id))

    def _add_node_mention(self, position: NodePosition, span: ValueSpan, local_entity: LocalEntity) -> None:
        self.node_mentions.append(
            NodeMention(
                position.node_id,
                position.record_id,
                local_entity.id,
                span.start,
                span.end,
                span.confidence,
                span.text,
            )
        )

    def _add_location_cells(
        self, source_names: SourceNames, cells: list[TypedSpan], subject_entities: Iterable[LocalEntity]
    ) -> None:
        """Add the values that are one location. A town takes the country and state that its siblings give."""
        territories_by_parent: defaultdict[int, set[Attribute]] = defaultdict(set)
        for subject in subject_entities if cells else ():
            territories_by_parent[subject.scope_node_id].update(
                attribute for attribute in subject.attributes if attribute.kind == AttributeKind.COUNTRY
            )
        towns = []
        for typed in cells:
            if territories := parse_territory_cell(typed.name.text):
                self._add_value_mentions(source_names, [typed])
                for position in self._value_positions[typed.span.field_value_id]:
                    territories_by_parent[position.parent_id].update(territories)
            else:
                towns.append(typed)
        for span, name, _ in towns:
            for position in self._value_positions[span.field_value_id]:
                address = select_town_address(territories_by_parent.get(position.parent_id, ()))
                self._add_node_mention(position, span, source_names.add_name(name, 1, address))

    def _add_persons(
        self,
        spans: list[TypedSpan],
        subject_mentions: list[PersonMention],
        attribute_values: Sequence[AttributeValue],
        ids: Iterator[int],
    ) -> list[LocalEntity]:
        occurrences: list[tuple[PersonMention, ValueSpan | None]] = [
            (PersonMention(position, name, span.is_whole_value, span.left_context, needs_antecedent), span)
            for span, name, needs_antecedent in spans
            for position in self._value_positions[span.field_value_id]
        ]
        occurrences += ((mention, None) for mention in subject_mentions)
        occurrences.sort(key=lambda occurrence: occurrence[0].position.node_id)
        persons = group_person_mentions([mention for mention, _ in occurrences], attribute_values, ids)
        for (mention, span), person in zip(occurrences, persons, strict=True):
            if person and span:
                self._add_node_mention(mention.position, span, person)
            if person and mention.position.record_kind == Kind.MESSAGE:
                for address in person.get_values(AttributeKind.EMAIL):
                    domain = Attribute(AttributeKind.MAIL_DOMAIN, address.partition("@")[2])
                    person.add_attributes([Attribute(AttributeKind.MAILBOX, address), domain])
        return list(filter(None, persons))
