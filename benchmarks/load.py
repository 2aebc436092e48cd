"""Many small fits from many clients, on two workers that are killed during the run: `make benchmark-load`."""

import argparse
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from tempfile import TemporaryDirectory

import numpy as np
import psutil
import psycopg

from benchmarks.measurement import print_header, print_row, track_request_latencies
from tests.support.deployments import ServiceClient, start_deployment
from tests.support.surveys import EXAMPLE_MODEL, EXAMPLE_TABLES

LEASE_SECONDS = 10


def submit_fits(deployment, dataset, seeds, finished_jobs):
    with ServiceClient(deployment.port) as client:
        for seed in seeds:
            finished_jobs.append(
                client.submit_fit(dataset, wait=590, model=EXAMPLE_MODEL, method={"seed": int(seed)})
            )


def measure_memory_mb(worker):
    """Return the resident memory of a worker and of its compute process."""
    return [
        round(process.memory_info().rss / 1e6)
        for process in (psutil.Process(worker.popen.pid), worker.wait_for_compute_process())
    ]


def kill_workers_and_measure_memory(deployment, workers, finished_jobs, options, memory_rows):
    """Kill workers in the first half of the fits, and record memory in the second to detect leaks."""
    kill_thresholds = np.linspace(0, options.fits / 2, options.kills + 2)[1:-1]
    for kill_index, threshold in enumerate(kill_thresholds):
        while len(finished_jobs) < threshold:
            time.sleep(0.1)
        workers[kill_index % 2].popen.kill()
        workers[kill_index % 2] = deployment.start_worker()
    for fraction in (0.6, 0.8, 1):
        while len(finished_jobs) < fraction * options.fits:
            time.sleep(0.1)
        api_mb = round(psutil.Process(deployment.api.popen.pid).memory_info().rss / 1e6)
        memory_rows.append(
            (len(finished_jobs), api_mb, *np.sum([measure_memory_mb(worker) for worker in workers], axis=0))
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fits", type=int, default=1000)
    parser.add_argument("--clients", type=int, default=50)
    parser.add_argument("--kills", type=int, default=4)
    options = parser.parse_args()
    settings = {"compile_ahead": False, "lease_seconds": LEASE_SECONDS}
    with (
        TemporaryDirectory() as cache_directory,
        start_deployment("production", cache_dir=cache_directory, **settings) as deployment,
    ):
        workers = [deployment.worker, deployment.start_worker()]
        dataset = deployment.client.upload_dataset(EXAMPLE_TABLES, responses="wren")
        fit_path = f"/v1/fits/{deployment.client.run_fit(dataset, model=EXAMPLE_MODEL)['id']}"
        finished_jobs, memory_rows, start_time = [], [], time.perf_counter()
        watcher = threading.Thread(
            target=kill_workers_and_measure_memory,
            args=[deployment, workers, finished_jobs, options, memory_rows],
            daemon=True,
        )
        watcher.start()
        with (
            track_request_latencies(deployment, fit_path) as read_latencies,
            ThreadPoolExecutor(options.clients) as pool,
        ):
            seeds_by_client = np.array_split(np.arange(options.fits), options.clients)
            list(
                pool.map(
                    lambda seeds: submit_fits(deployment, dataset, seeds, finished_jobs), seeds_by_client
                )
            )
        seconds = time.perf_counter() - start_time
        watcher.join()
        with psycopg.connect(deployment.environment["OCCUPANCY_DATABASE_URL"]) as database:
            stored_fit_count = database.execute(
                "SELECT count(*) - 1 FROM job_chunks WHERE position = 0"
            ).fetchone()[0]

    status_counts = Counter(job["status"] for job in finished_jobs)
    print_header(
        "fits", "succeeded", "with draws", "retried", "seconds", "reads", "median ms", "95% ms", "max ms"
    )
    retried_count = sum(job["attempts"] > 1 for job in finished_jobs)
    quantiles = (f"{1000 * latency:.0f}" for latency in np.quantile(read_latencies, [0.5, 0.95, 1]))
    print_row(
        options.fits,
        status_counts["succeeded"],
        stored_fit_count,
        retried_count,
        f"{seconds:.0f}",
        len(read_latencies),
        *quantiles,
    )
    print_header("fits finished", "API, MB", "two workers, MB", "their compute processes, MB")
    for row in memory_rows:
        print_row(*row)
    assert status_counts["succeeded"] == stored_fit_count == options.fits, status_counts


if __name__ == "__main__":
    main()
