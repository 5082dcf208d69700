"""Public conformance suites, checked against the nodes stored in the database."""

import csv
import json
import re
import tarfile
from collections import Counter

import pytest
import rdflib
from rdflib.compare import isomorphic

from connectionlens.model.tree import Kind


@pytest.fixture
def suite(data, lens, tmp_path):
    """A function that extracts and loads a suite, and returns its directory."""

    def unpack(name, inputs):
        with tarfile.open(data / "formats" / f"{name}.tar.gz") as archive:
            archive.extractall(tmp_path, filter="data")
        lens.load(list((tmp_path / name).rglob(inputs)), entities=False)
        assert {source.status for source in lens.sources()} == {"loaded"}
        return tmp_path / name

    return unpack


def build_stored_graph(nodes, rebase):
    def term(node):
        if node.kind == Kind.LITERAL:
            tagged = node.detail.startswith("@")
            language, datatype = (node.detail[1:].lower(), None) if tagged else (None, node.detail or None)
            return rdflib.Literal(node.text or "", language, datatype)
        return rdflib.BNode(node.text) if node.text.startswith("_:") else rdflib.URIRef(rebase(node.text))

    graph, by_id = rdflib.Graph(), {node.id: node for node in nodes}
    for node in nodes:
        if node.kind in (Kind.LITERAL, Kind.REFERENCE):
            graph.add((term(by_id[node.parent]), rdflib.URIRef(rebase(node.field)), term(node)))
    return graph


def build_expected_graph(path):
    # rdflib's N-Triples parser requires optional spaces, and its Turtle parser does not.
    syntax = "turtle" if path.name == "minimal_whitespace.nt" else "nt"
    graph = rdflib.Graph()
    for subject, predicate, target in rdflib.Graph().parse(path, format=syntax):
        if isinstance(target, rdflib.Literal):
            datatype = None if target.datatype == rdflib.XSD.string else target.datatype
            target = rdflib.Literal(
                target.replace("\0", "\ufffd"), target.language and target.language.lower(), datatype
            )
        graph.add((subject, predicate, target))
    return graph


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("name", "inputs"), [("ntriples", "*.nt"), ("turtle", "*.ttl"), ("xml", "*.rdf")])
def test_w3c_rdf_suite_round_trips(suite, lens, monkeypatch, name, inputs):
    monkeypatch.setattr(rdflib, "NORMALIZE_LITERALS", False)
    directory = suite(f"w3c_rdf_{name}", inputs)
    cases = list(csv.DictReader((directory / "INDEX.tsv").read_text().splitlines(), delimiter="\t"))
    failed = []
    for case in cases:
        base = case["base_iri"].removesuffix(case["input"])
        actual = build_stored_graph(
            lens.nodes(directory / case["input"]),
            lambda iri, base=base: iri.replace(f"{directory.as_uri()}/", base),
        )
        if not isomorphic(actual, build_expected_graph(directory / (case["expected"] or case["input"]))):
            failed.append(case["name"])
    assert len(cases) > 40
    assert failed == []


def iter_scalars(value, pointer=""):
    if isinstance(value, tuple | list):
        for key, item in value if isinstance(value, tuple) else enumerate(value):
            yield from iter_scalars(item, f"{pointer}/{str(key).replace('~', '~0').replace('/', '~1')}")
    elif value is not None and (text := value if isinstance(value, str) else json.dumps(value)).strip():
        yield tuple(re.sub("[\0\ud800-\udfff]", "\ufffd", part) for part in (pointer, text))


def test_json_test_suite_round_trips(suite, lens):
    paths = list(suite("json_accept", "*.json").glob("*.json"))
    for path in paths:
        value = json.loads(path.read_bytes(), parse_int=str, parse_float=str, object_pairs_hook=tuple)
        actual = Counter((node.location, node.text) for node in lens.nodes(path) if node.text)
        assert actual == Counter(iter_scalars(value)), path.name
    assert len(paths) == 95


def test_csv_spectrum_round_trips(suite, lens):
    directory = suite("csv_spectrum", "*.csv")
    paths = list(directory.rglob("*.csv"))
    for path in paths:
        answer = next(directory.rglob(f"{path.stem}.json")).read_text()
        # A copy of the suite may have lost the CRLF of its files, and not that of its answers.
        rows = json.loads(answer if b"\r" in path.read_bytes() else answer.replace("\\r", ""))
        expected = {
            f"row {n}, column {name}": cell
            for n, row in enumerate(rows, 2)
            for name, cell in row.items()
            if cell
        }
        # A name that the pipeline composes from several cells is not in the file.
        nodes = [node for node in lens.nodes(path) if node.text and node.kind != Kind.NAME]
        assert {node.location: node.text for node in nodes} == expected
    assert len(paths) == 11
