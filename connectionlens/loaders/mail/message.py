"""A message, independent of its container format."""

from dataclasses import dataclass, field
from typing import NamedTuple

from connectionlens.loaders.source import Source

MAILBOX_HEADERS = ("From", "Sender", "Reply-To", "To", "Cc", "Bcc")


class Mailbox(NamedTuple):
    """A sender or recipient. `name` and `address` are empty if absent or unusable."""

    #: As written in the header.
    text: str
    name: str = ""
    address: str = ""


class Body(NamedTuple):
    text: str
    is_html: bool = False
    #: The `format=flowed` and `delsp=yes` parameters of RFC 3676.
    is_flowed: bool = False
    deletes_flowed_space: bool = False


class Attachment(NamedTuple):
    source: Source
    #: Whether it is a picture that the body displays.
    is_inline_picture: bool = False


@dataclass
class MailMessage:
    #: By header name.
    mailboxes: dict[str, list[Mailbox]] = field(default_factory=dict)
    #: The other headers, as decoded (name, value) pairs.
    headers: list[tuple[str, str]] = field(default_factory=list)
    parts: "list[Body | Attachment | MailMessage]" = field(default_factory=list)
