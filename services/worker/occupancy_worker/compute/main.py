"""Entry point of the compute process, which is reused between jobs and has no database access.

It reads jobs from stdin and writes messages to stdout. An unexpected exception terminates it, and the
supervisor starts a replacement.
"""

import os
import queue
import signal
import threading
import time
import traceback
from collections.abc import Iterator
from functools import partial
from multiprocessing.connection import Connection

from pydantic import ValidationError

from occupancy_models.data.loader import read_survey
from occupancy_models.design.model_builder import build_model
from occupancy_models.engine.devices import has_gpu
from occupancy_models.errors import InputError
from occupancy_models.inference.compilation_cache import enable_disk_cache
from occupancy_models.limits import Limits
from occupancy_models.pipeline.fitting import fit_model, precompile_executables
from occupancy_models.spec.request import FitRequest, NutsOptions
from occupancy_worker.compute.handlers import handle_job
from occupancy_worker.compute.protocol import (
    Attachments,
    Configure,
    JobProgress,
    JobRejected,
    Message,
    ProcessReady,
    RunJob,
    read_message,
    write_message,
)

# After this much idle time, another job is unlikely to follow immediately.
IDLE_THRESHOLD_SECONDS = 1.0


class IdleTimer:
    """Tracks how long the process has had no job. `idle_since` is None while a job runs."""

    def __init__(self) -> None:
        self.idle_since: float | None = time.monotonic()

    def wait_until_idle(self) -> None:
        while (
            idle_since := self.idle_since
        ) is None or time.monotonic() - idle_since < IDLE_THRESHOLD_SECONDS:
            time.sleep(IDLE_THRESHOLD_SECONDS / 4)


def main() -> None:
    # systemd sends SIGTERM to every process of a service. Only the supervisor may handle it, or the shutdown
    # would count as a crash.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    # Redirect library output to stderr, so that it cannot corrupt the message stream.
    output = Connection(os.dup(1), readable=False)
    os.dup2(2, 1)
    inbox: queue.Queue[Message] = queue.Queue()
    threading.Thread(target=_read_messages, args=[inbox], daemon=True).start()

    config, _ = inbox.get()
    assert isinstance(config, Configure)
    enable_disk_cache(config.cache_dir)
    _run_warmup_fit()
    write_message(output, ProcessReady(has_gpu=has_gpu()))
    idle_timer = IdleTimer()
    if config.compile_ahead:
        threading.Thread(
            target=_compile_while_idle, args=[precompile_executables(), idle_timer], daemon=True
        ).start()
    while True:
        job, attachments = inbox.get()
        assert isinstance(job, RunJob)
        idle_timer.idle_since = None
        _run_job(job, attachments, config.limits, output)
        del attachments
        idle_timer.idle_since = time.monotonic()


def _read_messages(inbox: queue.Queue[Message]) -> None:
    try:
        for message in iter(partial(read_message, Connection(os.dup(0), writable=False)), None):
            inbox.put(message)
    except Exception:
        traceback.print_exc()
        os._exit(1)
    # The supervisor has exited. A normal exit would wait for the compiled loop to return.
    os._exit(0)


def _run_warmup_fit() -> None:
    """Run a small fit, to compile the most common array shape and trigger all lazy imports."""
    survey = read_survey({"histories": [[1, 0], [0, 0], [1, 1]]})
    fit_model(build_model(survey, FitRequest(method=NutsOptions(draws=10, extra_seconds=0))))


def _compile_while_idle(compilation_steps: Iterator[object], idle_timer: IdleTimer) -> None:
    idle_timer.wait_until_idle()
    for _ in compilation_steps:
        idle_timer.wait_until_idle()


def _run_job(job: RunJob, attachments: Attachments, limits: Limits, output: Connection) -> None:
    def report_progress(phase: str, fraction: float) -> None:
        write_message(output, JobProgress(phase=phase, fraction=fraction))

    try:
        message = handle_job(job, attachments, limits, report_progress)
    except (InputError, ValidationError) as error:
        # The API accepted the job, so only computation detects this error, or this worker's limits differ.
        message = JobRejected(message=str(error)), {}
    write_message(output, *message)


if __name__ == "__main__":
    try:
        main()
    except BaseException:
        traceback.print_exc()
        # Interpreter shutdown would wait for the stdin and compilation threads.
        os._exit(1)
