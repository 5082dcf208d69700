import io
import os
import struct

import docx
import pptx
import pyarrow
import pyarrow.parquet
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import formats_containers as containers
from benchmarks.formats_samples import SAMPLES, generate_records
from connectionlens.loaders import discover_files, programs, read_table
from connectionlens.model.errors import InputError

BINARY_SUFFIXES = ["parquet", "odt", "odp", "pptx", "epub", "msg", "tnef", "7z", "rar"]
TEXT_SUFFIXES = ["vcf", "rtf", "mht", "emlx"]


@pytest.fixture
def load_all(load_file, tmp_path):
    """A function that returns the texts, and the errors and warnings, of a file or of an archive's members."""

    def run(path):
        texts, errors = [], []
        for input_file in discover_files([path], tmp_path / "members"):
            try:
                tree = load_file(input_file.file) if not input_file.error else None
            except InputError as error:
                errors.append(str(error))
            else:
                texts += tree.texts if tree else []
                errors += tree.problems if tree else [input_file.error]
        return " ".join(texts), " ".join(errors)

    return run


def write_sample(directory, suffix, record_count=30):
    SAMPLES[suffix].write(path := directory / f"a.{suffix}", generate_records(record_count))
    return path


@pytest.mark.parametrize("suffix", BINARY_SUFFIXES + TEXT_SUFFIXES)
def test_format_is_detected_without_suffix_and_keeps_every_value(load_all, tmp_path, suffix):
    text, errors = load_all(write_sample(tmp_path, suffix).rename(tmp_path / "export"))
    assert errors == ""
    assert [item for record in generate_records(30) for item in record.values() if item not in text] == []


@pytest.mark.parametrize("suffix", BINARY_SUFFIXES + TEXT_SUFFIXES)
def test_truncated_file_reports_cause(load_all, tmp_path, suffix):
    path = write_sample(tmp_path, suffix, 301)
    os.truncate(path, path.stat().st_size // 2)
    assert "truncated" in load_all(path)[1]


@pytest.mark.parametrize(
    "content",
    [
        containers.build_compound_file({"EncryptionInfo": b"x", "EncryptedPackage": b"x"}),
        containers.build_opendocument(
            "text", "", parts={"META-INF/manifest.xml": "<m><encryption-data/></m>"}
        ),
        containers.build_rar({"a.txt": b"secret"}, is_encrypted=True),
    ],
    ids=["ooxml", "odt", "rar"],
)
def test_password_protected_file_reports_cause(load_all, write_file, content):
    assert "protected by a password" in load_all(write_file("a", content))[1]


def test_rtf_reads_tables_notes_and_code_pages(load_file):
    tree = load_file(
        "a.doc",
        r"{\rtf1\ansi\ansicpg1251{\info{\author Jean Roux}}{\header Confidential\par}"
        r"\'c8\'e2\'e0\'ed paid Acme{\super 2}{\footnote In cash.}\par "
        r"\trowd Firm\cell Fee\cell\row\trowd Acme\cell 12\cell\row\trowd Cyan\cell 7\cell\row\pard End\line here\par}",
    )
    assert (
        tree.text_by_location.items()
        >= {
            "paragraph 1": "Иван paid Acme 2",
            "table 1, row 3, column Firm": "Cyan",
            "paragraph 2": "End\nhere",
            "header 1": "Confidential",
            "footnote 1": "In cash.",
            "creator 1": "Jean Roux",
        }.items()
    )


def test_odt_reads_tables_notes_links_and_superscripts(load_file):
    cell = "<table:table-cell><text:p>{}</text:p></table:table-cell>".format
    rows = "".join(
        f"<table:table-row>{cell(a)}{cell(b)}</table:table-row>" for a, b in (("Firm", "Fee"), ("Acme", 1))
    )
    body = (
        '<text:p>Ana<text:s/>Ruiz<text:span text:style-name="T1">3</text:span> paid'
        "<text:note><text:note-body><text:p>In cash.</text:p></text:note-body></text:note> "
        '<text:a xlink:href="https://a.example/">Acme</text:a>'
        f"<office:annotation><text:p>Check</text:p></office:annotation></text:p><table:table>{rows}</table:table>"
    )
    style = (
        '<style:style style:name="T1"><style:text-properties style:text-position="super 58%"/></style:style>'
    )
    assert (
        load_file("a.odt", containers.build_opendocument("text", body, style)).text_by_location.items()
        >= {
            "paragraph 1": "Ana Ruiz 3 paid Acme",
            "footnote 1": "In cash.",
            "link 1": "https://a.example/",
            "comment 1": "Check",
            "table 1, row 2, column Firm": "Acme",
        }.items()
    )


def test_pptx_slides_are_records_in_presentation_order(load_file):
    presentation = pptx.Presentation()
    for title in "Ana Ruiz", "Tom Lee":
        slide = presentation.slides.add_slide(presentation.slide_layouts[5])
        slide.shapes.title.text = title
    slide.notes_slide.notes_text_frame.text = "Off the record"
    slide_ids = presentation.element.sldIdLst
    slide_ids.insert(0, slide_ids[1])
    presentation.save(buffer := io.BytesIO())
    tree = load_file("a.pptx", buffer.getvalue())
    assert [tree.text_by_location[f"slide {number}, paragraph 1"] for number in (1, 2)] == [
        "Tom Lee",
        "Ana Ruiz",
    ]
    assert tree.text_by_location["slide 1, note 1"] == "Off the record"
    assert sum(node.field.path == "slide" and node.field.record for node in tree.nodes) == 2


def test_docx_separates_superscript_and_reads_picture_among_text(load_file, render_png):
    document = docx.Document()
    paragraph = document.add_paragraph("Held by Ana Ruiz")
    paragraph.add_run("12").font.superscript = True
    document.add_picture(io.BytesIO(render_png("Tom Lee signed the contract.")))
    document.save(buffer := io.BytesIO())
    tree = load_file("a.docx", buffer.getvalue())
    assert tree.text_by_location["paragraph 1"] == "Held by Ana Ruiz 12"
    assert (tree.text_by_location["picture 1, paragraph 1"], tree.problems) == (
        "Tom Lee signed the contract.",
        [],
    )


def test_embedded_object_packager_file_is_read(load_file):
    stream = bytes(6) + b"note.txt\0C:\\note.txt\0" + struct.pack("<II2sI", 0, 2, b"t\0", 8) + b"Ana paid"
    assert load_file("oleObject1.bin", containers.build_compound_file({"\x01Ole10Native": stream})).texts == [
        "note.txt",
        "Ana paid",
    ]


@pytest.mark.parametrize("template", ["<html><p>{}</p></html>", "<r><p>{}</p></r>"])
@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        (
            "Ana Ruiz<sup>12</sup> and Tom Li<sup>a</sup>, Acme<sup>1,3*</sup>",
            "Ana Ruiz 12 and Tom Li a, Acme 1,3*",
        ),
        ("By <sup>2</sup>Acme and Cyan<sup>TM</sup>", "By 2 Acme and Cyan TM"),
        (
            "M<sup>me</sup> Roux, 1<sup>st</sup> of the XIX<sup>e</sup>, 5 m<sup>2</sup>",
            "Mme Roux, 1st of the XIXe, 5 m2",
        ),
    ],
)
def test_superscript_marker_is_separated_from_word(load_file, template, markup, expected):
    assert load_file("a.xml", template.format(markup)).texts == [expected]


