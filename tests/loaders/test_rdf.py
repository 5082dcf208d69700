import pytest

from connectionlens.model.errors import InputError

YEAR = "http://www.w3.org/2001/XMLSchema#gYear"
SYNTAXES = {
    "a.nt": f'<urn:a> <urn:born> "0999"^^<{YEAR}> .\n<urn:a> <urn:knows> <urn:b> .\n',
    "a.nq": f'<urn:a> <urn:born> "0999"^^<{YEAR}> <urn:g> .\n<urn:a> <urn:knows> <urn:b> <urn:g> .\n',
    "a.ttl": f'@prefix u: <urn:> .\nu:a u:born "0999"^^<{YEAR}> ; u:knows u:b .',
    "a.trig": f'PREFIX u: <urn:>\nu:g {{ u:a u:born "0999"^^<{YEAR}> ; u:knows u:b }}',
    "a.rdf": '<r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:u="urn:">'
    '<r:Description r:about="urn:a">'
    f'<u:born r:datatype="{YEAR}">0999</u:born><u:knows r:resource="urn:b"/></r:Description></r:RDF>',
    "a.jsonld": f'{{"@context": {{"u": "urn:"}}, "@id": "u:a", "u:born": {{"@value": "0999", "@type": "{YEAR}"}},'
    '"u:knows": {"@id": "u:b"}}',
}


@pytest.mark.parametrize("name", SYNTAXES)
@pytest.mark.parametrize("as_text", [False, True])
def test_rdf_syntaxes_yield_same_record(load_file, name, as_text):
    nodes = load_file(
        "a.txt" if as_text else name, SYNTAXES[name].encode("utf-16" if as_text else "utf-8")
    ).nodes[1:]
    assert [(node.field.kind, node.field.path, node.field.detail, node.text) for node in nodes] == [
        ("resource", "resource", "urn:g" if name in ("a.nq", "a.trig") else "", "urn:a"),
        ("literal", "urn:born", YEAR, "0999"),
        ("reference", "urn:knows", "", "urn:b"),
    ]


def test_rdf_blank_node_labels_are_deterministic(load_file):
    text = '_:x <urn:p> [ <urn:n> "Zoé"@fr ], (007) .'
    assert load_file("a.ttl", text).texts == load_file("a.ttl", text).texts
    assert {"_:x", "_:unnamed-1", "007"} <= set(load_file("a.ttl", text).texts)


def test_ntriples_skips_malformed_line_and_keeps_others(load_file):
    tree = load_file(
        "a.nt", '<urn:a> <urn:p> "x\\u0000\\uD83D" .\n<urn:a> <urn:p> "open .\n<urn:a> <urn:p> "z" .'
    )
    assert tree.texts == ["urn:a", "x��", "z"]
    assert [problem[:30] for problem in tree.problems] == ["line 2: not a valid statement:"]


def test_turtle_with_ntriples_suffix_loads(load_file):
    tree = load_file("a.nt", SYNTAXES["a.ttl"])
    assert (tree.format, tree.texts, tree.problems) == ("turtle", ["urn:a", "0999", "urn:b"], [])


def test_turtle_error_has_line_number(load_file):
    with pytest.raises(InputError, match="line 2"):
        load_file("a.ttl", '@prefix v: <urn:> .\nu:a <urn:p> "y" .')


def test_jsonld_keeps_keys_missing_from_context(load_file):
    assert (
        "Acme" in load_file("a.jsonld", '{"@context": {"n": "urn:n"}, "n": "Ana", "employer": "Acme"}').texts
    )


def test_jsonld_keeps_number_literals_and_repeated_keys(load_file):
    members = '"n": 1234.50, "n": 12345678901234567890123, "n": 7'
    tree = load_file("a.jsonld", f'{{"@context": {{"@version": 1.1}}, "@id": "urn:a", {members}}}')
    assert (tree.format, tree.texts) == ("jsonld", ["urn:a", "1234.50", "12345678901234567890123", "7"])


def test_jsonld_without_triples_falls_back_to_json(load_file):
    assert load_file("a.jsonld", '{"@context": {}, "@graph": ["Ana"]}').texts == ["Ana"]


@pytest.mark.parametrize("end", ["</u:born>", "<u:knows", "</r:RDF>"])
def test_rdfxml_rejects_truncated_file(load_file, end):
    with pytest.raises(InputError, match="line 1"):
        load_file("a.rdf", SYNTAXES["a.rdf"].partition(end)[0])


def test_rdf_empty_iri_has_text(load_file):
    assert load_file("a.nt", '<> <urn:p> "x" .\n').texts == ["<>", "x"]
