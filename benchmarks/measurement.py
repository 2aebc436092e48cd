"""Timing, memory measurement and Markdown table output for the benchmarks."""

import threading
import time
from contextlib import contextmanager, suppress

import psutil

from tests.support.deployments import ServiceClient


@contextmanager
def track_peak_memory(deployment, compute_only=False):
    """Yield a one-element list with the peak total resident memory of the service's processes, in MB."""
    peak_mb, stop_event = [0.0], threading.Event()
    parents = [psutil.Process(pid) for pid in {deployment.api.popen.pid, deployment.worker.popen.pid}]
    parents = [deployment.worker.wait_for_compute_process()] if compute_only else parents

    def sample_memory():
        while not stop_event.is_set():
            with suppress(psutil.NoSuchProcess):
                processes = [
                    process for parent in parents for process in (parent, *parent.children(recursive=True))
                ]
                peak_mb[0] = max(peak_mb[0], sum(process.memory_info().rss for process in processes) / 1e6)
            stop_event.wait(0.05)

    threading.Thread(target=sample_memory).start()
    try:
        yield peak_mb
    finally:
        stop_event.set()


@contextmanager
def track_request_latencies(deployment, path):
    """Poll `path` in a background thread, and yield the list of its latencies in seconds."""
    latencies, stop_event = [], threading.Event()

    def send_requests():
        with ServiceClient(deployment.port) as client:
            while not stop_event.wait(0.05):
                latencies.append(time_call(lambda: client.get(path).raise_for_status())[0])

    thread = threading.Thread(target=send_requests)
    thread.start()
    try:
        yield latencies
    finally:
        stop_event.set()
        thread.join()


def time_call(function, *arguments, **options):
    """Return the elapsed seconds and the result of calling `function`."""
    start_time = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - start_time, result


def wait_until_idle(deployment):
    compute_process = deployment.worker.wait_for_compute_process()
    while compute_process.cpu_percent(interval=3) > 5:
        pass


def print_header(*names):
    print()
    print_row(*names)
    print("|---" * len(names) + "|")


def print_row(*values):
    print(f"| {' | '.join(map(str, values))} |", flush=True)
