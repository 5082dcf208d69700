from email.message import EmailMessage

import pytest

from benchmarks.formats_containers import build_zip
from connectionlens.model.tree import Link


def build_message(body="Hello", **headers):
    mail = EmailMessage()
    for name, text in ({"From": "Zoé Müller <z@a.example>", "Subject": "Fees"} | headers).items():
        mail[name] = text
    mail.set_content(body, charset="iso-8859-15", cte="quoted-printable")
    return mail


def test_eml_decodes_headers_and_body(load_file):
    tree = load_file(
        "1.", build_message("Paid 5 € to Noël.\n\nBye", Subject="Société " * 12 + "X").as_bytes()
    )
    assert tree.text_by_location["message, From"] == "Zoé Müller <z@a.example>"
    assert tree.text_by_location["message, Subject"] == "Société " * 12 + "X"
    assert tree.text_by_location["message, body, line 1"] == "Paid 5 € to Noël."


def test_eml_detects_undeclared_charset_from_whole_message(load_file):
    body = "La société a été payée à Noël."
    tree = load_file("a.eml", f"From: Zoé <z@a.example>\r\nSubject: Fees\r\n\r\n{body}".encode("cp1252"))
    assert (tree.text_by_location["message, From, name"], tree.text_by_location["message, body, line 1"]) == (
        "Zoé",
        body,
    )


def test_eml_deduplicates_equal_alternative_bodies(load_file):
    for plain, bodies in ("Ana paid", ["Ana paid"]), ("Tom paid", ["Tom paid", "Ana paid"]):
        mail = build_message(plain)
        mail.add_alternative("<p>Ana <b>paid</b></p>", subtype="html")
        assert [
            text
            for location, text in load_file("a.eml", mail.as_bytes()).text_by_location.items()
            if "body" in location
        ] == bodies


def test_eml_parses_and_links_attachments(load_file):
    mail = build_message()
    mail.add_attachment("Ana signed.", filename="note é.txt")
    mail.add_attachment(build_zip({"t.csv": "name,fee\nTom,5\nJo,6"}), "application", "zip", filename="a.zip")
    mail.add_attachment(bytes(range(256)), "application", "octet-stream", filename="x.bin")
    mail.add_attachment(build_message("Forwarded"))
    tree = load_file("a.eml", mail.as_bytes())
    assert tree.text_by_location["message, attachment 1"] == "note é.txt"
    assert tree.text_by_location["message, attachment 1, line 1"] == "Ana signed."
    assert tree.text_by_location["message, attachment 2, attachment 1, row 3, column name"] == "Jo"
    assert tree.text_by_location["message, attached message 4, body, line 1"] == "Forwarded"
    linked_records = [
        number for number, node in enumerate(tree.nodes) if node.field.record and node.field.kind != "row"
    ]
    assert tree.links == [Link(linked_records[0], target, "attachment") for target in linked_records[1:]]
    assert [problem.partition(";")[0] for problem in tree.problems] == [
        "attachment x.bin: unsupported binary format"
    ]


def test_eml_reports_truncated_message(load_file):
    mail = build_message()
    mail.add_attachment("Ana signed. " * 50, filename="note.txt")
    assert "truncated" in load_file("a.eml", mail.as_bytes()[:-200]).problems[0]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_mbox_splits_messages_and_unescapes_from_lines(load_file, end):
    start = "From z@a.example Thu Mar  4 10:00:00 2021\nFrom: z@a.example\n\n"
    tree = load_file("a.mbox", f"{start}>From Ana\nFrom Tom too\n\n{start}Second\n".replace("\n", end))
    assert tree.format == "mbox"
    assert tree.text_by_location["message 1, body, line 1"] == "From Ana\nFrom Tom too"
    assert tree.text_by_location["message 2, body, line 1"] == "Second"


@pytest.mark.parametrize(
    "start",
    ["From z@a.example Thu Mar  4 10:00:00 2021", "From - Thu Mar 04 10:00:00 2021", "From a@b", "From "],
)
def test_mbox_splits_only_at_separator_lines(load_file, start):
    body = "From 9:00 to 10:30\nRoom: 5\nFrom 9:00 on 4 March 2021\nwe meet."
    tree = load_file("Inbox", f"{start}\nFrom: z@a.example\n\n{body}\n\n" * 2)
    assert [tree.text_by_location[f"message {number}, body, line 1"] for number in (1, 2)] == [body, body]


def test_mbox_continues_after_unreadable_message(load_file):
    start = "From z@a.example Thu Mar  4 10:00:00 2021\nContent-Type: text/html\n\n"
    tree = load_file("a.mbox", f"{start}{'<font>' * 15_000}\n{start}Second\n")
    assert "Second" in tree.texts
    assert [problem[:30] for problem in tree.problems] == ["message 1: in the page: nested"]


def test_attachment_uses_declared_charset_or_encoding_option(load_file):
    mail = build_message()
    mail.add_attachment("Иван", filename="a.txt", charset="koi8-r")
    assert load_file("a.eml", mail.as_bytes()).texts[-1] == "Иван"
    mail = build_message()
    mail.add_attachment("Иван".encode("cp866"), "application", "octet-stream", filename="a.txt")
    assert load_file("a.eml", mail.as_bytes(), "cp866").texts[-1] == "Иван"


@pytest.mark.parametrize("parameter", ["name*=idna''a%e9", "name*=\xe9''a", "name*=a; name*1=b"])
def test_eml_ignores_malformed_mime_parameter(load_file, parameter):
    mail = f"From: =?idna?q?=E9?= <a@a.example>\nContent-Type: text/plain; {parameter}\n\nAna paid."
    assert load_file("a.eml", mail.encode("latin-1")).texts[-1] == "Ana paid."


def test_eml_reads_multipart_epilogue(load_file):
    mail = build_message()
    mail.add_attachment("Ana signed.", filename="note.txt")
    assert load_file("a.eml", mail.as_bytes() + "Sent by Noël".encode()).texts[-1] == "Sent by Noël"
