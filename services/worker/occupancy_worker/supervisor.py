"""Claim a job, monitor the compute process that runs it, and record the outcome."""

import contextlib
import logging
import math
import threading
import time
from collections.abc import Callable
from functools import partial

import sqlalchemy as sa
from pydantic import ValidationError
from sqlalchemy.exc import SQLAlchemyError

from occupancy_core.database.connection import Database
from occupancy_core.datasets.repository import SerialisedDataset
from occupancy_core.errors import ConfigurationError, NotFoundError
from occupancy_core.jobs.leases import JobLease, claim_job
from occupancy_core.jobs.repository import JobFailure
from occupancy_core.jobs.routing import Queue
from occupancy_core.logging_config import bind_log_context
from occupancy_core.settings import Settings
from occupancy_worker.compute.process import ComputeProcess
from occupancy_worker.compute.protocol import (
    JobProgress,
    JobRejected,
    JobSucceeded,
    ProcessExited,
    ProcessReady,
    RunJob,
)

# This also bounds the latency of a cancellation.
HEARTBEAT_INTERVAL_SECONDS = 0.5
RETRY_DELAY_SECONDS = 1.0
STARTUP_TIMEOUT_SECONDS = 300
MAX_STORAGE_ATTEMPTS = 3
NOT_STORED_FAILURE = JobFailure(
    code="not_stored", message="The result could not be stored. The database may be full."
)

log = logging.getLogger(__name__)


