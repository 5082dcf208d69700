"""The rules that merge local entities, in order of precedence: decisions, identifiers, attributes, names.

The result depends only on the local entities and on their order within each block.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import chain, combinations

from connectionlens.model.entity import EntityType
from connectionlens.names.legal_forms import is_local_form
from connectionlens.names.organization import OrganizationName, get_generic_words
from connectionlens.names.person import PersonName, get_common_surnames
from connectionlens.resolution.attributes import (
    UNKNOWN_SCHEME,
    Attribute,
    AttributeKind,
    AttributeSet,
    is_full_date,
)
from connectionlens.resolution.blocking import BlockType, get_block_type
from connectionlens.resolution.clustering import Cluster, Clustering, Constraint, collect_person_names
from connectionlens.resolution.email_owners import merge_email_owners
from connectionlens.resolution.homonym_groups import group_by_site, group_towns
from connectionlens.resolution.local_entity import LocalEntity, MatchBasis, group_by

#: In a larger block only equal attributes are matched, so that the cost stays linear.
MAX_BLOCK_SIZE = 60
_MIN_AFFILIATION_SIMILARITY = 0.8
#: The attributes that merge persons with compatible names, the strongest first.
_MATCH_BASES: dict[str, MatchBasis] = {
    AttributeKind.ORCID: MatchBasis.ORCID,
    AttributeKind.BIRTH_DATE: MatchBasis.BIRTH_DATE,
    AttributeKind.EMAIL: MatchBasis.EMAIL,
    AttributeKind.ADDRESS: MatchBasis.ADDRESS,
    AttributeKind.AFFILIATION: MatchBasis.AFFILIATION,
    AttributeKind.MAIL_DOMAIN: MatchBasis.MAIL_DOMAIN,
    AttributeKind.COAUTHOR: MatchBasis.COAUTHORS,
}
#: Colleagues and relatives share these, so they count only for nearly equal names.
_NON_UNIQUE_KINDS = (
    AttributeKind.ADDRESS,
    AttributeKind.AFFILIATION,
    AttributeKind.MAIL_DOMAIN,
    AttributeKind.COAUTHOR,
)
_NAME_BLOCK_TYPES = (BlockType.PERSON, BlockType.FIRST_AND_LAST_NAME)

Members = list[LocalEntity]


def cluster_local_entities(
    blocks: Mapping[str, Members], constraints: Sequence[Constraint]
) -> dict[LocalEntity, Cluster]:
    """Return the cluster of each local entity that was compared. `blocks` has the members of each merge key."""
    clustering = Clustering()
    clustering.apply_constraints(constraints)
    shared_blocks = {
        key: blocks[key] for key in sorted(key for key, members in blocks.items() if len(members) > 1)
    }
    for key, members in shared_blocks.items():
        if get_block_type(key) == BlockType.SUBJECT:
            clustering.merge_compatible(members, MatchBasis.IDENTIFIER, force=True)
    for key, members in shared_blocks.items():
        if get_block_type(key) == BlockType.IDENTIFIER:
            _merge_by_identifier(clustering, key.partition(":")[2], members)
    _merge_persons_by_attributes(clustering, shared_blocks)
    for key, members in shared_blocks.items():
        homonyms = [
            member for member in members if member.name.blocking_key == key and member.matches_by_name
        ]
        if len(homonyms) > 1:
            _merge_by_name(clustering, homonyms)
    merge_email_owners(clustering, blocks, [key for key in blocks if get_block_type(key) == BlockType.EMAIL])
    return clustering.clusters


def _merge_by_identifier(clustering: Clustering, code: str, members: Members) -> None:
    """Merge the `members` that have `code` in one scheme. In an unknown scheme, their names must agree too."""
    by_scheme: defaultdict[str, Members] = defaultdict(list)
    for member in members:
        for identifier in member.get_values(AttributeKind.IDENTIFIER):
            scheme, _, member_code = identifier.partition(":")
            if member_code == code:
                by_scheme[scheme].append(member)
    has_unknown_scheme = by_scheme.pop(UNKNOWN_SCHEME, None)
    for holders in by_scheme.values():
        clustering.merge_compatible(holders, MatchBasis.IDENTIFIER, force=True)
    if has_unknown_scheme:
        for holders in group_by(members, _get_distinctive_token).values():
            clustering.merge_compatible(holders, MatchBasis.IDENTIFIER)


def _get_distinctive_token(member: LocalEntity) -> Hashable:
    parts = member.name.parts
    if not isinstance(parts, OrganizationName):
        # Person names are compared by the conflict check.
        return member.name.type if parts else member.name.key
    return next((token for token in parts.tokens if token not in get_generic_words()), parts.fingerprint)


def _merge_persons_by_attributes(clustering: Clustering, blocks: Mapping[str, Members]) -> None:
    person_blocks = {}
    for key, members in blocks.items():
        persons = [
            member
            for member in members
            if member.attributes and isinstance(member.name.parts, PersonName) and member.matches_by_name
        ]
        # A block of one name would repeat the comparisons of that name's own block.
        is_redundant = (
            get_block_type(key) == BlockType.FIRST_AND_LAST_NAME
            and len({person.name.key for person in persons}) == 1
        )
        if len(persons) > 1 and not is_redundant:
            person_blocks[key] = persons
    groups_by_kind: defaultdict[str, list[Members]] = defaultdict(list)
    for key, persons in person_blocks.items():
        for kind, group in _group_by_shared_attribute(persons, get_block_type(key) in _NAME_BLOCK_TYPES):
            groups_by_kind[kind].append(group)
    for kind, basis in _MATCH_BASES.items():
        for group in groups_by_kind[kind]:
            clustering.merge_compatible(group, basis)
    for key, persons in person_blocks.items():
        if get_block_type(key) == BlockType.PERSON:
            _merge_by_attribute_similarity(
                clustering, [person for person in persons if person.name.is_linkable]
            )


def _group_by_shared_attribute(persons: Members, have_similar_names: bool) -> Iterator[tuple[str, Members]]:
    """Yield each group of `persons` that share a discriminative attribute, with the attribute's kind."""
    holders_by_attribute: defaultdict[Attribute, Members] = defaultdict(list)
    for person in persons:
        for attribute in person.attributes:
            holders_by_attribute[attribute].append(person)
    distinct_groups: dict[tuple[str, tuple[LocalEntity, ...]], str] = {}
    for (kind, value), holders in holders_by_attribute.items():
        if (
            len(holders) > 1
            and kind in _MATCH_BASES
            and (have_similar_names or kind not in _NON_UNIQUE_KINDS)
        ):
            distinct_groups.setdefault((kind, tuple(holders)), value)
    for (kind, group), value in distinct_groups.items():
        subgroups: defaultdict[Hashable, Members] = defaultdict(list)
        for person in group:
            if isinstance(name := person.name.parts, PersonName) and _is_discriminative(name, kind, value):
                subgroups[_get_disambiguation_key(name) if kind in _NON_UNIQUE_KINDS else None].append(person)
        yield from ((kind, subgroup) for subgroup in subgroups.values())


