"""Builds the subjects and relations of a group of sources that foreign keys connect."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from connectionlens.model.relation import RecordRelation
from connectionlens.relations.record_relations import RelationBuilder
from connectionlens.relations.rule_discovery import RelationDiscovery
from connectionlens.rules.path_patterns import PathPatterns
from connectionlens.rules.structure import RelationRule, StructureRules, SubjectRule
from connectionlens.schema.collection_layout import CollectionLayout, HoldsLookup, is_attribute_list
from connectionlens.schema.source_tree import TreeField
from connectionlens.schema.subject_discovery import propose_named_rule, propose_reference_rule
from connectionlens.schema.subjects import LinkedSource, SubjectIndex

#: `Employee` extends `Person`, which extends `BusinessEntity`.
_MAX_EXTENSION_DEPTH = 2


class SourceRules(NamedTuple):
    user: StructureRules
    #: None if the source has no preset.
    preset: StructureRules | None
    get_holds: HoldsLookup
    #: The organization fields of the user's `[[tie]]` rules.
    tie_patterns: PathPatterns


def build_subjects_and_relations(
    sources: Sequence[LinkedSource], rules: Sequence[SourceRules]
) -> Iterator[tuple[LinkedSource, Iterator[RecordRelation]]]:
    """Yield each of `sources`, once it has all its subjects and field roles, with its relations."""
    subjects = SubjectIndex(sources)
    readers = [
        _SourceReader(source, source_rules, subjects)
        for source, source_rules in zip(sources, rules, strict=True)
    ]
    # Each step needs the results of the previous one for all sources, since references point anywhere.
    for source, reader in zip(sources, readers, strict=True):
        reader.add_named_subjects()
        source.clear_caches()
    subjects.assign_missing_types()
    for reader in readers * _MAX_EXTENSION_DEPTH:
        reader.share_subjects()
    for source, reader in zip(sources, readers, strict=True):
        reader.add_references()
        source.clear_caches()
    for source, reader in zip(sources, readers, strict=True):
        builder = reader.build_relations()
        subjects.assign_missing_types()
        yield source, builder.iter_distinct_relations()
        del builder
        source.clear_caches()


class _SourceReader:
    """Applies to one source the user's rules, then those of its preset or else discovered ones."""

    def __init__(self, source: LinkedSource, rules: SourceRules, subjects: SubjectIndex) -> None:
        self._source, self._rules, self._subjects = source, rules, subjects
        self._layouts = {
            collection: CollectionLayout(source, collection, rules.get_holds)
            for collection in (source.tree.structured_collections if source.tree.info.needs_discovery else ())
            if not is_attribute_list(collection)
        }
        self._subject_rules = rules.user.subjects + (rules.preset.subjects if rules.preset else [])
        described = self._find_user_collections(rules.user.subjects)
        self._undescribed_layouts = [
            layout for collection, layout in self._layouts.items() if collection not in described
        ]
        self._identity_fields: set[int] = set()

    def add_named_subjects(self) -> None:
        nested_pairs = [
            (collection, collection.parent.collection)
            for collection, layout in self._layouts.items()
            if collection.parent and not collection.is_record and layout.own_name_fields
        ]
        related = {
            collection
            for pair in nested_pairs
            if (parent := self._layouts.get(pair[1])) and (parent.own_name_fields or parent.references)
            for collection in pair
        }
        proposals = (
            propose_named_rule(layout, layout.collection in related) for layout in self._undescribed_layouts
        )
        self._subjects.add_named_subjects(self._source, [*self._subject_rules, *filter(None, proposals)])

    def share_subjects(self) -> None:
        """Give the entity of a named table to a nameless one that extends it or that it extends."""
        for layout in self._undescribed_layouts:
            field = layout.extension_field
            if field and (self._extends_supertype(field) if layout.own_name_fields else field is layout.key):
                self._subjects.share_subjects(self._source, field)

    def _extends_supertype(self, field: TreeField) -> bool:
        """Return True if `field` references a table such as `party`, which unlike `orders` references no other."""
        targets = (self._subjects.follow_reference(self._source, node) for node in field.value_nodes.tolist())
        if not (target := next(filter(None, targets), None)):
            return False
        source, node = target
        return source.reference_fields.isdisjoint(source.tree.get_field(node).list_value_fields())

    def add_references(self) -> None:
        proposals = [
            rule
            for layout in self._undescribed_layouts
            if (rule := propose_reference_rule(layout, self._subjects))
        ]
        self._identity_fields = {
            index for rule in proposals for selector in rule.same_as for index in selector.field_indices
        }
        self._subjects.add_references(self._source, self._subject_rules + proposals)

    def build_relations(self) -> RelationBuilder:
        user_rules, preset = self._rules.user.relations, self._rules.preset
        described = self._find_user_collections(user_rules)
        described |= {
            field.collection for field in self._source.selector.match_fields(self._rules.tie_patterns)
        }
        discovery = RelationDiscovery(self._layouts, self._subjects, self._identity_fields)
        proposals = [
            rule
            for collection, layout in self._layouts.items()
            if collection not in described
            for rule in discovery.propose_rules(layout)
        ]
        builder = RelationBuilder(self._source, self._subjects)
        builder.apply_rules(user_rules + (preset.relations if preset else proposals))
        return builder

    def _find_user_collections(self, rules: Sequence[SubjectRule] | Sequence[RelationRule]) -> set[TreeField]:
        """Return the collections that one of the user's `rules` describes, for which no rule is discovered."""
        return {
            anchor_field.collection
            for rule in rules
            for anchor_field in self._source.selector.find_anchor_fields(rule.scope, rule.main_selectors)
        }
