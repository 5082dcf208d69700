"""TNEF files (winmail.dat), in which Outlook wraps a message's body and attachments."""

import logging
import struct
from collections.abc import Iterable
from typing import Any

from tnefparse import TNEF

from connectionlens.loaders.library_errors import translate_errors
from connectionlens.loaders.mail import mapi
from connectionlens.loaders.mail.message import MailMessage
from connectionlens.loaders.mail.writer import add_message
from connectionlens.loaders.source import Source
from connectionlens.model.errors import InputError
from connectionlens.model.tree import Tree

_FILE_HEADER_SIZE = 6
#: The level, id and length before an attribute's data, and the checksum after it.
_ATTRIBUTE_OVERHEAD = 11

logging.getLogger("tnefparse").addHandler(logging.NullHandler())


def load(source: Source, tree: Tree) -> None:
    content = source.read_bytes()
    with translate_errors("TNEF file", ValueError, LookupError, TypeError, struct.error):
        # The library copies the rest of its input for each attribute, so it gets one attachment at a time.
        message_part, *attachment_parts = (
            TNEF(part, do_checksum=False) for part in _split_attachments(content)
        )
        message_part.attachments += [item for part in attachment_parts for item in part.attachments]
        message = _read_message(source, message_part)
    add_message(source, tree, message)


def _split_attachments(content: bytes) -> list[bytes]:
    """Return one TNEF stream for the message's own attributes, and one for each attachment."""
    header = content[:_FILE_HEADER_SIZE]
    parts = [[header]]
    offset, end = _FILE_HEADER_SIZE, len(content.rstrip(b"\0\r\n"))
    while offset < end:
        level, attribute_id, _, size = struct.unpack_from("<BHHI", content, offset)
        attribute = content[offset : (offset := offset + _ATTRIBUTE_OVERHEAD + size)]
        if offset > len(content):
            raise InputError("TNEF file is truncated")
        if attribute_id == TNEF.ATTOEMCODEPAGE:
            header += attribute
        elif attribute_id == TNEF.ATTATTACHRENDDATA:
            parts.append([header])
        parts[0 if level == TNEF.LVL_MESSAGE else -1].append(attribute)
    return [b"".join(part) for part in parts]


def _convert_properties(attributes: Iterable[Any]) -> dict[int, object]:
    return {attribute.name: attribute.data for attribute in attributes}


def _read_message(source: Source, parsed: Any) -> MailMessage:
    properties = _convert_properties(parsed.mapiprops)
    recipients: list[mapi.Properties] = []
    for attribute in parsed.msgprops:
        if attribute.name == TNEF.ATTSUBJECT:
            properties.setdefault(mapi.Property.SUBJECT, attribute.data)
        elif attribute.name == TNEF.ATTRECIPTABLE:
            recipients += map(_convert_properties, attribute.data)
    plain_body = source.decode_part(parsed.body, None) if isinstance(parsed.body, bytes) else parsed.body
    properties[mapi.Property.PLAIN_BODY] = plain_body
    properties[mapi.Property.HTML_BODY] = parsed.htmlbody
    properties[mapi.Property.RTF_BODY] = parsed.rtfbody
    message = mapi.build_message(source, properties, recipients)
    for attachment in parsed.attachments:
        if embedded := getattr(attachment, "embed", None):
            message.parts.append(_read_message(source, embedded))
        else:
            attachment_properties = _convert_properties(attachment.mapi_attrs)
            attachment_properties[mapi.Property.LONG_FILE_NAME] = attachment.long_filename()
            message.parts.append(mapi.build_attachment(source, attachment_properties, attachment.data))
    return message