def _get_disambiguation_key(name: PersonName) -> Hashable:
    """Return what separates colleagues: `Varga Jr` works with `Varga`, and `Wei Dong Wang` with `Wei Wang`."""
    return name.generation, frozenset(name.content_tokens if name.is_common else ())


def _is_discriminative(name: PersonName, kind: str, value: str) -> bool:
    """Return whether `name` and the attribute identify one person. A laboratory may have two `Y. Wang`."""
    if kind in (AttributeKind.ORCID, AttributeKind.EMAIL):
        return True
    if kind == AttributeKind.MAIL_DOMAIN:
        # A webmail domain has millions of users.
        return not name.is_common
    if len(name.tokens) < 2:
        return False
    if kind == AttributeKind.BIRTH_DATE:
        # A year and month suffice for a name with a middle name.
        is_month = len(value) == len("1970-12")
        return len(name.content_tokens) > 2 if is_month else is_full_date(value) and bool(name.content_tokens)
    return name.is_full or (bool(name.content_tokens) and name.tokens[-1] not in get_common_surnames())


def _merge_by_attribute_similarity(clustering: Clustering, homonyms: Members) -> None:
    if len(homonyms) > MAX_BLOCK_SIZE or len(clustering.get_clusters(homonyms)) < 2:
        return
    attributes = {person: AttributeSet(person.attributes) for person in homonyms}
    for left, right in combinations(homonyms, 2):
        if left.scope_node_id == right.scope_node_id or clustering.get_cluster(
            left
        ) is clustering.get_cluster(right):
            continue
        if attributes[left].compute_affiliation_similarity(attributes[right]) >= _MIN_AFFILIATION_SIMILARITY:
            clustering.merge_compatible((left, right), MatchBasis.AFFILIATION)
        elif attributes[left].count_shared_coauthors(attributes[right]) >= 1:
            clustering.merge_compatible((left, right), MatchBasis.COAUTHORS)


