"""Watchlists and cases in a browser."""

from urllib.parse import urlsplit

from playwright.sync_api import expect

from tests.helpers import write_files
from tests.web.helpers import (
    MARKUP,
    click_button,
    click_link,
    download_file,
    list_graph_labels,
    start_server,
    submit_connect_query,
)


def submit_dialog(page, label, text, button_name):
    dialog = page.get_by_role("dialog")
    dialog.get_by_label(label).first.fill(text)
    click_button(dialog, button_name)


def test_watchlist_reports_upload_and_keeps_dismissal_after_restart(open_app, lens, typed, tmp_path):
    write_files(
        tmp_path, {"staff.csv": "person,company\nIda Brandvold,Norvex Labs\nAmadou Keita,Talmor Trust\n"}
    )
    with start_server(lens) as api:
        page = open_app(api, allow_failed_requests=True)
        click_link(page, "Screen")
        page.get_by_label("One name a line").fill(f"Brandvold, Ida\nAmadou Keita; {MARKUP}")
        click_button(page, "Screen these names")
        click_button(page, "Save as a watchlist")
        submit_dialog(page, "Name of the watchlist", MARKUP, "Save")
        expect(page.get_by_text("No hit.")).to_be_visible()

        click_link(page, "Sources")
        page.get_by_text("Options for the next files").click()
        page.get_by_label("Rules file").set_input_files(typed)
        page.locator("input[multiple]").set_input_files(tmp_path / "staff.csv")
        click_link(page, "2 new watchlist hits")
        click_button(page.get_by_role("row", name="Brandvold"), "Dismiss")
        expect(page.locator("tbody tr")).to_have_count(1)
    click_link(page, "Dismissed")
    expect(page.get_by_role("alert")).to_contain_text("does not respond")

    with start_server(lens, urlsplit(api.server.origin).port) as restarted_api:
        page.reload()
        expect(page.get_by_role("alert")).to_contain_text("Open the link")
        page.visit(f"/watchlists?hits=dismissed&token={restarted_api.server.token}")
        expect(page.locator("tbody tr")).to_contain_text(["Ida Brandvold"])
        expect(page.locator("tbody")).to_contain_text(MARKUP)


def test_case_keeps_items_notes_and_verdicts(open_app, api, lens, typed, tmp_path):
    files = {
        name: f"person,company\n{person},Norvex Labs\n"
        for name, person in [("a.csv", "Ida Brandvold"), ("b.csv", "Amadou Keita")]
    }
    lens.load(write_files(tmp_path, files), rules=typed)
    page = open_app(api)
    submit_connect_query(page, "Ida Brandvold", "Amadou Keita")
    answer_url = page.url
    click_button(page, "Add to a case")
    submit_dialog(page, "Case", MARKUP, "Add")
    expect(page.locator("#toast")).to_contain_text(f"Added to {MARKUP}")
    for selector, item_count in (".chain a.citation", 2), (".mention[data-kind=organization]", 3):
        page.locator(selector).first.click()
        expect(page.locator(".answers")).to_have_count(0)
        click_button(page, "Add to a case")
        with page.expect_response("**/api/case/items"):
            click_button(page.get_by_role("dialog"), "Add")
        assert lens.case.list()[0].items == item_count

    click_link(page, "Cases")
    click_link(page.locator("main"), MARKUP)
    assert len(list_graph_labels(page)) == 4
    first_step = page.locator(".step").first
    click_button(first_step, "Add a note")
    submit_dialog(page, "Note", f"{MARKUP}\nsecond line", "Save")
    expect(first_step.locator(".case-note")).to_contain_text(MARKUP)
    click_button(first_step, "False")
    expect(first_step).to_contain_text("Later answers avoid this step.")
    report = download_file(page, "Evidence file").read_text()
    assert "Marked as FALSE" in report and MARKUP not in report

    page.goto(answer_url)
    expect(page.locator("main")).to_contain_text("1 answer was skipped")
    lens.remove("a.csv")
    page.go_back()
    expect(page.locator(".case-items > li").first).to_contain_text("has been removed")
    expect(page.locator("main")).not_to_contain_text("Brandvold")
