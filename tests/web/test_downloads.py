import io
import zipfile

import pytest
from PIL import Image

from connectionlens.model.errors import InputError
from connectionlens.web import page_renderer


@pytest.mark.parametrize("to", ["graphml", "gexf", "nquads", "ftm"])
def test_export_matches_python_api(sample_api, sample, tmp_path, to):
    (file,) = sample.export(tmp_path / "graph", to=to)
    lines = sample_api.get("/api/export", params={"to": to}).content.splitlines()
    assert sorted(lines) == sorted(file.read_bytes().splitlines())
    assert not list(sample.inbox().iterdir())


def test_csv_export_contains_every_table(sample_api, sample, tmp_path):
    archive = zipfile.ZipFile(io.BytesIO(sample_api.get("/api/export?to=csv").content))
    assert sorted(archive.namelist()) == [file.name for file in sample.export(tmp_path / "graph.csv")]


@pytest.mark.parametrize("to", ["html", "svg"])
def test_evidence_report_matches_python_api(sample_api, sample, tmp_path, to):
    names = ["Margaret Holloway", "Elena Marchetti"]
    connections = sample_api.get("/api/connect", params={"name": names}).json()
    response = sample_api.post("/api/evidence", params={"to": to}, json=connections)
    (file,) = sample.export(tmp_path / "evidence", to=to, answer=sample.connect(*names))
    assert response.content == file.read_bytes()
    assert response.headers["content-type"] == "application/octet-stream"


def test_render_page_selects_tiff_frame():
    scan = io.BytesIO()
    Image.new("L", (40, 20), 255).save(scan, "TIFF", save_all=True, append_images=[Image.new("L", (40, 20))])
    assert Image.open(io.BytesIO(page_renderer.render_page_png(scan.getvalue(), 2))).getpixel((5, 5)) == (
        0,
        0,
        0,
        255,
    )


def test_render_page_rejects_unpaged_format():
    with pytest.raises(InputError, match="Cannot render"):
        page_renderer.render_page_png(b"<html><script>alert(1)</script>", 1)
