"""The entry point of record linkage."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from connectionlens.model.errors import InputError, UsageError, build_unknown_name_error
from connectionlens.model.table import Table
from connectionlens.rules.matching_dependencies import (
    MatchingDependency,
    MergeFunction,
    read_matching_dependencies,
)
from connectionlens.rules.parser import RulesFile
from connectionlens.tables.arrays import IndexPairs, Int64Array
from connectionlens.tables.catalog import get_short_name
from connectionlens.tables.linkage.blocking import CandidatePairs, generate_candidates
from connectionlens.tables.linkage.input_rows import LinkageRows
from connectionlens.tables.linkage.labels import PairLabels, read_pair_labels
from connectionlens.tables.linkage.linkage_input import LinkageInput
from connectionlens.tables.linkage.matcher import (
    LabeledPairs,
    ScoredPairs,
    cluster_rows,
    expand_clusters,
    score_candidates,
)
from connectionlens.tables.linkage.results import Linkage
from connectionlens.tables.linkage.statistics import ClassifierType
from connectionlens.tables.missing_values import NullOverrides, blank_nulls


def link_tables(
    left: Table,
    right: Table | None = None,
    *,
    id: str | None = None,
    on: Sequence[str] = (),
    labels: Table | None = None,
    model: ClassifierType | str = ClassifierType.FOREST,
    threshold: float = 0.5,
    rules: str | Path | None = None,
    others: Sequence[Table] = (),
    confirmed: NullOverrides | None = None,
) -> Linkage:
    """Deduplicate `left`, or link its rows to those of `right`.

    `id` is the id column, which is not compared, and `on` restricts the compared columns; each is a column name
    or `left=right`. `labels` contains the training pairs of `model`. The matching dependencies in the file `rules`,
    which may reference `others`, replace automatic blocking; without `labels`, each of their blocks is a cluster.
    """
    if not 0 < threshold <= 1:
        raise UsageError(f"threshold must be greater than 0 and at most 1; got {threshold}.")
    if model not in list(ClassifierType):
        raise build_unknown_name_error("model", model, map(str, ClassifierType))
    dependencies = read_matching_dependencies(RulesFile.read(rules))
    if others and not dependencies:
        raise UsageError("--with tables are read only by [[match]] rules. Pass a rules file that has one.")
    tables = [left] if right is None else [left, right]
    linkage_input = LinkageInput.from_tables(tables, id, [on] if isinstance(on, str) else on, confirmed)
    rows = linkage_input.rows
    labeled = _encode_labels(rows, {} if labels is None else read_pair_labels(labels, linkage_input.row_ids))
    if labels is not None and not labeled.pairs.size:
        raise InputError(f"{labels.name} labels no pair. Its label column must contain yes or no.")
    if dependencies:
        block_ids = _block_by_rules(linkage_input, others, dependencies)[rows.input_indices]
        pairs = expand_clusters(rows.left_row_count, block_ids, ScoredPairs.create_empty(), 1).pairs
        candidates = CandidatePairs(pairs, ["the rules"])
    else:
        candidates = generate_candidates(rows)
    if dependencies and labels is None:
        scored, cluster_ids = ScoredPairs(pairs, np.ones(pairs.size), "the rules"), block_ids
    else:
        scored = score_candidates(rows, candidates.pairs, labeled, ClassifierType(model))
        cluster_ids = cluster_rows(rows, scored, labeled, threshold)
    merge_functions = _collect_merge_functions(tables, dependencies)
    return Linkage(
        linkage_input, candidates.selectors, scored, threshold, labeled, cluster_ids, merge_functions
    )


def _encode_labels(rows: LinkageRows, labels: PairLabels) -> LabeledPairs:
    pairs = IndexPairs(
        *rows.sorted_indices[np.array(list(labels), np.int64).reshape(-1, 2).T]
    ).sort_endpoints()
    order = np.argsort(pairs.keys)
    return LabeledPairs(pairs.take(order), np.array(list(labels.values()), bool)[order])


def _block_by_rules(
    linkage_input: LinkageInput, others: Sequence[Table], dependencies: list[MatchingDependency]
) -> Int64Array:
    from connectionlens.tables.linkage.collective_blocking import CollectiveBlocker

    linked_tables = [
        Table(table.name, table.columns | clean_table.columns)
        for table, clean_table in zip(linkage_input.tables, linkage_input.clean_tables, strict=True)
    ]
    tables = {get_short_name(table.name): table for table in (*linked_tables, *map(blank_nulls, others))}
    if len(tables) < len(linked_tables) + len(others):
        raise UsageError(
            "Rules reference tables by file name, and two tables have the same name. Rename one."
        )
    names = [get_short_name(table.name) for table in linked_tables]
    bound_rules = [rule.bind_tables(names[0], names[-1]) for rule in dependencies]
    blocker = CollectiveBlocker(tables, bound_rules)
    if not any(set(rule.tables) == set(names) for rule in bound_rules):
        raise UsageError(f"No [[match]] rule compares {' with '.join(names)}.")
    return np.concatenate([blocker.get_block_ids(name) for name in names])


def _collect_merge_functions(
    tables: list[Table], dependencies: list[MatchingDependency]
) -> dict[str, MergeFunction]:
    table_names = {"", *(get_short_name(table.name) for table in tables)}
    column_names = [name for table in tables for name in table.columns]
    functions: dict[str, MergeFunction] = {}
    for rule in dependencies:
        for name, function in rule.merge if table_names.issuperset(rule.tables) else ():
            if name not in column_names:
                raise build_unknown_name_error("column", name, column_names, rule.location)
            if functions.setdefault(name, function) is not function:
                raise UsageError(
                    f"{rule.location}: another rule gives column {name!r} a different merge function."
                )
    return functions
