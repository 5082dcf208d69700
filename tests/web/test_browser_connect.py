"""The Connect page in a browser."""

from playwright.sync_api import expect

from tests.helpers import write_files
from tests.web.helpers import (
    CYTOSCAPE,
    click_button,
    click_graph_edge,
    click_link,
    download_file,
    list_graph_labels,
    submit_connect_query,
)


def test_graph_shows_quotations_expands_and_bans_nodes(open_app, sample_api):
    page = open_app(sample_api)
    submit_connect_query(page, "Margaret Holloway", "Elena Marchetti")
    click_graph_edge(page, "edge[label='shares']")
    expect(page.locator(".details blockquote")).to_have_text("She holds 4,000 shares in Halden Biotech.")
    assert download_file(page, "Picture").read_bytes().startswith(b"\x89PNG")

    node_count = page.evaluate(f"() => {CYTOSCAPE}.nodes().length")
    page.get_by_label("Node or link").select_option(label="Halden Biotech")
    click_button(page, "Expand")
    expect(page.locator(".details")).to_contain_text("links drawn")
    assert page.evaluate(f"() => {CYTOSCAPE}.nodes().length") > node_count

    page.locator(".details").get_by_role("button", name="Ban Halden Biotech").click()
    expect(page.get_by_text("No connection was found within these limits.")).to_be_visible()
    page.reload()
    click_link(page, "Allow Halden Biotech again")
    expect(page.locator(".chain-node").last).to_have_text("Elena Marchetti")


def test_connect_works_from_keyboard(open_app, sample_api):
    page = open_app(sample_api)
    page.get_by_role("link", name="Connect", exact=True).press("Enter")
    expect(page.get_by_label("Name 1")).to_be_focused()
    page.keyboard.type("Margaret Holloway")
    page.keyboard.press("Tab")
    page.keyboard.type("Elena Marchetti\n")
    page.get_by_label("Node or link").press("ArrowDown")
    page.get_by_role("button", name="Expand").press("Enter")
    expect(page.locator(".details")).to_contain_text("links drawn")
    expect(page.locator(".details a").first).to_be_focused()
    graph_bottom = page.evaluate(f"() => {CYTOSCAPE}.nodes().renderedBoundingBox().y2")
    assert graph_bottom < page.locator(".details").evaluate("(panel) => panel.offsetTop")


def test_pages_display_api_errors(open_app, sample_api):
    page = open_app(sample_api, allow_failed_requests=True)
    page.visit("/entity?id=12")
    expect(page.get_by_role("alert")).to_contain_text("12")
    page.visit("/connect?name=Daniel+Okafor&name=Westmoor+Logistiks")
    expect(page.locator(".notice").first).to_contain_text("Westmere Logistics")
    page.visit("/?token=stale")
    expect(page.get_by_role("alert")).to_contain_text("Open the link")


def test_summary_names_one_record_only_if_it_links_all_names(open_app, api, lens, typed, tmp_path):
    rows = "person,company\nIda Brandvold,Norvex Labs\nAmadou Keita,Norvex Labs\n"
    lens.load(write_files(tmp_path, {"staff.csv": rows}), rules=typed)
    page = open_app(api)
    submit_connect_query(page, "Ida Brandvold", "Norvex Labs")
    expect(page.locator(".answers summary").first).to_contain_text("Directly")
    submit_connect_query(page, "Ida Brandvold", "Norvex Labs", "Amadou Keita")
    expect(page.locator(".answers summary").first).to_contain_text("2 steps")
    expect(page.locator(".answers summary").first).not_to_contain_text("Directly")


def test_expand_does_not_draw_banned_node(open_app, api, lens, tmp_path):
    files = {
        f"{name}.txt": f"Ida Brandvold visited Norvex Labs for the {name} time."
        for name in ("first", "second")
    }
    lens.load(write_files(tmp_path, files))
    page = open_app(api)
    submit_connect_query(page, "Ida Brandvold", "Norvex Labs")
    (banned_label,) = (label for label in list_graph_labels(page) if ".txt" in label)
    page.get_by_text("Ban record").click()
    expect(page.get_by_role("heading", name="1 answer")).to_be_visible()
    page.get_by_label("Node or link").select_option(label="Norvex Labs")
    click_button(page, "Expand")
    expect(page.locator(".details")).to_contain_text("links drawn")
    assert banned_label not in list_graph_labels(page)


def test_picked_and_typed_names_give_same_stated_answer(open_app, api, lens, typed, tmp_path):
    lens.load(
        write_files(tmp_path, {"staff.csv": "person,company\nIda Brandvold,Norvex Labs\n"}), rules=typed
    )
    page = open_app(api)
    page.visit("/connect?name=Ida+Brandvold&name=Norvex+Labs&stated_only=true")
    expected_summary = page.locator(".answers summary").text_content()
    for position, name in enumerate(["Ida Brandvold", "Norvex Labs"], 1):
        page.get_by_label(f"Name {position}").fill(name[:5])
        page.get_by_role("listbox").get_by_role("option", name=name).click()
    click_button(page, "Connect")
    assert page.url.count("name=id%3A") == 2
    expect(page.locator(".answers summary")).to_have_text(expected_summary)


def test_all_homonyms_are_offered_with_distinguishing_details(open_app, api, lens, tmp_path):
    rows = "".join(f"Ida,Brandvold,19{50 + index}-03-14\n" for index in range(10))
    lens.load(write_files(tmp_path, {"people.csv": f"first_name,last_name,birth_date\n{rows}"}))
    page = open_app(api)
    submit_connect_query(page, "Ida Brandvold", "absent")
    expect(page.locator(".choice")).to_have_count(10)
    assert len(set(page.locator(".choice").all_text_contents())) == 10
