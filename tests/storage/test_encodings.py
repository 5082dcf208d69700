"""The node blocks and the full-text index, each against a plain Python model of what it stores."""

import json
import random

import numpy as np

from connectionlens.storage import index_segments, node_blocks, text_index
from connectionlens.storage.text_index import match_all, match_any, match_token, match_without
from connectionlens.text.normalization import tokenize
from tests.helpers import write_files


def test_node_blocks_round_trip_through_sql_and_numpy(lens):
    lens.create()
    db, rng, offset = lens._db, np.random.default_rng(0), 7 << 32
    indices = np.concatenate((np.arange(700), (1 << 30) + rng.choice(700, 40, replace=False)))
    nodes = rng.integers(0, 300, (len(indices), 6))
    nodes[:, 0], nodes[:, 3] = indices, rng.integers(-(1 << 63), (1 << 63) - 1, len(indices))
    nodes[::3, 4], nodes[::2, 5] = 0, -1
    # The partitions split a block.
    for partition in nodes[:200], nodes[200:]:
        node_blocks.write_node_rows(db, node_blocks.encode_nodes(offset + partition[:, 0], partition))
    expected = sorted(
        (offset + index, offset + parent, offset + record, field, value and offset + value, position)
        for index, parent, record, field, value, position in nodes.tolist()
    )

    lookup = "SELECT n.* FROM unnest(%s) requested, get_node(requested) n ORDER BY id"
    assert db.fetch_rows(lookup, [[offset + 700, *(row[0] for row in expected)]]) == expected
    assert (
        db.fetch_rows("SELECT * FROM get_nodes(%s, %s) ORDER BY id", [offset + 5, offset + 300])
        == expected[5:301]
    )
    columns = node_blocks.read_node_columns(
        db, [(offset + 210, offset + (1 << 31)), (offset + 5, offset + 150)]
    )
    rows = list(zip(*(column.tolist() for column in columns.values()), strict=True))
    assert rows == expected[5:151] + expected[210:]
    assert not len(node_blocks.read_node_columns(db, [])["id"])


def test_index_matches_tokenized_texts_before_and_after_removal(lens, tmp_path):
    rng = random.Random(0)
    words = ["".join(rng.choices("abé1", k=rng.randint(1, 6))) for _ in range(1500)]
    files = {
        f"{number}.json": json.dumps([" ".join(rng.choices(words, k=rng.randint(1, 9))) for _ in range(600)])
        for number in range(3)
    }
    lens.load(write_files(tmp_path, files), entities=False)
    db = lens._db
    for removed_name in "1.json", "2.json":
        values = {key: set(tokenize(body)) for key, body in db.fetch_rows("SELECT id, body FROM field_value")}
        for _ in range(20):
            first, second = tokenize(" ".join(rng.sample(words, 2)))
            prefix = second[:2]
            exact, prefixed = match_token(first), match_token(prefix, is_prefix=True)
            exact_ids = {key for key, tokens in values.items() if first in tokens}
            prefix_ids = {key for key, tokens in values.items() if any(t.startswith(prefix) for t in tokens)}
            assert text_index.find_field_value_ids(
                db,
                match_all([exact, prefixed]),
                match_any([exact, prefixed]),
                match_without(prefixed, [exact]),
            ) == [exact_ids & prefix_ids, exact_ids | prefix_ids, prefix_ids - exact_ids]
            assert index_segments.count_tokens(db, [first]).get(first, 0) == len(exact_ids)
        assert set(index_segments.list_words(db, 1, 6)) == set().union(*values.values())
        lens.remove(removed_name)
