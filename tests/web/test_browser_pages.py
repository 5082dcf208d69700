"""Search, record, entity and table pages in a browser."""

import io
import mailbox
import zipfile
from email.message import EmailMessage

from playwright.sync_api import expect

from tests.helpers import write_files
from tests.web.helpers import (
    MARKUP,
    click_button,
    click_link,
    download_file,
)


def test_suggestion_opens_entity_and_citation_opens_pdf_page(open_app, sample_api):
    page = open_app(sample_api)
    page.get_by_role("combobox", name="Search").fill("oliver str")
    expect(page.get_by_role("option", name="Oliver Strand")).to_be_visible()
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Oliver Strand")
    expect(page.locator("aside")).to_contain_text("Westmere Logistics")
    page.locator("a.citation", has_text="audit.pdf").click()
    expect(page.get_by_alt_text("Page 1 of the file")).to_have_js_property("naturalHeight", 1600)

    page.visit("/search?q=unknown&source=companies.csv")
    page.locator(".hits a.citation").first.click()
    expect(page.locator(".cited .null")).to_have_text("Unknown")


def test_tables_keep_state_in_url(open_app, sample_api):
    page = open_app(sample_api)
    expect(page.locator(".bars")).to_have_count(3)
    click_link(page, "Ties")
    page.get_by_label("Filter by person").fill("okafor")
    expect(page.get_by_text("1 tie", exact=True)).to_be_visible()
    page.reload()
    expect(page.locator("tbody")).to_contain_text("Westmere Logistics")
    assert len(download_file(page, "Download CSV").read_text().splitlines()) == 2

    click_link(page, "Paths")
    page.locator("tbody a").first.click()
    expect(page.get_by_role("heading", name="Paths from person to organization")).to_be_visible()
    expect(page.locator("tbody")).to_contain_text("articles.xml /articles/article[1]/CoiStatement")

    click_link(page, "Screen")
    page.get_by_label("One name a line").fill(
        "\n".join(["Okafor, Daniel", *(f"{MARKUP} {n}" for n in range(60))])
    )
    click_button(page, "Screen these names")
    expect(page.locator("tbody tr").first).to_contain_text("Daniel Okafor")
    click_button(page, "Next")
    expect(page.locator("tbody tr")).to_have_count(11)
    click_button(page, "Row")
    expect(page.locator("tbody tr").first).to_contain_text(f"{MARKUP} 59")


def test_record_highlights_search_word_and_scrolls_to_it(open_app, api, lens, typed, tmp_path):
    filler = "😀 Nothing of note happened on that day. " * 400
    lens.load(
        write_files(tmp_path, {"diary.csv": f"id,entry\n1,{filler}The zeppelin landed. {filler}\n"}),
        rules=typed,
    )
    page = open_app(api)
    page.visit("/search?q=zeppelin&page=9")
    page.locator(".hits a.citation").click()
    expect(page.locator(".outline mark")).to_have_text("zeppelin")
    expect(page.locator(".outline mark")).to_be_in_viewport()


def test_back_restores_scroll_position_and_pasted_list(open_app, api, lens, typed, tmp_path):
    rows = "".join(f"Norvex Labs {letter * 3}{number}\n" for letter in "BCDFG" for number in range(10))
    lens.load(write_files(tmp_path, {"firms.csv": f"company\n{rows}"}), rules=typed)
    page = open_app(api)
    click_link(page, "Entities")
    last_link = page.locator("tbody a").last
    last_link.click()
    expect(page.get_by_role("heading", name="Mentions")).to_be_visible()
    page.go_back()
    expect(last_link).to_be_in_viewport()

    click_link(page, "Screen")
    page.get_by_label("One name a line").fill(MARKUP)
    click_button(page, "Screen these names")
    expect(page.locator("tbody")).to_contain_text("No match")
    page.go_back()
    expect(page.get_by_label("One name a line")).to_have_value(MARKUP)


def test_record_of_attached_pdf_shows_its_page(open_app, api, lens, sample_directory, tmp_path):
    pdf = next(sample_directory.rglob("audit.pdf")).read_bytes()
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as writer:
        writer.writestr("readme.txt", "See the audit.")
        writer.writestr("audit.pdf", pdf)
    mbox = mailbox.mbox(tmp_path / "inbox.mbox")
    for name, content in ("note.txt", b"Nothing here."), ("files.zip", archive.getvalue()):
        message = EmailMessage()
        message["From"], message["Subject"] = "ida@example.org", name
        message.set_content("Attached.")
        message.add_attachment(content, "application", "octet-stream", filename=name)
        mbox.add(message)
    mbox.close()
    lens.load(tmp_path / "inbox.mbox", entities=False)
    page = open_app(api)
    page.visit("/search?q=Westmere")
    page.locator(".hits a.citation").first.click()
    expect(page.locator(".heading")).to_contain_text("message 2, attachment 1, attachment 1, page 1")
    expect(page.get_by_alt_text("Page 1 of the file")).to_have_js_property("naturalHeight", 1600)


def test_search_supports_operators_facets_and_suggestions(open_app, sample_api):
    page = open_app(sample_api, allow_failed_requests=True)
    page.visit("/search?q=Halden+OR+Westmere")
    expect(page.locator(".hits mark", has_text="Westmere").first).to_be_visible()
    expect(page.locator(".hits mark", has_text="Halden").first).to_be_visible()
    facet = page.get_by_role("region", name="Source").get_by_role("listitem").filter(has_text="companies.csv")
    expected_count = int(facet.locator(".dim").inner_text())
    click_link(facet, "companies.csv")
    expect(page.locator(".hits .citation b")).to_have_text(["companies.csv"] * expected_count)
    click_link(page, "Remove the filter Source: companies.csv")
    click_link(page.get_by_role("region", name="Named in these records"), "Margaret Holloway")
    expect(page.locator(".heading")).to_contain_text("Entity: Margaret Holloway")
    expect(page.locator(".hits mark", has_text="Westmere")).to_have_count(0)

    page.visit("/search?q=Westmeer")
    page.locator(".empty a").click()
    expect(page.locator(".hits mark").first).to_have_text("Westmere")
    page.visit("/search?q=Halden+OR+(")
    expect(page.get_by_role("alert")).to_contain_text("position 12")


def test_overlap_quotes_both_sources(open_app, sample_api):
    page = open_app(sample_api)
    click_link(page, "Overlap")
    page.get_by_label("First source").fill("officials.json")
    page.get_by_label("Second source").fill("companies.csv")
    page.keyboard.press("Enter")
    row = page.get_by_role("row", name="Halden Biotech")
    expect(row.locator(".citation b")).to_have_text(["officials.json", "companies.csv"])
    row.locator("a.citation").first.click()
    expect(page.locator(".cited mark", has_text="Halden Biotech")).to_be_visible()
