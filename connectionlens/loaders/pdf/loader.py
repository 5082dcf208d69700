"""Turns the worker's replies for a PDF or an image into nodes."""

import base64
from collections import Counter

from connectionlens.loaders.attachments import add_attachment
from connectionlens.loaders.document import DocumentWriter
from connectionlens.loaders.grid import TableLayout, add_table, lay_out
from connectionlens.loaders.pdf.blocks import Block, BlockKind
from connectionlens.loaders.pdf.client import RequestKind, iter_replies
from connectionlens.loaders.source import Source, sanitize_text, value
from connectionlens.loaders.table_headers import has_header
from connectionlens.model.errors import InputError
from connectionlens.model.tree import ROOT, Field, Kind, Tree

_PAGE_FIELD = Field("page", "page", Kind.PAGE, "page ", "%s", record=True)
_NODE_KINDS = {BlockKind.TABLE: Kind.TABLE, BlockKind.LINK: Kind.REFERENCE}
_FIELD_BY_KIND = {
    kind: Field(kind.value, kind.value, _NODE_KINDS.get(kind, Kind.PARAGRAPH), f", {kind} ", "%s")
    for kind in BlockKind
}


def load_pdf(source: Source, tree: Tree) -> None:
    _load_pages(source, tree, RequestKind.PDF)


def load_image(source: Source, tree: Tree) -> None:
    _load_pages(source, tree, RequestKind.IMAGE)


def _load_pages(source: Source, tree: Tree, kind: RequestKind) -> None:
    writer = _PageWriter(tree)
    first_page, has_content, attachment_count = ROOT, False, 0
    for reply in iter_replies(source, kind):
        if "page" in reply:
            page = writer.add_page(reply["page"], [Block(*block) for block in reply["blocks"]])
            first_page, has_content = first_page or page, has_content or bool(reply["blocks"])
        elif "file" in reply:
            attachment_count += 1
            child = source.create_child(sanitize_text(reply["file"]), base64.b64decode(reply["content"]))
            add_attachment(source, tree, first_page, child, attachment_count)
            has_content = True
        elif "properties" in reply:
            DocumentWriter.for_properties(source, tree).add_properties(reply["properties"])
        tree.checkpoint()
    if not has_content:
        raise InputError("; ".join(source.warnings) or "file has no pages")


class _PageWriter:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._last_layout: TableLayout | None = None

    def add_page(self, page_number: int, blocks: list[Block]) -> int:
        tree = self._tree
        page = tree.add(ROOT, tree.field(_PAGE_FIELD), None, page_number)
        counts = Counter[str]()
        for block in blocks:
            counts[block.kind] += 1
            node = tree.add(
                page, tree.field(_FIELD_BY_KIND[block.kind]), value(block.text), counts[block.kind]
            )
            if block.rows:
                self._last_layout = self._build_layout(block)
                add_table(tree, node, self._last_layout, lead=", ", searchable=True)
        return page

    def _build_layout(self, table: Block) -> TableLayout:
        """Return the layout of `table`. A continuation with no header row keeps the previous column names."""
        rows = list(enumerate(([sanitize_text(cell) for cell in row] for row in table.rows), 1))
        if table.is_continuation and (previous := self._last_layout):
            first_row = [" ".join(cell.split()) for cell in rows[0][1]]
            if not has_header(rows) and not set(first_row) & set(previous.column_names):
                return TableLayout(previous.column_names, iter(rows))
        return lay_out(rows)
