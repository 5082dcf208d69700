"""Export entities and their relations as FollowTheMoney entities for Aleph, one JSON object per line."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

from connectionlens.explore.relation_labels import describe_discovered_key, format_terms
from connectionlens.explore.results import StepKind
from connectionlens.export.evidence_report import ConnectResult, get_answers
from connectionlens.export.path_redaction import PathRedactor
from connectionlens.model.entity import EntityType
from connectionlens.model.relation import Relation, RelationType
from connectionlens.model.subject import ValueKind
from connectionlens.storage import entities, entity_details, relations, views
from connectionlens.storage.database import Database
from connectionlens.storage.entities import EntityRow

EntityProxy = dict[str, Any]
Properties = Mapping[str, Iterable[str | None]]

_PEOPLE, _ORGANIZATIONS = (EntityType.PERSON,), (EntityType.ORGANIZATION,)
_UNNAMED_TYPE = "unnamed"
_LEGAL_ENTITIES = (*_PEOPLE, *_ORGANIZATIONS, _UNNAMED_TYPE)
_ENTITY_SCHEMAS: dict[str, str] = {
    EntityType.PERSON: "Person",
    EntityType.ORGANIZATION: "Organization",
    EntityType.LOCATION: "Address",
    EntityType.THING: "Asset",
}
_ATTRIBUTE_PROPERTIES: dict[str, str] = {ValueKind.COUNTRY: "country", ValueKind.ADDRESS: "address"}
#: The identifier schemes that have a property of their own on a legal entity.
_IDENTIFIER_PROPERTIES = {
    "lei": "leiCode",
    "wikidata": "wikidataId",
    "inn": "innCode",
    "ogrn": "ogrnCode",
    "registration": "registrationNumber",
}


class _RelationSchema(NamedTuple):
    """A FollowTheMoney schema, with its properties for the two parties and the role, and the parties' ranges."""

    name: str
    subject: str
    object: str
    role: str
    subject_types: tuple[str, ...]
    object_types: tuple[str, ...]


_UNKNOWN_LINK = _RelationSchema("UnknownLink", "subject", "object", "role", (), ())
_RELATION_SCHEMAS: dict[str, _RelationSchema] = {
    RelationType.OWNERSHIP: _RelationSchema(
        "Ownership", "owner", "asset", "role", _LEGAL_ENTITIES, (*_ORGANIZATIONS, EntityType.THING)
    ),
    RelationType.DIRECTORSHIP: _RelationSchema(
        "Directorship", "director", "organization", "role", _LEGAL_ENTITIES, _ORGANIZATIONS
    ),
    RelationType.EMPLOYMENT: _RelationSchema(
        "Employment", "employee", "employer", "role", _PEOPLE, _ORGANIZATIONS
    ),
    RelationType.MEMBERSHIP: _RelationSchema(
        "Membership", "member", "organization", "role", _LEGAL_ENTITIES, _ORGANIZATIONS
    ),
    RelationType.PAYMENT: _RelationSchema(
        "Payment", "payer", "beneficiary", "purpose", _LEGAL_ENTITIES, _LEGAL_ENTITIES
    ),
    RelationType.CONTRACT: _RelationSchema(
        "ContractAward", "contract", "supplier", "role", _LEGAL_ENTITIES, _LEGAL_ENTITIES
    ),
    RelationType.FAMILY: _RelationSchema("Family", "person", "relative", "relationship", _PEOPLE, _PEOPLE),
    RelationType.ASSOCIATE: _RelationSchema(
        "Associate", "person", "associate", "relationship", _PEOPLE, _PEOPLE
    ),
}
_SCHEMAS_WITH_AMOUNT = ("Payment", "ContractAward")


def write_proxies(proxies: Iterable[EntityProxy], file: Path) -> None:
    """Write each id once: several awards share one contract."""
    written_ids = set()
    with file.open("w", encoding="utf-8") as stream:
        for proxy in proxies:
            if proxy["id"] not in written_ids:
                written_ids.add(proxy["id"])
                stream.write(json.dumps(proxy, ensure_ascii=False) + "\n")


