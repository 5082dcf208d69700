"""Partition the institutions or the towns that have one name by where they are."""

from collections.abc import Iterator, Sequence

from connectionlens.names.territories import get_default_country
from connectionlens.names.towns import Site
from connectionlens.names.units import is_unique_by_convention
from connectionlens.resolution.attributes import AttributeKind
from connectionlens.resolution.local_entity import LocalEntity, group_by

Members = list[LocalEntity]

#: A mention with no address denotes the site that has this fraction of the mentions with an address.
_MIN_MAIN_SITE_FRACTION = 2 / 3
#: Fewer mentions do not show that a site is the main one: the graph may have only a branch.
_MIN_MAIN_SITE_MENTIONS = 3


def group_by_site(homonyms: Members) -> list[Members]:
    """Return the `homonyms` of each metropolitan area. One with no town joins the main site, if there is one."""
    by_site = group_by(homonyms, lambda member: _get_value(member, AttributeKind.SITE))
    unlocated = by_site.pop("", [])
    if not by_site:
        return [homonyms]
    groups: dict[Site, Members] = {}
    for text in sorted(by_site, key=lambda text: ("," not in text, -_count_mentions(by_site[text]), text)):
        site = Site.from_text(text)
        nearby = [group for center, group in groups.items() if center.is_near(site)]
        group = _select_main_group(nearby[:1] if site.cell else nearby) or groups.setdefault(site, [])
        group += by_site[text]
    min_count = 0 if is_unique_by_convention(homonyms[0].name) else _MIN_MAIN_SITE_MENTIONS
    main_group = _select_main_group(list(groups.values()))
    if homonyms[0].name.is_linkable and _count_mentions(main_group) >= max(1, min_count):
        main_group += unlocated
        unlocated = []
    return list(filter(None, (*groups.values(), unlocated)))


def group_towns(homonyms: Members) -> Iterator[Members]:
    """Yield the `homonyms` of each country and state. One with neither is the best-known town, or the only one."""
    default_country = get_default_country(homonyms[0].name.text) or _get_only_value(
        homonyms, AttributeKind.COUNTRY
    )
    by_country = group_by(
        homonyms, lambda member: _get_value(member, AttributeKind.COUNTRY) or default_country
    )
    for members in by_country.values():
        if _get_only_value(members, AttributeKind.STATE):
            yield members
        else:
            yield from group_by(members, lambda member: _get_value(member, AttributeKind.STATE)).values()


def _get_value(member: LocalEntity, kind: AttributeKind) -> str:
    return "".join(member.get_values(kind))


def _get_only_value(members: Members, kind: AttributeKind) -> str:
    values = {value for member in members for value in member.get_values(kind)}
    return values.pop() if len(values) == 1 else ""


def _count_mentions(members: Members) -> int:
    return sum(sum(member.spellings.values()) for member in members)


def _select_main_group(groups: Sequence[Members]) -> Members:
    """Return the one of `groups` that has most of their mentions, or an empty list."""
    if len(groups) == 1:
        return groups[0]
    counts = list(map(_count_mentions, groups))
    is_dominated = counts and max(counts) >= _MIN_MAIN_SITE_FRACTION * sum(counts)
    return groups[counts.index(max(counts))] if is_dominated else []
