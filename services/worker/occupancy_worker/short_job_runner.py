"""A second compute process, started only when a long job blocks short jobs."""

import threading
import time

import sqlalchemy as sa

from occupancy_core.database.connection import Database
from occupancy_core.database.tables import jobs
from occupancy_core.errors import ConfigurationError
from occupancy_core.jobs.leases import has_queued_jobs
from occupancy_core.jobs.routing import Queue
from occupancy_core.settings import Settings
from occupancy_worker.supervisor import JobSupervisor

# A job from the short queue that runs longer than this also counts as blocking.
SLOW_JOB_THRESHOLD_SECONDS = 5
IDLE_TIMEOUT_SECONDS = 300


class ShortJobRunner:
    """Runs short jobs on a second supervisor, which is started on demand and stopped when idle."""

    def __init__(self, database: Database, settings: Settings, main_supervisor: JobSupervisor) -> None:
        self._database, self._main_supervisor = database, main_supervisor
        self._settings = settings.model_copy(update={"compile_ahead": False})
        self._supervisor: JobSupervisor | None = None
        self._last_used_at = 0.0
        self._is_stopped = False
        self._supervisor_lock = threading.Lock()

    def run_short_jobs(self, job_filter: sa.ColumnElement[bool]) -> None:
        """Run the short jobs that match `job_filter` while the main supervisor is blocked."""
        short_job_filter = sa.and_(job_filter, jobs.c.queue == Queue.SHORT)
        while self._is_main_supervisor_blocked() and has_queued_jobs(self._database, short_job_filter):
            with self._supervisor_lock:
                if self._is_stopped:
                    return
                supervisor = self._supervisor = self._supervisor or JobSupervisor(
                    self._database, self._settings
                )
            try:
                supervisor.wait_until_ready()
            except ConfigurationError:
                self._stop_supervisor()
                raise
            has_run_job = supervisor.run_next_job(short_job_filter, self._settings.short_job_seconds)
            self._last_used_at = time.monotonic()
            if not has_run_job:
                break
        if time.monotonic() - self._last_used_at > IDLE_TIMEOUT_SECONDS:
            self._stop_supervisor()

    def stop(self) -> None:
        with self._supervisor_lock:
            self._is_stopped = True
        self._stop_supervisor()

    def _is_main_supervisor_blocked(self) -> bool:
        if (running_job := self._main_supervisor.running_job) is None:
            return False
        queue, started_at = running_job
        return queue != Queue.SHORT or time.monotonic() - started_at > SLOW_JOB_THRESHOLD_SECONDS

    def _stop_supervisor(self) -> None:
        with self._supervisor_lock:
            if self._supervisor:
                self._supervisor.stop()
            self._supervisor = None
