"""Recognizes, in later answers, the steps that were marked false in a case."""

import hashlib
import json
from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from connectionlens.explore.results import Step
from connectionlens.investigation.results import Verdict
from connectionlens.storage import cases, entities
from connectionlens.storage.database import Database


class StepSignature(NamedTuple):
    """Identifies a step across merges and reloads. Text is hashed, so that a removal has nothing to erase here."""

    #: The entities and shared values that the step joins. Other ids are omitted, since a reload changes them.
    end_ids: list[str]
    #: The checksums of the step's sources.
    source_key: str
    #: The location of its record, and the locations of the values at which it ends without an id in `end_ids`.
    record_key: str
    location_keys: list[str]
    #: The paths and quotations, by which the step is recognized in a changed version of the file.
    quotation_key: str


def _hash_values(values: Iterable[object]) -> str:
    return hashlib.sha256(json.dumps(sorted(set(map(json.dumps, values)))).encode()).hexdigest()


def compute_signature(step: Step, stable_ids: Collection[str] = ()) -> StepSignature:
    """Compute the signature of `step`. `stable_ids` are the entities and shared values of its answer."""
    return StepSignature(
        [end_id for end_id in step.ends if end_id in stable_ids],
        _hash_values(edge.checksum for edge in step.edges),
        _hash_values([step.record and step.record.location]),
        [_hash_values([edge.location]) for edge in step.edges if edge.to not in stable_ids],
        _hash_values((edge.source, edge.quotation) for edge in step.edges),
    )


def build_rejection_predicate(
    db: Database, other_predicate: Callable[[Step], bool] | None
) -> Callable[[Step], bool] | None:
    """Extend `other_predicate`, which may be None, so that it is also true for steps marked false in any case."""
    signatures = [StepSignature(**stored) for stored in cases.list_signatures(db, Verdict.FALSE)]
    if not signatures:
        return other_predicate
    stored_ids = {int(end_id) for signature in signatures for end_id in signature.end_ids}
    successor_ids = entities.get_successor_ids(db, stored_ids)
    rejected_steps = [
        ({str(successor_ids.get(int(end_id), end_id)) for end_id in signature.end_ids}, signature)
        for signature in signatures
    ]

    def is_step_rejected(step: Step) -> bool:
        if other_predicate and other_predicate(step):
            return True
        # Newest first, so that a moved step is appended only once.
        for end_ids, signature in reversed(rejected_steps):
            if not end_ids <= set(step.ends):
                continue
            candidate = compute_signature(step)
            if candidate.source_key == signature.source_key:
                if candidate.record_key == signature.record_key and {*signature.location_keys} <= {
                    *candidate.location_keys
                }:
                    return True
            elif candidate.quotation_key == signature.quotation_key:
                # The step has moved to this record of a changed file. Also reject other routes through that record.
                rejected_steps.append((end_ids, compute_signature(step, end_ids)))
                return True
        return False

    return is_step_rejected
