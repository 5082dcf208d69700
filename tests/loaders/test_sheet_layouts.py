import csv
import io
import struct

import openpyxl
import pytest
import xlwt
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.formats_containers import build_opendocument, build_zip
from connectionlens.loaders import read_table
from connectionlens.model.errors import InputError

STAFF = [["Employee", "Salary"], ["Ana Ruiz", 410], ["Tom Lee", 380], ["Jean Roux", 520]]
FIRMS = [["Supplier", "Invoice"], ["Acme Ltd", 92], ["Borealis Ltd", 14], ["Cyan SA", 78]]
BOARD = [["Director", "Company"], ["Zoe Ng", "Dalle SA"], ["Li Wei", "Elmo Ltd"]]
WARDS = [["Patient", "Ward"], ["Eva Holm", "North"], ["Jo Park", "South"]]


@pytest.fixture(params=["xlsx", "csv"])
def save_sheet(request, write_file):
    def write(rows, merged_ranges=()):
        if request.param == "csv":
            csv.writer(text := io.StringIO()).writerows(rows)
            return write_file("a.csv", text.getvalue())
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        for merged_range in merged_ranges:
            book.active.merge_cells(merged_range)
        book.save(buffer := io.BytesIO())
        return write_file("a.xlsx", buffer.getvalue())

    return write


def get_records(tree):
    """Return the cells of each data row as a dict."""
    records = {}
    for node in tree.nodes:
        if node.text and not node.field.path.startswith("("):
            records.setdefault(node.parent, {})[node.field.path] = node.text
    return list(records.values())


def to_records(*tables):
    return [dict(zip(table[0], map(str, row), strict=True)) for table in tables for row in table[1:]]


def join_side_by_side(left, right, gap=1):
    height = max(len(left), len(right))
    left, right = (table + [[None] * len(table[0])] * (height - len(table)) for table in (left, right))
    return [[*left_row, *[None] * gap, *right_row] for left_row, right_row in zip(left, right, strict=True)]


@pytest.mark.parametrize(
    ("rows", "tables"),
    [
        (join_side_by_side(STAFF, FIRMS), [STAFF, FIRMS]),
        (join_side_by_side(STAFF, BOARD, 2), [STAFF, BOARD]),
        (join_side_by_side([["Board", None], *BOARD], [["Wards", None], *WARDS]), [BOARD, WARDS]),
        (join_side_by_side(STAFF, [[None, None], *BOARD]), [STAFF, BOARD]),
        ([*STAFF, [], *FIRMS], [STAFF, FIRMS]),
        ([*STAFF, [], [], *BOARD], [STAFF, BOARD]),
        ([*BOARD, [], *WARDS], [BOARD, WARDS]),
        ([["Staff"], *STAFF, [], ["Suppliers"], [], *FIRMS], [STAFF, FIRMS]),
        ([*STAFF, ["Suppliers"], *FIRMS], [STAFF, FIRMS]),
        ([*join_side_by_side(STAFF, FIRMS), [], [], *BOARD], [STAFF, FIRMS, BOARD]),
    ],
)
def test_tables_on_one_sheet_have_separate_rows_and_columns(load_file, save_sheet, rows, tables):
    assert get_records(load_file(save_sheet(rows))) == to_records(*tables)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([*STAFF[:2], [], *STAFF[2:]], STAFF),
        ([*STAFF[:2], [], *STAFF[:1], *STAFF[2:]], STAFF),
        ([STAFF[0], [None, "EUR"], *STAFF[1:]], STAFF),
        ([*STAFF, [], ["Jo Park", "n/a"], *STAFF[1:]], [*STAFF, ["Jo Park", "n/a"], *STAFF[1:]]),
        ([*BOARD, [], *BOARD[1:]], BOARD + BOARD[1:]),
        ([["Exported:", "2024-01-31"], ["By:", "Jo"], [], *STAFF], STAFF),
        ([[name, None, amount] for name, amount in STAFF], STAFF),
        (
            join_side_by_side(BOARD, [["Fee", "Tax"], [5, 1], [7, 2]]),
            join_side_by_side(BOARD, [["Fee", "Tax"], [5, 1], [7, 2]], 0),
        ),
    ],
)
def test_blank_rows_and_spacer_columns_do_not_split_table(load_file, save_sheet, rows, expected):
    assert get_records(load_file(save_sheet(rows))) == to_records(expected)


