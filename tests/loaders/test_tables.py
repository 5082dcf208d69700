import csv
import gzip
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from connectionlens.loaders import read_table
from connectionlens.model.errors import InputError

CLEAN = {
    "name": ["Zoé Müller", "Ana Ruiz", "Tom Lee"],
    "code": ["01000", "007", "NA"],
    "paid": ["1,5", "20,25", "3,0"],
}
BODY = "name;code;paid\nZoé Müller;01000;1,5\nAna Ruiz;007;20,25\nTom Lee;NA;3,0\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        BODY,
        BODY.replace("\n", "\r"),
        BODY.replace(";", "\t"),
        BODY.replace("\n", ";\r\n"),
        BODY.replace("\n", "\n;;\n\n"),
        f"sep=;\n{BODY}",
        f"Payments, by year;;\n;;\n{BODY}",
        f"Payments\nExported:;2024-01-31\n{BODY}",
        f"Who;;How much\n{BODY}",
        f"```csv\n{BODY}```\n",
        BODY.replace("Tom", "name;code;paid\nTom"),
    ],
)
def test_csv_export_variants_equal_clean_table(load_file, write_file, text, encoding):
    path = write_file("a.CSV", text.encode(encoding))
    assert read_table(path).columns == CLEAN
    cells = [(column_name, cell) for column_name, cell in load_file(path).fields if column_name != "(title)"]
    assert sorted(cells) == sorted(
        (column_name, cell) for column_name in CLEAN for cell in CLEAN[column_name]
    )


def test_csv_rows_are_records_with_spreadsheet_numbers(load_file):
    tree = load_file("a.csv", 'Title\n\nname,age\n"Ana\nRuiz",30\n\nTom,\n')
    assert tree.text_by_location == {
        "row 1, column 1": "Title",
        "row 4, column name": "Ana\nRuiz",
        "row 4, column age": "30",
        "row 6, column name": "Tom",
    }
    assert all(tree.nodes[node.parent].field.record for node in tree.nodes if node.text)


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("name\nRuiz, Ana\nLee, Tom\n", {"name": ["Ruiz, Ana", "Lee, Tom"]}),
        ("paid\n1,5\n2,25\n", {"paid": ["1,5", "2,25"]}),
        ("Ana,30\nTom,41\n", {"1": ["Ana", "Tom"], "2": ["30", "41"]}),
        ("Full Name\nTom Lee\nJean Roux\n", {"Full Name": ["Tom Lee", "Jean Roux"]}),
        ("land,2019,2020\nFR,1200,1300\n", {"land": ["FR"], "2019": ["1200"], "2020": ["1300"]}),
        ("a,a,, b \n1,2,3,4\n", {"a": ["1"], "a (2)": ["2"], "3": ["3"], "b": ["4"]}),
        (",a\n0,x\n1,y\n", {"1": ["0", "1"], "a": ["x", "y"]}),
        ("a,b\n1\n2,3,4\n", {"a": ["1", "2"], "b": ["", "3"], "3": ["", "4"]}),
        ('a, b\n1, "x, y"\n2, "z"\n', {"a": ["1", "2"], "b": ["x, y", "z"]}),
        ('a,b\n1,"say \\"no\\", twice"\n', {"a": ["1"], "b": ['say "no", twice']}),
        ('a,b\n1,"say \\"no\\", so"\n2,C:\\new\n', {"a": ["1", "2"], "b": ['say "no", so', "C:\\new"]}),
        ("From town,To\n10:30,11:00\n", {"From town": ["10:30"], "To": ["11:00"]}),
        ('a,b\n1,"C:\\"\n2,"D:\\x"\n', {"a": ["1", "2"], "b": ["C:\\", "D:\\x"]}),
        (
            'a\tb\n1\t"Big" Tom\n2\t"open\n3\t5" disk\n',
            {"a": ["1", "2", "3"], "b": ['"Big" Tom', '"open', '5" disk']},
        ),
        ('a,b\r\n1,"x\r\ny"\r\n', {"a": ["1"], "b": ["x\r\ny"]}),
        ('a,b\n1,"{""k"": ""\\""x\\""""}"\n', {"a": ["1"], "b": ['{"k": "\\"x\\""}']}),
        ("a,b\n1,x\0y\n", {"a": ["1"], "b": ["x�y"]}),
        (f"a,b\n1,{'x' * 200_000}\n", {"a": ["1"], "b": ["x" * 200_000]}),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_csv_irregular_shapes_keep_every_cell(load_file, write_file, text, columns):
    path = write_file("a.csv", text)
    assert read_table(path).columns == columns
    assert set(load_file(path).fields) >= {(name, cell) for name in columns for cell in columns[name] if cell}


