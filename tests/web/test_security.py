import signal
import socket
import subprocess
from urllib.parse import urlsplit

import httpx
import pytest
from starlette.responses import Response
from starlette.testclient import TestClient

from connectionlens.web.security import SecurityMiddleware
from tests.helpers import build_command, run_cli


@pytest.mark.parametrize("authorization", ["", "Bearer wrong", "Bearer é".encode()])
def test_every_route_requires_token(sample_api, authorization):
    paths = sample_api.get("/openapi.json").json()["paths"]
    assert len(paths) > 20
    for path, methods in paths.items():
        for method in methods:
            assert (
                sample_api.request(method, path, headers={"Authorization": authorization}).status_code == 401
            )


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Host": "127.0.0.1.rebound.example"},
        {"Host": "192.0.2.1"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_foreign_host_or_origin_is_rejected_despite_token(sample_api, headers):
    assert sample_api.get("/api/stats", headers=headers).status_code == 403


@pytest.mark.parametrize("host", ["localhost:9000", "[::1]:9000", "127.0.0.1:9000"])
def test_loopback_host_is_accepted_on_any_port(sample_api, host):
    assert sample_api.get("/api/gaps", headers={"Host": host, "Origin": f"http://{host}"}).status_code == 200


def test_remote_server_accepts_any_ip_address_and_requires_token():
    client = TestClient(SecurityMiddleware(Response(), "secret", {"desk"}, remote=True))

    def get_status(host, token):
        return client.get(
            "/api/stats", headers={"Host": host, "Authorization": f"Bearer {token}"}
        ).status_code

    assert get_status("192.0.2.1:8765", "secret") == get_status("desk:8765", "secret") == 200
    assert get_status("192.0.2.1:8765", "guess") == 401
    assert get_status("rebound.example", "secret") == 403


@pytest.mark.parametrize("path", ["/", "/api/stats", "/api/nothing", "/static/main.js"])
def test_responses_have_security_headers_and_no_cookie(sample_api, path):
    headers = sample_api.get(path).headers
    assert "default-src 'none'" in headers["content-security-policy"]
    assert "unsafe" not in headers["content-security-policy"]
    assert headers["x-content-type-options"] == "nosniff"
    assert headers["cache-control"] == ("no-cache" if "static" in path else "no-store")
    assert "set-cookie" not in headers


def test_serve_creates_graph_prints_link_and_exits_on_sigint(tmp_path):
    (graph_directory := tmp_path / "graph").mkdir()
    serve_command = build_command("serve", "--db", graph_directory, "--port", 0)
    with subprocess.Popen(
        serve_command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            link = urlsplit(process.stdout.readline().strip())
            headers = {"Authorization": f"Bearer {link.query.removeprefix('token=')}"}
            stats = httpx.get(f"http://{link.netloc}/api/stats", headers=headers, timeout=60, trust_env=False)
        finally:
            process.send_signal(signal.SIGINT)
        stderr = process.stderr.read()
    assert link.hostname == "127.0.0.1"
    assert stats.json()["sources"] == 0
    assert process.returncode == 0
    assert "Traceback" not in stderr


def test_serve_reports_port_in_use(sample_address):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        result = run_cli("serve", "--db", sample_address, "--port", listener.getsockname()[1], timeout=120)
    assert result.returncode == 1
    assert "--port" in result.stderr
