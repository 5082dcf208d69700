"""Marks the footers of mail programs, virus scanners and mailing lists, and disclaimers, as null.

A footer is a closing paragraph that different senders append to different messages, in any language. The
result depends only on the messages in the graph, not on their files or load order.
"""

from collections import defaultdict
from collections.abc import Iterable

from connectionlens.pipeline.context import StageContext
from connectionlens.storage import mail_footers, sources
from connectionlens.storage.mail_footers import ClosingOccurrence
from connectionlens.text.normalization import tokenize

_CONTEXT_WORD_COUNT = 8


def run_footer_stage(context: StageContext) -> None:
    db = context.db
    if not (context.deleted_source_ids or mail_footers.filter_mail_sources(db, context.source_ids)):
        return
    source_ids = mail_footers.filter_mail_sources(db, sources.list_source_ids(db))
    occurrences_by_text = defaultdict(list)
    for occurrence in mail_footers.list_repeated_closings(db, source_ids):
        occurrences_by_text[occurrence.text_id].append(occurrence)
    footer_ids = [text_id for text_id, occurrences in occurrences_by_text.items() if _is_footer(occurrences)]
    context.mark_changed(mail_footers.set_footers(db, source_ids, footer_ids))


def _is_footer(occurrences: Iterable[ClosingOccurrence]) -> bool:
    """Return whether a text has several senders and follows different texts, unlike a forwarded copy."""
    senders, contexts = set(), set()
    for _, name, address, context in occurrences:
        # A relay address carries many names, so the name decides. Its words can be in any order.
        if words := tokenize(name or (address or "").partition("@")[0]):
            senders.add(frozenset(word for word in words if len(word) > 1) or frozenset([address or ""]))
            contexts.add(tuple(tokenize(context or "")[:_CONTEXT_WORD_COUNT]))
    return len(senders) > 1 and len(contexts) > 1
