"""Qualify the names in one value by the address that they are part of.

In `Department of Pediatrics, Halden University Hospital, Portland, Oregon`, the department is that of the hospital,
the hospital is the one in Portland, and the town is the one in Oregon.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from connectionlens.model.entity import EntityType
from connectionlens.names.classification import has_organization_marker
from connectionlens.names.institutions import has_institution_word
from connectionlens.names.parser import ParsedName, parse_name
from connectionlens.names.territories import get_default_country, parse_territory
from connectionlens.names.towns import Site, locate_town, parse_state
from connectionlens.names.units import is_site_specific, is_unit
from connectionlens.resolution.attributes import Attribute, AttributeKind
from connectionlens.resolution.span_typing import TypedSpan

#: The end of an address; and a word that joins names in prose, unless it is in a street or a postcode.
_ADDRESS_END = re.compile(r";|\n\s*\n")
_PROSE = re.compile(r"(?<![\w'’-])(?!the )[a-zà-ÿ&]+|[.:] ")
_NUMBER = re.compile(r"\S*\d\S*")
_STATE_ABBREVIATION = re.compile(r",? ([A-Z]{2,3})\b")
#: A longer run of names is a list.
_MAX_ADDRESS_PARTS = 12


class QualifiedName(NamedTuple):
    """A name, and the attributes that separate it from its homonyms."""

    name: ParsedName
    address: tuple[Attribute, ...] = ()


def qualify_names(spans: Sequence[TypedSpan]) -> Iterator[QualifiedName]:
    """Yield the qualified name of each of the `spans` of one value, which are in text order."""
    for parts in _split_addresses(spans):
        if len(parts) == 1 and parts[0].name.type != EntityType.LOCATION:
            yield QualifiedName(parts[0].name)
            continue
        runs = [list(run) for _, run in groupby(_retype_towns(parts), key=lambda part: part.name.type)]
        for run, following in zip(runs, (*runs[1:], []), strict=True):
            if run[0].name.type == EntityType.LOCATION:
                yield from (_qualify_town(run[index:]) for index in range(len(run)))
            else:
                yield from _qualify_organizations(run, following)


def parse_territory_cell(text: str) -> list[Attribute]:
    """Return the country and the state that the whole value `text` names."""
    # `CA` may be a country or a state. It separates towns in either case, but gives them no country.
    values = {AttributeKind.COUNTRY: parse_territory(text), AttributeKind.STATE: parse_state(text, None)}
    return [Attribute(kind, value) for kind, value in values.items() if value]


def select_town_address(territories: Collection[Attribute]) -> tuple[Attribute, ...]:
    """Return `territories`, or nothing if two of them are of one kind."""
    return tuple(sorted(territories)) if len(dict(territories)) == len(territories) else ()


def _split_addresses(spans: Sequence[TypedSpan]) -> Iterator[list[TypedSpan]]:
    parts: list[TypedSpan] = []
    for typed in spans:
        if parts and (len(parts) == _MAX_ADDRESS_PARTS or not _continues_address(parts[-1], typed)):
            yield parts
            parts = []
        parts.append(typed)
    if parts:
        yield parts


def _continues_address(previous: TypedSpan, typed: TypedSpan) -> bool:
    gap_length, context = typed.span.start - previous.span.end, previous.span.right_context
    if typed.name.type not in (EntityType.ORGANIZATION, EntityType.LOCATION) or not 0 < gap_length <= len(
        context
    ):
        return False
    gap = context[:gap_length]
    return not _ADDRESS_END.search(gap) and bool(_NUMBER.search(gap) or not _PROSE.search(gap))


def _find_country(parts: Sequence[TypedSpan]) -> str | None:
    """Return the country of the last territory in `parts`: `Georgia, USA` is in the United States."""
    locations = (part.name.text for part in reversed(parts) if part.name.type == EntityType.LOCATION)
    return next(filter(None, map(parse_territory, locations)), None)


def _locate_part(part: TypedSpan, country: str | None) -> Site | None:
    return locate_town(_NUMBER.sub("", part.name.text), country)


def _retype_towns(parts: list[TypedSpan]) -> list[TypedSpan]:
    """Return `parts`, in which a supposed organization that stands where its town or state would is a location."""
    country, retyped = _find_country(parts), parts[:1]
    is_address = country or has_institution_word(parts[0].name.text)
    for index, part in enumerate(parts[1:], 1):
        if is_address and part.name.type == EntityType.ORGANIZATION:
            is_location = _is_town(part, parts[index + 1 :], country) or (
                (retyped[-1].name.type == EntityType.LOCATION or (country and len(part.name.text) == 2))
                and _is_region(part, parts[index + 1 :], country)
            )
            part = (
                part._replace(name=parse_name(EntityType.LOCATION, part.name.text)) if is_location else part
            )
        retyped.append(part)
    return retyped


def _is_town(part: TypedSpan, following: Sequence[TypedSpan], country: str | None) -> bool:
    """Return whether `part` is the last town of its address. In `Nokia, Espoo, Finland`, that is Espoo."""
    others = (later for later in following if later.name.text != part.name.text)
    return bool(_locate_part(part, country)) and not any(
        _locate_part(later, country) and not parse_territory(later.name.text) for later in others
    )


def _is_region(part: TypedSpan, following: Sequence[TypedSpan], country: str | None) -> bool:
    """Return whether `part`, which follows a town, is a state or whatever else precedes the country."""
    precedes_country = bool(following and parse_territory(following[0].name.text))
    return bool(parse_state(part.name.text, country)) or (
        precedes_country and not has_organization_marker(part.name.text)
    )


def _find_state(locations: Sequence[TypedSpan], country: str | None) -> str | None:
    """Return the state that directly follows the town `locations[0]`. The tagger often misses an abbreviation."""
    if abbreviation := _STATE_ABBREVIATION.match(locations[0].span.right_context):
        is_supported = country or _locate_part(locations[0], "US")
        return parse_state(abbreviation[1], country) if is_supported else None
    return parse_state(locations[1].name.text, country) if len(locations) > 1 else None


def _qualify_town(locations: Sequence[TypedSpan]) -> QualifiedName:
    """Qualify `locations[0]` by the territories that follow it, unless another large town comes first."""
    name, country = locations[0].name, None
    if parse_territory(name.text):
        return QualifiedName(name)
    for location in locations[1:]:
        if (country := parse_territory(location.name.text)) or get_default_country(location.name.text):
            break
    if state := _find_state(locations, country):
        return QualifiedName(
            name, (Attribute(AttributeKind.COUNTRY, state[:2]), Attribute(AttributeKind.STATE, state))
        )
    return QualifiedName(name, (Attribute(AttributeKind.COUNTRY, country),) if country else ())


def _find_site(locations: Sequence[TypedSpan]) -> Site | None:
    """Return the site of the last town in `locations`, since a street or a district may have a town's name."""
    country = _find_country(locations) or (_find_state(locations, None) or "")[:2] or None
    # In `Seattle, Washington` the town is Seattle, and in `Washington, USA` it is Washington.
    ranked = sorted(locations, key=lambda part: not parse_territory(part.name.text))
    sites = filter(None, (_locate_part(part, country) for part in reversed(ranked)))
    return next(sites, Site(country) if country else None)


def _find_parent(names: Sequence[ParsedName]) -> ParsedName | None:
    """Return the first of `names` that is no unit, or else the last. An acronym may be that of the unit itself."""
    spelled_names = [name for name in names if not name.is_source_local]
    return next(
        (name for name in spelled_names if not is_unit(name)), spelled_names[-1] if spelled_names else None
    )


def _qualify_organizations(
    parts: Sequence[TypedSpan], locations: Sequence[TypedSpan]
) -> Iterator[QualifiedName]:
    site = _find_site(locations) if locations else None
    # In the middle of a sentence, names with commas between them and no town are a list.
    starts_clause = parts[0].span.left_context.rstrip()[-1:] in ("", ";")
    for index, part in enumerate(parts):
        name = part.name
        parent = _find_parent([later.name for later in parts[index + 1 :]]) if is_unit(name) else None
        if parent and (locations or (starts_clause and has_institution_word(parent.text))):
            name = parse_name(name.type, f"{name.text}, {parent.text}")
        is_located = site and is_site_specific(name)
        yield QualifiedName(
            name, (Attribute(AttributeKind.SITE, site.format_text()),) if site and is_located else ()
        )
