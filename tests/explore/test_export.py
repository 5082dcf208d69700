"""Each export format is parsed back by an independent reader."""

import csv
import json
from pathlib import Path

import networkx
import pytest
import rdflib
from lxml import etree, html

import connectionlens
from connectionlens.export.path_redaction import PathRedactor
from connectionlens.model.errors import UsageError
from tests.helpers import run_cli, write_files

SPECIAL_CHARACTERS = '=HYPERLINK("x")</text><script>alert(1)</script> \t&\né\x01'


@pytest.fixture(scope="module")
def graph(new_address, sample_directory, tmp_path_factory):
    row = {
        "name": "Margaret Holloway",
        "=note": SPECIAL_CHARACTERS,
        "interests": "She consults for Pfizer <b>&.",
    }
    with connectionlens.open(new_address()) as lens:
        lens.load(
            [sample_directory, write_files(tmp_path_factory.mktemp("in"), {"<i>.json": json.dumps([row])})]
        )
        yield lens


@pytest.fixture(params=["graph", "answer"])
def subject(request, graph):
    """Return the `answer` argument of `export` and the expected networkx graph."""
    answer = graph.connect("Pfizer", "Elena Marchetti", "alert") if request.param == "answer" else None
    assert answer is None or answer.answers
    network, redactor = (answer or graph).to_networkx(), PathRedactor(graph.relative_paths())
    for _, attributes in network.nodes(data=True):
        attributes.update(
            {key: redactor.redact_text(attributes[key]) for key in {"label", "source"} & {*attributes}}
        )
    return answer, network


def get_labels(network):
    nodes = {node: label.replace("\x01", "\ufffd") for node, label in network.nodes(data="label")}
    return nodes, sorted(network.edges(data="label"))


@pytest.mark.parametrize(
    ("suffix", "read"), [("graphml", networkx.read_graphml), ("gexf", networkx.read_gexf)]
)
def test_xml_export_round_trips(graph, subject, tmp_path, suffix, read):
    (file,) = graph.export(tmp_path / f"a.{suffix}", answer=subject[0])
    network = read(file)
    assert get_labels(network) == get_labels(subject[1])
    for name in "kind", "source":
        assert dict(network.nodes(data=name)) == dict(subject[1].nodes(data=name))
    for name in "basis", "confidence", *["connects"] * (subject[0] is None):
        assert sorted(network.edges(data=name)) == sorted(subject[1].edges(data=name))


def test_csv_export_round_trips_and_escapes_formulas(graph, subject, tmp_path):
    files = graph.export(tmp_path / "a.csv", answer=subject[0])
    assert all(file.read_bytes().startswith(b"\xef\xbb\xbf") for file in files)
    nodes, edges = (list(csv.DictReader(f.read_text("utf-8-sig").splitlines(keepends=True))) for f in files)
    assert {node["id:ID"][1:] for node in nodes} == set(subject[1])
    assert sorted((e[":START_ID"][1:], e[":END_ID"][1:]) for e in edges) == sorted(subject[1].edges())
    assert not [cell for row in nodes + edges for cell in row.values() if cell.startswith(("=", "@", "+"))]


def test_nquads_export_round_trips(graph, subject, tmp_path):
    (file,) = graph.export(tmp_path / "a.nq", answer=subject[0])
    quads = list(rdflib.Dataset().parse(file, format="nquads").quads())
    labels = {
        s.partition("node:")[2]: str(o) for s, p, o, _ in quads if p == rdflib.RDFS.label and ":node:" in s
    }
    assert labels == dict(subject[1].nodes(data="label"))
    edges = [(s.partition("node:")[2], o.partition("node:")[2]) for s, p, o, _ in quads if ":label:" in p]
    assert sorted(edges) == sorted(subject[1].edges())


