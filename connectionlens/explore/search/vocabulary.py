"""A cached set of the hashes of all indexed tokens.

A fuzzy term has hundreds of possible spellings. This set discards the absent ones, each of which would otherwise be
looked up in every segment of the index. A load adds the tokens of its new segments.
"""

from collections.abc import Iterable
from contextlib import suppress
from itertools import compress
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from connectionlens.explore.graph.array_file import read_arrays, write_arrays
from connectionlens.explore.graph.csr import Int64Array
from connectionlens.model.arrays import sort_distinct
from connectionlens.storage import token_hashes
from connectionlens.storage.database import Database

_FILE_NAME = "vocabulary-1"


class _Vocabulary(NamedTuple):
    segment_keys: Int64Array
    #: The sorted hashes of the tokens of those segments.
    hashes: Int64Array


_EMPTY_VOCABULARY = _Vocabulary(np.empty(0, np.int64), np.empty(0, np.int64))
_vocabularies: WeakKeyDictionary[Database, _Vocabulary] = WeakKeyDictionary()


def filter_indexed_tokens(db: Database, tokens: Iterable[str]) -> list[str]:
    """Return a superset of those of `tokens` that are in the index."""
    distinct_tokens, hashes = list(set(tokens)), _get_vocabulary(db).hashes
    candidates = np.array(token_hashes.compute_token_hashes(db, distinct_tokens), np.int64)
    is_indexed = hashes.searchsorted(candidates) < hashes.searchsorted(candidates, "right")
    return list(compress(distinct_tokens, is_indexed.tolist()))


def _get_vocabulary(db: Database) -> _Vocabulary:
    """Return a vocabulary that covers every segment that the caller's snapshot transaction sees."""
    vocabulary = _vocabularies.get(db) or _read_vocabulary(db)
    segment_ids_by_key = token_hashes.list_segment_keys(db)
    # After a removal, start again, so that no hash of an erased word is written back.
    if not segment_ids_by_key.keys() >= set(vocabulary.segment_keys.tolist()):
        vocabulary = _EMPTY_VOCABULARY
    if new_keys := segment_ids_by_key.keys() - vocabulary.segment_keys.tolist():
        new_hashes = token_hashes.read_token_hashes(db, map(segment_ids_by_key.__getitem__, new_keys))
        vocabulary = _Vocabulary(
            np.fromiter(segment_ids_by_key, np.int64),
            sort_distinct(np.concatenate((vocabulary.hashes, new_hashes))),
        )
        with suppress(OSError):
            write_arrays(db.cache_directory / _FILE_NAME, vocabulary)
    _vocabularies[db] = vocabulary
    return vocabulary


def _read_vocabulary(db: Database) -> _Vocabulary:
    try:
        return _Vocabulary(*read_arrays(db.cache_directory / _FILE_NAME))
    except (OSError, ValueError):
        return _EMPTY_VOCABULARY
