"""Routes for the schema of the sources and for typed relations."""

from dataclasses import asdict, dataclass
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Response

from connectionlens.model.relation import Relation, RelationTotal
from connectionlens.model.results import Tie
from connectionlens.model.schema import Schema
from connectionlens.web.pagination import ResultPage, TableQuery
from connectionlens.web.parameters import TableQueryDependency
from connectionlens.web.state import AppStateDependency

router = APIRouter(tags=["structure"])


@dataclass(frozen=True)
class RelationFilter:
    """The entities that match `name`, a relation type, and a period that the relation's own must overlap."""

    name: str | None = None
    type: str | None = None
    since: str | None = None
    until: str | None = None

    def build_arguments(self, query: TableQuery) -> dict[str, str | None]:
        """Return the arguments of the listing that has all rows that can pass this filter and those of `query`."""
        return asdict(self) | {"name": self.name or query.entity_name}


RelationFilterDependency = Annotated[RelationFilter, Depends()]


@router.get("/schema")
def get_schema(state: AppStateDependency) -> Schema:
    """Return the collections of all sources, their foreign keys, and the references that match nothing."""
    return state.cache.get_or_compute(Schema, state.lens.schema)


@router.get("/ties", response_model=ResultPage[Tie])
def list_ties(
    state: AppStateDependency, query: TableQueryDependency, relation_filter: RelationFilterDependency
) -> ResultPage[Tie] | Response:
    """List the relations between a person and an organization."""
    return state.cache.execute_query(Tie, state.lens.ties, query, **relation_filter.build_arguments(query))


@router.get("/relations", response_model=ResultPage[Relation])
def list_relations(
    state: AppStateDependency, query: TableQueryDependency, relation_filter: RelationFilterDependency
) -> ResultPage[Relation] | Response:
    """List the typed relations between any two entities."""
    return state.cache.execute_query(
        Relation, state.lens.relations, query, **relation_filter.build_arguments(query)
    )


@router.get("/relations/totals", response_model=ResultPage[RelationTotal])
def list_relation_totals(
    state: AppStateDependency,
    query: TableQueryDependency,
    relation_filter: RelationFilterDependency,
    group_by: Literal["subject", "object"],
) -> ResultPage[RelationTotal] | Response:
    """List the summed amounts of the relations, per subject or object and per currency."""
    table = state.cache.get_table(
        RelationTotal, state.lens.relation_totals, group_by=group_by, **asdict(relation_filter)
    )
    return table.execute_query(query)
