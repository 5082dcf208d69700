"""Parse lists of senders and recipients.

`email.utils.getaddresses` accepts only RFC 5322 syntax. Exports and quoted headers also have unquoted
`Surname, Given` names, semicolons, and Exchange and Lotus Notes addresses.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from connectionlens.loaders.mail.message import Mailbox
from connectionlens.names.abbreviations import SUFFIXES_AFTER_COMMA
from connectionlens.text.normalization import tokenize

ADDRESS = re.compile(r"(?<![\w.%+=-])\w[\w.%+'=&-]{0,99}@[\w-]+(?:\.[\w-]+)+")

_FRAGMENT = re.compile(r"""((?:"(?:\\.|[^"\\])*+"|<[^<>]*+>|\([^()]*+\)|[^,;])*+)([,;]?)""")
_BRACKETED_ADDRESS = re.compile(r"[\[<](?:mailto|smtp): ?([^\[\]<>]*)[\]>]", re.I)
_GROUP_NAME = re.compile(r'^[^"<@(]*:')
_NAME_SUFFIX = re.compile(rf"(?:{'|'.join(map(re.escape, SUFFIXES_AFTER_COMMA))})\b\.?\s*(?:<|$)")
#: Comments, routing suffixes such as `/Corp/Acme@ACME`, and quotes.
_NAME_DECORATION = re.compile(r"""\([^()]*\)|\[[^\[\]]*\]|/[^@]*@.*|/\S+/.*|@.*|\\(?=.)|"|^\W*'|'\W*$""")
#: A name of several words, followed by a job title or a department.
_NAME_WITH_AFFILIATION = re.compile(r"([^\s,]+,? [^,/]+?)(?: ?- |/)|([^\s,]+ [^,]+), [^,]+ [^,]+,")
_DELEGATION = re.compile(r"\bon behalf of\b|\bim Auftrag von\b|\bde la part de\b", re.I)
_RELAY = re.compile(r"\svia\s")
_MAX_NAME_LENGTH = 100


def parse_mailboxes(text: str, requires_address: bool = True) -> list[Mailbox]:
    """Parse a header value. With `requires_address`, as in RFC 5322, a bare name continues in the next item."""
    return [parse_mailbox(item) for item in _split_items(text, requires_address)]


def _split_items(text: str, requires_address: bool) -> Iterator[str]:
    fragments = [(item.strip(), separator) for item, separator in _FRAGMENT.findall(text) if item.strip()]
    uses_semicolons = any(separator == ";" for _, separator in fragments[:-1])
    pending = ""
    for index, (fragment, separator) in enumerate(fragments):
        item = f"{pending}, {fragment}" if pending else fragment
        following = fragments[index + 1][0] if index + 1 < len(fragments) else ""
        following_name = following.partition("<")[0]
        is_continued = (
            separator == ","
            and following_name.strip()
            and not re.search("[<@]", item)
            and len(item) < _MAX_NAME_LENGTH
            and not ADDRESS.match(following_name)
            and (
                requires_address
                or uses_semicolons
                or _NAME_SUFFIX.match(following)
                or (not pending and min(_count_name_words(item), _count_name_words(following_name)) == 1)
            )
        )
        pending = item if is_continued else ""
        if not is_continued:
            yield item


def _count_name_words(name: str) -> int:
    """Return the number of words other than initials, suffixes and comments."""
    return sum(
        len(word) > 1 and word not in ("jr", "sr") for word in tokenize(_NAME_DECORATION.sub("", name))
    )


@lru_cache(maxsize=4096)
def parse_mailbox(text: str) -> Mailbox:
    """Parse `text` as one mailbox. The address of a mailing list or a delegate is not assigned to the author."""
    # In `A <a@example.org> on behalf of B`, the author is B and the address is not theirs.
    principal = _DELEGATION.split(_GROUP_NAME.sub("", _BRACKETED_ADDRESS.sub(r"<\1>", text)))[-1]
    name, bracket, route = principal.partition("<")
    address = next(
        (item for item in ADDRESS.findall(route + " " + name) if not item.upper().startswith("IMCEA")), ""
    )
    if bracket and not address and route.startswith((".", "?")):
        return Mailbox(text)  # A broken export: `e-mail <.ben@example.org>`.
    if not bracket and address and (comment := re.search(r"\(([^()]*)\)", name)):
        name = comment[1]
    if _RELAY.search(name) or "(via " in name:
        name, address = _RELAY.split(name)[0], ""
    name = " ".join(_NAME_DECORATION.sub("", ADDRESS.sub("", name)).split()).strip(" ,:'*")
    if match := _NAME_WITH_AFFILIATION.match(name[:_MAX_NAME_LENGTH]):
        name = match[1] or match[2]
    is_login = " " not in name and (name.islower() or bool(re.search(r"\w[._]\w|\d", name)))
    is_name = (
        len(name) <= _MAX_NAME_LENGTH
        and any(map(str.isalpha, name))
        and not (is_login or re.search("[:=>]", name))
    )
    return Mailbox(text, name if is_name else "", address)


def merge_display_names(mailboxes: list[Mailbox], named: list[Mailbox]) -> list[Mailbox]:
    """Add the names in `named` (an `X-To` header) to `mailboxes` (the `To` header, with bare addresses).

    The lists can differ in order and length, so a name is paired only with an address that spells it.
    """
    if len(mailboxes) == len(named) == 1 and named[0].address.lower() in ("", mailboxes[0].address.lower()):
        return [mailboxes[0]._replace(name=mailboxes[0].name or named[0].name)]
    index_by_address = {
        mailbox.address.lower(): index for index, mailbox in enumerate(mailboxes) if mailbox.address
    }
    index_by_words = {_get_local_words(address): index for address, index in index_by_address.items()}
    merged = list(mailboxes)
    for position, other in enumerate(named):
        words = [word for word in tokenize(other.name) if len(word) > 1]
        index = (
            index_by_address.get(other.address.lower())
            if other.address
            else index_by_words.get(frozenset(words))
        )
        if index is None and not other.address and len(named) == len(mailboxes) and words:
            surname = words[0 if "," in other.name else -1]
            index = position if surname in mailboxes[position].address.lower().partition("@")[0] else None
        if index is not None and not merged[index].name:
            merged[index] = merged[index]._replace(name=other.name)
        elif index is None and (other.name or other.address):
            merged.append(other)
    return merged


@lru_cache(maxsize=4096)
def _get_local_words(address: str) -> frozenset[str]:
    return frozenset(word for word in re.split(r"[\W_]+", address.partition("@")[0]) if len(word) > 1)
