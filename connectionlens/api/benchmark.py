"""Benchmarks a build of the user's files."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from connectionlens.api.ingest import IngestApi, Paths
from connectionlens.api.listing import ListingApi
from connectionlens.model.errors import LensError
from connectionlens.model.results import FieldSummary, Report

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_PLOTTED_FIELDS = 10


@dataclass(frozen=True, slots=True)
class BenchmarkResult:
    """The reports of one build with the null filter and one without."""

    filtered: Report
    unfiltered: Report
    #: The fields of the filtered build, by descending extraction time.
    fields: list[FieldSummary]

    def plot(self, file: str | Path) -> None:
        """Write both charts to `file`, as PNG, SVG or PDF according to its suffix."""
        from matplotlib.figure import Figure

        figure = Figure(figsize=(11, 4), layout="constrained")
        stages, fields = figure.subplots(1, 2)
        _draw_bar_chart(
            stages,
            "Seconds by stage",
            {"with the filter": self.filtered.seconds, "without": self.unfiltered.seconds},
        )
        seconds_by_field = {
            row.field[-40:].replace("$", r"\$"): row.seconds for row in self.fields[:_MAX_PLOTTED_FIELDS]
        }
        _draw_bar_chart(fields, "Seconds of extraction by field", {"with the filter": seconds_by_field})
        stages.legend()
        try:
            figure.savefig(file)
        except (OSError, ValueError) as error:
            raise LensError(f"Cannot write {file}: {error}") from error


def _draw_bar_chart(axes: "Axes", title: str, series: Mapping[str, Mapping[str, float]]) -> None:
    names, height = list(next(iter(series.values()))), 0.8 / len(series)
    for series_index, (label, seconds) in enumerate(series.items()):
        positions = [row - 0.4 + (series_index + 0.5) * height for row in range(len(names))]
        axes.barh(positions, [seconds.get(name, 0) for name in names], height, label=label)
    axes.set_yticks(range(len(names)), names)
    axes.invert_yaxis()
    axes.set_title(title)


class _TemporaryGraph(IngestApi, ListingApi):
    pass


class BenchmarkApi:
    def bench(self, paths: Paths, **options: Any) -> BenchmarkResult:
        """Load `paths` into two temporary graphs, with and without the null filter. `options` are those of `load`."""
        paths = paths if isinstance(paths, str | Path) else list(paths)
        with tempfile.TemporaryDirectory(prefix="lens-bench-") as temp_directory:
            with _TemporaryGraph(Path(temp_directory, "filtered")) as lens:
                filtered = lens.load(paths, **options)
                fields = sorted((row for row in lens.fields() if row.seconds), key=lambda row: -row.seconds)
            options["filter"] = "off"
            with _TemporaryGraph(Path(temp_directory, "unfiltered")) as lens:
                return BenchmarkResult(filtered, lens.load(paths, **options), fields)
