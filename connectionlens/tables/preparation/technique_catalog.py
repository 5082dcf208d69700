"""The technique catalog: quality dimensions, analyses, techniques, methods and their conditions."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from connectionlens.tables.preparation.type_inference import ColumnType
from connectionlens.text.word_lists import load_word_file

Conditions = Mapping[str, list[str] | dict[str, float]]


@dataclass(frozen=True)
class Technique:
    improves: str
    benefits: Sequence[str]
    when: Conditions
    reason: str
    #: None if the technique is never accepted by default.
    accept: Conditions | None = None
    scope: str = "column"
    methods: Sequence[str] = ()


@dataclass(frozen=True)
class ImplementationMethod:
    does: str
    types: Sequence[str] = field(default=tuple(ColumnType))


@dataclass(frozen=True)
class Algorithm:
    goals: Sequence[str]
    family: str
    #: A key of `regressors.REGRESSORS`.
    model: str


@dataclass(frozen=True)
class TechniqueCatalog:
    #: The description of each quality dimension's metric.
    dimensions: dict[str, str]
    #: The target type of each analysis: `classes`, `numbers`, or empty.
    analyses: dict[str, str]
    algorithms: dict[str, Algorithm]
    techniques: dict[str, Technique]
    methods: dict[str, ImplementationMethod]


@cache
def load_technique_catalog() -> TechniqueCatalog:
    graph = load_word_file("tables/preparation/knowledge")
    return TechniqueCatalog(
        graph["dimension"],
        {name: node.get("target", "") for name, node in graph["analysis"].items()},
        {name: Algorithm(**node) for name, node in graph["algorithm"].items()},
        {name: Technique(**node) for name, node in graph["technique"].items()},
        {name: ImplementationMethod(**node) for name, node in graph["method"].items()},
    )


def evaluate_conditions(conditions: Conditions, features: Mapping[str, Any]) -> bool:
    """Return whether `features` satisfy all `conditions`."""
    return all(
        features[name] in allowed
        if isinstance(allowed, list)
        else allowed.get("above", -math.inf) < features[name] <= allowed.get("at_most", math.inf)
        for name, allowed in conditions.items()
    )
