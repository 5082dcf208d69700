"""Adjust screening matches by the birth date, country and identifiers of a list entry."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from connectionlens.explore.results import ScreeningMatch
from connectionlens.model.screening import ListEntry
from connectionlens.model.write_batch import SOURCE_SHIFT, compute_content_id
from connectionlens.names.identifiers import normalize_identifier
from connectionlens.resolution.attributes import (
    UNKNOWN_SCHEME,
    Attribute,
    AttributeKind,
    AttributeSet,
    is_full_date,
    parse_attribute,
)
from connectionlens.resolution.blocking import build_identifier_key
from connectionlens.storage import entities, local_entities
from connectionlens.storage.database import Database

#: The score of an entity that has the entry's identifier under an unrelated name.
_IDENTIFIER_ONLY_SCORE = 0.9
#: A shorter code identifies an entity only together with its name, because many registers issue it.
_MIN_CODE_LENGTH = 7
#: The fraction of the distance to 1 that an agreeing attribute adds to a score.
_FULL_DATE_GAIN, _PARTIAL_DATE_GAIN, _COUNTRY_GAIN = 0.7, 0.3, 0.1
#: The factor by which a conflicting attribute multiplies a score. The match is still reported.
_DATE_CONFLICT_FACTOR, _COUNTRY_CONFLICT_FACTOR = 0.6, 0.85


def _get_codes(entry: ListEntry) -> dict[str, str]:
    """Map the normalized code of each identifier of `entry` to its text."""
    return {code: text for text in entry.identifiers if (code := normalize_identifier(UNKNOWN_SCHEME, text))}


def compute_identifier_hashes(entry: ListEntry) -> list[int]:
    """Return the blocking keys of those identifiers of `entry` that are long enough to match on their own."""
    return [
        compute_content_id(build_identifier_key(code))
        for code in _get_codes(entry)
        if len(code) >= _MIN_CODE_LENGTH
    ]


def match_identifiers(
    db: Database, entry: ListEntry, name_matches: list[ScreeningMatch], source_ids: Collection[int] | None
) -> list[ScreeningMatch]:
    """Return a match for each entity that has an identifier of `entry` and is not among `name_matches`."""
    if not (key_hashes := compute_identifier_hashes(entry)):
        return []
    rows = local_entities.get_local_entities_in_blocks(db, key_hashes)
    entity_ids = {row.entity_id for row in rows if source_ids is None or row.id >> SOURCE_SHIFT in source_ids}
    matched_ids = {match.id for match in name_matches}
    return [
        ScreeningMatch(
            entry.name, entity.name, 0.0, "another name", str(entity.id), entity.type, entity.mentions
        )
        for entity in entities.find_by_ids(db, entity_ids)
        if str(entity.id) not in matched_ids
    ]


def apply_evidence(db: Database, entry: ListEntry, matches: list[ScreeningMatch]) -> list[ScreeningMatch]:
    """Return the entity `matches` with scores and reasons that account for the attributes of `entry`."""
    if not matches or not (entry.birth_date or entry.country or entry.identifiers):
        return matches
    parsed = (
        parse_attribute(AttributeKind.BIRTH_DATE, entry.birth_date),
        parse_attribute(AttributeKind.COUNTRY, entry.country),
    )
    listed, codes = AttributeSet(filter(None, parsed)), _get_codes(entry)
    attributes_by_entity = local_entities.get_attributes_by_entity(
        db, (int(str(match.id)) for match in matches)
    )
    adjusted = []
    for match in matches:
        known = AttributeSet(map(Attribute._make, attributes_by_entity[int(str(match.id))]))
        score, reasons = match.score, [match.reason]
        for gain, factor, reason in _compare_attributes(listed, known):
            score = (score + gain * (1 - score)) * factor
            reasons.append(reason)
        if shared_codes := codes.keys() & {
            value.partition(":")[2] for value in known[AttributeKind.IDENTIFIER]
        }:
            score = 1.0 if match.score else _IDENTIFIER_ONLY_SCORE
            reasons.append(f"same identifier {codes[min(shared_codes)]}")
        adjusted.append(replace(match, score=round(score, 3), reason="; ".join(reasons)))
    return adjusted


def _compare_attributes(listed: AttributeSet, known: AttributeSet) -> Iterator[tuple[float, float, str]]:
    """Yield a gain, a factor and a reason for each kind of attribute that both sets have."""
    dates, countries = AttributeKind.BIRTH_DATE, AttributeKind.COUNTRY
    if shared_date := listed.find_shared_birth_date(known):
        yield (
            _FULL_DATE_GAIN if is_full_date(shared_date) else _PARTIAL_DATE_GAIN,
            1,
            f"both born {shared_date}",
        )
    elif listed[dates] and known[dates]:
        yield (
            0,
            _DATE_CONFLICT_FACTOR,
            f"but born {' or '.join(sorted(known[dates]))}, not {min(listed[dates])}",
        )
    if shared_countries := listed[countries] & known[countries]:
        yield _COUNTRY_GAIN, 1, f"same country {min(shared_countries)}"
    elif listed[countries] and known[countries]:
        yield (
            0,
            _COUNTRY_CONFLICT_FACTOR,
            f"but country {' or '.join(sorted(known[countries]))}, not {min(listed[countries])}",
        )
