"""Convert the MAPI properties of an Outlook item, from a msg, pst or TNEF file, to a message."""

import datetime
import re
from collections.abc import Iterable, Mapping
from email.utils import format_datetime
from enum import IntEnum
from typing import NamedTuple

from compressed_rtf import decompress

from connectionlens.loaders import html, rtf
from connectionlens.loaders.mail.mailboxes import ADDRESS, parse_mailbox, parse_mailboxes
from connectionlens.loaders.mail.message import Attachment, Body, Mailbox, MailMessage
from connectionlens.loaders.source import Source, sanitize_text
from connectionlens.model.errors import InputError

#: Property values by id: str, bytes, int or datetime.
Properties = Mapping[int, object]


class Property(IntEnum):
    """Property ids from [MS-OXPROPS]."""

    MESSAGE_CLASS = 0x001A
    SUBJECT = 0x0037
    SUBMIT_TIME = 0x0039
    AUTHOR_NAME = 0x0042
    AUTHOR_ADDRESS = 0x0065
    CONVERSATION_TOPIC = 0x0070
    TRANSPORT_HEADERS = 0x007D
    RECIPIENT_TYPE = 0x0C15
    SENDER_NAME = 0x0C1A
    SENDER_ADDRESS = 0x0C1F
    DISPLAY_BCC = 0x0E02
    DISPLAY_CC = 0x0E03
    DISPLAY_TO = 0x0E04
    DELIVERY_TIME = 0x0E06
    PLAIN_BODY = 0x1000
    RTF_BODY = 0x1009
    HTML_BODY = 0x1013
    MESSAGE_ID = 0x1035
    REFERENCES = 0x1039
    IN_REPLY_TO = 0x1042
    DISPLAY_NAME = 0x3001
    EMAIL_ADDRESS = 0x3003
    ATTACHMENT_DATA = 0x3701
    SHORT_FILE_NAME = 0x3704
    ATTACHMENT_METHOD = 0x3705
    LONG_FILE_NAME = 0x3707
    CONTENT_ID = 0x3712
    CONTENT_LOCATION = 0x3713
    SMTP_ADDRESS = 0x39FE
    INTERNET_CODE_PAGE = 0x3FDE
    MESSAGE_CODE_PAGE = 0x3FFD
    SENDER_SMTP_ADDRESS = 0x5D01
    AUTHOR_SMTP_ADDRESS = 0x5D02


class _Type(IntEnum):
    INT32 = 0x0003
    STRING8 = 0x001E
    STRING = 0x001F
    TIME = 0x0040


_HEADER_BY_RECIPIENT_TYPE = {1: "To", 2: "Cc", 3: "Bcc"}
_DISPLAY_LISTS = {"To": Property.DISPLAY_TO, "Cc": Property.DISPLAY_CC, "Bcc": Property.DISPLAY_BCC}
_ID_HEADERS = {
    "Message-ID": Property.MESSAGE_ID,
    "In-Reply-To": Property.IN_REPLY_TO,
    "References": Property.REFERENCES,
}
_LABEL_BY_CODE_PAGE = {
    20866: "koi8-r",
    21866: "koi8-u",
    50220: "iso-2022-jp",
    51932: "euc-jp",
    54936: "gb18030",
    65001: "utf-8",
    **{28590 + part: f"iso-8859-{part}" for part in range(1, 16)},
}
#: Contact details, and the named properties in which contacts, appointments and tasks keep the rest.
_DETAIL_IDS = (range(0x3A00, 0x3B00), range(0x8000, 0xFFFF))
_MAIL_CLASSES = ("ipm.note", "ipm.microsoft mail", "ipm.schedule", "report.")
_PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".bmp")
_FILETIME_EPOCH = datetime.datetime(1601, 1, 1, tzinfo=datetime.UTC)


class PropertyEntry(NamedTuple):
    key: int
    value_type: int
    data: bytes


