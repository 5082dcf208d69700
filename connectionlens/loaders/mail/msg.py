"""Outlook msg files: MAPI properties in an OLE compound file, laid out as in [MS-OXMSG]."""

import re
import struct
from collections.abc import Iterator
from typing import Any

from connectionlens.loaders import ole
from connectionlens.loaders.mail import mapi
from connectionlens.loaders.mail.message import MailMessage
from connectionlens.loaders.mail.writer import add_message
from connectionlens.loaders.source import Source
from connectionlens.model.tree import Tree

_PROPERTY_STREAM = re.compile(r"__substg1\.0_([0-9A-F]{4})([0-9A-F]{4})(?:-([0-9A-F]{8}))?", re.I)
_FIXED_PROPERTIES_STREAM = "__properties_version1.0"
_EMBEDDED_OBJECT_STORAGE = "__substg1.0_3701000D"
#: The bytes that precede the entries of the fixed-size properties.
_TOP_HEADER_SIZE, _EMBEDDED_HEADER_SIZE, _CHILD_HEADER_SIZE = 32, 24, 8
_FIXED_SIZE_TYPES = (0x0003, 0x0040)
_MULTI_VALUE_FLAG = 0x1000


def load(source: Source, tree: Tree) -> None:
    with ole.open_compound_file(source) as container:
        message = _read_message(source, container, [], container.root, _TOP_HEADER_SIZE)
    add_message(source, tree, message)


def _read_message(
    source: Source, container: Any, path: list[str], storage: Any, header_size: int
) -> MailMessage:
    def iter_children(prefix: str) -> Iterator[tuple[list[str], Any, mapi.Properties]]:
        for child in storage.kids:
            if child.name.startswith(prefix):
                entries = _iter_entries(container, [*path, child.name], child, _CHILD_HEADER_SIZE)
                yield [*path, child.name], child, mapi.decode_properties(source, entries)

    properties = mapi.decode_properties(source, _iter_entries(container, path, storage, header_size))
    message = mapi.build_message(
        source, properties, (recipient for *_, recipient in iter_children("__recip"))
    )
    for child_path, child, attachment in iter_children("__attach"):
        embedded = child.kids_dict.get(_EMBEDDED_OBJECT_STORAGE.lower())
        if isinstance(content := attachment.get(mapi.Property.ATTACHMENT_DATA), bytes):
            message.parts.append(mapi.build_attachment(source, attachment, content))
        elif embedded and _FIXED_PROPERTIES_STREAM in embedded.kids_dict:
            embedded_path = [*child_path, embedded.name]
            message.parts.append(
                _read_message(source, container, embedded_path, embedded, _EMBEDDED_HEADER_SIZE)
            )
        else:
            source.report(
                f"attachment {mapi.get_attachment_name(attachment)}: OLE object or link is not read"
            )
    return message


def _iter_entries(
    container: Any, path: list[str], storage: Any, header_size: int
) -> Iterator[mapi.PropertyEntry]:
    """Yield each property of `storage`. Multiple values of one are concatenated."""
    multiple_values: dict[tuple[int, int], list[bytes]] = {}
    for stream in storage.kids:
        if stream.name == _FIXED_PROPERTIES_STREAM:
            table = container.openstream([*path, stream.name]).read()[header_size:]
            for value_type, key, _, data in struct.iter_unpack("<HHI8s", table[: len(table) // 16 * 16]):
                if value_type in _FIXED_SIZE_TYPES:
                    yield mapi.PropertyEntry(key, value_type, data)
        elif stream.size and not stream.kids and (match := _PROPERTY_STREAM.fullmatch(stream.name)):
            key, value_type = int(match[1], 16), int(match[2], 16)
            data = container.openstream([*path, stream.name]).read()
            if match[3]:
                multiple_values.setdefault((key, value_type), []).append(data)
            elif not value_type & _MULTI_VALUE_FLAG:
                yield mapi.PropertyEntry(key, value_type, data)
    yield from (mapi.PropertyEntry(*tag, b"".join(values)) for tag, values in multiple_values.items())
