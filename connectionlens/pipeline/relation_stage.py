"""The relation stage: extracts ties from the mentions in the fields that `[[tie]]` rules select."""

from collections.abc import Iterator, Mapping
from itertools import starmap
from typing import NamedTuple

from connectionlens import nulls
from connectionlens.model.column import Column, NullFilterMode, NullLabel
from connectionlens.model.relation import (
    TYPE_BY_TIE_RELATION,
    FieldMention,
    FieldText,
    RelationDetails,
    RelationType,
)
from connectionlens.model.results import ProgressEvent
from connectionlens.model.tree import Field
from connectionlens.model.write_batch import get_source_id
from connectionlens.pipeline.context import StageContext
from connectionlens.pipeline.excluded_persons import drop_excluded_persons, find_condition_fields
from connectionlens.pipeline.settings import LoadSettings
from connectionlens.relations.details import DetailReader
from connectionlens.relations.ties import ExtractedTie, TieFields, extract_ties
from connectionlens.rules.relations import TieRule
from connectionlens.schema.selection import ValueSelector
from connectionlens.schema.source_tree import SourceTree
from connectionlens.storage import relation_input, snapshot_changes
from connectionlens.storage.database import Database
from connectionlens.storage.fields import get_fields
from connectionlens.storage.relation_input import TieRow
from connectionlens.storage.source_nodes import iter_source_nodes, list_source_infos
from connectionlens.storage.source_partitions import SourcePartition, group_partitions, list_partitions
from connectionlens.storage.sources import group_sources_by_settings

_AMBIGUOUS_CONFIDENCE = 0.5
_MAX_DETAIL_LENGTH = 200
_TASK_NODE_COUNT = 200_000
#: With fewer tasks, starting worker processes costs more than it saves.
_MIN_TASKS_FOR_PROCESSES = 4


class _TieTask(NamedTuple):
    tie_fields: TieFields
    persons_by_rule: dict[TieRule, list[FieldMention]]
    mentions: list[FieldMention]
    texts: list[FieldText]
    #: The statements whose negations are not masked.
    unfiltered_statements: list[str]


def run_relation_stage(context: StageContext) -> None:
    db, fields = context.db, get_fields(context.db)
    for stored_settings, preset, source_ids in group_sources_by_settings(db, context.source_ids):
        settings = LoadSettings.from_stored(stored_settings)
        if not (tie_fields := TieFields(settings.get_relation_rules(preset), fields)).rules_by_field:
            continue
        partitions = list_partitions(db, source_ids, context.changed_values)
        groups = list(group_partitions(partitions, _TASK_NODE_COUNT))
        tasks = _read_tasks(db, groups, tie_fields, fields, settings.filter)
        node_ids = relation_input.delete_ties(db, partitions)
        # Details are read from the tree of a whole source, once.
        detailed_ties: list[ExtractedTie] = []
        is_large = len(groups) > _MIN_TASKS_FOR_PROCESSES
        for index, ties in enumerate(context.workers.map(_extract_ties, tasks, is_large), 1):
            detailed_ties += (tie for tie in ties if any(tie.rule.details))
            relation_input.add_ties(
                db, (_build_row(tie, RelationDetails()) for tie in ties if not any(tie.rule.details))
            )
            node_ids.update(tie.organization.node_id for tie in ties)
            if len(groups) > 1:
                context.progress(ProgressEvent("Extracting relations", index, len(groups)))
        relation_input.add_ties(db, starmap(_build_row, _read_details(db, detailed_ties)))
        snapshot_changes.log_nodes(
            db, [id_ for id_ in node_ids if get_source_id(id_) in context.changed_values]
        )


def _read_tasks(
    db: Database,
    groups: list[list[SourcePartition]],
    tie_fields: TieFields,
    fields: Mapping[int, Field],
    null_filter: NullFilterMode,
) -> Iterator[_TieTask]:
    conditions = {rule: find_condition_fields(fields, rule.exclude) for rule in tie_fields.person_fields}
    mention_fields, text_fields = tie_fields.list_mention_fields(), tie_fields.list_text_fields()
    field_ids = mention_fields.union(text_fields, *conditions.values())
    for partitions in groups:
        nodes = relation_input.list_tie_record_nodes(db, partitions, tie_fields.rules_by_field, field_ids)
        mentions = relation_input.get_field_mentions(db, nodes, mention_fields)
        texts = relation_input.get_field_texts(db, nodes, text_fields)
        persons_by_rule = {
            rule: drop_excluded_persons(db, nodes, globs_by_field, tie_fields.list_persons(rule, mentions))
            for rule, globs_by_field in conditions.items()
        }
        # The default filter has already masked negated statements, unless the user overrode it.
        statements = [] if null_filter is NullFilterMode.AUTO else tie_fields.list_statements(texts)
        yield _TieTask(tie_fields, persons_by_rule, mentions, texts, statements)


def _extract_ties(task: _TieTask) -> list[ExtractedTie]:
    tie_fields, persons_by_rule, mentions, texts, statements = task
    return list(extract_ties(tie_fields, persons_by_rule, mentions, texts, _classify_disclosures(statements)))


def _classify_disclosures(statements: list[str]) -> dict[str, NullLabel]:
    if not statements:
        return {}
    column = Column.from_cells("conflict of interest", statements)
    return {
        column.values[index]: label
        for index, label in nulls.detect_nulls([column], NullFilterMode.AUTO)[0].items()
    }


def _read_details(db: Database, ties: list[ExtractedTie]) -> Iterator[tuple[ExtractedTie, RelationDetails]]:
    """Yield each of `ties` with the details beside the node that names its organization."""
    ties_by_source: dict[int, list[ExtractedTie]] = {}
    for tie in ties:
        ties_by_source.setdefault(get_source_id(tie.organization.node_id), []).append(tie)
    infos = list_source_infos(db) if ties else {}
    for source in iter_source_nodes(db, map(infos.__getitem__, ties_by_source), _MAX_DETAIL_LENGTH):
        reader = DetailReader(ValueSelector(SourceTree(source)))
        for tie in ties_by_source[source.info.id]:
            anchor = int(source.node_ids.searchsorted(tie.organization.parent_id))
            details, _ = reader.read_details(tie.rule.details, [anchor], sum_amounts=True)
            yield tie, details


def _build_row(tie: ExtractedTie, details: RelationDetails) -> TieRow:
    organization = tie.organization
    relation_type = tie.rule.type or TYPE_BY_TIE_RELATION.get(tie.relation, RelationType.OTHER)
    return TieRow(
        node_id=organization.node_id,
        record_id=organization.record_id,
        person_local_id=tie.person.local_entity_id,
        organization_local_id=organization.local_entity_id,
        organization_name=organization.name,
        tie_relation=tie.relation,
        year=tie.year,
        start_offset=tie.start,
        end_offset=tie.end,
        is_ambiguous=tie.is_ambiguous,
        confidence=min(organization.confidence, _AMBIGUOUS_CONFIDENCE if tie.is_ambiguous else 1),
        type=relation_type,
        is_reversed=relation_type is RelationType.PAYMENT,
        details=details._replace(role=details.role or tie.relation),
    )
