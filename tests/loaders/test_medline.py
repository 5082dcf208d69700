from hypothesis import given
from hypothesis import strategies as st

RECORDS = """PMID- 1
TI  - A title that is
      wrapped.
FAU - Ruiz, Ana
AU  - Ruiz A
AD  - Acme.
AD  - Borealis.
CN  - The Cyan Group
AU  - Lee T
AU  - Ng Z
LA  - eng

PMID- 2
LA  - eng
LA  - fre
"""


def test_medline_groups_affiliations_by_author(load_file):
    tree = load_file("export.txt", RECORDS.replace("\n", "\r\n"))
    assert [(node.location, node.text) for node in tree.nodes if node.text] == [
        ("record 1, PMID", "1"),
        ("record 1, TI", "A title that is wrapped."),
        ("record 1, author 1, FAU", "Ruiz, Ana"),
        ("record 1, author 1, AU", "Ruiz A"),
        ("record 1, author 1, AD 1", "Acme."),
        ("record 1, author 1, AD 2", "Borealis."),
        ("record 1, author 2, CN", "The Cyan Group"),
        ("record 1, author 3, AU", "Lee T"),
        ("record 1, author 4, AU", "Ng Z"),
        ("record 1, LA", "eng"),
        ("record 2, PMID", "2"),
        ("record 2, LA 1", "eng"),
        ("record 2, LA 2", "fre"),
    ]
    assert ("author/AD", "Borealis.") in tree.fields


_WORDS = st.lists(
    st.sampled_from(["Acme", "é", "-", "AD", "PMID-", "1", "\u2028x", "TI  -"]), min_size=1, max_size=3
)
_ENTRIES = st.tuples(
    st.sampled_from(["FAU", "AU", "AUID", "AD", "CN", "FIR", "IR", "IRAD", "ED", "TI", "COIS", "LA"]),
    st.lists(_WORDS.map(lambda words: " ".join(words).strip()), min_size=1, max_size=3),
)


@given(
    st.lists(st.lists(_ENTRIES, max_size=8), min_size=1, max_size=3),
    st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
)
def test_medline_values_round_trip_with_unique_locations(load_file, records, end):
    entries = [(n, tag, lines) for n, own in enumerate(records, 1) for tag, lines in [("PMID", ["1"]), *own]]
    text = "".join(f"{tag:4}- " + "\n      ".join(lines) + "\n" for _, tag, lines in entries)
    nodes = [node for node in load_file("a.nbib", text.replace("\n", end)).nodes if node.text]
    assert [(node.location.split(",")[0], node.field.name, node.text) for node in nodes] == [
        (f"record {number}", tag, " ".join(lines)) for number, tag, lines in entries
    ]
    assert len({node.location for node in nodes}) == len(nodes)
