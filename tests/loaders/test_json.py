import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from connectionlens.loaders import json_stream, source
from connectionlens.model.errors import InputError


def test_json_keeps_scalar_literals_at_their_pointers(load_file):
    tree = load_file(
        "a.json", '{"a/b": [1.50, -0, 1E22, 12345678901234567890123, true, null, ""], "k": "x", "k": "y"}'
    )
    assert tree.texts == ["1.50", "-0", "1E22", "12345678901234567890123", "true", "x", "y"]
    assert tree.text_by_location["/a~1b/2"] == "1E22"
    assert tree.fields[0] == ("/a~1b/*", "1.50")


def test_json_replaces_only_unstorable_characters(load_file):
    assert load_file("a.json", r'{"k\u0000": "a\u0000b\ud83dc\\\t\n\ud83d\ude00"}').fields == [
        ("/k�", "a�b�c\\\t\n😀")
    ]


def test_json_map_entries_share_one_path_and_are_records(load_file):
    tree = load_file("a.json", '{"people": {"Q42": {"name": "Ana"}, "7": {"name": "Tom"}}}')
    assert tree.text_by_location == {
        "/people/Q42": "Q42",
        "/people/Q42/name": "Ana",
        "/people/7": "7",
        "/people/7/name": "Tom",
    }
    assert {path for path, _ in tree.fields} == {"/people/*/(key)", "/people/*/name"}
    assert [node.location for node in tree.nodes if node.field.record] == ["/people/Q42", "/people/7"]


def test_json_role_keys_are_field_names(load_file):
    tree = load_file("a.json", '{"buyer": {"name": "Ana"}, "seller": {"name": "Tom"}}')
    assert tree.fields == [("/buyer/name", "Ana"), ("/seller/name", "Tom")]


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.txt"])
def test_jsonl_skips_malformed_line_and_keeps_others(load_file, name):
    tree = load_file(name, '{"n": "Ana"}\r\n{"n": oops}\r\n\r\n{"n": "Tom"}')
    assert tree.text_by_location == {"line 1 /n": "Ana", "line 4 /n": "Tom"}
    assert tree.problems == ["line 2, column 7: not valid JSON: Expecting value"]


def test_jsonl_skips_truncated_first_line(load_file):
    tree = load_file("a.jsonl", '{"n": "Ana",\n{"n": "Tom"}\n')
    assert (tree.texts, len(tree.problems)) == (["Tom"], 1)


def test_warning_list_is_bounded(load_file):
    assert load_file("a.jsonl", "{}\n" + "bad\n" * 100).problems[-1] == "and 80 more"


@pytest.mark.parametrize(
    "text", ['[\n {"n": "Ana"},\n {"n": "Tom"}\n]', '{\n "n": "Ana"\n}\n{\n "n": "Tom"\n}']
)
def test_indented_json_with_jsonl_suffix_loads(load_file, text):
    tree = load_file("a.jsonl", text)
    assert (tree.texts, tree.problems) == (["Ana", "Tom"], [])


def test_json_error_in_large_file_has_line_and_column(load_file):
    rows = '{"name": "Ana Ruiz"},\n' * 40_000
    with pytest.raises(InputError, match="line 40002, column 10: not valid JSON"):
        load_file("a.json", f'[\n{rows}{{"name": x}},\n{rows}{{}}]')


@pytest.mark.parametrize("item_count", [2, 40_000])
@pytest.mark.parametrize("ending", ["", '{"name": "To', '{"name":'])
def test_json_truncated_array_keeps_complete_items(load_file, item_count, ending):
    tree = load_file("a.json", "[\n" + '{"name": "Ana Ruiz"},\n' * item_count + ending)
    assert tree.texts == ["Ana Ruiz"] * item_count
    assert "file is truncated" in tree.problems[0]


_TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=60)
_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-999, 999) | _TEXT,
    lambda inner: (
        st.lists(inner, max_size=5) | st.dictionaries(st.text("ab~/é", max_size=3), inner, max_size=5)
    ),
)


def iter_leaves(value, pointer=""):
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from iter_leaves(item, f"{pointer}/{str(key).replace('~', '~0').replace('/', '~1')}")
    elif value is not None and str(value).strip():
        yield pointer, value if isinstance(value, str) else json.dumps(value)


@given(_VALUES, st.sampled_from([None, 20]), st.booleans())
def test_json_small_buffer_yields_every_value(load_file, value, indent, escaped):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(source, "BLOCK_SIZE", 16)
        patch.setattr(json_stream, "BLOCK_SIZE", 16)
        tree = load_file("a.json", json.dumps([value], indent=indent, ensure_ascii=escaped), "utf-8")
    assert tree.text_by_location == dict(iter_leaves([value]))


@pytest.mark.parametrize("size", [2, 30_000])
def test_json_column_oriented_table_becomes_rows(load_file, size):
    columns = {name: {str(2 * row): f"{name} {row}" for row in range(size)} for name in ("person", "firm")}
    tree = load_file("a.json", json.dumps(columns))
    assert list(tree.text_by_location.items())[3:6] == [
        ("row 2 /(key)", "2"),
        ("row 2 /person", "person 1"),
        ("row 2 /firm", "firm 1"),
    ]
    assert sum(node.field.record for node in tree.nodes) == size


@pytest.mark.parametrize(
    "text",
    [
        '{"Acme": {"2019": "Ana", "2020": "Tom"}, "Cyan": {"2019": "Jo", "2020": "Li"}}',
        '{"Acme": {"1": "Ana", "2": "Tom"}, "Cyan": {"1": "Jo", "3": "Li"}}',
        '{"Acme": {"1": "Ana", "2": "Tom"}, "Cyan": ["Jo", "Li"]}',
    ],
)
def test_json_other_nested_maps_are_not_transposed(load_file, text):
    assert load_file("a.json", text).texts == ["Ana", "Tom", "Jo", "Li"]


@given(_VALUES, st.integers(0, 999), st.sampled_from(["", *'"\\,:[]{} 1e-']), st.integers(0, 2))
def test_json_small_buffer_agrees_with_standard_decoder(value, place, insertion, cut):
    text = json.dumps([value, {"a": value}])
    place = 1 + place % (len(text) - 1)
    text = text[:place] + insertion + text[place + cut :]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_stream, "BLOCK_SIZE", 16)
        top_values = json_stream.iter_top_level_values(iter(text))
        try:
            expected, _ = json_stream.DECODER.raw_decode(text)
        except ValueError:
            with pytest.raises(InputError, match="not valid JSON"):
                json_stream.materialize_value(next(top_values))
        else:
            assert json_stream.materialize_value(next(top_values)) == expected
