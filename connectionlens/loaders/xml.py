"""Streaming XML loader.

lxml parses one block at a time. Complete elements are added to the tree and discarded; only the few that
span several blocks get their node while still open.
"""

from collections import Counter
from dataclasses import dataclass

from connectionlens.loaders import limits, superscripts
from connectionlens.loaders.source import Source, value
from connectionlens.loaders.xml_parser import Element, enumerate_children, get_local_name, parse_incrementally
from connectionlens.model.tree import NO_POSITION, ROOT, Field, Kind, Tree

# An element that is still open after this many blocks is streamed and not buffered.
_MAX_BUFFERED_BLOCKS = 4
_FORMATTING_TAGS = frozenset(
    {"b", "i", "u", "em", "strong", "span", "sup", "sub", "bold", "italic", "underline", "sc", "monospace"}
)
_BLOCK_TAGS = frozenset({"br", "break", "p", "title", "label", "li", "list-item", "td", "th"})
_XML_NAMESPACE = "http://www.w3.org/XML/1998/namespace"


class _PathNode:
    """A tag path, with its child paths."""

    __slots__ = ("attributes", "children", "depth", "field", "first_index", "parent", "path", "sibling_count")

    def __init__(self, path: str, field: int, depth: int) -> None:
        self.path, self.field, self.depth = path, field, depth
        self.children: dict[str, _PathNode] = {}
        self.attributes: dict[str, int] = {}
        # The last parent node with children at this path, their count, and the batch index of the first.
        self.parent, self.sibling_count, self.first_index = -1, 0, 0


@dataclass(slots=True)
class _OpenElement:
    """An element whose node exists while its children are still being parsed."""

    element: Element
    node: int
    path_node: _PathNode
    #: Children added so far, by tag.
    child_counts: Counter[str]
    #: The number of blocks for which the last child has been open, and that child once it has a node.
    buffered_block_count: int = 0
    open_child: "_OpenElement | None" = None

    def count_child(self, tag: str) -> int:
        self.child_counts[tag] += 1
        return self.child_counts[tag]


def load(source: Source, tree: Tree) -> None:
    writer = _ElementWriter(tree)
    root_path = _PathNode("", 0, 0)
    open_element = None
    for block_count, (root, complete) in enumerate(parse_incrementally(source)):
        if complete and not open_element:
            writer.add_elements([root], ROOT, root_path)
        elif open_element or (block_count >= _MAX_BUFFERED_BLOCKS and len(root)):
            open_element = open_element or writer.open_element(root, ROOT, root_path, NO_POSITION)
            writer.flush_children(open_element, complete)
            tree.checkpoint()


