"""Office Open XML packages: zip files of XML parts."""

import posixpath
from collections.abc import Iterator
from typing import NamedTuple
from zipfile import ZipFile

from connectionlens.loaders.archives import translate_archive_errors
from connectionlens.loaders.source import Source
from connectionlens.loaders.xml_parser import Element, get_local_name, parse_incrementally
from connectionlens.model.errors import InputError

_PROPERTY_NAMES = ("title", "subject", "creator", "lastModifiedBy", "keywords", "description")


class Relationship(NamedTuple):
    """A reference from a part to another part, or to an external URL that is never opened."""

    id: str
    kind: str
    target: str


def read_part(package: ZipFile, name: str) -> bytes:
    try:
        with translate_archive_errors():
            return package.read(name)
    except (KeyError, RuntimeError) as error:
        raise InputError(f"package part {name} is missing or encrypted") from error


def parse_part(package: ZipFile, name: str) -> Element:
    """Parse the part `name` and return its root element."""
    *_, (root, _) = parse_incrementally(Source(name, read_part(package, name)))
    return root


def iter_relationships(package: ZipFile, name: str) -> Iterator[Relationship]:
    """Yield the relationships of the part `name`, or of the package if `name` is empty."""
    directory, base = posixpath.split(name)
    rels_part = posixpath.join(directory, "_rels", f"{base}.rels")
    for entry in parse_part(package, rels_part) if rels_part in package.NameToInfo else ():
        target = entry.get("Target", "")
        kind = entry.get("Type", "").rpartition("/")[2]
        if entry.get("TargetMode") != "External":
            yield Relationship(
                entry.get("Id", ""), kind, posixpath.normpath(posixpath.join("/", directory, target))[1:]
            )
        elif kind == "hyperlink":
            yield Relationship(entry.get("Id", ""), kind, target)


def get_targets(package: ZipFile, name: str) -> dict[str, str]:
    """Return the target of each relationship id of the part `name`."""
    return {item.id: item.target for item in iter_relationships(package, name)}


def find_part(package: ZipFile, kind: str, owner: str = "") -> str:
    """Return the name of the part of type `kind` that the part `owner` or the package refers to, or ""."""
    return next((item.target for item in iter_relationships(package, owner) if item.kind == kind), "")


def read_properties(package: ZipFile) -> dict[str, str | None]:
    """Return the document properties that can contain names, such as the title and the author."""
    entries = parse_part(package, part) if (part := find_part(package, "core-properties")) else ()
    return {name: entry.text for entry in entries if (name := get_local_name(entry)) in _PROPERTY_NAMES}


def get_attribute(element: Element | None, name: str) -> str:
    """Return the attribute `name` in any namespace, since Strict and Transitional OOXML use different ones."""
    items = element.items() if element is not None else ()
    return next((text for key, text in items if key.rpartition("}")[2] == name), "")
