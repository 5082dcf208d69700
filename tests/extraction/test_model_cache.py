import hashlib
import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from connectionlens.extraction import Extractor
from connectionlens.extraction.model_cache import build_directory_once, resolve_model_name
from connectionlens.model.errors import ModelUnavailableError

CONTENT = bytes(range(256)) * 40
REVISION = "a" * 40
DOWNLOAD_PROGRAM = f"""
from connectionlens.extraction.model_cache import download_verified_file
from connectionlens.model.errors import ModelUnavailableError
try:
    print(download_verified_file("owner/model", "{REVISION}", "weights", "{hashlib.sha256(CONTENT).hexdigest()}"))
except ModelUnavailableError as error:
    print(error)
"""


class FakeHubHandler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_response(200)
        for name, value in {
            "X-Repo-Commit": REVISION,
            "ETag": '"abc"',
            "Content-Length": len(CONTENT),
        }.items():
            self.send_header(name, str(value))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(CONTENT[: self.server.byte_limit])

    def log_message(self, *_):
        pass


@pytest.fixture
def hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), FakeHubHandler) as server:
        server.byte_limit = None
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def run_program(program, directory, **variables):
    environment = {**os.environ, "HF_HUB_CACHE": str(directory / "hub"), "NO_PROXY": "127.0.0.1", **variables}
    command = [sys.executable, "-P", "-c", program]
    return subprocess.run(
        command, env=environment, cwd=directory, check=True, capture_output=True, text=True
    ).stdout


def test_interrupted_or_corrupt_download_is_reported_and_then_repaired(hub, tmp_path):
    def download():
        return run_program(
            DOWNLOAD_PROGRAM, tmp_path, HF_ENDPOINT=f"http://127.0.0.1:{hub.server_port}"
        ).strip()

    hub.byte_limit = 100
    assert "failed or was interrupted" in download()
    hub.byte_limit = None
    file = tmp_path / download()
    assert file.read_bytes() == CONTENT
    file.write_bytes(CONTENT[:100])
    assert (tmp_path / download()).read_bytes() == CONTENT


def test_file_in_the_working_directory_is_not_taken_for_a_named_model(tmp_path):
    marker = tmp_path / "unpickled"
    (tmp_path / "flair").mkdir()
    for name in ("flair/ner-french", "tagger.pt"):
        (tmp_path / name).write_bytes(f"cos\nmkdir\n(V{marker}\ntR.".encode())
    program = """
import json
from connectionlens.extraction import Extractor
from connectionlens.model.errors import ModelUnavailableError
for name in ("flair/ner-french", "tagger.pt"):
    try:
        Extractor({"fr": name}, "compiled", 1).load_model("fr")
    except ModelUnavailableError as error:
        print(json.dumps(str(error)))
"""
    hub_message, path_message = map(
        json.loads, run_program(program, tmp_path, HF_HUB_OFFLINE="1").splitlines()
    )
    assert "write ./flair/ner-french" in hub_message
    assert "relative path" in path_message
    assert not marker.exists()


def test_spacy_name_is_not_looked_up_in_the_working_directory(tmp_path, monkeypatch):
    (tmp_path / "xx_pipeline").mkdir()
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ModelUnavailableError, match="not installed"):
        Extractor({"fr": "spacy:xx_pipeline"}, "compiled", 1).load_model("fr")


def test_only_names_written_as_paths_are_made_absolute(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert resolve_model_name("./models/ner") == str(tmp_path / "models" / "ner")
    assert resolve_model_name("tagger.pt") == str(tmp_path / "tagger.pt")
    assert resolve_model_name("spacy:./pipeline") == f"spacy:{tmp_path / 'pipeline'}"
    assert resolve_model_name("models/ner") == "models/ner"


def test_directory_is_built_once_and_atomically(tmp_path):
    def interrupt_build(directory):
        (directory / "partial").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        build_directory_once(tmp_path / "model", interrupt_build)
    builds = []
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: build_directory_once(tmp_path / "model", builds.append), range(4)))
    assert len(builds) == 1
    assert list((tmp_path / "model").iterdir()) == []
