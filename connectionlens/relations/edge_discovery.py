"""Proposes relation rules for records that describe no entity themselves, but relate the parties that they name."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations, product
from typing import NamedTuple

from connectionlens.model.entity import EntityType
from connectionlens.model.relation import RelationType
from connectionlens.relations.role_types import classify_role, is_inverse_role
from connectionlens.rules.selectors import Selector, Selectors
from connectionlens.rules.structure import DetailSelectors, RelationRule, RuleScope
from connectionlens.schema.collection_layout import CollectionLayout
from connectionlens.schema.field_roles import (
    FieldRole,
    compute_party_side,
    find_entity_type,
    has_term,
    split_words,
)
from connectionlens.schema.profile import ValueShape, infer_shape
from connectionlens.schema.source_tree import TreeField
from connectionlens.schema.subject_discovery import select_fields

#: A record with more parties is not an edge.
MAX_PARTY_COUNT = 4
_GENERIC_AMOUNT_NAMES = (("value",), ("valeur",))
_CURRENCY_CODES = ("€", "£", "eur", "usd", "gbp", "chf", "cad", "aud", "jpy", "sek", "nok", "dkk", "pln")
#: `employee_id` and `member_id` say which table holds the person, and not how that person relates to the other party.
_DESCRIPTIVE_TYPES = (RelationType.EMPLOYMENT, RelationType.MEMBERSHIP)


class PartyField(NamedTuple):
    """A field that references or names a party to the relations of a collection."""

    field: TreeField
    selectors: Selectors
    #: The words that say what the party is: `payer`, `supplier`.
    label: str
    #: The prevailing type of the entities that it references or describes. None for a field of names.
    entity_type: EntityType | None = None

    @property
    def side(self) -> int:
        """Positive for a subject and negative for an object. In `donor_employer`, the last word decides."""
        return compute_party_side(self.label) or compute_party_side(self.label.rpartition(" ")[2])

    @property
    def is_agent(self) -> bool:
        return self.entity_type not in (EntityType.THING, EntityType.LOCATION)

    @property
    def holds_roles(self) -> bool:
        """True for a reference to a lookup table of roles, such as `role_id`."""
        return self.entity_type is EntityType.THING and has_term(self.label, "role", "type")

    @property
    def relation_type(self) -> RelationType | None:
        """The type of relation that the label states, if any."""
        relation_type = classify_role(self.label)
        return None if relation_type is RelationType.OTHER else relation_type

    @property
    def is_processor(self) -> bool:
        """True for a field of names such as `approved by`, whose person neither pays nor receives the amount."""
        words = self.label.split()
        is_passive = len(words) > 1 and has_term(words[-1], "passive_agent")
        is_unknown = self.entity_type is None and not self.side and not self.relation_type
        return is_unknown and (is_passive or has_term(self.label, "processor"))

    @property
    def is_descriptive(self) -> bool:
        return self.side > 0 and self.relation_type in _DESCRIPTIVE_TYPES


def propose_edges(
    layout: CollectionLayout, parties: list[PartyField], unless: Selectors
) -> Iterator[RelationRule]:
    """Relate the `parties` of each record of `layout` in which `unless` selects nothing."""
    scope = RuleScope(field_index=layout.collection.index, unless=unless)
    role_references = [party for party in parties if party.holds_roles] if len(parties) > 2 else []
    parties = [party for party in parties if party not in role_references]
    processors = [party for party in parties if party.is_processor]
    parties = [party for party in parties if not party.is_processor]
    for processor, party in product(processors, parties):
        # The amount belongs to one relation of a record, so that totals count it once.
        is_only_pair = len(processors) == len(parties) == 1
        details = select_details(layout, "") if is_only_pair else DetailSelectors()
        details = details._replace(role=(Selector(text=processor.label),))
        yield RelationRule(scope, party.selectors, processor.selectors, details, RelationType.OTHER)
    if employment := _find_employment(parties):
        employee, employer = employment
        role = DetailSelectors(role=(Selector(text=employer.label),))
        yield RelationRule(scope, employee.selectors, employer.selectors, role, RelationType.EMPLOYMENT)
        parties.remove(employer)
    details = select_details(layout, format_role(layout.name), role_references)
    pairs = _list_pairs(layout, parties)
    opposed_fields = {
        party.field for left, right in pairs if left.side > 0 > right.side for party in (left, right)
    }
    pair_counts = Counter(party.field for pair in pairs for party in pair)
    agents = [party for party in parties if party.is_agent]
    states_roles = len(details.role) > 1
    table_type = None if states_roles else _classify_table(layout.name)
    for left, right in pairs:
        is_opposed = left.side > 0 > right.side
        pair_count = max(pair_counts[left.field], pair_counts[right.field])
        is_main = is_opposed or pair_count == 1 or (len(agents) == 2 and left.is_agent and right.is_agent)
        is_redundant = (
            opposed_fields & {left.field, right.field}
            or (agents and not (left.is_agent or right.is_agent))
            or (len(agents) == 2 and states_roles)
        )
        if is_main:
            yield _build_main_rule(scope, left, right, details, table_type)
        elif not is_redundant and pair_count < MAX_PARTY_COUNT:
            shared_details = details._replace(amount=(), share=())
            is_directed = _is_directed(left, right)
            yield RelationRule(
                scope, left.selectors, right.selectors, shared_details, table_type, is_directed=is_directed
            )


def _is_directed(left: PartyField, right: PartyField) -> bool:
    return left.side > right.side and (right.side != 0 or left.side == 1)


def _classify_table(name: str) -> RelationType:
    """Return the type that a table's name gives. `director_fees` lists payments, and `employee_clients` no jobs."""
    words = split_words(name)
    if len(words) > 1 and words[1] != "of" and classify_role(words[0]) in _DESCRIPTIVE_TYPES:
        words = words[1:]
    relation_type = classify_role(" ".join(words))
    head_type = classify_role(" ".join(words[-1:]))
    return head_type if head_type in (RelationType.PAYMENT, RelationType.CONTRACT) else relation_type


