"""The public Python API."""

from pathlib import Path

from connectionlens.api.benchmark import BenchmarkApi
from connectionlens.api.cases import CaseApi
from connectionlens.api.exporting import ExportOperations
from connectionlens.api.ingest import IngestApi
from connectionlens.api.query import QueryOperations
from connectionlens.api.review import ReviewApi
from connectionlens.api.structure import StructureApi
from connectionlens.api.tables import TableApi
from connectionlens.api.watchlists import WatchlistApi


class Lens(IngestApi, QueryOperations, ExportOperations, StructureApi, BenchmarkApi):
    """A graph. Each method corresponds to the command of the same name and returns typed objects."""

    @property
    def review(self) -> ReviewApi:
        """Review decisions: `null`, `keep`, `merge`, `split`, `key`, `queue`, `undo`, `log`."""
        return ReviewApi(self)

    @property
    def watchlist(self) -> WatchlistApi:
        """Saved lists of names: `add`, `list`, `hits`, `dismiss`, `remove`."""
        return WatchlistApi(self)

    @property
    def case(self) -> CaseApi:
        """Saved findings: `add`, `note`, `list`, `show`, `export`, `remove`."""
        return CaseApi(self)

    @property
    def table(self) -> TableApi:
        """Table operations: `link`, `check`, `repair`, `query`, `profile`, `advise`, `prepare`, `learn`."""
        return TableApi(self)


def open(db: str | Path | None = None) -> Lens:
    """Return the graph at `db`, a directory or a URL. Default: `$CONNECTIONLENS_DB`, else `./lens-data`.

    Use it as a context manager, so that a directory's embedded server stops on exit.
    """
    return Lens(db)
