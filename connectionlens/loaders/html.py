"""HTML: the visible text, the links and the tables of a page."""

import base64
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import urljoin

from lxml import etree
from lxml.html import defs

from connectionlens.loaders import limits, superscripts
from connectionlens.loaders.document import DocumentWriter
from connectionlens.loaders.grid import (
    SpannedCell,
    TableLayout,
    add_table,
    expand_spans,
    is_form,
    lay_out,
    parse_span,
)
from connectionlens.loaders.source import Source, value
from connectionlens.loaders.xml_parser import Element, enumerate_children, exceeds_max_depth
from connectionlens.model.errors import InputError
from connectionlens.model.tree import NO_POSITION, Field, Kind, Tree

_HIDDEN_TAGS = frozenset(["script", "style", "template", "iframe", "noembed", "noframes", "xml"])
_BLOCK_TAGS = (
    (defs.block_tags - {"del", "ins"})
    | {"article", "aside", "body", "button", "details", "dialog", "figcaption", "figure", "footer", "head"}
    | {"header", "html", "main", "nav", "section", "select", "summary", "textarea", "title"}
)
_META_NAMES = ("author", "description", "keywords", "citation_author", "citation_title")
# A declaration that is legible as ASCII is not in UTF-16, whatever it says.
_META_CHARSET = re.compile(rb"""<meta[^>]+charset\s*=\s*["']?(?!utf-?16|unicode)([\w:-]+)""", re.I)
_URI_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:", re.I)
_WHITESPACE = re.compile(r"[ \t\r\n\f]+")
_LINE_BREAK_MARKER = "\0"  # The parser removes NUL, so it cannot occur in the text.
_BLANK_LINE = re.compile(r"\0\s*\0")
_EMBEDDED_PICTURE = re.compile(r"data:image/(?:png|jpe?g|gif|webp|bmp);base64,")
_TEXT_BY_TAG = {"br": _LINE_BREAK_MARKER, "sup": superscripts.START}
_NON_LINK_PREFIXES = ("#", "javascript:", "data:")


def load(source: Source, tree: Tree) -> None:
    page = parse_page(decode_page(source))
    writer = DocumentWriter(source, tree)
    add_page(tree, writer.node, page)
    for content in iter_embedded_pictures(page):
        writer.add_picture("data: URL", content)


def iter_embedded_pictures(root: Element) -> Iterator[bytes]:
    """Yield the raster images that a page embeds as `data:` URLs."""
    for url in root.xpath("//img/@src"):
        if prefix := _EMBEDDED_PICTURE.match(url):
            with suppress(ValueError):  # A browser shows no picture for invalid base64 either.
                yield base64.b64decode(url[prefix.end() :] + "==")


def read_layout(source: Source) -> TableLayout:
    """Return the layout of the table with the most rows."""
    tables = [
        table for table in parse_page(decode_page(source)).iter("table") if table.find(".//table") is None
    ]
    if not tables:
        raise InputError("page has no table")
    rows = _get_direct_rows(max(tables, key=lambda table: len(_get_direct_rows(table))))
    return _build_layout(rows)


def find_charset_label(content: bytes) -> str | None:
    """Return the charset that a `meta` element at the start of `content` declares."""
    meta = _META_CHARSET.search(content[:4096])
    return meta[1].decode() if meta else None


def decode_page(source: Source) -> str:
    return "".join(source.texts(find_charset_label(source.head)))


def parse_page(text: str) -> Element:
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    # lxml would drop text after the end tags, such as a mailing list footer, and would nest each <wbr>.
    text = re.sub(r"(?i)</(?:html|body)\s*>|<wbr\s*/?>", "", text)
    root: Element = etree.fromstring(text.encode() or b" ", parser)
    if exceeds_max_depth(root) and parser.error_log.filter_from_fatals():
        raise limits.make_depth_error("in the page")
    root = etree.Element("html") if root is None else root
    for hidden in list(root.iter(*_HIDDEN_TAGS)):
        hidden.clear(keep_tail=True)
    return root


def add_page(tree: Tree, parent: int, root: Element, location_prefix: str = "") -> None:
    """Add an HTML page below the record `parent`. `location_prefix` precedes the XPath in locations."""
    bases = root.xpath("head/base/@href | head/link[@rel='canonical']/@href")
    _PageWriter(tree, bases[0] if bases else "").add_block(
        root, parent, f"{location_prefix}/html", NO_POSITION
    )


