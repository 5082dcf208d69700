"""Review decisions in a browser."""

from playwright.sync_api import expect

from tests.helpers import write_files
from tests.web.helpers import (
    CYTOSCAPE,
    MARKUP,
    click_button,
    click_graph_edge,
    click_link,
    submit_connect_query,
)


def test_review_records_and_undoes_decisions(open_app, api, lens, typed, tmp_path):
    rows = (
        "person,company,note\n"
        "Ida Brandvold,Norvex Marine Institute,N/A\n"
        "Amadou Keita,Marine Institute Norvex,N/A\n"
        f"Li Wenjun,{MARKUP} Ltd,x\n"
    )
    lens.load(write_files(tmp_path, {"staff.csv": rows}), rules=typed)
    page = open_app(api)
    submit_connect_query(page, "Ida Brandvold", "Amadou Keita")
    expect(page.get_by_text("No meaningful connection was found.")).to_be_visible()
    click_link(page, "Show 1 weak answer")
    click_graph_edge(page, "edge[basis='inferred']")
    assert page.evaluate(f"() => {CYTOSCAPE}.$(':selected').style('line-style')") == "dashed"
    submit_connect_query(page, "Li Wenjun", f"{MARKUP} Ltd")
    page.locator(".chain-node a").last.click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("onerror=alert(1)>")

    click_link(page, "Review")
    for key, action in ("y", "merge"), ("n", "split"):
        expect(page.locator(".pair blockquote")).to_contain_text(["Norvex"] * 2)
        page.keyboard.press(key)
        expect(page.get_by_text("No likely duplicate is left")).to_be_visible()
        assert lens.review.log()[-1].action == action
        page.keyboard.press("u")
    expect(page.locator(".pair")).to_be_visible()
    assert all(decision.undone for decision in lens.review.log())

    page.visit(f"/entity?id={lens.review.queue(1)[0].left}")
    click_button(page, "This name fits many")
    click_button(page, "Let it link records")
    expect(page.get_by_text("are linked through it")).to_be_visible()
    assert [decision.action for decision in lens.review.log()[-2:]] == ["split", "merge"]

    click_link(page, "Review")
    click_link(page, "Nulls")
    click_link(page, "note")
    with lens._db.acquire_write_lock():
        click_button(page, "Mark as real")
        expect(page.locator("#toast")).to_contain_text("Updating the graph")
    expect(page.get_by_text("No value of this field is null.")).to_be_visible()
    click_button(page, "Undo")
    expect(page.locator("tbody")).to_contain_text("N/A")


def test_next_pair_is_prefetched(open_app, api, lens, typed, tmp_path):
    names = ["Norvex Marine Institute", "Marine Institute Norvex", "Talmor Polar Trust", "Polar Trust Talmor"]
    lens.load(write_files(tmp_path, {"staff.csv": "\n".join(["company", *names])}), rules=typed)
    _, second = lens.review.queue(2)
    page = open_app(api)
    page.route("**/api/show?*", lambda route: None if lens.review.log() else route.continue_())
    with page.expect_response(f"**/show*{second.left}&*"), page.expect_response(f"**/show*{second.right}&*"):
        click_link(page, "Review")
    page.keyboard.press("y")
    expect(page.locator(".pair blockquote")).to_contain_text([second.left_name, second.right_name])


def test_undo_key_affects_only_decisions_of_this_page_and_can_be_redone(open_app, api, lens, typed, tmp_path):
    names = ["Norvex Marine Institute", "Marine Institute Norvex", "Talmor Trust"]
    lens.load(write_files(tmp_path, {"staff.csv": "\n".join(["company", *names])}), rules=typed)
    lens.review.ignore("Talmor Trust")
    page = open_app(api)
    click_link(page, "Review")
    for key, expected_text in (
        ("u", "Nothing was decided"),
        ("y", "Decided"),
        ("u", "Undone"),
        ("r", "Decided"),
    ):
        expect(page.locator("main button[aria-disabled]")).to_have_count(0)
        expect(page.get_by_role("button", name="Redo").first).to_be_visible()
        page.keyboard.press(key)
        expect(page.locator("#toast")).to_contain_text(expected_text)
    assert [decision.undone for decision in lens.review.log()] == [False, True, False]


def test_entity_page_follows_merge_and_undo_and_old_url_leads_to_successor(
    open_app, api, lens, typed, tmp_path
):
    files = {"a.csv": "company\nNorvex Labs\n", "b.csv": "company\nTalmor Trust\n"}
    lens.load(write_files(tmp_path, files), rules=typed)
    old_ids = [entity.id for entity in lens.entities()]
    page = open_app(api)
    page.visit(f"/entity?id={lens.entities('Norvex Labs')[0].id}")
    for _ in range(2):
        expect(page.locator(".heading")).to_contain_text("in 1 source")
        page.get_by_label("Merge with another entity").fill("talm")
        page.get_by_role("option", name="Talmor Trust").click()
        expect(page.locator(".heading")).to_contain_text("in 2 sources")
        if len(lens.review.log()) == 1:
            click_button(page, "Undo")
    for old_id in old_ids:
        page.visit(f"/entity?id={old_id}")
        expect(page.locator(".heading")).to_contain_text("in 2 sources")
