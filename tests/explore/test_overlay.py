"""A patched snapshot must describe the same graph as a rebuilt one. All names are invented."""

import random
import shutil
import zipfile
from itertools import combinations
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import connectionlens
from connectionlens.explore import snapshot as snapshot_module
from connectionlens.explore.graph import indices, merging, overlay
from connectionlens.explore.graph.builder import build_tables
from connectionlens.explore.graph.steiner import (
    GroupSteinerSearch,
    SearchBuffers,
    SearchLimits,
    TerminalGroup,
)
from connectionlens.explore.snapshot import Snapshot
from connectionlens.model.errors import UsageError
from connectionlens.storage.graph_arrays import read_graph_arrays
from tests.helpers import NOTICE_RULES, TYPED_RULES, generate_notices, write_files

RULES = (
    TYPED_RULES
    + """
[[tie]]
person = "person"
organization = "company"
relation = "fees"
"""
)
PEOPLE = [
    "Ann Voskuijlen",
    "Bo Quarmby",
    "Cy Wendover",
    "Di Marlowe",
    "Ed Tellwright",
    "Flo Karamanli",
    "J. Smith",
]
COMPANIES = [
    "Zentrova Ltd",
    "Zentrova GmbH",
    "Pellmore Ltd",
    "Norvex Labs Ltd",
    "Tidewell Mills Ltd",
    "Quillon SA",
]


@pytest.fixture(autouse=True)
def allow_any_overlay(monkeypatch):
    monkeypatch.setattr(overlay, "MIN_BASE_NODES", 1)
    monkeypatch.setattr(overlay, "MAX_CHANGED_FRACTION", 100)


def generate_table(generator):
    """Return a few rows. `partner` is not extracted, so it joins only as a whole value."""
    rows = (
        f"{generator.choice(PEOPLE)},{generator.choice([*COMPANIES, ''])},{generator.choice([*COMPANIES, '', ''])},"
        f"KX-55019{generator.randrange(30):02}"
        for _ in range(generator.randint(2, 3))
    )
    return "person,company,partner,registration number\n" + "\n".join(rows)


def describe_graph(snapshot):
    """Return the edges by id, and the pairs of shared vertices that a search connects."""
    vertices, graph = snapshot.vertices, snapshot.graph

    def list_rows(*columns):
        return sorted(zip(*(vertices.ids[column].tolist() for column in columns), strict=True))

    def is_connected(pair):
        groups = [TerminalGroup(np.array([vertex]), np.array([0])) for vertex in pair]
        return any(GroupSteinerSearch(graph, groups, SearchLimits(0), SearchBuffers(graph.csr_count << 2)))

    targets = np.unique(vertices.mention_targets)
    relation_vertices = np.arange(snapshot.first_relation, len(vertices.ids))
    return {
        "entities": vertices.ids[snapshot.first_entity : snapshot.first_value].tolist(),
        "linkable": snapshot.is_linkable(targets).tolist(),
        "mentions": list_rows(vertices.mention_nodes, vertices.mention_targets, snapshot.mentions.records),
        "whole values": vertices.is_whole_value.tolist(),
        "record counts": snapshot.mentions.record_counts[targets - snapshot.first_entity].tolist(),
        "relations": list_rows(relation_vertices, snapshot.relations.subjects, snapshot.relations.objects),
        "links": list_rows(snapshot.links.origins, snapshot.links.targets),
        "similarities": list_rows(*snapshot.similarities[:2]),
        "connected": [is_connected(pair) for pair in combinations(targets[:16].tolist(), 2)],
    }


def assert_equals_rebuilt_snapshot(lens):
    with lens._open_snapshot() as patched:
        rebuilt = Snapshot("", build_tables(read_graph_arrays(lens._db)))
    assert describe_graph(patched) == describe_graph(rebuilt)


@pytest.mark.parametrize("seed", range(3))
def test_patched_snapshot_equals_rebuilt_snapshot(lens, tmp_path, seed):
    generator, rules = random.Random(seed), write_files(tmp_path, {"rules.toml": RULES}) / "rules.toml"

    def load_table(name):
        lens.load(write_files(tmp_path, {name: generate_table(generator)}) / name, rules=rules, jobs=1)

    def choose_ids(entity_type):
        return [f"id:{entity.id}" for entity in generator.sample(lens.entities(type=entity_type), 2)]

    load_table("a.csv")
    load_table("b.csv")
    for file in lens._db.cache_directory.glob("snapshot-*"):
        file.unlink()
    load_table("c.csv")
    (base_file,) = lens._db.cache_directory.glob("snapshot-*")
    changes = [
        lambda: load_table(f"{generator.choice('abde')}.csv"),
        lambda: load_table(f"{generator.choice('cfg')}.csv"),
        lambda: lens.review.merge(*choose_ids(generator.choice(["person", "organization"]))),
        lambda: lens.review.split(choose_ids("organization")[0], source=f"{generator.choice('abc')}.csv"),
        lambda: lens.review.null(generator.choice(COMPANIES)),
        lambda: lens.review.undo(),
    ]
    for change in generator.sample(changes * 2, len(changes) * 2):
        try:
            change()
        except UsageError:
            continue
        assert_equals_rebuilt_snapshot(lens)
    assert list(lens._db.cache_directory.glob("snapshot-*")) == [base_file]


