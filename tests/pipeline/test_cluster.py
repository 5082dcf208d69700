import os
import signal
from unittest.mock import MagicMock

import pytest

import connectionlens
from connectionlens.model.errors import LensError, UsageError
from connectionlens.parallel import executor
from tests.helpers import dump_graph

distributed = pytest.importorskip("distributed")


def test_cluster_builds_same_graph_when_workers_are_killed(lens, sample, sample_directory, monkeypatch):
    monkeypatch.setattr("connectionlens.pipeline.load_stage._MAX_GROUP_BYTES", 5000)
    # The command's own connections write no row of a file.
    monkeypatch.setattr("connectionlens.storage.writer.write_node_rows", None)
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        pids = dict(zip(("Reading files", "Finding names"), client.run(os.getpid).values(), strict=True))

        def kill_worker(event):
            if event.stage in pids and (event.done or event.stage == "Finding names"):
                os.kill(pids.pop(event.stage), signal.SIGKILL)

        assert lens.load(sample_directory, cluster=cluster.scheduler_address, progress=kill_worker).complete
    assert not pids
    assert dump_graph(lens) == dump_graph(sample)


def test_load_reports_cluster_without_workers(tmp_path, monkeypatch):
    monkeypatch.setattr(executor, "_CONNECT_TIMEOUT_SECONDS", 1)
    with (
        distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as cluster,
        pytest.raises(LensError, match="Cannot use the cluster"),
    ):
        connectionlens.open(tmp_path / "graph").load(tmp_path, cluster=cluster.scheduler_address)


@pytest.fixture
def mock_client(monkeypatch):
    """A Dask client that opens no connection."""
    client_class = MagicMock()
    monkeypatch.setattr(distributed, "Client", client_class)
    client = client_class.return_value.__enter__.return_value
    client.nthreads.return_value = {"tcp://127.0.0.1:40001": 1}
    return client


@pytest.mark.parametrize(
    "address", ["tcp://scheduler.invalid:8786", "scheduler.invalid:8786", "ws://192.0.2.1:80"]
)
def test_unencrypted_remote_scheduler_requires_opt_out(mock_client, address):
    with pytest.raises(UsageError, match="--insecure-cluster"), executor.WorkerPool(cluster=address):
        pass
    distributed.Client.assert_not_called()
    with executor.WorkerPool(cluster=address, insecure_cluster=True):
        distributed.Client.assert_called_once()


@pytest.mark.parametrize("address", ["tls://scheduler.invalid:8786", "tcp://[::1]:8786", "localhost:8786"])
def test_tls_and_loopback_schedulers_are_accepted(mock_client, address):
    with executor.WorkerPool(cluster=address):
        distributed.Client.assert_called_once()


def test_unencrypted_remote_worker_behind_loopback_scheduler_is_refused(mock_client):
    mock_client.nthreads.return_value = {"tcp://192.0.2.1:40001": 1}
    with (
        pytest.raises(UsageError, match=r"192\.0\.2\.1"),
        executor.WorkerPool(cluster="tcp://127.0.0.1:8786"),
    ):
        pass
