import bz2
import csv
import gzip
import io
import lzma
import random
from functools import partial

import docx
import openpyxl
import pytest
from reportlab.pdfgen.canvas import Canvas

from connectionlens.loaders import limits
from connectionlens.model.errors import InputError

SAMPLES = {
    "xml": '<?xml version="1.0"?>\n<r><n k="v">Ana <i>Ruiz</i></n></r>',
    "html": '<!doctype html><p><a href="x">Ana</a><table><tr><td>a<td>b<tr><td colspan=2>1<td>2</table>',
    "json": '[{"n": "Ana", "m": {"1": {"a": 1}, "2": {"a": 2}}}]',
    "jsonl": '{"n": "Ana"}\n{"n": "Tom"}\n',
    "jsonld": '{"@context": {"n": "urn:n"}, "n": "Ana"}',
    "csv": 'name;age\n"Ana";30\nTom;41\n',
    "ntriples": '<urn:a> <urn:n> "Ana"@en .\n',
    "turtle": '# People\n@prefix u: <urn:> .\nu:a u:n [ u:m "Ana" ] .',
    "medline": "\nPMID- 1\nFAU - Ruiz, Ana\n",
    "eml": "From: =?utf-8?q?Ana?= <a@a.example>\nDate: today\nContent-Type: multipart/mixed; boundary=b\n\n--b\n"
    "Content-Disposition: attachment; filename*=utf-8''a.txt\nContent-Transfer-Encoding: base64\n\nQW5h\n--b--\n",
    "text": "Dear Ana, thank you,\nand goodbye, said Tom,\nwho left, at last, then.\n",
}


@pytest.mark.parametrize("name", ["a.txt", "a.XML", "a.json", "a"])
@pytest.mark.parametrize("format", [format for format in SAMPLES if format != "text"])
def test_detect_prefers_signature_to_suffix(load_file, name, format):
    tree = load_file(name, SAMPLES[format])
    assert (tree.format, tree.problems) == (format, [])


@pytest.mark.parametrize(
    "text",
    [
        SAMPLES["text"],
        "<Ana> hello\n<Tom> hi",
        "[1] A note.",
        "From Paris with love\nNote: see below",
        "[2021-03-04] Started",
        "From: Ana\nDate: May\n\nHi",
    ],
)
def test_detect_treats_prose_with_markup_prefix_as_text(load_file, text):
    tree = load_file("a.txt", text)
    assert (tree.format, " ".join(tree.texts).split()) == ("text", text.split())


@pytest.mark.parametrize(
    "compress", [gzip.compress, bz2.compress, partial(bz2.compress, compresslevel=1), lzma.compress]
)
def test_load_decompresses_and_reports_truncation(load_file, compress):
    content = compress(SAMPLES["csv"].encode())
    assert load_file("a.csv.gz", content).texts == ["Ana", "30", "Tom", "41"]
    with pytest.raises(InputError, match="truncated"):
        load_file("a.csv.gz", content[:-9])


def test_text_locates_paragraphs_by_line_and_keeps_long_line(load_file):
    assert load_file("a.txt", "\nAna\r\nRuiz\n \n\nTom").text_by_location == {
        "line 2": "Ana\nRuiz",
        "line 6": "Tom",
    }
    assert load_file("a.txt", "word " * 10**6 + "Zoé").texts == ["word " * 10**6 + "Zoé"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.json", "", "file is empty"),
        ("a.mp4", bytes(range(256)), "unsupported binary format"),
        ("a.png", "a-list-of-files.png", "not a PNG"),
        ("a.docx", "plain words", "corrupt"),
        ("a.doc", b"\xd0\xcf\x11\xe0" + bytes(600), "OLE file is corrupt"),
        ("a.xml", "<a>" * 201 + "</a>" * 201, "more than 200 levels"),
        ("a.xml", "<a>x" * 100_000, "more than 200 levels"),
        (
            "a.ttl",
            "<urn:a> <urn:p> " + "<<( <urn:a> <urn:p> " * 1000 + "1" + " )>>" * 1000 + ".",
            "levels deep",
        ),
        ("a.html", "<div>" * 100_000, "levels deep"),
        ("a.json", "[" * 202 + "]" * 202, "more than 200 levels"),
        ("a.json", "[" * 1_000_000, "more than 200 levels"),
        ("a.jsonld", '{"a":' * 5000 + "1" + "}" * 5000, "more than 200 levels"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_load_error_names_cause(load_file, name, content, cause):
    with pytest.raises(InputError, match=cause):
        load_file(name, content)


@pytest.mark.parametrize(
    ("name", "template"),
    [("a.txt", "%s"), ("a.csv", "a,b\n1,%s"), ("a.json", '["%s"]'), ("a.xml", "<r>%s</r>")],
)
def test_load_rejects_value_above_length_limit(load_file, monkeypatch, name, template):
    monkeypatch.setattr(limits, "MAX_VALUE_LENGTH", 300_000)
    with pytest.raises(InputError, match="more than 300,000 characters"):
        load_file(name, template % ("x" * 10**6))


def generate_binary_samples():
    book, page = openpyxl.Workbook(), Canvas(out := io.BytesIO(), pageCompression=0, invariant=1)
    book.active.append(["Ana", 1])
    page.drawString(72, 700, "Ana Ruiz")
    page.save()
    yield "pdf", out.getvalue()
    for suffix, document in ("xlsx", book), ("docx", docx.Document()):
        document.save(out := io.BytesIO())
        yield suffix, out.getvalue()


def test_corrupt_input_raises_only_input_error(load_file):
    rng, rejected_count = random.Random(0), 0
    for suffix, content in [
        *((format, text.encode()) for format, text in SAMPLES.items()),
        *generate_binary_samples(),
    ]:
        for _ in range(5 if suffix == "pdf" else 40):
            corrupted = bytearray(content)
            for _ in range(3):
                corrupted[rng.randrange(len(corrupted))] = rng.choice(b'\0\xff"<{\n\\:=a')
            try:
                load_file(f"a.{suffix}", bytes(corrupted))
            except InputError:
                rejected_count += 1
    assert rejected_count > 50


@pytest.mark.parametrize("template", ['a,b\n1,"%s"\n', "a,b\n" + "1,2\n" * 200 + '1,"%s"\n'])
def test_csv_rejects_multiline_cell_above_length_limit(load_file, template):
    previous_limit = csv.field_size_limit(1000)
    try:
        with pytest.raises(InputError, match="characters, which is the limit"):
            load_file("a.csv", template % ("x" * 600 + "\n" + "x" * 600))
    finally:
        csv.field_size_limit(previous_limit)


def test_line_one_character_above_length_limit_is_rejected(load_file, monkeypatch):
    monkeypatch.setattr(limits, "MAX_VALUE_LENGTH", 300_000)
    assert load_file("a.csv", f"a\n{'x' * 300_000}\n").texts[-1] == "x" * 300_000
    with pytest.raises(InputError, match="more than 300,000 characters"):
        load_file("a.csv", f"a\n{'x' * 300_001}\n")


@pytest.mark.parametrize("suffix", ["trig", "ttl"])
def test_rdf_with_control_characters_is_not_binary(load_file, suffix):
    literal = "".join(map(chr, range(14, 27))) * 3
    prefix = "{ " * (suffix == "trig")
    assert (
        literal
        in load_file(f"a.{suffix}", f'{prefix}[] <urn:p> "{literal}" . {prefix.replace("{", "}")}').texts
    )
