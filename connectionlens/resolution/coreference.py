"""Group the person mentions of each record into local entities, and attach their attributes."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from connectionlens.model.mention import AttributeValue, NodePosition
from connectionlens.model.tree import Kind
from connectionlens.model.write_batch import DERIVED_NODE_OFFSET
from connectionlens.names.parser import ParsedName
from connectionlens.names.person import PersonName, are_names_compatible, is_title_compatible
from connectionlens.names.titles import get_gendered_title
from connectionlens.resolution.attributes import Attribute, AttributeKind, parse_attribute
from connectionlens.resolution.local_entity import LocalEntity
from connectionlens.text.dates import is_month_first

#: A shared co-author is no evidence in a longer list, such as a consortium's.
_MAX_COAUTHORS = 30
_CITATION_INITIALS = re.compile(r"\s[A-Z]{1,3}$")


class PersonMention(NamedTuple):
    """A person's name in one node."""

    position: NodePosition
    name: ParsedName
    is_whole_value: bool
    left_context: str = ""
    #: See `span_typing.TypedSpan`.
    needs_antecedent: bool = False
    #: The local entity, if the mention is the name of a record's subject.
    subject: LocalEntity | None = None


def group_person_mentions(
    mentions: Sequence[PersonMention], attribute_values: Sequence[AttributeValue], ids: Iterator[int]
) -> list[LocalEntity | None]:
    """Return the local entity of each of `mentions`, or None if it is no name. `mentions` are in document order."""
    attributes = _assign_attributes(mentions, attribute_values)
    indices_by_scope: defaultdict[int, list[int]] = defaultdict(list)
    for index, mention in enumerate(mentions):
        indices_by_scope[get_scope(mention.position)].append(index)

    def rank_mention(index: int) -> tuple[bool, bool, bool]:
        """Subjects, mentions with attributes and full names come first, so that the others can refer to them."""
        return mentions[index].subject is None, index not in attributes, not mentions[index].name.is_linkable

    local_entities: list[LocalEntity | None] = [None] * len(mentions)
    for scope_node_id, indices in indices_by_scope.items():
        scope = _ScopeResolver(scope_node_id, ids)
        for index in sorted(indices, key=rank_mention):
            local_entities[index] = scope.resolve_mention(
                mentions[index], tuple(sorted(attributes.get(index, ())))
            )
        if len(indices) > 1:
            _add_coauthor_attributes((mentions[index], local_entities[index]) for index in indices)
    return local_entities


def get_scope(position: NodePosition) -> int:
    """Return the node within which a name has one meaning: the record, or the document for a page."""
    is_document_part = position.record_kind in (Kind.PAGE, Kind.PARAGRAPH)
    return position.record_parent_id if is_document_part else position.record_id


class _ScopeResolver:
    """The local entities of one scope."""

    def __init__(self, scope_node_id: int, ids: Iterator[int]) -> None:
        self._scope_node_id, self._ids = scope_node_id, ids
        self._by_key: defaultdict[str, dict[tuple[Attribute, ...], LocalEntity]] = defaultdict(dict)
        self._by_surname: defaultdict[str, list[LocalEntity]] = defaultdict(list)

    def resolve_mention(
        self, mention: PersonMention, attributes: tuple[Attribute, ...]
    ) -> LocalEntity | None:
        """Return the existing or new local entity of `mention`, or None if it is no name."""
        name = mention.name
        if subject := mention.subject:
            subject.add_attributes(attributes)
            self._register_entity(subject, name.key)
            return subject
        is_short_form = not name.is_linkable and not mention.is_whole_value
        title = ""
        if is_short_form:
            title = get_gendered_title(name.text.partition(" ")[0]) or get_gendered_title(
                mention.left_context
            )
        homonyms = self._by_key[name.key + title]
        local_entity = homonyms.get(attributes)
        if not local_entity and not attributes:
            candidates = list(homonyms.values()) or (
                self._find_antecedents(name, title) if is_short_form else []
            )
            local_entity = candidates[0] if len(candidates) == 1 else None
        if not local_entity:
            if mention.needs_antecedent:
                return None
            local_entity = LocalEntity(next(self._ids), self._scope_node_id, name, {}, attributes)
            self._register_entity(local_entity, name.key + title)
        local_entity.add_spelling(name.text)
        return local_entity

    def _register_entity(self, local_entity: LocalEntity, key: str) -> None:
        homonyms, name = self._by_key[key], local_entity.name
        if homonyms.setdefault(local_entity.attributes, local_entity) is not local_entity:
            return
        if isinstance(name.parts, PersonName) and name.is_linkable:
            for token in set(name.parts.tokens[1:]):
                self._by_surname[token].append(local_entity)

    def _find_antecedents(self, name: ParsedName, title: str) -> list[LocalEntity]:
        """Return the full names that `Martin` or `J. Martin` may abbreviate. `Martin J` cites another person."""
        short_form = name.parts
        if not isinstance(short_form, PersonName) or _CITATION_INITIALS.search(name.text):
            return []
        if not (tokens := short_form.content_tokens):
            return []
        initial = short_form.tokens[0] if len(short_form.tokens[0]) == 1 else ""
        return [
            local_entity
            for local_entity in self._by_surname.get(tokens[-1], ())
            if isinstance(full_name := local_entity.name.parts, PersonName)
            and full_name.tokens[0].startswith(initial)
            and are_names_compatible(short_form, full_name)
            and is_title_compatible(full_name, title)
        ]


