"""MIME messages: eml, emlx, mbox, and web pages saved as mht."""

import base64
import binascii
import io
import quopri
import re
from collections.abc import Iterator
from email.errors import CloseBoundaryNotFoundDefect, InvalidBase64LengthDefect
from email.message import Message
from email.parser import BytesParser
from email.policy import Compat32
from email.utils import collapse_rfc2231_value
from functools import cached_property
from html import unescape
from itertools import chain, groupby, pairwise
from typing import Any, cast

from connectionlens.loaders import charsets, html, limits
from connectionlens.loaders.document import DocumentWriter
from connectionlens.loaders.formats import MBOX_SEPARATOR
from connectionlens.loaders.mail.mailboxes import merge_display_names, parse_mailboxes
from connectionlens.loaders.mail.message import MAILBOX_HEADERS, Attachment, Body, MailMessage
from connectionlens.loaders.mail.writer import add_message
from connectionlens.loaders.source import BlockStream, Source, sanitize_text
from connectionlens.model.errors import InputError
from connectionlens.model.tree import Tree

_MAILBOX_HEADER_BY_KEY = {name.lower(): name for name in MAILBOX_HEADERS}
_SEPARATOR = re.compile(MBOX_SEPARATOR)
_HEADER_END = re.compile(rb"\n\r?\n")
_ESCAPED_FROM = re.compile(rb">+From ")
_FOLD = re.compile(r"\r?\n[ \t]*")
_WORD = re.compile(r"\w+")
_ENCODED_WORD = re.compile(r"=\?([^?\s*]+)[^?\s]*\?([bq])\?([^?]*)\?=", re.I)
_ENCODED_WORD_RUN = re.compile(rf"{_ENCODED_WORD.pattern}(?:\s*{_ENCODED_WORD.pattern})*", re.I)
_SIGNATURE_TYPES = (
    "application/pgp-signature",
    "application/pkcs7-signature",
    "application/x-pkcs7-signature",
)
_ENCRYPTED_TYPES = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")
#: The parts of a saved web page that are not its content.
_PAGE_RESOURCE = re.compile(r"css|script|font|svg|icon|octet-stream|officetheme|xml$")


class _RawHeaderPolicy(Compat32):
    """Returns headers unparsed, except for NUL. The default policy parses addresses slowly, and rewrites them."""

    def header_fetch_parse(self, name: str, value: str) -> str:
        return value.replace("\0", " ")


class _LenientMessage(Message):
    def get_param(
        self, param: str, failobj: Any = None, header: str = "content-type", unquote: bool = True
    ) -> Any:
        """Treat a parameter that the library cannot decode as missing."""
        # Parsing the parameters is slow, and most of those asked for are absent.
        if param not in self.get(header, "").lower():
            return failobj
        try:
            if isinstance(parameter := super().get_param(param, failobj, header, unquote), tuple):
                collapse_rfc2231_value(parameter)
        except (UnicodeError, TypeError):
            return failobj
        return parameter

    def get_content_maintype(self) -> str:
        """Keep the parser from reading an attached message whose transfer encoding is not yet removed."""
        main_type = super().get_content_maintype()
        if main_type != "message":
            return main_type
        encoding = self.get("content-transfer-encoding", "").strip().lower()
        return "application" if encoding in ("base64", "quoted-printable") else main_type


_PARSER = BytesParser(_LenientMessage, policy=_RawHeaderPolicy())


def load_eml(source: Source, tree: Tree) -> None:
    add_message(source, tree, parse_message(source, _read_message_bytes(source)))


_PARSER = BytesParser(_LenientMessage, policy=_RawHeaderPolicy())


def load_emlx(source: Source, tree: Tree) -> None:
    """Load an Apple Mail file: the message's length in bytes, the message, then a property list of flags."""
    length_line, _, content = source.read_bytes().partition(b"\n")
    if not length_line.strip().isdigit():
        raise InputError("emlx file does not start with the length of its message")
    # A conversion of line endings changes the length, so prefer the start of the property list.
    if (end := content.rfind(b"<?xml")) < 0 or b"<plist" not in content[end:]:
        end = len(content)
        if end + 1 < int(length_line[:20]):
            source.report("message is truncated")
    add_message(source, tree, parse_message(source, content[:end]))


