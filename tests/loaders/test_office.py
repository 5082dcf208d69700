import datetime
import io
import zipfile

import docx
import openpyxl
import pytest
import xlwt
from lxml import etree
from openpyxl.comments import Comment

from benchmarks.formats_containers import build_zip
from connectionlens.loaders import read_table
from connectionlens.model.errors import InputError


def serialize_document(document):
    out = io.BytesIO()
    document.save(out)
    return out.getvalue()


@pytest.mark.parametrize(
    ("cell", "style", "expected"),
    [
        (42, "General", "42"),
        (0.1 + 0.2, "General", "0.3"),
        (123456789012345, "General", "123456789012345"),
        (1.23456789012345e19, "General", "12345678901234500000"),
        (0.00001, "0.000%", "0.001%"),
        ("007", "@", "007"),
        (1000, "00000", "01000"),
        (612345678, '0#" "##" "##" "##" "##', "06 12 34 56 78"),
        (0.125, "0.0%", "12.5%"),
        (True, "General", "TRUE"),
        ("#N/A", "General", "#N/A"),
        (datetime.time(9, 30), "h:mm", "09:30"),
        (datetime.time(9, 30, 5), "h:mm:ss", "09:30:05"),
        (datetime.timedelta(hours=26), "[h]:mm:ss", "26:00:00"),
        (datetime.datetime(2021, 3, 4), "dd/mm/yyyy", "2021-03-04"),
    ],
)
def test_xlsx_cell_matches_displayed_text(load_file, cell, style, expected):
    book = openpyxl.Workbook()
    sheet = book.active
    sheet["C3"], sheet["D3"], sheet["C4"], sheet["D4"] = "id", "value", 1, cell
    sheet["D4"].number_format = style
    assert (
        load_file("a.xlsx", serialize_document(book)).text_by_location["sheet Sheet, row 4, column value"]
        == expected
    )


def test_xlsx_reads_hidden_sheets_and_comments(load_file, write_file):
    book = openpyxl.Workbook()
    for name in "Open", "Hidden":
        sheet = book.create_sheet(name)
        sheet.append(["name", "age"])
        sheet.append([f"Ana {name}", 30])
    sheet.sheet_state, sheet["A2"].comment = "hidden", Comment("Ask Tom", "")
    path = write_file("a.xlsx", serialize_document(book))
    cells = load_file(path).text_by_location
    assert [cells[f"sheet {name}, row 2, column name"] for name in ("Open", "Hidden")] == [
        "Ana Open",
        "Ana Hidden",
    ]
    assert cells["sheet Hidden, comment 1"] == "A2: Ask Tom"
    with pytest.raises(InputError, match=r"name one of Open, Hidden, as in '.*a\.xlsx#Open'"):
        read_table(path)
    table = read_table(path.with_name("a.xlsx#hidden"))
    assert (table.name, table.columns["name"]) == ("hidden", ["Ana Hidden"])


def test_xlsx_vertically_merged_cell_repeats_in_each_row(write_file):
    book = openpyxl.Workbook()
    for row in ["firm", "fee"], ["Acme", 1], [None, 2], [None, 3]:
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    assert read_table(write_file("a.xlsx", serialize_document(book))).columns["firm"] == ["Acme", "Acme", ""]


def test_xlsx_rejects_sheet_above_cell_limit(load_file):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "x"
    with pytest.raises(InputError, match="stray cells"):
        load_file("a.xlsx", serialize_document(book))


def test_xls_and_ods_are_detected_without_suffix(write_file):
    book = xlwt.Workbook()
    sheet = book.add_sheet("S")
    for coordinates, cell in {(0, 0): "name", (0, 1): "age", (1, 0): "Zoé", (1, 1): 30}.items():
        sheet.write(*coordinates, cell)
    word = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'.format
    ods = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest:manifest/>",
        "content.xml": '<office:document-content xmlns:office="urn:o" xmlns:table="urn:t" xmlns:text="urn:x">'
        '<table:table table:name="S">'
        f"<table:table-row>{word('name')}{word('age')}</table:table-row><table:table-row>{word('Zoé')}"
        '<table:table-cell office:value-type="float" office:value="30"></table:table-cell>'
        "</table:table-row></table:table></office:document-content>",
    }
    for content in serialize_document(book), build_zip(ods):
        assert read_table(write_file("export", content)).columns == {"name": ["Zoé"], "age": ["30"]}