def test_csv_ambiguous_header_row_is_searchable(load_file):
    assert {"ana", "acme"} <= set(load_file("a.csv", "ana,acme\ntom,borealis\n").texts)
    assert {"N/A", "1"} <= set(load_file("a.csv", "1,N/A\n2,5\n3,6\n").texts)


def test_csv_reports_unclosed_quote(load_file, write_file):
    path = write_file("a.csv", 'a,b\n1,x\n2,"y, z\n3,"w"\n')
    assert load_file(path).text_by_location["row 4, column b"] == "w"
    with pytest.raises(InputError, match="row 3: a quote is not closed"):
        read_table(path)


def test_csv_detects_encoding_after_long_ascii_prefix(load_file):
    assert (
        load_file("a.csv", ("n,name\n" + f"1,{'x' * 99}\n" * 10_000 + "2,Zoé").encode("cp1252")).texts[-1]
        == "Zoé"
    )


def test_csv_reports_undecodable_byte_and_keeps_other_cells(load_file):
    tree = load_file("a.csv", "n,name\n1,Zoé\n2,a\ud83db\n3,Noël\n")
    assert [text.replace("�", "") for text in tree.texts] == ["1", "Zoé", "2", "ab", "3", "Noël"]
    assert tree.problems == ["line 3: not valid utf-8; pass the right one with --encoding"]


def test_read_table_applies_encoding_option(write_file):
    path = write_file("a.csv", "n,name\n1,Иван\n".encode("cp1251"))
    assert read_table(path, "cp1251").columns["name"] == ["Иван"]
    with pytest.raises(InputError, match="unknown encoding 'klingon'"):
        read_table(path, "klingon")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv.gz", gzip.compress(b"n,at/city\n1,Lyon\n2,\n")),
        ("a.json", '{"data": [{"n": 1, "at": {"city": "Lyon"}}, {"n": 2}]}'),
        ("a.json", '{"n": 1, "at": {"city": "Lyon"}} {"n": 2}'),
        ("a.json", '{"n": {"0": 1, "1": 2}, "at": {"0": {"city": "Lyon"}, "1": {}}}'),
        ("a.json", '{"columns": ["n", "at/city"], "index": [0, 1], "data": [[1, "Lyon"], [2, null]]}'),
        ("a.jsonl", '{"n": 1, "at": {"city": "Lyon"}}\n{"n": 2, "at": {"city": null}}'),
        ("a.xls", "<table><tr><th>n<th>at/city<tr><td>1<td>Lyon<tr><td>2</table>"),
        ("a.xls", "n\tat/city\n1\tLyon\n2\t\n"),
    ],
    ids=range(8),
)
def test_read_table_accepts_other_formats(write_file, name, content):
    assert read_table(write_file(name, content)).columns == {"n": ["1", "2"], "at/city": ["Lyon", ""]}


def test_read_table_rejects_non_tabular_file(write_file, tmp_path):
    for path, cause in (
        (write_file("a.xml", "<r/>"), "not a table"),
        (write_file("a.csv", "\n"), "empty"),
        (tmp_path / "x", "no such"),
    ):
        with pytest.raises(InputError, match=cause):
            read_table(path)


@given(
    st.lists(st.lists(st.text('ab é,;\t"\n\\', max_size=6), min_size=2, max_size=2), min_size=1, max_size=8),
    st.sampled_from(",;\t"),
)
def test_csv_writer_output_round_trips(write_file, rows, delimiter):
    rows = [(str(number), *row) for number, row in enumerate(rows)]
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter).writerows([("id", "x", "y"), *rows])
    assert list(read_table(write_file("a.csv", out.getvalue())).rows()) == rows


def test_read_table_uses_json_map_entries_as_rows(write_file):
    path = write_file("a.json", '{"Q1": {"n": "Ana", "n": "Ann", "kin": [{"n": "Jo"}]}, "Q2": {"n": "Tom"}}')
    assert read_table(path).columns == {"(key)": ["Q1", "Q2"], "n": ["Ana; Ann", "Tom"], "kin/n": ["Jo", ""]}
