"""ConnectionLens: loads documents of any format into one graph, and finds how their entities are connected."""

from connectionlens import import_path  # noqa: F401 (it must run before any other import)
from connectionlens.lens import Lens, open
from connectionlens.model.errors import IncompleteGraphWarning, LensError
from connectionlens.model.table import Table

__all__ = ["IncompleteGraphWarning", "Lens", "LensError", "Table", "open"]