@given(
    st.dictionaries(st.integers(0, 30), st.sampled_from(["kept", "dropped", "new"])), st.sampled_from([0, 99])
)
def test_merge_by_runs_and_by_mask_is_sorted(states, min_run_length):
    def select_keys(*selected):
        return np.array(sorted(key for key, state in states.items() if state in selected), np.int64)

    old_keys, new_keys = select_keys("kept", "dropped"), select_keys("new")
    is_kept = np.isin(old_keys, select_keys("kept"))
    with patch.object(merging, "_MIN_RUN_LENGTH", min_run_length):
        merge = merging.RowMerge.from_sorted_keys(old_keys, is_kept, new_keys)
    merged = merge.merge_column(old_keys, new_keys)
    assert merged.tolist() == select_keys("kept", "new").tolist()
    expected_indices = np.where(is_kept, merged.searchsorted(old_keys) + 5, -1)
    assert merge.renumber_old_rows(5, np.int32).tolist() == expected_indices.tolist()


def test_remove_keeps_snapshot_without_hashes_of_removed_text(lens, tmp_path, monkeypatch):
    generator, rules = random.Random(0), write_files(tmp_path, {"rules.toml": RULES}) / "rules.toml"
    secret = "person,company,account number\nIlse Vandeput,Zentrova Ltd,QW-7788123\nBo Quarmby,,QW-7788123"
    files = {f"{name}.csv": generate_table(generator) for name in "abcd"} | {"a-leak.csv": secret}
    lens.load(write_files(tmp_path / "in", files), rules=rules, jobs=1)

    def list_hashes():
        sql = "SELECT id FROM entity UNION SELECT id FROM field UNION SELECT join_key FROM field_value"
        return {np.int64(id_).tobytes() for id_ in lens._db.fetch_column(sql) if id_}

    (file,) = lens._db.cache_directory.glob("snapshot-*")
    hashes = {id_ for id_ in list_hashes() if id_ in file.read_bytes()}
    monkeypatch.setattr(snapshot_module, "build_tables", None)
    for name in "a-leak.csv", "c.csv":
        lens.remove(name)
        (file,) = lens._db.cache_directory.glob("snapshot-*")
        removed_hashes = hashes - list_hashes()
        assert len(removed_hashes) >= 3
        assert not [id_ for id_ in removed_hashes if id_ in file.read_bytes()]
        assert_equals_rebuilt_snapshot(lens)
        lens.load(
            write_files(tmp_path / name[0], {"new.csv": generate_table(generator)}), rules=rules, jobs=1
        )
        assert_equals_rebuilt_snapshot(lens)
    assert lens.paths("person", "organization")


def test_new_table_links_to_rows_of_base(lens, tmp_path):
    names = [f"{name.split()[0]}{index} Holdings" for index, name in enumerate(COMPANIES * 3)]
    companies = "company_id,note\n" + "".join(f"C{index:03},{name}\n" for index, name in enumerate(names))
    ships = "ship,company_id\n" + "".join(f"vessel{index},C{index // 2:03}\n" for index in range(30))
    for name, text in ("companies.csv", companies), ("ships.csv", ships):
        lens.load(write_files(tmp_path, {name: text}) / name, models={"en": "none"}, jobs=1)
    with lens._open_snapshot() as snapshot:
        assert len(snapshot.graph.patched_vertices)
    assert "link" in [step.kind for step in lens.connect("vessel4", "vessel5").answers[0].steps]
    lens.review.key("ships.csv", "company_id", "companies.csv", "company_id", reject=True)
    assert not any(
        step.kind == "link" for answer in lens.connect("vessel4", "vessel5").answers for step in answer.steps
    )


def test_remove_empties_change_log(lens, load_files):
    load_files(
        {
            "a.csv": "ceo,company\nAnn Voskuijlen,Zentrova Ltd\n",
            "b.csv": "ceo,company\nBo Quarmby,Pellmore Ltd\n",
        }
    )
    lens.remove("a.csv")
    assert lens._db.fetch_value("SELECT count(*) FROM snapshot_change WHERE id IS NOT NULL") == 0


@pytest.mark.parametrize("max_narrow_count", [indices.MAX_NARROW_COUNT, 0], ids=["32-bit", "64-bit"])
def test_null_decision_patches_only_its_nodes(lens, tmp_path, monkeypatch, max_narrow_count):
    monkeypatch.setattr(indices, "MAX_NARROW_COUNT", max_narrow_count)
    write_files(tmp_path, {"a.xml": generate_notices(random.Random(1), 30), "rules.toml": NOTICE_RULES})
    lens.load(tmp_path / "a.xml", rules=tmp_path / "rules.toml", models={"en": "none"}, jobs=1)
    (base_file,) = lens._db.cache_directory.glob("snapshot-*")
    monkeypatch.setattr(overlay, "MAX_CHANGED_FRACTION", 0.5)
    for value in "Rare Fund Ltd", "Ines Tolvane", None, "Quillon University, Oslo":
        lens.review.null(value) if value else lens.review.undo()
        assert_equals_rebuilt_snapshot(lens)
    assert list(lens._db.cache_directory.glob("snapshot-*")) == [base_file]


def test_restored_graph_does_not_patch_snapshot_with_reused_source_id(lens, new_address, tmp_path):
    generator, rules = random.Random(0), write_files(tmp_path, {"rules.toml": RULES}) / "rules.toml"

    def load_tables(graph, names):
        files = {f"{name}.csv": generate_table(generator) for name in names}
        graph.load(write_files(tmp_path / names, files), rules=rules, models={"en": "none"}, jobs=1)

    load_tables(lens, "ab")
    lens.remove("b.csv")
    lens.backup(tmp_path / "graph.zip")
    assert not zipfile.Path(tmp_path / "graph.zip", "snapshot_change").read_bytes()
    with connectionlens.open(new_address()) as restored:
        restored.restore(tmp_path / "graph.zip")
        # The cache of a graph on a server outlives its database, since it is keyed by the URL.
        shutil.copytree(lens._db.cache_directory, restored._db.cache_directory, dirs_exist_ok=True)
        load_tables(restored, "c")
        assert_equals_rebuilt_snapshot(restored)
