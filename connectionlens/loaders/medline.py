"""MEDLINE, the tagged text that PubMed exports by default."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache

from connectionlens.loaders.source import Source, value
from connectionlens.model.errors import InputError
from connectionlens.model.tree import NO_POSITION, ROOT, Field, Kind, Tree

_TAG_PREFIX = re.compile(r"([A-Z][A-Z0-9]{1,3})\s{0,2}[-–](?:\s|$)")
_ARTICLE_FIELD = Field("article", "article", Kind.DOCUMENT, "record ", "%s", record=True)
# For each role: the tags that start a person, in their order, and the tags that continue one.
_TAGS_BY_ROLE = {
    "author": (("FAU", "AU"), ("AUID", "AD")),
    "investigator": (("FIR", "IR"), ("IRAD",)),
    "editor": (("FED", "ED"), ()),
}
_ROLE_BY_START_TAG = {tag: role for role, (tags, _) in _TAGS_BY_ROLE.items() for tag in tags} | {
    "CN": "author"
}
_SHORT_TAG_BY_FULL_TAG = {full: short for (full, short), _ in _TAGS_BY_ROLE.values()}


def load(source: Source, tree: Tree) -> None:
    @cache
    def get_field_index(role: str, tag: str) -> int:
        return tree.field(Field(f"{role}/{tag}" if role else tag, tag, Kind.ELEMENT, f", {tag}", " %s"))

    number = 0
    for number, entries in enumerate(_iter_records(source), 1):
        parents = {("", 0): (record := tree.add(ROOT, tree.field(_ARTICLE_FIELD), None, number))}
        slots = list(_assign_tags_to_people(tag for tag, _ in entries))
        totals, counts = Counter(slots), dict.fromkeys(slots, 0)
        for slot, (_, text) in zip(slots, entries, strict=True):
            role, rank, tag = slot
            if (role, rank) not in parents:
                person = Field(role, role, Kind.ELEMENT, f", {role} ", "%s")
                parents[role, rank] = tree.add(record, tree.field(person), None, rank)
            counts[slot] += 1
            position = counts[slot] if totals[slot] > 1 else NO_POSITION
            tree.add(parents[role, rank], get_field_index(role, tag), value(text), position)
        tree.checkpoint()
    if not number:
        raise InputError("file contains no MEDLINE record")


def _assign_tags_to_people(tags: Iterable[str]) -> Iterator[tuple[str, int, str]]:
    """Yield (role, rank, tag) for each tag. The role is empty for a tag that describes no person."""
    ranks = Counter[str]()
    role = previous = ""
    for tag in tags:
        if tag in _ROLE_BY_START_TAG and _SHORT_TAG_BY_FULL_TAG.get(previous) != tag:
            role = _ROLE_BY_START_TAG[tag]
            ranks[role] += 1
        elif role and tag not in _ROLE_BY_START_TAG and tag not in _TAGS_BY_ROLE[role][1]:
            role = ""
        yield role, ranks.get(role, 0), tag
        previous = tag


def _iter_records(source: Source) -> Iterator[list[tuple[str, str]]]:
    """Yield each record's (tag, text) pairs, with continuation lines joined."""
    entries: list[tuple[str, list[str]]] = []
    for number, line in enumerate(source.lines(), 1):
        line = line.rstrip().lstrip("\ufeff")
        if match := _TAG_PREFIX.match(line):
            if match[1] == "PMID" and entries:
                yield [(tag, " ".join(lines)) for tag, lines in entries]
                entries = []
            entries.append((match[1], [line[match.end() :]]))
        elif line and entries:
            entries[-1][1].append(line.lstrip())
        elif line:
            source.report(f"line {number}: text before the first MEDLINE tag")
    if entries:
        yield [(tag, " ".join(lines)) for tag, lines in entries]
