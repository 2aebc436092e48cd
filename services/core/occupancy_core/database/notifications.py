"""Best-effort notification that a job or run has completed, so that waiting requests need not poll."""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa

COMPLETION_CHANNEL = "occupancy_job_ended"
RECONNECT_DELAY_SECONDS = 2

log = logging.getLogger(__name__)


class CompletionNotifier:
    """Notifies across processes with Postgres LISTEN/NOTIFY, and within this process with SQLite."""

    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine
        self._is_postgres = engine.dialect.name == "postgresql"
        self._callbacks: dict[str, list[Callable[[], object]]] = defaultdict(list)
        self._lock = threading.Lock()

    def publish_completion(self, job_id: str) -> None:
        """Notify the watchers of `job_id`. Call this after the transaction has committed."""
        if not self._is_postgres:
            return self._invoke_callbacks(job_id)
        try:
            with self._engine.begin() as connection:
                connection.execute(sa.select(sa.func.pg_notify(COMPLETION_CHANNEL, job_id)))
        except sa.exc.SQLAlchemyError as error:
            log.warning("The completion of job %s could not be published: %s", job_id, error)
        return None

    def start_listener(self) -> None:
        if self._is_postgres:
            threading.Thread(target=self._listen_for_completions, daemon=True).start()

    @contextmanager
    def watch_completion(self, job_id: str, callback: Callable[[], object]) -> Iterator[None]:
        """Call `callback`, from another thread, if `job_id` completes while the context is open."""
        with self._lock:
            self._callbacks[job_id].append(callback)
        try:
            yield
        finally:
            with self._lock:
                self._callbacks[job_id].remove(callback)
                if not self._callbacks[job_id]:
                    del self._callbacks[job_id]

    def _invoke_callbacks(self, job_id: str) -> None:
        with self._lock:
            for callback in self._callbacks.get(job_id, ()):
                callback()

    def _listen_for_completions(self) -> None:
        while True:
            try:
                with self._engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
                    connection.exec_driver_sql(f"LISTEN {COMPLETION_CHANNEL}")
                    driver_connection: Any = connection.connection.driver_connection
                    try:
                        for notification in driver_connection.notifies():
                            self._invoke_callbacks(notification.payload)
                    finally:
                        connection.invalidate()
            except Exception as error:
                log.warning("The completion listener failed and will reconnect: %s", error)
            time.sleep(RECONNECT_DELAY_SECONDS)
