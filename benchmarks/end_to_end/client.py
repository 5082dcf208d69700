"""Starts a server in a subprocess, and calls its HTTP API."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit


class Client:
    """Each method raises `RuntimeError` for an error status, and returns the decoded JSON or else the bytes."""

    def __init__(self, link: str) -> None:
        parts = urlsplit(link)
        self._connection = HTTPConnection(parts.netloc, timeout=600)
        token = parts.query.removeprefix("token=")
        self._headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}

    def get(self, path: str, /, **query: object) -> Any:
        return self.send_request("GET", path, None, query)

    def post(self, path: str, body: object = None, /, **query: object) -> Any:
        """Post the content of `body` if it is a `Path`, or else `body` as JSON."""
        content = body.read_bytes() if isinstance(body, Path) else json.dumps(body).encode()
        return self.send_request("POST", path, content, query)

    def send_request(self, method: str, path: str, body: bytes | None, query: dict[str, object]) -> Any:
        self._connection.request(method, f"/api/{path}?{urlencode(query, doseq=True)}", body, self._headers)
        response = self._connection.getresponse()
        content = response.read()
        if response.status >= 300:
            raise RuntimeError(f"{method} {path} returned {response.status}: {content!r}")
        return json.loads(content) if content and "json" in response.headers["Content-Type"] else content

    def is_job_active(self) -> bool:
        return any(job["state"] in ("waiting", "running") for job in self.get("jobs"))

    def run_job(self, path: str, body: object = None, /, **query: object) -> None:
        """Post a request that starts a job, and wait until that has ended."""
        self.post(path, body, **query)
        while self.is_job_active():
            time.sleep(0.2)
        if error := self.get("jobs")[-1]["error"]:
            raise RuntimeError(f"The job of {path} failed: {error}")


@contextmanager
def start_server(*arguments: object) -> Iterator[str]:
    """Run a module in a subprocess, and yield the URL that it prints."""
    command = [sys.executable, "-m", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.terminate()