def _find_employment(parties: list[PartyField]) -> tuple[PartyField, PartyField] | None:
    """Return a party and its employer, if the record relates that party to a third one."""
    employers = [party for party in parties if party.side < 0 and has_term(party.label, "employer")]
    employees = [party for party in parties if party.side > 0 and not party.is_descriptive]
    is_unambiguous = len(employers) == len(employees) == 1 and len(parties) > 2
    return (employees[0], employers[0]) if is_unambiguous else None


def _list_pairs(layout: CollectionLayout, parties: list[PartyField]) -> list[tuple[PartyField, PartyField]]:
    """Return the pairs of `parties` that occur in one record, the more likely subject first."""
    tree = layout.source.tree
    records = {
        party.field: set(tree.find_ancestors(party.field.value_nodes, layout.collection).tolist()) - {0}
        for party in parties
    }
    return [
        (left, right) if left.side >= right.side else (right, left)
        for left, right in combinations(parties, 2)
        if not (
            records[left.field]
            and records[right.field]
            and records[left.field].isdisjoint(records[right.field])
        )
    ]


def _build_main_rule(
    scope: RuleScope,
    left: PartyField,
    right: PartyField,
    details: DetailSelectors,
    table_type: RelationType | None,
) -> RelationRule:
    """Return the rule for the pair that the amount and the share of a record concern."""
    is_confirmed = (
        left.side > 0 > right.side
        or find_entity_type(right.label) is EntityType.ORGANIZATION
        or (table_type and table_type is left.relation_type)
    )
    label_type = left.relation_type or right.relation_type
    if left.is_descriptive and right.side < 0 and table_type is not label_type:
        label_type = right.relation_type
    is_typed_by_label = is_confirmed or (label_type and left.side > right.side and not left.is_descriptive)
    if is_typed_by_label and label_type and label_type is not table_type:
        # The header states this relation, and the name of the table, which may be a file name, does not.
        label = left.label if left.relation_type is label_type else right.label
        if not is_inverse_role(label):
            details = details._replace(role=(*details.role[:-1], Selector(text=label)))
    return RelationRule(
        scope,
        left.selectors,
        right.selectors,
        details,
        (label_type if is_typed_by_label else None) or table_type,
        is_directed=_is_directed(left, right) or bool(is_typed_by_label and left.side > right.side),
    )


def format_role(name: str) -> str:
    return " ".join(split_words(name))


def select_details(
    layout: CollectionLayout, default_role: str, role_references: Sequence[PartyField] = ()
) -> DetailSelectors:
    """Select the role, amount, share and period of a record. `role_references` lead to the names of roles."""

    def list_fields(role: FieldRole | None, *shapes: ValueShape) -> list[TreeField]:
        fields = [field for field in layout.list_fields(role) if field not in layout.party_fields]
        return [field for field in fields if not shapes or infer_shape(layout.get_sample(field)) in shapes]

    words, numbers = (ValueShape.TEXT, ValueShape.CODE), (ValueShape.INTEGER, ValueShape.OTHER)
    role_fields = list_fields(FieldRole.ROLE, *words)
    role_fields += (party.field for party in role_references)
    role_fields += list_fields(FieldRole.NAME, *words) if layout.is_edge_table else ()
    role_fields += layout.list_nested_type_fields() + list_fields(FieldRole.TYPE, *words)
    generic_amounts = [
        field
        for field in list_fields(None, *numbers)
        if split_words(field.field.name)[:1] in _GENERIC_AMOUNT_NAMES
    ]
    amount_fields = (list_fields(FieldRole.AMOUNT) or generic_amounts)[:1]
    header_words = [
        word for field in amount_fields for word in (*split_words(field.field.name), *field.field.name)
    ]
    header_currencies = [Selector(text=word) for word in header_words if word in _CURRENCY_CODES]
    return DetailSelectors(
        role=(*select_fields(role_fields), Selector(text=default_role or "related")),
        amount=select_fields(amount_fields),
        currency=(*header_currencies, *select_fields(list_fields(FieldRole.CURRENCY))),
        share=select_fields(list_fields(FieldRole.SHARE)),
        start=select_fields(list_fields(FieldRole.START)),
        end=select_fields(list_fields(FieldRole.END)),
        date=select_fields(list_fields(FieldRole.DATE)),
    )
