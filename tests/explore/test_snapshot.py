from concurrent.futures import ThreadPoolExecutor

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import connectionlens
from connectionlens.explore.graph import indices
from connectionlens.explore.graph.vertex_ids import VertexIds
from connectionlens.storage import scratch_arrays

FIRST = {"a.csv": "ceo,company\nAnn Voskuijlen,Zentrova Ltd\nBo Quarmby,Pellmore Ltd\n"}
SECOND = {"b.csv": "company,holding\nZentrova Ltd,Pellmore Ltd\n"}
NAMES = "Ann Voskuijlen", "Bo Quarmby"


def test_snapshot_is_rebuilt_after_load_and_remove(lens, load_files):
    assert not lens.connect(*NAMES).terms[0].found
    load_files(FIRST)
    assert not lens.connect(*NAMES).answers
    load_files(SECOND)
    assert lens.connect(*NAMES).answers
    assert len(list(lens._db.cache_directory.glob("snapshot-*"))) == 1
    lens.remove("b.csv")
    assert not lens.connect(*NAMES).answers


def test_truncated_snapshot_is_rebuilt(case, case_address):
    expected = case.connect("Bruno Salvesen", "Lucia Penhaligon")
    (file,) = case._db.cache_directory.glob("snapshot-*")
    content = file.read_bytes()
    for size in 0, 70, len(content) // 2, len(content):
        # Create a new inode, because the fixture may have the old file mapped.
        file.unlink()
        file.write_bytes(content[:size])
        with connectionlens.open(case_address) as reopened:
            assert reopened.connect("Bruno Salvesen", "Lucia Penhaligon") == expected


def test_snapshot_with_zeroed_page_is_rebuilt(lens, load_files):
    filler = "".join(f"Filler{index} Holdings,,{index}\n" for index in range(300))
    load_files(FIRST | {"b.csv": f"company,holding,note\nZentrova Ltd,Pellmore Ltd,\n{filler}"})
    expected = lens.connect(*NAMES)
    (file,) = lens._db.cache_directory.glob("snapshot-*")
    assert expected.answers
    for offset in range(0, file.stat().st_size - 4096, 3 * 4096):
        with file.open("r+b") as stream:
            stream.seek(offset)
            stream.write(bytes(4096))
        assert lens.connect(*NAMES) == expected
        with connectionlens.open(lens.address) as reopened:
            assert reopened.connect(*NAMES) == expected


def test_concurrent_queries_match_sequential_results(case):
    queries = [("Bruno Salvesen", name) for name in ("Lucia Penhaligon", "Tomas Ferreiro", "kelp")] * 4
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda names: case.connect(*names), queries))
    assert results == [case.connect(*names) for names in queries]


def test_block_length_and_index_width_do_not_change_results(case, case_address, monkeypatch):
    def run_queries():
        for file in case._db.cache_directory.glob("snapshot-*"):
            file.unlink()
        with connectionlens.open(case_address) as lens, lens._open_snapshot() as snapshot:
            costs = [
                [answer.score for answer in lens.connect("Bruno Salvesen", name).answers]
                for name in ("Lucia Penhaligon", "Tomas Ferreiro", "kelp")
            ]
            tables = [column.tolist() for column in (*snapshot.vertices, *snapshot.mentions, *snapshot.links)]
            labels = snapshot.graph.components.tolist(), snapshot.graph.strong_components.tolist()
            return snapshot.graph.heads.dtype, [
                costs,
                tables,
                labels,
                lens.paths("person", "person"),
                lens.search("kelp"),
            ]

    narrow_dtype, expected = run_queries()
    with monkeypatch.context() as patch:
        patch.setattr(scratch_arrays, "BLOCK_LENGTH", 16)
        patch.setattr(indices, "MAX_NARROW_COUNT", 0)
        wide_dtype, results = run_queries()
    run_queries()
    assert (narrow_dtype, wide_dtype) == (np.int32, np.int64)
    assert all(expected[0])
    assert results == expected


@given(
    st.sets(st.integers(1, 30)), st.lists(st.integers(-(1 << 62), 1 << 62), max_size=3), st.integers(0, 30)
)
def test_vertex_ids_behave_like_array(node_id_set, other_id_list, base_count):
    node_ids, other_ids = np.array(sorted(node_id_set), np.int64), np.array(other_id_list, np.int64)
    ids = VertexIds.create_empty()
    for part in np.split(node_ids, [base_count]):
        ids = ids.extend_nodes(part, other_ids, np.dtype(np.int32))
    assert ids[:].tolist() == [ids[vertex] for vertex in range(len(ids))] == [*node_ids, *other_ids]
    assert ids.find_nodes(range(-2, 33)).tolist() == node_ids.searchsorted(range(-2, 33)).tolist()


def test_pairs_of_indices_above_32_bits_keep_their_order():
    high, low = np.array([[1 << 40, 3, 1 << 40, 3], [1 << 35, 1 << 33, (1 << 35) - 1, 1 << 33]])
    pairs = indices.unpack_pairs(np.unique(indices.pack_pairs(high, low)))
    assert list(zip(*pairs, strict=True)) == [(3, 1 << 33), (1 << 40, (1 << 35) - 1), (1 << 40, 1 << 35)]
