import base64

import pytest


def test_html_keeps_visible_text_and_links_only(load_file):
    tree = load_file(
        "a.html",
        '<title>Ties</title><base href="https://a.example/x/"><style>p {}</style><script>var a = "<p>no"</script>'
        '<p>Fees from\n <b>Pfi</b>zer &amp; <a href="acme">Acme</a><!-- no --><p>One<br>Two <a href="#top">up</a>'
        '<ul><li>Ana<li><img alt="Tom"></ul></body></html>Footer',
    )
    assert tree.text_by_location == {
        "/html/head/title": "Ties",
        "/html/body": "Footer",
        "/html/body/p[1]": "Fees from Pfizer & Acme",
        "/html/body/p[1]/a/@href": "https://a.example/x/acme",
        "/html/body/p[2]": "One\nTwo up",
        "/html/body/ul/li[1]": "Ana",
        "/html/body/ul/li[2]/img/@alt": "Tom",
    }
    assert [node.text for node in tree.nodes if node.field.kind == "reference"] == [
        "https://a.example/x/acme"
    ]


@pytest.mark.parametrize(
    ("meta", "saved", "name"),
    [
        ("windows-1251", "cp1251", "Иван"),
        ("iso-8859-1", "cp1252", "L’Oréal"),
        ("iso-8859-1", "utf-8", "Zoé"),
        ("koi8-r", "utf-16", "Иван"),
    ],
)
def test_html_honors_meta_charset(load_file, meta, saved, name):
    assert load_file("a.htm", f'<meta charset="{meta}"><p>{name}'.encode(saved)).texts == [name]


def test_html_accepts_content_before_root(load_file):
    assert load_file("a.html", "<script>a < b</script><html><p>Ana").texts == ["Ana"]


def test_xhtml_accepts_self_closing_elements(load_file):
    assert load_file(
        "a.xml", '<?xml version="1.0"?><html><title/><script src="a"/><p>Ana</p></html>'
    ).texts == ["Ana"]


def test_html_data_table_rows_are_records(load_file):
    tree = load_file(
        "a.html",
        "<table><caption>Board</caption><tr><th>Firm<th>Name<th>Town"
        '<tr><td rowspan=2>Acme<td><a href="urn:ana">Ana</a><td>Lyon<tr><td colspan=2>Tom</table>',
    )
    table = "/html/body/table"
    assert tree.text_by_location[f"{table}/caption"] == "Board"
    assert tree.text_by_location[f"{table}, row 2, link"] == "urn:ana"
    assert [tree.text_by_location[f"{table}, row 3, column {name}"] for name in ("Firm", "Name")] == [
        "Acme",
        "Tom",
    ]
    assert sum(node.field.kind == "row" and node.field.record for node in tree.nodes) == 3


@pytest.mark.parametrize(
    "rows", ["<tr><th>Firm<td>Acme<tr><th>Chief<td>Ana", "<tr><td>Firm:<td>Acme<tr><td>Chief:<td>Ana"]
)
def test_html_label_value_table_stays_in_page_record(load_file, rows):
    tree = load_file("a.html", f"<table>{rows}</table>")
    assert {"Acme", "Ana"} <= set(tree.texts)
    assert [node.field.kind for node in tree.nodes if node.field.record] == ["document"]


def test_html_rowspan_with_colspan_keeps_column_alignment(load_file):
    tree = load_file(
        "a.html", "<table><tr><th>a<th>b<th>c<tr><td rowspan=2 colspan=2>Acme<td>1<tr><td>2</table>"
    )
    assert tree.fields[3:] == [("a", "Acme"), ("c", "1"), ("a", "Acme"), ("c", "2")]


def test_html_wbr_elements_do_not_nest(load_file):
    assert load_file("a.html", "<p>" + "a<wbr>" * 3000).texts == ["a" * 3000]


@pytest.mark.parametrize("prefix", ["", "From: a@a.example\nSubject: Hi\nContent-Type: text/html\n\n"])
def test_html_reads_text_in_data_url_picture(load_file, render_png, prefix):
    url = "data:image/png;base64," + base64.b64encode(render_png("Tom Lee signed it.")).decode()
    assert "Tom Lee signed it." in load_file("a", f'{prefix}<html><img src="{url}">').texts
