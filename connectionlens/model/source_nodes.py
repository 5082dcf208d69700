"""A source as it is read back from storage, for the stages that analyze its structure."""

from typing import TYPE_CHECKING, Any, NamedTuple

from connectionlens.model.tree import Field, Link

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_STRUCTURED_FORMATS = ("csv", "spreadsheet", "parquet", "sqlite", "access", "json", "jsonl", "yaml", "xml")


class SourceInfo(NamedTuple):
    id: int
    path: str
    checksum: str
    preset: str
    #: The load options, as `LoadSettings` stores them.
    settings: dict[str, Any]
    node_count: int
    format: str

    @property
    def needs_discovery(self) -> bool:
        """True for a table, JSON or XML file that no preset describes."""
        return not self.preset and self.format in _STRUCTURED_FORMATS


class SourceNodes(NamedTuple):
    """The nodes of a source as parallel arrays, sorted by id."""

    info: SourceInfo
    node_ids: "NDArray[np.int64]"
    parent_ids: "NDArray[np.int64]"
    record_ids: "NDArray[np.int64]"
    field_ids: "NDArray[np.int64]"
    #: The index in `texts` of each node's value, or -1 if it has none, it is null or its record is superseded.
    text_indices: "NDArray[np.int64]"
    #: The index in `texts` of each node's value if it is null, or else -1.
    null_text_indices: "NDArray[np.int64]"
    texts: list[str]
    fields: dict[int, Field]
    #: The links that the file declares, between node ids.
    links: list[Link]


class SourceLinks(NamedTuple):
    """The links that foreign keys give the references of a source, as parallel arrays."""

    origin_ids: "NDArray[np.int64]"
    target_ids: "NDArray[np.int64]"
    #: The coverage of the reference's field if its key is discovered, or else 0.
    discovered_coverages: "NDArray[np.float32]"
