"""Hashes of the tokens in the full-text index, and of candidate tokens to compare with them."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from connectionlens.storage.binary_copy import read_columns
from connectionlens.storage.copy_format import format_array
from connectionlens.storage.database import Database


def list_segment_keys(db: Database) -> dict[int, int]:
    """Map a key of each segment to its id. A rebuilt segment, or one of a recreated graph, has another key."""
    return dict(
        db.fetch_rows(
            """SELECT hashtextextended(concat(xmin, (SELECT tokens FROM text_index_block WHERE segment_id = s.id
                                                     ORDER BY segment_id, last_token LIMIT 1)), id), id
               FROM text_index_segment s"""
        )
    )


def read_token_hashes(db: Database, segment_ids: Iterable[int]) -> NDArray[np.int64]:
    query = f"""SELECT hashtextextended(string_to_table(btrim(tokens), ' '), 0) FROM text_index_block
                WHERE segment_id = ANY('{format_array(segment_ids)}')"""
    return read_columns(db, query, hash="i8")["hash"]


def compute_token_hashes(db: Database, tokens: Sequence[str]) -> list[int]:
    """Return the hash of each of `tokens`, none of which may contain a space."""
    return db.fetch_column("SELECT hashtextextended(string_to_table(%s, ' '), 0)", [" ".join(tokens)])
