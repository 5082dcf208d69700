"""The export operation."""

from pathlib import Path
from typing import TYPE_CHECKING

from connectionlens.api.session import Session

if TYPE_CHECKING:
    from connectionlens.explore.results import Answer, Connections


class ExportOperations(Session):
    def export(
        self, file: str | Path, *, to: str | None = None, answer: "Answer | Connections | None" = None
    ) -> list[Path]:
        """Write the whole graph, or the `connect` result `answer`, and return the paths written.

        `to` is `graphml`, `gexf`, `csv`, `nquads` or `ftm`; for an answer also `svg` or `html`. The
        default is inferred from the suffix of `file`.
        """
        from connectionlens.export import export_graph

        output_file = self._resolve_output_path(file)
        with self._read_transaction() as db:
            return export_graph(db, output_file, to, answer)

    def relative_paths(self) -> dict[str, str]:
        """Map each source path to its path relative to what was loaded, which is the form that exports contain."""
        from connectionlens.storage.relative_paths import get_relative_paths

        return get_relative_paths(self._db)