def iter_database_proxies(db: Database, redactor: PathRedactor) -> Iterator[EntityProxy]:
    """Yield the people, organizations and other parties, the documents that mention them, and their relations."""
    all_relations = relations.list_relations(db, relations.RelationQuery())
    party_ids = {
        id_ for relation in all_relations for id_ in (relation.subject_id, relation.object_id) if id_
    }
    entity_rows = {str(row.id): row for row in entities.find_by_types(db, _PEOPLE + _ORGANIZATIONS)}
    entity_rows |= {
        str(row.id): row for row in entities.find_by_ids(db, map(int, party_ids - entity_rows.keys()))
    }
    owned_ids = {relation.object_id for relation in all_relations if relation.type == RelationType.OWNERSHIP}
    attributes = entity_details.get_attributes(db, None)
    for entity_id, row in entity_rows.items():
        yield _build_entity_proxy(row, attributes[row.id], is_owned=entity_id in owned_ids)
    for source, checksum, named_entities in views.stream_entities_by_source(
        db, list(map(str, _PEOPLE + _ORGANIZATIONS))
    ):
        yield _build_proxy(
            "Document", {"fileName": [Path(source).name], "title": [redactor.redact_text(source)]}, checksum
        )
        for entity_id, name in named_entities:
            references = {"document": [_format_id(checksum)], "resolved": [_format_id(entity_id)]}
            yield _build_proxy("Mention", references | {"name": [name]})
    for relation in all_relations:
        if not (relation.subject_id and relation.object_id):
            # Each unnamed party is an entity of its own with no name, so that it matches nothing.
            null_name = relation.object if relation.subject_id else relation.subject
            unnamed_id = f"unnamed-{relation.node}-{relation.subject_id or relation.object_id}"
            yield _build_proxy("LegalEntity", {"notes": [null_name]}, unnamed_id)
            relation = replace(
                relation,
                subject_id=relation.subject_id or unnamed_id,
                object_id=relation.object_id or unnamed_id,
            )
        party_types = (
            entity_rows[id_].type if id_ in entity_rows else _UNNAMED_TYPE
            for id_ in (relation.subject_id, relation.object_id)
        )
        yield from _iter_relation_proxies(redactor.redact_result(relation), *party_types)
    for origin, target, label, confidence, reasons in views.stream_similarity_links(db):
        if origin in entity_rows and target in entity_rows:
            yield _build_link_proxy(origin, target, f"inferred: {label} ({confidence:.2f})", [reasons], [])


def iter_answer_proxies(result: ConnectResult) -> Iterator[EntityProxy]:
    """Yield the ends of each step and an `UnknownLink` between them. An end that is no entity becomes a note."""
    steps = dict.fromkeys(step for answer in get_answers(result) for step in answer.steps)
    end_ids = {end for step in steps for end in step.ends}
    nodes = {node.id: node for answer in get_answers(result) for node in answer.nodes if node.id in end_ids}
    for node in nodes.values():
        yield _build_proxy(_ENTITY_SCHEMAS.get(node.kind, "Note"), {"name": [node.label]}, node.id)
    for step in steps:
        first = step.edges[0]
        is_directed = step.kind in (StepKind.TIE, StepKind.RELATION, StepKind.INFERRED)
        origin, *targets = (first.from_, first.to) if is_directed else step.ends
        quotations = [edge.quotation for edge in step.edges]
        description = [step.note, *(f"{edge.source}, {edge.location}" for edge in step.edges if edge.source)]
        for target in targets:
            yield _build_link_proxy(
                origin, target, first.label if is_directed else step.kind, quotations, description
            )


