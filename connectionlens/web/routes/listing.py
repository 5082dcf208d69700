"""Routes that return tables. All accept the same filter, sort, pagination and CSV parameters."""

from dataclasses import replace

from fastapi import APIRouter, Response

from connectionlens.explore.results import Overlap, PathKind, PathRow
from connectionlens.model.entity import EntityType
from connectionlens.model.errors import UsageError
from connectionlens.model.results import Entity, EntityOrder, FieldNullCount, FieldSummary, Null, Page
from connectionlens.web.pagination import FilterOperator, ResultPage
from connectionlens.web.parameters import TableQueryDependency
from connectionlens.web.state import AppStateDependency

router = APIRouter(tags=["listing"])

#: One kind can have billions of paths. Above this count they can be paginated, but not read into memory.
MAX_PATH_ROWS = 250_000
_TYPE_FILTER = "type", FilterOperator.EQUALS


@router.get("/entities", response_model=ResultPage[Entity])
def list_entities(state: AppStateDependency, query: TableQueryDependency) -> ResultPage[Entity] | Response:
    """List the entities by descending mention count. Unless a type or a name is selected, dates come last."""

    def read_entities(
        name: str | None, type: str | None, order: str, limit: int | None = None
    ) -> Page[Entity]:
        if name or type:
            return state.lens.entities(name, type=type, order=order, limit=limit)
        names = state.lens.entities(type=set(EntityType) - {EntityType.DATE}, order=order, limit=limit)
        dates = state.lens.entities(type=EntityType.DATE, order=order, limit=limit)
        return Page(names + dates, names.total + dates.total)

    # The database applies a type filter and a ranking.
    entity_type = next((item.operand for item in query.filters if item[:2] == _TYPE_FILTER), None)
    filters = tuple(item for item in query.filters if item[:3] != (*_TYPE_FILTER, entity_type))
    order = next((order for order in EntityOrder if query.sort == f"-{order}"), None)
    query = replace(query, filters=filters, sort="" if order else query.sort)
    return state.cache.execute_query(
        Entity,
        read_entities,
        query,
        name=query.entity_name,
        type=entity_type,
        order=order or EntityOrder.MENTIONS,
    )


@router.get("/overlap", response_model=ResultPage[Overlap])
def list_overlap(
    state: AppStateDependency, query: TableQueryDependency, left: str, right: str, type: str | None = None
) -> ResultPage[Overlap] | Response:
    """List the entities that the files or directories `left` and `right` both name."""
    return state.cache.execute_query(Overlap, state.lens.overlap, query, left=left, right=right, type=type)


@router.get("/fields", response_model=ResultPage[FieldSummary])
def list_fields(
    state: AppStateDependency, query: TableQueryDependency
) -> ResultPage[FieldSummary] | Response:
    """List each field's null fraction and extraction mode."""
    return state.cache.get_table(FieldSummary, state.lens.fields).execute_query(query)


@router.get("/nulls/fields", response_model=ResultPage[FieldNullCount])
def list_null_counts(
    state: AppStateDependency, query: TableQueryDependency
) -> ResultPage[FieldNullCount] | Response:
    """List each field's numbers of values and of nulls."""
    return state.cache.get_table(FieldNullCount, state.lens.null_counts).execute_query(query)


@router.get("/nulls", response_model=ResultPage[Null])
def list_nulls(
    state: AppStateDependency, query: TableQueryDependency, field: str | None = None, uncertain: bool = False
) -> ResultPage[Null] | Response:
    """List the disguised missing values. `uncertain` sorts by ascending confidence and includes real values."""
    return state.cache.get_table(Null, state.lens.nulls, field=field, uncertain=uncertain).execute_query(
        query
    )


@router.get("/paths", response_model=ResultPage[PathKind])
def list_path_kinds(
    state: AppStateDependency, query: TableQueryDependency, start: str, end: str
) -> ResultPage[PathKind] | Response:
    """List the kinds of path between the entity types `start` and `end`."""
    return state.cache.execute_query(PathKind, state.lens.paths, query, start=start, end=end)


@router.get("/paths/{number}", response_model=ResultPage[PathRow])
def list_path_rows(
    state: AppStateDependency, query: TableQueryDependency, start: str, end: str, number: int
) -> ResultPage[PathRow] | Response:
    """List the paths of one kind. Up to 250,000 can be sorted, filtered or downloaded."""
    if query.is_slice:
        page = state.lens.path_rows(start, end, number, limit=query.limit, offset=query.offset)
        return ResultPage(page, page.total)
    if (total := state.lens.path_rows(start, end, number, limit=1).total) > MAX_PATH_ROWS:
        raise UsageError(
            f"This kind has {total:,} paths, and at most {MAX_PATH_ROWS:,} can be sorted, filtered or "
            "downloaded. Use Connect for the paths between given names."
        )
    return state.cache.get_table(PathRow, state.lens.path_rows, start, end, number).execute_query(query)
