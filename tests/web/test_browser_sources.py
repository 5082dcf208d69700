"""Uploading, monitoring and removing sources in a browser."""

import networkx
from playwright.sync_api import expect

from tests.helpers import write_files
from tests.web.helpers import (
    MARKUP,
    click_button,
    click_link,
    download_file,
    start_server,
    submit_connect_query,
)


def drop_files(page, *paths):
    """Simulate a drag from the desktop, the only kind that gives the page directory entries."""
    session = page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(path) for path in paths], "dragOperationsMask": 1}
    for event_type in "dragEnter", "dragOver", "drop":
        session.send("Input.dispatchDragEvent", {"type": event_type, "x": 900, "y": 90, "data": data})


def test_workflow_from_upload_to_export(open_app, api, tmp_path):
    files = {
        f"{MARKUP}.html": "<html><script>alert(2)</script><img src='http://elsewhere.invalid/a.png'><p>😀 "
        "&lt;b&gt;Margaret Holloway&lt;/b&gt; is a director of Halden Biotech in London.</p></html>",
        "notes.txt": "Victor Lindqvist sold his shares in Westmere Logistics last spring.",
        "broken.pdf": "%PDF-1.7 and nothing more",
    }
    page = open_app(api)
    expect(page.get_by_role("heading", name="Start an investigation")).to_be_visible()
    assert "token" not in page.url

    click_link(page, "Sources")
    page.locator("input[multiple]").set_input_files(sorted(write_files(tmp_path, files).iterdir()))
    expect(page.get_by_role("progressbar").first).to_be_visible()
    expect(page.locator("#activity")).to_contain_text("2 files loaded, 1 failed")
    expect(page.get_by_role("row", name="broken.pdf")).to_contain_text("corrupt")
    expect(page.get_by_role("row", name=MARKUP)).to_contain_text("loaded")

    page.keyboard.press("/")
    page.keyboard.type("holloway\n")
    expect(page.locator(".hits mark")).to_have_text("Holloway")
    expect(page.locator(".hits .passage")).to_contain_text("<b>Margaret Holloway</b>")
    page.locator(".hits a.citation").click()
    expect(page.locator(".mention[data-kind=organization]")).to_have_text("Halden Biotech")

    click_link(page, "Halden Biotech")
    page.get_by_label("Merge with another entity").fill("westm")
    page.get_by_role("option", name="Westmere Logistics").click()
    expect(page.locator(".heading")).to_contain_text("in 2 sources")

    submit_connect_query(page, "Margaret Holloway", "Victor Lindqvist")
    expect(page.locator(".chain blockquote")).to_contain_text(["is a director of", "sold his shares"])
    evidence = download_file(page, "Evidence file").read_text()
    assert "sold his shares" in evidence
    assert MARKUP not in evidence
    assert "notes.txt" in evidence
    assert "uploads/" not in evidence
    assert "&lt;img src=x" in evidence

    click_link(page, "Review")
    click_link(page, "Decisions")
    page.get_by_role("row", name="merge").get_by_role("button", name="Undo").click()
    expect(page.locator("tbody")).to_contain_text("undone")
    submit_connect_query(page, "Margaret Holloway", "Victor Lindqvist")
    # broken.pdf was not read, so the absence of a connection is not asserted.
    expect(page.get_by_text("Nothing was found so far.")).to_be_visible()

    click_link(page, "Overview")
    graph = networkx.read_graphml(download_file(page, "Export the graph"))
    assert {"Halden Biotech", "Westmere Logistics"} <= {label for _, label in graph.nodes(data="label")}

    click_link(page, "Sources")
    click_button(page, f"Remove {MARKUP}.html")
    click_button(page, "Cancel")
    page.get_by_label("Filter by status").select_option("loaded")
    click_button(page, "Remove these")
    expect(page.get_by_role("dialog")).to_contain_text("Remove 2 sources?")
    click_button(page, "Remove")
    expect(page.get_by_text("No row matches")).to_be_visible()
    assert api.get("/api/sources").json()["total"] == 1
    assert not api.get("/api/search?q=holloway").json()["total"]


def test_drop_uploads_directories_and_files(open_app, api, tmp_path):
    # `readEntries` returns 100 entries per call.
    files = {f"box/inner/{number}.csv": f"code\n{4471000 + number}\n" for number in range(101)}
    write_files(tmp_path, {**files, "box/.DS_Store": "x", "loose.csv": "code\n5580317\n"})
    (tmp_path / "empty").mkdir()
    page = open_app(api)
    expect(page.locator(".drop")).to_be_visible()
    drop_files(page, tmp_path / "empty")
    expect(page.locator("#activity")).to_contain_text("contains no file")
    drop_files(page, tmp_path / "box", tmp_path / "loose.csv")
    expect(page.locator("#activity")).to_contain_text("answers can be slow and incomplete")
    expect(page.get_by_role("heading", name="Overview")).to_be_visible()
    click_link(page, "Sources")
    expect(page.get_by_text("102 sources")).to_be_visible()
    expect(page.locator("tbody tr").first).to_contain_text("0.csvUploaded in box/inner/")


