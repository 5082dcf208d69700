"""YAML, loaded as the equivalent JSON. Scalars stay as written, and tags are never interpreted."""

import io
from collections.abc import Iterator
from typing import Any

import yaml

from connectionlens.loaders import json, limits
from connectionlens.loaders.grid import TableLayout
from connectionlens.loaders.json_stream import Json, LazyContainer, materialize_value
from connectionlens.loaders.source import BlockStream, Source
from connectionlens.model.errors import InputError
from connectionlens.model.tree import Tree

_NULL_SCALARS = ("", "~", "null", "Null", "NULL")
_MERGE_KEY = "<<"
#: An estimate of the bytes that one value takes in a file, for the limit on alias expansion.
_BYTES_PER_VALUE = 16


def load(source: Source, tree: Tree) -> None:
    json.add_documents(tree, _EventReader(source).iter_documents())


def read_layout(source: Source) -> TableLayout:
    return json.find_table(
        [materialize_value(document) for document in _EventReader(source).iter_documents()]
    )


class _EventReader:
    """Builds values from the events of libyaml. The items of a top-level sequence are streamed."""

    def __init__(self, source: Source) -> None:
        self._file_size = source.size
        stream = io.BufferedReader(BlockStream(text.encode() for text in source.texts()))
        self._events = yaml.parse(stream, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        #: By anchor name: the value, and the number of values in it.
        self._anchors: dict[str, tuple[Json, int]] = {}
        self._value_count = 0

    def iter_documents(self) -> Iterator[Json | LazyContainer]:
        while not isinstance(event := self._read_event(), yaml.StreamEndEvent):
            if isinstance(event, yaml.SequenceStartEvent):
                yield LazyContainer(list, (("", item) for item in self._iter_children(1)))
            elif isinstance(event, yaml.NodeEvent) and (document := self._build_value(event, 0)) is not None:
                yield document

    def _read_event(self) -> Any:
        try:
            return next(self._events)
        except yaml.MarkedYAMLError as error:
            mark = error.problem_mark
            location = f"line {mark.line + 1}, column {mark.column + 1}: " if mark else ""
            raise InputError(f"{location}not valid YAML: {error.problem}") from error
        except yaml.YAMLError as error:
            raise InputError(f"not valid YAML: {error}") from error

    def _iter_children(self, depth: int) -> Iterator[Json]:
        while not isinstance(event := self._read_event(), yaml.CollectionEndEvent):
            yield self._build_value(event, depth)

    def _build_value(self, event: Any, depth: int) -> Json:
        first_count = self._value_count
        self._value_count += 1
        item: Json
        if isinstance(event, yaml.ScalarEvent):
            item = None if not event.style and event.value in _NULL_SCALARS else event.value
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                location = f"line {event.start_mark.line + 1}" if event.start_mark else "alias"
                raise InputError(f"{location}: not valid YAML: undefined alias {event.anchor!r}")
            item, value_count = self._anchors[event.anchor]
            self._value_count += value_count
            limits.check_expansion(self._file_size, self._value_count * _BYTES_PER_VALUE)
            return item
        elif depth >= limits.MAX_DEPTH:
            raise limits.make_depth_error(f"line {event.start_mark.line + 1}")
        else:
            children = list(self._iter_children(depth + 1))
            item = children if isinstance(event, yaml.SequenceStartEvent) else _build_mapping(children)
        if event.anchor:
            self._anchors[event.anchor] = item, self._value_count - first_count
        return item


def _build_mapping(children: list[Json]) -> Json:
    """Pair alternating keys and values, and add the members of merged mappings that are not overridden."""
    pairs: list[tuple[str, Json]] = []
    merged: dict[str, Json] = {}
    for key, item in zip(children[::2], children[1::2], strict=True):
        mappings = item if isinstance(item, list) else [item]
        if key == _MERGE_KEY and all(isinstance(mapping, tuple) for mapping in mappings):
            for mapping in mappings:
                merged = dict(mapping if isinstance(mapping, tuple) else ()) | merged
        else:
            pairs.append(("null" if key is None else str(key), item))
    for key, _ in pairs if merged else ():
        merged.pop(key, None)
    return (*merged.items(), *pairs)
