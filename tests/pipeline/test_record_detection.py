import json
from email.message import EmailMessage

import numpy as np
import pytest

from connectionlens.model import tree
from connectionlens.model.tree import InputFile
from connectionlens.model.write_batch import CELL, NODE_INDEX, RECORD
from connectionlens.pipeline.batch_builder import parse_document
from connectionlens.pipeline.settings import LoadSettings
from connectionlens.rules.parser import RulesFile
from tests.helpers import write_files


def parse_records(tmp_path, name, body, rules=None):
    """Return the values of each record."""
    file, batches = write_files(tmp_path, {name: body}) / name, []
    settings = LoadSettings(
        rules=RulesFile.read(rules and write_files(tmp_path, {"r.toml": rules}) / "r.toml")
    )
    parse_document(
        InputFile(str(file), file), "checksum", settings, lambda part: batches.extend(part.build_batches())
    )
    cells = {
        nodes[0]: text
        for batch in batches
        for column in batch.field_values
        for nodes, text in zip(column.node_indices, column.texts, strict=True)
    }
    grouped = {}
    for node in np.concatenate([batch.nodes for batch in batches]):
        assert node[RECORD] <= node[NODE_INDEX]
        if node[CELL]:
            grouped.setdefault(node[RECORD], []).append(cells[node[CELL]])
    return list(grouped.values())


A, B = {"name": "Acme", "city": "Oslo"}, {"name": "Borel", "city": "Lyon"}
APART = [["Acme", "Oslo"], ["Borel", "Lyon"]]


@pytest.mark.parametrize(
    "document",
    [
        [A, B],
        {"data": {"firms": [A, B]}},
        {"acme": A, "borel": B},
        {"old": [A], "new": [B]},
        [[A, B]],
        [{"results": [A, B]}],
        {"fr": {"items": [A, B]}, "de": {"items": []}},
    ],
)
def test_list_items_are_separate_records(tmp_path, document):
    assert parse_records(tmp_path, "a.json", json.dumps(document)) == APART


def test_header_fields_do_not_merge_list_items(tmp_path):
    document = {"id": "export-1", "name": "Register", "results": [A, B]}
    assert parse_records(tmp_path, "a.json", json.dumps(document)) == [["export-1", "Register"], *APART]


def test_scalar_list_items_are_separate_records(tmp_path):
    assert parse_records(tmp_path, "a.json", '["Acme", "Borel"]') == [["Acme"], ["Borel"]]


def test_single_entity_file_is_one_record(tmp_path):
    body = "<firm><name>Acme</name><city>Oslo</city><director>Ann</director><director>Bo</director></firm>"
    assert parse_records(tmp_path, "a.xml", body) == [["Acme", "Oslo", "Ann", "Bo"]]


def test_record_rule_overrides_detection(tmp_path):
    body = "<all><group><firm>Acme</firm><firm>Borel</firm></group><group><firm>Cato</firm></group></all>"
    assert parse_records(tmp_path, "a.xml", body) == [["Acme", "Borel"], ["Cato"]]
    assert parse_records(tmp_path, "a.xml", body, '[[record]]\npath = "firm"') == [
        ["Acme"],
        ["Borel"],
        ["Cato"],
    ]


def test_records_do_not_depend_on_batch_size(tmp_path, monkeypatch):
    rows = "".join(f"<r><a>x{n}</a><b><c>y{n % 7}</c><c>z</c></b></r>" for n in range(30_000))
    expected = parse_records(tmp_path, "a.xml", f"<rows>{rows}</rows>")
    monkeypatch.setattr(tree, "BATCH_NODE_COUNT", 1000)
    monkeypatch.setattr("connectionlens.pipeline.field_values._MAX_VALUE_COUNT", 5000)
    assert parse_records(tmp_path, "a.xml", f"<rows>{rows}</rows>") == expected
    assert expected[8] == ["x8", "y1", "z"]


@pytest.mark.parametrize(
    ("body", "names"),
    [
        ("firstName,Last name\nAda,Byron\nBo,N/A\n", ["Ada Byron"]),
        ("prenom,nom,nom_de_famille\nAda,Ada Byron,Byron\n", ["Ada Byron"]),
        ("prénom,nom\nAda,Ada Byron\n,Acme SA\n", ["Ada Byron"]),
    ],
)
def test_name_parts_are_composed(lens, tmp_path, body, names):
    lens.load(write_files(tmp_path, {"a.csv": body}), entities=False)
    name_nodes = [node for node in lens.nodes("a.csv") if node.kind == "name"]
    assert [(node.text, node.location) for node in name_nodes] == [(name, "row 2") for name in names]


def test_attachment_lists_are_split_into_records(tmp_path):
    mail = EmailMessage()
    mail["From"] = "ada@acme.example"
    mail.set_content("See these.")
    mail.add_attachment(b'{"name": "Cato", "city": "Bern"}', "application", "json", filename="one.json")
    mail.add_attachment(json.dumps([A, B]).encode(), "application", "json", filename="list.json")
    assert parse_records(tmp_path, "a.eml", mail.as_bytes())[1:] == [["Cato", "Bern"], *APART]


@pytest.mark.parametrize(
    ("name", "body"),
    [
        ("pandas.json", '{"name": {"0": "Acme", "1": "Borel"}, "city": {"0": "Oslo", "1": "Lyon"}}'),
        ("pages.json", json.dumps([{"page": 1, "results": [A, B]}, {"page": 2, "results": []}])),
        ("pages.jsonl", json.dumps({"page": 1, "results": [A, B]}) + "\n{}\n"),
        ("reply.json", json.dumps({"request_id": "r1", "status": "ok", "officers": [A, B]})),
        ("map.json", json.dumps({"a": "Acme", "b": "Borel"} | {f"k{n}": "x" for n in range(300)})),
        (
            "dump.xml",
            '<db><table name="t"><row><f>Acme</f><f>Oslo</f></row><row><f>Borel</f><f>Lyon</f></row></table>'
            '<table name="u"/></db>',
        ),
    ],
)
def test_wrapped_items_are_separate_records(tmp_path, name, body):
    assert not [values for values in parse_records(tmp_path, name, body) if {"Acme", "Borel"} <= set(values)]


def test_list_item_keeps_its_nested_lists(tmp_path):
    firms = [{"firm": "Cato", "directors": [A, B]}, {"firm": "Dune", "directors": []}]
    assert parse_records(tmp_path, "a.json", json.dumps(firms)) == [["Cato", *APART[0], *APART[1]], ["Dune"]]