def test_upload_applies_encoding_and_rules(open_app, api, lens, typed, tmp_path):
    (file := tmp_path / "staff.csv").write_text("person,size\nΕλένη Παπαδάκη,1\n", "cp1253")
    page = open_app(api, allow_failed_requests=True)
    click_link(page, "Sources")
    expect(page.get_by_text("No file has been added yet.")).to_be_visible()
    page.get_by_text("Options for the next files").click()
    page.get_by_label("Rules file").set_input_files(typed)
    for encoding, expected_text in (
        ("greekish", "Nothing was added. Unknown encoding"),
        ("cp1253", "1 file loaded"),
    ):
        page.get_by_label("Encoding").fill(encoding)
        page.locator("input[multiple]").set_input_files(file)
        expect(page.locator("#activity")).to_contain_text(expected_text)
    assert [(entity.name, entity.type) for entity in lens.entities()] == [("Ελένη Παπαδάκη", "person")]


def test_drop_outside_drop_zone_is_ignored(open_app, sample_api, tmp_path):
    write_files(tmp_path, {"page.html": "<script>alert(1)</script>"})
    page = open_app(sample_api)
    click_link(page, "Screen")
    drop_files(page, tmp_path / "page.html")
    expect(page.locator("#toast")).to_contain_text("Nothing was added")
    assert not sample_api.get("/api/jobs").json()


def test_stop_cancels_pending_uploads(open_app, api, tmp_path):
    page = open_app(api)
    # The first upload never gets a response.
    page.route("**/api/sources?name=a.csv*", lambda _: None)
    write_files(tmp_path, {"a.csv": "code\n1\n", "b.csv": "code\n2\n"})
    page.locator("input[multiple]").set_input_files([tmp_path / "a.csv", tmp_path / "b.csv"])
    click_button(page, "Stop uploading")
    expect(page.get_by_role("alert")).to_contain_text("2 files not uploaded")
    assert not api.get("/api/jobs").json()


def test_reload_during_upload_reports_missing_files(open_app, api, tmp_path):
    page = open_app(api)
    page.route("**/api/sources?name=b.csv*", lambda _: None)
    write_files(tmp_path, {name: f"code\n{name}\n" for name in ("a.csv", "b.csv", "c.csv")})
    with page.expect_request("**/api/sources?name=b.csv*"):
        page.locator("input[multiple]").set_input_files(sorted(tmp_path.iterdir()))
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("interrupted: 2 files not uploaded")


def test_progress_bar_survives_failed_request(open_app, api, lens, tmp_path):
    page = open_app(api, allow_failed_requests=True)
    with lens._db.acquire_write_lock():
        page.locator("input[multiple]").set_input_files(
            write_files(tmp_path, {"a.csv": "code\n1\n"}) / "a.csv"
        )
        expect(page.locator(".meter")).to_contain_text("Waiting")
        page.route("**/api/jobs*", lambda route: route.abort(), times=1)
        expect(page.locator(".meter")).to_contain_text("Progress is unknown")
    expect(page.locator("#activity")).to_contain_text("1 file loaded")


def test_incomplete_graph_is_reported_on_every_page_until_finished(open_app, api, lens, typed, tmp_path):
    rows = "person,company\nIda Brandvold,Norvex Labs\nAmadou Keita,Talmor Trust\n"
    lens.load(write_files(tmp_path, {"staff.csv": rows}), rules=typed, entities=False)
    page = open_app(api)
    for path in "/entities", "/search?q=absent", "/connect?name=Ida+Brandvold&name=Amadou+Keita":
        page.visit(path)
        expect(page.locator("#completeness")).to_contain_text("Finish now")
        expect(page.locator("main .empty")).to_contain_text("The graph is incomplete")
    click_button(page, "Finish now")
    expect(page.locator("#completeness")).to_be_empty()
    page.reload()
    expect(page.get_by_text("No connection was found.")).to_be_visible()


def test_unavailable_model_is_replaced_without_terminal(open_app, lens, tmp_path):
    text = "Ida Brandvold said on Monday that she had left the board of the company in Oslo."
    with start_server(lens, models={"en": str(tmp_path / "missing")}) as api:
        page = open_app(api)
        page.locator("input[multiple]").set_input_files(write_files(tmp_path, {"a.txt": text}) / "a.txt")
        expect(page.locator("#activity")).to_contain_text("cannot be used for English")
        expect(page.locator("body")).not_to_contain_text("connectionlens extract")
        click_button(page, "Try the default model")
        expect(page.locator("#activity")).to_contain_text("Processing has ended")
        expect(page.locator("#completeness")).to_be_empty()
        page.close()
    assert lens.entities("Ida Brandvold")


def test_default_model_marks_names_in_french_document(open_app, api, tmp_path):
    text = (
        "Le rapport a été remis hier soir. Hélène Marchais, qui dirige le groupe Valtrane depuis trois ans, "
        "a rencontré les élus à Bordeaux pour leur présenter son projet d'usine."
    )
    page = open_app(api)
    page.locator("input[multiple]").set_input_files(write_files(tmp_path, {"note.txt": text}) / "note.txt")
    expect(page.locator("#activity")).to_contain_text("1 file loaded")
    page.visit("/search?q=helene")
    page.locator(".hits a.citation").click()
    for kind, name in ("person", "Hélène Marchais"), ("organization", "Valtrane"), ("location", "Bordeaux"):
        expect(page.locator(f".mention[data-kind={kind}]")).to_contain_text([name])
    expect(page.locator("#completeness")).to_be_empty()
