"""Outlook mail stores (pst, ost), streamed one item at a time with libpff."""

import struct
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import pypff

from connectionlens.loaders.library_errors import translate_errors
from connectionlens.loaders.mail import mapi
from connectionlens.loaders.mail.message import MailMessage
from connectionlens.loaders.mail.writer import add_message
from connectionlens.loaders.source import Source
from connectionlens.model.errors import InputError
from connectionlens.model.tree import Tree

#: pypff raises MemoryError when it cannot build an object from corrupt data.
_LIBRARY_ERRORS = (OSError, MemoryError)
_ATTACHED_BY_VALUE = 1
_MIN_UNICODE_VERSION = 21


def load(source: Source, tree: Tree) -> None:
    with translate_errors("Outlook data file", *_LIBRARY_ERRORS, struct.error), source.open_path() as path:
        if path.stat().st_size < (declared_size := _read_declared_size(source.head)):
            raise InputError(
                f"Outlook data file is truncated: it has {path.stat().st_size:,} of {declared_size:,} bytes"
            )
        with path.open("rb") as file, closing(pypff.open_file_object(file)) as store:
            if orphan_count := store.number_of_orphan_items:
                source.report(f"{orphan_count:,} items that are in no folder are not read")
            for position, (folder, index, folder_path) in enumerate(
                _iter_item_slots(source, store.root_folder, ""), 1
            ):
                with source.prefix_warnings(f"message {position}: "):
                    try:
                        with translate_errors("item", *_LIBRARY_ERRORS):
                            message = _read_message(source, folder.get_sub_message(index))
                        message.headers.append(("Folder", folder_path))
                        add_message(source, tree, message, position)
                    except InputError as error:
                        source.report(str(error))


def _read_declared_size(header: bytes) -> int:
    """Return the file size that the header states: ROOT.ibFileEof in [MS-PST]."""
    (version,) = struct.unpack_from("<H", header, 10)
    (size,) = (
        struct.unpack_from("<Q", header, 184)
        if version >= _MIN_UNICODE_VERSION
        else struct.unpack_from("<I", header, 168)
    )
    return int(size)


def _iter_item_slots(source: Source, folder: Any, folder_path: str) -> Iterator[tuple[Any, int, str]]:
    """Yield (folder, item index, folder path) for each item at or below `folder`."""
    try:
        yield from ((folder, index, folder_path or "/") for index in range(folder.number_of_sub_messages))
        for child in folder.sub_folders:
            yield from _iter_item_slots(source, child, f"{folder_path}/{child.name or ''}")
    except _LIBRARY_ERRORS as error:
        source.report(f"folder {folder_path or '/'} is corrupt: {str(error).partition('libpff')[0]}")


def _read_properties(source: Source, record_set: Any) -> mapi.Properties:
    entries = (
        entry for entry in record_set.entries if entry.entry_type not in (None, mapi.Property.ATTACHMENT_DATA)
    )
    return mapi.decode_properties(
        source,
        (mapi.PropertyEntry(entry.entry_type, entry.value_type, entry.data or b"") for entry in entries),
    )


def _read_message(source: Source, item: Any) -> MailMessage:
    # libpff returns an item of an unusual class without the attributes of a message.
    recipient_table = getattr(item, "recipients", None)
    recipients = (
        _read_properties(source, row) for row in (recipient_table.record_sets if recipient_table else ())
    )
    message = mapi.build_message(source, _read_properties(source, item.record_sets[0]), recipients)
    for attachment in getattr(item, "attachments", ()):
        properties = _read_properties(source, attachment.record_sets[0])
        if properties.get(mapi.Property.ATTACHMENT_METHOD, _ATTACHED_BY_VALUE) == _ATTACHED_BY_VALUE:
            content = attachment.read_buffer(attachment.size) if attachment.size else b""
            message.parts.append(mapi.build_attachment(source, properties, content))
        else:
            name = mapi.get_attachment_name(properties)
            source.report(
                f"attachment {name}: embedded Outlook item or object is not read; save it as a msg file"
            )
    return message
