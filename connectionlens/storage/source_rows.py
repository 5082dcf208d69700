"""SQL that selects the rows of several sources by their id ranges, and field values by id."""

#: The field values, as `v`, whose ids are in an array parameter. `OFFSET 0` forces an index lookup per id.
SELECTED_VALUES = (
    "unnest(%s::bigint[]) requested, LATERAL (SELECT * FROM field_value WHERE id = requested OFFSET 0) v"
)
#: The id and field id of the root of each record. A block lists its distinct records, so its other nodes are not read.
SELECT_RECORD_NODES = """
    SELECT id, field_ids[get_byte(field_codes, find_node_slot(offsets, id)) + 1] AS field_id
    FROM (SELECT *, (first_id & -4294967296) + unnest(record_indices) AS id FROM node_block) block
    WHERE id & -128 = first_id"""


def select_source_rows(relation: str, id_column: str) -> str:
    """Return a FROM item `v` with the rows of `relation` whose `id_column` is in one of the sources `%s`."""
    # `OFFSET 0` forces one index range scan per source, even while the table has no statistics.
    return f"""(SELECT source_rows.* FROM unnest(%s::bigint[]) requested_id, LATERAL (
        SELECT * FROM {relation}
        WHERE {id_column} >= first_node_id(requested_id) AND {id_column} < first_node_id(requested_id + 1)
        OFFSET 0) source_rows) v"""