def add_data_table(tree: Tree, node: int, element: Element) -> None:
    """Add the rows of a `table` element below its `node`."""
    _PageWriter(tree, "").add_table(element, node)


class TextBlock(NamedTuple):
    """A run of text between block boundaries, or a data table."""

    text: str
    links: list[str]
    #: The number of enclosing `blockquote` elements.
    quote_depth: int
    table: Element = None


def iter_blocks(root: Element) -> Iterator[TextBlock]:
    """Yield the content of a page as a flat sequence in reading order."""
    parts: list[str] = []
    links: list[str] = []
    quote_depth = 0
    walker = etree.iterwalk(root, events=("start", "end"))
    for event, element in walker:
        tag, is_start = element.tag, event == "start"
        if tag in _BLOCK_TAGS:
            # A double line break separates paragraphs.
            texts = list(filter(None, map(_collapse_whitespace, zip(_BLANK_LINE.split("".join(parts))))))
            yield from (TextBlock(text, [], quote_depth) for text in texts[:-1])
            if texts or links:
                yield TextBlock("".join(texts[-1:]), links, quote_depth)
            parts, links = [], []
            quote_depth += (tag == "blockquote") * (1 if is_start else -1)
        if not is_start:
            parts += [superscripts.END * (tag == "sup"), element.tail or ""]
        elif tag == "table" and _is_data_table(element):
            yield TextBlock("", [], quote_depth, element)
            walker.skip_subtree()
        else:
            text = (
                (element.text or "").replace("\n", _LINE_BREAK_MARKER) if tag == "pre" else element.text or ""
            )
            parts += [_TEXT_BY_TAG.get(tag, ""), f" {element.get('alt', '')} " * (tag == "img"), text]
            if (
                tag == "a"
                and _URI_SCHEME.match(url := element.get("href", "").strip())
                and not url.lower().startswith(_NON_LINK_PREFIXES)
            ):
                links.append(url)


class _PageWriter:
    """Adds a node for each block with direct text, and for each link, image and table."""

    def __init__(self, tree: Tree, base: str) -> None:
        self._tree, self._base_url = tree, base

    def add_block(self, element: Element, parent: int, step: str, position: int) -> None:
        tree = self._tree
        if element.tag == "table" and _is_data_table(element):
            self.add_table(
                element, tree.add(parent, self._get_field_index("table", Kind.TABLE, step), None, position)
            )
            return
        parts: list[str] = []
        nested = list(_collect_inline_text(element, "", parts))
        text = (
            superscripts.separate_markers("".join(parts)).replace(_LINE_BREAK_MARKER, "\n")
            if element.tag == "pre"
            else _collapse_whitespace(parts)
        )
        # A wrapper element gets no node, since it would only lengthen every path through the page.
        if text.strip() or position != NO_POSITION:
            parent, step = (
                tree.add(
                    parent, self._get_field_index(element.tag, Kind.PARAGRAPH, step), value(text), position
                ),
                "",
            )
        for child, child_step, child_position in nested:
            if child.tag in _BLOCK_TAGS:
                self.add_block(child, parent, step + child_step, child_position)
            else:
                self._add_attribute(child, parent, step + child_step + _format_position(child_position))
        tree.checkpoint()

    def _get_field_index(self, tag: str, kind: Kind, step: str) -> int:
        return self._tree.field(Field(tag, tag, kind, step, "[%s]"))

    def _add_attribute(self, element: Element, parent: int, step: str | None) -> None:
        if element.tag == "meta":
            key, path = "content", f"meta/{element.get('name', '').lower()}"
            text = element.get(key, "") if path[5:] in _META_NAMES else ""
        else:
            key = {"img": "alt", "input": "value"}.get(element.tag, "href")
            path, text = f"{element.tag}/@{key}", element.get(key, "")
        if element.get("type", "").lower() in ("hidden", "submit", "checkbox", "radio") or not value(text):
            return
        kind = Kind.ATTRIBUTE
        if key == "href":
            if text.lstrip().lower().startswith(_NON_LINK_PREFIXES):
                return
            text = self._resolve_url(text.strip())
            kind = Kind.REFERENCE if _URI_SCHEME.match(text) else kind
        field_spec = Field(
            path, "link" if key == "href" else key, kind, ", link" if step is None else f"{step}/@{key}"
        )
        self._tree.add(parent, self._tree.field(field_spec), value(text))

    def _resolve_url(self, target: str) -> str:
        try:
            return target if _URI_SCHEME.match(target) else urljoin(self._base_url, target)
        except ValueError:
            return target

    def add_table(self, element: Element, node: int) -> None:
        rows = _get_direct_rows(element)

        def add_links(number: int, row: int) -> None:
            for link in rows[number - 1].iter("a"):
                self._add_attribute(link, row, None)

        for caption in element.iterchildren("caption"):
            self.add_block(caption, node, "/caption", NO_POSITION)
        add_table(self._tree, node, _build_layout(rows), lead=", ", on_row=add_links, searchable=True)


