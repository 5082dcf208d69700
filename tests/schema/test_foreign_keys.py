import json
import sqlite3
from contextlib import closing
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import connectionlens
from connectionlens.model.errors import UsageError
from connectionlens.schema.key_links import KeyColumn, resolve_links
from connectionlens.schema.profile import encode_keys
from connectionlens.storage import stage_status
from tests.helpers import dump_graph, run_cli, write_files
from tests.schema.registers import (
    DATABASE,
    OFFICERS,
    format_json_lines,
    list_keys,
    list_relations,
    load_files,
)

KEYS = {
    "officers.person_id -> people.person_id",
    "officers.company_id -> companies.company_id",
    "companies.parent_id -> companies.company_id",
}


def format_rows(header, rows):
    return "".join(",".join(map(str, row)) + "\n" for row in ([header] if header else []) + list(rows))


def test_schema_lists_collections_and_discovered_keys(lens, tmp_path):
    load_files(lens, tmp_path, DATABASE, entities=False)
    schema = lens.schema()
    assert list_keys(lens) == KEYS
    assert {(key.status, key.coverage) for key in schema.foreign_keys} == {("discovered", 1)}
    assert [(item.name, item.records) for item in schema.collections] == [
        ("companies", 3),
        ("officers", 4),
        ("people", 4),
    ]
    assert schema.collections[2].fields == ["person_id", "full_name", "birth_date"]
    assert schema.unlinked == []


def test_keys_match_integers_as_spreadsheets_rewrite_them(lens, tmp_path):
    officers = "person_id;company_id;role\n01;1.0;Director\n 2 ;3.0;Secretary\n4;;Director\n"
    load_files(lens, tmp_path, DATABASE | {"officers.csv": f"Export of May\n\n{officers}"}, entities=False)
    assert list_keys(lens) == KEYS


def test_small_integers_need_evidence_from_names(lens, tmp_path):
    rows = [(index, index % 3 + 1, index % 4 + 1, index % 2 + 1) for index in range(1, 40)]
    files = DATABASE | {"visits.csv": format_rows(("id", "floor", "company_rank", "guests"), rows)}
    load_files(lens, tmp_path, files, entities=False)
    assert list_keys(lens) == KEYS


def test_role_name_references_the_only_table_of_persons_with_that_range(lens, tmp_path):
    rows = [(index, index % 4 + 1, index % 3 + 1) for index in range(1, 30)]
    files = DATABASE | {"notes.csv": format_rows(("id", "created_by", "note_type_id"), rows)}
    load_files(lens, tmp_path, files, entities=False)
    assert list_keys(lens) == KEYS | {"notes.created_by -> people.person_id"}


def test_lists_that_share_one_account_number_gain_no_key(lens, tmp_path):
    files = {
        name: format_rows(
            ("name", "account_id"), ((f"Ida {name}{index}", f"ac-{index:012}") for index in indices)
        )
        for name, indices in (("senators.csv", range(20)), ("deputies.csv", range(19, 50)))
    }
    report = load_files(lens, tmp_path, files, entities=False)
    assert (list_keys(lens), report.unlinked) == (set(), [])


