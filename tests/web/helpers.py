"""Starts a test server, and drives its pages."""

import threading
import time
from contextlib import contextmanager
from pathlib import Path

import httpx

from connectionlens.web.server import Server

MARKUP = "<img src=x onerror=alert(1)>"
#: Cytoscape.js registers its instance on the container element.
CYTOSCAPE = "document.querySelector('.drawing')._cyreg.cy"


@contextmanager
def start_server(lens, port=0, models=None):
    server = Server(lens, "127.0.0.1", port, models or {})
    thread = threading.Thread(target=server.run)
    thread.start()
    headers = {"Authorization": f"Bearer {server.token}"}
    try:
        with httpx.Client(base_url=server.origin, headers=headers, timeout=120, trust_env=False) as client:
            client.server = server
            yield client
    finally:
        server.stop()
        thread.join()


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def click_button(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def click_link(scope, name):
    scope.get_by_role("link", name=name, exact=True).first.click()


def download_file(page, button_name):
    with page.expect_download() as download:
        click_button(page, button_name)
    return Path(download.value.path())


def submit_connect_query(page, *names):
    click_link(page, "Connect")
    for position, name in enumerate(names, 1):
        if position > 2:
            click_button(page, "Add a name")
        page.get_by_label(f"Name {position}").fill(name)
    page.keyboard.press("Enter")


def wait_for_graph(page):
    page.wait_for_function(f"() => document.querySelector('.drawing')?._cyreg && {CYTOSCAPE}.edges().length")


def list_graph_labels(page):
    wait_for_graph(page)
    return page.evaluate(f"() => {CYTOSCAPE}.nodes().map((node) => node.data('label'))")


def click_graph_edge(page, selector):
    wait_for_graph(page)
    position = page.evaluate(f"(selector) => {CYTOSCAPE}.$(selector)[0].renderedMidpoint()", selector)
    page.locator(".drawing").click(position=position)