class _ElementWriter:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree

    def _get_path_node(self, parent_path: _PathNode, element: Element) -> _PathNode:
        if path_node := parent_path.children.get(element.tag):
            return path_node
        if parent_path.depth >= limits.MAX_DEPTH:
            raise limits.make_depth_error(f"line {element.sourceline}")
        name = get_local_name(element)
        step = f"/{element.prefix}:{name}" if element.prefix else f"/{name}"
        field_index = self._tree.field(Field(parent_path.path + step, name, Kind.ELEMENT, step, "[%s]"))
        return parent_path.children.setdefault(
            element.tag, _PathNode(parent_path.path + step, field_index, parent_path.depth + 1)
        )

    def add_elements(self, elements: list[Element], parent: int, parent_path: _PathNode) -> None:
        """Add complete sibling elements and their descendants.

        This is the hot loop of XML loading, so it appends to the batch directly.
        """
        batch = self._tree.batch
        parents, fields, positions, texts = batch.parents, batch.fields, batch.positions, batch.texts
        child_paths = parent_path.children
        for element in elements:
            path_node = child_paths.get(element.tag) or self._get_path_node(parent_path, element)
            index = len(parents)
            parents.append(parent)
            fields.append(path_node.field)
            if path_node.parent != parent:
                path_node.parent, path_node.sibling_count, path_node.first_index = parent, 1, index
                positions.append(NO_POSITION)
            else:
                if path_node.sibling_count == 1:
                    positions[path_node.first_index] = 1
                path_node.sibling_count += 1
                positions.append(path_node.sibling_count)
            text = element.text
            text = None if not text or text.isspace() else text
            texts.append(text)
            if attributes := element.items():
                self._add_attributes(element, attributes, batch.first_index + index, path_node)
            if len(element):
                children = element[:]
                for child in children:
                    if (tail := child.tail) and (
                        not tail.isspace() or (tail == " " and child.tag in _FORMATTING_TAGS)
                    ):
                        text = tail
                        break
                if text:
                    texts[index] = self._flatten_mixed_content(element, batch.first_index + index, path_node)
                else:
                    self.add_elements(children, batch.first_index + index, path_node)

    def _add_element_at(self, element: Element, parent: int, parent_path: _PathNode, position: int) -> None:
        """Add one complete element at an explicit `position`."""
        index = len(self._tree.batch.parents)
        self._get_path_node(parent_path, element).parent = -1
        self.add_elements([element], parent, parent_path)
        self._tree.batch.positions[index] = position

    def _add_attributes(
        self, element: Element, attributes: list[tuple[str, str]], node: int, path_node: _PathNode
    ) -> None:
        for key, text in attributes:
            if (field_index := path_node.attributes.get(key)) is None:
                namespace, _, name = key.lstrip("{").rpartition("}")
                prefix = {_XML_NAMESPACE: "xml"} | {
                    uri: prefix for prefix, uri in element.nsmap.items() if prefix
                }
                step = f"/@{prefix[namespace]}:{name}" if namespace in prefix else f"/@{name}"
                field_index = path_node.attributes[key] = self._tree.field(
                    Field(path_node.path + step, name, Kind.ATTRIBUTE, step)
                )
            self._tree.add(node, field_index, text if text.strip() else None)

    def _flatten_mixed_content(self, element: Element, node: int, path_node: _PathNode) -> str | None:
        """Return mixed content as one text. An inline child gets a node only for its attributes."""
        parts: list[str] = []
        self._collect_inline_text(element, node, path_node, parts)
        return value(superscripts.separate_markers("".join(parts)))

    def _collect_inline_text(
        self, element: Element, node: int, parent_path: _PathNode, parts: list[str]
    ) -> None:
        parts.append(element.text or "")
        is_adjacent = False
        for child, position in enumerate_children(element):
            path_node, tail, name = (
                self._get_path_node(parent_path, child),
                child.tail or "",
                get_local_name(child),
            )
            if len(child) > 1 and not tail.strip() and name not in _FORMATTING_TAGS and not _has_text(child):
                # A table at the end of a paragraph, or a record beside stray text, keeps its structure.
                self._add_element_at(child, node, parent_path, position)
            else:
                # `<surname>Martin</surname><given-names>Alice</given-names>` is two words.
                if name in _BLOCK_TAGS or (is_adjacent and name not in _FORMATTING_TAGS):
                    _append_space(parts)
                child_node = node
                if len(child) or child.attrib:
                    child_node = self._tree.add(node, path_node.field, None, position)
                    self._add_attributes(child, child.items(), child_node, path_node)
                parts.append(superscripts.START * (name == "sup"))
                self._collect_inline_text(child, child_node, path_node, parts)
                parts.append(superscripts.END * (name == "sup"))
                if name in _BLOCK_TAGS and tail[:1].strip():
                    _append_space(parts)
            is_adjacent = not tail and name not in _FORMATTING_TAGS
            parts.append(tail)

    def open_element(
        self, element: Element, parent: int, parent_path: _PathNode, position: int
    ) -> _OpenElement:
        """Add the node of an element that is still open."""
        path_node = self._get_path_node(parent_path, element)
        node = self._tree.add(parent, path_node.field, value(element.text), position)
        self._add_attributes(element, element.items(), node, path_node)
        return _OpenElement(element, node, path_node, Counter({"text()": bool(element.text)}))

    def flush_children(self, open_element: _OpenElement, complete: bool) -> None:
        """Add and discard the children of an open element that are complete."""
        element = open_element.element
        completed = slice(None if complete else -1)
        for child in element[completed]:
            if open_element.open_child:
                self.flush_children(open_element.open_child, complete=True)
                open_element.open_child = None
            else:
                self._add_element_at(
                    child, open_element.node, open_element.path_node, open_element.count_child(child.tag)
                )
            if (tail := child.tail) and (position := open_element.count_child("text()")) and tail.strip():
                field_spec = Field(
                    f"{open_element.path_node.path}/text()", "text", Kind.ELEMENT, "/text()", "[%s]"
                )
                self._tree.add(open_element.node, self._tree.field(field_spec), tail, position)
        open_element.buffered_block_count = 0 if len(element) > 1 else open_element.buffered_block_count + 1
        del element[completed]
        if (
            not complete
            and open_element.buffered_block_count >= _MAX_BUFFERED_BLOCKS
            and len(last := element[0])
        ):
            open_element.open_child = open_element.open_child or self.open_element(
                last, open_element.node, open_element.path_node, open_element.count_child(last.tag)
            )
            self.flush_children(open_element.open_child, complete=False)


def _has_text(element: Element) -> bool:
    return any(text and text.strip() for text in (element.text, *(child.tail for child in element)))


def _append_space(parts: list[str]) -> None:
    if next((part for part in reversed(parts) if part and part != superscripts.END), " ")[-1].strip():
        parts.append(" ")
