"""Replace absolute local paths, which can identify a source, by paths relative to what was loaded."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from typing import Any, TypeVar, cast

T = TypeVar("T")

_FILE_URI_PATTERN = re.compile(r"file:///[^\s<>\"]*")


class PathRedactor:
    def __init__(self, relative_paths: Mapping[str, str]) -> None:
        self._relative_paths = relative_paths
        # RDF resolves a relative IRI against its file's URI, and `..` can lead to any ancestor directory.
        roots = {Path(path.removesuffix(relative_path)) for path, relative_path in relative_paths.items()}
        self._directory_uris = {
            directory.as_uri() for root in roots if root.is_absolute() for directory in (root, *root.parents)
        }

    def redact_text(self, text: str) -> str:
        """Shorten the source path in `text`, if it is `PATH` or `PATH: LOCATION`, or else the file URIs in it."""
        for path_end in re.finditer(r": |\Z", text) if text.startswith("/") else ():
            if relative_path := self._relative_paths.get(text[: path_end.start()]):
                return relative_path + text[path_end.start() :]
        return _FILE_URI_PATTERN.sub(self._redact_uri, text) if "file:///" in text else text

    def redact_rows(self, rows: Iterable[Sequence[Any]]) -> Iterator[list[Any]]:
        return ([self.redact_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)

    def redact_result(self, value: T) -> T:
        """Return a copy of a result dataclass with all its strings redacted, at any depth."""
        if isinstance(value, str):
            return cast(T, self.redact_text(value))
        if isinstance(value, tuple):
            return cast(T, tuple(map(self.redact_result, value)))
        if not is_dataclass(value) or isinstance(value, type):
            return value
        changes = {field.name: self.redact_result(getattr(value, field.name)) for field in fields(value)}
        if changes.get("quotation") != getattr(value, "quotation", None):
            # The offsets refer to the original quotation.
            changes["highlights"] = ()
        return replace(value, **changes)

    def _redact_uri(self, match: re.Match[str]) -> str:
        directory_uri = match[0]
        while "/" in directory_uri.removeprefix("file:///"):
            directory_uri = directory_uri.rpartition("/")[0]
            if directory_uri in self._directory_uris:
                return match[0].removeprefix(f"{directory_uri}/")
        return match[0]
