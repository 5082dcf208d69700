"""Routes that export the graph or an answer as a file."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, Literal

from fastapi import APIRouter, Response
from fastapi.responses import StreamingResponse

from connectionlens.explore.results import Connections
from connectionlens.web.state import AppStateDependency

router = APIRouter(tags=["export"], default_response_class=Response)

#: Browsers never render this type, so a download cannot run scripts in the app's origin.
DOWNLOAD_MEDIA_TYPE = "application/octet-stream"


@router.get("/export")
def export_graph(
    state: AppStateDependency, to: Literal["graphml", "gexf", "csv", "nquads", "ftm"]
) -> Response:
    """Export the whole graph. `csv` is a zip archive of its tables."""
    with state.uploads.create_temp_directory() as temp_directory:
        (output_directory := temp_directory / "graph").mkdir()
        path, *_ = state.lens.export(output_directory / f"graph.{to}", to=to)
        if to == "csv":
            path = Path(shutil.make_archive(str(output_directory), "zip", output_directory))
        # The open file stays readable after its directory is deleted, until the response closes it.
        return StreamingResponse(_read_chunks(path.open("rb")), media_type=DOWNLOAD_MEDIA_TYPE)


@router.post("/evidence")
def export_evidence(
    state: AppStateDependency, connections: Connections, to: Literal["html", "svg"] = "html"
) -> Response:
    """Render a `/connect` response as an HTML report with every quotation and its source, or as an image."""
    with state.uploads.create_temp_directory() as directory:
        (path,) = state.lens.export(directory / "evidence", to=to, answer=connections)
        return Response(path.read_bytes(), media_type=DOWNLOAD_MEDIA_TYPE)


def _read_chunks(file: BinaryIO) -> Iterator[bytes]:
    with file:
        yield from iter(lambda: file.read(1 << 20), b"")
