import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from connectionlens.model.errors import UsageError
from connectionlens.web.routes import sources
from connectionlens.web.uploads import UploadDirectory, sanitize_path
from tests.web.helpers import start_server, wait_until


def upload_file(api, name, content, more=False, **parameters):
    return api.post("/api/sources", params={"name": name, "more": more, **parameters}, content=content)


def has_active_job(api):
    return any(job["state"] in ("waiting", "running") for job in api.get("/api/jobs").json())


def wait_for_last_job(api):
    wait_until(lambda: not has_active_job(api))
    return api.get("/api/jobs").json()[-1]


@given(st.lists(st.sampled_from(["..", ".", "/", "\\", "\0", " ", "~", "C:", "a", "é"])).map("".join))
def test_sanitized_path_stays_inside_directory(name):
    try:
        path = sanitize_path(name)
    except UsageError:
        assert not name.strip("./\\\0 ")
    else:
        assert Path("/inbox") in Path("/inbox", path).resolve().parents


def test_uploads_with_same_name_are_kept_and_temporary_files_deleted(api, lens):
    upload_file(api, "../../figures.csv", "code,amount\n4471902,12\n", more=True)
    upload_file(api, "figures.csv", "code,amount\n5580317,13\n", more=True)
    upload_file(api, "box/broken.json", '{"a": ')
    job = wait_for_last_job(api)

    assert (job["id"], job["state"], len(job["report"]["loaded"])) == (1, "done", 2)
    broken, *loaded = api.get("/api/sources").json()["rows"]
    assert broken["source"].endswith("/box/broken.json")
    assert broken["problem"]
    assert all(Path(row["source"]).parent.parent == lens.inbox() for row in loaded)
    assert not list(lens.inbox().iterdir())

    (hit,), remaining_hits = lens.search("4471902"), lens.search("5580317")
    api.post("/api/remove", json=[hit.source])
    assert wait_for_last_job(api)["state"] == "done"
    assert not lens.search("4471902")
    assert len(remaining_hits) == len(lens.search("5580317")) == 1


@pytest.mark.parametrize("content", [b"x" * 11, iter([b"x" * 6, b"x" * 6])], ids=["announced", "streamed"])
def test_upload_over_size_limit_is_rejected(api, lens, monkeypatch, content):
    monkeypatch.setattr(sources, "MAX_UPLOAD_BYTES", 10)
    response = upload_file(api, "large.txt", content)
    assert response.status_code == 413
    assert "limit" in response.json()["detail"]
    assert not list(lens.inbox().iterdir())
    assert not api.get("/api/jobs").json()


@pytest.mark.parametrize("name", ["..", "n" * 300])
def test_upload_with_invalid_name_is_rejected(api, lens, name):
    assert upload_file(api, name, "1").status_code == 400
    assert not list(lens.inbox().iterdir())


def test_running_load_blocks_decisions_and_can_be_stopped(api, lens):
    with lens._db.acquire_write_lock():
        upload_file(api, "figures.csv", "code\n4471902\n")
        wait_until(lambda: api.get("/api/jobs").json()[0]["stage"].startswith("Waiting"))
        assert api.post("/api/review/merge", json={"entity": "a", "other": "b"}).status_code == 409
        api.delete("/api/jobs")
        wait_until(lambda: not any(lens.inbox().iterdir()))
    assert wait_for_last_job(api)["state"] == "stopped"
    assert not lens.sources()


def test_second_server_keeps_pending_uploads_of_first(api, lens):
    with lens._db.acquire_write_lock():
        upload_file(api, "figures.csv", "code\n4471902\n")
        with start_server(lens) as second:
            assert second.get("/api/jobs").json() == []
    assert wait_for_last_job(api)["state"] == "done"
    assert lens.search("4471902")


