import gzip
import io
import os
import tarfile

import pytest

from benchmarks.formats_containers import build_zip
from connectionlens.loaders import discover_files, limits


@pytest.fixture
def discover_in_directory(tmp_path):
    """A function that writes files to the directory `in` and returns each discovered name with its bytes or error."""
    top = tmp_path / "in"

    def run(files, **options):
        for name, content in files.items():
            (top / name).parent.mkdir(parents=True, exist_ok=True)
            (top / name).write_bytes(content)
        documents = discover_files([top, top], tmp_path / "scratch", **options)
        return [(d.name.removeprefix(f"{top}/"), d.error or d.file.read_bytes()) for d in documents]

    top.mkdir()
    return run


def test_discover_skips_ignored_names_symlink_loops_and_excluded_directory(discover_in_directory, tmp_path):
    (tmp_path / "in/loop").symlink_to(tmp_path / "in")
    (tmp_path / "in/self").symlink_to(tmp_path / "in/self")
    names = ["b.txt", "a/z.txt", ".notes", ".DS_Store", "~$x.xlsx", "__MACOSX/._b.txt", "graph/data"]
    assert [
        name for name, _ in discover_in_directory(dict.fromkeys(names, b"x"), exclude=[tmp_path / "in/graph"])
    ] == [
        ".notes",
        "a/z.txt",
        "b.txt",
    ]


def test_discover_reports_unreadable_files(discover_in_directory, tmp_path):
    os.mkfifo(tmp_path / "in/pipe")
    (tmp_path / "in/broken").symlink_to(tmp_path / "gone")
    problems = dict(discover_in_directory({"cut.zip": b"PK\x03\x04 and no more"}))
    assert "No such file" in problems["broken"]
    assert "corrupt" in problems["cut.zip"]
    assert "pipe" in problems["pipe"]


def test_discover_expands_nested_archives_and_neutralizes_parent_paths(discover_in_directory, tmp_path):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w:gz") as archive:
        for name, content in (
            ("in.zip", build_zip({"é/a.xml": "<a/>", ".DS_Store": ""})),
            ("../up", b"1"),
            ("../up", b"2"),
        ):
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
        link = tarfile.TarInfo("link")
        link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path / "in/leak.tgz")
        archive.addfile(link)
    assert discover_in_directory({"leak.tgz": out.getvalue()}) == [
        ("leak.tgz/in.zip/é/a.xml", b"<a/>"),
        ("leak.tgz/_.._/up", b"1"),
        ("leak.tgz/_.._/up (2)", b"2"),
        ("leak.tgz/link", "member is a symbolic link or a device and is not followed"),
    ]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in", "scratch"]


def test_discover_continues_after_corrupt_member(discover_in_directory):
    content = bytearray(build_zip({"a.txt": "Ana Ruiz " * 9, "b.txt": "Tom"}))
    content[38] ^= 0xFF
    (_, problem), second = discover_in_directory({"x.zip": bytes(content)})
    assert "corrupt" in problem
    assert second == ("x.zip/b.txt", b"Tom")


def test_discover_reports_tar_truncated_between_members(discover_in_directory):
    member = tarfile.TarInfo("a.txt")
    assert "truncated" in dict(discover_in_directory({"x.tar": member.tobuf()}))["x.tar"]


def test_discover_rejects_decompression_bombs_and_deep_nesting(discover_in_directory, load_file, monkeypatch):
    monkeypatch.setattr(limits, "MIN_EXPANSION_LIMIT_BYTES", 100_000)
    layered = build_zip({f"{n}.zip": build_zip({"a": "0" * 90_000}) for n in range(100)})
    nested = b"x"
    for _ in range(limits.MAX_CONTAINER_DEPTH + 1):
        nested = build_zip({"n": nested})
    results = dict(
        discover_in_directory(
            {
                "flat.zip": build_zip({"a": "0" * 10**6}),
                "layered.zip": build_zip({"all.zip": layered}),
                "nested.zip": nested,
            }
        )
    )
    assert "expands more than" in results["flat.zip"]
    assert len(results) < 20
    assert "nested more than" in results["nested.zip" + "/n" * limits.MAX_CONTAINER_DEPTH]
    with pytest.raises(limits.InputError, match="expands more than"):
        load_file("a.gz", gzip.compress(b"0\n" * 10**6))
