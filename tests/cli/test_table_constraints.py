import json

import pytest
from typer.testing import CliRunner

from connectionlens.cli import app
from connectionlens.model.errors import UsageError

FD = "--fd", "name -> city"


def run_table_command(*arguments):
    command = ["table", *map(str, arguments), "--format", "json"]
    return json.loads(CliRunner().invoke(app, command, catch_exceptions=False).stdout)


@pytest.fixture
def people_path(tmp_path):
    """A CSV file in French Excel format: cp1252 with semicolons."""
    text = "name;city;note\r\nZoé;Évry;=1+1\r\nZoé;Évry;\r\nZoé;Metz;\r\nLéo;Nice;\r\n"
    (path := tmp_path / "people.csv").write_bytes(text.encode("cp1252"))
    return path


def test_repair_removes_violations_reported_by_check(people_path, tmp_path):
    assert run_table_command("check", people_path, *FD) == [
        {"dependency": "name -> city", "key": ["Zoé"], "values": {"Évry": 2, "Metz": 1}, "rows": [1, 2, 3]}
    ]
    (change,) = run_table_command("repair", people_path, *FD, "--out", output_path := tmp_path / "copy.csv")
    assert (change["row"], change["old"], change["new"]) == (3, "Metz", "Évry")
    assert (
        run_table_command("check", output_path, *FD)
        == run_table_command("check", people_path, *FD, "--null", "city=Metz")
        == []
    )
    assert "'=1+1" in output_path.read_text("utf-8-sig")


def test_output_path_equal_to_input_is_rejected(people_path, tmp_path):
    original_bytes = people_path.read_bytes()
    (alias := tmp_path / "alias.csv").symlink_to(people_path)
    for command in (("repair", people_path, *FD), ("learn", f"all={people_path}", "--examples", "other.csv")):
        with pytest.raises(UsageError, match="cannot be overwritten"):
            run_table_command(*command, "--out", alias)
    assert people_path.read_bytes() == original_bytes


def test_query_joins_two_files(people_path, tmp_path):
    (towns := tmp_path / "2024 towns.csv").write_text("town,certain\nÉvry,north\nMetz,north\nNice,south\n")
    select = "SELECT name, certain FROM people JOIN t ON city = town"
    assert run_table_command("query", people_path, select, *FD, "--with", f"t={towns}") == [
        {"name": "Zoé", "certain": "north"},
        {"name": "Léo", "certain": "south"},
    ]
    assert run_table_command("query", people_path, "SELECT city WHERE name LIKE 'z%'", *FD, "--possible") == [
        {"city": "Évry", "certain": False},
        {"city": "Metz", "certain": False},
    ]


def test_learn_saves_rules_that_apply_can_load(tmp_path):
    names = [f"Person {a}{b}" for a in "ABCDEF" for b in "abcdefgh"]
    rows = (f"{name},{['Arms', 'Food', 'Toys', 'Wine'][n % 4]}\n" for n, name in enumerate(names))
    (officials := tmp_path / "officials.csv").write_text("name,sector\n" + "".join(rows))
    (ten := tmp_path / "ten.txt").write_text("\n".join(names[:40:4]))
    (rule,) = run_table_command(
        "learn", officials, "--examples", ten, "--out", saved := tmp_path / "rules.json"
    )
    assert (rule["positives"], rule["negatives"]) == (10, 2)
    assert [
        fit["name"] for fit in run_table_command("learn", officials, "--examples", ten, "--others")
    ] == names[40::4]
    assert [fit["name"] for fit in run_table_command("learn", officials, "--apply", saved)] == names[::4]
