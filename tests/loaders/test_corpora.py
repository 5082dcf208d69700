import csv

import pytest

from benchmarks.formats_readers import find_missing_values
from connectionlens.loaders import read_table
from connectionlens.model.errors import InputError

FILES = {
    "pubmed/single/37782774.xml": "xml",
    "jats/pone.0191228.nxml.gz": "xml",
    "coi/ties.jsonl": "jsonl",
    "parliament/senateurs.csv": "csv",
    "rdf/dbpedia.nt.gz": "ntriples",
    "html/wikipedia.html": "html",
    "pdf/hatvp_opinion_1.pdf": "pdf",
    "office/medrxiv_266847_file02.docx": "docx",
    "office/medrxiv_267043_file02.xlsx": "spreadsheet",
    "eml/inbox_10.eml": "eml",
    "medline/enzymes.txt.gz": "medline",
    "ner/fenec/prose02-Zola.txt": "text",
}


@pytest.mark.filterwarnings("ignore")
def test_load_stores_every_value_found_by_reference_reader(data, lens):
    lens.load([data / name for name in FILES], entities=False)
    assert {source.source: (source.format, source.status) for source in lens.sources()} == {
        str(data / name): (format, "loaded") for name, format in FILES.items()
    }
    for name, format in FILES.items():
        count, missing_values = find_missing_values(
            data / name, format, [node.text for node in lens.nodes(data / name) if node.text]
        )
        assert count
        assert missing_values == [], name


def test_search_finds_expected_phrase_in_each_document(data, lens):
    directory = data / "documents"
    cases = list(csv.DictReader((directory / "expected.tsv").read_text().splitlines(), delimiter="\t"))
    lens.load([directory / case["file"] for case in cases], entities=False)
    assert [source.source for source in lens.sources() if source.status == "failed"] == []
    missing_files = [
        case["file"]
        for case in cases
        if not any(
            hit.location for hit in lens.search(f'"{case["phrase"]}"', sources=directory / case["file"])
        )
    ]
    assert (len(cases), missing_files) == (44, [])


@pytest.mark.parametrize(
    "name", ["doc/testWORD.doc", "ppt/testPPT.ppt", "pst/dist-list.pst", "mdb/testAccess2.accdb"]
)
def test_truncated_binary_document_fails_with_cause(data, load_file, name):
    content = (data / "documents" / name).read_bytes()
    with pytest.raises(InputError, match="truncated"):
        load_file(name.partition("/")[2], content[: len(content) // 2 + 1])


def test_pst_message_has_mailboxes_and_thread_ids(data, load_file):
    tree = load_file(data / "documents/pst/testPST_variousBodyTypes.pst")
    assert tree.text_by_location["message 2, In-Reply-To"] == tree.text_by_location["message 1, Message-ID"]
    assert (
        tree.text_by_location["message 1, From, address"] == tree.text_by_location["message 1, To, address"]
    )
    assert (
        tree.text_by_location["message 2, quoted message 1, From, name"]
        == tree.text_by_location["message 1, From, name"]
    )


def test_access_table_is_readable_by_table_commands(data):
    table = read_table(data / "documents/mdb/ASampleDatabase.accdb")
    assert "GEO Rocket" in table.columns["Make"]
