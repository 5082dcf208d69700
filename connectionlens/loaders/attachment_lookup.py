"""Extracts the attachment at a given location from its container, without parsing the other attachments."""

from connectionlens.loaders import formats
from connectionlens.loaders.archives import is_archive
from connectionlens.loaders.source import Source
from connectionlens.model.errors import InputError
from connectionlens.model.tree import NO_POSITION, ROOT, Tree


class _AttachmentFound(BaseException):
    """Stops the parse. Not an `Exception`, which a loader may catch to report a corrupt file."""

    def __init__(self, source: Source, remaining_location: str) -> None:
        self.source, self.remaining_location = source, remaining_location


class _LookupTree(Tree):
    """Tracks the location of each node, and discards the nodes."""

    def __init__(self, target_location: str) -> None:
        self._target_prefix = f"{target_location}, "
        self._locations = {ROOT: ""}
        super().__init__(lambda *_: None)

    def add(self, parent: int, field: int, text: str | None = None, position: int = NO_POSITION) -> int:
        node, definition = super().add(parent, field, text, position), self.fields[field]
        counter = "" if position == NO_POSITION else definition.counter.replace("%s", str(position))
        self._locations[node] = self._locations.get(parent, "") + definition.step + counter
        return node

    def should_parse_attachment(self, node: int, source: object) -> bool:
        assert isinstance(source, Source)
        prefix = f"{self._locations[node]}, "
        if not self._target_prefix.startswith(prefix):
            return False
        if is_archive(source):
            return True
        raise _AttachmentFound(source, self._target_prefix.removeprefix(prefix).removesuffix(", "))


def read_attachment(container: Source, location: str) -> bytes:
    """Return the bytes of the file at `location`, such as `message 3, attachment 2`. Raise `InputError` if none."""
    try:
        formats.load_source(container, _LookupTree(location))
    except _AttachmentFound as found:
        if found.remaining_location:
            return read_attachment(found.source, found.remaining_location)
        return b"".join(found.source.blocks())
    raise InputError(f"no attachment at {location!r}")
