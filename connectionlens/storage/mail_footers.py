"""The closing paragraphs of messages, and the null status of those that are footers."""

from collections.abc import Iterable
from typing import NamedTuple

from connectionlens.model.column import NullStatus
from connectionlens.model.mail import BODY_PATH, CLOSING_QUALIFIER, FOOTER_REASON
from connectionlens.model.tree import Kind
from connectionlens.storage.copy_format import format_array
from connectionlens.storage.database import Database
from connectionlens.storage.fields import SOURCE_FIELD_VALUES

_PARAMETERS = {
    "body": BODY_PATH,
    "closing": CLOSING_QUALIFIER,
    "kinds": [Kind.PARAGRAPH.value, Kind.REFERENCE.value],
    "reason": FOOTER_REASON,
    "null": NullStatus.NULL.value,
    "real": NullStatus.REAL.value,
}
_CLOSING_FIELDS = "SELECT id FROM field WHERE qualifier = %(closing)s AND kind = ANY(%(kinds)s)"
_BODY_FIELDS = f"{_CLOSING_FIELDS} UNION SELECT id FROM field WHERE path = %(body)s AND kind = ANY(%(kinds)s)"
#: Enough characters of a paragraph to tell two messages apart.
_CONTEXT_LENGTH = 80
#: A shorter closing paragraph is a greeting or a given name.
_MIN_FOOTER_LENGTH = 14


class ClosingOccurrence(NamedTuple):
    """A closing paragraph or link in one message."""

    text_id: int
    #: The sender's display name and address; None if absent.
    sender_name: str | None
    sender_address: str | None
    #: The start of the message's last paragraph that is not a closing one.
    context: str | None


def filter_mail_sources(db: Database, source_ids: Iterable[int]) -> list[int]:
    """Return those of `source_ids` that have a message body, or none if no message has a closing paragraph."""
    return db.fetch_column(
        f"""SELECT id FROM unnest(%(source_ids)s::bigint[]) s (id)
            WHERE EXISTS ({_CLOSING_FIELDS}) AND EXISTS (
                SELECT FROM node_block WHERE first_id >= first_node_id(s.id) AND first_id < first_node_id(s.id + 1)
                  AND field_ids && ARRAY({_BODY_FIELDS}) OFFSET 0)""",
        _build_parameters(source_ids),
    )


def list_repeated_closings(db: Database, source_ids: Iterable[int]) -> list[ClosingOccurrence]:
    """Return each occurrence of the texts that close more than one message of `source_ids`."""
    return db.fetch_as(
        ClosingOccurrence,
        f"""WITH closing AS (
                SELECT text_id, source_id, node_indices, sum(occurrence_count) OVER (PARTITION BY text_id) total
                FROM {SOURCE_FIELD_VALUES}
                WHERE field_id IN ({_CLOSING_FIELDS}) AND length(body) >= {_MIN_FOOTER_LENGTH}
            )
            SELECT c.text_id, message.*
            FROM closing c, unnest(c.node_indices) node_index,
            get_node(first_node_id(c.source_id) + node_index) n,
            LATERAL (
                SELECT min(t.body) FILTER (WHERE f.path = 'From/name'),
                       min(t.body) FILTER (WHERE f.path = 'From/address'),
                       (array_agg(left(t.body, {_CONTEXT_LENGTH}) ORDER BY m.id DESC)
                           FILTER (WHERE f.path = %(body)s AND f.qualifier = ''))[1]
                FROM get_nodes(n.record_id, n.id) m JOIN field f ON f.id = m.field_id,
                LATERAL (SELECT body FROM field_value WHERE id = m.field_value_id OFFSET 0) t
                WHERE m.record_id = n.record_id
                  AND f.path IN ('From/name', 'From/address', %(body)s)
            ) message
            WHERE c.total > 1""",
        _build_parameters(source_ids),
    )


def set_footers(db: Database, source_ids: Iterable[int], text_ids: Iterable[int]) -> set[int]:
    """Mark exactly the body values of `source_ids` with `text_ids` as footers. Return the sources that changed."""
    return set(
        db.fetch_column(
            f"""WITH footer AS (SELECT unnest(%(text_ids)s::bigint[]) text_id)
                UPDATE field_value_row SET
                    detected_status = CASE WHEN reason = %(reason)s THEN %(real)s ELSE %(null)s END,
                    reason = CASE WHEN reason = %(reason)s THEN '' ELSE %(reason)s END
                WHERE id = ANY(ARRAY(
                    SELECT v.id FROM {SOURCE_FIELD_VALUES}
                    WHERE field_id IN ({_BODY_FIELDS})
                      AND CASE WHEN text_id IN (SELECT text_id FROM footer) THEN detected_status = %(real)s
                               ELSE reason = %(reason)s END))
                RETURNING source_id_of(id)""",
            _build_parameters(source_ids) | {"text_ids": format_array(text_ids)},
        )
    )


def _build_parameters(source_ids: Iterable[int]) -> dict[str, object]:
    return {**_PARAMETERS, "source_ids": format_array(source_ids)}