def test_table_commands_name_the_tables_of_a_sheet(save_sheet):
    path = save_sheet([*STAFF, [], *FIRMS])
    with pytest.raises(InputError, match=r"several tables|has 2 tables"):
        read_table(path)
    if path.suffix == ".xlsx":
        assert list(read_table(path.with_name("a.xlsx#Sheet (2)")).columns) == FIRMS[0]


@pytest.mark.parametrize(
    ("header", "merged_ranges", "expected"),
    [
        (
            [["Seller", None, "Buyer", None], ["Name", "Land", "Name", "Land"]],
            ["A1:B1", "C1:D1"],
            ["Seller Name", "Seller Land", "Buyer Name", "Buyer Land"],
        ),
        (
            [["Seller", None, "Buyer", None], ["Name", "Land", "Firm", "Code"]],
            ["A1:B1", "C1:D1"],
            ["Name", "Land", "Firm", "Code"],
        ),
        (
            [["Report"], [], ["Name", "Land", "Buyer", None], [None, None, "Firm", "Code"]],
            ["A3:A4", "B3:B4", "C3:D3"],
            ["Name", "Land", "Buyer Firm", "Buyer Code"],
        ),
    ],
)
def test_two_row_header_gives_combined_column_names(save_sheet, header, merged_ranges, expected):
    body = [["Ana Ruiz", "UK", "Acme Ltd", 356], ["Tom Lee", "Eire", "Cyan SA", 357]]
    table = read_table(save_sheet(header + body, merged_ranges))
    assert (list(table.columns), len(list(table.rows()))) == (expected, 2)


@pytest.mark.parametrize("label", ["Total", "Grand total:", "Итого", None])
def test_totals_row_is_searchable_and_not_a_record(load_file, save_sheet, label):
    path = save_sheet([*STAFF, [label, 1310]])
    assert ("(total)", "1310") in load_file(path).fields
    assert read_table(path).columns["Salary"] == ["410", "380", "520"]


def test_subtotals_are_recognized_and_company_named_total_is_not(save_sheet):
    rows = [*FIRMS[:3], ["Subtotal", 106], ["Total", 50], FIRMS[3], ["Subtotal", 128], ["Total", 234]]
    assert read_table(save_sheet(rows)).columns["Invoice"] == ["92", "14", "50", "78"]
    assert read_table(save_sheet([["id", "firm"], [1, "Acme"], [2, "Cyan"], [3, "Total"]])).columns["id"] == [
        "1",
        "2",
        "3",
    ]


_CELL_KINDS = st.sampled_from(["", "word", "two words", "number"])


@given(st.lists(st.lists(_CELL_KINDS, min_size=5, max_size=5), min_size=1, max_size=12))
def test_layout_detection_keeps_every_cell(load_file, kinds_by_row):
    templates = {"": "", "word": "w{}x", "two words": "w{}x y", "number": "9{}9"}
    rows = [
        [templates[kind].format(f"{y:02}{x}") for x, kind in enumerate(kinds)]
        for y, kinds in enumerate(kinds_by_row)
    ]
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(buffer := io.BytesIO())
    assert set(load_file("a.xlsx", buffer.getvalue()).texts) == {cell for row in rows for cell in row if cell}


def test_headerless_csv_with_dos_end_marker_has_numbered_columns(write_file):
    rows = "".join(f'{36 * n},"FIRM {name}",-0- ,"CUBA"\r\n' for n, name in enumerate("ABCD", 1))
    table = read_table(write_file("a.csv", rows + "\x1a"))
    assert (list(table.columns), table.columns["1"]) == (["1", "2", "3", "4"], ["36", "72", "108", "144"])


