"""Add a message to the tree. Each attached or quoted message is a record of its own, linked to its parent."""

import re
from collections.abc import Iterator
from functools import cache

from connectionlens.loaders import html
from connectionlens.loaders.attachments import add_attachment, add_picture
from connectionlens.loaders.mail.body import OBJECT_PLACEHOLDER, BodyLines, split_lines
from connectionlens.loaders.mail.message import Attachment, Body, Mailbox, MailMessage
from connectionlens.loaders.mail.quotes import Line, split_sections
from connectionlens.loaders.source import Source, value
from connectionlens.loaders.text import split_paragraphs
from connectionlens.model.mail import BODY_PATH, CLOSING_QUALIFIER
from connectionlens.model.tree import NO_POSITION, ROOT, Field, Kind, Link, Tree
from connectionlens.text.normalization import tokenize

_MESSAGE_FIELD = Field("message", "message", Kind.MESSAGE, "message", " %s", record=True)
_ATTACHED_FIELD = _MESSAGE_FIELD._replace(step=", attached message")
_QUOTED_FIELD = _MESSAGE_FIELD._replace(step=", quoted message")
_OTHER_HEADERS_FIELD = Field("headers", "headers", Kind.HEADER, ", headers")
_FIELD_BY_HEADER = {
    name.lower(): Field(name, name, Kind.HEADER, f", {name}", " %s")
    for name in ("Subject", "Date", "Message-ID", "In-Reply-To", "References")
}
_MESSAGE_ID = re.compile(r"<[^<>\s]+>")
#: How many final paragraphs of a body can be a footer.
_MAX_CLOSING_PARAGRAPHS = 4


def add_message(source: Source, tree: Tree, message: MailMessage, position: int = NO_POSITION) -> None:
    """Add a top-level message. `position` is its number in a mail store."""
    _MessageWriter(source, tree, tree.add(ROOT, tree.field(_MESSAGE_FIELD), None, position)).write(message)
    tree.checkpoint()


class _MessageWriter:
    def __init__(self, source: Source, tree: Tree, node: int) -> None:
        self._source, self._tree, self._node = source, tree, node
        self._body_count = self._attachment_count = self._quote_count = 0
        self._sender_words: set[str] = set()

    def write(self, message: MailMessage) -> None:
        self._add_headers(message)
        for part in message.parts:
            if isinstance(part, Body):
                self._add_body(part)
                continue
            self._attachment_count += 1
            if not isinstance(part, Attachment):
                self._create_child(_ATTACHED_FIELD, self._attachment_count, "attachment").write(part)
            elif part.is_inline_picture:
                add_picture(
                    self._source,
                    self._tree,
                    self._node,
                    part.source,
                    f", attachment {self._attachment_count}",
                )
            else:
                add_attachment(self._source, self._tree, self._node, part.source, self._attachment_count)

    def _create_child(self, field: Field, position: int, link_label: str) -> "_MessageWriter":
        node = self._tree.add(self._node, self._tree.field(field), None, position)
        self._tree.batch.links.append(Link(self._node, node, link_label))
        return _MessageWriter(self._source, self._tree, node)

    def _add_headers(self, message: MailMessage) -> None:
        tree = self._tree
        for header, mailboxes in message.mailboxes.items():
            for position, mailbox in enumerate(mailboxes, 1):
                self._add_mailbox(header, mailbox, position if len(mailboxes) > 1 else NO_POSITION)
        self._sender_words = {
            word
            for mailbox in message.mailboxes.get("From", ())
            for word in tokenize(mailbox.name)
            if len(word) > 2
        }
        other_headers = []
        for name, text in message.headers:
            if not (field := _FIELD_BY_HEADER.get(name.lower())):
                other_headers.append(f"{name}: {text}")
            elif field.name == "References":
                for position, message_id in enumerate(_MESSAGE_ID.findall(text), 1):
                    tree.add(self._node, tree.field(field), value(message_id), position)
            else:
                tree.add(self._node, tree.field(field), value(text))
        # As one text they are searchable, and a shared mail program or charset does not join two messages.
        if other_headers:
            tree.add(self._node, tree.field(_OTHER_HEADERS_FIELD), value("\n".join(other_headers)))

    def _add_mailbox(self, header: str, mailbox: Mailbox, position: int) -> None:
        tree = self._tree
        field, name_field, address_field = _get_mailbox_fields(header)
        node = tree.add(self._node, tree.field(field), value(mailbox.text), position)
        if mailbox.name:
            tree.add(node, tree.field(name_field), value(mailbox.name))
        if mailbox.address:
            tree.add(node, tree.field(address_field), value(mailbox.address.lower()))

    def _add_body(self, body: Body) -> None:
        self._body_count += 1
        body_lines = split_lines(body)
        prefix = ", body, " if self._body_count == 1 else f", body {self._body_count}, "
        own_section, *quoted_sections = split_sections(body_lines.lines)
        self._add_paragraphs(own_section.lines, body_lines, prefix)
        for position, content in enumerate(body_lines.pictures, 1):
            picture = self._source.create_child("data: URL", content)
            add_picture(self._source, self._tree, self._node, picture, f"{prefix}picture {position}")
        for section in quoted_sections:
            if section.message.mailboxes or any(line.text.strip() for line in section.lines):
                self._quote_count += 1
                writer = self._create_child(_QUOTED_FIELD, self._quote_count, "quotes")
                writer._add_headers(section.message)
                writer._add_paragraphs(section.lines, body_lines, prefix)

    def _add_paragraphs(self, lines: list[Line], body: BodyLines, location_prefix: str) -> None:
        tree = self._tree
        step = f"{location_prefix}{body.unit} "
        paragraphs = list(_iter_paragraphs(lines))
        for index, (number, text) in enumerate(paragraphs):
            if (table := body.tables.pop(number, None)) is not None:
                html.add_data_table(
                    tree,
                    tree.add(
                        self._node, tree.field(Field("table", "table", Kind.TABLE, step, "%s")), None, number
                    ),
                    table,
                )
                continue
            # The footer stage compares closing paragraphs across senders. A signature is not a footer.
            is_closing = 0 < index >= len(paragraphs) - _MAX_CLOSING_PARAGRAPHS and not (
                self._sender_words and self._sender_words <= set(tokenize(text))
            )
            qualifier = CLOSING_QUALIFIER if is_closing else ""
            field = tree.field(Field(BODY_PATH, BODY_PATH, Kind.PARAGRAPH, step, "%s", qualifier))
            node = tree.add(self._node, field, value(text.replace(OBJECT_PLACEHOLDER, "")), number)
            for url in body.links.pop(number, ()):
                tree.add(
                    node,
                    tree.field(Field("link", "link", Kind.REFERENCE, ", link", detail=qualifier)),
                    value(url),
                )


@cache
def _get_mailbox_fields(header: str) -> list[Field]:
    """Return the fields of a mailbox in `header`: as written, its name and its address."""
    parts = (Field(f"{header}/{name}", name, Kind.HEADER, f", {name}") for name in ("name", "address"))
    return [Field(header, header, Kind.HEADER, f", {header}", " %s"), *parts]


def _iter_paragraphs(lines: list[Line]) -> Iterator[Line]:
    """Yield each paragraph with the number of its first line."""
    for line_number, text in split_paragraphs([line.text or " " for line in lines]):
        yield Line(lines[line_number - 1].number, text)
