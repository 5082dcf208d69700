"""Times repeated requests against the equivalent Python calls, then runs 20 concurrent clients during a load.

    python -m benchmarks.web              the sample
    python -m benchmarks.web --db DIR     a copy of this graph, whose server must be stopped

The app runs as `connectionlens serve`. The baseline is an empty route of a bare FastAPI app under uvicorn.
`benchmarks.end_to_end.run` times the first request for each page, and the requests that change something.
"""

import argparse
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count
from pathlib import Path
from statistics import median, quantiles

import uvicorn
from fastapi import FastAPI

from benchmarks.end_to_end.client import Client, start_server
from benchmarks.end_to_end.inputs import prepare_inputs
from benchmarks.end_to_end.scenarios import Feature, build_query_features
from benchmarks.measure import open_graph_copy, print_table, time_call
from benchmarks.watchlist import write_article
from connectionlens.lens import Lens

CLIENT_COUNT = 20
MAX_REPEAT_COUNT = 9
#: A feature is not repeated again once it has taken this long.
FEATURE_BUDGET_SECONDS = 1


def serve_empty_app() -> None:
    app = FastAPI()
    app.get("/api/empty")(lambda: None)
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_keep_alive=600)).run([listener])


def measure_feature(feature: Feature, lens: Lens, client: Client, baseline_client: Client) -> list[object]:
    """Interleave the request, the Python call and the empty request, so that machine load affects them equally."""
    functions = (
        partial(feature.request, client),
        partial(feature.call, lens),
        partial(baseline_client.get, "empty"),
    )
    samples: list[list[float]] = []
    while len(samples) < 2 or (
        len(samples) <= MAX_REPEAT_COUNT and sum(map(sum, samples[1:])) < FEATURE_BUDGET_SECONDS
    ):
        samples.append([time_call(function)[0] for function in functions])
    request, call, baseline = (1000 * median(seconds) for seconds in zip(*samples[1:], strict=True))
    return [feature.name, len(samples) - 1, request, call, baseline, request / (call + baseline)]


def measure_during_load(link: str, features: list[Feature], file: Path) -> list[object]:
    """Return the request count and the latencies. Any error status raises `RuntimeError`."""

    def run_client(client_index: int) -> list[float]:
        client, latencies = Client(link), []
        for index in count(client_index, CLIENT_COUNT):
            if not client.is_job_active():
                break
            latencies.append(time_call(partial(features[index % len(features)].request, client))[0])
            time.sleep(1)
        return latencies

    Client(link).post("sources", file, name=file.name)
    with ThreadPoolExecutor(CLIENT_COUNT) as pool:
        latencies = [1000 * seconds for part in pool.map(run_client, range(CLIENT_COUNT)) for seconds in part]
    (job,) = Client(link).get("jobs")
    return [
        job["state"],
        len(latencies),
        median(latencies),
        quantiles(latencies, n=20, method="inclusive")[-1],
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--db", help="a graph directory")
    parser.add_argument("--bare", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.bare:
        serve_empty_app()
        return
    with (
        open_graph_copy(options.db) as (lens, directory),
        start_server("connectionlens", "serve", "--db", lens.address, "--port", 0) as link,
        start_server("benchmarks.web", "--bare") as baseline_link,
    ):
        features = build_query_features(prepare_inputs(lens, directory, row_count=0))
        print_table(
            f"{lens.stats().nodes:,} nodes; medians in ms, after one warm-up",
            ["Feature", "Calls", "Request", "Python call", "Empty request", "Ratio to the sum"],
            (measure_feature(feature, lens, Client(link), Client(baseline_link)) for feature in features),
        )
        print_table(
            f"{CLIENT_COUNT} clients, each pausing 1 s between requests, during the load of one article",
            ["Load", "Requests", "Median, ms", "95th percentile, ms"],
            [measure_during_load(link, features, write_article(directory))],
        )


if __name__ == "__main__":
    main()
