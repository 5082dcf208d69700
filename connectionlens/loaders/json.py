"""JSON and JSON Lines."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from statistics import median_low
from typing import Any, cast

from connectionlens.loaders import limits
from connectionlens.loaders.grid import TableLayout, make_unique_names
from connectionlens.loaders.json_stream import (
    DECODER,
    Json,
    LazyContainer,
    Pairs,
    TruncatedJsonError,
    iter_top_level_values,
    materialize_value,
)
from connectionlens.loaders.source import Source, sanitize_text, value
from connectionlens.loaders.table_headers import YEAR_PATTERN
from connectionlens.model.errors import InputError
from connectionlens.model.tree import NO_POSITION, ROOT, Field, Kind, Tree

_LOOKAHEAD_MEMBER_COUNT = 300
_IDENTIFIER = re.compile(r"\d+$|.*\d{3}|[A-Z]{1,3}-?\d+$|(?:id|ID)[-_]?\d+$|\S+@\S+$|[0-9a-f]{8}-")
_ARRAY_INDEX = re.compile(r"0|[1-9][0-9]{0,8}")
_COLUMN_ORIENTED_PREFIX = re.compile(rb'[\s\x80-\xff]*\{\s*"(?:[^"\\]|\\.)*+"\s*:\s*\{\s*"\d+"\s*:\s*[^\s{]')
_MIN_LIST_MAP_SIZE = 20
_KEY_FIELD_NAME = "(key)"
_KIND_BY_TYPE: dict[type, Kind] = {tuple: Kind.OBJECT, list: Kind.ARRAY}


class _PathNode:
    """A key path, with its field index for each value type and its child paths."""

    __slots__ = ("children", "depth", "fields", "in_record", "is_map", "template")

    def __init__(self, template: Field, depth: int, in_record: bool = False) -> None:
        if depth > limits.MAX_DEPTH:
            raise limits.make_depth_error(template.path[:40])
        self.template, self.depth = template, depth
        self.in_record = in_record or template.record
        self.fields: dict[type, int] = {}
        self.children: dict[str | None, _PathNode] = {}
        #: Whether the objects at this path map identifiers to entries. None until a non-empty one is read.
        self.is_map: bool | None = None

    def add_child(self, key: str | None) -> "_PathNode":
        """Create the child path of the member `key`, or of an array's items if `key` is None."""
        if key is None:
            template = Field(f"{self.template.path}/*", self.template.name, Kind.VALUE, "/", "%s")
        else:
            template = Field(
                f"{self.template.path}/{_escape_pointer(key)}",
                sanitize_text(key),
                Kind.VALUE,
                f"/{_escape_pointer(key)}",
            )
        return self.children.setdefault(
            key, _PathNode(template, self.depth + 1, self.in_record or key is None)
        )


def _escape_pointer(key: str) -> str:
    return sanitize_text(key).replace("~", "~0").replace("/", "~1")


def load(source: Source, tree: Tree) -> None:
    if rows := _read_column_oriented_rows(source):
        add_records(tree, "row", enumerate(rows, 1))
    else:
        add_documents(
            tree, (_tolerate_truncation(source, item) for item in iter_top_level_values(source.texts()))
        )


def _tolerate_truncation(source: Source, document: Json | LazyContainer) -> Json | LazyContainer:
    """Return `document` such that, if it is an array, truncation after a complete item is only a warning."""
    if not isinstance(document, LazyContainer) or document.container_type is not list:
        return document

    def iter_items() -> Iterator[tuple[str, Json | LazyContainer]]:
        item_count = 0
        try:
            for item in document.members:
                yield item
                item_count += 1
        except TruncatedJsonError as error:
            if not item_count:
                raise
            source.report(f"{error}; its first {item_count:,} items were read")

    return LazyContainer(list, iter_items())


def add_documents(tree: Tree, documents: Iterable[Json | LazyContainer]) -> None:
    """Add the top-level values of a file. Usually there is one, but some programs concatenate several."""
    first_path = _PathNode(Field("", "item", Kind.VALUE), 0)
    later_path = _PathNode(Field("", "item", Kind.VALUE, "value ", "%s ", record=True), 0)
    position = 0
    for position, document in enumerate(documents, 1):
        path_node = later_path if position > 1 else first_path
        _add_value(tree, ROOT, path_node, document, position if position > 1 else NO_POSITION)
        tree.checkpoint()
    if not position:
        raise InputError("file is empty")


def load_lines(source: Source, tree: Tree) -> None:
    add_records(tree, "line", _parse_lines(source))


