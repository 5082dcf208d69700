"""The `table` operations, on files or on the records of a loaded source."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from connectionlens.model.table import Table
from connectionlens.tables.graph.lookup import MessageCallback, find_table

if TYPE_CHECKING:
    from connectionlens.api.session import Session
    from connectionlens.model.results import Decision
    from connectionlens.rules.dependencies import Dependencies
    from connectionlens.tables.constraints import Answers, Repair, Suggestion, Violation
    from connectionlens.tables.learning import ExampleMatch, LearningResult, Theory
    from connectionlens.tables.linkage.multi_table import MultiTableLinkage
    from connectionlens.tables.linkage.results import Linkage
    from connectionlens.tables.missing_values import NullOverrides
    from connectionlens.tables.preparation.advice import Advice
    from connectionlens.tables.preparation.earlier_choices import EarlierChoices
    from connectionlens.tables.preparation.pipeline import Pipeline
    from connectionlens.tables.preparation.pipeline_runner import PreparationResult
    from connectionlens.tables.preparation.profiling import Profile

TableLike = Table | str | Path
#: One table, a sequence of tables, or tables keyed by alias.
TablesLike = TableLike | Sequence[TableLike] | Mapping[str, TableLike]


class TableApi:
    """`lens.table`. Every table argument is a `Table` or a name that `read` accepts.

    If the graph exists, its null decisions apply to every table. `confirmed` overrides them.
    """

    def __init__(self, session: "Session") -> None:
        self._session = session

    def read(
        self, name: TableLike, encoding: str | None = None, tell: MessageCallback | None = None
    ) -> Table:
        """Read a table file, or the records of a loaded source; `tell` then receives a message that names them.

        `FILE#NAME` is one sheet of a workbook or one table of a database. `SOURCE#` selects the loaded records even
        if the file exists, and `SOURCE#PATH` those at one path. The values of a repeated field are joined by `; `.
        """
        return (
            name
            if isinstance(name, Table)
            else find_table(lambda: self._session._db, str(name), encoding, tell)
        )

    def link(
        self,
        left: TableLike,
        right: TableLike | None = None,
        *,
        id: str | None = None,
        on: Sequence[str] = (),
        labels: TableLike | None = None,
        model: str = "forest",
        threshold: float = 0.5,
        rules: str | Path | None = None,
        others: TablesLike = (),
        confirmed: "NullOverrides | None" = None,
        review: bool = True,
    ) -> "Linkage":
        """Deduplicate `left`, or link its rows to those of `right`. See `tables.linkage.linker.link_tables`.

        With `review`, the matches of loaded tables are added to the review queue unless the fit is degenerate.
        """
        from connectionlens.tables.linkage.linker import link_tables

        tables = self._read_tables([left] if right is None else [left, right])
        linkage = link_tables(
            tables[0],
            None if right is None else tables[1],
            id=id,
            on=on,
            labels=None if labels is None else self.read(labels),
            model=model,
            threshold=threshold,
            rules=rules,
            others=self._read_tables(others),
            confirmed=self._add_null_decisions(tables, confirmed),
        )
        if (
            review
            and all(table.source for table in tables)
            and self._session._has_graph
            and not linkage.notes
        ):
            self.propose(linkage)
        return linkage

    def link_all(
        self,
        tables: TablesLike,
        *,
        id: str | None = None,
        on: Sequence[str] = (),
        labels: TableLike | None = None,
        model: str = "forest",
        threshold: float = 0.5,
        confirmed: "NullOverrides | None" = None,
        review: bool = True,
    ) -> "MultiTableLinkage":
        """Link the rows of two or more tables, as `link` does for each pair. Row ids have the form `TABLE:ID`."""
        from connectionlens.tables.linkage.multi_table import MultiTableLinkage
        from connectionlens.tables.missing_values import select_overrides

        all_tables = self._read_tables(tables)

        def link_pair(left: Table, right: Table, pair_labels: Table | None) -> "Linkage":
            overrides = select_overrides(left, all_tables, confirmed)
            for name, values in select_overrides(right, all_tables, confirmed).items():
                overrides[name] = overrides.get(name, {}) | values
            return self.link(
                left,
                right,
                id=id,
                on=on,
                labels=pair_labels,
                model=model,
                threshold=threshold,
                confirmed=overrides,
                review=review,
            )

        return MultiTableLinkage(all_tables, id, None if labels is None else self.read(labels), link_pair)

    def propose(self, linkage: "Linkage") -> int:
        """Add the matches of loaded tables to the review queue. Return the number of entity pairs."""
        from connectionlens.tables.graph.exchange import propose_matches

        return propose_matches(self._session._db, linkage)

    def merge(self, linkage: "Linkage | MultiTableLinkage") -> "Decision":
        """Merge the entities that the matched rows name, as one decision that `review.undo` reverts."""
        from connectionlens.tables.graph.exchange import merge_matches

        with self._session._open_pipeline() as pipeline, pipeline.apply_change() as db:
            return merge_matches(db, linkage.parts)

    def check(
        self,
        table: TableLike,
        fd: "Dependencies" = (),
        *,
        rules: str | Path | None = None,
        others: TablesLike = (),
        confirmed: "NullOverrides | None" = None,
    ) -> "list[Violation]":
        """Return the violations of the dependencies in `fd` and `rules`. `others` are the inclusion targets."""
        from connectionlens.tables.constraints import check_table

        table, other_tables = self.read(table), self._read_tables(others)
        overrides = self._add_null_decisions([table, *other_tables], confirmed)
        return check_table(table, fd, rules=rules, others=other_tables, confirmed=overrides)

    def suggest(
        self, table: TableLike, *, least: float = 0.9, confirmed: "NullOverrides | None" = None
    ) -> "list[Suggestion]":
        """Return the functional dependencies that hold for at least the fraction `least` of the rows."""
        from connectionlens.tables.constraints import suggest_dependencies

        table = self.read(table)
        return suggest_dependencies(
            table, least=least, confirmed=self._add_null_decisions([table], confirmed)
        )

    def repair(
        self,
        table: TableLike,
        fd: "Dependencies" = (),
        *,
        rules: str | Path | None = None,
        others: TablesLike = (),
        confirmed: "NullOverrides | None" = None,
        origin: str | None = None,
        discover: bool = True,
        force: bool = False,
    ) -> "Repair":
        """Return a repaired copy and the reason for each change. See `tables.constraints.repair_table`."""
        from connectionlens.tables.constraints import repair_table

        table, other_tables = self.read(table), self._read_tables(others)
        overrides = self._add_null_decisions([table, *other_tables], confirmed)
        return repair_table(
            table,
            fd,
            rules=rules,
            others=other_tables,
            confirmed=overrides,
            origin=origin,
            discover=discover,
            force=force,
        )

    def query(
        self,
        table: TableLike,
        select: str,
        fd: "Dependencies" = (),
        *,
        rules: str | Path | None = None,
        others: TablesLike = (),
        confirmed: "NullOverrides | None" = None,
        possible: bool = False,
        timeout: float = 60,
    ) -> "Answers":
        """Return the answers that hold in every repair and, if `possible`, those that hold in some."""
        from connectionlens.tables.constraints import query_consistent_answers

        table, other_tables = self.read(table), self._read_tables(others)
        overrides = self._add_null_decisions([table, *other_tables], confirmed)
        return query_consistent_answers(
            table,
            select,
            fd,
            rules=rules,
            others=other_tables,
            confirmed=overrides,
            possible=possible,
            timeout=timeout,
        )

    def learn(
        self,
        tables: TablesLike | None,
        examples: TableLike,
        *,
        label: str | None = None,
        negatives: TableLike | None = None,
        key: Sequence[str] = (),
        fd: "Dependencies" = (),
        match: str | Iterable[str] = (),
        rules: str | Path | None = None,
        confirmed: "NullOverrides | None" = None,
        top: int = 5,
    ) -> "LearningResult":
        """Learn rules that separate the positive examples from the rest. See `tables.learning.Learner`.

        If `tables` is None, the examples are entities, and the rules are over the graph's relations and records.
        """
        from connectionlens.tables.graph.entity_tables import GraphTables, list_key_joins
        from connectionlens.tables.learning import Learner

        examples, negatives = self.read(examples), None if negatives is None else self.read(negatives)
        graph = None
        if tables is None:
            with self._session._read_transaction() as db:
                graph = GraphTables(db)
                all_tables, joins = graph.tables, graph.list_joins()
                examples = graph.resolve_examples(examples, label)
                negatives = negatives and graph.resolve_examples(negatives, label)
        else:
            all_tables = self._read_tables(tables)
            joins = list_key_joins(self._session._db, all_tables) if self._session._has_graph else []
        learner = Learner(
            all_tables,
            fd=fd,
            match=match,
            rules=rules,
            confirmed=self._add_null_decisions(all_tables, confirmed),
            top=top,
            joins=joins,
            discover_joins=graph is None,
            row_locations=graph.row_locations if graph else None,
        )
        result = learner.learn(examples, label=label, negatives=negatives, key=key)
        return replace(result, notes=result.notes + graph.notes) if graph else result

    def apply_rules(
        self, tables: TablesLike | None, theory: "Theory | str | Path", examples: TableLike | None = None
    ) -> "list[ExampleMatch]":
        """Return whether `theory` covers each of `examples`; or, without `examples`, all covered candidates.

        If `tables` is None, the rules are applied to the graph.
        """
        from connectionlens.tables.graph.entity_tables import GraphTables
        from connectionlens.tables.learning import apply_rules

        examples = None if examples is None else self.read(examples)
        if tables is not None:
            return apply_rules(self._read_tables(tables), theory, examples)
        with self._session._read_transaction() as db:
            graph = GraphTables(db)
            examples = None if examples is None else graph.resolve_examples(examples, None)
        return apply_rules(graph.tables, theory, examples, graph.row_locations)

    def profile(
        self, table: TableLike, *, confirmed: "NullOverrides | None" = None, decimal: str | None = None
    ) -> "Profile":
        """Return types, nulls, selectivity, keys, outliers and duplicates. `decimal` is the mark in `1,234`."""
        from connectionlens.tables.preparation.profiling import profile_table

        table = self.read(table)
        return profile_table(table, confirmed=self._add_null_decisions([table], confirmed), decimal=decimal)

    def advise(
        self,
        table: TableLike,
        *,
        goal: str,
        target: str | None = None,
        algorithm: str | None = None,
        choices: "EarlierChoices" = (),
        check: bool = False,
        confirmed: "NullOverrides | None" = None,
        decimal: str | None = None,
    ) -> "Advice":
        """Recommend preparation steps for an analysis. See `tables.preparation.advice.advise_preparation`."""
        from connectionlens.tables.preparation.advice import advise_preparation

        table = self.read(table)
        overrides = self._add_null_decisions([table], confirmed)
        return advise_preparation(
            table,
            goal=goal,
            target=target,
            algorithm=algorithm,
            choices=choices,
            check=check,
            confirmed=overrides,
            decimal=decimal,
        )

    def prepare(
        self,
        table: TableLike,
        pipeline: "Pipeline | str | Path",
        *,
        confirmed: "NullOverrides | None" = None,
        decimal: str | None = None,
    ) -> "PreparationResult":
        """Apply the accepted steps of `pipeline` to a copy of `table`, and record each change and decision."""
        from connectionlens.tables.preparation.pipeline_runner import prepare_table

        table = self.read(table)
        return prepare_table(
            table, pipeline, confirmed=self._add_null_decisions([table], confirmed), decimal=decimal
        )

    def _read_tables(self, tables: TablesLike) -> list[Table]:
        if isinstance(tables, Mapping):
            return [replace(self.read(table), name=name) for name, table in tables.items()]
        return [self.read(table) for table in ([tables] if isinstance(tables, TableLike) else tables)]

    def _add_null_decisions(
        self, tables: list[Table], confirmed: "NullOverrides | None"
    ) -> "NullOverrides | None":
        """Return the graph's null decisions on the values of `tables`, overridden by `confirmed`."""
        if not self._session._has_graph:
            return confirmed
        from connectionlens.tables.graph.exchange import select_null_decisions
        from connectionlens.tables.missing_values import normalize_overrides

        overrides = select_null_decisions(self._session._db, tables)
        for name, values in normalize_overrides(confirmed).items():
            overrides[name] = overrides.pop(name, {}) | values
        return overrides
