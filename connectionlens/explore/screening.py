"""Screen a list of names against the graph, with a score and a reason for each match."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import islice

from connectionlens.explore.name_lookup import EntityIndex, EntityMatch
from connectionlens.explore.phrases import NormalizedText, Phrase, is_too_long
from connectionlens.explore.results import ScreeningMatch
from connectionlens.explore.screening_evidence import apply_evidence, match_identifiers
from connectionlens.explore.search.vocabulary import filter_indexed_tokens
from connectionlens.model.column import NullStatus
from connectionlens.model.entity import EntityType
from connectionlens.model.screening import ListEntry
from connectionlens.model.write_batch import get_source_id
from connectionlens.names.name_match import MIN_EQUIVALENT_SCORE
from connectionlens.storage import text_index
from connectionlens.storage.database import Database
from connectionlens.text.normalization import tokenize
from connectionlens.text.search_tokens import MAX_TOKEN_LENGTH

#: The scores of a name that is no entity: a whole value, and a phrase within a longer value.
_WHOLE_VALUE_SCORE, _SUBSTRING_SCORE = 0.9, 0.7
#: Maximum score of an entity whose name, like `J. Martin`, is not specific.
_MAX_GENERIC_SCORE = 0.7
#: Minimum score of a location or a single word, because every short name resembles some other.
_MIN_SHORT_NAME_SCORE = 0.9
_VALUE_BATCH_SIZE = 50
#: For a longer list, it pays to read the vocabulary of the full-text index first.
_NAME_BATCH_SIZE = 1000


def screen_names(
    db: Database, entries: Iterable[ListEntry | str], index: EntityIndex
) -> list[ScreeningMatch]:
    """Return at least one row for each non-blank entry, in list order and then by descending score.

    Only the entities and values of the sources of `index` can match.
    """
    source_ids = index.source_ids
    typed_entries = [ListEntry(entry) if isinstance(entry, str) else entry for entry in entries]
    names = [
        name
        for name in dict.fromkeys(entry.name for entry in typed_entries)
        if name.strip() and not is_too_long(name)
    ]
    matches_by_name = {
        name: list(_match_entities(name, candidates))
        for name, candidates in zip(names, index.search(names), strict=True)
    }
    names = [
        name for name in names if all(match.score < MIN_EQUIVALENT_SCORE for match in matches_by_name[name])
    ]
    value_matches = {
        name: next(iter_value_matches(db, name, source_ids), None)
        for name in _filter_indexed_names(db, names, source_ids)
    }

    @cache
    def screen_entry(entry: ListEntry) -> list[ScreeningMatch]:
        if (matches := matches_by_name.get(entry.name)) is None:
            return [ScreeningMatch(entry.name, None, 0.0, "not screened: too long for a name")]
        matches = apply_evidence(db, entry, matches + match_identifiers(db, entry, matches, source_ids))
        if (value_match := value_matches.get(entry.name)) and (value_match.match or not matches):
            matches.append(value_match)
        matches.sort(key=lambda match: (-match.score, -match.mentions))
        return matches or [
            ScreeningMatch(entry.name, None, 0.0, "no similar name, and no value with these words in a row")
        ]

    return [
        replace(match, row=row_number)
        for row_number, entry in enumerate(typed_entries, 1)
        if entry.name.strip()
        for match in screen_entry(entry)
    ]


def _match_entities(name: str, candidates: Iterable[EntityMatch]) -> Iterator[ScreeningMatch]:
    for candidate in candidates:
        entity = candidate.entity
        is_short = entity.type == EntityType.LOCATION or (
            not entity.is_linkable and len(tokenize(entity.name)) == 1
        )
        if candidate.match.score >= _MIN_SHORT_NAME_SCORE or not is_short:
            yield _build_match(name, candidate)


def _build_match(name: str, candidate: EntityMatch) -> ScreeningMatch:
    entity, spelling, match = candidate
    score, reasons = float(match.score), list(match.reasons)
    if spelling.casefold() != entity.name.casefold():
        reasons.append(f"compared with its other name {spelling}")
    if not entity.is_linkable:
        score = min(score, _MAX_GENERIC_SCORE)
        reasons.append("a name that fits many")
    return ScreeningMatch(
        name, entity.name, score, "; ".join(reasons), str(entity.id), entity.type, entity.mention_count
    )


def _filter_indexed_names(
    db: Database, names: list[str], source_ids: Collection[int] | None
) -> Iterator[str]:
    """Yield a superset of the `names` whose words all occur in one value. Each word is looked up once per batch."""
    phrases = {name: Phrase.from_text(name.replace("*", " ")) for name in names}
    yield from (name for name in names if phrases[name].literal)
    words_by_name = {name: phrase.words for name, phrase in phrases.items() if not phrase.literal}
    if len(names) > _NAME_BATCH_SIZE:
        indexed_words = set(
            filter_indexed_tokens(
                db, (word[:MAX_TOKEN_LENGTH] for words in words_by_name.values() for word in words)
            )
        )
        words_by_name = {
            name: words
            for name, words in words_by_name.items()
            if all(word[:MAX_TOKEN_LENGTH] in indexed_words for word in words)
        }
    remaining_items = iter(words_by_name.items())
    while batch := dict(islice(remaining_items, _NAME_BATCH_SIZE)):
        conditions = (text_index.match_all(map(text_index.match_token, words)) for words in batch.values())
        for name, value_ids in zip(batch, text_index.find_field_value_ids(db, *conditions), strict=True):
            if any(source_ids is None or get_source_id(value_id) in source_ids for value_id in value_ids):
                yield name


def iter_value_matches(
    db: Database, name: str, source_ids: Collection[int] | None
) -> Iterator[ScreeningMatch]:
    """Yield one match of the phrase `name` per source, the best first. Extraction may have missed it or be pending."""
    tokens = tokenize(name)
    # A few digits, as in `1+1`, occur in any collection.
    if re.fullmatch(r"\d{0,3}", "".join(tokens)):
        return
    # A list has `Martin, Jean` where a text has `Jean Martin`.
    phrases = [
        Phrase.from_text(text.replace("*", " ")) for text in (name, " ".join(name.split(",", 1)[::-1]))
    ]
    postings = [
        posting
        for posting in text_index.find_postings(db, phrases[0].terms)
        if posting.node_indices and (source_ids is None or posting.source_id in source_ids)
    ]
    postings.sort(
        key=lambda posting: (posting.status == NullStatus.NULL, posting.size_bytes, posting.text_id)
    )
    matched_source_ids: set[int] = set()
    for start in range(0, len(postings), _VALUE_BATCH_SIZE):
        batch = postings[start : start + _VALUE_BATCH_SIZE]
        texts = text_index.get_texts(db, batch)
        for posting in (item for item in batch if item.source_id not in matched_source_ids):
            text, node_id = texts[posting.text_id], str(posting.node_ids[0])
            is_whole_value = posting.size_bytes < 4 * len(name) and sorted(tokenize(text)) == sorted(tokens)
            if not (
                spans := ((0, len(text)),) if is_whole_value else NormalizedText(text).find_spans(*phrases)
            ):
                continue
            matched_source_ids.add(posting.source_id)
            if posting.status == NullStatus.NULL:
                yield ScreeningMatch(name, None, 0.0, "these words stand only in nulls or denials")
            elif is_whole_value:
                yield ScreeningMatch(
                    name, text.strip(), _WHOLE_VALUE_SCORE, "a value with the same words", node_id
                )
            else:
                yield ScreeningMatch(
                    name, text[slice(*spans[0])], _SUBSTRING_SCORE, "these words in a longer value", node_id
                )
