import sqlite3
from contextlib import closing
from email.message import EmailMessage


def test_control_characters_and_long_values_round_trip(lens, write_file):
    control_file = write_file("odd.csv", 'id,note\n007,"a\\b\tc\nd\0e"\n')
    long_file = write_file("long.txt", "word " * 600_000 + "Zanzibar")
    lens.load([control_file, long_file], entities=False)
    assert [node.text for node in lens.nodes(control_file) if node.text] == ["007", "a\\b\tc\nd�e"]
    assert [(hit.source, hit.location) for hit in lens.search("zanzibar")] == [(str(long_file), "line 1")]


def test_attachment_and_database_rows_are_separate_records(lens, write_file, tmp_path):
    mail = EmailMessage()
    mail["From"] = "a@a.example"
    mail.set_content("<p>Body</p><p>End</p>", subtype="html")
    mail.add_attachment('[{"n": "Ana", "c": "Acme"}, {"n": "Tom", "c": "Cyan"}]', filename="a.json")
    with closing(sqlite3.connect(tmp_path / "a.db")) as database:
        database.executescript("CREATE TABLE t (n, c); INSERT INTO t VALUES ('Ana', 'Acme'), ('Tom', 'Cyan')")
    paths = [write_file("a.eml", mail.as_bytes()), tmp_path / "a.db"]
    lens.load(paths, entities=False)
    in_mail, in_database = ({node.text: node.record for node in lens.nodes(path)} for path in paths)
    for record in in_mail, in_database:
        assert record["Ana"] == record["Acme"] != record["Tom"] == record["Cyan"]
    assert in_mail["a@a.example"] == in_mail["Body"] == in_mail["End"] != in_mail["Ana"]


def test_search_finds_name_before_superscript_character(lens, write_file):
    lens.load(write_file("a.txt", "Held by Ana Ruiz¹² through Acme™."), entities=False)
    assert [len(lens.search(query)) for query in ('"Ana Ruiz"', "Acme")] == [1, 1]
