"""The stages that read a whole source give the same result in small batches. All names are invented."""

from itertools import product

from connectionlens.pipeline import subject_stage
from connectionlens.storage import field_samples, source_nodes
from tests.helpers import write_files

GIVEN_NAMES = [
    "Anna",
    "Peter",
    "Maria",
    "John",
    "Laura",
    "David",
    "Helen",
    "Thomas",
    "Sarah",
    "Paul",
    "Emma",
    "James",
    "Alice",
    "Robert",
    "Julia",
    "Mark",
]
FAMILY_NAMES = [
    f"{stem}{suffix}"
    for stem, suffix in product(
        ("Quarm", "Tell", "Wend", "Pell", "Hollo", "Marl"), ("by", "wright", "ford", "more", "ton")
    )
]
NAMES = [" ".join(parts) for parts in product(GIVEN_NAMES, FAMILY_NAMES)]


def test_batch_sizes_do_not_change_keys_subjects_and_relations(lens, tmp_path, monkeypatch):
    def dump_tables():
        tables = "key_link", "subject", "subject_value", "record_relation", "field_role"
        return [lens._db.fetch_column(f"SELECT t::text FROM {table} t ORDER BY 1") for table in tables]

    companies = "".join(f"C{index:04},{name} Holdings Ltd\n" for index, name in enumerate(FAMILY_NAMES))
    officers = "".join(f"C{index // 2:04},{name},director\n" for index, name in enumerate(NAMES[::8]))
    files = {
        "companies.csv": f"company_number,company_name\n{companies}",
        "officers.csv": f"company_number,officer_name,role\n{officers}",
    }
    lens.load(write_files(tmp_path, files), models={"en": "none"}, jobs=1)
    expected = dump_tables()
    assert all(expected)

    monkeypatch.setattr(subject_stage, "_BATCH_SIZE", 7)
    monkeypatch.setattr(source_nodes, "_BATCH_NODE_COUNT", 20)
    lens.review.null(NAMES[0])
    assert dump_tables() != expected
    lens.review.undo()
    assert dump_tables() == expected


def test_large_field_is_sampled_in_parts(lens, tmp_path, monkeypatch):
    monkeypatch.setattr(field_samples, "MAX_PART_BYTES", 300_000)
    lens.load(write_files(tmp_path, {"a.csv": "\n".join(["entry", *NAMES])}), jobs=1)
    assert lens._db.fetch_value("SELECT result_summary FROM field_sample").startswith(
        "In the first of 2 random parts: Names"
    )
    assert {entity.name for entity in lens.entities(type="person")} == set(NAMES)