def test_stale_uploads_are_deleted_with_warning(tmp_path, caplog):
    uploads = UploadDirectory(tmp_path)
    (uploads.create_subdirectory() / "figures.csv").touch()
    with uploads.acquire_shared_lock():
        assert not list(tmp_path.iterdir())
    assert "Upload again" in caplog.text


def test_uploads_with_different_options_are_separate_jobs(api, lens, typed):
    greek = api.post("/api/options?encoding=cp1253", content=typed.read_bytes()).json()
    upload_file(api, "mixed.csv", b"\xef\xbb\xbfcode\n4471902\n55803\xff17\n", more=True)
    upload_file(api, "greek.csv", "company,size\nΩμέγα Ναυτιλιακή,1\n".encode("cp1253"), options=greek)
    assert wait_for_last_job(api)["id"] == 2
    assert [entity.name for entity in lens.entities()] == ["Ωμέγα Ναυτιλιακή"]
    assert [gap["operation"] for gap in api.get("/api/gaps").json()] == ["sources"]


def test_invalid_options_are_rejected_before_upload(api, lens):
    misspelt = api.post("/api/options", content="[[feild]]\npath = 'a'")
    assert misspelt.json()["detail"] == "your rules file: unknown section 'feild'. Did you mean 'field'?"
    assert api.post("/api/options", content=b"\xff").status_code == 400
    assert upload_file(api, "a.csv", "code\n1\n", options="stale").status_code == 404
    assert not list(lens.inbox().iterdir())


def test_concurrent_clients_get_no_error_during_load(api):
    rows = "".join(f"{7_000_000 + row},{row % 97}\n" for row in range(20_000))
    paths = [
        "search?q=7000001",
        "stats",
        "entities",
        "fields",
        "sources",
        "connect?name=7000001&name=7000002",
    ]

    def run_client(client_index):
        statuses = []
        while len(statuses) < 2 or has_active_job(api):
            statuses.append(api.get(f"/api/{paths[(client_index + len(statuses)) % len(paths)]}").status_code)
            time.sleep(0.5)
        return statuses

    upload_file(api, "figures.csv", f"code,amount\n{rows}")
    with ThreadPoolExecutor(20) as pool:
        assert {status for statuses in pool.map(run_client, range(20)) for status in statuses} == {200}
    assert wait_for_last_job(api)["state"] == "done"
    assert api.get("/api/fields").json()["total"] == 2


def test_repeated_upload_is_one_row_and_removal_erases_every_copy(api, lens):
    for names in ["figures.csv"], ["figures.csv", "copy.csv"]:
        for name in names:
            upload_file(api, name, "code\n4471902\n", more=name != names[-1])
        assert wait_for_last_job(api)["state"] == "done"
    assert len(lens.sources()) == 2
    (row,) = api.get("/api/sources").json()["rows"]
    assert len(row["copies"]) == 1
    api.post("/api/remove", json=[row["source"]])
    assert wait_for_last_job(api)["state"] == "done"
    assert not lens.sources()
    assert not lens.search("4471902")


def test_repaired_upload_clears_failure_and_changed_upload_is_new_version(api, lens):
    upload_file(api, "box/a.json", '{"code": ')
    wait_for_last_job(api)
    upload_file(api, "box/a.json", '{"code": 4471902}', more=True)
    upload_file(api, "box/a.json", '{"code": 5580317}')
    wait_for_last_job(api)
    rows = api.get("/api/sources").json()["rows"]
    assert [(row["status"], row["version"]) for row in rows] == [("loaded", 1), ("loaded", 2)]
    assert not list(lens.inbox().iterdir())


def test_worker_imports_nothing_from_working_directory(api, tmp_path, monkeypatch):
    for module in "json", "random", "connectionlens":
        (tmp_path / f"{module}.py").write_text("open('imported', 'w')")
    monkeypatch.chdir(tmp_path)
    upload_file(api, "figures.csv", "code\n4471902\n")
    assert wait_for_last_job(api)["state"] == "done"
    assert not (tmp_path / "imported").exists()
