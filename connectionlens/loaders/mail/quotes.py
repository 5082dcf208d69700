"""Split a message body into the sender's own text and the earlier messages that it quotes or forwards."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from connectionlens.loaders import limits
from connectionlens.loaders.mail.mailboxes import ADDRESS, parse_mailbox, parse_mailboxes
from connectionlens.loaders.mail.message import MailMessage
from connectionlens.text.word_lists import load_word_file

_WORDS = load_word_file("loaders/mail")
_HEADER_BY_LABEL = {label.lower(): name for name, labels in _WORDS["headers"].items() for label in labels}
_LABELS = "|".join(map(re.escape, _HEADER_BY_LABEL))
_HEADER_LINE = re.compile(rf"\s*\*?({_LABELS})\s?[:：]\*?(.*)", re.I)
_OTHER_HEADER_LINE = re.compile(r"\s*([A-Z][A-Za-z]*(?:-[A-Za-z]+)+|Received|Sensitivity|Attachments?): (.*)")
_INLINE_LABEL = re.compile(r"\s(?=(?:To|cc|bcc|Subject):)")
_QUOTE_PREFIX = re.compile(r"[ \t]{0,8}>(?!From ) ?")
_SEPARATOR = re.compile(
    rf"\s*(?:[-_=]{{4,}}.*|.*[-_]{{4,}}|(?:{'|'.join(_WORDS['separators'])})\s?:?)\s*", re.I
)
_VERBS = "|".join(_WORDS["attribution_verbs"])
_ATTRIBUTION = re.compile(rf"(?:^|\s)(?:{_VERBS})(?:\s.{{0,120}})?:\s*$", re.I)
_ATTRIBUTION_VERB = re.compile(rf"(?:^|\s)(?:{_VERBS})(?=[\s:])|:\s*$", re.I)
#: Everything up to the end of the date and time in an attribution line.
_ATTRIBUTION_DATE = re.compile(
    r".*(?:\d:\d\d(?::\d\d)?|\b\d{4}\b|\d/\d\d)(?:\s?[AP]\.?M\b\.?)?"
    r"(?: ?(?:GMT|UTC)?[+-][\d:]+| \(?[A-Z]{1,3}T\b\)?| Uhr| uur| г\.)?,?"
)
_TIME = re.compile(r"\d:\d\d")
_NOTES_DATE = re.compile(r"(?:\bon )?(\d\d/\d\d/\d{2,4} \d\d:\d\d(?::\d\d)?(?: [AP]M)?)")
_MAX_HEADER_LINES = 200
_MAX_LINE_LENGTH = 400


class Line(NamedTuple):
    #: The line's number in the original body.
    number: int
    text: str


@dataclass
class BodySection:
    """The lines by one author, without quote prefixes. For quoted text, `message` has the known headers."""

    message: MailMessage = field(default_factory=MailMessage)
    lines: list[Line] = field(default_factory=list)


def split_sections(lines: list[Line], own: BodySection | None = None, depth: int = 0) -> list[BodySection]:
    """Return the section of the author of `lines`, then those of the quoted messages."""
    section = own or BodySection()
    sections = [section]
    # An interleaved reply quotes one message in several runs of lines.
    quoted: BodySection | None = None
    index = 0
    while index < len(lines):
        text = lines[index].text
        if ">" in text[:9] and _QUOTE_PREFIX.match(text) and depth < limits.MAX_DEPTH // 4:
            inner_lines, index = _read_quoted_run(lines, index)
            attributed = _take_attribution(section.lines)
            if not attributed and (separators := _take_separators(section.lines)):
                attributed = BodySection(MailMessage(headers=separators))
            is_new = bool(attributed) or quoted is None
            quoted = attributed or quoted or BodySection()
            sections += split_sections([*inner_lines, Line(0, "")], quoted, depth + 1)[0 if is_new else 1 :]
            section.lines.append(Line(0, ""))
        elif ":" in text and (
            block := _read_header_block(lines, index, section.lines)
            or _read_attribution(lines, index, section.lines)
        ):
            next_section, index = block
            if depth and not section.lines and not section.message.mailboxes:
                # The quoted text starts with its own headers.
                section.message.mailboxes = next_section.message.mailboxes
                section.message.headers += next_section.message.headers
            else:
                sections.append(section := next_section)
            quoted = None
        else:
            section.lines.append(lines[index])
            index += 1
    return sections


def _read_attribution(lines: list[Line], index: int, own_lines: list[Line]) -> tuple[BodySection, int] | None:
    """Parse an attribution at `index` whose message is not quoted further, as in Apple Mail and Yahoo Mail."""
    text = lines[index].text
    if len(text) > _MAX_LINE_LENGTH or not (_ATTRIBUTION.search(text) and _TIME.search(text)):
        return None
    following = next((line.text for line in lines[index + 1 : index + 5] if line.text.strip()), "")
    if _QUOTE_PREFIX.match(following) or not (section := _take_attribution([lines[index]])):
        return None
    section.message.headers[:0] = _take_separators(own_lines)
    return section, index + 1


def _read_quoted_run(lines: list[Line], index: int) -> tuple[list[Line], int]:
    """Return the quoted lines from `index` on with one prefix removed, and the index after them."""
    run: list[Line] = []
    while index < len(lines):
        number, text = lines[index]
        if prefix := _QUOTE_PREFIX.match(text):
            text = text[prefix.end() :]
        elif not (
            # A blank line, or the end of a long quoted line that a mail program wrapped without a prefix.
            index + 1 < len(lines)
            and _QUOTE_PREFIX.match(lines[index + 1].text)
            and (
                not text.strip()
                or (
                    len(run[-1].text) > 55
                    and len(text) < 25
                    and not run[-1].text.rstrip().endswith(("?", "."))
                )
            )
        ):
            break
        run.append(Line(number, text))
        index += 1
    return run, index


def _drop_trailing_blanks(lines: list[Line]) -> None:
    while lines and not lines[-1].text.strip():
        lines.pop()


def _take_separators(lines: list[Line]) -> list[tuple[str, str]]:
    """Remove final lines such as "-----Original Message-----" from `lines`, and return them as headers."""
    headers: list[tuple[str, str]] = []
    _drop_trailing_blanks(lines)
    while lines and len(lines[-1].text) < _MAX_LINE_LENGTH and _SEPARATOR.fullmatch(lines[-1].text):
        headers.insert(0, ("Separator", lines.pop().text.strip()))
    return headers


def _take_attribution(lines: list[Line]) -> BodySection | None:
    """Remove a final "On DATE, NAME wrote:" from `lines`, and return a section by that author."""
    _drop_trailing_blanks(lines)
    if not lines or len(text := lines[-1].text) > _MAX_LINE_LENGTH:
        return None
    line_count = 1
    previous = lines[-2].text if len(lines) > 1 else ""
    # A long attribution is wrapped, and then its date is on the first line.
    if (
        40 < len(previous) < _MAX_LINE_LENGTH
        and not _ATTRIBUTION_DATE.match(text)
        and _ATTRIBUTION_DATE.match(previous)
        and not previous.rstrip().endswith(".")
    ):
        text, line_count = f"{previous} {text}", 2
    if not _ATTRIBUTION.search(text) and not (text.rstrip().endswith(">:") and ADDRESS.search(text)):
        return None
    date = _ATTRIBUTION_DATE.match(text.partition("<")[0].partition("@")[0])
    author = _ATTRIBUTION_VERB.sub(" ", text[date.end() if date else 0 :]).strip(" ,-\xa0")
    mailboxes = [parse_mailbox(author)] if author else []
    if not date and not ADDRESS.search(text) and not all(word[0].isupper() for word in author.split()):
        return None  # Prose, such as "This is what the minister wrote:".
    del lines[-line_count:]
    return BodySection(MailMessage({"From": mailboxes}, [("Attribution", text.strip())]))


def _read_header_block(
    lines: list[Line], index: int, own_lines: list[Line]
) -> tuple[BodySection, int] | None:
    """Parse the headers of a forwarded message at `index`. Return its section and the index after them.

    The lines that introduce the block are removed from `own_lines`.
    """
    # Lotus Notes writes the sender and the date with no label, sometimes on one line with the other headers.
    lead, *pieces = _INLINE_LABEL.split(lines[index].text)
    is_inline = len(pieces) > 1 and "Subject:" in lines[index].text
    if not is_inline and not _HEADER_LINE.match(lines[index].text):
        return None
    if is_inline and not _HEADER_LINE.match(lead):
        values, _ = _read_header_values([Line(0, piece) for piece in pieces], 0)
        end = index + 1
    else:
        lead = ""
        values, end = _read_header_values(lines, index)
    # Without a subject, From and To can be the ends of a journey or a transfer.
    if not ("Subject" in values or ("Date" in values and "@" in values.get("From", ""))) or len(values) < 2:
        return None
    if "From" not in values and not _take_notes_sender(values, lead, own_lines):
        return None
    message = MailMessage(headers=_take_separators(own_lines))
    for name, text in values.items():
        if name == "From":
            message.mailboxes[name] = [parse_mailbox(_NOTES_DATE.sub("", text).strip())] if text else []
        elif name in ("To", "Cc", "Bcc", "Reply-To"):
            message.mailboxes[name] = parse_mailboxes(text, requires_address=False)
        else:
            message.headers.append((name, text))
    return BodySection(message), end


def _read_header_values(lines: list[Line], start: int) -> tuple[dict[str, str], int]:
    """Return the values of consecutive header lines by standard name, and the index after them."""
    values: dict[str, str] = {}
    name, end = "", start
    for index in range(start, min(start + _MAX_HEADER_LINES, len(lines))):
        text = lines[index].text
        if match := _HEADER_LINE.match(text):
            if (name := _HEADER_BY_LABEL.get(match[1].lower(), "")) in values:
                break
            values[name] = match[2].strip()
        elif index == end and (match := _OTHER_HEADER_LINE.match(text)):
            name = match[1]
            values[name] = match[2].strip()
        elif not text.strip():
            if index > end:
                break
            continue  # In HTML each header can be a paragraph of its own.
        elif index > end or name in ("Subject", "Date"):
            break
        else:
            values[name] = f"{values[name]} {text.strip()}".strip()
        end = index + 1
    return values, end


def _take_notes_sender(values: dict[str, str], lead: str, own_lines: list[Line]) -> bool:
    """Move the unlabeled sender and date before a Lotus Notes header block into `values`."""
    indices = [
        index for index in range(max(len(own_lines) - 6, 0), len(own_lines)) if own_lines[index].text.strip()
    ]
    texts = [*(own_lines[index].text for index in indices), lead]
    for position in reversed(range(len(texts))):
        if date := _NOTES_DATE.search(texts[position]):
            start = position
            sender = texts[position][: date.start()]
            while start and (not sender.strip() or sender.lstrip().startswith("Sent by")):
                start -= 1
                sender = texts[start]
            if _SEPARATOR.fullmatch(sender[:_MAX_LINE_LENGTH]) or sum(map(str.islower, sender.split())) > 2:
                return False  # The date is that of the forwarding, or part of a sentence.
            values["From"] = re.sub(r"^.*From:|Sent by.*", "", sender).strip()
            values["Date"] = date[1]
            values["Attribution"] = " ".join(" ".join(texts[start:]).split())
            if start < len(indices):
                del own_lines[indices[start] :]
            return True
    return False