def _merge_by_name(clustering: Clustering, homonyms: Members) -> None:
    name = homonyms[0].name
    if isinstance(name.parts, OrganizationName):
        _merge_organizations(clustering, homonyms)
    elif isinstance(name.parts, PersonName):
        if not any(person_name.is_common for person_name in collect_person_names(homonyms)):
            _merge_homonyms(clustering, homonyms)
    elif name.type == EntityType.LOCATION:
        for group in group_towns(homonyms):
            clustering.merge_compatible(group, MatchBasis.NAME)
    else:
        clustering.merge_compatible(homonyms, MatchBasis.NAME)


def _merge_homonyms(clustering: Clustering, homonyms: Members) -> None:
    """Merge `homonyms` by name, first within each constraint partition and country, and then across them."""

    def get_context(member: LocalEntity) -> Hashable:
        cluster = clustering.get_cluster(member)
        return frozenset(cluster.partitions.items()), frozenset(
            cluster.attributes.get(AttributeKind.COUNTRY, ())
        )

    groups = list(group_by(homonyms, get_context).values())
    for group in (*groups, homonyms) if len(groups) > 1 else groups:
        _merge_unless_ambiguous(clustering, group)


def _merge_unless_ambiguous(clustering: Clustering, homonyms: Members) -> None:
    """Merge all `homonyms`. If some are provably different entities, merge only those with no evidence."""
    clusters = clustering.get_clusters(homonyms)
    if len(clusters) < 2:
        return
    is_split = any(cluster.partitions != clusters[0].partitions for cluster in clusters)
    distinguishing_kinds = [AttributeKind.ORCID, AttributeKind.BIRTH_DATE, AttributeKind.IDENTIFIER]
    if len({frozenset(cluster.attributes.get(AttributeKind.COUNTRY, ())) for cluster in clusters}) > 1:
        distinguishing_kinds.append(AttributeKind.COUNTRY)
    identified = dict.fromkeys(
        cluster
        for cluster in clusters
        if any(map(cluster.attributes.get, distinguishing_kinds))
        or len(cluster.person_names) > 1
        or (is_split and cluster.partitions)
    )
    union = Cluster([])
    for cluster in identified:
        if union.conflicts_with(cluster) or union.attributes.differs_in(
            AttributeKind.COUNTRY, cluster.attributes
        ):
            clusters = [other for other in clusters if other not in identified]
            break
        union.merge_from(cluster)
    # Across clusters that only the name joins, the evidence within the smaller ones proves nothing.
    for cluster in sorted(clusters, key=lambda cluster: -len(cluster.members))[1:]:
        for member in cluster.members:
            if member.match_basis not in (MatchBasis.DECISION, MatchBasis.GENERIC):
                member.match_basis = MatchBasis.NAME
    clustering.merge_compatible([cluster.members[0] for cluster in clusters], MatchBasis.NAME)


def _merge_organizations(clustering: Clustering, homonyms: Members) -> None:
    """Merge organizations with one fingerprint. A name with no legal form joins the only form in use."""
    by_form: defaultdict[str, Members] = defaultdict(list)
    source_local: Members = []
    for member in homonyms:
        name = member.name
        # An identified subject is linkable, and must not absorb the other uses of its generic name.
        if not name.is_linkable and member.is_identified:
            continue
        if name.is_linkable and name.is_source_local:
            source_local.append(member)
        elif isinstance(name.parts, OrganizationName):
            by_form[name.parts.legal_form].append(member)
    # A four-letter name in capitals is no acronym if it also occurs in mixed case or with a legal form.
    if (
        by_form
        and source_local
        and source_local[0].name.is_linkable
        and len(source_local[0].name.initialism) == 4
    ):
        by_form[""] += source_local
        source_local = []
    groups = [*by_form.values(), *_group_source_local_names(source_local)]
    forms = [form for form in by_form if form and not is_local_form(form)]
    if len(forms) == 1 and "" in by_form and by_form[""][0].name.is_linkable:
        groups.append(by_form[""] + by_form[forms[0]])
    for group in chain.from_iterable(map(group_by_site, groups)):
        _merge_homonyms(clustering, group)


def _group_source_local_names(members: Members) -> Iterator[Members]:
    """Yield the members of each source, and the acronyms that their sources expand in the same single way."""
    by_expansion: defaultdict[frozenset[str], Members] = defaultdict(list)
    # A large source has one member for each of its partitions.
    for group in group_by(members, lambda member: member.source_id).values():
        yield group
        expansions = (value for member in group for value in member.get_values(AttributeKind.EXPANSION))
        by_expansion[frozenset(expansions)] += group
    yield from (group for expansions, group in by_expansion.items() if len(expansions) == 1)
