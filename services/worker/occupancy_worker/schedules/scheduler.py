"""Start due runs and execute their phases. Every worker has a scheduler."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from sqlalchemy.exc import SQLAlchemyError

from occupancy_core.database.connection import Database
from occupancy_core.datasets.sources import DataSourceRegistry
from occupancy_core.logging_config import bind_log_context
from occupancy_core.schedules.retention import prune_runs
from occupancy_core.schedules.run_leases import RunLease, claim_run
from occupancy_core.schedules.runs import start_due_runs
from occupancy_core.settings import Settings
from occupancy_worker.schedules.run_executor import RunExecutor

# More than one, so that a slow source blocks only its schedule.
MAX_CONCURRENT_RUNS = 2

log = logging.getLogger(__name__)


class Scheduler:
    """Claims run phases and executes each in a thread, up to MAX_CONCURRENT_RUNS at a time."""

    def __init__(
        self,
        database: Database,
        settings: Settings,
        sources: DataSourceRegistry,
        dispatch_job: Callable[[str], None],
    ) -> None:
        self._database, self._settings, self._sources, self._dispatch_job = (
            database,
            settings,
            sources,
            dispatch_job,
        )
        self._active_leases: dict[threading.Thread, RunLease] = {}
        self._claim_lock, self._is_stopped = threading.Lock(), False
        self.wake_event = threading.Event()

    def poll_runs(self) -> None:
        start_due_runs(self._database)
        with self._claim_lock:
            while not self._is_stopped and len(self._active_leases) < MAX_CONCURRENT_RUNS:
                if (lease := claim_run(self._database, self._settings.lease_seconds)) is None:
                    return
                thread = threading.Thread(target=self._execute_phase, args=[lease], daemon=True)
                self._active_leases[thread] = lease
                thread.start()

    def stop(self) -> None:
        with self._claim_lock, suppress(SQLAlchemyError):
            self._is_stopped = True
            for lease in list(self._active_leases.values()):
                lease.release_lease()

    def _execute_phase(self, lease: RunLease) -> None:
        run = lease.run
        with bind_log_context(run=run.id, schedule=run.schedule_id, project=run.project):
            try:
                with _keep_lease_alive(lease):
                    RunExecutor(lease, self._settings, self._sources).execute_phase()
                self._dispatch_job(run.id)
                prune_runs(lease.project, run.schedule_id)
            except Exception:
                log.exception("The run raised an exception and will be retried when its lease expires")
            finally:
                del self._active_leases[threading.current_thread()]
                self.wake_event.set()


@contextmanager
def _keep_lease_alive(lease: RunLease) -> Iterator[None]:
    done_event = threading.Event()

    def renew_periodically() -> None:
        while not done_event.wait(lease.duration_seconds / 4):
            with suppress(SQLAlchemyError):
                lease.renew_lease()

    threading.Thread(target=renew_periodically, daemon=True).start()
    try:
        yield
    finally:
        done_event.set()
