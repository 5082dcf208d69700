import os
import shutil

import pytest

import connectionlens
from tests.web.helpers import start_server

#: Long enough to load a model on a busy machine.
_TIMEOUT_MS = int(os.environ.get("BROWSER_TIMEOUT_MS", 120_000))


@pytest.fixture
def api(lens):
    """An HTTP client of a server on the empty graph `lens`."""
    with start_server(lens) as client:
        yield client


@pytest.fixture(scope="module")
def sample_api(sample_address):
    """An HTTP client of a server on the sample graph, which tests must not modify."""
    with connectionlens.open(sample_address) as lens, start_server(lens) as client:
        yield client


@pytest.fixture(scope="module")
def _browser():
    from playwright.sync_api import expect, sync_playwright

    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium")
    if not chromium:
        pytest.skip("These tests need Chromium, on PATH or named by $CHROMIUM.")
    expect.set_options(timeout=_TIMEOUT_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--disable-gpu", "--disable-quic"]
        )
        yield browser
        browser.close()


@pytest.fixture
def open_app(_browser, request):
    """Opens a server's link. The test fails on a console error, a native dialog or a request to another host."""
    if "api" in request.fixturenames:
        # Started first, the server stops after the page closes, so that no request in flight is refused.
        request.getfixturevalue("api")
    context = _browser.new_context(viewport={"width": 1280, "height": 720})
    context.set_default_timeout(_TIMEOUT_MS)
    errors = []

    def open_page(client, allow_failed_requests=False):
        origin = client.server.origin

        def on_console(message):
            if message.type == "error" and not (
                allow_failed_requests and "Failed to load resource" in message.text
            ):
                errors.append(message.text)

        def on_request(request):
            if not request.url.removeprefix("blob:").startswith(f"{origin}/"):
                errors.append(request.url)

        def on_dialog(dialog):
            if dialog.type != "beforeunload":
                errors.append(dialog.message)
            dialog.accept()

        page = context.new_page()
        page.on("console", on_console)
        page.on("pageerror", errors.append)
        page.on("dialog", on_dialog)
        context.on("request", on_request)
        page.goto(client.server.link)
        page.visit = lambda path: page.goto(origin + path)
        return page

    yield open_page
    context.close()
    assert not errors
