"""Streaming JSON parser that keeps number literals and duplicate keys.

The standard library's C decoder parses every value that fits in the buffer. Only the few larger containers
are iterated here.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

from connectionlens.loaders import limits
from connectionlens.loaders.source import BLOCK_SIZE
from connectionlens.model.errors import InputError

Pairs: TypeAlias = tuple[tuple[str, "Json"], ...]
Json: TypeAlias = str | bool | list["Json"] | Pairs | None

DECODER = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=str, object_pairs_hook=tuple, strict=False
)
_MAX_ESCAPE_LENGTH = len(r"\ud83d\ude00")
_NON_WHITESPACE = re.compile(r"[^ \t\r\n]")


class TruncatedJsonError(InputError):
    """The text ends inside a value."""


@dataclass(slots=True)
class LazyContainer:
    """An object or array that is parsed on demand. Consume each member before advancing to the next."""

    #: `tuple` for an object and `list` for an array, whose keys are empty.
    container_type: type
    members: Iterator[tuple[str, "Json | LazyContainer"]]


def materialize_value(item: Json | LazyContainer) -> Json:
    """Parse `item` to its end and return it as a plain value."""
    if not isinstance(item, LazyContainer):
        return item
    pairs = tuple((key, materialize_value(member)) for key, member in item.members)
    return pairs if item.container_type is tuple else [member for _, member in pairs]


def iter_top_level_values(texts: Iterator[str]) -> Iterator[Json | LazyContainer]:
    """Yield the top-level values of a text; usually there is one."""
    parser = _StreamParser(texts)
    while parser.peek():
        yield parser.parse_value(0)


class _StreamParser:
    def __init__(self, texts: Iterator[str]) -> None:
        self._texts = texts
        self._buffer = ""
        self._offset = 0
        self._line = 1
        self._column = 0
        self._is_exhausted = False

    def _fill_buffer(self, size: int) -> None:
        """Discard consumed text and buffer `size` characters, or as many as remain."""
        if self._is_exhausted or len(self._buffer) - self._offset >= size:
            return
        self._line, self._column = self._get_line_and_column(self._offset)
        self._buffer, self._offset = self._buffer[self._offset :], 0
        while len(self._buffer) < size and not self._is_exhausted:
            block = next(self._texts, None)
            self._buffer += block or ""
            self._is_exhausted = block is None

    def _get_line_and_column(self, offset: int) -> tuple[int, int]:
        start = self._buffer.rfind("\n", 0, offset)
        return self._line + self._buffer.count(
            "\n", 0, offset
        ), offset - start - 1 if start >= 0 else self._column + offset

    def _format_position(self, offset: int) -> str:
        line, column = self._get_line_and_column(offset)
        return f"line {line}, column {column + 1}"

    def _make_syntax_error(self, cause: str, offset: int) -> InputError:
        if self._is_exhausted and (offset >= len(self._buffer) or cause.startswith("Unterminated string")):
            self._offset = len(self._buffer)  # A caller that continues finds no further value.
            return TruncatedJsonError(f"{self._format_position(offset)}: not valid JSON: file is truncated")
        return InputError(f"{self._format_position(offset)}: not valid JSON: {cause}")

    def peek(self) -> str:
        """Return the next non-whitespace character, or "" at the end of input."""
        while True:
            match = _NON_WHITESPACE.search(self._buffer, self._offset)
            self._offset = match.start() if match else len(self._buffer)
            self._fill_buffer(BLOCK_SIZE)
            if match or self._offset == len(self._buffer):
                return match[0] if match else ""

    def parse_value(self, depth: int) -> Json | LazyContainer:
        start = self.peek()
        while True:
            try:
                decoded: tuple[Json, int] = DECODER.raw_decode(self._buffer, self._offset)
            except RecursionError as error:
                raise limits.make_depth_error(self._format_position(self._offset)) from error
            except json.JSONDecodeError as error:
                # The complete items of a truncated top-level array are still yielded.
                if (start in ("{", "[") and not self._is_exhausted) or (start == "[" and not depth):
                    return LazyContainer(
                        tuple if start == "{" else list, self._iter_members(start, depth + 1)
                    )
                # A string that exceeds the buffer fails at its start, or in an escape at the end of the
                # buffer.
                exceeds_buffer = (
                    start == '"' and not self._offset < error.pos < len(self._buffer) - _MAX_ESCAPE_LENGTH
                )
                if self._is_exhausted or not exceeds_buffer:
                    raise self._make_syntax_error(error.msg, error.pos) from error
                if (size := len(self._buffer) - self._offset) > limits.MAX_VALUE_LENGTH:
                    raise limits.make_length_error(self._format_position(self._offset)) from error
                self._fill_buffer(2 * size)
            else:
                item, self._offset = decoded
                return item

    def _consume_delimiter(self, expected: str) -> str:
        character = self.peek()
        if not character or character not in expected:
            raise self._make_syntax_error(f"Expecting {' or '.join(map(repr, expected))}", self._offset)
        self._offset += 1
        return character

    def _iter_members(self, opening: str, depth: int) -> Iterator[tuple[str, Json | LazyContainer]]:
        if depth > limits.MAX_DEPTH:
            raise limits.make_depth_error(self._format_position(self._offset))
        closing = "}" if opening == "{" else "]"
        self._consume_delimiter(opening)
        has_next = self.peek() != closing or not self._consume_delimiter(closing)
        while has_next:
            key = ""
            if opening == "{":
                if self.peek() != '"':
                    raise self._make_syntax_error("Expecting a name in double quotes", self._offset)
                key = str(self.parse_value(depth))
                self._consume_delimiter(":")
            yield key, self.parse_value(depth)
            has_next = self._consume_delimiter("," + closing) == ","
