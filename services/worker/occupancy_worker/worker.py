"""The worker and its background tasks. It polls the database, so broker messages only reduce latency."""

import logging
import secrets
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from sqlalchemy.exc import SQLAlchemyError

from occupancy_core.database.connection import Database
from occupancy_core.datasets.sources import DataSourceRegistry
from occupancy_core.errors import ConfigurationError
from occupancy_core.jobs.leases import requeue_expired_jobs
from occupancy_core.jobs.routing import Queue, build_queue_filter, get_default_queues, register_worker
from occupancy_core.settings import Settings
from occupancy_worker.schedules.scheduler import Scheduler
from occupancy_worker.short_job_runner import ShortJobRunner
from occupancy_worker.supervisor import JobSupervisor
from occupancy_worker.webhook_sender import WebhookSender

POLL_INTERVAL_SECONDS = 1.0

log = logging.getLogger(__name__)


class Worker:
    """Runs jobs, schedules and webhook deliveries in background threads."""

    def __init__(self, database: Database, settings: Settings, sources: DataSourceRegistry) -> None:
        self._database, self._settings, self._worker_id = database, settings, secrets.token_hex(16)
        self._supervisor = JobSupervisor(database, settings)
        self._short_job_runner = ShortJobRunner(database, settings, self._supervisor)
        self._scheduler = Scheduler(database, settings, sources, self.dispatch_job)
        self._sender = WebhookSender(database, settings)
        self._wake_event, self._stop_event = threading.Event(), threading.Event()
        self._last_heartbeat_at = time.time()
        self._registration_lock = threading.Lock()

    @property
    def queues(self) -> list[Queue]:
        return list(map(Queue, self._settings.queues)) or get_default_queues(self._supervisor.has_gpu)

    def start(self) -> None:
        """Wait until the compute process is ready, then start the background tasks.

        A worker that is still starting would claim jobs that a ready worker could finish sooner.
        """
        self._supervisor.wait_until_ready()
        with suppress(SQLAlchemyError, OSError):
            self._maintain_leases()
        self._start_background_tasks()

    def start_in_background(self) -> None:
        def start_worker() -> None:
            try:
                self.start()
                log.info("Ready to fit")
            except ConfigurationError as error:
                # Claim jobs anyway, so that they fail with an error instead of staying queued indefinitely.
                log.error("%s", error)
                self._start_background_tasks()

        threading.Thread(target=start_worker, daemon=True).start()

    def dispatch_job(self, job_id: str) -> None:
        self._wake_event.set()

    def is_ready(self) -> bool:
        return self._supervisor.has_been_ready

    def drain_queues(self) -> None:
        """Run jobs until this worker's queues are empty."""
        while self._supervisor.run_next_job(build_queue_filter(self._database, self.queues)):
            self._scheduler.wake_event.set()
            self._sender.wake_event.set()

    def stop(self) -> None:
        """Release the leases of running jobs and runs, and deregister the worker."""
        self._stop_event.set()
        for component in (self._supervisor, self._short_job_runner, self._scheduler):
            component.stop()
        with self._registration_lock, suppress(SQLAlchemyError):
            register_worker(self._database, self._worker_id, [], 0)

    def _start_background_tasks(self) -> None:
        tasks: list[tuple[Callable[[], object], threading.Event]] = [
            (self.drain_queues, self._wake_event),
            (self._maintain_leases, threading.Event()),
            (
                lambda: self._short_job_runner.run_short_jobs(
                    build_queue_filter(self._database, self.queues)
                ),
                threading.Event(),
            ),
            (self._scheduler.poll_runs, self._scheduler.wake_event),
            (self._sender.send_due_deliveries, self._sender.wake_event),
        ]
        for task_arguments in tasks:
            threading.Thread(target=self._run_periodically, args=task_arguments, daemon=True).start()

    def _run_periodically(self, task: Callable[[], object], wake_event: threading.Event) -> None:
        while not self._stop_event.is_set():
            wake_event.clear()
            try:
                task()
            except SQLAlchemyError as error:
                log.warning("A database operation failed and will be retried: %s", error)
            except Exception:
                log.exception("A background task failed and will be retried")
            wake_event.wait(POLL_INTERVAL_SECONDS)

    def _maintain_leases(self) -> None:
        """Renew this worker's registration, requeue jobs with expired leases, and touch the health file."""
        with self._registration_lock:
            if self._stop_event.is_set():
                return
            register_worker(self._database, self._worker_id, self.queues, self._settings.lease_seconds)
        # After an outage or system sleep, skip one cycle so that live workers can renew their leases.
        is_after_outage = (
            time.time() - self._last_heartbeat_at > self._settings.lease_seconds / 2 + POLL_INTERVAL_SECONDS
        )
        if not is_after_outage and requeue_expired_jobs(self._database):
            self._wake_event.set()
        self._last_heartbeat_at = time.time()
        if self._settings.health_file:
            self._settings.health_file.touch()