def test_headerless_files_join_on_sparse_ids(lens, tmp_path):
    ids = [37 * index**2 + 11 for index in range(1, 40)]
    files = {
        "main.csv": format_rows(None, ((key, f"Quillon {key} Ltd") for key in ids)),
        "notes.csv": format_rows(None, ((ids[index // 2], index + 5, "seen") for index in range(60))),
    }
    load_files(lens, tmp_path, files, entities=False)
    assert list_keys(lens) == {"notes.1 -> main.1"}


def test_edge_table_references_several_node_tables_and_reports_dangling_values(lens, tmp_path):
    files = {
        "persons.csv": "node_id,name\n510023,Ida Brandvold\n510871,Amadou Keita\n",
        "firms.csv": "node_id,name\n720456,Norvex Labs Ltd\n729981,Oskel Mining Ltd\n",
        "edges.csv": "source,target,type\n510023,720456,director\n510871,729981,owner\n720456,729981,owner\n"
        + "".join(f"510023,{880000 + 97 * index},owner\n" for index in range(5)),
    }
    report = load_files(lens, tmp_path, files)
    assert list_keys(lens) == {
        "edges.source -> persons.node_id",
        "edges.source -> firms.node_id",
        "edges.target -> firms.node_id",
    }
    assert [(item.field, item.unmatched, item.values) for item in report.unlinked] == [("target", 5, 7)]
    assert ("Norvex Labs Ltd", "ownership", "owner", "Oskel Mining Ltd") in list_relations(lens)


def test_json_lines_and_xml_reference_their_own_records(lens, tmp_path):
    lines = format_json_lines(
        {"id": "p-7f3a91c2d4e8", "name": "Ida Brandvold"},
        {"id": "c-1b6e05aa93f7", "name": "Norvex Labs Ltd"},
        {"id": "r-55d0c7e1b2a4", "owner": "p-7f3a91c2d4e8", "asset": "c-1b6e05aa93f7"},
    )
    staff = "".join(
        f'<employee id="{index}"><reportsTo>{index // 2}</reportsTo></employee>' for index in range(2, 9)
    )
    load_files(
        lens,
        tmp_path,
        {"a/r.jsonl": lines, "b/s.xml": f'<staff><employee id="1"/>{staff}</staff>'},
        entities=False,
    )
    assert list_keys(lens) == {
        "r./owner -> r./id",
        "r./asset -> r./id",
        "employee./staff/employee/reportsTo -> employee./staff/employee/@id",
    }


def test_sqlite_keys_are_declared_or_discovered(lens, tmp_path):
    with closing(sqlite3.connect(tmp_path / "r.db")) as database:
        database.executescript(
            """CREATE TABLE person (id INTEGER PRIMARY KEY, name); CREATE TABLE company (id INTEGER PRIMARY KEY, name);
               CREATE TABLE post (who REFERENCES person, company_id, role);
               INSERT INTO person VALUES (1, 'Ida Brandvold'), (2, 'Rosa Vidal');
               INSERT INTO company VALUES (1, 'Norvex Labs Ltd'), (2, 'Oskel Mining Ltd');
               INSERT INTO post VALUES (1, 2, 'Director'), (2, 2, 'Employee');"""
        )
    lens.load(tmp_path / "r.db", models={"en": "none"})
    keys = {(key.field, key.target_collection, key.status) for key in lens.schema().foreign_keys}
    assert keys == {("who", "person", "declared"), ("company_id", "company", "discovered")}
    assert ("Ida Brandvold", "directorship", "Director", "Oskel Mining Ltd") in list_relations(lens)
    with pytest.raises(UsageError, match=r"r\.db#company id"):
        lens.review.key("r.db", "company_id", "r.db", "id")
    lens.review.key("r.db", "company_id", "r.db#company", "id", reject=True)
    assert lens.relations() == []


def test_composite_key_tells_apart_records_with_one_number(lens, tmp_path):
    files = {
        "companies.csv": "jurisdiction,company_number,name\ngb,101,Norvex Labs Ltd\nie,101,Oskel Mining Ltd\n"
        "ie,102,Talmor Holdings Ltd\ngb,103,Halden Biotech Ltd\n",
        "officers.csv": "name,jurisdiction,company_number,position\nIda Brandvold,ie,101,Director\n"
        "Rosa Vidal,gb,101,Director\nAmadou Keita,gb,102,Director\nDaniel Okafor,ie,102,Owner\n",
    }
    load_files(lens, tmp_path, files)
    expected = {
        ("Ida Brandvold", "directorship", "Director", "Oskel Mining Ltd"),
        ("Rosa Vidal", "directorship", "Director", "Norvex Labs Ltd"),
        ("Daniel Okafor", "ownership", "Owner", "Talmor Holdings Ltd"),
    }
    (key,) = lens.schema().foreign_keys
    assert (key.field, key.other_fields, key.coverage) == (
        "company_number",
        {"jurisdiction": "jurisdiction"},
        0.75,
    )
    assert list_relations(lens) == expected
    lens.review.key("officers.csv", "company_number", "companies.csv", "company_number")
    assert list_relations(lens, "basis") == {(*relation, "stated") for relation in expected}


def test_rule_declares_a_composite_key_under_any_names(lens, tmp_path):
    files = {
        "firms.csv": "a,b,name\n7,x,Norvex Labs Ltd\n7,y,Oskel Mining Ltd\n",
        "directors.csv": "name,c,d\nIda Brandvold,7,y\nRosa Vidal,7,x\n",
        "r.toml": '[[foreign_key]]\nfield = "c"\ntarget_field = "a"\nother_fields = { d = "b" }',
    }
    write_files(tmp_path, files)
    del files["r.toml"]
    load_files(lens, tmp_path, files, rules=tmp_path / "r.toml")
    assert {(row.subject, row.object) for row in lens.relations()} == {
        ("Ida Brandvold", "Oskel Mining Ltd"),
        ("Rosa Vidal", "Norvex Labs Ltd"),
    }


def test_unrelated_directories_gain_no_key(lens, tmp_path):
    other = {"shop/orders.csv": "order_id,person_id\n1,2\n2,3\n3,3\n", "shop/notes.csv": "a,b\n1,2\n"}
    report = load_files(
        lens, tmp_path, {f"register/{name}": body for name, body in DATABASE.items()} | other, entities=False
    )
    assert list_keys(lens) == KEYS
    assert [(Path(item.source).name, item.field) for item in report.unlinked] == [("orders.csv", "person_id")]


def test_graph_does_not_depend_on_load_order_or_removals(lens, new_address, tmp_path):
    load_files(lens, tmp_path, DATABASE)
    with connectionlens.open(new_address()) as other:
        for name in ("officers.csv", "companies.csv", "people.csv"):
            load_files(other, tmp_path, {name: DATABASE[name]})
        other.remove("companies.csv")
        assert other.relations() == []
        assert "Norvex" not in repr(other.schema())
        load_files(other, tmp_path, {"companies.csv": DATABASE["companies.csv"]})
        assert other.schema() == lens.schema()
        assert list_relations(other, "quote") == list_relations(lens, "quote")
        assert dump_graph(other) == dump_graph(lens)


def test_key_without_links_does_not_change_its_source_in_later_loads(lens, tmp_path, monkeypatch):
    accounts = [
        {"name": f"n{index}", "id": 7001 + 9173 * index, "id_str": str(7001 + 9173 * index)}
        for index in range(40)
    ]
    load_files(lens, tmp_path, {"accounts.jsonl": format_json_lines(*accounts)}, entities=False)
    monkeypatch.setattr(
        stage_status, "invalidate_sources", invalidate := Mock(wraps=stage_status.invalidate_sources)
    )
    load_files(lens, tmp_path / "later", {"note.txt": "A note."}, entities=False)
    assert len({source_id for call in invalidate.call_args_list for source_id in call.args[2]}) == 1


def test_decisions_on_keys_apply_at_once_and_survive_reloads(lens, tmp_path):
    files = DATABASE | {"officers.csv": OFFICERS.replace("person_id", "x")}
    load_files(lens, tmp_path, files)
    assert lens.relations("Brandvold") == []
    lens.review.key("officers.csv", "x", "people.csv", "person_id")
    expected = {("Ida Brandvold", "directorship", "Director", "Norvex Labs Ltd")}
    assert list_relations(lens, name="Brandvold") == expected
    lens.review.key("officers.csv", "company_id", "companies.csv", "company_id", reject=True)
    load_files(lens, tmp_path, files, again=True)
    assert [key.field for key in lens.schema().rejected_keys] == ["company_id"]
    assert lens.connect("Ida Brandvold", "Norvex Labs Ltd").answers == ()
    lens.review.undo()
    assert list_relations(lens, name="Brandvold") == expected
    assert {key.field: key.status for key in lens.schema().foreign_keys}["x"] == "confirmed"


def test_rules_file_declares_and_rejects_keys_without_reload(lens, tmp_path):
    files = DATABASE | {"officers.csv": OFFICERS.replace("person_id", "x")}
    load_files(lens, tmp_path, files)
    rules = """[[foreign_key]]\nsource = "officers.csv"\nfield = "x"\ntarget_field = "person_id"
        [[foreign_key]]\nfield = "parent_id"\ntarget_source = "comp*"\ntarget_field = "company_id"\nreject = true"""
    report = load_files(lens, tmp_path, files, rules=write_files(tmp_path, {"r.toml": rules}) / "r.toml")
    assert (report.loaded, len(lens.relations())) == ([], 4)
    assert list_keys(lens) == {
        "officers.x -> people.person_id",
        "officers.company_id -> companies.company_id",
    }
    write_files(tmp_path, {"r.toml": rules.replace('"x"', '"y"')})
    assert load_files(lens, tmp_path, files, rules=tmp_path / "r.toml").unused_rules == ["y"]
    lens.schema(rules=write_files(tmp_path, {"r.toml": ""}) / "r.toml")
    assert list_keys(lens) == KEYS - {"officers.person_id -> people.person_id"}


def test_schema_command_prints_one_json_object(lens, tmp_path):
    load_files(lens, tmp_path, DATABASE, entities=False)
    schema = json.loads(run_cli("schema", "--db", lens.address, "--format", "json").stdout)
    assert schema["collections"][0].keys() >= {"source", "name", "records", "fields"}
    assert schema["foreign_keys"][0].keys() >= {
        "source",
        "field",
        "target_source",
        "target_field",
        "coverage",
    }
    assert schema["unlinked"] == []


@given(
    st.lists(st.sampled_from(["1", "2", "07", "a", "b-1"])), st.sets(st.sampled_from(["1", "7", "a", "z"]))
)
def test_links_equal_a_join_on_the_keys(references, keys):
    def build_column(texts, first_id):
        node_ids = np.arange(first_id, first_id + len(texts))
        return KeyColumn("", encode_keys(texts), node_ids, node_ids, node_ids)

    keys = sorted(keys)
    links = resolve_links(build_column(references, 100), build_column(keys, 0))
    expected = [
        (100 + index, keys.index(text.lstrip("0")))
        for index, text in enumerate(references)
        if text.lstrip("0") in keys
    ]
    assert list(zip(links.origin_ids.tolist(), links.target_ids.tolist(), strict=True)) == expected
