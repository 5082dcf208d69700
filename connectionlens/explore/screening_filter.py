"""Selects the entries of a long list that can match in a few sources, at a cost that depends on those sources.

It keeps each entry that matches a name of the sources, whose words all occur in them, or whose identifier is known.
`screen_names` can match no other.
"""

from collections.abc import Iterable, Sequence
from importlib.metadata import version
from typing import NamedTuple, Self

from connectionlens.explore.phrases import Phrase, is_too_long
from connectionlens.explore.screening_evidence import compute_identifier_hashes
from connectionlens.model.screening import ListEntry
from connectionlens.names.index import NameIndex
from connectionlens.names.query_index import QueryIndex
from connectionlens.storage import local_entities
from connectionlens.storage.database import Database
from connectionlens.text.search_tokens import split_words, transliterate


def get_filter_version() -> str:
    """Return the version of the code that builds filters. A stored filter of another version must be rebuilt."""
    return f"{version('connectionlens')} {' '.join(QueryIndex._fields)}"


class EntryFilter(NamedTuple):
    """The index of a list. It serializes to JSON."""

    query_index: QueryIndex
    #: By entry, the space-separated index tokens that a value must contain.
    required_tokens: list[str]
    #: Pairs of an identifier's blocking key and an entry index.
    identifier_hashes: list[tuple[int, int]]

    @classmethod
    def from_entries(cls, entries: Sequence[ListEntry]) -> Self:
        names = ["" if is_too_long(entry.name) else entry.name for entry in entries]
        return cls(
            QueryIndex.from_names(names),
            list(map(_format_required_tokens, names)),
            [
                (key_hash, index)
                for index, entry in enumerate(entries)
                for key_hash in compute_identifier_hashes(entry)
            ],
        )

    def select_entries(
        self, db: Database, entries: Sequence[ListEntry], texts: Iterable[str], name_index: NameIndex
    ) -> set[int]:
        """Return the indices of the `entries` that may match one of `texts`, or a name in `name_index`."""
        names = [entry.name for entry in entries]
        indices = QueryIndex(*self.query_index).find_matching_positions(names, name_index)
        source_tokens = {token.decode() for text in texts for token in split_words(transliterate(text))}
        indices.update(
            index
            for index, tokens in enumerate(self.required_tokens)
            if source_tokens.issuperset(tokens.split())
        )
        known_hashes = local_entities.find_existing_blocks(
            db, (key_hash for key_hash, _ in self.identifier_hashes)
        )
        return indices.union(index for key_hash, index in self.identifier_hashes if key_hash in known_hashes)


def _format_required_tokens(name: str) -> str:
    """A name in a script without spaces is searched as a substring, and so requires no token."""
    phrase = Phrase.from_text(name.replace("*", " "))
    return "" if phrase.literal else " ".join(phrase.words)
