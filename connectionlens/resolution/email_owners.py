"""Merge each e-mail address into the person who owns it, and disable the addresses of relays."""

from collections.abc import Iterable, Mapping

from connectionlens.model.entity import EntityType
from connectionlens.names.identifiers import is_role_address
from connectionlens.resolution.attributes import AttributeKind
from connectionlens.resolution.blocking import get_implied_name_key
from connectionlens.resolution.clustering import Cluster, Clustering, set_match_basis
from connectionlens.resolution.local_entity import LocalEntity, MatchBasis

_MIN_SURNAME_PREFIX_LENGTH = 6


def merge_email_owners(
    clustering: Clustering, blocks: Mapping[str, list[LocalEntity]], email_keys: Iterable[str]
) -> None:
    """Process the block of each of `email_keys`. Persons must already be merged by attributes and names."""
    for key in sorted(email_keys):
        addresses = [member for member in blocks[key] if member.name.type == EntityType.EMAIL]
        if not addresses:
            continue
        holders = [
            member
            for member in blocks[key]
            if member.name.type == EntityType.PERSON and member.matches_by_name
        ]
        holders = [member for member in holders if member.name.is_linkable] or holders
        if not holders:
            homonyms = blocks.get(implied_key, []) if (implied_key := get_implied_name_key(key)) else []
            owners = [
                member for member in homonyms if member.name.key == implied_key and member.matches_by_name
            ]
            if len(clustering.get_clusters(owners)) == 1:
                clustering.merge_compatible((owners[0], addresses[0]), MatchBasis.NAME)
        elif owner := _select_owner(key, clustering.get_clusters(holders)):
            set_match_basis(addresses, MatchBasis.EMAIL)
            clustering.merge_compatible((owner.members[0], addresses[0]), MatchBasis.EMAIL)
        elif (
            len(
                clustering.get_clusters(
                    member for member in holders if key in member.get_values(AttributeKind.MAILBOX)
                )
            )
            > 1
        ):
            # Several people send under this address, so it is a relay. In a register, a shared address is a lead.
            for address in addresses:
                if address.match_basis != MatchBasis.DECISION:
                    address.match_basis = MatchBasis.GENERIC


def _select_owner(email_key: str, holders: list[Cluster]) -> Cluster | None:
    """Return the only one of `holders`, or the largest one whose surname the mailbox spells."""
    if is_role_address(email_key):
        return None
    if len(holders) == 1:
        return holders[0]
    mailbox = email_key.removeprefix("email:").partition("@")[0]
    named_holders = [
        holder
        for holder in holders
        if any(
            token[:_MIN_SURNAME_PREFIX_LENGTH] in mailbox and name.tokens[0][0] in mailbox
            for name in holder.person_names
            for token in name.content_tokens[-1:]
            if len(token) > 2
        )
    ]
    sizes = sorted((len(holder.members) for holder in named_holders), reverse=True)
    # Relatives who share a mailbox have the same surname.
    if not sizes or (len(sizes) > 1 and sizes[0] < 3 * sizes[1]):
        return None
    return max(named_holders, key=lambda holder: len(holder.members))
