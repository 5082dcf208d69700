"""The types that the similarity link rules share."""

from enum import StrEnum
from typing import NamedTuple

from connectionlens.names.parser import ParsedName
from connectionlens.resolution.clustering import Cluster
from connectionlens.resolution.local_entity import LocalEntity


class LinkLabel(StrEnum):
    """The label of a similarity link, as stored and shown."""

    SAME_ENTITY = "likely the same as"
    SUBSIDIARY = "subsidiary of"
    SAME_GROUP = "in the same group as"


class BlockMember(NamedTuple):
    """An entity in one block: the local entity that has the block's key, and its whole cluster."""

    local_entity: LocalEntity
    cluster: Cluster

    @property
    def name(self) -> ParsedName:
        return self.local_entity.name


class ScoredPair(NamedTuple):
    """A proposed link. For `LinkLabel.SUBSIDIARY`, `target` is the parent."""

    origin: BlockMember
    target: BlockMember
    label: LinkLabel
    confidence: float
    reasons: str
