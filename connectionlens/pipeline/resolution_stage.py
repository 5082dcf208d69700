"""The entity resolution stage: update mentions, entities and similarity links after a load or a decision."""

from collections.abc import Iterator, Mapping
from itertools import chain

from connectionlens.model.results import ProgressEvent
from connectionlens.model.write_batch import get_source_id
from connectionlens.parallel.executor import WorkerPool
from connectionlens.pipeline.context import StageContext
from connectionlens.pipeline.entity_decisions import DecisionPayload, parse_decision
from connectionlens.pipeline.member_store import Int64Array, MemberState
from connectionlens.pipeline.mention_tasks import (
    MentionResult,
    MentionTask,
    build_mentions,
    get_local_id_range,
)
from connectionlens.pipeline.reclustering import open_reclustering
from connectionlens.resolution.subjects import get_person_name_nodes
from connectionlens.storage import (
    entities,
    local_entities,
    resolution_input,
    snapshot_changes,
    source_partitions,
    subjects,
)
from connectionlens.storage.database import Database
from connectionlens.storage.source_partitions import SourcePartition

#: New local entities are clustered once there are this many, which bounds the memory for their keys.
BATCH_SIZE = 4_000_000
#: Small sources share a task, up to about this many nodes.
_TASK_NODE_COUNT = 30_000
#: Below this number of nodes, starting worker processes costs more than it saves.
_MIN_NODES_FOR_PROCESSES = 300_000


def run_resolution_stage(context: StageContext) -> None:
    """Resolve the new and changed partitions, and remove the entities of deleted sources."""
    db = context.db
    deleted_ids, results, is_finished = local_entities.list_deleted_ids(db), _build_mentions(context), False
    while not is_finished:
        with open_reclustering(db, context.workers, context.progress) as reclustering:
            reclustering.removed_ids, deleted_ids = deleted_ids, []
            for result in results:
                reclustering.store.add_batch(result.added, MemberState.ADDED)
                reclustering.removed_ids += result.removed_ids
                if reclustering.store.member_count >= BATCH_SIZE:
                    break
            else:
                is_finished = True
            reclustering.run()
    entities.prune_redirects(db)


def apply_decision(db: Database, payload: DecisionPayload) -> None:
    """Recluster the entities that the merge or split `payload` refers to, after it was made or undone."""
    with open_reclustering(db, WorkerPool(jobs=1), lambda _: None) as reclustering:
        reclustering.run(list(parse_decision("merge", payload)))
    entities.prune_redirects(db)


def _build_mentions(context: StageContext) -> Iterator[MentionResult]:
    """Store the mentions of the pending partitions, and yield the result of each task."""
    db = context.db
    partitions = source_partitions.list_partitions(db, context.source_ids, context.changed_values)
    subject_ids = resolution_input.list_subject_ids(db, partitions)
    groups = list(source_partitions.group_partitions(partitions, _TASK_NODE_COUNT))
    tasks = (_read_task(context, group, subject_ids) for group in groups)
    is_large = sum(partition.node_count for partition in partitions) > _MIN_NODES_FOR_PROCESSES
    for index, result in enumerate(context.workers.map(build_mentions, tasks, is_large), 1):
        local_entities.replace_mentions(db, result.stale_ids, result.mention_data)
        if context.changed_values:
            node_ids = [
                id_ for id_ in result.changed_node_ids if get_source_id(id_) in context.changed_values
            ]
            snapshot_changes.log_nodes(db, node_ids)
        if len(groups) > 1:
            context.progress(ProgressEvent("Collecting names", index, len(groups)))
        yield result


def _read_task(
    context: StageContext,
    partitions: list[SourcePartition],
    subject_ids: Mapping[SourcePartition, Int64Array],
) -> MentionTask:
    db, id_lists = context.db, [subject_ids[partition].tolist() for partition in partitions]
    all_ids = list(chain.from_iterable(id_lists))
    subjects_by_id = {subject.id: subject for subject in subjects.read_subjects_by_id(db, all_ids)}
    id_ranges = [(ids[0], ids[-1]) for ids in map(get_local_id_range, partitions)]
    return MentionTask(
        partitions,
        resolution_input.read_partition_content(db, partitions),
        [[subjects_by_id[id_] for id_ in ids if id_ in subjects_by_id] for ids in id_lists],
        resolution_input.get_node_positions(db, get_person_name_nodes(subjects_by_id.values()).values()),
        *local_entities.read_ranges_as_json(db, id_ranges + [(id_, id_) for id_ in all_ids]),
        {p.source_id: context.changed_values.get(p.source_id, []) for p in partitions},
    )
