"""The output of a loader: a tree of nodes, emitted in batches."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

ROOT = 0
NO_POSITION = -1
BATCH_NODE_COUNT = 100_000
#: The field paths of the table rows that hold no record.
NON_DATA_PATHS = ("(title)", "(heading)", "(total)")


class Kind(StrEnum):
    """The type of a node."""

    FILE = "file"
    ELEMENT = "element"
    ATTRIBUTE = "attribute"
    OBJECT = "object"
    ARRAY = "array"
    VALUE = "value"
    TABLE = "table"
    ROW = "row"
    CELL = "cell"
    DOCUMENT = "document"
    PAGE = "page"
    PARAGRAPH = "paragraph"
    MESSAGE = "message"
    #: A header of a message, or the name or address in one.
    HEADER = "header"
    #: The subject of consecutive triples. Its text is an IRI, or `_:label` for a blank node.
    RESOURCE = "resource"
    #: A referenced IRI or `_:label`: the object of a triple or the target of a hyperlink.
    REFERENCE = "reference"
    LITERAL = "literal"
    #: A person name composed from several fields.
    NAME = "name"


class Field(NamedTuple):
    """A schema path, shared by the nodes at that path.

    The location of a node concatenates the `step` of each ancestor, each followed by its `counter` (with
    `%s` replaced by the position) if that ancestor has a position. `/Author` with `[%s]` gives an XPath,
    `/` with `%s` a JSON pointer, and `row ` with `%s` followed by `, column name` a cell address.
    """

    #: The user-facing field name: a column name, tag path, key path or predicate IRI.
    path: str
    #: The short form of the last path step, used as the edge label: `LastName`, `birthPlace`.
    name: str
    kind: Kind
    step: str = ""
    counter: str = ""
    #: `@fr` or a datatype IRI for an RDF literal; the graph name for an RDF resource; for an element, the
    #: attribute condition by which a rule distinguishes it from its siblings.
    detail: str = ""
    #: True if the format defines these nodes as records: rows, pages, messages, resources.
    record: bool = False


class Link(NamedTuple):
    """A non-tree edge that the file declares, such as a foreign key."""

    origin: int
    target: int
    label: str


@dataclass(slots=True)
class NodeBatch:
    """Consecutive nodes as parallel lists. Index `i` describes node `first_index + i`."""

    first_index: int
    parents: list[int] = field(default_factory=list)
    fields: list[int] = field(default_factory=list)
    positions: list[int] = field(default_factory=list)
    texts: list[str | None] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)


class Tree:
    """Collects the nodes of a file in document order, parents first, indexed from `ROOT`, the file node.

    A loader calls `add` (or appends to the lists of `batch` in a hot loop), and `checkpoint` between
    records to bound memory use.
    """

    def __init__(self, sink: Callable[["Tree", NodeBatch], None]) -> None:
        self._sink = sink
        self._field_indices: dict[Field, int] = {}
        self.fields: list[Field] = []
        #: Warnings about unreadable parts of the file, such as a malformed line or a page with no text.
        self.problems: list[str] = []
        #: The character encoding of a text file that is not UTF-8.
        self.encoding = ""
        #: Returns the parsed fraction of the file, for the progress bar.
        self.get_progress_fraction: Callable[[], float] = lambda: 0.0
        self.batch = NodeBatch(ROOT)
        self.add(ROOT, self.field(Field("", "file", Kind.FILE)))

    def field(self, described: Field) -> int:
        """Return the index of the field `described`, and register it if it is new."""
        field_index = self._field_indices.setdefault(described, len(self.fields))
        if field_index == len(self.fields):
            self.fields.append(described)
        return field_index

    def add(self, parent: int, field: int, text: str | None = None, position: int = NO_POSITION) -> int:
        """Add a node and return its index. A node with no `text` is structural or an empty value."""
        batch = self.batch
        batch.parents.append(parent)
        batch.fields.append(field)
        batch.positions.append(position)
        batch.texts.append(text)
        return batch.first_index + len(batch.parents) - 1

    def should_parse_attachment(self, node: int, source: object) -> bool:
        """Return whether to parse the embedded file `source` below `node`. A subclass can skip attachments."""
        return True

    def checkpoint(self) -> None:
        """Flush the current batch if it is full."""
        if len(self.batch.parents) >= BATCH_NODE_COUNT:
            self.flush()

    def flush(self) -> None:
        """Pass the current batch to the sink and start a new one."""
        completed_batch = self.batch
        self.batch = NodeBatch(completed_batch.first_index + len(completed_batch.parents))
        self._sink(self, completed_batch)


class InputFile(NamedTuple):
    """One input of a load: a file or an archive member."""

    #: The absolute user-facing path. That of an archive member is `/data/leak.zip/inner/a.xml`.
    name: str
    #: The file that contains the bytes. Archive members are extracted to a temporary directory.
    file: Path
    #: The error message, if the file is already known to be unreadable.
    error: str = ""
