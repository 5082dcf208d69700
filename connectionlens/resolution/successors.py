"""Find the entity that replaces one whose id has changed in a merge, a split or a reload."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from connectionlens.resolution.attributes import AttributeSet
from connectionlens.resolution.local_entity import LocalEntity, group_by


def find_successors(
    previous_ids: Mapping[LocalEntity, int], deleted: Sequence[LocalEntity], added: Sequence[LocalEntity]
) -> dict[int, int]:
    """Map each previous entity id to the current entity that has most of its mentions.

    `previous_ids` has the former entity id of each reclustered local entity. A `deleted` local entity continues
    as the one among `added` that has its name and no conflicting attribute.
    """
    votes: defaultdict[int, Counter[int]] = defaultdict(Counter)
    for local_entity, previous_id in previous_ids.items():
        votes[previous_id][local_entity.entity_id] += sum(local_entity.spellings.values())
    if deleted:
        ids_by_description = defaultdict(set)
        for local_entity in added:
            ids_by_description[local_entity.name.key, local_entity.attributes].add(local_entity.entity_id)
        added_by_key = group_by(added, lambda local_entity: local_entity.name.key)
        for key, homonyms in group_by(deleted, lambda local_entity: local_entity.name.key).items():
            replacements = added_by_key.get(key, [])
            is_unique = (
                len({member.entity_id for member in homonyms})
                == len({member.entity_id for member in replacements})
                == 1
            )
            for local_entity in homonyms:
                entity_ids = ids_by_description.get((key, local_entity.attributes), set())
                if is_unique and not _have_conflict(local_entity, replacements[0]):
                    entity_ids = {replacements[0].entity_id}
                if len(entity_ids) == 1:
                    votes[local_entity.entity_id][min(entity_ids)] += sum(local_entity.spellings.values())
    return {previous_id: max(sorted(counts), key=counts.__getitem__) for previous_id, counts in votes.items()}


def _have_conflict(left: LocalEntity, right: LocalEntity) -> bool:
    return AttributeSet(left.attributes).contradicts(AttributeSet(right.attributes))
