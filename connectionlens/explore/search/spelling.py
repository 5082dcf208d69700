"""Find the indexed words within a small edit distance of a word, for fuzzy terms and spelling suggestions."""

from collections.abc import Iterator
from string import ascii_lowercase, digits

from connectionlens.explore.search.syntax import MAX_EDIT_DISTANCE, Expression, list_required_terms
from connectionlens.storage import index_segments
from connectionlens.storage.database import Database

#: Shorter words have too many neighbors to be useful, and longer ones too many candidates to probe.
_MIN_WORD_LENGTH, _MAX_WORD_LENGTH = 3, 40
#: A suggestion at two edits must share this many leading characters, so that an index scan can find it.
_SUGGESTION_PREFIX_LENGTH = 4


def find_similar_words(db: Database, word: str, max_edits: int) -> set[str]:
    """Return `word` and the indexed words within `max_edits` insertions, deletions, substitutions or swaps."""
    if not _MIN_WORD_LENGTH <= len(word) <= _MAX_WORD_LENGTH:
        return {word}
    if max_edits == 1:
        return {word, *_find_single_edits(db, word)}
    vocabulary = index_segments.list_words(db, len(word) - max_edits, len(word) + max_edits)
    return {word, *_filter_by_distance(word, vocabulary, max_edits)}


def respell_query(db: Database, query: str, expression: Expression) -> str | None:
    """Return `query` with each unknown word replaced by its most frequent neighbor, or None if none changes."""
    terms = [term for term in list_required_terms(expression) if not term.phrase.literal]
    known_words = index_segments.count_tokens(db, {word for term in terms for word in term.phrase.words})
    respelled = query
    for term in reversed(terms):
        words = tuple(
            word if is_prefix or word in known_words else _find_correction(db, word)
            for word, is_prefix in term.phrase.terms
        )
        if words != term.phrase.words:
            replacement = (" " if term.is_quoted else "-").join(words) + "*" * term.text.endswith("*")
            respelled = respelled[: term.offset] + replacement + respelled[term.offset + len(term.text) :]
    return None if respelled == query else respelled


def _find_correction(db: Database, word: str) -> str:
    """Return the most frequent indexed neighbor of `word`, or `word` if it has none. Numbers are not corrected."""
    if not (word.isalpha() and _MIN_WORD_LENGTH <= len(word) <= _MAX_WORD_LENGTH):
        return word
    counts = index_segments.count_tokens(db, _find_single_edits(db, word))
    if not counts and len(word) > _SUGGESTION_PREFIX_LENGTH + MAX_EDIT_DISTANCE:
        candidates = index_segments.count_tokens(db, [word[:_SUGGESTION_PREFIX_LENGTH]], is_prefix=True)
        counts = {
            key: candidates[key] for key in _filter_by_distance(word, list(candidates), MAX_EDIT_DISTANCE)
        }
    return max(sorted(counts), key=counts.__getitem__, default=word)


def _find_single_edits(db: Database, word: str) -> list[str]:
    # Imported here, so that a plain search does not pay for importing numpy.
    from connectionlens.explore.search.vocabulary import filter_indexed_tokens

    return filter_indexed_tokens(db, _generate_single_edits(word))


def _generate_single_edits(word: str) -> Iterator[str]:
    alphabet = ascii_lowercase + digits
    for index in range(len(word) + 1):
        head, tail = word[:index], word[index:]
        yield head + tail[1:]
        yield head + tail[1:2] + tail[:1] + tail[2:]
        for character in alphabet:
            yield head + character + tail
            yield head + character + tail[1:]


def _filter_by_distance(word: str, candidates: list[str], max_edits: int) -> list[str]:
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    matches = process.extract(word, candidates, scorer=OSA.distance, score_cutoff=max_edits, limit=None)
    return [candidate for candidate, _, _ in matches]
