"""Converts the stored merge and split decisions to constraints on local entities."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

from connectionlens.model.entity import EntityType
from connectionlens.model.write_batch import compute_content_id
from connectionlens.pipeline.clustering_tasks import IdConstraint
from connectionlens.resolution.local_entity import LocalEntity
from connectionlens.resolution.stable_references import (
    Provenance,
    ProvenanceLookup,
    StableReference,
    StableReferenceIndex,
)
from connectionlens.storage import resolution_input
from connectionlens.storage.database import Database

DecisionPayload = Mapping[str, Any]


class ReferenceConstraint(NamedTuple):
    """A `Constraint` with the stable references of its local entities."""

    must_link: bool
    partitions: list[list[StableReference]]

    def compute_key_hashes(self) -> set[int]:
        """Return the hashes of the blocks that contain every local entity to which it may refer."""
        references = (reference for partition in self.partitions for reference in partition)
        return {compute_content_id(reference.name.blocking_key) for reference in references}


def parse_decision(action: str, payload: DecisionPayload) -> Iterator[ReferenceConstraint]:
    """Yield the constraints of a decision. A `payload` with `groups` has one for each list of partition indices."""
    partitions = [list(map(StableReference._make, partition)) for partition in payload["parts"]]
    for group in payload.get("groups", [range(len(partitions))]):
        yield ReferenceConstraint(action == "merge", [partitions[index] for index in group])


def list_constraints(db: Database) -> list[ReferenceConstraint]:
    """Return the constraints of the active decisions, oldest first."""
    decisions = resolution_input.get_entity_decisions(db)
    return [constraint for decision in decisions for constraint in parse_decision(*decision)]


def resolve_references(
    db: Database, constraints: Sequence[ReferenceConstraint], candidates: Iterable[LocalEntity]
) -> list[IdConstraint]:
    """Replace the references of `constraints` by the ids of the `candidates` that they match."""
    index = StableReferenceIndex(candidates, build_provenance_lookup(db))
    return [
        (
            must_link,
            [[member.id for member in index.find_local_entities(references)] for references in partitions],
        )
        for must_link, partitions in constraints
    ]


def build_provenance_lookup(db: Database) -> ProvenanceLookup:
    """Return a function that gives the source and record of a local entity."""
    sources_by_id = {source.id: source for source in resolution_input.list_sources(db)}
    compute_digest = cache(partial(resolution_input.compute_record_digest, db))

    def get_provenance(local_entity: LocalEntity) -> Provenance:
        source = sources_by_id[local_entity.source_id]
        is_person = local_entity.name.type == EntityType.PERSON
        return Provenance(
            source.name, source.checksum, compute_digest(local_entity.scope_node_id) if is_person else ""
        )

    return get_provenance