def test_docx_reads_all_parts(load_file):
    document = docx.Document()
    document.core_properties.author = "Jean Roux"
    document.sections[0].header.paragraphs[0].text = "Confidential"
    paragraph = document.add_paragraph("Fees from Pfi")
    paragraph.add_run("zer.").bold = True
    namespace = paragraph._p.nsmap["w"]
    paragraph._p.append(
        etree.fromstring(f'<del xmlns="{namespace}"><r><delText>And Acme.</delText></r></del>')
    )
    box = "<txbxContent><p><r><t>In a box</t></r></p></txbxContent>"
    paragraph._p.append(
        etree.fromstring(f'<r xmlns="{namespace}"><Choice>{box}</Choice><Fallback>{box}</Fallback></r>')
    )
    document.add_comment(paragraph.runs, "Check this", author="Tom Lee")
    table = document.add_table(3, 2)
    for cell, text in zip(table._cells, ["Firm", "Fee", "Acme", "12", "", "7"], strict=True):
        cell.text = text
    table.cell(1, 0).merge(table.cell(2, 0))
    assert (
        load_file("a.bin", serialize_document(document)).text_by_location.items()
        >= {
            "paragraph 1": "Fees from Pfizer.",
            "paragraph 2": "In a box",
            "deletion 1": "And Acme.",
            "table 1, row 3, column Firm": "Acme",
            "table 1, row 3, column Fee": "7",
            "header 1": "Confidential",
            "comment 1": "Check this",
            "commenter 1": "Tom Lee",
            "properties, creator": "Jean Roux",
        }.items()
    )


def test_xlsx_ignores_oversized_dimension(load_file):
    book = openpyxl.Workbook()
    book.active["A1"] = "Ana"
    with zipfile.ZipFile(io.BytesIO(serialize_document(book))) as package:
        parts = {name: package.read(name).replace(b"A1:A1", b"A1:AMJ1048576") for name in package.namelist()}
    assert load_file("a.xlsx", build_zip(parts)).texts == ["Ana"]


def test_xlsx_keeps_links_and_reports_uncalculated_formulas(load_file):
    book = openpyxl.Workbook()
    for row in ["firm", "fee"], ["Acme", 1], ["Borealis", "=B2*2"]:
        book.active.append(row)
    book.active["A2"].hyperlink = "https://acme.example/"
    tree = load_file("a.xlsx", serialize_document(book))
    assert tree.text_by_location["sheet Sheet, row 2, link"] == "https://acme.example/"
    assert "from B3 on, have no saved result" in tree.problems[0]


def test_table_read_selects_sheet_by_name(lens, write_file):
    book = openpyxl.Workbook()
    for name in "Fees #1", "Gifts":
        sheet = book.create_sheet(name)
        for row in ["name", "sum"], [f"Ana {name}", 30]:
            sheet.append(row)
    path = write_file("a#b.xlsx", serialize_document(book))
    assert lens.table.read(f"{path}#Fees #1").columns["name"] == ["Ana Fees #1"]
    with pytest.raises(InputError, match="no table 'Fee'; name one of Fees #1, Gifts"):
        lens.table.read(f"{path}#Fee")


def test_docx_reads_diagrams_and_hyperlink_fields(load_file):
    link = '<r><instrText> HYPERLINK "https://acme.example/" </instrText></r><r><t>Acme</t></r>'
    parts = {
        "word/document.xml": f"<document><p>{link}</p></document>",
        "word/_rels/document.xml.rels": '<rs><r Type="x/diagramData" Target="diagrams/data1.xml"/></rs>',
        "word/diagrams/data1.xml": "<dataModel><pt><t><p><r><t>Ana Ruiz</t></r></p></t></pt></dataModel>",
    }
    assert load_file("a.docx", build_zip(parts)).text_by_location == {
        "paragraph 1": "Acme",
        "link 1": "https://acme.example/",
        "diagram 1": "Ana Ruiz",
    }
