import http.server
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from connectionlens.loaders import source
from connectionlens.model.errors import InputError


def test_xml_locations_are_xpaths_and_text_is_verbatim(load_file):
    tree = load_file("a.xml", '<r><p id="007"> Zoé\n</p><p><z>01000</z><e/></p><q>\\\t</q></r>')
    assert tree.text_by_location == {
        "/r/p[1]": " Zoé\n",
        "/r/p[1]/@id": "007",
        "/r/p[2]/z": "01000",
        "/r/q": "\\\t",
    }
    assert ("/r/p/@id", "007") in tree.fields


@pytest.mark.parametrize(
    ("inside", "text"),
    [
        ("fees from <i>Pfizer</i> and CO<sub>2</sub> Ltd", "fees from Pfizer and CO2 Ltd"),
        ("<b>Funding:</b> <i>Acme</i> paid", "Funding: Acme paid"),
        ("<i>Acme</i> <i>Ltd</i>", "Acme Ltd"),
        ("a<!-- no -->b<?pi?> <![CDATA[<c>]]>", "ab <c>"),
        ("By <name><first>Ana</first><last>Ruiz</last></name>, 2020", "By Ana Ruiz, 2020"),
        ("<label>1</label>Acme<break/>Lyon", "1 Acme Lyon"),
    ],
)
def test_xml_mixed_content_is_one_text(load_file, inside, text):
    assert load_file("a.xml", f"<r><p>{inside}</p></r>").text_by_location == {"/r/p": text}


def test_xml_keeps_inline_attributes_and_nested_records(load_file):
    tree = load_file(
        "a.xml", '<r>See <a href="x">this</a>.<p><n>A</n><c>B</c></p><p><n>C</n><c>D</c></p></r>'
    )
    assert tree.text_by_location == {
        "/r": "See this.",
        "/r/a/@href": "x",
        "/r/p[1]/n": "A",
        "/r/p[1]/c": "B",
        "/r/p[2]/n": "C",
        "/r/p[2]/c": "D",
    }


def test_xml_paths_omit_namespace_uris(load_file):
    tree = load_file("a.xml", '<r xmlns="urn:a" xmlns:b="urn:b"><b:n xml:lang="fr" b:k="v">A</b:n></r>')
    assert tree.fields == [("/r/b:n", "A"), ("/r/b:n/@xml:lang", "fr"), ("/r/b:n/@b:k", "v")]


@pytest.mark.parametrize(
    ("declared", "saved"),
    [("UTF-8", "cp1252"), ("UTF-8", "utf-16"), ("ISO-8859-1", "utf-8-sig"), ("ISO-8859-2", "iso-8859-2")],
)
def test_xml_decodes_declared_and_actual_encodings(load_file, declared, saved):
    name = "Dvořák" if "2" in declared else "Zoé Müller"
    assert load_file(
        "a.xml", f'\n<?xml version="1.0" encoding="{declared}"?><r>{name}</r>'.encode(saved)
    ).texts == [name]


def test_xml_replaces_forbidden_characters(load_file):
    assert load_file("a.xml", "<r>a\0b\x0bc&#0;d&#xD83D;e&#55000;</r>").texts == [f"a�b�c�d�e{chr(55000)}"]


def test_xml_syntax_error_has_line_number(load_file):
    with pytest.raises(InputError, match=r"line 3.*mismatch"):
        load_file("a.xml", '<?xml version="1.0"?>\n<r>\n<a></b></r>')


@pytest.fixture
def recording_server():
    """The URL of a local HTTP server, and the list of paths requested from it."""
    requested_paths = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requested_paths.append(self.path)
            self.send_error(404)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/", requested_paths
        server.shutdown()


def test_external_references_are_never_opened(load_file, write_file, recording_server):
    url, requested_paths = recording_server
    dtd = write_file("own.dtd", '<!ENTITY eacute "secret">').as_uri()
    for system_id in url, dtd:
        assert load_file(
            "a.xml", f'<!DOCTYPE r SYSTEM "{system_id}" [<!ENTITY co "Acme">]><r>&co; &eacute;</r>'
        ).texts == ["Acme é"]
    rdf = '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:Bag><rdf:li>&e;</rdf:li></rdf:Bag></rdf:RDF>'
    for system_id in url, write_file("secret.txt", "secret").as_uri():
        for name, body in ("a.xml", "<r>&e;</r>"), ("a.rdf", rdf):
            with pytest.raises(InputError, match="Entity 'e'"):
                load_file(name, f'<!DOCTYPE r [<!ENTITY e SYSTEM "{system_id}">]>{body}')
    linked = load_file("a.jsonld", f'{{"@context": "{url}", "name": "Acme"}}')
    assert (linked.format, linked.texts) == ("json", [url, "Acme"])
    assert load_file("a.html", f'<img src="{url}"><iframe src="{url}"></iframe>Acme').texts == ["Acme"]
    assert not requested_paths


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("root", ["r", "RDF"])
def test_xml_rejects_entity_amplification(load_file, root, encoding):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    with pytest.raises(InputError, match="amplification"):
        load_file(
            "a.xml", f'<!DOCTYPE r [<!ENTITY e0 "laugh">{entities}]><{root}>&e9;</{root}>'.encode(encoding)
        )


def build_element_strategy(children):
    return st.builds(
        lambda tag, inside: f"<{tag}>{''.join(inside)}</{tag}>",
        st.sampled_from("acd"),
        st.lists(children, max_size=5),
    )


@given(
    st.recursive(
        st.from_regex(r'<e k="[a-z]{1,3}">[a-zé]{1,9}</e>\n?', fullmatch=True),
        build_element_strategy,
        max_leaves=40,
    )
)
def test_xml_small_blocks_yield_each_value_at_its_xpath(load_file, inside):
    document = etree.fromstring(f"<r>{inside}</r>")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(source, "BLOCK_SIZE", 16)
        tree = load_file("a.xml", f"<r>{inside}</r>")
    assert tree.texts == [text for e in document.iter("e") for text in (e.text, e.get("k"))]
    for location, text in tree.text_by_location.items():
        assert document.xpath(f"count({location})") == 1
        assert document.xpath(f"string({location})") == text


def test_xml_streams_nested_records_in_batches(load_file):
    tree = load_file(
        "a.xml", f"<r><all>{'<p><n>Ana Ruiz</n><c>Orléans</c></p>' * 75_000}stray</all><end>x</end></r>"
    )
    assert tree.batches > 1
    assert [node.location for node in tree.nodes[-3:]] == [
        "/r/all[1]/p[75000]/c",
        "/r/all[1]/text()[1]",
        "/r/end[1]",
    ]


@pytest.mark.parametrize("padding", [0, 300_000])
def test_xml_named_entity_is_expanded_or_rejected(load_file, padding):
    start = f'<!DOCTYPE r SYSTEM "r.dtd"><r><!--{" " * padding}-->'
    assert load_file("a.xml", f"{start}Dvo&rcaron;&aacute;k &LT;&amp;</r>").texts == ["Dvořák <&"]
    with pytest.raises(InputError, match="Entity 'own'"):
        load_file("a.xml", f'{start}<p>&own;</p><p xmlns="relative"/></r>')