def load_web_archive(source: Source, tree: Tree) -> None:
    page = parse_message(source, _read_message_bytes(source), is_web_archive=True)
    writer = DocumentWriter(source, tree)
    for position, part in enumerate(page.parts, 1):
        if isinstance(part, Body) and part.is_html:
            html.add_page(
                tree, writer.node, html.parse_page(part.text), f"part {position}, " * (position > 1)
            )
        elif isinstance(part, Body):
            writer.add_text("paragraph", part.text)
        elif isinstance(part, Attachment):
            add_file = writer.add_picture if part.is_inline_picture else writer.add_attachment
            add_file(part.source.name, part.source.read_bytes())
    writer.add_properties(
        {name: text for name, text in page.headers if name in ("Subject", "Snapshot-Content-Location")}
    )


def load_mbox(source: Source, tree: Tree) -> None:
    message_count = 0
    for position, content in enumerate(_split_mbox(source), 1):
        with source.prefix_warnings(f"message {position}: "):
            try:
                add_message(source, tree, parse_message(source, content), position)
                message_count += 1
            except InputError as error:
                source.report(str(error))
            except RecursionError:
                source.report(str(limits.make_depth_error("MIME parts")))
    if not message_count:
        raise InputError("; ".join(["file contains no readable message", *source.warnings]))


def _read_message_bytes(source: Source) -> bytes:
    is_wide = charsets.get_bom_encoding(source.head) not in ("", charsets.UTF8)
    content = "".join(source.texts()).encode() if is_wide else source.read_bytes()
    return content.removeprefix(b"\xef\xbb\xbf").lstrip()


def _split_mbox(source: Source) -> Iterator[bytes]:
    lines: list[bytes] = []
    blocks = source.blocks()
    if charsets.get_bom_encoding(source.head) not in ("", charsets.UTF8):
        blocks = (text.encode() for text in source.texts())
    elif b"\n" not in source.head:
        blocks = (block.replace(b"\r", b"\n") for block in blocks)  # Classic Mac OS line endings.
    for line, next_line in pairwise(chain(io.BufferedReader(BlockStream(blocks)), [b""])):
        if b"From " not in line:
            lines.append(line)
        elif not _SEPARATOR.match(line.removeprefix(b"\xef\xbb\xbf") + next_line):
            lines.append(line[1:] if _ESCAPED_FROM.match(line) else line)
        elif content := b"".join(lines).lstrip():
            yield content
            lines = []
    if content := b"".join(lines).lstrip():
        yield content


def parse_message(source: Source, content: bytes, is_web_archive: bool = False) -> MailMessage:
    """Parse the MIME message `content`. Warnings go to `source`."""
    # The parser handles each line in Python, which a body with no parts does not need.
    header_end = match.end() if (match := _HEADER_END.search(content)) else len(content)
    message = _PARSER.parsebytes(content[:header_end], headersonly=True)
    if message.get_content_maintype() in ("multipart", "message") or message.get_payload():
        message = _PARSER.parsebytes(content)
    else:
        message.set_payload(content[header_end:])
    if not message.keys():
        raise InputError("no e-mail headers found")
    return _MessageConverter(source, message, is_web_archive).convert()


