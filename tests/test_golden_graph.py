"""Compare the sample graph with `golden_graph.txt`.

After an intended change, run this file with `UPDATE_GOLDEN=1` and review the diff of `golden_graph.txt`.
"""

import os
from contextlib import closing
from pathlib import Path

import psycopg2

GOLDEN_PATH = Path(__file__).with_name("golden_graph.txt")
VIEW_QUERIES = {
    "node": "SELECT source, location, kind, label, status FROM nodes",
    "edge": """
        SELECT coalesce(o.source || ' ' || o.location, o.label), e.label,
               coalesce(t.source || ' ' || t.location, t.label), e.basis, e.connects
        FROM edges e JOIN nodes o ON o.id = e.origin JOIN nodes t ON t.id = e.target
    """,
}


def read_view_rows(database_url):
    with closing(psycopg2.connect(database_url, options="--search_path=connectionlens")) as connection:
        cursor = connection.cursor()
        for row_type, query in VIEW_QUERIES.items():
            cursor.execute(query)
            yield from ((row_type, *row) for row in cursor)


def read_api_rows(lens):
    for entity in lens.entities():
        yield "entity", entity.type, entity.name, entity.mentions
    for mention in lens.mentions():
        yield "mention", mention.source, mention.location, mention.start, mention.end, mention.text
    for null in lens.nulls():
        yield "null", null.field, null.value, null.count
    for tie in lens.ties():
        yield "tie", tie.person, tie.organization, tie.relation, tie.record, tie.quote
    best_answer = lens.connect("Margaret Holloway", "Elena Marchetti").answers[0]
    yield "connection", *(node.label for node in best_answer.nodes)


def test_sample_graph_matches_golden_file(sample, sample_address, sample_directory):
    rows = [*read_view_rows(sample_address), *read_api_rows(sample)]
    lines = sorted(
        " ".join(" | ".join(map(str, row)).replace(f"{sample_directory}/", "").split()) for row in rows
    )
    if os.environ.get("UPDATE_GOLDEN"):
        GOLDEN_PATH.write_text("".join(f"{line}\n" for line in lines), "utf-8")
    assert lines == GOLDEN_PATH.read_text("utf-8").splitlines()
