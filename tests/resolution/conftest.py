import csv
import io

import pytest

RULES = """
[[field]]
path = "**"
holds = "skip"

[[field]]
path = ["name", "author"]
holds = "person"

[[field]]
path = "company"
holds = "organization"
"""


class GraphFixture:
    """Loads invented tables whose column types come from rules, so that no model is required."""

    def __init__(self, lens, directory):
        self.lens, self.db, self.directory = lens, lens._db, directory
        self.rules_path = directory / "rules.toml"
        self.rules_path.write_text(RULES)

    def load_file(self, file_name, text):
        (self.directory / file_name).write_text(text)
        assert self.lens.load(self.directory / file_name, rules=self.rules_path, jobs=1).complete

    def load_table(self, file_name, headers, *rows):
        buffer = io.StringIO()
        numbered_rows = [
            [f"{file_name} {n}", *([row] if isinstance(row, str) else row)] for n, row in enumerate(rows)
        ]
        csv.writer(buffer).writerows([["note", *headers.split()], *numbered_rows])
        self.load_file(file_name, buffer.getvalue())

    def list_clusters(self):
        """Return the sorted mention names of each entity."""
        return sorted(
            sorted(names)
            for names in self.db.fetch_column(
                "SELECT array_agg(name) FROM mention WHERE type <> 'date' GROUP BY entity"
            )
        )

    def list_links(self):
        return {
            (*(sorted(endpoints) if "same" in label else endpoints), label)
            for *endpoints, label in self.db.fetch_rows(
                """SELECT a.name, b.name, label FROM entity_link
                   JOIN entity a ON a.id = origin JOIN entity b ON b.id = target"""
            )
        }

    def dump_state(self):
        """Return everything that entity resolution stores, excluding source ids."""
        queries = (
            "SELECT * FROM entity",
            "SELECT * FROM entity_link",
            """SELECT checksum, node & 4294967295, m.name, entity, ground
               FROM mention m JOIN source ON source.id = node >> 32""",
            "SELECT key_hash, count(*) FROM blocking_key GROUP BY key_hash",
        )
        return [sorted(self.db.fetch_rows(query)) for query in queries]


@pytest.fixture
def graph(lens, tmp_path):
    return GraphFixture(lens, tmp_path)