class _MessageConverter:
    def __init__(self, source: Source, message: Message, is_web_archive: bool = False) -> None:
        self._source, self._message, self._is_web_archive = source, message, is_web_archive
        self._result = MailMessage()

    def convert(self) -> MailMessage:
        result = self._result
        for name, raw_value in self._message.items():
            if header := _MAILBOX_HEADER_BY_KEY.get(name.lower()):
                result.mailboxes.setdefault(header, []).extend(
                    parse_mailboxes(self._decode_header(raw_value))
                )
            else:
                result.headers.append((name, self._decode_header(raw_value)))
        # Some exports from Exchange have bare addresses in To, and the display names in X-To.
        for name, text in result.headers:
            if (
                text
                and name[:2] == "X-"
                and (header := _MAILBOX_HEADER_BY_KEY.get(name[2:].lower())) in ("From", "To", "Cc", "Bcc")
            ):
                named = parse_mailboxes(text, requires_address=header == "From")
                result.mailboxes[header] = merge_display_names(result.mailboxes.get(header, []), named)
        self._add_part(self._message)
        return result

    @cached_property
    def _default_label(self) -> str:
        """The charset of 8-bit text that declares none: that of a body, or else one detected from all such text."""
        labels = (
            label for label in self._message.get_charsets() if label and not label.startswith(("utf", "us-"))
        )
        bodies = (
            _get_payload(part) for part in self._message.walk() if part.get_content_maintype() == "text"
        )
        headers = (f"{text}\n".encode(errors="surrogateescape") for text in self._message.values())
        return next(labels, "") or charsets.detect_encoding(chain(headers, bodies), None, None)

    def _decode_header(self, raw_value: str) -> str:
        text = (_FOLD.sub(" ", raw_value) if "\n" in raw_value else raw_value).strip(" \t")
        if not text.isascii():
            text = self._decode_text(text.encode(errors="surrogateescape"), None, "header: ")
        return _ENCODED_WORD_RUN.sub(self._decode_words, text) if "=?" in text else text

    def _decode_words(self, run: re.Match[str]) -> str:
        """Decode adjacent RFC 2047 encoded words, which can split a multibyte character."""
        texts = []
        for label, words in groupby(_ENCODED_WORD.findall(run[0]), key=lambda word: word[0].lower()):
            try:
                content = b"".join(
                    base64.b64decode(data.encode() + b"==")
                    if method in "bB"
                    else quopri.decodestring(data.encode(), header=True)
                    for _, method, data in words
                )
            except binascii.Error:
                self._source.report(f"header: corrupt encoded word {run[0][:40]}")
                return run[0]
            texts.append(self._source.decode_part(content, label, "header: "))
        return "".join(texts)

    def _decode_body(self, part: Message) -> str:
        content = _get_payload(part)
        is_html = part.get_content_type() == "text/html"
        label = part.get_content_charset() or (html.find_charset_label(content) if is_html else None)
        return self._decode_text(content, label, "body: ")

    def _decode_text(self, content: bytes, label: str | None, warning_prefix: str) -> str:
        if not label and not charsets.is_plain_utf8(content, None):
            label = self._default_label
        return self._source.decode_part(content, label, warning_prefix)

    def _add_part(self, part: Message) -> None:
        media_type, name = part.get_content_type(), self._decode_header(part.get_filename() or "")
        parts = self._result.parts
        if media_type in _ENCRYPTED_TYPES:
            self._source.report(
                f"{media_type} content is encrypted or wrapped in a signature, and is not read"
            )
        elif part.is_multipart():
            children = cast("list[Message]", part.get_payload())
            for child in (
                self._drop_redundant_alternative(children)
                if media_type == "multipart/alternative"
                else children
            ):
                if media_type.startswith("multipart/"):
                    self._add_part(child)
                else:
                    parts.append(_MessageConverter(self._source, child).convert())
            if epilogue := (part.epilogue or "").strip():  # Some lists and gateways append their notes here.
                parts.append(Body(self._source.decode_part(epilogue.encode(errors="surrogateescape"), None)))
        elif "X-Apple-Content-Length" in part and not _get_payload(part).strip():
            self._source.report(f"attachment {name or media_type}: Apple Mail stores it outside this file")
        elif self._is_web_archive and _PAGE_RESOURCE.search(media_type):
            return
        elif media_type == "message/rfc822":
            parts.append(parse_message(self._source, _get_payload(part).lstrip()))
        elif not name and media_type.startswith(("text/", "multipart/")) and "vcard" not in media_type:
            flags = (
                str(part.get_param(key, "")).lower() == expected
                for key, expected in (("format", "flowed"), ("delsp", "yes"))
            )
            parts.append(Body(self._decode_body(part), media_type == "text/html", *flags))
        elif media_type not in _SIGNATURE_TYPES:
            child_source = self._source.create_child(
                sanitize_text(name or media_type), _get_payload(part), part.get_content_charset()
            )
            is_inline = part.get_content_disposition() != "attachment" and (
                "Content-ID" in part or self._is_web_archive
            )
            parts.append(Attachment(child_source, is_inline and media_type.startswith("image/")))
        if any(
            isinstance(defect, InvalidBase64LengthDefect | CloseBoundaryNotFoundDefect)
            for defect in part.defects
        ):
            self._source.report(f"{name or media_type} is truncated or corrupt")

    def _drop_redundant_alternative(self, versions: list[Message]) -> list[Message]:
        """Return the `versions` of one body, without the plain text if the HTML has every word of it."""
        if [part.get_content_type() for part in versions] != ["text/plain", "text/html"]:
            return versions
        plain_words, html_words = (set(_WORD.findall(unescape(self._decode_body(part)))) for part in versions)
        return versions[1:] if plain_words <= html_words else versions


def _get_payload(part: Message) -> bytes:
    content = part.get_payload(decode=True)
    return content if isinstance(content, bytes) else b""