def build_ods():
    text = '<table:table-cell office:value-type="string">{}<text:p>{}</text:p></table:table-cell>'.format
    number = '<table:table-cell office:value-type="{}" office:value="{}"><text:p>{}</text:p></table:table-cell>'.format
    note = "<office:annotation><text:p>Ask Tom</text:p></office:annotation>"
    rows = [
        text("", "firm") + text("", "code") + text("", "stake"),
        text(note, "Acme") + number("float", 1000, "01000") + number("percentage", 0.51, "51 %"),
    ]
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    return build_opendocument("spreadsheet", f'<table:table table:name="S">{body}</table:table>')


def build_xls():
    book = xlwt.Workbook()
    sheet = book.add_sheet("S")
    for column, (name, cell, code) in enumerate(
        [("firm", "Acme", "@"), ("code", 1000, "00000"), ("stake", 0.51, "0%")]
    ):
        sheet.write(0, column, name)
        sheet.write(1, column, cell, xlwt.easyxf(num_format_str=code))
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def build_xlsb():
    def pack(record_type, layout="", *fields):
        data = struct.pack(f"<{layout}", *(field for field in fields if not isinstance(field, str)))
        data += b"".join(
            struct.pack("<I", len(text)) + text.encode("utf-16-le")
            for text in fields
            if isinstance(text, str)
        )
        return (
            bytes([record_type] if record_type < 128 else [record_type & 127 | 128, record_type >> 7])
            + bytes([len(data)])
            + data
        )

    def build_relationships(**targets):
        items = (
            f'<Relationship Id="{kind}" Type="x/{kind}" Target="{target}"/>'
            for kind, target in targets.items()
        )
        return f"<Relationships>{''.join(items)}</Relationships>"

    styles = [
        pack(615, "I", 1),
        pack(44, "H", 164, "00000"),
        pack(617, "I", 3),
        *(pack(47, "HH12x", 0, code) for code in (0, 164, 9)),
    ]
    cells = [
        *(pack(148, "4I", 0, 1, 0, 2), pack(145), pack(0, "I21x", 0)),
        *(pack(6, "II", column, 0, name) for column, name in enumerate(["firm", "code", "stake"])),
        *(
            pack(0, "I21x", 1),
            pack(6, "II", 0, 0, "Acme"),
            pack(5, "IId", 1, 1, 1000),
            pack(5, "IId", 2, 2, 0.51),
            pack(146) + pack(130),
        ),
    ]
    return build_zip(
        {
            "[Content_Types].xml": "<Types/>",
            "_rels/.rels": build_relationships(officeDocument="xl/workbook.bin"),
            "xl/workbook.bin": pack(156, "II", 0, 1, "worksheet", "S") + pack(144) + pack(132),
            "xl/_rels/workbook.bin.rels": build_relationships(
                worksheet="worksheets/sheet1.bin", styles="styles.bin"
            ),
            "xl/styles.bin": b"".join(styles),
            "xl/worksheets/sheet1.bin": b"".join(cells),
            "xl/worksheets/_rels/sheet1.bin.rels": build_relationships(comments="../comments1.bin"),
            "xl/comments1.bin": pack(635, "5I16x", 0, 1, 1, 0, 0) + pack(637, "B", 0, "Ask Tom"),
        }
    )


@pytest.mark.parametrize("build", [build_ods, build_xls, build_xlsb])
def test_other_workbook_formats_keep_displayed_digits_and_comments(load_file, build):
    tree = load_file("export", build())
    assert [tree.text_by_location[f"sheet S, row 2, column {name}"] for name in ("code", "stake")] == [
        "01000",
        "51%",
    ]
    if build is not build_xls:  # xlwt cannot write comments.
        assert tree.text_by_location["sheet S, comment 1"] == "A2: Ask Tom"
