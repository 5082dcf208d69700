"""The Schema and Relations pages in a browser."""

import pytest
from playwright.sync_api import expect

from tests.helpers import write_files
from tests.web.helpers import click_button, click_link, list_graph_labels

PEOPLE = ["Ida Brandvold", "Amadou Keita", "Rosa Vidal", "Zoltan Quimby", "Elena Marchetti", "Daniel Okafor"]
COMPANIES = ["Norvex Labs Ltd", "Talmor Holdings Ltd", "Oskel Mining Ltd", "Halden Biotech Ltd"]


@pytest.fixture
def page(open_app, api, lens, tmp_path):
    """A page on an invented register, in which person `i` is paid 1,000 * (i + 1) euros in the year 2015 + i."""
    payments = [f"C{index % 4},P{index},{1000 * (index + 1)},EUR,{2015 + index}-03-01" for index in range(6)]
    tables = {
        "people.csv": ["person_id,full_name", *(f"P{index},{name}" for index, name in enumerate(PEOPLE))],
        "companies.csv": [
            "company_id,company_name",
            *(f"C{index},{name}" for index, name in enumerate(COMPANIES)),
        ],
        "payments.csv": ["company_id,person_id,amount,currency,date", *payments, "C0,P0,500,USD,2016-01-01"],
    }
    lens.load(write_files(tmp_path, {name: "\n".join(lines) for name, lines in tables.items()}))
    return open_app(api)


def test_schema_draws_rejects_and_declares_keys(page, lens):
    click_link(page, "Schema")
    assert len(list_graph_labels(page)) == 3
    key_row = page.locator(".keys").get_by_role("row", name="people.csv")
    click_button(key_row, "Reject")
    expect(key_row).to_contain_text("rejected")
    assert [key.field for key in lens.schema().foreign_keys] == ["company_id"]

    click_button(page, "Declare a key")
    for side, file_name in ("Referring", "payments.csv"), ("Referenced", "people.csv"):
        records = page.get_by_label(f"{side} records")
        records.select_option(records.locator("option", has_text=file_name).get_attribute("value"))
        page.get_by_label(f"{side} field").select_option("person_id")
    click_button(page, "Declare")
    expect(key_row).to_contain_text("confirmed")


def test_relations_filter_by_period_and_total_by_currency(page):
    click_link(page, "Relations")
    expect(page.get_by_text("7 relations")).to_be_visible()
    page.get_by_label("Until").fill("2016")
    click_button(page, "Apply")
    expect(page.get_by_text("3 relations")).to_be_visible()
    click_link(page, "Totals by object")
    expect(page.get_by_role("row", name="Ida Brandvold")).to_contain_text(["1,000EUR", "500USD"])
    click_link(page, "Ida Brandvold")
    expect(page.locator(".timeline li")).to_contain_text(["2015-03-01", "2016-01-01"])
    page.go_back()
    expect(page.get_by_label("Until")).to_have_value("2016")