def decode_properties(source: Source, entries: Iterable[PropertyEntry]) -> Properties:
    """Decode `entries`. Values of other types than text, integer and time stay bytes."""
    entries = list(entries)
    properties: dict[int, object] = {
        key: int.from_bytes(data[:4], "little")
        for key, value_type, data in entries
        if value_type == _Type.INT32
    }
    label = _get_charset_label(properties, Property.MESSAGE_CODE_PAGE, Property.INTERNET_CODE_PAGE)
    for key, value_type, data in entries:
        if value_type == _Type.STRING:
            properties[key] = sanitize_text(data.decode("utf-16-le", "replace").rstrip("\0"))
        elif value_type == _Type.STRING8:
            properties[key] = source.decode_part(data.rstrip(b"\0"), label)
        elif value_type == _Type.TIME:
            if 0 < (ticks := int.from_bytes(data[:8], "little")) < 2**61:
                properties[key] = _FILETIME_EPOCH + datetime.timedelta(microseconds=ticks // 10)
        elif value_type != _Type.INT32:
            properties[key] = data
    return properties


def get_text(properties: Properties, *keys: int) -> str:
    """Return the first of the properties `keys` that is a non-blank text."""
    return next((text for key in keys if isinstance(text := properties.get(key), str) and text.strip()), "")


def get_attachment_name(properties: Properties) -> str:
    return (
        get_text(properties, Property.LONG_FILE_NAME, Property.SHORT_FILE_NAME, Property.DISPLAY_NAME)
        or "unnamed"
    )


def build_attachment(source: Source, properties: Properties, content: bytes) -> Attachment:
    name = get_attachment_name(properties)
    is_inline_picture = bool(
        get_text(properties, Property.CONTENT_ID, Property.CONTENT_LOCATION)
    ) and name.lower().endswith(_PICTURE_SUFFIXES)
    return Attachment(source.create_child(name, content), is_inline_picture)


def build_message(source: Source, properties: Properties, recipients: Iterable[Properties]) -> MailMessage:
    """Return the message for an item's properties, without attachments."""
    message = MailMessage()
    if get_text(properties, Property.MESSAGE_CLASS).lower().startswith(("ipm.contact", "ipm.distlist")):
        message.mailboxes["Contact"] = _build_contacts(properties)
    else:
        _add_participants(message, properties, recipients)
    # A subject can start with U+0001 and the length of its "Re:" prefix.
    subject = re.sub(r"(?s)^\x01.", "", get_text(properties, Property.SUBJECT, Property.CONVERSATION_TOPIC))
    time = properties.get(Property.SUBMIT_TIME) or properties.get(Property.DELIVERY_TIME)
    headers = {
        "Subject": subject,
        "Date": format_datetime(time) if isinstance(time, datetime.datetime) else "",
    }
    headers |= {name: get_text(properties, key) for name, key in _ID_HEADERS.items()}
    headers["Transport headers"] = get_text(properties, Property.TRANSPORT_HEADERS).strip()
    message.headers = [(name, text) for name, text in headers.items() if text]
    if body := _build_body(source, properties):
        message.parts.append(body)
    if not (get_text(properties, Property.MESSAGE_CLASS) or "ipm.note").lower().startswith(_MAIL_CLASSES):
        keys = [key for key in sorted(properties) if any(key in id_range for id_range in _DETAIL_IDS)]
        message.parts.append(
            Body("\n\n".join(dict.fromkeys(filter(None, (get_text(properties, key) for key in keys)))))
        )
    return message


def _add_participants(message: MailMessage, properties: Properties, recipients: Iterable[Properties]) -> None:
    author = _build_mailbox(
        properties, Property.AUTHOR_NAME, Property.AUTHOR_SMTP_ADDRESS, Property.AUTHOR_ADDRESS
    )
    sender = _build_mailbox(
        properties, Property.SENDER_NAME, Property.SENDER_SMTP_ADDRESS, Property.SENDER_ADDRESS
    )
    if author.text and sender.text and author.name != sender.name:
        message.mailboxes = {"From": [author], "Sender": [sender]}
    elif author.text or sender.text:
        message.mailboxes = {"From": [author if author.address or not sender.text else sender]}
    for recipient in recipients:
        recipient_type = recipient.get(Property.RECIPIENT_TYPE)
        header = _HEADER_BY_RECIPIENT_TYPE.get(
            recipient_type & 0xF if isinstance(recipient_type, int) else 0, "To"
        )
        mailbox = _build_mailbox(
            recipient, Property.DISPLAY_NAME, Property.SMTP_ADDRESS, Property.EMAIL_ADDRESS
        )
        message.mailboxes.setdefault(header, []).append(mailbox)
    for header, key in _DISPLAY_LISTS.items():
        if header not in message.mailboxes and (names := get_text(properties, key)):
            message.mailboxes[header] = parse_mailboxes(names)


def _build_mailbox(properties: Properties, name_key: int, *address_keys: int) -> Mailbox:
    # An Exchange address such as /O=ACME/CN=ARUIZ is no e-mail address.
    addresses = (text for key in address_keys if ADDRESS.fullmatch(text := get_text(properties, key)))
    name, address = get_text(properties, name_key), next(addresses, "")
    return parse_mailbox(f"{name} <{address}>".lstrip() if address else name)


def _build_contacts(properties: Properties) -> list[Mailbox]:
    """Return the mailbox of a contact, or those of the members of a distribution list."""
    named_keys = [key for key in sorted(properties) if key in _DETAIL_IDS[-1]]
    if "distlist" not in get_text(properties, Property.MESSAGE_CLASS).lower():
        return [_build_mailbox(properties, Property.DISPLAY_NAME, *named_keys)]
    # The members are binary entry ids, in which each address is a UTF-16 string.
    blobs = (blob for key in named_keys if isinstance(blob := properties[key], bytes))
    strings = (text.decode("utf-16-le") for blob in blobs for text in re.findall(rb"(?:[!-~]\0){5,}", blob))
    return [parse_mailbox(address) for address in dict.fromkeys(filter(ADDRESS.fullmatch, strings))]


def _build_body(source: Source, properties: Properties) -> Body | None:
    """Return the richest version of the body. Outlook derives the others from it."""
    if markup := properties.get(Property.HTML_BODY):
        if isinstance(markup, bytes):
            label = _get_charset_label(properties, Property.INTERNET_CODE_PAGE) or html.find_charset_label(
                markup
            )
            markup = source.decode_part(markup.rstrip(b"\0"), label, "body: ")
        return Body(str(markup), is_html=True)
    if text := get_text(properties, Property.PLAIN_BODY):
        return Body(text)
    if isinstance(content := properties.get(Property.RTF_BODY), bytes):
        try:
            return Body(
                rtf.convert_to_text(
                    (content if content.startswith(b"{") else _decompress_rtf(content)).decode("latin-1")
                )
            )
        except InputError as error:
            source.report(f"body: {error}")
    return None


def _decompress_rtf(content: bytes) -> bytes:
    try:
        return bytes(decompress(content))
    except Exception as error:  # The library raises the base class for a bad header or checksum.
        raise InputError(f"compressed RTF is corrupt: {error}") from error


def _get_charset_label(properties: Properties, *keys: int) -> str | None:
    code_page = next((number for key in keys if isinstance(number := properties.get(key), int)), None)
    return _LABEL_BY_CODE_PAGE.get(code_page, f"cp{code_page}") if code_page else None
