"""Conditions on the full-text index, and lookups of the field values that match them."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from connectionlens.model.write_batch import SOURCE_SHIFT
from connectionlens.storage.copy_format import format_array
from connectionlens.storage.database import Database
from connectionlens.storage.index_segments import PostingList, Token, read_posting_lists
from connectionlens.storage.source_rows import SELECTED_VALUES, select_source_rows
from connectionlens.text.search_tokens import MAX_TOKEN_LENGTH

_POSTING_COLUMNS = "v.id, v.text_id, v.source_id, v.field_id, v.status, octet_length(v.body), v.masked_spans"


class Condition(NamedTuple):
    """Holds for a text that matches all `required` operands, or else one of `alternatives`, and none of `excluded`."""

    required: tuple["Condition", ...] = ()
    alternatives: tuple["Condition | Token", ...] = ()
    excluded: tuple["Condition", ...] = ()


MATCH_NOTHING = Condition()


class Posting(NamedTuple):
    """A field value whose text matches a query."""

    field_value_id: int
    text_id: int
    source_id: int
    field_id: int
    status: str
    size_bytes: int
    masked_spans: list[int]
    #: The indices, within the source, of the nodes that have this value.
    node_indices: list[int]
    #: Whether these nodes are in superseded versions of their records.
    is_superseded: bool = False

    @property
    def node_ids(self) -> list[int]:
        first_id = self.source_id << SOURCE_SHIFT
        return [first_id + index for index in self.node_indices]


class IndexQuery(NamedTuple):
    """Bounds on the texts that match a search."""

    necessary: Condition
    sufficient: Condition
    #: A text that contains all substrings of any one group is a candidate, whatever the bounds say.
    substrings: tuple[tuple[str, ...], ...] = ()


class FieldText(NamedTuple):
    source_id: int
    field_id: int
    text: str
    node_indices: list[int]


def match_token(token: str, is_prefix: bool = False) -> Condition:
    return Condition(alternatives=(Token(token[:MAX_TOKEN_LENGTH], is_prefix),))


def match_all(conditions: Iterable[Condition]) -> Condition:
    return Condition(required=tuple(conditions))


def match_any(conditions: Iterable[Condition]) -> Condition:
    return Condition(alternatives=tuple(conditions))


def match_without(condition: Condition, excluded: Iterable[Condition]) -> Condition:
    return Condition(required=(condition,), excluded=tuple(excluded))


def find_field_value_ids(db: Database, *conditions: Condition) -> list[set[int]]:
    """Return the ids of the field values that match each of `conditions`. Some may have been deleted."""
    results: list[set[int]] = [set() for _ in conditions]
    # A field value is in one segment, so each segment is evaluated alone.
    for lists_by_token in read_posting_lists(db, set(_iter_tokens(match_any(conditions)))).values():
        segment = _SegmentEvaluator(lists_by_token)
        for result, condition in zip(results, conditions, strict=True):
            result |= segment.evaluate_condition(condition)
    return results


def _iter_tokens(operand: Condition | Token) -> Iterator[Token]:
    if isinstance(operand, Token):
        yield operand
        return
    for child in (*operand.required, *operand.alternatives, *operand.excluded):
        yield from _iter_tokens(child)


class _SegmentEvaluator:
    """Decodes a posting list only if the result depends on it."""

    def __init__(self, lists_by_token: Mapping[Token, list[PostingList]]) -> None:
        self._lists_by_token = lists_by_token
        self._ids_by_token: dict[Token, set[int]] = {}

    def evaluate_condition(self, operand: Condition | Token) -> set[int]:
        if isinstance(operand, Token):
            if operand not in self._ids_by_token:
                lists = self._lists_by_token.get(operand, ())
                self._ids_by_token[operand] = set().union(*map(PostingList.decode_ids, lists))
            return self._ids_by_token[operand]
        if operand.required:
            rarest, *others = sorted(operand.required, key=self._estimate_size)
            ids = self.evaluate_condition(rarest)
            for other in others:
                ids = ids and ids & self.evaluate_condition(other)
        else:
            ids = set().union(*map(self.evaluate_condition, operand.alternatives))
        for excluded in operand.excluded:
            ids = ids and ids - self.evaluate_condition(excluded)
        return ids

    def _estimate_size(self, operand: Condition | Token) -> int:
        if isinstance(operand, Token):
            return sum(len(postings.data) for postings in self._lists_by_token.get(operand, ()))
        if operand.required:
            return min(map(self._estimate_size, operand.required))
        return sum(map(self._estimate_size, operand.alternatives))


def find_postings(db: Database, terms: Sequence[tuple[str, bool]]) -> list[Posting]:
    """Return the current field values that match all `terms`, each a (normalized token, is prefix) pair.

    Non-ASCII terms are matched as substrings, without an index. They cannot be mixed with ASCII terms.
    """
    substrings = tuple(token for token, _ in terms if not token.isascii())
    query = MATCH_NOTHING if substrings else match_all(match_token(*term) for term in terms)
    postings, _ = search_postings(db, IndexQuery(query, query, (substrings,) if substrings else ()))
    return [posting for posting in postings if not posting.is_superseded]


def search_postings(db: Database, query: IndexQuery) -> tuple[list[Posting], set[int]]:
    """Return the candidate field values for `query`, and the ids of their texts that may not match."""
    candidate_ids, match_ids = find_field_value_ids(db, query.necessary, query.sufficient)
    for group in query.substrings:
        patterns = [f"%{substring}%" for substring in group]
        substring_ids = db.fetch_column("SELECT id FROM field_value WHERE body LIKE ALL(%s)", [patterns])
        candidate_ids.update(substring_ids)
        match_ids.difference_update(substring_ids)
    postings, undecided_text_ids = [], set()
    for *columns, current_indices, superseded_indices in db.fetch_rows(
        f"SELECT {_POSTING_COLUMNS}, v.node_indices, v.superseded_node_indices FROM {SELECTED_VALUES}",
        [format_array(sorted(candidate_ids))],
    ):
        for node_indices, is_superseded in (current_indices, False), (superseded_indices, True):
            if node_indices:
                postings.append(Posting._make((*columns, node_indices, is_superseded)))
        if postings[-1].field_value_id not in match_ids:
            undecided_text_ids.add(postings[-1].text_id)
    return postings, undecided_text_ids


def get_node_postings(db: Database, node_ids: Collection[int]) -> list[Posting]:
    """Return the field values of `node_ids`, each reduced to the requested nodes."""
    return db.fetch_as(
        Posting,
        f"""SELECT {_POSTING_COLUMNS}, n.node_indices, false
            FROM (SELECT field_value_id,
                         array_agg(id - first_node_id(source_id_of(id)) ORDER BY id) AS node_indices
                  FROM unnest(%s::bigint[]) requested, get_node(requested) GROUP BY field_value_id) n,
                 LATERAL (SELECT * FROM field_value WHERE id = n.field_value_id OFFSET 0) v""",
        [format_array(set(node_ids))],
    )


def list_field_texts(db: Database, field_ids: Collection[int], max_length: int) -> list[FieldText]:
    """Return the real values of `field_ids` with at most `max_length` characters, except attributes of people."""
    return db.fetch_as(
        FieldText,
        """SELECT v.source_id, v.field_id, v.body, v.node_indices FROM field_value v
           WHERE v.field_id = ANY(%s::bigint[]) AND v.status = 'real' AND v.attribute_type IS NULL
             AND length(v.body) <= %s""",
        [format_array(field_ids), max_length],
    )


def get_texts(db: Database, postings: Iterable[Posting]) -> dict[int, str]:
    """Return the texts of `postings` by text id."""
    if not (ids := {posting.text_id: posting.field_value_id for posting in postings}):
        return {}
    return dict(
        db.fetch_rows(f"SELECT v.text_id, v.body FROM {SELECTED_VALUES}", [format_array(ids.values())])
    )


def iter_source_texts(db: Database, source_ids: Iterable[int]) -> Iterator[str]:
    """Yield the text of each field value of `source_ids`. Requires a transaction."""
    sql = f"SELECT body FROM {select_source_rows('field_value', 'id')}"
    return (body for (body,) in db.stream_rows(sql, [format_array(source_ids)]))