class JobSupervisor:
    """Runs one job at a time in a compute process, and restarts that process when necessary."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._settings = database, settings
        self._compute_process = ComputeProcess(settings)
        self._stop_event = threading.Event()
        self._job_lock = threading.Lock()
        self._was_ready, self._had_gpu = False, False
        self.running_job: tuple[str, float] | None = None  # (queue, monotonic start time)

    @property
    def has_been_ready(self) -> bool:
        return self._was_ready or self._compute_process.ready_event.is_set()

    @property
    def has_gpu(self) -> bool:
        return self._had_gpu or self._compute_process.has_gpu

    def wait_until_ready(self) -> None:
        while not self._compute_process.ready_event.wait(0.05) and not self._stop_event.is_set():
            if self._compute_process.exit_code is not None:
                raise ConfigurationError("The compute process failed to start. Its error is logged above.")

    def run_next_job(self, job_filter: sa.ColumnElement[bool], max_seconds: float = math.inf) -> bool:
        """Run the oldest queued job that matches `job_filter`. Return False if no job was claimed.

        A job that runs longer than `max_seconds` is stopped and moved to the standard queue.
        """
        with self._job_lock:
            if self._stop_event.is_set():
                return False
            lease = claim_job(self._database, self._settings.lease_seconds, job_filter)
            if lease is None:
                return False
            with bind_log_context(job=lease.job_id, project=lease.project.name):
                self._restart_process_if_needed()
                log.info("Attempt %d started", lease.attempt)
                self.running_job = lease.queue, time.monotonic()
                try:
                    write_outcome = self._monitor_job(lease, max_seconds)
                except BaseException:
                    self._compute_process.kill()
                    raise
                finally:
                    self.running_job = None
                self._record_outcome(lease, write_outcome)
            self._restart_process_if_needed()
            return True

    def stop(self) -> None:
        """Kill the compute process and requeue any running job, for another worker or the next start."""
        self._stop_event.set()
        with self._job_lock:
            self._compute_process.kill()

    def _monitor_job(self, lease: JobLease, max_seconds: float) -> Callable[[], bool] | None:
        """Run the job and return the function that stores its outcome, or None if there is none to store.

        On return, the compute process is idle or has exited.
        """
        process = self._compute_process
        try:
            payload, dataset_ids_by_fit, attachments = lease.load_inputs()
        except NotFoundError:
            return None
        except ValidationError as error:
            return partial(lease.record_failure, JobFailure(code="bad_input", message=str(error)))
        except SQLAlchemyError as error:
            log.warning("The job's inputs could not be read: %s", error)
            return lease.expire_lease
        job = RunJob(payload=payload, dataset_ids_by_fit=dataset_ids_by_fit, time_limit=lease.time_limit)
        process.send_message(job, attachments)
        del attachments
        # Process startup does not count towards time_limit, so the deadline is reset on ProcessReady.
        deadline = time.monotonic() + (
            lease.time_limit if process.ready_event.is_set() else STARTUP_TIMEOUT_SECONDS
        )
        next_heartbeat = time.monotonic() + HEARTBEAT_INTERVAL_SECONDS
        requeue_deadline = time.monotonic() + max_seconds
        phase, progress = "starting", 0.0
        while True:
            match process.receive_message(min(next_heartbeat, deadline) - time.monotonic()):
                case ProcessReady(), _:
                    deadline = time.monotonic() + lease.time_limit
                case JobProgress() as update, _:
                    phase, progress = update.phase, update.fraction
                case JobSucceeded(result=result, dataset_summary=summary), outputs:
                    dataset = SerialisedDataset(summary, outputs["dataset"]) if summary else None
                    return partial(lease.record_success, result, outputs["content"], dataset)
                case JobRejected(message=message), _:
                    return partial(lease.record_failure, JobFailure(code="bad_input", message=message))
                case ProcessExited(), _:
                    log.error("The compute process exited with code %s", process.exit_code)
                    return lease.expire_lease
            if self._stop_event.is_set():
                process.kill()
                return lease.release_lease
            if time.monotonic() >= requeue_deadline:
                process.kill()
                return partial(lease.release_lease, Queue.STANDARD)
            if time.monotonic() >= deadline:
                process.kill()
                if not process.ready_event.is_set():
                    return lease.expire_lease
                message = f"The job exceeded its time_limit of {lease.time_limit:g} seconds."
                return partial(lease.record_failure, JobFailure(code="time_limit", message=message))
            if time.monotonic() >= next_heartbeat:
                if not self._send_heartbeat(lease, phase, progress):
                    process.kill()
                    return None
                next_heartbeat = time.monotonic() + HEARTBEAT_INTERVAL_SECONDS

    def _send_heartbeat(self, lease: JobLease, phase: str, progress: float) -> bool:
        try:
            return lease.renew_lease(phase, progress)
        except SQLAlchemyError as error:
            # The job continues during a database outage. The next write detects a lost lease.
            log.warning("The heartbeat failed: %s", error)
            return True

    def _record_outcome(self, lease: JobLease, write_outcome: Callable[[], bool] | None) -> None:
        retry_deadline = (
            time.monotonic() + lease.duration_seconds + MAX_STORAGE_ATTEMPTS * RETRY_DELAY_SECONDS
        )
        storage_failure_count = 0
        while True:
            try:
                is_held = write_outcome is not None and write_outcome()
                break
            except SQLAlchemyError as error:
                log.warning("The job's outcome could not be stored: %s", error)
            with contextlib.suppress(SQLAlchemyError):
                # If a heartbeat succeeds but the result fails, the database is full and a rerun is useless.
                storage_failure_count += lease.renew_lease("storing", 1)
            if storage_failure_count >= MAX_STORAGE_ATTEMPTS:
                write_outcome = partial(lease.record_failure, NOT_STORED_FAILURE)
            if time.monotonic() > retry_deadline or self._stop_event.wait(RETRY_DELAY_SECONDS):
                return
        outcome = "ended" if is_held else "was cancelled or taken over"
        log.info("Attempt %d %s", lease.attempt, outcome)

    def _restart_process_if_needed(self) -> None:
        """Restart the compute process if it has exited or exceeds `compute_memory_mb`.

        Compiling for each new array shape allocates memory that JAX never releases.
        """
        process = self._compute_process
        is_over_memory_limit = (
            process.ready_event.is_set() and process.memory_mb > self._settings.compute_memory_mb
        )
        if (process.exit_code is not None or is_over_memory_limit) and not self._stop_event.is_set():
            process.kill()
            self._was_ready, self._had_gpu = self.has_been_ready, self.has_gpu
            self._compute_process = ComputeProcess(self._settings)