def _build_entity_proxy(row: EntityRow, attributes: entity_details.Attributes, is_owned: bool) -> EntityProxy:
    properties = defaultdict(
        list, name=[row.name], alias=[name for name in row.spellings if name != row.name]
    )
    for kind, property_name in _ATTRIBUTE_PROPERTIES.items():
        properties[property_name] += attributes.get(kind, ())
    if row.type == EntityType.PERSON:
        properties["birthDate"] += attributes.get(ValueKind.BIRTH_DATE, ())
    if row.type in _LEGAL_ENTITIES:
        properties["email"] += attributes.get(ValueKind.EMAIL, ())
        for identifier in attributes.get(ValueKind.IDENTIFIER, ()):
            scheme, _, code = identifier.partition(":")
            property_name = _IDENTIFIER_PROPERTIES.get(scheme, "")
            properties[property_name or "idNumber"].append(code if property_name else identifier)
    # Among organizations, only a company can be owned.
    is_company = is_owned and row.type == EntityType.ORGANIZATION
    return _build_proxy(
        "Company" if is_company else _ENTITY_SCHEMAS.get(row.type, "Note"), properties, str(row.id)
    )


def _iter_relation_proxies(relation: Relation, subject_type: str, object_type: str) -> Iterator[EntityProxy]:
    """Yield the most specific schema that the source supports and that accepts both parties' types."""
    schema = _RELATION_SCHEMAS.get(relation.type, _UNKNOWN_LINK)
    if relation.unclear or subject_type not in schema.subject_types or object_type not in schema.object_types:
        schema = _UNKNOWN_LINK
    role = relation.role or (relation.type if schema is _UNKNOWN_LINK else "")
    amount = None if relation.amount is None else f"{Decimal(str(relation.amount)).normalize():f}"
    has_amount, has_share = schema.name in _SCHEMAS_WITH_AMOUNT, schema.name == "Ownership"
    # An amount or a share that the schema has no property for goes into the description.
    other_terms = format_terms(
        None if has_amount else relation.amount, relation.currency, None if has_share else relation.share
    )
    if relation.key_coverage is not None:
        other_terms.append(describe_discovered_key(relation.key_coverage))
    is_event = relation.start == relation.end
    properties: dict[str, list[str | None]] = {
        schema.subject: [_format_id(relation.subject_id)],
        schema.object: [_format_id(relation.object_id)],
        schema.role: [f"{role} (unclear whose)" if relation.unclear else role],
        "amount": [amount] * has_amount,
        "currency": [relation.currency] * has_amount,
        "percentage": [relation.share] * has_share,
        **(
            {"date": [relation.start]}
            if is_event
            else {"startDate": [relation.start], "endDate": [relation.end]}
        ),
        "summary": [relation.quote],
        "description": [f"{relation.source}, {relation.location}", *other_terms],
        "recordId": [relation.record],
    }
    if schema.name == "ContractAward":
        # An award refers to a contract, which names the buyer as its authority.
        title = f"{relation.subject}: {relation.record}"
        yield (
            contract := _build_proxy("Contract", {"title": [title], "authority": properties[schema.subject]})
        )
        properties[schema.subject] = [contract["id"]]
    yield _build_proxy(schema.name, properties)


def _build_link_proxy(
    origin: str, target: str, role: str, summary: list[str], description: list[str]
) -> EntityProxy:
    parties = {"subject": [_format_id(origin)], "object": [_format_id(target)]}
    return _build_proxy(
        _UNKNOWN_LINK.name, parties | {"role": [role], "summary": summary, "description": description}
    )


def _format_id(local_id: str) -> str:
    return f"lens-{local_id}"


def _build_proxy(schema: str, properties: Properties, local_id: str | None = None) -> EntityProxy:
    """Drop empty values. Without `local_id`, the id is a content hash, so that a repeated import adds nothing."""
    values_by_name = {name: list(dict.fromkeys(filter(None, values))) for name, values in properties.items()}
    non_empty = {name: values for name, values in values_by_name.items() if values}
    local_id = local_id or hashlib.sha256(json.dumps([schema, non_empty]).encode()).hexdigest()[:32]
    return {"id": _format_id(local_id), "schema": schema, "properties": non_empty}