def _add_coauthor_attributes(resolved: Iterable[tuple[PersonMention, LocalEntity | None]]) -> None:
    by_field: defaultdict[int, set[LocalEntity]] = defaultdict(set)
    for mention, local_entity in resolved:
        if local_entity and mention.is_whole_value:
            by_field[mention.position.field_id].add(local_entity)
    for authors in by_field.values():
        if not 1 < len(authors) <= _MAX_COAUTHORS:
            continue
        key_counts = Counter(author.name.key for author in authors)
        coauthors = {
            Attribute(
                AttributeKind.COMMON_NAME_COAUTHOR if name.is_common else AttributeKind.COAUTHOR,
                author.name.key,
            )
            for author in authors
            if isinstance(name := author.name.parts, PersonName) and name.is_full
        }
        # Homonyms in one list have the same co-authors, and must not merge on them.
        for author in authors:
            if key_counts[key := author.name.key] == 1:
                author.add_attributes([coauthor for coauthor in coauthors if coauthor.value != key])


def _assign_attributes(
    mentions: Sequence[PersonMention], values: Sequence[AttributeValue]
) -> dict[int, set[Attribute]]:
    """Return the attributes of each mention, by its index in `mentions`."""
    if not values:
        return {}
    children: defaultdict[tuple[int, int], list[int]] = defaultdict(list)
    grandchildren: defaultdict[tuple[int, int], list[int]] = defaultdict(list)
    for index in sorted(range(len(mentions)), key=lambda index: mentions[index].position.document_order):
        if mentions[index].is_whole_value and not mentions[index].needs_antecedent:
            position = mentions[index].position
            children[position.record_id, position.parent_id].append(index)
            grandchildren[position.record_id, position.grandparent_id].append(index)
    dates_by_field: defaultdict[int, list[str]] = defaultdict(list)
    for position, kind, text in values:
        if kind == AttributeKind.BIRTH_DATE:
            dates_by_field[position.field_id].append(text)
    month_first_fields = {field_id for field_id, dates in dates_by_field.items() if is_month_first(dates)}

    attributes: defaultdict[int, set[Attribute]] = defaultdict(set)
    for position, kind, text in values:
        parent = position.record_id, position.parent_id
        # An address in a mail header belongs to its own display name, never to that of another mailbox.
        is_mailbox = position.record_kind == Kind.MESSAGE
        grandparent = parent if is_mailbox else (position.record_id, position.grandparent_id)
        if siblings := children.get(parent) or children.get(grandparent):
            owner = _find_attribute_owner(siblings, mentions, position)
        else:
            cousins = grandchildren.get(parent) or grandchildren.get(grandparent) or []
            owner = cousins[0] if len({mentions[index].name.key for index in cousins}) == 1 else None
        if owner is not None and (
            attribute := parse_attribute(kind, text, position.field_id in month_first_fields)
        ):
            attributes[owner].add(attribute)
    return attributes


def _find_attribute_owner(
    siblings: list[int], mentions: Sequence[PersonMention], position: NodePosition
) -> int | None:
    """Return the index of the mention, among `siblings`, that the attribute value at `position` describes."""
    if len(siblings) == 1:
        return siblings[0]
    candidates = [
        index for index in siblings if mentions[index].position.node_id & DERIVED_NODE_OFFSET
    ] or siblings
    first_field_id = mentions[candidates[0]].position.field_id
    # A row describes its first person. In a flat list, an attribute follows its person.
    list_items = [index for index in candidates if mentions[index].position.field_id == first_field_id]
    if len(list_items) == 1:
        return list_items[0]
    preceding_count = bisect_right(
        list_items, position.document_order, key=lambda index: mentions[index].position.document_order
    )
    return list_items[preceding_count - 1] if preceding_count else None