def test_ftm_export_has_no_dangling_references(graph, subject, tmp_path):
    (file,) = graph.export(tmp_path / "a", to="ftm", answer=subject[0])
    proxies = {proxy["id"]: proxy for proxy in map(json.loads, file.read_text().splitlines())}
    values = [
        value for proxy in proxies.values() for values in proxy["properties"].values() for value in values
    ]
    assert {value for value in values if value.startswith("lens-")} <= proxies.keys()
    assert {"Pfizer", "Elena Marchetti", "She holds 4,000 shares in Halden Biotech."} <= set(values)


def test_html_and_svg_exports_contain_every_step_escaped(graph, tmp_path):
    (answer,) = graph.connect("Pfizer", "Elena Marchetti", "alert", k=1).answers
    page = html.parse(graph.export(tmp_path / "a.html", answer=answer)[0]).getroot()
    for edge in answer.edges:
        for expected in (
            edge.quotation.replace("\x01", "\ufffd"),
            Path(edge.source).name,
            edge.checksum,
            edge.location,
            edge.basis,
        ):
            assert expected in page.text_content()
    assert not page.xpath("//script | //i | //*[@src or @href]")
    diagram = etree.parse(graph.export(tmp_path / "a.svg", answer=answer)[0])
    assert len(diagram.findall("{*}circle")) == len(answer.nodes) == len(diagram.findall("{*}path")) + 1


def test_rejected_export_writes_no_file(graph, tmp_path):
    for name in ("a.svg", "a.doc"):
        with pytest.raises(UsageError):
            graph.export(tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_export_command_writes_evidence_report(sample_address, tmp_path):
    assert (
        run_cli(
            "export", tmp_path / "a.html", "Daniel Okafor", "Oliver Strand", "--db", sample_address
        ).returncode
        == 0
    )
    assert "audit.pdf" in (tmp_path / "a.html").read_text()


def test_exports_contain_only_relative_paths(lens, tmp_path, case_directory):
    files = {
        "from-a-whistleblower/accounts/a.csv": "ceo,company\nAnn Voskuijlen,Zentrova Ltd\n",
        "from-a-whistleblower/b.ttl": '<#a> <../sells> "walrus", <c.ttl#b> . <c.ttl#b> <label> "oyster" .',
        "from-a-clerk/d.csv": "ceo,company\nBo Quarmby,Zentrova Ltd\n",
    }
    inputs = write_files(tmp_path / "in", files)
    lens.load(
        [inputs / "from-a-whistleblower", inputs / "from-a-clerk/d.csv"],
        rules=case_directory / "rules.toml",
        models={"en": "none"},
        jobs=1,
    )
    assert sorted(lens.relative_paths().values()) == ["accounts/a.csv", "b.ttl", "d.csv"]
    answers = lens.connect("Ann Voskuijlen", "Bo Quarmby"), lens.connect("walrus", "oyster")
    assert all(answer.answers for answer in answers)
    for answer in None, *answers:
        for suffix in ["graphml", "gexf", "csv", "nq", "ijson"] + ["html", "svg"] * bool(answer):
            content = "".join(
                file.read_text() for file in lens.export(tmp_path / f"out.{suffix}", answer=answer)
            )
            assert "from-a-" not in content
            assert tmp_path.name not in content
            assert "accounts/a.csv" in content or answer is answers[1] or suffix == "svg"


def test_evidence_report_isolates_names_and_lists_avoided_terms(lens, load_files, tmp_path):
    load_files(
        {
            "a.csv": "ceo,company\nAnn Voskuijlen,Zen\u202etrova Ltd\nBo Quarmby,Zen\u202etrova Ltd\nCy Wendover,X\n"
        }
    )
    result = lens.connect("Ann Voskuijlen", "Bo Quarmby", avoid="Cy Wendover")
    content = lens.export(tmp_path / "a.html", answer=result)[0].read_text()
    assert "\u202e" not in content
    assert "Zen[U+202E]trova" in content
    assert "Excluded from the search: <bdi>Cy Wendover</bdi>" in content
