"""Writes, rebuilds and reads the segments of the full-text index. `index_encoding` describes their format."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from connectionlens.storage.copy_format import build_binary_stream, format_array
from connectionlens.storage.database import Database
from connectionlens.storage.source_rows import select_source_rows
from connectionlens.storage.sources import batch_sources
from connectionlens.text.search_tokens import DIGIT_RUN_PREFIX, MAX_TOKEN_LENGTH

if TYPE_CHECKING:
    from connectionlens.storage.index_encoding import EncodedSegment

#: A rebuilt segment has at most this many field values. So only a source that is a batch of its own is split.
_SEGMENT_VALUE_COUNT = 100_000
#: Sorts after every character of a token.
_AFTER_LAST_CHARACTER = "{"
_CONTINUATION_BYTES = bytes(range(128, 256))


class Token(NamedTuple):
    """A token to look up. Its text has at most `MAX_TOKEN_LENGTH` characters."""

    text: str
    is_prefix: bool = False


class PostingList(NamedTuple):
    """The encoded postings of the indexed token `text` in one segment."""

    segment_id: int
    text: str
    data: bytes

    def decode_ids(self) -> Iterator[int]:
        field_value_id, shift = self.segment_id - 1, 0
        for byte in self.data:
            field_value_id += (byte & 127) << shift
            if byte > 127:
                shift += 7
            else:
                shift = 0
                yield field_value_id


def write_segment(db: Database, segment: "EncodedSegment") -> None:
    db.copy_rows("text_index_segment", [(segment.id, format_array(segment.source_ids))])
    db.copy_in("text_index_block", build_binary_stream([segment.block_rows]), "binary")


def index_sources(db: Database, source_ids: Iterable[int]) -> None:
    """Index the stored values of `source_ids`, which must be in no segment. Requires a transaction."""
    select = f"SELECT id, body FROM {select_source_rows('field_value_row', 'id')} ORDER BY id"
    for batch in batch_sources(db, source_ids, _SEGMENT_VALUE_COUNT):
        from connectionlens.storage.index_encoding import encode_segment

        rows = db.stream_rows(select, [format_array(batch)])
        while segment_rows := list(islice(rows, _SEGMENT_VALUE_COUNT)):
            write_segment(db, encode_segment(*zip(*segment_rows, strict=True)))


def rebuild_stale_segments(db: Database) -> None:
    """Rebuild each segment that indexes a deleted, superseded or unregistered source, without that source."""
    with db.transaction():
        source_ids = db.fetch_column(
            """WITH live_source AS (SELECT id FROM source WHERE node_count > 0), stale AS (
                   DELETE FROM text_index_segment WHERE id IN (
                       SELECT s.id FROM text_index_segment s, unnest(source_ids) source_id
                       WHERE NOT EXISTS (SELECT FROM live_source l WHERE l.id = source_id))
                   RETURNING *
               ), stale_block AS (
                   DELETE FROM text_index_block WHERE segment_id = ANY(ARRAY(SELECT id FROM stale))
               )
               SELECT unnest(source_ids) FROM stale INTERSECT SELECT id FROM live_source"""
        )
        index_sources(db, source_ids)


def read_posting_lists(db: Database, tokens: Collection[Token]) -> dict[int, dict[Token, list[PostingList]]]:
    """Return the posting lists that match each of `tokens`, by segment id. They can include deleted field values."""
    tokens = list(tokens)
    # A token is in the first block that does not end before it. A prefix can also span the blocks before that one.
    rows = db.fetch_rows(
        """SELECT t.number, b.segment_id, b.tokens, b.postings
           FROM text_index_segment s,
                unnest(%s::text[], %s::text[], %s::text[]) WITH ORDINALITY t (low, high, pattern, number),
                LATERAL ((SELECT * FROM text_index_block WHERE segment_id = s.id AND last_token >= t.high
                          ORDER BY segment_id, last_token LIMIT 1)
                         UNION ALL
                         (SELECT * FROM text_index_block WHERE t.low <> t.high AND segment_id = s.id
                          AND last_token >= t.low AND last_token < t.high OFFSET 0)) b
           WHERE strpos(b.tokens, t.pattern) > 0""",
        [
            [text for text, _ in tokens],
            [text + _AFTER_LAST_CHARACTER * is_prefix for text, is_prefix in tokens],
            [f" {text}" if is_prefix else f" {text} " for text, is_prefix in tokens],
        ],
    )
    lists: defaultdict[int, dict[Token, list[PostingList]]] = defaultdict(dict)
    for number, segment_id, block_tokens, postings in rows:
        token, texts, entries = tokens[number - 1], block_tokens.split(), bytes(postings).split(b"\0")
        if token.is_prefix:
            indices = [index for index, text in enumerate(texts) if text.startswith(token.text)]
        else:
            indices = [texts.index(token.text)]
        lists[segment_id].setdefault(token, []).extend(
            PostingList(segment_id, texts[index], entries[index]) for index in indices
        )
    return lists


def count_tokens(db: Database, texts: Iterable[str], is_prefix: bool = False) -> dict[str, int]:
    """Return the field value count of each indexed token that is in `texts`, or if `is_prefix` starts with one."""
    counts = Counter[str]()
    tokens = {Token(text[:MAX_TOKEN_LENGTH], is_prefix) for text in texts}
    for lists_by_token in read_posting_lists(db, tokens).values():
        for posting_lists in lists_by_token.values():
            for _, text, data in posting_lists:
                counts[text] += len(data.translate(None, _CONTINUATION_BYTES))
    return counts


def list_words(db: Database, min_length: int, max_length: int) -> list[str]:
    """Return the distinct indexed words within the length bounds. It reads every block."""
    return db.fetch_column(
        """SELECT DISTINCT token FROM (SELECT string_to_table(tokens, ' ') AS token FROM text_index_block) t
           WHERE octet_length(token) BETWEEN %s AND %s AND NOT starts_with(token, %s)""",
        [min_length, max_length, DIGIT_RUN_PREFIX],
    )
