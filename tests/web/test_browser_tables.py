"""The table pages in a browser."""

import csv
import random

import pytest
from playwright.sync_api import expect

from tests.helpers import write_files
from tests.web.helpers import MARKUP, click_button, click_link, download_file


def read_csv_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def table_file(tmp_path):
    """60 invented people. Row 8 has a wrong city and row 10 no amount; row 61 repeats row 1 with a typo."""
    rng = random.Random(1)

    def generate_word():
        return "".join(rng.choice("bdfgklmnprstv") + rng.choice("aeiou") for _ in range(4)).title()

    cities = {"75001": "Paris", "69001": "Lyon", "13001": MARKUP}
    rows = [
        [
            f"{generate_word()} {generate_word()}",
            f"{generate_word()} Street",
            *list(cities.items())[index % 3],
            100 + index,
        ]
        for index in range(60)
    ]
    rows[7][3], rows[9][4] = "Lyonn", "N/A"
    rows.append([rows[0][0][:-1], *rows[0][1:]])
    lines = ["full_name,street,zip,city,amount", *(",".join(map(str, row)) for row in rows)]
    return write_files(tmp_path, {"people.csv": "\n".join(lines)}) / "people.csv"


@pytest.fixture
def page(open_app, api, table_file):
    """A page on which `table_file` has been opened."""
    page = open_app(api)
    click_link(page, "Tables")
    page.locator("input[name=file]").set_input_files(table_file)
    click_button(page, "Open this file")
    expect(page.locator(".heading")).to_contain_text("61 rows, 5 columns")
    return page


def test_profile_and_preparation_apply_only_accepted_steps(page, lens):
    expect(page.get_by_role("row", name="amount")).to_contain_text("Disguised nulls: 1N/A")
    expect(page.get_by_role("row", name="city")).to_contain_text(MARKUP)
    click_link(page, "Prepare")
    checkboxes = page.locator("tbody input[type=checkbox]")
    expect(checkboxes.first).to_be_visible()
    for checkbox in checkboxes.all():
        checkbox.set_checked(
            "amount" in checkbox.get_attribute("aria-label")
            and "null" in checkbox.get_attribute("aria-label")
        )
    page.reload()
    click_button(page, "Apply to a copy")
    expect(page.get_by_role("heading", name="1 change; the copy has 61 rows")).to_be_visible()
    assert read_csv_rows(download_file(page, "Download the copy"))[9]["amount"] == ""
    assert "accept = false" in download_file(page, "Download the pipeline").read_text()
    assert not lens.sources()


def test_check_lists_violations_and_repairs_copy(page):
    click_link(page, "Check")
    click_link(page, "zip -> city")
    expect(page.locator(".table tbody")).to_contain_text("Lyonn × 1")
    click_button(page, "Show 20 rows")
    expect(page.locator(".inspector tbody tr")).to_have_count(20)
    assert read_csv_rows(download_file(page, "Repaired copy"))[7]["city"] == "Lyon"
    page.go_back()
    expect(page.locator(".table")).to_have_count(0)


def test_link_uses_labels(page):
    click_link(page, "Link")
    expect(page.locator(".matches li")).to_contain_text(["1 and 61"])
    click_button(page.locator(".matches li"), "Different")
    page.reload()
    expect(page.get_by_text("Labelled: 0 the same, 1 different.")).to_be_visible()
    expect(page.get_by_role("heading", name="0 pairs")).to_be_visible()
    assert read_csv_rows(download_file(page, "Download the labels")) == [
        {"left": "1", "right": "61", "label": "no"}
    ]


def test_table_reference_must_be_upload_or_loaded_source(api, lens, table_file):
    assert api.get("/api/tables/rows", params={"table": str(table_file)}).status_code == 404
    lens.load(table_file, entities=False)
    table_file.unlink()
    excerpt = api.get("/api/tables/rows", params={"table": str(table_file), "row": [8, 99]}).json()
    assert excerpt["row_count"] == 61
    assert "Lyonn" in excerpt["rows"]["8"]


def test_links_of_loaded_table_go_to_review_queue_or_are_merged_on_request(open_app, api, lens, table_file):
    lens.load(table_file)
    page = open_app(api)
    click_link(page, "Tables")
    click_button(page, "Open these records")
    click_link(page, "Link")
    click_button(page, "Send to Review")
    click_link(page.locator("#toast"), "Review")
    expect(page.locator("main [role=status]")).to_contain_text("people.csv")
    entity_count = lens.stats().entities
    page.go_back()
    click_button(page, "Merge in the graph")
    click_button(page.get_by_role("dialog"), "Merge")
    expect(page.locator("#toast")).to_contain_text("Merged the matches")
    assert lens.stats().entities == entity_count - 1
    click_button(page.locator("#toast"), "Undo")
    expect(page.locator("#toast")).to_contain_text("Undone")
    assert lens.stats().entities == entity_count
