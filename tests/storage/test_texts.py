import json

from hypothesis import given, settings
from hypothesis import strategies as st

import connectionlens
from tests.helpers import write_files

SPECIAL_TEXTS = ["\\N", "a\\b", "a\tb", "a\r\nb", "\\.", "'); DROP TABLE node; --", "%s", "007", "x" * 5000]


@settings(max_examples=10)
@given(st.lists(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0")).filter(str.strip)))
def test_values_and_keys_round_trip_unchanged(new_address, tmp_path_factory, texts):
    texts = texts + SPECIAL_TEXTS
    directory = write_files(
        tmp_path_factory.mktemp("in"), {"a.json": json.dumps([{text[:99]: text} for text in texts])}
    )
    with connectionlens.open(new_address()) as lens:
        assert lens.load(directory, entities=False).complete
        assert [node.text for node in lens.nodes("a.json") if node.text] == texts


def test_search_finds_last_token_of_very_long_text(lens, tmp_path):
    body = " ".join(f"word{number}" for number in range(400_000))
    lens.load(write_files(tmp_path, {"a.json": json.dumps({"body": f"{body} Zanzibar"})}), entities=False)
    assert [hit.field for hit in lens.search("word1 zanzibar")] == ["/body"]
