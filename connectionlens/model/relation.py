"""Typed relations between entities."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple


class RelationType(StrEnum):
    """The type of a relation. The comments give its direction, from subject to object."""

    #: From the owner to the asset.
    OWNERSHIP = "ownership"
    #: From the director or officer to the organization.
    DIRECTORSHIP = "directorship"
    #: From the employee to the employer.
    EMPLOYMENT = "employment"
    #: From the member to the organization.
    MEMBERSHIP = "membership"
    #: From the payer to the beneficiary.
    PAYMENT = "payment"
    #: From the buyer to the supplier.
    CONTRACT = "contract"
    FAMILY = "family"
    ASSOCIATE = "associate"
    #: From the sender to the recipient.
    MESSAGE = "message"
    OTHER = "other"


#: The tie relation under which `ties` lists a relation from a record. Any other type gives `other`.
TIE_RELATION_BY_TYPE = {
    RelationType.OWNERSHIP: "shares",
    RelationType.DIRECTORSHIP: "board",
    RelationType.EMPLOYMENT: "employment",
}
#: The type of a disclosed tie. A board may be advisory, so its members are not directors.
TYPE_BY_TIE_RELATION = {
    "employment": RelationType.EMPLOYMENT,
    "fees": RelationType.PAYMENT,
    "grant": RelationType.PAYMENT,
    "shares": RelationType.OWNERSHIP,
    "board": RelationType.MEMBERSHIP,
}


#: Shown for a party whose name is empty.
MISSING_NAME = "(no name)"


class RelationDetails(NamedTuple):
    """The attributes of a relation. Dates are ISO 8601, with year or month precision if the source has no more."""

    role: str = ""
    amount: float | None = None
    currency: str | None = None
    #: A percentage or a range of percentages: `30`, `75-100`.
    share: str | None = None
    start: str | None = None
    end: str | None = None


class FieldMention(NamedTuple):
    """A mention of a person or an organization."""

    record_id: int
    parent_id: int
    node_id: int
    field_id: int
    type: str
    local_entity_id: int
    start: int
    end: int
    confidence: float
    name: str


class FieldText(NamedTuple):
    record_id: int
    parent_id: int
    node_id: int
    field_id: int
    text: str


class RecordRelation(NamedTuple):
    """A relation that a structured record states between two local entities. An unnamed party has the id 0."""

    node_id: int
    record_id: int
    subject_local_id: int
    object_local_id: int
    type: RelationType
    details: RelationDetails
    #: The field names and values from which it was read.
    quote: str
    #: Relations with an equal non-empty key, parties and details are copies of one record.
    key: str
    confidence: float
    #: The lowest coverage of the discovered foreign keys that identify its parties. None if it needs none.
    key_coverage: float | None
    #: The text that stands for an unnamed party: a null such as `THE BEARER`, or `MISSING_NAME`.
    null_name: str | None


@dataclass(frozen=True, slots=True)
class Relation:
    """A typed relation between two entities, with the record that states it."""

    subject: str
    object: str
    type: str
    #: The source's own term for the relation.
    role: str
    amount: float | None
    currency: str | None
    #: A percentage or a range of percentages: `30`, `75-100`.
    share: str | None
    start: str | None
    end: str | None
    #: The identifier of the record, or else its location.
    record: str
    source: str
    location: str
    quote: str
    #: Empty for a party whose name is null or missing, which is no entity.
    subject_id: str
    object_id: str
    node: str
    #: True if the statement matches several people, including this one.
    unclear: bool
    #: `stated`; `extracted` from a text; or `inferred` if a discovered foreign key identifies a party.
    basis: str
    #: For `inferred`, the lowest coverage of those keys.
    key_coverage: float | None


@dataclass(frozen=True, slots=True)
class RelationTotal:
    """The sum of the amounts of one entity's relations in one currency."""

    name: str
    #: Empty for the sum over all unnamed parties.
    id: str
    currency: str | None
    #: None if none of the relations has an amount.
    amount: float | None
    count: int
    #: The names of the five main other parties, by descending amount.
    counterparts: list[str]
