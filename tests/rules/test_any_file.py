"""Property tests: any rules file gives parsed rules or a `UsageError`."""

import json
from contextlib import suppress
from itertools import chain

from hypothesis import given, settings
from hypothesis import strategies as st

from connectionlens.model.errors import UsageError
from connectionlens.model.tree import Field, Kind
from connectionlens.rules.dependencies import read_dependencies
from connectionlens.rules.fields import FieldRules
from connectionlens.rules.matching_dependencies import read_matching_dependencies
from connectionlens.rules.parser import RulesFile
from connectionlens.rules.path_patterns import PathPattern, format_qualifier
from connectionlens.rules.relations import parse_tie_rules
from connectionlens.rules.structure import StructureRules

KEYS = {
    "field": "path holds profile language identifier joins evidence",
    "record": "path identifier",
    "name": "given family",
    "tie": "person statement organization year relation",
    "foreign_key": "source field target_source target_field reject",
    "subject": "source path when type name label alias key same_as",
    "relation": "source path unless type subject object role amount confidence",
    "dependency": "rule table",
    "match": "when through merge least",
}
PIECES = [*"ab.,:=~/*+?[]@'\"“”\\( \n\0é", "->", "<=", ": ", "**", "a.b ~ a.b", "a -> b", "person", "longest"]
texts = st.lists(st.sampled_from(PIECES), max_size=7).map("".join)
scalars = texts.map(json.dumps) | st.sampled_from(
    [
        "true",
        "0.5",
        "nan",
        "2020-01-01",
        "{}",
        '{path="a", pattern="("}',
        '{path="a", format="{"}',
        '{text="a"}',
        "9" * 400,
        "9" * 5000,
    ]
)
settings_of = scalars | st.lists(scalars, max_size=2).map(lambda items: f"[{', '.join(items)}]")
entries = st.sampled_from(list(KEYS)).flatmap(
    lambda section: st.dictionaries(st.sampled_from(KEYS[section].split()), settings_of).map(
        lambda keys: f"[[{section}]]\n" + "".join(f"{key} = {text}\n" for key, text in keys.items())
    )
)


@settings(max_examples=300)
@given(entries)
def test_parse_entry_returns_rules_or_raises_usage_error(tmp_path_factory, entry):
    (path := tmp_path_factory.getbasetemp() / "any.toml").write_text(entry)
    with suppress(UsageError):
        file = RulesFile.read(path)
        FieldRules([file]).resolve_field(Field("/a/b", "b", Kind.ELEMENT))
        rules = [
            *parse_tie_rules([file]),
            *chain(*StructureRules.from_files([file])),
            *read_matching_dependencies(file),
            *read_dependencies(rules=path),
        ]
        assert bool(rules) == entry.startswith(
            ("[[tie", "[[match", "[[dependency", "[[foreign", "[[subject", "[[relation")
        )


@given(st.lists(st.text("ab.[]()\\+? é", min_size=1).map(str.strip).filter(bool), min_size=1, max_size=3))
def test_path_pattern_matches_listed_field_path(steps):
    field = Field("/" + "/".join(steps), steps[-1], Kind.ELEMENT)
    assert all(
        PathPattern.parse(pattern_text).matches(field) for pattern_text in (field.path, steps[-1], "/**")
    )


@given(st.text("aB '=]", min_size=1).map(str.strip).filter(bool), st.sampled_from(["", " "]))
def test_path_condition_accepts_any_quoted_value(text, space):
    field = Field("/r/id", "id", Kind.ELEMENT, detail=format_qualifier("kind", text))
    assert PathPattern.parse(f'id[@kind{space}={space}"{text}"]{space}').matches(field)
