"""The nodes of a text document or presentation, whatever its file format."""

from collections import Counter
from collections.abc import Mapping, Sequence

from connectionlens.loaders.attachments import add_attachment, add_picture
from connectionlens.loaders.grid import add_table, is_form, lay_out
from connectionlens.loaders.source import Source, sanitize_text, value
from connectionlens.loaders.superscripts import separate_markers
from connectionlens.loaders.text import DOCUMENT_FIELD
from connectionlens.model.tree import NO_POSITION, ROOT, Field, Kind, Tree

_SLIDE_FIELD = Field("slide", "slide", Kind.PAGE, "slide ", "%s", record=True)
_PROPERTIES_FIELD = Field("properties", "properties", Kind.DOCUMENT, "properties", record=True)


class DocumentWriter:
    """Adds the parts of one record, numbered by label: `paragraph 4`, `footnote 1`, `slide 2, table 1`."""

    def __init__(
        self, source: Source, tree: Tree, field: Field = DOCUMENT_FIELD, position: int = NO_POSITION
    ) -> None:
        self._source, self._tree = source, tree
        self.node = tree.add(ROOT, tree.field(field), None, position)
        self._location_prefix = ", " if field.step else ""
        self._counts = Counter[str]()

    @classmethod
    def for_slide(cls, source: Source, tree: Tree, slide_number: int) -> "DocumentWriter":
        return cls(source, tree, _SLIDE_FIELD, slide_number)

    @classmethod
    def for_properties(cls, source: Source, tree: Tree) -> "DocumentWriter":
        """Return a writer for the metadata of a file whose records are pages or slides."""
        return cls(source, tree, _PROPERTIES_FIELD)

    def add_text(self, label: str, text: str | None, kind: Kind = Kind.PARAGRAPH) -> None:
        """Add the next node with `label`, unless `text` is blank."""
        if text := value(separate_markers(text or "")):
            self.add_node(label, kind, text)

    def add_link(self, url: str) -> None:
        if not url.startswith("#"):
            self.add_text("link", url, Kind.REFERENCE)

    def add_node(self, label: str, kind: Kind, text: str | None = None) -> int:
        self._counts[label] += 1
        self._tree.checkpoint()
        field = self._tree.field(Field(label, label, kind, f"{self._location_prefix}{label} ", "%s"))
        return self._tree.add(self.node, field, text, self._counts[label])

    def add_table(self, rows: Sequence[Sequence[str]], label: str = "paragraph") -> None:
        """Add `rows` as records, or as texts with `label` if the table is only a layout or a form."""
        rows = [[sanitize_text(separate_markers(cell)) for cell in row] for row in rows]
        if is_form(rows):
            for row in rows:
                for cell in row:
                    self.add_text(label, cell)
        else:
            layout = lay_out(list(enumerate(rows, 1)))
            add_table(self._tree, self.add_node("table", Kind.TABLE), layout, lead=", ", searchable=True)

    def add_properties(self, properties: Mapping[str, str | None]) -> None:
        prefix = self._location_prefix or "properties, "
        for name, text in properties.items():
            if text := value(text):
                self._tree.add(
                    self.node, self._tree.field(Field(name, name, Kind.ATTRIBUTE, prefix + name)), text
                )

    def add_attachment(self, name: str, content: bytes) -> None:
        self._counts["attachment"] += 1
        child = self._source.create_child(sanitize_text(name), content)
        add_attachment(self._source, self._tree, self.node, child, self._counts["attachment"])

    def add_picture(self, name: str, content: bytes) -> None:
        """Add the text that OCR finds in an inline picture."""
        self._counts["picture"] += 1
        child = self._source.create_child(sanitize_text(name), content)
        add_picture(
            self._source,
            self._tree,
            self.node,
            child,
            f"{self._location_prefix}picture {self._counts['picture']}",
        )