def add_records(tree: Tree, name: str, items: Iterable[tuple[int, Json]]) -> None:
    path_node = _PathNode(Field("", name, Kind.VALUE, f"{name} ", "%s ", record=True), 0)
    path_node.is_map = False
    for position, item in items:
        _add_value(tree, ROOT, path_node, item, position)
        tree.checkpoint()


def _read_column_oriented_rows(source: Source) -> list[Pairs]:
    """Return the rows of a column-oriented table, as pandas writes it: `{"name": {"0": …}, "age": …}`."""
    if not _COLUMN_ORIENTED_PREFIX.match(source.head[:4096].replace(b"\0", b"")):
        return []
    top_values = iter_top_level_values(source.texts())
    top_value = next(top_values)
    index: list[str] = []
    columns: list[list[tuple[str, Json]]] = []
    for column_name, column in (
        top_value.members if isinstance(top_value, LazyContainer) else cast("Pairs", top_value)
    ):
        cells = materialize_value(column)
        if not isinstance(cells, tuple) or (columns and [key for key, _ in cells] != index):
            return []
        index = [key for key, _ in cells]
        columns.append([(column_name, cell) for _, cell in cells])
    # In `{"Acme": {"2019": …}, "Borealis": {"2019": …}}` the records are the companies, not the years.
    if len(columns) < 2 or not all(map(str.isdecimal, index)) or all(map(YEAR_PATTERN.fullmatch, index)):
        return []
    if index != list(map(str, range(len(index)))):
        columns.insert(0, [(_KEY_FIELD_NAME, key) for key in index])
    return [] if any(True for _ in top_values) else list(zip(*columns, strict=True))


def _parse_lines(source: Source) -> Iterator[tuple[int, Json]]:
    has_valid_line = False
    for position, line in enumerate(source.lines(), 1):
        try:
            if not line.isspace():
                yield position, DECODER.decode(line.lstrip("\ufeff"))
                has_valid_line = True
        except json.JSONDecodeError as error:
            source.report(f"line {position}, column {error.colno}: not valid JSON: {error.msg}")
        except RecursionError as error:
            raise limits.make_depth_error(f"line {position}") from error
    if source.warnings and not has_valid_line:
        raise InputError(source.warnings[0])


def _add_value(
    tree: Tree, parent: int, path_node: _PathNode, item: Json | LazyContainer, position: int = NO_POSITION
) -> None:
    value_type = item.container_type if isinstance(item, LazyContainer) else type(item)
    if (field := path_node.fields.get(value_type)) is None:
        field = path_node.fields[value_type] = tree.field(
            path_node.template._replace(kind=_KIND_BY_TYPE.get(value_type, Kind.VALUE))
        )
    if isinstance(item, str):
        tree.add(parent, field, value(item), position)
    elif item is None or isinstance(item, bool):
        tree.add(parent, field, _format_scalar(item), position)
    else:
        _add_members(tree, tree.add(parent, field, None, position), path_node, item)


def _format_scalar(scalar: str | bool | None) -> str | None:
    return str(scalar).lower() if isinstance(scalar, bool) else value(scalar)


def _add_members(
    tree: Tree, node: int, path_node: _PathNode, container: Pairs | list[Json] | LazyContainer
) -> None:
    if isinstance(container, list) or (
        isinstance(container, LazyContainer) and container.container_type is list
    ):
        child_path = path_node.children.get(None) or path_node.add_child(None)
        items = container if isinstance(container, list) else (item for _, item in container.members)
        for index, item in enumerate(items):
            _add_value(tree, node, child_path, item, index)
            tree.checkpoint()
        return
    members: Iterable[tuple[str, Json | LazyContainer]] = (
        container.members if isinstance(container, LazyContainer) else container
    )
    if path_node.is_map is None and container:
        members = iter(members)
        first = _read_lookahead(members)
        path_node.is_map, members = _is_map(first), chain(first, members)
    if path_node.is_map:
        _add_entries(tree, node, path_node, members)
        return
    for key, item in members:
        child_path = path_node.children.get(key) or path_node.add_child(key)
        # Fast path: most members are strings.
        if type(item) is str and (field := child_path.fields.get(str)):
            tree.add(node, field, value(item))
        else:
            _add_value(tree, node, child_path, item)


def _read_lookahead(
    members: Iterator[tuple[str, Json | LazyContainer]],
) -> list[tuple[str, Json | LazyContainer]]:
    first = []
    for member in islice(members, _LOOKAHEAD_MEMBER_COUNT):
        first.append(member)
        if isinstance(member[1], LazyContainer):
            break
    return first


