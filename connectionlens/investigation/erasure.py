"""Erases the text that watchlists and cases copied from removed sources."""

from connectionlens.storage import cases, watchlists
from connectionlens.storage.database import Database


def erase_removed_sources(db: Database) -> None:
    """Call this in the transaction that deletes the sources, so that the purge covers the erased rows."""
    watchlists.erase_removed_matches(db)
    for item in cases.list_items_with_missing_source(db):
        from connectionlens.investigation import item_content

        content = item_content.parse_content(item.content)
        checksums = item_content.get_checksums(content)
        remaining_checksums = cases.get_source_ids(db, checksums).keys()
        content = item_content.erase_sources(content, checksums - remaining_checksums)
        cases.replace_erased_content(db, item, item_content.serialize_content(content), remaining_checksums)