def test_yaml_keeps_scalars_as_written_and_resolves_aliases(load_file):
    text = "- &a {zip: 01000, land: NO, fee: 1.50, note: ~}\n- <<: *a\n  land: !!python/name:os.system FR\n"
    assert load_file("a.yaml", text).text_by_location == {
        **{f"/{index}/{key}": item for index in (0, 1) for key, item in (("zip", "01000"), ("fee", "1.50"))},
        "/0/land": "NO",
        "/1/land": "FR",
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a: 1\nb: [2\nc: 3", "line 3.*not valid YAML"),
        ("a: " + "[" * 300, "more than 200 levels"),
        (
            "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12)),
            "expands more than",
        ),
    ],
    ids=["syntax", "depth", "aliases"],
)
def test_yaml_error_names_cause(load_file, text, cause):
    with pytest.raises(InputError, match=cause):
        load_file("a.yaml", text)


@given(
    st.lists(
        st.dictionaries(st.sampled_from("abc"), st.text("aé0 :#-'\n", min_size=1).filter(str.strip)),
        min_size=1,
    )
)
def test_yaml_equals_equivalent_json(load_file, records):
    as_json = yaml.safe_dump(
        records, default_flow_style=True, default_style='"', width=10**6, allow_unicode=True
    )
    assert (
        load_file("a.yaml", yaml.safe_dump(records)).text_by_location
        == load_file("a.json", as_json).text_by_location
    )


def test_map_of_object_lists_has_one_path(load_file):
    tree = load_file("a.yaml", yaml.safe_dump({f"K{chr(65 + n)}": [{"name": f"N{n}"}] for n in range(20)}))
    assert {path for path, _ in tree.fields} == {"/*/(key)", "/*/(value)/*/name"}


def test_parquet_formats_typed_and_nested_values(load_file, tmp_path):
    columns = {
        "id": [12345678901234567, None],
        "at": pyarrow.array([1614852000 * 10**9, None], pyarrow.timestamp("ns")),
        "logo": [b"\xff", b"text"],
    }
    pyarrow.parquet.write_table(pyarrow.table(columns), path := tmp_path / "a.parquet")
    tree = load_file(path)
    assert tree.texts == ["12345678901234567", "2021-03-04 10:00:00", "text"]
    assert tree.problems == ["column logo: binary values are left out"]
    pyarrow.parquet.write_table(pyarrow.table({"firm": ["Acme"], "board": [[{"name": "Ana"}]]}), path)
    assert load_file(path).text_by_location == {"row 1 /firm": "Acme", "row 1 /board/0/name": "Ana"}
    assert read_table(path).columns == {"firm": ["Acme"], "board/name": ["Ana"]}


def test_vcard_decodes_folded_and_quoted_printable_values(load_file):
    tree = load_file(
        "a.vcf",
        "BEGIN:VCARD\r\nVERSION:2.1\r\nN;CHARSET=windows-1252;ENCODING=QUOTED-PRINTABLE:M=FCller;=\r\nZo=E9\r\n"
        "ORG:Acme\\, Inc.;Sales\r\nitem1.EMAIL;TYPE=work:z@a.\r\n example\r\nEND:VCARD\r\n",
    )
    assert tree.text_by_location == {
        "card 1, FN": "Zoé Müller",
        "card 1, ORG-UNIT": "Sales",
        "card 1, ORG": "Acme, Inc.",
        "card 1, EMAIL": "z@a.example",
    }


def test_missing_program_fails_with_install_command(load_file, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(InputError, match="apt install mdbtools"):
        load_file("a.mdb", b"\0\1\0\0Standard Jet DB".ljust(4096, b"\0"))


def test_find_program_ignores_working_directory(tmp_path, monkeypatch):
    (tmp_path / "mdb-tables").touch(0o755)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", ".:")
    with pytest.raises(InputError, match="not installed"):
        programs.find_program("mdb-tables", "")
