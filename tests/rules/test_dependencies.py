import pytest
from hypothesis import given
from hypothesis import strategies as st

from connectionlens.model.errors import UsageError
from connectionlens.rules.dependencies import Dependency, Term, parse_dependencies, read_dependencies

names = st.text(""" ab,=->:<[]"'#é""", min_size=1, max_size=6).map(str.strip).filter(bool)
terms = st.builds(Term, names, st.just("") | names)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a,b->c", ["a, b -> c"]),
        ("[country=44, zip] → street, city", ["country=44, zip -> street", "country=44, zip -> city"]),
        ("date d'entrée -> city='Saint-Denis'", ["date d'entrée -> city=Saint-Denis"]),
        ('“a, b” -> "x -> y"', ['"a, b" -> "x -> y"']),
        ("people: dc:name -> city", ["people: dc:name -> city"]),
        ("kind=firm, payer ⊆ firms.csv [name, open=yes]", ["kind=firm, payer <= firms.csv[name, open=yes]"]),
    ],
)
def test_parse_accepts_syntax_variants(text, expected):
    assert list(map(str, parse_dependencies(text, "here"))) == expected


@pytest.mark.parametrize(
    "text", ["a", "a -> ", "-> b", "a,,b -> c", "a -> b -> c", "a=1=2 -> b", 'a"b -> c', "a, b <= t[c]"]
)
def test_parse_error_includes_location(text):
    with pytest.raises(UsageError, match=r"^here: "):
        parse_dependencies(text, "here")


@given(st.lists(terms, min_size=1, max_size=3), terms, st.just("") | names)
def test_format_and_parse_round_trip(left, right, table):
    dependency = Dependency(tuple(left), (right,), table=table)
    assert parse_dependencies(str(dependency), "") == [dependency]


def test_plain_list_and_toml_file_are_equivalent(tmp_path):
    (list_path := tmp_path / "list.txt").write_text("\ufeff# Invented\r\n[a] -> b\r\n\r\nt: b -> c\r\n")
    (rules := tmp_path / "rules.toml").write_text(
        '[[dependency]]\nrule = "a -> b"\n[[dependency]]\ntable = "t"\nrule = ["b -> c"]'
    )
    assert (
        read_dependencies(rules=list_path)
        == read_dependencies(rules=rules)
        == read_dependencies(["a->b", "t: b->c"])
    )
    list_path.write_text("a -> b\nb c")
    with pytest.raises(UsageError, match=r"list\.txt, line 2"):
        read_dependencies(rules=list_path)
