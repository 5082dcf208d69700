"""The review queue of probable duplicates, and its input from record linkage."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import log1p
from typing import NamedTuple

from rapidfuzz import fuzz

from connectionlens.model.errors import UsageError
from connectionlens.model.identity import DuplicateCandidate
from connectionlens.model.results import Decision
from connectionlens.pipeline.entity_review import merge_entity_pairs
from connectionlens.resolution.link_types import LinkLabel
from connectionlens.storage import duplicate_candidates, entities
from connectionlens.storage.database import Database
from connectionlens.storage.duplicate_candidates import CandidateRow, RecordName
from connectionlens.text.normalization import normalize_text

#: A pair that would connect two sources ranks this many times higher.
_CROSS_SOURCE_WEIGHT = 3
#: Minimum token similarity, from 0 to 100, of two names that correspond in matched records.
_MIN_NAME_SIMILARITY = 65


class RecordMatch(NamedTuple):
    """Two record node ids, and the probability that the records describe the same thing."""

    left_id: int
    right_id: int
    probability: float


def list_review_queue(db: Database, limit: int | None = None) -> list[DuplicateCandidate]:
    """Return the undecided pairs, those that would join the most mentions first."""
    rows = sorted(
        duplicate_candidates.list_candidates(db, LinkLabel.SAME_ENTITY), key=_compute_priority, reverse=True
    )[:limit]
    locations = entities.get_first_mention_locations(
        db, {entity_id for row in rows for entity_id in (row.left_id, row.right_id)}
    )
    return [
        DuplicateCandidate(
            *(str(row.left_id), row.left_name, locations[row.left_id]),
            *(str(row.right_id), row.right_name, locations[row.right_id]),
            *(row.type, row.confidence, row.reasons),
        )
        for row in rows
    ]


def _compute_priority(row: CandidateRow) -> float:
    weight = 1 if row.shares_source else _CROSS_SOURCE_WEIGHT
    return weight * row.confidence * log1p(row.left_mention_count) * log1p(row.right_mention_count)


def propose_record_matches(db: Database, matches: Sequence[RecordMatch], reasons: str) -> int:
    """Add the corresponding names of `matches` to the review queue. Return the number of entity pairs."""
    name_pairs = list(_pair_names(db, matches))
    proposals = {(left.node_id, right.node_id): probability for left, right, probability in name_pairs}
    duplicate_candidates.add_proposals(
        db, [(*node_ids, probability) for node_ids, probability in proposals.items()], reasons
    )
    return len({frozenset((left.entity_id, right.entity_id)) for left, right, _ in name_pairs})


def merge_record_matches(db: Database, matches: Sequence[RecordMatch], summary: str) -> Decision:
    """Merge the entities of the corresponding names of `matches`, as one decision."""
    entity_pairs = {(left.entity_id, right.entity_id) for left, right, _ in _pair_names(db, matches)}
    if not entity_pairs:
        raise UsageError(
            "There is nothing to merge: the matched rows name no entities that are still separate."
        )
    return merge_entity_pairs(db, sorted(entity_pairs), summary)


def _pair_names(
    db: Database, matches: Sequence[RecordMatch]
) -> Iterator[tuple[RecordName, RecordName, float]]:
    """Yield, for each match, the most similar pair of names of one type, unless it is already one entity.

    Other names in the records, such as two employers, may differ although the records match.
    """
    names_by_record: defaultdict[int, list[RecordName]] = defaultdict(list)
    for name in duplicate_candidates.get_record_names(
        db, {record_id for match in matches for record_id in (match.left_id, match.right_id)}
    ):
        names_by_record[name.record_id].append(name)
    for left_record_id, right_record_id, probability in matches:
        # Beside a full name, a single word is more probably a town or a category than the subject.
        left_names, right_names = (
            [name for name in names if " " in name.name] or names
            for names in (names_by_record[left_record_id], names_by_record[right_record_id])
        )
        shared_ids = {name.entity_id for name in left_names} & {name.entity_id for name in right_names}
        scored_pairs = [
            (fuzz.token_set_ratio(left.name, right.name, processor=normalize_text), left, right)
            for left in left_names
            for right in right_names
            if left.type == right.type and shared_ids.isdisjoint((left.entity_id, right.entity_id))
        ]
        if scored_pairs:
            similarity, left, right = max(scored_pairs)
            if similarity >= _MIN_NAME_SIMILARITY or len(left_names) == len(right_names) == 1:
                yield left, right, probability