def _is_map(members: Sequence[tuple[str, Json | LazyContainer]]) -> bool:
    """Return whether an object's keys are data (`{"Q42": {…}, "Q64": {…}}`) and not field names."""
    if len(members) < 2:
        return False
    identifiers = all(_IDENTIFIER.match(key) for key, _ in members)
    objects = [{key for key, _ in item} for _, item in members if isinstance(item, tuple)]
    if len(members) >= _MIN_LIST_MAP_SIZE and all(isinstance(item, list) for _, item in members):
        # `{"SSAF": [{"name": …}], "HSAG": [{"name": …}]}`: each key has a list of objects of one kind.
        first_items = [item[0] for _, item in members if isinstance(item, list) and item]
        key_sets = [{key for key, _ in item} if isinstance(item, tuple) else set() for item in first_items]
        if key_sets and 2 * len(set.intersection(*key_sets)) >= median_low(map(len, key_sets)) > 0:
            return True
    if len(objects) < len(members):
        return identifiers and len(members) >= 100
    names = all(" " in key and key[0].isupper() for key, _ in members)
    return identifiers or ((names or len(members) >= 10) and bool(set.intersection(*objects)))


def _add_entries(
    tree: Tree, node: int, path_node: _PathNode, members: Iterable[tuple[str, Json | LazyContainer]]
) -> None:
    """Add the entries of a map under one path. Each entry is a record with its key as a value."""
    child_path = path_node.children.get(None) or path_node.add_child(None)
    entry = child_path.template._replace(kind=Kind.OBJECT, record=not path_node.in_record)
    key_field = tree.field(Field(f"{entry.path}/{_KEY_FIELD_NAME}", "key", Kind.VALUE))
    scalar_path = _PathNode(Field(f"{entry.path}/(value)", entry.name, Kind.VALUE), child_path.depth, True)
    for key, item in members:
        if _ARRAY_INDEX.fullmatch(key):
            child = tree.add(node, tree.field(entry), None, int(key))
        else:
            child = tree.add(node, tree.field(entry._replace(step=f"/{_escape_pointer(key)}", counter="")))
        tree.add(child, key_field, value(key))
        if isinstance(item, tuple):
            _add_members(tree, child, child_path, item)
        else:
            _add_value(tree, child, scalar_path, item)
        tree.checkpoint()


def read_layout(source: Source) -> TableLayout:
    """Return the largest collection of objects as rows. It may be nested, as in `{"data": [...]}`."""
    if rows := _read_column_oriented_rows(source):
        return build_layout(rows)
    return find_table([materialize_value(document) for document in iter_top_level_values(source.texts())])


def find_table(documents: list[Json]) -> TableLayout:
    if collection := _find_largest_collection(documents[0] if len(documents) == 1 else documents):
        return build_layout(collection)
    raise InputError("file contains no array of objects, so it is not a table")


def read_lines_layout(source: Source) -> TableLayout:
    return build_layout(item for _, item in _parse_lines(source))


def _find_largest_collection(item: Json) -> list[Json]:
    if not isinstance(item, tuple):
        return item if isinstance(item, list) and any(isinstance(element, tuple) for element in item) else []
    members: dict[str, Any] = dict(item)
    match members:
        case {"columns": list(column_names), "data": list(rows)} if all(
            isinstance(h, str) for h in column_names
        ) and all(isinstance(row, list) and len(row) == len(column_names) for row in rows):
            return [tuple(zip(column_names, row, strict=True)) for row in rows]
    if all(isinstance(entry, tuple) for _, entry in item) and _is_map(item[:_LOOKAHEAD_MEMBER_COUNT]):
        return [((_KEY_FIELD_NAME, key), *cast("Pairs", entry)) for key, entry in item]
    return max((_find_largest_collection(member) for _, member in item), key=len, default=[])


def build_layout(items: Iterable[Json]) -> TableLayout:
    rows = [_flatten_item(item) for item in items]
    keys = list(dict.fromkeys(chain.from_iterable(rows)))
    body = ((position, [row.get(key, "") for key in keys]) for position, row in enumerate(rows, 1))
    return TableLayout(make_unique_names(keys), body)


def _flatten_item(item: Json) -> dict[str, str]:
    """Flatten `item` to cells. Nested keys are joined by `/`; array items and repeated keys by `; `."""
    cells: dict[str, list[str]] = {}
    for key, text in _iter_leaves(item, ""):
        cells.setdefault(key, []).append(text)
    return {key: "; ".join(texts) for key, texts in cells.items()}


def _iter_leaves(item: Json, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(item, tuple):
        for key, member in item:
            yield from _iter_leaves(member, f"{path}/{sanitize_text(key)}" if path else sanitize_text(key))
    elif isinstance(item, list):
        for member in item:
            yield from _iter_leaves(member, path)
    else:
        yield path, _format_scalar(item) or ""