def _format_position(position: int) -> str:
    return "" if position == NO_POSITION else f"[{position}]"


def _collect_inline_text(element: Element, path: str, parts: list[str]) -> Iterator[tuple[Element, str, int]]:
    """Append the inline text of `element` to `parts`, and yield its nested blocks, links and images."""
    parts.append(element.text or "")
    for child, position in enumerate_children(element):
        tag = child.tag
        if tag in _BLOCK_TAGS or tag == "br":
            parts.append(_LINE_BREAK_MARKER)
        if tag in _BLOCK_TAGS or tag in ("a", "area", "img", "input", "meta"):
            yield child, f"{path}/{tag}", position
        if tag not in _BLOCK_TAGS:
            parts.append(superscripts.START * (tag == "sup"))
            yield from _collect_inline_text(child, f"{path}/{tag}{_format_position(position)}", parts)
            parts.append(superscripts.END * (tag == "sup"))
        parts.append(child.tail or "")


def _collapse_whitespace(parts: Iterable[str]) -> str:
    """Join `parts` and collapse whitespace as a browser does."""
    lines = (
        _WHITESPACE.sub(" ", superscripts.separate_markers("".join(parts)))
        .replace("\xad", "")
        .split(_LINE_BREAK_MARKER)
    )
    return "\n".join(filter(None, map(str.strip, lines)))


def _extract_cell_text(cell: Element) -> str:
    parts = []
    for event, element in etree.iterwalk(cell, events=("start", "end")):
        if element.tag in _BLOCK_TAGS or element.tag == "br":
            parts.append(_LINE_BREAK_MARKER)
        elif element.tag == "sup":
            parts.append(superscripts.START if event == "start" else superscripts.END)
        if event == "start" or element is not cell:
            parts.append((element.text if event == "start" else element.tail) or "")
    return _collapse_whitespace(parts) or " ".join(image.get("alt", "") for image in cell.iter("img"))


def _get_direct_rows(table: Element) -> list[Element]:
    return list(table.xpath("tr | thead/tr | tbody/tr | tfoot/tr"))


def _get_cells(row: Element) -> list[Element]:
    return list(row.iterchildren("td", "th"))


def _is_data_table(table: Element) -> bool:
    """Return whether the rows of `table` are records, and not page layout or label-value pairs."""
    if table.get("role") == "presentation" or table.xpath(".//table | .//h1 | .//h2 | .//form"):
        return False
    rows = [_get_cells(row) for row in _get_direct_rows(table)]
    cell_elements = [*table.iterchildren("caption"), *(cell for cells in rows for cell in cells)]
    if sum(map(_count_visible_characters, cell_elements)) < _count_visible_characters(table):
        return False  # Text outside the cells would be lost.
    label_row_count = sum([cell.tag for cell in cells] == ["th", "td"] for cells in rows)
    return 2 * label_row_count <= len(rows) and not is_form(
        [list(map(_extract_cell_text, cells)) for cells in rows[:50]]
    )


def _count_visible_characters(element: Element) -> int:
    return len("".join(etree.tostring(element, method="text", encoding=str, with_tail=False).split()))


def _build_layout(rows: list[Element]) -> TableLayout:
    cells_by_row = [_get_cells(row) for row in rows]
    first_row = next((cells for cells in cells_by_row if len(cells) > 1), [])
    texts = expand_spans(map(_build_spanned_cell, cells) for cells in cells_by_row)
    return lay_out(
        list(enumerate(texts, 1)),
        headed=bool(first_row and all(cell.tag == "th" for cell in first_row)) or None,
    )


def _build_spanned_cell(cell: Element) -> SpannedCell:
    text = value(_extract_cell_text(cell)) or ""
    return SpannedCell(text, parse_span(cell.get("rowspan", "")), parse_span(cell.get("colspan", "")))
