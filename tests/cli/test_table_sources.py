"""Table lookup and null overrides, which all `table` commands share."""

import json

import pytest
from typer.testing import CliRunner

from connectionlens.cli import app
from connectionlens.model.errors import InputError, UsageError

STAFF = """<firm>
<office><city>Lyon</city></office><office><city>Metz</city></office>
<person><name>Ann Lee</name><zip>1</zip><city>Lyon</city><mail>a@x.org</mail><mail>b@x.org</mail></person>
<person><name>Bob Ray</name><zip>1</zip><city>Metz</city></person>
<person><name>Cy Holt</name><zip>2</zip><city>Nice</city></person>
</firm>"""


def run_table_command(*arguments):
    command = ["table", *map(str, arguments), "--format", "json"]
    return json.loads(CliRunner().invoke(app, command, catch_exceptions=False).stdout)


@pytest.fixture
def gifts_path(tmp_path):
    (path := tmp_path / "gifts.csv").write_text("name,gift\nAnn,wine\nAnn,wine\nAnn,Unknown\nBob,pen\n")
    return path


def test_read_returns_loaded_records_as_table(lens, tmp_path):
    (path := tmp_path / "staff.xml").write_text(STAFF)
    lens.load(path, entities=False)
    messages = []
    assert lens.table.read("staff.xml", tell=messages.append).columns["mail"] == ["a@x.org; b@x.org", "", ""]
    assert "3 records at /firm/person" in messages[0]
    assert [violation.rows for violation in lens.table.check(path, "zip -> city")] == [[1, 2]]
    with pytest.raises(UsageError, match="Did you mean '/firm/person'"):
        lens.table.read("staff.xml#/firm/persons")


def test_read_does_not_fall_back_to_loaded_rows_of_unreadable_file(lens, gifts_path):
    lens.load(gifts_path, entities=False)
    gifts_path.write_text("")
    with pytest.raises(InputError, match="empty"):
        lens.table.read(gifts_path)
    assert len(lens.table.read(f"{gifts_path}#")) == 4


def test_keep_option_overrides_null_detection(gifts_path):
    keep = "--keep", "gift=Unknown"
    assert run_table_command("check", gifts_path, "--fd", "name -> gift") == []
    assert len(run_table_command("check", gifts_path, "--fd", "name -> gift", *keep)) == 1
    assert [run_table_command("profile", gifts_path, *options)[1]["disguised"] for options in ((), keep)] == [
        1,
        0,
    ]
    with pytest.raises(UsageError, match="both --null and --keep"):
        run_table_command("link", gifts_path, *keep, "--null", "gift=Unknown")
    with pytest.raises(UsageError, match="Did you mean 'Unknown'"):
        run_table_command("link", gifts_path, "--keep", "gift=Unknow")


def test_saved_pipeline_preserves_keep_overrides(gifts_path, tmp_path):
    steps, output_path = tmp_path / "steps.toml", tmp_path / "out.csv"
    run_table_command("advise", gifts_path, "--goal", "clustering", "--keep", "gift=Unknown", "--save", steps)
    steps.write_text(steps.read_text() + '\n[[step]]\naction = "blank-nulls"\n')
    run_table_command("prepare", gifts_path, "--pipeline", steps, "--out", output_path)
    assert "Unknown" in output_path.read_text()
